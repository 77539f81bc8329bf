// SPDX-License-Identifier: MIT
/* What a process has compiled, and the ways into it. */
#include "jit/engine.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/debug.h"
#include "heap/attendant.h"
#include "interp/interp.h"
#include "ir/pack.h"
#include "ir/signature.h"
#include "jit/engine/state.h"

/* One mapping has the usual entries, and then the pure ones. */
#define ENTRIES_SIZE (2 * CODE_TABLE_SIZE * sizeof(void *))

struct module_code **engine_find_module(struct engine *engine, u64 id)
{
	struct module_code **link = &engine->modules[id % MODULE_CHAINS];

	while (*link && (*link)->id != id)
		link = &(*link)->next;
	return link;
}

static struct module_code *module_code_new(const struct module *module)
{
	size_t bodies = module->ir ? ((const struct ir_module *)module->ir)->body_count : 0;
	struct module_code *code = calloc(1, sizeof(*code) + bodies * sizeof(void *));
	u32 *codes = calloc(module->function_count, sizeof(*codes));

	if (!code || !codes) {
		free(code);
		free(codes);
		return NULL;
	}
	code->id = module->id;
	code->codes = codes;
	code->code_count = module->function_count;
	for (u32 i = 0; i < module->function_count; i++)
		codes[i] = module->functions[i].code;
	return code;
}

static void module_code_free(struct engine *engine, struct module_code *code)
{
	while (code->units) {
		struct unit_link *link = code->units;

		code->units = link->next;
		jit_unit_free(engine->jit, link->unit);
		free(link);
	}
	specialise_forget(code);
	free(code->codes);
	free(code);
}

static struct module_code *code_for(struct klo_task *task, struct engine *engine,
				    const struct module *module)
{
	struct module_code **link = engine_find_module(engine, module->id), *code = *link;

	if (code)
		return code;
	code = module_code_new(module);
	if (!code) {
		task_fail_private_memory(task);
	} else if (module_watch(task, module, BODY_LINEAR)) {
		module_code_free(engine, code);
		code = NULL;
	}
	return *link = code;
}

static void drop_compiled_ways(const struct engine *engine, struct wanted *wanted)
{
	u32 code = wanted->function->code;

	if (engine->entries[code])
		wanted->ways &= ~FROM_C;
	if (jit_get_code(engine->jit, ANY_CALL, code))
		wanted->ways &= ~FROM_CLOSURE_CALL;
	if (jit_get_code(engine->jit, LAST_CALL, code))
		wanted->ways &= ~FROM_LAST_CALL;
}

static void install(struct engine *engine, const struct wanted *wanted)
{
	u32 code = wanted->function->code;

	if (wanted->pure) /* pairs with compiled_pure_entry() */
		store_release(&engine->pure.by_code[code], (pure_entry *)wanted->pure);
	if (wanted->for_c)
		store_release(&engine->entries[code], wanted->for_c); /* pairs with call() */
	if (wanted->for_closure_call)
		jit_set_code(engine->jit, ANY_CALL, code, wanted->for_closure_call);
	if (wanted->for_last_call)
		jit_set_code(engine->jit, LAST_CALL, code, wanted->for_last_call);
}

struct module_code *engine_compile(struct klo_task *task, struct engine *engine,
				   struct wanted *wanted, u32 count)
{
	struct unit_request request = {
		.jit = engine->jit,
		.code = code_for(task, engine, wanted->function->module),
		.module = wanted->function->module,
		.wanted = wanted,
		.count = count,
		.sample = specialise_closure,
		.request_osr = specialise_loop,
		.machine_code = debug_enabled("dump-asm") ? stderr : NULL,
	};

	return request.code && !compile_unit(task, &request) ? request.code : NULL;
}

struct module_code *engine_compile_missing(struct klo_task *task, struct engine *engine,
					   struct wanted *wanted, u32 count)
{
	struct module_code *code;

	for (u32 i = 0; i < count; i++)
		drop_compiled_ways(engine, &wanted[i]);
	code = engine_compile(task, engine, wanted, count);
	for (u32 i = 0; code && i < count; i++)
		install(engine, &wanted[i]);
	return code;
}

/* Waiting for another thread's compilation holds the task up as much as its own. */
static int compile(struct klo_task *task, struct engine *engine, struct wanted *wanted)
{
	STALL(task, STALL_COMPILING);
	int err;

	pthread_mutex_lock(&engine->lock);
	err = engine_compile_missing(task, engine, wanted, 1) ? 0 : task_errno(task);
	if (!err)
		standby_refresh(task, engine);
	pthread_mutex_unlock(&engine->lock);
	return err;
}

bool engine_set_alias(struct engine *engine, struct module_code *code, enum closure_call call,
		      u32 alias, const void *address)
{
	u32 *codes = reallocarray(code->codes, code->code_count + 1, sizeof(*codes));

	if (!codes)
		return false;
	code->codes = codes;
	codes[code->code_count++] = alias;
	jit_set_code(engine->jit, call, alias, address);
	return true;
}

static const void *compile_for_call(struct klo_task *task, struct closure *closure,
				    enum closure_call call)
{
	u32 code = load_acquire(&closure->code); /* pairs with give_alias() */
	struct wanted wanted = { .function = code_function(task, code),
				 .ways = call == LAST_CALL ? FROM_LAST_CALL : FROM_CLOSURE_CALL };
	struct engine *engine = *engine_slot(task);
	const void *address = task_is_real_time(task) ? standby_code(task, code, call) : NULL;

	if (address)
		return address;
	if (compile(task, engine, &wanted))
		return NULL;
	address = jit_get_code(engine->jit, call, wanted.function->code);
	if (code != wanted.function->code) {
		pthread_mutex_lock(&engine->lock);
		engine_set_alias(engine, *engine_find_module(engine, wanted.function->module->id),
				 call, code, address);
		pthread_mutex_unlock(&engine->lock);
	}
	return address;
}

static void add_to_trace(struct klo_task *task, const struct ir_site *sites, u32 site,
			 bool is_omitted)
{
	for (; site; site = sites[site].caller) {
		const struct function *function = sites[site].function;

		if (!is_omitted)
			interp_trace(task, function, sites[site].position);
		else if (!(tree_function(function->module->tree, function->index)->flags &
			   TREE_HIDDEN))
			task->error.omitted += sites[site].position != NO_POSITION;
	}
}

static void close_engine(void *state)
{
	struct engine *engine = state;

	for (u32 i = 0; i < MODULE_CHAINS; i++) {
		while (engine->modules[i]) {
			struct module_code *code = engine->modules[i];

			engine->modules[i] = code->next;
			module_code_free(engine, code);
		}
	}
	if (engine->jit)
		jit_close(engine->jit);
	if (engine->entries != MAP_FAILED)
		munmap(engine->entries, ENTRIES_SIZE);
	free(engine->bridges);
	free(engine);
}

int jit_engine_open(struct klo_task *task)
{
	static const struct jit_hooks hooks = { compile_for_call, add_to_trace };
	struct engine *engine, *none = NULL;
	int err;

	if (load_acquire(engine_slot(task))) /* pairs with the exchange below */
		return 0;
	engine = calloc(1, sizeof(*engine));
	if (!engine)
		return task_fail_private_memory(task);
	pthread_mutex_init(&engine->lock, NULL);
	engine->entries = mmap(NULL, ENTRIES_SIZE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	err = engine->entries == MAP_FAILED ? task_fail_private_memory(task) :
					      jit_open(task, jit_host(), &hooks, &engine->jit);
	if (!err)
		engine->pure.by_code = (pure_entry **)(engine->entries + CODE_TABLE_SIZE);
	if (err || !try_cmpxchg(engine_slot(task), &none, engine, ACQ_REL))
		close_engine(engine);
	return err;
}

static noinline int compile_and_call(struct klo_task *task, const struct function *function,
				     struct closure *closure, const u64 *args, u64 *result)
{
	struct wanted wanted = { .function = function, .ways = FROM_C };

	if (task_is_real_time(task))
		return standby_call(task, function, closure, args, result);
	return jit_engine_open(task)				  ?:
		       compile(task, *engine_slot(task), &wanted) ?:
		       jit_engine.call(task, function, closure, args, result);
}

static int call(struct klo_task *task, const struct function *function, struct closure *closure,
		const u64 *args, u64 *result)
{
	/* These pair with jit_engine_open() and install(). */
	const struct engine *engine = load_acquire(engine_slot(task));
	const void *entry = engine ? load_acquire(&engine->entries[function->code]) : NULL;

	if (unlikely(!entry))
		return compile_and_call(task, function, closure, args, result);
	if (unlikely(jit_enter(engine->jit, task, entry, (u64)closure, (u64)args, (u64)result)))
		return task_errno(task);
	return 0;
}

static pure_entry *find_pure_entry(struct klo_task *task, const struct function *function)
{
	struct wanted wanted = { .function = function, .ways = FROM_C };

	if (!task_is_real_time(task) && !jit_engine_open(task) &&
	    !load_acquire(&(*engine_slot(task))->entries[function->code])) /* see install() */
		compile(task, *engine_slot(task), &wanted);
	return compiled_pure_entry(task, function);
}

static void remove_module(struct engine *engine, struct module_code **link)
{
	struct module_code *code = *link;

	if (!code)
		return;
	*link = code->next;
	for (u32 i = 0; i < code->code_count; i++) {
		if (engine->entries[code->codes[i]])
			store_relaxed(&engine->entries[code->codes[i]], NULL);
		if (engine->pure.by_code[code->codes[i]])
			store_relaxed(&engine->pure.by_code[code->codes[i]], NULL);
		for (u32 call = 0; call < CLOSURE_CALLS; call++)
			if (jit_get_code(engine->jit, call, code->codes[i]))
				jit_set_code(engine->jit, call, code->codes[i], NULL);
	}
	module_code_free(engine, code);
}

static void forget(struct klo_task *task, u64 module_id)
{
	struct engine *engine = *engine_slot(task);

	pthread_mutex_lock(&engine->lock);
	remove_module(engine, engine_find_module(engine, module_id));
	pthread_mutex_unlock(&engine->lock);
}

static bool locate_site(const struct ir_site *site, void *line)
{
	return interp_locate(site->function, site->position, line);
}

/* The task's anchor is that of its innermost activation alone. */
static bool locate(struct klo_task *task, const struct root_frame *frame, struct source_line *line)
{
	const struct root_frame *innermost = task->roots;

	if (frame->publish != jit_publish_roots)
		return false;
	while (innermost->publish != jit_publish_roots)
		innermost = innermost->older;
	return innermost == frame &&
	       jit_find_site(task, container_of(frame, struct jit_activation, frame)->jit,
			     locate_site, line);
}

const struct engine_ops jit_engine = {
	.locate = locate,
	.call = call,
	.forget = forget,
	.close = close_engine,
	.pure = find_pure_entry,
	.prepare = standby_prepare,
};

/* The caller frees the list. */
static struct wanted *want_all(struct klo_task *task, const struct module *module, u8 ways)
{
	struct wanted *wanted;

	if (jit_engine_open(task))
		return NULL;
	wanted = calloc(module->function_count, sizeof(*wanted));
	if (!wanted)
		task_fail_private_memory(task);
	for (u32 i = 0; wanted && i < module->function_count; i++)
		wanted[i] = (struct wanted){ .function = &module->functions[i], .ways = ways };
	return wanted;
}

int engine_compile_whole(struct klo_task *task, struct engine *engine, const struct module *module,
			 u8 more)
{
	struct wanted *wanted = want_all(task, module, FROM_CLOSURE_CALL | more);
	int err;

	if (!wanted)
		return task_errno(task);
	for (u32 i = 0; i < module->function_count; i++) {
		if (signature_has_inout(wanted[i].function->signature))
			continue;
		wanted[i].ways |= FROM_C;
		if (ir_takes_closure(wanted[i].function))
			wanted[i].ways |= FROM_LAST_CALL;
	}
	err = engine_compile_missing(task, engine, wanted, module->function_count) ?
		      0 :
		      task_errno(task);
	free(wanted);
	return err;
}

int jit_compile_ahead(struct klo_task *task, const struct module *module)
{
	struct engine *engine = jit_engine_open(task) ? NULL : *engine_slot(task);
	int err;

	if (!engine)
		return task_errno(task);
	pthread_mutex_lock(&engine->lock);
	err = engine_compile_whole(task, engine, module, 0);
	if (!err)
		standby_refresh(task, engine);
	pthread_mutex_unlock(&engine->lock);
	return err;
}

int jit_compile_closure_ahead(struct klo_task *task, struct closure *closure)
{
	int err = jit_compile_ahead(task, code_function(task, closure->code)->module);

	if (!err)
		specialise_ahead(task, closure);
	return err;
}

/* It compiles for itself, so that nothing is left out for having been compiled before. */
int jit_dump(struct klo_task *task, const struct module *module, bool as_machine_code, FILE *out)
{
	struct unit_request request = { .module = module, .count = module->function_count };
	int err;

	request.wanted = want_all(task, module, FROM_DIRECT_CALL);
	if (!request.wanted)
		return task_errno(task);
	request.jit = (*engine_slot(task))->jit;
	request.code = module_code_new(module);
	*(as_machine_code ? &request.machine_code : &request.ir) = out;
	err = request.code ? compile_unit(task, &request) : task_fail_private_memory(task);
	if (request.code)
		module_code_free(*engine_slot(task), request.code);
	free(request.wanted);
	return err;
}
