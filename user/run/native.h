/* SPDX-License-Identifier: MIT */
/*
 * C functions that scripts and other processes can call. Only a name and a signature enter the
 * run, so separately built programs agree: each registers its own function for them.
 */
#ifndef KLO_RUN_NATIVE_H
#define KLO_RUN_NATIVE_H

#include "run/code.h"

struct native;

/*
 * As engine_ops.call. @closure is NULL for an `extern fn`. The task is running, so a function that
 * leaves for foreign code parks it first.
 */
typedef int native_fn(struct klo_task *task, const struct native *native, struct closure *closure,
		      const u64 *args, u64 *result);

/* Immutable but for its last two fields, and valid until the process leaves the run. */
struct native {
	native_fn *call;
	void *function; /* these three are for @call */
	void *data;
	const struct klo_type *captures;
	const struct klo_type *signature;
	const char *name;
	/* For its registrar: what native_function() gave, and a mark of the process that asked. */
	const struct function *code;
	u64 code_owner;
};

/*
 * Registers a copy of @native in this process, and in workers that it starts later. A name can be
 * registered once for each signature.
 */
int native_register(struct klo_task *task, const struct native *native);

/* NULL, with `not_found` or `type_mismatch` and the name in the message, if it is missing here. */
const struct native *native_find(struct klo_task *task, const char *name,
				 const struct klo_type *signature);

int native_call(struct klo_task *task, const char *name, const struct klo_type *signature,
		const u64 *args, u64 *result);

/*
 * The function of native closures with this name, signature and TYPE_CAPTURES (NULL for none). It
 * lives while this process is in the run, and after that while a closure has its code.
 */
const struct function *native_function(struct klo_task *task, const char *name,
				       const struct klo_type *signature,
				       const struct klo_type *captures);

extern const struct engine_ops native_engine;

#endif
