// SPDX-License-Identifier: MIT
/* Task slots and members: their limit, their reuse, and every way in which a task can end. */
#include <signal.h>

#include "kselftest_harness.h"
#include "run/fixture.h"
#include "run/names.h"
#include "sync/block.h"

FIXTURE(slots)
{
	struct klo_task *task;
	struct klo_run *run;
	struct klo_cell *cell;
	u32 *count;
};

FIXTURE_SETUP(slots)
{
	struct klo_task *task = open_anonymous();

	self->task = task;
	self->run = task_run(task);
	self->count = child_shared(sizeof(*self->count));
	self->cell = cell_new(task, type_cell(task, int_type(task)), 1);
	ASSERT_NE(NULL, self->cell);
	ASSERT_EQ(0, object_transfer(task, self->cell));
	ASSERT_NE(NULL, root_new(task, KLO_KIND_CELL, (u64)self->cell));
}

FIXTURE_TEARDOWN(slots)
{
	const char *fault = check_heap(self->task);

	EXPECT_STREQ("", fault ?: "");
	/* A death calls the helper, which has a slot while it works. */
	EXPECT_TRUE(eventually(slots_in_use(self->run) == 1));
	task_detach(self->task);
}

static void change_and_keep_holding(struct klo_task *task, struct klo_cell *cell)
{
	must(task, block_begin_one(task, cell) ?: cell_set(task, cell, 2));
	task_park(task);
}

static void *exit_with_cell(void *data)
{
	FIXTURE_DATA(slots) *self = data;
	struct klo_task *task;

	if (!task_attach(self->run, &task))
		change_and_keep_holding(task, self->cell);
	return NULL;
}

TEST_F(slots, a_thread_that_exits_counts_as_killed)
{
	pthread_t thread;
	u64 value;

	ASSERT_EQ(0, pthread_create(&thread, NULL, exit_with_cell, self));
	pthread_join(thread, NULL);
	ASSERT_EQ(2U, self->cell->value);
	ASSERT_EQ(0, cell_get(self->task, self->cell, &value));
	EXPECT_EQ(1U, value);
	EXPECT_EQ(1U, self->run->shared->deaths);
}

TEST_F(slots, a_process_that_calls_exec_counts_as_killed)
{
	pid_t child = child_fork();
	u64 value;

	if (!child) {
		change_and_keep_holding(rejoin(self->run), self->cell);
		store_release(self->count, 1);
		child_exec_sleep();
	}
	ASSERT_TRUE(eventually(load_acquire(self->count)));
	ASSERT_EQ(0, cell_get(self->task, self->cell, &value));
	EXPECT_EQ(1U, value);
	EXPECT_EQ(0, kill(child, 0));
	child_kill(child);
}

TEST_F(slots, a_stopped_member_is_not_taken_for_dead)
{
	pid_t child = child_fork();
	int status;

	if (!child) {
		change_and_keep_holding(rejoin(self->run), self->cell);
		raise(SIGSTOP);
	}
	ASSERT_EQ(child, waitpid(child, &status, WUNTRACED));
	run_recover(self->task);
	EXPECT_EQ(-ETIMEDOUT, cell_lock_until(self->task, self->cell, deadline_after(NS_PER_MS)));
	EXPECT_EQ(0U, self->run->shared->deaths);
	EXPECT_EQ(2U, member_count(self->run));
	child_kill(child);
}

TEST_F_TIMEOUT(slots, attach_and_die_many_times_the_limit, 1800)
{
	u32 rounds = test_is_full() ? 10 * KLO_MAX_TASKS : KLO_MAX_TASKS / 4;
	task_key *last = child_shared(sizeof(*last));

	task_park(self->task);
	for (u32 i = 0; i < rounds; i++) {
		pid_t child = child_fork();

		if (!child) {
			struct klo_task *task = rejoin(self->run);

			if (*last &&
			    (!key_is_dead(task_run(task), *last) || *last == key_of(task->id)))
				_exit(1);
			*last = key_of(task->id);
			raise(SIGKILL);
		}
		ASSERT_EQ(128 + SIGKILL, child_status(child));
	}
	task_unpark(self->task);
	EXPECT_GE(4U, heap_slot_limit(&self->run->heap));
}

struct crowd {
	struct klo_run *run;
	u32 *attached;
	u32 refused;
};

static void *attach_and_stay(void *data)
{
	struct crowd *crowd = data;
	struct klo_task *task;

	if (task_attach(crowd->run, &task) == -EAGAIN && strstr(run_message(), "limit of 1020")) {
		fetch_add(&crowd->refused, 1, RELEASE);
		return NULL;
	}
	task_park(task);
	fetch_add(crowd->attached, 1, RELEASE);
	for (;;)
		pause();
}

static __attribute__((__noreturn__)) void fill_table_and_die(struct klo_task *task, u32 *attached)
{
	struct crowd crowd = { task_run(task), attached, 0 };
	pthread_attr_t attr;
	pthread_t thread;

	task_park(task);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	for (u32 i = 0; !load_acquire(&crowd.refused); i++) {
		if (i > KLO_MAX_TASKS || pthread_create(&thread, &attr, attach_and_stay, &crowd))
			_exit(1);
		while (load_acquire(attached) + load_acquire(&crowd.refused) <= i)
			sched_yield();
	}
	raise(SIGKILL);
	_exit(1);
}

TEST_F_TIMEOUT(slots, a_full_table_refuses_and_a_table_of_the_dead_does_not, 600)
{
	pid_t child = child_fork();

	if (!child)
		fill_table_and_die(rejoin(self->run), self->count);
	ASSERT_EQ(128 + SIGKILL, child_status(child));
	EXPECT_EQ(TASK_LIMIT - 2U, *self->count);
	child = child_fork();
	if (!child) {
		task_detach(rejoin(self->run));
		_exit(0);
	}
	EXPECT_EQ(0, child_status(child));
	EXPECT_EQ(TASK_LIMIT - 1U, self->run->shared->recoveries);
}

static void *check_owner(void *task)
{
	return (void *)(long)task_check_owner(task);
}

TEST_F(slots, a_task_is_for_its_own_thread_and_process)
{
	struct klo_task *other;
	pthread_t thread;
	void *result;
	pid_t child;

	EXPECT_EQ(0, task_check_owner(self->task));
	ASSERT_EQ(0, pthread_create(&thread, NULL, check_owner, self->task));
	pthread_join(thread, &result);
	EXPECT_EQ(-EPERM, (long)result);
	EXPECT_EQ(-EINVAL, run_rejoin(self->run, &other));
	child = child_fork();
	if (!child)
		_exit(task_check_owner(self->task) != -ECHILD ||
		      task_attach(self->run, &other) != -ECHILD || run_rejoin(self->run, &other) ||
		      task_check_owner(other) || task_check_owner(self->task) != -ECHILD);
	EXPECT_EQ(0, child_status(child));
}

TEST(racing_creators_make_one_run)
{
	u32 *counts = child_shared(2 * sizeof(*counts));
	pid_t children[4];

	directory_enter();
	for (int round = 0; round < 25; round++) {
		counts[0] = counts[1] = 0;
		for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
			struct klo_task *task;

			children[i] = child_fork();
			if (children[i])
				continue;
			task = open_named();
			fetch_add(&counts[0], task_created_run(task), RELAXED);
			fetch_add(&run_of(task)->shared->jobs_lost, 1, RELAXED);
			fetch_add(&counts[1], 1, RELEASE);
			_exit(!eventually(load_acquire(&counts[1]) == ARRAY_SIZE(children)) ||
			      run_of(task)->shared->jobs_lost != ARRAY_SIZE(children));
		}
		for (size_t i = 0; i < ARRAY_SIZE(children); i++)
			EXPECT_EQ(0, child_status(children[i]));
		EXPECT_EQ(1U, counts[0]);
		EXPECT_EQ(1, directory_count());
		EXPECT_EQ(0, run_file_remove(RUN_NAME));
	}
	directory_leave();
}

/* Finds the cell as no member committed it, and then holds it until it is killed. */
static __attribute__((__noreturn__)) void restart_and_hold(task_key *last)
{
	struct klo_task *task = open_named();
	const struct klo_type *type = type_cell(task, int_type(task));
	struct klo_cell *cell = cell_new(task, type, 1);
	ROOT_GUARD(task, cell);
	u64 value;

	must(task, name_publish_once(task, "cell", 4, type, (u64)cell, (u64 *)&cell));
	must(task, cell_get(task, cell, &value));
	if (value != 1 || task_created_run(task) != !*last || *last == key_of(task->id))
		_exit(1);
	change_and_keep_holding(task, cell);
	store_release(last, key_of(task->id));
	for (;;)
		pause();
}

/* Each starts while the last one is still dying. */
TEST_F_TIMEOUT(slots, a_member_restarts_at_once_under_the_same_name, 1800)
{
	task_key *last = child_shared(sizeof(*last));
	pid_t dying = 0;

	directory_enter();
	for (int round = 0; round < (test_is_full() ? 10 * KLO_MAX_TASKS : 50); round++) {
		task_key before = *last;
		pid_t child = child_fork();

		if (!child)
			restart_and_hold(last);
		if (dying)
			kill(dying, SIGKILL);
		ASSERT_TRUE(eventually(load_acquire(last) != before));
		if (dying)
			ASSERT_EQ(128 + SIGKILL, child_status(dying));
		dying = child;
	}
	child_kill(dying);
	directory_leave();
}

static int never_run(struct klo_task *task __attribute__((__unused__)),
		     void *data __attribute__((__unused__)),
		     u64 *result __attribute__((__unused__)))
{
	return 0;
}

TEST_F(slots, a_dead_members_queue_is_cleared_only_under_the_lock)
{
	struct klo_task *task = self->task;
	struct klo_cell *lock = &board_of(task)->lock;
	struct job_queue *queue;
	pid_t child;

	task_park(task);
	child = child_fork();
	if (!child) {
		task = rejoin(self->run);
		run_of(task)->spawn_searchers = 1; /* so that no thread takes the job */
		spawn(task, make_job(task, "queued", never_run, NULL));
		*self->count = task->member;
		raise(SIGKILL);
	}
	ASSERT_EQ(128 + SIGKILL, child_status(child));
	task_unpark(task);
	queue = &run_slot(self->run, *self->count)->member.spawned;
	lock->state = KLO_CELL_LOCKED;
	run_recover(task);
	EXPECT_NE(NULL, queue_peek(queue));
	EXPECT_EQ(2U, member_count(self->run));
	lock->state = KLO_CELL_UNLOCKED;
	run_recover(task);
	EXPECT_EQ(NULL, queue_peek(queue));
	EXPECT_EQ(NULL, queue->tail);
	EXPECT_EQ(1U, member_count(self->run));
}

TEST_HARNESS_MAIN
