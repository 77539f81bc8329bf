// SPDX-License-Identifier: MIT
#include "front/scalar.h"

#include <math.h>

#include "value/number.h"

#define LAST_CHARACTER 0x10ffff
#define FIRST_SURROGATE 0xd800
#define LAST_SURROGATE 0xdfff

/* Holds every integer of every kind, and the sum or difference of any two. */
typedef __int128 wide_int;

static wide_int widen(u8 kind, u64 slot)
{
	return kind_is_signed(kind) ? (wide_int)slot_to_int(kind, slot) : (wide_int)slot;
}

static enum scalar_fault narrow(u8 kind, wide_int value, u64 *result)
{
	*result = slot_from_int(kind, (s64)value);
	return widen(kind, *result) == value ? SCALAR_OK : SCALAR_OVERFLOW;
}

enum scalar_fault scalar_unary(enum tree_unary op, u8 kind, u64 x, u64 *result)
{
	wide_int value = widen(kind, x);

	if (kind_is_float(kind)) {
		u64 sign = BIT(8 * kind_width(kind) - 1);

		*result = op == TREE_NEGATE ? x ^ sign : x & ~sign;
		return SCALAR_OK;
	}
	if (op != TREE_NOT)
		return narrow(kind, op == TREE_NEGATE || value < 0 ? -value : value, result);
	*result = kind == KLO_KIND_BOOL ? !x : slot_from_int(kind, (s64)~x);
	return SCALAR_OK;
}

bool scalar_order_holds(enum tree_binary op, int order)
{
	switch (op) {
	case TREE_EQUAL:
		return order == 0;
	case TREE_NOT_EQUAL:
		return order != 0;
	case TREE_LESS:
		return order < 0;
	case TREE_LESS_EQUAL:
		return order <= 0;
	case TREE_GREATER:
		return order > 0;
	default:
		return order >= 0;
	}
}

/* A double has over twice an f32's digits, so rounding its result again gives the f32's own. */
static u64 float_binary(enum tree_binary op, u8 kind, u64 x_slot, u64 y_slot)
{
	double x = slot_to_double(kind, x_slot), y = slot_to_double(kind, y_slot);

	switch (op) {
	case TREE_ADD:
		return slot_from_double(kind, x + y);
	case TREE_SUBTRACT:
		return slot_from_double(kind, x - y);
	case TREE_MULTIPLY:
		return slot_from_double(kind, x * y);
	case TREE_DIVIDE:
		return slot_from_double(kind, x / y);
	case TREE_REMAINDER:
		return slot_from_double(kind, fmod(x, y));
	case TREE_MIN:
		return y < x || isnan(x) ? y_slot : x_slot;
	case TREE_MAX:
		return y > x || isnan(x) ? y_slot : x_slot;
	default:
		if (isunordered(x, y))
			return op == TREE_NOT_EQUAL;
		return scalar_order_holds(op, (x > y) - (x < y));
	}
}

/* The operations that cannot fail; the caller drops the bits that are too many. */
static u64 total_binary(enum tree_binary op, wide_int x, wide_int y)
{
	switch (op) {
	case TREE_MIN:
		return min(x, y);
	case TREE_MAX:
		return max(x, y);
	case TREE_WRAP_ADD:
		return x + y;
	case TREE_WRAP_SUBTRACT:
		return x - y;
	case TREE_WRAP_MULTIPLY:
		return (u64)x * (u64)y;
	case TREE_BIT_AND:
		return x & y;
	case TREE_BIT_OR:
		return x | y;
	case TREE_BIT_XOR:
		return x ^ y;
	case TREE_SHIFT_LEFT:
		return (u64)x << y;
	case TREE_SHIFT_RIGHT:
		return x >> y;
	default:
		return scalar_order_holds(op, (x > y) - (x < y));
	}
}

static enum scalar_fault integer_binary(enum tree_binary op, u8 kind, wide_int x, wide_int y,
					u64 *result)
{
	wide_int product;

	switch (op) {
	case TREE_ADD:
		return narrow(kind, x + y, result);
	case TREE_SUBTRACT:
		return narrow(kind, x - y, result);
	case TREE_MULTIPLY:
		/* Only a product of two u64 can wrap, and then to a negative number. */
		product = (wide_int)((unsigned __int128)x * (unsigned __int128)y);
		return narrow(kind, product, result);
	case TREE_DIVIDE:
		return y ? narrow(kind, x / y, result) : SCALAR_DIVIDE_BY_ZERO;
	case TREE_REMAINDER:
		if (y == -1 && x == scalar_lowest(kind))
			return SCALAR_OVERFLOW;
		return y ? narrow(kind, x % y, result) : SCALAR_DIVIDE_BY_ZERO;
	case TREE_SHIFT_LEFT:
	case TREE_SHIFT_RIGHT:
		if (y < 0 || y >= (wide_int)8 * kind_width(kind))
			return SCALAR_WIDE_SHIFT;
		fallthrough;
	default:
		*result = slot_from_int(kind, (s64)total_binary(op, x, y));
		return SCALAR_OK;
	}
}

enum scalar_fault scalar_binary(enum tree_binary op, u8 kind, u64 x, u8 y_kind, u64 y, u64 *result)
{
	if (!kind_is_float(kind))
		return integer_binary(op, kind, widen(kind, x), widen(y_kind, y), result);
	*result = float_binary(op, kind, x, y);
	return SCALAR_OK;
}

static enum scalar_fault cast_integer(wide_int value, u8 to, u64 *result)
{
	if (to == KLO_KIND_FLOAT32)
		*result = slot_from_double(to, (float)value);
	else if (to == KLO_KIND_FLOAT64)
		*result = slot_from_double(to, (double)value);
	else if (narrow(to, value, result))
		return SCALAR_BAD_CAST;
	if (to == KLO_KIND_CHAR &&
	    (value > LAST_CHARACTER || (value >= FIRST_SURROGATE && value <= LAST_SURROGATE)))
		return SCALAR_BAD_CAST;
	return SCALAR_OK;
}

enum scalar_fault scalar_cast(u8 from, u64 x, u8 to, u64 *result)
{
	double value = slot_to_double(from, x);

	if (!kind_is_float(from))
		return cast_integer(widen(from, x), to, result);
	if (!kind_is_float(to))
		return fabs(value) <= 0x1p64 ? cast_integer((wide_int)value, to, result) :
					       SCALAR_BAD_CAST;
	*result = slot_from_double(to, value);
	return isfinite(value) && isinf(slot_to_double(to, *result)) ? SCALAR_BAD_CAST : SCALAR_OK;
}

u64 scalar_wrap(u8 from, u64 x, u8 to)
{
	return slot_from_int(to, (s64)widen(from, x));
}
