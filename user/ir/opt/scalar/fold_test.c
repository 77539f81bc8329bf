// SPDX-License-Identifier: MIT
/* Folding comparisons, wherever they stand. */
#include "ir/opt/opt.h"

static bool holds(enum ir_cond cond, s64 x, s64 y)
{
	bool is_less = ir_cond_is_unsigned(cond) ? (u64)x < (u64)y : x < y;

	return ir_conds[cond].outcomes & (x == y ? IR_EQUAL : is_less ? IR_LESS : IR_GREATER);
}

/* Before the counts are added, a phi's flags say nothing. */
static bool never_null(const struct ir_ins *x)
{
	return x->type == IR_REF && x->op != IR_PHI && !(x->flags & IR_NULLABLE);
}

/* A test of a comparison's result against 0 becomes that comparison. */
static void look_through(struct ir_ins *ins)
{
	const struct ir_ins *inner = ins->args[0];
	bool negates = ins->cond == IR_EQ;

	if (inner->op != IR_COMPARE || !ir_cond_is_equality(ins->cond) ||
	    !ir_is_const(ins->args[1], 0))
		return;
	if (negates && ins->op == IR_BRANCH) {
		swap(ins->block->succs.items[0], ins->block->succs.items[1]);
		negates = false;
	}
	if (negates && ir_is_float(inner->args[0]->type) && !ir_cond_is_equality(inner->cond))
		return;
	ins->cond = negates ? ir_cond_negated(inner->cond) : inner->cond;
	ins->args[0] = inner->args[0];
	ins->args[1] = inner->args[1];
	look_through(ins);
}

/* Whether a remainder by a power of two is 0 does not depend on the sign. */
static void test_low_bits(struct ir_function *fn, struct ir_ins *ins)
{
	const struct ir_ins *rest = ins->args[0];
	struct ir_builder b = ir_before(fn, ins);
	s64 divisor = rest->op == IR_SREM && rest->args[1]->op == IR_CONST ? rest->args[1]->imm : 0;

	if (divisor > 0 && !(divisor & (divisor - 1)) && ir_cond_is_equality(ins->cond) &&
	    ir_is_const(ins->args[1], 0))
		ins->args[0] = ir_binary_imm(&b, IR_AND, rest->args[0], divisor - 1);
}

/* A masked bit is compared with 0, which needs no comparison of its own. */
static void test_one_bit(struct ir_function *fn, struct ir_ins *ins)
{
	const struct ir_ins *masked = ins->args[0];
	u64 bit = ins->args[1]->op == IR_CONST ? ins->args[1]->imm : 0;

	if (bit && !(bit & (bit - 1)) && ir_cond_is_equality(ins->cond) && masked->op == IR_AND &&
	    ir_is_const(masked->args[1], (s64)bit)) {
		ins->cond = ir_cond_negated(ins->cond);
		ins->args[1] = ir_const(fn, IR_INT, 0);
	}
}

enum truth ir_fold_test(struct ir_function *fn, struct ir_ins *ins)
{
	const struct ir_ins *x, *y;

	if (ins->args[0]->op == IR_CONST && ins->op != IR_CHECK) {
		swap(ins->args[0], ins->args[1]);
		ins->cond = ir_cond_swapped(ins->cond);
	}
	look_through(ins);
	test_low_bits(fn, ins);
	test_one_bit(fn, ins);
	x = ins->args[0];
	y = ins->args[1];
	if (ir_is_float(x->type))
		return SOMETIMES;
	if (x == y)
		return holds(ins->cond, 0, 0);
	if (x->op == IR_CONST)
		return y->op == IR_CONST ? holds(ins->cond, x->imm, y->imm) : SOMETIMES;
	if (ir_cond_is_equality(ins->cond) && ir_is_const(y, 0) && never_null(x))
		return ins->cond == IR_NE;
	return SOMETIMES;
}

struct ir_ins *ir_decide(struct ir_function *fn, struct ir_ins *ins, enum truth truth)
{
	if (truth == SOMETIMES)
		return ins;
	switch (ins->op) {
	case IR_COMPARE:
		return ir_const(fn, IR_INT, truth);
	case IR_SELECT:
		return ins->args[truth ? 2 : 3];
	case IR_CHECK:
		return truth ? NULL : ins;
	default:
		ins->cond = IR_NE;
		ins->args[0] = ir_const(fn, IR_INT, truth);
		ins->args[1] = ir_const(fn, IR_INT, 0);
		return ins;
	}
}
