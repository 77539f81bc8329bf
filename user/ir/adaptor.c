// SPDX-License-Identifier: MIT
#include "ir/adaptor.h"

#include "base/debug.h"
#include "ir/opt/opt.h"
#include "ir/shape.h"
#include "ir/support.h"
#include "value/place.h"

#define SLOT_ADAPTOR_PARAMS 3
#define BUSY_CALLS_OFFSET offsetof(struct klo_task, busy_calls)

static struct ir_builder begin(struct arena *arena, const struct function *function,
			       const char *role)
{
	struct ir_function *fn =
		ir_function_new(arena, role ? arena_printf(arena, "%s (%s)", function->name, role) :
					      function->name);

	fn->module = function->module;
	return (struct ir_builder){ fn, ir_block_new(fn), NULL, 0 };
}

static struct ir_value call_body(struct ir_builder *b, const struct function *function, u32 body,
				 struct ir_ins *closure, const struct ir_value *params)
{
	ir_values args = {};
	struct ir_ins *call;

	if (ir_takes_closure(function))
		vec_push(b->fn->arena, &args, closure);
	for (u32 i = 0; i < signature_arity(function->signature); i++)
		ir_push_parts(b->fn, &args, params[i]);
	call = ir_emit_args(b, IR_CALL_BODY, IR_VOID, args.count, args.items);
	call->imm = body;
	call->of.function = function;
	call->flags = body == function->index ? 0 : IR_STAYS;
	return ir_take_results(b, call, signature_result(function->signature));
}

static bool may_be_logged(const struct function *function, u32 index)
{
	const struct type_member *parameter = &function->signature->variants[0].members[index];

	return parameter->is_inout && ir_inout_is_logged(parameter->type);
}

/* inout_argument(), in line. */
static struct ir_value open_inout(struct ir_builder *b, struct ir_ins *argument)
{
	struct ir_block *plain = ir_side_block(b, false);
	struct ir_value words = { .count = sizeof(struct logged_inout) / sizeof(u64) };
	struct ir_join join = {};

	ir_require(b, IR_NE, ir_binary_imm(b, IR_AND, argument, LOGGED_INOUT_TAG), ir_int(b, 0),
		   plain);
	for (u32 i = 0; i < words.count; i++)
		words.parts[i] = ir_load(b, IR_INT, IR_W64,
					 ir_binary_imm(b, IR_XOR, argument, LOGGED_INOUT_TAG),
					 i * sizeof(u64));
	ir_join_from(b, &join, words);
	b->block = plain;
	return ir_join_last(
		b, &join,
		(struct ir_value){ words.count, { argument, ir_int(b, 0), ir_int(b, 0) } });
}

/* A closure's caller cannot name the logging form, so the tags of its arguments choose that. */
static void call_logging_form_if_tagged(struct ir_builder *b, const struct function *function,
					struct ir_ins *closure, const struct ir_value *params)
{
	const u32 body = ir_body_of(function->module, function->index)->logging_form;
	const u32 arity = signature_arity(function->signature);
	struct ir_value *opened, result;
	struct ir_ins *all = ir_int(b, 0);
	struct ir_block *plain;

	if (!body)
		return;
	for (u32 i = 0; i < arity; i++)
		if (may_be_logged(function, i))
			all = ir_binary(b, IR_OR, all, params[i].parts[0]);
	plain = ir_side_block(b, false);
	ir_require(b, IR_NE, ir_binary_imm(b, IR_AND, all, LOGGED_INOUT_TAG), ir_int(b, 0), plain);
	opened = arena_array(b->fn->arena, struct ir_value, arity);
	for (u32 i = 0; i < arity; i++)
		opened[i] =
			may_be_logged(function, i) ? open_inout(b, params[i].parts[0]) : params[i];
	result = call_body(b, function, body, closure, opened);
	ir_emit_args(b, IR_RETURN, IR_VOID, result.count, result.parts);
	b->block = plain;
}

struct ir_value ir_call_engine(struct ir_builder *b, u32 support_call,
			       const struct klo_type *signature, struct ir_ins *closure,
			       const struct ir_value *params)
{
	const struct klo_type *result = signature_result(signature);
	u32 arity = signature_arity(signature);
	struct ir_ins *array = ir_frame(b->fn, (arity + 1) * sizeof(u64));
	struct ir_ins **slots = arena_array(b->fn->arena, struct ir_ins *, arity), *call, *slot;

	for (u32 i = 0; i < arity; i++) {
		slots[i] = ir_to_slot(b, type_member(signature, i), params[i]);
		ir_store(b, IR_W64, array, i * sizeof(u64), slots[i]);
	}
	call = ir_emit(b, IR_BUILTIN, IR_VOID, closure, array);
	call->imm = support_call;
	call->flags = IR_REENTERS;
	slot = ir_take_result(b, call, 0, ir_slot_type(result));
	slot->flags = IR_NULLABLE;
	ir_emit_args(b, IR_KEEP, IR_VOID, arity, slots);
	return ir_from_slot(b, result, slot);
}

void ir_end_busy_period(struct ir_builder *b)
{
	ir_store(b, IR_U32, b->fn->task, BUSY_CALLS_OFFSET, ir_int(b, 0));
}

static void count_call(struct ir_builder *b, struct ir_ins *closure, sample_fn *sample)
{
	struct ir_block *done = ir_side_block(b, false), *is_due = ir_side_block(b, true);
	struct ir_ins *calls = ir_binary_imm(
		b, IR_ADD, ir_load(b, IR_INT, IR_U32, b->fn->task, BUSY_CALLS_OFFSET), 1);
	s64 mask = debug_enabled("specialise") ? 0 : SAMPLED_CALLS - 1;

	ir_store(b, IR_U32, b->fn->task, BUSY_CALLS_OFFSET, calls);
	ir_branch(b, IR_NE, ir_binary_imm(b, IR_AND, calls, mask), ir_int(b, 0), done, is_due);
	b->block = is_due;
	ir_emit(b, IR_CALL_C, IR_VOID, b->fn->task, closure)->imm = (s64)sample;
	ir_jump(b, done);
	b->block = done;
}

static void follow_convention(struct ir_function *fn, const struct function *function)
{
	const struct ir_body *body = ir_body_of(function->module, function->index);

	ir_own_params(fn->blocks.items[0], body->closure_owned);
	if (body->closure_returns_parts)
		fn->parted_result = signature_result(function->signature);
}

static struct ir_function *adapt(struct arena *arena, const struct function *function,
				 const char *role, const struct closure *only,
				 const struct closure_pattern *pattern, sample_fn *sample)
{
	const struct klo_type *signature = function->signature;
	struct ir_value *params = arena_array(arena, struct ir_value, signature_arity(signature));
	struct ir_builder b = begin(arena, function, role);
	struct ir_ins *closure = ir_param(&b, IR_REF);
	struct ir_value result;

	for (u32 i = 0; i < signature_arity(signature); i++) {
		if (signature->variants[0].members[i].is_inout)
			params[i] = ir_single(ir_param(&b, IR_INT));
		else
			params[i] = ir_take_params(&b, type_member(signature, i));
	}
	ir_declare_results(b.fn, signature_result(signature));
	if (function->body == BODY_LINEAR)
		follow_convention(b.fn, function);
	closure->pattern = pattern;
	if (sample)
		count_call(&b, closure, sample);
	if (function->body == BODY_LINEAR) {
		closure = only ? ir_const(b.fn, IR_REF, (s64)only) : closure;
		call_logging_form_if_tagged(&b, function, closure, params);
		result = call_body(&b, function, function->index, closure, params);
	} else {
		result = ir_call_engine(&b, SUPPORT_FOREIGN, signature, closure, params);
	}
	ir_emit_args(&b, IR_RETURN, IR_VOID, result.count, result.parts);
	return b.fn;
}

struct ir_function *ir_closure_adaptor(struct arena *arena, const struct function *function,
				       const struct closure_pattern *pattern, sample_fn *sample)
{
	const struct ir_body *body = function->body == BODY_LINEAR ?
					     ir_body_of(function->module, function->index) :
					     NULL;

	if (body && body->calls_captures)
		return adapt(arena, function, pattern ? "by pattern" : NULL, NULL, pattern, sample);
	if (body && ir_takes_closure(function) && body->owned == body->closure_owned &&
	    body->returns_parts == body->closure_returns_parts && !body->logging_form)
		return NULL;
	return adapt(arena, function, NULL, NULL, NULL, NULL);
}

struct ir_function *ir_last_call_adaptor(struct arena *arena, const struct function *function)
{
	struct closure_pattern alone = { function, 0, 1 };
	struct ir_function *fn = adapt(arena, function, "last call", NULL,
				       arena_copy(arena, &alone, sizeof(alone)), NULL);

	fn->blocks.items[0]->first->flags |= IR_OWNED;
	return fn;
}

struct ir_function *ir_special_adaptor(struct arena *arena, const struct function *function,
				       const struct closure *closure)
{
	return adapt(arena, function, "specialised", closure, NULL, NULL);
}

struct ir_function *ir_bridge(struct arena *arena, struct module *module,
			      const struct klo_type *signature, bool is_last_call)
{
	const struct function any = {
		.body = BODY_NATIVE, .name = "bridge", .module = module, .signature = signature
	};
	struct ir_function *fn = adapt(arena, &any, NULL, NULL, NULL, NULL);

	if (is_last_call)
		fn->blocks.items[0]->first->flags |= IR_OWNED;
	return fn;
}

bool ir_suits_bridge(const struct function *function)
{
	const struct ir_body *body = function->body == BODY_LINEAR ?
					     ir_body_of(function->module, function->index) :
					     NULL;

	return !signature_has_inout(function->signature) &&
	       !(body && (body->closure_owned || body->closure_returns_parts));
}

struct ir_function *ir_osr_body(struct arena *arena, const struct osr_request *request,
				const struct closure_pattern *pattern)
{
	const struct module *module = request->function->module;
	struct ir_function *fn = ir_unpack(arena, module, request->body);
	u32 count = ir_body_of(module, request->body)->fixed_operands;

	fn->name = arena_printf(arena, "%s (hot loop)", fn->name);
	ir_for_each_ins_safe(ins, fn->blocks.items[0]) {
		u32 operand = ins->imm - 1;

		if (ins->op != IR_PARAM || operand >= count)
			continue;
		if (pattern)
			ins->pattern = pattern_of_capture(pattern, operand);
		else
			ir_replace(ins, ir_const(fn, ins->type, (s64)request->operands[operand]));
	}
	if (!pattern) {
		ir_analyze(fn);
		fn->frozen_classes = ir_untouched_classes(fn, NULL);
	}
	return fn;
}

struct ir_function *ir_slot_adaptor(struct arena *arena, const struct function *function)
{
	const struct klo_type *signature = function->signature;
	struct ir_value *params = arena_array(arena, struct ir_value, signature_arity(signature));
	struct ir_builder b = begin(arena, function, NULL);
	struct ir_ins *closure = ir_param(&b, IR_REF);
	struct ir_ins *slots = ir_param(&b, IR_INT);
	struct ir_ins *result = ir_param(&b, IR_INT), *slot;

	for (u32 i = 0; i < signature_arity(signature); i++) {
		const struct klo_type *type = type_member(signature, i);

		slot = ir_typed(ir_emit(&b, IR_SLOT_LOAD, ir_stored_type(type), slots), type);
		slot->imm = i * sizeof(u64);
		slot->flags |= IR_INTERIOR;
		params[i] = ir_from_stored(&b, type, slot, true);
	}
	slot = ir_to_slot(&b, signature_result(signature),
			  call_body(&b, function, function->index, closure, params));
	ir_emit(&b, IR_SLOT_INIT, IR_VOID, result, slot)->flags = IR_INTERIOR;
	ir_emit_args(&b, IR_RETURN, IR_VOID, 0, NULL);
	return b.fn;
}

struct ir_function *ir_entry_adaptor(struct arena *arena, const struct function *function,
				     s64 symbol)
{
	struct ir_builder b = begin(arena, function, "entry");
	struct ir_ins *args[SLOT_ADAPTOR_PARAMS + 1], *call;

	b.fn->is_entry = true;
	vec_push(arena, &b.fn->results, IR_INT);
	for (u32 i = 0; i < SLOT_ADAPTOR_PARAMS; i++)
		args[i] = ir_param(&b, IR_INT);
	ir_end_busy_period(&b);
	args[SLOT_ADAPTOR_PARAMS] = ir_emit_args(&b, IR_BLOCK_DEPTH, IR_INT, 0, NULL);
	call = ir_emit_args(&b, IR_CALL, IR_VOID, ARRAY_SIZE(args), args);
	call->imm = symbol;
	call->flags = IR_CATCHES;
	ir_emit(&b, IR_RETURN, IR_VOID, ir_take_result(&b, call, 0, IR_INT));
	return b.fn;
}
