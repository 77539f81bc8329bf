// SPDX-License-Identifier: MIT
/*
 * Modules, and the table that leads from a closure's code to its function.
 *
 * The table's entries are weak. The collector retires those of garbage modules in its last pause,
 * and frees them once a later collection's is known to have held. By then every process has passed
 * code_forget_freed(), or will before it runs again: each task does after a pause. Only a real-time
 * task leaves that to its attendant, so no entry is freed while one of those lags behind.
 *
 * A collector that was stopped may still retire entries while the others run, so it settles each
 * module's fate with whoever has found it by an id.
 */
#include <stdlib.h>
#include <string.h>

#include "heap/attendant.h"
#include "heap/gc.h"
#include "run/layout.h"
#include "value/decimal.h"
#include "value/string.h"

/* The table is backed in steps of this many entries, or of an eighth of its size. */
#define CODE_STEP 512U

struct module_watch {
	struct module_watch *next;
	u64 module_id;
	u32 first_code;
	enum body_form body;
};

/* Pairs with the release that backed the entries. */
static u32 code_limit(const struct klo_task *task)
{
	return load_acquire(&run_of(task)->shared->code_limit);
}

/* Pairs with the release that claimed the entry. */
static struct function *code_entry(const struct klo_task *task, u32 code)
{
	return code < code_limit(task) ? load_acquire(&code_table(task)[code]) : NULL;
}

const struct function *code_function(struct klo_task *task, u32 code)
{
	return load_relaxed(&code_table(task)[code]);
}

void *code_module(struct klo_task *task, u32 code)
{
	const struct function *function = code_entry(task, code);

	return function ? function->module : NULL;
}

/* A module's entries are freed together, so the first speaks for the others. */
static bool module_is_listed(const struct klo_task *task, u32 first_code, u64 module_id)
{
	const struct function *first = code_entry(task, first_code);

	return first && first->id / CODE_TABLE_SIZE == module_id;
}

/* One word decides, and the end of the pause orders this after a doubt that was raised in it. */
static bool module_revive(struct module *module)
{
	u32 fate = load_relaxed(&module->fate);

	if (fate == MODULE_DOUBTED)
		try_cmpxchg(&module->fate, &fate, MODULE_KEPT, RELAXED);
	return fate != MODULE_DROPPED;
}

const struct function *code_function_by_id(struct klo_task *task, u64 id)
{
	const struct function *function = code_entry(task, id % CODE_TABLE_SIZE);

	if (!function || function->id != id || !function->module ||
	    !module_revive(function->module))
		return NULL;
	gc_barrier(task, function->module);
	return function;
}

/* The second question tells that the marks still held when the doubt was visible. */
static bool module_drop(struct module *module, const struct marks *marks)
{
	u32 fate = MODULE_DOUBTED;

	if (load_relaxed(&module->fate) == MODULE_DROPPED)
		return true;
	if (marks_keep(marks, module))
		return false;
	exchange(&module->fate, MODULE_DOUBTED, SEQ_CST); /* pairs with module_revive() */
	return !marks_keep(marks, module) &&
	       try_cmpxchg(&module->fate, &fate, MODULE_DROPPED, RELAXED);
}

static bool module_has(const struct module *module, const struct function *function)
{
	return module &&
	       (u64)function - (u64)module->functions < module->function_count * sizeof(*function);
}

static bool an_attendant_lags(const struct klo_run *run)
{
	const u64 prunes = load_relaxed(&run->shared->code_prunes);

	for_each_slot(task, run) {
		/* Pairs with code_attend(). */
		if (slot_in_use(task) &&
		    load_acquire(&run_task(task)->prunes_attended) - 1 < prunes)
			return true;
	}
	return false;
}

void code_prune(struct klo_task *task, const struct marks *marks)
{
	struct run_shared *shared = run_of(task)->shared;
	const struct module *kept = NULL;
	u32 limit = code_limit(task);
	bool retired = false;

	run_task(task)->may_reuse_code = !an_attendant_lags(run_of(task));
	for (u32 code = 0; code < limit; code++) {
		/* Pairs with code_claim(). */
		struct function *function = load_acquire(&code_table(task)[code]);

		if (!function || function == &shared->expired_code || module_has(kept, function))
			continue;
		if (function != &shared->retired_code && !module_drop(function->module, marks)) {
			kept = function->module;
			continue;
		}
		store_relaxed(&code_table(task)[code], &shared->retired_code);
		retired = true;
	}
	if (retired)
		fetch_add(&shared->code_prunes, 1, RELAXED);
}

void code_free_retired(struct klo_task *task)
{
	struct run_shared *shared = run_of(task)->shared;
	u32 limit = code_limit(task);

	for (u32 code = 0; code < limit; code++) {
		const struct function *function = load_relaxed(&code_table(task)[code]);

		if (function == &shared->expired_code && run_task(task)->may_reuse_code)
			store_relaxed(&code_table(task)[code], NULL);
		else if (function == &shared->retired_code)
			store_relaxed(&code_table(task)[code], &shared->expired_code);
	}
	store_release(&shared->code_cursor, 0); /* pairs with code_find_free() */
}

static int code_grow(struct klo_task *task, u32 limit)
{
	u32 larger = min(limit + max(CODE_STEP, limit / 8), CODE_TABLE_SIZE);

	if (heap_back(task->heap, code_table(task) + limit, (larger - limit) * sizeof(void *)))
		return -ENOMEM;
	/* Pairs with code_limit(). If it fails, another task has grown the table. */
	try_cmpxchg(&run_of(task)->shared->code_limit, &limit, larger, RELEASE);
	return 0;
}

/* Finds an entry that is free at the moment. Returns -ENOSPC or -ENOMEM, and sets no error. */
static int code_find_free(struct klo_task *task, u32 *code)
{
	u32 *cursor = &run_of(task)->shared->code_cursor;
	u32 start = load_acquire(cursor); /* pairs with code_free_retired() */

	for (*code = start; *code < CODE_TABLE_SIZE; ++*code) {
		if (*code >= code_limit(task) && code_grow(task, code_limit(task)))
			return -ENOMEM;
		if (!load_relaxed(&code_table(task)[*code]))
			break;
	}
	try_cmpxchg(cursor, &start, *code, RELAXED); /* unless it has been set back meanwhile */
	return *code < CODE_TABLE_SIZE ? 0 : -ENOSPC;
}

static bool code_claim(struct klo_task *task, u32 code, const struct function *function)
{
	struct function *none = NULL;

	/* Pairs with code_entry(). */
	return try_cmpxchg(&code_table(task)[code], &none, (struct function *)function, RELEASE);
}

bool code_alias(struct klo_task *task, const struct function *function, u32 *code)
{
	u32 found;

	while (!code_find_free(task, &found) && found < CODE_TABLE_SIZE / 2) {
		if (code_claim(task, found, function)) {
			*code = found;
			return true;
		}
	}
	return false;
}

static int code_enter(struct klo_task *task, struct function *function)
{
	do {
		int err = code_find_free(task, &function->code);

		for (int i = 0; err && i < 2 && !gc_collect(task); i++)
			err = code_find_free(task, &function->code);
		if (err == -ENOMEM)
			return task_fail(task, ERROR_OUT_OF_MEMORY,
					 "no memory is left for the code table");
		if (err)
			return task_fail(task, ERROR_LIMIT,
					 "the run has reached its limit of %u functions",
					 CODE_TABLE_SIZE);
		function->id = function->module->id * CODE_TABLE_SIZE + function->code;
	} while (!code_claim(task, function->code, function));
	return 0;
}

/* The constants follow the module, then the functions, and then the types. */
static void module_trace(struct visitor *visitor,
			 const struct klo_type *type __attribute__((__unused__)), void *object,
			 size_t bytes)
{
	struct module *module = object;
	u64 *constants = (u64 *)(module + 1);
	struct function *functions;
	const void **types;
	size_t count;

	if (bytes < sizeof(*module))
		return;
	count = min((size_t)module->constant_count, (bytes - sizeof(*module)) / sizeof(u64));
	for (size_t i = 0; i < count; i++)
		visit_object(visitor, (void *)load_relaxed(&constants[i]));
	functions = (struct function *)(constants + count);
	count = min((size_t)module->function_count,
		    (bytes - ((char *)functions - (char *)module)) / sizeof(*functions));
	for (size_t i = 0; i < count; i++)
		visit_object(visitor, load_relaxed(&functions[i].closure));
	types = (const void **)(functions + count);
	count = min((size_t)module->type_count,
		    (bytes - ((char *)types - (char *)module)) / sizeof(*types));
	for (size_t i = 0; i < count; i++)
		visit_object(visitor, types[i]);
}

const struct object_ops module_ops = { .trace = module_trace };

static size_t module_size(const struct module_spec *spec)
{
	size_t size = sizeof(struct module) + spec->constant_count * sizeof(u64) +
		      spec->function_count * sizeof(struct function) +
		      spec->type_count * sizeof(void *) + ALIGN_UP(spec->tree_size, 8) +
		      ALIGN_UP(spec->ir_size, 8) + ALIGN_UP(strlen(spec->name) + 1, 8);

	for (u32 i = 0; i < spec->function_count; i++)
		size += ALIGN_UP(strlen(spec->functions[i].name) + 1, 8);
	return size;
}

/* Copies @bytes, or zeros if that is NULL. */
static void *append(char **end, const void *bytes, size_t size)
{
	void *start = *end;

	*end += ALIGN_UP(size, 8);
	return bytes ? memcpy(start, bytes, size) : memset(start, 0, size);
}

static const char *append_text(char **end, const char *text)
{
	return append(end, text, strlen(text) + 1);
}

static void module_fill(struct module *module, const struct module_spec *spec, u64 id)
{
	char *end = (char *)(module + 1);

	*module = (struct module){
		.id = id,
		.type_count = spec->type_count,
		.constant_count = spec->constant_count,
		.function_count = spec->function_count,
	};
	module->constants = append(&end, NULL, spec->constant_count * sizeof(u64));
	module->functions = append(&end, NULL, spec->function_count * sizeof(struct function));
	module->types = append(&end, spec->types, spec->type_count * sizeof(void *));
	module->tree = spec->tree ? append(&end, spec->tree, spec->tree_size) : NULL;
	module->ir = spec->ir ? append(&end, spec->ir, spec->ir_size) : NULL;
	module->name = append_text(&end, spec->name);
	for (u32 i = 0; i < spec->function_count; i++) {
		const struct function_spec *function = &spec->functions[i];
		u32 captures = function->captures;

		module->functions[i] = (struct function){
			.index = i,
			.body = spec->body,
			.is_async = function->is_async,
			.name = append_text(&end, function->name),
			.module = module,
			.signature = spec->types[function->signature],
			.captures = captures == NO_CAPTURES ? NULL : spec->types[captures],
		};
	}
}

static void *uncounted_copy(struct klo_task *task, u8 kind, const void *bytes, size_t size)
{
	void *object = heap_alloc(task, size, HEADER_WORD(kind, 0, 0));

	return object ? memcpy(object, bytes, size) : NULL;
}

static struct string *constant_string(struct klo_task *task, const struct constant_spec *spec)
{
	struct string *string = heap_alloc(task, sizeof(*string) + spec->length + 1,
					   HEADER_WORD(KLO_KIND_STRING, 0, 0));

	if (!string)
		return NULL;
	*string = (struct string){ .length = spec->length, .capacity = spec->length };
	memcpy(string->bytes, spec->text, spec->length);
	string->bytes[spec->length] = '\0';
	return string;
}

static struct decimal *constant_decimal(struct klo_task *task, const struct constant_spec *spec)
{
	struct decimal *counted = decimal_from_text(task, spec->text, spec->length), value;

	if (!counted)
		return NULL;
	value = *counted;
	object_release(task, counted);
	return uncounted_copy(task, KLO_KIND_DECIMAL, &value, sizeof(value));
}

static struct array *constant_array(struct klo_task *task, const struct constant_spec *spec,
				    const struct klo_type *type)
{
	struct array *array =
		heap_alloc(task, sizeof(*array) + spec->length, HEADER_WORD(type->id, 0, 0));

	if (!array)
		return NULL;
	array->length = array->capacity = spec->length / kind_width(type_member(type, 0)->kind);
	memcpy(array->elements, spec->text, spec->length);
	return array;
}

static int make_constant(struct klo_task *task, const struct module *module,
			 const struct constant_spec *spec, u64 *slot)
{
	void *constant;

	if (spec->kind == KLO_KIND_STRING)
		constant = constant_string(task, spec);
	else if (spec->kind == KLO_KIND_DECIMAL)
		constant = constant_decimal(task, spec);
	else if (spec->kind == KLO_KIND_ARRAY)
		constant = constant_array(task, spec, module->types[spec->type]);
	else
		return 0;
	store_relaxed(slot, (u64)constant);
	return constant ? 0 : task_errno(task);
}

static const struct klo_type *no_captures(struct klo_task *task)
{
	static const struct type_variant none;

	return type_intern(task, &(struct klo_type){ .form = TYPE_CAPTURES,
						     .kind = KLO_KIND_CLOSURE,
						     .variants = &none,
						     .variant_count = 1 });
}

static int make_function(struct klo_task *task, struct function *function,
			 const struct klo_type *empty)
{
	struct closure *closure;
	int err;

	function->captures = function->captures ?: empty;
	err = code_enter(task, function);
	if (err || function->captures->variants[0].member_count)
		return err;
	closure = heap_alloc(task, sizeof(*closure), HEADER_WORD(function->captures->id, 0, 0));
	if (!closure)
		return task_errno(task);
	*closure = (struct closure){ .code = function->code };
	store_relaxed(&function->closure, closure);
	return 0;
}

int module_new(struct klo_task *task, const struct module_spec *spec, struct module **made)
{
	const struct klo_type *empty = no_captures(task);
	struct module *module = NULL;
	ROOT_GUARD(task, module);
	int err = 0;

	if (empty)
		module = heap_alloc(task, module_size(spec), HEADER_WORD(KLO_KIND_MODULE, 0, 0));
	if (!module)
		return task_errno(task);
	module_fill(module, spec, fetch_add(&run_of(task)->shared->module_count, 1, RELAXED) + 1);
	for (u32 i = 0; !err && i < spec->constant_count; i++)
		err = make_constant(task, module, &spec->constants[i], &module->constants[i]);
	for (u32 i = 0; !err && i < spec->function_count; i++)
		err = make_function(task, &module->functions[i], empty);
	if (!err)
		*made = module;
	return err;
}

/* It takes no lock, so an engine may call it under the lock that its forget takes. */
int module_watch(struct klo_task *task, const struct module *module, enum body_form body)
{
	struct module_watch *watch = malloc(sizeof(*watch)), **list = &run_of(task)->new_watches;

	if (!watch)
		return task_fail_private_memory(task);
	*watch = (struct module_watch){ load_relaxed(list), module->id, module->functions[0].code,
					body };
	while (!try_cmpxchg(list, &watch->next, watch, RELEASE)) /* pairs with forget_unlisted() */
		;
	return 0;
}

/* Returns those of @watch that are still wanted, in front of @kept. */
static struct module_watch *forget_unlisted(struct klo_task *task, struct module_watch *watch,
					    struct module_watch *kept)
{
	for (struct module_watch *next; watch; watch = next) {
		next = watch->next;
		if (module_is_listed(task, watch->first_code, watch->module_id)) {
			watch->next = kept;
			kept = watch;
			continue;
		}
		run_engine(run_of(task), watch->body)->forget(task, watch->module_id);
		free(watch);
	}
	return kept;
}

/* The process's other tasks wait here until the first is done. */
void code_forget_freed(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	u64 prunes = load_relaxed(&run->shared->code_prunes);

	/* Pairs with the store below. */
	if (load_acquire(&run->prunes_seen) == prunes || task_is_real_time(task))
		return;
	pthread_mutex_lock(&run->watch_lock);
	if (run->prunes_seen != prunes) {
		run->watches = forget_unlisted(task, exchange(&run->new_watches, NULL, ACQUIRE),
					       forget_unlisted(task, run->watches, NULL));
		store_release(&run->prunes_seen, prunes);
	}
	pthread_mutex_unlock(&run->watch_lock);
}

void code_wish_for(struct klo_task *task, u32 code)
{
	attendant_wish(task, code + 1);
}

/*
 * The wish's code may have changed hands since, which wastes a compilation at most. What was prepared
 * earlier may have gone with a module.
 */
void code_attend(struct klo_task *task, u32 wish)
{
	struct klo_run *run = run_of(task);
	const struct engine_ops *engine = run_engine(run, BODY_LINEAR);
	const struct function *function = code_entry(task, wish - 1);
	const u64 attended = load_acquire(&run->prunes_seen) + 1; /* see code_forget_freed() */
	const bool is_news = attended != run_task(task)->prunes_attended;

	if (is_news) /* pairs with an_attendant_lags() */
		store_release(&run_task(task)->prunes_attended, attended);
	function = function ? code_function_by_id(task, function->id) : NULL;
	if (engine && engine->prepare && (function || is_news))
		engine->prepare(task, function, wish - 1);
}

static void free_watches(struct module_watch *watch)
{
	for (struct module_watch *next; watch; watch = next) {
		next = watch->next;
		free(watch);
	}
}

void code_close(struct klo_run *run)
{
	for (enum body_form body = 0; body < BODY_FORMS; body++) {
		const struct engine_ops *engine = run_engine(run, body);

		if (run->engine_states[body] && engine && engine->close)
			engine->close(run->engine_states[body]);
	}
	free_watches(run->watches);
	free_watches(run->new_watches);
}
