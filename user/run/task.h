/* SPDX-License-Identifier: MIT */
/* A task's slot, as far as engines and the C API know it. The rest is in layout.h. */
#ifndef KLO_RUN_TASK_H
#define KLO_RUN_TASK_H

#include "sync/task.h"

/*
 * The calls of C functions that a task has open. Each field is 0 for none, and otherwise 1 plus the
 * depth of the lock blocks that were open at the call.
 *
 * Calls on the task's own stack nest. The one that klo_invoke() makes on its caller's stack is kept
 * apart: that stack may be a coroutine's, and then the call may return before later ones do.
 */
struct native_calls {
	u32 innermost;
	u32 direct;
};

/* Only the task's own thread uses the fields after @sync. */
struct call_task {
	struct sync_task sync;

	void **engine_states;  /* the process's, by enum body_form */
	u32 interpreted_calls; /* that are open in the innermost job */
	struct native_calls native_calls;
	bool has_output; /* it may have left text in the buffer; see output.h */
};

static inline struct call_task *call_task(const struct klo_task *task)
{
	return (struct call_task *)task;
}

/* By code. Only the entry of a closure that the caller keeps alive may be read. */
static inline struct function **code_table(const struct klo_task *task)
{
	return task->heap->reserve;
}

#endif
