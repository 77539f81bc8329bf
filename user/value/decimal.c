// SPDX-License-Identifier: MIT
/*
 * Arithmetic is Intel's library's, in its variant with no global state. Conversions to and from
 * floats go through text, which leaves megabytes of the library's tables out of the program.
 */
#include <math.h>

#include <bid_conf.h>
#include <bid_functions.h>

#include "heap/alloc.h"
#include "heap/error.h"
#include "heap/kind.h"
#include "value/builtin.h"
#include "value/decimal.h"
#include "value/format.h"
#include "value/number.h"
#include "value/shortest.h"

#define DIGITS_MAX 34
#define EXPONENT_BIAS 6176
#define EXPONENT_SHIFT 49
#define EXPONENT_MASK 0x3fff
/* Twice a number of this many bits still has no more than DIGITS_MAX digits. */
#define QUICK_BITS 110
#define SIGN BIT(63)
#define HALF_EVEN BID_ROUNDING_TO_NEAREST

/* ±@coefficient * 10^@exponent */
struct decimal_parts {
	unsigned __int128 coefficient;
	int exponent;
	bool negative;
};

static BID_UINT128 to_bid(const struct decimal *value)
{
	return (BID_UINT128){ { value->words[0], value->words[1] } };
}

static BID_UINT128 pack(struct decimal_parts parts)
{
	u64 high = (u64)(parts.exponent + EXPONENT_BIAS) << EXPONENT_SHIFT;

	high |= (u64)(parts.coefficient >> 64) | (parts.negative ? SIGN : 0);
	return (BID_UINT128){ { (u64)parts.coefficient, high } };
}

static struct decimal_parts unpack(BID_UINT128 bid)
{
	unsigned __int128 high = bid.w[1] & (BIT(EXPONENT_SHIFT) - 1);

	return (struct decimal_parts){
		.coefficient = high << 64 | bid.w[0],
		.exponent = (int)(bid.w[1] >> EXPONENT_SHIFT & EXPONENT_MASK) - EXPONENT_BIAS,
		.negative = bid.w[1] & SIGN,
	};
}

static struct decimal from_bid(BID_UINT128 bid)
{
	return (struct decimal){ { bid.w[0], bid.w[1] & ~(unpack(bid).coefficient ? 0 : SIGN) } };
}

bool decimal_is_valid(const struct decimal *value)
{
	const BID_UINT128 bid = to_bid(value);

	return bid128_isFinite(bid) && bid128_isCanonical(bid) &&
	       from_bid(bid).words[1] == value->words[1];
}

/* Keeps the first DIGITS_MAX significant digits, rounding half to even. Returns how many it cut. */
static s64 read_coefficient(const struct numeral *numeral, unsigned __int128 *coefficient)
{
	const unsigned __int128 full = (unsigned __int128)powers_of_ten[17] * powers_of_ten[16];
	unsigned __int128 kept = 0;
	bool beyond_first = false;
	int first_cut = 0;
	s64 cut = 0;

	for (const char *at = numeral->digits; at < numeral->end; at++) {
		if (*at == '.')
			continue;
		if (kept < full)
			kept = kept * 10 + (*at - '0');
		else if (cut++)
			beyond_first |= *at != '0';
		else
			first_cut = *at - '0';
	}
	kept += first_cut > 5 || (first_cut == 5 && (beyond_first || kept & 1));
	*coefficient = kept == full * 10 ? full : kept;
	return cut + (kept == full * 10);
}

bool decimal_parse(const char *text, size_t length, struct decimal *value)
{
	struct decimal_parts parts = { 0 };
	struct numeral numeral;
	_IDEC_flags flags = 0;
	s64 exponent;

	if (!numeral_scan(text, length, &numeral))
		return false;
	exponent = numeral.exponent + read_coefficient(&numeral, &parts.coefficient);
	exponent = min(max(exponent, (s64)INT16_MIN), (s64)INT16_MAX);
	parts.negative = numeral.negative;
	*value = from_bid(bid128_scalbn(pack(parts), (int)exponent, HALF_EVEN, &flags));
	return !(flags & BID_OVERFLOW_EXCEPTION);
}

static struct decimal *decimal_new(struct klo_task *task, struct decimal value)
{
	struct decimal *object =
		heap_alloc_inline(task, sizeof(value), HEADER_WORD(KLO_KIND_DECIMAL, 0, 1));

	if (likely(object))
		*object = value;
	return object;
}

struct decimal *decimal_from_text(struct klo_task *task, const char *text, size_t length)
{
	struct decimal value;

	if (decimal_parse(text, length, &value))
		return decimal_new(task, value);
	task_fail(task, ERROR_OUT_OF_RANGE, "the text is not a number that a decimal can hold");
	return NULL;
}

/* With its coefficient scaled to DIGITS_MAX digits, a number has one form, which sorts as its bits. */
unsigned __int128 decimal_rank(const struct decimal *value)
{
	const unsigned __int128 full = (unsigned __int128)powers_of_ten[17] * powers_of_ten[17];
	const unsigned __int128 zero = (unsigned __int128)SIGN << 64;
	struct decimal_parts parts = unpack(to_bid(value));
	unsigned __int128 magnitude;
	int missing;

	if (!parts.coefficient)
		return zero;
	missing = parts.coefficient >> 64 ? 0 : DIGITS_MAX - (int)digit_count(parts.coefficient);
	parts.coefficient *=
		(unsigned __int128)powers_of_ten[missing / 2] * powers_of_ten[(missing + 1) / 2];
	for (; parts.coefficient * 10 < full; missing++)
		parts.coefficient *= 10;
	magnitude = (unsigned __int128)(parts.exponent + EXPONENT_BIAS + DIGITS_MAX - missing)
			    << (64 + EXPONENT_SHIFT) |
		    parts.coefficient;
	return parts.negative ? zero - magnitude : zero + magnitude;
}

int decimal_compare(const struct decimal *a, const struct decimal *b)
{
	_IDEC_flags flags = 0;

	/* With one sign and exponent, which is usual for money, the coefficients decide. */
	if (a->words[1] == b->words[1]) {
		int order = (a->words[0] > b->words[0]) - (a->words[0] < b->words[0]);

		return a->words[1] & SIGN ? -order : order;
	}
	if (bid128_quiet_less(to_bid(a), to_bid(b), &flags))
		return -1;
	return bid128_quiet_less(to_bid(b), to_bid(a), &flags);
}

static int coefficient_write(char digits[DIGITS_MAX], unsigned __int128 coefficient)
{
	const unsigned int low_digits = coefficient >> 64 ? 19 : 0;
	u64 high = low_digits ? (u64)(coefficient / powers_of_ten[19]) : (u64)coefficient;
	unsigned int count = digit_count(high);

	digits_write(digits, high, count);
	digits_write(digits + count, (u64)coefficient - high * powers_of_ten[19], low_digits);
	return (int)(count + low_digits);
}

void text_add_decimal(struct text *text, const struct decimal *value, s64 precision)
{
	struct decimal_parts parts = unpack(to_bid(value));
	char digits[DIGITS_MAX];
	_IDEC_flags flags = 0;
	int shown;

	if (precision >= 0 && precision < -parts.exponent) {
		BID_UINT128 unit = pack((struct decimal_parts){ .exponent = -(int)precision });

		parts = unpack(bid128_quantize(to_bid(value), unit, HALF_EVEN, &flags));
	}
	if (!parts.coefficient)
		parts.exponent = min(parts.exponent, 0);
	else if (parts.negative)
		text_add_byte(text, '-');
	text_add_scaled(text, digits, coefficient_write(digits, parts.coefficient), parts.exponent);

	shown = max(-parts.exponent, 0);
	if (precision <= shown)
		return;
	if (!shown)
		text_add_byte(text, '.');
	text_add_zeros(text, precision - shown);
}

static BID_UINT128 operand(u64 slot)
{
	return to_bid((const struct decimal *)slot);
}

static struct builtin_result result_decimal(struct klo_task *task, BID_UINT128 bid)
{
	return result_object(decimal_new(task, from_bid(bid)));
}

typedef BID_UINT128 bid_binary(BID_UINT128 x, BID_UINT128 y, _IDEC_round mode, _IDEC_flags *flags);

static struct builtin_result calculate(struct klo_task *task, bid_binary *operation, u64 a, u64 b)
{
	_IDEC_flags flags = 0;
	BID_UINT128 result = operation(operand(a), operand(b), HALF_EVEN, &flags);

	/* Among finite numbers, only 0 / 0 and x % 0 are invalid. */
	if (unlikely(flags & (BID_ZERO_DIVIDE_EXCEPTION | BID_INVALID_EXCEPTION)))
		return result_status(task_fail_divide(task));
	if (unlikely(flags & BID_OVERFLOW_EXCEPTION))
		return result_status(task_fail(task, ERROR_OVERFLOW, "decimal overflow"));
	return result_decimal(task, result);
}

static BID_UINT128 remainder_of(BID_UINT128 x, BID_UINT128 y, _IDEC_round mode, _IDEC_flags *flags)
{
	(void)mode;
	return bid128_fmod(x, y, flags);
}

/* Sums of money have one scale and few digits, and are then a matter of integers. */
static bool add_quickly(u64 a, u64 b, bool subtract, BID_UINT128 *sum)
{
	struct decimal_parts x = unpack(operand(a)), y = unpack(operand(b));

	if (x.exponent != y.exponent || (x.coefficient | y.coefficient) >> QUICK_BITS)
		return false;
	y.negative ^= subtract;
	if (x.coefficient < y.coefficient)
		swap(x, y);
	x.coefficient += x.negative == y.negative ? y.coefficient : -y.coefficient;
	*sum = pack(x);
	return true;
}

static bool multiply_quickly(u64 a, u64 b, BID_UINT128 *product)
{
	struct decimal_parts x = unpack(operand(a)), y = unpack(operand(b));

	if ((x.coefficient | y.coefficient) >> QUICK_BITS / 2 ||
	    abs(x.exponent + y.exponent) > EXPONENT_BIAS / 2)
		return false;
	*product = pack((struct decimal_parts){
		x.coefficient * y.coefficient, x.exponent + y.exponent, x.negative != y.negative });
	return true;
}

DEFINE_BUILTIN(builtin_decimal_add)
{
	BID_UINT128 sum;

	if (add_quickly(a, b, false, &sum))
		return result_decimal(task, sum);
	return calculate(task, bid128_add, a, b);
}

DEFINE_BUILTIN(builtin_decimal_sub)
{
	BID_UINT128 difference;

	if (add_quickly(a, b, true, &difference))
		return result_decimal(task, difference);
	return calculate(task, bid128_sub, a, b);
}

DEFINE_BUILTIN(builtin_decimal_mul)
{
	BID_UINT128 product;

	if (multiply_quickly(a, b, &product))
		return result_decimal(task, product);
	return calculate(task, bid128_mul, a, b);
}

DEFINE_BUILTIN(builtin_decimal_div)
{
	return calculate(task, bid128_div, a, b);
}

DEFINE_BUILTIN(builtin_decimal_rem)
{
	return calculate(task, remainder_of, a, b);
}

DEFINE_BUILTIN(builtin_decimal_neg)
{
	return result_decimal(task, bid128_negate(operand(a)));
}

DEFINE_BUILTIN(builtin_decimal_abs)
{
	return result_decimal(task, bid128_abs(operand(a)));
}

DEFINE_BUILTIN(builtin_decimal_floor)
{
	return result_decimal(task,
			      bid128_round_integral_negative(operand(a), &(_IDEC_flags){ 0 }));
}

DEFINE_BUILTIN(builtin_decimal_ceil)
{
	return result_decimal(task,
			      bid128_round_integral_positive(operand(a), &(_IDEC_flags){ 0 }));
}

DEFINE_BUILTIN(builtin_decimal_round)
{
	return result_decimal(task,
			      bid128_round_integral_nearest_even(operand(a), &(_IDEC_flags){ 0 }));
}

DEFINE_BUILTIN(builtin_parse_decimal)
{
	const struct string *string = (const struct string *)a;
	struct decimal value;

	if (!decimal_parse(string->bytes, string->length, &value))
		return result_status(BUILTIN_NULL);
	return result_object(decimal_new(task, value));
}

/* A float becomes the decimal that it prints as, so 0.1 is 0.1. */
DEFINE_BUILTIN(builtin_to_decimal)
{
	struct decimal_parts parts = { .coefficient = a };

	if (kind_is_float(type->kind)) {
		double value = slot_to_double(type->kind, a);
		struct scaled digits;

		if (!isfinite(value))
			return result_status(fail_cast(task, type->kind, a, KLO_KIND_DECIMAL));
		digits = float_shortest(value, type->kind == KLO_KIND_FLOAT32);
		parts = (struct decimal_parts){ digits.significand, digits.exponent, value < 0 };
		/* A whole number has the scale of an integer, as far as that fits. */
		for (; parts.exponent > 0 && !(parts.coefficient >> 108); parts.exponent--)
			parts.coefficient *= 10;
	} else if (kind_is_signed(type->kind) && slot_to_int(type->kind, a) < 0) {
		parts.coefficient = -(u64)slot_to_int(type->kind, a);
		parts.negative = true;
	}
	return result_decimal(task, pack(parts));
}

static bool decimal_to_float(BID_UINT128 bid, u8 kind, u64 *slot)
{
	struct decimal_parts parts = unpack(bid);
	char digits[DIGITS_MAX];
	struct text numeral; /* too short to leave the stack */

	text_init(&numeral);
	text_add_byte(&numeral, parts.negative ? '-' : '+');
	text_add(&numeral, digits, coefficient_write(digits, parts.coefficient));
	text_add_byte(&numeral, 'e');
	text_add_integer(&numeral, abs(parts.exponent), parts.exponent < 0);
	text_add_byte(&numeral, '\0');
	*slot = numeral_to_slot(numeral.bytes, kind);
	return isfinite(slot_to_double(kind, *slot));
}

static bool decimal_to_integer(BID_UINT128 bid, u8 kind, u64 *slot)
{
	bool is_signed = kind_is_signed(kind);
	_IDEC_flags flags = 0;
	u64 whole = is_signed ? (u64)bid128_to_int64_int(bid, &flags) :
				bid128_to_uint64_int(bid, &flags);

	*slot = slot_from_int(kind, (s64)whole);
	return !(flags & BID_INVALID_EXCEPTION) && (u64)slot_to_int(kind, *slot) == whole;
}

DEFINE_BUILTIN(builtin_from_decimal)
{
	u64 slot;
	bool fits = kind_is_float(type->kind) ? decimal_to_float(operand(a), type->kind, &slot) :
						decimal_to_integer(operand(a), type->kind, &slot);

	return fits ? result_value(slot) :
		      result_status(fail_cast(task, KLO_KIND_DECIMAL, a, type->kind));
}
