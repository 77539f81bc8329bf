/* SPDX-License-Identifier: MIT */
/*
 * Taking a share of an object that its source, such as a cell, may give up at any moment.
 * selftests/model/read.pml is a model of it.
 *
 * The reader first claims the object in its own slot, with a stamp that says which state of the
 * source it saw. Then it looks at the source again, and counts its share only if that state still
 * holds. A writer, before it releases anything, counts a share on behalf of each open claim. So
 * nobody waits for a reader that has stopped, and such a reader keeps one object alive.
 *
 * A task is running throughout a claim, so no pause sees one.
 */
#ifndef KLO_SYNC_CLAIM_H
#define KLO_SYNC_CLAIM_H

#include "sync/task.h"

/*
 * @source must have held @object, directly or not, in the state that @stamp names. The caller then
 * checks, with sequentially consistent loads, whether it still is in that state.
 */
void claim_begin(struct klo_task *task, const void *source, u64 stamp, void *object);

/* Ends the claim. The caller has a share of the object just if @is_still_held. */
void claim_end(struct klo_task *task, bool is_still_held);

/*
 * For a writer that is about to let go of objects: pays each open claim on @source whose stamp lies
 * from @first to @last. All that the source held in those states must still be alive. The writer
 * has already shown, by a sequentially consistent change, that the last of those states is over.
 */
void claims_settle(struct klo_task *task, const void *source, u64 first, u64 last);

/* For a slot's new task. */
void claim_reset(struct klo_task *task);

#endif
