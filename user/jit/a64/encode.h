/* SPDX-License-Identifier: MIT */
/*
 * The A64 instructions that the JIT uses, as words. It knows nothing of the IR.
 * Private to user/jit/a64.
 */
#ifndef KLO_JIT_A64_ENCODE_H
#define KLO_JIT_A64_ENCODE_H

#include "jit/assembler.h"

/* Register 31 is the stack pointer as a base or beside an arithmetic immediate, and else zero. */
enum a64_reg {
	X0,
	X1,
	X2,
	X16 = 16,
	X17,
	X19 = 19,
	X28 = 28,
	LR = 30,
	SP,
	ZR = SP,
	V0 = FIRST_FLOAT,
	V31 = V0 + 31,
};

enum a64_cond {
	COND_EQ,
	COND_NE,
	COND_HS,
	COND_LO,
	COND_MI,
	COND_PL,
	COND_VS,
	COND_VC,
	COND_HI,
	COND_LS,
	COND_GE,
	COND_LT,
	COND_GT,
	COND_LE,
};

enum a64_shift {
	A64_LSL,
	A64_LSR,
	A64_ASR
};

/* Each is its instruction with all operands 0. Integer ones are 64 bits wide. */
enum a64_opcode {
	/* a64_shifted(); the first four also a64_add_imm(), and the next four a64_logic_imm() */
	A64_ADD = 0x8b000000,
	A64_ADDS = 0xab000000,
	A64_SUB = 0xcb000000,
	A64_SUBS = 0xeb000000,
	A64_AND = 0x8a000000,
	A64_ORR = 0xaa000000,
	A64_EOR = 0xca000000,
	A64_ANDS = 0xea000000,
	A64_BIC = 0x8a200000,
	A64_ORN = 0xaa200000,
	/* a64_op() with two sources */
	A64_ADD_TO_SP = 0x8b206000,
	A64_SUBS_FROM_SP = 0xeb206000,
	A64_UDIV = 0x9ac00800,
	A64_SDIV = 0x9ac00c00,
	A64_LSLV = 0x9ac02000, /* plus a shift, times 0x400 */
	A64_SMULH = 0x9b407c00,
	A64_UMULH = 0x9bc07c00,
	/* a64_op4(), whose fourth operand is a register or a condition */
	A64_MADD = 0x9b000000,
	A64_MSUB = 0x9b008000,
	A64_CSEL = 0x9a800000,
	A64_CSINC = 0x9a800400,
	/* a64_bitfield() */
	A64_SBFM = 0x93400000,
	A64_UBFM = 0xd3400000,
	/* a64_move_wide() */
	A64_MOVN = 0x92800000,
	A64_MOVZ = 0xd2800000,
	A64_MOVK = 0xf2800000,
	/* a64_op(), of single floats unless A64_DOUBLE is added */
	A64_DOUBLE = 0x00400000,
	A64_FMUL = 0x1e200800,
	A64_FDIV = 0x1e201800,
	A64_FADD = 0x1e202800,
	A64_FSUB = 0x1e203800,
	A64_FCMP = 0x1e202000, /* these two have no destination */
	A64_FCMP_ZERO = 0x1e202008,
	A64_FMOV = 0x1e204000,
	A64_FABS = 0x1e20c000,
	A64_FNEG = 0x1e214000,
	A64_FSQRT = 0x1e21c000,
	A64_FRINTP = 0x1e24c000,
	A64_FRINTM = 0x1e254000,
	A64_SCVTF = 0x9e220000,
	A64_UCVTF = 0x9e230000,
	A64_FCVTZS = 0x9e380000,
	A64_FCVTZU = 0x9e390000,
	/* a64_op() with one source */
	A64_FCVT_TO_DOUBLE = 0x1e22c000,
	A64_FCVT_TO_SINGLE = 0x1e624000,
	A64_FMOV_W_FROM_S = 0x1e260000,
	A64_FMOV_S_FROM_W = 0x1e270000,
	A64_FMOV_X_FROM_D = 0x9e660000,
	A64_FMOV_D_FROM_X = 0x9e670000,
	A64_MOVI_ZERO = 0x2f00e400,
	/* a64_op(data, base, status or expected); the first two of bytes unless A64_SIZE() is added */
	A64_LDAR = 0x08dffc00,
	A64_STLR = 0x089ffc00,
	A64_LDAXRB = 0x085ffc00,
	A64_STLXRB = 0x0800fc00,
	A64_CASALB = 0x08e0fc00,
	/* a64_op(0, address, 0) */
	A64_BR = 0xd61f0000,
	A64_BLR = 0xd63f0000,
	A64_RET = 0xd65f0000,
	A64_NOP = 0xd503201f,
	A64_LDP = 0xa9400000,
	A64_DMB_ISHLD = 0xd50339bf,
	A64_BTI_C = 0xd503245f,
	A64_BTI_J = 0xd503249f,
};

#define A64_SIZE(log2_bytes) ((u32)(log2_bytes) << 30)

/* For the functions that access memory: one of these, plus A64_SIZE(). */
enum a64_access {
	A64_STORE = 0x38000000,
	A64_LOAD = 0x38400000,
	A64_LOAD_SIGNED = 0x38800000,
	A64_FLOAT_ACCESS = 0x04000000, /* added to the first two */
};

enum a64_reference {
	A64_CALL_REFERENCE,
	A64_PAGE_REFERENCE,
};

/*
 * A jump's condition. The last two kinds do not jump, but have a label whose distance decides their
 * form: they load from it, or take its address. From afar they destroy X17.
 */
enum a64_jump_kind {
	IF_FLAGS,
	IF_ZERO,
	IF_BIT_CLEAR,
	LOAD_FROM,
	ADDRESS_OF
};

static inline u32 a64_jump(enum a64_jump_kind kind, u8 reg, u8 bit)
{
	return kind << 4 | reg << 8 | bit << 16;
}

static inline u32 a64_if(enum a64_cond cond)
{
	return a64_jump(IF_FLAGS, 0, 0) | cond;
}

void a64_op(struct assembler *as, u32 opcode, u8 d, u8 n, u8 m);
void a64_op4(struct assembler *as, u32 opcode, u8 d, u8 n, u8 m, u8 fourth);
void a64_shifted(struct assembler *as, u32 opcode, u8 d, u8 n, u8 m, enum a64_shift shift,
		 u8 count);
void a64_bitfield(struct assembler *as, u32 opcode, u8 d, u8 n, u8 rotation, u8 top);
void a64_shift_imm(struct assembler *as, enum a64_shift shift, u8 d, u8 n, u8 count);
void a64_move_wide(struct assembler *as, u32 opcode, u8 d, u16 imm, u8 quarter);

/* A negative one turns an addition into a subtraction, and the other way round. */
bool a64_is_add_imm(s64 imm);
void a64_add_imm(struct assembler *as, u32 opcode, u8 d, u8 n, s64 imm);
bool a64_is_logic_imm(u64 imm);
void a64_logic_imm(struct assembler *as, u32 opcode, u8 d, u8 n, u64 imm);
/* Returns false, having made nothing, unless one instruction gives these low bits. */
bool a64_fmov_imm(struct assembler *as, u8 d, u64 bits);
/* The number of instructions that a64_mov_imm() takes. */
u32 a64_mov_imm_count(u64 imm);
void a64_mov_imm(struct assembler *as, u8 d, u64 imm);
/* For any @imm, of 32 bits. Either register may be SP. A large one destroys X17, which is not @n. */
void a64_add_any(struct assembler *as, u8 d, u8 n, s32 imm);

bool a64_is_offset(u32 access, s64 offset);
/* Joins the instruction before it, where the two make a pair: any loads, or stores to the stack. */
void a64_access(struct assembler *as, u32 access, u8 t, u8 base, s64 offset);
/* The index is multiplied by the access's size if @scaled. */
void a64_access_indexed(struct assembler *as, u32 access, u8 t, u8 base, u8 index, bool scaled);
/* Adds @offset, of 9 bits, to @base: before a store, or after a load. */
void a64_access_moving(struct assembler *as, u32 access, u8 t, u8 base, s32 offset);

void a64_call(struct assembler *as, enum reference_to to, s64 what);
void a64_page_address(struct assembler *as, u8 d, const void *address);

/* For struct target. */
u32 a64_jump_size(const struct jump *jump, s64 distance);
void a64_write_jump(u8 *at, const struct jump *jump, s64 distance);
void a64_write_padding(u8 *at, u32 size);
void a64_relocate(u8 *at, u8 kind, uintptr_t to);

#endif
