/* SPDX-License-Identifier: MIT */
/* Integers and floats to and from text. The process's locale has no effect on any of it. */
#ifndef KLO_VALUE_NUMBER_H
#define KLO_VALUE_NUMBER_H

#include "value/text.h"

extern const u64 powers_of_ten[20];
extern const char digit_pairs[];

/* The value of an f64's or f32's slot, and back. */
static inline double slot_to_double(u8 kind, u64 slot)
{
	double wide;
	float narrow;

	memcpy(&wide, &slot, sizeof(wide));
	memcpy(&narrow, &slot, sizeof(narrow));
	return kind == KLO_KIND_FLOAT32 ? narrow : wide;
}

static inline u64 slot_from_double(u8 kind, double value)
{
	float narrow = (float)value;
	u64 slot = 0;

	if (kind == KLO_KIND_FLOAT32)
		memcpy(&slot, &narrow, sizeof(narrow));
	else
		memcpy(&slot, &value, sizeof(value));
	return slot;
}

static inline unsigned int digit_count(u64 value)
{
	/* 1233 / 4096 is just under log10(2). */
	unsigned int estimate = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;

	return estimate + ((value | 1) >= powers_of_ten[estimate]);
}

/* Writes @value, which has at most @count digits, with zeros before it. */
static inline void digits_write(char *to, u64 value, unsigned int count)
{
	for (; count >= 2; count -= 2, value /= 100)
		memcpy(to + count - 2, digit_pairs + value % 100 * 2, 2);
	if (count)
		*to = (char)('0' + value);
}

void text_add_integer(struct text *text, u64 magnitude, bool negative);
/* 12.5 for "125" with an @exponent of -1; 12500 with one of 2. */
void text_add_scaled(struct text *text, const char *digits, int count, int exponent);
/* In the shortest form that reads back: 1.0, 0.25, 1e21, 1.5e-7, inf, NaN. */
void text_add_float(struct text *text, double value, bool is_f32);
/* Exactly rounded, half to even, to @precision digits after the point. */
void text_add_fixed(struct text *text, double value, u32 precision);

/* The pieces of [+-]digits[.digits][e[+-]digits], where one run of digits may be empty. */
struct numeral {
	const char *digits; /* up to @end, with the point if there is one */
	const char *end;
	s64 exponent; /* of the last digit; clamped far beyond the range of any number */
	bool negative;
};

bool numeral_scan(const char *text, size_t length, struct numeral *numeral);

/* The nearest f64 or f32, in slot form, to a NUL-terminated numeral. */
u64 numeral_to_slot(const char *text, u8 kind);

#endif
