// SPDX-License-Identifier: MIT
/*
 * A short loop over closures that are in sight, or one that wraps a closure in another each round,
 * is written out in full. Each round's callee is then known, and can be inlined. So is a tiny loop, as
 * over a cell's neighbours, in which the counter then folds.
 */
#include "ir/opt/loop/loop.h"

#define MOST_ROUNDS 16
#define LARGEST_UNROLLED 1200
#define MOST_TINY_ROUNDS 8
#define LARGEST_TINY 400

/* Returns 0 unless the header counts from one constant up to another. */
static u64 count_rounds(const struct loop *loop)
{
	const struct ir_ins *test = loop->header->last, *count, *from, *step;
	u32 entry = loop_entry(loop);

	if (test->op != IR_BRANCH || test->cond != IR_LT || loop->header->preds.count != 2 ||
	    loop->header->succs.items[1]->loop == loop->header)
		return 0;
	count = test->args[0];
	if (count->op != IR_PHI || count->block != loop->header || count->type != IR_INT)
		return 0;
	from = count->args[entry];
	step = count->args[!entry];
	if (from->op != IR_CONST || test->args[1]->op != IR_CONST ||
	    test->args[1]->imm <= from->imm ||
	    (step->op != IR_ADD && step->op != IR_SADD_CHECKED) || step->args[0] != count ||
	    !ir_is_const(step->args[1], 1))
		return 0;
	return (u64)test->args[1]->imm - from->imm;
}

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

static bool is_tiny(const struct loop *loop, u64 rounds)
{
	return rounds <= MOST_TINY_ROUNDS && rounds * loop->size <= LARGEST_TINY &&
	       !loop_calls(loop);
}

bool ir_unroll_loops(struct ir_function *fn)
{
	struct ir_duplicator *d = ir_duplicator_new(fn);
	loop_list loops = ir_innermost_loops(fn);
	const bool *leaks = NULL;

	vec_for_each(loop, &loops) {
		u64 rounds = count_rounds(loop);
		u32 entry = loop_entry(loop);
		struct ir_block *latch = loop->header->preds.items[!entry];

		if (!rounds || rounds > MOST_ROUNDS ||
		    (s64)rounds * loop->size > min(fn->growth_budget, (s64)LARGEST_UNROLLED) ||
		    !(shows_callees(loop) || is_tiny(loop, rounds)))
			continue;
		leaks = leaks ?: loop_find_leaks(fn);
		if (leaks[loop->header->id])
			continue;
		fn->growth_budget -= (s64)rounds * loop->size / 2;
		/* The test of one more copy fails, so that nothing reaches the loop itself. */
		for (u64 round = 0; round <= rounds; round++)
			ir_duplicate(
				d, loop->header->preds.items[loop->header->preds.items[0] == latch],
				loop->blocks, loop->count);
	}
	return ir_duplicator_finish(d);
}
