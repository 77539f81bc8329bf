// SPDX-License-Identifier: MIT
/* Holding the collector off. */
#include "api/value.h"
#include "heap/gc.h"
#include "sync/block.h"

int klo_gc_disable(struct klo_task *task)
{
	return API_CALL(task, block_forbid(task, "disable the collector") ?: gc_disable(task));
}

int klo_gc_enable(struct klo_task *task)
{
	return API_CALL(task, gc_enable(task));
}

uint64_t klo_gc_status(const struct klo_task *task)
{
	return api_check_owner(task) ? KLO_GC_UNINITIALIZED : backend_gc_status(task_backend(task));
}
