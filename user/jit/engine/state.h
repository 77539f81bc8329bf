/* SPDX-License-Identifier: MIT */
/* What the engine's files share. */
#ifndef KLO_JIT_ENGINE_STATE_H
#define KLO_JIT_ENGINE_STATE_H

#include <pthread.h>

#include "jit/engine/compile.h"
#include "run/layout.h"

#define MODULE_CHAINS 256

struct call_rate {
	u64 window_start;
	u32 batches;		/* of HOT_CALLS, in this window */
	bool is_bound_by_calls; /* it was in the last window, and has not compiled since */
};

/* How hard the process is calling closures that call their captures. */
struct heat {
	u64 since;	  /* when the engine was opened */
	u64 compiling_ns; /* for hot closures, in all */
	struct call_rate private, shared;
};

struct hot_pattern {
	struct hot_pattern *next;
	u32 batches;
	const void *address; /* NULL until it is compiled */
	u32 alias;	     /* 0 until a closure needs one */
	struct closure_pattern nodes[];
};

struct engine {
	struct jit *jit;
	/* By code: the way in from C, or NULL. Untouched pages take no memory. */
	const void **entries;
	/* Covers what follows, and all compiling. Whoever holds it never polls. */
	pthread_mutex_t lock;
	struct module_code *modules[MODULE_CHAINS];
	struct heat heat;
};

static inline struct engine **engine_slot(struct klo_task *task)
{
	return (struct engine **)&run_of(task)->engine_states[BODY_LINEAR];
}

/* engine.c. For each, the caller holds the lock. */
struct module_code **engine_find_module(struct engine *engine, u64 id);
/* All are of one module. Returns NULL on an error. */
struct module_code *engine_compile(struct klo_task *task, struct engine *engine,
				   struct wanted *wanted, u32 count);
/* Without memory to note it, the entry stays empty, and each call asks again. */
void engine_set_alias(struct engine *engine, struct module_code *code, enum closure_call call,
		      u32 alias, const void *address);

/* engine_hot.c */
hot_closure_fn closure_is_hot;
/* For each of these, the caller holds the lock. */
void hot_patterns_free(struct module_code *code);
/* NULL where there is no room for a new one. */
struct hot_pattern *hot_find_pattern(struct module_code *code, const struct closure_pattern *nodes);
bool hot_has_time(const struct heat *heat, u64 now);
/* Returns the new code, or NULL. */
const void *hot_compile(struct klo_task *task, struct engine *engine, struct module_code *code,
			struct wanted *wanted);
/* Returns 0 if @address is NULL, or there is none to be had. */
u32 hot_new_alias(struct klo_task *task, struct engine *engine, struct module_code *code,
		  const struct function *function, const void *address);

/* engine_loop.c */
osr_fn loop_is_hot;
void hot_loops_free(struct module_code *code);

#endif
