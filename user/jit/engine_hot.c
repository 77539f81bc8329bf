// SPDX-License-Identifier: MIT
/*
 * Compiling hot closures again. First comes code for a closure's pattern, which all closures of that
 * pattern then take, however short their lives; and for one that stays hot, code with its very
 * captures as constants. Either has an alias in the code table, which the closure takes for its code.
 */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/debug.h"
#include "jit/engine_state.h"
#include "sync/block.h"

#define PATTERN_BATCHES 16 /* of HOT_CALLS, by all closures of a pattern */
#define CONSTANT_CALLS (128 * HOT_CALLS)
#define MOST_PATTERNS 256 /* for each module */
#define MOST_ALIASES 1024

#define WINDOW_BATCHES 16
#define SLOWEST_CALL_NS 250
#define FREE_COMPILING_NS (3 * NS_PER_MS)
#define COMPILING_SHARE 32

struct hot_pattern {
	struct hot_pattern *next;
	u32 batches;
	u32 alias; /* 0 until it is compiled */
	struct closure_pattern nodes[];
};

void hot_patterns_free(struct module_code *code)
{
	while (code->patterns) {
		struct hot_pattern *pattern = code->patterns;

		code->patterns = pattern->next;
		free(pattern);
	}
}

/* NULL where there is no room for a new one. */
static struct hot_pattern *find_pattern(struct klo_task *task, struct module_code *code,
					const struct closure *closure)
{
	struct closure_pattern nodes[PATTERN_NODES];
	struct hot_pattern *pattern;
	u32 count = 0;
	size_t bytes;

	pattern_of_closure(task, closure, nodes);
	bytes = nodes->size * sizeof(*nodes);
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

static void note_batch(struct heat *heat)
{
	u64 now;

	if (++heat->batches < WINDOW_BATCHES)
		return;
	now = monotonic_ns();
	heat->is_bound_by_calls =
		now - heat->window_start <= (u64)WINDOW_BATCHES * HOT_CALLS * SLOWEST_CALL_NS &&
		heat->compiling_ns <= FREE_COMPILING_NS + (now - heat->since) / COMPILING_SHARE;
	heat->window_start = now;
	heat->batches = 0;
}

/* Compiling stalls the caller: it is for loops that are bound by calls, with no cell held. */
static bool may_stall(const struct klo_task *task, const struct engine *engine)
{
	return (engine->heat.is_bound_by_calls || debug_enabled("specialise")) &&
	       !block_depth(task);
}

/* Returns the new code's alias, or 0. */
static u32 compile_again(struct klo_task *task, struct engine *engine, struct module_code *code,
			 struct wanted *wanted)
{
	struct heat *heat = &engine->heat;
	u32 alias;
	u64 start;

	if (code->code_count >= wanted->function->module->function_count + MOST_ALIASES)
		return 0;
	start = monotonic_ns();
	if (engine_compile(task, engine, wanted, 1) && code_alias(task, wanted->function, &alias)) {
		engine_set_alias(engine, code, ANY_CALL, alias, wanted->for_closure_call);
	} else {
		task_error_clear(task);
		alias = 0;
	}
	heat->is_bound_by_calls = false;
	heat->batches = 0;
	heat->window_start = monotonic_ns();
	heat->compiling_ns += heat->window_start - start;
	return alias;
}

/* The largest of the hot patterns holds the others, which then start over. */
static void compile_largest(struct klo_task *task, struct engine *engine, struct module_code *code,
			    struct hot_pattern *largest)
{
	struct wanted wanted = { .ways = FROM_CLOSURE_CALL };

	for (struct hot_pattern *other = code->patterns; other; other = other->next) {
		if (other->batches >= PATTERN_BATCHES / 2 &&
		    other->nodes->size > largest->nodes->size)
			largest = other;
		other->batches = 0;
	}
	wanted.function = largest->nodes->function;
	wanted.pattern = largest->nodes;
	largest->alias = compile_again(task, engine, code, &wanted);
}

static u32 better_code(struct klo_task *task, struct engine *engine, const struct closure *closure)
{
	struct wanted wanted = { .function = code_function(task, closure->code),
				 .ways = FROM_CLOSURE_CALL };
	struct module_code *code = *engine_find_module(engine, wanted.function->module->id);
	bool is_eager = debug_enabled("specialise");
	struct hot_pattern *pattern;

	if (closure->reserved >= (is_eager ? 2 : CONSTANT_CALLS)) {
		wanted.only = closure;
		return may_stall(task, engine) ? compile_again(task, engine, code, &wanted) : 0;
	}
	pattern = closure->code == wanted.function->code ? find_pattern(task, code, closure) : NULL;
	if (!pattern)
		return 0;
	if (!pattern->alias && pattern->nodes->size > 1 &&
	    (++pattern->batches >= PATTERN_BATCHES || is_eager) && may_stall(task, engine))
		compile_largest(task, engine, code, pattern);
	return pattern->alias;
}

void closure_is_hot(struct klo_task *task, struct closure *closure)
{
	struct engine *engine = *engine_slot(task);

	if (pthread_mutex_trylock(&engine->lock))
		return;
	note_batch(&engine->heat);
	closure->code = better_code(task, engine, closure) ?: closure->code;
	pthread_mutex_unlock(&engine->lock);
}
