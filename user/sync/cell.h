/* SPDX-License-Identifier: MIT */
/*
 * The cell: a lock byte and a value. Machine code mirrors the inline functions here.
 *
 * A cell is used in one of three ways. One that is private, outside a block, is plain memory. A
 * transferred one, outside a block, is locked for a single store, and read as read.h says. Inside a
 * block any cell joins the block, and stores are logged.
 *
 * Whatever locks may wait, and so collect, and may fail with `cancelled` or `timed_out`; inside a block also with
 * `deadlock`, `in_lock` or `out_of_memory`. A call that is given a value takes over the caller's
 * share of it if it succeeds, and not otherwise.
 */
#ifndef KLO_SYNC_CELL_H
#define KLO_SYNC_CELL_H

#include <klosure.h>

#include "heap/type.h"
#include "sync/mirror.h"
#include "sync/task.h"
#include "sync/undo.h"

/* The waiter word. An unlock that finds any bit set calls cell_unlock_slow(). */
#define CELL_SLEEPERS 0x01U	 /* wake one */
#define CELL_WANTED 0x02U	 /* a spinner has waited long: stand aside for a moment */
#define CELL_WANTED_ASLEEP 0x04U /* a sleeper has: stand aside while it wakes */
#define CELL_PROBE 0x08U	 /* a recoverer is looking for the holder */
#define CELL_TURNS 0x10U	 /* two tasks take turns: count the update; see turn.c */
#define CELL_DEEP_SLEEPERS 0x20U /* wake all */
#define CELL_WATCHED 0x40U	 /* signal those who wait for a change; see set/cell_watch.h */
#define CELL_READER 0x100U	 /* a reader keeps failing: wake all, and stand aside for it */

/* In klo_cell.holder, above sync_task.holder. */
#define CELL_LENT 0x8000U

/* In klo_cell.flags: the cell is part of something else, and has no header. */
#define CELL_EMBEDDED 0x01U
/* The other bits: those that fit of the last task to win the cell after a collision. */
#define CELL_WINNER_SHIFT 1
#define CELL_WINNER_MASK 0xfeU

/* A new cell is all zeros but for its value and its kind. */
struct klo_cell *cell_new(struct klo_task *task, const struct klo_type *cell_type, u64 value);

/* Both are right in all three ways. The caller owns *@value. */
int cell_get(struct klo_task *task, struct klo_cell *cell, u64 *value);
int cell_set(struct klo_task *task, struct klo_cell *cell, u64 value);

/* After klo__cell_try() on sync_task.announced failed. On an error nothing is announced. */
int cell_lock_slow(struct klo_task *task, struct klo_cell *cell);

/* After an unlock that found CELL_TURNS: counts it, unless it is time to look at the clock. */
static inline bool turn_goes_on(struct klo_task *task)
{
	if (unlikely(!sync_of(task)->turn.left))
		return false;
	sync_of(task)->turn.left--;
	return true;
}

void cell_serve_waiters(struct klo_task *task, struct klo_cell *cell);

/* Between the unlock and the withdrawal. It neither fails nor collects. */
static inline void cell_unlock_slow(struct klo_task *task, struct klo_cell *cell)
{
	if (unlikely(load_relaxed(&cell->waiters) != CELL_TURNS || !turn_goes_on(task)))
		cell_serve_waiters(task, cell);
}

/* As cell_lock(). At the deadline it returns -ETIMEDOUT, and sets no error. */
int cell_lock_until(struct klo_task *task, struct klo_cell *cell, u64 deadline);

/* The task that holds the cell, or seems to; NULL if none does, or foreign code. */
struct klo_task *cell_likely_holder(const struct heap *heap, const struct klo_cell *cell);

/*
 * A bare lock for the runtime's own use, in memory that lasts as long as the run. Recovery unlocks
 * it and undoes nothing. Locking cannot fail, also in a cancelled task or inside a block, but may
 * collect. Give it up with cell_unlock(), and use no other cell until then.
 */
void cell_init_embedded(struct klo_cell *cell);
void cell_lock_embedded(struct klo_task *task, struct klo_cell *cell);
/* The same, but it fails with `timed_out` when the task's patience ends. */
int cell_lock_embedded_in_time(struct klo_task *task, struct klo_cell *cell);

/* Outside a block, for one cell at a time. Nothing is logged. */
static inline int cell_lock(struct klo_task *task, struct klo_cell *cell)
{
	if (likely(klo__cell_try(&sync_of(task)->announced, cell)))
		return 0;
	return cell_lock_slow(task, cell);
}

static inline void cell_unlock(struct klo_task *task, struct klo_cell *cell)
{
	klo__cell_open(cell);
	if (unlikely(klo__cell_waiters(cell)))
		cell_unlock_slow(task, cell);
	klo__cell_withdraw(&sync_of(task)->announced);
}

/* Readers that are under way start again. */
static inline void cell_advance(struct klo_cell *cell)
{
	store_release(&cell->version, load_relaxed(&cell->version) + 1); /* see read_begin() */
	fence(RELEASE); /* pairs with read_holds() */
}

/* By the holder, before its first store to a counted value or to anything below it. */
static inline void cell_will_change(struct klo_cell *cell)
{
	if (cell->kind == KLO_KIND_MAP && unlikely(mirrored(cell)->detour))
		mirror_close(cell);
	cell_advance(cell);
}

/*
 * By the holder of a map's cell, in no block: replaces the scalar in @slot, as its only change. Those
 * who read the mirror do not see the lock, so only a fence keeps the store before the holder's own
 * later reads of other cells.
 */
static inline void cell_store_in_map(struct klo_cell *cell, u64 *slot, u64 value)
{
	cell_advance(cell);
	store_relaxed(slot, value);
	if (likely(!load_relaxed(&mirrored(cell)->is_wanted)))
		return;
	if (!(cell->version % MIRROR_PERIOD))
		mirror_open(cell);
	if (mirrored(cell)->detour)
		fence(SEQ_CST);
}

/* Is the cell private, with no block open? */
static inline bool cell_is_plain(const struct klo_task *task, const struct klo_cell *cell)
{
	return load_relaxed(&object_header(cell)->count) > sync_of(task)->cell_gate;
}

int block_join_slow(struct klo_task *task, struct klo_cell *cell);

/* Inside a block: holds @cell until the outermost block ends. */
static inline int block_join(struct klo_task *task, struct klo_cell *cell)
{
	if (likely(load_relaxed(&cell->holder) == sync_of(task)->holder))
		return 0;
	return block_join_slow(task, cell);
}

/*
 * Lets the caller load cell->value plainly, until cell_leave(). With @for_write, which is for a
 * scalar, it may also store the value once, as its last step. In between it may use no other cell,
 * and if it fails it calls cell_leave() or block_unwind().
 */
static inline int cell_enter(struct klo_task *task, struct klo_cell *cell, bool for_write)
{
	int err;

	if (cell_is_plain(task, cell))
		return 0;
	if (!sync_of(task)->cell_gate)
		return cell_lock(task, cell);
	err = block_join(task, cell);
	if (err || !for_write)
		return err;
	return undo_word(task, cell, &cell->value);
}

static inline void cell_leave(struct klo_task *task, struct klo_cell *cell)
{
	if (load_relaxed(&sync_of(task)->announced))
		cell_unlock(task, cell);
}

#endif
