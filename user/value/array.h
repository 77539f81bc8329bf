/* SPDX-License-Identifier: MIT */
/* Packed arrays. */
#ifndef KLO_VALUE_ARRAY_H
#define KLO_VALUE_ARRAY_H

#include "base/atomic.h"
#include "heap/type.h"
#include "value/place.h"
#include "value/record.h"

/* An empty array of the array type @type with room for @capacity elements, or NULL. */
struct array *array_new(struct klo_task *task, const struct klo_type *type, u64 capacity);

/* The same with a copy of @bytes, where @type is [u8]. */
struct array *array_of_bytes(struct klo_task *task, const struct klo_type *type, const char *bytes,
			     size_t length);

/* array_new(), with its elements aligned to a power of two, or as their type asks if that is more. */
struct array *array_new_aligned(struct klo_task *task, const struct klo_type *type, u64 capacity,
				size_t alignment);

/* Writes @count copies of @value, with no counting, and may go on to the end of the last word. */
void elements_repeat(u8 *elements, const struct type_member *element, u64 value, u64 count);

/* Appends to the array at @place. @kind is its array_kind(). */
int array_push(struct klo_task *task, const struct place *place, u8 kind, u64 value);

/* Makes it unique, with room for @more elements, or returns NULL. It may log one store. */
struct array *array_reserve(struct klo_task *task, const struct place *place, u64 more);

/* Appends the elements of @more, with a share of each, to a unique array that has room for them. */
void array_append(struct array *array, const struct array *more, const struct klo_type *type);

static inline u8 element_kind(const struct klo_type *type)
{
	return type->variants[0].members[0].kind;
}

static inline size_t element_size(const struct klo_type *type)
{
	return type_member(type, 0)->size;
}

/* That of its elements, which may be KIND_IN_LINE. */
u8 array_kind(const struct klo_task *task, const struct array *array);

/* A new array of the elements @from up to @to, which the caller has checked; or NULL. */
struct array *array_part(struct klo_task *task, const struct klo_type *type,
			 const struct array *whole, u64 from, u64 to);

/* Takes a share of each element of an array that was filled with none. */
void array_retain_elements(const struct array *array, u8 kind);

int fail_slice(struct klo_task *task, s64 from, s64 to, u64 length) __cold;

/* Raises `out_of_range` unless @from..@to lies within an array or string of @length. */
static inline int check_slice(struct klo_task *task, s64 from, s64 to, u64 length)
{
	return likely((u64)from <= (u64)to && (u64)to <= length) ?
		       0 :
		       fail_slice(task, from, to, length);
}

/* An element that is not in line, borrowed. The caller has checked @index. */
static inline u64 array_get(const struct array *array, unsigned int width, u64 index)
{
	return packed_load(array->elements + index * width, width);
}

/*
 * Appends to a unique array that has room, taking @value's share. The release pairs with the
 * collector's load of the length.
 */
static inline void array_fill(struct array *array, unsigned int width, u64 value)
{
	packed_store(array->elements + array->length * width, width, value);
	store_release(&array->length, array->length + 1);
}

#endif
