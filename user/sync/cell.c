// SPDX-License-Identifier: MIT
/* Making, reading and writing whole cells. */
#include "heap/alloc.h"
#include "heap/safepoint.h"
#include "heap/transfer.h"
#include "sync/block.h"
#include "sync/read.h"
#include "sync/wait.h"

struct klo_cell *cell_new(struct klo_task *task, const struct klo_type *cell_type, u64 value)
{
	const u8 kind = type_member(cell_type, 0)->kind;
	void *pointer = kind_is_counted(kind) ? (void *)value : NULL;
	ROOT_GUARD(task, pointer);
	struct klo_cell *cell = object_new(task, cell_type, 0, cell_size(kind));

	if (!cell)
		return NULL;
	if (kind == KLO_KIND_MAP)
		*mirrored(cell) = (struct mirrored_cell){ .mirror.state = KLO_CELL_LOCKED };
	*cell = (struct klo_cell){ .value = value, .kind = kind };
	return cell;
}

void cell_init_embedded(struct klo_cell *cell)
{
	*cell = (struct klo_cell){ .kind = KLO_KIND_NULL, .flags = CELL_EMBEDDED };
}

int cell_lock_slow(struct klo_task *task, struct klo_cell *cell)
{
	(void)cell;
	return cell_acquire(task, &sync_of(task)->announced, DEADLINE_NEVER, 0);
}

static int lock(struct klo_task *task, struct klo_cell *cell, u64 deadline, unsigned int flags)
{
	struct klo_cell **announcement = &sync_of(task)->announced;

	if (likely(klo__cell_try(announcement, cell)))
		return 0;
	return cell_acquire(task, announcement, deadline, flags);
}

int cell_lock_until(struct klo_task *task, struct klo_cell *cell, u64 deadline)
{
	return lock(task, cell, deadline, 0);
}

void cell_lock_embedded(struct klo_task *task, struct klo_cell *cell)
{
	lock(task, cell, DEADLINE_NEVER, LOCK_UNCANCELLABLE | LOCK_WAITS_FOREVER);
}

int cell_lock_embedded_in_time(struct klo_task *task, struct klo_cell *cell)
{
	return lock(task, cell, DEADLINE_NEVER, LOCK_UNCANCELLABLE);
}

int cell_get(struct klo_task *task, struct klo_cell *cell, u64 *value)
{
	int err;

	if (cell_is_read_freely(task, cell))
		return cell_read_value(task, cell, value);
	err = cell_enter(task, cell, false);
	if (unlikely(err))
		return err;
	*value = cell->value;
	value_retain(cell->kind, *value);
	return 0;
}

/* A sole store needs no log: a kill leaves the old pointer or the new, and leaks the other. */
static int set_pointer(struct klo_task *task, struct klo_cell *cell, void *object)
{
	ROOT_GUARD(task, object);
	void *old;
	int err = object_count(cell) < 0 && object ? object_transfer(task, object) : 0;

	err = err ?: cell_enter(task, cell, false);
	if (unlikely(err))
		return err;
	if (block_depth(task)) {
		cell_will_change(cell);
		return undo_replace(task, cell, (u64 *)&cell->value, (u64)object);
	}
	cell_settle_readers(task, cell);
	old = (void *)cell->value;
	gc_barrier(task, old);
	store_release(&cell->value, (u64)object); /* pairs with the marker's load */
	cell_leave(task, cell);
	object_release(task, old);
	return 0;
}

int cell_set(struct klo_task *task, struct klo_cell *cell, u64 value)
{
	int err;

	if (kind_is_counted(cell->kind))
		return set_pointer(task, cell, (void *)value);
	err = cell_enter(task, cell, true);
	if (unlikely(err))
		return err;
	cell->value = value;
	cell_leave(task, cell);
	return 0;
}
