/* SPDX-License-Identifier: MIT */
/* A look: a block that may turn out to have nothing to do, such as one whose `until` is false. */
#ifndef KLO_SYNC_SET_LOOK_H
#define KLO_SYNC_SET_LOOK_H

#include "sync/block.h"

/* How much the task held before the look's own block was opened. It fits in a script's integer. */
struct block_look {
	u64 log_length : 36;
	u64 joined_count : 28;
};

static inline struct block_look block_begin_look(const struct klo_task *task)
{
	const struct sync_task *self = sync_of(task);

	return (struct block_look){ self->undo_top - self->undo_base, self->joined_count };
}

/* Has the look changed what another task can reach, or sent or received a message? */
bool block_has_acted(const struct klo_task *task, const struct block_look *look);

/*
 * After the look's own block has ended with nothing done. If that was an inner one, this gives back
 * the cells that it joined, so that the task can wait for them.
 */
void block_end_look(struct klo_task *task, const struct block_look *look);

#endif
