// SPDX-License-Identifier: MIT
/*
 * Parameters are borrowed, but one that its function goes on to change is owned: a caller that has
 * no more use for the value then hands it over, and it is changed in place and not copied.
 * Either choice is correct, so the search stops after a few rounds.
 */
#include "ir/lower/lower.h"

#define ROUNDS 16

/* By id: a bit for each parameter that the value may be. */
static u64 *trace_parameters(struct ir_function *fn)
{
	u64 *may_be = arena_array(fn->arena, u64, fn->value_count);

	ir_for_each_ins(ins, fn->blocks.items[0])
		if (ins->op == IR_PARAM && ins->type == IR_REF && ins->imm < IR_OWNABLE_PARAMS)
			may_be[ins->id] = BIT(ins->imm);
	for (bool grew = true; grew;) {
		grew = false;
		ir_for_each_block(block, fn) {
			ir_for_each_phi(phi, block) {
				u64 before = may_be[phi->id];

				for (u32 i = 0; i < phi->argc; i++)
					may_be[phi->id] |= may_be[phi->args[i]->id];
				grew |= may_be[phi->id] != before;
			}
		}
	}
	return may_be;
}

static void note_call(struct lowered_module *module, u32 body, const struct ir_ins *call,
		      const u64 *may_be)
{
	for (u32 i = 0; i < min(call->argc, (u32)IR_OWNABLE_PARAMS); i++)
		for (u64 params = may_be[call->args[i]->id]; params; params &= params - 1)
			vec_push(module->lasting, &module->passings,
				 (struct passing){ body, call->imm, __builtin_ctzll(params), i });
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
			else if (ins->op == IR_CALL_BODY)
				note_call(module, body, ins, may_be);
		}
	}
}

void infer_owned_parameters(struct lowered_module *module)
{
	struct ir_body *bodies = module->bodies.items;

	for (u32 round = 0; round < ROUNDS; round++)
		vec_for_each(passing, &module->passings)
			if (bodies[passing->to].owned & BIT(passing->to_param))
				bodies[passing->from].owned |= BIT(passing->from_param);
}
