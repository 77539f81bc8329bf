// SPDX-License-Identifier: MIT
/* Maps of many tables, sorted maps, deques, caches and cursors, from C. */
#include <errno.h>

#include "api/host.h"

#include "kselftest_harness.h"

#define MANY 1000

HOST_FIXTURE(containers)

static struct klo_value make(const char *type_text, size_t max_bytes)
{
	struct klo_value container;

	must(klo_container_new(task, type(type_text), max_bytes, &container));
	return container;
}

/* The sum of the values that are left to a cursor, each times its place in the walk. It is closed. */
static int64_t weighted_sum(struct klo_cursor *cursor, int64_t weight_step)
{
	int64_t sum = 0, weight = 1;

	for (struct klo_value value; !klo_cursor_next(task, cursor, NULL, &value);
	     weight += weight_step)
		sum += weight * klo_as_int(value);
	must(klo_cursor_close(task, cursor));
	return sum;
}

/* A store to a key that is there takes a short cut, which must see that its table is shared. */
TEST_F(containers, a_cursor_keeps_its_snapshot_through_any_change)
{
	static const char *const types[] = { "map<int, int>", "cell<map<int, int>>",
					     "sorted_map<int, int>", "cell<sorted_map<int, int>>" };

	for (size_t i = 0; i < sizeof(types) / sizeof(types[0]); i++) {
		struct klo_value map = new_map(types[i]);
		struct klo_cursor before, after;

		for (int64_t key = 0; key < MANY; key++)
			must(klo_set(task, &map, klo_int(key), klo_int(1)));
		must(klo_cursor_open(task, map, 0, &before));
		for (int64_t key = 0; key < MANY; key++) {
			must(klo_add(task, &map, klo_int(key), 1, NULL));
			must(klo_set(task, &map, klo_int(key * 7 % MANY), klo_int(2)));
		}
		must(klo_cursor_open(task, map, KLO_CURSOR_BACKWARD, &after));
		must(klo_clear(task, &map));
		EXPECT_EQ(0, klo_length(task, map));
		EXPECT_EQ(MANY, klo_length(task, after.snapshot));
		EXPECT_EQ(MANY, weighted_sum(&before, 0));
		EXPECT_LE(2 * MANY, weighted_sum(&after, 0));
	}
}

TEST_F(containers, a_snapshot_from_inside_a_block_survives_its_undo)
{
	struct klo_value map = new_map("cell<map<str, int>>");
	struct klo_cursor inside, after;
	char key[32];

	for (int round = 0; round < 2; round++) {
		if (round)
			must(klo_begin(task, &map, 1, KLO_FOREVER));
		for (int i = 0; i < (round ? 5 : MANY); i++) {
			snprintf(key, sizeof(key), "%*d", i % 20, i);
			must(klo_add(task, &map, klo_str(key), 1, NULL));
		}
	}
	must(klo_cursor_open(task, map, 0, &inside));
	must(klo_rollback(task));
	must(klo_cursor_open(task, map, 0, &after));
	EXPECT_EQ(MANY + 5, weighted_sum(&inside, 0));
	EXPECT_EQ(MANY, weighted_sum(&after, 0));
}

TEST_F(containers, a_sorted_map_has_nearest_keys_and_ranges)
{
	struct klo_value map = new_map("cell<sorted_map<str, int>>"), key, value;
	const struct klo_value from = klo_str("b"), to = klo_str("e");
	struct klo_cursor cursor;

	EXPECT_ERROR(ENOENT, "no such key", klo_first_key(task, map, &key));
	for (int i = 0; i < 4; i++)
		must(klo_add(task, &map, klo_str((const char *[]){ "e", "b", "a", "d" }[i]), i + 1,
			     NULL));
	EXPECT_EQ(2, int_at(map, from));
	must(klo_first_key(task, map, &key));
	EXPECT_STREQ("a", shown(key));
	must(klo_last_key(task, map, &key));
	EXPECT_STREQ("e", shown(key));
	must(klo_floor_key(task, map, klo_str("c"), &key));
	EXPECT_STREQ("b", shown(key));
	must(klo_ceiling_key(task, map, klo_str("c"), &key));
	EXPECT_STREQ("d", shown(key));
	EXPECT_EQ(-ENOENT, klo_ceiling_key(task, map, klo_str("f"), &key));
	must(klo_values(task, map, &value));
	EXPECT_STREQ("[3, 2, 4, 1]", shown(value));

	must(klo_cursor_open(task, map, KLO_CURSOR_BACKWARD, &cursor));
	must(klo_cursor_range(task, &cursor, &from, NULL));
	must(klo_cursor_next(task, &cursor, &key, &value));
	EXPECT_STREQ("e", shown(key));
	EXPECT_EQ(-EINVAL, klo_release(task, key));
	must(klo_cursor_range(task, &cursor, &to, &from));
	EXPECT_ERROR(ENOENT, "at its end", klo_cursor_next(task, &cursor, &key, &value));
	must(klo_cursor_range(task, &cursor, &from, &to));
	EXPECT_EQ(4 + 10 * 2, weighted_sum(&cursor, 9));
}

TEST_F(containers, a_deque_has_two_ends_and_indices)
{
	struct klo_value deque = make("deque<int>", 0), value;
	const struct klo_value from = klo_int(MANY - 1), to = klo_int(MANY + 2);
	struct klo_cursor cursor;

	EXPECT_ERROR(ENOENT, "deque is empty", klo_pop_front(task, &deque, &value));
	for (int64_t i = 1; i <= MANY; i++) {
		must(klo_push(task, &deque, klo_int(i)));
		must(klo_push_front(task, &deque, klo_int(-i)));
	}
	must(klo_add(task, &deque, klo_int(MANY), 4, NULL));
	must(klo_cursor_open(task, deque, 0, &cursor));
	must(klo_set(task, &deque, klo_int(0), klo_int(7)));
	must(klo_pop_front(task, &deque, &value));
	EXPECT_EQ(7, klo_as_int(value));
	must(klo_pop(task, &deque, &value));
	EXPECT_EQ(MANY, klo_as_int(value));
	EXPECT_ERROR(ERANGE, "1998", klo_get(task, deque, klo_int(-1), &value));
	EXPECT_ERROR(ERANGE, "1998", klo_set(task, &deque, klo_int(1998), value));
	must(klo_cursor_range(task, &cursor, &from, &to));
	EXPECT_EQ(-1 + 2 * 5 + 3 * 2, weighted_sum(&cursor, 1));
}

TEST_F(containers, a_cache_evicts_and_expires)
{
	struct klo_value cache = make("cell<cache<str, str>>", 10000), key, value;
	static char large[10000];
	struct klo_cursor cursor;
	char text[32];

	must(klo_put(task, &cache, klo_str("past"), klo_str("x"), 0));
	must(klo_put(task, &cache, klo_str("used"), klo_str("y"), KLO_FOREVER));
	EXPECT_EQ(-ENOENT, klo_get(task, cache, klo_str("past"), &value));
	must(klo_cursor_open(task, cache, 0, &cursor));
	must(klo_cursor_next(task, &cursor, &key, NULL));
	EXPECT_STREQ("used", shown(key));
	must(klo_cursor_close(task, &cursor));
	for (int i = 0; i < MANY; i++) {
		snprintf(text, sizeof(text), "%d", i);
		must(klo_set(task, &cache, klo_str(text), klo_str(text)));
		must(klo_get(task, cache, klo_str("used"), NULL));
	}
	EXPECT_GT(100, klo_length(task, cache));
	memset(large, 'x', sizeof(large) - 1);
	EXPECT_GT(0, klo_set(task, &cache, klo_str("used"), klo_str(large)));
	EXPECT_TRUE(said("cannot fit"));
	must(klo_delete(task, &cache, klo_str("used"), &value));
	EXPECT_STREQ("y", shown(value));
}

TEST_F(containers, a_cursor_walks_a_full_heap)
{
	struct klo_value map, key;
	struct klo_cursor cursor;
	int64_t count = 0;

	klo_detach(task);
	must(klo_open(&(struct klo_options){ .heap_size = 2 << 20 }, &task));
	map = new_map("cell<map<int, int>>");
	while (!klo_set(task, &map, klo_int(count), klo_int(1)))
		count++;
	EXPECT_TRUE(said("cannot allocate"));
	must(klo_cursor_open(task, map, 0, &cursor));
	must(klo_cursor_next(task, &cursor, &key, NULL));
	EXPECT_EQ(count - 1, weighted_sum(&cursor, 0));
	while (count)
		must(klo_delete(task, &map, klo_int(--count), NULL));
}

TEST_F(containers, misuse_is_refused)
{
	struct klo_value map = new_map("map<int, int>"), value;
	struct klo_cursor cursor, copy;

	EXPECT_EQ(NULL, type("map<float, int>"));
	EXPECT_TRUE(said("keys are"));
	EXPECT_EQ(NULL, type("enum L { End, More(L) } sorted_map<L, int>"));
	EXPECT_ERROR(EINVAL, "size of 0",
		     klo_container_new(task, type("cache<int, int>"), 0, &value));
	EXPECT_ERROR(EINVAL, "size of 9", klo_container_new(task, type("deque<int>"), 9, &value));
	EXPECT_ERROR(EPROTOTYPE, "expected a map", klo_map_new(task, type("deque<int>"), &value));
	EXPECT_ERROR(EPROTOTYPE, "sorted_map", klo_first_key(task, map, &value));
	EXPECT_ERROR(EPROTOTYPE, "deque", klo_push_front(task, &map, klo_int(1)));
	EXPECT_ERROR(EPROTOTYPE, "cache", klo_put(task, &map, klo_int(1), klo_int(1), 1));
	EXPECT_ERROR(EPROTOTYPE, "found int", klo_cursor_open(task, klo_int(1), 0, &cursor));
	EXPECT_ERROR(EINVAL, "flag", klo_cursor_open(task, map, 2, &cursor));
	EXPECT_EQ(0, klo_cursor_close(task, &cursor));
	EXPECT_EQ(-EINVAL, klo_cursor_open(task, map, 0, NULL));
	EXPECT_EQ(-EINVAL, klo_cursor_next(task, NULL, NULL, NULL));

	must(klo_cursor_open(task, map, 0, &cursor));
	EXPECT_ERROR(EPROTOTYPE, "sorted_map or a deque",
		     klo_cursor_range(task, &cursor, NULL, NULL));
	copy = cursor;
	must(klo_cursor_close(task, &cursor));
	EXPECT_EQ(-EINVAL, klo_cursor_next(task, &cursor, NULL, NULL));
	EXPECT_EQ(-EINVAL, klo_cursor_next(task, &copy, NULL, NULL));
}

TEST_HARNESS_MAIN
