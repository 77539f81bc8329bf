/* SPDX-License-Identifier: MIT */
/* Decimals: finite IEEE 754 decimal128 numbers, which have 34 digits and keep their scale. */
#ifndef KLO_VALUE_DECIMAL_H
#define KLO_VALUE_DECIMAL_H

#include "value/text.h"

/* In the binary integer encoding, low word first. Zero is never negative. */
struct decimal {
	u64 words[2];
};

/* Reads text such as "19.99" or "-2e3". False if it is no number, or too large. */
bool decimal_parse(const char *text, size_t length, struct decimal *value);

/* Gives a heap object, or NULL. Text that decimal_parse() refuses raises `out_of_range`. */
struct decimal *decimal_from_text(struct klo_task *task, const char *text, size_t length);

/* For bits from outside: whether they are a finite number, in the form that is described above. */
bool decimal_is_valid(const struct decimal *value);

/* Below, at or above 0. 1.0 equals 1.00. */
int decimal_compare(const struct decimal *a, const struct decimal *b);

/* A number that is equal for equal decimals, and higher for a higher one. */
unsigned __int128 decimal_rank(const struct decimal *value);

/* With no exponent. A @precision that is not negative rounds it, half to even, or pads it. */
void text_add_decimal(struct text *text, const struct decimal *value, s64 precision);

#endif
