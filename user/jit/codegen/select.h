/* SPDX-License-Identifier: MIT */
/*
 * What a target's instruction selection works with. Instructions are met last to first, and one
 * gets a step only if it must run or a later step uses its value. So to fold an instruction into
 * its user is simply to use its operands instead.
 *
 * Private to user/jit.
 */
#ifndef KLO_JIT_CODEGEN_SELECT_H
#define KLO_JIT_CODEGEN_SELECT_H

#include "jit/machine.h"

struct selector {
	struct machine *m;
	struct node *node;
	struct step *step; /* being made */
};

struct address {
	const struct ir_ins *base, *index;
	s64 offset;
	u8 scale;
};

/* The step starts as a copy of the instruction, with no operands. These add them in order. */
void use_register(struct selector *s, const struct ir_ins *value);
/* A register or a slot. A float constant may also be left INLINE. */
void use_either(struct selector *s, const struct ir_ins *value);
void use_inline(struct selector *s, const struct ir_ins *value);
void use_constant(struct selector *s, enum ir_type type, s64 bits, enum need need);
/* An operand that is IN_MEMORY. */
void use_memory(struct selector *s);
/* The last operands. A frame address as the base is left INLINE. */
void use_address(struct selector *s, const struct address *address);
/* Makes the step a call of a C function of the instruction's operands. */
void select_c_call(struct selector *s, const void *function);

/* Whether @value is an @op that only the instruction being selected, in the same block, needs. */
bool can_fold(const struct selector *s, const struct ir_ins *value, enum ir_op op);
/* Likewise for a load, which must also be free to wait until then. */
bool can_fold_load(const struct selector *s, const struct ir_ins *value);
/* Whether @value can be folded, and shifts left by a constant of at most @limit. */
bool can_fold_shift(const struct selector *s, const struct ir_ins *value, u32 limit);

/* Without a mask that the instruction applies anyway. */
const struct ir_ins *shift_count(const struct selector *s, const struct ir_ins *shift);

/* Of a LOAD, a STORE or a TRY_LOCK, with its arithmetic folded in. The offset fits 31 bits. */
struct address address_of(const struct selector *s, const struct ir_ins *access);

static inline bool is_const(const struct ir_ins *value)
{
	return value->op == IR_CONST;
}

static inline bool is_zero(const struct ir_ins *value)
{
	return is_const(value) && !value->imm;
}

static inline bool fits_signed(s64 value, u32 bits)
{
	return value >= -(s64)BIT(bits - 1) && value < (s64)BIT(bits - 1);
}

#endif
