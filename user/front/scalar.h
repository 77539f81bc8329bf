/* SPDX-License-Identifier: MIT */
/*
 * What the tree's operators mean for integers, floats, bools and chars in slot form. The checker
 * computes constants with these, and the interpreter runs them.
 */
#ifndef KLO_FRONT_SCALAR_H
#define KLO_FRONT_SCALAR_H

#include "front/tree.h"
#include "heap/kind.h"

enum scalar_fault {
	SCALAR_OK,
	SCALAR_OVERFLOW,
	SCALAR_DIVIDE_BY_ZERO,
	SCALAR_WIDE_SHIFT,
	SCALAR_BAD_CAST,
};

static inline u64 scalar_highest(u8 kind)
{
	return UINT64_MAX >> (64 - 8 * kind_width(kind) + kind_is_signed(kind));
}

static inline s64 scalar_lowest(u8 kind)
{
	return kind_is_signed(kind) ? -(s64)scalar_highest(kind) - 1 : 0;
}

enum scalar_fault scalar_unary(enum tree_unary op, u8 kind, u64 x, u64 *result);
/* The kinds differ only for a shift. */
enum scalar_fault scalar_binary(enum tree_binary op, u8 kind, u64 x, u8 y_kind, u64 y, u64 *result);
enum scalar_fault scalar_cast(u8 from, u64 x, u8 to, u64 *result);
u64 scalar_wrap(u8 from, u64 x, u8 to);
/* The result of comparison @op, for an @order below, at or above 0. */
bool scalar_order_holds(enum tree_binary op, int order);

#endif
