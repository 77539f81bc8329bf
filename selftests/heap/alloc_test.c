// SPDX-License-Identifier: MIT
#include <sys/stat.h>
#include <sys/syscall.h>

#include "expect.h"
#include "heap/alloc/poison.h"
#include "lib/child.h"
#include "lib/stepper.h"

TEST(every_size_has_the_smallest_class_that_holds_it)
{
	for (size_t bytes = 1; bytes <= SMALL_BLOCK_MAX - 8; bytes++) {
		u32 class = class_for(bytes);

		ASSERT_LT(class, (u32)SIZE_CLASSES);
		ASSERT_GE(size_classes[class].size, bytes + 8);
		ASSERT_LT(size_classes[class - 1].size, bytes + 8);
	}
	for (u32 class = 1; class < SIZE_CLASSES; class ++) {
		for (u64 offset = 0; offset < UNIT_SIZE; offset++)
			ASSERT_EQ(offset / size_classes[class].size,
				  block_index(class, (void *)offset));
	}
}

TEST(whole_cache_lines_are_aligned)
{
	struct klo_task *task = test_open(16 * MB);

	for (size_t size = 64; size <= 2 * UNIT_SIZE; size += 64) {
		for (int i = 0; i < 3; i++)
			EXPECT_EQ(8U, (u64)heap_alloc(task, size - 8, BYTES_HEADER) % 64);
	}
}

static size_t random_size(unsigned int *seed)
{
	return 8 + (size_t)rand_r(seed) % (8U << rand_r(seed) % 5 * (rand_r(seed) % 5));
}

/* Each block holds its size in its first word, and the size's low byte in the rest. */
static bool is_intact(const u64 *block)
{
	const u8 *bytes = (const u8 *)block;

	for (size_t i = 8; i < *block; i += 1 + i / 16) {
		if (bytes[i] != (u8)*block)
			return false;
	}
	return *block == 8 || bytes[*block - 1] == (u8)*block;
}

#define TRADED 512

/* Swaps new blocks for others', so that most are freed by another task than their maker. */
static bool trade_blocks(struct klo_task *task, void **traded, unsigned int seed)
{
	for (int i = 0; i < (test_is_full() ? 3000000 : 100000); i++) {
		size_t size = random_size(&seed);
		u64 *block = heap_try_alloc(task, size, BYTES_HEADER);

		if (!block || heap_usable_size(task, block) < size)
			return false;
		memset(block, (u8)size, size);
		*block = size;
		block = exchange(&traded[rand_r(&seed) % TRADED], block, ACQ_REL);
		if (block && !is_intact(block))
			return false;
		if (block)
			heap_free(task, block);
	}
	return true;
}

FIXTURE(traders){};

FIXTURE_SETUP(traders)
{
}

FIXTURE_TEARDOWN(traders)
{
}

TEST_F_TIMEOUT(traders, processes_that_free_each_others_blocks_never_share_one, 3600)
{
	struct klo_task *task = test_open(256 * MB);
	void **traded = child_shared(TRADED * sizeof(void *));
	pid_t children[3];

	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		children[i] = child_fork();
		if (!children[i]) {
			task = test_rejoin();
			if (!trade_blocks(task, traded, test_seed() + i))
				_exit(1);
			test_detach(task);
			_exit(0);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		EXPECT_EQ(0, child_status(children[i]));
	for (int i = 0; i < TRADED; i++)
		heap_free(task, traded[i]);
	EXPECT_CLEAN(task);
	bins_flush(task);
	pages_gather(task);
	EXPECT_EQ(0U, test_stats().used);
}

TEST(a_full_heap_is_an_error_that_can_be_handled)
{
	struct klo_task *task = test_open(16 * MB);
	struct node *list = NULL, *node;
	ROOT_GUARD(task, list);
	u64 count = 0;

	while ((node = object_new(task, test.node, 0, sizeof(*node)))) {
		*node = (struct node){ .right = list };
		list = node;
		count++;
	}
	EXPECT_EQ(ERROR_OUT_OF_MEMORY, task->error.code);
	EXPECT_GT(count * 32, 15 * MB);
	EXPECT_GE(test_stats().collections, 1U);
	for (size_t size = 40; size < 400; size *= 2) {
		void *message = heap_alloc(task, size, BYTES_HEADER);

		ASSERT_NE(NULL, message);
		heap_free(task, message);
	}
	object_release(task, list);
	list = NULL;
	node = heap_alloc(task, 15 * MB, BYTES_HEADER);
	ASSERT_NE(NULL, node);
	heap_free(task, node);
	EXPECT_CLEAN(task);
}

/* Fills the empty slots of @held with nodes of @bytes, until the heap is full. Returns how many. */
static u64 fill_with(struct klo_task *task, struct array *held, size_t bytes)
{
	void **slots = (void **)held->elements;
	u64 count = 0;

	for (u64 i = 0; i < held->length; i++) {
		if (slots[i])
			continue;
		slots[i] = heap_alloc(task, bytes, HEADER_WORD(test.node->id, 0, 1));
		if (!slots[i])
			break;
		memset(slots[i], 0, bytes);
		((struct node *)slots[i])->value = i;
		count++;
	}
	return count;
}

static void free_all_but(struct klo_task *task, struct array *held, u64 one_in)
{
	void **slots = (void **)held->elements;

	for (u64 i = 0; i < held->length; i++) {
		if (i % one_in)
			object_release(task, exchange(&slots[i], NULL, RELAXED));
	}
}

static u64 file_bytes(void)
{
	struct stat file;

	if (fstat(test.fd, &file))
		abort();
	return (u64)file.st_blocks * 512;
}

TEST(a_few_survivors_leave_the_heap_to_other_sizes)
{
	struct klo_task *task = test_open(8 * MB);
	struct array *held = nodes_new(task, 40000);

	test.header->roots[0] = held;
	for (size_t round = 0; round < 3; round++) {
		size_t bytes = round == 1 ? 440 : 248;

		EXPECT_GT(fill_with(task, held, bytes) * bytes,
			  (getpagesize() == 4096 ? 5 : 0) * MB);
		EXPECT_LT(file_bytes(), 9 * MB);
		free_all_but(task, held, 150);
		ASSERT_EQ(0, heap_verify(task));
	}
	for (u64 i = 0; i < 20000; i += 150)
		EXPECT_EQ(i, ((struct node **)held->elements)[i]->value);
}

/* This heap has no helper. Beside its block, a call may back descriptors and the file's last page. */
TEST(a_task_that_outruns_the_helper_backs_a_block_at_a_time)
{
	static const size_t sizes[] = { 24, 1000, 4200, 9000 };
	struct klo_task *task = test_open(64 * MB);
	const u64 system_page = getpagesize();

	ASSERT_NE(NULL, heap_alloc(task, 5 * MB, BYTES_HEADER));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (size_t total = 0; total < 2 * MB; total += sizes[i]) {
			const u64 before = file_bytes();
			void *block = heap_alloc(task, sizes[i], BYTES_HEADER);
			const u64 after = file_bytes();

			ASSERT_NE(NULL, block);
			ASSERT_LE(after - before,
				  ALIGN_UP(sizes[i], system_page) + 3 * system_page);
			memset(block, 1, sizes[i]);
			ASSERT_EQ(after, file_bytes());
		}
	}
	EXPECT_LT(file_bytes(), 18 * MB);
	EXPECT_EQ(0, heap_verify(task));
}

static size_t bin_length(const struct bin *bin)
{
	size_t length = 0;

	for (void *block = bin->free; block; block = *block_link(block))
		length++;
	return length;
}

TEST(a_bin_of_scattered_blocks_is_flushed_in_short_steps_and_stays_short)
{
	enum {
		BYTES = 120,
		PAGES = 64,
		EACH = UNIT_SIZE / 128
	};
	struct klo_task *task = test_open(64 * MB);
	const struct bin *bin = &task->bins[class_for(BYTES)];
	static void *blocks[PAGES * EACH];

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = heap_alloc(task, BYTES, BYTES_HEADER);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		const u64 before = task->given;

		heap_free(task, blocks[i % PAGES * EACH + i / PAGES]);
		ASSERT_LE(task->given - before, 512UL * 128);
		if (task->given != before)
			ASSERT_LT(bin_length(bin), 2600UL);
	}
	EXPECT_GT(task->given, 3 * MB);
	EXPECT_EQ(0, heap_verify(task));
}

/* Each round leaves a survivor on every page, and the next takes the holes for another size. */
TEST(pages_with_holes_leave_addresses_for_an_overdraft)
{
	struct klo_task *task = test_open(8 * MB);
	struct array *held = nodes_new(task, 20000);
	void **slots = (void **)held->elements;

	test.header->roots[0] = held;
	for (size_t bytes = 520; bytes < 4000; bytes += bytes / 3) {
		fill_with(task, held, bytes);
		for (u64 i = 0; i < held->length; i++) {
			if ((u64)slots[i] % UNIT_SIZE > bytes)
				object_release(task, exchange(&slots[i], NULL, RELAXED));
		}
	}
	ASSERT_GT((s32)test.heap.unit_count - spans_used(&test.heap), 48);
	heap_set_overdraft(task, true);
	EXPECT_NE(NULL, heap_alloc(task, 2 * MB, BYTES_HEADER));
}

TEST(a_full_heap_refuses_at_once_until_something_has_changed)
{
	struct klo_task *task = test_open(20 * MB);
	struct array *held = nodes_new(task, 30000);
	u64 collections;

	test.header->roots[0] = held;
	fill_with(task, held, 1000);
	fill_with(task, held, 1000); /* takes the reserve */
	collections = test_stats().collections;
	for (int i = 0; i < 100; i++)
		EXPECT_EQ(NULL, heap_alloc(task, 3000, BYTES_HEADER));
	EXPECT_EQ(collections, test_stats().collections);

	EXPECT_NE(NULL, root_new(task, KLO_KIND_NULL, 0));
	object_release(task, exchange((void **)held->elements + 7, NULL, RELAXED));
	EXPECT_EQ(1U, fill_with(task, held, 1000));
	free_all_but(task, held, 30);
	if (getpagesize() == 4096)
		EXPECT_NE(NULL, heap_alloc(task, 4 * MB, BYTES_HEADER));
}

TEST(a_cycle_that_is_dropped_after_a_refusal_makes_room)
{
	struct klo_task *task = test_open(20 * MB);

	test_allow_cycles(task);
	test.header->roots[0] = heap_alloc(task, 12 * MB, BYTES_HEADER);
	EXPECT_EQ(NULL, heap_alloc(task, 12 * MB, BYTES_HEADER));
	test.header->roots[0] = NULL;
	EXPECT_NE(NULL, heap_alloc(task, 12 * MB, BYTES_HEADER));
}

TEST(the_largest_value_fits_again_among_scattered_pages)
{
	struct klo_task *task = test_open(64 * MB);

	for (size_t i = 0; i < ARRAY_SIZE(test.header->roots); i++) {
		void *large = heap_alloc(task, 56 * MB, BYTES_HEADER);

		ASSERT_NE(NULL, large);
		test.header->roots[i] = large;
		test.header->roots[i] = heap_alloc(task, 100U << i, BYTES_HEADER);
		heap_free(task, large);
	}
	EXPECT_CLEAN(task);
}

TEST(impossible_sizes_fail)
{
	struct klo_task *task = test_open(16 * MB);
	const size_t sizes[] = { 16 * MB, 1UL << 48, SIZE_MAX - 7, SIZE_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		EXPECT_EQ(NULL, heap_alloc(task, sizes[i], BYTES_HEADER));
		EXPECT_EQ(NULL, heap_try_alloc(task, sizes[i], BYTES_HEADER));
		EXPECT_EQ(-ENOMEM, task_errno(task));
	}
}

TEST(a_large_block_grows_in_place_until_it_meets_another)
{
	struct klo_task *task = test_open(64 * MB);
	char *first = heap_alloc(task, MB, BYTES_HEADER), *second;

	ASSERT_TRUE(heap_grow(task, first, 8 * MB));
	ASSERT_GE(heap_usable_size(task, first), 8 * MB);
	memset(first, 1, 8 * MB);
	second = heap_alloc(task, MB, BYTES_HEADER);
	EXPECT_FALSE(heap_grow(task, first, 9 * MB));
	EXPECT_FALSE(heap_grow(task, second, 60 * MB));
	heap_free(task, first);
	heap_free(task, second);
	EXPECT_EQ(0U, test_stats().used);
	EXPECT_CLEAN(task);
}

TEST(each_allocation_can_be_made_to_fail_once)
{
	struct klo_task *task = test_open(16 * MB);

	for (u64 nth = 1; nth <= 11; nth++) {
		struct node *list;

		heap_fail_allocation(task, nth);
		list = list_new(task, 10);
		EXPECT_EQ(nth <= 10, !list);
		object_release(task, list);
		EXPECT_CLEAN(task);
	}
}

TEST(a_free_block_is_spoiled_when_checking)
{
	struct klo_task *task = test_open(16 * MB);
	struct node *node;

	heap_fail_allocation(task, 0);
	test.heap.poisons = HAS_ASAN;
	node = node_new(task, NULL, NULL, 7);
	object_release(task, node);
	EXPECT_EQ(HAS_ASAN, (bool)is_poisoned(&node->value));
	heap_expect_members(&test.heap);
	EXPECT_EQ(POISON_BYTE, (u8)node->value);
}

/* The first searches find the zone barren, and the later ones must look again. */
TEST(memory_that_is_freed_in_a_full_zone_is_used_again)
{
	struct klo_task *task = test_open(128 * MB);
	void *small = heap_alloc(task, 9000, BYTES_HEADER);
	void *large = heap_alloc(task, MB, BYTES_HEADER);
	u32 page = object_unit(&test.heap, small);
	u32 span = object_unit(&test.heap, large);

	while (heap_frontier(&test.heap) < 2 * ZONE_UNITS)
		ASSERT_NE(NULL, heap_alloc(task, 9000, BYTES_HEADER));
	EXPECT_EQ(1U, *barren_word(&test.heap, ROW_USED, 0) & 1);
	heap_free(task, large);
	heap_free(task, small);
	bins_flush(task);
	EXPECT_EQ(page, object_unit(&test.heap, heap_alloc(task, 9000, BYTES_HEADER)));
	EXPECT_EQ(span, object_unit(&test.heap, heap_alloc(task, MB, BYTES_HEADER)));
}

/* As on Linux 6.1, where a timer's signal comes before any longer reservation is complete. */
TEST(a_large_object_is_backed_between_signals)
{
	struct klo_task *task = test_open(128 * MB);
	struct stat file;

	child_deny_above(SYS_fallocate, 3, 300000, EINTR);
	ASSERT_NE(NULL, heap_alloc(task, 16 * MB, BYTES_HEADER));
	ASSERT_EQ(0, fstat(test.fd, &file));
	EXPECT_GE((u64)file.st_blocks * 512, 16 * MB);
}

TEST_HARNESS_MAIN
