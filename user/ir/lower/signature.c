// SPDX-License-Identifier: MIT
/*
 * Parameters are borrowed, but one that its function goes on to change is owned: a caller that has
 * no more use for the value then hands it over, and it is changed in place and not copied.
 * Either choice is correct, so the search stops after a few rounds.
 */
#include "ir/lower/lower.h"

#define ROUNDS 6

static void mark_changed(struct ir_function *fn, struct ir_ins *value, bool *seen, u64 *owned)
{
	ir_values work = {};

	vec_push(fn->arena, &work, value);
	while (work.count) {
		value = vec_pop(&work);
		if (value->type != IR_REF || seen[value->id])
			continue;
		seen[value->id] = true;
		if (value->op == IR_PARAM && value->imm < IR_OWNABLE_PARAMS)
			*owned |= BIT(value->imm);
		for (u32 i = 0; value->op == IR_PHI && i < value->argc; i++)
			vec_push(fn->arena, &work, value->args[i]);
	}
}

static u64 changed_parameters(const struct lowered_module *module, struct ir_function *fn)
{
	bool *seen = arena_array(fn->arena, bool, fn->value_count);
	u64 owned = 0;

	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			u64 handed_on =
				ins->op == IR_CALL_BODY ? module->bodies.items[ins->imm].owned : 0;

			if (ins->op == IR_UNIQUE)
				handed_on = BIT(0);
			else if (ins->op == IR_SLOT_INIT && ins->args[0]->op == IR_FRAME)
				handed_on = BIT(1);
			for (; handed_on; handed_on &= handed_on - 1)
				mark_changed(fn, ins->args[__builtin_ctzll(handed_on)], seen,
					     &owned);
		}
	}
	return owned;
}

void infer_owned_parameters(struct lowered_module *module)
{
	bool grew = true;

	for (u32 round = 0; grew && round < ROUNDS; round++) {
		grew = false;
		for (u32 i = 0; i < module->tree->functions.count; i++) {
			u64 owned = changed_parameters(module, module->fns.items[i]);

			grew |= owned != module->bodies.items[i].owned;
			module->bodies.items[i].owned = owned;
		}
	}
}
