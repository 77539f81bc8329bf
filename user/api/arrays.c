// SPDX-License-Identifier: MIT
/* New arrays, and the memory that C reads and writes in place. */
#include "api/value.h"
#include "value/array.h"
#include "value/builtin.h"

#define BUFFER_ALIGNMENT 16

static int make_array(struct klo_task *task, const struct klo_type *type, struct klo_value element,
		      size_t length, struct klo_value *array)
{
	OPERAND(task, operand);
	int err = type_expect(task, type, KLO_KIND_ARRAY);

	if (!err && length)
		err = operand_read(&operand, type_member(type, 0), element);
	if (err)
		return err;
	length = min(length, (size_t)INT64_MAX);
	return value_give_new(
		task, type, (void *)builtin_array_repeat(task, type, operand.slot, length, 0).value,
		array);
}

int klo_array_new(struct klo_task *task, const struct klo_type *type, struct klo_value element,
		  size_t length, struct klo_value *array)
{
	return API_MAKE(task, array, make_array(task, type, element, length, array));
}

/* C may store any number, but not just any bool, char or pointer. Bools do come in structs. */
static int check_buffer(struct klo_task *task, const struct klo_type *type)
{
	const struct klo_type *element = type_member(type, 0);

	if (likely(element->is_plain && element->kind != KLO_KIND_BOOL))
		return 0;
	return task_fail(
		task, ERROR_TYPE_MISMATCH,
		"a buffer is an array of integers, floats or plain structs, which %s is not",
		type->name);
}

static int make_buffer(struct klo_task *task, const struct klo_type *type, size_t length,
		       size_t alignment, struct klo_value *buffer, void **data)
{
	struct array *array;
	int err = type_expect(task, type, KLO_KIND_ARRAY) ?: check_buffer(task, type);

	if (err)
		return err;
	if (!alignment || alignment > ALIGNMENT_MAX || (alignment & (alignment - 1)))
		return task_fail(task, ERROR_INVALID,
				 "an alignment must be a power of two up to %d, not %zu",
				 ALIGNMENT_MAX, alignment);
	array = array_new_aligned(task, type, length, alignment);
	if (!array)
		return task_errno(task);
	if (type_is_solid(type_member(type, 0)))
		memset(array->elements, 0, length * type_member(type, 0)->size);
	array->length = length;
	err = value_give_new(task, type, array, buffer);
	if (!err)
		*data = array->elements;
	return err;
}

int klo_buffer_new_aligned(struct klo_task *task, const struct klo_type *type, size_t length,
			   size_t alignment, struct klo_value *buffer, void **data)
{
	return API_CALL(task, api_need(task, buffer, "the place for the buffer")	?:
				      api_need(task, data, "the place for its address") ?:
				      make_buffer(task, type, length, alignment, buffer, data));
}

int klo_buffer_new(struct klo_task *task, const struct klo_type *type, size_t length,
		   struct klo_value *buffer, void **data)
{
	return klo_buffer_new_aligned(task, type, length, BUFFER_ALIGNMENT, buffer, data);
}

/* The object of a buffer or a plain value, or NULL. */
static void *memory_of(struct klo_task *task, struct klo_value value)
{
	const bool is_struct = klo_kind(value) == KLO_KIND_STRUCT;
	void *object = value_object(task, value, is_struct ? KLO_KIND_STRUCT : KLO_KIND_ARRAY);
	const struct klo_type *type = object ? object_type(task, object) : NULL;

	if (!type || (is_struct ? plain_check(task, type, type->size) : check_buffer(task, type)))
		return NULL;
	return object;
}

/* Of a value that has been checked. Returns its length. */
static s64 find_data(struct klo_value value, void **data)
{
	struct array *array = (struct array *)value.bits;

	static_assert(offsetof(struct string, bytes) == offsetof(struct array, elements),
		      "a string is read as an array of bytes");
	if (klo_kind(value) == KLO_KIND_STRUCT) {
		*data = array;
		return 1;
	}
	*data = array->elements;
	return (s64)array->length;
}

int64_t klo_view(struct klo_task *task, struct klo_value value, const void **data)
{
	int err = api_check(task) ?: api_need(task, data, "the place for the address");

	if (err)
		return err;
	if (value_is_text(value)) {
		*data = (const void *)value.bits;
		return (s64)value_detail(value);
	}
	if (klo_kind(value) == KLO_KIND_STRING ? !value_object(task, value, KLO_KIND_STRING) :
						 !memory_of(task, value))
		return task_errno(task);
	return find_data(value, (void **)data);
}

static int make_unique(struct klo_task *task, struct klo_value *buffer)
{
	struct root *root = memory_of(task, *buffer) ? value_root(task, *buffer) : NULL;
	struct place place = place_of_local(root ? &root->slot : NULL);
	void *object = root ? place_unique(task, &place) : NULL;

	if (!object)
		return task_errno(task);
	/* It holds no pointers, so it takes its mark back with no walk. */
	store_relaxed(&object_header(object)->count, -1);
	value_stamp(task, root, buffer);
	return 0;
}

int64_t klo_edit(struct klo_task *task, struct klo_value *buffer, void **data)
{
	int err = API_CALL(task, api_need(task, buffer, "the buffer")			   ?:
					 api_need(task, data, "the place for the address") ?:
					 make_unique(task, buffer));

	return err ? err : find_data(*buffer, data);
}
