// SPDX-License-Identifier: MIT
/* Named variables, which scripts declare with `shared var`. */
#include <string.h>

#include "api/value.h"
#include "heap/transfer.h"
#include "run/names.h"
#include "sync/cell.h"
#include "value/array.h"
#include "value/container.h"
#include "value/decimal.h"
#include "value/string.h"

/* A struct that contains itself has no values at all, and ends here. */
#define ZERO_DEPTH_MAX 32

static int make_zero(struct klo_task *task, const struct klo_type *type, u32 depth, u64 *slot);

static void *zero_struct(struct klo_task *task, const struct klo_type *type, u32 depth)
{
	const struct type_variant *fields = type->variants;
	u64 *record = record_new(task, type, 0);
	ROOT_GUARD(task, record);

	if (!record || type->is_plain)
		return record;
	for (u32 i = 0; i < fields->member_count; i++) {
		u64 field = 0;

		if (make_zero(task, fields->members[i].type, depth + 1, &field)) {
			object_release(task, record);
			return NULL;
		}
		part_fill(task, record_part(type, record, i), field);
	}
	return record;
}

/* Sets *@slot, which is 0, to a share of the value that is zero or empty. */
static int make_zero(struct klo_task *task, const struct klo_type *type, u32 depth, u64 *slot)
{
	void *made;

	if (type->form == TYPE_NULLABLE ||
	    (type->form == TYPE_PRIMITIVE && !kind_is_counted(type->kind)))
		return 0;
	if (type->kind == KLO_KIND_STRING)
		made = string_new(task, "", 0);
	else if (type->kind == KLO_KIND_DECIMAL)
		made = decimal_from_text(task, "0", 1);
	else if (type->form == TYPE_ARRAY)
		made = array_new(task, type, 0);
	else if (type_container(type) && !form_has(type->form, CONTAINER_EVICTS))
		made = container_ops(type)->create(task, type, 0);
	else if (type->kind == KLO_KIND_STRUCT && depth < ZERO_DEPTH_MAX)
		made = zero_struct(task, type, depth);
	else
		return task_fail(task, ERROR_INVALID, "a %s has no zero value: give a first value",
				 type->name);
	*slot = (u64)made;
	return made ? 0 : task_errno(task);
}

static int create(struct klo_task *task, const char *name, const struct klo_type *type,
		  struct klo_value first, u64 *winner)
{
	const struct klo_type *content = type_member(type, 0);
	OPERAND(task, operand);
	OPERAND(task, cell);
	int err = klo_kind(first) == KLO_KIND_NULL ? make_zero(task, content, 0, &operand.slot) :
						     operand_own(&operand, content, first);

	if (err)
		return err;
	operand.made = kind_is_counted(content->kind) ? (void *)operand.slot : NULL;
	cell.made = cell_new(task, type, operand.slot);
	if (!cell.made)
		return task_errno(task);
	operand_take(&operand);
	return name_publish_once(task, name, strlen(name), type, (u64)cell.made, winner);
}

static int find_or_create(struct klo_task *task, const char *name, const struct klo_type *content,
			  struct klo_value first, struct klo_value *variable)
{
	const struct klo_type *type = type_cell(task, content);
	u64 cell = 0;
	int err;

	if (!type)
		return task_errno(task);
	err = name_lookup(task, name, strlen(name), &type, &cell);
	if (err == -ENOENT) {
		task_error_clear(task);
		err = create(task, name, type, first, &cell);
	}
	return err ?: value_give(task, type, cell, variable);
}

int klo_shared(struct klo_task *task, const char *name, const char *type, struct klo_value first,
	       struct klo_value *variable)
{
	const struct klo_type *content = klo_type_from(task, type);

	return API_MAKE(task, variable,
			api_need(task, name, "the name") ?:
				find_or_create(task, name, content, first, variable));
}
