// SPDX-License-Identifier: MIT
#include "expect.h"
#include "lib/child.h"

TEST(a_recursive_type_is_the_same_from_any_table_or_call)
{
	struct klo_task *task = test_open(8 * MB);
	const struct klo_type *maybe = type_member(test.node, 0);
	struct type_member fields[] = { { .name = "left", .type = maybe },
					{ .name = "right", .type = maybe },
					{ .name = "value", .type = test.integer } };

	EXPECT_EQ(test.nodes, test_intern_nodes(task, "Node", true));
	EXPECT_EQ(test.nodes, type_array(task, test.node));
	EXPECT_EQ(maybe, type_nullable(task, test.node));
	EXPECT_EQ(test.node, type_member(maybe, 0));
	EXPECT_EQ(test.node, test_record(task, TYPE_STRUCT, "Node", 3, fields));
	EXPECT_EQ(3U, test.node->variants[0].counted);

	EXPECT_NE(test.nodes, test_intern_nodes(task, "Other", false));
	fields[2].name = "amount";
	EXPECT_NE(test.node, test_record(task, TYPE_STRUCT, "Node", 3, fields));
	fields[2].name = "value";
	fields[1].type = type_nullable(task, type_primitive(task, KLO_KIND_STRING));
	EXPECT_NE(test.node, test_record(task, TYPE_STRUCT, "Node", 3, fields));
}

TEST(types_are_spelled_as_in_a_program)
{
	struct klo_task *task = test_open(8 * MB);
	const struct klo_type *text = type_primitive(task, KLO_KIND_STRING);
	struct type_member members[] = { { .type = test.nodes, .is_inout = true },
					 { .type = text },
					 { .type = type_primitive(task, KLO_KIND_NULL) } };
	const struct klo_type *type = test.integer;

	EXPECT_STREQ("map<str, [int?]>",
		     type_map(task, text, type_array(task, type_nullable(task, type)))->name);
	EXPECT_STREQ("fn(inout [Node], str)",
		     test_record(task, TYPE_FUNCTION, NULL, 3, members)->name);
	EXPECT_STREQ(
		"(fn() -> str)?",
		type_nullable(task, test_record(task, TYPE_FUNCTION, NULL, 1, members + 1))->name);
	EXPECT_STREQ("chan<task<int>>", type_channel(task, type_task(task, type))->name);
	EXPECT_NE(type_channel(task, type), type_broadcast(task, type));
	EXPECT_EQ(KLO_KIND_NULLABLE_INT64, type_nullable(task, type)->kind);
	for (int i = 0; i < 100; i++)
		type = type_map(task, text, type);
	EXPECT_LT(strlen(type->name), 256U);
}

#define RING 3000

/* Struct i has a field of struct i + 1, or in a chain the last has an int. */
static const struct klo_type *intern_ring(struct klo_task *task, u32 shift, bool closed)
{
	static struct type_spec specs[RING + 1];
	static struct variant_spec variants[RING];
	static struct member_spec members[RING];
	static const struct klo_type *types[RING + 1];
	static char names[8 * (RING + 1)];
	const struct type_table table = { specs, variants, members, names, RING + 1 };

	for (u32 i = 0; i < RING; i++) {
		u32 at = (i + shift) % RING;

		snprintf(names + 8 * (i + 1), 8, "S%u", i);
		specs[at] =
			(struct type_spec){ TYPE_STRUCT, KLO_KIND_STRUCT, 0, 8 * (i + 1), i, 1 };
		variants[i] = (struct variant_spec){ 0, i, 1 };
		members[i].type = i == RING - 1 && !closed ? RING : (at + 1) % RING;
	}
	specs[RING] = (struct type_spec){ .form = TYPE_PRIMITIVE, .kind = KLO_KIND_INT64 };
	return type_intern_table(task, &table, types) ? NULL : types[shift];
}

TEST(long_rings_and_chains_match_from_any_start)
{
	struct klo_task *task = test_open(8 * MB);
	const struct klo_type *ring = intern_ring(task, 0, true);
	const struct klo_type *chain = intern_ring(task, 0, false);

	ASSERT_NE(NULL, ring);
	ASSERT_NE(NULL, chain);
	EXPECT_NE(ring, chain);
	EXPECT_EQ(ring, intern_ring(task, 1234, true));
	EXPECT_EQ(chain, intern_ring(task, 77, false));
}

#define RACED 500

static void intern_many(struct klo_task *task, const struct klo_type **types)
{
	for (int i = 0; i < RACED; i++) {
		char name[16];

		snprintf(name, sizeof(name), "Raced%d", i);
		types[i] = test_intern_nodes(task, name, task->id.slot);
	}
}

TEST(racing_processes_agree)
{
	struct klo_task *task = test_open(8 * MB);
	const struct klo_type **types = child_shared(2UL * RACED * sizeof(void *));
	pid_t child = child_fork();

	if (!child) {
		task = test_rejoin();
		store_release(&test.header->words[0], 1);
		intern_many(task, types + RACED);
		_exit(0);
	}
	while (!load_acquire(&test.header->words[0]))
		cpu_relax();
	intern_many(task, types);
	ASSERT_EQ(0, child_status(child));
	EXPECT_EQ(0, memcmp(types, types + RACED, RACED * sizeof(void *)));
}

TEST(too_many_types_is_a_limit)
{
	struct klo_task *task = test_open(8 * MB);
	char name[16];
	u32 count = 0;

	do {
		snprintf(name, sizeof(name), "T%u", count++);
	} while (test_record(task, TYPE_STRUCT, name, 0, NULL));
	EXPECT_EQ(ERROR_LIMIT, task->error.code);
	EXPECT_GT(count, 65000U);
	EXPECT_EQ(test.nodes, test_intern_nodes(task, "Node", true));
}

static u64 types_after_collecting(struct klo_task *task)
{
	return gc_collect(task) ? 0 : test_stats().types;
}

TEST(an_unpinned_type_lives_as_long_as_it_is_used)
{
	struct klo_task *task = test_open(8 * MB);
	const u64 types = test_stats().types;
	const u32 bits = test_type_bits();
	const struct klo_type *rooted = test_unpinned_nodes(task, "Passing");
	ROOT_GUARD(task, rooted);
	struct array *array;

	EXPECT_EQ(types + 3, types_after_collecting(task));
	array = object_new(task, rooted, 0, sizeof(*array));
	*array = (struct array){ 0 };
	test.header->roots[0] = array;
	rooted = NULL;
	EXPECT_EQ(types + 3, types_after_collecting(task));
	EXPECT_EQ(object_type(task, array), test_unpinned_nodes(task, "Passing"));

	rooted = type_member(object_type(task, array), 0);
	object_release(task, exchange(&test.header->roots[0], NULL, RELAXED));
	EXPECT_EQ(types + 2, types_after_collecting(task));
	rooted = NULL;
	EXPECT_EQ(types, types_after_collecting(task));
	EXPECT_EQ(types, types_after_collecting(task));
	EXPECT_EQ(bits, test_type_bits());
	EXPECT_CLEAN(task);
}

TEST(a_type_that_is_found_during_a_marking_is_kept)
{
	struct klo_task *task = test_open(8 * MB);
	const struct klo_type *type = test_unpinned_nodes(task, "Passing");
	const u64 types = test_stats().types;
	struct collection collection;

	ASSERT_TRUE(collector_try_lock(task));
	ASSERT_EQ(0, collection_begin(&collection, task));
	EXPECT_EQ(type, test_unpinned_nodes(task, "Passing"));
	ASSERT_EQ(0, collection_finish(&collection));
	collector_unlock(task);
	EXPECT_EQ(types, test_stats().types);
}

TEST(a_full_table_of_unused_types_is_collected)
{
	struct klo_task *task = test_open(8 * MB);
	char name[16];

	for (u32 i = 0; i < TYPE_ID_LIMIT / 3 + 100; i++) {
		snprintf(name, sizeof(name), "T%u", i);
		test.heap.header->gc.new_type_bytes = 0; /* as if no collection came in time */
		test_unpinned_nodes(task, name);
	}
	EXPECT_LT(test_stats().types, 2000U);
}

TEST(slots_convert_by_kind)
{
	EXPECT_EQ(-1, slot_to_int(KLO_KIND_INT8, 0xff));
	EXPECT_EQ(255, slot_to_int(KLO_KIND_UINT8, 0xff));
	EXPECT_EQ(0xfffeU, slot_from_int(KLO_KIND_INT16, -2));
	EXPECT_EQ(INT64_MIN, slot_to_int(KLO_KIND_INT64, slot_from_int(KLO_KIND_INT64, INT64_MIN)));
	EXPECT_FALSE(kind_is_valid(KLO_KIND_SENTINEL));
	EXPECT_FALSE(kind_is_valid(KLO_KIND_STRING_V2));
	EXPECT_STREQ("unknown", kind_name(100));
}

TEST_HARNESS_MAIN
