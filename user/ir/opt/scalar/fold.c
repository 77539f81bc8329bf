// SPDX-License-Identifier: MIT
/* Folding arithmetic. */
#include <math.h>
#include <string.h>

#include "ir/opt/opt.h"

static double as_double(const struct ir_ins *constant)
{
	double value;

	memcpy(&value, &constant->imm, sizeof(value));
	return value;
}

static struct ir_ins *from_double(struct ir_function *fn, double value)
{
	s64 bits;

	memcpy(&bits, &value, sizeof(bits));
	return ir_const(fn, IR_F64, bits);
}

static s64 extended(s64 x, enum ir_width width)
{
	u32 unused = 64 - (8 << (width - IR_U8) / 2);

	return (width - IR_U8) % 2 ? (s64)((u64)x << unused) >> unused :
				     (s64)((u64)x << unused >> unused);
}

/* False where the operation fails, or stands on a path that an earlier check has ended. */
static bool evaluate(enum ir_op op, u64 x, u64 y, u64 *result)
{
	bool divides = y && !((s64)x == INT64_MIN && (s64)y == -1);

	switch (op) {
	case IR_ADD:
		return *result = x + y, true;
	case IR_SUB:
		return *result = x - y, true;
	case IR_MUL:
		return *result = x * y, true;
	case IR_AND:
		return *result = x & y, true;
	case IR_OR:
		return *result = x | y, true;
	case IR_XOR:
		return *result = x ^ y, true;
	case IR_SHL:
		return *result = x << (y & 63), true;
	case IR_SHR:
		return *result = x >> (y & 63), true;
	case IR_SAR:
		return *result = (s64)x >> (y & 63), true;
	case IR_SDIV:
		return divides && (*result = (s64)x / (s64)y, true);
	case IR_SREM:
		return divides && (*result = (s64)x % (s64)y, true);
	case IR_UDIV:
		return y && (*result = x / y, true);
	case IR_UREM:
		return y && (*result = x % y, true);
	case IR_SADD_CHECKED:
		return !__builtin_add_overflow((s64)x, (s64)y, (s64 *)result);
	case IR_SSUB_CHECKED:
		return !__builtin_sub_overflow((s64)x, (s64)y, (s64 *)result);
	case IR_SMUL_CHECKED:
		return !__builtin_mul_overflow((s64)x, (s64)y, (s64 *)result);
	case IR_UADD_CHECKED:
		return !__builtin_add_overflow(x, y, result);
	case IR_USUB_CHECKED:
		return !__builtin_sub_overflow(x, y, result);
	case IR_UMUL_CHECKED:
		return !__builtin_mul_overflow(x, y, result);
	default:
		return false;
	}
}

static struct ir_ins *rewrite(struct ir_function *fn, struct ir_ins *ins, enum ir_op op,
			      struct ir_ins *x, s64 y)
{
	ins->op = op;
	ins->args[0] = x;
	ins->args[1] = ir_const(fn, IR_INT, y);
	return ir_fold(fn, ins);
}

static struct ir_ins *fold_with_constant(struct ir_function *fn, struct ir_ins *ins,
					 struct ir_ins *x, u64 y)
{
	switch (ins->op) {
	case IR_ADD:
		if (x->op == IR_ADD && x->args[1]->op == IR_CONST)
			return rewrite(fn, ins, IR_ADD, x->args[0], (s64)(y + x->args[1]->imm));
		fallthrough;
	case IR_OR:
	case IR_XOR:
	case IR_SHL:
	case IR_SHR:
	case IR_SAR:
	case IR_SADD_CHECKED:
	case IR_SSUB_CHECKED:
	case IR_UADD_CHECKED:
	case IR_USUB_CHECKED:
		return y ? ins : x;
	case IR_SUB:
		return rewrite(fn, ins, IR_ADD, x, (s64)-y);
	case IR_MUL:
		if (y && !(y & (y - 1)))
			return rewrite(fn, ins, IR_SHL, x, __builtin_ctzll(y));
		fallthrough;
	case IR_SMUL_CHECKED:
	case IR_UMUL_CHECKED:
		return y > 1 ? ins : y ? x : ins->args[1];
	case IR_AND:
		if (y == UINT64_MAX || (y == 1 && x->op == IR_COMPARE))
			return x;
		return y ? ins : ins->args[1];
	default:
		return ins;
	}
}

static struct ir_ins *fold_integers(struct ir_function *fn, struct ir_ins *ins)
{
	u64 result;

	if (ir_is(ins, IR_COMMUTES) && ins->args[0]->op == IR_CONST)
		swap(ins->args[0], ins->args[1]);
	if (ins->args[1]->op != IR_CONST)
		return ins;
	if (ins->args[0]->op != IR_CONST)
		return fold_with_constant(fn, ins, ins->args[0], ins->args[1]->imm);
	if (evaluate(ins->op, ins->args[0]->imm, ins->args[1]->imm, &result))
		return ir_const(fn, IR_INT, (s64)result);
	return ins;
}

/* Only what gives the same bits for every operand. */
static struct ir_ins *fold_doubles(struct ir_function *fn, struct ir_ins *ins)
{
	double x = as_double(ins->args[0]), y = as_double(ins->args[1]);
	int exponent;

	if (ins->args[1]->op != IR_CONST)
		return ins;
	if (ins->args[0]->op == IR_CONST)
		return from_double(fn, ins->op == IR_ADD ? x + y :
				       ins->op == IR_SUB ? x - y :
				       ins->op == IR_MUL ? x * y :
							   x / y);
	if (ins->op == IR_FDIV && isnormal(y) && isnormal(1 / y) && frexp(y, &exponent) == 0.5) {
		ins->op = IR_MUL;
		ins->args[1] = from_double(fn, 1 / y);
	}
	return ins;
}

static struct ir_ins *fold_unary(struct ir_function *fn, struct ir_ins *ins, struct ir_ins *x)
{
	bool is_const = x->op == IR_CONST;

	switch (ins->op) {
	case IR_EXTEND:
		if (x->op == IR_EXTEND && (x->width - IR_U8) / 2 >= (ins->width - IR_U8) / 2)
			ins->args[0] = x->args[0];
		return is_const ? ir_const(fn, IR_INT, extended(x->imm, ins->width)) : ins;
	case IR_BITCAST:
		if (x->op == IR_BITCAST)
			return x->args[0];
		return is_const ? ir_const(fn, ins->type, x->imm) : ins;
	case IR_NEG:
		return is_const && ins->type == IR_F64 ? from_double(fn, -as_double(x)) : ins;
	case IR_SINT_TO_FLOAT:
		return is_const && ins->type == IR_F64 ? from_double(fn, (double)x->imm) : ins;
	default:
		return ins;
	}
}

struct ir_ins *ir_fold(struct ir_function *fn, struct ir_ins *ins)
{
	if (ir_is(ins, IR_TESTS))
		return ir_decide(fn, ins, ir_fold_test(fn, ins));
	if (!ir_is(ins, IR_MACHINE) || ins->op == IR_CALL_CLOSURE)
		return ir_fold_object(fn, ins);
	if (!ir_is(ins, IR_PURE))
		return ins;
	if (ins->argc == 1)
		return fold_unary(fn, ins, ins->args[0]);
	if (ins->type == IR_F32)
		return ins;
	return ins->type == IR_F64 ? fold_doubles(fn, ins) : fold_integers(fn, ins);
}
