// SPDX-License-Identifier: MIT
/*
 * A kill after every instruction of a split, a merge, a path copy and an eviction, and of a rollback
 * that must leave a snapshot as it is.
 */
#include "kill/shelves.h"
#include "kill/survivor.h"
#include "value/container.h"

#include "kselftest_harness.h"

enum milestone {
	SPLIT,
	MERGE,
	PATH_COPY,
	EVICTION,
	LOSS_OF_A_LEVEL,
};

/* Enough for two levels in each container. */
#define STOCK 200

/* The container gets @added boxes and loses @taken. The victim adds or takes one more. */
struct scene {
	struct klo_task *task;
	struct klo_cell *cell;
	struct klo_cell *snapshot;
	enum milestone event;
	u64 added;
	u64 taken;
	s64 before;
	s64 after;
	bool is_undone_first; /* the step is taken, read and undone, and then taken for good */
};

struct census {
	struct visitor visitor;
	u64 nodes;
};

static void count_node(struct visitor *visitor, void *object)
{
	if (type_container(object_type(visitor->task, object))) {
		container_of(visitor, struct census, visitor)->nodes++;
		object_trace(visitor, object);
	}
}

static u64 count_nodes(const struct scene *scene)
{
	struct census census = { .visitor = { .visit = count_node, .task = scene->task } };

	count_node(&census.visitor, (void *)scene->cell->value);
	return census.nodes;
}

static bool takes(const struct scene *scene)
{
	return scene->event == MERGE || scene->event == LOSS_OF_A_LEVEL;
}

static void begin_step(struct klo_task *task, const struct scene *scene)
{
	must(task, block_begin_one(task, scene->cell));
	if (takes(scene))
		shelf_take(task, scene->cell, scene->taken + 1);
	else
		shelf_add(task, scene->cell, scene->added + 1);
}

static void step(struct klo_task *task, const struct scene *scene)
{
	u64 kept = 0;
	ROOT_GUARD(task, kept);

	if (scene->is_undone_first) {
		begin_step(task, scene);
		must(task, cell_get(task, scene->cell, &kept));
		block_unwind(task, 0);
		must_hold(kept != scene->cell->value);
	}
	begin_step(task, scene);
	block_commit(task);
	object_release(task, (void *)kept);
}

/* The same steps give the same tree, since the run and so its seed stay the same. */
static void rebuild(void *arg)
{
	struct scene *scene = arg;
	struct klo_task *task = scene->task;
	struct place place;

	must(task, block_begin_one(task, scene->cell));
	must(task, place_of_cell(task, scene->cell, &place) ?: container_clear(task, &place));
	for (u64 box = 1; box <= scene->added; box++)
		shelf_add(task, scene->cell, box);
	for (u64 box = 1; box <= scene->taken; box++)
		shelf_take(task, scene->cell, box);
	block_commit(task);
	if (scene->event == PATH_COPY)
		must(task, cell_set(task, scene->snapshot, crew_read(task, scene->cell)));
}

static bool step_is_event(struct scene *scene)
{
	const u64 nodes = count_nodes(scene), length = *(const u64 *)scene->cell->value;

	step(scene->task, scene);
	if (scene->event == LOSS_OF_A_LEVEL)
		return !((const struct node *)scene->cell->value)->is_branch;
	if (scene->event == EVICTION)
		return *(const u64 *)scene->cell->value <= length;
	return scene->event == MERGE ? count_nodes(scene) < nodes : count_nodes(scene) > nodes;
}

static void find_event(struct scene *scene)
{
	scene->added = takes(scene) || scene->event == PATH_COPY ? STOCK : scene->added;
	rebuild(scene);
	while (scene->event != PATH_COPY && !step_is_event(scene))
		must_hold(++*(takes(scene) ? &scene->taken : &scene->added) < 10UL * STOCK);
	/* Searching a cache changes what it evicts, so each sum is of a new one. */
	rebuild(scene);
	scene->before = shelf_sum(scene->task, scene->cell->value);
	rebuild(scene);
	step(scene->task, scene);
	scene->after = shelf_sum(scene->task, scene->cell->value);
	must_hold(scene->before > 0 && scene->after > 0 && scene->before != scene->after);
}

static void run_path(void *arg)
{
	struct klo_task *task = crew_rejoin();

	/* The allocator's first refills have their own tests, and would be much of each path. */
	for (int length = 0; length < 600; length += 1 + length / 16)
		object_release(task, crew_array(task, length, 0));
	step_begin();
	step(task, arg);
	step_end();
}

static const char *before_or_after(void *arg, bool finished)
{
	struct scene *scene = arg;
	const u64 container = crew_read(scene->task, scene->cell);
	const s64 sum = shelf_sum(scene->task, container);

	object_release(scene->task, (void *)container);
	if (sum != scene->after && (sum != scene->before || finished))
		return "the container is neither as before nor as after";
	if (scene->event == PATH_COPY &&
	    shelf_sum(scene->task, scene->snapshot->value) != scene->before)
		return "the snapshot has changed";
	return survivor_verify(scene->task);
}

static long kill_everywhere(enum shelf shelf, enum milestone event, u64 added, bool is_undone_first)
{
	struct klo_task *task = crew_open(64 << 20);
	struct scene scene = { task, shelf_new(task, shelf), shelf_new(task, shelf), event,
			       .added = added };
	long steps;

	find_event(&scene);
	scene.is_undone_first = is_undone_first;
	steps = step_kill_everywhere(&(struct step_test){ .prepare = rebuild,
							  .victim = run_path,
							  .check = before_or_after,
							  .arg = &scene,
							  .sample = 12 });
	task_detach(task);
	return steps;
}

FIXTURE(kill){};

FIXTURE_SETUP(kill)
{
	(void)self;
	(void)_metadata;
}

FIXTURE_TEARDOWN(kill)
{
	(void)self;
	(void)_metadata;
}

/* It takes the first such event once the container has had @added boxes. */
#define EVENT_TEST(name, shelf, event, added)                              \
	KILL_TEST(kill, name)                                              \
	{                                                                  \
		EXPECT_LT(0, kill_everywhere(shelf, event, added, false)); \
	}

#define ROLLBACK_TEST(name, shelf, event, added)                          \
	KILL_TEST(kill, name)                                             \
	{                                                                 \
		EXPECT_LT(0, kill_everywhere(shelf, event, added, true)); \
	}

EVENT_TEST(map_splits_its_root, SHELF_MAP, SPLIT, 0)
EVENT_TEST(map_splits_under_a_branch, SHELF_MAP, SPLIT, STOCK)
EVENT_TEST(map_merges, SHELF_MAP, MERGE, 0)
EVENT_TEST(map_copies_a_path, SHELF_MAP, PATH_COPY, 0)
EVENT_TEST(sorted_map_splits_its_root, SHELF_SORTED_MAP, SPLIT, 0)
EVENT_TEST(sorted_map_splits_under_a_branch, SHELF_SORTED_MAP, SPLIT, 20)
EVENT_TEST(sorted_map_merges, SHELF_SORTED_MAP, MERGE, 0)
EVENT_TEST(sorted_map_copies_a_path, SHELF_SORTED_MAP, PATH_COPY, 0)
EVENT_TEST(deque_gains_a_level, SHELF_DEQUE, SPLIT, 0)
EVENT_TEST(deque_drops_a_leaf, SHELF_DEQUE, MERGE, 0)
EVENT_TEST(deque_copies_a_path, SHELF_DEQUE, PATH_COPY, 0)
EVENT_TEST(cache_evicts, SHELF_CACHE, EVICTION, 0)
EVENT_TEST(sorted_map_loses_a_level, SHELF_SORTED_MAP, LOSS_OF_A_LEVEL, 0)
EVENT_TEST(deque_loses_a_level, SHELF_DEQUE, LOSS_OF_A_LEVEL, 0)
ROLLBACK_TEST(a_split_is_undone_beside_a_snapshot, SHELF_SORTED_MAP, SPLIT, 20)
ROLLBACK_TEST(a_merge_is_undone_beside_a_snapshot, SHELF_MAP, MERGE, 0)

TEST_HARNESS_MAIN
