/* SPDX-License-Identifier: MIT */
/* Each task has a stack for closures, mapped at its first call and touched only as it is used. */
#ifndef KLO_RUN_STACK_H
#define KLO_RUN_STACK_H

#include "run/layout.h"

/* What 10,000 nested calls may take, with either engine. ASan makes C's frames much larger. */
#ifdef __SANITIZE_ADDRESS__
#define STACK_NEEDED (192UL << 20)
#else
#define STACK_NEEDED (48UL << 20)
#endif

/* Below the limit: for the runtime, the compiler and C functions, which do not poll. */
#define STACK_MARGIN (STACK_NEEDED / 24)

/* Above what is needed: for jobs that run within the await of another. */
#define STACK_SIZE (STACK_NEEDED / 3 * 4)

/* Calls @function with the stack pointer at @top. */
int stack_call(void *data, int (*function)(void *data), void *top);

static inline bool stack_is_current(const struct klo_task *task)
{
	const char *stack = run_task(task)->stack;

	return stack && (u64)__builtin_frame_address(0) - (u64)stack < STACK_SIZE;
}

/* Calls @function on the task's stack, where it may already be. */
int stack_run(struct klo_task *task, int (*function)(void *data), void *data);

#endif
