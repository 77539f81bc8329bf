// SPDX-License-Identifier: MIT
/*
 * Compiling a hot loop again, while it runs, for the closures that it calls. Where those are small,
 * the code is for their pattern and serves every later run of the loop. A very long run gets code of
 * its own, in which all that the loop leaves alone is constant.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "base/debug.h"
#include "jit/engine/state.h"
#include "sync/block.h"

#define FEWEST_ROUNDS 512
#define PATTERN_OFFERS 8
#define HEAVIEST_PATTERN 160
#define CONSTANT_ROUNDS (1 << 18)
#define CONSTANT_ROUNDS_OVER_PATTERN (1 << 22)
#define MOST_CONSTANT_LOOPS 256 /* for each module */
/* A slower loop has little to gain, and may be waiting for messages. */
#define SLOWEST_ROUND_NS 50

struct loop_heat {
	struct loop_heat *next;
	u64 body;
	u64 position, rounds_left, time; /* at its last offer */
};

struct constant_loop {
	struct constant_loop *next;
	u32 alias;
};

void hot_loops_free(struct module_code *code)
{
	for (struct loop_heat *heat = code->loops, *next; heat; heat = next) {
		next = heat->next;
		free(heat);
	}
	for (struct constant_loop *loop = code->constant_loops, *next; loop; loop = next) {
		next = loop->next;
		free(loop);
	}
}

/* Whether the process has done next to nothing else since the loop's last offer. */
static bool is_racing(struct module_code *code, const struct osr_request *offer)
{
	struct loop_heat *heat = code->loops, last;
	u64 rounds = OSR_INTERVAL;

	while (heat && heat->body != offer->body)
		heat = heat->next;
	if (!heat) {
		heat = calloc(1, sizeof(*heat));
		if (!heat)
			return false;
		heat->next = code->loops;
		code->loops = heat;
	}
	last = *heat;
	*heat = (struct loop_heat){ last.next, offer->body, offer->position, offer->expected_rounds,
				    monotonic_ns() };
	if (offer->position - last.position != OSR_INTERVAL)
		rounds = min(rounds, last.rounds_left + OSR_FIRST_ROUND);
	return heat->time - last.time <= rounds * SLOWEST_ROUND_NS;
}

/* Larger trees, and those that gain from constants, are as fast behind one call. */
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
	return nodes->size > 1 && weight <= HEAVIEST_PATTERN;
}

static u32 compile_loop(struct klo_task *task, struct engine *engine, struct module_code *code,
			const struct osr_request *offer, const struct closure_pattern *pattern)
{
	struct wanted wanted = {
		.function = offer->function, .pattern = pattern, .osr = offer, .ways = FROM_OSR
	};

	return hot_new_alias(task, engine, code, offer->function,
			     hot_compile(task, engine, code, &wanted));
}

static const u32 *for_this_run(struct klo_task *task, struct engine *engine,
			       struct module_code *code, const struct osr_request *offer)
{
	struct constant_loop *loop = malloc(sizeof(*loop));

	if (!loop)
		return NULL;
	*loop = (struct constant_loop){ code->constant_loops,
					compile_loop(task, engine, code, offer, NULL) };
	code->constant_loops = loop;
	code->constant_loop_count++;
	return loop->alias ? &loop->alias : NULL;
}

static const u32 *take_offer(struct klo_task *task, struct engine *engine,
			     const struct osr_request *offer, bool is_eager)
{
	struct module_code *code = *engine_find_module(engine, offer->function->module->id);
	bool may_stall = !block_depth(task) &&
			 (is_eager ||
			  (is_racing(code, offer) && hot_has_time(&engine->heat, monotonic_ns())));
	struct closure_pattern nodes[PATTERN_NODES];
	struct hot_pattern *pattern;

	pattern_of_loop(task, offer, nodes);
	pattern = is_light(nodes) && !debug_enabled("no-lp") ? hot_find_pattern(code, nodes) : NULL;
	if (may_stall && !debug_enabled("no-lc") &&
	    code->constant_loop_count < MOST_CONSTANT_LOOPS &&
	    (is_eager ? offer->body % 2 || !pattern :
			offer->expected_rounds >=
				(pattern ? CONSTANT_ROUNDS_OVER_PATTERN : CONSTANT_ROUNDS)))
		return for_this_run(task, engine, code, offer);
	if (!pattern)
		return NULL;
	if (!pattern->alias && may_stall && (++pattern->batches >= PATTERN_OFFERS || is_eager))
		pattern->alias = compile_loop(task, engine, code, offer, pattern->nodes);
	return pattern->alias ? &pattern->alias : NULL;
}

const u32 *loop_is_hot(struct klo_task *task, const struct osr_request *offer)
{
	struct engine *engine = *engine_slot(task);
	bool is_eager = debug_enabled("specialise");
	const u32 *way_in;

	if ((offer->expected_rounds < FEWEST_ROUNDS && !is_eager) ||
	    pthread_mutex_trylock(&engine->lock))
		return NULL;
	way_in = take_offer(task, engine, offer, is_eager);
	pthread_mutex_unlock(&engine->lock);
	return way_in;
}
