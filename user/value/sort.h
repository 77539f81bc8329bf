/* SPDX-License-Identifier: MIT */
#ifndef KLO_VALUE_SORT_H
#define KLO_VALUE_SORT_H

#include "base/base.h"

/*
 * Sorts packed numbers, bools, chars, strings or decimals in place, in O(n log n) time at worst and
 * with no allocation. Among floats, -0.0 comes before 0.0 and NaN comes last.
 */
void sort_elements(void *elements, size_t count, u8 kind);

#endif
