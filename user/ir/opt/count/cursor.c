// SPDX-License-Identifier: MIT
/*
 * A cursor is a phi that only ever names a part of one owned value, such as the node at which a search
 * of a tree stands. If the whole outlives it anyway, it borrows from that, and a step counts nothing.
 */
#include "ir/opt/count/shares.h"

/*
 * The owned value or the slot's load that @value is part of. NULL if it is the caller's, or comes from
 * a phi of which nothing is known yet.
 */
static struct ir_ins *whole_of(const struct shares *s, struct ir_ins *value)
{
	while (is_read(value) && value->op != IR_SLOT_LOAD)
		value = value->args[0];
	if (value->op == IR_PHI)
		return s->wholes[value->id];
	return s->is_owned[value->id] || value->op == IR_SLOT_LOAD ? value : NULL;
}

/* One that does not stand above the phi may have been made anew since. The other two can change. */
static bool may_lend(const struct ir_ins *whole, const struct ir_ins *phi)
{
	return whole->block != phi->block && ir_dominates(whole->block, phi->block) &&
	       whole->op != IR_SLOT_LOAD && whole->op != IR_UNIQUE;
}

/* A phi that is no cursor is its own whole. */
static struct ir_ins *common_whole(const struct shares *s, struct ir_ins *phi)
{
	struct ir_ins *common = NULL;

	for (u32 i = 0; i < phi->argc; i++) {
		struct ir_ins *whole = whole_of(s, phi->args[i]);

		if (whole && ((common && whole != common) || !may_lend(whole, phi)))
			return phi;
		common = whole ?: common;
	}
	return common;
}

static bool is_cursor(const struct shares *s, const struct ir_ins *phi)
{
	return s->wholes[phi->id] && s->wholes[phi->id] != phi;
}

/* Returns whether there are any cursors. */
static bool find_wholes(struct shares *s)
{
	bool changed = true, any = false;

	while (changed) {
		changed = any = false;
		ir_for_each_block(block, s->fn) {
			ir_for_each_phi(phi, block) {
				struct ir_ins **whole = &s->wholes[phi->id], *old = *whole;

				if (s->is_owned[phi->id] && old != phi)
					*whole = common_whole(s, phi);
				changed |= *whole != old;
				any |= is_cursor(s, phi);
			}
		}
	}
	return any;
}

/* Keeping a whole alive for longer could make a later change copy it. */
static void require_live_wholes(struct shares *s, const struct ir_block *block)
{
	start_at_end(s, block);
	ir_for_each_ins(ins, block) {
		for_each_operand(operand, s, ins) {
			struct ir_ins *holder = holder_of(s, operand.value);

			if (holder && is_cursor(s, holder) && !is_live(s, s->wholes[holder->id]))
				s->wholes[holder->id] = holder;
		}
	}
}

void borrow_cursors(struct shares *s)
{
	if (!pass_step_is_on("cursor"))
		return;
	if (find_wholes(s)) {
		find_liveness(s, holder_of);
		ir_for_each_block(block, s->fn)
			require_live_wholes(s, block);
	}
	ir_for_each_block(block, s->fn) {
		ir_for_each_phi(phi, block) {
			s->is_owned[phi->id] &= !is_cursor(s, phi);
			if (phi->type == IR_REF && !s->is_owned[phi->id])
				phi->flags |= IR_BORROWS;
		}
	}
}
