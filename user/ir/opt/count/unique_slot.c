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

static bool same_slot(const struct ir_ins *a, const struct ir_ins *b)
{
	struct place_in_object x = ir_place_of(a), y = ir_place_of(b);

	return x.offset == y.offset && !((a->flags ^ b->flags) & IR_IN_CELL) &&
	       ir_same(x.object, y.object) &&
	       (x.index && y.index ? ir_same(x.index, y.index) : x.index == y.index);
}

static struct ir_ins *recall(const struct unique_slots *known, const struct ir_ins *access)
{
	for (u32 i = 0; i < min(known->count, (u32)REMEMBERED); i++) {
		struct ir_ins *test = known->tests[i];

		if (same_slot(test, access))
			return test;
	}
	return NULL;
}

static bool disturbs(const struct ir_ins *ins)
{
	switch (ins->op) {
	case IR_SLOT_INIT:
	case IR_SLOT_STORE:
	case IR_SLOT_TAKE:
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

static bool reads_reference(const struct ir_ins *ins)
{
	return ins->type == IR_REF &&
	       (ins->op == IR_SLOT_LOAD || ins->op == IR_ELEMENT || ins->op == IR_FIELD);
}

static bool is_known(const struct unique_slots *known, const struct ir_ins *test)
{
	for (u32 i = 0; known && i < min(known->count, (u32)REMEMBERED); i++)
		if (known->tests[i] == test)
			return true;
	return false;
}

/* What holds at the end of every predecessor. A back edge has brought nothing yet. */
static struct unique_slots known_on_entry(const struct ir_block *block,
					  struct unique_slots *const *at_end)
{
	const struct unique_slots *first =
		block->preds.count ? at_end[block->preds.items[0]->id] : NULL;
	struct unique_slots known = {};

	for (u32 i = 0; first && i < min(first->count, (u32)REMEMBERED); i++) {
		bool holds = true;

		vec_for_each(pred, &block->preds)
			holds = holds && is_known(at_end[(*pred)->id], first->tests[i]);
		if (holds)
			known.tests[known.count++] = first->tests[i];
	}
	return known;
}

bool ir_reuse_unique_slots(struct ir_function *fn)
{
	struct unique_slots **at_end =
		arena_array(fn->arena, struct unique_slots *, fn->block_count);
	bool changed = false;

	ir_for_each_block(block, fn) {
		struct unique_slots known = known_on_entry(block, at_end);

		ir_for_each_ins_safe(ins, block) {
			struct ir_ins *object;

			ir_resolve_args(ins);
			if (disturbs(ins)) {
				known.count = 0;
			} else if (ins->op == IR_SLOT_UNIQUE || reads_reference(ins)) {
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
