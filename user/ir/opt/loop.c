// SPDX-License-Identifier: MIT
#include "ir/opt/loop.h"

static u32 count_entries(const struct ir_block *header)
{
	u32 entries = 0;

	vec_for_each(pred, &header->preds)
		entries += (*pred)->order < header->order;
	return entries;
}

u32 loop_entry(const struct loop *loop)
{
	u32 index = 0;

	while (loop->header->preds.items[index]->loop == loop->header)
		index++;
	return index;
}

bool loop_calls(const struct loop *loop)
{
	loop_for_each_ins(ins, block, loop)
		if (ir_is(ins, IR_CALLS) && !block->cold)
			return true;
	return false;
}

u64 loop_rounds(const struct loop *loop)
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

loop_list ir_innermost_loops(struct ir_function *fn)
{
	loop_list loops = {};

	ir_for_each_block(header, fn) {
		struct loop loop = { .header = header };
		const struct ir_block *next = header;

		if (header->loop != header || header->cold || count_entries(header) != 1)
			continue;
		for (; next && next->loop == header; next = ir_next_block(fn, next))
			loop.count++;
		if (next && ir_in_loop(next, header))
			continue;
		loop.blocks = arena_copy(fn->arena, &fn->blocks.items[header->order],
					 loop.count * sizeof(struct ir_block *));
		loop_for_each_ins(ins, block, &loop)
			loop.size++;
		vec_push(fn->arena, &loops, loop);
	}
	return loops;
}

bool *loop_find_leaks(struct ir_function *fn)
{
	bool *leaks = arena_array(fn->arena, bool, fn->block_count);

	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			for (u32 i = 0; i < ins->argc; i++) {
				const struct ir_block *home = ins->args[i]->block;

				if (home && home->loop && home->loop != block->loop &&
				    ir_address_parent(ins->args[i]))
					leaks[home->loop->id] = true;
			}
		}
	}
	return leaks;
}
