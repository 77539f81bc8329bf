/* SPDX-License-Identifier: MIT */
/*
 * The undo log of a task's open lock block. It lives in the run, so that a survivor can replay it.
 *
 * Each call comes before the store that it covers, and @object is the heap object that the slot is
 * in. A long log drops its repeated entries before it grows, so logging one word again and again
 * takes bounded memory. Growing allocates, and so may collect or fail.
 */
#ifndef KLO_SYNC_UNDO_H
#define KLO_SYNC_UNDO_H

#include "sync/task.h"

/* Makes room for @count entries: that many further calls neither collect nor fail. */
int undo_grow(struct klo_task *task, size_t count);

static inline int undo_reserve(struct klo_task *task, size_t count)
{
	const struct sync_task *self = sync_of(task);

	if (likely(self->undo_top + count <= self->undo_end))
		return 0;
	return undo_grow(task, count);
}

/*
 * Into reserved room. The entry is whole before it counts, and counts before the store. A pause may
 * be reading the log of a task that @is_parked, and the release pairs with that.
 */
static inline void undo_append(struct klo_task *task, enum undo_form form, const void *object,
			       u64 *slot, u64 old, bool is_parked)
{
	struct sync_task *self = sync_of(task);
	struct undo_entry *entry = self->undo_top;

	*entry = (struct undo_entry){ slot, old, (uintptr_t)object | form };
	barrier();
	if (is_parked)
		store_release(&self->undo_top, entry + 1);
	else
		self->undo_top = entry + 1;
	barrier();
}

static inline void undo_push(struct klo_task *task, enum undo_form form, const void *object,
			     u64 *slot, u64 old)
{
	undo_append(task, form, object, slot, old, false);
}

/* The outermost block's commit, which is one store. */
static inline void undo_commit(struct klo_task *task)
{
	barrier();
	sync_of(task)->undo_top = sync_of(task)->undo_base;
	barrier();
}

/* Before a store of anything but a counted pointer into the aligned word that holds @address. */
static inline int undo_word(struct klo_task *task, const void *object, void *address)
{
	u64 *slot = (u64 *)((char *)address - (uintptr_t)address % sizeof(u64));
	int err = undo_reserve(task, 1);

	if (likely(!err))
		undo_push(task, UNDO_WORD, object, slot, *slot);
	return err;
}

/*
 * Stores @value, a pointer or 0, in *@slot, which holds a pointer or 0: zero a slot that means
 * nothing first. The log takes over the old share, and the slot the caller's share of @value if
 * this succeeds. It calls gc_record(). An undo releases whatever it then finds in the slot.
 */
int undo_replace(struct klo_task *task, const void *object, u64 *slot, u64 value);

#endif
