// SPDX-License-Identifier: MIT
/*
 * Induction variables: a versioned loop's counter, and the indexes that follow from it. A strip ends
 * before the counter reaches its bound, before it takes an index out of range, and in time for a poll.
 */
#include "ir/opt/loop/version.h"

#define LARGEST_OFFSET (1 << 20)
/* A counter within this takes any step, of 32 bits, without overflow. */
#define COUNTER_REACH ((s64)BIT(62))
#define CHECK_COST 2
#define POLL_COST 2

static enum ir_op plain_op(const struct ir_ins *ins)
{
	return ir_is(ins, IR_CHECKS_SIGNED) ? ir_unchecked(ins->op) : ins->op;
}

static bool adds_constant(const struct ir_ins *ins)
{
	return (plain_op(ins) == IR_ADD || plain_op(ins) == IR_SUB) && ins->type == IR_INT &&
	       ins->args[1]->op == IR_CONST && ins->args[1]->imm >= -LARGEST_OFFSET &&
	       ins->args[1]->imm <= LARGEST_OFFSET;
}

s64 split_offset(struct ir_ins **value)
{
	s64 offset = 0;

	for (u32 terms = 0; terms < 8 && adds_constant(*value); terms++) {
		offset += (*value)->args[1]->imm * (plain_op(*value) == IR_ADD ? 1 : -1);
		*value = (*value)->args[0];
	}
	return offset;
}

static bool is_phi_of_header(const struct fast_loop *f, const struct ir_ins *value)
{
	return value->op == IR_PHI && value->block == f->loop.header && value->type == IR_INT;
}

static bool is_linear(const struct fast_loop *f, const struct ir_ins *value)
{
	return loop_defines(&f->loop, value) && fate_of(f, value)->is_linear;
}

/* Until the counter is found, nothing is linear. */
static bool is_foreseeable(const struct fast_loop *f, struct ir_ins *value)
{
	return is_linear(f, value) || leader_of(f, value);
}

static bool leaves_loop(const struct fast_loop *f, const struct ir_block *block, u32 succ)
{
	return block->succs.items[succ]->loop != f->loop.header;
}

bool is_protected(const struct fast_loop *f, const struct ir_block *block)
{
	for (; !ir_dominates(block, f->latch); block = block->idom) {
		const struct ir_ins *test = block->idom->last;

		if (test->op == IR_BRANCH && is_foreseeable(f, test->args[0]) &&
		    is_foreseeable(f, test->args[1]))
			return true;
	}
	return false;
}

static struct ir_ins *step_of(struct fast_loop *f, const struct ir_ins *phi, bool falls)
{
	struct ir_ins *next = next_value(f, phi), *root = next;
	s64 offset = split_offset(&root);

	if (root == phi)
		return offset && (offset < 0) == falls ? ir_const(f->fn, IR_INT, offset) : NULL;
	for (u32 i = 0; i < 2 && plain_op(next) == IR_ADD && !falls; i++)
		if (next->args[i] == phi && next->args[!i]->op != IR_CONST)
			return leader_of(f, next->args[!i]);
	return NULL;
}

static bool only_steps(const struct fast_loop *f, const struct ir_ins *test,
		       const struct ir_ins *phi)
{
	const struct ir_block *latch = f->latch;

	return latch->preds.count == 1 && latch->preds.items[0] == test->block &&
	       latch->first == next_value(f, phi) && latch->first->op == IR_ADD &&
	       latch->first->next == latch->last;
}

static bool is_unit(const struct ir_ins *step)
{
	return ir_is_const(step, 1) || ir_is_const(step, -1);
}

static bool counts(struct fast_loop *f, struct ir_ins *test, u32 side)
{
	enum ir_cond stays =
		leaves_loop(f, test->block, 0) ? ir_cond_negated(test->cond) : test->cond;
	struct counter counter = { .phi = test->args[side],
				   .bound = leader_of(f, test->args[!side]),
				   .test = test };

	stays = side ? ir_cond_swapped(stays) : stays;
	if (!is_phi_of_header(f, counter.phi) || !counter.bound || !ir_cond_is_signed(stays))
		return false;
	counter.falls = stays == IR_GT || stays == IR_GE;
	counter.includes_bound = stays == IR_LE || stays == IR_GE;
	counter.step = step_of(f, counter.phi, counter.falls);
	if (!counter.step)
		return false;
	counter.tests_last = !counter.includes_bound && is_unit(counter.step) &&
			     only_steps(f, test, counter.phi);
	f->counter = counter;
	return true;
}

static struct interval range_of(const struct fast_loop *f, struct ir_ins *value)
{
	if (value->op == IR_CONST)
		return (struct interval){ value->imm, value->imm };
	return leader_of(f, value) ? interval_of_width(IR_S32) : fate_of(f, value)->range;
}

static void note_if_linear(struct fast_loop *f, const struct ir_ins *ins)
{
	enum ir_op op = ins->op == IR_SHL ? IR_MUL : plain_op(ins);
	struct interval ranges[2];
	u32 varying = 0;

	if ((op != IR_ADD && op != IR_SUB && op != IR_MUL) || ins->type != IR_INT)
		return;
	for (u32 i = 0; i < 2; i++) {
		if (!is_linear(f, ins->args[i]) && !leader_of(f, ins->args[i]))
			return;
		varying += is_linear(f, ins->args[i]);
		ranges[i] = range_of(f, ins->args[i]);
	}
	if (ins->op == IR_SHL) {
		if (ins->args[1]->op != IR_CONST || (u64)ins->args[1]->imm > 31)
			return;
		ranges[1].low = ranges[1].high = (s64)BIT(ins->args[1]->imm);
	}
	if (!varying || (op == IR_MUL && varying > 1) ||
	    !interval_cannot_overflow(ir_checked(op, true), ranges[0], ranges[1]))
		return;
	fate_of(f, ins)->is_linear = true;
	fate_of(f, ins)->range =
		interval_of_result(&(struct ir_ins){ .op = op }, ranges[0], ranges[1]);
}

static void prove(struct fast_loop *f, const struct ir_ins *value)
{
	if (!is_linear(f, value) || value->op == IR_PHI || fate_of(f, value)->is_proven)
		return;
	fate_of(f, value)->is_proven = true;
	f->gain += ir_is(value, IR_FAILS);
	prove(f, value->args[0]);
	prove(f, value->args[1]);
}

static void add_limit(struct fast_loop *f, struct ir_ins *root, s64 offset, struct ir_ins *length)
{
	vec_for_each(limit, &f->limits) {
		if (limit->root != root || !ir_same(limit->length, length))
			continue;
		limit->low = min(limit->low, offset);
		limit->high = max(limit->high, offset);
		return;
	}
	vec_push(f->fn->arena, &f->limits, (struct index_limit){ root, length, offset, offset });
}

/* Only a counter that steps by 1 is sure to have the strip's last value. */
static void limit_index(struct fast_loop *f, const struct ir_ins *check)
{
	struct ir_ins *root = check->args[0], *length = leader_of(f, check->args[1]);
	s64 offset = split_offset(&root);

	if (!length || !is_linear(f, check->args[0]) || is_protected(f, check->block) ||
	    (root != f->counter.phi && !is_unit(f->counter.step)))
		return;
	add_limit(f, root, offset, length);
	prove(f, check->args[0]);
	fate_of(f, check)->is_proven = true;
	f->gain += CHECK_COST;
}

void find_counter(struct fast_loop *f)
{
	struct ir_ins *next;

	for (u32 i = 0; i < f->loop.count && !f->counter.phi; i++) {
		const struct ir_block *block = f->loop.blocks[i];

		if (block->last->op == IR_BRANCH && ir_dominates(block, f->latch) &&
		    leaves_loop(f, block, 0) != leaves_loop(f, block, 1) &&
		    !counts(f, block->last, 0))
			counts(f, block->last, 1);
	}
	if (!f->counter.phi)
		return;
	f->gain += f->poll ? POLL_COST : 0;
	fate_of(f, f->counter.phi)->is_linear = true;
	fate_of(f, f->counter.phi)->range = interval_of_width(IR_S32);
	loop_for_each_ins(ins, block, &f->loop) {
		note_if_linear(f, ins);
		if (ins->op == IR_CHECK && ins->imm == IR_FAIL_INDEX && ins->cond == IR_ULT &&
		    !block->cold)
			limit_index(f, ins);
	}
	next = next_value(f, f->counter.phi);
	if (next->args[0] == f->counter.phi || next->args[1] == f->counter.phi)
		fate_of(f, next)->is_proven = true;
}

static struct ir_ins *plus(struct fast_loop *f, struct ir_ins *value, s64 offset)
{
	return value->op == IR_CONST ? ir_int(&f->b, (s64)((u64)value->imm + offset)) :
				       ir_offset(&f->b, value, offset);
}

/* Of two ends of a strip. */
static struct ir_ins *nearer(struct fast_loop *f, struct ir_ins *a, struct ir_ins *b)
{
	if (a->op == IR_CONST && b->op == IR_CONST)
		return (a->imm < b->imm) != f->counter.falls ? a : b;
	return ir_select(&f->b, f->counter.falls ? IR_GT : IR_LT, a, b, a, b);
}

static bool includes_bound(const struct counter *counter)
{
	return counter->includes_bound || counter->tests_last;
}

/* A length is far from overflow, and so is what differs from it by a small constant. */
static bool bound_keeps_below(const struct fast_loop *f, const struct index_limit *limit)
{
	struct ir_ins *bound = f->counter.bound, *length = limit->length;
	s64 room = split_offset(&length) - split_offset(&bound);

	return bound == length && room >= limit->high + includes_bound(&f->counter);
}

static bool never_starts_below(const struct fast_loop *f, s64 least)
{
	const struct counter *counter = &f->counter;
	const struct ir_ins *first = counter->phi->args[f->entry];

	return first->op == IR_CONST && first->imm >= least && ir_is_const(counter->step, 1) &&
	       !counter->includes_bound;
}

/* One end of each range of indexes gets a guard, and the other shortens the strip. */
static struct ir_ins *limit_counter(struct fast_loop *f, struct ir_ins *first, struct ir_ins *end)
{
	const struct counter *counter = &f->counter;
	s64 least = INT64_MIN;

	vec_for_each(limit, &f->limits) {
		struct ir_ins *beyond;

		if (limit->root != counter->phi)
			continue;
		least = max(least, -limit->low);
		beyond = plus(f, hoisted(f, limit->length), -limit->high);
		if (counter->falls)
			guard(f, IR_LT, first, beyond);
		else if (!bound_keeps_below(f, limit))
			end = nearer(f, end, beyond);
	}
	if (least == INT64_MIN && !is_unit(counter->step))
		return nearer(f, end,
			      ir_int(&f->b, counter->falls ? -COUNTER_REACH : COUNTER_REACH));
	if (least == INT64_MIN)
		return end;
	if (counter->falls)
		return nearer(f, end, ir_int(&f->b, least - 1));
	if (!never_starts_below(f, least))
		guard(f, IR_GE, first, ir_int(&f->b, least));
	return end;
}

static struct ir_ins *small(struct fast_loop *f, struct ir_ins *value)
{
	if (value->op != IR_CONST)
		guard(f, IR_EQ, ir_extend(&f->b, value, IR_S32), value);
	return value;
}

/* A linear value, or an invariant, in the strip's first round or in its last. */
static struct ir_ins *at_end(struct fast_loop *f, struct ir_ins *value, u32 which)
{
	struct ir_ins **known, *x;

	if (!is_linear(f, value))
		return which ? hoisted(f, value) : small(f, hoisted(f, value));
	known = &fate_of(f, value)->at_end[which];
	if (!*known) {
		x = at_end(f, value->args[0], which);
		*known = ir_binary(&f->b, plain_op(value), x, at_end(f, value->args[1], which));
	}
	return *known;
}

/* A linear value that does not overflow lies between what it is at the strip's two ends. */
static void guard_both_ends(struct fast_loop *f, const struct index_limit *limit,
			    struct ir_ins *first, struct ir_ins *end)
{
	struct ir_ins **ends = fate_of(f, f->counter.phi)->at_end;

	if (!ends[0]) {
		ends[0] = small(f, first);
		ends[1] = small(f, plus(f, end, -f->counter.step->imm));
	}
	for (u32 which = 0; which < 2; which++) {
		struct ir_ins *root = at_end(f, limit->root, which);

		guard(f, IR_ULT, plus(f, root, limit->low), hoisted(f, limit->length));
		if (limit->high != limit->low)
			guard(f, IR_ULT, plus(f, root, limit->high), hoisted(f, limit->length));
	}
}

/* An end that wraps round lies behind the counter, which the guard of the first round finds. */
struct ir_ins *limit_strip(struct fast_loop *f)
{
	const struct counter *counter = &f->counter;
	u32 shift = 31 - __builtin_clz(WORK_BETWEEN_POLLS / f->loop.size);
	struct ir_ins *first = hoisted(f, counter->phi), *step = hoisted(f, counter->step);
	struct ir_ins *end = hoisted(f, counter->bound), *span;

	if (includes_bound(counter))
		end = plus(f, end, counter->falls ? -1 : 1);
	if (counter->step->op == IR_CONST) {
		span = ir_int(&f->b, step->imm * (s64)BIT(shift));
	} else {
		guard(f, IR_EQ, ir_binary_imm(&f->b, IR_SHR, plus(f, step, -1), 31),
		      ir_int(&f->b, 0));
		span = ir_binary_imm(&f->b, IR_SHL, step, shift);
	}
	if (f->poll)
		end = nearer(f, end, ir_binary(&f->b, IR_ADD, first, span));
	end = limit_counter(f, first, end);
	guard(f, counter->falls ? IR_GT : IR_LT, first, end);
	vec_for_each(limit, &f->limits)
		if (limit->root != counter->phi)
			guard_both_ends(f, limit, first, end);
	return end;
}
