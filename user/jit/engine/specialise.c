// SPDX-License-Identifier: MIT
/*
 * Compiling hot closures again. First comes code for a closure's pattern, which all closures of that
 * pattern then take, however short their lives; and for one that stays hot, code with its very
 * captures as constants. Either has an alias in the code table, which the closure takes for its code.
 * A shared closure gets only the first, since its calls are sampled and not counted.
 */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/debug.h"
#include "jit/engine/state.h"
#include "sync/block.h"

#define PATTERN_BATCHES 16 /* of HOT_CALLS, by all closures of a pattern */
#define CONSTANT_CALLS (128 * HOT_CALLS)
#define MOST_PATTERNS 256 /* for each module */
#define MOST_COMPILED_AGAIN 1024

#define WINDOW_BATCHES 16
#define SLOWEST_CALL_NS 250
/* Whoever calls a shared closure may be answering messages: it must be busy with nothing else. */
#define SHARED_WINDOW_BATCHES 512
#define SLOWEST_SHARED_CALL_NS 25
#define SAMPLING_JITTER 17
#define FREE_COMPILING_NS (3 * NS_PER_MS)
#define COMPILING_SHARE 32

void hot_patterns_free(struct module_code *code)
{
	while (code->patterns) {
		struct hot_pattern *pattern = code->patterns;

		code->patterns = pattern->next;
		free(pattern);
	}
}

struct hot_pattern *hot_find_pattern(struct module_code *code, const struct closure_pattern *nodes)
{
	size_t bytes = nodes->size * sizeof(*nodes);
	struct hot_pattern *pattern;
	u32 count = 0;

	for (pattern = code->patterns; pattern; pattern = pattern->next, count++)
		if (pattern->nodes->size == nodes->size && !memcmp(pattern->nodes, nodes, bytes))
			return pattern;
	pattern = count < MOST_PATTERNS ? malloc(sizeof(*pattern) + bytes) : NULL;
	if (!pattern)
		return NULL;
	*pattern = (struct hot_pattern){ .next = code->patterns };
	memcpy(pattern->nodes, nodes, bytes);
	return code->patterns = pattern;
}

static bool is_shared(const struct closure *closure)
{
	return object_count(closure) < 0;
}

static struct call_rate *rate_of(struct heat *heat, const struct closure *closure)
{
	return is_shared(closure) ? &heat->shared : &heat->private;
}

bool hot_has_time(const struct heat *heat, u64 now)
{
	return heat->compiling_ns <= FREE_COMPILING_NS + (now - heat->since) / COMPILING_SHARE;
}

static void note_batch(struct heat *heat, const struct closure *closure)
{
	u64 batches = is_shared(closure) ? SHARED_WINDOW_BATCHES : WINDOW_BATCHES;
	u64 slowest = is_shared(closure) ? SLOWEST_SHARED_CALL_NS : SLOWEST_CALL_NS;
	struct call_rate *rate = rate_of(heat, closure);
	u64 now;

	if (++rate->batches < batches)
		return;
	now = monotonic_ns();
	*rate = (struct call_rate){
		.window_start = now,
		.is_bound_by_calls = now - rate->window_start <= batches * HOT_CALLS * slowest &&
				     hot_has_time(heat, now),
	};
}

/* Compiling stalls the caller: it is for loops that are bound by calls, with no cell held. */
static bool may_stall(const struct klo_task *task, struct engine *engine,
		      const struct closure *closure)
{
	return (rate_of(&engine->heat, closure)->is_bound_by_calls ||
		debug_enabled("specialise")) &&
	       !block_depth(task);
}

const void *hot_compile(struct klo_task *task, struct engine *engine, struct module_code *code,
			struct wanted *wanted)
{
	struct heat *heat = &engine->heat;
	u64 start, end;

	if (code->compiled_again == MOST_COMPILED_AGAIN)
		return NULL;
	code->compiled_again++;
	start = monotonic_ns();
	if (!engine_compile(task, engine, wanted, 1)) {
		task_error_clear(task);
		wanted->for_closure_call = NULL;
	}
	end = monotonic_ns();
	heat->private = heat->shared = (struct call_rate){ .window_start = end };
	heat->compiling_ns += end - start;
	return wanted->for_closure_call;
}

u32 hot_new_alias(struct klo_task *task, struct engine *engine, struct module_code *code,
		  const struct function *function, const void *address)
{
	u32 alias;

	if (!address || !code_alias(task, function, &alias))
		return 0;
	engine_set_alias(engine, code, ANY_CALL, alias, address);
	return alias;
}

static bool is_of_loop(const struct hot_pattern *pattern)
{
	return pattern->nodes->capture;
}

/* The largest of the hot patterns holds the others, which then start over. */
static void compile_largest(struct klo_task *task, struct engine *engine, struct module_code *code,
			    struct hot_pattern *largest)
{
	struct wanted wanted = { .ways = FROM_CLOSURE_CALL };

	for (struct hot_pattern *other = code->patterns; other; other = other->next) {
		if (is_of_loop(other))
			continue;
		if (!other->address && other->batches >= PATTERN_BATCHES / 2 &&
		    other->nodes->size > largest->nodes->size)
			largest = other;
		other->batches = 0;
	}
	wanted.function = largest->nodes->function;
	wanted.pattern = largest->nodes;
	largest->address = hot_compile(task, engine, code, &wanted);
}

/*
 * All the closures that have one alias have one pattern, whichever process gave it to them. So an
 * alias of another's can lead to this process's code for the pattern.
 */
static u32 code_by_pattern(struct klo_task *task, struct engine *engine, struct module_code *code,
			   const struct closure *closure, u32 present)
{
	const struct function *function = code_function(task, present);
	struct closure_pattern nodes[PATTERN_NODES];
	struct hot_pattern *pattern;

	if (present != function->code &&
	    jit_get_code(engine->jit, ANY_CALL, present) !=
		    jit_get_code(engine->jit, ANY_CALL, function->code))
		return 0;
	pattern_of_closure(task, closure, nodes);
	pattern = nodes->size > 1 && !debug_enabled("no-cp") ? hot_find_pattern(code, nodes) : NULL;
	if (!pattern)
		return 0;
	if (!pattern->address &&
	    (++pattern->batches >= PATTERN_BATCHES || debug_enabled("specialise")) &&
	    may_stall(task, engine, closure))
		compile_largest(task, engine, code, pattern);
	if (!pattern->address)
		return 0;
	if (present != function->code) {
		jit_set_code(engine->jit, ANY_CALL, present, pattern->address);
		return 0;
	}
	if (!pattern->alias)
		pattern->alias = hot_new_alias(task, engine, code, function, pattern->address);
	return pattern->alias;
}

static u32 better_code(struct klo_task *task, struct engine *engine, const struct closure *closure)
{
	u32 present = load_acquire(&closure->code); /* pairs with closure_is_hot() */
	struct wanted wanted = { .function = code_function(task, present),
				 .only = closure,
				 .ways = FROM_CLOSURE_CALL };
	struct module_code *code = *engine_find_module(engine, wanted.function->module->id);

	if (is_shared(closure) ||
	    closure->reserved < (debug_enabled("specialise") ? 2 : CONSTANT_CALLS))
		return code_by_pattern(task, engine, code, closure, present);
	if (debug_enabled("no-cc") || !may_stall(task, engine, closure))
		return 0;
	return hot_new_alias(task, engine, code, wanted.function,
			     hot_compile(task, engine, code, &wanted));
}

void closure_is_hot(struct klo_task *task, struct closure *closure)
{
	struct engine *engine = *engine_slot(task);
	u32 alias;

	/* A batch of varying length keeps a loop's rhythm from always showing the same closure. */
	if (is_shared(closure))
		task->shared_calls += task->shared_calls / HOT_CALLS % SAMPLING_JITTER;
	if (pthread_mutex_trylock(&engine->lock))
		return;
	note_batch(&engine->heat, closure);
	alias = better_code(task, engine, closure);
	if (alias) /* pairs with each load of the code, on which that of its table's entry depends */
		store_release(&closure->code, alias);
	pthread_mutex_unlock(&engine->lock);
}
