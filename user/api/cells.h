/* SPDX-License-Identifier: MIT */
/*
 * What a task may do with cells while it stays parked: lock those that it has a share of, load and
 * store scalars under the lock, and log such stores in room that its undo log already has. None of
 * it changes a count or a pointer, and all that it names is rooted.
 */
#ifndef KLO_API_CELLS_H
#define KLO_API_CELLS_H

#include "api/value.h"
#include "sync/block.h"

static inline const struct klo_type *cell_content_type(const struct klo_task *task,
						       const struct klo_cell *cell)
{
	return type_member(object_type(task, cell), 0);
}

/* Is this a cell that the task's open block holds, with room to log a store? */
static inline bool cell_is_held(struct klo_task *task, struct klo_value cell)
{
	const struct sync_task *self = sync_of(task);

	return task && klo__thread.task == task && self->block_state &&
	       klo__is_good(cell, KLO_KIND_CELL) &&
	       load_relaxed(&klo__cell_of(cell)->holder) == self->holder &&
	       self->undo_top < self->undo_end;
}

/* A store under a cell for which cell_is_held(). */
static inline void held_store(struct klo_task *task, const void *object, u64 *word, u64 value)
{
	undo_append(task, UNDO_WORD, object, word, *word, true);
	store_relaxed(word, value);
}

/* Logs an ancestor of what is about to change, unless that would leave no room for the store. */
static inline bool held_touch(struct klo_task *task, const void *object)
{
	if (sync_of(task)->undo_top + 1 == sync_of(task)->undo_end)
		return false;
	undo_append(task, UNDO_TOUCH, object, NULL, 0, true);
	return true;
}

/* Gives C a new cell of @type. If it makes one, that takes the share that @content owns. */
int cell_give_new(struct klo_task *task, const struct klo_type *type, struct operand *content,
		  struct klo_value *cell);

#endif
