/* SPDX-License-Identifier: MIT */
/* What the body of a `try` and the copy of a hot loop have in common. Private to user/ir/lower. */
#ifndef KLO_IR_LOWER_OUTLINE_H
#define KLO_IR_LOWER_OUTLINE_H

#include "ir/lower/lower.h"

/* How an outlined body ended, when not by an error. */
enum outcome {
	OUTCOME_NOT_RUN,
	OUTCOME_VALUE,
	OUTCOME_RETURN,
	OUTCOME_JUMP, /* plus twice the number of loops between, plus 1 for a continue */
};

/* A variable of the caller's that the body has moved into its own frame, until it leaves. */
struct loan {
	struct spot outside, own;
};

/* Where an outlined body tells its caller how it ended. */
struct outline {
	struct spot outcome, returned;
	VEC(u32) jumps; /* the outcomes that it may have, from OUTCOME_RETURN up */
	VEC(struct loan) loans;
};

struct outer_local {
	const struct tree_node *node;
	struct variable outside;
	bool is_changed;
};

typedef VEC(struct outer_local) outer_locals;

/* Those that @node mentions, of the locals that are bound now. */
outer_locals outline_find_locals(struct lowering *l, const struct tree_node *node);
/* The two bodies share the table of locals, so the outer one's entries are put back afterwards. */
struct lowering outline_lowering(const struct lowering *outer, struct outline *outline);
void outline_restore(struct lowering *l, const outer_locals *used);

/* Each takes the next parameters. */
void outline_take_value(struct lowering *l, u32 index, struct ir_value like);
struct spot outline_take_spot(struct lowering *l, struct spot like);

void outline_leave(struct lowering *l, u32 outcome);
/* In the caller: goes on where the outcome is none of the body's jumps. */
void outline_follow_jumps(struct lowering *l, const struct outline *outline, struct ir_ins *outcome,
			  const struct spot *returned);

#endif
