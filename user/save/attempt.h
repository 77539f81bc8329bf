/* SPDX-License-Identifier: MIT */
/*
 * One save or restore. Any step gives up with a jump, so all that the steps hold is in the arena or
 * in a structure that the attempt's owner cleans up. No jump may cross a ROOT_GUARD. Private to
 * user/save.
 */
#ifndef KLO_SAVE_ATTEMPT_H
#define KLO_SAVE_ATTEMPT_H

#include "base/vec.h"
#include "heap/error.h"

struct attempt {
	struct klo_task *task;
	struct arena arena;
	jmp_buf stop;
};

/* Returns 0, or the error with which @steps gave up. The caller frees the arena. */
int attempt_run(struct attempt *attempt, struct klo_task *task,
		void (*steps)(struct attempt *attempt));

/* With the error that the task already has. */
_Noreturn void attempt_stop(struct attempt *attempt) __cold;
_Noreturn void attempt_fail(struct attempt *attempt, enum error_code code, const char *format, ...)
	__cold __printf(3, 4);

/* For the result of a call that sets the task's error if it fails. */
static inline void attempt_check(struct attempt *attempt, int status)
{
	if (unlikely(status))
		attempt_stop(attempt);
}

/* Likewise for one that gives NULL. */
static inline void *attempt_need(struct attempt *attempt, const void *made)
{
	if (unlikely(!made))
		attempt_stop(attempt);
	return (void *)made;
}

#endif
