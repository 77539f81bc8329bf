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
	 * Its index in the code table. A process is told, through engine_ops.forget, that a module
	 * is gone before any of its tasks can meet a function that reuses one of its indices.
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

enum module_fate {
	MODULE_KEPT,
	MODULE_DOUBTED,
	MODULE_DROPPED,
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
	u32 fate; /* an enum module_fate, and all that ever changes */
};

/*
 * A way into a function that only reads and computes. Any thread may call it while the module
 * lives, parked or not. It returns non-zero, having done nothing, where the function would fail.
 */
typedef long pure_entry(struct klo_task *task, struct closure *closure, const u64 *args,
			u64 *result);

struct root_frame;

struct source_line {
	const char *file;
	u32 line;
};

/*
 * What runs one form of body in this process.
 *
 * @call: @args are in slot form and borrowed, an inout one as in value/place.h. The
 * caller owns *@result. On an error, all that the call held is released, the lock blocks that it
 * opened are undone, and its frames are added to the task's trace.
 * @forget: the module with this id, for which the engine called module_watch(), has been freed. It
 * runs on any task, at a poll, while others may be running: it must not poll or use the heap.
 * @close: the process is leaving the run; frees @state, its word in klo_run.engine_states.
 * @pure: optional; the function's pure_entry, or NULL.
 * @locate: optional; if @frame is one of this engine's, and stands at a line that a trace would show,
 * gives that and true. It is asked from the innermost frame outwards.
 * @prepare: optional; does ahead what a real-time task may not do itself, also for @function under
 * @code unless that is NULL. It neither polls nor fails.
 */
struct engine_ops {
	int (*call)(struct klo_task *task, const struct function *function, struct closure *closure,
		    const u64 *args, u64 *result);
	void (*forget)(struct klo_task *task, u64 module_id);
	void (*close)(void *state);
	pure_entry *(*pure)(struct klo_task *task, const struct function *function);
	bool (*locate)(struct klo_task *task, const struct root_frame *frame,
		       struct source_line *line);
	void (*prepare)(struct klo_task *task, const struct function *function, u32 code);
};

/* In a function_spec: the function has no captures. */
#define NO_CAPTURES UINT32_MAX

struct function_spec {
	const char *name;
	u32 signature; /* an index in the module's types */
	u32 captures;  /* likewise, a TYPE_CAPTURES; or NO_CAPTURES */
	bool is_async;
};

struct constant_spec {
	u8 kind; /* a string's, a decimal's or an array's; any other leaves the constant 0 */
	const char *text; /* of an array, its packed elements, which are scalars */
	u32 length;	  /* in bytes */
	u32 type;	  /* of an array: an index in the module's types */
};

/* All that it points to is copied. @types holds @type_count descriptors, pinned or rooted. */
struct module_spec {
	const char *name;
	enum body_form body;
	const void *tree;
	size_t tree_size;
	const void *ir;
	size_t ir_size;
	const struct klo_type *const *types;
	u32 type_count;
	const struct constant_spec *constants;
	u32 constant_count;
	const struct function_spec *functions;
	u32 function_count;
};

/* Puts a module in the run. The caller roots *@made before it next allocates, polls or waits. */
int module_new(struct klo_task *task, const struct module_spec *spec, struct module **made);

/* Asks for engine_ops.forget on the engine of @body. Call it once, when first caching for @module. */
int module_watch(struct klo_task *task, const struct module *module, enum body_form body);

/* For the code of a closure that the caller keeps alive. */
const struct function *code_function(struct klo_task *task, u32 code);

/*
 * Claims one more code for @function, which goes with its module. Half the table is kept for modules.
 * Never collects or sets an error.
 */
bool code_alias(struct klo_task *task, const struct function *function, u32 *code);

/* By a real-time task: has its attendant call engine_ops.prepare for @code. */
void code_wish_for(struct klo_task *task, u32 code);

/* NULL if no function has had this id, or its module is gone. The caller roots the module at once. */
const struct function *code_function_by_id(struct klo_task *task, u64 id);

/*
 * Calls any closure through its engine, as engine_ops.call does, with no check of the arguments.
 * It first moves to the task's script stack, unless it is already there.
 */
int closure_call(struct klo_task *task, struct closure *closure, const u64 *args, u64 *result);

/*
 * For the interpreter, whose frames grow with a body's nesting. Whether the stack is nearly full though
 * fewer calls are open than the language promises, and the way to make the next one on a further stack.
 */
bool stack_needs_extension(const struct klo_task *task);
/* Whether the caller runs on the stack that @task calls closures on, and not on its host's. */
bool task_is_on_own_stack(const struct klo_task *task);
int stack_extend(struct klo_task *task, const struct function *function, struct closure *closure,
		 const u64 *args, u64 *result, __typeof__(((struct engine_ops *)0)->call) call);

/* NULL if the closure has none in this process. */
pure_entry *closure_pure_entry(struct klo_task *task, const struct closure *closure);

/*
 * Calls [callee, arg0 ... argN-1, N] from the task's context, checking it by the kind track alone.
 * It pops the frame and releases its shares on every path, and on success pushes the result.
 */
int context_call(struct klo_task *task);

#endif
