/* SPDX-License-Identifier: MIT */
/*
 * Stalls: the times for which the runtime holds a task on business that the task did not ask for.
 * Timing one reads the clock twice, so only paths that take a microsecond anyway are timed.
 */
#ifndef KLO_HEAP_STALL_H
#define KLO_HEAP_STALL_H

#include "base/base.h"

struct klo_task;

enum stall_cause {
	STALL_NONE,
	STALL_PAUSE,
	STALL_COLLECTING,
	STALL_THROTTLE,
	STALL_FULL_HEAP,
	STALL_FREEING,
	STALL_BACKING,
	STALL_RETURNING,
	STALL_RECOVERY,
	STALL_COMPILING,
	STALL_THREAD,
	STALL_CAUSES,
};

/* In a task's slot. Others read the first two. */
struct task_stalls {
	u64 longest;
	u8 longest_cause;
	bool are_ignored; /* it is one of the runtime's own, for which nobody waits */
	u8 depth;
	u8 blame; /* the cause of the largest part of the open stall so far */
	u64 blamed_ns;
};

/* For one cause, over all the tasks that the run has had. */
struct stall_totals {
	u64 count;
	u64 ns;
	u64 longest;
};

struct stall {
	struct klo_task *task;
	u64 start;
	enum stall_cause cause;
};

/* Stalls nest. The outermost is recorded, under the cause of an inner one that took half of it. */
struct stall stall_begin(struct klo_task *task, enum stall_cause cause);
/* Does nothing for one that is all zeros. */
void stall_end(const struct stall *stall);

/* A declaration. The rest of its scope is a stall. */
#define STALL(task, cause)                                                             \
	const struct stall stall __attribute__((__cleanup__(stall_end), __unused__)) = \
		stall_begin(task, cause)

const char *stall_cause_name(u32 cause);

#endif
