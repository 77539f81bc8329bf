/* SPDX-License-Identifier: MIT */
/*
 * Who holds a share of what. A reference is owned, and then holds one share from its definition to
 * its last use; or it is borrowed, and lives on the share of something else: the caller's, a
 * slot's, or that of the owned value that it was read from.
 *
 * Private to user/ir/opt/count.
 */
#ifndef KLO_IR_OPT_COUNT_SHARES_H
#define KLO_IR_OPT_COUNT_SHARES_H

#include "ir/opt/opt.h"

/* How many reads take_apart() may add to one function. */
#define MOST_REPEATED_READS 64

/* A set of values with no order. */
struct value_set {
	ir_values members;
	u32 *place; /* by id: 1 + its index in @members */
};

struct shares {
	struct ir_function *fn;
	bool *is_owned; /* by id */
	struct ir_ins *
		*wholes; /* by id, of a borrowed phi: the owned value that it is part of, or NULL */
	u32 room;	 /* of the tables by id, which is more than there are values at first */
	ir_values *live_in; /* by block id; phis are not in their own block's */
	struct value_set live;
	bool *is_fresh;	  /* by id: likely to have just the one share */
	ir_values *users; /* by id, of those */
};

/* What an instruction is given. A jump's operands are those that it brings to phis. */
struct operands {
	const struct ir_ins *user;
	const struct ir_ins *phi;
	u32 index;
	struct ir_ins *value;
	bool is_taken; /* the user takes a share of it */
};

/* live.c */
struct operands operands_of(const struct ir_ins *user);
bool next_operand(const struct shares *s, struct operands *operands);

#define for_each_operand(operand, s, user) \
	for (struct operands operand = operands_of(user); next_operand(s, &operand);)

/* Fills in live_in, counting a use of each value as one of what @subject gives, if anything. */
void find_liveness(struct shares *s,
		   struct ir_ins *(*subject)(const struct shares *, struct ir_ins *));
/* Makes the live set what is live on the edges out of @block. */
void start_at_end(struct shares *s, const struct ir_block *block);

static inline bool is_live(const struct shares *s, const struct ir_ins *value)
{
	return s->live.place[value->id];
}

void make_live(struct shares *s, struct ir_ins *value);
void make_dead(struct shares *s, const struct ir_ins *value);

/* borrow.c */
/* Fills in is_owned. */
void choose_owners(struct shares *s);
/* The owned value that keeps @value, a reference or an address, alive; or NULL if none has to. */
struct ir_ins *holder_of(const struct shares *s, struct ir_ins *value);

/* cursor.c: fills in wholes, and lets those phis be borrowed. */
void borrow_cursors(struct shares *s);

/* take_apart.c */
/* Fills in is_fresh and users, and makes the members of such values owned where that pays. */
void take_apart(struct shares *s);
/* A read of a fresh @object whose layout it has in @block, unless it is null there; or NULL. */
const struct ir_ins *read_showing_layout(const struct shares *s, const struct ir_ins *object,
					 const struct ir_block *block);

static inline bool is_member(const struct ir_ins *ins)
{
	return (ins->op == IR_FIELD && ins->of.type) || ins->op == IR_CAPTURE;
}

static inline const struct klo_type *type_read(const struct ir_ins *read)
{
	return read->op == IR_FIELD ? read->of.type : read->of.function->captures;
}

static inline u32 variant_read(const struct ir_ins *read)
{
	return read->op == IR_FIELD ? read->imm >> 32 : 0;
}

static inline bool is_read(const struct ir_ins *value)
{
	return value->type == IR_REF && (ir_is(value, IR_READS) || value->op == IR_SLOT_LOAD);
}

#endif
