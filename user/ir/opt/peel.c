// SPDX-License-Identifier: MIT
/*
 * Loop peeling. With a copy of the first round before an innermost loop, value numbering removes
 * from the loop all that is invariant, loads and checks included, and nothing runs any earlier than
 * the program says: errors keep their order.
 */
#include "ir/opt/loop.h"

#define LARGEST_LOOP 400
#define TOTAL_GROWTH 4000

static bool is_invariant(const struct ir_ins *ins, const struct ir_block *header)
{
	for (u32 i = 0; i < ins->argc; i++)
		if (ins->args[i]->block && ins->args[i]->block->loop == header)
			return false;
	return true;
}

/* A value that is unique at the end of one round still is in the next, and as long. */
static bool gains(const struct ir_ins *ins, const struct ir_block *header, u32 clobbers)
{
	if (ins->op == IR_UNIQUE)
		return ins->args[0]->op == IR_PHI;
	if (ins->op == IR_SLOT_LOAD)
		return !(clobbers &
			 BIT(ins->type == IR_REF ? ir_length_class(ins) : ir_slot_class(ins))) &&
		       is_invariant(ins, header);
	return ir_is(ins, IR_PURE) && is_invariant(ins, header);
}

/* Returns the loop's size if it is innermost and worth peeling, or else 0. */
static u32 size_to_peel(struct ir_block *const *blocks, u32 count)
{
	const struct ir_block *header = blocks[0];
	u32 size = 0, clobbers = 0, calls = 0, gain = 0;

	for (u32 i = 0; i < count; i++) {
		if (blocks[i]->loop != header)
			return 0;
		ir_for_each_ins(ins, blocks[i]) {
			clobbers |= ir_clobbered_classes(ins);
			calls += !blocks[i]->cold && ir_is(ins, IR_CALLS);
			size++;
		}
	}
	for (u32 i = 0; i < count; i++)
		ir_for_each_ins(ins, blocks[i])
			gain += !blocks[i]->cold && gains(ins, header, clobbers);
	/* Across a call an invariant value is spilled, and no cheaper than to load again. */
	return size <= LARGEST_LOOP && gain > 2 * calls ? size : 0;
}

static struct ir_block *only_entry(const struct ir_block *header)
{
	struct ir_block *entry = NULL;

	vec_for_each(pred, &header->preds) {
		if ((*pred)->order >= header->order && ir_in_loop(*pred, header))
			continue;
		if (entry)
			return NULL;
		entry = *pred;
	}
	return entry;
}

bool ir_peel_loops(struct ir_function *fn)
{
	struct ir_duplicator *d = ir_duplicator_new(fn);
	u32 count = fn->blocks.count, growth = 0;
	struct ir_block **blocks = arena_copy(fn->arena, fn->blocks.items, count * sizeof(void *));
	const bool *leaks = NULL;

	for (u32 first = 0; first < count && growth < TOTAL_GROWTH; first++) {
		struct ir_block *header = blocks[first];
		u32 length = 1, size;

		if (header->loop != header || header->cold || !only_entry(header))
			continue;
		while (first + length < count && ir_in_loop(blocks[first + length], header))
			length++;
		size = size_to_peel(&blocks[first], length);
		if (size && !leaks)
			leaks = loop_find_leaks(fn);
		if (!size || leaks[header->id])
			continue;
		ir_duplicate(d, only_entry(header), &blocks[first], length);
		growth += size;
	}
	return ir_duplicator_finish(d);
}
