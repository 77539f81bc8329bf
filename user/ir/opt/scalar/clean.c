// SPDX-License-Identifier: MIT
/* Removing what is not needed: values, jumps and blocks. */
#include "ir/opt/opt.h"

#define NUMBERING_ROUNDS 6

void ir_keep_only_edge(struct ir_block *block, u32 index)
{
	const struct ir_block *kept = block->succs.items[index];

	for (u32 i = block->succs.count; i--;)
		if (block->succs.items[i] != kept)
			ir_remove_edge(block, block->succs.items[i]);
	block->last->op = IR_JUMP;
	block->last->argc = 0;
	block->last->cond = 0;
}

/* An allocation fails only for want of memory, which no program can count on. A share is released. */
static bool is_needed(const struct ir_ins *ins)
{
	if (ir_is(ins, IR_ALLOCATES) || ins->op == IR_EXTRACT)
		return false;
	return ir_is(ins, IR_EFFECT | IR_FAILS | IR_ENDS) || ins->op == IR_PARAM ||
	       (ins->op == IR_RESULT && ins->type == IR_REF);
}

static void mark(struct ir_function *fn, bool *live, ir_values *work, struct ir_ins *const *values,
		 u32 count)
{
	for (u32 i = 0; i < count; i++) {
		if (live[values[i]->id])
			continue;
		live[values[i]->id] = true;
		vec_push(fn->arena, work, values[i]);
	}
}

static void remove_dead_code(struct ir_function *fn)
{
	bool *live = arena_array(fn->arena, bool, fn->value_count);
	ir_values work = {};

	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			if (is_needed(ins))
				mark(fn, live, &work, &ins, 1);
			while (work.count) {
				const struct ir_ins *user = vec_pop(&work);

				mark(fn, live, &work, user->args, user->argc);
			}
		}
	}
	ir_for_each_block(block, fn)
		ir_for_each_ins_safe(ins, block)
			if (!live[ins->id])
				ir_remove(ins);
}

/* A block that is all that follows @block, and follows nothing else, becomes part of it. */
static bool absorb_successor(struct ir_block *block)
{
	struct ir_block *next = block->succs.count == 1 ? block->succs.items[0] : NULL;

	if (!next || next->preds.count != 1)
		return false;
	ir_remove(block->last);
	ir_for_each_ins_safe(ins, next) {
		if (ins->op == IR_PHI)
			ir_replace(ins, ins->args[0]);
		else
			ir_insert(block, NULL, ins);
	}
	block->succs = next->succs;
	vec_for_each(succ, &block->succs)
		(*succ)->preds.items[ir_pred_index(*succ, next)] = block;
	next->succs = (ir_blocks){};
	return true;
}

void ir_simplify(struct ir_function *fn)
{
	bool merged = false;

	ir_analyze(fn);
	ir_resolve(fn);
	for (u32 round = 0; round < NUMBERING_ROUNDS && ir_number_values(fn); round++)
		;
	remove_dead_code(fn);
	ir_for_each_block(block, fn)
		while (absorb_successor(block))
			merged = true;
	if (merged) {
		ir_analyze(fn);
		ir_resolve(fn);
	}
}
