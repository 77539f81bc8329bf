// SPDX-License-Identifier: MIT
/* A kill after each instruction of the heap's paths. The survivor loses no data and no memory. */
#include <malloc.h>

#include "expect.h"
#include "heap/types/seal.h"
#include "lib/stepper.h"

#define KEPT_DEPTH 2
#define KEPT_SIZE 7

static struct klo_task *survivor;
static u32 type_bits;

static void prepare(void *arg)
{
	(void)arg;
	if (survivor) {
		task_error_clear(survivor);
		test_close(survivor);
	}
	survivor = test_open(8 * MB);
	test_allow_cycles(survivor);
	type_bits = test_type_bits();
	test.header->roots[0] = tree_new(survivor, KEPT_DEPTH);
	object_transfer(survivor, test.header->roots[0]);
	task_park(survivor);
}

static const char *use_the_heap(void)
{
	struct node *tree = tree_new(survivor, 8);
	u64 size = tree_size(tree, 8);
	void *large;

	object_release(survivor, tree);
	large = heap_alloc(survivor, MB, BYTES_HEADER);
	if (size != 511 || !large)
		return "the survivor cannot allocate";
	heap_free(survivor, large);
	return NULL;
}

static const char *check(void *arg, bool finished)
{
	const struct klo_type *fresh;
	const char *fault;

	(void)arg;
	(void)finished;
	task_unpark(survivor);
	fault = use_the_heap();
	if (fault)
		return fault;
	/* Whatever is left of a type that was being made or freed, finding it gives a whole one. */
	fresh = test_unpinned_nodes(survivor, "Fresh");
	if (heap_type(&test.heap, fresh->id) != fresh || !types_are_intact(&test.heap))
		return "a type is damaged";
	if (heap_verify(survivor) || gc_collect(survivor) || heap_check_leaks(survivor))
		return survivor->error.message;
	if (tree_size(test.header->roots[0], KEPT_DEPTH) != KEPT_SIZE)
		return "live data is damaged";
	if (gc_collect(survivor) || test_type_bits() != type_bits)
		return "a type's id or memory has not come back";
	fresh = type_member(test_intern_nodes(survivor, "Fresh", true), 0);
	if (type_member(fresh, 0) != type_nullable(survivor, fresh))
		return "a type has two descriptors";
	test.header->roots[0] = NULL;
	if (gc_collect(survivor))
		return survivor->error.message;
	return test_stats().used ? "memory has not come back" : NULL;
}

/* A victim that stands still holds nobody up. */
static const char *stopped(void *arg)
{
	const char *fault;

	(void)arg;
	task_unpark(survivor);
	fault = use_the_heap();
	task_park(survivor);
	return fault;
}

static void allocate_small(void *arg)
{
	struct klo_task *task = test_rejoin();

	(void)arg;
	step_begin();
	node_new(task, NULL, NULL, 0);
	heap_alloc(task, 9000, BYTES_HEADER);
	step_end();
}

static void free_small(void *arg)
{
	struct klo_task *task = test_rejoin();
	void *medium = heap_alloc(task, 9000, BYTES_HEADER);
	struct node *tree;

	(void)arg;
	object_retain(test.header->roots[0]);
	tree = node_new(task, tree_new(task, 2), test.header->roots[0], 0);
	step_begin();
	object_release(task, tree);
	heap_free(task, medium);
	bins_flush(task);
	step_end();
}

/* It frees some of a shared list, hands the rest over, and then takes that as a helper would. */
static void hand_over(void *arg)
{
	struct klo_task *task = test_rejoin();
	struct node *list = list_new(task, 1100);

	(void)arg;
	object_transfer(task, list);
	step_begin();
	object_release(task, list);
	while (release_handed_over(task))
		;
	step_end();
}

/* It makes holes in a page, fills them, makes them again, and frees the page. */
static void make_holes(void *arg)
{
	struct klo_task *task = test_rejoin();
	void *kept = heap_alloc(task, 9000, BYTES_HEADER);

	(void)arg;
	step_begin();
	pages_hollow(task);
	heap_free(task, heap_alloc(task, 9000, BYTES_HEADER));
	bins_flush(task);
	pages_hollow(task);
	heap_free(task, kept);
	bins_flush(task);
	step_end();
}

/* In a heap this large, a task that finds nothing backed starts a page with holes. */
static void outrun_the_helper(void *arg)
{
	struct klo_task *task = test_rejoin();
	void *large = heap_alloc(task, 4 * MB, BYTES_HEADER), *first;

	(void)arg;
	heap_trim(task);
	step_begin();
	first = heap_alloc(task, 9000, BYTES_HEADER);
	heap_free(task, heap_alloc(task, 9000, BYTES_HEADER));
	heap_free(task, first);
	bins_flush(task);
	step_end();
	heap_free(task, large);
}

static void use_large(void *arg)
{
	struct klo_task *task = test_rejoin();
	void *large;

	(void)arg;
	step_begin();
	large = heap_alloc(task, 100000, BYTES_HEADER);
	heap_grow(task, large, 200000);
	heap_free(task, large);
	heap_trim(task);
	step_end();
}

static void transfer_and_publish(void *arg)
{
	struct klo_task *task = test_rejoin();
	struct node *tree = tree_new(task, KEPT_DEPTH);

	(void)arg;
	step_begin();
	object_transfer(task, tree);
	object_release(task, exchange(&test.header->roots[0], tree, ACQ_REL));
	step_end();
}

static void intern_types(void *arg)
{
	struct klo_task *task = test_rejoin();

	(void)arg;
	step_begin();
	test_unpinned_nodes(task, "Fresh");
	step_end();
}

static void collect(void *arg)
{
	struct klo_task *task = test_rejoin();

	(void)arg;
	/* A fresh mapping for the marks needs no clearing, which would be most of the path. */
	mallopt(M_MMAP_THRESHOLD, 4096);
	mallopt(M_TOP_PAD, 0);
	malloc_trim(0);
	test_unpinned_nodes(task, "Removed");
	gc_collect(task);
	test_unpinned_nodes(task, "Fresh");
	object_release(task, cycle_new(task));
	heap_alloc(task, 100000, BYTES_HEADER);
	test.heap.header->spans.suspect = true;
	step_begin();
	gc_collect(task);
	step_end();
}

static void disable_and_enable(void *arg)
{
	struct klo_task *task = test_rejoin();

	(void)arg;
	step_begin();
	gc_disable(task);
	gc_enable(task);
	step_end();
}

FIXTURE(path){};

FIXTURE_VARIANT(path)
{
	void (*victim)(void *arg);
	bool may_pause;
};

#define PATH(name, pauses)              \
	FIXTURE_VARIANT_ADD(path, name) \
	{                               \
		name, pauses            \
	}

PATH(allocate_small, false);
PATH(free_small, false);
PATH(hand_over, false);
PATH(make_holes, false);
PATH(outrun_the_helper, false);
PATH(use_large, false);
PATH(transfer_and_publish, false);
PATH(intern_types, false);
PATH(collect, true);
PATH(disable_and_enable, false);

FIXTURE_SETUP(path)
{
	if (!step_supported())
		SKIP(return, "no ptrace");
}

FIXTURE_TEARDOWN(path)
{
}

TEST_F_TIMEOUT(path, is_killed_everywhere, 7200)
{
	const struct step_test steps = {
		.prepare = prepare,
		.victim = variant->victim,
		.stopped = variant->may_pause ? NULL : stopped,
		.check = check,
	};

	EXPECT_GT(step_kill_everywhere(&steps), 0);
}

TEST_HARNESS_MAIN
