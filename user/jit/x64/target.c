// SPDX-License-Identifier: MIT
/* The x86-64 target: its registers, frames, calls and stubs. */
#include <elf.h>

#include "heap/safepoint.h"
#include "jit/x64/x64.h"

#define GENERAL_REGS (0xffff & ~(BIT(RSP) | BIT(TASK)))
#define XMM_REGS(count) ((BIT(count) - 1) << XMM0)
#define FLOAT_ARGS 8
/* Free at a call, as SCRATCH is: no argument goes in it. */
#define CALL_TEMPORARY R11
/* Of the instruction that follows a catching call. */
#define CLEAR_RESULT_SIZE 2
#define ANCHOR x64_mem(TASK, offsetof(struct klo_task, anchor))

static void move_stack(struct assembler *as, s32 bytes)
{
	if (bytes)
		x64_alu_imm(as, bytes < 0 ? ALU_SUB : ALU_ADD, 8, x64_reg(RSP),
			    bytes < 0 ? -bytes : bytes);
}

static void transfer_floats(struct assembler *as, u32 opcode, regset floats)
{
	for_each_reg(reg, floats)
		x64_op(as, X64_DOUBLE | opcode, reg, x64_mem(RSP, 8 * rank_of(floats, reg)));
}

static void push(struct assembler *as, regset set)
{
	move_stack(as, -8 * count_regs(set & FLOAT_REGS));
	transfer_floats(as, X64_FSTORE, set & FLOAT_REGS);
	for (u8 reg = R15 + 1; (set & INT_REGS) && reg--;)
		if (set & BIT(reg))
			x64_push(as, reg);
}

static void pop(struct assembler *as, regset set)
{
	for_each_reg(reg, set & INT_REGS)
		x64_pop(as, reg);
	transfer_floats(as, X64_FLOAD, set & FLOAT_REGS);
	move_stack(as, 8 * count_regs(set & FLOAT_REGS));
}

static void open_frame(struct assembler *as, u32 bytes)
{
	move_stack(as, -bytes);
}

static void close_frame(struct assembler *as, u32 bytes)
{
	move_stack(as, bytes);
}

static void landing(struct assembler *as, bool is_call)
{
	(void)as, (void)is_call;
}

static void call_closure(struct emitter *e, enum closure_call call)
{
	const u8 *stub = e->batch->jit->stubs[STUB_COMPILE + call];
	s32 table = (s32)((intptr_t)e->batch->jit->code_tables[call] - (intptr_t)stub);
	struct assembler *as = &e->as;

	x64_op(as, X64_MOV32, SCRATCH, x64_mem(RDI, offsetof(struct closure, code)));
	x64_op(as, X64_LEA, CALL_TEMPORARY, x64_relative(TO_ADDRESS, (intptr_t)stub));
	x64_op(as, X64_MOV32, SCRATCH, x64_indexed(CALL_TEMPORARY, SCRATCH, 2, table));
	x64_alu(as, ALU_ADD, 8, SCRATCH, x64_reg(CALL_TEMPORARY));
	x64_call_rm(as, x64_reg(SCRATCH));
}

static void call(struct emitter *e, const struct step *step)
{
	if (step->op == IR_CALL)
		return x64_call(&e->as, TO_SYMBOL, step->imm);
	if (step->op == IR_CALL_CLOSURE)
		return call_closure(e, closure_call_of(step->ir));
	if (call_sets_anchor(step))
		x64_store(&e->as, 8, ANCHOR, RSP);
	asm_refer(&e->as, REFERENCE_NOTE, TO_ADDRESS, step->imm);
	x64_call_rm(&e->as, x64_relative(TO_LABEL, pool_label(e, step->imm)));
}

static void call_stub(struct emitter *e, const struct step *step, enum stub stub)
{
	if (step->op == IR_CHECK && ir_failure_has_operands(step->ir->imm) &&
	    step->base != NO_OPERAND)
		x64_load(&e->as, step->width, SCRATCH, x64_address(e, step));
	x64_call(&e->as, TO_ADDRESS, (intptr_t)e->batch->jit->stubs[stub]);
}

static void after_poll(struct emitter *e)
{
	(void)e;
}

static void note_stub_frame(struct assembler *as, u8 base, u32 pushed)
{
	asm_note(as, (struct frame_note){ .base = base,
					  .link = NO_REG,
					  .depth = 8 + 8 * pushed,
					  .return_below = 8 });
}

/* From anywhere, since RBX keeps the stack pointer while it is aligned. */
static void call_runtime(struct assembler *as, const void *function, u32 pushed)
{
	x64_op(as, X64_MOV, RBX, x64_reg(RSP));
	note_stub_frame(as, RBX, pushed);
	x64_alu_imm(as, ALU_AND, 8, x64_reg(RSP), -16);
	x64_op(as, X64_MOV, RDI, x64_reg(TASK));
	x64_mov_imm(as, SCRATCH, (intptr_t)function);
	x64_call_rm(as, x64_reg(SCRATCH));
	x64_op(as, X64_MOV, RSP, x64_reg(RBX));
	note_stub_frame(as, RSP, pushed);
}

static void save_site(struct assembler *as)
{
	push(as, GENERAL_REGS);
	x64_op(as, X64_LEA, SCRATCH, x64_mem(RSP, 8 + 8 * count_regs(GENERAL_REGS)));
	x64_store(as, 8, ANCHOR, SCRATCH);
}

/* If the hook fails, it is as if the caller had called STUB_FAIL. */
static void make_compile_stub(struct assembler *as, const struct jit *jit, enum closure_call call,
			      const u32 labels[STUBS])
{
	regset args = (GENERAL_REGS & ~BIT(SCRATCH)) | XMM_REGS(FLOAT_ARGS);

	asm_bind(as, labels[STUB_COMPILE + call]);
	note_stub_frame(as, RSP, 0);
	push(as, args);
	x64_op(as, X64_MOV, RSI, x64_reg(RDI));
	x64_mov_imm(as, RDX, call);
	call_runtime(as, jit->hooks.compile, count_regs(args));
	pop(as, args);
	note_stub_frame(as, RSP, 0);
	x64_test(as, 8, x64_reg(RAX), RAX);
	asm_jump(as, CC_E, labels[STUB_FAIL]);
	x64_jmp_rm(as, x64_reg(RAX));
}

static void make_stubs(struct assembler *as, const struct jit *jit, const u32 labels[STUBS])
{
	u32 unwind = asm_label(as);

	for (u32 call = 0; call < CLOSURE_CALLS; call++)
		make_compile_stub(as, jit, call, labels);

	asm_bind(as, labels[STUB_FAIL]);
	save_site(as);
	asm_bind(as, unwind);
	x64_mov_imm(as, RSI, (intptr_t)jit);
	call_runtime(as, jit_unwind, count_regs(GENERAL_REGS));
	x64_op(as, X64_MOV, RSP, x64_reg(RAX));
	x64_alu_imm(as, ALU_ADD, 8, x64_reg(RDX), CLEAR_RESULT_SIZE);
	x64_mov_imm(as, RDI, 1);
	x64_jmp_rm(as, x64_reg(RDX));

	asm_bind(as, labels[STUB_POLL]);
	note_stub_frame(as, RSP, 0);
	save_site(as);
	push(as, XMM_REGS(15));
	call_runtime(as, task_poll, count_regs(GENERAL_REGS | XMM_REGS(15)));
	pop(as, XMM_REGS(15));
	x64_test(as, 4, x64_reg(RAX), RAX);
	asm_jump(as, CC_NE, unwind);
	pop(as, GENERAL_REGS);
	note_stub_frame(as, RSP, 0);
	x64_ret(as);
}

static const u8 dwarf_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

/* Scripts return results where they take arguments, so that one call's can be the next one's. */
#define X64_TARGET(target_name, target_features)                                            \
	{                                                                                   \
		.name = target_name, .elf_machine = EM_X86_64, .features = target_features, \
		.aligns_loops = true, .code_span = 512 << 20,                               \
		.allocatable = (GENERAL_REGS & ~BIT(SCRATCH)) | XMM_REGS(15),               \
		.c_preserved = BIT(RBX) | BIT(RBP) | BIT(R12) | BIT(R13) | BIT(R14),        \
		.stub_saved = GENERAL_REGS, .task = TASK, .scratch = SCRATCH,               \
		.float_scratch = FLOAT_SCRATCH, .call_bytes = 8, .stack_unit = 8,           \
		.script = { { RDI, RSI, RDX, RCX, R8, R9, R10, RBX, RBP, R12 },             \
			    10,                                                             \
			    FLOAT_ARGS,                                                     \
			    { RDI, RSI, RDX, RCX } },                                       \
		.c = { { RDI, RSI, RDX, RCX, R8, R9 }, 6, FLOAT_ARGS, { RAX, RDX } },       \
		.stack_pointer = RSP, .dwarf_return = 16, .dwarf_numbers = dwarf_numbers,   \
		.select = x64_select, .emit = x64_emit, .move = x64_move, .push = push,     \
		.pop = pop, .move_stack = move_stack, .open_frame = open_frame,             \
		.close_frame = close_frame, .landing = landing, .call = call,               \
		.call_stub = call_stub, .after_poll = after_poll, .ret = x64_ret,           \
		.make_stubs = make_stubs, .jump_size = x64_jump_size,                       \
		.write_jump = x64_write_jump, .write_padding = x64_write_padding,           \
		.relocate = x64_relocate,                                                   \
	}

const struct target x64_targets[2] = {
	X64_TARGET("x86-64", 0),
	X64_TARGET("x86-64-v3", X64_V3),
};
