// SPDX-License-Identifier: MIT
/* What a fast loop need not repeat: arithmetic, loads, checks and tests of uniqueness. */
#include "heap/object.h"
#include "ir/expand/expand.h"
#include "ir/opt/loop/version.h"

#define UNIQUE_TEST_COST 3

/* What the loop may change. */
struct effects {
	bool shares; /* an object that was unique may get another holder */
	bool copies; /* a slot whose object is shared may get a copy of it */
	bool references, lengths, scalars;
	u64 fields; /* a bit for each word, modulo 64, at which a record's scalar may change */
};

static bool is_record_read(const struct ir_ins *ins)
{
	return ins->op == IR_FIELD || (ir_is(ins, IR_ON_SLOT) && (ins->flags & IR_IN_RECORD));
}

static u64 field_bit(s64 offset)
{
	return BIT((u64)offset / sizeof(u64) % 64);
}

static void note_effects(struct effects *effects, const struct ir_ins *ins)
{
	switch (ins->op) {
	case IR_SLOT_INIT:
	case IR_SLOT_STORE:
		if (ins->flags & IR_COUNTED || ins->args[1]->type == IR_REF) {
			effects->references = true;
			return;
		}
		effects->scalars = true;
		if (ins->args[0]->op == IR_INSIDE)
			effects->fields |= ins->args[0]->of.type ? UINT64_MAX : 0;
		else if (ins->args[0]->op != IR_ADD)
			effects->fields |= field_bit(ins->imm);
		else if (ins->args[0]->args[1]->op == IR_CONST)
			effects->fields = UINT64_MAX;
		return;
	case IR_SLOT_UNIQUE:
		effects->references |= !!(ins->flags & IR_RESIZES);
		return;
	case IR_SLOT_TAKE:
		effects->references = true;
		return;
	case IR_APPEND:
		effects->references |= !!(ins->flags & IR_COUNTED);
		effects->lengths = effects->scalars = true;
		return;
	case IR_STORE:
		effects->lengths = effects->scalars = true;
		effects->fields = UINT64_MAX;
		return;
	case IR_RETAIN:
		effects->shares = true;
		return;
	case IR_SLOT_CHANGED:
	case IR_RELEASE:
	case IR_KEEP:
	case IR_POLL:
		return;
	default:
		if (ir_is(ins, IR_EFFECT))
			*effects = (struct effects){ true, true, true, true, true, UINT64_MAX };
	}
}

/* Does each round end with @phi's own object, if that is unique? Sets *@is_tested if that matters. */
static bool stays(struct fast_loop *f, struct ir_ins *phi, bool *is_tested)
{

	/* Until the phi is decided, a leader marks the values that would equal it. */
	fate_of(f, phi)->leader = phi;
	loop_for_each_ins(ins, block, &f->loop) {
		bool same = ins->op == IR_PHI ? block != f->loop.header :
						ins->op == IR_UNIQUE && !(ins->flags & IR_RESIZES);

		for (u32 i = 0; same && i < ins->argc; i++)
			same = leader_of(f, ins->args[i]) == phi;
		if (same)
			fate_of(f, ins)->leader = phi;
		*is_tested |= same && ins->op == IR_UNIQUE;
	}
	return leader_of(f, next_value(f, phi)) == phi;
}

static void forget(struct fast_loop *f, const struct ir_ins *leader)
{
	loop_for_each_ins(ins, block, &f->loop)
		if (fate_of(f, ins)->leader == leader)
			fate_of(f, ins)->leader = NULL;
}

static void find_lasting_objects(struct fast_loop *f, const struct effects *effects)
{
	ir_for_each_phi(phi, f->loop.header) {
		bool is_tested = false;

		if (phi->type != IR_REF)
			continue;
		if (!stays(f, phi, &is_tested) ||
		    (is_tested && (effects->shares || (phi->flags & IR_NULLABLE))))
			forget(f, phi);
		else
			fate_of(f, phi)->is_unique = is_tested;
	}
}

static bool is_load(const struct ir_ins *ins)
{
	return ins->op == IR_FIELD || ins->op == IR_LENGTH || ins->op == IR_ELEMENT ||
	       ins->op == IR_SLOT_LOAD || ins->op == IR_SLOT_UNIQUE;
}

static bool loads_reference(const struct ir_ins *ins)
{
	return ins->type == IR_REF || ins->op == IR_SLOT_UNIQUE;
}

/* Whether the guards, which test an element's index, can do @load without the tests before it. */
static bool is_safe_to_load(const struct ir_ins *load)
{
	struct place_in_object place = ir_place_of(load);

	if ((place.object->flags & IR_NULLABLE) || ir_is_const(place.object, 0))
		return false;
	if (load->op == IR_FIELD)
		return load->of.type && load->of.type->form == TYPE_STRUCT;
	if (ir_is(load, IR_READS))
		return true;
	if (load->flags & IR_IN_CELL)
		return false;
	return place.index || is_record_read(load) ||
	       (place.object->op == IR_PARAM && place.object->type == IR_INT);
}

static bool is_unchanged(const struct effects *effects, const struct ir_ins *load)
{
	if (load->op == IR_LENGTH)
		return !effects->lengths;
	if (loads_reference(load))
		return !effects->references && !(load->op == IR_SLOT_UNIQUE && effects->shares);
	if (is_record_read(load))
		return !(effects->fields & field_bit(ir_place_of(load).offset));
	return !effects->scalars;
}

static bool same_leader(const struct fast_loop *f, struct ir_ins *a, struct ir_ins *b)
{
	return a && b ? ir_same(leader_of(f, a), leader_of(f, b)) : a == b;
}

static bool same_load(const struct fast_loop *f, const struct ir_ins *a, const struct ir_ins *b)
{
	struct place_in_object x = ir_place_of(a), y = ir_place_of(b);

	return loads_reference(a) == loads_reference(b) && a->width == b->width &&
	       (a->type == b->type || loads_reference(a)) && x.offset == y.offset &&
	       same_leader(f, x.object, y.object) && same_leader(f, x.index, y.index);
}

static struct ir_ins *lead_load(struct fast_loop *f, const struct effects *effects,
				ir_values *loads, struct ir_ins *load)
{
	struct ir_ins *leader = NULL;

	if (!is_unchanged(effects, load))
		return NULL;
	vec_for_each(earlier, loads)
		if (same_load(f, *earlier, load))
			leader = *earlier;
	if (!leader) {
		if (!is_safe_to_load(load) ||
		    (ir_place_of(load).index && is_protected(f, load->block)) ||
		    (effects->copies && loads_reference(load) && !fate_of(f, load)->is_unique))
			return NULL;
		leader = load;
		vec_push(f->fn->arena, loads, load);
	}
	if (load->op != IR_SLOT_UNIQUE)
		return leader;
	if (leader->flags & IR_NULLABLE)
		return NULL;
	fate_of(f, leader)->is_unique = true;
	return leader;
}

static struct ir_ins *lead(struct fast_loop *f, const struct effects *effects, ir_values *loads,
			   struct ir_ins *ins)
{
	for (u32 i = 0; i < ins->argc; i++)
		if (!leader_of(f, ins->args[i]))
			return NULL;
	if (is_load(ins))
		return lead_load(f, effects, loads, ins);
	if (ins->op == IR_CHECK)
		return is_protected(f, ins->block) ? NULL : ins;
	return ir_is(ins, IR_PURE) && !ir_is(ins, IR_PINNED | IR_FAILS) ? ins : NULL;
}

/* Returns whether a slot is left that the loop makes unique. */
static bool lead_all(struct fast_loop *f, const struct effects *effects)
{
	ir_values loads = {};
	bool copies = false;

	loop_for_each_ins(ins, block, &f->loop) {
		if (ins->op != IR_PHI && ins->op != IR_UNIQUE)
			fate_of(f, ins)->leader =
				block->cold ? NULL : lead(f, effects, &loads, ins);
		copies |= ins->op == IR_SLOT_UNIQUE && !fate_of(f, ins)->leader;
	}
	return copies;
}

void find_invariants(struct fast_loop *f)
{
	struct effects effects = {};

	loop_for_each_ins(ins, block, &f->loop)
		note_effects(&effects, ins);
	find_lasting_objects(f, &effects);
	/* Where slots get copies, only those keep their objects that the first pass found unique. */
	effects.copies = lead_all(f, &effects);
	if (effects.copies)
		lead_all(f, &effects);
	loop_for_each_ins(ins, block, &f->loop)
		if (fate_of(f, ins)->leader && ins->op != IR_PHI)
			f->gain += ins->op == IR_UNIQUE || ins->op == IR_SLOT_UNIQUE ?
					   UNIQUE_TEST_COST :
					   1 + (ins->op == IR_CHECK);
}

struct ir_ins *load_place(struct fast_loop *f, const struct ir_ins *access,
			  struct place_in_object place)
{
	struct ir_ins *address = place.object;

	if (place.index) {
		guard(f, IR_ULT, place.index, guarded_length(f, place.object));
		address = ir_binary(
			&f->b, IR_ADD, address,
			ir_binary_imm(&f->b, IR_SHL, place.index, ir_element_shift(access)));
	}
	return ir_load(&f->b, access->type, access->width, address, place.offset);
}

static struct ir_ins *hoist(struct fast_loop *f, const struct ir_ins *ins)
{
	struct place_in_object place;
	struct ir_ins *copy;

	if (ins->op == IR_LENGTH)
		return guarded_length(f, hoisted(f, ins->args[0]));
	if (ins->op == IR_CHECK) {
		guard(f, ins->cond, hoisted(f, ins->args[0]), hoisted(f, ins->args[1]));
		return NULL;
	}
	if (is_load(ins)) {
		place = ir_place_of(ins);
		place.object = hoisted(f, place.object);
		place.index = place.index ? hoisted(f, place.index) : NULL;
		return load_place(f, ins, place);
	}
	copy = ir_insert(f->b.block, NULL, ir_ins_copy(f->fn, ins));
	for (u32 i = 0; i < copy->argc; i++)
		copy->args[i] = hoisted(f, copy->args[i]);
	return copy;
}

void hoist_invariants(struct fast_loop *f)
{
	loop_for_each_ins(ins, block, &f->loop) {
		struct fate *fate = fate_of(f, ins);

		if (fate->leader != ins)
			continue;
		if (ins->op != IR_PHI)
			fate->hoisted = hoist(f, ins);
		if (fate->is_unique)
			guard(f, IR_EQ, ir_load(&f->b, IR_INT, IR_S32, fate->hoisted, COUNT_OFFSET),
			      ir_int(&f->b, 1));
	}
}
