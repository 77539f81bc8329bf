// SPDX-License-Identifier: MIT
#include "heap/alloc.h"
#include "value/handle.h"

struct handle *handle_new(struct klo_task *task, const struct klo_handle_class *sort, void *pointer)
{
	struct handle *handle =
		heap_alloc(task, sizeof(*handle), HEADER_WORD(KLO_KIND_HANDLE, 0, 1));

	if (handle)
		*handle = (struct handle){ sort, pointer, task->id };
	return handle;
}

/* The last share may also go when another process undoes a dead task's block. */
static void handle_drop(struct klo_task *task, void *object)
{
	const struct handle *handle = object;

	if (handle->maker.slot == task->id.slot &&
	    handle->maker.generation == task->id.generation && handle->sort->destroy)
		handle->sort->destroy(handle->pointer);
}

const struct object_ops handle_ops = { .drop = handle_drop };
