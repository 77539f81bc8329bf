/* SPDX-License-Identifier: MIT */
/* Transfer: marking all that a value reaches as shared, before another task can reach it. */
#ifndef KLO_HEAP_TRANSFER_H
#define KLO_HEAP_TRANSFER_H

#include "heap/share.h"

/*
 * Fails with not_transferable, which gives the path to the task or handle, or with out_of_memory,
 * and has then changed nothing. Never collects. The caller publishes with release order.
 */
int object_transfer(struct klo_task *task, void *object);

/* For an undo, which cannot fail: marks even a task or a handle, and sets no error. */
void object_transfer_anyway(struct klo_task *task, void *object);

static inline int value_transfer(struct klo_task *task, u8 kind, u64 slot)
{
	return kind_is_counted(kind) && slot ? object_transfer(task, (void *)slot) : 0;
}

#endif
