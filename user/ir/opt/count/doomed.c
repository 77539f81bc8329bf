// SPDX-License-Identifier: MIT
/*
 * A lock holds no share of its cell: the unlock's use of the cell keeps it alive. A path that can
 * only end in an error has no unlock, and there the cell is kept for the unwinder by hand.
 */
#include "ir/opt/opt.h"

static bool *find_returning_blocks(struct ir_function *fn)
{
	bool *returns = arena_array(fn->arena, bool, fn->block_count);
	ir_blocks work = {};

	ir_for_each_block(block, fn)
		if (block->last->op == IR_RETURN)
			vec_push(fn->arena, &work, block);
	while (work.count) {
		const struct ir_block *block = vec_pop(&work);

		if (returns[block->id])
			continue;
		returns[block->id] = true;
		vec_for_each(pred, &block->preds)
			vec_push(fn->arena, &work, *pred);
	}
	return returns;
}

static bool ends_a_path(const struct ir_block *block)
{
	vec_for_each(succ, &block->succs)
		if ((*succ)->order <= block->order)
			return true;
	return block->last->op == IR_RAISE;
}

/* An open lock, and the one that it is inside. */
struct open_lock {
	const struct ir_ins *begin;
	const struct open_lock *outer;
};

bool ir_keep_locked_cells(struct ir_function *fn)
{
	const struct open_lock **at_end =
		arena_array(fn->arena, const struct open_lock *, fn->block_count);
	const bool *returns = NULL;
	bool changed = false;

	ir_for_each_block(block, fn) {
		const struct open_lock *open = block->idom ? at_end[block->idom->id] : NULL;
		struct ir_builder b = ir_before(fn, block->last);

		ir_for_each_ins(ins, block) {
			if (ins->op == IR_BLOCK_BEGIN || ins->op == IR_CELL_ENTER)
				open = arena_copy(fn->arena, &(struct open_lock){ ins, open },
						  sizeof(*open));
			else if (open && (ins->op == IR_BLOCK_COMMIT || ins->op == IR_CELL_LEAVE))
				open = open->outer;
		}
		at_end[block->id] = open;
		if (!open || !ends_a_path(block))
			continue;
		returns = returns ?: find_returning_blocks(fn);
		for (; open && !returns[block->id]; open = open->outer) {
			ir_emit_args(&b, IR_KEEP, IR_VOID, open->begin->argc, open->begin->args);
			changed = true;
		}
	}
	return changed;
}
