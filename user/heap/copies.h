/* SPDX-License-Identifier: MIT */
/*
 * Counting the copies that a program did not ask for: of a value that it changes while something else
 * holds it. Finding the source line costs as much as copying a few kilobytes. So each larger copy is
 * charged to its line, and smaller ones are sampled: the one that fills a batch is charged with it all.
 */
#ifndef KLO_HEAP_COPIES_H
#define KLO_HEAP_COPIES_H

#include "heap/heap.h"
#include "heap/ops.h"

#define LARGE_COPY_BYTES 8192
#define COPY_BATCH_BYTES 65536

static inline void copies_charge(struct klo_task *task, u64 count, u64 bytes)
{
	if (task->heap->ops->copied)
		task->heap->ops->copied(task, count, bytes);
}

static inline void copies_note(struct klo_task *task, size_t bytes)
{
	if (unlikely(bytes >= LARGE_COPY_BYTES)) {
		copies_charge(task, 1, bytes);
		return;
	}
	task->small_copies++;
	task->small_copy_bytes += bytes;
	if (unlikely(task->small_copy_bytes >= COPY_BATCH_BYTES)) {
		copies_charge(task, task->small_copies, task->small_copy_bytes);
		task->small_copies = task->small_copy_bytes = 0;
	}
}

#endif
