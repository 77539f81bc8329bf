// SPDX-License-Identifier: MIT
/* New arrays, and buffers: arrays whose elements C reads and writes in place. */
#include "api/value.h"
#include "value/array.h"
#include "value/builtin.h"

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

/* Any bits are a number, which is not so of a bool, a char or a pointer. */
static int check_buffer(struct klo_task *task, const struct klo_type *type)
{
	u8 kind = type_member(type, 0)->kind;

	if (likely(!kind_is_counted(kind) && (kind_is_integer(kind) || kind_is_float(kind))))
		return 0;
	return task_fail(task, ERROR_TYPE_MISMATCH,
			 "a buffer is an array of integers or floats, which %s is not", type->name);
}

static int make_buffer(struct klo_task *task, const struct klo_type *type, size_t length,
		       struct klo_value *buffer, void **data)
{
	struct array *array;
	int err = type_expect(task, type, KLO_KIND_ARRAY) ?: check_buffer(task, type);

	if (err)
		return err;
	array = array_new(task, type, length);
	if (array)
		array->length = length;
	err = value_give_new(task, type, array, buffer);
	if (!err && array)
		*data = array->elements;
	return err;
}

int klo_buffer_new(struct klo_task *task, const struct klo_type *type, size_t length,
		   struct klo_value *buffer, void **data)
{
	return API_CALL(task, api_need(task, buffer, "the place for the buffer")	?:
				      api_need(task, data, "the place for its address") ?:
				      make_buffer(task, type, length, buffer, data));
}

static struct array *buffer_of(struct klo_task *task, struct klo_value value)
{
	struct array *array = value_object(task, value, KLO_KIND_ARRAY);

	return array && !check_buffer(task, object_type(task, array)) ? array : NULL;
}

int64_t klo_view(struct klo_task *task, struct klo_value value, const void **data)
{
	const struct array *array;
	int err = api_check(task) ?: api_need(task, data, "the place for the address");

	static_assert(offsetof(struct string, bytes) == offsetof(struct array, elements),
		      "a string is read as an array of bytes");
	if (err)
		return err;
	if (value_is_text(value)) {
		*data = (const void *)value.bits;
		return (s64)value_detail(value);
	}
	array = klo_kind(value) == KLO_KIND_STRING ? value_object(task, value, KLO_KIND_STRING) :
						     buffer_of(task, value);
	if (!array)
		return task_errno(task);
	*data = array->elements;
	return (s64)array->length;
}

static int make_unique(struct klo_task *task, struct klo_value *buffer)
{
	struct root *root = buffer_of(task, *buffer) ? value_root(task, *buffer) : NULL;
	struct place place = place_of_local(root ? &root->slot : NULL);
	struct array *array = root ? place_unique(task, &place) : NULL;

	if (!array)
		return task_errno(task);
	/* It holds no pointers, so it takes its mark back with no walk. */
	store_relaxed(&object_header(array)->count, -1);
	value_stamp(task, root, buffer);
	return 0;
}

int64_t klo_edit(struct klo_task *task, struct klo_value *buffer, void **data)
{
	int err = API_CALL(task, api_need(task, buffer, "the buffer")			   ?:
					 api_need(task, data, "the place for the address") ?:
					 make_unique(task, buffer));
	struct array *array;

	if (err)
		return err;
	array = (struct array *)buffer->bits;
	*data = array->elements;
	return (s64)array->length;
}
