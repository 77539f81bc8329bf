// SPDX-License-Identifier: MIT
/*
 * A function whose result is always a small, new record returns its parts, and the caller makes the
 * record if it turns out to need one. Bodies are lowered and inlined as if this were not so.
 */
#include "ir/opt/opt.h"
#include "ir/record_parts.h"

static const struct function *callee_giving_parts(const struct ir_function *fn,
						  const struct ir_ins *call)
{
	const struct ir_body *any;

	if (call->op == IR_CALL_BODY)
		return ir_callee(call)->returns_parts ? call->of.function : NULL;
	any = call->op == IR_CALL_CLOSURE ? ir_any_callee(fn->module, call) : NULL;
	return any && any->closure_returns_parts ? &fn->module->functions[any->function] : NULL;
}

static void take_parts(struct ir_function *fn, struct ir_ins *call, const struct klo_type *result)
{
	struct ir_ins *whole = call->next->op == IR_RESULT ? call->next : NULL, *after;
	struct ir_builder b = { fn, call->block, (whole ?: call)->next, call->site };
	struct record_layout layout;
	struct record_parts parts;
	struct ir_block *rest;

	result_layout(result, &layout);
	parts.parts[0] = ir_int(&b, 0);
	for (u32 i = layout.first; i < layout.count; i++) {
		parts.parts[i] = ir_take_result(&b, call, i - layout.first, layout.types[i]);
		parts.parts[i]->flags = part_may_be_null(&layout, i) ? IR_NULLABLE : 0;
	}
	if (!whole)
		return;
	/* What was lent to the call is taken back first. */
	for (after = b.before; after->op == IR_SLOT_TAKE && after->args[0]->op == IR_FRAME;)
		after = after->next;
	rest = ir_split_block(fn, after);
	b.before = NULL;
	ir_replace(whole, record_from_parts(&b, &layout, &parts));
	ir_jump(&b, rest);
}

static void give_parts(struct ir_function *fn, struct ir_ins *end,
		       const struct record_layout *layout)
{
	struct ir_builder b = { fn, end->block, NULL, end->site };
	struct record_parts parts;

	ir_remove(end);
	parts = record_to_parts(&b, layout, ir_resolved(end->args[0]));
	ir_emit_args(&b, IR_RETURN, IR_VOID, layout->count - layout->first,
		     &parts.parts[layout->first]);
}

bool ir_pass_results_in_parts(struct ir_function *fn)
{
	ir_values calls = {}, returns = {};
	struct record_layout layout;

	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block)
			if (callee_giving_parts(fn, ins))
				vec_push(fn->arena, &calls, ins);
		if (fn->parted_result && block->last->op == IR_RETURN)
			vec_push(fn->arena, &returns, block->last);
	}
	fn->calls_take_parts = true;
	if (!calls.count && !fn->parted_result)
		return false;
	/* Backwards, so that each split moves only what lies between two calls. */
	while (calls.count) {
		struct ir_ins *call = vec_pop(&calls);

		take_parts(fn, call, signature_result(callee_giving_parts(fn, call)->signature));
	}
	if (fn->parted_result) {
		result_layout(fn->parted_result, &layout);
		fn->results.count = 0;
		for (u32 i = layout.first; i < layout.count; i++)
			vec_push(fn->arena, &fn->results, layout.types[i]);
		vec_for_each(end, &returns)
			give_parts(fn, *end, &layout);
	}
	ir_simplify(fn);
	return true;
}
