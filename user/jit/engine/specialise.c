// SPDX-License-Identifier: MIT
/*
 * When to specialise: to compile a hot closure or a hot loop again, for the closures that it calls.
 *
 * Code is specialised in one of two degrees. By pattern, it knows which function each of those
 * closures has, and serves every closure or run of the loop that has the same pattern. By value, it
 * has the very captures or operands as constants, and serves that one closure or that one run.
 * Either has an alias in the code table, and is called through that as a closure is.
 *
 * Counts decide everything, so a program is compiled alike on a busy machine and on an idle one.
 * Their unit is a call of a closure that calls its captures, or a round of a loop that has an OSR
 * point. Machine code counts them in task->busy_calls, and reports a sample now and then.
 *
 * Compiling stalls the task, so it must not happen while anyone waits for that task's answer.
 * Machine code therefore clears busy_calls whenever the task communicates (see ir_end_busy_period()),
 * and nothing is compiled until the count is high again. may_compile() is the only gate. A real-time
 * task takes no samples at all.
 */
#include <stdlib.h>
#include <string.h>

#include "base/debug.h"
#include "heap/attendant.h"
#include "ir/pass.h"
#include "jit/engine/state.h"
#include "sync/block.h"

/* So many calls take about as long as a compilation, which thus does not dwarf the work at hand. */
#define BUSY_CALLS (1 << 16)

/* A pattern is compiled when all that have it have been called so often. */
#define PATTERN_CALLS (1 << 13)
/* A closure is compiled by value when it has been called so often. */
#define VALUE_CALLS (1 << 16)
/* So is a run of a loop that has so many rounds left; and so many, if a pattern would serve it. */
#define VALUE_ROUNDS (3 << 16)
#define VALUE_ROUNDS_OVER_PATTERN (1 << 22)
/* With fewer rounds left, entering a loop's copy would cost more than it saves. */
#define FEWEST_ROUNDS 512
/* A loop's closures that weigh more than this in all are as fast behind one call. */
#define HEAVIEST_LOOP_PATTERN 160

/*
 * A process may make FREE_BYTES of specialised code, and one more byte for each CALLS_PER_BYTE that
 * it has counted. That keeps compiling to a few percent of the time spent in code that could gain.
 */
#define FREE_BYTES (16 << 10)
#define CALLS_PER_BYTE 1024

/* For each module. Compiling by value stops early enough to leave room for every pattern. */
#define MOST_PATTERNS 256
#define MOST_COMPILATIONS 1024

/* A tree that is too large for one pattern is compiled ahead in at most so many pieces. */
#define MOST_ROOTS_AHEAD 64

#define SAMPLING_JITTER 17

struct hot_pattern {
	struct hot_pattern *next;
	u32 calls; /* towards PATTERN_CALLS */
	u32 alias; /* 0 until it is compiled */
	struct closure_pattern nodes[];
};

/* A closure or a loop that a sample has found hot. Whoever uses one holds the engine's lock. */
struct candidate {
	struct klo_task *task;
	struct engine *engine;
	struct module_code *code;
	struct wanted wanted; /* how to compile it by value */
	bool is_forced;	      /* counts are not to hold it back */
};

static bool may_compile(const struct candidate *c, u32 most_compilations)
{
	if (block_depth(c->task) || c->code->specialisations >= most_compilations)
		return false;
	return c->is_forced ||
	       (c->task->busy_calls >= BUSY_CALLS &&
		c->engine->specialised_bytes <= FREE_BYTES + c->engine->calls / CALLS_PER_BYTE);
}

/* Returns the new code's alias, or 0. The general code still serves, so a failure is no error. */
static u32 compile(const struct candidate *c, struct wanted wanted)
{
	u32 alias;

	c->code->specialisations++;
	if (!engine_compile(c->task, c->engine, &wanted, 1)) {
		task_error_clear(c->task);
		return 0;
	}
	c->engine->specialised_bytes += jit_unit_size(c->code->units->unit);
	if (!code_alias(c->task, wanted.function, &alias) ||
	    !engine_set_alias(c->engine, c->code, ANY_CALL, alias, wanted.for_closure_call))
		return 0;
	return alias;
}

static u32 by_value(const struct candidate *c)
{
	if (!pass_step_is_on("by-value") || !may_compile(c, MOST_COMPILATIONS - MOST_PATTERNS))
		return 0;
	return compile(c, c->wanted);
}

/* Returns NULL if the pattern says nothing, or there is no room for a new one. */
static struct hot_pattern *find_pattern(struct module_code *code,
					const struct closure_pattern *nodes)
{
	size_t bytes = nodes->size * sizeof(*nodes);
	struct hot_pattern *pattern;
	u32 count = 0;

	if (nodes->size == 1 || !pass_step_is_on("by-pattern"))
		return NULL;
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

/*
 * The inner closures of a tree grow hot together with its root, whose code will contain theirs. So
 * the largest pattern that is nearly hot is compiled first, and the others start counting again.
 */
static struct hot_pattern *largest_hot_tree(struct module_code *code, struct hot_pattern *largest)
{
	for (struct hot_pattern *other = code->patterns; other; other = other->next) {
		if (pattern_is_of_loop(other->nodes))
			continue;
		if (other->calls >= PATTERN_CALLS / 2 && other->nodes->size > largest->nodes->size)
			largest = other;
		other->calls = 0;
	}
	return largest;
}

/* Adds @calls to @pattern, which may be NULL, and returns the alias of its code, or 0. */
static u32 by_pattern(const struct candidate *c, struct hot_pattern *pattern, u32 calls)
{
	struct wanted wanted = { .ways = c->wanted.ways, .osr = c->wanted.osr };
	struct hot_pattern *chosen;

	if (!pattern || pattern->alias)
		return pattern ? pattern->alias : 0;
	pattern->calls = min(pattern->calls + calls, (u32)PATTERN_CALLS);
	if ((pattern->calls < PATTERN_CALLS && !c->is_forced) || !may_compile(c, MOST_COMPILATIONS))
		return 0;
	chosen = wanted.osr || c->is_forced ? pattern : largest_hot_tree(c->code, pattern);
	wanted.function = chosen->nodes->function;
	wanted.pattern = chosen->nodes;
	chosen->calls = 0;
	chosen->alias = compile(c, wanted);
	return pattern->alias;
}

static struct candidate candidate_of(struct klo_task *task, struct wanted wanted)
{
	struct engine *engine = *engine_slot(task);

	return (struct candidate){ task, engine,
				   *engine_find_module(engine, wanted.function->module->id), wanted,
				   debug_enabled("specialise") };
}

static struct candidate closure_candidate(struct klo_task *task, const struct closure *closure)
{
	u32 code = load_acquire(&closure->code); /* pairs with give_alias() */

	return candidate_of(task, (struct wanted){ .function = code_function(task, code),
						   .only = closure,
						   .ways = FROM_CLOSURE_CALL });
}

static void give_alias(struct closure *closure, u32 alias)
{
	if (alias) /* pairs with each load of the code, on which that of its table's entry depends */
		store_release(&closure->code, alias);
}

/*
 * All the closures that have one alias have one pattern, whichever process gave it to them. So an
 * alias of another process's, which leads to the general code here, can lead to this one's code for
 * the pattern instead.
 */
static void closure_by_pattern(const struct candidate *c, struct closure *closure, u32 calls)
{
	u32 present = load_acquire(&closure->code); /* pairs with give_alias() */
	u32 general = c->wanted.function->code, alias;
	const void *address = jit_get_code(c->engine->jit, ANY_CALL, present);
	struct closure_pattern nodes[PATTERN_NODES];

	if (address && address != jit_get_code(c->engine->jit, ANY_CALL, general))
		return;
	pattern_of_closure(c->task, closure, nodes);
	alias = by_pattern(c, find_pattern(c->code, nodes), calls);
	if (present == general)
		give_alias(closure, alias);
	else if (alias)
		engine_set_alias(c->engine, c->code, ANY_CALL, present,
				 jit_get_code(c->engine->jit, ANY_CALL, alias));
}

/*
 * Other tasks read a shared closure's cache line, so it keeps no count and is never compiled by
 * value. A private one's first sample adds nothing to its pattern, since one that is called only a
 * few times is sampled now and then too, and would be gone before it could take any new code.
 */
static void sample_closure(const struct candidate *c, struct closure *closure)
{
	u32 earlier, alias = 0;

	if (object_count(closure) < 0)
		return closure_by_pattern(c, closure, SAMPLED_CALLS);
	earlier = closure->calls;
	closure->calls = min(earlier + SAMPLED_CALLS, (u32)VALUE_CALLS);
	if (closure->calls == VALUE_CALLS || (c->is_forced && earlier))
		alias = by_value(c);
	if (alias)
		give_alias(closure, alias);
	else
		closure_by_pattern(c, closure, earlier ? SAMPLED_CALLS : 0);
}

void specialise_closure(struct klo_task *task, struct closure *closure)
{
	struct engine *engine = *engine_slot(task);
	struct candidate c;

	/* Gaps of varying length keep a loop's rhythm from always showing the same closure. */
	task->busy_calls += task->busy_calls / SAMPLED_CALLS % SAMPLING_JITTER;
	if (task_is_real_time(task) || pthread_mutex_trylock(&engine->lock))
		return;
	engine->calls += SAMPLED_CALLS;
	c = closure_candidate(task, closure);
	sample_closure(&c, closure);
	pthread_mutex_unlock(&engine->lock);
}

static bool is_light(const struct closure_pattern *nodes)
{
	u32 weight = 0;

	if (ir_body_of(nodes->function->module, nodes->capture)->hides_closures)
		return false;
	for (u32 i = 1; i < nodes->size; i++) {
		const struct function *function = nodes[i].function;
		const struct ir_body *body = ir_body_of(function->module, function->index);

		/* The closure that the loop is in is not called by it. */
		if (i == 1 && !nodes[i].capture && ir_takes_closure(nodes->function))
			continue;
		if (body->wants_constants)
			return false;
		weight += body->weight;
	}
	return weight <= HEAVIEST_LOOP_PATTERN;
}

static u32 sample_loop(const struct candidate *c, const struct osr_request *request, u32 rounds)
{
	struct closure_pattern nodes[PATTERN_NODES];
	struct hot_pattern *pattern;
	bool is_long;

	pattern_of_loop(c->task, request, nodes);
	pattern = is_light(nodes) ? find_pattern(c->code, nodes) : NULL;
	/* Forcing takes every other loop by value, so that tests meet both degrees. */
	if (c->is_forced)
		is_long = !pattern || request->body % 2;
	else
		is_long = request->expected_rounds >=
			  (pattern ? VALUE_ROUNDS_OVER_PATTERN : VALUE_ROUNDS);
	/* A pattern's code never leaves the loop, so a long run does not settle for it too soon. */
	if (is_long && !c->is_forced && c->task->busy_calls < BUSY_CALLS)
		return 0;
	return (is_long ? by_value(c) : 0) ?: by_pattern(c, pattern, rounds);
}

u32 specialise_loop(struct klo_task *task, const struct osr_request *request)
{
	u32 rounds = min((u64)request->expected_rounds, (u64)OSR_INTERVAL), alias;
	struct engine *engine = *engine_slot(task);
	struct candidate c;

	if ((rounds < FEWEST_ROUNDS && !debug_enabled("specialise")) || task_is_real_time(task) ||
	    pthread_mutex_trylock(&engine->lock))
		return 0;
	engine->calls += rounds;
	c = candidate_of(
		task,
		(struct wanted){ .function = request->function, .osr = request, .ways = FROM_OSR });
	alias = sample_loop(&c, request, rounds);
	pthread_mutex_unlock(&engine->lock);
	task->busy_calls += rounds;
	return alias;
}

/* Only such a function of @module counts its calls, and gains from being specialised. */
static bool calls_captures(const struct function *function, const struct module *module)
{
	return function->module == module && ir_body_of(module, function->index)->calls_captures;
}

/* The closures of a tree that will be called, and not inlined into the code of another. */
struct tree_roots {
	struct closure *closures[MOST_ROOTS_AHEAD];
	u32 count;
};

/* Adds the closures under @closure that @known leaves out: with no pattern, all that it captured. */
static void add_roots(struct klo_task *task, struct tree_roots *roots,
		      const struct closure *closure, const struct closure_pattern *known)
{
	const struct function *function = code_function(task, closure->code);
	const struct type_variant *captures = function->captures->variants;

	for (u32 i = 0; i < captures->member_count; i++) {
		const struct closure_pattern *inner = known ? pattern_of_capture(known, i) : NULL;
		struct closure *captured = (struct closure *)closure->captures[i];

		if (captures->members[i].kind != KLO_KIND_CLOSURE ||
		    !calls_captures(code_function(task, captured->code), function->module))
			continue;
		if (inner)
			add_roots(task, roots, captured, inner);
		else if (roots->count < MOST_ROOTS_AHEAD)
			roots->closures[roots->count++] = captured;
	}
}

void specialise_ahead(struct klo_task *task, struct closure *closure)
{
	const struct function *function = code_function(task, closure->code);
	struct engine *engine = *engine_slot(task);
	struct tree_roots roots = { { closure }, 1 };

	if (!calls_captures(function, function->module))
		return;
	/* A call from C runs the general code of @closure, which calls each of its captures. */
	add_roots(task, &roots, closure, NULL);
	pthread_mutex_lock(&engine->lock);
	for (u32 i = 0; i < roots.count; i++) {
		struct candidate c = closure_candidate(task, roots.closures[i]);
		struct closure_pattern nodes[PATTERN_NODES];

		c.is_forced = true;
		closure_by_pattern(&c, roots.closures[i], 0);
		pattern_of_closure(task, roots.closures[i], nodes);
		add_roots(task, &roots, roots.closures[i], nodes);
	}
	pthread_mutex_unlock(&engine->lock);
}

void specialise_forget(struct module_code *code)
{
	while (code->patterns) {
		struct hot_pattern *pattern = code->patterns;

		code->patterns = pattern->next;
		free(pattern);
	}
}
