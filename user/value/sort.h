/* SPDX-License-Identifier: MIT */
#ifndef KLO_VALUE_SORT_H
#define KLO_VALUE_SORT_H

#include "value/array.h"

/*
 * Sorts a unique array of floats or of any type that can be a key, in O(n log n) time at worst.
 * Among floats, -0.0 comes before 0.0 and NaN comes last. A long sort may collect, and a cancel
 * ends it with the elements in some order.
 */
int sort_array(struct klo_task *task, struct array *array, u8 kind);

#endif
