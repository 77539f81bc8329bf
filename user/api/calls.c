// SPDX-License-Identifier: MIT
/* Calling closures, and looking into them. */
#include <stdlib.h>

#include "api/natives.h"
#include "api/value.h"
#include "run/pure.h"
#include "run/run.h"

#define FEW_ARGUMENTS 8

struct callable {
	struct klo_callable public;
	struct native_binding binding;
};

/* Arguments in slot form, and the @count objects that had to be made for them. */
struct arguments {
	struct root_frame frame;
	u64 *slots;
	void **made;
	u32 count;
};

static void arguments_publish(struct klo_task *task, struct root_frame *frame)
{
	const struct arguments *arguments = container_of(frame, struct arguments, frame);

	for (u32 i = 0; i < arguments->count; i++)
		roots_add(task, arguments->made[i]);
}

static int arguments_read(struct klo_task *task, const struct function *function,
			  const struct klo_value *values, struct arguments *arguments)
{
	const struct type_variant *signature = function->signature->variants;

	for (u32 i = 0; i + 1 < signature->member_count; i++) {
		const struct type_member *parameter = &signature->members[i];
		int status = parameter->is_inout ?
				     task_fail(task, ERROR_TYPE_MISMATCH, "it is inout") :
				     value_import(task, parameter->type, values[i],
						  &arguments->slots[i]);

		if (unlikely(status < 0))
			return task_fail(task, task->error.code, "argument %u of '%s': %s", i + 1,
					 function->name, task->error.message);
		if (status == VALUE_MADE)
			arguments->made[arguments->count++] = (void *)arguments->slots[i];
	}
	return 0;
}

/* NULL, with the error set, if the type of an async function's job cannot be made. */
static const struct klo_type *result_type(struct klo_task *task, const struct klo_type *signature)
{
	const struct klo_type *result =
		type_member(signature, signature->variants->member_count - 1);

	return unlikely(signature->is_async) ? type_task(task, result) : result;
}

static inline const struct function *function_of(struct klo_task *task, struct klo_value value)
{
	const struct closure *closure = value_object(task, value, KLO_KIND_CLOSURE);

	return closure ? load_relaxed(&code_table(task)[closure->code]) : NULL;
}

static noinline int call_function(struct klo_task *task, const struct function *function,
				  struct klo_value closure, const struct klo_value *values,
				  size_t count, struct klo_value *result)
{
	u64 slots[count + 1], slot = 0;
	void *made[count + 1];
	struct arguments arguments = { .slots = slots, .made = made };
	const struct klo_type *type = result_type(task, function->signature);
	int err;

	if (unlikely(!type))
		return task_errno(task);
	root_frame_push(task, &arguments.frame, arguments_publish);
	err = arguments_read(task, function, values, &arguments) ?:
		      closure_call(task, (struct closure *)closure.bits, slots, &slot);
	root_frame_pop(task, &arguments.frame);
	for (u32 i = 0; i < arguments.count; i++)
		object_release(task, made[i]);
	return err ?: value_give(task, type, slot, result);
}

/* Copies the arguments, if there are few and each is its own slot. */
static inline bool arguments_are_slots(const struct type_member *parameters,
				       const struct klo_value *values, size_t count, u64 *slots)
{
	if (count > FEW_ARGUMENTS)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (values[i].ticket != parameters[i].kind || parameters[i].is_inout ||
		    !value_is_slot(values[i]))
			return false;
		slots[i] = values[i].bits;
	}
	return true;
}

static __always_inline int call(struct klo_task *task, struct klo_value closure,
				const struct klo_value *values, size_t count,
				struct klo_value *result)
{
	const struct function *function = function_of(task, closure);
	const struct type_member *members;
	u64 slots[FEW_ARGUMENTS], slot;
	u32 arity;

	if (unlikely(!function))
		return task_errno(task);
	arity = function->signature->variants->member_count - 1;
	if (unlikely(count != arity))
		return task_fail(task, ERROR_TYPE_MISMATCH,
				 "wrong arity: '%s' takes %u argument%s, not %zu", function->name,
				 arity, arity == 1 ? "" : "s", count);
	if (unlikely(api_need_list(task, values, count, "the list of arguments")))
		return -EINVAL;
	members = function->signature->variants->members;
	if (function->signature->is_async || !arguments_are_slots(members, values, count, slots))
		return call_function(task, function, closure, values, count, result);
	return closure_call(task, (struct closure *)closure.bits, slots, &slot) ?:
		       value_give(task, members[count].type, slot, result);
}

/*
 * Makes a well-formed call of a function that has a pure_entry, with the task still parked. Returns
 * false, having done nothing, for any other call, and for one that would fail.
 */
static inline bool call_purely(struct klo_task *task, struct klo_value value,
			       const struct klo_value *args, size_t count, struct klo_value *result)
{
	struct closure *closure = (struct closure *)value.bits;
	const struct type_variant *signature;
	const struct function *function;
	u64 slots[FEW_ARGUMENTS], slot;
	pure_entry *entry;
	u8 kind;

	if (!api_is_ready(task) || !klo__is_good(value, KLO_KIND_CLOSURE))
		return false;
	function = load_relaxed(&code_table(task)[closure->code]);
	entry = compiled_pure_entry(task, function);
	if (!entry)
		return false;
	signature = function->signature->variants;
	if (count + 1 != signature->member_count || (count && !args) || !result ||
	    function->signature->is_async || task_is_cancelled(task))
		return false;
	kind = signature->members[count].kind;
	if ((!klo__is_word(kind) && kind != KLO_KIND_BOOL) ||
	    !arguments_are_slots(signature->members, args, count, slots) ||
	    entry(task, closure, slots, &slot))
		return false;
	*result = klo_scalar(kind, slot);
	return true;
}

static noinline int call_running(struct klo_task *task, struct klo_value closure,
				 const struct klo_value *args, size_t count,
				 struct klo_value *result)
{
	return API_WAIT(task, call(task, closure, args, count, result));
}

int klo_call(struct klo_task *task, struct klo_value closure, const struct klo_value *args,
	     size_t count, struct klo_value *result)
{
	if (call_purely(task, closure, args, count, result))
		return 0;
	return call_running(task, closure, args, count, result);
}

/* A task that is cancelled for another reason too stays cancelled, and its error says that. */
static int call_timed(struct klo_task *task, struct klo_value closure, const struct klo_value *args,
		      size_t count, struct klo_value *result, u64 timeout_ns)
{
	u64 outer;
	int err = deadline_begin(task, api_deadline(timeout_ns), &outer);

	if (err)
		return err;
	err = call(task, closure, args, count, result);
	if (deadline_end(task, outer) && err == -ECANCELED)
		return task_error_reword(task, ERROR_TIMED_OUT, "the call's time-out passed");
	return err;
}

int klo_call_timed(struct klo_task *task, struct klo_value closure, const struct klo_value *args,
		   size_t count, struct klo_value *result, uint64_t timeout_ns)
{
	return API_WAIT(task, call_timed(task, closure, args, count, result, timeout_ns));
}

/* C has no way to make the slot of a T?, or an address that the callee may change. */
static int check_bindable(struct klo_task *task, struct klo_value closure,
			  const struct klo_type *signature)
{
	if (value_type(task, closure) != signature)
		return value_fail_mismatch(task, signature, closure);
	for (u32 i = 0; i + 1 < signature->variants->member_count; i++) {
		const struct type_member *parameter = &signature->variants->members[i];

		if (parameter->is_inout || kind_is_nullable(parameter->kind))
			return task_fail(
				task, ERROR_TYPE_MISMATCH,
				"parameter %u of %s is nullable or inout, so it cannot be bound",
				i + 1, signature->name);
	}
	return 0;
}

static int bind_closure(struct klo_task *task, struct klo_value closure,
			const struct klo_type *signature, struct klo_callable **callable)
{
	struct klo_callable bound = { .result = result_type(task, signature),
				      .arity = signature->variants->member_count - 1 };
	struct callable *fresh;
	int err;
	u8 kind;

	if (!bound.result)
		return task_errno(task);
	kind = bound.result->kind;
	fresh = malloc(sizeof(*fresh));
	if (!fresh)
		return task_fail_private_memory(task);
	/* A pure entry's result goes to C as it is, so it must need no share and no sign. */
	if (!kind_is_counted(kind) && (!kind_is_signed(kind) || kind_width(kind) == sizeof(u64))) {
		bound.pure = (__typeof__(bound.pure))closure_pure_entry(task, (void *)closure.bits);
		bound.ticket = value_lend(bound.result, 0).ticket;
	}
	object_retain((void *)closure.bits);
	err = value_give(task, signature, closure.bits, &bound.closure);
	if (err) {
		free(fresh);
		return err;
	}
	*fresh = (struct callable){ bound, native_bind(task, (struct closure *)closure.bits) };
	*callable = &fresh->public;
	return 0;
}

int klo_bind(struct klo_task *task, struct klo_value closure, const struct klo_type *signature,
	     struct klo_callable **callable)
{
	return API_MAKE(task, callable,
			type_expect(task, signature, KLO_KIND_CLOSURE)	 ?:
				check_bindable(task, closure, signature) ?:
				bind_closure(task, closure, signature, callable));
}

static inline int invoke(struct klo_task *task, const struct klo_callable *callable,
			 const u64 *args, struct klo_value *result)
{
	struct closure *closure = value_object(task, callable->closure, KLO_KIND_CLOSURE);
	const struct klo_type *type = callable->result;
	u64 slot;

	if (unlikely(!closure))
		return task_errno(task);
	return closure_call(task, closure, args, &slot) ?: value_give(task, type, slot, result);
}

static noinline int invoke_call(struct klo_task *task, const struct klo_callable *callable,
				const u64 *args, struct klo_value *result)
{
	return API_WAIT(
		task, api_need(task, callable, "the callable")					  ?:
			      api_need_list(task, args, callable->arity, "the list of arguments") ?:
			      invoke(task, callable, args, result));
}

int klo__invoke(struct klo_task *task, const struct klo_callable *callable, const uint64_t *args,
		struct klo_value *result)
{
	const struct callable *bound = (const struct callable *)callable;

	if (callable && bound->binding.native && (args || !callable->arity) && api_is_ready(task) &&
	    !native_is_open(task) && !task_is_cancelled(task) &&
	    klo__is_good(callable->closure, KLO_KIND_CLOSURE))
		return native_invoke(task, &bound->binding,
				     (struct closure *)callable->closure.bits, args, result);
	return invoke_call(task, callable, args, result);
}

int klo_unbind(struct klo_task *task, struct klo_callable *callable)
{
	int err = callable ? klo_release(task, callable->closure) : 0;

	if (!err)
		free(callable);
	return err;
}

static u32 capture_count(const struct function *function)
{
	return function->closure ? 0 : function->captures->variants->member_count;
}

int klo_closure_inspect(struct klo_task *task, struct klo_value closure,
			struct klo_closure_info *info)
{
	const struct function *function;
	int err = api_check(task) ?: api_need_place(task, info);

	static_assert((int)KLO_BODY_LINEAR == BODY_LINEAR && (int)KLO_BODY_TREE == BODY_TREE &&
			      (int)KLO_BODY_NATIVE == BODY_NATIVE,
		      "the public names have the internal values");
	if (err)
		return err;
	function = function_of(task, closure);
	if (!function)
		return task_errno(task);
	*info = (struct klo_closure_info){
		.name = function->name,
		.module = function->module->name,
		.function_id = function->id,
		.body = (enum klo_body)function->body,
		.arity = function->signature->variants->member_count - 1,
		.capture_count = capture_count(function),
		.is_async = function->is_async,
	};
	return 0;
}

static int read_capture(struct klo_task *task, struct klo_value closure, unsigned int index,
			const char **name, struct klo_value *value)
{
	const struct function *function = function_of(task, closure);
	const struct type_member *capture;
	u64 slot;

	if (!function)
		return task_errno(task);
	if (index >= capture_count(function))
		return task_fail_index(task, index, capture_count(function));
	capture = &function->captures->variants->members[index];
	slot = ((const struct closure *)closure.bits)->captures[index];
	if (name)
		*name = capture->name;
	value_retain(capture->kind, slot);
	return value_give(task, capture->type, slot, value);
}

int klo_capture(struct klo_task *task, struct klo_value closure, unsigned int index,
		const char **name, struct klo_value *value)
{
	return API_CALL(task, read_capture(task, closure, index, name, value));
}
