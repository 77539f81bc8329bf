/* SPDX-License-Identifier: MIT */
/* What the layer above calls to set this one up, and to recover a dead task. */
#ifndef KLO_SYNC_RECOVER_H
#define KLO_SYNC_RECOVER_H

#include "sync/task.h"

/*
 * Undoes @dead's log, ends its receives and sends, and unlocks its cells. One task of a run calls this
 * at a time, before anything of @dead's is released. Every step can be done twice, so if that task
 * dies another starts over. It never waits, collects or sets an error.
 *
 * Return: 0, -EINPROGRESS after one step through a long log, or -EAGAIN while a live task is taking a
 * cell that @dead announced.
 */
int sync_task_recover(struct klo_task *task, struct klo_task *dead);

/* For heap_ops.awaits_undo. */
bool sync_task_awaits_undo(const struct klo_task *dead);

#endif
