// SPDX-License-Identifier: MIT
/*
 * Predictive commoning. An element that one round stores and the next loads stays in a register, as
 * in `sums[i] = sums[i - 1] + x`. A trip through memory would make each round wait for the last.
 */
#include "ir/opt/loop/version.h"

/* The loop's one write to an array's scalars, if every round does it. */
static struct ir_ins *only_store(const struct fast_loop *f)
{
	struct ir_ins *store = NULL;

	loop_for_each_ins(ins, block, &f->loop) {
		if (!ir_is(ins, IR_EFFECT) || ins->op == IR_POLL || ins->op == IR_SLOT_CHANGED ||
		    fate_of(f, ins)->leader)
			continue;
		if (store || ins->op != IR_SLOT_STORE || (ins->flags & IR_COUNTED) ||
		    !ir_dominates(block, f->latch))
			return NULL;
		store = ins;
	}
	return store;
}

/* Whether @access is to an element of an invariant array, at the counter plus *@offset. */
static struct ir_ins *counted_array(const struct fast_loop *f, const struct ir_ins *access,
				    s64 *offset)
{
	struct place_in_object place = ir_place_of(access);

	if (!place.index)
		return NULL;
	*offset = split_offset(&place.index);
	return place.index == f->counter.phi ? leader_of(f, place.object) : NULL;
}

void find_carried_element(struct fast_loop *f)
{
	struct ir_ins *store =
		f->counter.phi && f->counter.step->op == IR_CONST ? only_store(f) : NULL;
	s64 stored_at, loaded_at;
	const struct ir_ins *array = store ? counted_array(f, store, &stored_at) : NULL;

	if (!array || (array->flags & IR_NULLABLE) || array->op == IR_CONST)
		return;
	loop_for_each_ins(ins, block, &f->loop) {
		if (ins->op != IR_ELEMENT || counted_array(f, ins, &loaded_at) != array ||
		    loaded_at + f->counter.step->imm != stored_at || is_protected(f, block))
			continue;
		f->carried_load = ins;
		f->carried_store = store;
		f->gain += 2;
		return;
	}
}

struct ir_ins *load_carried_element(struct fast_loop *f)
{
	struct place_in_object place = ir_place_of(f->carried_load);
	s64 offset = split_offset(&place.index);

	place.object = hoisted(f, place.object);
	place.index = ir_offset(&f->b, hoisted(f, place.index), offset);
	return load_place(f, f->carried_load, place);
}
