// SPDX-License-Identifier: MIT
/*
 * A short loop over closures that are in sight, or one that wraps a closure in another each round,
 * is written out in full. Each round's callee is then known, and can be inlined.
 */
#include "ir/opt/loop.h"

#define MOST_ROUNDS 16
#define LARGEST_UNROLLED 1200

static bool is_element_in_sight(const struct ir_ins *value)
{
	while (value->op == IR_FIELD)
		value = value->args[0];
	return value->op == IR_ELEMENT &&
	       (value->args[0]->op == IR_CONST || value->args[0]->op == IR_NEW_ARRAY);
}

static bool shows_callees(const struct loop *loop)
{
	loop_for_each_ins(ins, block, loop) {
		if (ins->op == IR_CALL_CLOSURE && is_element_in_sight(ins->args[0]))
			return true;
		if (ins->op == IR_PHI && block == loop->header &&
		    ins->args[!loop_entry(loop)]->op == IR_NEW_CLOSURE)
			return true;
	}
	return false;
}

bool ir_unroll_loops(struct ir_function *fn, s64 *budget)
{
	struct ir_duplicator *d = ir_duplicator_new(fn);
	loop_list loops = ir_innermost_loops(fn);
	const bool *leaks = NULL;

	vec_for_each(loop, &loops) {
		u64 rounds = loop_rounds(loop);
		u32 entry = loop_entry(loop);
		struct ir_block *latch = loop->header->preds.items[!entry];

		if (!rounds || rounds > MOST_ROUNDS ||
		    (s64)rounds * loop->size > min(*budget, (s64)LARGEST_UNROLLED) ||
		    !shows_callees(loop))
			continue;
		leaks = leaks ?: loop_find_leaks(fn);
		if (leaks[loop->header->id])
			continue;
		*budget -= (s64)rounds * loop->size / 2;
		/* The test of one more copy fails, so that nothing reaches the loop itself. */
		for (u64 round = 0; round <= rounds; round++)
			ir_duplicate(
				d, loop->header->preds.items[loop->header->preds.items[0] == latch],
				loop->blocks, loop->count);
	}
	return ir_duplicator_finish(d);
}
