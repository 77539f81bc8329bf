/* SPDX-License-Identifier: MIT */
/*
 * Cells as sources of a set. selftests/model/until.pml is a model of this.
 *
 * A watcher remembers what each cell held, and looks again whenever it wakes, so a signal only makes
 * it look sooner. It sets CELL_WATCHED, which sends the next unlock down the slow path that it
 * already tests for; that clears the bit and signals. A cell has no room for an event, so it
 * shares one of the run's with other cells.
 */
#ifndef KLO_SYNC_SET_CELL_WATCH_H
#define KLO_SYNC_SET_CELL_WATCH_H

#include "sync/cell.h"
#include "sync/set/set.h"

/* Laid out as an INTERNAL_POINTERS block. A struct cell_mark for each cell follows the cells. */
struct cell_watch {
	u64 count;
	struct klo_cell *cells[];
};

struct cell_mark {
	u64 value;
	u64 version;
};

static inline size_t cell_watch_bytes(size_t count)
{
	return sizeof(struct cell_watch) +
	       count * (sizeof(struct klo_cell *) + sizeof(struct cell_mark));
}

static inline struct cell_mark *cell_watch_marks(const struct cell_watch *watch)
{
	return (struct cell_mark *)&watch->cells[watch->count];
}

/* Remembers what the cells hold now. */
void cell_watch_mark(struct cell_watch *watch);

/* These give a heap block, marked, with a share of each cell; or NULL. They may collect. */
struct cell_watch *cell_watch_one(struct klo_task *task, struct klo_cell *cell);
struct cell_watch *cell_watch_held(struct klo_task *task);

/* Ready once a cell is free, and differs from its mark. */
source_poll_fn cells_poll_changed;
/* The same, but it may still be held: for a caller that is going to wait for the lock anyway. */
source_poll_fn cells_poll_changing;
/* Ready while the first cell is free. */
source_poll_fn cells_poll_unlocked;

static inline struct source cells_source(struct cell_watch *watch, source_poll_fn *poll)
{
	return (struct source){ poll, watch, .cells = watch };
}

struct event *cell_event(const struct klo_task *task, const struct klo_cell *cell);

/* After its event has been armed. A fence must follow. */
void cell_ask_for_signal(struct klo_cell *cell);

/* After an unlock that found CELL_WATCHED. */
void cell_signal_watchers(struct klo_task *task, struct klo_cell *cell);

#endif
