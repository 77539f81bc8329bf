// SPDX-License-Identifier: MIT
/*
 * Choosing what is owned. A reference that is read from a value or a slot is borrowed, so that hot
 * code does no counting, unless it is still in use when that value is given away or that slot may
 * change.
 */
#include "ir/opt/count/shares.h"

struct ir_ins *holder_of(const struct shares *s, struct ir_ins *value)
{
	while (value && !s->is_owned[value->id])
		value = is_read(value)	     ? value->args[0] :
			s->wholes[value->id] ?:
					       ir_address_parent(value);
	return value;
}

/* Where a borrowed read gets its share: an owned value, a load from a slot, or NULL for a caller. */
static struct ir_ins *lender_of(const struct shares *s, struct ir_ins *value)
{
	while (is_read(value) && value->op != IR_SLOT_LOAD && !s->is_owned[value->id])
		value = value->args[0];
	return s->is_owned[value->id] || value->op == IR_SLOT_LOAD ? value : NULL;
}

static struct ir_ins *if_at_risk(const struct shares *s, struct ir_ins *value)
{
	return is_read(value) && !s->is_owned[value->id] && lender_of(s, value) ? value : NULL;
}

/* A phi is borrowed only if all that reaches it is the caller's, or constant. */
static void choose_for_phis(struct shares *s)
{
	for (bool changed = true; changed;) {
		changed = false;
		ir_for_each_block(block, s->fn) {
			ir_for_each_phi(phi, block) {
				for (u32 i = 0; phi->type == IR_REF && i < phi->argc; i++) {
					struct ir_ins *value = phi->args[i];
					u16 flags = phi->flags;
					bool was_owned = s->is_owned[phi->id];

					s->is_owned[phi->id] |= lender_of(s, value) != NULL;
					phi->flags |= ir_is_const(value, 0) ?
							      IR_NULLABLE :
							      value->flags & IR_NULLABLE;
					changed |= was_owned != s->is_owned[phi->id] ||
						   flags != phi->flags;
				}
			}
		}
	}
}

/* A cell may itself be borrowed, from a closure in a slot of another class. */
static bool may_lose_slot(const struct shares *s, u32 clobbers, const struct ir_ins *load)
{
	for (; load && !s->is_owned[load->id]; load = lender_of(s, load->args[0]))
		if (!(load->flags & IR_INTERIOR) && (clobbers & BIT(ir_slot_class(load))))
			return true;
	return false;
}

static bool endangers(const struct shares *s, const struct ir_ins *ins, u32 clobbers,
		      const struct ir_ins *lender)
{
	if (!s->is_owned[lender->id])
		return may_lose_slot(s, clobbers, lender);
	for_each_operand(operand, s, ins)
		if (operand.is_taken && operand.value == lender)
			return true;
	return false;
}

/* A part that is about to be changed owns its share early, so that the whole can go first. */
static bool is_handed_to_change(const struct shares *s, const struct ir_ins *ins,
				struct ir_ins *value)
{
	return (ins->op == IR_UNIQUE || ins->op == IR_SLOT_INIT || ir_is(ins, IR_CALLS)) &&
	       s->is_owned[lender_of(s, value)->id];
}

static bool protect_at(struct shares *s, const struct ir_ins *ins)
{
	u32 clobbers = ir_clobbered_classes(ins);
	bool gives_away = false, changed = false;

	for_each_operand(operand, s, ins) {
		gives_away |= operand.is_taken && s->is_owned[operand.value->id];
		if (!if_at_risk(s, operand.value))
			continue;
		make_live(s, operand.value);
		if (operand.is_taken && is_handed_to_change(s, ins, operand.value))
			changed = s->is_owned[operand.value->id] = true;
	}
	if (!clobbers && !gives_away)
		return changed;
	vec_for_each(value, &s->live.members)
		if (!s->is_owned[(*value)->id] && endangers(s, ins, clobbers, lender_of(s, *value)))
			changed = s->is_owned[(*value)->id] = true;
	return changed;
}

static bool protect_reads(struct shares *s)
{
	bool changed = false;

	ir_for_each_block(block, s->fn) {
		start_at_end(s, block);
		ir_for_each_ins_reverse(ins, block) {
			make_dead(s, ins);
			changed |= protect_at(s, ins);
		}
	}
	return changed;
}

void choose_owners(struct shares *s)
{
	ir_for_each_block(block, s->fn)
		ir_for_each_ins(ins, block)
			if (ins->type == IR_REF && !is_read(ins) && ins->op != IR_PHI)
				s->is_owned[ins->id] =
					ins->op != IR_PARAM || (ins->flags & IR_OWNED);
	choose_for_phis(s);
	borrow_cursors(s);
	take_apart(s);
	find_liveness(s, if_at_risk);
	/* A read that has become owned may itself be given away, under what was read from it. */
	while (protect_reads(s))
		;
}
