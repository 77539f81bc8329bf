// SPDX-License-Identifier: MIT
/*
 * The process's C functions, and the modules that stand for them in the run. Both tables only
 * grow, by a swap at the head of a bucket, so readers and forked children need no lock.
 */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "run/layout.h"
#include "run/native.h"
#include "run/output.h"

struct native_entry {
	struct native_entry *next;
	bool is_replaceable; /* a later entry, which is found first, may have its name and signature */
	struct native native;
	char name[];
};

struct native_code {
	struct native_code *next;
	const struct function *function;
	const struct klo_type *captures; /* as they were asked for */
};

static size_t bucket_of(const char *name)
{
	return hash_name(name, strlen(name)) % NATIVE_BUCKETS;
}

/* With a NULL @signature, any will do. */
static const struct native *search(const struct native_entry *entry, const char *name,
				   const struct klo_type *signature)
{
	for (; entry; entry = entry->next) {
		if ((!signature || entry->native.signature == signature) &&
		    !strcmp(entry->name, name))
			return &entry->native;
	}
	return NULL;
}

static bool is_final(const struct native *native)
{
	return native && !container_of(native, struct native_entry, native)->is_replaceable;
}

static int insert(struct run_settings *settings, const struct native *native, bool is_replaceable)
{
	struct native_entry **bucket = &settings->natives[bucket_of(native->name)];
	size_t size = strlen(native->name) + 1;
	struct native_entry *entry = malloc(sizeof(*entry) + size);

	if (!entry)
		return -ENOMEM;
	entry->is_replaceable = is_replaceable;
	entry->native = *native;
	entry->native.name = memcpy(entry->name, native->name, size);
	entry->next = load_acquire(bucket); /* every access to a bucket pairs with the swap */
	do {
		if (is_final(search(entry->next, native->name, native->signature))) {
			free(entry);
			return -EEXIST;
		}
	} while (!try_cmpxchg(bucket, &entry->next, entry, ACQ_REL));
	return 0;
}

int native_register(struct klo_task *task, const struct native *native)
{
	int err = insert(&run_of(task)->settings, native, false);

	run_task(task)->last_native_id = 0; /* it may have been replaced */
	if (err == -EEXIST)
		return task_fail(task, ERROR_INVALID, "'%s' is already registered as %s",
				 native->name, native->signature->name);
	return err ? task_fail_private_memory(task) : 0;
}

const struct native *native_find(struct klo_task *task, const char *name,
				 const struct klo_type *signature)
{
	const struct native_entry *bucket =
		load_acquire(&run_of(task)->settings.natives[bucket_of(name)]);
	const struct native *native = search(bucket, name, signature);

	if (likely(native))
		return native;
	native = search(bucket, name, NULL);
	if (native)
		task_fail_mismatch(
			task, signature, native->signature,
			"the C function '%s' is registered in this process as %s, not %s", name,
			native->signature->name, signature->name);
	else
		task_fail(task, ERROR_NOT_FOUND,
			  "the C function '%s' (%s) is not registered in this process", name,
			  signature->name);
	return NULL;
}

/* It polls, so that recursion through C ends in `stack_overflow` too. */
static inline int call_checked(struct klo_task *task, const struct native *native,
			       struct closure *closure, const u64 *args, u64 *result)
{
	return task_check(task)		  ?:
		       output_flush(task) ?:
					    native->call(task, native, closure, args, result);
}

int native_call(struct klo_task *task, const char *name, const struct klo_type *signature,
		const u64 *args, u64 *result)
{
	const struct native *native = native_find(task, name, signature);

	return native ? call_checked(task, native, NULL, args, result) : task_errno(task);
}

static int call_closure(struct klo_task *task, const struct function *function,
			struct closure *closure, const u64 *args, u64 *result)
{
	struct run_task *self = run_task(task);
	const struct native *native = self->last_native;

	if (self->last_native_id != function->id) {
		native = native_find(task, function->name, function->signature);
		if (!native)
			return task_errno(task);
		self->last_native = native;
		self->last_native_id = function->id;
	}
	return call_checked(task, native, closure, args, result);
}

const struct engine_ops native_engine = { .call = call_closure };

static const struct function *make_function(struct klo_task *task, const char *name,
					    const struct klo_type *signature,
					    const struct klo_type *captures)
{
	const struct klo_type *types[] = { signature, captures };
	struct function_spec function = { .name = name, .captures = captures ? 1 : NO_CAPTURES };
	struct module_spec spec = {
		.name = "native",
		.body = BODY_NATIVE,
		.types = types,
		.type_count = captures ? 2 : 1,
		.functions = &function,
		.function_count = 1,
	};
	struct module *module = NULL;
	ROOT_GUARD(task, module);

	if (module_new(task, &spec, &module) || !root_new(task, KLO_KIND_MODULE, (u64)module))
		return NULL;
	return module->functions;
}

/* Two threads may each make one, which does no harm. */
const struct function *native_function(struct klo_task *task, const char *name,
				       const struct klo_type *signature,
				       const struct klo_type *captures)
{
	struct native_code **bucket = &run_of(task)->native_codes[bucket_of(name)], *code;
	const struct function *function;

	for (code = load_acquire(bucket); code; code = code->next) {
		function = code->function;
		if (function->signature == signature && code->captures == captures &&
		    !strcmp(function->name, name))
			return function;
	}
	function = make_function(task, name, signature, captures);
	if (!function)
		return NULL;
	code = malloc(sizeof(*code));
	if (!code) {
		task_fail_private_memory(task);
		return NULL;
	}
	*code = (struct native_code){ load_relaxed(bucket), function, captures };
	while (!try_cmpxchg(bucket, &code->next, code, RELEASE)) /* pairs with the load above */
		;
	return function;
}

int natives_copy(struct run_settings *to, const struct run_settings *from, bool are_replaceable)
{
	int err = 0;

	memset(to->natives, 0, sizeof(to->natives));
	for (size_t i = 0; i < NATIVE_BUCKETS; i++) {
		for (struct native_entry *entry = from->natives[i]; !err && entry;
		     entry = entry->next) {
			const struct native *native = &entry->native;

			if (!search(to->natives[i], native->name, native->signature))
				err = insert(to, native, are_replaceable || entry->is_replaceable);
		}
	}
	return err;
}

void natives_free(struct klo_run *run)
{
	for (size_t i = 0; i < NATIVE_BUCKETS; i++) {
		for (struct native_entry *entry = run->settings.natives[i], *next; entry;
		     entry = next) {
			next = entry->next;
			free(entry);
		}
		for (struct native_code *code = run->native_codes[i], *next; code; code = next) {
			next = code->next;
			free(code);
		}
	}
}
