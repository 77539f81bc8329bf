// SPDX-License-Identifier: MIT
/* Printing and comparing, which walk values of any depth. */
#include <math.h>

#include "heap/alloc.h"
#include "value/array.h"
#include "value/equal.h"
#include "value/fixture.h"
#include "value/format.h"
#include "value/map/map.h"
#include "value/number.h"

#include "kselftest_harness.h"

#define TREE "enum T { Leaf, Node(T, int, T) }"
#define LONG_LIST 3000000

VALUE_FIXTURE(walk)

/* Every node is on one side, and the deepest holds @last. */
static u64 chain(u64 length, int side, s64 last)
{
	const struct klo_type *tree = type(TREE);
	u64 leaf = (u64)tree->variants[0].singleton, head = leaf;
	ROOT_GUARD(task, head);

	for (u64 i = 0; i < length; i++) {
		u64 *node = object_new(task, tree, 1, 3 * sizeof(u64));

		node[0] = node[2] = leaf;
		node[1] = i ? 1 : last;
		node[side] = head;
		head = (u64)node;
	}
	return head;
}

TEST_F_TIMEOUT(walk, long_lists_need_no_c_stack, 600)
{
	for (int side = 0; side <= 2; side += 2) {
		u64 a = chain(LONG_LIST, side, 1), b = 0;
		ROOT_GUARD(task, a);
		ROOT_GUARD(task, b);

		b = chain(LONG_LIST, side, 2);
		EXPECT_EQ(1, value_equal(task, type(TREE), a, a));
		EXPECT_EQ(0, value_equal(task, type(TREE), a, b));
		EXPECT_EQ(LONG_LIST * strlen("T::Node(T::Leaf, 1, )") + strlen("T::Leaf"),
			  strlen(consumed(TREE, a)));
		object_release(task, (void *)b);
	}
}

TEST_F(walk, containers_print_as_they_are_written)
{
	const struct klo_type *point =
		type("struct P { x: int?, name: str?, tags: map<char, [f32]> }");
	u64 *fields = object_new(task, point, 0, 3 * sizeof(u64)), array;
	struct place tags = place_of_local(&fields[2]);
	ROOT_GUARD(task, fields);

	memset(fields, 0, 3 * sizeof(u64));
	fields[1] = str("a\"\\\n\x1b\xc2\x85'é");
	fields[2] = (u64)map_new(task, type_member(point, 2));
	array = builtin_array_repeat(task, type("[f32]"), slot_from_double(KLO_KIND_FLOAT32, 0.5),
				     2, 0)
			.value;
	ASSERT_EQ(0, map_insert(task, &tags, '\'', array));
	object_release(task, (void *)array);
	EXPECT_STREQ(
		"P { x: null, name: \"a\\\"\\\\\\n\\u{1b}\\u{85}'é\", tags: {'\\'': [0.5, 0.5]} }",
		shown(point, (u64)fields));
	object_release(task, fields);
	EXPECT_STREQ("T::Node(T::Leaf, 1, T::Node(T::Leaf, 7, T::Leaf))",
		     consumed(TREE, chain(2, 2, 7)));
	EXPECT_STREQ("Side::Sell", consumed("enum Side { Buy, Sell }", 1));
	EXPECT_STREQ("bare", consumed("str?", str("bare")));
	EXPECT_STREQ("()", consumed("()", 0));
}

TEST_F(walk, a_nan_is_unequal_even_in_one_object)
{
	const struct klo_type *floats = type("[float]");
	u64 nan = slot_from_double(KLO_KIND_FLOAT64, NAN);
	u64 array = builtin_array_repeat(task, floats, nan, 1, 0).value;

	EXPECT_EQ(0, value_equal(task, floats, array, array));
	EXPECT_EQ(0U, builtin_array_contains(task, floats, array, nan, 0).value);
	packed_store(((struct array *)array)->elements, 8,
		     slot_from_double(KLO_KIND_FLOAT64, -0.0));
	EXPECT_EQ(1U, builtin_array_contains(task, floats, array, 0, 0).value);
	object_release(task, (void *)array);
}

TEST_F(walk, maps_are_equal_in_any_order)
{
	const struct klo_type *numbers = type("map<int, int>");
	u64 a = (u64)map_new(task, numbers), b = 0;
	struct place first = place_of_local(&a), second = place_of_local(&b);
	ROOT_GUARD(task, a);
	ROOT_GUARD(task, b);

	b = (u64)map_new(task, numbers);
	for (u64 i = 0; i < 100; i++) {
		ASSERT_EQ(0, map_insert(task, &first, i * i, i));
		ASSERT_EQ(0, map_insert(task, &second, (99 - i) * (99 - i), 99 - i));
	}
	EXPECT_EQ(1, value_equal(task, numbers, a, b));
	ASSERT_EQ(0, map_insert(task, &second, 49, 8));
	EXPECT_EQ(0, value_equal(task, numbers, a, b));
	object_release(task, (void *)a);
	object_release(task, (void *)b);
}

TEST(text_that_no_heap_could_hold_is_refused)
{
	static const char *const types[] = { "[int]", "[[int]]", "[[[int]]]", "[[[[int]]]]" };
	struct format_part part = { .precision = FORMAT_NO_PRECISION };

	ASSERT_EQ(0, run_open(&(struct run_options){ .heap_size = 4 << 20 }, &task));
	ASSERT_EQ(0, gc_disable(task));
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		part.type = type(types[i]);
		part.value = builtin_array_repeat(task, part.type, part.value, 1000, 0).value;
	}
	EXPECT_EQ(NULL, format_parts(task, &part, 1));
	EXPECT_EQ(ERROR_OUT_OF_MEMORY, task->error.code);
	task_detach(task);
}

TEST_F(walk, arrays_of_floats_differ_at_any_place)
{
	for (u64 length = 0; length < 40; length++) {
		struct array *a =
			(void *)builtin_array_repeat(task, type("[float]"), 0, length, 0).value;
		ROOT_GUARD(task, a);
		struct array *b =
			(void *)builtin_array_repeat(task, type("[float]"), 0, length, 0).value;
		ROOT_GUARD(task, b);

		for (u64 i = 0; i < length; i++) {
			((double *)b->elements)[i] = 1;
			ASSERT_EQ(0, value_equal(task, type("[float]"), (u64)a, (u64)b));
			((double *)b->elements)[i] = -0.0;
		}
		ASSERT_EQ(1, value_equal(task, type("[float]"), (u64)a, (u64)b));
		object_release(task, a);
		object_release(task, b);
	}
}

TEST_HARNESS_MAIN
