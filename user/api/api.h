/* SPDX-License-Identifier: MIT */
/*
 * What every public call does first and last. Between calls a task is parked, so the collector
 * never waits for C code.
 */
#ifndef KLO_API_API_H
#define KLO_API_API_H

#include <klosure.h>

#include "heap/safepoint.h"
#include "run/run.h"
#include "sync/task.h"

/* Spreads a small number over a whole word. */
#define API_SCATTER 0x9e3779b97f4a7c15

/* Fails, with the thread's message and not the task's, unless the task is this thread's. */
int api_check_owner(const struct klo_task *task);

/* @options may be NULL. */
struct run_options api_run_options(const struct klo_options *options);

/* In place of api_leave(), for the task that has opened a run with @options. Returns 0. */
int api_finish_opening(struct klo_task *task, const struct klo_options *options);

int api_check_slow(struct klo_task *task) __cold;

/* Does it pass api_check() with no call? */
static inline bool api_is_ready(const struct klo_task *task)
{
	return task && klo__thread.task == task && !sync_of(task)->announced;
}

/*
 * Fails if the task is not this thread's, is a parent process's, is inside another call or is in
 * the middle of klo_cell_lock(). The task stays parked.
 */
static inline int api_check(struct klo_task *task)
{
	if (likely(api_is_ready(task)))
		return 0;
	return api_check_slow(task);
}

/* Fails, saying that @what ("the name") is NULL, if @pointer is. */
static inline int api_need(struct klo_task *task, const void *pointer, const char *what)
{
	if (likely(pointer))
		return 0;
	task_fail(task, ERROR_INVALID, "%s is NULL", what);
	return -EINVAL;
}

/* The same for a list, which may be NULL if it is empty. */
static inline int api_need_list(struct klo_task *task, const void *list, size_t count,
				const char *what)
{
	return count ? api_need(task, list, what) : 0;
}

/* The same for where a call is to put what it makes. */
static inline int api_need_place(struct klo_task *task, const void *place)
{
	return api_need(task, place, "the place for the result");
}

/* Unparks a task that has passed api_check(). */
static inline void api_resume(struct klo_task *task)
{
	klo__thread.task = NULL;
	klo__thread.outside_block = NULL;
	task_unpark(task);
}

/* After a failure, return at once, without api_leave(). */
static inline int api_enter(struct klo_task *task)
{
	int err = api_check(task);

	if (likely(!err))
		api_resume(task);
	return err;
}

void api_select(struct klo_task *task);

static inline void api_allow(struct klo_task *task)
{
	klo__thread.task = task;
	klo__thread.outside_block = sync_of(task)->block_state ? NULL : task;
}

/* Parks a running task, whether or not it came through api_enter(). Returns @status. */
static inline int api_leave(struct klo_task *task, int status)
{
	if (unlikely(klo__thread.announcement != &sync_of(task)->announced))
		api_select(task);
	task_park(task);
	api_allow(task);
	return status;
}

__attribute__((__noreturn__)) void api_exit_thread(struct klo_task *task) __cold;

/* api_leave() for a call that may have slept, and so may have acted on pthread_cancel(). */
static inline int api_leave_or_exit(struct klo_task *task, int status)
{
	if (unlikely(sync_of(task)->thread_is_ending))
		api_exit_thread(task);
	return api_leave(task, status);
}

/* After api_enter(), in place of api_leave(), for a task that is about to be detached. */
static inline void api_forget(void)
{
	klo__thread.announcement = NULL;
}

#endif
