/* SPDX-License-Identifier: MIT */
/*
 * Modules and the run's code table. A module is an uncounted heap object, immutable once it is
 * made. Closures and active frames keep it alive, and the collector frees it.
 */
#ifndef KLO_RUN_CODE_H
#define KLO_RUN_CODE_H

#include "heap/object.h"
#include "heap/type.h"

#define CODE_TABLE_SIZE (1U << 20)

enum body_form {
	BODY_LINEAR,
	BODY_TREE,
	BODY_NATIVE,
	BODY_FORMS,
};

struct function {
	u64 id; /* never reused */
	/*
	 * Its index in the code table. An index is reused only after every process that still runs
	 * has been told, through engine_ops.forget, that the module which had it is gone.
	 */
	u32 code;
	u32 index; /* in its module */
	u8 body;
	bool is_async;
	const char *name;
	struct module *module;
	const struct klo_type *signature;
	const struct klo_type *captures;
	struct closure *closure; /* with no captures: its only, uncounted, closure */
};

struct module {
	u64 id; /* never reused */
	const char *name;
	const void *tree;	       /* front/tree.h */
	const void *ir;		       /* ir/pack.h; NULL where the bodies are trees */
	const struct klo_type **types; /* by the tree's type index */
	u64 *constants; /* uncounted strings and decimals, by the tree's constant index */
	struct function *functions;
	u32 type_count;
	u32 constant_count;
	u32 function_count;
};

/*
 * What runs one form of body in this process.
 *
 * @call: @args are in slot form and borrowed, an inout one being the address of its slot. The
 * caller owns *@result. On an error, all that the call held is released, the lock blocks that it
 * opened are undone, and its frames are added to the task's trace.
 * @forget: the module with this id has been freed.
 */
struct engine_ops {
	int (*call)(struct klo_task *task, const struct function *function, struct closure *closure,
		    const u64 *args, u64 *result);
	void (*forget)(struct klo_task *task, u64 module_id);
};

const struct function *code_function(struct klo_task *task, u32 code);

/* Calls any closure through its engine, as engine_ops.call does, with no check of the arguments. */
int closure_call(struct klo_task *task, struct closure *closure, const u64 *args, u64 *result);

#endif
