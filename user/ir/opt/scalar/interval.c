// SPDX-License-Identifier: MIT
#include "ir/opt/scalar/interval.h"

/* No object is longer than an address space. */
#define LONGEST_OBJECT ((s64)BIT(56))

struct wide_interval {
	__int128 low, high;
};

struct interval interval_of_width(enum ir_width width)
{
	static const struct interval intervals[] = {
		[IR_W64] = { INT64_MIN, INT64_MAX }, [IR_U8] = { 0, UINT8_MAX },
		[IR_S8] = { INT8_MIN, INT8_MAX },    [IR_U16] = { 0, UINT16_MAX },
		[IR_S16] = { INT16_MIN, INT16_MAX }, [IR_U32] = { 0, UINT32_MAX },
		[IR_S32] = { INT32_MIN, INT32_MAX },
	};

	return intervals[width];
}

/* Of ADD, SUB or MUL, with no limit of width. */
static struct wide_interval exact(enum ir_op op, struct interval x, struct interval y)
{
	struct wide_interval result;
	__int128 corners[4];

	if (op == IR_ADD)
		return (struct wide_interval){ (__int128)x.low + y.low, (__int128)x.high + y.high };
	if (op == IR_SUB)
		return (struct wide_interval){ (__int128)x.low - y.high, (__int128)x.high - y.low };
	for (u32 i = 0; i < 4; i++)
		corners[i] = (__int128)(i & 1 ? x.high : x.low) * (i & 2 ? y.high : y.low);
	result.low = result.high = corners[0];
	for (u32 i = 1; i < 4; i++) {
		result.low = min(result.low, corners[i]);
		result.high = max(result.high, corners[i]);
	}
	return result;
}

static bool fits(struct wide_interval wide)
{
	return wide.low >= INT64_MIN && wide.high <= INT64_MAX;
}

static struct interval wrapped(struct wide_interval wide)
{
	return fits(wide) ? (struct interval){ (s64)wide.low, (s64)wide.high } : ANY_INTEGER;
}

static s64 clamped(__int128 value)
{
	return value < INT64_MIN ? INT64_MIN : value > INT64_MAX ? INT64_MAX : (s64)value;
}

bool interval_cannot_overflow(enum ir_op op, struct interval x, struct interval y)
{
	struct wide_interval wide = exact(ir_unchecked(op), x, y);

	return fits(wide) && ((ir_ops[op].traits & IR_CHECKS_SIGNED) ||
			      (x.low >= 0 && y.low >= 0 && wide.low >= 0));
}

static struct interval of_division(enum ir_op op, struct interval x, struct interval y)
{
	bool is_signed = op == IR_SDIV || op == IR_SREM;
	/* A divisor of 0 has been checked for. */
	s64 least = max(y.low, (s64)1), most = max(y.high, (s64)1);

	if (y.low < 0)
		return op == IR_SREM && x.low >= 0 ? (struct interval){ 0, x.high } : ANY_INTEGER;
	if (op == IR_SDIV || op == IR_UDIV)
		return is_signed || x.low >= 0 ?
			       (struct interval){ min(x.low / least, x.low / most),
						  max(x.high / least, x.high / most) } :
			       ANY_INTEGER;
	if (x.low >= 0)
		return (struct interval){ 0, min(x.high, most - 1) };
	return (struct interval){ is_signed ? 1 - most : 0, most - 1 };
}

static struct interval of_bits(enum ir_op op, struct interval x, struct interval y)
{
	if (op == IR_AND && (x.low >= 0 || y.low >= 0))
		return (struct interval){ 0, min(x.low >= 0 ? x.high : INT64_MAX,
						 y.low >= 0 ? y.high : INT64_MAX) };
	if (x.low < 0 || y.low < 0)
		return ANY_INTEGER;
	return (struct interval){ 0, (s64)(UINT64_MAX >> __builtin_clzll(x.high | y.high | 1)) };
}

static struct interval of_shift(enum ir_op op, struct interval x, struct interval y)
{
	if (y.low < 0 || y.high > 63)
		return op != IR_SHL && x.low >= 0 ? (struct interval){ 0, x.high } : ANY_INTEGER;
	if (op == IR_SHL)
		return y.high < 63 ? wrapped(exact(IR_MUL, x,
						   (struct interval){ (s64)BIT(y.low),
								      (s64)BIT(y.high) })) :
				     ANY_INTEGER;
	if (op == IR_SHR && x.low < 0)
		return y.low ? (struct interval){ 0, (s64)(UINT64_MAX >> y.low) } : ANY_INTEGER;
	return (struct interval){ min(x.low >> y.low, x.low >> y.high),
				  max(x.high >> y.low, x.high >> y.high) };
}

struct interval interval_of_result(const struct ir_ins *ins, struct interval x, struct interval y)
{
	if (ir_is(ins, IR_CHECKS_SIGNED)) {
		struct wide_interval wide = exact(ir_unchecked(ins->op), x, y);

		return (struct interval){ clamped(wide.low), clamped(wide.high) };
	}
	if (ir_is(ins, IR_CHECKS_UNSIGNED))
		return wrapped(exact(ir_unchecked(ins->op), x, y));
	if (ir_is(ins, IR_DIVIDES))
		return of_division(ins->op, x, y);
	if (ir_is(ins, IR_BITWISE))
		return of_bits(ins->op, x, y);
	if (ir_is(ins, IR_SHIFTS))
		return of_shift(ins->op, x, y);
	switch (ins->op) {
	case IR_ADD:
	case IR_SUB:
	case IR_MUL:
		return wrapped(exact(ins->op, x, y));
	case IR_EXTEND:
		return interval_within(x, interval_of_width(ins->width)) ?
			       x :
			       interval_of_width(ins->width);
	case IR_COMPARE:
		return (struct interval){ 0, 1 };
	case IR_LENGTH:
		return (struct interval){ 0, LONGEST_OBJECT };
	case IR_VARIANT:
		return interval_of_width(IR_U16);
	default:
		return interval_of_width(ins->width);
	}
}

enum truth interval_test(enum ir_cond cond, struct interval x, struct interval y)
{
	u32 holds = ir_conds[cond].outcomes, possible = 0;

	if (ir_cond_is_unsigned(cond) && (x.low < 0 || y.low < 0))
		return SOMETIMES;
	possible |= x.low < y.high ? IR_LESS : 0;
	possible |= x.low <= y.high && y.low <= x.high ? IR_EQUAL : 0;
	possible |= x.high > y.low ? IR_GREATER : 0;
	return !(possible & holds) ? NEVER : !(possible & ~holds) ? ALWAYS : SOMETIMES;
}

struct interval interval_given(enum ir_cond cond, struct interval x, struct interval y)
{
	struct wide_interval left = { x.low, x.high };

	if (ir_cond_is_unsigned(cond)) {
		bool bounds_above = cond == IR_ULT || cond == IR_ULE;

		if (y.low < 0 || (x.low < 0 && !bounds_above))
			return x;
		left.low = max(x.low, (s64)0);
		cond = ir_conds[cond].as_signed;
	}
	if (cond == IR_EQ || cond == IR_LT || cond == IR_LE)
		left.high = min(left.high, (__int128)y.high - (cond == IR_LT));
	if (cond == IR_EQ || cond == IR_GT || cond == IR_GE)
		left.low = max(left.low, (__int128)y.low + (cond == IR_GT));
	if (cond == IR_NE && y.low == y.high) {
		left.low += x.low == y.low;
		left.high -= x.high == y.low;
	}
	return left.low <= left.high ? wrapped(left) : x;
}
