// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include <math.h>

#include "jit/a64/encode.h"
#include "jit/binutils.h"

/* Each register comes once in each place. */
#define for_each_triple(d, n, m) \
	for (u8 d = 0, n, m; n = (d + 11) % 32, m = (d * 3 + 5) % 32, d < 32; d++)

static const char *const conditions[] = { "eq", "ne", "hs", "lo", "mi", "pl", "vs",
					  "vc", "hi", "ls", "ge", "lt", "gt", "le" };
static const char *const shifts[] = { "lsl", "lsr", "asr" };

static struct comparison c;

/* A kind is a register's letter, or 'p' for an X register whose 31 is SP. */
static const char *name(char kind, u8 reg)
{
	if (reg == 31 && strchr("pxw", kind))
		return kind == 'p' ? "sp" : kind == 'x' ? "xzr" : "wzr";
	return arena_printf(&c.arena, "%c%u", kind == 'p' ? 'x' : kind, reg);
}

TEST(register_forms)
{
	/* The kinds are of the fields d, n and m, with a space for one that is not an operand. */
	static const struct {
		u32 opcode;
		const char *kinds, *format;
	} forms[] = {
#define BOTH(opcode, single, double, format) \
	{ opcode, single, format }, { opcode | A64_DOUBLE, double, format }
		{ A64_ADD_TO_SP, "ppx", "add %s, %s, %s, uxtx" },
		{ A64_SUBS_FROM_SP, "xpx", "subs %s, %s, %s, uxtx" },
		{ A64_UDIV, "xxx", "udiv %s, %s, %s" },
		{ A64_SDIV, "xxx", "sdiv %s, %s, %s" },
		{ A64_LSLV, "xxx", "lsl %s, %s, %s" },
		{ A64_LSLV + A64_LSR * 0x400, "xxx", "lsr %s, %s, %s" },
		{ A64_LSLV + A64_ASR * 0x400, "xxx", "asr %s, %s, %s" },
		{ A64_SMULH, "xxx", "smulh %s, %s, %s" },
		{ A64_UMULH, "xxx", "umulh %s, %s, %s" },
		BOTH(A64_FMUL, "sss", "ddd", "fmul %s, %s, %s"),
		BOTH(A64_FDIV, "sss", "ddd", "fdiv %s, %s, %s"),
		BOTH(A64_FADD, "sss", "ddd", "fadd %s, %s, %s"),
		BOTH(A64_FSUB, "sss", "ddd", "fsub %s, %s, %s"),
		BOTH(A64_FCMP, " ss", " dd", "fcmp %s%s, %s"),
		BOTH(A64_FCMP_ZERO, " s ", " d ", "fcmp %s%s, #0.0"),
		BOTH(A64_FMOV, "ss ", "dd ", "fmov %s, %s"),
		BOTH(A64_FABS, "ss ", "dd ", "fabs %s, %s"),
		BOTH(A64_FNEG, "ss ", "dd ", "fneg %s, %s"),
		BOTH(A64_FSQRT, "ss ", "dd ", "fsqrt %s, %s"),
		BOTH(A64_FRINTP, "ss ", "dd ", "frintp %s, %s"),
		BOTH(A64_FRINTM, "ss ", "dd ", "frintm %s, %s"),
		BOTH(A64_SCVTF, "sx ", "dx ", "scvtf %s, %s"),
		BOTH(A64_UCVTF, "sx ", "dx ", "ucvtf %s, %s"),
		BOTH(A64_FCVTZS, "xs ", "xd ", "fcvtzs %s, %s"),
		BOTH(A64_FCVTZU, "xs ", "xd ", "fcvtzu %s, %s"),
		{ A64_FCVT_TO_DOUBLE, "ds ", "fcvt %s, %s" },
		{ A64_FCVT_TO_SINGLE, "sd ", "fcvt %s, %s" },
		{ A64_FMOV_W_FROM_S, "ws ", "fmov %s, %s" },
		{ A64_FMOV_S_FROM_W, "sw ", "fmov %s, %s" },
		{ A64_FMOV_X_FROM_D, "xd ", "fmov %s, %s" },
		{ A64_FMOV_D_FROM_X, "dx ", "fmov %s, %s" },
		{ A64_MOVI_ZERO, "d  ", "movi %s, #0" },
		{ A64_LDAR, "wp ", "ldarb %s, [%s]" },
		{ A64_LDAR | A64_SIZE(1), "wp ", "ldarh %s, [%s]" },
		{ A64_LDAR | A64_SIZE(2), "wp ", "ldar %s, [%s]" },
		{ A64_LDAR | A64_SIZE(3), "xp ", "ldar %s, [%s]" },
		{ A64_STLR, "wp ", "stlrb %s, [%s]" },
		{ A64_STLR | A64_SIZE(1), "wp ", "stlrh %s, [%s]" },
		{ A64_STLR | A64_SIZE(2), "wp ", "stlr %s, [%s]" },
		{ A64_STLR | A64_SIZE(3), "xp ", "stlr %s, [%s]" },
		{ A64_LDAXRB, "wp ", "ldaxrb %s, [%s]" },
		{ A64_STLXRB, "wpw", "stlxrb %3$s, %1$s, [%2$s]" },
		{ A64_CASALB, "wpw", "casalb %3$s, %1$s, [%2$s]" },
		{ A64_BR, " x ", "br %s%s" },
		{ A64_BLR, " x ", "blr %s%s" },
		{ A64_RET, " x ", "ret %s%s" },
		{ A64_NOP, "   ", "nop" },
		{ A64_BTI_C, "   ", "bti c" },
		{ A64_BTI_J, "   ", "bti j" },
	};

	comparison_start(&c, a64_targets);
	for (u32 i = 0; i < ARRAY_SIZE(forms); i++) {
		for_each_triple(d, n, m)
		{
			u8 regs[] = { d, n, m };
			const char *names[3];

			for (u32 j = 0; j < 3; j++) {
				char kind = forms[i].kinds[j];

				names[j] = kind == ' ' ? "" : name(kind, regs[j]);
				regs[j] = kind == ' ' ? 0 : regs[j] + (strchr("sd", kind) ? V0 : 0);
			}
			a64_op(&c.as, forms[i].opcode, regs[0], regs[1], regs[2]);
			meant(&c, forms[i].format, names[0], names[1], names[2]);
		}
	}
	EXPECT_TRUE(comparison_finish(&c, 2000));
}

static const struct {
	u32 opcode;
	const char *name;
} alu[] = {
	{ A64_ADD, "add" }, { A64_ADDS, "adds" }, { A64_SUB, "sub" }, { A64_SUBS, "subs" },
	{ A64_AND, "and" }, { A64_ORR, "orr" },	  { A64_EOR, "eor" }, { A64_ANDS, "ands" },
	{ A64_BIC, "bic" }, { A64_ORN, "orn" },
};

TEST(shifts_and_fourth_operands)
{
	comparison_start(&c, a64_targets);
	for_each_triple(d, n, m)
	{
		const char *two = arena_printf(&c.arena, "%s, %s", name('x', d), name('x', n));
		const char *three = arena_printf(&c.arena, "%s, %s", two, name('x', m));

		for (u32 count = 0; count < 64; count++) {
			u32 op = (count + d) % ARRAY_SIZE(alu), shift = (count + d / 10) % 3;

			a64_shifted(&c.as, alu[op].opcode, d, n, m, shift, count);
			meant(&c, "%s %s, %s #%u", alu[op].name, three, shifts[shift], count);
			a64_shift_imm(&c.as, shift, d, n, count);
			meant(&c, "%s %s, #%u", shifts[shift], two, count);
			a64_bitfield(&c.as, d % 2 ? A64_SBFM : A64_UBFM, d, n, 2 * m, count);
			meant(&c, "%cbfm %s, #%u, #%u", d % 2 ? 's' : 'u', two, 2 * m, count);
		}
		a64_op4(&c.as, A64_MADD, d, n, m, 31 - d);
		a64_op4(&c.as, A64_MSUB, d, n, m, 31 - d);
		meant(&c, "madd %1$s, %2$s; msub %1$s, %2$s", three, name('x', 31 - d));
		a64_op4(&c.as, A64_CSEL, d, n, m, d % 14);
		a64_op4(&c.as, A64_CSINC, d, n, m, d % 14);
		meant(&c, "csel %1$s, %2$s; csinc %1$s, %2$s", three, conditions[d % 14]);
	}
	EXPECT_TRUE(comparison_finish(&c, 6000));
}

TEST(arithmetic_immediates)
{
	static const s64 fit[] = { 0, 1, -1, 4095, -4095, 4096, -4096, 0xfff000, -0xfff000 };
	static const s64 unfit[] = { 4097, -4097, 0xfff001, 0x1000000, INT64_MAX, INT64_MIN };

	comparison_start(&c, a64_targets);
	for (u32 i = 0; i < ARRAY_SIZE(unfit); i++)
		EXPECT_FALSE(a64_is_add_imm(unfit[i]));
	for (u32 i = 0; i < 4 * ARRAY_SIZE(fit); i++) {
		ASSERT_TRUE(a64_is_add_imm(fit[i / 4]));
		for_each_triple(d, n, m)
		{
			a64_add_imm(&c.as, alu[i % 4].opcode, m, n, fit[i / 4]);
			meant(&c, "%s %s, %s, #%lld", alu[i % 4].name, name(i % 2 ? 'x' : 'p', m),
			      name('p', n), (long long)fit[i / 4]);
		}
	}
	EXPECT_TRUE(comparison_finish(&c, 1000));
}

static u64 repeated_run(u32 size, u32 ones, u32 rotation)
{
	u64 imm = 0;

	for (u32 bit = 0; bit < 64; bit++)
		imm |= (u64)((bit + rotation) % size < ones) << bit;
	return imm;
}

TEST(all_logical_immediates)
{
	u32 n = 0;

	comparison_start(&c, a64_targets);
	for (u32 size = 2; size <= 64; size *= 2) {
		for (u32 i = size; i < size * size; i++, n++) {
			u64 imm = repeated_run(size, i / size, i % size), near = imm ^ BIT(n % 64);
			u32 op = 4 + n % 4;

			ASSERT_TRUE(a64_is_logic_imm(imm));
			/* The assembler refuses a neighbour that we wrongly accept. */
			for (u32 j = 0; j <= a64_is_logic_imm(near); j++) {
				a64_logic_imm(&c.as, alu[op].opcode, n % 31, n % 32,
					      j ? near : imm);
				meant(&c, "%s x%u, %s, #%#llx", alu[op].name, n % 31,
				      name('x', n % 32), (unsigned long long)(j ? near : imm));
			}
		}
	}
	EXPECT_TRUE(comparison_finish(&c, 5334));
}

TEST(moves_of_immediates)
{
	comparison_start(&c, a64_targets);
	for (u32 d = 0; d < 31; d++) {
		a64_mov_imm(&c.as, d, 0);
		a64_mov_imm(&c.as, d, -1);
		a64_mov_imm(&c.as, d, 0xffff0000);
		a64_mov_imm(&c.as, d, 0x5555555555555555);
		meant(&c,
		      "mov x%1$u, #0; mov x%1$u, #-1; mov x%1$u, #0xffff0000\n"
		      "mov x%1$u, #0x5555555555555555",
		      d);
		a64_mov_imm(&c.as, d, 0x8001000012340000);
		meant(&c, "movz x%1$u, #0x1234, lsl #16; movk x%1$u, #0x8001, lsl #48", d);
		a64_mov_imm(&c.as, d, 0xffff1234ffff0005);
		meant(&c, "movn x%1$u, #0xfffa; movk x%1$u, #0x1234, lsl #32", d);
	}
	for (u32 i = 0; i < 256; i++) {
		double wide =
			ldexp(i & 128 ? -16.0 - i % 16 : 16.0 + i % 16, (int)(i / 16 % 8) - 7);
		float narrow = wide;
		u64 bits[2] = {};

		memcpy(&bits[0], &wide, sizeof(wide));
		memcpy(&bits[1], &narrow, sizeof(narrow));
		for (u32 j = 0; j < 2; j++) {
			ASSERT_TRUE(a64_fmov_imm(&c.as, V0 + i % 32, bits[j]));
			ASSERT_FALSE(a64_fmov_imm(&c.as, V0, bits[j] + 1));
			ASSERT_FALSE(a64_fmov_imm(&c.as, V0, bits[j] ^ BIT(j ? 28 : 60)));
			meant(&c, "fmov %c%u, #%.10f", "ds"[j], i % 32, wide);
		}
	}
	EXPECT_TRUE(comparison_finish(&c, 700));
}

static void access_forms(u32 access, const char *mnemonic, char kind)
{
	s32 size = 1 << (access >> 30);
	const s32 offsets[] = { 0, 1, size, -1, -256, 255, 4095 * size };

	for_each_triple(t, base, index)
	{
		const char *start = arena_printf(&c.arena, "%s %s, [%s", mnemonic, name(kind, t),
						 name('p', base));
		u8 reg = t + (access & A64_FLOAT_ACCESS ? V0 : 0);

		for (u32 i = 0; i < ARRAY_SIZE(offsets); i++) {
			asm_here(&c.as);
			a64_access(&c.as, access, reg, base, offsets[i]);
			meant(&c, "%s, #%d]", start, offsets[i]);
		}
		a64_access_indexed(&c.as, access, reg, base, index, false);
		a64_access_indexed(&c.as, access, reg, base, index, true);
		meant(&c, "%1$s, %2$s]; %1$s, %2$s, lsl #%3$u]", start, name('x', index),
		      access >> 30);
	}
}

TEST(loads_and_stores)
{
	comparison_start(&c, a64_targets);
	for (u32 size = 0; size < 4; size++) {
		const char *suffix = (const char *[]){ "b", "h", "", "" }[size];
		u32 load = A64_LOAD | A64_SIZE(size), store = A64_STORE | A64_SIZE(size);

		EXPECT_FALSE(a64_is_offset(load, 4096 << size) || a64_is_offset(load, -257));
		access_forms(load, arena_printf(&c.arena, "ldr%s", suffix), "wwwx"[size]);
		access_forms(store, arena_printf(&c.arena, "str%s", suffix), "wwwx"[size]);
		if (size < 3)
			access_forms(A64_LOAD_SIGNED | A64_SIZE(size),
				     arena_printf(&c.arena, "ldrs%c", "bhw"[size]), 'x');
		if (size < 2)
			continue;
		access_forms(load | A64_FLOAT_ACCESS, "ldr", "sd"[size - 2]);
		access_forms(store | A64_FLOAT_ACCESS, "str", "sd"[size - 2]);
	}
	a64_access_moving(&c.as, A64_STORE | A64_SIZE(3), LR, SP, -256);
	a64_access_moving(&c.as, A64_LOAD | A64_SIZE(3), LR, SP, 240);
	meant(&c, "str x30, [sp, #-256]!; ldr x30, [sp], #240");
	EXPECT_TRUE(comparison_finish(&c, 4000));
}

static void two_accesses(u32 access, u8 first, u8 second, u8 base, s32 offset, s32 next,
			 const char *text)
{
	asm_here(&c.as);
	a64_access(&c.as, access | A64_SIZE(3), first, base, offset);
	a64_access(&c.as, access | A64_SIZE(3), second, base, next);
	meant(&c, "%s", text);
}

TEST(neighbours_pair_only_where_that_is_safe)
{
	comparison_start(&c, a64_targets);
	two_accesses(A64_LOAD, 1, 2, 3, 8, 16, "ldp x1, x2, [x3, #8]");
	two_accesses(A64_LOAD, 1, 3, 3, 512, 504, "ldp x3, x1, [x3, #504]");
	two_accesses(A64_LOAD, 1, 2, 3, 0, -8, "ldp x2, x1, [x3, #-8]");
	two_accesses(A64_STORE, 1, ZR, SP, 0, 8, "stp x1, xzr, [sp]");
	two_accesses(A64_LOAD | A64_FLOAT_ACCESS, V0 + 3, V31, 3, 0, 8, "ldp d3, d31, [x3]");
	two_accesses(A64_STORE | A64_FLOAT_ACCESS, V0, V31, SP, 0, 8, "stp d0, d31, [sp]");
	two_accesses(A64_LOAD, 3, 2, 3, 8, 16, "ldr x3, [x3, #8]; ldr x2, [x3, #16]");
	two_accesses(A64_LOAD, 1, 1, 3, 8, 16, "ldr x1, [x3, #8]; ldr x1, [x3, #16]");
	two_accesses(A64_LOAD, 1, 2, 3, 512, 520, "ldr x1, [x3, #512]; ldr x2, [x3, #520]");
	two_accesses(A64_STORE, 1, 2, 3, 8, 16, "str x1, [x3, #8]; str x2, [x3, #16]");
	EXPECT_TRUE(comparison_finish(&c, 14));
}

static void nops(u32 count)
{
	meant(&c, ".fill %u, 4, %#x", count, A64_NOP);
	while (count--)
		a64_op(&c.as, A64_NOP, 0, 0, 0);
}

TEST(near_and_far_jumps)
{
	u32 top, end;

	comparison_start(&c, a64_targets);
	top = asm_here(&c.as);
	meant(&c, "1:");
	for (u32 i = 0; i < 64; i++) {
		const char *reg = name('x', i % 31);

		asm_jump(&c.as, a64_if(i % 14), top);
		asm_jump(&c.as, a64_jump(IF_ZERO, i % 31, 0) ^ i % 2, top);
		asm_jump(&c.as, a64_jump(IF_BIT_CLEAR, i % 31, i) ^ i % 2, top);
		asm_jump(&c.as, a64_jump(ADDRESS_OF, i % 31, 0), top);
		asm_jump(&c.as, a64_jump(LOAD_FROM, i % 31, 0), top);
		asm_jump(&c.as, a64_jump(LOAD_FROM, V0 + i % 32, 0), top);
		meant(&c,
		      "b.%1$s 1b; cb%2$s %3$s, 1b; tb%2$s %3$s, #%4$u, 1b; adr %3$s, 1b\n"
		      "ldr %3$s, 1b; ldr d%5$u, 1b",
		      conditions[i % 14], i % 2 ? "nz" : "z", reg, i, i % 32);
	}
	nops(8192 - 6 * 64);
	asm_jump(&c.as, a64_jump(IF_BIT_CLEAR, 1, 2), top);
	asm_jump(&c.as, a64_jump(IF_BIT_CLEAR, 1, 2), top);
	meant(&c, "tbz x1, #2, 1b; tbnz x1, #2, .+8; b 1b");

	end = asm_label(&c.as);
	asm_jump(&c.as, a64_jump(LOAD_FROM, V0 + 7, 0), end);
	meant(&c, "adr x17, .+28; add x17, x17, #0x100000; ldr d7, [x17]");
	asm_jump(&c.as, a64_if(COND_VS), end);
	asm_jump(&c.as, a64_jump(IF_ZERO, 9, 0), end);
	meant(&c, "b.vc .+8; b 2f; cbnz x9, .+8; b 2f");
	nops(1 << 18);
	asm_bind(&c.as, end);
	meant(&c, "2:");
	EXPECT_TRUE(comparison_finish(&c, 1 << 18));
}

TEST_HARNESS_MAIN
