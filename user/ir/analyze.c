// SPDX-License-Identifier: MIT
/*
 * Block order, dominators and loops. The language has no goto and no pass makes a second way into a
 * loop, so the graph is reducible: an edge goes backwards exactly when it goes to a loop's header.
 */
#include "ir/ir.h"

#define UNREACHED UINT32_MAX

/* Later successors are searched first, which puts the first one next in the order. */
static void order_blocks(struct ir_function *fn)
{
	u32 total = fn->blocks.count, depth = 0, next = total;
	struct ir_block **order = arena_array(fn->arena, struct ir_block *, total);
	u32 *searched = arena_array(fn->arena, u32, fn->block_count);

	vec_for_each(block, &fn->blocks)
		(*block)->order = UNREACHED;
	/* The stack grows from the front of @order, and the finished blocks from its end. */
	order[depth++] = fn->blocks.items[0];
	order[0]->order = 0;
	while (depth) {
		struct ir_block *block = order[depth - 1], *succ;

		if (searched[block->id] == block->succs.count) {
			depth--;
			order[--next] = block;
			continue;
		}
		succ = block->succs.items[block->succs.count - ++searched[block->id]];
		if (succ->order == UNREACHED) {
			succ->order = 0;
			order[depth++] = succ;
		}
	}

	vec_for_each(block, &fn->blocks)
		while ((*block)->order == UNREACHED && (*block)->succs.count)
			ir_remove_edge(*block, vec_last(&(*block)->succs));
	fn->blocks.count = total - next;
	for (u32 i = 0; i < fn->blocks.count; i++) {
		fn->blocks.items[i] = order[next + i];
		fn->blocks.items[i]->order = i;
	}
}

static struct ir_block *common_dominator(struct ir_block *a, struct ir_block *b)
{
	while (a != b) {
		if (a->order > b->order)
			a = a->idom;
		else
			b = b->idom;
	}
	return a;
}

static void find_dominators(struct ir_function *fn)
{
	u32 *size = arena_array(fn->arena, u32, fn->blocks.count);

	ir_for_each_block(block, fn) {
		block->idom = NULL;
		block->loop = block->outer_loop = NULL;
		/* Last first: the arms of an else-if chain then cost one step up the tree each. */
		for (u32 i = block->preds.count; i--;) {
			struct ir_block *pred = block->preds.items[i];

			if (pred->order < block->order)
				block->idom = common_dominator(block->idom ?: pred, pred);
		}
	}

	for (u32 i = fn->blocks.count; i-- > 1;)
		size[fn->blocks.items[i]->idom->order] += size[i] + 1;
	/* While its children are numbered, a block's dom_last is the last number given out. */
	ir_for_each_block(block, fn) {
		block->dom_first = block->dom_last = block->idom ? block->idom->dom_last + 1 : 0;
		if (block->idom)
			block->idom->dom_last += size[block->order] + 1;
	}
}

/* Inner loops come later in the order, and so have been found already. */
static bool find_loop(struct ir_function *fn, struct ir_block *header, ir_blocks *work)
{
	vec_for_each(pred, &header->preds)
		if ((*pred)->order >= header->order)
			vec_push(fn->arena, work, *pred);
	if (!work->count)
		return false;

	header->loop = header;
	while (work->count) {
		struct ir_block *block = vec_pop(work);

		if (block->loop) {
			block = block->loop;
			while (block->outer_loop)
				block = block->outer_loop;
			if (block == header)
				continue;
			block->outer_loop = header;
		} else {
			block->loop = header;
		}
		vec_for_each(pred, &block->preds)
			vec_push(fn->arena, work, *pred);
	}
	return true;
}

static struct ir_block *enclosing_loop(const struct ir_block *block)
{
	return block->loop == block ? block->outer_loop : block->loop;
}

/* Gives each loop one run of the order, and keeps the order within it. */
static void gather_loops(struct ir_function *fn)
{
	u32 count = fn->blocks.count, outside = 0;
	struct ir_block **blocks = arena_copy(fn->arena, fn->blocks.items, count * sizeof(void *));
	u32 *members = arena_array(fn->arena, u32, fn->block_count);
	u32 *next = arena_array(fn->arena, u32, fn->block_count);

	for (u32 i = count; i--;)
		if (enclosing_loop(blocks[i]))
			members[enclosing_loop(blocks[i])->id] += members[blocks[i]->id] + 1;
	for (u32 i = 0; i < count; i++) {
		struct ir_block *block = blocks[i], *loop = enclosing_loop(block);
		u32 *place = loop ? &next[loop->id] : &outside;

		block->order = *place;
		*place += members[block->id] + 1;
		next[block->id] = block->order + 1;
		fn->blocks.items[block->order] = block;
	}
}

struct ir_block **ir_dominator_order(struct ir_function *fn)
{
	struct ir_block **order = arena_array(fn->arena, struct ir_block *, fn->blocks.count);

	ir_for_each_block(block, fn)
		order[block->dom_first] = block;
	return order;
}

void ir_analyze(struct ir_function *fn)
{
	ir_blocks work = {};
	bool has_loops = false;

	order_blocks(fn);
	find_dominators(fn);
	for (u32 i = fn->blocks.count; i--;)
		has_loops |= find_loop(fn, fn->blocks.items[i], &work);
	if (has_loops)
		gather_loops(fn);
	ir_for_each_block(block, fn) {
		struct ir_block *loop = enclosing_loop(block);

		block->loop_depth = (loop ? loop->loop_depth : 0) + (block->loop == block);
	}
}
