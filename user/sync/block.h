/* SPDX-License-Identifier: MIT */
/*
 * Lock blocks: all of a block's stores take effect, or none. An inner block is a savepoint, and
 * every cell stays held until the outermost block ends. Machine code mirrors the inline functions.
 *
 * A held cell's holder field names the task. It is set after the lock and cleared before the
 * unlock, so it is never wrong, though it may be missing.
 */
#ifndef KLO_SYNC_BLOCK_H
#define KLO_SYNC_BLOCK_H

#include "sync/cell.h"
#include "sync/mail.h"

/*
 * Opens a block on @count cells, in any order and with repeats. If it fails, no block was opened.
 * The caller keeps the cells alive until the block ends.
 */
int block_begin(struct klo_task *task, struct klo_cell *const *cells, size_t count);

/* The same. At the deadline it returns -ETIMEDOUT, and sets no error. */
int block_begin_until(struct klo_task *task, struct klo_cell *const *cells, size_t count,
		      u64 deadline);

/* An inner block on no cells, for steps that are to be undone together. */
int block_begin_savepoint(struct klo_task *task);

/* block_begin_until() for an outermost block on one embedded cell, whose value is never stored to. */
int block_begin_embedded(struct klo_task *task, struct klo_cell *cell, u64 deadline);

/* After block_try() failed on named[@index]. On an error the earlier named cell is given up too. */
int block_take_slow(struct klo_task *task, unsigned int index);

/* Waits for what block_try_begin() could not take, and opens the block. On an error it holds none. */
int block_finish_begin(struct klo_task *task, struct klo_cell *high, u64 deadline);

/* What block_commit() leaves: a whole commit, and the waiters of the named cells. */
void block_commit_slow(struct klo_task *task);
void block_wake(struct klo_task *task);

/*
 * Undoes blocks until @depth are open. It also unlocks a cell that cell_enter() left locked. A
 * changed value that still has another share makes it copy, so drop what can be dropped first.
 */
void block_unwind(struct klo_task *task, u32 depth);

/*
 * block_join(), for a task that must not cost another block a `deadlock` error. In a cycle of waits,
 * or after @timeout_ns, it returns -ETIMEDOUT and sets no error; the caller then ends its block.
 */
int block_join_politely(struct klo_task *task, struct klo_cell *cell, u64 timeout_ns);

/* Unlocks all but the first @kept of the joined cells. The log has no entry for any of them. */
void block_give_joined(struct klo_task *task, size_t kept);

/*
 * Lends a held cell to a callee, as `inout`: any other use of it is `in_lock`, until
 * block_end_loan() or block_unwind(). A loan counts in the depth, but undoes nothing when it ends.
 * With no block open, neither call does anything.
 */
int block_lend(struct klo_task *task, struct klo_cell *cell);
void block_end_loan(struct klo_task *task);

/* The block that has just begun changes lent cells through `inout`, and is not to undo that. */
void block_spare_loans(struct klo_task *task);

/* Fails with `in_lock`, saying that @action ("send on a channel") is not allowed in a block. */
int block_refuse(struct klo_task *task, const char *action);

static inline u32 block_depth(const struct klo_task *task)
{
	return sync_of(task)->block_state & ~BLOCK_SLOW;
}

/* If so, it must not wait for a message or a change. */
static inline bool block_holds_anything(const struct klo_task *task)
{
	return sync_of(task)->named[0] || sync_of(task)->joined_count || sync_of(task)->mail.count;
}

static inline int block_forbid(struct klo_task *task, const char *action)
{
	return unlikely(sync_of(task)->block_state) ? block_refuse(task, action) : 0;
}

/* A private cell's byte is set too, since the block may transfer it. */
static inline bool block_try(struct klo_cell **announcement, struct klo_cell *cell)
{
	if (load_relaxed(&object_header(cell)->count) <= 0)
		return klo__cell_try(announcement, cell);
	store_relaxed(announcement, cell);
	barrier();
	store_relaxed(&cell->state, KLO_CELL_LOCKED);
	return true;
}

static inline bool block_try_named(struct klo_task *task, unsigned int index, struct klo_cell *cell)
{
	struct sync_task *self = sync_of(task);

	if (unlikely(!block_try(&self->named[index], cell)))
		return false;
	store_relaxed(&cell->holder, self->holder);
	return true;
}

static inline void block_set_open(struct klo_task *task, bool open)
{
	sync_of(task)->cell_gate = open ? CELL_GATE_IN_BLOCK : 0;
	sync_of(task)->block_state = open;
}

/*
 * Opens an outermost block on @low and @high, which are in order of address and may be the same, if
 * nobody holds them. It never waits, so a parked task may call it. After false, which leaves the
 * block half open, block_finish_begin() must follow.
 */
static inline bool block_try_begin(struct klo_task *task, struct klo_cell *low,
				   struct klo_cell *high)
{
	if (!block_try_named(task, 0, low) || (high != low && !block_try_named(task, 1, high)))
		return false;
	block_set_open(task, true);
	return true;
}

/* Opens an outermost block on no cell. A parked task may call it. */
static inline void block_begin_empty(struct klo_task *task)
{
	block_set_open(task, true);
	sync_of(task)->block_state |= BLOCK_SLOW; /* block_commit() counts on a named cell */
}

/* block_begin() for one cell, or for two if @second is not NULL. */
static inline int block_begin_two(struct klo_task *task, struct klo_cell *first,
				  struct klo_cell *second)
{
	if (unlikely(sync_of(task)->block_state))
		return block_begin_until(task, (struct klo_cell *[]){ first, second },
					 second ? 2 : 1, DEADLINE_NEVER);
	second = second ?: first;
	if (second < first)
		swap(first, second);
	if (likely(block_try_begin(task, first, second)))
		return 0;
	return block_finish_begin(task, second, DEADLINE_NEVER);
}

static inline int block_begin_one(struct klo_task *task, struct klo_cell *cell)
{
	return block_begin_two(task, cell, NULL);
}

/* Unlocks a cell that a block holds, and returns its waiter word. */
static inline u32 block_give(struct klo_cell *cell)
{
	store_relaxed(&cell->holder, 0);
	klo__cell_open(cell);
	return klo__cell_waiters(cell);
}

/* Ends the outermost block, whose log is empty and which holds only its named cells. */
static inline void block_close(struct klo_task *task)
{
	struct sync_task *self = sync_of(task);
	struct klo_cell *first = load_relaxed(&self->named[0]);
	struct klo_cell *second = load_relaxed(&self->named[1]);
	u32 waiters = second ? block_give(second) : 0;

	if (unlikely(waiters | block_give(first)))
		block_wake(task);
	klo__cell_withdraw(&self->named[0]);
	klo__cell_withdraw(&self->named[1]);
	block_set_open(task, false);
}

/* Ends the innermost block and keeps its stores. It neither fails nor collects. */
static inline void block_commit(struct klo_task *task)
{
	if (unlikely(sync_of(task)->block_state != 1)) {
		block_commit_slow(task);
		return;
	}
	undo_commit(task);
	block_close(task);
}

/* After a commit: has the block sent past a channel's capacity? Then block_await_room() is due. */
static inline bool block_wants_room(const struct klo_task *task)
{
	return sync_of(task)->mail.awaited;
}

/*
 * Waits until those messages are within the capacity, and so may collect. The block stays committed
 * whatever ends the wait: this returns 0 or -ETIMEDOUT, and leaves a cancel to the next poll.
 */
int block_await_room(struct klo_task *task, u64 deadline);

#endif
