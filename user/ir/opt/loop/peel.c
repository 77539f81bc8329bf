// SPDX-License-Identifier: MIT
/*
 * Loop peeling. With a copy of the first round before an innermost loop, value numbering removes
 * from the loop all that is invariant, loads and checks included, and nothing runs any earlier than
 * the program says: errors keep their order.
 */
#include "ir/opt/loop/loop.h"

#define LARGEST_LOOP 400
#define TOTAL_GROWTH 4000

static bool is_invariant(const struct ir_ins *ins, const struct loop *loop)
{
	for (u32 i = 0; i < ins->argc; i++)
		if (loop_defines(loop, ins->args[i]))
			return false;
	return true;
}

/* A value that is unique at the end of one round still is in the next, and as long. */
static bool gains(const struct ir_ins *ins, const struct loop *loop, u32 clobbers)
{
	if (ins->op == IR_UNIQUE)
		return ins->args[0]->op == IR_PHI;
	if (ins->op == IR_SLOT_LOAD)
		return !(clobbers &
			 BIT(ins->type == IR_REF ? ir_length_class(ins) : ir_slot_class(ins))) &&
		       is_invariant(ins, loop);
	return ir_is(ins, IR_PURE) && is_invariant(ins, loop);
}

static bool is_worth_peeling(const struct loop *loop)
{
	u32 clobbers = 0, calls = 0, gain = 0;

	loop_for_each_ins(ins, block, loop) {
		clobbers |= ir_clobbered_classes(ins);
		calls += !block->cold && ir_is(ins, IR_CALLS);
	}
	loop_for_each_ins(ins, block, loop)
		gain += !block->cold && gains(ins, loop, clobbers);
	/* Across a call an invariant value is spilled, and no cheaper than to load again. */
	return loop->size <= LARGEST_LOOP && gain > 2 * calls;
}

bool ir_peel_loops(struct ir_function *fn)
{
	struct ir_duplicator *d = ir_duplicator_new(fn);
	loop_list loops = ir_innermost_loops(fn);
	const bool *leaks = NULL;
	u32 growth = 0;

	vec_for_each(loop, &loops) {
		if (growth >= TOTAL_GROWTH || !is_worth_peeling(loop))
			continue;
		leaks = leaks ?: loop_find_leaks(fn);
		if (leaks[loop->header->id])
			continue;
		ir_duplicate(d, loop->header->preds.items[loop_entry(loop)], loop->blocks,
			     loop->count);
		growth += loop->size;
	}
	return ir_duplicator_finish(d);
}
