// SPDX-License-Identifier: MIT
/*
 * KLOSURE_DEBUG=gc-stress. A collection at an allocation finds missing roots. Every other one is
 * left marking while the task runs on, which finds missing write barriers. They start at every
 * allocation, and thin out as the program grows, so that it still ends.
 */
#include <stdlib.h>

#include "heap/collect/collector.h"

#define DENSE_ALLOCATIONS 512
#define LIVE_BYTES_PER_GAP 1024
/* Marking leaves the task only new pages, so it is left open only while there are plenty. */
#define OPEN_UNITS_MAX 512U
#define SLOW_NS NS_PER_MS

static void close_cycle(struct klo_task *task, bool finish)
{
	struct collection *collection = task->stress_cycle;

	task->stress_cycle = NULL;
	if (finish)
		collection_finish(collection);
	else
		collection_abandon(collection);
	collector_unlock(task);
	free(collection);
}

void gc_stress_end(struct klo_task *task)
{
	if (task->stress_cycle)
		close_cycle(task, false);
}

static bool open_cycle(struct klo_task *task)
{
	struct collection *collection;

	if (late_task_is_still_late(task) || !collector_try_lock(task))
		return false;
	collection = malloc(sizeof(*collection));
	if (collection && !collection_begin(collection, task)) {
		task->stress_cycle = collection;
		task->park_slowly = true;
		return true;
	}
	collector_unlock(task);
	free(collection);
	return false;
}

void gc_stress(struct klo_task *task)
{
	const struct heap_header *header = task->heap->header;
	u64 started = monotonic_ns();
	u64 took;

	if (task->allocations < task->stress_at || started < task->stress_not_before)
		return;
	if (task->stress_cycle)
		close_cycle(task, true);
	if (open_cycle(task))
		close_cycle(task, true);
	if (task->stress_cycles++ % 2 &&
	    (u32)spans_used(task->heap) < min(header->cap_units / 8, OPEN_UNITS_MAX))
		open_cycle(task);
	task->stress_at = task->allocations + task->allocations / DENSE_ALLOCATIONS +
			  load_relaxed(&header->gc.live) / LIVE_BYTES_PER_GAP *
				  (task->allocations > DENSE_ALLOCATIONS);
	/* Waiting for tasks that have no CPU must not take all the time. */
	took = monotonic_ns() - started;
	if (took > SLOW_NS && !task_is_alone(task))
		task->stress_not_before = started + 4 * took;
}
