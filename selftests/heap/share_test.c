// SPDX-License-Identifier: MIT
/* Counts, copies and transfer. */
#include <pthread.h>

#include "expect.h"
#include "lib/child.h"

#define HANDLE_HEADER HEADER_WORD(KLO_KIND_HANDLE, 0, 1)

static u64 *record_new(struct klo_task *task, const struct klo_type *type, void *last)
{
	u32 words = type->variants[0].words;
	u64 *record = object_new(task, type, 0, 8UL * words);

	memset(record, 0, 8UL * words);
	record[words - 1] = (u64)last;
	return record;
}

TEST(a_long_list_is_transferred_and_freed_a_little_at_a_time)
{
	struct klo_task *task = test_open(256 * MB);
	struct node *list = list_new(task, 3000000), *last = list;

	ASSERT_EQ(0, object_transfer(task, list));
	while (last->right)
		last = last->right;
	EXPECT_EQ(-1, object_count(last));
	object_release(task, list);
	EXPECT_GT(test_objects(test.node), 2990000U);
	EXPECT_EQ(0, heap_verify(task));
	heap_drain(task);
	EXPECT_LT(test_stats().used, 2 * MB);
	EXPECT_CLEAN(task);
}

TEST(allocation_keeps_up_with_pending_frees)
{
	struct klo_task *task = test_open(256 * MB);

	for (int i = 0; i < 20; i++) {
		object_release(task, tree_new(task, 15));
		EXPECT_LT(test_stats().used, 3 * MB);
	}
	EXPECT_CLEAN(task);
}

TEST(each_release_is_short_and_another_task_can_finish_a_shared_one)
{
	struct klo_task *task = test_open(256 * MB), *other;
	struct node *lists[20];
	u64 left = ARRAY_SIZE(lists) * 20000;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		lists[i] = list_new(task, 20000);
		if (i % 2)
			ASSERT_EQ(0, object_transfer(task, lists[i]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		object_release(task, lists[i]);
		EXPECT_LT(left - test_objects(test.node), 5000U);
		left = test_objects(test.node);
	}
	EXPECT_EQ(0, heap_verify(task));
	task_park(task);
	if (!child_fork()) {
		other = test_rejoin();
		frees_await(other);
		test_detach(other);
		_exit(0);
	}
	wait(NULL);
	task_unpark(task);
	EXPECT_LE(test_objects(test.node), ARRAY_SIZE(lists) / 2 * 20000);
	EXPECT_CLEAN(task);
}

TEST(wide_and_deep_values_are_freed_whole)
{
	struct klo_task *task = test_open(64 * MB);
	struct type_member members[100];
	struct array *array = nodes_new(task, 10000);
	struct node *comb = NULL;

	for (u64 i = 0; i < array->length; i++)
		((void **)array->elements)[i] = tree_new(task, i % 4);
	for (int i = 0; i < 10000; i++)
		comb = node_new(task, tree_new(task, 1), comb, 0);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		members[i] = (struct type_member){ .type = test.nodes };
	object_release(task, comb);
	object_release(task, record_new(task, test_record(task, TYPE_STRUCT, "Wide", 100, members),
					array));
	EXPECT_CLEAN(task);
	EXPECT_EQ(0U, test_objects(test.node));
}

TEST(a_copy_is_private_and_shares_its_members)
{
	struct klo_task *task = test_open(8 * MB);
	struct array *array = nodes_new(task, 3), *copy;
	struct node *node = tree_new(task, 1);

	((void **)array->elements)[2] = node;
	ASSERT_EQ(0, object_transfer(task, array));
	copy = object_copy(task, array);
	EXPECT_EQ(1, object_count(copy));
	EXPECT_EQ(3U, copy->length);
	EXPECT_EQ(-2, object_count(node));
	object_release(task, array);
	EXPECT_EQ(3U, tree_size(((void **)copy->elements)[2], 1));
	object_release(task, copy);
	EXPECT_CLEAN(task);
}

TEST(too_many_shares_are_refused)
{
	struct klo_task *task = test_open(8 * MB);
	struct node *node = tree_new(task, 0);

	EXPECT_EQ(-E2BIG, object_retain_many(task, node, UINT64_MAX));
	EXPECT_EQ(0, object_retain_many(task, node, SHARE_LIMIT - 1));
	EXPECT_EQ(-E2BIG, object_retain_many(task, node, 1));
	EXPECT_EQ(SHARE_LIMIT, object_count(node));
}

#define CONTENDED 20000

static void *release_all(void *arg)
{
	struct klo_task *task = test_attach();
	void **nodes = arg;

	for (int i = 0; i < CONTENDED; i++) {
		object_retain(nodes[i]);
		object_release(task, nodes[i]);
		object_release(task, nodes[i]);
	}
	test_detach(task);
	return NULL;
}

TEST(one_of_several_tasks_frees_a_shared_object)
{
	struct klo_task *task = test_open(64 * MB);
	static void *nodes[CONTENDED];
	pthread_t threads[4];

	for (int i = 0; i < CONTENDED; i++) {
		nodes[i] = tree_new(task, 1);
		ASSERT_EQ(0, object_transfer(task, nodes[i]));
		ASSERT_EQ(0, object_retain_many(task, nodes[i], ARRAY_SIZE(threads) - 1));
	}
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_create(&threads[i], NULL, release_all, nodes);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	EXPECT_CLEAN(task);
}

TEST(a_refused_transfer_gives_the_path_and_leaves_no_mark)
{
	struct klo_task *task = test_open(8 * MB);
	struct type_member fields[] = { { .name = "tree", .type = test.node },
					{ .name = "log",
					  .type = type_primitive(task, KLO_KIND_HANDLE) } };
	struct type_member capture = {
		.name = "config", .type = test_record(task, TYPE_STRUCT, "Config", 2, fields)
	};
	u64 *config = record_new(task, capture.type, heap_alloc(task, 8, HANDLE_HEADER));
	u64 *job = record_new(task, test_record(task, TYPE_CAPTURES, NULL, 1, &capture), config);
	u64 *outer;

	test_allow_cycles(task);
	capture = (struct type_member){ .name = "job", .type = test.function };
	outer = record_new(task, test_record(task, TYPE_CAPTURES, NULL, 1, &capture), job);
	config[0] = (u64)tree_new(task, 6);
	EXPECT_EQ(-EXDEV, object_transfer(task, outer));
	EXPECT_STREQ("`job -> config.log` is a handle, which cannot cross to another task",
		     task->error.message);
	EXPECT_EQ(1, object_count(outer));
	EXPECT_EQ(1, object_count(config));
	EXPECT_EQ(1, object_count((void *)config[0]));
	EXPECT_EQ(-EXDEV, object_transfer(task, (void *)config[1]));
	EXPECT_STREQ("a handle cannot cross to another task", task->error.message);

	object_release(task, (void *)config[1]);
	config[1] = 0;
	EXPECT_EQ(0, object_transfer(task, outer));
	EXPECT_EQ(-1, object_count(((struct node *)config[0])->left));
	object_release(task, outer);
	EXPECT_CLEAN(task);
}

TEST(a_long_path_is_shown_by_its_ends)
{
	struct klo_task *task = test_open(64 * MB);
	struct type_member capture = { .name = "log",
				       .type = type_primitive(task, KLO_KIND_HANDLE) };
	void *chain = record_new(task, test_record(task, TYPE_CAPTURES, NULL, 1, &capture),
				 heap_alloc(task, 8, HANDLE_HEADER));

	test_allow_cycles(task);
	capture = (struct type_member){ .name = "next", .type = test.function };
	for (int i = 0; i < 10000; i++)
		chain = record_new(task, test_record(task, TYPE_CAPTURES, NULL, 1, &capture),
				   chain);
	EXPECT_EQ(-EXDEV, object_transfer(task, chain));
	EXPECT_CONTAINS(task->error.message, "next -> log` is a handle");
	EXPECT_LT(task->error.length, 300U);
}

TEST(transfer_ends_on_a_cycle)
{
	struct klo_task *task = test_open(8 * MB);
	struct closure *closure;

	test_allow_cycles(task);
	closure = cycle_new(task);
	EXPECT_EQ(0, object_transfer(task, closure));
	EXPECT_EQ(-2, object_count(closure));
	EXPECT_EQ(-1, object_count((void *)closure->captures[0]));
}

TEST_HARNESS_MAIN
