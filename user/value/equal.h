/* SPDX-License-Identifier: MIT */
#ifndef KLO_VALUE_EQUAL_H
#define KLO_VALUE_EQUAL_H

#include "heap/type.h"

/*
 * The language's ==. Closures, channels, tasks and handles are equal only to themselves. A long
 * comparison polls. Returns 1, 0, or a negative errno: it was cancelled, or the process has no memory
 * left to walk a deep value.
 */
int value_equal(struct klo_task *task, const struct klo_type *type, u64 a, u64 b);

#endif
