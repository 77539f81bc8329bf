/* SPDX-License-Identifier: MIT */
/* What a task must do about the text that it has left in the buffer of standard output. */
#ifndef KLO_RUN_OUTPUT_H
#define KLO_RUN_OUTPUT_H

#include "run/task.h"

/* Writes what any task of the process has left there. It fails as `print` does. */
int output_flush_all(struct klo_task *task);

/* Before the task does anything that another process, or its host, can notice. */
static inline int output_flush(struct klo_task *task)
{
	return unlikely(call_task(task)->has_output) ? output_flush_all(task) : 0;
}

/* For a task that has an error already, which stays. If it is cancelled, this does not wait. */
void output_flush_quietly(struct klo_task *task);

/* When a run is closing: tells the thread that empties the buffer to look at once. */
void output_wake(void);

#endif
