/* SPDX-License-Identifier: MIT */
/*
 * Loop versioning. An innermost loop that makes no calls gets a fast copy before it, behind guards:
 *
 *	again:	guards and what is invariant	-> slow, if a guard fails
 *		the fast loop, for one strip of rounds
 *	slow:	one round of the original, with all its checks
 *		poll				-> again
 *
 * The guards prove, for a whole strip, the checks that the copy leaves out. They raise nothing and
 * change nothing, so every error comes from the original, in the round in which it is due. And the
 * original's round copies what was shared, after which the guards hold.
 *
 * This comes after the counts, where a reference is an address and a read is a load.
 *
 * Private to user/ir/opt/loop.
 */
#ifndef KLO_IR_OPT_LOOP_VERSION_H
#define KLO_IR_OPT_LOOP_VERSION_H

#include "ir/opt/scalar/interval.h"
#include "ir/opt/loop/loop.h"

/* What becomes of one of the loop's instructions. */
struct fate {
	/* If it is the same in every round: the first instruction that has its value. */
	struct ir_ins *leader;
	struct ir_ins *hoisted; /* of a leader, among the guards */
	bool is_unique;		/* of a leader: a guard sees that nobody else has the object */
	bool is_proven;		/* it cannot fail */

	/* If it is a multiple of the counter plus an invariant: its range, if those have 32 bits. */
	bool is_linear;
	struct interval range;
	struct ir_ins *at_end[2]; /* in the strip's first round, and in its last */
};

/* The indexes from @root + @low to @root + @high must be below @length. */
struct index_limit {
	struct ir_ins *root, *length;
	s64 low, high;
};

/* A phi that steps towards an invariant bound, where a branch leaves the loop. */
struct counter {
	struct ir_ins *phi, *bound, *test;
	struct ir_ins *step; /* a constant, or else an invariant that is added */
	bool falls, includes_bound;
	bool tests_last; /* only the step follows the test */
};

struct fast_loop {
	struct ir_function *fn;
	struct loop loop;
	struct ir_block *latch;
	u32 entry;	    /* the index of the header's other predecessor */
	struct fate *fates; /* by id */
	u32 gain;	    /* about how many instructions a round saves */

	struct counter counter; /* no phi if there is none */
	VEC(struct index_limit) limits;
	struct ir_ins *poll;
	struct ir_ins *carried_load, *carried_store;

	/* While the guards are written */
	struct ir_builder b;
	struct ir_block *failed;
	ir_values guards, lengths;
	struct ir_ins *strip_end, *first_carried;
};

static inline struct fate *fate_of(const struct fast_loop *f, const struct ir_ins *ins)
{
	return &f->fates[ins->id];
}

/* The first value that is known to equal @value in every round, or NULL if it varies. */
static inline struct ir_ins *leader_of(const struct fast_loop *f, struct ir_ins *value)
{
	return loop_defines(&f->loop, value) ? fate_of(f, value)->leader : value;
}

/* An invariant as the guards have it, or a phi of the header as the strip begins. */
static inline struct ir_ins *hoisted(const struct fast_loop *f, struct ir_ins *value)
{
	return loop_defines(&f->loop, value) ? fate_of(f, leader_of(f, value) ?: value)->hoisted :
					       value;
}

static inline struct ir_ins *next_value(const struct fast_loop *f, const struct ir_ins *phi)
{
	return phi->args[!f->entry];
}

/* version.c */
void guard(struct fast_loop *f, enum ir_cond cond, struct ir_ins *x, struct ir_ins *y);
/* Of an array that the guards have. */
struct ir_ins *guarded_length(struct fast_loop *f, struct ir_ins *array);

/* invariant.c */
void find_invariants(struct fast_loop *f);
void hoist_invariants(struct fast_loop *f);
struct ir_ins *load_place(struct fast_loop *f, const struct ir_ins *access,
			  struct place_in_object place);

/* induction.c */
void find_counter(struct fast_loop *f);
/* Might a test keep @block from running just when its checks would fail? */
bool is_protected(const struct fast_loop *f, const struct ir_block *block);
/* Takes the constants that are added to *@value out of it, and returns their sum. */
s64 split_offset(struct ir_ins **value);
/* Writes the guards of the indexes, and returns the counter's first value beyond the strip. */
struct ir_ins *limit_strip(struct fast_loop *f);

/* carry.c */
void find_carried_element(struct fast_loop *f);
/* Gives the value of the carried load in the strip's first round. */
struct ir_ins *load_carried_element(struct fast_loop *f);

#endif
