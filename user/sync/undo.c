// SPDX-License-Identifier: MIT
/*
 * Undoing, committing and growing the log.
 *
 * A survivor replays a dead task's entries from the newest to the oldest, which can be done any
 * number of times. It releases nothing, since it cannot know whether the newest store was made.
 */
#include <stdlib.h>
#include <string.h>

#include "heap/alloc.h"
#include "heap/gc.h"
#include "heap/safepoint.h"
#include "heap/transfer.h"
#include "sync/log.h"

#define FEWEST_GROWN_ENTRIES 1024
#define FEW_POINTERS 64
#define RECOVERY_STEP 512

static bool holds_pointer(const struct undo_entry *entry)
{
	return entry_form(entry) == UNDO_POINTER;
}

int undo_replace(struct klo_task *task, const void *object, u64 *slot, u64 value)
{
	struct sync_task *self = sync_of(task);

	if (unlikely(self->undo_top == self->undo_end)) {
		ROOT_GUARD(task, value);
		const int err = undo_grow(task, 1);

		if (err)
			return err;
	}
	self->block_state |= BLOCK_SLOW;
	undo_push(task, UNDO_POINTER, object, slot, *slot);
	gc_barrier(task, (void *)*slot);
	store_release(slot, value); /* pairs with the marker's load */
	return 0;
}

/* Returns the pointer whose share the slot held, or NULL. */
static void *restore(struct klo_task *task, const struct undo_entry *entry)
{
	void *replaced;

	if (entry_form(entry) == UNDO_TOUCH)
		return NULL;
	if (entry_form(entry) == UNDO_MOVE)
		gc_record_members(task, entry_object(entry));
	replaced = holds_pointer(entry) ? (void *)*entry->slot : NULL;
	gc_barrier(task, replaced);
	store_release(entry->slot, entry->old); /* pairs with the marker's load */
	return replaced;
}

/* The block may have transferred a cell that was private, and with it only the newer values. */
static void keep_shared(struct klo_task *task, const struct undo_entry *entry)
{
	void *old = (void *)entry->old;

	if (holds_pointer(entry) && old && object_count(entry_object(entry)) < 0 &&
	    object_count(old) > 0)
		object_transfer_anyway(task, old);
}

void log_undo(struct klo_task *task, size_t length)
{
	struct sync_task *self = sync_of(task);

	while (log_length(self) > length) {
		struct undo_entry *entry = self->undo_top - 1;
		void *replaced;

		keep_shared(task, entry);
		replaced = restore(task, entry);
		barrier();
		self->undo_top = entry;
		barrier();
		object_release(task, replaced);
	}
	self->changed.seen = min(self->changed.seen, length);
}

void log_release(struct klo_task *task, size_t length)
{
	const struct undo_entry *entries = sync_of(task)->undo_base;

	for (size_t i = 0; i < length; i++)
		if (entry_form(&entries[i]) == UNDO_POINTER)
			object_release(task, (void *)entries[i].old);
}

/* @block is NULL for the slot's own entries. */
static void switch_log(struct sync_task *owner, struct undo_entry *block, size_t length,
		       size_t capacity)
{
	struct undo_entry *bottom = block ?: owner->first_undo;

	*bottom = (struct undo_entry){ .object = (uintptr_t)block | UNDO_BOTTOM };
	barrier();
	owner->undo_top = bottom + 1 + length;
	barrier();
	owner->undo_base = bottom + 1;
	owner->undo_end = bottom + capacity;
}

void log_reset(struct sync_task *owner)
{
	switch_log(owner, NULL, 0, UNDO_FIRST_ENTRIES);
}

void log_shrink(struct klo_task *task)
{
	struct sync_task *self = sync_of(task);
	void *block = entry_object(self->undo_base - 1);

	changed_clear(self);
	if (!block)
		return;
	log_reset(self);
	heap_free(task, block);
}

/* The top moves only after the entries are undone, so a step that is cut short is done again. */
bool log_shorten(struct klo_task *task, struct sync_task *dead)
{
	struct undo_entry *top = dead->undo_top;

	for (size_t i = 1; i <= RECOVERY_STEP + 1; i++) {
		if (!top || entry_form(top - i) == UNDO_BOTTOM)
			return false;
	}
	for (size_t i = 1; i <= RECOVERY_STEP; i++)
		restore(task, top - i);
	barrier();
	dead->undo_top = top - RECOVERY_STEP;
	return true;
}

bool log_recover(struct klo_task *task, struct sync_task *dead)
{
	const struct undo_entry *top = dead->undo_top, *entry;

	if (!top)
		return false;
	for (entry = top - 1; entry_form(entry) != UNDO_BOTTOM; entry--)
		restore(task, entry);
	log_reset(dead);
	return entry != top - 1;
}

void log_trace(struct visitor *visitor, const struct sync_task *owner)
{
	const struct heap *heap = visitor->task->heap;

	for (const struct undo_entry *entry = owner->undo_top; entry && gc_pause_holds(heap);) {
		entry--;
		visit_object(visitor, entry_object(entry));
		if (entry_form(entry) == UNDO_BOTTOM)
			break;
		if (holds_pointer(entry))
			visit_object(visitor, (void *)entry->old);
	}
}

/* What an entry covers. A slot is aligned, so a touch of its object gets another key. */
static uintptr_t entry_key(const struct undo_entry *entry)
{
	return entry->slot ? (uintptr_t)entry->slot : entry->object;
}

/*
 * An entry adds nothing if the last one for its slot, in the same savepoint, had the same form. Its
 * pointer can then be released, unless other entries lead into that object.
 */
static bool is_repeat(const struct sync_task *self, const struct undo_entry *entry,
		      const struct undo_entry *last, const struct undo_entry *savepoint)
{
	if (!last || last < savepoint || last->object != entry->object)
		return false;
	return entry_form(entry) != UNDO_POINTER || !changed_has(self, (void *)entry->old);
}

/* Sets @repeats[i] for each entry that can go, and returns how many stay, or a negative errno. */
static s64 find_repeats(struct klo_task *task, bool *repeats)
{
	const struct sync_task *self = sync_of(task);
	const struct undo_entry *savepoint = self->undo_base, **last;
	const size_t length = log_length(self);
	size_t size = 2, mark = 0;
	s64 kept = 0;

	while (size < 2 * length)
		size *= 2;
	last = calloc(size, sizeof(const struct undo_entry *));
	if (!last)
		return task_fail_private_memory(task);
	for (size_t i = 0; i < length; i++) {
		const struct undo_entry *entry = &self->undo_base[i];
		size_t at = address_hash(entry_key(entry)) & (size - 1);

		for (; mark < self->mark_count && self->marks[mark].log_length <= i; mark++)
			savepoint = entry;
		while (last[at] && entry_key(last[at]) != entry_key(entry))
			at = (at + 1) & (size - 1);
		repeats[i] = is_repeat(self, entry, last[at], savepoint);
		kept += !repeats[i];
		last[at] = entry;
	}
	free(last);
	return kept;
}

/* The old log stays whole until one store switches to the new. */
static void move_log(struct klo_task *task, const bool *repeats, struct undo_entry *block,
		     size_t capacity)
{
	struct sync_task *self = sync_of(task);
	const struct undo_entry *old = self->undo_base;
	const size_t length = log_length(self);
	size_t kept = 0, mark = 0;

	for (size_t i = 0; i <= length; i++) {
		for (; mark < self->mark_count && self->marks[mark].log_length == i; mark++)
			self->marks[mark].log_length = kept;
		if (i < length && !repeats[i])
			block[1 + kept++] = old[i];
	}
	switch_log(self, block, kept, capacity);
	changed_clear(self);
	for (size_t i = 0; i < length; i++)
		if (repeats[i] && entry_form(&old[i]) == UNDO_POINTER)
			object_release(task, (void *)old[i].old);
	if (entry_object(old - 1))
		heap_free(task, entry_object(old - 1));
}

static struct undo_entry *new_log(struct klo_task *task, size_t capacity)
{
	return heap_alloc_vital(task, capacity * sizeof(struct undo_entry),
				HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_BYTES, 1));
}

static size_t capacity_for(size_t length, size_t count)
{
	return max(1 + 2 * length + count, (size_t)FEWEST_GROWN_ENTRIES);
}

static int grow_without_repeats(struct klo_task *task, size_t count, bool *repeats)
{
	const s64 kept = changed_update(task) ?: find_repeats(task, repeats);
	struct undo_entry *block;

	if (kept < 0)
		return (int)kept;
	block = new_log(task, capacity_for(kept, count));
	if (!block)
		return task_errno(task);
	move_log(task, repeats, block, capacity_for(kept, count));
	return 0;
}

static void copy_log(struct klo_task *task, struct undo_entry *block, size_t capacity)
{
	struct sync_task *self = sync_of(task);
	const struct undo_entry *old = self->undo_base;
	const size_t length = log_length(self);

	memcpy(block + 1, old, length * sizeof(*block));
	switch_log(self, block, length, capacity);
	if (entry_object(old - 1))
		heap_free(task, entry_object(old - 1));
}

void log_extend(struct klo_task *task, size_t count)
{
	struct sync_task *self = sync_of(task);
	const size_t capacity = 1 + 2 * log_length(self) + count;

	self->block_state |= BLOCK_SLOW;
	if (self->undo_top + count <= self->undo_end)
		return;
	copy_log(task,
		 heap_alloc(task, capacity * sizeof(struct undo_entry),
			    HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_BYTES, 1)),
		 capacity);
}

/*
 * Finding a repeat costs ten times as much as logging it. So a short log is copied as it is, unless
 * it keeps many replaced values alive, which may be of any size.
 */
static bool is_light(const struct sync_task *self)
{
	size_t pointers = 0;

	if (log_length(self) > 2UL * FEWEST_GROWN_ENTRIES)
		return false;
	for (const struct undo_entry *entry = self->undo_base; entry < self->undo_top; entry++)
		pointers += holds_pointer(entry);
	return pointers < FEW_POINTERS;
}

int undo_grow(struct klo_task *task, size_t count)
{
	struct sync_task *self = sync_of(task);
	bool *repeats;
	int err;

	self->block_state |= BLOCK_SLOW;
	if (is_light(self)) {
		const size_t capacity = capacity_for(log_length(self), count);
		struct undo_entry *block = new_log(task, capacity);

		if (!block)
			return task_errno(task);
		copy_log(task, block, capacity);
		return 0;
	}
	repeats = calloc(log_length(self) + 1, sizeof(bool));
	err = repeats ? grow_without_repeats(task, count, repeats) : task_fail_private_memory(task);
	free(repeats);
	return err;
}
