// SPDX-License-Identifier: MIT
/*
 * Each integer gets an interval, which branches and checks narrow for what they dominate. A loop's
 * phi starts with the interval that enters the loop, and is widened until its back edges agree.
 */
#include "ir/opt/interval.h"

#define WIDENING_ROUNDS 8

struct knowledge {
	struct interval interval;
	const struct ir_ins *below; /* a value that it is known to be less than, or NULL */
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
	struct interval *arriving; /* by the id of a phi: all that its edges have brought so far */
	bool *has_arrived;
	VEC(struct narrowed) narrowed;
	bool widened, gives_up, rewrites, changed;
};

static struct interval interval_of(const struct ranges *r, const struct ir_ins *value)
{
	if (value->type != IR_INT ||
	    (!value->block && value->op != IR_CONST && !value->replacement))
		return ANY_INTEGER;
	return value->op == IR_CONST ? (struct interval){ value->imm, value->imm } :
				       r->values[value->id].interval;
}

static void narrow(struct ranges *r, const struct ir_block *block, enum ir_cond cond,
		   const struct ir_ins *x, const struct ir_ins *y)
{
	struct knowledge *knowledge;

	if (x->op == IR_CONST || x->type != IR_INT)
		return;
	knowledge = &r->values[x->id];
	vec_push(r->fn->arena, &r->narrowed, (struct narrowed){ knowledge, *knowledge, block });
	knowledge->interval = interval_given(cond, knowledge->interval, interval_of(r, y));
	if (cond == IR_LT && y->op != IR_CONST)
		knowledge->below = y;
}

static void assume(struct ranges *r, const struct ir_block *block, enum ir_cond cond,
		   const struct ir_ins *test)
{
	narrow(r, block, cond, test->args[0], test->args[1]);
	narrow(r, block, ir_cond_swapped(cond), test->args[1], test->args[0]);
}

/* Is it its first operand, less something that is not negative? */
static bool is_lessened(const struct ranges *r, const struct ir_ins *ins)
{
	return ins->op == IR_SSUB_CHECKED && interval_of(r, ins->args[1]).low >= 0;
}

static const struct ir_ins *bound_of(const struct ranges *r, const struct ir_ins *ins)
{
	if ((ins->op == IR_SREM || ins->op == IR_UREM) && interval_of(r, ins->args[1]).low >= 0)
		return ins->args[1];
	if (is_lessened(r, ins) && ins->args[0]->op != IR_CONST)
		return r->values[ins->args[0]->id].below	?:
			       interval_of(r, ins->args[1]).low ? ins->args[0] :
								  NULL;
	return NULL;
}

static enum truth decide(const struct ranges *r, const struct ir_ins *test)
{
	const struct ir_ins *x = test->args[0], *y = test->args[1];

	if (test->cond == IR_ULT && x->op != IR_CONST && interval_of(r, x).low >= 0 &&
	    r->values[x->id].below == y)
		return ALWAYS;
	return interval_test(test->cond, interval_of(r, x), interval_of(r, y));
}

static struct ir_ins *improved(struct ranges *r, struct ir_ins *ins, struct interval x,
			       struct interval y)
{
	switch (ins->op) {
	case IR_COMPARE:
	case IR_SELECT:
	case IR_CHECK:
	case IR_BRANCH:
		if (ins->args[0]->type != IR_INT || decide(r, ins) == SOMETIMES)
			return ins;
		r->changed = true;
		return ir_decide(r->fn, ins, decide(r, ins));
	case IR_SADD_CHECKED ... IR_UMUL_CHECKED:
		if (interval_cannot_overflow(ins->op, x, y)) {
			ins->op = ir_unchecked(ins->op);
			r->changed = true;
		}
		return ins;
	case IR_CHECK_QUOTIENT:
		return x.low > ins->imm || y.low >= 0 || y.high < -1 ? NULL : ins;
	case IR_SDIV ... IR_UREM:
		return ir_divide_by_constant(r->fn, ins, x.low >= 0) ?: ins;
	case IR_EXTEND:
		return interval_within(x, interval_of_width(ins->width)) ? ins->args[0] : ins;
	case IR_UINT_TO_FLOAT:
		ins->op = x.low >= 0 ? IR_SINT_TO_FLOAT : ins->op;
		return ins;
	default:
		return ins;
	}
}

static void visit_ins(struct ranges *r, struct ir_ins *ins)
{
	struct interval x = ins->argc > 0 ? interval_of(r, ins->args[0]) : ANY_INTEGER;
	struct interval y = ins->argc > 1 ? interval_of(r, ins->args[1]) : ANY_INTEGER;
	struct knowledge *result = &r->values[ins->id];
	struct ir_ins *value;

	if (ins->op == IR_SELECT)
		*result = (struct knowledge){ interval_union(interval_of(r, ins->args[2]),
							     interval_of(r, ins->args[3])),
					      NULL };
	else if (ins->type == IR_INT)
		*result = (struct knowledge){ interval_of_result(ins, x, y), bound_of(r, ins) };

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
		old.high = arriving.high <= UINT32_MAX ? UINT32_MAX : INT64_MAX;
	return old;
}

static void feed_phis(struct ranges *r, const struct ir_block *block, const struct ir_block *succ)
{
	const struct ir_ins *test = block->last;
	u32 index = succ->first->op == IR_PHI ? ir_pred_index(succ, block) : 0;

	ir_for_each_phi(phi, succ) {
		struct interval interval = interval_of(r, phi->args[index]),
				*all = &r->arriving[phi->id];

		if (test->op == IR_BRANCH && test->args[0] == phi->args[index] &&
		    phi->type == IR_INT)
			interval = interval_given(block->succs.items[0] == succ ?
							  test->cond :
							  ir_cond_negated(test->cond),
						  interval, interval_of(r, test->args[1]));
		if (!r->has_arrived[phi->id]) {
			*all = interval;
		} else if (succ->order > block->order) {
			*all = interval_union(*all, interval);
		} else if (!interval_within(interval, *all)) {
			*all = widened(*all, interval);
			r->widened = true;
		}
		r->has_arrived[phi->id] = true;
	}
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
			r->values[ins->id] = (struct knowledge){ r->gives_up ? ANY_INTEGER :
									       r->arriving[ins->id],
								 NULL };
	}
	vec_for_each(succ, &block->succs)
		feed_phis(r, block, *succ);
}

static void sweep(struct ranges *r)
{
	r->widened = false;
	r->narrowed.count = 0;
	for (u32 i = 0; i < r->fn->blocks.count; i++)
		visit_block(r, r->order[i]);
}

bool ir_use_ranges(struct ir_function *fn)
{
	struct ranges r = {
		.fn = fn,
		.order = ir_dominator_order(fn),
		.values = arena_array(fn->arena, struct knowledge, fn->value_count),
		.arriving = arena_array(fn->arena, struct interval, fn->value_count),
		.has_arrived = arena_array(fn->arena, bool, fn->value_count),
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
