// SPDX-License-Identifier: MIT
/* The functions of floats. An f32 is worked out as an f64, and then rounded. */
#include <math.h>

#include "heap/type.h"
#include "value/builtin.h"
#include "value/number.h"

#define OPERAND(slot) slot_to_double(type->kind, slot)

#define DEFINE_FLOAT_BUILTIN(function, expression)                             \
	DEFINE_BUILTIN(function)                                               \
	{                                                                      \
		return result_value(slot_from_double(type->kind, expression)); \
	}

DEFINE_FLOAT_BUILTIN(builtin_pow, pow(OPERAND(a), OPERAND(b)))
DEFINE_FLOAT_BUILTIN(builtin_float_rem, fmod(OPERAND(a), OPERAND(b)))
DEFINE_FLOAT_BUILTIN(builtin_exp, exp(OPERAND(a)))
DEFINE_FLOAT_BUILTIN(builtin_log, log(OPERAND(a)))
DEFINE_FLOAT_BUILTIN(builtin_sin, sin(OPERAND(a)))
DEFINE_FLOAT_BUILTIN(builtin_cos, cos(OPERAND(a)))
DEFINE_FLOAT_BUILTIN(builtin_sqrt, sqrt(OPERAND(a)))
DEFINE_FLOAT_BUILTIN(builtin_floor, floor(OPERAND(a)))
DEFINE_FLOAT_BUILTIN(builtin_ceil, ceil(OPERAND(a)))
DEFINE_FLOAT_BUILTIN(builtin_round, round(OPERAND(a)))
