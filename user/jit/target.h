/* SPDX-License-Identifier: MIT */
/*
 * All that the shared passes know of a CPU. Every target builds on every host.
 * Private to user/jit.
 */
#ifndef KLO_JIT_TARGET_H
#define KLO_JIT_TARGET_H

#include "base/base.h"

/* Integer registers have the CPU's own numbers, and float registers follow from here. */
#define FIRST_FLOAT 32
#define REGISTERS 64
#define NO_REG 0xff

typedef u64 regset;

#define INT_REGS ((regset)UINT32_MAX)
#define FLOAT_REGS (~INT_REGS)

#define for_each_reg(reg, set) \
	for (regset _left = (set), reg; _left && (reg = first_reg(_left), true); _left &= _left - 1)

static inline u8 first_reg(regset set)
{
	return __builtin_ctzll(set);
}

static inline u32 count_regs(regset set)
{
	return __builtin_popcountll(set);
}

/* How many of @set come before @reg. */
static inline u32 rank_of(regset set, u8 reg)
{
	return count_regs(set & (BIT(reg) - 1));
}

/* Floats use the first float registers. What does not fit goes on the stack, 8 bytes each. */
struct convention {
	u8 ints[16];
	u8 int_count;
	u8 float_count;
	u8 int_results[4]; /* by the result's index, as for floats */
};

/* The code that all units share. */
enum stub {
	STUB_COMPILE, /* one for each enum closure_call: a zero in its code table leads here */
	STUB_COMPILE_LAST,
	STUB_FAIL,
	STUB_POLL,
	STUBS,
};

struct assembler;
struct emitter;
struct ir_ins;
struct jit;
struct jump;
struct location;
struct selector;
struct step;

struct target {
	const char *name;
	u16 elf_machine;
	u32 features;
	bool guards_branches; /* indirect branches must land on marked instructions */
	bool aligns_loops;
	bool index_excludes_offset; /* an address has one or the other */
	bool pairs_loads;	    /* one instruction loads two neighbouring words */
	size_t code_span;	    /* within which one call reaches */

	regset allocatable;
	regset c_preserved;
	regset stub_saved; /* what STUB_FAIL and STUB_POLL push, before anything else */
	regset link;	   /* holds the return address of a function with no frame */
	u8 stub_link;	   /* where the way to a stub keeps that */
	u8 task;
	u8 scratch; /* these two are never allocated, and hold nothing from one step to the next */
	u8 float_scratch;
	u8 call_bytes; /* what a call instruction pushes */
	u8 stack_unit; /* the stack pointer moves by multiples of this */
	struct convention script, c;

	u8 stack_pointer;
	u8 dwarf_return;
	const u8 *dwarf_numbers; /* of the integer registers; NULL if they are the CPU's */

	/* Makes the step for an instruction that is no call, jump, return or raise. */
	void (*select)(struct selector *s, const struct ir_ins *ins);
	void (*emit)(struct emitter *e, const struct step *step);

	/* Between two stack locations it may use only the float scratch register. */
	void (*move)(struct emitter *e, struct location to, struct location from);
	/* The lowest register goes to the new stack pointer, and the rest above it in order. */
	void (*push)(struct assembler *as, regset set);
	void (*pop)(struct assembler *as, regset set);
	void (*move_stack)(struct assembler *as, s32 bytes);
	/* The link register, if there is one, is saved at the new stack pointer. */
	void (*open_frame)(struct assembler *as, u32 bytes);
	void (*close_frame)(struct assembler *as, u32 bytes);
	/* Where an indirect call, or else an indirect jump, may land. */
	void (*landing)(struct assembler *as, bool is_call);
	/* Each of these two ends with the instruction that calls. */
	void (*call)(struct emitter *e, const struct step *step);
	void (*call_stub)(struct emitter *e, const struct step *step, enum stub stub);
	/* Comes back from STUB_POLL. */
	void (*after_poll)(struct emitter *e);
	void (*ret)(struct assembler *as);
	void (*make_stubs)(struct assembler *as, const struct jit *jit, const u32 labels[STUBS]);

	/* @distance is from the jump's first byte. */
	u32 (*jump_size)(const struct jump *jump, s64 distance);
	void (*write_jump)(u8 *at, const struct jump *jump, s64 distance);
	void (*write_padding)(u8 *at, u32 size);
	void (*relocate)(u8 *at, u8 kind, uintptr_t to);
};

enum x64_feature {
	X64_V3 = 1 << 0, /* SSE4.1, AVX and BMI2 */
};

enum a64_feature {
	A64_LSE = 1 << 0,
	A64_BTI = 1 << 1,
};

/* By their features. */
extern const struct target x64_targets[2];
extern const struct target a64_targets[4];

static inline u32 pushed_size(const struct target *target, regset set)
{
	return ALIGN_UP(8 * count_regs(set), target->stack_unit);
}

#endif
