// SPDX-License-Identifier: MIT
/*
 * Division by a constant, as a multiplication by its scaled reciprocal: the method of Granlund and
 * Montgomery. Throughout, 2^(bits - 1) < divisor <= 2^bits.
 */
#include "ir/opt/scalar/interval.h"

typedef unsigned __int128 u128;

static struct ir_ins *unsigned_quotient(struct ir_builder *b, struct ir_ins *x, u64 divisor,
					u32 bits)
{
	u64 magic = (((u128)(BIT(bits) - divisor)) << 64) / divisor + 1;
	struct ir_ins *high = ir_binary_imm(b, IR_UMUL_HIGH, x, (s64)magic);
	struct ir_ins *half = ir_binary_imm(b, IR_SHR, ir_binary(b, IR_SUB, x, high), 1);

	return ir_binary_imm(b, IR_SHR, ir_binary(b, IR_ADD, high, half), bits - 1);
}

/* A natural dividend has 63 bits, so that the reciprocal fits a word. */
static struct ir_ins *signed_quotient(struct ir_builder *b, struct ir_ins *x, u64 divisor, u32 bits,
				      bool is_natural)
{
	s64 magic = (s64)(u64)(((u128)1 << (63 + bits)) / divisor + 1);
	u128 half_scale = (u128)1 << (62 + bits), half = half_scale / divisor + 1;
	struct ir_ins *high;

	if (is_natural)
		return ir_binary_imm(b, IR_SHR, ir_binary_imm(b, IR_UMUL_HIGH, x, magic), bits - 1);
	/* For many divisors, one bit less of the reciprocal is exact enough, and fits as it is. */
	if (half <= INT64_MAX && half * divisor - half_scale <= BIT(bits - 1))
		high = ir_binary_imm(b, IR_SAR, ir_binary_imm(b, IR_SMUL_HIGH, x, (s64)half),
				     bits - 2);
	else
		high = ir_binary_imm(
			b, IR_SAR,
			ir_binary(b, IR_ADD, ir_binary_imm(b, IR_SMUL_HIGH, x, magic), x),
			bits - 1);
	return ir_binary(b, IR_SUB, high, ir_binary_imm(b, IR_SAR, x, 63));
}

/*
 * A reciprocal is exact enough if it is scaled by the bits of the dividend and the divisor together.
 * Then the smallest dividends need no high half, and the others no shift.
 */
static struct ir_ins *small_quotient(struct ir_builder *b, struct ir_ins *x, u64 divisor, u32 bits,
				     u32 dividend_bits)
{
	u32 scale = dividend_bits + bits;

	if (dividend_bits > 30 || scale > 63)
		return ir_binary_imm(b, IR_UMUL_HIGH, x, (s64)(UINT64_MAX / divisor + 1));
	return ir_binary_imm(b, IR_SHR,
			     ir_binary_imm(b, IR_MUL, x, (s64)(BIT(scale) / divisor + 1)), scale);
}

static struct ir_ins *by_power_of_two(struct ir_builder *b, struct ir_ins *x, u32 bits,
				      bool may_be_negative, bool remainder)
{
	s64 mask = (s64)(BIT(bits) - 1);
	struct ir_ins *biased;

	if (!may_be_negative)
		return ir_binary_imm(b, remainder ? IR_AND : IR_SHR, x, remainder ? mask : bits);
	biased = ir_binary(b, IR_ADD, x,
			   ir_binary_imm(b, IR_SHR, bits > 1 ? ir_binary_imm(b, IR_SAR, x, 63) : x,
					 64 - bits));
	if (remainder)
		return ir_binary(b, IR_SUB, x, ir_binary_imm(b, IR_AND, biased, ~mask));
	return ir_binary_imm(b, IR_SAR, biased, bits);
}

struct ir_ins *ir_divide_by_constant(struct ir_function *fn, struct ir_ins *ins,
				     struct interval dividend)
{
	bool is_natural = dividend.low >= 0;
	bool is_signed = ins->op == IR_SDIV || ins->op == IR_SREM;
	bool remainder = ins->op == IR_SREM || ins->op == IR_UREM;
	struct ir_builder b = ir_before(fn, ins);
	struct ir_ins *x = ins->args[0], *quotient;
	u64 divisor = ins->args[1]->imm;
	u32 bits, dividend_bits = 64 - __builtin_clzll(dividend.high | 1);

	if (ins->args[1]->op != IR_CONST || (s64)divisor <= 0)
		return NULL;
	if (divisor == 1)
		return remainder ? ir_int(&b, 0) : x;
	bits = 64 - __builtin_clzll(divisor - 1);
	if (divisor == BIT(bits))
		return by_power_of_two(&b, x, bits, is_signed && !is_natural, remainder);
	if (is_natural && dividend_bits + bits <= 64)
		quotient = small_quotient(&b, x, divisor, bits, dividend_bits);
	else if (is_signed || is_natural)
		quotient = signed_quotient(&b, x, divisor, bits, is_natural);
	else
		quotient = unsigned_quotient(&b, x, divisor, bits);
	return remainder ?
		       ir_binary(&b, IR_SUB, x, ir_binary_imm(&b, IR_MUL, quotient, (s64)divisor)) :
		       quotient;
}
