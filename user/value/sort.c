// SPDX-License-Identifier: MIT
/*
 * Quicksort with a partition that has no branch to mispredict, a pass that sets aside runs of equal
 * elements, and heapsort for ranges that split badly too often. It is written once, and the
 * compiler makes a copy for each struct order. Numbers are sorted as unsigned keys.
 *
 * A long sort runs parked, so no pause waits for it. It may not move pointers in the heap then, and
 * so sorts a private copy of those.
 */
#include "heap/kind.h"
#include "heap/safepoint.h"
#include "value/array.h"
#include "value/decimal.h"
#include "value/sort.h"
#include "value/string.h"
#include "value/tree/key.h"

#define INSERTION_MAX 16
#define NINTHER_MIN 128
#define LONG_SORT_MIN 4096

struct order {
	unsigned int width;
	bool (*less)(u64 a, u64 b); /* or NULL, for the order of the keys of @type */
	const struct klo_type *type;
};

struct range {
	size_t start;
	size_t end;
	unsigned int splits_left;
};

static __always_inline bool is_less(struct order order, u64 a, u64 b)
{
	return order.less ? order.less(a, b) : key_compare(order.type, a, b) < 0;
}

static __always_inline u64 get(struct order order, const u8 *items, size_t index)
{
	return packed_load(items + index * order.width, order.width);
}

static __always_inline void put(struct order order, u8 *items, size_t index, u64 value)
{
	packed_store(items + index * order.width, order.width, value);
}

static __always_inline void exchange_items(struct order order, u8 *items, size_t i, size_t j)
{
	u64 first = get(order, items, i);

	put(order, items, i, get(order, items, j));
	put(order, items, j, first);
}

static __always_inline void order_two(struct order order, u8 *items, size_t i, size_t j)
{
	u64 first = get(order, items, i), second = get(order, items, j);
	u64 difference = (first ^ second) & -(u64)is_less(order, second, first);

	put(order, items, i, first ^ difference);
	put(order, items, j, second ^ difference);
}

static __always_inline void order_three(struct order order, u8 *items, size_t middle, size_t step)
{
	order_two(order, items, middle - step, middle);
	order_two(order, items, middle, middle + step);
	order_two(order, items, middle - step, middle);
}

static __always_inline void insertion_sort(struct order order, u8 *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		u64 item = get(order, items, i);
		size_t hole = i;

		for (; hole && is_less(order, item, get(order, items, hole - 1)); hole--)
			put(order, items, hole, get(order, items, hole - 1));
		put(order, items, hole, item);
	}
}

static __always_inline void sift_down(struct order order, u8 *items, size_t node, size_t count)
{
	for (size_t child; (child = node * 2 + 1) < count; node = child) {
		if (child + 1 < count)
			child += is_less(order, get(order, items, child),
					 get(order, items, child + 1));
		if (!is_less(order, get(order, items, node), get(order, items, child)))
			return;
		exchange_items(order, items, node, child);
	}
}

static __always_inline void heap_sort(struct order order, u8 *items, size_t count)
{
	for (size_t node = count / 2; node--;)
		sift_down(order, items, node, count);
	while (--count) {
		exchange_items(order, items, 0, count);
		sift_down(order, items, 0, count);
	}
}

/* Moves a likely median to the front. */
static __always_inline void choose_pivot(struct order order, u8 *items, size_t count)
{
	size_t middle = count / 2, step = count / 3;

	if (count >= NINTHER_MIN) {
		for (size_t at = middle - step; at <= middle + step; at += step)
			order_three(order, items, at, count / 9);
	}
	order_three(order, items, middle, step);
	exchange_items(order, items, 0, middle);
}

/* Returns where the first item went. What is less, or with @or_equal no greater, is before it. */
static __always_inline size_t partition(struct order order, u8 *items, size_t count, bool or_equal)
{
	u64 pivot = get(order, items, 0);
	size_t lesser = 0;

	/* The pivot's place is a hole, which trails the item in hand. */
#pragma GCC unroll 2
	for (size_t i = 1; i < count; i++) {
		u64 item = get(order, items, i);

		put(order, items, i - 1, get(order, items, lesser));
		put(order, items, lesser, item);
		lesser += or_equal ? !is_less(order, pivot, item) : is_less(order, item, pivot);
	}
	put(order, items, count - 1, get(order, items, lesser));
	put(order, items, lesser, pivot);
	return lesser;
}

/* Deals with items that are in order, or in reverse order, already. */
static __always_inline bool sort_if_monotonic(struct order order, u8 *items, size_t count)
{
	bool falls = is_less(order, get(order, items, count - 1), get(order, items, 0));

	for (size_t i = 1; i < count; i++) {
		if (is_less(order, get(order, items, i - falls), get(order, items, i - !falls)))
			return false;
	}
	for (size_t i = 0; falls && i < count / 2; i++)
		exchange_items(order, items, i, count - 1 - i);
	return true;
}

/* By a parked task. A job learns of its cancel only as it runs. */
static noinline bool is_cancelled(struct klo_task *task)
{
	if (task_poll_is_requested(task)) {
		task_unpark(task);
		task_park(task);
	}
	return task_is_cancelled(task);
}

/* The larger side of each split waits, so fewer than 64 ranges ever do. A cancel cuts it short. */
static __always_inline void quick_sort(struct klo_task *parked, struct order order, u8 *all,
				       size_t total)
{
	struct range waiting[64], range = { 0, total, 2 * (64 - __builtin_clzll(total | 1)) };
	size_t depth = 0;

	if (total > INSERTION_MAX && sort_if_monotonic(order, all, total))
		return;
	for (;;) {
		u8 *items = all + range.start * order.width;
		size_t count = range.end - range.start, pivot;

		if (count <= INSERTION_MAX || !range.splits_left) {
			if (count <= INSERTION_MAX)
				insertion_sort(order, items, count);
			else
				heap_sort(order, items, count);
			if (!depth)
				return;
			range = waiting[--depth];
			continue;
		}
		if (unlikely(count >= LONG_SORT_MIN) && parked && is_cancelled(parked))
			return;
		range.splits_left--;
		choose_pivot(order, items, count);
		/* Nothing here is less than the item before the range, so such a pivot is least. */
		if (range.start &&
		    !is_less(order, get(order, all, range.start - 1), get(order, items, 0))) {
			range.start += partition(order, items, count, true) + 1;
			continue;
		}
		pivot = range.start + partition(order, items, count, false);
		waiting[depth] = range;
		waiting[depth].start = pivot + 1;
		range.end = pivot;
		if (range.end - range.start > count / 2)
			swap(range, waiting[depth]);
		depth++;
	}
}

static __always_inline bool unsigned_less(u64 a, u64 b)
{
	return a < b;
}

static __always_inline bool string_less(u64 a, u64 b)
{
	return string_compare((const struct string *)a, (const struct string *)b) < 0;
}

static __always_inline bool decimal_less(u64 a, u64 b)
{
	return decimal_compare((const struct decimal *)a, (const struct decimal *)b) < 0;
}

/*
 * A number's key is (bits ^ @flip ^ (@flip_negative if the sign is set)) - @least. For floats,
 * @least is where -inf would fall, so the NaNs below it wrap round to the top.
 */
struct key_rule {
	u64 flip;
	u64 flip_negative;
	u64 least;
};

static __always_inline void sort_numbers(struct klo_task *parked, u8 *items, size_t count,
					 unsigned int width, u8 kind)
{
	const struct order order = { width, unsigned_less, NULL };
	const u64 sign = BIT(width * 8 - 1);
	struct key_rule rule = { .flip = kind_is_signed(kind) ? sign : 0 };

	if (kind_is_float(kind))
		rule = (struct key_rule){ sign, sign - 1, BIT(width == 8 ? 52 : 23) - 1 };
	for (size_t i = 0; rule.flip && i < count; i++) {
		u64 bits = get(order, items, i);

		bits ^= rule.flip | (rule.flip_negative & -(u64) !!(bits & sign));
		put(order, items, i, bits - rule.least);
	}
	quick_sort(parked, order, items, count);
	for (size_t i = 0; rule.flip && i < count; i++) {
		u64 key = get(order, items, i) + rule.least;

		put(order, items, i,
		    key ^ (rule.flip | (rule.flip_negative & -(u64) !(key & sign))));
	}
}

static noinline void sort_by_type(struct klo_task *parked, void *elements, size_t count,
				  const struct klo_type *type)
{
	const u8 kind = type->kind;
	unsigned int width = kind_width(kind);

	if (kind == KLO_KIND_STRING)
		quick_sort(parked, (struct order){ 8, string_less, NULL }, elements, count);
	else if (kind == KLO_KIND_DECIMAL)
		quick_sort(parked, (struct order){ 8, decimal_less, NULL }, elements, count);
	else if (kind_is_counted(kind))
		quick_sort(parked, (struct order){ 8, NULL, type }, elements, count);
	else if (width == 8)
		sort_numbers(parked, elements, count, 8, kind);
	else if (width == 4)
		sort_numbers(parked, elements, count, 4, kind);
	else if (width == 2)
		sort_numbers(parked, elements, count, 2, kind);
	else
		sort_numbers(parked, elements, count, 1, kind);
}

static int sort_parked(struct klo_task *task, void *elements, size_t count,
		       const struct klo_type *type)
{
	task_park(task);
	sort_by_type(task, elements, count, type);
	task_unpark(task);
	return task_is_cancelled(task) ? task_fail_cancelled(task) : 0;
}

static int sort_private_copy(struct klo_task *task, struct array *array, void *copy,
			     const struct klo_type *type)
{
	size_t size = array->length * sizeof(u64);
	int err = sort_parked(task, memcpy(copy, array->elements, size), array->length, type);

	if (!err) {
		gc_record_members(task, array);
		memcpy(array->elements, copy, size);
	}
	free(copy);
	return err;
}

/* Sorts the addresses of copies of the elements, and then puts the copies back in that order. */
static int sort_in_line(struct klo_task *task, struct array *array, const struct klo_type *type)
{
	const size_t count = array->length, size = type->size;
	u8 **order = malloc(count * (sizeof(*order) + size)), *copies;
	int err = 0;

	if (!order)
		return task_fail_private_memory(task);
	copies = memcpy(order + count, array->elements, count * size);
	for (size_t i = 0; i < count; i++)
		order[i] = copies + i * size;
	if (unlikely(count >= LONG_SORT_MIN))
		err = sort_parked(task, order, count, type);
	else
		sort_by_type(NULL, order, count, type);
	for (size_t i = 0; !err && i < count; i++)
		memcpy(array->elements + i * size, order[i], size);
	free(order);
	return err;
}

int sort_array(struct klo_task *task, struct array *array, u8 kind)
{
	const struct klo_type *type = type_member(object_type(task, array), 0);
	ROOT_GUARD(task, array);
	void *copy;

	if (kind == KIND_IN_LINE)
		return sort_in_line(task, array, type);
	if (unlikely(array->length >= LONG_SORT_MIN)) {
		if (!kind_is_counted(kind))
			return sort_parked(task, array->elements, array->length, type);
		copy = malloc(array->length * sizeof(u64));
		if (copy)
			return sort_private_copy(task, array, copy, type);
	}
	if (unlikely(task->marking))
		gc_record_members(task, array);
	sort_by_type(NULL, array->elements, array->length, type);
	return 0;
}
