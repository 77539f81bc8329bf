/* SPDX-License-Identifier: MIT */
/* What a value costs a cache. Private to user/value/cache. */
#ifndef KLO_VALUE_CACHE_CHARGE_H
#define KLO_VALUE_CACHE_CHARGE_H

#include "heap/task.h"

/*
 * The bytes of @object and of all that it reaches, short of cells, channels and closures; or a
 * negative errno. A part counts each time that it is reached, and the walk ends once the sum passes
 * @limit, so its time is bounded by that too. It never collects.
 */
s64 cache_charge(struct klo_task *task, void *object, u64 limit);

#endif
