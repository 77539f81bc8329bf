/* SPDX-License-Identifier: MIT */
/* Finding a function's pure_entry with no call, for a host that calls closures which it has not bound. */
#ifndef KLO_RUN_PURE_H
#define KLO_RUN_PURE_H

#include "run/code.h"
#include "run/task.h"

/* The state of the engine for BODY_LINEAR begins with this. */
struct pure_entries {
	pure_entry **by_code;
};

/*
 * NULL if it has none, or has not yet been compiled for calls from C. The caller keeps a closure of
 * it alive, and may be parked: a task of this process was running when it came by that closure, and so
 * has already forgotten any freed function that had the same code.
 */
static inline pure_entry *compiled_pure_entry(const struct klo_task *task,
					      const struct function *function)
{
	/* These pair with the engine's opening, and with its installing of the entry. */
	const struct pure_entries *entries =
		load_acquire(&call_task(task)->engine_states[BODY_LINEAR]);

	return entries ? load_acquire(&entries->by_code[function->code]) : NULL;
}

#endif
