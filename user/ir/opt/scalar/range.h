/* SPDX-License-Identifier: MIT */
/*
 * What the range pass knows of each integer, at the point that its sweep has reached.
 * Private to user/ir/opt/scalar.
 */
#ifndef KLO_IR_OPT_SCALAR_RANGE_H
#define KLO_IR_OPT_SCALAR_RANGE_H

#include "ir/opt/scalar/interval.h"

/* The value in whose list it is, is at most @value + @offset. */
struct upper_bound {
	const struct upper_bound *older;
	const struct ir_ins *value;
	s64 offset;
};

struct knowledge {
	struct interval interval;
	const struct upper_bound *bounds;
	bool is_exact; /* a sum or a difference that does not wrap round */
};

/* What the edges into a phi have brought. */
struct arrivals {
	struct interval interval;
	struct upper_bound ceiling; /* a guess, if it has a value */
	bool ceiling_holds;	    /* on each edge of this sweep so far */
	u32 sweep;		    /* of the latest */
	bool may_rise, may_fall;    /* from one round of its loop to the next */
};

struct narrowed {
	struct knowledge *knowledge;
	struct knowledge before;
	const struct ir_block *in;
};

struct ranges {
	struct ir_function *fn;
	struct ir_block **order;
	struct knowledge *values;  /* by id */
	struct arrivals *arrivals; /* likewise */
	VEC(struct narrowed) narrowed;
	u32 sweep;
	bool proves_order; /* range_order.c is in use */
	u32 effort;	   /* that is left for the present proof */
	bool widened, gives_up, rewrites, changed;
};

/* Whether what came round each loop in the sweep before can be relied on. */
static inline bool has_settled(const struct ranges *r)
{
	return r->rewrites && !r->gives_up;
}

static inline struct interval interval_of(const struct ranges *r, const struct ir_ins *value)
{
	if (value->type != IR_INT ||
	    (!value->block && value->op != IR_CONST && !value->replacement))
		return ANY_INTEGER;
	return value->op == IR_CONST ? (struct interval){ value->imm, value->imm } :
				       r->values[value->id].interval;
}

/* Gives what is known of @value, to be changed for the blocks that @block dominates. */
static inline struct knowledge *narrowing(struct ranges *r, const struct ir_block *block,
					  const struct ir_ins *value)
{
	struct knowledge *knowledge = &r->values[value->id];

	vec_push(r->fn->arena, &r->narrowed, (struct narrowed){ knowledge, *knowledge, block });
	return knowledge;
}

/* range_order.c: how two values compare. All of it is of numbers, with no limit of width. */
/* Takes the constants that are added to *@value out of it, and returns their sum. */
s64 order_take_constant(const struct ranges *r, const struct ir_ins **value);
/* Notes that @x <= @y + @offset, wherever @block dominates. */
void order_assume(struct ranges *r, const struct ir_block *block, const struct ir_ins *x,
		  const struct ir_ins *y, s64 offset);
/* Whether it can show that @x <= @y + @offset. */
bool order_proves(struct ranges *r, const struct ir_ins *x, const struct ir_ins *y, s64 offset);
/* The last bound that @x was tested against, if that value is there when @block begins. */
struct upper_bound order_ceiling(const struct ranges *r, const struct ir_ins *x,
				 const struct ir_block *block);

/* trip_count.c: at a loop's one back edge, which brings @next: the most rounds that @phi allows. */
u64 range_trip_count(struct ranges *r, const struct ir_ins *phi, const struct ir_ins *next);

#endif
