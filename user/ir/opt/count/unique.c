// SPDX-License-Identifier: MIT
/*
 * A value that was just made or made unique stays so until it is retained, or shown to something
 * that may retain or transfer it. Loops are contiguous, so a use that can come before a value's
 * last use also stands before it in the order of the blocks.
 */
#include "ir/opt/opt.h"

struct uniqueness {
	bool *is_unique; /* by id: at its definition */
	bool *was_shown; /* by id: before the point that the sweep has reached */
	bool changed;
};

static bool only_looks(const struct ir_ins *ins, u32 operand)
{
	if (ir_is(ins, IR_READS | IR_IN_PLACE | IR_ON_SLOT) || ins->op == IR_EXTRACT)
		return operand == 0;
	if (ins->op == IR_STORE)
		return operand != 0;
	if (ins->op == IR_PHI)
		return !(ins->flags & IR_BORROWS);
	return ins->op == IR_RELEASE || ins->op == IR_BRANCH || ir_is(ins, IR_PURE);
}

static bool still_unique(const struct uniqueness *u, const struct ir_ins *value)
{
	return u->is_unique[value->id] && !u->was_shown[value->id];
}

static void require(struct uniqueness *u, const struct ir_ins *value, const struct ir_ins *source)
{
	if (u->is_unique[value->id] && !still_unique(u, source)) {
		u->is_unique[value->id] = false;
		u->changed = true;
	}
}

static void sweep_block(struct uniqueness *u, const struct ir_block *block)
{
	ir_for_each_ins(ins, block) {
		u->was_shown[ins->id] = false;
		if (ins->op == IR_CHANGED)
			require(u, ins, ins->args[0]);
		if (ins->op == IR_UNIQUE)
			ins->flags = (ins->flags & ~IR_OWNED) |
				     (still_unique(u, ins->args[0]) ? IR_OWNED : 0);
		for (u32 i = 0; i < ins->argc; i++)
			u->was_shown[ins->args[i]->id] |= !only_looks(ins, i);
	}
	vec_for_each(succ, &block->succs)
		ir_for_each_phi(phi, *succ)
			if (phi->type == IR_REF)
				require(u, phi, phi->args[ir_pred_index(*succ, block)]);
}

static void drop_brackets(struct ir_function *fn)
{
	ir_for_each_block(block, fn)
		ir_for_each_ins_safe(ins, block)
			if (ins->op == IR_CHANGED ||
			    (ins->op == IR_UNIQUE && ins->flags == IR_OWNED))
				ir_replace(ins, ins->args[0]);
	ir_resolve(fn);
}

bool ir_prove_unique(struct ir_function *fn)
{
	struct uniqueness u = {
		.is_unique = arena_array(fn->arena, bool, fn->value_count),
		.was_shown = arena_array(fn->arena, bool, fn->value_count),
	};
	bool has_tests = false;

	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			u.is_unique[ins->id] = ins->op == IR_UNIQUE || ins->op == IR_CHANGED ||
					       ins->op == IR_PHI || ins->op == IR_NEW ||
					       ins->op == IR_NEW_ARRAY || ins->op == IR_EXTRACT ||
					       ir_is_repeat(ins);
			has_tests |= ins->op == IR_UNIQUE;
		}
	}
	for (u.changed = has_tests; u.changed;) {
		u.changed = false;
		ir_for_each_block(block, fn)
			sweep_block(&u, block);
	}
	drop_brackets(fn);
	return true;
}
