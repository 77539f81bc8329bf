// SPDX-License-Identifier: MIT
/*
 * Random changes through places, in every mode, against a model in plain C. Blocks commit or are
 * undone, allocations fail, and snapshots are kept to see that nothing changes under them.
 */
#include "heap/alloc.h"
#include "heap/transfer.h"
#include "lib/stepper.h"
#include "sync/block.h"
#include "value/array.h"
#include "value/fixture.h"
#include "value/map/map.h"

#include "kselftest_harness.h"

#define STATE "struct S { bytes: [u8], words: [str], names: map<str, str>, numbers: map<int, int> }"
#define SLOTS 200
#define TEXT_MAX 40

enum field {
	BYTES,
	WORDS,
	NAMES,
	NUMBERS,
	FIELDS
};

/* A string is so many x's. In a map, 0 stands for a missing key. */
struct model {
	u8 items[FIELDS][SLOTS];
	u64 lengths[FIELDS];
};

static const struct klo_type *state;
static u64 texts[TEXT_MAX + 1], names[SLOTS];

VALUE_FIXTURE(change)

static u64 key_for(enum field field, u64 index)
{
	/* The first is the key that has no tag. */
	return field == NAMES ? names[index] : index ? index * 1000 - 5000 : SPARSE_KEY_BIAS;
}

static u64 slot_for(enum field field, u8 item)
{
	return field == WORDS || field == NAMES ? texts[item] : item;
}

static bool slot_is(enum field field, u64 slot, u8 item)
{
	const struct string *string = (const struct string *)slot;

	if (field != WORDS && field != NAMES)
		return slot == item;
	return string->length == item && strspn(string->bytes, "x") == item;
}

static bool field_matches(enum field field, const void *object, const struct model *model)
{
	if (*(const u64 *)object != model->lengths[field])
		return false;
	for (u64 i = 0; field <= WORDS && i < model->lengths[field]; i++) {
		if (!slot_is(field, array_get(object, field == BYTES ? 1 : 8, i),
			     model->items[field][i]))
			return false;
	}
	for (u64 i = 0; field > WORDS && i < SLOTS; i++) {
		const u64 *slot = map_find(task, object, key_for(field, i));

		if (slot ? !slot_is(field, *slot, model->items[field][i]) : model->items[field][i])
			return false;
	}
	return true;
}

static bool matches(u64 value, const struct model *model)
{
	for (enum field field = 0; field < FIELDS; field++) {
		if (!field_matches(field, ((void **)value)[field], model))
			return false;
	}
	return true;
}

static int compare_bytes(const void *a, const void *b)
{
	return *(const u8 *)a - *(const u8 *)b;
}

static int check_taken(enum field field, struct builtin_result taken, u8 item)
{
	if (taken.status < 0)
		return (int)taken.status;
	if (taken.status ? item : !slot_is(field, taken.value, item))
		abort();
	if (field == WORDS || field == NAMES)
		object_release(task, (void *)taken.value);
	return 0;
}

static int append_x(enum field field, struct place *place, u8 *item)
{
	if (field == BYTES || field == NUMBERS || *item + 3 > TEXT_MAX) {
		*item = 1;
		return place_store(task, place,
				   type_member(type_member(state, field), field > WORDS)->kind,
				   slot_for(field, 1));
	}
	*item += 3;
	return (int)builtin_str_append(task, NULL, (u64)place, texts[3], 0).status;
}

static int extend(enum field field, struct place *place, u8 *items, u64 *length)
{
	const struct klo_type *array = type_member(state, field);
	const u64 count = random_word() % min(SLOTS - *length + 1, 30UL);
	const u8 kind = element_kind(array);
	struct array *more = array_new(task, array, count);
	ROOT_GUARD(task, more);
	int err;

	if (!more)
		return -ENOMEM;
	for (u64 i = 0; i < count; i++) {
		items[*length] = 1 + random_word() % TEXT_MAX;
		array_fill(more, kind_width(kind), slot_for(field, items[(*length)++]));
	}
	array_retain_elements(more, kind);
	err = (int)builtin_array_extend(task, array, (u64)place, (u64)more, 0).status;
	object_release(task, more);
	return err;
}

/* The changes that touch many elements. The array is neither empty nor full. */
static int edit_array(enum field field, struct place *place, u8 *items, u64 *length)
{
	const struct klo_type *array = type_member(state, field);
	const u64 i = random_word() % *length, j = random_word() % *length;
	const u64 choice = random_word() % 40;
	const u8 item = items[i];

	if (choice < 10) {
		memmove(items + j + 1, items + j, (*length)++ - j);
		items[j] = item;
		return (int)builtin_array_insert(task, array, (u64)place, j, slot_for(field, item))
			.status;
	}
	if (choice < 28) {
		memmove(items + i, items + i + 1, --*length - i);
		return check_taken(field, builtin_array_remove(task, array, (u64)place, i, 0),
				   item);
	}
	if (choice < 34) {
		swap(items[i], items[j]);
		return (int)builtin_array_swap(task, array, (u64)place, i, j).status;
	}
	if (choice < 36)
		return (int)builtin_array_reserve(task, array, (u64)place, 4 * i, 0).status;
	if (choice < 39)
		return extend(field, place, items, length);
	*length = 0;
	return (int)builtin_array_clear(task, array, (u64)place, 0, 0).status;
}

static int change_array(enum field field, struct place *place, struct model *model)
{
	const struct klo_type *array = type_member(state, field);
	u64 *length = &model->lengths[field], choice = random_word() % 20, index;
	u8 *items = model->items[field];

	if (*length && *length < SLOTS && random_word() % 3 == 0)
		return edit_array(field, place, items, length);
	if (choice < 8 && *length < SLOTS) {
		items[*length] = 1 + random_word() % TEXT_MAX;
		return array_push(task, place, type_member(array, 0)->kind,
				  slot_for(field, items[(*length)++]));
	}
	if (choice < 14 || !*length)
		return check_taken(field, builtin_array_pop(task, array, (u64)place, 0, 0),
				   *length ? items[--*length] : 0);
	if (choice == 14) {
		qsort(items, *length, 1, compare_bytes);
		return (int)builtin_array_sort(task, array, (u64)place, 0, 0).status;
	}
	if (choice == 15) {
		for (u64 i = 0; i < *length / 2; i++)
			swap(items[i], items[*length - 1 - i]);
		return (int)builtin_array_reverse(task, array, (u64)place, 0, 0).status;
	}
	index = random_word() % *length;
	return place_element(task, place, (s64)index) ?: append_x(field, place, &items[index]);
}

static int change_map(enum field field, struct place *place, struct model *model, bool emptying)
{
	u64 index = random_word() % SLOTS, key = key_for(field, index), choice = random_word() % 40;
	u8 *item = &model->items[field][index], old = *item;

	if (choice < (emptying ? 39 : 8)) {
		model->lengths[field] -= !!old;
		*item = 0;
		return check_taken(field,
				   builtin_container_remove(task, type_member(state, field),
							    (u64)place, key, 0),
				   old);
	}
	if (choice % 2 && old)
		return place_entry(task, place, key) ?: append_x(field, place, item);
	model->lengths[field] += !old;
	*item = 1 + random_word() % TEXT_MAX;
	return map_insert(task, place, key, slot_for(field, *item));
}

/* One statement. If it fails, the model is as it was, and the value must be too. */
static void change_once(struct klo_cell *cell, struct model *model, long round)
{
	bool needs_block = !cell_is_plain(task, cell);
	enum field field = random_word() % FIELDS;
	struct model changed = *model;
	u32 depth = block_depth(task);
	struct place place;
	int err;

	if (needs_block && block_begin_one(task, cell))
		abort();
	heap_fail_allocation(task, random_word() % 8 ? 0 : 1 + random_word() % 3);
	err = place_of_cell(task, cell, &place) ?: place_field(task, &place, field);
	if (!err)
		err = field <= WORDS ? change_array(field, &place, &changed) :
				       change_map(field, &place, &changed, round / 1500 % 2);
	heap_fail_allocation(task, 0);
	if (err && err != -ENOMEM)
		abort();
	if (err) {
		block_unwind(task, depth);
		return;
	}
	if (needs_block)
		block_commit(task);
	*model = changed;
}

static void make_constants(void)
{
	char text[TEXT_MAX + 1] = "";

	for (int i = 0; i <= TEXT_MAX; i++) {
		texts[i] = str(text);
		text[i] = i < TEXT_MAX ? 'x' : '\0';
	}
	for (int i = 0; i < SLOTS; i++) {
		snprintf(text, sizeof(text), "%*d", i % 30, i);
		names[i] = str(text);
	}
}

static void publish_constants(struct klo_task *owner, struct root_frame *frame)
{
	(void)frame;
	for (size_t i = 0; i < SLOTS; i++) {
		roots_add(owner, (void *)names[i]);
		roots_add(owner, (void *)texts[i % ARRAY_SIZE(texts)]);
	}
}

static struct klo_cell *make_cell(void)
{
	u64 *fields = object_new(task, state, 0, FIELDS * sizeof(u64));
	ROOT_GUARD(task, fields);

	memset(fields, 0, FIELDS * sizeof(u64));
	for (enum field field = 0; field < FIELDS; field++)
		fields[field] = field <= WORDS ?
					(u64)array_new(task, type_member(state, field), 0) :
					(u64)map_new(task, type_member(state, field));
	return cell_new(task, type_cell(task, state), (u64)fields);
}

/* Returns the round in which the value, or a snapshot of it, went wrong; or -1. */
static long run_rounds(struct klo_cell *cell, bool in_blocks)
{
	struct model model = { 0 }, at_begin, at_snapshot;
	long wrong = -1;
	u64 snapshot = 0;
	ROOT_GUARD(task, snapshot);

	for (long round = 0; wrong < 0 && round < (test_is_full() ? 300000 : 6000); round++) {
		at_begin = model;
		if (in_blocks && block_begin_one(task, cell))
			abort();
		for (u64 steps = random_word() % 6; steps; steps--) {
			change_once(cell, &model, round);
			if (random_word() % 16)
				continue;
			object_release(task, (void *)snapshot);
			snapshot = 0;
			at_snapshot = model;
			if (cell_get(task, cell, &snapshot) ||
			    (round % 4 == 0 && value_transfer(task, state->kind, snapshot)))
				abort();
		}
		if (in_blocks && random_word() % 3) {
			block_commit(task);
		} else if (in_blocks) {
			block_unwind(task, 0);
			model = at_begin;
		}
		if (!matches(cell->value, &model) ||
		    (snapshot && !matches(snapshot, &at_snapshot)) ||
		    (round % 500 == 0 && heap_verify(task)))
			wrong = round;
	}
	object_release(task, (void *)snapshot);
	return wrong;
}

static long run_model(bool is_shared, bool in_blocks)
{
	struct klo_cell *cell = NULL;
	ROOT_GUARD(task, cell);
	struct root_frame constants;
	long wrong;

	root_frame_push(task, &constants, publish_constants);
	make_constants();
	state = type(STATE);
	cell = make_cell();
	if (is_shared && object_transfer(task, cell))
		abort();
	wrong = run_rounds(cell, in_blocks);
	root_frame_pop(task, &constants);
	object_release(task, cell);
	for (size_t i = 0; i < SLOTS; i++)
		object_release(task, (void *)names[i]);
	for (size_t i = 0; i <= TEXT_MAX; i++)
		object_release(task, (void *)texts[i]);
	return wrong;
}

TEST_F_TIMEOUT(change, plain, 3600)
{
	EXPECT_EQ(-1, run_model(false, false)) TH_LOG("%s", task->error.message);
}

TEST_F_TIMEOUT(change, private_in_blocks, 3600)
{
	EXPECT_EQ(-1, run_model(false, true)) TH_LOG("%s", task->error.message);
}

TEST_F_TIMEOUT(change, shared, 3600)
{
	EXPECT_EQ(-1, run_model(true, false)) TH_LOG("%s", task->error.message);
}

TEST_F_TIMEOUT(change, shared_in_blocks, 3600)
{
	EXPECT_EQ(-1, run_model(true, true)) TH_LOG("%s", task->error.message);
}

TEST_F(change, pushes_under_a_lock_are_amortised)
{
	struct klo_cell *cell =
		cell_new(task, type("cell<[int]>"), (u64)array_new(task, type("[int]"), 0));
	ROOT_GUARD(task, cell);
	struct place place;
	int moves = 0;

	ASSERT_EQ(0, object_transfer(task, cell));
	for (u64 i = 0; i < 100000; i++) {
		u64 before = cell->value;

		ASSERT_EQ(0, block_begin_one(task, cell));
		ASSERT_EQ(0, place_of_cell(task, cell, &place));
		ASSERT_EQ(0, array_push(task, &place, KLO_KIND_INT64, i));
		block_commit(task);
		moves += cell->value != before;
	}
	EXPECT_LT(moves, 20);
	object_release(task, cell);
}

TEST_F(change, any_length_that_does_not_fit_is_out_of_memory)
{
	EXPECT_EQ(-ENOMEM, builtin_array_repeat(task, type("[int]"), 0, INT64_MAX, 0).status);
	EXPECT_EQ(-ENOMEM, builtin_array_repeat(task, type("[int]"), 0, BIT(61), 0).status);
	EXPECT_EQ(-ERANGE, builtin_array_repeat(task, type("[int]"), 0, -1, 0).status);
}

TEST_HARNESS_MAIN
