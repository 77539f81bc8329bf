// SPDX-License-Identifier: MIT
#include "save/attempt.h"

/* What setjmp() returns after attempt_stop(). An arena that is exhausted makes it return 1. */
#define ATTEMPT_STOPPED 2

int attempt_run(struct attempt *attempt, struct klo_task *task,
		void (*steps)(struct attempt *attempt))
{
	attempt->task = task;
	attempt->arena.exhausted = &attempt->stop;
	switch (setjmp(attempt->stop)) {
	case 0:
		steps(attempt);
		return 0;
	case ATTEMPT_STOPPED:
		return task_errno(attempt->task);
	default:
		return task_fail_private_memory(attempt->task);
	}
}

void attempt_stop(struct attempt *attempt)
{
	longjmp(attempt->stop, ATTEMPT_STOPPED);
}

void attempt_fail(struct attempt *attempt, enum error_code code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	task_vfail(attempt->task, code, format, args);
	va_end(args);
	attempt_stop(attempt);
}
