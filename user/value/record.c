// SPDX-License-Identifier: MIT
/* Making records, and the built-ins of solid values. */
#include "value/record.h"

#include <string.h>

#include "heap/alloc.h"
#include "heap/error.h"
#include "value/builtin.h"
#include "value/change.h"

void *solid_copy(struct klo_task *task, const struct klo_type *type, const void *bytes)
{
	void *object = solid_new(task, type);

	return likely(object) ? memcpy(object, bytes, type->size) : NULL;
}

void *record_new(struct klo_task *task, const struct klo_type *type, u32 variant)
{
	const size_t bytes = type->variants[variant].words * sizeof(u64);
	void *record = type_is_solid(type) ? solid_new(task, type) :
					     object_new(task, type, variant, bytes);

	return likely(record) ? memset(record, 0, bytes) : NULL;
}

void part_fill(struct klo_task *task, struct part part, u64 value)
{
	if (kind_is_counted(part.member->kind))
		store_release((u64 *)part.address, value); /* pairs with the marker's load */
	else
		element_store(part.address, part.member, value);
	if (part_is_in_line(part))
		object_release(task, (void *)value);
}

DEFINE_BUILTIN(builtin_solid_new)
{
	return result_object(solid_new(task, type));
}

DEFINE_BUILTIN(builtin_solid_store)
{
	const struct place *place = (const struct place *)a;

	return result_status(place_store_bytes(task, place, (const void *)b, type->size));
}

DEFINE_BUILTIN(builtin_fixed_repeat)
{
	u8 *fixed = solid_new(task, type);

	if (likely(fixed))
		elements_repeat(fixed, type->variants->members, a, type->extent);
	return result_object(fixed);
}

DEFINE_BUILTIN(builtin_fixed_from_array)
{
	const struct array *array = (const struct array *)a;

	if (unlikely(array->length != type->extent))
		return result_status(task_fail(task, ERROR_OUT_OF_RANGE,
					       "an array of length %lu cannot become a %s",
					       array->length, type->name));
	return result_object(solid_copy(task, type, array->elements));
}

DEFINE_BUILTIN(builtin_fixed_to_array)
{
	struct array *array = array_new(task, type, b);

	if (likely(array)) {
		memcpy(array->elements, (const void *)a, b * type_member(type, 0)->size);
		array->length = b;
	}
	return result_object(array);
}
