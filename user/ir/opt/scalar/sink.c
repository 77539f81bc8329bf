// SPDX-License-Identifier: MIT
/*
 * A record or a closure is made only on the paths that need it. It has no identity, so a cold path
 * that needs it makes one of its own.
 */
#include "ir/opt/opt.h"

struct use {
	struct ir_ins *user;
	u32 operand;
};

typedef VEC(struct use) use_list;

static bool may_sink(const struct ir_ins *ins)
{
	return ins->op == IR_NEW || ins->op == IR_NEW_CLOSURE;
}

/* A phi uses its operand at the end of the predecessor. */
static struct ir_ins *place_of(const struct use *use)
{
	const struct ir_ins *user = use->user;

	return user->op == IR_PHI ? user->block->preds.items[use->operand]->last : use->user;
}

static void note_uses(struct ir_function *fn, use_list *uses, struct ir_ins *ins)
{
	for (u32 i = 0; i < ins->argc; i++)
		if (may_sink(ins->args[i]))
			vec_push(fn->arena, &uses[ins->args[i]->id], (struct use){ ins, i });
}

/* The lowest block that is above all of @ins's hot uses, and in no further loop; NULL for none. */
static struct ir_block *target_of(const struct ir_ins *ins, const use_list *uses)
{
	struct ir_block *target = NULL;

	vec_for_each(use, uses) {
		struct ir_block *block = place_of(use)->block;

		if (block->cold && !ins->block->cold)
			continue;
		target = target ?: block;
		while (!ir_dominates(target, block))
			target = target->idom;
	}
	while (target && target->loop != ins->block->loop)
		target = target->idom;
	return target;
}

static bool sink(struct ir_function *fn, use_list *all_uses, struct ir_ins *ins)
{
	const use_list *uses = &all_uses[ins->id];
	struct ir_block *target = target_of(ins, uses);

	if (target == ins->block)
		return false;
	vec_for_each(use, uses) {
		struct ir_block *block = place_of(use)->block;
		struct ir_ins *copy;

		if (target && ir_dominates(target, block))
			continue;
		copy = ir_insert(block, ir_block_body(block), ir_ins_copy(fn, ins));
		use->user->args[use->operand] = copy;
		note_uses(fn, all_uses, copy);
	}
	ir_remove(ins);
	if (target)
		ir_insert(target, ir_block_body(target), ins);
	return true;
}

/* Backwards, so that what an object is made from can follow it down. */
bool ir_sink_allocations(struct ir_function *fn)
{
	use_list *uses = arena_array(fn->arena, use_list, fn->value_count);
	bool changed = false;

	ir_for_each_block(block, fn)
		ir_for_each_phi(phi, block)
			note_uses(fn, uses, phi);
	for (u32 i = fn->blocks.count; i--;) {
		struct ir_ins *prev;

		for (struct ir_ins *ins = fn->blocks.items[i]->last; ins && ins->op != IR_PHI;
		     ins = prev) {
			prev = ins->prev;
			if (may_sink(ins))
				changed |= sink(fn, uses, ins);
			if (ins->block)
				note_uses(fn, uses, ins);
		}
	}
	return changed;
}
