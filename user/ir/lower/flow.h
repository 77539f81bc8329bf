/* SPDX-License-Identifier: MIT */
/*
 * Where a module's closures and cells can go: which functions each call can reach, which cells can
 * be transferred, which of them a call can change, and which functions can run in a lock block.
 *
 * Private to user/ir/lower.
 */
#ifndef KLO_IR_LOWER_FLOW_H
#define KLO_IR_LOWER_FLOW_H

#include "base/arena.h"
#include "front/tree.h"

struct flow;

struct callees {
	u32 first;	  /* 1 + a function, or 0; flow_next_callee() gives the others */
	bool is_complete; /* no closure of another module, or of C, can be called there */
};

/* The time is all but linear in the size of @tree. */
struct flow *flow_analyze(struct arena *arena, const struct tree *tree,
			  const struct klo_type *const *types);

struct callees flow_callees(const struct flow *flow, const struct tree_node *call);
/* Those that @function is among. */
struct callees flow_callees_with(const struct flow *flow, u32 function);
/* 1 + the next function that is called where @function is, or 0. */
u32 flow_next_callee(const struct flow *flow, u32 function);

/* By the tree's index of a variable that is a cell. */
bool flow_may_be_shared(const struct flow *flow, u32 variable);
u8 flow_family(const struct flow *flow, u32 variable);

/* For ir_ins.spared. */
u16 flow_spared_families(const struct flow *flow, const struct tree_node *call);
bool flow_may_run_in_block(const struct flow *flow, u32 function);

#endif
