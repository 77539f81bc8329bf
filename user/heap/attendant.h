/* SPDX-License-Identifier: MIT */
/*
 * A real-time task does no housekeeping. It has an attendant instead: a thread of its process that
 * keeps memory backed ahead of it, calls the helper for it, and runs heap_ops.attend. The attendant
 * looks for work every millisecond, so asking it takes a store and no system call.
 *
 * It is not the helper itself, because the helper may be marking for a long time.
 */
#ifndef KLO_HEAP_ATTENDANT_H
#define KLO_HEAP_ATTENDANT_H

#include "heap/heap.h"

/* In the process's own memory. The attendant frees it once the task has left it or died. */
struct attendant {
	struct klo_task_id owner;
	u32 state;
	u32 bell;
	u64 errand;
	bool calls_helper;
	u32 slot_limit; /* when it last mapped the slots, which the task may have to look through */
	u32 wish;	/* for heap_ops.attend; 0 for none */
};

static inline bool task_is_real_time(const struct klo_task *task)
{
	return task->attendant;
}

/* Makes the task real-time, or fails. It parks until the thread has attached. */
int attendant_hire(struct klo_task *task);
/* Makes it an ordinary task, if it is not. Never waits. */
void attendant_dismiss(struct klo_task *task);

/* The thread's work, as @task. With no task, it only reports that it could not attach. */
void attendant_serve(struct attendant *attendant, struct klo_task *task);

/* A later wish replaces one that has not been seen to, so the task repeats each until it is met. */
static inline void attendant_wish(struct klo_task *task, u32 wish)
{
	if (load_relaxed(&task->attendant->wish) != wish)
		store_relaxed(&task->attendant->wish, wish);
}

/* Waits while the attendant backs memory or searches a full heap. Returns a raw block, or NULL. */
void *attendant_allocate(struct klo_task *task, size_t bytes);

#endif
