// SPDX-License-Identifier: MIT
#include "api/value.h"
#include "heap/gc.h"
#include "sync/block.h"

static int collect(struct klo_task *task)
{
	const enum task_wait outer = task_begin_wait(task, WAIT_COLLECTOR, NULL, DEADLINE_NEVER);
	const int err = gc_collect(task);

	task_end_wait(task, outer);
	return err;
}

int klo_collect(struct klo_task *task)
{
	return API_CALL(task, block_forbid(task, "collect") ?: collect(task));
}

int klo_verify(struct klo_task *task)
{
	return API_CALL(task, block_forbid(task, "verify the heap") ?: heap_verify(task));
}

int klo_set_real_time(struct klo_task *task, bool is_real_time)
{
	return API_CALL(task, task_set_real_time(task, is_real_time));
}
