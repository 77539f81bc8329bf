// SPDX-License-Identifier: MIT
/*
 * Raffaello Giulietti's Schubfach method. The numbers that round to a float form an interval. With
 * 10^k the largest power of ten that is no wider, the interval holds at least one multiple of 10^k
 * and at most one of 10^(k + 1). So there are only four candidates to test.
 */
#include <float.h>
#include <string.h>

#include "base/atomic.h"
#include "value/shortest.h"

#define POWER_MIN (-292)
#define POWER_MAX 324
/* Holds 10^POWER_MAX, and leaves 128 bits after a division by 10^-POWER_MIN. */
#define BIG_LIMBS 19

/* The first 128 bits of a power of ten, rounded up. The top bit of @high is set once it is known. */
struct power {
	u64 high;
	u64 low;
};

static struct power powers[POWER_MAX - POWER_MIN + 1];

static void big_times_ten(u64 *limbs)
{
	unsigned __int128 carry = 0;

	for (int i = 0; i < BIG_LIMBS; i++) {
		carry += (unsigned __int128)limbs[i] * 10;
		limbs[i] = (u64)carry;
		carry >>= 64;
	}
}

static void big_over_ten(u64 *limbs)
{
	unsigned __int128 rest = 0;

	for (int i = BIG_LIMBS - 1; i >= 0; i--) {
		rest = rest << 64 | limbs[i];
		limbs[i] = (u64)(rest / 10);
		rest %= 10;
	}
}

static __cold struct power power_compute(int exponent)
{
	u64 limbs[BIG_LIMBS] = { 0 };
	unsigned __int128 bits = 0;
	bool inexact = exponent < 0;

	limbs[exponent < 0 ? BIG_LIMBS - 1 : 0] = exponent < 0 ? BIT(63) : 1;
	for (; exponent > 0; exponent--)
		big_times_ten(limbs);
	for (; exponent < 0; exponent++)
		big_over_ten(limbs);

	for (int i = BIG_LIMBS * 64 - 1; i >= 0 || !(bits >> 127); i--) {
		bool bit = i >= 0 && limbs[i / 64] >> i % 64 & 1;

		if (bits >> 127)
			inexact |= bit;
		else
			bits = bits << 1 | bit;
	}
	bits += inexact;
	return (struct power){ (u64)(bits >> 64), (u64)bits };
}

/* Racing threads store the same bits. The release of @high pairs with its acquire here. */
static struct power power_of_ten(int exponent)
{
	struct power *known = &powers[exponent - POWER_MIN];
	struct power power = { .high = load_acquire(&known->high) };

	if (likely(power.high)) {
		power.low = load_relaxed(&known->low);
		return power;
	}
	power = power_compute(exponent);
	store_relaxed(&known->low, power.low);
	store_release(&known->high, power.high);
	return power;
}

/* power * factor / 2^128, made odd if it is not whole, which keeps comparisons with evens exact. */
static u64 scale(struct power power, u64 factor)
{
	unsigned __int128 low = (unsigned __int128)power.low * factor;
	unsigned __int128 high = (unsigned __int128)power.high * factor + (u64)(low >> 64);

	return (u64)(high >> 64) | ((u64)high > 1);
}

static struct scaled unpack_bits(u64 magnitude, int fraction_bits, int least_exponent)
{
	u64 fraction = magnitude & (BIT(fraction_bits) - 1);
	int biased = (int)(magnitude >> fraction_bits);

	if (!biased)
		return (struct scaled){ fraction, least_exponent };
	return (struct scaled){ fraction | BIT(fraction_bits), least_exponent + biased - 1 };
}

struct scaled float_unpack(double value)
{
	u64 bits;

	memcpy(&bits, &value, sizeof(bits));
	return unpack_bits(bits & ~BIT(63), DBL_MANT_DIG - 1, DBL_MIN_EXP - DBL_MANT_DIG);
}

static struct scaled f32_unpack(float value)
{
	u32 bits;

	memcpy(&bits, &value, sizeof(bits));
	return unpack_bits(bits & ~BIT(31), FLT_MANT_DIG - 1, FLT_MIN_EXP - FLT_MANT_DIG);
}

/* With @lopsided the float below is half as far as the one above. Bounds are in quarters of 10^k. */
static struct scaled nearest_in_interval(struct scaled binary, bool lopsided)
{
	/* In fixed point: log10(2), log10(4/3) and log2(10). */
	int k = (binary.exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
	int shift = binary.exponent + (-k * 1741647 >> 19) + 1;
	struct power power = power_of_ten(-k);
	u64 quarters = binary.significand * 4;
	u64 open = binary.significand & 1; /* a tie reads back as the even neighbour */
	u64 lower = scale(power, (quarters - 2 + lopsided) << shift) + open;
	u64 upper = scale(power, (quarters + 2) << shift) - open;
	u64 exact = scale(power, quarters << shift);
	u64 units = exact / 4, tens = units / 10;
	bool down = lower <= tens * 40, up = tens * 40 + 40 <= upper;

	if (tens && down != up)
		return (struct scaled){ tens + up, k + 1 };
	down = lower <= units * 4;
	up = units * 4 + 4 <= upper;
	if (down == up)
		up = exact + (units & 1) > units * 4 + 2;
	return (struct scaled){ units + up, k };
}

struct scaled float_shortest(double value, bool is_f32)
{
	struct scaled binary = is_f32 ? f32_unpack((float)value) : float_unpack(value);
	u64 hidden_bit = BIT((is_f32 ? FLT_MANT_DIG : DBL_MANT_DIG) - 1);
	double least_normal = is_f32 ? FLT_MIN : DBL_MIN;
	struct scaled decimal;

	if (!binary.significand)
		return (struct scaled){ 0 };
	decimal = nearest_in_interval(binary, binary.significand == hidden_bit &&
						      __builtin_fabs(value) > least_normal);
	for (; decimal.significand % 10000 == 0; decimal.exponent += 4)
		decimal.significand /= 10000;
	for (; decimal.significand % 10 == 0; decimal.exponent++)
		decimal.significand /= 10;
	return decimal;
}
