/* SPDX-License-Identifier: MIT */
/* Calls of native functions, as the other calls need to know them. */
#ifndef KLO_API_NATIVES_H
#define KLO_API_NATIVES_H

#include "api/api.h"
#include "run/native.h"
#include "run/task.h"

static inline bool native_is_open(const struct klo_task *task)
{
	const struct native_calls *calls = &call_task(task)->native_calls;

	return calls->innermost | calls->direct;
}

/* A native function may end only its own blocks: those above this depth. */
static inline u32 api_callers_depth(const struct klo_task *task)
{
	const struct native_calls *calls = &call_task(task)->native_calls;

	return native_is_open(task) ? (calls->innermost ?: calls->direct) - 1 : 0;
}

/* All that a call of a native closure looks up. */
struct native_binding {
	const struct native *native; /* NULL if the closure cannot be called in this way */
	const struct type_member *parameters;
	const struct type_member *captures;
	u32 arity;
	u32 capture_count;
	u8 result_kind;
};

/* It may leave an error, which means nothing. */
struct native_binding native_bind(struct klo_task *task, const struct closure *closure);

/*
 * Calls the function from where the caller stands, with the task parked throughout. That is for a
 * task that has passed api_check() and is inside no other call: then it has no frames to publish,
 * and no recursion to bound.
 */
int native_invoke(struct klo_task *task, const struct native_binding *binding,
		  const struct closure *closure, const u64 *args, struct klo_value *result);

#endif
