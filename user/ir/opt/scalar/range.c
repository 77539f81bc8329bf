// SPDX-License-Identifier: MIT
/*
 * Each integer gets an interval, which branches and checks narrow for what they dominate. A loop's
 * phi starts with the interval that enters the loop, and is widened until its back edges agree.
 * Where intervals do not decide a test, range_order.c may.
 */
#include "ir/opt/scalar/range.h"

#define WIDENING_ROUNDS 10
/* Well above any length, and far from overflow. */
#define LARGE_INDEX ((s64)BIT(58))

static void narrow(struct ranges *r, const struct ir_block *block, enum ir_cond cond,
		   const struct ir_ins *x, const struct ir_ins *y)
{
	struct interval other = interval_of(r, y);
	struct knowledge *knowledge;

	if (x->op == IR_CONST || x->type != IR_INT)
		return;
	knowledge = narrowing(r, block, x);
	knowledge->interval = interval_given(cond, knowledge->interval, other);
	if (cond == IR_LT || cond == IR_LE || (cond == IR_ULT && other.low >= 0))
		order_assume(r, block, x, y, -(cond != IR_LE));
}

static void assume(struct ranges *r, const struct ir_block *block, enum ir_cond cond,
		   const struct ir_ins *test)
{
	narrow(r, block, cond, test->args[0], test->args[1]);
	narrow(r, block, ir_cond_swapped(cond), test->args[1], test->args[0]);
}

static enum truth decide(struct ranges *r, const struct ir_ins *test)
{
	const struct ir_ins *x = test->args[0], *y = test->args[1];
	enum truth truth = interval_test(test->cond, interval_of(r, x), interval_of(r, y));

	if (truth != SOMETIMES)
		return truth;
	if (test->cond == IR_ULT)
		return interval_of(r, x).low >= 0 && order_proves(r, x, y, -1) ? ALWAYS : SOMETIMES;
	if (!ir_cond_is_signed(test->cond))
		return SOMETIMES;
	if (test->cond == IR_GT || test->cond == IR_LE)
		swap(x, y);
	/* What is left is x < y, or its opposite. */
	truth = order_proves(r, x, y, -1) ? ALWAYS : order_proves(r, y, x, 0) ? NEVER : SOMETIMES;
	return truth == SOMETIMES ? truth : truth ^ (test->cond == IR_GE || test->cond == IR_LE);
}

static struct ir_ins *improved(struct ranges *r, struct ir_ins *ins, struct interval x,
			       struct interval y)
{
	if (ir_is(ins, IR_TESTS)) {
		enum truth truth = ins->args[0]->type == IR_INT ? decide(r, ins) : SOMETIMES;

		r->changed |= truth != SOMETIMES;
		return ir_decide(r->fn, ins, truth);
	}
	if (ir_is(ins, IR_CHECKS_SIGNED | IR_CHECKS_UNSIGNED) &&
	    interval_cannot_overflow(ins->op, x, y)) {
		ins->op = ir_unchecked(ins->op);
		r->changed = true;
	}
	if (ir_is(ins, IR_DIVIDES) && pass_step_is_on("divide"))
		return ir_divide_by_constant(r->fn, ins, x) ?: ins;
	switch (ins->op) {
	case IR_CHECK_QUOTIENT:
		return x.low > ins->imm || y.low >= 0 || y.high < -1 ? NULL : ins;
	case IR_EXTEND:
		return interval_within(x, interval_of_width(ins->width)) ? ins->args[0] : ins;
	case IR_UINT_TO_FLOAT:
		ins->op = x.low >= 0 ? IR_SINT_TO_FLOAT : ins->op;
		return ins;
	default:
		return ins;
	}
}

static struct knowledge of_result(struct ranges *r, const struct ir_ins *ins, struct interval x,
				  struct interval y)
{
	struct knowledge result = { .interval = interval_of_result(ins, x, y) };

	if (ins->op == IR_SELECT)
		result.interval =
			interval_union(interval_of(r, ins->args[2]), interval_of(r, ins->args[3]));
	if (ins->op == IR_ADD || ins->op == IR_SUB)
		result.is_exact = interval_cannot_overflow(ir_checked(ins->op, true), x, y);
	if (ins->op == IR_SADD_CHECKED || ins->op == IR_SSUB_CHECKED)
		result.is_exact = true;
	if (ins->op == IR_SSUB_CHECKED && result.interval.low < 0 && result.interval.high >= 0 &&
	    order_proves(r, ins->args[1], ins->args[0], 0))
		result.interval.low = 0;
	return result;
}

static void visit_ins(struct ranges *r, struct ir_ins *ins)
{
	struct interval x = ins->argc > 0 ? interval_of(r, ins->args[0]) : ANY_INTEGER;
	struct interval y = ins->argc > 1 ? interval_of(r, ins->args[1]) : ANY_INTEGER;
	struct ir_ins *value;

	if (ins->type == IR_INT)
		r->values[ins->id] = of_result(r, ins, x, y);
	value = r->rewrites ? improved(r, ins, x, y) : ins;
	if (ins->op == IR_CHECK)
		assume(r, ins->block, ins->cond, ins);
	if (!value)
		ir_remove(ins);
	else if (value != ins)
		ir_replace(ins, value);
	r->changed |= value != ins;
}

/* There are few steps up, so that a loop settles in a few rounds. */
static struct interval widened(struct interval old, struct interval arriving)
{
	if (arriving.low < old.low)
		old.low = arriving.low >= 0 ? 0 : arriving.low >= -1 ? -1 : INT64_MIN;
	if (arriving.high > old.high)
		old.high = arriving.high <= UINT32_MAX	? UINT32_MAX :
			   arriving.high <= LARGE_INDEX ? LARGE_INDEX :
							  INT64_MAX;
	return old;
}

/* A loop's ceiling comes from its back edge, and so is put to the test only in the next sweep. */
static void note_ceiling(struct ranges *r, const struct ir_ins *phi, const struct ir_ins *value,
			 bool is_back_edge)
{
	struct arrivals *all = &r->arrivals[phi->id];
	struct upper_bound *ceiling = &all->ceiling;
	bool is_first = all->sweep != r->sweep;

	if (phi->block->loop == phi->block ? is_back_edge && !ceiling->value : is_first)
		*ceiling = order_ceiling(r, value, phi->block);
	all->ceiling_holds = (is_first || all->ceiling_holds) && ceiling->value &&
			     order_proves(r, value, ceiling->value, ceiling->offset);
}

static void note_rounds(struct ir_block *header, u64 rounds)
{
	if (rounds <= UINT16_MAX && (!header->max_trips || rounds < header->max_trips))
		header->max_trips = rounds;
}

static void note_order(struct ranges *r, const struct ir_ins *phi, const struct ir_ins *value,
		       bool is_back_edge)
{
	struct arrivals *all = &r->arrivals[phi->id];

	if (phi->block->loop == phi->block && r->rewrites) {
		if (is_back_edge && phi->argc == 2 && has_settled(r))
			note_rounds(phi->block, range_trip_count(r, phi, value));
		return;
	}
	note_ceiling(r, phi, value, is_back_edge);
	all->may_rise = is_back_edge && !order_proves(r, value, phi, 0);
	all->may_fall = is_back_edge && !order_proves(r, phi, value, 0);
}

static void feed_phis(struct ranges *r, const struct ir_block *block, const struct ir_block *succ)
{
	const struct ir_ins *test = block->last;
	u32 index = succ->first->op == IR_PHI ? ir_pred_index(succ, block) : 0;
	bool is_back_edge = succ->order <= block->order;

	ir_for_each_phi(phi, succ) {
		struct interval interval = interval_of(r, phi->args[index]);
		struct arrivals *all = &r->arrivals[phi->id];

		if (phi->type != IR_INT)
			continue;
		if (test->op == IR_BRANCH && test->args[0] == phi->args[index])
			interval = interval_given(block->succs.items[0] == succ ?
							  test->cond :
							  ir_cond_negated(test->cond),
						  interval, interval_of(r, test->args[1]));
		if (!all->sweep) {
			all->interval = interval;
		} else if (!is_back_edge) {
			all->interval = interval_union(all->interval, interval);
		} else if (!interval_within(interval, all->interval)) {
			all->interval = widened(all->interval, interval);
			r->widened = true;
		}
		note_order(r, phi, phi->args[index], is_back_edge);
		all->sweep = r->sweep;
	}
}

static void visit_phi(struct ranges *r, const struct ir_ins *phi)
{
	const struct arrivals *all = &r->arrivals[phi->id];

	r->values[phi->id] =
		(struct knowledge){ .interval = r->gives_up ? ANY_INTEGER : all->interval };
	if (all->ceiling_holds && (phi->block->loop != phi->block || has_settled(r)))
		order_assume(r, phi->block, phi, all->ceiling.value, all->ceiling.offset);
}

static void visit_block(struct ranges *r, struct ir_block *block)
{
	const struct ir_block *pred = block->preds.count == 1 ? block->preds.items[0] : NULL;

	while (r->narrowed.count && !ir_dominates(vec_last(&r->narrowed).in, block)) {
		struct narrowed last = vec_pop(&r->narrowed);

		*last.knowledge = last.before;
	}
	if (pred && pred->last->op == IR_BRANCH)
		assume(r, block,
		       pred->succs.items[0] == block ? pred->last->cond :
						       ir_cond_negated(pred->last->cond),
		       pred->last);

	ir_for_each_ins_safe(ins, block) {
		if (ins->op != IR_PHI)
			visit_ins(r, ins);
		else
			visit_phi(r, ins);
	}
	vec_for_each(succ, &block->succs)
		feed_phis(r, block, *succ);
}

static void sweep(struct ranges *r)
{
	r->sweep++;
	r->widened = false;
	r->narrowed.count = 0;
	for (u32 i = 0; i < r->fn->blocks.count; i++)
		visit_block(r, r->order[i]);
}

bool ir_use_ranges(struct ir_function *fn)
{
	struct ranges r = {
		.fn = fn,
		.proves_order = pass_step_is_on("range-order"),
		.order = ir_dominator_order(fn),
		.values = arena_array(fn->arena, struct knowledge, fn->value_count),
		.arrivals = arena_array(fn->arena, struct arrivals, fn->value_count),
	};

	ir_for_each_block(block, fn)
		r.widened |= block->loop != NULL;
	for (u32 round = 0; round < WIDENING_ROUNDS && r.widened; round++)
		sweep(&r);
	r.gives_up = r.widened;
	r.rewrites = true;
	sweep(&r);
	if (r.changed)
		ir_simplify(fn);
	return r.changed;
}
