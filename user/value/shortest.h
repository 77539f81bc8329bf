/* SPDX-License-Identifier: MIT */
/*
 * The shortest decimal that reads back as a given float; of several, the closest.
 * Private to user/value.
 */
#ifndef KLO_VALUE_SHORTEST_H
#define KLO_VALUE_SHORTEST_H

#include "base/base.h"

/* @significand times a power of two or ten. */
struct scaled {
	u64 significand;
	int exponent;
};

/* The magnitude of a finite f64, as a multiple of a power of two. */
struct scaled float_unpack(double value);

/*
 * The magnitude of a finite number, as a multiple of a power of ten with no trailing zero.
 * With @is_f32, @value must be an f32's, and needs only to read back as that.
 */
struct scaled float_shortest(double value, bool is_f32);

#endif
