// SPDX-License-Identifier: MIT
#include "jit/x64/encode.h"

#define REX 0x40
#define REX_W 8
#define REX_R 4
#define REX_X 2
#define REX_B 1

static u32 map_of(u32 opcode)
{
	return opcode >> 8 & 3;
}

static u32 prefix_of(u32 opcode)
{
	return opcode >> 10 & 3;
}

static bool is_extended(u8 reg)
{
	return reg != NO_REG && (reg & 8);
}

static u8 rex_bits(u32 opcode, u8 reg, struct x64_rm rm)
{
	return (opcode & WIDE ? REX_W : 0) | (is_extended(reg) ? REX_R : 0) |
	       (is_extended(rm.index) ? REX_X : 0) | (is_extended(rm.base) ? REX_B : 0);
}

static void put_modrm(struct assembler *as, u8 reg, struct x64_rm rm)
{
	u8 field = (reg & 7) << 3, base = rm.base & 7, mode;

	if (!rm.is_memory)
		return asm_put(as, 0xc0 | field | base, 1);
	if (rm.base == NO_REG) {
		asm_put(as, field | RBP, 1);
		asm_refer(as, X64_RELATIVE, rm.to, rm.offset);
		return asm_put(as, 0, 4);
	}
	/* With no offset, the code of RBP would mean a reference. That of RSP always means an index. */
	mode = !rm.offset && base != RBP ? 0 : rm.offset == (s8)rm.offset ? 1 : 2;
	if (rm.index == NO_REG && base != RSP) {
		asm_put(as, mode << 6 | field | base, 1);
	} else {
		asm_put(as, mode << 6 | field | RSP, 1);
		asm_put(as, rm.scale << 6 | (rm.index == NO_REG ? RSP : rm.index & 7) << 3 | base,
			1);
	}
	asm_put(as, rm.offset, mode * mode);
}

void x64_op(struct assembler *as, u32 opcode, u8 reg, struct x64_rm rm)
{
	static const u8 prefixes[] = { 0, 0x66, 0xf3, 0xf2 };
	static const u16 escapes[] = { 0, 0x0f, 0x380f, 0x3a0f };
	u8 rex = rex_bits(opcode, reg, rm);
	/* Without a REX prefix, the byte registers from 4 up are the second bytes of those below. */
	bool names_low_byte = ((opcode & BYTE_REG) && reg >= RSP) ||
			      ((opcode & BYTE_RM) && !rm.is_memory && rm.base >= RSP);

	asm_put(as, prefixes[prefix_of(opcode)], prefix_of(opcode) != 0);
	asm_put(as, REX | rex, rex || names_low_byte);
	asm_put(as, escapes[map_of(opcode)], min(map_of(opcode), 2U));
	asm_put(as, opcode, 1);
	put_modrm(as, reg, rm);
}

void x64_vex(struct assembler *as, u32 opcode, u8 reg, u8 extra, struct x64_rm rm)
{
	u8 rex = rex_bits(opcode, reg, rm), last = (~extra & 15) << 3 | prefix_of(opcode);

	if (map_of(opcode) == 1 && !(rex & ~REX_R)) {
		asm_put(as, 0xc5, 1);
		asm_put(as, (rex ? 0 : 0x80) | last, 1);
	} else {
		asm_put(as, 0xc4, 1);
		asm_put(as, (~rex & 7) << 5 | map_of(opcode), 1);
		asm_put(as, (rex & REX_W ? 0x80 : 0) | last, 1);
	}
	asm_put(as, opcode, 1);
	put_modrm(as, reg, rm);
}

/* @opcode is that of the byte form, which the wider ones follow. */
static u32 sized(u8 opcode, u32 size)
{
	if (size == 1)
		return opcode | BYTE_RM;
	return (opcode + 1) | (size == 2 ? PREFIX_66 : size == 8 ? WIDE : 0);
}

static void op_sized(struct assembler *as, u8 opcode, u32 size, u8 reg, struct x64_rm rm)
{
	x64_op(as, sized(opcode, size) | (size == 1 ? BYTE_REG : 0), reg, rm);
}

static void op_imm(struct assembler *as, u8 opcode, u8 variant, u32 size, struct x64_rm rm, s32 imm)
{
	x64_op(as, sized(opcode, size), variant, rm);
	asm_put(as, imm, min(size, 4U));
}

void x64_alu(struct assembler *as, enum x64_alu alu, u32 size, u8 reg, struct x64_rm rm)
{
	op_sized(as, alu << 3 | 2, size, reg, rm);
}

void x64_alu_store(struct assembler *as, enum x64_alu alu, u32 size, struct x64_rm rm, u8 reg)
{
	op_sized(as, alu << 3, size, reg, rm);
}

void x64_alu_imm(struct assembler *as, enum x64_alu alu, u32 size, struct x64_rm rm, s32 imm)
{
	if (size == 1 || imm != (s8)imm)
		return op_imm(as, 0x80, alu, size, rm, imm);
	x64_op(as, sized(0x82, size), alu, rm);
	asm_put(as, imm, 1);
}

void x64_test(struct assembler *as, u32 size, struct x64_rm rm, u8 reg)
{
	op_sized(as, 0x84, size, reg, rm);
}

void x64_test_imm(struct assembler *as, u32 size, struct x64_rm rm, s32 imm)
{
	op_imm(as, 0xf6, 0, size, rm, imm);
}

void x64_store(struct assembler *as, u32 size, struct x64_rm rm, u8 reg)
{
	op_sized(as, 0x88, size, reg, rm);
}

void x64_store_imm(struct assembler *as, u32 size, struct x64_rm rm, s32 imm)
{
	op_imm(as, 0xc6, 0, size, rm, imm);
}

static void op_plus_reg(struct assembler *as, u8 opcode, bool wide, u8 reg)
{
	u8 rex = rex_bits(wide ? WIDE : 0, 0, x64_reg(reg));

	asm_put(as, REX | rex, rex != 0);
	asm_put(as, opcode | (reg & 7), 1);
}

void x64_mov_imm(struct assembler *as, u8 reg, s64 imm)
{
	bool wide = imm != (u32)imm;

	if (wide && imm == (s32)imm)
		return x64_store_imm(as, 8, x64_reg(reg), imm);
	op_plus_reg(as, 0xb8, wide, reg);
	asm_put(as, imm, wide ? 8 : 4);
}

void x64_imul_imm(struct assembler *as, u8 reg, struct x64_rm rm, s32 imm)
{
	x64_op(as, WIDE | (imm == (s8)imm ? 0x6b : 0x69), reg, rm);
	asm_put(as, imm, imm == (s8)imm ? 1 : 4);
}

void x64_unary(struct assembler *as, enum x64_unary op, struct x64_rm rm)
{
	x64_op(as, WIDE | 0xf7, op, rm);
}

void x64_shift(struct assembler *as, enum x64_shift op, u8 reg, int count)
{
	x64_op(as, WIDE | (count == BY_CL ? 0xd3 : 0xc1), op, x64_reg(reg));
	asm_put(as, count, count != BY_CL);
}

void x64_setcc(struct assembler *as, enum x64_cc cc, u8 reg)
{
	x64_op(as, BYTE_RM | MAP_0F | 0x90 | cc, 0, x64_reg(reg));
}

void x64_lock_cmpxchg8(struct assembler *as, struct x64_rm rm, u8 reg)
{
	asm_put(as, 0xf0, 1);
	x64_op(as, BYTE_REG | MAP_0F | 0xb0, reg, rm);
}

void x64_cqo(struct assembler *as)
{
	asm_put(as, 0x99 << 8 | REX | REX_W, 2);
}

void x64_push(struct assembler *as, u8 reg)
{
	op_plus_reg(as, 0x50, false, reg);
}

void x64_pop(struct assembler *as, u8 reg)
{
	op_plus_reg(as, 0x58, false, reg);
}

void x64_call(struct assembler *as, enum reference_to to, s64 what)
{
	asm_put(as, 0xe8, 1);
	asm_refer(as, X64_RELATIVE, to, what);
	asm_put(as, 0, 4);
}

void x64_call_rm(struct assembler *as, struct x64_rm rm)
{
	x64_op(as, 0xff, 2, rm);
}

void x64_jmp_rm(struct assembler *as, struct x64_rm rm)
{
	x64_op(as, 0xff, 4, rm);
}

void x64_ret(struct assembler *as)
{
	asm_put(as, 0xc3, 1);
}

u32 x64_jump_size(const struct jump *jump, s64 distance)
{
	if (distance - 2 == (s8)(distance - 2))
		return 2;
	return jump->condition == JUMP_ALWAYS ? 5 : 6;
}

void x64_write_jump(u8 *at, const struct jump *jump, s64 distance)
{
	s32 offset = distance - jump->size;
	bool always = jump->condition == JUMP_ALWAYS;

	if (jump->size == 2) {
		at[0] = always ? 0xeb : 0x70 | jump->condition;
		at[1] = offset;
		return;
	}
	*at++ = always ? 0xe9 : 0x0f;
	if (!always)
		*at++ = 0x80 | jump->condition;
	memcpy(at, &offset, sizeof(offset));
}

void x64_write_padding(u8 *at, u32 size)
{
	static const char nops[][10] = {
		"\x90",
		"\x66\x90",
		"\x0f\x1f\0",
		"\x0f\x1f\x40\0",
		"\x0f\x1f\x44\0\0",
		"\x66\x0f\x1f\x44\0\0",
		"\x0f\x1f\x80\0\0\0\0",
		"\x0f\x1f\x84\0\0\0\0\0",
		"\x66\x0f\x1f\x84\0\0\0\0\0",
		"\x66\x2e\x0f\x1f\x84\0\0\0\0",
	};

	while (size) {
		u32 length = min(size, (u32)ARRAY_SIZE(nops));

		at = mempcpy(at, nops[length - 1], length);
		size -= length;
	}
}

void x64_relocate(u8 *at, u8 kind, uintptr_t to)
{
	s32 offset = to - (uintptr_t)(at + sizeof(offset));

	(void)kind;
	memcpy(at, &offset, sizeof(offset));
}
