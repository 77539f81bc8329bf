/* SPDX-License-Identifier: MIT */
/* What the parts of the x86-64 target share. Private to user/jit/x64. */
#ifndef KLO_JIT_X64_X64_H
#define KLO_JIT_X64_X64_H

#include "jit/codegen/emit.h"
#include "jit/x64/encode.h"

#define TASK R15
/* The register that multiplication, division and cmpxchg insist on is the one never allocated. */
#define SCRATCH RAX
#define FLOAT_SCRATCH XMM15

enum x64_step {
	X64_STEP_LEA = STEP_TARGET,
	X64_STEP_UPDATE, /* the memory at its address, by the enum x64_alu in its form */
};

/* In a comparison's form: it is of the AND of its operands, with 0. */
#define FORM_TEST 1

void x64_select(struct selector *s, const struct ir_ins *ins);
void x64_emit(struct emitter *e, const struct step *step);
void x64_move(struct emitter *e, struct location to, struct location from);

/* Of an operand that is no integer constant. */
struct x64_rm x64_operand(struct emitter *e, const struct step *step, u32 index);
struct x64_rm x64_address(const struct emitter *e, const struct step *step);
void x64_load(struct assembler *as, enum ir_width width, u8 reg, struct x64_rm rm);

/* float.c */
void x64_emit_float(struct emitter *e, const struct step *step);
enum x64_cc x64_compare_floats(struct emitter *e, const struct step *step);

static inline u32 x64_precision(enum ir_type type)
{
	return type == IR_F32 ? X64_SINGLE : X64_DOUBLE;
}

#endif
