/* SPDX-License-Identifier: MIT */
/*
 * The passes. Each takes a function that is analysed and resolved, and leaves it so. One that
 * returns a bool says whether it changed anything.
 */
#ifndef KLO_IR_OPT_OPT_H
#define KLO_IR_OPT_OPT_H

#include "ir/build.h"
#include "ir/pack.h"
#include "ir/pass.h"

struct ir_pass {
	struct pass_info info;
	bool (*run)(struct ir_function *fn);
};

/* pipeline.c. The table ends with a row that has no name. */
extern const struct ir_pass ir_passes[];
/* What is done once, before a body is packed. */
void ir_prepare(struct ir_function *fn);
/* Makes @fn fit for a back end. @optimized, unless NULL, is shown it just before expansion. */
void ir_optimize(struct ir_function *fn, FILE *optimized);

/* fold.c: what @ins can be replaced by; @ins itself, perhaps changed; or NULL if it is needless. */
struct ir_ins *ir_fold(struct ir_function *fn, struct ir_ins *ins);

enum truth {
	NEVER,
	ALWAYS,
	SOMETIMES
};

/* fold_test.c: simplifies the test of a COMPARE, SELECT, CHECK or BRANCH, and tries to decide it. */
enum truth ir_fold_test(struct ir_function *fn, struct ir_ins *ins);
/* As ir_fold(), for a test whose outcome is known. A BRANCH is left for ir_simplify() to remove. */
struct ir_ins *ir_decide(struct ir_function *fn, struct ir_ins *ins, enum truth truth);

/* fold_object.c: ir_fold(), for the operations of value_op_list.h and for calls. */
struct ir_ins *ir_fold_object(struct ir_function *fn, struct ir_ins *ins);
/* The function of @closure, if it is sure. */
const struct function *ir_closure_function(const struct ir_function *fn,
					   const struct ir_ins *closure);
/* Turns a CALL_CLOSURE into a call of the body of @function. */
void ir_call_directly(struct ir_ins *call, const struct function *function, bool takes_closure);

/* alias.c: slots fall into classes that cannot alias. */
#define IR_SLOT_CLASSES (3 * (1 + IR_CELL_FAMILIES))
u32 ir_slot_class(const struct ir_ins *access);
/* The length of what a slot holds is in a class of its own, which most changes leave alone. */
u32 ir_length_class(const struct ir_ins *access);
/* A bit for each class in which @ins may replace or change what a slot holds. */
u32 ir_clobbered_classes(const struct ir_ins *ins);
/* Those of cells that are never shared which nothing changes in a loop, or with no @header in @fn. */
u32 ir_untouched_classes(const struct ir_function *fn, const struct ir_block *header);
/* The object or the address that @address points into, or NULL if it is none such. */
struct ir_ins *ir_address_parent(const struct ir_ins *address);

/* A word or less at @object + @offset, plus @index elements. */
struct place_in_object {
	struct ir_ins *object, *index;
	s64 offset;
};

/* These two are of a read, or of an operation on a slot. */
struct place_in_object ir_place_of(const struct ir_ins *access);
u32 ir_element_shift(const struct ir_ins *access);
/* Whether @value is the new array of a `[element; length]`. */
bool ir_is_repeat(const struct ir_ins *value);

/* number.c: one sweep of folding and value numbering. True if another may gain more. */
bool ir_number_values(struct ir_function *fn);
/* clean.c: all that, and then dead code, needless phis and needless jumps go. */
void ir_simplify(struct ir_function *fn);
/* Ends @block with a jump to its successor @index alone. */
void ir_keep_only_edge(struct ir_block *block, u32 index);

/* promote.c: variables in the frame, and cells that do not escape, become SSA values. */
bool ir_promote(struct ir_function *fn);

/* inline.c */
void ir_weigh(const struct ir_function *fn, struct ir_body *body);
/* One level of calls, for at most the function's growth_budget, which it deducts. */
bool ir_inline(struct ir_function *fn);
/* Would a call of @callee, where @call is, be inlined? */
bool ir_worth_inlining(const struct ir_function *fn, const struct ir_ins *call,
		       const struct function *callee);

/* devirtualise.c: a call of a closure that can reach one function alone calls it directly. */
bool ir_devirtualise(struct ir_function *fn);
/* Other calls test their closure for the few functions that it is likely to be. */
bool ir_devirtualise_speculatively(struct ir_function *fn);

/* osr.c: both remove the OSR points that would gain nothing. The second gives the rest their tests. */
bool ir_prune_osr_points(struct ir_function *fn);
bool ir_insert_osr_tests(struct ir_function *fn);

/* result.c: gives the function and its calls the convention of ir_body.returns_parts. */
bool ir_pass_results_in_parts(struct ir_function *fn);
/* split.c */
bool ir_split_records(struct ir_function *fn);

/* unroll.c: deducts the growth from the function's growth_budget. */
bool ir_unroll_loops(struct ir_function *fn);

/* duplicate.c: copying parts of the graph. The regions of one round are equal or disjoint. */
struct ir_duplicator;
struct ir_duplicator *ir_duplicator_new(struct ir_function *fn);
/* Sends the edge from @pred to @blocks[0], the only way into @blocks, to a copy of them all. */
void ir_duplicate(struct ir_duplicator *d, struct ir_block *pred, struct ir_block *const *blocks,
		  u32 count);
/* In the latest copy. */
struct ir_ins *ir_copy_of(const struct ir_duplicator *d, const struct ir_ins *original);
/* Restores SSA form, if anything was copied. The second also simplifies. */
bool ir_duplicator_mend(struct ir_duplicator *d);
bool ir_duplicator_finish(struct ir_duplicator *d);

/* thread.c: a path on which a branch is already decided goes past it. */
bool ir_thread_jumps(struct ir_function *fn);
/* peel.c: a loop's first round is set before it, so that the rest need not repeat what is invariant. */
bool ir_peel_loops(struct ir_function *fn);
/* cache.c */
bool ir_cache_cells(struct ir_function *fn);
/* range.c: drops the checks that intervals prove needless, and lowers division by constants. */
bool ir_use_ranges(struct ir_function *fn);
/* if_convert.c: small two-way choices lose their branch. */
bool ir_convert_ifs(struct ir_function *fn);
/* The same once the counts are there, for choices between borrowed references. */
bool ir_choose_references(struct ir_function *fn);

/* tally.c: only for a body as it was lowered. */
void ir_open_tallies(struct ir_function *fn);

/* append.c */
bool ir_append_in_place(struct ir_function *fn);
/* sink.c */
bool ir_sink_allocations(struct ir_function *fn);

/* poll.c */
bool ir_insert_polls(struct ir_function *fn);
/* doomed.c: a locked cell stays alive on paths that can only end in an error. */
bool ir_keep_locked_cells(struct ir_function *fn);
/* own.c: adds the counts and the roots. */
bool ir_count_shares(struct ir_function *fn);
/* unique.c: after that, drops the tests of values that are known to be unique. */
bool ir_prove_unique(struct ir_function *fn);
/* unique_slot.c: and those of slots that have just been made so. */
bool ir_reuse_unique_slots(struct ir_function *fn);
/* version.c: then a loop gets a copy that guards make free of checks and of polls. */
bool ir_version_loops(struct ir_function *fn);

#endif
