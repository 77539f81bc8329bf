// SPDX-License-Identifier: MIT
/* The order of the passes. */
#include "base/debug.h"
#include "ir/expand/expand.h"
#include "ir/opt/opt.h"

/* Each round of inlining goes over the whole function. A small one may have many more. */
#define INLINE_ROUNDS 12
#define FREE_INLINING_WORK 20000
#define THREAD_ROUNDS 3
#define INLINE_BUDGET 2000

struct pipeline {
	struct ir_function *fn;
	bool verifies;
	const char *problem;
};

static bool check(struct pipeline *p, const char *pass, bool changed)
{
	const char *problem = p->verifies && changed ? ir_verify(p->fn) : NULL;

	if (problem)
		p->problem = arena_printf(p->fn->arena, "after %s, %s", pass, problem);
	if (changed && debug_enabled("dump-ir")) {
		fprintf(stderr, "; after %s\n", pass);
		ir_print(p->fn, stderr);
	}
	return changed;
}

#define RUN(p, pass, ...) check(p, #pass, !(p)->problem && pass((p)->fn, ##__VA_ARGS__))

void ir_prepare(struct ir_function *fn)
{
	ir_analyze(fn);
	if (!ir_promote(fn))
		ir_simplify(fn);
	ir_open_tallies(fn);
}

/* Inlining shows which closures are called, and which closures and cells need not exist. */
static void flatten(struct pipeline *p)
{
	s64 budget = INLINE_BUDGET + p->fn->value_count;
	s64 work = FREE_INLINING_WORK + (s64)INLINE_ROUNDS * p->fn->value_count;
	bool guessed = false;

	for (; work > 0; work -= p->fn->value_count) {
		if (RUN(p, ir_inline, &budget) || RUN(p, ir_unroll_loops, &budget)) {
			RUN(p, ir_promote);
			continue;
		}
		if (budget <= 0)
			return;
		if (RUN(p, ir_guess_callees, true))
			continue;
		if (RUN(p, ir_weed_loop_offers, false)) {
			RUN(p, ir_promote);
			continue;
		}
		if (guessed || !RUN(p, ir_guess_callees, false))
			return;
		guessed = true;
	}
}

static void improve(struct pipeline *p)
{
	RUN(p, ir_split_records);
	RUN(p, ir_keep_locked_cells);
	for (u32 round = 0; round < THREAD_ROUNDS && RUN(p, ir_thread_jumps); round++)
		;
	RUN(p, ir_append_in_place);
	RUN(p, ir_peel_loops);
	RUN(p, ir_cache_cells);
	RUN(p, ir_use_ranges);
	RUN(p, ir_make_selects);
	RUN(p, ir_sink_allocations);
}

const char *ir_optimize(struct ir_function *fn, FILE *optimized)
{
	struct pipeline p = { fn, debug_enabled("verify-ir"), NULL };
	bool improves = !debug_enabled("no-opt");

	ir_simplify(fn);
	check(&p, "lowering", true);
	if (improves)
		flatten(&p);
	RUN(&p, ir_weed_loop_offers, true);
	RUN(&p, ir_pass_results_in_parts);
	if (improves)
		improve(&p);
	RUN(&p, ir_keep_locked_cells);
	RUN(&p, ir_insert_polls);
	RUN(&p, ir_count_shares);
	RUN(&p, ir_prove_unique);
	RUN(&p, ir_reuse_unique_slots);
	if (!debug_enabled("no-opt"))
		RUN(&p, ir_make_fast_loops);
	if (optimized)
		ir_print(fn, optimized);
	RUN(&p, ir_expand);
	return p.problem;
}
