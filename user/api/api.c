// SPDX-License-Identifier: MIT
/* The calling thread's state, which lets most calls check their task with one comparison. */
#include <pthread.h>

#include "api/api.h"
#include "heap/heap.h"
#include "run/message.h"
#include "run/run.h"

__thread struct klo__thread klo__thread __attribute__((__tls_model__("initial-exec")));

static void forget_in_child(void)
{
	klo__thread = (struct klo__thread){ 0 };
}

static void watch_for_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

void api_select(struct klo_task *task)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct heap_range *range = &task->heap->range;

	pthread_once(&once, watch_for_forks);
	klo__thread = (struct klo__thread){
		.announcement = &sync_of(task)->announced,
		.heap = (const u64 *)range->base,
		.heap_words = heap_extent(task->heap) / sizeof(u64),
		.cookie = run_serial(task_run(task)) * API_SCATTER,
		.loads_pairs = sync_of(task)->loads_pairs,
	};
}

int api_check_owner(const struct klo_task *task)
{
	if (!task)
		return run_fail(-EINVAL, "the task is NULL");
	return klo__thread.task == task ? 0 : task_check_owner(task);
}

int api_check_slow(struct klo_task *task)
{
	int err = api_check_owner(task);

	if (err)
		return err;
	if (!task_has_parked(task))
		return task_fail(task, ERROR_INVALID,
				 "the library was called from a destructor, a reporter or a signal "
				 "handler while it was using the same task");
	if (sync_of(task)->announced)
		return task_fail(
			task, ERROR_IN_LOCK,
			"klo_cell_lock() must be followed by klo_cell_unlock(); to do more "
			"while a cell is held, use klo_begin()");
	api_select(task);
	api_allow(task);
	return 0;
}

/* The task is left as any call leaves it, for the thread's clean-up handlers. */
void api_exit_thread(struct klo_task *task)
{
	sync_of(task)->thread_is_ending = false;
	task_review_cancel(task);
	api_leave(task, 0);
	pthread_exit(PTHREAD_CANCELED);
}
