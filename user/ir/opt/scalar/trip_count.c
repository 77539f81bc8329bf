// SPDX-License-Identifier: MIT
/* A bound on a loop's rounds, from a phi that crosses a short interval, or halves, or doubles. */
#include "ir/opt/scalar/range.h"

#define WORD_BITS 64
#define MOST_MERGES 2

static bool is_at_least(const struct ir_ins *value, s64 least)
{
	return value->op == IR_CONST && value->imm >= least;
}

static bool halves(const struct ranges *r, const struct ir_ins *phi, const struct ir_ins *next)
{
	const struct ir_ins *dividend;

	if (next->op != IR_SDIV && next->op != IR_SHR && next->op != IR_SAR)
		return false;
	dividend = next->args[0];
	return is_at_least(next->args[1], 1 + (next->op == IR_SDIV)) &&
	       interval_of(r, phi).low > 0 && interval_of(r, dividend).low >= 0 &&
	       order_take_constant(r, &dividend) <= 0 && dividend == phi;
}

static bool doubles(const struct ranges *r, const struct ir_ins *phi, const struct ir_ins *next,
		    u32 merges)
{
	struct interval old = interval_of(r, phi);
	s64 added = order_take_constant(r, &next);

	if (added < 0 || old.low < 0)
		return false;
	if (next->op == IR_PHI && next->argc == 2 && next->block->loop != next->block)
		return merges && doubles(r, phi, next->args[0], merges - 1) &&
		       doubles(r, phi, next->args[1], merges - 1);
	if ((next->op != IR_SMUL_CHECKED && next->op != IR_MUL) || next->args[0] != phi ||
	    !is_at_least(next->args[1], 2) || (!added && !old.low))
		return false;
	return next->op == IR_SMUL_CHECKED ||
	       interval_cannot_overflow(IR_SMUL_CHECKED, old, interval_of(r, next->args[1]));
}

u64 range_trip_count(struct ranges *r, const struct ir_ins *phi, const struct ir_ins *next)
{
	struct interval all = r->arrivals[phi->id].interval, after = interval_of(r, next);
	u64 width = UINT64_MAX;

	if (halves(r, phi, next) || doubles(r, phi, next, MOST_MERGES))
		return WORD_BITS + 1;
	if (after.high >= all.low && order_proves(r, phi, next, -1))
		width = (u64)after.high - all.low;
	else if (after.low <= all.high && order_proves(r, next, phi, -1))
		width = (u64)all.high - after.low;
	return width + (width < UINT64_MAX);
}
