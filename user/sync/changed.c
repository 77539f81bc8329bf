// SPDX-License-Identifier: MIT
/*
 * Sharing a value that the open block has changed in place. An undo would change it under its new
 * owner, so the changed objects are copied. The log names them and all their ancestors; a long log
 * is indexed on demand, so a block that shares nothing pays nothing.
 */
#include <stdlib.h>

#include "heap/safepoint.h"
#include "heap/share.h"
#include "sync/block.h"
#include "sync/log.h"

/* A log this short is searched as it is. */
#define SHORT_LOG 16

static const void **changed_find(const struct changed_set *set, const void *object)
{
	size_t at = address_hash((uintptr_t)object) & (set->capacity - 1);

	while (set->objects[at] && set->objects[at] != object)
		at = (at + 1) & (set->capacity - 1);
	return &set->objects[at];
}

static bool changed_grow(struct changed_set *set)
{
	struct changed_set larger = *set;

	larger.capacity = set->capacity ? 2 * set->capacity : SHORT_LOG;
	larger.objects = calloc(larger.capacity, sizeof(*larger.objects));
	if (!larger.objects)
		return false;
	for (size_t i = 0; i < set->capacity; i++)
		if (set->objects[i])
			*changed_find(&larger, set->objects[i]) = set->objects[i];
	free(set->objects);
	*set = larger;
	return true;
}

int changed_update(struct klo_task *task)
{
	struct sync_task *self = sync_of(task);
	struct changed_set *set = &self->changed;

	if (log_length(self) <= SHORT_LOG)
		return 0;
	self->block_state |= BLOCK_SLOW;
	for (; set->seen < log_length(self); set->seen++) {
		const void *object = entry_object(&self->undo_base[set->seen]);
		const void **place;

		if (2 * set->count >= set->capacity && !changed_grow(set))
			return task_fail_private_memory(task);
		place = changed_find(set, object);
		set->count += !*place;
		*place = object;
	}
	return 0;
}

bool changed_has(const struct sync_task *self, const void *object)
{
	if (log_length(self) > SHORT_LOG)
		return *changed_find(&self->changed, object);
	for (const struct undo_entry *entry = self->undo_base; entry < self->undo_top; entry++)
		if (entry_object(entry) == object)
			return true;
	return false;
}

void changed_clear(struct sync_task *self)
{
	free(self->changed.objects);
	self->changed = (struct changed_set){ 0 };
}

/* A changed cell is a reference, and is shared as it is. */
static bool needs_copy(const struct klo_task *task, const void *object)
{
	if (!object || !changed_has(sync_of(task), object))
		return false;
	switch (object_type(task, object)->kind) {
	case KLO_KIND_STRING:
	case KLO_KIND_STRUCT:
	case KLO_KIND_VARIANT:
	case KLO_KIND_NULLABLE:
	case KLO_KIND_BOX:
	case KLO_KIND_ARRAY:
		return true;
	default:
		return type_container(object_type(task, object));
	}
}

/* The slots, in copies already made, that still point to changed objects. */
struct copier {
	struct visitor visitor;
	u64 **slots;
	size_t count;
	size_t capacity;
	int err;
};

static void note_slot(struct copier *copier, u64 *slot)
{
	if (copier->err || !needs_copy(copier->visitor.task, (void *)*slot))
		return;
	if (copier->count == copier->capacity) {
		const size_t capacity = 2 * copier->capacity + 8;
		u64 **slots = reallocarray(copier->slots, capacity, sizeof(*slots));

		if (!slots) {
			copier->err = task_fail_private_memory(copier->visitor.task);
			return;
		}
		copier->slots = slots;
		copier->capacity = capacity;
	}
	copier->slots[copier->count++] = slot;
}

static void note_visited(struct visitor *visitor, void *object)
{
	(void)object;
	note_slot(container_of(visitor, struct copier, visitor), visitor->slot);
}

static void note_members(struct copier *copier, void *copy)
{
	struct object_slots slots;

	if (!object_slots(copier->visitor.task, copy, &slots)) {
		object_trace(&copier->visitor, copy);
		return;
	}
	for (u64 i = 0; i < slots.count; i++)
		if (kind_is_counted(slot_member(&slots, i)->kind))
			note_slot(copier, &slots.slots[i]);
}

/* Replaces the object in @slot, which holds a share, by its copy. */
static void copy_in(struct copier *copier, u64 *slot)
{
	struct klo_task *task = copier->visitor.task;
	void *original = (void *)*slot;
	void *copy = object_copy(task, original);

	if (!copy) {
		copier->err = task_errno(task);
		return;
	}
	gc_barrier(task, original);
	store_release(slot, (u64)copy); /* pairs with the marker's load */
	object_release(task, original);
	note_members(copier, copy);
}

/* @value holds a share, which this uses up. */
static int copy_changed(struct klo_task *task, u64 value, u64 *share)
{
	struct copier copier = { .visitor = { .visit = note_visited, .task = task } };
	ROOT_GUARD(task, value);

	copy_in(&copier, &value);
	while (copier.count && !copier.err)
		copy_in(&copier, copier.slots[--copier.count]);
	free(copier.slots);
	if (copier.err)
		object_release(task, (void *)value);
	else
		*share = value;
	return copier.err;
}

int block_share(struct klo_task *task, u8 kind, u64 value, u64 *share)
{
	if (kind_is_counted(kind)) {
		const int err = changed_update(task);

		if (unlikely(err))
			return err;
		object_retain((void *)value);
		if (needs_copy(task, (void *)value))
			return copy_changed(task, value, share);
	}
	*share = value;
	return 0;
}
