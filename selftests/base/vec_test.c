// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "base/vec.h"

TEST(vector_keeps_its_items_as_it_grows)
{
	struct arena arena = { 0 };
	VEC(u64) squares = { 0 };
	u64 next = 0;

	for (u64 i = 0; i < 100000; i++)
		vec_push(&arena, &squares, i * i);
	vec_for_each(square, &squares) {
		ASSERT_EQ(next * next, *square);
		next++;
	}
	EXPECT_EQ(100000, next);
	EXPECT_EQ(99999ULL * 99999, vec_pop(&squares));
	arena_free(&arena);
}

TEST(pushed_item_may_come_from_the_same_vector)
{
	struct arena arena = { 0 };
	VEC(int) counts = { 0 };

	vec_push(&arena, &counts, 0);
	for (int i = 0; i < 1000; i++)
		vec_push(&arena, &counts, vec_last(&counts) + 1);
	EXPECT_EQ(1000, vec_last(&counts));
	arena_free(&arena);
}

TEST(arena_memory_is_zeroed_and_aligned)
{
	struct arena arena = { 0 };

	for (size_t size = 1; size < 4000000; size = size * 3 + 1) {
		u8 *bytes = arena_alloc(&arena, size);

		ASSERT_EQ(0, (uintptr_t)bytes % 8);
		for (size_t i = 0; i < size; i++)
			ASSERT_EQ(0, bytes[i]);
		memset(bytes, 0xff, size);
	}
	arena_free(&arena);
}

TEST(cleared_arena_gives_zeroed_memory_again)
{
	struct arena arena = {};

	for (size_t job = 0; job < 40; job++) {
		for (size_t block = 0; block < job * 37 % 101; block++) {
			size_t size = (block * job) % 9 ? block * 211 + 1 : job << 15 | 1;
			char *memory = arena_alloc(&arena, size);

			ASSERT_TRUE(!memory[0] && !memcmp(memory, memory + 1, size - 1));
			memset(memory, 1, size);
		}
		arena_clear(&arena);
	}
	arena_free(&arena);
}

TEST_HARNESS_MAIN
