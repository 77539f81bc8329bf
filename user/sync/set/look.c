// SPDX-License-Identifier: MIT
#include "heap/object.h"
#include "sync/log.h"
#include "sync/set/look.h"

/* A function that only computes may still log the variables that its own closures capture. */
bool block_has_acted(const struct klo_task *task, const struct block_look *look)
{
	const struct sync_task *self = sync_of(task);

	for (size_t i = look->log_length; i < log_length(self); i++) {
		const void *object = entry_object(&self->undo_base[i]);

		if (!object || object_count(object) < 0)
			return true;
	}
	return false;
}

void block_end_look(struct klo_task *task, const struct block_look *look)
{
	if (block_depth(task) && log_length(sync_of(task)) == look->log_length)
		block_give_joined(task, look->joined_count);
	sync_of(task)->only_looked = false;
}
