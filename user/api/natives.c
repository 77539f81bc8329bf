// SPDX-License-Identifier: MIT
/* C functions that closures and scripts call, and the making of native closures. */
#include <stdlib.h>
#include <string.h>

#include "api/natives.h"
#include "api/types.h"
#include "api/value.h"
#include "base/catch.h"
#include "heap/alloc.h"
#include "sync/block.h"

#define FEW_VALUES 16
#define EXCEPTION_TEXT_SIZE 1024

static inline void lend_all(const struct type_member *members, const u64 *slots, u32 count,
			    struct klo_value *values)
{
	for (u32 i = 0; i < count; i++)
		values[i] = klo__is_word(members[i].kind) ? klo_scalar(members[i].kind, slots[i]) :
							    value_lend(members[i].type, slots[i]);
}

/* A function may return an errno of its own, perhaps after an error that it dealt with. */
static __cold int native_failed(struct klo_task *task, const struct native *native, int status)
{
	const enum error_code code = task->error.code;

	if (code != ERROR_NONE && (status == error_errno(code) || code == ERROR_CANCELLED ||
				   code == ERROR_EXIT || code == ERROR_FAILED))
		return task_errno(task);
	return task_fail(task, ERROR_FAILED, "'%s' returned %d (%s)%s%s", native->name, status,
			 strerrordesc_np(-status) ?: "no errno",
			 code == ERROR_NONE ? "" : "; its last error was: ", task->error.message);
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

static noinline __cold int native_threw(struct klo_task *task, const struct native *native,
					struct _Unwind_Exception *exception)
{
	char text[EXCEPTION_TEXT_SIZE];

	exception_end(exception, text, sizeof(text));
	return task_fail(task, ERROR_FAILED, "'%s' threw %s", native->name, text);
}

/* With the task parked. @record is a field of its struct native_calls. Gives the function's status. */
static __always_inline int run_body(struct klo_task *task, const struct native *native,
				    struct klo_frame *frame, u32 *record)
{
	struct outcome outcome;

	if (unlikely(task->error.code != ERROR_NONE))
		task_error_clear(task);
	*record = block_depth(task) + 1;
	outcome = catch_exception(task, frame, native->function);
	return unlikely(outcome.exception) ? native_threw(task, native, outcome.exception) :
					     outcome.status;
}

static inline int call_parked(struct klo_task *task, const struct native *native,
			      struct klo_frame *frame)
{
	struct native_calls *calls = &call_task(task)->native_calls;
	const u32 outer = calls->innermost;
	int status;

	api_leave(task, 0);
	status = run_body(task, native, frame, &calls->innermost);
	calls->innermost = outer;
	api_resume(task);
	return status;
}

/* The frames stay in the proxy's sight, and the function may end its thread. */
static noinline int call_with_proxy(struct klo_task *task, const struct native *native,
				    struct klo_frame *frame)
{
	int status;

	pthread_cleanup_push(proxy_withdraw_at_exit, task);
	status = call_parked(task, native, frame);
	pthread_cleanup_pop(false);
	return status;
}

static inline bool locks_are_as_before(const struct klo_task *task, u32 depth)
{
	return block_depth(task) == depth && !sync_of(task)->announced;
}

/* With the task running again. */
static inline int settle(struct klo_task *task, const struct native *native, int status, u32 depth,
			 struct klo_value value, u64 *result)
{
	if (unlikely(status))
		status = native_failed(task, native, status);
	if (unlikely(klo__thread.announcement != &sync_of(task)->announced))
		api_select(task);
	if (unlikely(!locks_are_as_before(task, depth)))
		status = native_left_open(task, native, status, depth);
	if (likely(!status))
		status = take_result(task, native, value, result);
	if (value_form(value) == KLO__HELD && (!status || value_is_good(task, value)))
		value_drop(task, value);
	return status;
}

static int run_parked(struct klo_task *task, const struct native *native, struct klo_frame *frame,
		      u64 *result)
{
	const u32 depth = block_depth(task);
	struct roots_floor floor;
	int status;

	if (unlikely(task_wants_proxy(task)) && proxy_is_ready(task)) {
		status = call_with_proxy(task, native, frame);
	} else {
		roots_freeze(task, &floor);
		status = call_parked(task, native, frame);
		roots_thaw(task, &floor);
	}
	return settle(task, native, status, depth, frame->result, result);
}

static const struct klo_type *captures_of(const struct klo_task *task,
					  const struct closure *closure)
{
	const struct klo_type *captures = closure ? object_type(task, closure) : NULL;

	return captures && captures->variants->member_count ? captures : NULL;
}

static __cold int fail_captures(struct klo_task *task, const struct native *native,
				const struct klo_type *captures)
{
	if (!captures || !native->captures)
		return task_fail(
			task, ERROR_TYPE_MISMATCH,
			"'%s' is registered in this process %s captures, but was called %s them",
			native->name, captures ? "without" : "with", captures ? "with" : "without");
	return task_fail_mismatch(
		task, native->captures, captures,
		"'%s' is registered in this process for a %s, but was called as a %s", native->name,
		native->captures->name, captures->name);
}

static int call_native(struct klo_task *task, const struct native *native, struct closure *closure,
		       const u64 *args, u64 *result)
{
	const struct type_variant *signature = native->signature->variants;
	const struct klo_type *captures = captures_of(task, closure);
	u32 capture_count = captures ? captures->variants->member_count : 0;
	u32 arity = signature->member_count - 1;
	struct klo_value values[arity + capture_count + 1];
	struct klo_frame frame = { values, values + arity, native->data, klo_null() };

	if (unlikely(captures != native->captures))
		return fail_captures(task, native, captures);
	/* A script that recurses only through an `extern fn` has no poll of its own. */
	if (unlikely(!closure && task_check(task)))
		return task_errno(task);
	lend_all(signature->members, args, arity, values);
	if (capture_count)
		lend_all(captures->variants->members, closure->captures, capture_count,
			 values + arity);
	return run_parked(task, native, &frame, result);
}

struct native_binding native_bind(struct klo_task *task, const struct closure *closure)
{
	const struct function *function = code_function(task, closure->code);
	const struct type_variant *signature = function->signature->variants;
	const struct klo_type *captures = captures_of(task, closure);
	struct native_binding binding = {
		.parameters = signature->members,
		.captures = captures ? captures->variants->members : NULL,
		.arity = signature->member_count - 1,
		.capture_count = captures ? captures->variants->member_count : 0,
		.result_kind = signature->members[signature->member_count - 1].kind,
	};

	if (function->body == BODY_NATIVE)
		binding.native = native_find(task, function->name, function->signature);
	if (binding.native && (binding.native->captures != captures ||
			       binding.arity + binding.capture_count > FEW_VALUES))
		binding.native = NULL;
	return binding;
}

static noinline int settle_invoked(struct klo_task *task, const struct native_binding *binding,
				   int status, u32 depth, struct klo_value value,
				   struct klo_value *result)
{
	const u32 later = call_task(task)->native_calls.innermost;
	u64 slot = 0;

	/*
	 * Another coroutine has begun a call since, and is still in it. That call's blocks are not
	 * this one's to undo, and neither is any block around them.
	 */
	if (unlikely(later)) {
		if (!status && later - 1 > depth)
			status = klo_fail(
				task,
				"'%s' returned with a lock held, inside which another coroutine has begun a call",
				binding->native->name);
		depth = block_depth(task);
	}
	api_resume(task);
	return api_leave(task, settle(task, binding->native, status, depth, value, &slot) ?:
				       value_give(task, binding->parameters[binding->arity].type,
						  slot, result));
}

int native_invoke(struct klo_task *task, const struct native_binding *binding,
		  const struct closure *closure, const u64 *args, struct klo_value *result)
{
	/* The function may unbind its own callable. */
	const struct native_binding bound = *binding;
	struct klo_value values[FEW_VALUES];
	struct klo_frame frame = { values, values + bound.arity, bound.native->data, klo_null() };
	const u32 depth = block_depth(task);
	int status;

	lend_all(bound.parameters, args, bound.arity, values);
	lend_all(bound.captures, closure->captures, bound.capture_count, values + bound.arity);
	status = run_body(task, bound.native, &frame, &call_task(task)->native_calls.direct);
	call_task(task)->native_calls.direct = 0;
	if (unlikely(status || !result || !locks_are_as_before(task, depth) ||
		     frame.result.ticket != bound.result_kind || !value_is_slot(frame.result)))
		return settle_invoked(task, &bound, status, depth, frame.result, result);
	*result = klo_scalar(bound.result_kind, frame.result.bits);
	return 0;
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

/*
 * A struct klo_function is a struct native. One that a child has inherited needs code of the child's
 * own, since the parent's goes with the parent.
 */
static const struct function *code_of(struct klo_task *task, struct native *native)
{
	const struct function *code;

	if (likely(load_acquire(&native->code_owner) == klo__thread.cookie))
		return load_relaxed(&native->code);
	if (type_expect(task, native->signature, KLO_KIND_CLOSURE))
		return NULL;
	code = native_function(task, native->name, native->signature, native->captures);
	if (code) {
		store_relaxed(&native->code, code);
		store_release(&native->code_owner,
			      klo__thread.cookie); /* pairs with the load above */
	}
	return code;
}

static int register_native(struct klo_task *task, const struct klo_native *given,
			   const struct klo_function **function)
{
	struct native native = { .call = call_native };
	int err;

	if (!given || !given->name || !given->function || !given->signature)
		return task_fail(task, ERROR_INVALID,
				 "a native function needs a name, a signature and a function");
	native.function = given->function;
	native.data = given->data;
	native.name = given->name;
	err = parse_as(task, given->signature, TYPE_FUNCTION, &native.signature);
	if (!err && given->captures)
		err = parse_as(task, given->captures, TYPE_CAPTURES, &native.captures);
	if (err)
		return err;
	if (native.captures && !native.captures->variants->member_count)
		native.captures = NULL;
	if (function && !code_of(task, &native))
		return task_errno(task);
	err = native_register(task, &native);
	if (!err && function)
		*function = (const struct klo_function *)native_find(task, native.name,
								     native.signature);
	return err;
}

int klo_register(struct klo_task *task, const struct klo_native *native,
		 const struct klo_function **function)
{
	return API_CALL(task, register_native(task, native, function));
}

int klo_fail(struct klo_task *task, const char *format, ...)
{
	va_list args;
	int err = api_check_owner(task) ?: api_need(task, format, "the format");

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
		return task_errno(task);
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
	return API_MAKE(task, closure,
			api_need(task, function, "the function")			     ?:
				api_need_list(task, captures, count, "the list of captures") ?:
				make_closure(task, code_of(task, (struct native *)function),
					     captures, count, closure));
}
