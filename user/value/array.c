// SPDX-License-Identifier: MIT
#include <string.h>

#include "heap/alloc.h"
#include "heap/error.h"
#include "value/builtin.h"
#include "value/change.h"

#define ARRAY_FIRST_BYTES 32
#define REPEAT_SOURCE_BYTES 8192
/* More than any heap holds, and few enough that no size overflows. */
#define ARRAY_BYTES_MAX BIT(59)

static size_t array_bytes(u64 capacity, size_t width)
{
	size_t bytes;

	if (unlikely(__builtin_mul_overflow(capacity, width, &bytes) || bytes > ARRAY_BYTES_MAX))
		bytes = ARRAY_BYTES_MAX;
	return sizeof(struct array) + ALIGN_UP(bytes, 8);
}

u8 array_kind(const struct klo_task *task, const struct array *array)
{
	return element_kind(object_type(task, array));
}

inline struct array *array_new_aligned(struct klo_task *task, const struct klo_type *type,
				       u64 capacity, size_t alignment)
{
	const struct klo_type *element = type_member(type, 0);
	struct array *array = object_new_aligned(task, type, array_bytes(capacity, element->size),
						 max(alignment, (size_t)element->alignment));

	if (likely(array)) {
		array->length = 0;
		array->capacity = capacity;
	}
	return array;
}

struct array *array_new(struct klo_task *task, const struct klo_type *type, u64 capacity)
{
	return array_new_aligned(task, type, capacity, 0);
}

/* Fills an empty array, with no counting. */
static void copy_elements(struct array *to, const u8 *from, u64 count, size_t width)
{
	memcpy(to->elements, from, count * width);
	store_release(&to->length, count);
}

struct array *array_of_bytes(struct klo_task *task, const struct klo_type *type, const char *bytes,
			     size_t length)
{
	struct array *array = array_new(task, type, length);

	if (likely(array))
		copy_elements(array, (const u8 *)bytes, length, 1);
	return array;
}

void array_retain_elements(const struct array *array, u8 kind)
{
	if (!kind_is_counted(kind))
		return;
	for (u64 i = 0; i < array->length; i++)
		object_retain((void *)array_get(array, 8, i));
}

void array_append(struct array *array, const struct array *more, const struct klo_type *type)
{
	const size_t width = element_size(type);

	memcpy(array->elements + array->length * width, more->elements, more->length * width);
	array_retain_elements(more, element_kind(type));
	store_release(&array->length, array->length + more->length); /* as in array_fill() */
}

/* An undo need not take this back: the block stays as large. */
static bool array_grow(struct klo_task *task, struct array *array, u64 capacity, size_t width)
{
	if (!heap_grow(task, array, array_bytes(capacity, width)))
		return false;
	store_release(&array->capacity, capacity);
	return true;
}

/* Makes the array at @place unique, with room for @more elements. */
static noinline struct array *array_make_room(struct klo_task *task, const struct place *place,
					      u8 kind, u64 more)
{
	struct array *old = place_object(place), *fresh;
	const struct klo_type *type = object_type(task, old);
	size_t width = element_size(type);
	u64 capacity = max(old->length + max(old->length, more), ARRAY_FIRST_BYTES / width);
	u64 step = max(min(capacity - old->length, GROW_STEP_BYTES / width), more);

	if (change_in_place(place) && array_grow(task, old, old->length + step, width))
		return old;
	fresh = array_new_aligned(task, type, capacity, object_alignment(old));
	if (unlikely(!fresh))
		return NULL;
	copy_elements(fresh, old->elements, old->length, width);
	if (!change_in_place(place))
		copies_note(task, old->length * width);
	if (change_may_move(place)) {
		change_object_moved(task, place, fresh);
	} else {
		array_retain_elements(fresh, kind);
		change_object(task, place, fresh);
	}
	return fresh;
}

struct array *array_reserve(struct klo_task *task, const struct place *place, u64 more)
{
	struct array *array = place_object(place);

	if (more <= array->capacity - array->length && change_in_place(place))
		return array;
	return array_make_room(task, place, array_kind(task, array), more);
}

/* In a block the new element is logged too, since it may lie where one was popped. */
static noinline int push_in_line(struct klo_task *task, const struct place *place,
				 const void *bytes)
{
	struct array *array = place_object(place);
	const size_t size = element_size(object_type(task, array));

	if (unlikely(change_reserve(task, place, 1 + words_touched(size))))
		return -ENOMEM;
	array = array_reserve(task, place, 1);
	if (unlikely(!array))
		return -ENOMEM;
	change_bytes(task, place, array, array->elements + array->length * size, bytes, size);
	change_word(task, place, array, &array->length, array->length + 1);
	return 0;
}

int array_push(struct klo_task *task, const struct place *place, u8 kind, u64 value)
{
	struct array *array = place_object(place);
	void *slot;
	int err;

	if (kind == KIND_IN_LINE)
		return push_in_line(task, place, (const void *)value);
	err = change_admit(task, place, kind, value) ?: change_reserve(task, place, 2);
	if (unlikely(err))
		return err;
	if (unlikely(array->length == array->capacity || !change_in_place(place))) {
		array = array_make_room(task, place, kind, 1);
		if (unlikely(!array))
			return -ENOMEM;
	}
	slot = array->elements + array->length * kind_width(kind);
	if (kind_is_counted(kind)) {
		store_relaxed((u64 *)slot, 0);
		object_retain((void *)value);
	}
	change_slot(task, place, array, slot, kind, value);
	change_word(task, place, array, &array->length, array->length + 1);
	return 0;
}

DEFINE_BUILTIN(builtin_length)
{
	return result_value(*(const u64 *)a);
}

DEFINE_BUILTIN(builtin_array_push)
{
	return result_status(array_push(task, (const struct place *)a, element_kind(type), b));
}

DEFINE_BUILTIN(builtin_array_pop)
{
	const struct place *place = (const struct place *)a;
	struct array *array = place_object(place);
	struct part last;
	u64 value;

	if (!array->length)
		return result_status(BUILTIN_NULL);
	if (unlikely(change_reserve(task, place, 2)))
		return result_status(-ENOMEM);
	array = change_target(task, place);
	if (unlikely(!array))
		return result_status(-ENOMEM);
	last = array_part_at(type, array, array->length - 1);
	if (part_is_in_line(last)) {
		value = (u64)solid_copy(task, last.member->type, last.address);
		if (unlikely(!value))
			return result_status(-ENOMEM);
	} else {
		value = change_take(task, place, array, last.address, last.member->kind);
	}
	change_word(task, place, array, &array->length, array->length - 1);
	return result_value(value);
}

static int fail_negative_length(struct klo_task *task, s64 length)
{
	return task_fail(task, ERROR_OUT_OF_RANGE, "an array cannot have %ld elements", length);
}

DEFINE_BUILTIN(builtin_array_with_room)
{
	if (unlikely((s64)a < 0))
		return result_status(fail_negative_length(task, (s64)a));
	return result_object(array_new(task, type, a));
}

/* Repeats the first @filled of @total bytes. The source stays small enough to stay in the cache. */
static void repeat_start(u8 *bytes, size_t filled, size_t total)
{
	for (size_t source = filled, run; filled < total; filled += run) {
		run = min(source, total - filled);
		memcpy(bytes + filled, bytes, run);
		source = source < REPEAT_SOURCE_BYTES ? 2 * source : source;
	}
}

void elements_repeat(u8 *elements, const struct type_member *element, u64 value, u64 count)
{
	const size_t width = element->type->size;
	const size_t words = DIV_ROUND_UP(count * width, 8), filled = min(words, 8UL);
	u64 *to = (u64 *)elements;

	if (element->kind == KIND_IN_LINE) {
		if (count)
			repeat_start(memcpy(to, (const void *)value, width), width, count * width);
		return;
	}
	for (size_t bytes = width; bytes < 8; bytes *= 2)
		value |= value << bytes * 8;
	if (words > filled && value == (value & 0xff) * (UINT64_MAX / 0xff)) {
		memset(to, (int)value, words * 8);
		return;
	}
	for (size_t i = 0; i < filled; i++)
		to[i] = value;
	repeat_start(elements, filled * 8, words * 8);
}

DEFINE_BUILTIN(builtin_array_repeat)
{
	u8 kind = element_kind(type);
	struct array *array;

	if (unlikely((s64)b < 0))
		return result_status(fail_negative_length(task, (s64)b));
	array = array_new(task, type, b);
	if (unlikely(!array))
		return result_object(NULL);
	if (kind_is_counted(kind) && unlikely(object_retain_many(task, (void *)a, b))) {
		heap_free(task, array);
		return result_status(task_errno(task));
	}
	elements_repeat(array->elements, type->variants->members, a, b);
	store_release(&array->length, b);
	return result_object(array);
}

int fail_slice(struct klo_task *task, s64 from, s64 to, u64 length)
{
	return task_fail(task, ERROR_OUT_OF_RANGE,
			 "the slice %ld..%ld is out of range for a length of %lu", from, to,
			 length);
}

struct array *array_part(struct klo_task *task, const struct klo_type *type,
			 const struct array *whole, u64 from, u64 to)
{
	struct array *part = array_new_aligned(task, type, to - from, object_alignment(whole));
	const size_t width = element_size(type);

	if (likely(part)) {
		copy_elements(part, whole->elements + from * width, to - from, width);
		array_retain_elements(part, element_kind(type));
	}
	return part;
}

DEFINE_BUILTIN(builtin_array_slice)
{
	const struct array *whole = (const struct array *)a;
	int err = check_slice(task, (s64)b, (s64)c, whole->length);

	return unlikely(err) ? result_status(err) :
			       result_object(array_part(task, type, whole, b, c));
}
