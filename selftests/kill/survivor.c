// SPDX-License-Identifier: MIT
#include "heap/gc.h"
#include "kill/survivor.h"

const char *survivor_verify(struct klo_task *task)
{
	crew_recover(task);
	heap_drain(task);
	if (heap_verify(task) || gc_collect(task) || heap_check_leaks(task))
		return task->error.message;
	return NULL;
}
