// SPDX-License-Identifier: MIT
#include <signal.h>
#include <sys/syscall.h>

#include "expect.h"
#include "heap/helper.h"
#include "lib/child.h"
#include "lib/stepper.h"

static u64 status(void)
{
	return backend_gc_status(&test.heap.backend);
}

static void make_cycles(struct klo_task *task, u64 count)
{
	for (u64 i = 0; i < count; i++)
		object_release(task, cycle_new(task));
}

TEST(cycles_are_collected_and_every_kind_of_root_is_kept)
{
	struct klo_task *task = test_open(64 * MB);
	struct node *guarded = tree_new(task, 3);
	struct root *root = root_new(task, KLO_KIND_STRUCT, (u64)tree_new(task, 3));
	ROOT_GUARD(task, guarded);

	test_allow_cycles(task);
	test.header->roots[0] = tree_new(task, 3);
	task->context.stack[0] = (u64)tree_new(task, 3);
	task->context.stack_kinds[task->context.sp++] = KLO_KIND_STRUCT;
	make_cycles(task, 1000);
	EXPECT_EQ(1000U, test_objects(test.cell));
	ASSERT_EQ(0, gc_collect(task));
	EXPECT_EQ(0U, test_objects(test.cell));
	EXPECT_EQ(60U, test_objects(test.node));
	EXPECT_EQ(2U, test_stats().pauses);
	object_release(task, (void *)root_take(task, root));
	EXPECT_EQ(0U, root->generation % 2);
	EXPECT_CLEAN(task);
}

static bool hold_and_collect(struct klo_task *task, u32 depth)
{
	struct node *node = node_new(task, NULL, NULL, 0);
	ROOT_GUARD(task, node);
	bool intact;

	intact = depth ? hold_and_collect(task, depth - 1) :
			 !gc_collect(task) && test_objects(test.node) == 20001;
	object_release(task, node);
	return intact;
}

TEST(a_deep_stack_of_roots_is_kept)
{
	struct klo_task *task = test_open(8 * MB);

	EXPECT_TRUE(hold_and_collect(task, 20000));
	EXPECT_CLEAN(task);
}

TEST(making_cycles_keeps_memory_flat)
{
	struct klo_task *task = test_open(1024 * MB);

	test_allow_cycles(task);
	for (int i = 0; i < 20; i++) {
		make_cycles(task, 50000);
		EXPECT_LT(test_stats().backed, 12 * MB);
	}
}

TEST(a_growing_heap_is_rarely_or_never_marked)
{
	struct klo_task *task = test_open(1024 * MB);

	object_release(task, tree_new(task, 20));
	heap_drain(task);
	EXPECT_EQ(0U, test_stats().collections);
	test_allow_cycles(task);
	object_release(task, tree_new(task, 20));
	EXPECT_GE(test_stats().collections, 1U);
	EXPECT_LE(test_stats().collections, 2U);
}

static bool start_idle_helper(struct klo_task *task)
{
	(void)task;
	return true;
}

TEST(a_task_leaves_long_work_to_its_helper_however_slow_that_is)
{
	struct klo_task *task = test_open(1024 * MB);
	struct heap_ops ops = *test.heap.ops;

	ops.start_helper = start_idle_helper;
	test.heap.ops = &ops;
	test.header->roots[0] = tree_new(task, 19);
	test_allow_cycles(task);
	make_cycles(task, 50000);
	heap_free(task, heap_alloc(task, 80 * MB, BYTES_HEADER));
	EXPECT_EQ(0U, test_stats().collections);
	EXPECT_GT(test_stats().backed, 110 * MB);

	EXPECT_EQ(0U, helper_work(task));
	EXPECT_EQ(1U, test_stats().collections);
	EXPECT_LT(test_stats().backed, 60 * MB);
	EXPECT_CLEAN(task);
}

TEST(a_full_heap_is_collected_before_it_is_an_error)
{
	struct klo_task *task = test_open(4 * MB);

	for (int i = 0; i < 100; i++)
		ASSERT_NE(NULL, heap_alloc(task, MB, BYTES_HEADER));
}

TEST(a_count_that_garbage_has_raised_cannot_overflow)
{
	struct klo_task *task = test_open(8 * MB);
	struct node *node = tree_new(task, 0);

	test.header->roots[0] = node;
	object_header(node)->count = INT32_MAX - 1;
	ASSERT_EQ(0, gc_collect(task));
	EXPECT_GT(object_count(node), SHARE_LIMIT);
	EXPECT_LT(object_count(node), SHARE_LIMIT + SHARE_LIMIT / 4);
}

/* Moves a subtree out of the heap's reach while marking. Returns whether the heap stays sound. */
static bool survives_a_move(bool with_barrier)
{
	struct klo_task *task = test_open(8 * MB);
	struct node *tree = tree_new(task, 5);
	struct collection collection;
	bool sound;

	test.header->roots[0] = tree;
	if (!collector_try_lock(task) || collection_begin(&collection, task))
		return !with_barrier;
	if (with_barrier)
		gc_barrier(task, tree->left);
	test.header->roots[1] = node_new(task, tree->left, NULL, 0);
	tree->left = NULL;
	sound = !collection_finish(&collection);
	collector_unlock(task);
	sound = sound && !heap_verify(task);
	test_close(task);
	return sound;
}

TEST(marking_needs_the_write_barrier)
{
	EXPECT_TRUE(survives_a_move(true));
	EXPECT_FALSE(survives_a_move(false));
}

TEST(what_is_freed_while_marking_stays_readable_and_then_comes_back)
{
	struct klo_task *task = test_open(64 * MB);
	struct array *array = nodes_new(task, 20000);
	struct node *kept = tree_new(task, 4);
	struct collection collection;

	((void **)array->elements)[0] = node_new(task, kept, NULL, 0);
	test.header->roots[0] = array;
	object_release(task, list_new(task, 5000));
	ASSERT_NE(0U, task->pending);
	ASSERT_TRUE(collector_try_lock(task));
	ASSERT_EQ(0, collection_begin(&collection, task));
	object_retain(kept);
	test.header->roots[0] = kept;
	object_release(task, array);
	for (int i = 0; i < 100; i++)
		object_release(task, tree_new(task, 10));
	EXPECT_LT(test_stats().used, MB);
	ASSERT_EQ(0, collection_finish(&collection));
	collector_unlock(task);
	EXPECT_EQ(31U, tree_size(kept, 4));
	EXPECT_CLEAN(task);
}

TEST(a_marking_that_was_given_up_keeps_no_garbage)
{
	struct klo_task *task = test_open(8 * MB);
	struct node *tree = tree_new(task, 5);
	struct collection collection;

	ASSERT_TRUE(collector_try_lock(task));
	ASSERT_EQ(0, collection_begin(&collection, task));
	gc_barrier(task, tree);
	collection_abandon(&collection);
	collector_unlock(task);
	ASSERT_EQ(0, gc_collect(task));
	EXPECT_EQ(0U, test_objects(test.node));
}

TEST(a_survey_spares_units_that_were_only_in_transit)
{
	struct klo_task *task = test_open(8 * MB);
	u32 taken = span_take(task, 3 * UNIT_SIZE), lost = span_take(task, 2 * UNIT_SIZE);
	u32 freed = span_take(task, 2 * UNIT_SIZE);
	struct span_damage damage;

	ASSERT_EQ(0, span_survey(&test.heap, &damage));
	span_publish(task, taken, CLASS_LARGE);
	span_publish(task, freed, CLASS_LARGE);
	ASSERT_TRUE(span_release(task, freed, page_state(unit_page(&test.heap, freed))));
	span_confirm(&test.heap, &damage);
	EXPECT_EQ(BIT(lost) | BIT(lost + 1), damage.lost[0]);
	span_repair(task, &damage);
	free(damage.lost);
	EXPECT_EQ(3, spans_used(&test.heap));
	EXPECT_EQ(0, heap_verify(task));
}

#define SHUFFLED_DEPTH 4

/* Trades trees with the other tasks through an array, so that pointers move under the marker. */
static bool shuffle(struct klo_task *task, unsigned int seed)
{
	struct array *array = test.header->roots[0];

	while (!load_relaxed(&test.header->words[0])) {
		void **slot = (void **)array->elements + (u64)rand_r(&seed) % array->length;
		struct node *tree = tree_new(task, SHUFFLED_DEPTH);
		ROOT_GUARD(task, tree);

		object_transfer(task, tree);
		for (int i = 0; i < 4 && tree; i++, slot = (void **)array->elements + i) {
			void *old = load_acquire(slot);

			do {
				gc_barrier(task, old);
			} while (!try_cmpxchg(slot, &old, tree, ACQ_REL));
			tree = old;
			make_cycles(task, 2);
			if (task_check(task) || (tree && tree_size(tree, SHUFFLED_DEPTH) != 31))
				return false;
		}
		object_release(task, tree);
		if (!(rand_r(&seed) % 2000)) {
			tree = NULL;
			task_park(task);
			usleep(1000);
			task_unpark(task);
		}
	}
	return true;
}

static pid_t start_shuffler(unsigned int seed)
{
	pid_t child = child_fork();
	struct klo_task *task;

	if (child)
		return child;
	task = test_rejoin();
	if (seed % 2)
		heap_fail_allocation(task, 0);
	if (!shuffle(task, seed))
		_exit(1);
	test_detach(task);
	_exit(0);
}

FIXTURE(shuffled)
{
	struct klo_task *task;
	pid_t children[3];
};

FIXTURE_VARIANT(shuffled)
{
	bool denies_membarrier;
};

FIXTURE_VARIANT_ADD(shuffled, with_barrier){ false };
FIXTURE_VARIANT_ADD(shuffled, with_fences){ true };

FIXTURE_SETUP(shuffled)
{
	if (variant->denies_membarrier)
		child_deny(SYS_membarrier, EPERM);
	self->task = test_open(128 * MB);
	test_allow_cycles(self->task);
	test.header->roots[0] = nodes_new(self->task, 2000);
	object_transfer(self->task, test.header->roots[0]);
	for (size_t i = 0; i < ARRAY_SIZE(self->children); i++)
		self->children[i] = start_shuffler(test_seed() + i);
}

FIXTURE_TEARDOWN(shuffled)
{
	store_relaxed(&test.header->words[0], 1);
	task_park(self->task);
	for (size_t i = 0; i < ARRAY_SIZE(self->children); i++)
		EXPECT_EQ(0, child_status(self->children[i]));
	task_unpark(self->task);
	EXPECT_EQ(0, gc_collect(self->task));
	EXPECT_CLEAN(self->task);
}

static void rest(struct klo_task *task, unsigned int microseconds)
{
	task_park(task);
	usleep(microseconds);
	task_unpark(task);
}

TEST_F_TIMEOUT(shuffled, marking_runs_beside_other_processes, 3600)
{
	for (int i = 0; i < (test_is_full() ? 3000 : 40); i++) {
		rest(self->task, 2000);
		ASSERT_EQ(0, i % 4 ? gc_collect(self->task) : heap_verify(self->task))
		TH_LOG("%s", self->task->error.message);
	}
}

TEST_F_TIMEOUT(shuffled, kills_lose_no_memory, 3600)
{
	unsigned int seed = test_seed();

	for (int i = 0; i < (test_is_full() ? 5000 : 100); i++) {
		pid_t *child = &self->children[i % ARRAY_SIZE(self->children)];

		rest(self->task, rand_r(&seed) % 4000);
		task_park(self->task);
		kill(*child, SIGKILL);
		ASSERT_EQ(128 + SIGKILL, child_status(*child));
		task_unpark(self->task);
		test_recover(self->task);
		*child = start_shuffler(rand_r(&seed));
	}
	ASSERT_EQ(0, gc_collect(self->task));
	EXPECT_LT(test_stats().live, 8 * MB);
}

/* Runs @prepare in another process, which then stops. */
static pid_t stop_after(struct klo_task *task, void (*prepare)(struct klo_task *task),
			int (*resume)(struct klo_task *task))
{
	pid_t child;

	task_park(task);
	child = child_fork();
	if (!child) {
		task = test_rejoin();
		prepare(task);
		raise(SIGSTOP);
		_exit(resume(task));
	}
	waitpid(child, NULL, WUNTRACED);
	return child;
}

static void do_nothing(struct klo_task *task)
{
	(void)task;
}

static int poll_once(struct klo_task *task)
{
	return task_check(task);
}

TEST(a_stopped_task_postpones_collection_and_is_named)
{
	struct klo_task *task = test_open(8 * MB);
	pid_t child = stop_after(task, do_nothing, poll_once);

	task_unpark(task);
	test_allow_cycles(task);
	for (int i = 0; i < 80; i++)
		object_release(task, tree_new(task, 14));
	EXPECT_EQ(-E2BIG, gc_collect(task));
	EXPECT_CONTAINS(task->error.message, "task 1 is stopped");
	EXPECT_EQ(1U, test_stats().late.slot);
	EXPECT_EQ(1U, test_stats().pauses_given_up);
	EXPECT_EQ((u64)KLO_GC_NOT_IN_GC, status());
	kill(child, SIGCONT);
	EXPECT_EQ(0, child_status(child));
	EXPECT_EQ(0U, test_stats().late.generation);
	EXPECT_EQ(0, gc_collect(task));
}

/* Any task would stop for a pause that this sees. */
static void *watch_for_pause(void *saw_pause)
{
	while (!load_relaxed(&test.header->words[0]))
		*(bool *)saw_pause |= status_is_pause(status());
	return NULL;
}

TEST(a_stopped_task_holds_no_bystander)
{
	struct klo_task *task = test_open(8 * MB);
	pid_t child = stop_after(task, do_nothing, poll_once);
	struct collection collection;
	bool saw_pause = false;
	pthread_t watcher;

	task_unpark(task);
	ASSERT_EQ(0, pthread_create(&watcher, NULL, watch_for_pause, &saw_pause));
	ASSERT_TRUE(collector_try_lock(task));
	for (int attempt = 0; attempt < 6; attempt++)
		EXPECT_EQ(-EAGAIN, collection_begin(&collection, task));
	store_relaxed(&test.header->words[0], 1);
	pthread_join(watcher, NULL);
	EXPECT_FALSE(saw_pause);
	child_kill(child);
}

static void park_with_frees_pending(struct klo_task *task)
{
	object_release(task, list_new(task, 200000));
	task_park(task);
}

static int allocate_again(struct klo_task *task)
{
	task_unpark(task);
	heap_drain(task);
	return tree_size(tree_new(task, 10), 10) != 2047;
}

TEST(a_full_heap_takes_what_an_idle_task_has_yet_to_free)
{
	struct klo_task *task = test_open(8 * MB);
	pid_t child = stop_after(task, park_with_frees_pending, allocate_again);

	task_unpark(task);
	test.header->roots[0] = tree_new(task, 16);
	kill(child, SIGCONT);
	EXPECT_EQ(0, child_status(child));
	EXPECT_NE(0U, tree_size(test.header->roots[0], 16));
	EXPECT_CLEAN(task);
}

static struct collection stopped;

static void enter_pause(struct klo_task *task)
{
	collector_try_lock(task);
	pause_begin(&stopped.pause, task);
}

static int expect_pause_ended(struct klo_task *task)
{
	(void)task;
	return pause_advance(&stopped.pause, STAGE_MARKING) != -EAGAIN;
}

static void enter_marking(struct klo_task *task)
{
	collector_try_lock(task);
	collection_begin(&stopped, task);
}

static int expect_marks_void(struct klo_task *task)
{
	(void)task;
	return collection_finish(&stopped) != -EAGAIN;
}

TEST(the_pause_of_a_stopped_collector_is_ended)
{
	struct klo_task *task = test_open(8 * MB);
	pid_t child = stop_after(task, enter_pause, expect_pause_ended);

	EXPECT_EQ((u64)KLO_GC_IN_PAUSE, KLO_GC_TAG(status()));
	task_unpark(task);
	EXPECT_EQ((u64)KLO_GC_NOT_IN_GC, status());
	kill(child, SIGCONT);
	EXPECT_EQ(0, child_status(child));
	EXPECT_EQ(0, gc_collect(task));
}

TEST(the_marks_of_a_stopped_collector_are_voided)
{
	struct klo_task *task = test_open(8 * MB);
	pid_t child;

	test.header->roots[0] = tree_new(task, 16);
	child = stop_after(task, enter_marking, expect_marks_void);
	task_unpark(task);
	EXPECT_TRUE(task->marking);
	for (int i = 0; i < 20; i++) {
		object_release(task, exchange(&test.header->roots[0], NULL, RELAXED));
		test.header->roots[0] = tree_new(task, 16);
		ASSERT_NE(0U, tree_size(test.header->roots[0], 16));
	}
	EXPECT_FALSE(task->marking);
	kill(child, SIGCONT);
	task_park(task);
	EXPECT_EQ(0, child_status(child));
	task_unpark(task);
	EXPECT_NE(0U, tree_size(test.header->roots[0], 16));
	EXPECT_CLEAN(task);
}

static void request_pause(struct klo_task *task)
{
	u64 seen = KLO_GC_NOT_IN_GC;

	collector_try_lock(task);
	backend_gc_transition(&test.heap.backend, KLO_GC_TRY_REQUEST_PAUSE, task->id.slot, &seen);
	tasks_signal(&test.heap);
}

static void enter_last_pause(struct klo_task *task)
{
	enter_marking(task);
	pause_again(&stopped.pause);
}

/* So that only its death, and no stall, can end a collector's pause. */
static void *keep_up_heartbeat(void *stop)
{
	while (!load_relaxed((bool *)stop)) {
		gc_heartbeat(&test.heap);
		usleep(1000);
	}
	return NULL;
}

TEST(collection_resumes_after_a_death_in_each_state)
{
	static const struct {
		void (*enter)(struct klo_task *task);
		u64 tag;
	} states[] = {
		{ request_pause, KLO_GC_PAUSE_REQUESTED },
		{ enter_pause, KLO_GC_IN_PAUSE },
		{ enter_marking, KLO_GC_IN_CONCURRENT_GC },
		{ enter_last_pause, KLO_GC_IN_PAUSE },
	};
	struct klo_task *task = test_open(8 * MB);

	test_allow_cycles(task);
	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		bool stop = false;
		pthread_t beater;
		pid_t child;

		make_cycles(task, 10);
		child = stop_after(task, states[i].enter, poll_once);
		EXPECT_EQ(states[i].tag, KLO_GC_TAG(status()));
		child_kill(child);
		gc_heartbeat(&test.heap);
		ASSERT_EQ(0, pthread_create(&beater, NULL, keep_up_heartbeat, &stop));
		task_unpark(task);
		EXPECT_EQ(0, gc_collect(task));
		store_relaxed(&stop, true);
		pthread_join(beater, NULL);
		EXPECT_EQ(0U, test_objects(test.cell));
	}
	EXPECT_CLEAN(task);
}

static void disable_twice(struct klo_task *task)
{
	root_new(task, KLO_KIND_STRUCT, (u64)tree_new(task, 3));
	gc_disable(task);
	gc_disable(task);
}

TEST(a_process_takes_its_disable_depth_and_its_roots_with_it)
{
	struct klo_task *task = test_open(8 * MB);
	pid_t child = stop_after(task, disable_twice, poll_once);

	task_unpark(task);
	EXPECT_EQ(-EINVAL, gc_enable(task));
	ASSERT_EQ(0, gc_disable(task));
	EXPECT_EQ(KLO_GC_STATUS(KLO_GC_DISABLED, 3), status());
	child_kill(child);
	EXPECT_EQ(-E2BIG, gc_collect(task));
	EXPECT_EQ(KLO_GC_STATUS(KLO_GC_DISABLED, 1), status());
	ASSERT_EQ(0, gc_enable(task));
	gc_collect_if_due(task);
	EXPECT_EQ(0U, test_objects(test.node));
}

TEST(stress_finds_a_missing_root)
{
	struct klo_task *task;
	struct node *guarded = NULL, *unguarded;

	task = test_open(8 * MB);
	task->stressed = true;
	heap_fail_allocation(task, 0);
	guarded = tree_new(task, 9);
	test.header->roots[0] = guarded;
	EXPECT_EQ(1023U, tree_size(guarded, 9));
	EXPECT_GT(test_stats().collections, 500U);
	task->stress_at = 0;
	task->allocations = 0;
	unguarded = node_new(task, NULL, NULL, 7);
	heap_free(task, heap_alloc(task, 100, BYTES_HEADER));
	EXPECT_NE(7U, unguarded->value);
	test_close(task);
}

TEST_HARNESS_MAIN
