/* SPDX-License-Identifier: MIT */
/*
 * The register allocator walks the blocks once, in order, knowing what each register holds. It
 * loads a value when a step needs it, and evicts the one that is wanted last. Where paths merge it
 * adopts what the most frequent path has, and at a loop's header what the loop uses most; the other
 * edges pay for the difference. So a cold block never costs a hot one anything.
 *
 * Private to user/jit/regalloc.
 */
#ifndef KLO_JIT_REGALLOC_ALLOCATE_H
#define KLO_JIT_REGALLOC_ALLOCATE_H

#include "jit/machine.h"

/* A distance from here up means: not before the innermost loop ends. */
#define FAR (1U << 28)

struct allocator {
	struct machine *m;
	struct node *node;
	u32 position;
	struct step **link; /* to the current step: where moves go */
	u32 next_call;	    /* an index in the hot calls */

	regset held, dirty;
	regset locked; /* not to be evicted: the current step uses them */
	struct value *holder[REGISTERS];
	/* The web that would like each register for its next member. */
	regset claimed;
	struct web *claimant[REGISTERS];

	value_list candidates;
};

static inline regset class_regs(const struct allocator *a, bool is_float)
{
	return a->m->target->allocatable & (is_float ? FLOAT_REGS : INT_REGS);
}

static inline regset free_regs(const struct allocator *a, bool is_float)
{
	return class_regs(a, is_float) & ~a->held;
}

static inline regset reg_bit(u8 reg)
{
	return reg < REGISTERS ? BIT(reg) : 0;
}

/* The first call that hot code makes after the current position, or NULL. */
static inline const struct step *next_call(const struct allocator *a)
{
	return a->next_call < a->m->hot_calls.count ? a->m->hot_calls.items[a->next_call] : NULL;
}

/* registers.c */
void hold(struct allocator *a, struct value *value, u8 reg, bool dirty);
void release(struct allocator *a, u8 reg);
/* To its next want after the current position. */
u32 distance_to_want(const struct allocator *a, const struct value *value);
/* Whether that want comes before a call would evict it. */
bool is_wanted_soon(const struct allocator *a, const struct value *value);
bool is_live(const struct allocator *a, const struct value *value, u32 position);
/* Where the next call takes it as an argument, or NO_REG. */
u8 next_call_reg(const struct allocator *a, const struct value *value);
/* The best of @choices, which are free and not none. Other things equal, it is of @liked. */
u8 choose_reg(struct allocator *a, struct value *value, regset choices, regset liked);
const struct assignment *save_assignment(struct allocator *a);

/* entry.c: sets the registers up for the start of the current block. */
void enter_node(struct allocator *a);

#endif
