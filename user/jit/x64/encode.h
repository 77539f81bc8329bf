/* SPDX-License-Identifier: MIT */
/*
 * The x86-64 instructions that the JIT uses, as bytes. It knows nothing of the IR.
 * Private to user/jit/x64.
 */
#ifndef KLO_JIT_X64_ENCODE_H
#define KLO_JIT_X64_ENCODE_H

#include "jit/assembler.h"

enum x64_reg {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	XMM0 = FIRST_FLOAT,
	XMM15 = XMM0 + 15,
};

enum x64_cc {
	CC_O,
	CC_NO,
	CC_B,
	CC_AE,
	CC_E,
	CC_NE,
	CC_BE,
	CC_A,
	CC_S,
	CC_NS,
	CC_P,
	CC_NP,
	CC_L,
	CC_GE,
	CC_LE,
	CC_G,
};

/* A register, or base + (index << scale) + offset, or with neither of those a reference. */
struct x64_rm {
	bool is_memory;
	u8 base; /* or the register */
	u8 index;
	u8 scale;
	u8 to; /* enum reference_to */
	s64 offset;
};

/* The only kind of reference: 4 bytes that end their instruction, and count from there. */
#define X64_RELATIVE 0

static inline struct x64_rm x64_reg(u8 reg)
{
	return (struct x64_rm){ .base = reg, .index = NO_REG };
}

static inline struct x64_rm x64_indexed(u8 base, u8 index, u8 scale, s32 offset)
{
	return (struct x64_rm){ true, base, index, scale, .offset = offset };
}

static inline struct x64_rm x64_mem(u8 base, s32 offset)
{
	return x64_indexed(base, NO_REG, 0, offset);
}

/* Not for an instruction with an immediate. */
static inline struct x64_rm x64_relative(enum reference_to to, s64 what)
{
	return (struct x64_rm){ true, NO_REG, NO_REG, .to = to, .offset = what };
}

/* An opcode's last byte, with these. */
enum x64_opcode_bits {
	MAP_0F = 1 << 8,
	MAP_0F38 = 2 << 8,
	MAP_0F3A = 3 << 8,
	PREFIX_66 = 1 << 10,
	PREFIX_F3 = 2 << 10,
	PREFIX_F2 = 3 << 10,
	WIDE = 1 << 12,
	BYTE_REG = 1 << 13,
	BYTE_RM = 1 << 14,
};

/* Of the form "op reg, r/m", or for stores "op r/m, reg". */
enum x64_opcode {
	X64_LEA = WIDE | 0x8d,
	X64_IMUL = WIDE | MAP_0F | 0xaf,
	X64_XCHG = WIDE | 0x87,
	X64_CMOV = WIDE | MAP_0F | 0x40, /* plus a condition */
	X64_MOVZX8 = BYTE_RM | MAP_0F | 0xb6,
	X64_MOVSX8 = WIDE | BYTE_RM | MAP_0F | 0xbe,
	X64_MOVZX16 = MAP_0F | 0xb7,
	X64_MOVSX16 = WIDE | MAP_0F | 0xbf,
	X64_MOV32 = 0x8b,
	X64_MOVSX32 = WIDE | 0x63,
	X64_MOV = WIDE | 0x8b,
	X64_MOVAPS = MAP_0F | 0x28,
	X64_MOVHLPS = MAP_0F | 0x12,
	X64_ANDPS = MAP_0F | 0x54,
	X64_XORPS = MAP_0F | 0x57,
	X64_UCOMISS = MAP_0F | 0x2e,
	X64_UCOMISD = PREFIX_66 | MAP_0F | 0x2e,
	X64_MOVQ_TO_XMM = PREFIX_66 | WIDE | MAP_0F | 0x6e,
	X64_MOVD_TO_XMM = PREFIX_66 | MAP_0F | 0x6e,
	X64_MOVQ_FROM_XMM = PREFIX_66 | WIDE | MAP_0F | 0x7e,
	X64_MOVD_FROM_XMM = PREFIX_66 | MAP_0F | 0x7e,
	X64_ROUNDSS = PREFIX_66 | MAP_0F3A | 0x0a, /* these two take a byte more */
	X64_ROUNDSD = PREFIX_66 | MAP_0F3A | 0x0b,
	X64_SHLX = PREFIX_66 | WIDE | MAP_0F38 | 0xf7, /* these three are only for x64_vex() */
	X64_SARX = PREFIX_F3 | WIDE | MAP_0F38 | 0xf7,
	X64_SHRX = PREFIX_F2 | WIDE | MAP_0F38 | 0xf7,
};

/* Scalar float instructions, which take X64_SINGLE or X64_DOUBLE. */
enum x64_scalar {
	X64_SINGLE = PREFIX_F3,
	X64_DOUBLE = PREFIX_F2,
	X64_FLOAD = MAP_0F | 0x10,
	X64_FSTORE = MAP_0F | 0x11,
	X64_CVTSI2F = WIDE | MAP_0F | 0x2a,
	X64_CVTTF2SI = WIDE | MAP_0F | 0x2c,
	X64_FSQRT = MAP_0F | 0x51,
	X64_FADD = MAP_0F | 0x58,
	X64_FMUL = MAP_0F | 0x59,
	X64_CVTF2F = MAP_0F | 0x5a, /* from this type to the other */
	X64_FSUB = MAP_0F | 0x5c,
	X64_FDIV = MAP_0F | 0x5e,
	X64_FCMP = MAP_0F | 0xc2, /* takes a byte more */
};

enum x64_alu {
	ALU_ADD,
	ALU_OR,
	ALU_AND = 4,
	ALU_SUB,
	ALU_XOR,
	ALU_CMP
};
enum x64_unary {
	UNARY_NOT = 2,
	UNARY_NEG,
	UNARY_MUL,
	UNARY_IMUL,
	UNARY_DIV,
	UNARY_IDIV
};
enum x64_shift {
	SHIFT_SHL = 4,
	SHIFT_SHR,
	SHIFT_SAR = 7
};

/* For x64_shift(), in place of a count. */
#define BY_CL (-1)

void x64_op(struct assembler *as, u32 opcode, u8 reg, struct x64_rm rm);
/* The VEX form, whose other source is @extra. */
void x64_vex(struct assembler *as, u32 opcode, u8 reg, u8 extra, struct x64_rm rm);

/* A @size is in bytes. */
void x64_alu(struct assembler *as, enum x64_alu alu, u32 size, u8 reg, struct x64_rm rm);
void x64_alu_store(struct assembler *as, enum x64_alu alu, u32 size, struct x64_rm rm, u8 reg);
void x64_alu_imm(struct assembler *as, enum x64_alu alu, u32 size, struct x64_rm rm, s32 imm);
void x64_test(struct assembler *as, u32 size, struct x64_rm rm, u8 reg);
void x64_test_imm(struct assembler *as, u32 size, struct x64_rm rm, s32 imm);
void x64_store(struct assembler *as, u32 size, struct x64_rm rm, u8 reg);
void x64_store_imm(struct assembler *as, u32 size, struct x64_rm rm, s32 imm);
/* Leaves the flags alone. */
void x64_mov_imm(struct assembler *as, u8 reg, s64 imm);
void x64_imul_imm(struct assembler *as, u8 reg, struct x64_rm rm, s32 imm);
void x64_unary(struct assembler *as, enum x64_unary op, struct x64_rm rm);
void x64_shift(struct assembler *as, enum x64_shift op, u8 reg, int count);
void x64_setcc(struct assembler *as, enum x64_cc cc, u8 reg);
void x64_lock_cmpxchg8(struct assembler *as, struct x64_rm rm, u8 reg);
void x64_cqo(struct assembler *as);
void x64_push(struct assembler *as, u8 reg);
void x64_pop(struct assembler *as, u8 reg);
void x64_call(struct assembler *as, enum reference_to to, s64 what);
void x64_call_rm(struct assembler *as, struct x64_rm rm);
void x64_jmp_rm(struct assembler *as, struct x64_rm rm);
void x64_ret(struct assembler *as);

/* For struct target. */
u32 x64_jump_size(const struct jump *jump, s64 distance);
void x64_write_jump(u8 *at, const struct jump *jump, s64 distance);
void x64_write_padding(u8 *at, u32 size);
void x64_relocate(u8 *at, u8 kind, uintptr_t to);

#endif
