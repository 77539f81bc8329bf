/* SPDX-License-Identifier: MIT */
/*
 * Compiling functions of one module, with every body that they call, into one unit.
 * Private to user/jit/engine.
 */
#ifndef KLO_JIT_ENGINE_COMPILE_H
#define KLO_JIT_ENGINE_COMPILE_H

#include "ir/adaptor.h"
#include "jit/jit.h"

struct unit_link {
	struct unit_link *next;
	struct jit_unit *unit;
};

/* What this process has compiled of a module. It may outlive the module. */
struct module_code {
	u64 id;
	struct module_code *next; /* in its hash chain */
	struct unit_link *units;  /* the newest first */
	struct hot_pattern *patterns;
	u32 specialisations; /* how many have been tried */
	bool is_whole;	     /* every way into every function is compiled */
	u32 code_count;
	u32 *codes;	      /* of its functions, and then of its closures that have their own */
	const void *bodies[]; /* by index; NULL until compiled */
};

enum way_in {
	FROM_CLOSURE_CALL = 1 << 0,
	FROM_C = 1 << 1,
	FROM_DIRECT_CALL = 1 << 2,
	FROM_LAST_CALL = 1 << 3,
	FROM_OSR = 1 << 4, /* alone; it gives for_closure_call */
};

struct wanted {
	const struct function *function;
	/* For FROM_CLOSURE_CALL, either may say which closures alone it is for. */
	const struct closure *only;
	const struct closure_pattern *pattern;
	const struct osr_request *osr;	/* for FROM_OSR, which may have a pattern too */
	const struct klo_type *bridged; /* if set, the ways are those of a bridge for this type */
	u8 ways;
	const void *for_closure_call, *for_last_call, *for_c; /* the results */
	const void *pure; /* and with FROM_C the pure_entry, if there can be one */
};

struct unit_request {
	struct jit *jit;
	struct module_code *code;
	const struct module *module;
	struct wanted *wanted;
	u32 count;
	sample_fn *sample;
	osr_fn *request_osr;
	FILE *ir, *machine_code; /* where to show them, or NULL */
};

/* The caller holds the engine's lock. It neither polls nor collects. */
int compile_unit(struct klo_task *task, const struct unit_request *request);

#endif
