// SPDX-License-Identifier: MIT
/*
 * Random operations on each container, against a model in plain C. The container grows and shrinks
 * by turns, under every mode of a place. Blocks and inner blocks commit or are undone, allocations
 * fail, the collector runs, and snapshots are kept to see that nothing changes under them.
 */
#include "heap/alloc.h"
#include "heap/transfer.h"
#include "lib/stepper.h"
#include "sync/block.h"
#include "value/decimal.h"
#include "value/fixture.h"
#include "value/map/map.h"

#include "kselftest_harness.h"

#define KEYS 1024
/* A deque needs three levels for more than 4,096 elements. */
#define SLOTS 8192
#define LONGEST 5000
#define ROUNDS_A_PHASE 40
#define CACHE_BYTES 40000

/* A key's number is its rank, and 0 is a missing item. A deque's items are a ring from @head. */
struct model {
	u8 items[SLOTS];
	u64 head;
	u64 length;
};

static const struct klo_type *subject, *value_type;
static const struct container_ops *ops;
static struct klo_cell *cell;
static u64 keys[KEYS];
static struct model model;
static long phase;

VALUE_FIXTURE(model)

static bool is_sequence(void)
{
	return form_has(subject->form, CONTAINER_SEQUENCE);
}

static void must(bool holds, const char *what)
{
	if (holds)
		return;
	printf("# %s, phase %ld, seed %u: %s (%s)\n", subject->name, phase, test_seed(), what,
	       task->error.message);
	fflush(stdout);
	abort();
}

/* Most share the top of their hash, so that few are enough for a branch under a branch. */
static u64 next_number(u64 number, bool crowds)
{
	do
		number++;
	while (crowds && map_hash(task, number ^ SPARSE_KEY_BIAS) >> 55);
	return number;
}

/* In rising order. The first integer is the one that has no tag. */
static u64 make_key(const struct klo_type *type, u64 rank)
{
	char text[64];
	u64 *fields;

	if (type->kind == KLO_KIND_INT64)
		return !rank ? SPARSE_KEY_BIAS :
			       next_number(rank == 1 ? -100000UL : keys[rank - 1], rank % 4);
	if (type->kind == KLO_KIND_INT16)
		return slot_from_int(type->kind, (s64)rank - KEYS / 2);
	if (type->kind == KLO_KIND_DECIMAL) {
		snprintf(text, sizeof(text), "%ld.5%.*s", (s64)rank - KEYS / 2, (int)(rank % 25),
			 "000000000000000000000000");
		return (u64)decimal_from_text(task, text, strlen(text));
	}
	snprintf(text, sizeof(text), "%02lu%.*s%04lu", rank / 32, (int)(rank / 32),
		 "................................", rank);
	if (type->kind == KLO_KIND_STRING)
		return str(text);
	keys[rank] = str(text);
	fields = object_new(task, type, 0, 2 * sizeof(u64));
	fields[0] = rank / 100;
	fields[1] = keys[rank];
	return (u64)fields;
}

static void publish_keys(struct klo_task *owner, struct root_frame *frame)
{
	(void)frame;
	for (u64 rank = 0; rank < KEYS && kind_is_counted(type_member(subject, 0)->kind); rank++)
		roots_add(owner, (void *)keys[rank]);
}

/* A value is an int, or an array of one, that tells its item and the rank of its key. */
static u64 number_of(u64 value)
{
	return value_type->form == TYPE_ARRAY ? array_get((void *)value, sizeof(u64), 0) : value;
}

static u64 make_value(u64 rank, u8 item)
{
	const u64 number = (is_sequence() ? 0 : rank << 8) | item;

	return value_type->form == TYPE_ARRAY ?
		       builtin_array_repeat(task, value_type, number, 1, 0).value :
		       number;
}

static u8 *item_at(struct model *of, u64 rank)
{
	return &of->items[(of->head + rank) % SLOTS];
}

static u64 key_at(u64 rank)
{
	return is_sequence() ? rank : keys[rank];
}

/* Walks the ranks from @low up to @high, or all where the container has no order. */
static void check_walk(const struct node *container, struct model *of, struct cursor cursor,
		       u64 low, u64 high)
{
	const bool has_order = is_sequence() || form_has(subject->form, CONTAINER_ORDERED);
	u64 expected = 0, last = UINT64_MAX;
	struct item item;

	for (u64 rank = low; rank < high; rank++)
		expected += !!*item_at(of, rank);
	while (cursor_next(task, container, &cursor, &item)) {
		const u64 number = number_of(item.value),
			  rank = is_sequence() ? item.key : number >> 8;

		must(expected-- && rank >= low && rank < high && item.key == key_at(rank) &&
			     (u8)number == *item_at(of, rank),
		     "a walk gives a wrong item");
		must(!has_order || last == UINT64_MAX ||
			     (cursor.backward ? rank < last : rank > last),
		     "a walk is out of order");
		last = rank;
	}
	must(!expected, "a walk misses an item");
}

static void check_edge(const struct node *container, struct model *of, bool last)
{
	const struct builtin_result found =
		(last ? builtin_container_last_key :
			builtin_container_first_key)(task, subject, (u64)container, 0, 0);
	u64 rank = last ? KEYS - 1 : 0;

	while (rank < KEYS && !*item_at(of, rank))
		rank += last ? -1 : 1;
	must(found.status ? rank >= KEYS : rank < KEYS && found.value == keys[rank],
	     "the first or the last key is wrong");
	value_release(task, container->key_kind, found.value);
}

static void check(const struct node *container, struct model *of)
{
	const u64 ranks = is_sequence() ? of->length : KEYS;
	const u64 low = random_word() % (ranks + 1), high = low + random_word() % (ranks - low + 1);
	struct cursor range = { .from = low, .to = high, .backward = random_word() % 2 };

	must(container->length == of->length, "the length is wrong");
	check_walk(container, of, (struct cursor){ .to = POSITION_END, .backward = low % 2 }, 0,
		   ranks);
	for (u64 rank = low; rank < min(high, low + 64); rank++) {
		const u64 *slot = ops->find(task, container, key_at(rank));

		must((slot ? (u8)number_of(*slot) : 0) == *item_at(of, rank), "a search is wrong");
	}
	if (ops->position)
		check_edge(container, of, low % 2);
	if (ops->position && high < KEYS) {
		range.from = ops->position(task, container, keys[low], false);
		range.to = ops->position(task, container, keys[high], true);
		check_walk(container, of, range, low, high + 1);
	} else if (is_sequence()) {
		check_walk(container, of, range, low, high);
	}
}

/* A cache may lose any entries in a change, but must keep the rest as they are. */
static void note_evictions(const struct node *cache)
{
	struct cursor cursor = CURSOR_WHOLE;
	u8 kept[KEYS] = { 0 };

	model.length = 0;
	for (struct item item; cursor_next(task, cache, &cursor, &item); model.length++) {
		const u64 rank = number_of(item.value) >> 8;

		kept[rank] = model.items[rank];
	}
	memcpy(model.items, kept, sizeof(kept));
	must(model.length < CACHE_BYTES / 100, "a cache has outgrown its size");
}

static int add(const struct place *place, u64 rank, u64 value, bool at_front)
{
	const int err = is_sequence() ? ops->push(task, place, value, at_front) :
					ops->insert(task, place, keys[rank], value);

	if (err)
		return err;
	if (is_sequence()) {
		model.head -= at_front;
		rank = at_front ? 0 : model.length;
	}
	model.length += !*item_at(&model, rank);
	*item_at(&model, rank) = (u8)number_of(value);
	return 0;
}

static int take(const struct place *place, u64 rank, bool at_front)
{
	u64 value = 0;
	const int status = is_sequence() ? ops->pop(task, place, &value, at_front) :
					   ops->remove(task, place, keys[rank], &value);

	if (status < 0)
		return status;
	if (is_sequence())
		rank = at_front ? 0 : model.length - 1;
	must((status ? 0 : (u8)number_of(value)) == *item_at(&model, rank),
	     "a wrong value was taken");
	if (status)
		return 0;
	value_release(task, value_type->kind, value);
	*item_at(&model, rank) = 0;
	model.head += is_sequence() && at_front;
	model.length--;
	return 0;
}

/* Changes a value where it lies. */
static int edit(struct place *place, u64 rank, u64 number)
{
	int err = place_entry(task, place, key_at(rank));

	if (!err && value_type->form == TYPE_ARRAY)
		err = place_element(task, place, 0);
	err = err ?: place_store(task, place, KLO_KIND_INT64, number);
	if (!err)
		*item_at(&model, rank) = (u8)number;
	return err;
}

/* Phases grow and shrink in turn, and take their keys at random, rising or falling. */
static int change(struct place *place, u64 rank, u64 value)
{
	const u64 choice = random_word() % 16;
	const bool at_front =
		phase / 2 % 3 ? (phase / 2 + (choice < 14)) % 2 == 1 : random_word() % 2 == 1;

	if (choice == 15 && ops->open && rank < (is_sequence() ? model.length : KEYS) &&
	    *item_at(&model, rank))
		return edit(place, rank, number_of(value));
	if ((choice < 14) == phase % 2 || model.length == LONGEST)
		return take(place, rank, at_front);
	return add(place, rank, value, at_front);
}

/* One statement, which may run out of memory. That must leave the container as it was. */
static void change_once(enum place_mode mode)
{
	static u64 serial;
	const u64 order = phase / 2 % 3, next = serial++;
	const u64 rank = (!order ? random_word() : order == 1 ? next : -next) % KEYS;
	u64 value = make_value(rank, 1 + random_word() % 255);
	void *object = kind_is_counted(value_type->kind) ? (void *)value : NULL;
	const bool is_held = mode == PLACE_HELD || mode == PLACE_HELD_SHARED;
	/* An open block needs no savepoint to keep a failure from changing anything. */
	const bool has_block = is_held && (!block_depth(task) || random_word() % 2);
	struct place place = { (u64 *)&cell->value, cell, mode };
	ROOT_GUARD(task, object);
	int err;

	must(!has_block || !block_begin_one(task, cell), "a block cannot begin");
	heap_fail_allocation(task, random_word() % 16 ? 0 : 1 + random_word() % 4);
	err = change(&place, rank, value);
	heap_fail_allocation(task, 0);
	must(!err || (err == -ENOMEM && task_errno(task) == err), "a change has failed");
	if (has_block && err)
		block_unwind(task, block_depth(task) - 1);
	else if (has_block)
		block_commit(task);
	if (ops->put && !(is_held && err))
		note_evictions((const struct node *)cell->value);
	object_release(task, object);
}

static struct model at_snapshot;
static u64 snapshot;

static void take_snapshot(void)
{
	object_release(task, (void *)snapshot);
	snapshot = 0;
	at_snapshot = model;
	must(!cell_get(task, cell, &snapshot), "a snapshot cannot be taken");
	if (random_word() % 4 == 0)
		must(!object_transfer(task, (void *)snapshot), "a snapshot cannot be transferred");
}

/* Some changes; under a held place they are a block, which may be undone, with others within it. */
static void run_round(enum place_mode mode, u32 depth)
{
	const bool is_block =
		(mode == PLACE_HELD || mode == PLACE_HELD_SHARED) && random_word() % 4;
	const struct model before = model;

	must(!is_block || !block_begin_one(task, cell), "a block cannot begin");
	for (u64 steps = random_word() % (is_sequence() ? 200 : 60); steps; steps--) {
		change_once(mode);
		if (random_word() % 150 == 0)
			take_snapshot();
		if (depth < 2 && random_word() % 60 == 0)
			run_round(mode, depth + 1);
	}
	if (is_block && random_word() % 5) {
		block_commit(task);
	} else if (is_block) {
		block_unwind(task, block_depth(task) - 1);
		model = before;
	}
}

static void run_mode(enum place_mode mode, long phases)
{
	model = (struct model){ 0 };
	cell = cell_new(task, type_cell(task, subject),
			(u64)ops->create(task, subject, CACHE_BYTES));
	if (mode == PLACE_SHARED || mode == PLACE_HELD_SHARED)
		must(!object_transfer(task, cell), "the cell cannot be transferred");
	for (long end = phase + phases; phase < end; phase++) {
		for (int round = 0; round < ROUNDS_A_PHASE; round++) {
			run_round(mode, 0);
			check((const struct node *)cell->value, &model);
			if (snapshot && round % 4 == 0)
				check((const struct node *)snapshot, &at_snapshot);
		}
		must(!gc_collect(task) && !heap_verify(task), "the heap is damaged");
	}
	object_release(task, (void *)snapshot);
	object_release(task, cell);
	snapshot = 0;
	cell = NULL;
}

static void run_model(const char *type_text)
{
	ROOT_GUARD(task, cell);
	ROOT_GUARD(task, snapshot);
	struct root_frame frame;

	subject = type(type_text);
	ops = container_ops(subject);
	value_type = container_value_type(subject);
	for (u32 i = 0; i < test_seed(); i++)
		random_word();
	root_frame_push(task, &frame, publish_keys);
	for (u64 rank = 0; rank < KEYS && !is_sequence(); rank++)
		keys[rank] = make_key(type_member(subject, 0), rank);
	for (enum place_mode mode = PLACE_PLAIN; mode <= PLACE_HELD_SHARED; mode++)
		run_mode(mode, test_is_full() ? 120 : 2);
	root_frame_pop(task, &frame);
	for (u64 rank = 0; rank < KEYS; rank++)
		value_release(task, type_member(subject, 0)->kind, keys[rank]);
}

#define MODEL_TEST(name, type_text)       \
	TEST_F_TIMEOUT(model, name, 3600) \
	{                                 \
		run_model(type_text);     \
	}

#define RECORD "struct K { group: u8, name: str } "

MODEL_TEST(map_of_ints, "map<int, int>")
MODEL_TEST(map_of_arrays, "map<int, [int]>")
MODEL_TEST(map_by_string, "map<str, [int]>")
MODEL_TEST(map_by_decimal, "map<decimal, int>")
MODEL_TEST(map_by_struct, RECORD "map<K, int>")
MODEL_TEST(sorted_map_of_ints, "sorted_map<int, int>")
MODEL_TEST(sorted_map_by_narrow_key, "sorted_map<i16, [int]>")
MODEL_TEST(sorted_map_by_string, "sorted_map<str, [int]>")
MODEL_TEST(sorted_map_by_decimal, "sorted_map<decimal, int>")
MODEL_TEST(sorted_map_by_struct, RECORD "sorted_map<K, int>")
MODEL_TEST(deque_of_ints, "deque<int>")
MODEL_TEST(deque_of_arrays, "deque<[int]>")
MODEL_TEST(cache_of_ints, "cache<int, int>")
MODEL_TEST(cache_by_string, "cache<str, [int]>")

TEST_HARNESS_MAIN
