// SPDX-License-Identifier: MIT
/*
 * The AArch64 target: its registers, frames, calls and stubs. X18 and X29 belong to the host, and
 * V8 to V15 are left alone so that a call from C need not save them.
 */
#include <elf.h>

#include "heap/safepoint.h"
#include "jit/a64/a64.h"

#define ARG_REGS 0xffffULL
#define PRESERVED_REGS (0x1ffULL << X19)
#define FLOAT_ARG_REGS (0xffULL << V0)
#define FLOAT_WORK_REGS (FLOAT_ARG_REGS | 0x7fffULL << (V0 + 16))
#define STUB_SAVED (ARG_REGS | PRESERVED_REGS | BIT(ADDRESS_SCRATCH) | BIT(LR) | FLOAT_WORK_REGS)
/* The most that a store or a load can move the stack pointer by itself. */
#define MAX_MOVING_OFFSET 240
#define ANCHOR offsetof(struct klo_task, anchor)

static void move_stack(struct assembler *as, s32 bytes)
{
	if (bytes)
		a64_add_any(as, SP, SP, bytes);
}

static void transfer(struct assembler *as, u32 access, regset set)
{
	for_each_reg(reg, set)
		a64_access_word(as, access, reg, SP, 8 * rank_of(set, reg));
}

static void push(struct assembler *as, regset set)
{
	move_stack(as, -pushed_size(as->target, set));
	transfer(as, A64_STORE, set);
}

static void pop(struct assembler *as, regset set)
{
	transfer(as, A64_LOAD, set);
	move_stack(as, pushed_size(as->target, set));
}

static void open_frame(struct assembler *as, u32 bytes)
{
	if (bytes <= MAX_MOVING_OFFSET)
		return a64_access_moving(as, A64_STORE | A64_SIZE(3), LR, SP, -bytes);
	move_stack(as, -bytes);
	transfer(as, A64_STORE, BIT(LR));
}

static void close_frame(struct assembler *as, u32 bytes)
{
	if (bytes <= MAX_MOVING_OFFSET)
		return a64_access_moving(as, A64_LOAD | A64_SIZE(3), LR, SP, bytes);
	transfer(as, A64_LOAD, BIT(LR));
	move_stack(as, bytes);
}

static void landing(struct assembler *as, bool is_call)
{
	if (as->target->guards_branches)
		a64_op(as, is_call ? A64_BTI_C : A64_BTI_J, 0, 0, 0);
}

static void ret(struct assembler *as)
{
	a64_op(as, A64_RET, 0, LR, 0);
}

static void copy(struct assembler *as, u8 to, u8 from)
{
	a64_op(as, A64_ORR, to, ZR, from);
}

/* @above is how far the site's stack pointer is above the present one. */
static void set_anchor(struct assembler *as, u32 above, u8 return_address)
{
	a64_access_word(as, A64_STORE, return_address, TASK, ANCHOR + 8);
	a64_add_imm(as, A64_ADD, SCRATCH, SP, above);
	a64_access_word(as, A64_STORE, SCRATCH, TASK, ANCHOR);
}

static void call_closure(struct emitter *e, enum closure_call call)
{
	const struct jit *jit = e->batch->jit;
	s64 stub = jit->stubs[STUB_COMPILE + call] - jit->code;
	struct assembler *as = &e->as;

	a64_access(as, A64_LOAD | A64_SIZE(2), SCRATCH, X0, offsetof(struct closure, code));
	a64_page_address(as, ADDRESS_SCRATCH, jit->code_tables[call]);
	a64_access_indexed(as, A64_LOAD | A64_SIZE(2), SCRATCH, ADDRESS_SCRATCH, SCRATCH, true);
	a64_add_imm(as, A64_ADD, ADDRESS_SCRATCH, ADDRESS_SCRATCH,
		    jit->code - (const u8 *)jit->code_tables[call]);
	if (stub)
		a64_add_imm(as, A64_ADD, ADDRESS_SCRATCH, ADDRESS_SCRATCH, stub);
	a64_op(as, A64_ADD, SCRATCH, ADDRESS_SCRATCH, SCRATCH);
	a64_op(as, A64_BLR, 0, SCRATCH, 0);
}

static void call_c(struct emitter *e, const struct step *step)
{
	u32 after = asm_label(&e->as);

	if (call_sets_anchor(step)) {
		asm_jump(&e->as, a64_jump(ADDRESS_OF, SCRATCH, 0), after);
		set_anchor(&e->as, 0, SCRATCH);
	}
	asm_jump(&e->as, a64_jump(LOAD_FROM, SCRATCH, 0), pool_label(e, step->imm));
	asm_refer(&e->as, REFERENCE_NOTE, TO_ADDRESS, step->imm);
	a64_op(&e->as, A64_BLR, 0, SCRATCH, 0);
	asm_bind(&e->as, after);
}

static void call(struct emitter *e, const struct step *step)
{
	if (step->op == IR_CALL)
		a64_call(&e->as, TO_SYMBOL, step->imm);
	else if (step->op == IR_CALL_CLOSURE)
		call_closure(e, closure_call_of(step->ir));
	else
		call_c(e, step);
}

static void call_stub(struct emitter *e, const struct step *step, enum stub stub)
{
	(void)step;
	if (!e->framed) {
		copy(&e->as, ADDRESS_SCRATCH, LR);
		note_frame(e, ADDRESS_SCRATCH, 0);
	}
	a64_call(&e->as, TO_ADDRESS, (intptr_t)e->batch->jit->stubs[stub]);
}

static void after_poll(struct emitter *e)
{
	if (!e->framed)
		copy(&e->as, LR, ADDRESS_SCRATCH);
}

static void call_runtime(struct assembler *as, const void *function)
{
	copy(as, X0, TASK);
	a64_mov_imm(as, SCRATCH, (uintptr_t)function);
	a64_op(as, A64_BLR, 0, SCRATCH, 0);
}

/* With just @set pushed, which includes the link register unless it is empty. */
static void note_stub_frame(struct assembler *as, regset set)
{
	u32 size = pushed_size(as->target, set);

	asm_note(as, (struct frame_note){ .base = SP,
					  .link = set ? NO_REG : LR,
					  .depth = size,
					  .return_below = set ? size - 8 * rank_of(set, LR) : 0,
					  .saved_below = size,
					  .saved = set & INT_REGS & ~BIT(LR) });
}

static void save_site(struct assembler *as)
{
	note_stub_frame(as, 0);
	push(as, STUB_SAVED);
	note_stub_frame(as, STUB_SAVED);
	set_anchor(as, pushed_size(as->target, STUB_SAVED), LR);
}

/* If the hook fails, it is as if the caller had called STUB_FAIL. */
static void make_compile_stub(struct assembler *as, const struct jit *jit, enum closure_call call,
			      const u32 labels[STUBS])
{
	regset args = ARG_REGS | BIT(LR) | FLOAT_ARG_REGS;

	asm_bind(as, labels[STUB_COMPILE + call]);
	note_stub_frame(as, 0);
	landing(as, true);
	push(as, args);
	note_stub_frame(as, args);
	copy(as, X1, X0);
	a64_mov_imm(as, X2, call);
	call_runtime(as, jit->hooks.compile);
	copy(as, SCRATCH, X0);
	pop(as, args);
	note_stub_frame(as, 0);
	asm_jump(as, a64_jump(IF_ZERO, SCRATCH, 0), labels[STUB_FAIL]);
	a64_op(as, A64_BR, 0, SCRATCH, 0);
}

static void make_stubs(struct assembler *as, const struct jit *jit, const u32 labels[STUBS])
{
	u32 unwind = asm_label(as);

	for (u32 call = 0; call < CLOSURE_CALLS; call++)
		make_compile_stub(as, jit, call, labels);

	/* It goes on with a return, which needs no landing mark, past the clearing of the result. */
	asm_bind(as, labels[STUB_FAIL]);
	save_site(as);
	asm_bind(as, unwind);
	a64_mov_imm(as, X1, (uintptr_t)jit);
	call_runtime(as, jit_unwind);
	a64_add_imm(as, A64_ADD, SP, X0, 0);
	a64_add_imm(as, A64_ADD, LR, X1, 4);
	a64_mov_imm(as, X0, 1);
	ret(as);

	asm_bind(as, labels[STUB_POLL]);
	save_site(as);
	call_runtime(as, task_poll);
	asm_jump(as, a64_jump(IF_BIT_CLEAR, X0, 31) ^ 1, unwind);
	pop(as, STUB_SAVED);
	note_stub_frame(as, 0);
	ret(as);
}

#define A64_TARGET(target_name, target_features)                                      \
	[target_features] = {                                                         \
		.name = target_name,                                                  \
		.elf_machine = EM_AARCH64,                                            \
		.features = target_features,                                          \
		.guards_branches = (target_features)&A64_BTI,                         \
		.index_excludes_offset = true,                                        \
		.pairs_loads = true,                                                  \
		.code_span = 128 << 20,                                               \
		.allocatable = ARG_REGS | PRESERVED_REGS | FLOAT_WORK_REGS,           \
		.c_preserved = PRESERVED_REGS,                                        \
		.stub_saved = STUB_SAVED,                                             \
		.link = BIT(LR),                                                      \
		.stub_link = ADDRESS_SCRATCH,                                         \
		.task = TASK,                                                         \
		.scratch = SCRATCH,                                                   \
		.float_scratch = FLOAT_SCRATCH,                                       \
		.stack_unit = 16,                                                     \
		.script = { { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 }, \
			    16,                                                       \
			    8,                                                        \
			    { 0, 1, 2, 3 } },                                         \
		.c = { { 0, 1, 2, 3, 4, 5, 6, 7 }, 8, 8, { 0, 1 } },                  \
		.stack_pointer = SP,                                                  \
		.dwarf_return = LR,                                                   \
		.select = a64_select,                                                 \
		.emit = a64_emit,                                                     \
		.move = a64_move,                                                     \
		.push = push,                                                         \
		.pop = pop,                                                           \
		.move_stack = move_stack,                                             \
		.open_frame = open_frame,                                             \
		.close_frame = close_frame,                                           \
		.landing = landing,                                                   \
		.call = call,                                                         \
		.call_stub = call_stub,                                               \
		.after_poll = after_poll,                                             \
		.ret = ret,                                                           \
		.make_stubs = make_stubs,                                             \
		.jump_size = a64_jump_size,                                           \
		.write_jump = a64_write_jump,                                         \
		.write_padding = a64_write_padding,                                   \
		.relocate = a64_relocate,                                             \
	}

const struct target a64_targets[4] = {
	A64_TARGET("Armv8.0", 0),
	A64_TARGET("Armv8 with LSE", A64_LSE),
	A64_TARGET("Armv8 with BTI", A64_BTI),
	A64_TARGET("Armv8 with LSE and BTI", A64_LSE | A64_BTI),
};
