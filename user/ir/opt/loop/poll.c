// SPDX-License-Identifier: MIT
/*
 * A task polls in each round of a loop, and before a frame's first call of a script, which is also
 * the check of the stack. A path that does neither, such as a recursion's base case, has no poll,
 * and nor has a loop that is known to end soon.
 */
#include "ir/opt/loop/loop.h"

static struct ir_ins *poll_before(struct ir_function *fn, struct ir_ins *ins, u32 site)
{
	struct ir_builder b = { fn, ins->block, ins, site };

	return ir_emit_args(&b, IR_POLL, IR_VOID, 0, NULL);
}

static bool calls_script(const struct ir_ins *ins)
{
	return ins->op == IR_CALL_BODY || ins->op == IR_CALL_CLOSURE || ins->op == IR_CALL_OSR;
}

static bool ends_soon(const struct loop *loop)
{
	u32 rounds = loop->header->max_trips;

	return rounds && rounds <= WORK_BETWEEN_POLLS / loop->size && !loop_calls(loop);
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
