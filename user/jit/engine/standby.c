// SPDX-License-Identifier: MIT
/*
 * Code for real-time tasks, which never compile. One that meets a function with no machine code asks
 * its attendant for it, and interprets meanwhile.
 *
 * A call from machine code has its arguments in registers, so it reaches the interpreter through a
 * bridge: an adaptor that serves every closure of one type. Bridges are made ahead, for each type of
 * closure that a compiled module knows. Modules are compiled whole, because the functions of one
 * module may agree among themselves on a convention that no bridge follows.
 */
#include <stdlib.h>

#include "heap/attendant.h"
#include "interp/interp.h"
#include "ir/signature.h"
#include "jit/engine.h"
#include "jit/engine/state.h"

/* New modules take the lowest free codes, so the tables are mapped this far past those in use. */
#define CODES_AHEAD 4096
#define CODES_PER_PAGE 512

/* The code belongs to a module that knows the type, and so keeps its id from being reused. */
struct bridge {
	u64 owner; /* the id of a function of that module, or 0 while the entry changes */
	const void *code[CLOSURE_CALLS];
};

/* The caller must not poll while it uses the module. */
static const struct module *live_module(struct klo_task *task, u64 function_id)
{
	const struct function *function = code_function_by_id(task, function_id);

	return function ? function->module : NULL;
}

static const void *find_bridge(struct klo_task *task, const struct bridge *bridge,
			       enum closure_call call)
{
	const u64 owner = load_acquire(&bridge->owner); /* these pair with make_bridge() */
	const void *code = load_acquire(&bridge->code[call]);

	return load_relaxed(&bridge->owner) == owner && live_module(task, owner) ? code : NULL;
}

static void make_bridge(struct klo_task *task, struct engine *engine, const struct module *module,
			const struct klo_type *signature)
{
	struct bridge *bridge = &engine->bridges[signature->id];
	struct wanted wanted = { .function = module->functions,
				 .bridged = signature,
				 .ways = FROM_CLOSURE_CALL | FROM_LAST_CALL };

	if (live_module(task, bridge->owner) || !engine_compile(task, engine, &wanted, 1))
		return;
	store_relaxed(&bridge->owner, 0);
	/* These pair with find_bridge(). */
	store_release(&bridge->code[ANY_CALL], wanted.for_closure_call);
	store_release(&bridge->code[LAST_CALL], wanted.for_last_call);
	store_release(&bridge->owner, module->functions->id);
}

static void prepare_module(struct klo_task *task, struct engine *engine, struct module_code *code)
{
	const struct module *module =
		live_module(task, code->id * CODE_TABLE_SIZE + code->codes[0]);

	if (!module || module->functions->body != BODY_LINEAR)
		return;
	if (!code->is_whole)
		code->is_whole = !engine_compile_whole(task, engine, module, FROM_LAST_CALL);
	for (u32 i = 0; i < module->type_count; i++) {
		const struct klo_type *type = module->types[i];

		if (type->form == TYPE_FUNCTION && !signature_has_inout(type))
			make_bridge(task, engine, module, type);
	}
	for (u32 i = code->codes[0]; i < min(code->codes[0] + CODES_AHEAD, CODE_TABLE_SIZE);
	     i += CODES_PER_PAGE) {
		(void)load_relaxed(&engine->entries[i]);
		for (u32 call = 0; call < CLOSURE_CALLS; call++)
			jit_get_code(engine->jit, call, i);
	}
}

/* What cannot be compiled goes on being interpreted, so a failure is no error. */
void standby_refresh(struct klo_task *task, struct engine *engine)
{
	if (!engine->bridges)
		return;
	for (u32 i = 0; i < MODULE_CHAINS; i++) {
		for (struct module_code *code = engine->modules[i]; code; code = code->next)
			prepare_module(task, engine, code);
	}
	task_error_clear(task);
}

static void compile_wish(struct klo_task *task, struct engine *engine,
			 const struct function *function, u32 code)
{
	struct wanted wanted = { .function = function, .ways = FROM_CLOSURE_CALL | FROM_LAST_CALL };
	struct module_code *compiled = engine_compile_missing(task, engine, &wanted, 1);

	for (u32 call = 0; compiled && call < CLOSURE_CALLS; call++) {
		if (!jit_get_code(engine->jit, call, code))
			engine_set_alias(engine, compiled, call, code,
					 jit_get_code(engine->jit, call, function->code));
	}
}

void standby_prepare(struct klo_task *task, const struct function *function, u32 code)
{
	struct engine *engine = jit_engine_open(task) ? NULL : *engine_slot(task);

	if (engine) {
		pthread_mutex_lock(&engine->lock);
		if (!engine->bridges) /* pairs with standby_code() */
			store_release(&engine->bridges,
				      calloc(TYPE_ID_LIMIT, sizeof(*engine->bridges)));
		if (function)
			compile_wish(task, engine, function, code);
		standby_refresh(task, engine);
		pthread_mutex_unlock(&engine->lock);
	}
	task_error_clear(task);
}

int standby_call(struct klo_task *task, const struct function *function, struct closure *closure,
		 const u64 *args, u64 *result)
{
	code_wish_for(task, function->code);
	return interp_engine.call(task, function, closure, args, result);
}

const void *standby_code(struct klo_task *task, u32 code, enum closure_call call)
{
	const struct function *function = code_function(task, code);
	const struct engine *engine = *engine_slot(task);
	/* Pairs with standby_prepare(). */
	const struct bridge *bridges = load_acquire(&engine->bridges);
	const void *general = jit_get_code(engine->jit, call, function->code);

	code_wish_for(task, code);
	if (general || !bridges || !ir_suits_bridge(function))
		return general;
	return find_bridge(task, &bridges[function->signature->id], call);
}
