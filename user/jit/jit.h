/* SPDX-License-Identifier: MIT */
/*
 * The back end: from the operations of ir/op_list.h to running machine code.
 *
 * Functions are compiled one by one into a batch, which is published once, as a unit. A unit never
 * changes. Any thread may compile, publish or free while others run. docs/jit.md has the
 * conventions that the code follows.
 *
 * Private to user/jit.
 */
#ifndef KLO_JIT_JIT_H
#define KLO_JIT_JIT_H

#include "heap/task.h"
#include "ir/ir.h"

/* The stack must have this much room below its limit, beside what C needs. Larger frames check. */
#define JIT_UNCHECKED_FRAME 2048

/* The machine code of one process for one run. */
struct jit;
struct jit_batch;
struct jit_unit;
struct target;

/* Each has a code table. */
enum closure_call {
	ANY_CALL,
	LAST_CALL, /* with IR_OWNED */
	CLOSURE_CALLS,
};

static inline enum closure_call closure_call_of(const struct ir_ins *call)
{
	return call->flags & IR_OWNED ? LAST_CALL : ANY_CALL;
}

/* Neither may collect. */
struct jit_hooks {
	/*
	 * A call met a closure whose code has no address yet. Returns it, normally after giving it
	 * to jit_set_code(), or NULL with the task's error set. It runs on the script's stack.
	 */
	const void *(*compile)(struct klo_task *task, struct closure *closure,
			       enum closure_call call);
	/*
	 * An error is leaving a frame that stood at @sites[@site], which is never site 0. If
	 * @is_omitted, it is so far from both ends that a trace need only count it.
	 */
	void (*trace)(struct klo_task *task, const struct ir_site *sites, u32 site,
		      bool is_omitted);
};

struct jit_unit_spec {
	void *module; /* a root while any frame of the unit is active; may be NULL */
	/* The address, in an earlier unit, of a symbol that no function of the batch has. */
	const void *(*resolve)(void *data, s64 symbol);
	void *data;
};

/* This CPU. */
const struct target *jit_host(void);

/* Fails, with the task's error saying why, where executable memory is denied. */
int jit_open(struct klo_task *task, const struct target *target, const struct jit_hooks *hooks,
	     struct jit **result);
/* Frees the remaining units too. */
void jit_close(struct jit *jit);

/*
 * Where IR_CALL_CLOSURE goes for closures of this @code, or NULL to ask the hook again. The function
 * is given all the call's operands, the closure first.
 */
void jit_set_code(struct jit *jit, enum closure_call call, u32 code, const void *address);
const void *jit_get_code(const struct jit *jit, enum closure_call call, u32 code);

/* A batch is nothing but memory of @arena, so it may be abandoned at any point. */
struct jit_batch *jit_batch_new(struct jit *jit, struct arena *arena);

/*
 * Compiles @fn, which IR_CALL then knows as @symbol, and returns its index in the unit. A negative
 * symbol is for a function that nothing calls so. It analyses and changes @fn, works in @fn's arena,
 * and keeps nothing there: that arena may be freed at once. If @fn->problem is set, before or by the
 * call, nothing is added.
 */
u32 jit_batch_add(struct jit_batch *batch, struct ir_function *fn, s64 symbol);

/* On success, any thread that learns an address in *@result may run it. */
int jit_publish(struct klo_task *task, struct jit_batch *batch, const struct jit_unit_spec *spec,
		struct jit_unit **result);

const void *jit_unit_address(const struct jit_unit *unit, u32 index);
size_t jit_unit_size(const struct jit_unit *unit);

/* No frame of it is active, no other unit that may still run calls it, and no code leads to it. */
void jit_unit_free(struct jit *jit, struct jit_unit *unit);

/*
 * Disassembles @batch, which was published as @unit. @name_of names the C functions and the other
 * units that it calls, or returns NULL.
 */
int jit_disassemble(struct klo_task *task, const struct jit_batch *batch,
		    const struct jit_unit *unit, const char *(*name_of)(const void *address),
		    FILE *out);

/* The machine frames between one jit_enter() and the next call out to C. */
struct jit_activation {
	struct root_frame frame;
	const struct jit *jit;
	void *outer_anchor[2];
};

/*
 * For the innermost activation, during a call to C that has roots: gives @visit each site that its
 * frames stand at, from the innermost outwards, until that returns true. Says whether it did.
 */
bool jit_find_site(struct klo_task *task, const struct jit *jit,
		   bool (*visit)(const struct ir_site *site, void *data), void *data);

void jit_publish_roots(struct klo_task *task, struct root_frame *frame);

/*
 * Calls an is_entry function, of up to three integer parameters, and returns its first result. One
 * that neither calls scripts nor has roots may instead be called as any C function is.
 */
static inline s64 jit_enter(const struct jit *jit, struct klo_task *task, const void *entry, u64 a,
			    u64 b, u64 c)
{
	struct jit_activation activation = {
		.frame = { .older = task->roots, .publish = jit_publish_roots },
		.jit = jit,
		.outer_anchor = { task->anchor[0], task->anchor[1] },
	};
	s64 result;

	task->roots = &activation.frame;
	result = ((s64(*)(struct klo_task *, u64, u64, u64))entry)(task, a, b, c);
	task->roots = activation.frame.older;
	task->anchor[0] = activation.outer_anchor[0];
	task->anchor[1] = activation.outer_anchor[1];
	return result;
}

#endif
