// SPDX-License-Identifier: MIT
/*
 * Parameters are borrowed, but one that its function goes on to change, or to change a field of, is
 * owned: a caller that has no more use for the value then hands it over, and it is changed in place
 * and not copied. Either choice is correct, so the search stops after a few rounds; but all the
 * closures that one call can reach must agree.
 */
#include "ir/lower/lower.h"

#define ROUNDS 16

/* By id: a bit for each parameter that the value may be, or be a field of. */
static u64 *trace_parameters(struct ir_function *fn)
{
	u64 *may_be = arena_array(fn->arena, u64, fn->value_count);

	ir_for_each_ins(ins, fn->blocks.items[0])
		if (ins->op == IR_PARAM && ins->type == IR_REF && ins->imm < IR_OWNABLE_PARAMS)
			may_be[ins->id] = BIT(ins->imm);
	for (bool grew = true; grew;) {
		grew = false;
		ir_for_each_block(block, fn) {
			ir_for_each_ins(ins, block) {
				u64 before = may_be[ins->id];

				if (ins->type != IR_REF ||
				    (ins->op != IR_PHI && ins->op != IR_FIELD))
					continue;
				for (u32 i = 0; i < ins->argc; i++)
					may_be[ins->id] |= may_be[ins->args[i]->id];
				grew |= may_be[ins->id] != before;
			}
		}
	}
	return may_be;
}

static void note_call(struct lowered_module *module, u32 body, const struct ir_ins *call,
		      const u64 *may_be)
{
	u32 callee = lowered_callee(call);

	for (u32 i = 0; callee && i < min(call->argc, (u32)IR_OWNABLE_PARAMS); i++)
		for (u64 params = may_be[call->args[i]->id]; params; params &= params - 1)
			vec_push(module->lasting, &module->passings,
				 (struct passing){ body, callee - 1, __builtin_ctzll(params), i,
						   call->op == IR_CALL_CLOSURE });
}

void note_parameter_uses(struct lowered_module *module, struct ir_function *fn, u32 body)
{
	const u64 *may_be = trace_parameters(fn);
	u64 *owned = &module->bodies.items[body].owned;

	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			if (ins->op == IR_UNIQUE)
				*owned |= may_be[ins->args[0]->id];
			else if (ins->op == IR_SLOT_INIT && ins->args[0]->op == IR_FRAME)
				*owned |= may_be[ins->args[1]->id];
			else
				note_call(module, body, ins, may_be);
		}
	}
}

/* A body with no captures lacks the first operand of a closure's call. */
static u64 owned_operands(const struct lowered_module *module, u32 function)
{
	u64 owned = module->bodies.items[function].owned;

	return tree_function(module->tree, function)->capture_count ? owned & ~BIT(0) : owned << 1;
}

static void let_closures_agree(struct lowered_module *module)
{
	struct ir_body *bodies = module->bodies.items;

	for (u32 i = 0; i < module->tree->functions.count; i++) {
		struct callees callees = flow_callees_with(module->flow, i);
		u64 any = 0;

		if (callees.first != i + 1 || !callees.is_complete)
			continue;
		for_each_callee(callee, bodies, callees.first)
			any |= owned_operands(module, callee);
		for_each_callee(callee, bodies, callees.first)
			bodies[callee].closure_owned = any;
	}
}

void infer_owned_parameters(struct lowered_module *module)
{
	struct ir_body *bodies = module->bodies.items;
	bool changed = true;

	let_closures_agree(module);
	for (u32 round = 0; changed && round < ROUNDS; round++) {
		changed = false;
		vec_for_each(passing, &module->passings) {
			const struct ir_body *to = &bodies[passing->to];
			u64 *owned = &bodies[passing->from].owned;

			if (!((passing->is_closure ? to->closure_owned : to->owned) &
			      BIT(passing->to_param)))
				continue;
			changed |= !(*owned & BIT(passing->from_param));
			*owned |= BIT(passing->from_param);
		}
		let_closures_agree(module);
	}
}
