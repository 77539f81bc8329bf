// SPDX-License-Identifier: MIT
/* Records, decimals and handles, and what can be done with any value. */
#include "api/value.h"
#include "base/cancellation.h"
#include "heap/alloc.h"
#include "value/decimal.h"
#include "value/equal.h"
#include "value/format.h"
#include "value/handle.h"
#include "value/json.h"
#include "value/record.h"

static int equal(struct klo_task *task, struct klo_value a, struct klo_value b)
{
	const struct klo_type *type = value_type(task, a);
	OPERAND(task, first);
	OPERAND(task, second);

	if (!type || (!value_is_c_struct(b) && !value_type(task, b)))
		return task_errno(task);
	if (klo_kind(a) == KLO_KIND_NULL || klo_kind(b) == KLO_KIND_NULL)
		return klo_kind(a) == klo_kind(b);
	return operand_read(&first, type, a)	      ?:
		       operand_read(&second, type, b) ?:
		       value_equal(task, type, first.slot, second.slot);
}

int klo_equal(struct klo_task *task, struct klo_value a, struct klo_value b)
{
	return API_CALL(task, equal(task, a, b));
}

static int to_str(struct klo_task *task, struct klo_value value, struct klo_value *string)
{
	struct klo_value shown = klo_kind(value) == KLO_KIND_NULL ? klo_str("null") : value;
	struct format_part part = { value_type(task, shown), 0, FORMAT_NO_PRECISION };
	OPERAND(task, operand);

	if (!part.type || operand_read(&operand, part.type, shown))
		return task_errno(task);
	part.value = operand.slot;
	return value_give_new(task, type_primitive(task, KLO_KIND_STRING),
			      format_parts(task, &part, 1), string);
}

int klo_to_str(struct klo_task *task, struct klo_value value, struct klo_value *string)
{
	return API_MAKE(task, string, to_str(task, value, string));
}

static int write_json(struct klo_task *task, struct klo_value value, FILE *out)
{
	const struct klo_type *type = value_type(task, value);
	OPERAND(task, operand);

	if (!type || operand_read(&operand, type, value))
		return task_errno(task);
	return value_write_json(task, type, operand.slot, out);
}

int klo_write_json(struct klo_task *task, struct klo_value value, FILE *out)
{
	NO_CANCELLATION();

	return API_CALL(task, api_need(task, out, "the stream") ?: write_json(task, value, out));
}

static int make_decimal(struct klo_task *task, const char *text, struct klo_value *decimal)
{
	return value_give_new(task, type_primitive(task, KLO_KIND_DECIMAL),
			      decimal_from_text(task, text, strlen(text)), decimal);
}

int klo_decimal_new(struct klo_task *task, const char *text, struct klo_value *decimal)
{
	return API_MAKE(task, decimal,
			api_need(task, text, "the text") ?: make_decimal(task, text, decimal));
}

static int check_record(struct klo_task *task, const struct klo_type *type, unsigned int variant,
			size_t count)
{
	int err = type_expect(task, type, ANY_KIND);

	if (err)
		return err;
	if (type->form != TYPE_STRUCT && type->form != TYPE_ENUM &&
	    (type->form != TYPE_NULLABLE || type_member(type, 0)->form != TYPE_NULLABLE))
		return task_fail(task, ERROR_TYPE_MISMATCH, "%s is no struct or enum", type->name);
	if (variant >= type->variant_count)
		return task_fail(task, ERROR_OUT_OF_RANGE, "%s has no variant %u", type->name,
				 variant);
	if (count != type->variants[variant].member_count)
		return task_fail(task, ERROR_TYPE_MISMATCH, "%s takes %u members here, not %zu",
				 type->name, type->variants[variant].member_count, count);
	return 0;
}

static int make_record(struct klo_task *task, const struct klo_type *type, unsigned int variant,
		       const struct klo_value *members, struct klo_value *record)
{
	const struct type_variant *shape = &type->variants[variant];
	OPERAND(task, fresh);
	int err;

	if (type->kind == KLO_KIND_ENUM || shape->singleton)
		return value_give(task, type, (u64)shape->singleton ?: variant, record);
	fresh.made = record_new(task, type, variant);
	if (!fresh.made)
		return task_errno(task);
	err = value_import_members(task, shape, members, fresh.made);
	return err ?: value_give_new(task, type, operand_take(&fresh), record);
}

int klo_record_new(struct klo_task *task, const struct klo_type *type, unsigned int variant,
		   const struct klo_value *members, size_t count, struct klo_value *record)
{
	return API_MAKE(task, record,
			check_record(task, type, variant, count)			   ?:
				api_need_list(task, members, count, "the list of members") ?:
				make_record(task, type, variant, members, record));
}

int klo_variant(struct klo_task *task, struct klo_value value)
{
	const void *record;
	int err = api_check(task);

	if (err || klo_kind(value) == KLO_KIND_ENUM)
		return err ?: (u16)value.bits;
	record = value_object(task, value, KLO_KIND_VARIANT);
	return record ? object_header(record)->variant : task_errno(task);
}

/* With no root for it, the handle goes without its destructor, as if it had never been made. */
static int handle_give(struct klo_task *task, const struct klo_handle_class *sort, void *pointer,
		       struct klo_value *value)
{
	static const struct klo_handle_class unfinished;
	struct handle *handle;
	int err;

	if (!sort || !value)
		return task_fail(task, ERROR_INVALID, "a handle needs a class and a place to go");
	handle = handle_new(task, &unfinished, pointer);
	err = value_give_new(task, type_primitive(task, KLO_KIND_HANDLE), handle, value);
	if (!err)
		handle->sort = sort;
	return err;
}

int klo_handle_new(struct klo_task *task, const struct klo_handle_class *sort, void *pointer,
		   struct klo_value *handle)
{
	return API_CALL(task, handle_give(task, sort, pointer, handle));
}

int klo_handle_get(struct klo_task *task, struct klo_value handle,
		   const struct klo_handle_class *sort, void **pointer)
{
	const struct handle *object;
	int err = api_check(task)			    ?:
			  api_need(task, sort, "the class") ?:
							      api_need_place(task, pointer);

	if (err)
		return err;
	object = value_object(task, handle, KLO_KIND_HANDLE);
	if (!object || handle_check(task, object))
		return task_errno(task);
	if (object->sort != sort)
		return task_fail(
			task, ERROR_TYPE_MISMATCH, "expected a handle to %s, found one to %s",
			sort->name ?: "a nameless class", object->sort->name ?: "a nameless class");
	*pointer = object->pointer;
	return 0;
}
