// SPDX-License-Identifier: MIT
/* What a map costs. change_test.c checks what it holds. */
#include "sync/block.h"
#include "value/fixture.h"
#include "value/map.h"

#include "kselftest_harness.h"

#define KEYS 50000

VALUE_FIXTURE(map)

/* The mean number of entries between where a key would be and where it is. */
static double displacement(const struct map *map)
{
	u64 total = 0;

	for (u64 index = 0; index <= map->mask; index++) {
		u64 tag = map->words[index * map->stride];

		if (tag >= MAP_FIRST_TAG)
			total += (index - (tag * map->multiplier >> map->shift)) & map->mask;
	}
	return (double)total / (double)map->length;
}

static struct map *multiples_of(u64 step)
{
	struct map *map = map_new(task, type("map<int, int>"));
	struct place place = place_of_local((u64 *)&map);
	ROOT_GUARD(task, map);

	for (u64 i = 0; i < KEYS; i++) {
		if (map_insert(task, &place, i * step, i))
			abort();
	}
	return map;
}

TEST_F(map, no_step_between_keys_is_slow)
{
	/* A Fibonacci number and the golden ratio's inverse are the first multiplier's worst cases. */
	static const u64 steps[] = { 1, 1000, 832040, 1134903170, 0xf1de83e19937733d };

	for (u64 i = 0; i < ARRAY_SIZE(steps) + 48; i++) {
		struct map *map = multiples_of(i < ARRAY_SIZE(steps) ? steps[i] : BIT(i - 4));

		EXPECT_LT(displacement(map), 8) TH_LOG("step %lu", i);
		object_release(task, map);
	}
}

TEST_F(map, filling_one_in_the_order_of_another_is_linear)
{
	struct map *source = multiples_of(0x123456789abcdef), *copy = NULL;
	struct place place = place_of_local((u64 *)&copy);
	ROOT_GUARD(task, source);
	ROOT_GUARD(task, copy);
	u64 key, value;

	copy = map_new(task, type("map<int, int>"));
	for (u64 cursor = 0; map_next(source, &cursor, &key, &value);) {
		ASSERT_EQ(0, map_insert(task, &place, key, value));
		if (copy->length % 1000 == 0)
			ASSERT_LT(displacement(copy), 8);
	}
	object_release(task, source);
	object_release(task, copy);
}

TEST_F(map, emptying_one_in_its_own_order_is_linear)
{
	struct map *order = multiples_of(0x123456789abcdef), *map = order;
	struct place place = place_of_local((u64 *)&map);
	ROOT_GUARD(task, order);
	ROOT_GUARD(task, map);
	u64 key, value;

	object_retain(map);
	for (u64 cursor = 0; map_next(order, &cursor, &key, &value);) {
		if (map->length % 1000 == 0)
			ASSERT_LT(displacement(map), 8);
		ASSERT_EQ(0, map_remove(task, &place, key, &value));
	}
	object_release(task, order);
	object_release(task, map);
}

/* The order of the entries may depend only on the operations, and not on the path that each took. */
TEST_F(map, the_builtin_inserts_just_as_the_general_path_does)
{
	struct map *quick = map_new(task, type("map<int, int>")), *general = NULL;
	struct place places[] = { place_of_local((u64 *)&quick), place_of_local((u64 *)&general) };
	ROOT_GUARD(task, quick);
	ROOT_GUARD(task, general);

	general = map_new(task, type("map<int, int>"));
	for (u64 i = 0; i < KEYS; i++) {
		const u64 key =
			(random_word() % 4000 * (i / 10000 % 2 ? 832040 : 1)) ^ MAP_KEY_BIAS;
		u64 value;

		ASSERT_EQ(0, builtin_map_insert(task, NULL, (u64)&places[0], key, i).status);
		ASSERT_EQ(0, map_insert(task, &places[1], key, i));
		for (int which = 0; which < 2 && i % 4 == 0; which++)
			ASSERT_EQ(0, map_remove(task, &places[which], key, &value));
		ASSERT_EQ(0, memcmp(quick, general, sizeof(*quick)));
	}
	EXPECT_EQ(0, memcmp(quick->words, general->words,
			    (quick->mask + 1 + MAP_FIRST_TAG) * sizeof(u64) * MAP_INT_STRIDE));
	object_release(task, quick);
	object_release(task, general);
}

TEST_F(map, shrinks_and_stays_small_under_churn)
{
	struct map *map = multiples_of(1);
	struct place place = place_of_local((u64 *)&map);
	ROOT_GUARD(task, map);
	u64 value;

	for (u64 i = 0; i < KEYS - 10; i++)
		ASSERT_EQ(0, map_remove(task, &place, i, &value));
	for (u64 i = KEYS; i < 10UL * KEYS; i++) {
		ASSERT_EQ(0, map_insert(task, &place, i, i));
		ASSERT_EQ(0, map_remove(task, &place, i - 10, &value));
		ASSERT_EQ(i - 10, value);
	}
	EXPECT_LT(map->mask, 256U);
	object_release(task, map);
}

TEST_F(map, an_update_logs_a_few_words)
{
	struct klo_cell *cell = cell_new(task, type("cell<map<int, int>>"), (u64)multiples_of(3));
	const struct sync_task *log = sync_of(task);
	ROOT_GUARD(task, cell);
	struct place place;
	u64 value;

	for (u64 i = 0; i < 3UL * KEYS; i++) {
		ASSERT_EQ(0, block_begin_one(task, cell));
		ASSERT_EQ(0, place_of_cell(task, cell, &place));
		ASSERT_LE(0, i % 5 ? map_insert(task, &place, i, 0) :
				     map_remove(task, &place, i, &value));
		ASSERT_LE(log->undo_top - log->undo_base, 5);
		block_commit(task);
	}
	object_release(task, cell);
}

TEST_HARNESS_MAIN
