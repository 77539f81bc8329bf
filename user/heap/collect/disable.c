// SPDX-License-Identifier: MIT
/*
 * Disabling the collector. A process's own depth rises before the status does and falls after it,
 * so the status never exceeds the sum of the depths, except by what a dead process left.
 */
#include "heap/collect/collector.h"

/* Pairs with gc_disable() and gc_enable(), so the sum is never below what the status counts. */
static u64 sum_depths(const struct heap *heap)
{
	u64 sum = 0;

	for (u32 member = 0; member < load_relaxed(&heap->header->member_limit); member++)
		sum += __atomic_load_n(&heap->members[member].disable_depth, SEQ_CST);
	return sum;
}

/*
 * A race with a live process can take the status one too low. No collection starts even then,
 * since the collector looks at the depths too.
 */
void gc_reconcile_depth(struct heap *heap)
{
	for (;;) {
		u64 status = backend_gc_status(&heap->backend);

		if (KLO_GC_TAG(status) != KLO_GC_DISABLED ||
		    KLO_GC_PAYLOAD(status) <= sum_depths(heap))
			return;
		backend_gc_transition(&heap->backend, KLO_GC_ENABLE, 0, &status);
	}
}

bool gc_is_disabled(struct heap *heap)
{
	gc_reconcile_depth(heap);
	return sum_depths(heap) != 0;
}

int gc_disable(struct klo_task *task)
{
	struct heap *heap = task->heap;

	gc_stress_end(task);
	fetch_add(&heap->members[task->member].disable_depth, 1, SEQ_CST); /* see sum_depths() */
	for (;;) {
		u64 status = KLO_GC_ANY;

		if (!backend_gc_transition(&heap->backend, KLO_GC_DISABLE, 0, &status))
			return 0;
		if (KLO_GC_TAG(status) == KLO_GC_UNINITIALIZED)
			return 0;
		gc_nap(task);
	}
}

int gc_enable(struct klo_task *task)
{
	u64 *own = &task->heap->members[task->member].disable_depth;
	u64 depth = load_relaxed(own);
	u64 status = KLO_GC_ANY;

	if (depth)
		backend_gc_transition(task_backend(task), KLO_GC_ENABLE, 0, &status);
	do {
		if (!depth)
			return task_fail(task, ERROR_INVALID,
					 "this process has not disabled the collector");
	} while (!try_cmpxchg(own, &depth, depth - 1, SEQ_CST)); /* see sum_depths() */
	return 0;
}
