// SPDX-License-Identifier: MIT
/*
 * The object in a slot stays unique, and where it is, until something may retain, move or replace
 * it. Making another object unique does none of these: a copy shares only what was not unique.
 */
#include "ir/opt/opt.h"

#define REMEMBERED 8

/* The latest SLOT_UNIQUEs that still hold. */
struct unique_slots {
	struct ir_ins *tests[REMEMBERED];
	u32 count;
};

static bool same_address(const struct ir_ins *a, const struct ir_ins *b)
{
	if (a->op != IR_ADD || b->op != IR_ADD)
		return a == b;
	return ir_same(a->args[0], b->args[0]) && ir_same(a->args[1], b->args[1]);
}

static struct ir_ins *recall(const struct unique_slots *known, const struct ir_ins *access)
{
	for (u32 i = 0; i < min(known->count, (u32)REMEMBERED); i++) {
		struct ir_ins *test = known->tests[i];

		if (test->imm == access->imm && !((test->flags ^ access->flags) & IR_IN_CELL) &&
		    same_address(test->args[0], access->args[0]))
			return test;
	}
	return NULL;
}

static bool disturbs(const struct ir_ins *ins)
{
	switch (ins->op) {
	case IR_SLOT_INIT ... IR_SLOT_TAKE:
		return ins->type == IR_REF || (ins->flags & IR_COUNTED);
	case IR_SLOT_UNIQUE:
		return ins->flags & IR_RESIZES;
	case IR_SLOT_CHANGED:
	case IR_POLL:
		return false;
	default:
		return ir_is(ins, IR_EFFECT) || ins->op == IR_UNIQUE;
	}
}

bool ir_reuse_unique_slots(struct ir_function *fn)
{
	struct unique_slots **at_end =
		arena_array(fn->arena, struct unique_slots *, fn->block_count);
	bool changed = false;

	ir_for_each_block(block, fn) {
		const struct unique_slots *before =
			block->preds.count == 1 ? at_end[block->preds.items[0]->id] : NULL;
		struct unique_slots known = before ? *before : (struct unique_slots){};

		ir_for_each_ins_safe(ins, block) {
			struct ir_ins *object;

			ir_resolve_args(ins);
			if (disturbs(ins)) {
				known.count = 0;
			} else if (ins->op == IR_SLOT_UNIQUE ||
				   (ins->op == IR_SLOT_LOAD && ins->type == IR_REF)) {
				object = recall(&known, ins);
				if (object)
					ir_replace(ins, object);
				else if (ins->op == IR_SLOT_UNIQUE)
					known.tests[known.count++ % REMEMBERED] = ins;
				changed |= object != NULL;
			}
		}
		if (known.count)
			at_end[block->id] = arena_copy(fn->arena, &known, sizeof(known));
	}
	if (changed)
		ir_resolve(fn);
	return changed;
}
