// SPDX-License-Identifier: MIT
/* What the containers cost, in nodes, probes and log entries. model_test.c checks what they hold. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "heap/alloc.h"
#include "sync/block.h"
#include "value/change.h"
#include "value/fixture.h"
#include "value/map/peek.h"

#include "kselftest_harness.h"

#define KEYS 50000UL
#define CACHE_BYTES (1 << 30)

static const char *const types[] = { "map<int, int>", "sorted_map<int, int>", "deque<int>",
				     "cache<int, int>" };

VALUE_FIXTURE(bounds)

struct census {
	struct visitor visitor;
	u64 bytes;
	u64 largest;	  /* node, in bytes */
	u64 unshared;	  /* nodes that no other container leads to */
	u64 displacement; /* of a map's keys from their homes, in all */
	bool is_shared;
};

static void count_node(struct visitor *visitor, void *object)
{
	struct census *census = container_of(visitor, struct census, visitor);
	const bool was_shared = census->is_shared;
	const struct node *node = object;

	if (!type_container(object_type(task, object)))
		return;
	census->bytes += heap_usable_size(task, node);
	census->largest = max(census->largest, heap_usable_size(task, node));
	census->is_shared |= abs(object_count(node)) > 1;
	census->unshared += !census->is_shared;
	for (u64 i = 0; node->layout == NODE_SPARSE && node->mask && i <= node->mask; i++) {
		if (!node->is_branch && node_entry(node, i))
			census->displacement +=
				(i - map_home(map_hash(task, node_at(node, i)[ENTRY_TAG]),
					      node->mask)) &
				node->mask;
	}
	object_trace(visitor, object);
	census->is_shared = was_shared;
}

static struct census survey(struct node *container)
{
	struct census census = { .visitor = { .visit = count_node, .task = task } };

	count_node(&census.visitor, container);
	return census;
}

static void add(const struct place *place, u64 key)
{
	if (container_add_item(task, place, &(struct item){ key, key, 0 }))
		abort();
}

/* A deque gives up its first. */
static void take(const struct place *place, u64 key)
{
	const struct container_ops *ops = container_ops_of(task, place_object(place));

	if (ops->pop ? ops->pop(task, place, NULL, true) : ops->remove(task, place, key, NULL))
		abort();
}

static struct node *multiples_of(const char *type_text, u64 step, u64 count)
{
	const struct klo_type *wanted = type(type_text);
	struct node *container = container_ops(wanted)->create(task, wanted, CACHE_BYTES);
	const struct place place = place_of_local((u64 *)&container);
	ROOT_GUARD(task, container);

	for (u64 i = 0; i < count; i++)
		add(&place, i * step);
	return container;
}

TEST_F(bounds, no_step_between_keys_crowds_a_map)
{
	/* A Fibonacci number and the golden ratio's inverse defeat the commonest multiplier. */
	static const u64 steps[] = { 1, 1000, 832040, 1134903170, 0xf1de83e19937733d };

	for (u64 i = 0; i < ARRAY_SIZE(steps) + 48; i++) {
		struct node *map = multiples_of(
			types[0], i < ARRAY_SIZE(steps) ? steps[i] : BIT(i - 4), KEYS / 5);

		EXPECT_LT(survey(map).displacement, 16 * map->length) TH_LOG("step %lu", i);
		object_release(task, map);
	}
}

/* The seed of a run that another process makes. */
static struct hash_seed other_seed(void)
{
	struct hash_seed *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	if (!fork()) {
		if (!run_open(&(struct run_options){ 0 }, &task))
			*shared = task->seed;
		_exit(0);
	}
	wait(&status);
	return *shared;
}

/* Whoever knows a run's seed can crowd its tables, and learns nothing of another's. */
TEST_F(bounds, keys_that_collide_in_one_run_do_not_in_another)
{
	struct node *map = map_new(task, type(types[0]));
	const struct place place = place_of_local((u64 *)&map);
	const struct hash_seed seed = other_seed();
	u64 same_bucket = 0;
	ROOT_GUARD(task, map);

	ASSERT_NE(0, seed.factors[0]);
	for (u64 key = 0; map->length < 150; key++) {
		if (!map_home(hash_word(&seed, key ^ SPARSE_KEY_BIAS), MAP_TABLE_SIZE - 1))
			add(&place, key);
	}
	/* Under that seed, they would be 75 entries from home on average. */
	EXPECT_LT(survey(map).displacement, 20 * map->length);
	object_release(task, map);

	for (u64 found = 0, number = 0; found < 150; number++) {
		char text[32];
		const int length = snprintf(text, sizeof(text), "a name, number %lu", number);

		if (hash_of_text(&seed, text, length) % 256)
			continue;
		found++;
		same_bucket += !(hash_of_text(&task->seed, text, length) % 256);
	}
	EXPECT_LT(same_bucket, 20);
}

static int compare_words(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/* These differences cancel under any seed in hashes that multiply two words of the key together. */
TEST_F(bounds, texts_that_differ_in_a_few_bits_or_in_length_have_different_tags)
{
	static u64 tags[64 * 64 * 16 + 4096];
	size_t count = 0;

	for (size_t length = 0; length < 64; length++) {
		char text[64] = { 0 };

		tags[count++] = map_text_tag(task, text, length);
		for (size_t bit = 0; bit < 8 * length; bit++) {
			text[bit / 8] ^= (char)BIT(bit % 8);
			tags[count++] = map_text_tag(task, text, length);
			text[bit / 8] ^= (char)BIT(bit % 8);
		}
	}
	for (u32 choice = 0; choice < 4096; choice++) {
		static const u64 words[] = { 2, ~2UL, BIT(63) | 2, ~BIT(63) };
		u64 text[6];

		for (u32 i = 0; i < ARRAY_SIZE(text); i++)
			text[i] = words[choice >> 2 * i & 3];
		tags[count++] = map_text_tag(task, (const char *)text, sizeof(text));
	}
	qsort(tags, count, sizeof(*tags), compare_words);
	for (size_t i = 1; i < count; i++)
		ASSERT_NE(tags[i - 1], tags[i]);
}

TEST_F(bounds, a_map_may_be_filled_and_emptied_in_the_order_of_another)
{
	struct node *source = multiples_of(types[0], 1, KEYS), *copy = NULL;
	const struct place place = place_of_local((u64 *)&copy);
	struct cursor filling = CURSOR_WHOLE, emptying = CURSOR_WHOLE;
	ROOT_GUARD(task, source);
	ROOT_GUARD(task, copy);
	struct item item;

	copy = map_new(task, type(types[0]));
	while (cursor_next(task, source, &filling, &item)) {
		add(&place, item.key);
		if (copy->length % 5000 == 0)
			ASSERT_LT(survey(copy).displacement, 16 * copy->length);
	}
	EXPECT_EQ(survey(source).bytes, survey(copy).bytes);
	while (cursor_next(task, source, &emptying, &item))
		take(&place, item.key);
	EXPECT_LT(survey(copy).bytes, 500);
	object_release(task, source);
	object_release(task, copy);
}

TEST_F(bounds, constant_size_takes_constant_memory_and_emptying_gives_it_back)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct node *container = multiples_of(types[i], 1, KEYS / 5);
		const struct place place = place_of_local((u64 *)&container);
		const struct census full = survey(container);
		ROOT_GUARD(task, container);
		u64 key = 0;

		EXPECT_LT(full.largest, 8192) TH_LOG("%s", types[i]);
		for (; key < 2 * KEYS; key++) {
			take(&place, key);
			add(&place, key + KEYS / 5);
		}
		EXPECT_LE(survey(container).bytes, 2 * full.bytes) TH_LOG("%s", types[i]);
		while (container->length > 3)
			take(&place, key++);
		EXPECT_LT(survey(container).bytes, 2000) TH_LOG("%s", types[i]);
		object_release(task, container);
	}
}

TEST_F(bounds, a_write_after_a_snapshot_copies_one_path)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct node *snapshot = multiples_of(types[i], 1, KEYS), *container = snapshot;
		const struct place place = place_of_local((u64 *)&container);
		ROOT_GUARD(task, snapshot);
		ROOT_GUARD(task, container);

		object_retain(container);
		add(&place, KEYS);
		EXPECT_LT(survey(container).unshared, 16) TH_LOG("%s", types[i]);
		EXPECT_EQ(KEYS, snapshot->length);
		object_release(task, snapshot);
		object_release(task, container);
	}
}

/* Each value that a dropped node held is a cache miss and an atomic step, though none is freed. */
TEST_F(bounds, dropping_a_snapshot_lets_go_of_few_values_at_once)
{
	struct node *map = multiples_of("map<int, str>", 1, 0);
	const struct place place = place_of_local((u64 *)&map);
	u64 text = str("text");
	ROOT_GUARD(task, map);
	ROOT_GUARD(task, text);

	for (u64 key = 0; key < KEYS; key++)
		ASSERT_EQ(0, container_add_item(task, &place, &(struct item){ key, text, 0 }));
	object_release(task, map);
	map = NULL;
	EXPECT_LT(KEYS * 4 / 5, (u64)object_count((void *)text));
	heap_drain(task);
	EXPECT_EQ(1, object_count((void *)text));
	object_release(task, (void *)text);
}

/* Shifting a whole table back is the worst case. A value that is moved must not look shared. */
TEST_F(bounds, a_change_logs_few_words_and_counts_no_other_value)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct klo_cell *cell = cell_new(task, type_cell(task, type(types[i])),
						 (u64)multiples_of(types[i], 1, 0));
		const struct sync_task *log = sync_of(task);
		ROOT_GUARD(task, cell);
		struct place place;
		u64 logged = 0;

		for (u64 key = 0; key < 2 * KEYS; key++) {
			ASSERT_EQ(0, block_begin_one(task, cell));
			ASSERT_EQ(0, place_of_cell(task, cell, &place));
			(key < KEYS ? add : take)(&place, key % KEYS);
			ASSERT_LT(log->undo_top - log->undo_base, 2 * MAP_TABLE_SIZE);
			logged += log->undo_top - log->undo_base;
			block_commit(task);
		}
		EXPECT_LT(logged, 2 * KEYS * 32) TH_LOG("%s", types[i]);
		object_release(task, cell);
	}
}

TEST_F(bounds, a_value_stays_unique_while_a_block_moves_it_between_nodes)
{
	static const char *const holders[] = { "map<int, str>", "sorted_map<int, str>",
					       "deque<str>" };

	for (size_t i = 0; i < ARRAY_SIZE(holders); i++) {
		struct klo_cell *cell = cell_new(task, type_cell(task, type(holders[i])),
						 (u64)multiples_of(holders[i], 1, 0));
		ROOT_GUARD(task, cell);
		struct place place;
		u64 first = 0;

		ASSERT_EQ(0, block_begin_one(task, cell));
		ASSERT_EQ(0, place_of_cell(task, cell, &place));
		for (u64 key = 0; key < 1000; key++) {
			u64 text = str("text");
			ROOT_GUARD(task, text);

			ASSERT_EQ(0,
				  container_add_item(task, &place, &(struct item){ key, text, 0 }));
			object_release(task, (void *)text);
			first = first ?: text;
		}
		EXPECT_EQ(1, object_count((void *)first)) TH_LOG("%s", holders[i]);
		block_unwind(task, 0);
		object_release(task, cell);
	}
}

/* The block of a map's root has been used again since the read followed it, and nothing comes after. */
TEST_F(bounds, a_stale_header_takes_no_reader_out_of_its_block)
{
	const size_t page = getpagesize();
	char *memory = mmap(NULL, page + READ_REACH, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct node *root = (struct node *)(memory + page) - 1;
	struct klo_cell cell = { .version = 1 };
	const struct read read = { task, &cell, 0 };
	u64 value;

	ASSERT_EQ(0, mprotect(memory, page, PROT_READ | PROT_WRITE));
	for (int depth = 0; depth < 3; depth++) {
		*root = (struct node){ .mask = 255,
				       .is_branch = depth > 0,
				       .may_link_branches = depth > 1 };
		EXPECT_EQ(READ_STALE, map_peek_scalar(&read, root, 17, &value));
	}
}

/* With every entry in use, the hand would otherwise go all the way round, back to the oldest. */
TEST_F(bounds, an_eviction_passes_few_entries)
{
	const struct klo_type *wanted = type(types[3]);
	struct node *cache = cache_ops.create(task, wanted, 1 << 20);
	const struct place place = place_of_local((u64 *)&cache);
	ROOT_GUARD(task, cache);
	u64 key = 0;

	while (cache->length == key)
		add(&place, key++);
	for (u64 used = 0; used < key; used++)
		cache_ops.find(task, cache, used);
	add(&place, key);
	EXPECT_NE(NULL, cache_ops.find(task, cache, 1));
	EXPECT_EQ(NULL, cache_ops.find(task, cache, 1 + 64));
	object_release(task, cache);
}

TEST_F(bounds, an_array_that_grows_in_place_takes_little_memory_at_once)
{
	struct array *array = array_new(task, type("[int]"), KEYS);
	const struct place place = place_of_local((u64 *)&array);
	const struct array *const first = array;
	ROOT_GUARD(task, array);

	while (array->length < 20 * KEYS) {
		const size_t before = heap_usable_size(task, array);

		ASSERT_EQ(0, array_push(task, &place, array_kind(task, array), array->length));
		ASSERT_GE(before + 2 * GROW_STEP_BYTES, heap_usable_size(task, array));
	}
	EXPECT_EQ(first, array);
	object_release(task, array);
}

TEST_HARNESS_MAIN
