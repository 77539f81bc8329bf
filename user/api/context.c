// SPDX-License-Identifier: MIT
/* The context's two tracks, from C. */
#include "api/value.h"
#include "run/code.h"

static struct klo_task *task_of(struct klo_context *context)
{
	return context ? container_of(context, struct klo_task, context) : NULL;
}

struct klo_context *klo_context_of(struct klo_task *task)
{
	return api_check_owner(task) ? NULL : &task->context;
}

static int push(struct klo_task *task, const struct klo_type *type, struct klo_value value)
{
	struct klo_context *context = &task->context;
	u64 slot;
	int err;

	if (type == KLO_ANY_TYPE)
		type = value_type(task, value);
	if (context->sp >= KLO_CONTEXT_SLOTS)
		return task_fail(task, ERROR_LIMIT, "the context's %d slots are all in use",
				 KLO_CONTEXT_SLOTS);
	err = type_expect(task, type, ANY_KIND) ?: value_import_owned(task, type, value, &slot);
	if (err)
		return err;
	context->stack[context->sp] = slot;
	context->stack_kinds[context->sp++] = type->kind;
	return 0;
}

int klo_context_push(struct klo_context *context, const struct klo_type *type,
		     struct klo_value value)
{
	struct klo_task *task = task_of(context);

	return API_CALL(task, push(task, type, value));
}

/* Only a kind that says "pointer" leads to a header, and so to the full type. */
static int pop(struct klo_task *task, struct klo_value *value)
{
	struct klo_context *context = &task->context;
	u64 slot;
	u8 kind;

	if (!context->sp || context->sp > KLO_CONTEXT_SLOTS)
		return task_fail(task, ERROR_INVALID, "there is nothing on the context to pop");
	slot = context->stack[--context->sp];
	kind = context->stack_kinds[context->sp];
	context->stack_kinds[context->sp] = KLO_KIND_SENTINEL;
	if (!kind_is_valid(kind) || (kind_is_counted(kind) && !slot && !kind_is_nullable(kind)))
		return task_fail(task, ERROR_INVALID, "the slot of the kind %s (%u) holds no value",
				 kind_name(kind), kind);
	if (kind_is_counted(kind) && slot)
		return value_give(task, object_value_type(task, (void *)slot), slot, value);
	if (value)
		*value = kind_is_counted(kind) ? klo_null() :
						 klo_scalar(kind, slot_to_int(kind, slot));
	return 0;
}

int klo_context_pop(struct klo_context *context, struct klo_value *value)
{
	struct klo_task *task = task_of(context);

	return API_CALL(task, pop(task, value));
}

int klo_call_value(struct klo_context *context)
{
	struct klo_task *task = task_of(context);

	return API_WAIT(task, context_call(task));
}
