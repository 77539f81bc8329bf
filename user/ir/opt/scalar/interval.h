/* SPDX-License-Identifier: MIT */
/*
 * Intervals of signed 64-bit integers, and what the IR's operations make of them.
 * Private to user/ir/opt.
 */
#ifndef KLO_IR_OPT_SCALAR_INTERVAL_H
#define KLO_IR_OPT_SCALAR_INTERVAL_H

#include "ir/opt/opt.h"

/* Both ends are included. It is never empty: on a path that cannot be taken, any will do. */
struct interval {
	s64 low, high;
};

#define ANY_INTEGER ((struct interval){ INT64_MIN, INT64_MAX })

static inline bool interval_within(struct interval inner, struct interval outer)
{
	return inner.low >= outer.low && inner.high <= outer.high;
}

static inline struct interval interval_union(struct interval a, struct interval b)
{
	return (struct interval){ min(a.low, b.low), max(a.high, b.high) };
}

struct interval interval_of_width(enum ir_width width);

/* Of an instruction that is no phi, from those of its first two operands. */
struct interval interval_of_result(const struct ir_ins *ins, struct interval x, struct interval y);

/* Can the checked operation @op not fail? */
bool interval_cannot_overflow(enum ir_op op, struct interval x, struct interval y);

enum truth interval_test(enum ir_cond cond, struct interval x, struct interval y);

/* What is left of @x where x @cond y holds. */
struct interval interval_given(enum ir_cond cond, struct interval x, struct interval y);

/* divide.c: for a division by a constant, its value by cheaper means, or NULL. */
struct ir_ins *ir_divide_by_constant(struct ir_function *fn, struct ir_ins *ins,
				     struct interval dividend);

#endif
