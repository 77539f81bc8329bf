/* SPDX-License-Identifier: MIT */
/* Waiting for a cell. Private to this folder. */
#ifndef KLO_SYNC_WAIT_H
#define KLO_SYNC_WAIT_H

#include "base/clock.h"
#include "sync/read.h"

/*
 * A sleep for which a wake-up may be missed starts this short and doubles. Even the longest sees a
 * foreign unlock, which wakes nobody, within 10 ms.
 */
#define NAP_FIRST_NS (100 * NS_PER_US)
#define NAP_LONGEST_NS (4 * NS_PER_MS)

enum lock_flags {
	LOCK_UNCANCELLABLE = 1 << 0,
	LOCK_OUT_OF_ORDER = 1 << 1, /* so it may close a cycle, and fail with `deadlock` */
	LOCK_GIVES_WAY = 1 << 2, /* with that: in a cycle it is the victim, and gets -ETIMEDOUT */
	LOCK_WAITS_FOREVER = 1 << 3, /* whatever the task's patience */
};

/* After klo__cell_try() on @announcement failed. On an error the announcement is withdrawn. */
int cell_acquire(struct klo_task *task, struct klo_cell **announcement, u64 deadline,
		 unsigned int flags);

/* One attempt of cell_read(), and the rest of that once a few have failed. */
int read_attempt(struct klo_task *task, struct klo_cell *cell, read_fn *attempt, void *data);
int cell_await_read(struct klo_task *task, struct klo_cell *cell, read_fn *attempt, void *data);

/* Before a withdrawal that no unlock comes with. */
void cell_answer_probe(struct klo_cell *cell);

/* Is the waiting task the one that must give way in a cycle of waits? */
bool deadlock_victim(const struct klo_task *task);

/* Parks the task for one backend_wait(). */
int sync_sleep(struct klo_task *task, struct backend_wait *wait);

/* The same, but pthread_cancel() cancels the task, and it may give BACKEND_SIGNALLED. */
int sync_sleep_interruptibly(struct klo_task *task, struct backend_wait *wait);

static inline void sync_recover(struct klo_task *task)
{
	sync_of(task)->process->recover(task);
}

#define sync_count(task, counter) fetch_add(&sync_of(task)->process->shared->counter, 1, RELAXED)

/* The task that a holder field names, or NULL. */
static inline struct klo_task *holder_task(const struct heap *heap, u16 holder)
{
	holder &= ~CELL_LENT;
	return holder ? heap_task(heap, holder - 1) : NULL;
}

/* Of another task, whose slot may be changing hands. */
static inline struct klo_task_id task_id_of(const struct klo_task *other)
{
	if (!other)
		return BACKEND_NO_TASK;
	return (struct klo_task_id){ load_relaxed(&other->id.slot),
				     load_relaxed(&other->id.generation) };
}

static inline bool task_id_dead(const struct heap *heap, struct klo_task_id id)
{
	return id.generation && backend_task_dead(&heap->backend, id);
}

/* Pairs with klo__cell_withdraw(). */
static inline bool task_announces(const struct klo_task *other, const struct klo_cell *cell)
{
	const struct sync_task *sync = sync_of(other);

	return load_acquire(&sync->announced) == cell || load_acquire(&sync->named[0]) == cell ||
	       load_acquire(&sync->named[1]) == cell;
}

#endif
