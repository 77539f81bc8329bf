// SPDX-License-Identifier: MIT
/*
 * A task polls in each round of a loop, and before a frame's first call of a script, which is also
 * the check of the stack. A path that does neither, such as a recursion's base case, has no poll.
 */
#include "ir/opt/opt.h"

static void poll_before(struct ir_function *fn, struct ir_ins *ins, u32 site)
{
	struct ir_builder b = { fn, ins->block, ins, site };

	ir_emit_args(&b, IR_POLL, IR_VOID, 0, NULL);
}

static bool calls_script(const struct ir_ins *ins)
{
	return ins->op == IR_CALL_BODY || ins->op == IR_CALL_CLOSURE;
}

bool ir_insert_polls(struct ir_function *fn)
{
	bool *polled = arena_array(fn->arena, bool, fn->block_count);

	if (fn->is_entry)
		return false;
	ir_for_each_block(block, fn) {
		polled[block->id] =
			block->loop == block || (block->idom && polled[block->idom->id]);
		if (block->loop == block)
			poll_before(fn, ir_block_body(block), block->last->site);
		for (struct ir_ins *ins = block->first; ins && !polled[block->id];
		     ins = ins->next) {
			struct ir_ins *first = ins;

			if (!calls_script(ins))
				continue;
			/* What is put into the frame for the call is no root until the call. */
			while (first->prev && first->prev->op == IR_SLOT_INIT)
				first = first->prev;
			poll_before(fn, first, ins->site);
			polled[block->id] = true;
		}
	}
	return true;
}
