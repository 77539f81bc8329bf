// SPDX-License-Identifier: MIT
#include "heap/alloc.h"
#include "heap/error.h"
#include "value/handle.h"

struct handle *handle_new(struct klo_task *task, const struct klo_handle_class *sort, void *pointer)
{
	struct handle *handle =
		heap_alloc(task, sizeof(*handle), HEADER_WORD(KLO_KIND_HANDLE, 0, 1));

	if (handle)
		*handle = (struct handle){ sort, pointer, task->id, 0 };
	return handle;
}

static bool is_maker(const struct klo_task *task, const struct handle *handle)
{
	return handle->maker.slot == task->id.slot &&
	       handle->maker.generation == task->id.generation;
}

int handle_check(struct klo_task *task, const struct handle *handle)
{
	if (likely(is_maker(task, handle)))
		return 0;
	return task_fail(task, ERROR_NOT_TRANSFERABLE,
			 "a handle can be used only by the task that made it");
}

/* The last share may also go when another process undoes a dead task's block. */
static void handle_drop(struct klo_task *task, void *object)
{
	const struct handle *handle = object;

	if (is_maker(task, handle) && handle->sort->destroy)
		handle->sort->destroy(handle->pointer);
}

static void handle_trace(struct visitor *visitor, const struct klo_type *type, void *object,
			 size_t bytes)
{
	(void)type;
	if (bytes >= sizeof(struct handle))
		visit_slot(visitor, &((struct handle *)object)->kept);
}

const struct object_ops handle_ops = { .trace = handle_trace, .drop = handle_drop };
