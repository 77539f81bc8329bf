/* SPDX-License-Identifier: MIT */
/* What the parts of the AArch64 target share. Private to user/jit/a64. */
#ifndef KLO_JIT_A64_A64_H
#define KLO_JIT_A64_A64_H

#include "jit/a64/encode.h"
#include "jit/codegen/emit.h"

#define TASK X28
#define SCRATCH X16
#define ADDRESS_SCRATCH X17
#define FLOAT_SCRATCH V31

/*
 * The second operand of an arithmetic step or a comparison is an immediate if it is INLINE. Else it
 * is shifted by step.scale, in the way that the low bits of step.form give.
 */
#define FORM_SHIFT 3
#define FORM_TEST 4	/* a comparison is of the AND of its operands, with 0 */
#define FORM_INVERTED 8 /* an AND or an OR takes the complement of its second operand */

enum a64_step {
	A64_STEP_MADD = STEP_TARGET, /* operands 0 and 1 are multiplied */
	A64_STEP_MSUB,
	A64_STEP_SHIFT_CHECKED, /* left, by step.scale */
	A64_STEP_EXTRACT,	/* step.width bits, from bit step.scale */
};

void a64_select(struct selector *s, const struct ir_ins *ins);
void a64_emit(struct emitter *e, const struct step *step);
void a64_move(struct emitter *e, struct location to, struct location from);
/* Of a whole register, of either kind, at any offset. */
void a64_access_word(struct assembler *as, u32 access, u8 reg, u8 base, s64 offset);

static inline enum a64_shift shift_of(enum ir_op op)
{
	return op == IR_SHL ? A64_LSL : op == IR_SHR ? A64_LSR : A64_ASR;
}

#endif
