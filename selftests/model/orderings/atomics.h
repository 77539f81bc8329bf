/* SPDX-License-Identifier: MIT */
/*
 * Comes before each C file of the memory-model check, and turns every atomic builtin, spin and
 * reading of the clock into a call to the checker in relacy.cpp.
 */
#ifndef KLO_SELFTESTS_MODEL_ATOMICS_H
#define KLO_SELFTESTS_MODEL_ATOMICS_H

#include <sched.h>
#include <time.h>

#include "base/atomic.h"
#include "base/base.h"
#include "model/orderings/checker.h"

#define CHECKER_SITE(p, order) \
	(&(struct checker_site){ (void *)(p), sizeof(*(p)), order, __func__, __FILE__, __LINE__ })
#define CHECKER_UPDATE(how, p, v, order) \
	({ (__typeof__(*(p)))checker_update(CHECKER_SITE(p, order), how, (u64)(v)); })

#define __atomic_load_n(p, order) ((__typeof__(*(p)))checker_load(CHECKER_SITE(p, order)))
#define __atomic_store_n(p, v, order) checker_store(CHECKER_SITE(p, order), (u64)(v))
#define __atomic_exchange_n(p, v, order) CHECKER_UPDATE(CHECKER_SET, p, v, order)
#define __atomic_fetch_add(p, v, order) CHECKER_UPDATE(CHECKER_ADD, p, v, order)
#define __atomic_fetch_sub(p, v, order) CHECKER_UPDATE(CHECKER_ADD, p, -(u64)(v), order)
#define __atomic_fetch_or(p, v, order) CHECKER_UPDATE(CHECKER_OR, p, v, order)
#define __atomic_fetch_and(p, v, order) CHECKER_UPDATE(CHECKER_AND, p, v, order)
#define __atomic_compare_exchange_n(p, expected, v, weak, order, failure_order) \
	checker_swap(CHECKER_SITE(p, order), expected, (u64)(v))
#define __atomic_thread_fence(order) checker_fence(CHECKER_SITE((char *)NULL, order))

#undef load_equals
#define load_equals(p, v) (load_relaxed(p) == (v))
#undef cpu_relax
#define cpu_relax() checker_yield()
#define sched_yield() checker_yield()
#define sched_getcpu() 0
#define clock_gettime(clock, time) ((void)(clock), checker_clock(time))

#endif
