// SPDX-License-Identifier: MIT
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "value/builtin.h"
#include "value/number.h"
#include "value/shortest.h"
#include "value/string.h"

/* A float is written with an exponent unless its first digit's place lies between these. */
#define PLAIN_PLACE_MIN (-4)
#define PLAIN_PLACE_MAX 15

#define FRACTION_DIGITS_MAX 1074 /* of an f64, exactly */
#define WHOLE_DIGITS_MAX 309
#define RADIX_MAX 36
#define EXPONENT_CLAMP 1000000000000000LL

const u64 powers_of_ten[20] = {
	1,    1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,	1e8,  1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
};

const char digit_pairs[] = "00010203040506070809101112131415161718192021222324"
			   "25262728293031323334353637383940414243444546474849"
			   "50515253545556575859606162636465666768697071727374"
			   "75767778798081828384858687888990919293949596979899";

void text_add_integer(struct text *text, u64 magnitude, bool negative)
{
	unsigned int count = digit_count(magnitude);
	char *to = text_extend(text, count + negative);

	if (unlikely(!to))
		return;
	*to = '-';
	digits_write(to + negative, magnitude, count);
}

void text_add_scaled(struct text *text, const char *digits, int count, int exponent)
{
	int whole = count + exponent;

	if (exponent >= 0) {
		text_add(text, digits, count);
		text_add_zeros(text, exponent);
	} else if (whole > 0) {
		text_add(text, digits, whole);
		text_add_byte(text, '.');
		text_add(text, digits + whole, -exponent);
	} else {
		text_add_str(text, "0.");
		text_add_zeros(text, -whole);
		text_add(text, digits, count);
	}
}

/* Adds the sign. Returns false, with the whole number added, if it is not finite. */
static bool add_float_start(struct text *text, double value)
{
	if (isnan(value)) {
		text_add_str(text, "NaN");
		return false;
	}
	if (signbit(value))
		text_add_byte(text, '-');
	if (isinf(value))
		text_add_str(text, "inf");
	return !isinf(value);
}

void text_add_float(struct text *text, double value, bool is_f32)
{
	struct scaled decimal;
	int count, place;
	char digits[20];

	if (!add_float_start(text, value))
		return;
	decimal = float_shortest(value, is_f32);
	count = (int)digit_count(decimal.significand);
	digits_write(digits, decimal.significand, count);
	place = decimal.exponent + count - 1;
	if (place < PLAIN_PLACE_MIN || place > PLAIN_PLACE_MAX) {
		text_add_scaled(text, digits, count, 1 - count);
		text_add_byte(text, 'e');
		text_add_integer(text, abs(place), place < 0);
		return;
	}
	text_add_scaled(text, digits, count, decimal.exponent);
	if (decimal.exponent >= 0)
		text_add_str(text, ".0");
}

/* glibc answers with a static object, so this cannot fail and needs no freeing. */
static locale_t c_locale(void)
{
	return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static noinline void add_fixed_wide(struct text *text, double magnitude, u32 precision)
{
	char digits[WHOLE_DIGITS_MAX + FRACTION_DIGITS_MAX + 2];
	u32 shown = min(precision, (u32)FRACTION_DIGITS_MAX);
	locale_t own = uselocale(c_locale());
	int length = snprintf(digits, sizeof(digits), "%.*f", (int)shown, magnitude);

	uselocale(own);
	text_add(text, digits, length);
	text_add_zeros(text, precision - shown);
}

/* The magnitude times 10^@precision, rounded half to even. False if 64 bits cannot do it. */
static bool round_scaled(double value, u32 precision, u64 *rounded)
{
	struct scaled binary = float_unpack(value);
	int shift = min(-binary.exponent, 127);
	unsigned __int128 scaled;

	if (shift <= 0 || precision >= ARRAY_SIZE(powers_of_ten))
		return false;
	scaled = (unsigned __int128)binary.significand * powers_of_ten[precision];
	scaled += ((unsigned __int128)1 << (shift - 1)) - 1 + (scaled >> shift & 1);
	scaled >>= shift;
	*rounded = (u64)scaled;
	return scaled <= UINT64_MAX;
}

void text_add_fixed(struct text *text, double value, u32 precision)
{
	char digits[20];
	u64 rounded;
	int count;

	if (!add_float_start(text, value))
		return;
	if (!round_scaled(value, precision, &rounded)) {
		add_fixed_wide(text, fabs(value), precision);
		return;
	}
	count = (int)digit_count(rounded);
	digits_write(digits, rounded, count);
	text_add_scaled(text, digits, count, -(int)precision);
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *skip_digits(const char *at, const char *end)
{
	while (at < end && is_digit(*at))
		at++;
	return at;
}

static const char *skip_sign(const char *at, const char *end, bool *negative)
{
	*negative = at < end && *at == '-';
	return at + (*negative || (at < end && *at == '+'));
}

static bool scan_exponent(const char *at, const char *end, s64 *exponent)
{
	bool negative;
	s64 value = 0;

	at = skip_sign(at, end, &negative);
	if (at == end || skip_digits(at, end) != end)
		return false;
	for (; at < end; at++)
		value = min(value * 10 + (*at - '0'), EXPONENT_CLAMP);
	*exponent += negative ? -value : value;
	return true;
}

bool numeral_scan(const char *text, size_t length, struct numeral *numeral)
{
	const char *end = text + length;
	const char *at = skip_sign(text, end, &numeral->negative);
	bool has_point;

	numeral->digits = at;
	at = skip_digits(at, end);
	has_point = at < end && *at == '.';
	numeral->end = skip_digits(at + has_point, end);
	numeral->exponent = at + has_point - numeral->end;
	at = numeral->end;
	if (at == numeral->digits + has_point)
		return false;
	if (at == end)
		return true;
	return (*at == 'e' || *at == 'E') && scan_exponent(at + 1, end, &numeral->exponent);
}

u64 numeral_to_slot(const char *text, u8 kind)
{
	if (kind == KLO_KIND_FLOAT32)
		return slot_from_double(kind, strtof_l(text, NULL, c_locale()));
	return slot_from_double(kind, strtod_l(text, NULL, c_locale()));
}

/* Where the digits and the power of ten are both exact as floats, one operation rounds rightly. */
static bool numeral_to_double_quickly(const struct numeral *numeral, double *value)
{
	s64 places = llabs(numeral->exponent);
	double power;
	s64 whole = 0;

	if (numeral->end - numeral->digits > 18 || places >= (s64)ARRAY_SIZE(powers_of_ten))
		return false;
	for (const char *at = numeral->digits; at < numeral->end; at++) {
		if (*at != '.')
			whole = whole * 10 + (*at - '0');
	}
	power = (double)powers_of_ten[places];
	*value = numeral->exponent < 0 ? (double)whole / power : (double)whole * power;
	if (numeral->negative)
		*value = -*value;
	return whole <= (s64)BIT(53);
}

static bool names_special_float(const struct string *string, const char *word)
{
	static const char *const names[] = { "inf", "infinity", "nan" };
	size_t length = string->bytes + string->length - word;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (length == strlen(names[i]) && !strcasecmp_l(word, names[i], c_locale()))
			return true;
	}
	return false;
}

DEFINE_BUILTIN(builtin_parse_float)
{
	const struct string *string = (const struct string *)a;
	struct numeral numeral;
	double value;

	if (!numeral_scan(string->bytes, string->length, &numeral)) {
		if (!names_special_float(string, numeral.digits))
			return result_status(BUILTIN_NULL);
	} else if (numeral_to_double_quickly(&numeral, &value)) {
		return result_value(slot_from_double(KLO_KIND_FLOAT64, value));
	}
	return result_value(numeral_to_slot(string->bytes, KLO_KIND_FLOAT64));
}

/* RADIX_MAX for what is no digit. */
static inline u32 digit_value(char c)
{
	const u32 letter = (u8)((c | 0x20) - 'a');

	return is_digit(c) ? (u32)c - '0' : min(letter + 10, (u32)RADIX_MAX);
}

static __always_inline struct builtin_result parse_integer(const struct string *string, u32 radix)
{
	const char *end = string->bytes + string->length;
	const u64 most = BIT(63) / radix;
	u64 magnitude = 0;
	bool negative;
	const char *at = skip_sign(string->bytes, end, &negative);

	if (at == end)
		return result_status(BUILTIN_NULL);
	for (; at < end; at++) {
		if (digit_value(*at) >= radix || magnitude > most)
			return result_status(BUILTIN_NULL);
		magnitude = magnitude * radix + digit_value(*at);
	}
	if (magnitude > (u64)INT64_MAX + negative)
		return result_status(BUILTIN_NULL);
	return result_value(negative ? -magnitude : magnitude);
}

DEFINE_BUILTIN(builtin_parse_int)
{
	return parse_integer((const struct string *)a, 10);
}

DEFINE_BUILTIN(builtin_parse_radix)
{
	if (unlikely(b < 2 || b > RADIX_MAX))
		return result_status(task_fail(task, ERROR_OUT_OF_RANGE,
					       "a radix is from 2 to %d, not %ld", RADIX_MAX,
					       (s64)b));
	return parse_integer((const struct string *)a, b);
}

/* A slot is zero-extended, so a negative number shows the bits of its own width. */
DEFINE_BUILTIN(builtin_format_radix)
{
	const char *digits = b == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
	const u32 bits = b == 'b' ? 1 : b == 'o' ? 3 : 4;
	char text[64], *at = text + sizeof(text);

	do {
		*--at = digits[a & (BIT(bits) - 1)];
		a >>= bits;
	} while (a);
	return result_object(string_new(task, at, text + sizeof(text) - at));
}

DEFINE_BUILTIN(builtin_same_bits)
{
	return result_value(a);
}
