// SPDX-License-Identifier: MIT
/* Types, values and containers, and the misuse of each. */
#include <pthread.h>

#include "api/host.h"

#include "kselftest_harness.h"

HOST_FIXTURE(values)

static int destroyed;

static void count_destruction(void *pointer)
{
	(*(int *)pointer)++;
}

static const struct klo_handle_class counter_class = { "a counter", count_destruction };

TEST_F(values, types_are_read_as_scripts_spell_them)
{
	static const char *const spellings[] = { "int",
						 "u8?",
						 "str??",
						 "[[decimal]]",
						 "()",
						 "map<str, [f32]>",
						 "chan<bool>",
						 "task<handle>",
						 "fn(int, char) -> float",
						 "(fn() -> int)?",
						 "(int, [(u8, str)])?" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		EXPECT_STREQ(spellings[i], klo_type_name(type(spellings[i])));
	EXPECT_EQ(type("map<i64,f64,>"), type(" map < int , float > "));
	EXPECT_EQ(type("struct A { b: B?, c: [A], d: [A] } enum B { X, Y(A) } A"),
		  type("enum B { X, Y(A) } struct A { b: B?, c: [A], d: [A], }"));
	EXPECT_NE(type("struct A { x: int }"), type("struct A { y: int }"));
}

TEST_F(values, a_bad_type_names_its_fault)
{
	static const char *const cases[][2] = {
		{ "", "expected a name" },
		{ "[int", "expected ] at column 5" },
		{ "chan<Quote>", "no declaration of Quote" },
		{ "map<float, int>", "a map's key" },
		{ "map<int>", "wrong type arguments for map" },
		{ "int int", "expected the end" },
		{ "struct int { }", "already a type int" },
		{ "struct P<A> { a: A } P<int, int>", "wrong type arguments for P" },
		{ "struct G<T> { a: G<[T]>? } G<int>", "too deep" },
		{ "enum E { }", "expected a variant" },
	};
	struct klo_value value;
	char deep[1000] = "";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_ERROR(EINVAL, cases[i][1], klo_map_new(task, type(cases[i][0]), &value));
	memset(deep, '[', sizeof(deep) - 1);
	EXPECT_ERROR(EINVAL, "too deep", klo_map_new(task, type(deep), &value));
	EXPECT_ERROR(EPROTOTYPE, "expected a map, found int",
		     klo_map_new(task, type("int"), &value));
}

TEST_F(values, every_scalar_survives_a_cell)
{
	const struct {
		const char *type;
		struct klo_value value;
		const char *text;
	} cases[] = {
		{ "cell<i8>", klo_scalar(KLO_KIND_INT8, -128), "-128" },
		{ "cell<u16>", klo_scalar(KLO_KIND_UINT16, 65535), "65535" },
		{ "cell<f32>", klo_scalar(KLO_KIND_FLOAT32, 0x3fc00000), "1.5" },
		{ "cell<char>", klo_scalar(KLO_KIND_CHAR, 0x20ac), "€" },
		{ "cell<bool>", klo_bool(true), "true" },
		{ "cell<int?>", klo_int(0), "0" },
		{ "cell<int?>", klo_int(INT64_MIN), "-9223372036854775808" },
		{ "cell<i32?>", klo_scalar(KLO_KIND_INT32, -1), "-1" },
		{ "cell<float?>", klo_float(__builtin_nan("")), "NaN" },
		{ "cell<float?>", klo_null(), "null" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct klo_value cell = new_cell(cases[i].type, cases[i].value), content;

		must(klo_cell_get(task, cell, &content));
		EXPECT_EQ(0, memcmp(&content, &cases[i].value, sizeof(content)));
		EXPECT_STREQ(cases[i].text, shown(content));
		must(klo_release(task, cell));
	}
}

TEST_F(values, nulls_nest)
{
	struct klo_value cell = new_cell("cell<int?? >", klo_int(5)), inner_null, content, member;

	must(klo_cell_get(task, cell, &content));
	EXPECT_EQ(5, int_at(content, klo_int(0)));
	must(klo_record_new(task, type("int??"), 0, (struct klo_value[]){ klo_null() }, 1,
			    &inner_null));
	must(klo_cell_set(task, cell, inner_null));
	must(klo_cell_get(task, cell, &content));
	EXPECT_EQ(KLO_KIND_NULLABLE, klo_kind(content));
	must(klo_get(task, content, klo_int(0), &member));
	EXPECT_EQ(KLO_KIND_NULL, klo_kind(member));
}

TEST_F(values, bad_scalars_and_text_are_refused)
{
	struct klo_value cell;

	EXPECT_ERROR(ERANGE, "256 is out of range for u8",
		     klo_cell_new(task, type("cell<u8>"), klo_scalar(KLO_KIND_UINT8, 256), &cell));
	EXPECT_ERROR(ERANGE, "char", klo_hold(task, klo_scalar(KLO_KIND_CHAR, 0xd800), &cell));
	EXPECT_ERROR(EPROTOTYPE, "expected float, found int",
		     klo_cell_new(task, type("cell<float>"), klo_int(1), &cell));
	EXPECT_ERROR(EINVAL, "not UTF-8 at byte 1", klo_hold(task, klo_str("a\xff"), &cell));
	EXPECT_ERROR(EINVAL, "no value", klo_hold(task, klo_scalar(KLO_KIND_ARRAY, 4096), &cell));
	EXPECT_ERROR(EINVAL, "no value", klo_hold(task, klo_scalar(KLO_KIND_SENTINEL, 0), &cell));
}

TEST_F(values, records_are_built_read_and_changed)
{
	const char *shapes =
		"enum Side { Buy, Sell } enum Note { None, Text(str) }"
		"struct Order { side: Side, price: decimal, note: Note, next: Order? }";
	struct klo_value fields[4] = { [3] = klo_null() }, order, copy, note;

	must(klo_record_new(task, type("enum Side { Buy, Sell }"), 1, NULL, 0, &fields[0]));
	must(klo_decimal_new(task, "19.90", &fields[1]));
	must(klo_record_new(task, type("enum Note { None, Text(str) }"), 1,
			    (struct klo_value[]){ klo_str("hi") }, 1, &fields[2]));
	must(klo_record_new(task, type(shapes), 0, fields, 4, &order));
	must(klo_hold(task, order, &copy));
	EXPECT_EQ(1, klo_equal(task, order, copy));
	must(klo_set(task, &order, klo_str("next"), order));
	EXPECT_EQ(0, klo_equal(task, order, copy));
	EXPECT_STREQ(
		"Order { side: Side::Sell, price: 19.90, note: Note::Text(\"hi\"), next: null }",
		shown(copy));
	must(klo_get(task, order, klo_int(2), &note));
	EXPECT_EQ(1, klo_variant(task, note));
	EXPECT_EQ(1, klo_variant(task, fields[0]));
	EXPECT_ERROR(ENOENT, "Order has no member `size`",
		     klo_get(task, order, klo_str("size"), &note));
	EXPECT_ERROR(EPROTOTYPE, "takes 4 members",
		     klo_record_new(task, type(shapes), 0, fields, 3, &copy));
	fields[1] = klo_int(20);
	EXPECT_ERROR(EPROTOTYPE, "price: expected decimal, found int",
		     klo_record_new(task, type(shapes), 0, fields, 4, &copy));
}

TEST_F(values, arrays_change_in_place_and_never_change_a_copy)
{
	struct klo_value array, copy, last;
	int moves = 0;

	must(klo_array_new(task, type("[str]"), klo_str("a"), 2, &array));
	must(klo_hold(task, array, &copy));
	must(klo_set(task, &array, klo_int(1), klo_str("b")));
	for (int i = 0; i < 100000; i++) {
		uint64_t before = array.bits;

		must(klo_push(task, &array, klo_str("c")));
		moves += array.bits != before;
	}
	EXPECT_LT(moves, 20);
	while (klo_length(task, array) > 3)
		must(klo_pop(task, &array, NULL));
	must(klo_pop(task, &array, &last));
	EXPECT_STREQ("c", shown(last));
	EXPECT_STREQ("[\"a\", \"b\"]", shown(array));
	EXPECT_STREQ("[\"a\", \"a\"]", shown(copy));
	EXPECT_ERROR(ERANGE, "2", klo_get(task, array, klo_int(2), &last));
}

TEST_F(values, maps_work_alike_alone_and_in_a_cell)
{
	static const char *const types[] = { "map<str, int>", "cell<map<str, int>>" };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct klo_value map = new_map(types[i]), value, held_key;
		int64_t sum = 0;

		must(klo_set(task, &map, klo_str("a key of some length"), klo_int(1)));
		must(klo_add(task, &map, klo_str("b"), INT64_MAX - 1, NULL));
		must(klo_add(task, &map, klo_str("b"), 1, &sum));
		EXPECT_EQ(INT64_MAX, sum);
		EXPECT_EQ(-EOVERFLOW, klo_add(task, &map, klo_str("b"), 1, &sum));
		must(klo_hold(task, klo_str("a key of some length"), &held_key));
		EXPECT_EQ(1, int_at(map, held_key));
		EXPECT_EQ(2, klo_length(task, map));
		must(klo_delete(task, &map, held_key, &value));
		EXPECT_EQ(1, klo_as_int(value));
		EXPECT_ERROR(ENOENT, "no such key", klo_get(task, map, held_key, &value));
		EXPECT_ERROR(ENOENT, "no such key", klo_delete(task, &map, held_key, NULL));
		EXPECT_ERROR(EPROTOTYPE, "expected str", klo_get(task, map, klo_int(1), &value));
		EXPECT_ERROR(EPROTOTYPE, "expected int",
			     klo_set(task, &map, klo_str("b"), klo_float(1)));
		must(klo_keys(task, map, &value));
		EXPECT_STREQ("[\"b\"]", shown(value));
	}
}

TEST_F(values, a_buffer_is_copied_only_while_it_is_shared)
{
	struct klo_value buffer, copy;
	int32_t *first, *second;

	must(klo_buffer_new(task, type("[i32]"), 2, &buffer, (void **)&first));
	first[0] = first[1] = -1;
	EXPECT_EQ(2, klo_edit(task, &buffer, (void **)&second));
	EXPECT_EQ(first, second);
	must(klo_hold(task, buffer, &copy));
	must(klo_edit(task, &buffer, (void **)&second));
	second[0] = 7;
	EXPECT_STREQ("[7, -1]", shown(buffer));
	EXPECT_STREQ("[-1, -1]", shown(copy));
	EXPECT_ERROR(EPROTOTYPE, "[str] is not",
		     klo_buffer_new(task, type("[str]"), 1, &buffer, (void **)&first));
	EXPECT_EQ(-ENOMEM, klo_buffer_new(task, type("[u64]"), SIZE_MAX, &buffer, (void **)&first));
}

TEST_F(values, a_name_is_replaced_kept_and_removed)
{
	struct klo_value winner;

	must(klo_publish_once(task, "name", klo_str("first"), &winner));
	must(klo_publish_once(task, "name", klo_str("second"), &winner));
	EXPECT_STREQ("first", shown(winner));
	EXPECT_EQ(-EPROTOTYPE, klo_publish_once(task, "name", klo_int(3), &winner));
	must(klo_publish(task, "name", klo_int(3)));
	EXPECT_ERROR(EPROTOTYPE, "int", klo_lookup(task, "name", type("str"), &winner));
	must(klo_unpublish(task, "name"));
	EXPECT_EQ(-ENOENT, klo_unpublish(task, "name"));
}

TEST_F(values, a_released_share_is_named)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(0)), successor;

	must(klo_release(task, cell));
	/* It takes the same block and the same root. */
	successor = new_cell("cell<int>", klo_int(0));
	EXPECT_ERROR(EINVAL, "released", klo_cell_add(task, cell, 1, NULL));
	EXPECT_ERROR(EINVAL, "released", klo_release(task, cell));
	EXPECT_EQ(0, int_in(successor));
	EXPECT_EQ(0, klo_release(task, (struct klo_value){ 0 }));
}

TEST_F(values, a_handle_is_destroyed_with_its_last_share_and_never_crosses)
{
	static const struct klo_handle_class other = { "a socket", NULL };
	struct klo_value handle, array;
	void *pointer;

	must(klo_handle_new(task, &counter_class, &destroyed, &handle));
	must(klo_array_new(task, type("[handle]"), klo_null(), 0, &array));
	must(klo_push(task, &array, handle));
	EXPECT_ERROR(EXDEV, "handle", klo_publish(task, "handles", array));
	EXPECT_ERROR(EPROTOTYPE, "a socket, found one to a counter",
		     klo_handle_get(task, handle, &other, &pointer));
	must(klo_handle_get(task, handle, &counter_class, &pointer));
	EXPECT_EQ(&destroyed, pointer);
	must(klo_release(task, handle));
	EXPECT_EQ(0, destroyed);
	must(klo_release(task, array));
	EXPECT_EQ(1, destroyed);
}

struct visit {
	struct klo_run *run;
	struct klo_value cell, handle;
	int unattached, attached, foreign_handle;
	bool named;
};

static void *visit_from_thread(void *argument)
{
	struct visit *visit = argument;
	struct klo_task *own;

	visit->unattached = klo_cell_add(task, visit->cell, 1, NULL);
	visit->named = said("thread");
	must(klo_attach(visit->run, &own));
	visit->attached = klo_cell_add(own, visit->cell, 1, NULL);
	visit->foreign_handle = klo_release(own, visit->handle);
	klo_detach(own);
	return NULL;
}

TEST_F(values, other_threads_need_a_task_of_their_own)
{
	struct visit visit = { .run = klo_run_of(task), .cell = new_cell("cell<int>", klo_int(0)) };
	pthread_t thread;

	must(klo_handle_new(task, &counter_class, &destroyed, &visit.handle));
	ASSERT_EQ(0, pthread_create(&thread, NULL, visit_from_thread, &visit));
	pthread_join(thread, NULL);
	EXPECT_GT(0, visit.unattached);
	EXPECT_TRUE(visit.named);
	EXPECT_EQ(0, visit.attached);
	EXPECT_EQ(-EINVAL, visit.foreign_handle);
	EXPECT_EQ(1, int_in(visit.cell));
}

TEST_F(values, one_thread_can_use_two_runs_but_not_mix_them)
{
	struct klo_value mine = new_cell("cell<int>", klo_int(0)), theirs;
	struct klo_task *other;

	must(klo_open(NULL, &other));
	must(klo_cell_new(other, klo_type_from(other, "cell<int>"), klo_int(10), &theirs));
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(0, klo_cell_add(task, mine, 1, NULL));
		EXPECT_EQ(0, klo_cell_add(other, theirs, 1, NULL));
	}
	EXPECT_ERROR(EINVAL, "another process, run or task", klo_cell_add(task, theirs, 1, NULL));
	EXPECT_ERROR(EINVAL, "another run",
		     klo_cell_new(task, klo_type_from(other, "cell<int>"), klo_int(0), &theirs));
	klo_detach(other);
	EXPECT_EQ(-EINVAL, klo_cell_add(task, theirs, 1, NULL));
	EXPECT_EQ(3, int_in(mine));
}

TEST_HARNESS_MAIN
