// SPDX-License-Identifier: MIT
/* The table of the optimiser's passes, and the order in which they run. */
#include "ir/expand/expand.h"
#include "ir/opt/opt.h"

/* Each round of inlining goes over the whole function. A small one may have many more. */
#define INLINE_ROUNDS 12
#define FREE_INLINING_WORK 20000
/* Inlining and unrolling may add this much weight, and as much again as the function has. */
#define GROWTH_BUDGET 2000

enum flattening_pass {
	INLINE,
	UNROLL,
	PROMOTE,
	DEVIRTUALISE,
	PRUNE_OSR,
	SPECULATE,
	FLATTENING_PASSES,
};

const struct ir_pass ir_passes[] = {
	/* flatten() repeats these for as long as one of them uncovers work for another. */
	[INLINE] = { OPTIONAL_PASS("inline"), ir_inline },
	[UNROLL] = { OPTIONAL_PASS("unroll"), ir_unroll_loops },
	[PROMOTE] = { OPTIONAL_PASS("promote"), ir_promote },
	[DEVIRTUALISE] = { OPTIONAL_PASS("devirtualise"), ir_devirtualise },
	[PRUNE_OSR] = { OPTIONAL_PASS("prune-osr"), ir_prune_osr_points },
	[SPECULATE] = { OPTIONAL_PASS("speculate"), ir_devirtualise_speculatively },

	/* The rest run once each, in this order. At first objects are values, with no counts. */
	{ REQUIRED_PASS("osr-tests"), ir_insert_osr_tests },
	{ REQUIRED_PASS("result"), ir_pass_results_in_parts },
	{ OPTIONAL_PASS("split"), ir_split_records },
	{ REQUIRED_PASS("keep-locked"), ir_keep_locked_cells },
	{ OPTIONAL_PASS("thread"), ir_thread_jumps },
	{ OPTIONAL_PASS("append"), ir_append_in_place },
	{ OPTIONAL_PASS("peel"), ir_peel_loops },
	{ OPTIONAL_PASS("cache"), ir_cache_cells },
	{ OPTIONAL_PASS("range"), ir_use_ranges },
	{ OPTIONAL_PASS("if-convert"), ir_convert_ifs },
	{ OPTIONAL_PASS("sink"), ir_sink_allocations },
	{ REQUIRED_PASS("keep-locked"), ir_keep_locked_cells },
	{ REQUIRED_PASS("poll"), ir_insert_polls },

	/* From here on a reference is an address, and each pass must keep the counts right. */
	{ REQUIRED_PASS("count"), ir_count_shares },
	{ REQUIRED_PASS("unique"), ir_prove_unique },
	{ OPTIONAL_PASS("unique-slot"), ir_reuse_unique_slots },
	{ OPTIONAL_PASS("version"), ir_version_loops },
	{ OPTIONAL_PASS("choose"), ir_choose_references },

	/* Steps within other passes, which ask pass_step_is_on(). */
	{ OPTIONAL_PASS("tally"), NULL },
	{ OPTIONAL_PASS("number-loads"), NULL },
	{ OPTIONAL_PASS("range-order"), NULL },
	{ OPTIONAL_PASS("divide"), NULL },
	{ OPTIONAL_PASS("cursor"), NULL },
	{ OPTIONAL_PASS("take-apart"), NULL },
	{ OPTIONAL_PASS("rebuild"), NULL },
	{ OPTIONAL_PASS("carry"), NULL },

	/* The degrees of specialisation; see jit/engine/specialise.c. */
	{ OPTIONAL_PASS("by-pattern"), NULL },
	{ OPTIONAL_PASS("by-value"), NULL },
	{}
};

static bool run(struct ir_function *fn, u32 index)
{
	const struct ir_pass *pass = &ir_passes[index];

	if (fn->problem || !pass_is_on(&pass->info) || !pass->run(fn))
		return false;
	pass_check(fn, pass->info.name);
	return true;
}

void ir_prepare(struct ir_function *fn)
{
	ir_analyze(fn);
	if (!ir_promote(fn))
		ir_simplify(fn);
	if (pass_step_is_on("tally"))
		ir_open_tallies(fn);
}

/* Inlining shows which closures are called, and which closures and cells need not exist. */
static void flatten(struct ir_function *fn)
{
	s64 work = FREE_INLINING_WORK + (s64)INLINE_ROUNDS * fn->value_count;
	bool has_speculated = false;

	fn->growth_budget = GROWTH_BUDGET + fn->value_count;
	for (; work > 0; work -= fn->value_count) {
		if (run(fn, INLINE) || run(fn, UNROLL)) {
			run(fn, PROMOTE);
			continue;
		}
		if (fn->growth_budget <= 0)
			return;
		if (run(fn, DEVIRTUALISE))
			continue;
		if (run(fn, PRUNE_OSR)) {
			run(fn, PROMOTE);
			continue;
		}
		if (has_speculated || !run(fn, SPECULATE))
			return;
		has_speculated = true;
	}
}

void ir_optimize(struct ir_function *fn, FILE *optimized)
{
	ir_simplify(fn);
	pass_check(fn, "lowering");
	flatten(fn);
	for (u32 i = FLATTENING_PASSES; ir_passes[i].run; i++)
		run(fn, i);
	if (optimized)
		ir_print(fn, optimized);
	if (fn->problem)
		return;
	ir_expand(fn);
	pass_check(fn, "expand");
}
