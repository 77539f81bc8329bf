// SPDX-License-Identifier: MIT
/*
 * Which objects the open block has changed in place. The log names them; a long log is indexed on
 * demand, when it is about to drop its repeats.
 */
#include <stdlib.h>

#include "heap/error.h"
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
