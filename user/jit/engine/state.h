/* SPDX-License-Identifier: MIT */
/* What the engine's files share. Private to user/jit/engine. */
#ifndef KLO_JIT_ENGINE_STATE_H
#define KLO_JIT_ENGINE_STATE_H

#include <pthread.h>

#include "jit/engine/compile.h"
#include "run/pure.h"

#define MODULE_CHAINS 256

struct engine {
	struct pure_entries pure;
	struct jit *jit;
	/* By code: the way in from C, or NULL. Untouched pages take no memory. */
	const void **entries;
	/* By type id, once the process has had a real-time task; see standby.c. */
	struct bridge *bridges;
	/* Covers what follows, and all compiling. Whoever holds it never polls. */
	pthread_mutex_t lock;
	struct module_code *modules[MODULE_CHAINS];
	u64 calls;	       /* that samples have stood for, in all */
	u64 specialised_bytes; /* of machine code, in all */
};

static inline struct engine **engine_slot(struct klo_task *task)
{
	return (struct engine **)&call_task(task)->engine_states[BODY_LINEAR];
}

/* engine.c. For each, the caller holds the lock. */
struct module_code **engine_find_module(struct engine *engine, u64 id);
/* All are of one module. Returns NULL on an error. */
struct module_code *engine_compile(struct klo_task *task, struct engine *engine,
				   struct wanted *wanted, u32 count);
/* The same for the ways that are still missing, which it installs. */
struct module_code *engine_compile_missing(struct klo_task *task, struct engine *engine,
					   struct wanted *wanted, u32 count);
/* All that a host or a closure call is likely to enter, and the @more ways into each function. */
int engine_compile_whole(struct klo_task *task, struct engine *engine, const struct module *module,
			 u8 more);
/* Fails without memory to note it. A closure's entry may stay empty: each call then asks again. */
bool engine_set_alias(struct engine *engine, struct module_code *code, enum closure_call call,
		      u32 alias, const void *address);

/* standby.c. The first is engine_ops.prepare. The caller of the second holds the lock. */
void standby_prepare(struct klo_task *task, const struct function *function, u32 code);
void standby_refresh(struct klo_task *task, struct engine *engine);
/* For a real-time task that has found no machine code. The second may find no stand-in either. */
int standby_call(struct klo_task *task, const struct function *function, struct closure *closure,
		 const u64 *args, u64 *result);
const void *standby_code(struct klo_task *task, u32 code, enum closure_call call);

/* specialise.c. The first two are for machine code, and do nothing if the lock is taken. */
sample_fn specialise_closure;
osr_fn specialise_loop;
/* Compiles for the pattern of @closure, whose module has been compiled, however cold it is. */
void specialise_ahead(struct klo_task *task, struct closure *closure);
/* The caller holds the lock. */
void specialise_forget(struct module_code *code);

#endif
