// SPDX-License-Identifier: MIT
/*
 * Choosing the functions that return a record as its parts: those whose records are all new, and
 * that have a caller which does not keep them. Either choice is correct, so the search stops after
 * a few rounds; but all the closures that one call can reach must agree.
 */
#include "ir/lower/lower.h"
#include "ir/record_parts.h"

#define ROUNDS 16

static bool only_looks(const struct ir_ins *ins)
{
	return ir_is(ins, IR_PURE | IR_ENDS) || ins->op == IR_PHI || ins->op == IR_CALL_BODY ||
	       ins->op == IR_CALL_CLOSURE;
}

/* By id: the record is stored somewhere, or changed. */
static bool *find_kept(struct ir_function *fn)
{
	bool *is_kept = arena_array(fn->arena, bool, fn->value_count);

	for (u32 i = fn->blocks.count; i--;)
		ir_for_each_ins_reverse(ins, fn->blocks.items[i])
			for (u32 n = 0; n < ins->argc; n++)
				is_kept[ins->args[n]->id] |=
					ins->op == IR_PHI ? is_kept[ins->id] :
							    !ins->block->cold && !only_looks(ins);
	return is_kept;
}

static bool returns_new_records(struct lowered_module *module, struct ir_function *fn, u32 body,
				const bool *is_kept)
{
	bool *seen = arena_array(fn->arena, bool, fn->value_count);
	ir_values work = {};

	ir_for_each_block(block, fn)
		if (block->last->op == IR_RETURN && !block->cold)
			vec_push(fn->arena, &work, block->last->args[0]);
	while (work.count) {
		const struct ir_ins *value = vec_pop(&work);

		if (seen[value->id] || value->op == IR_CONST || value->block->cold)
			continue;
		seen[value->id] = true;
		if (is_kept[value->id])
			return false;
		for (u32 i = 0; value->op == IR_PHI && i < value->argc; i++)
			vec_push(fn->arena, &work, value->args[i]);
		if (value->op == IR_RESULT && lowered_callee(value->args[0]))
			vec_push(module->lasting, &module->forwardings,
				 (struct forwarding){ body, lowered_callee(value->args[0]) - 1,
						      value->args[0]->op == IR_CALL_CLOSURE });
		else if (value->op != IR_PHI && value->op != IR_NEW)
			return false;
	}
	return true;
}

static void note_reader(struct lowered_module *module, u32 body)
{
	const u32 function = module->bodies.items[body].function;

	module->has_reader[flow_callees_with(module->flow, function).first - 1] = true;
}

void note_result_uses(struct lowering *l, u32 body)
{
	struct lowered_module *module = l->module;
	struct ir_function *fn = l->b.fn;
	const bool *is_kept = find_kept(fn);
	struct record_layout layout;

	ir_for_each_block(block, fn)
		ir_for_each_ins(ins, block)
			if (ins->op == IR_RESULT && !is_kept[ins->id] &&
			    lowered_callee(ins->args[0]))
				note_reader(module, lowered_callee(ins->args[0]) - 1);
	module->bodies.items[body].returns_parts =
		!l->outline && result_layout(module->types[l->source->result], &layout) &&
		returns_new_records(module, fn, body, is_kept);
}

static void let_closures_agree(struct lowered_module *module)
{
	struct ir_body *bodies = module->bodies.items;

	for (u32 i = 0; i < module->tree->functions.count; i++) {
		struct callees callees = flow_callees_with(module->flow, i);
		bool all = callees.is_complete;

		if (callees.first != i + 1)
			continue;
		for_each_callee(callee, bodies, callees.first)
			all &= bodies[callee].returns_parts;
		for_each_callee(callee, bodies, callees.first)
			bodies[callee].closure_returns_parts = all;
	}
}

void infer_parted_results(struct lowered_module *module)
{
	struct ir_body *bodies = module->bodies.items;
	bool changed = true;

	for (u32 i = 0; i < module->tree->functions.count; i++)
		bodies[i].returns_parts &=
			module->has_reader[flow_callees_with(module->flow, i).first - 1];
	let_closures_agree(module);
	for (u32 round = 0; changed && round < ROUNDS; round++) {
		changed = false;
		vec_for_each(forwarding, &module->forwardings) {
			const struct ir_body *from = &bodies[forwarding->from];

			if (!bodies[forwarding->body].returns_parts ||
			    (forwarding->is_closure ? from->closure_returns_parts :
						      from->returns_parts))
				continue;
			bodies[forwarding->body].returns_parts = false;
			changed = true;
		}
		let_closures_agree(module);
	}
}
