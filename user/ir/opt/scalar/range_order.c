// SPDX-License-Identifier: MIT
/*
 * Proves one integer to be at most another, by a short search through the tests that have passed
 * and the ways in which the two were made.
 */
#include "ir/opt/scalar/range.h"

/* The most values that one proof looks at. */
#define EFFORT 24
#define LARGEST_OFFSET INT32_MAX

static bool is_exact(const struct ranges *r, const struct ir_ins *value, enum ir_op op)
{
	bool is_checked = value->op == IR_SADD_CHECKED || value->op == IR_SSUB_CHECKED;

	return is_checked ? ir_unchecked(value->op) == op :
			    value->op == op && r->values[value->id].is_exact;
}

static bool adds_constant(const struct ranges *r, const struct ir_ins *sum)
{
	return (is_exact(r, sum, IR_ADD) || is_exact(r, sum, IR_SUB)) &&
	       sum->args[0]->op != IR_CONST && sum->args[1]->op == IR_CONST &&
	       sum->args[1]->imm >= -LARGEST_OFFSET && sum->args[1]->imm <= LARGEST_OFFSET;
}

s64 order_take_constant(const struct ranges *r, const struct ir_ins **value)
{
	s64 offset = 0;

	for (u32 terms = 0; terms < EFFORT && adds_constant(r, *value); terms++) {
		offset += (*value)->args[1]->imm * (is_exact(r, *value, IR_ADD) ? 1 : -1);
		*value = (*value)->args[0];
	}
	return offset;
}

void order_assume(struct ranges *r, const struct ir_block *block, const struct ir_ins *x,
		  const struct ir_ins *y, s64 offset)
{
	struct upper_bound *bound;
	struct knowledge *knowledge;

	if (x->op == IR_CONST || y->op == IR_CONST)
		return;
	offset -= order_take_constant(r, &x);
	knowledge = narrowing(r, block, x);
	bound = arena_new(r->fn->arena, struct upper_bound);
	*bound = (struct upper_bound){ knowledge->bounds, y, offset };
	knowledge->bounds = bound;
}

static bool at_most(struct ranges *r, const struct ir_ins *x, const struct ir_ins *y, s64 offset);

static bool is_natural(const struct ranges *r, const struct ir_ins *value)
{
	return interval_of(r, value).low >= 0;
}

static bool either_at_most(struct ranges *r, struct ir_ins *const *values, const struct ir_ins *y,
			   s64 offset)
{
	return at_most(r, values[0], y, offset) || at_most(r, values[1], y, offset);
}

static bool both_at_most(struct ranges *r, struct ir_ins *const *values, const struct ir_ins *y,
			 s64 offset)
{
	return at_most(r, values[0], y, offset) && at_most(r, values[1], y, offset);
}

/* What a loop's @phi begins as, if it then never moves that way. Known once the sweeps settle. */
static const struct ir_ins *first_value(const struct ranges *r, const struct ir_ins *phi,
					bool rises)
{
	const struct ir_block *header = phi->op == IR_PHI ? phi->block : NULL;
	const struct arrivals *arrivals = &r->arrivals[phi->id];

	if (!header || header->loop != header || phi->argc != 2 || !has_settled(r) ||
	    (rises ? arrivals->may_rise : arrivals->may_fall))
		return NULL;
	return phi->args[header->preds.items[0]->order >= header->order];
}

static bool is_merge(const struct ir_ins *value)
{
	return value->op == IR_PHI && value->argc == 2 && value->block->loop != value->block;
}

static bool quotient_at_most(struct ranges *r, const struct ir_ins *x, const struct ir_ins *y,
			     s64 offset)
{
	const struct ir_ins *dividend = x->args[0];
	bool divides = x->op == IR_SDIV;

	if (!is_natural(r, dividend) || (divides && !is_natural(r, x->args[1])))
		return false;
	if (ir_is_const(x->args[1], divides ? 2 : 1) && is_exact(r, dividend, IR_ADD) &&
	    both_at_most(r, dividend->args, y, offset))
		return true;
	return at_most(r, dividend, y, offset);
}

static bool made_at_most(struct ranges *r, const struct ir_ins *x, const struct ir_ins *y,
			 s64 offset)
{
	if (is_exact(r, x, IR_SUB) && is_natural(r, x->args[1]))
		return at_most(r, x->args[0], y,
			       offset + min(interval_of(r, x->args[1]).low, (s64)LARGEST_OFFSET));
	switch (x->op) {
	case IR_SREM:
	case IR_UREM:
		return is_natural(r, x->args[1]) && at_most(r, x->args[1], y, offset + 1);
	case IR_SDIV:
	case IR_SHR:
	case IR_SAR:
		return quotient_at_most(r, x, y, offset);
	case IR_AND:
		return is_natural(r, x->args[0]) && is_natural(r, x->args[1]) &&
		       either_at_most(r, x->args, y, offset);
	case IR_SELECT:
		return both_at_most(r, &x->args[2], y, offset);
	default:
		if (is_merge(x))
			return both_at_most(r, x->args, y, offset);
		return first_value(r, x, true) && at_most(r, first_value(r, x, true), y, offset);
	}
}

static bool made_at_least(struct ranges *r, const struct ir_ins *x, const struct ir_ins *y,
			  s64 offset)
{
	if (is_merge(y))
		return at_most(r, x, y->args[0], offset) && at_most(r, x, y->args[1], offset);
	return first_value(r, y, false) && at_most(r, x, first_value(r, y, false), offset);
}

static bool at_most(struct ranges *r, const struct ir_ins *x, const struct ir_ins *y, s64 offset)
{
	const struct ir_ins *whole_x = x, *whole_y = y;

	if (!r->effort)
		return false;
	r->effort--;
	if (x == y)
		return offset >= 0;
	if (interval_of(r, x).high <= (__int128)interval_of(r, y).low + offset)
		return true;
	if (x->op == IR_CONST || y->op == IR_CONST || x->type != IR_INT || y->type != IR_INT)
		return false;
	offset += order_take_constant(r, &y) - order_take_constant(r, &x);
	if (x != whole_x || y != whole_y)
		return at_most(r, x, y, offset);
	for (const struct upper_bound *bound = r->values[x->id].bounds; bound && r->effort;
	     bound = bound->older)
		if (at_most(r, bound->value, y, offset - bound->offset))
			return true;
	return made_at_most(r, x, y, offset) || made_at_least(r, x, y, offset);
}

bool order_proves(struct ranges *r, const struct ir_ins *x, const struct ir_ins *y, s64 offset)
{
	r->effort = EFFORT;
	return r->proves_order && at_most(r, x, y, offset);
}

struct upper_bound order_ceiling(const struct ranges *r, const struct ir_ins *x,
				 const struct ir_block *block)
{
	s64 offset = order_take_constant(r, &x);
	const struct upper_bound *bound = x->op == IR_CONST ? NULL : r->values[x->id].bounds;
	const struct ir_block *home = bound ? bound->value->block : NULL;

	if (!home || home == block || !ir_dominates(home, block))
		return (struct upper_bound){};
	return (struct upper_bound){ NULL, bound->value, max(bound->offset + offset, (s64)-1) };
}
