// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "jit/binutils.h"
#include "jit/x64/encode.h"

#define for_each_gpr(reg) for (u32 reg = RAX; reg <= R15; reg++)
#define for_each_size(size) for (u32 size = 1; size <= 8; size *= 2)
#define for_each_item(item, array) \
	for (__auto_type item = &(array)[0]; item < (array) + ARRAY_SIZE(array); item++)

static const s32 boundaries[] = { 0,	1,     -1,     127,	  128,	    -128,
				  -129, 32767, -32768, INT32_MAX, INT32_MIN };
static const char *const conditions[] = { "o", "no", "b", "ae", "e", "ne", "be", "a",
					  "s", "ns", "p", "np", "l", "ge", "le", "g" };

static struct comparison c;

/* A size of 16 is a float register. */
static const char *name(u8 reg, u32 size)
{
	static const char *const low[] = { "ax", "cx", "dx", "bx", "sp", "bp", "si", "di" };
	static const char *const bytes[] = { "al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil" };

	if (size == 16)
		return arena_printf(&c.arena, "xmm%u", reg & 15);
	if (reg >= R8)
		return arena_printf(&c.arena, "r%u%s", reg,
				    (const char *[]){ "b", "w", "d", "" }[__builtin_ctz(size)]);
	if (size == 1)
		return bytes[reg];
	return arena_printf(&c.arena, "%s%s", size == 8 ? "r" : size == 4 ? "e" : "", low[reg]);
}

static const char *text(struct x64_rm rm, u32 size, u32 register_size)
{
	static const char *const sizes[] = { "byte", "word", "dword", "qword", "xmmword" };

	if (!rm.is_memory)
		return name(rm.base, register_size);
	return arena_printf(&c.arena, "%s ptr [%s%s%+d]", sizes[__builtin_ctz(size)],
			    name(rm.base, 8),
			    rm.index == NO_REG ? "" :
						 arena_printf(&c.arena, "+%s*%u", name(rm.index, 8),
							      1 << rm.scale),
			    (s32)rm.offset);
}

/* Each register, each as a base, and each as an index. */
#define for_each_rm(rm)                                            \
	for (struct x64_rm rm, *_once = NULL; !_once; _once = &rm) \
		for (u32 _i = 0; _i < 48 && (rm = nth_rm(_i), true); _i++)

static struct x64_rm nth_rm(u32 n)
{
	if (n < 32)
		return n < 16 ? x64_reg(n) : x64_mem(n % 16, 0);
	return x64_indexed(15 - n % 16, n % 16 == RSP ? R12 : n % 16, n % 4, 8);
}

static bool fits(s32 imm, u32 size)
{
	return size >= 4 || imm == (size == 1 ? (s8)imm : (s16)imm);
}

TEST(every_address)
{
	comparison_start(&c, x64_targets);
	for_each_gpr(base)
	{
		for_each_gpr(index)
		{
			for (u8 scale = 0; scale < 4; scale++) {
				for_each_item(offset, boundaries)
				{
					struct x64_rm rm =
						x64_indexed(base, index == RSP ? NO_REG : index,
							    index == RSP ? 0 : scale, *offset);

					x64_op(&c.as, X64_LEA, base ^ 9, rm);
					meant(&c, "lea %s, %s", name(base ^ 9, 8), text(rm, 8, 8));
				}
			}
		}
		x64_op(&c.as, X64_MOV, base, x64_relative(TO_ADDRESS, 0));
		meant(&c, "mov %s, [rip]", name(base, 8));
	}
	EXPECT_TRUE(comparison_finish(&c, 11000));
}

TEST(register_and_operand)
{
	static const struct {
		u32 opcode;
		const char *name;
		u8 reg_size, memory_size, rm_size;
		bool stores;
		const char *imm;
	} forms[] = {
#define FORM(opcode, mnemonic, ...) { opcode, .name = mnemonic, __VA_ARGS__ }
#define SCALAR(opcode, stem, ...)                                     \
	FORM(X64_SINGLE | opcode, stem "ss", 16, 4, 16, __VA_ARGS__), \
		FORM(X64_DOUBLE | opcode, stem "sd", 16, 8, 16, __VA_ARGS__)
		FORM(X64_MOV, "mov", 8, 8, 8),
		FORM(X64_MOV32, "mov", 4, 4, 4),
		FORM(X64_IMUL, "imul", 8, 8, 8),
		FORM(X64_CMOV + CC_LE, "cmovle", 8, 8, 8),
		FORM(X64_MOVZX8, "movzx", 4, 1, 1),
		FORM(X64_MOVSX8, "movsx", 8, 1, 1),
		FORM(X64_MOVZX16, "movzx", 4, 2, 2),
		FORM(X64_MOVSX16, "movsx", 8, 2, 2),
		FORM(X64_MOVSX32, "movsxd", 8, 4, 4),
		FORM(X64_MOVAPS, "movaps", 16, 16, 16),
		FORM(X64_ANDPS, "andps", 16, 16, 16),
		FORM(X64_XORPS, "xorps", 16, 16, 16),
		FORM(X64_UCOMISS, "ucomiss", 16, 4, 16),
		FORM(X64_UCOMISD, "ucomisd", 16, 8, 16),
		FORM(X64_MOVQ_TO_XMM, "movq", 16, 8, 8),
		FORM(X64_MOVD_TO_XMM, "movd", 16, 4, 4),
		FORM(X64_MOVQ_FROM_XMM, "movq", 16, 8, 8, true),
		FORM(X64_MOVD_FROM_XMM, "movd", 16, 4, 4, true),
		FORM(X64_ROUNDSS, "roundss", 16, 4, 16, false, ", 9"),
		FORM(X64_ROUNDSD, "roundsd", 16, 8, 16, false, ", 9"),
		FORM(X64_SINGLE | X64_CVTSI2F, "cvtsi2ss", 16, 8, 8),
		FORM(X64_DOUBLE | X64_CVTSI2F, "cvtsi2sd", 16, 8, 8),
		FORM(X64_SINGLE | X64_CVTTF2SI, "cvttss2si", 8, 4, 16),
		FORM(X64_DOUBLE | X64_CVTTF2SI, "cvttsd2si", 8, 8, 16),
		FORM(X64_SINGLE | X64_CVTF2F, "cvtss2sd", 16, 4, 16),
		FORM(X64_DOUBLE | X64_CVTF2F, "cvtsd2ss", 16, 8, 16),
		SCALAR(X64_FLOAD, "mov", false),
		SCALAR(X64_FSTORE, "mov", true),
		SCALAR(X64_FSQRT, "sqrt", false),
		SCALAR(X64_FADD, "add", false),
		SCALAR(X64_FSUB, "sub", false),
		SCALAR(X64_FMUL, "mul", false),
		SCALAR(X64_FDIV, "div", false),
		SCALAR(X64_FCMP, "cmp", false, ", 9"),
	};

	comparison_start(&c, x64_targets);
	for_each_item(form, forms)
	{
		for_each_gpr(reg)
		{
			for_each_rm(rm)
			{
				const char *first = name(reg, form->reg_size);
				const char *second = text(rm, form->memory_size, form->rm_size);

				x64_op(&c.as, form->opcode, reg + (form->reg_size == 16 ? XMM0 : 0),
				       rm);
				asm_put(&c.as, 9, !!form->imm);
				meant(&c, "%s %s, %s%s", form->name, form->stores ? second : first,
				      form->stores ? first : second, form->imm ?: "");
			}
		}
	}
	EXPECT_TRUE(comparison_finish(&c, 30000));
}

TEST(vex_forms)
{
	comparison_start(&c, x64_targets);
	for_each_gpr(reg)
	{
		for_each_rm(rm)
		{
			u8 extra = (reg * 5 + rm.base) % 16;
			const char *x = name(reg, 16), *y = name(extra, 16);

			x64_vex(&c.as, X64_DOUBLE | X64_FSUB, XMM0 + reg, XMM0 + extra, rm);
			meant(&c, "vsubsd %s, %s, %s", x, y, text(rm, 8, 16));
			x64_vex(&c.as, X64_SINGLE | X64_FSQRT, XMM0 + reg, XMM0 + extra, rm);
			meant(&c, "vsqrtss %s, %s, %s", x, y, text(rm, 4, 16));
			x64_vex(&c.as, X64_ANDPS, XMM0 + reg, XMM0 + extra, rm);
			meant(&c, "vandps %s, %s, %s", x, y, text(rm, 16, 16));
			x64_vex(&c.as, X64_ROUNDSD, XMM0 + reg, XMM0 + extra, rm);
			asm_put(&c.as, 10, 1);
			meant(&c, "vroundsd %s, %s, %s, 10", x, y, text(rm, 8, 16));
			for (u32 i = 0; i < 3; i++) {
				x64_vex(&c.as, (u32[]){ X64_SHLX, X64_SHRX, X64_SARX }[i], reg,
					extra, rm);
				meant(&c, "%s %s, %s, %s",
				      (const char *[]){ "shlx", "shrx", "sarx" }[i], name(reg, 8),
				      text(rm, 8, 8), name(extra, 8));
			}
		}
	}
	EXPECT_TRUE(comparison_finish(&c, 5000));
}

static void sized_forms(u32 size, struct x64_rm rm)
{
	static const char *const names[] = { "add", "or", NULL, NULL, "and", "sub", "xor", "cmp" };
	const char *operand = text(rm, size, size);

	for_each_gpr(reg)
	{
		enum x64_alu alu = names[(reg + rm.base) % 8] ? (reg + rm.base) % 8 : ALU_CMP;

		x64_alu(&c.as, alu, size, reg, rm);
		meant(&c, "%s %s, %s", names[alu], name(reg, size), operand);
		x64_alu_store(&c.as, alu, size, rm, reg);
		meant(&c, "%s %s, %s", names[alu], operand, name(reg, size));
		x64_test(&c.as, size, rm, reg);
		meant(&c, "test %s, %s", operand, name(reg, size));
		x64_store(&c.as, size, rm, reg);
		meant(&c, "mov %s, %s", operand, name(reg, size));
	}
	for_each_item(imm, boundaries)
	{
		for (u32 alu = 0; alu < 8 && fits(*imm, size); alu++) {
			if (!names[alu])
				continue;
			x64_alu_imm(&c.as, alu, size, rm, *imm);
			meant(&c, "%s %s, %d", names[alu], operand, *imm);
		}
		if (!fits(*imm, size))
			continue;
		x64_test_imm(&c.as, size, rm, *imm);
		meant(&c, "test %s, %d", operand, *imm);
		x64_store_imm(&c.as, size, rm, *imm);
		meant(&c, "mov %s, %d", operand, *imm);
	}
}

TEST(every_size_and_immediate)
{
	comparison_start(&c, x64_targets);
	for_each_size(size) for_each_rm(rm) sized_forms(size, rm);
	EXPECT_TRUE(comparison_finish(&c, 20000));
}

static void operand_forms(struct x64_rm rm)
{
	static const char *const unary[] = { "not", "neg", "mul", "imul", "div", "idiv" };

	for (u32 op = UNARY_NOT; op <= UNARY_IDIV; op++) {
		x64_unary(&c.as, op, rm);
		meant(&c, "%s %s", unary[op - UNARY_NOT], text(rm, 8, 8));
	}
	for_each_item(imm, boundaries)
	{
		x64_imul_imm(&c.as, rm.base ^ 11, rm, *imm);
		meant(&c, "imul %s, %s, %d", name(rm.base ^ 11, 8), text(rm, 8, 8), *imm);
	}
	for (u8 reg = 0; rm.is_memory && reg <= R15; reg++) {
		x64_lock_cmpxchg8(&c.as, rm, reg);
		meant(&c, "lock cmpxchg %s, %s", text(rm, 1, 1), name(reg, 1));
		x64_op(&c.as, X64_XCHG, reg, rm);
		meant(&c, "xchg %s, %s", text(rm, 8, 8), name(reg, 8));
	}
	x64_call_rm(&c.as, rm);
	x64_jmp_rm(&c.as, rm);
	meant(&c, "call %s; jmp %s", text(rm, 8, 8), text(rm, 8, 8));
}

static void register_forms(u8 reg)
{
	static const s64 wide[] = { 0,	1,	   INT32_MAX,	    UINT32_MAX, BIT(32),
				    -1, INT32_MIN, INT32_MIN - 1LL, INT64_MAX,	INT64_MIN };
	const char *r = name(reg, 8);

	for_each_item(imm, wide)
	{
		x64_mov_imm(&c.as, reg, *imm);
		meant(&c, "mov %s, %lld", name(reg, (u64)*imm >> 32 ? 8 : 4), (long long)*imm);
	}
	for (u32 cc = 0; cc < 16; cc++) {
		x64_setcc(&c.as, cc, reg);
		meant(&c, "set%s %s", conditions[cc], name(reg, 1));
	}
	x64_shift(&c.as, SHIFT_SHL, reg, 2);
	x64_shift(&c.as, SHIFT_SHR, reg, 63);
	x64_shift(&c.as, SHIFT_SAR, reg, BY_CL);
	x64_push(&c.as, reg);
	x64_pop(&c.as, reg);
	meant(&c, "shl %s, 2; shr %s, 63; sar %s, cl; push %s; pop %s", r, r, r, r, r);
}

TEST(one_operand)
{
	comparison_start(&c, x64_targets);
	for_each_rm(rm) operand_forms(rm);
	for_each_gpr(reg) register_forms(reg);
	x64_cqo(&c.as);
	x64_ret(&c.as);
	meant(&c, "cqo; ret");
	EXPECT_TRUE(comparison_finish(&c, 2000));
}

/* Each target's address is in the listing, so one jump of the wrong size shifts all that follow. */
TEST(jumps_take_the_shortest_form_that_reaches)
{
	comparison_start(&c, x64_targets);
	for (u32 cc = 0; cc <= 16; cc++) {
		for (u32 gap = 120; gap < 132; gap++) {
			u32 top = asm_here(&c.as), bottom = asm_label(&c.as);
			const char *mnemonic = cc < 16 ? conditions[cc] : "mp";

			asm_jump(&c.as, cc < 16 ? cc : JUMP_ALWAYS, bottom);
			for (u32 i = 0; i < gap; i++)
				x64_ret(&c.as);
			asm_jump(&c.as, cc < 16 ? cc : JUMP_ALWAYS, top);
			asm_bind(&c.as, bottom);
			meant(&c, "1: j%s 2f; .fill %u, 1, 0xc3; j%s 1b; 2:", mnemonic, gap,
			      mnemonic);
		}
	}
	EXPECT_TRUE(comparison_finish(&c, 20000));
}

TEST_HARNESS_MAIN
