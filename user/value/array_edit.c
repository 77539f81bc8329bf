// SPDX-License-Identifier: MIT
/*
 * The changes that move or replace many elements of an array.
 *
 * Under a held cell every store is logged, which costs many times what copying the element does.
 * So such a change stores in place while it touches a small part of the array, and otherwise works
 * on a copy, which one logged word puts in the array's place. Either way its cost is in proportion
 * to the elements that it touches.
 */
#include <string.h>

#include "heap/alloc.h"
#include "heap/error.h"
#include "value/builtin.h"
#include "value/change.h"
#include "value/sort.h"

/* One logged store costs about as much as copying this many elements. */
#define LOGGED_STORE_COST 16
#define ALWAYS_LOGGED 8
/* A larger element gets to its place by swaps. */
#define MOST_MOVED_BYTES 512

/* Rearranges a unique array, with nothing to log. */
struct permutation {
	int (*apply)(struct klo_task *task, struct array *array, u8 kind,
		     const struct permutation *self);
	/* For move_element(). */
	u64 from;
	u64 to;
};

static bool is_better_copied(const struct place *place, u64 stores)
{
	const struct array *array = place_object(place);

	return place_is_held(place) && stores > ALWAYS_LOGGED + array->length / LOGGED_STORE_COST;
}

/* A copy that is now at @place may lead to elements that the block has changed in place. */
static void note_copy(struct klo_task *task, const struct place *place)
{
	if (place_is_held(place))
		undo_push(task, UNDO_TOUCH, place_object(place), NULL, 0);
}

/* The log has room for two entries. */
static void replace_by_copy(struct klo_task *task, const struct place *place, struct array *copy)
{
	copies_note(task, object_size(task, copy));
	change_object(task, place, copy);
	note_copy(task, place);
}

static int permute(struct klo_task *task, const struct place *place, u8 kind,
		   const struct permutation *permutation)
{
	struct array *array = place_object(place);
	int err;

	if (array->length < 2)
		return 0;
	if (!place_is_held(place) && change_in_place(place))
		return permutation->apply(task, array, kind, permutation);
	if (unlikely(change_reserve(task, place, 1)))
		return -ENOMEM;
	array = object_copy(task, array);
	if (unlikely(!array))
		return -ENOMEM;
	err = permutation->apply(task, array, kind, permutation);
	if (unlikely(err))
		object_release(task, array);
	else
		replace_by_copy(task, place, array);
	return err;
}

static __always_inline void reverse_packed(u8 *elements, size_t count, unsigned int width)
{
	for (size_t i = 0; i < count / 2; i++) {
		u8 *low = elements + i * width, *high = elements + (count - 1 - i) * width;
		u64 value = packed_load(low, width);

		packed_store(low, width, packed_load(high, width));
		packed_store(high, width, value);
	}
}

static void swap_bytes(u8 *first, u8 *second, size_t size)
{
	size_t at = 0;

	for (; size - at >= sizeof(u64); at += sizeof(u64)) {
		u64 word;

		memcpy(&word, first + at, sizeof(word));
		memmove(first + at, second + at, sizeof(word));
		memcpy(second + at, &word, sizeof(word));
	}
	for (; at < size; at++)
		swap(first[at], second[at]);
}

static size_t size_in(const struct klo_task *task, const struct array *array)
{
	return element_size(object_type(task, array));
}

static void reverse_in_line(u8 *elements, size_t count, size_t size)
{
	for (size_t i = 0; i < count / 2; i++)
		swap_bytes(elements + i * size, elements + (count - 1 - i) * size, size);
}

static int reverse_elements(struct klo_task *task, struct array *array, u8 kind,
			    const struct permutation *self __attribute__((__unused__)))
{
	if (unlikely(task->marking))
		gc_record_members(task, array);
	if (kind == KIND_IN_LINE)
		reverse_in_line(array->elements, array->length, size_in(task, array));
	else if (kind_width(kind) == 8)
		reverse_packed(array->elements, array->length, 8);
	else
		reverse_packed(array->elements, array->length, kind_width(kind));
	return 0;
}

DEFINE_BUILTIN(builtin_array_reverse)
{
	return result_status(permute(task, (const struct place *)a, element_kind(type),
				     &(struct permutation){ .apply = reverse_elements }));
}

static int sort_elements(struct klo_task *task, struct array *array, u8 kind,
			 const struct permutation *self __attribute__((__unused__)))
{
	return sort_array(task, array, kind);
}

DEFINE_BUILTIN(builtin_array_sort)
{
	return result_status(permute(task, (const struct place *)a, element_kind(type),
				     &(struct permutation){ .apply = sort_elements }));
}

/* Takes @value's share. */
static void store_element(struct klo_task *task, const struct place *place, struct array *array,
			  u8 kind, u64 index, u64 value)
{
	change_slot(task, place, array, array->elements + index * kind_width(kind), kind, value);
}

static u64 share_element(const struct array *array, u8 kind, u64 index)
{
	const u64 value = array_get(array, kind_width(kind), index);

	value_retain(kind, value);
	return value;
}

static void move_by_stores(struct klo_task *task, const struct place *place, struct array *array,
			   u8 kind, u64 from, u64 to)
{
	const u64 moved = share_element(array, kind, from), step = from < to ? 1 : -1;

	for (u64 i = from; i != to; i += step)
		store_element(task, place, array, kind, i, share_element(array, kind, i + step));
	store_element(task, place, array, kind, to, moved);
}

/* A marker that is reading the array must see whole pointers, and be told of each that moves. */
static int move_element(struct klo_task *task, struct array *array, u8 kind,
			const struct permutation *self)
{
	const size_t width = size_in(task, array);
	u8 *from = array->elements + self->from * width, *to = array->elements + self->to * width;
	u8 moved[MOST_MOVED_BYTES];

	if (unlikely(task->marking) && kind_is_counted(kind)) {
		move_by_stores(task, &(struct place){ .mode = PLACE_PLAIN }, array, kind,
			       self->from, self->to);
		return 0;
	}
	if (width > sizeof(moved)) {
		for (const ptrdiff_t step = from < to ? (ptrdiff_t)width : -(ptrdiff_t)width;
		     from != to; from += step)
			swap_bytes(from, from + step, width);
		return 0;
	}
	memcpy(moved, from, width);
	if (from < to)
		memmove(from, from + width, to - from);
	else
		memmove(to + width, to, from - to);
	memcpy(to, moved, width);
	return 0;
}

/* Moves one element, and those between by one place to make way. */
static int rotate(struct klo_task *task, const struct place *place, u8 kind, u64 from, u64 to)
{
	const u64 stores = max(from, to) - min(from, to) + 1;
	const struct permutation move = { move_element, from, to };
	const size_t size = size_in(task, place_object(place));
	struct array *array;

	if (from == to)
		return 0;
	if (!place_is_held(place) || is_better_copied(place, stores))
		return permute(task, place, kind, &move);
	array = change_reserve(task, place, max(stores, words_touched(stores * size))) ?
			NULL :
			change_target(task, place);
	if (unlikely(!array))
		return -ENOMEM;
	if (kind == KIND_IN_LINE) {
		change_cover(task, place, array, array->elements + min(from, to) * size,
			     stores * size);
		return move_element(task, array, kind, &move);
	}
	move_by_stores(task, place, array, kind, from, to);
	return 0;
}

static u64 length_at(const struct place *place)
{
	return ((const struct array *)place_object(place))->length;
}

/* The first of its two steps makes the array unique, so at a PLAIN place the second cannot fail. */
DEFINE_BUILTIN(builtin_array_insert)
{
	const struct place *place = (const struct place *)a;
	const u64 length = length_at(place);
	const u8 kind = element_kind(type);

	if (unlikely(b > length))
		return result_status(task_fail_index(task, (s64)b, length));
	return result_status(CHANGE_IN_STEPS(task, place,
					     array_push(task, place, kind, c) ?:
						     rotate(task, place, kind, length, b)));
}

/* The copy is made first, since that can fail. */
static struct builtin_result remove_in_line(struct klo_task *task, const struct klo_type *type,
					    const struct place *place, u64 index)
{
	struct array *array = place_object(place);
	void *removed =
		solid_copy(task, type_member(type, 0), array_part_at(type, array, index).address);
	const u64 last = array->length - 1;
	ROOT_GUARD(task, removed);

	if (!removed || rotate(task, place, KIND_IN_LINE, index, last) ||
	    change_reserve(task, place, 1) || !(array = change_target(task, place))) {
		object_release(task, removed);
		return result_status(-ENOMEM);
	}
	change_word(task, place, array, &array->length, last);
	return result_object(removed);
}

/* As with an insert, the second step cannot fail at a PLAIN place. */
DEFINE_BUILTIN(builtin_array_remove)
{
	const struct place *place = (const struct place *)a;
	const u64 length = length_at(place);
	struct builtin_result taken;
	int err = b < length ? change_begin_steps(task, place) :
			       task_fail_index(task, (s64)b, length);

	if (unlikely(err))
		return result_status(err);
	if (element_kind(type) == KIND_IN_LINE) {
		taken = remove_in_line(task, type, place, b);
	} else {
		err = rotate(task, place, element_kind(type), b, length - 1);
		taken = unlikely(err) ? result_status(err) : builtin_array_pop(task, type, a, 0, 0);
	}
	change_end_steps(task, place, (int)taken.status);
	return taken;
}

DEFINE_BUILTIN(builtin_array_swap)
{
	const struct place *place = (const struct place *)a;
	const u64 length = length_at(place);
	const u8 kind = element_kind(type);
	const size_t size = element_size(type);
	struct array *array;
	u64 first;

	if (unlikely(b >= length || c >= length))
		return result_status(task_fail_index(task, (s64)(b >= length ? b : c), length));
	array = change_reserve(task, place, 2 * words_touched(size)) ? NULL :
								       change_target(task, place);
	if (unlikely(!array))
		return result_status(-ENOMEM);
	if (kind == KIND_IN_LINE) {
		change_cover(task, place, array, array->elements + b * size, size);
		change_cover(task, place, array, array->elements + c * size, size);
		swap_bytes(array->elements + b * size, array->elements + c * size, size);
		return result_status(0);
	}
	first = share_element(array, kind, b);
	store_element(task, place, array, kind, b, share_element(array, kind, c));
	store_element(task, place, array, kind, c, first);
	return result_status(0);
}

DEFINE_BUILTIN(builtin_array_reserve)
{
	const struct place *place = (const struct place *)a;

	if (unlikely((s64)b < 0))
		return result_status(
			task_fail(task, ERROR_OUT_OF_RANGE, "cannot reserve %ld elements", (s64)b));
	if (!b)
		return result_status(0);
	if (unlikely(change_reserve(task, place, 1) || !array_reserve(task, place, b)))
		return result_status(-ENOMEM);
	note_copy(task, place);
	return result_status(0);
}

static int extend_by_pushes(struct klo_task *task, const struct place *place,
			    const struct klo_type *type, const struct array *more)
{
	int err = 0;

	for (u64 i = 0; !err && i < more->length; i++)
		err = array_push(task, place, element_kind(type),
				 part_borrow(array_part_at(type, more, i)));
	return err;
}

static int extend_copy(struct klo_task *task, const struct klo_type *type,
		       const struct place *place, const struct array *more)
{
	struct array *copy = change_reserve(task, place, 1) ?
				     NULL :
				     array_new(task, type, length_at(place) + more->length);

	if (unlikely(!copy))
		return -ENOMEM;
	array_append(copy, place_object(place), type);
	array_append(copy, more, type);
	replace_by_copy(task, place, copy);
	return 0;
}

/* The caller has a share of the second array, so if the two are one it is not changed in place. */
DEFINE_BUILTIN(builtin_array_extend)
{
	const struct place *place = (const struct place *)a;
	const struct array *more = (const struct array *)b;
	const u8 kind = element_kind(type);
	struct array *array;
	int err = 0;

	if (!more->length || (place_is_held(place) && !is_better_copied(place, more->length)))
		return result_status(
			CHANGE_IN_STEPS(task, place, extend_by_pushes(task, place, type, more)));
	for (u64 i = 0; place_is_shared(place) && kind_is_counted(kind) && !err && i < more->length;
	     i++)
		err = change_admit(task, place, kind, array_get(more, sizeof(u64), i));
	if (err || place_is_held(place))
		return result_status(err ?: extend_copy(task, type, place, more));
	array = array_reserve(task, place, more->length);
	if (unlikely(!array))
		return result_status(-ENOMEM);
	array_append(array, more, type);
	return result_status(0);
}

/* An array of numbers keeps its room. Any other is released as a whole, which can go on in steps. */
DEFINE_BUILTIN(builtin_array_clear)
{
	const struct place *place = (const struct place *)a;
	struct array *array;

	if (!length_at(place))
		return result_status(0);
	if (unlikely(change_reserve(task, place, 1)))
		return result_status(-ENOMEM);
	if (!kind_is_counted(element_kind(type)) && change_in_place(place)) {
		array = place_object(place);
		change_word(task, place, array, &array->length, 0);
		return result_status(0);
	}
	array = array_new(task, type, 0);
	if (unlikely(!array))
		return result_status(-ENOMEM);
	change_object(task, place, array);
	return result_status(0);
}
