// SPDX-License-Identifier: MIT
/*
 * A task polls in each round of a loop, and before a frame's first call of a script, which is also
 * the check of the stack. A path that does neither, such as a recursion's base case, has no poll,
 * and nor has a loop that is known to end soon.
 */
#include "ir/opt/loop.h"

static struct ir_ins *poll_before(struct ir_function *fn, struct ir_ins *ins, u32 site)
{
	struct ir_builder b = { fn, ins->block, ins, site };

	return ir_emit_args(&b, IR_POLL, IR_VOID, 0, NULL);
}

static bool calls_script(const struct ir_ins *ins)
{
	return ins->op == IR_CALL_BODY || ins->op == IR_CALL_CLOSURE;
}

/* If a test of "count < bound" in every round is sure to end the loop: after how many at most. */
static u64 most_rounds(const struct loop *loop, const struct ir_block *latch,
		       const struct ir_ins *test)
{
	const struct ir_ins *count, *first, *step;
	u32 entry = loop_entry(loop);

	if (test->op != IR_BRANCH || test->cond != IR_LT || test->args[1]->op != IR_CONST ||
	    test->block->succs.items[1]->loop == loop->header || !ir_dominates(test->block, latch))
		return UINT64_MAX;
	count = test->args[0];
	if (count->op != IR_PHI || count->block != loop->header || count->type != IR_INT)
		return UINT64_MAX;
	first = count->args[entry];
	step = count->args[!entry];
	if (first->op != IR_CONST || step->op != IR_ADD || step->args[0] != count ||
	    !ir_is_const(step->args[1], 1))
		return UINT64_MAX;
	return (u64)test->args[1]->imm - first->imm;
}

static bool ends_soon(const struct loop *loop)
{
	const ir_blocks *preds = &loop->header->preds;
	u64 rounds = UINT64_MAX;

	if (preds->count != 2 || loop_calls(loop))
		return false;
	for (u32 i = 0; i < loop->count; i++)
		rounds = min(rounds, most_rounds(loop, preds->items[!loop_entry(loop)],
						 loop->blocks[i]->last));
	return rounds <= WORK_BETWEEN_POLLS / loop->size;
}

enum loop_poll {
	FOR_REQUESTS,
	FOR_THE_STACK_TOO, /* hot code in the loop calls a script */
	NOT_AT_ALL,
};

/* By the id of a header. */
static u8 *choose_loop_polls(struct ir_function *fn)
{
	u8 *polls = arena_array(fn->arena, u8, fn->block_count);
	loop_list loops = ir_innermost_loops(fn);

	for (u32 i = fn->blocks.count; i--;) {
		const struct ir_block *block = fn->blocks.items[i];

		for (const struct ir_ins *ins = block->first; block->loop && ins; ins = ins->next)
			polls[block->loop->id] |= !block->cold && calls_script(ins);
		if (block->outer_loop)
			polls[block->outer_loop->id] |= polls[block->id];
	}
	vec_for_each(loop, &loops)
		if (ends_soon(loop))
			polls[loop->header->id] = NOT_AT_ALL;
	return polls;
}

static bool poll_first_call(struct ir_function *fn, struct ir_block *block)
{
	ir_for_each_ins(ins, block) {
		struct ir_ins *first = ins;

		if (!calls_script(ins))
			continue;
		/* What is put into the frame for the call is no root until the call. */
		while (first->prev && first->prev->op == IR_SLOT_INIT)
			first = first->prev;
		poll_before(fn, first, ins->site);
		return true;
	}
	return false;
}

bool ir_insert_polls(struct ir_function *fn)
{
	bool *checked = arena_array(fn->arena, bool, fn->block_count);
	const u8 *polls = choose_loop_polls(fn);

	for (u32 i = 0; i < fn->blocks.count && !fn->is_entry; i++) {
		struct ir_block *block = fn->blocks.items[i];
		enum loop_poll poll = block->loop == block ? polls[block->id] : NOT_AT_ALL;

		if (poll != NOT_AT_ALL)
			poll_before(fn, ir_block_body(block), block->last->site)->imm =
				poll == FOR_REQUESTS;
		checked[block->id] = poll == FOR_THE_STACK_TOO ||
				     (block->idom && checked[block->idom->id]) ||
				     poll_first_call(fn, block);
	}
	return true;
}
