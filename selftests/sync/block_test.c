// SPDX-License-Identifier: MIT
#include "heap/alloc.h"
#include "heap/collect/collector.h"
#include "heap/gc.h"
#include "kselftest_harness.h"
#include "lib/crew.h"
#include "lib/stepper.h"
#include "sync/log.h"
#include "value/array.h"
#include "value/map/map.h"

#define CELLS 100
#define ROWS 6
#define COLUMNS 5

FIXTURE(block)
{
	struct klo_task *task;
	struct klo_cell *cells[CELLS];
	struct klo_cell *table; /* a map<int, [int]> */
};

static struct place table_place(struct klo_task *task, struct klo_cell *table)
{
	struct place place;

	must(task, place_of_cell(task, table, &place));
	return place;
}

static void set_row(struct klo_task *task, struct klo_cell *table, u64 row, u64 fill)
{
	struct array *array = crew_array(task, COLUMNS, fill);
	ROOT_GUARD(task, array);
	const struct place place = table_place(task, table);

	must(task, map_insert(task, &place, row, (u64)array));
	object_release(task, array);
}

static void set_entry(struct klo_task *task, struct klo_cell *table, u64 row, s64 column, u64 value)
{
	struct place place = table_place(task, table);

	must(task, place_entry(task, &place, row) ?: place_element(task, &place, column));
	must(task, place_store(task, &place, KLO_KIND_INT64, value));
}

static u64 entry(const struct klo_task *task, const void *table, u64 row, u64 column)
{
	return array_get((const struct array *)*map_find(task, table, row), sizeof(u64), column);
}

FIXTURE_SETUP(block)
{
	struct klo_task *task = self->task = crew_open(0);
	const struct klo_type *type =
		type_map(task, crew_int(task), type_array(task, crew_int(task)));

	for (int i = 0; i < CELLS; i++)
		self->cells[i] = crew_cell(task, crew_int(task), 0);
	self->table = crew_cell(task, type, (u64)map_new(task, type));
	ASSERT_EQ(0, block_begin_one(task, self->table));
	for (int row = 0; row < ROWS; row++)
		set_row(task, self->table, row, 0);
	block_commit(task);
}

FIXTURE_TEARDOWN(block)
{
	EXPECT_EQ(0, block_depth(self->task));
	for (int i = 0; i < CELLS; i++)
		EXPECT_EQ(0, self->cells[i]->state | self->cells[i]->holder);
	heap_drain(self->task);
	must(self->task, heap_verify(self->task));
	must(self->task, heap_check_leaks(self->task));
}

TEST_F(block, an_inner_block_undoes_only_its_own)
{
	struct klo_task *task = self->task;
	struct klo_cell *a = self->cells[0], *b = self->cells[1];

	ASSERT_EQ(0, block_begin_two(task, a, a));
	crew_add(task, a, 1);
	ASSERT_EQ(0, block_begin_two(task, b, a));
	crew_add(task, a, 10);
	crew_add(task, b, 10);
	block_unwind(task, 1);
	EXPECT_EQ(KLO_CELL_LOCKED, b->state);
	block_commit(task);
	EXPECT_EQ(1, a->value);
	EXPECT_EQ(0, b->value);
}

TEST_F(block, an_outer_block_undoes_a_committed_inner_one)
{
	ASSERT_EQ(0, block_begin(self->task, NULL, 0));
	ASSERT_EQ(0, block_begin_one(self->task, self->cells[0]));
	crew_add(self->task, self->cells[0], 1);
	block_commit(self->task);
	block_unwind(self->task, 0);
	EXPECT_EQ(0, self->cells[0]->value);
}

TEST_F(block, holds_any_number_of_cells)
{
	ASSERT_EQ(0, block_begin(self->task, self->cells, CELLS / 2));
	for (int i = 0; i < CELLS; i++)
		crew_add(self->task, self->cells[i], 1);
	ASSERT_EQ(0, gc_collect(self->task));
	for (int i = 0; i < CELLS; i++)
		EXPECT_EQ(KLO_CELL_LOCKED, self->cells[i]->state);
	block_commit(self->task);
	for (int i = 0; i < CELLS; i++)
		EXPECT_EQ(1, self->cells[i]->value);
}

TEST_F(block, keeps_a_joined_cell_alive)
{
	struct klo_cell *cell = cell_new(self->task, object_type(self->task, self->cells[0]), 0);

	ASSERT_EQ(0, block_begin_one(self->task, self->cells[0]));
	crew_add(self->task, cell, 1);
	object_release(self->task, cell);
	EXPECT_EQ(1, object_count(cell));
	block_unwind(self->task, 0);
}

TEST_F(block, a_lent_cell_and_channels_are_in_lock)
{
	struct klo_task *task = self->task;
	struct channel *channel = crew_channel(task, crew_int(task), 1);
	struct klo_cell *cell = self->cells[0];
	u64 value;

	ASSERT_EQ(0, block_begin_one(task, cell));
	EXPECT_EQ(-EBUSY, channel_send(task, channel, 1, DEADLINE_NOW));
	EXPECT_EQ(-EBUSY, channel_receive(task, channel, &value, DEADLINE_NEVER));
	EXPECT_EQ(-EBUSY, channel_close(task, channel));
	ASSERT_EQ(0, block_lend(task, cell));
	EXPECT_EQ(-EBUSY, cell_get(task, cell, &value));
	EXPECT_EQ(-EBUSY, block_lend(task, cell));
	EXPECT_EQ(-EBUSY, block_begin_one(task, cell));
	EXPECT_EQ(ERROR_IN_LOCK, task->error.code);
	EXPECT_EQ(2, block_depth(task));
	block_end_loan(task);
	EXPECT_EQ(0, cell_get(task, cell, &value));
	block_commit(task);
}

TEST_F(block, a_long_loop_does_not_grow_the_log)
{
	struct klo_task *task = self->task;

	ASSERT_EQ(0, block_begin_one(task, self->table));
	for (int i = 0; i < 100000; i++) {
		crew_add(task, self->cells[0], 1);
		set_entry(task, self->table, 0, 0, i);
		set_row(task, self->table, 1, i);
	}
	EXPECT_GT(8192, sync_of(task)->undo_end - sync_of(task)->undo_base);
	block_unwind(task, 0);
	EXPECT_EQ(0, self->cells[0]->value);
	EXPECT_EQ(0, entry(task, (void *)self->table->value, 0, 0));
	EXPECT_EQ(0, entry(task, (void *)self->table->value, 1, 0));
}

TEST_F(block, a_log_that_cannot_grow_is_an_error_and_is_undone)
{
	int err = 0;

	ASSERT_EQ(0, block_begin_one(self->task, self->cells[0]));
	heap_fail_allocation(self->task, 1);
	for (int i = 1; i <= UNDO_FIRST_ENTRIES && !err; i++)
		err = cell_set(self->task, self->cells[0], i);
	EXPECT_EQ(-ENOMEM, err);
	block_unwind(self->task, 0);
	EXPECT_EQ(0, self->cells[0]->value);
}

TEST_F(block, an_undo_leaves_no_private_value_in_a_transferred_cell)
{
	struct klo_task *task = self->task;
	struct array *first = crew_array(task, 1, 1);
	struct klo_cell *cell =
		cell_new(task, type_cell(task, object_type(task, first)), (u64)first);
	ROOT_GUARD(task, cell);

	ASSERT_EQ(0, block_begin_one(task, cell));
	ASSERT_EQ(0, cell_set(task, cell, (u64)crew_array(task, 1, 2)));
	crew_keep(task, cell);
	block_unwind(task, 0);
	EXPECT_EQ((u64)first, cell->value);
	EXPECT_EQ(-1, object_count(first));
}

TEST_F(block, a_handle_that_an_undo_puts_in_a_transferred_cell_is_counted_atomically)
{
	struct klo_task *task = self->task;
	const struct klo_type *type = type_primitive(task, KLO_KIND_HANDLE);
	struct klo_cell *cell = cell_new(task, type_cell(task, type_nullable(task, type)), 0);
	ROOT_GUARD(task, cell);
	void *handle = object_new(task, type, 0, sizeof(u64));

	ASSERT_EQ(0, cell_set(task, cell, (u64)handle));
	ASSERT_EQ(0, block_begin_one(task, cell));
	ASSERT_EQ(0, cell_set(task, cell, 0));
	crew_keep(task, cell);
	block_unwind(task, 0);
	EXPECT_EQ(-1, object_count(handle));
	EXPECT_NE(0, object_transfer(task, handle));
}

/* What the table should hold, beside a share that was taken when it did. */
struct model {
	u64 entries[ROWS][COLUMNS];
	struct root *share;
};

static void require_same(const struct klo_task *task, const void *table, const struct model *model)
{
	for (int row = 0; row < ROWS; row++)
		for (int column = 0; column < COLUMNS; column++)
			must_hold(entry(task, table, row, column) == model->entries[row][column]);
}

static void drop_snapshot(struct klo_task *task, struct model *snapshot)
{
	if (!snapshot->share)
		return;
	require_same(task, (void *)snapshot->share->slot, snapshot);
	object_release(task, (void *)root_take(task, snapshot->share));
}

static void take_snapshot(struct klo_task *task, struct klo_cell *table, const struct model *now,
			  struct model *snapshot)
{
	void *share;

	drop_snapshot(task, snapshot);
	share = (void *)crew_read(task, table);
	*snapshot = *now;
	{
		ROOT_GUARD(task, share);

		snapshot->share = must_get(task, root_new(task, KLO_KIND_MAP, (u64)share));
	}
}

static void change_at_random(struct klo_task *task, struct klo_cell *table, struct model *now,
			     unsigned int *seed)
{
	const int row = rand_r(seed) % ROWS, column = rand_r(seed) % COLUMNS, value = rand_r(seed);

	if (value % 4) {
		set_entry(task, table, row, column, value);
		now->entries[row][column] = value;
		return;
	}
	set_row(task, table, row, value);
	for (int i = 0; i < COLUMNS; i++)
		now->entries[row][i] = value;
}

TEST_F_TIMEOUT(block, random_savepoints_and_shares_agree_with_a_model, 3600)
{
	struct klo_task *task = self->task;
	struct model now = { 0 }, saved[6], snapshot = { 0 };
	unsigned int seed = test_seed();

	for (int step = 0; step < (test_is_full() ? 2000000 : 40000); step++) {
		const u32 depth = block_depth(task);
		const int choice = rand_r(&seed) % 100;

		if (!depth || (choice < 3 && depth < ARRAY_SIZE(saved))) {
			saved[depth] = now;
			ASSERT_EQ(0, block_begin_one(task, self->table));
		} else if (choice < 5) {
			block_commit(task);
		} else if (choice < 6) {
			block_unwind(task, rand_r(&seed) % depth);
			now = saved[block_depth(task)];
		} else if (choice < 8) {
			take_snapshot(task, self->table, &now, &snapshot);
		} else {
			change_at_random(task, self->table, &now, &seed);
		}
		require_same(task, (void *)self->table->value, &now);
	}
	block_unwind(task, 0);
	drop_snapshot(task, &snapshot);
}

struct ring_of_waits {
	struct klo_cell *const *cells;
	int size;
	int started;
	int holding;
	int victims;
};

static void hold_one_and_join_the_next(struct klo_task *task, void *arg)
{
	struct ring_of_waits *ring = arg;
	const int index = fetch_add(&ring->started, 1, RELAXED);
	struct klo_cell *next = ring->cells[(index + 1) % ring->size];

	must(task, block_begin_one(task, ring->cells[index]));
	crew_add(task, ring->cells[index], 1);
	fetch_add(&ring->holding, 1, RELAXED);
	crew_until(task, load_relaxed(&ring->holding) == ring->size);
	if (block_join(task, next)) {
		must_hold(task->error.code == ERROR_DEADLOCK);
		fetch_add(&ring->victims, 1, RELAXED);
		block_unwind(task, 0);
		return;
	}
	crew_add(task, next, 1);
	block_commit(task);
}

TEST_F(block, a_cycle_of_waits_fails_exactly_one)
{
	struct ring_of_waits *ring = child_shared(sizeof(*ring));
	u64 expected = 0, total = 0;
	pid_t pids[5];

	for (int size = 2; size <= (int)ARRAY_SIZE(pids); size++) {
		*ring = (struct ring_of_waits){ .cells = self->cells, .size = size };
		for (int i = 0; i < size; i++)
			pids[i] = crew_fork(hold_one_and_join_the_next, ring);
		for (int i = 0; i < size; i++)
			EXPECT_EQ(0, crew_wait(self->task, pids[i]));
		EXPECT_EQ(1, ring->victims);
		expected += 2UL * (size - 1);
	}
	for (int i = 0; i < CELLS; i++)
		total += self->cells[i]->value;
	EXPECT_EQ(expected, total);
}

static void move_among_named(struct klo_task *task, void *arg)
{
	struct klo_cell *const *cells = arg;
	unsigned int seed = getpid();

	for (int i = 0; i < 20000; i++) {
		struct klo_cell *named[4];

		for (size_t j = 0; j < ARRAY_SIZE(named); j++)
			named[j] = cells[rand_r(&seed) % 6];
		must(task, block_begin(task, named, 2 + i % 3));
		crew_add(task, named[0], -i);
		crew_add(task, named[1], i);
		block_commit(task);
	}
}

TEST_F(block, named_cells_never_deadlock)
{
	u64 total = 0;
	pid_t pids[4];

	for (size_t i = 0; i < ARRAY_SIZE(pids); i++)
		pids[i] = crew_fork(move_among_named, self->cells);
	for (size_t i = 0; i < ARRAY_SIZE(pids); i++)
		EXPECT_EQ(0, crew_wait(self->task, pids[i]));
	for (int i = 0; i < CELLS; i++)
		total += self->cells[i]->value;
	EXPECT_EQ(0, total);
}

TEST_F(block, one_that_times_out_holds_nothing)
{
	for (int busy = 0; busy < 4; busy++) {
		self->cells[busy]->state = KLO_CELL_LOCKED;
		EXPECT_EQ(-ETIMEDOUT, block_begin_until(self->task, self->cells, 4, DEADLINE_NOW));
		for (int i = 0; i < 4; i++)
			EXPECT_EQ(i == busy, self->cells[i]->state);
		self->cells[busy]->state = KLO_CELL_UNLOCKED;
	}
}

struct stalled_scan {
	struct visitor visitor;
	struct pause pause;
	int visits;
};

/* What the others do to a collector that is stopped at its third root. */
static void end_pause_midway(struct visitor *visitor, void *object __attribute__((__unused__)))
{
	struct stalled_scan *scan = container_of(visitor, struct stalled_scan, visitor);

	if (++scan->visits == 3)
		pause_abandon(&scan->pause);
}

TEST_F(block, a_collector_that_has_lost_its_pause_reads_no_more_of_a_log)
{
	struct klo_task *task = self->task;
	struct stalled_scan scan = { .visitor = { .visit = end_pause_midway, .task = task } };

	ASSERT_EQ(0, block_begin(task, self->cells, CELLS));
	for (int i = 0; i < CELLS; i++)
		ASSERT_EQ(0, undo_word(task, self->cells[i], &self->cells[i]->value));
	ASSERT_TRUE(collector_try_lock(task));
	ASSERT_EQ(0, pause_begin(&scan.pause, task));
	log_trace(&scan.visitor, sync_of(task));
	collector_unlock(task);
	EXPECT_EQ(3, scan.visits);
	block_unwind(task, 0);
}

TEST_HARNESS_MAIN
