// SPDX-License-Identifier: MIT
/*
 * Calls through the context's stack. The kind track alone says what each slot is: no slot is read
 * as a pointer unless its kind says that it is one.
 */
#include <stdio.h>

#include "run/layout.h"

/* Above the arguments lies their count, and below them the callee. */
#define FRAME_OVERHEAD 2

static void pop_to(struct klo_task *task, u64 base)
{
	struct klo_context *context = &task->context;

	while (context->sp > base) {
		u64 top = --context->sp;
		u8 kind = context->stack_kinds[top];

		context->stack_kinds[top] = KLO_KIND_SENTINEL;
		value_release(task, kind, context->stack[top]);
	}
}

static int fail_kind(struct klo_task *task, const char *what, u8 kind, const char *wanted)
{
	if (kind == KLO_KIND_SENTINEL)
		return task_fail(task, ERROR_TYPE_MISMATCH,
				 "%s is an unused slot: its kind is SENTINEL", what);
	if (!kind_is_valid(kind))
		return task_fail(task, ERROR_TYPE_MISMATCH, "%s has the unknown kind %u", what,
				 kind);
	return task_fail(task, ERROR_TYPE_MISMATCH, "%s has the kind %s, not %s", what,
			 kind_name(kind), wanted);
}

/* The count is a raw integer: any kind will do that does not say it is a pointer. */
static int find_frame(struct klo_task *task, u64 *base)
{
	const struct klo_context *context = &task->context;
	u64 count;
	u8 kind;

	*base = 0;
	if (!context->sp)
		return task_fail(task, ERROR_INVALID, "there is no call on the stack");
	count = context->stack[context->sp - 1];
	kind = context->stack_kinds[context->sp - 1];
	if (kind_is_counted(kind))
		return fail_kind(task, "the argument count", kind, "an integer");
	if (context->sp < FRAME_OVERHEAD || count > context->sp - FRAME_OVERHEAD)
		return task_fail(task, ERROR_INVALID,
				 "the argument count is %llu, but the stack holds %llu slots",
				 (unsigned long long)count, context->sp);
	*base = context->sp - FRAME_OVERHEAD - count;
	return 0;
}

/* A bare id gives way to its function's closure, which keeps the module alive during the call. */
static int resolve_callee(struct klo_task *task, u64 *slot, u8 *kind)
{
	const struct function *function;

	if (*kind == KLO_KIND_CLOSURE)
		return *slot ? 0 : task_fail(task, ERROR_NULL, "the callee is null");
	if (*kind != KLO_KIND_UINT64)
		return fail_kind(task, "the callee", *kind, "a closure or a function id");
	function = code_function_by_id(task, *slot);
	if (!function)
		return task_fail(task, ERROR_NOT_FOUND,
				 "there is no function with the id %llu, or it has been freed",
				 (unsigned long long)*slot);
	if (!function->closure)
		return task_fail(task, ERROR_TYPE_MISMATCH,
				 "'%s' has captures, so it cannot be called by its id",
				 function->name);
	*slot = (u64)function->closure;
	*kind = KLO_KIND_CLOSURE;
	return 0;
}

/* The kind has vouched for the pointer. It cannot tell one struct or one array from another. */
static const struct klo_type *type_of(struct klo_task *task, const void *object)
{
	const struct klo_type *type = object_type(task, object);

	if (type->form == TYPE_CAPTURES)
		return code_function(task, ((const struct closure *)object)->code)->signature;
	return type;
}

static int check_argument(struct klo_task *task, const struct function *function, u32 index,
			  u8 kind, u64 *slot)
{
	const struct type_member *parameter = &function->signature->variants[0].members[index];
	const struct klo_type *wanted = parameter->type, *found;
	char what[96];

	if (likely(kind == wanted->kind && !parameter->is_inout)) {
		if (!kind_is_counted(kind)) {
			*slot = slot_from_int(kind, (s64)*slot);
			return 0;
		}
		if (!*slot && kind_is_nullable(kind))
			return 0;
		if (kind_is_nullable(kind) && !kind_needs_box(type_member(wanted, 0)->kind))
			wanted = type_member(wanted, 0);
		if (*slot && type_of(task, (void *)*slot) == wanted)
			return 0;
	}
	snprintf(what, sizeof(what), "argument %u of '%.64s'", index + 1, function->name);
	if (parameter->is_inout)
		return task_fail(task, ERROR_TYPE_MISMATCH, "%s is inout", what);
	if (kind != parameter->type->kind)
		return fail_kind(task, what, kind, parameter->type->name);
	if (!*slot)
		return task_fail(task, ERROR_NULL, "%s is null", what);
	found = type_of(task, (void *)*slot);
	return task_fail_mismatch(task, wanted, found, "%s is a %s, not a %s", what, found->name,
				  parameter->type->name);
}

static int check_and_call(struct klo_task *task, u64 base, u64 *result, u8 *result_kind)
{
	u64 *slots = (u64 *)task->context.stack + base,
	    count = task->context.sp - base - FRAME_OVERHEAD;
	u8 *kinds = task->context.stack_kinds + base;
	const struct function *function;
	int err = resolve_callee(task, slots, kinds);
	u32 arity;

	if (err)
		return err;
	function = code_function(task, ((struct closure *)slots[0])->code);
	arity = function->signature->variants[0].member_count - 1;
	if (count != arity)
		return task_fail(task, ERROR_TYPE_MISMATCH,
				 "wrong arity: '%s' takes %u argument%s, not %llu", function->name,
				 arity, arity == 1 ? "" : "s", (unsigned long long)count);
	for (u32 i = 0; !err && i < arity; i++)
		err = check_argument(task, function, i, kinds[1 + i], &slots[1 + i]);
	*result_kind = function->signature->is_async ?
			       KLO_KIND_TASK :
			       type_member(function->signature, arity)->kind;
	return err ?: closure_call(task, (struct closure *)slots[0], slots + 1, result);
}

/* Where the count is unusable there is no telling where the frame starts, so all is popped. */
int context_call(struct klo_task *task)
{
	struct klo_context *context = &task->context;
	u64 base, result = 0;
	u8 kind = KLO_KIND_NULL;
	int err;

	if (context->sp > KLO_CONTEXT_SLOTS)
		return task_fail(task, ERROR_INVALID, "the stack pointer is beyond the %d slots",
				 KLO_CONTEXT_SLOTS);
	err = find_frame(task, &base) ?: check_and_call(task, base, &result, &kind);
	pop_to(task, base);
	if (err)
		return err;
	context->stack[base] = result;
	context->stack_kinds[base] = kind;
	context->sp = base + 1;
	return 0;
}
