// SPDX-License-Identifier: MIT
/* Blocks, and the edges between them. */
#include "ir/ir.h"

struct ir_block *ir_block_new(struct ir_function *fn)
{
	struct ir_block *block = arena_new(fn->arena, struct ir_block);

	block->id = fn->block_count++;
	block->order = fn->blocks.count;
	vec_push(fn->arena, &fn->blocks, block);
	return block;
}

void ir_add_edge(struct ir_function *fn, struct ir_block *from, struct ir_block *to)
{
	vec_push(fn->arena, &from->succs, to);
	vec_push(fn->arena, &to->preds, from);
}

/* From the end, where the edge in question usually is. */
u32 ir_pred_index(const struct ir_block *block, const struct ir_block *pred)
{
	u32 index = block->preds.count - 1;

	while (block->preds.items[index] != pred)
		index--;
	return index;
}

void ir_remove_edge(struct ir_block *from, struct ir_block *to)
{
	u32 index = ir_pred_index(to, from);
	u32 kept = 0;

	to->preds.items[index] = to->preds.items[to->preds.count - 1];
	to->preds.count--;
	ir_for_each_phi(phi, to) {
		phi->args[index] = phi->args[phi->argc - 1];
		phi->argc--;
	}
	for (u32 i = 0; i < from->succs.count; i++)
		if (from->succs.items[i] != to)
			from->succs.items[kept++] = from->succs.items[i];
	from->succs.count = kept;
}

struct ir_block *ir_split_edge(struct ir_function *fn, struct ir_block *from, u32 index)
{
	struct ir_block *to = from->succs.items[index];
	struct ir_block *middle = ir_block_new(fn);

	middle->cold = from->cold || to->cold;
	ir_insert(middle, NULL, ir_ins_new(fn, IR_JUMP, IR_VOID, 0, NULL));
	vec_push(fn->arena, &middle->preds, from);
	vec_push(fn->arena, &middle->succs, to);
	to->preds.items[ir_pred_index(to, from)] = middle;
	from->succs.items[index] = middle;
	return middle;
}

struct ir_block *ir_split_block(struct ir_function *fn, struct ir_ins *ins)
{
	struct ir_block *head = ins->block;
	struct ir_block *tail = ir_block_new(fn);

	tail->cold = head->cold;
	tail->loop_depth = head->loop_depth;
	tail->first = ins;
	tail->last = head->last;
	head->last = ins->prev;
	*(ins->prev ? &ins->prev->next : &head->first) = NULL;
	ins->prev = NULL;
	ir_for_each_ins(moved, tail)
		moved->block = tail;

	tail->succs = head->succs;
	head->succs = (ir_blocks){};
	vec_for_each(succ, &tail->succs)
		(*succ)->preds.items[ir_pred_index(*succ, head)] = tail;
	return tail;
}

void ir_split_critical_edges(struct ir_function *fn)
{
	ir_for_each_block(block, fn)
		for (u32 i = 0; block->succs.count > 1 && i < block->succs.count; i++)
			if (block->succs.items[i]->preds.count > 1)
				ir_split_edge(fn, block, i);
}
