// SPDX-License-Identifier: MIT
#include "ir/opt/loop/loop.h"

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
