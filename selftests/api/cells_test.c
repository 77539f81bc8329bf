// SPDX-License-Identifier: MIT
#include "api/host.h"

#include "kselftest_harness.h"

#define WRITERS 4
#define UPDATES 50000

HOST_FIXTURE(cells)

static void write_every_way(void)
{
	struct klo_value pair[] = { found("a"), found("b") }, map = found("map"), value;

	for (int i = 0; i < UPDATES; i++) {
		must(klo_cell_add(task, pair[0], 2, NULL));
		must(klo_cell_lock(task, pair[1], &value));
		must(klo_cell_unlock(task, pair[1], klo_int(klo_as_int(value) + 1)));
		must(klo_add(task, &map, klo_int(i % 1000), 1, NULL));
		must(klo_begin(task, pair, 2, KLO_FOREVER));
		must(klo_cell_add(task, pair[0], -1, NULL));
		must(klo_cell_add(task, pair[1], 1, NULL));
		must(i % 2 ? klo_commit(task) : klo_rollback(task));
	}
	_exit(0);
}

TEST_F(cells, updates_from_several_processes_add_up)
{
	struct klo_value a = published("a", new_cell("cell<int>", klo_int(0)));
	struct klo_value b = published("b", new_cell("cell<int>", klo_int(0)));
	struct klo_value map = published("map", new_map("cell<map<int, int>>"));
	pid_t writers[WRITERS];

	for (int i = 0; i < WRITERS; i++) {
		writers[i] = fork_member();
		if (!writers[i])
			write_every_way();
	}
	for (int i = 0; i < WRITERS; i++)
		EXPECT_EQ(0, child_status(writers[i]));
	EXPECT_EQ(WRITERS * UPDATES * 3 / 2, int_in(a));
	EXPECT_EQ(WRITERS * UPDATES * 3 / 2, int_in(b));
	for (int i = 0; i < 1000; i++)
		ASSERT_EQ(WRITERS * UPDATES / 1000, int_at(map, klo_int(i)));
}

TEST_F(cells, a_refused_update_changes_nothing_and_unlocks)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(INT64_MAX)), content;
	struct klo_value text = new_cell("cell<str>", klo_str("a"));
	struct klo_value small = new_cell("cell<i8>", klo_scalar(KLO_KIND_INT8, -1));

	EXPECT_EQ(-EOVERFLOW, klo_cell_add(task, cell, 1, NULL));
	EXPECT_ERROR(EPROTOTYPE, "expected cell<int>, found cell<str>",
		     klo_cell_add(task, text, 1, NULL));
	EXPECT_ERROR(EPROTOTYPE, "found int", klo_cell_add(task, klo_int(1), 1, NULL));
	EXPECT_ERROR(EPROTOTYPE, "klo_begin()", klo_cell_lock(task, text, &content));
	EXPECT_ERROR(EPROTOTYPE, "expected str", klo_cell_set(task, text, klo_int(1)));
	EXPECT_ERROR(EINVAL, "has not locked", klo_cell_unlock(task, cell, klo_int(1)));
	must(klo_cell_lock(task, cell, &content));
	EXPECT_ERROR(EBUSY, "klo_cell_unlock()", klo_cell_add(task, cell, -1, NULL));
	EXPECT_ERROR(EPROTOTYPE, "found float", klo_cell_unlock(task, cell, klo_float(1)));
	EXPECT_EQ(INT64_MAX, int_in(cell));
	must(klo_cell_lock(task, small, &content));
	must(klo_cell_unlock(task, small, klo_scalar(KLO_KIND_INT8, klo_as_int(content) - 1)));
	EXPECT_EQ(-2, int_in(small));
}

TEST_F(cells, blocks_nest_and_take_in_other_cells)
{
	struct klo_value named = new_cell("cell<int>", klo_int(0)), content, before;
	struct klo_value map = new_map("cell<map<int, str>>"),
			 channel = new_channel("chan<int>", 1);

	must(klo_begin(task, &named, 1, 0));
	must(klo_set(task, &map, klo_int(1), klo_str("kept")));
	must(klo_begin(task, &map, 1, KLO_FOREVER));
	must(klo_set(task, &map, klo_int(1), klo_str("undone")));
	must(klo_cell_get(task, map, &before));
	must(klo_cell_lock(task, named, &content));
	must(klo_cell_unlock(task, named, klo_int(9)));
	must(klo_rollback(task));
	EXPECT_EQ(-EPROTOTYPE, klo_set(task, &map, klo_int(2), klo_int(2)));
	EXPECT_EQ(-EBUSY, klo_send(task, channel, klo_int(1), 0));
	EXPECT_ERROR(EBUSY, "cannot be released", klo_release(task, named));
	must(klo_commit(task));
	EXPECT_ERROR(EINVAL, "no lock block open", klo_commit(task));

	must(klo_cell_get(task, map, &content));
	EXPECT_STREQ("{1: \"kept\"}", shown(content));
	EXPECT_STREQ("{1: \"undone\"}", shown(before));
	EXPECT_EQ(0, int_in(named));
}

TEST_F(cells, a_block_may_hold_many_cells)
{
	struct klo_value cells[100];

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		cells[i] = new_cell("cell<int>", klo_int(0));
	must(klo_begin(task, cells, ARRAY_SIZE(cells), KLO_FOREVER));
	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		must(klo_cell_set(task, cells[i], klo_int(1)));
	must(klo_rollback(task));
	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		ASSERT_EQ(0, int_in(cells[i]));
}

TEST_F(cells, a_lock_times_out_until_its_holder_dies)
{
	struct klo_value cell = published("cell", new_cell("cell<int>", klo_int(1)));
	volatile bool *holds = child_shared(sizeof(*holds));
	pid_t holder = fork_member();

	if (!holder) {
		cell = found("cell");
		must(klo_begin(task, &cell, 1, KLO_FOREVER));
		must(klo_cell_add(task, cell, 1, NULL));
		*holds = true;
		pause();
	}
	ASSERT_TRUE(eventually(*holds));
	EXPECT_EQ(-EAGAIN, klo_begin(task, &cell, 1, 0));
	EXPECT_EQ(-ETIMEDOUT, klo_begin(task, &cell, 1, 2 * MS));
	child_kill(holder);
	EXPECT_EQ(1, int_in(cell));
}

TEST_F(cells, a_lock_time_out_ends_each_call_that_waits_for_a_cell)
{
	struct klo_value cell = published("cell", new_cell("cell<int>", klo_int(1))), value;
	struct klo_value map = published("map", new_map("cell<map<int, int>>"));
	volatile bool *holds = child_shared(sizeof(*holds));
	pid_t holder;

	scripted("shared var counts: map<int, int> = map();\n"
		 "counts[1] = 1;\n"
		 "publish(\"bump\", || { counts[1] += 1; });\n",
		 NULL);
	must(klo_set(task, &map, klo_int(1), klo_int(1)));
	holder = fork_member();
	if (!holder) {
		must(klo_begin(task,
			       (struct klo_value[]){ found("cell"), found("map"), found("counts") },
			       3, KLO_FOREVER));
		*holds = true;
		pause();
	}
	ASSERT_TRUE(eventually(*holds));
	for (uint64_t timeout = 0; timeout <= MS; timeout += MS) {
		must(klo_set_lock_timeout(task, timeout));
		EXPECT_ERROR(ETIMEDOUT, "time-out", klo_cell_get(task, cell, &value));
		EXPECT_EQ(-ETIMEDOUT, klo_cell_set(task, cell, klo_int(2)));
		EXPECT_EQ(-ETIMEDOUT, klo_cell_add(task, cell, 1, NULL));
		EXPECT_EQ(-ETIMEDOUT, klo_cell_lock(task, cell, &value));
		EXPECT_EQ(-ETIMEDOUT, klo_cell_compare_set(task, cell, klo_int(1), klo_int(2)));
		EXPECT_EQ(-ETIMEDOUT, klo_begin(task, &cell, 1, KLO_FOREVER));
		EXPECT_EQ(-ETIMEDOUT, klo_get(task, map, klo_int(1), &value));
		EXPECT_EQ(-ETIMEDOUT, klo_set(task, &map, klo_int(1), klo_int(2)));
		EXPECT_EQ(-ETIMEDOUT, klo_add(task, &map, klo_int(1), 1, NULL));
		EXPECT_EQ(-ETIMEDOUT, klo_delete(task, &map, klo_int(1), NULL));
		EXPECT_EQ(-ETIMEDOUT, klo_length(task, map));
		EXPECT_EQ(-ETIMEDOUT, klo_call(task, found("bump"), NULL, 0, NULL));
	}
	must(klo_set_lock_timeout(task, KLO_FOREVER));
	child_kill(holder);
	EXPECT_EQ(1, int_in(cell));
	EXPECT_EQ(1, int_at(map, klo_int(1)));
	EXPECT_EQ(1, int_at(found("counts"), klo_int(1)));
}

TEST_F(cells, compare_and_set_stores_only_over_what_is_expected)
{
	const struct klo_value cell = new_cell("cell<str>", klo_str("old"));
	const struct klo_value map = new_map("cell<map<str, int>>"), key = klo_str("key");
	const struct klo_value one = klo_int(1), two = klo_int(2);
	struct klo_value text;

	EXPECT_EQ(0, klo_cell_compare_set(task, cell, klo_str("other"), klo_str("new")));
	EXPECT_EQ(1, klo_cell_compare_set(task, cell, klo_str("old"), klo_str("new")));
	EXPECT_EQ(-EPROTOTYPE, klo_cell_compare_set(task, cell, one, klo_str("newer")));
	EXPECT_EQ(-EPROTOTYPE, klo_cell_compare_set(task, cell, klo_str("new"), one));
	must(klo_cell_get(task, cell, &text));
	EXPECT_STREQ("new", shown(text));

	EXPECT_EQ(0, klo_compare_set(task, map, key, &one, &two));
	EXPECT_EQ(1, klo_compare_set(task, map, key, NULL, &one));
	EXPECT_EQ(0, klo_compare_set(task, map, key, NULL, &two));
	EXPECT_EQ(0, klo_compare_set(task, map, key, &two, NULL));
	EXPECT_EQ(1, klo_compare_set(task, map, key, &one, &two));
	EXPECT_EQ(2, int_at(map, key));
	EXPECT_EQ(-EPROTOTYPE, klo_compare_set(task, map, one, &two, NULL));
	EXPECT_EQ(-EPROTOTYPE, klo_compare_set(task, cell, key, NULL, &one));
	EXPECT_GT(0, klo_compare_set(task, one, key, NULL, &one));

	must(klo_begin(task, &map, 1, KLO_FOREVER));
	EXPECT_EQ(1, klo_compare_set(task, map, key, &two, NULL));
	EXPECT_EQ(0, klo_length(task, map));
	must(klo_rollback(task));
	EXPECT_EQ(2, int_at(map, key));
}

static void count_by_compare_and_set(void)
{
	const struct klo_value cell = found("cell"), map = found("map"), key = klo_int(1);
	struct klo_value old, new;

	for (int i = 0; i < UPDATES / 10; i++) {
		do
			old = klo_int(int_in(cell));
		while (!must(klo_cell_compare_set(task, cell, old, klo_int(klo_as_int(old) + 1))));
		do {
			old = klo_int(int_at(map, key));
			new = klo_int(klo_as_int(old) + 1);
		} while (!must(klo_compare_set(task, map, key, &old, &new)));
	}
	_exit(0);
}

TEST_F(cells, compare_and_set_loses_no_update)
{
	const struct klo_value cell = published("cell", new_cell("cell<int>", klo_int(0)));
	struct klo_value map = published("map", new_map("cell<map<int, int>>"));
	pid_t writers[WRITERS];

	must(klo_set(task, &map, klo_int(1), klo_int(0)));
	for (int i = 0; i < WRITERS; i++) {
		writers[i] = fork_member();
		if (!writers[i])
			count_by_compare_and_set();
	}
	for (int i = 0; i < WRITERS; i++)
		EXPECT_EQ(0, child_status(writers[i]));
	EXPECT_EQ(WRITERS * UPDATES / 10, int_in(cell));
	EXPECT_EQ(WRITERS * UPDATES / 10, int_at(map, klo_int(1)));
}

TEST_F(cells, the_collector_can_be_held_off)
{
	must(klo_gc_disable(task));
	must(klo_gc_disable(task));
	EXPECT_EQ(KLO_GC_STATUS(KLO_GC_DISABLED, 2ULL), klo_gc_status(task));
	EXPECT_GT(0, klo_collect(task));
	must(klo_gc_enable(task));
	must(klo_gc_enable(task));
	EXPECT_GT(0, klo_gc_enable(task));
	EXPECT_EQ(0, klo_collect(task));
}

TEST_F(cells, pushes_and_pops_in_place_spare_copies_and_are_undone)
{
	struct klo_value array, cell, before, last;

	must(klo_array_new(task, type("[int]"), klo_int(0), 0, &array));
	cell = new_cell("cell<[int]>", array);
	for (int i = 1; i <= 3; i++)
		must(klo_push(task, &cell, klo_int(i)));
	must(klo_cell_get(task, cell, &before));
	must(klo_pop(task, &cell, &last));
	EXPECT_EQ(3, klo_as_int(last));
	EXPECT_STREQ("[1, 2, 3]", shown(before));

	must(klo_begin(task, &cell, 1, MS));
	must(klo_pop(task, &cell, NULL));
	must(klo_push(task, &cell, klo_int(9)));
	must(klo_rollback(task));
	EXPECT_EQ(2, int_at(cell, klo_int(1)));
	EXPECT_EQ(2, klo_length(task, cell));
	EXPECT_ERROR(EPROTOTYPE, "found float", klo_push(task, &cell, klo_float(1)));
	EXPECT_ERROR(ENOENT, "empty", klo_pop(task, &array, NULL));
	must(klo_release(task, array));
	must(klo_release(task, before));
	must(klo_release(task, cell));
}

TEST_HARNESS_MAIN
