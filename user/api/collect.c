// SPDX-License-Identifier: MIT
#include "api/value.h"
#include "heap/gc.h"
#include "sync/block.h"

int klo_collect(struct klo_task *task)
{
	return API_CALL(task, block_forbid(task, "collect") ?: gc_collect(task));
}

int klo_verify(struct klo_task *task)
{
	return API_CALL(task, block_forbid(task, "verify the heap") ?: heap_verify(task));
}
