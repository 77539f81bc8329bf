// SPDX-License-Identifier: MIT
/* C functions that closures and scripts call, and the making of native closures. */
#include <stdlib.h>
#include <string.h>

#include "api/cells.h"
#include "api/types.h"
#include "heap/alloc.h"
#include "run/native.h"
#include "sync/block.h"

__thread const struct native_scope *native_scope __attribute__((__tls_model__("initial-exec")));

typedef int native_body(struct klo_task *task, struct klo_frame *frame);

static void lend_all(const struct type_member *members, const u64 *slots, u32 count,
		     struct klo_value *values)
{
	for (u32 i = 0; i < count; i++)
		values[i] = klo__is_word(members[i].kind) ? klo_scalar(members[i].kind, slots[i]) :
							    value_lend(members[i].type, slots[i]);
}

/* A function may return an errno of its own, for which no error was set. */
static __cold int native_failed(struct klo_task *task, const struct native *native, int status)
{
	if (task->error.code != ERROR_NONE)
		return task_errno(task);
	return task_fail(task, ERROR_FAILED, "'%s' returned %d (%s)", native->name, status,
			 strerrordesc_np(-status) ?: "no errno");
}

static __cold int native_left_open(struct klo_task *task, const struct native *native, int status,
				   u32 depth)
{
	block_unwind(task, depth);
	return status ?:
			task_fail(
				task, ERROR_INVALID,
				"'%s' returned with a lock held, and its changes under it were undone",
				native->name);
}

static int take_result(struct klo_task *task, const struct native *native, struct klo_value value,
		       u64 *result)
{
	const struct type_variant *signature = native->signature->variants;
	int err = value_import_owned(task, signature->members[signature->member_count - 1].type,
				     value, result);

	if (unlikely(err))
		return task_fail(task, task->error.code, "the result of '%s': %s", native->name,
				 task->error.message);
	return 0;
}

static inline int call_parked(struct klo_task *task, const struct native *native,
			      struct klo_frame *frame)
{
	int status;

	api_leave(task, 0);
	status = ((native_body *)native->function)(task, frame);
	api_resume(task);
	return status;
}

static void withdraw_stack(void *task)
{
	proxy_withdraw(task);
}

/* The frames stay in the proxy's sight, so it must be off them before the thread exits. */
static noinline int call_with_proxy(struct klo_task *task, const struct native *native,
				    struct klo_frame *frame)
{
	int status;

	pthread_cleanup_push(withdraw_stack, task);
	status = call_parked(task, native, frame);
	pthread_cleanup_pop(false);
	return status;
}

static int run_body(struct klo_task *task, const struct native *native, struct klo_frame *frame,
		    u64 *result)
{
	const struct native_scope scope = { native_scope, task, block_depth(task) };
	struct roots_floor floor;
	int status;

	if (unlikely(task->error.code != ERROR_NONE))
		task_error_clear(task);
	native_scope = &scope;
	if (unlikely(task_wants_proxy(task)) && proxy_is_ready(task)) {
		status = call_with_proxy(task, native, frame);
	} else {
		roots_freeze(task, &floor);
		status = call_parked(task, native, frame);
		roots_thaw(task, &floor);
	}
	native_scope = scope.outer;

	if (unlikely(status))
		status = native_failed(task, native, status);
	if (unlikely(klo__thread.announcement != &sync_of(task)->announced))
		api_select(task);
	if (unlikely(block_depth(task) != scope.depth || sync_of(task)->announced))
		status = native_left_open(task, native, status, scope.depth);
	if (likely(!status))
		status = take_result(task, native, frame->result, result);
	if (value_form(frame->result) == KLO__HELD &&
	    (!status || value_is_good(task, frame->result)))
		value_drop(task, frame->result);
	return status;
}

static int call_native(struct klo_task *task, const struct native *native, struct closure *closure,
		       const u64 *args, u64 *result)
{
	const struct type_variant *signature = native->signature->variants;
	const struct klo_type *captures = closure ? object_type(task, closure) : NULL;
	u32 capture_count = captures ? captures->variants->member_count : 0;
	u32 arity = signature->member_count - 1;
	struct klo_value values[arity + capture_count + 1];
	struct klo_frame frame = { values, values + arity, native->data, klo_null() };

	if (unlikely((capture_count ? captures : NULL) != native->captures))
		return task_fail(
			task, ERROR_TYPE_MISMATCH,
			"'%s' is registered in this process with other captures than it was called with",
			native->name);
	/* A script that recurses only through an `extern fn` has no poll of its own. */
	if (unlikely(!closure && task_check(task)))
		return task_errno(task);
	lend_all(signature->members, args, arity, values);
	if (capture_count)
		lend_all(captures->variants->members, closure->captures, capture_count,
			 values + arity);
	return run_body(task, native, &frame, result);
}

static int parse_as(struct klo_task *task, const char *text, enum type_form form,
		    const struct klo_type **type)
{
	*type = type_from_text(task, text);
	if (!*type)
		return task_errno(task);
	if ((*type)->form != form)
		return task_fail(task, ERROR_TYPE_MISMATCH, "`%s` is not %s", text,
				 form == TYPE_FUNCTION ?
					 "a signature, such as fn(int) -> bool" :
					 "a list of captures, such as |limit: int|");
	if ((*type)->is_async)
		return task_fail(
			task, ERROR_TYPE_MISMATCH,
			"a native function cannot be async; give its closure to klo_spawn()");
	if ((*type)->variants->member_count - (form == TYPE_FUNCTION) > API_VALUES_MAX)
		return task_fail(
			task, ERROR_LIMIT,
			"a native function has at most %d parameters, and as many captures",
			API_VALUES_MAX);
	return 0;
}

static int register_native(struct klo_task *task, const struct klo_native *given,
			   const struct klo_function **function)
{
	struct native native = { .call = call_native,
				 .function = given->function,
				 .data = given->data,
				 .name = given->name };
	const struct function *made;
	int err;

	if (!given->name || !given->function || !given->signature)
		return task_fail(task, ERROR_INVALID,
				 "a native function needs a name, a signature and a function");
	err = parse_as(task, given->signature, TYPE_FUNCTION, &native.signature);
	if (!err && given->captures)
		err = parse_as(task, given->captures, TYPE_CAPTURES, &native.captures);
	if (err)
		return err;
	if (native.captures && !native.captures->variants->member_count)
		native.captures = NULL;
	if (function) {
		made = native_function(task, native.name, native.signature, native.captures);
		if (!made)
			return task_errno(task);
		*function = (const struct klo_function *)made;
	}
	return native_register(task, &native);
}

int klo_register(struct klo_task *task, const struct klo_native *native,
		 const struct klo_function **function)
{
	return API_CALL(task, register_native(task, native, function));
}

int klo_fail(struct klo_task *task, const char *format, ...)
{
	va_list args;
	int err = api_check_owner(task);

	va_start(args, format);
	if (!err)
		err = task_vfail(task, ERROR_FAILED, format, args);
	va_end(args);
	return err;
}

static int make_closure(struct klo_task *task, const struct function *function,
			const struct klo_value *captures, size_t count, struct klo_value *value)
{
	struct closure *closure;
	OPERAND(task, fresh);
	u32 wanted;

	if (!function)
		return task_fail(task, ERROR_INVALID, "the function is NULL");
	wanted = function->closure ? 0 : function->captures->variants->member_count;
	if (count != wanted)
		return task_fail(task, ERROR_TYPE_MISMATCH, "'%s' takes %u captures, not %zu",
				 function->name, wanted, count);
	if (function->closure)
		return value_give_new(task, function->signature, function->closure, value);
	closure = object_new(task, function->captures, 0, sizeof(*closure) + count * sizeof(u64));
	if (!closure)
		return task_errno(task);
	*closure = (struct closure){ .code = function->code };
	memset(closure->captures, 0, count * sizeof(u64));
	fresh.made = closure;
	return value_import_members(task, function->captures->variants, captures, closure->captures) ?:
		       value_give_new(task, function->signature, operand_take(&fresh), value);
}

int klo_closure_new(struct klo_task *task, const struct klo_function *function,
		    const struct klo_value *captures, size_t count, struct klo_value *closure)
{
	return API_CALL(task, make_closure(task, (const struct function *)function, captures, count,
					   closure));
}
