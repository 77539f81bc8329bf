// SPDX-License-Identifier: MIT
/*
 * A watcher arms the event, sets the bit, fences, and looks at the lock byte. If the cell is free, the
 * next writer's lock comes after the bit, and its unlock sees that. If it is held, the holder may have
 * read the waiter word already, since an unlock has no fence; so the watcher only naps.
 */
#include "heap/alloc.h"
#include "heap/ops.h"
#include "heap/share.h"
#include "sync/log.h"
#include "sync/set/cell_watch.h"
#include "sync/wait.h"

struct event *cell_event(const struct klo_task *task, const struct klo_cell *cell)
{
	struct sync_shared *shared = sync_of(task)->process->shared;

	return &shared->cell_events[address_hash((uintptr_t)cell) % CELL_EVENTS];
}

/* Pairs with cell_signal_watchers(): whoever clears the bit then finds the event armed. */
void cell_ask_for_signal(struct klo_cell *cell)
{
	if (!(__atomic_load_n(&cell->waiters, SEQ_CST) & CELL_WATCHED))
		fetch_or(&cell->waiters, CELL_WATCHED, SEQ_CST);
}

/* Were a failed test to signal, each of a crowd of watchers would wake all the others. */
void cell_signal_watchers(struct klo_task *task, struct klo_cell *cell)
{
	if (sync_of(task)->only_looked)
		return;
	fetch_and(&cell->waiters, ~CELL_WATCHED, SEQ_CST); /* pairs with cell_ask_for_signal() */
	event_signal(task, cell_event(task, cell), BACKEND_WAKE_ALL);
}

/* A scalar's stores leave the version alone, and a change in place leaves the pointer alone. */
static struct cell_mark mark_of(const struct klo_cell *cell)
{
	return (struct cell_mark){ load_relaxed(&cell->value), load_relaxed(&cell->version) };
}

/* Pairs with the unlock, so that what its holder stored is seen. */
static bool is_held(const struct klo_cell *cell)
{
	return load_acquire(&cell->state) != KLO_CELL_UNLOCKED;
}

/*
 * A version may stand for a store that is yet to come. A read after the mark usually waits for it, but
 * a lookup in a map's mirror passes a holder that is in no block. Such a store is reported again.
 */
void cell_watch_mark(struct cell_watch *watch)
{
	for (u64 i = 0; i < watch->count; i++) {
		const struct klo_cell *cell = watch->cells[i];
		struct cell_mark mark = mark_of(cell);

		fence(ACQUIRE); /* pairs with cell_advance() */
		if (cell->kind == KLO_KIND_MAP && is_held(cell) && !load_relaxed(&cell->holder))
			mark.version--;
		cell_watch_marks(watch)[i] = mark;
	}
}

static struct cell_watch *watch_new(struct klo_task *task, size_t capacity)
{
	struct cell_watch *watch = heap_alloc(task, cell_watch_bytes(capacity),
					      HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_POINTERS, 1));

	if (watch)
		watch->count = 0;
	return watch;
}

static void watch_add(struct cell_watch *watch, struct klo_cell *cell)
{
	object_retain(cell);
	watch->cells[watch->count] = cell;
	watch->count += !!cell;
}

struct cell_watch *cell_watch_one(struct klo_task *task, struct klo_cell *cell)
{
	struct cell_watch *watch = watch_new(task, 1);

	if (watch) {
		watch_add(watch, cell);
		cell_watch_mark(watch);
	}
	return watch;
}

struct cell_watch *cell_watch_held(struct klo_task *task)
{
	const struct sync_task *self = sync_of(task);
	struct cell_watch *watch = watch_new(task, BLOCK_NAMED_CELLS + self->joined_count);

	if (!watch)
		return NULL;
	for (unsigned int i = 0; i < BLOCK_NAMED_CELLS; i++)
		watch_add(watch, self->named[i]);
	for (size_t i = 0; i < self->joined_count; i++)
		watch_add(watch, self->joined[i]);
	cell_watch_mark(watch);
	return watch;
}

static int poll_marks(struct klo_task *task, const struct cell_watch *watch,
		      struct klo_task_id *owner, bool must_be_free)
{
	int pending = -EAGAIN;

	for (u64 i = 0; i < watch->count; i++) {
		const struct klo_cell *cell = watch->cells[i];
		const bool held = is_held(cell);
		const struct cell_mark now = mark_of(cell), *then = &cell_watch_marks(watch)[i];
		const bool differs = now.value != then->value || now.version != then->version;

		if (differs && !(held && must_be_free))
			return 0;
		if (!held || pending == -EINPROGRESS)
			continue;
		/* The change may be an earlier holder's, and this one may only be looking. */
		pending = differs ? -EINPROGRESS : -EBUSY;
		*owner = task_id_of(cell_likely_holder(task->heap, cell));
	}
	return pending;
}

int cells_poll_changed(struct klo_task *task, void *watch, struct klo_task_id *owner)
{
	return poll_marks(task, watch, owner, true);
}

int cells_poll_changing(struct klo_task *task, void *watch, struct klo_task_id *owner)
{
	return poll_marks(task, watch, owner, false);
}

/* Neither foreign code nor a holder that only looked signals. */
int cells_poll_unlocked(struct klo_task *task, void *watch, struct klo_task_id *owner)
{
	const struct klo_cell *cell = ((const struct cell_watch *)watch)->cells[0];

	if (!is_held(cell))
		return 0;
	*owner = task_id_of(cell_likely_holder(task->heap, cell));
	return -EINPROGRESS;
}
