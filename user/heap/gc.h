/* SPDX-License-Identifier: MIT */
/* The backup collector, the verifier and the heap's statistics. */
#ifndef KLO_HEAP_GC_H
#define KLO_HEAP_GC_H

#include "heap/heap.h"

/*
 * Waits for a whole collection that starts after this call, and gives idle memory back. Fails with limit if collection is disabled,
 * or if a stopped member holds it up for seconds.
 */
int gc_collect(struct klo_task *task);

/* Collects if growth or a death calls for it and nobody else is collecting. Never fails. */
void gc_collect_if_due(struct klo_task *task);

/* These nest, and count for the task's process. Disabling waits for a collection to end. */
int gc_disable(struct klo_task *task);
int gc_enable(struct klo_task *task);

/*
 * For heap_ops.trace_task: was all that it has read so far read within the pause? Others end the
 * pause of a collector that is stopped, and go on to free what it was reading. So it asks before it
 * follows any pointer, and gives up on a no. Its marks are void by then.
 */
static inline bool gc_pause_holds(const struct heap *heap)
{
	fence(ACQUIRE); /* the reads come first; pairs with the transition that ends the pause */
	return KLO_GC_TAG(backend_gc_status(&heap->backend)) == KLO_GC_IN_PAUSE;
}

/*
 * Pauses the run and checks every invariant of the heap. Fails with corrupt, naming the first fault
 * that it finds, or as gc_collect() does.
 */
int heap_verify(struct klo_task *task);

/*
 * Pauses the run, and fails with corrupt if there are counted objects that no root reaches. The
 * message counts them by type.
 */
int heap_check_leaks(struct klo_task *task);

/* Sizes are in bytes and times in nanoseconds. */
struct heap_stats {
	u64 cap;
	u64 used;   /* in pages that hold objects */
	u64 backed; /* taken from the system for objects */
	u64 live;   /* found by the last collection */
	u64 types;
	u64 status; /* the GC status word */
	u64 collections;
	u64 pauses;
	u64 pauses_given_up;
	u64 pause_p50;
	u64 pause_p99;
	u64 pause_max;
	struct klo_task_id late; /* the task for which a pause was last given up, until it polls */
	struct stall_totals stalls[STALL_CAUSES];
};

/* These three take no lock and stop nobody, so their figures are approximate. */
void heap_read_stats(const struct heap *heap, struct heap_stats *stats);

struct type_usage {
	const struct klo_type *type;
	u64 objects;
	u64 bytes;
};

/* Largest first. The caller frees *@usage. Returns its length, or -ENOMEM. */
int heap_usage_by_type(const struct heap *heap, struct type_usage **usage);

/* Shows each object that the same walk would count. Any of them may be freed meanwhile. */
typedef void object_visit_fn(void *arg, const void *object, const struct klo_type *type);
void heap_each_object(const struct heap *heap, object_visit_fn *visit, void *arg);

/*
 * Adds to each of KLO_MAX_TASKS entries the bytes that the member reaches and the run's own roots do
 * not. What several reach counts for the first. Returns 0 or -ENOMEM.
 */
int heap_usage_by_member(const struct heap *heap, u64 *by_member);

#endif
