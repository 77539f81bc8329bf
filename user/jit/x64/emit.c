// SPDX-License-Identifier: MIT
/* The x86-64 code for integer steps and for control. */
#include "jit/x64/x64.h"

/* Up to this many cases are tested one by one, which predicts better than an indirect jump. */
#define MAX_SWITCH_TESTS 4

/* What the flags say of emitter.flags_reg. */
enum flags_kind {
	FLAGS_ZERO_AND_SIGN,
	FLAGS_AS_TESTED, /* and the overflow flag is clear */
};

struct x64_rm x64_address(const struct emitter *e, const struct step *step)
{
	struct location base = locate(e, &step->operands[step->base]);
	u8 index = step->index == NO_OPERAND ? NO_REG : step->operands[step->index].where;

	if (base.kind == AT_STACK_ADDRESS)
		return x64_indexed(RSP, index, step->scale, base.n + step->imm);
	return x64_indexed(base.reg, index, step->scale, step->imm);
}

static struct x64_rm rm_at(struct emitter *e, struct location location)
{
	if (location.kind == AT_REGISTER)
		return x64_reg(location.reg);
	if (location.kind == AT_CONSTANT)
		return x64_relative(TO_LABEL, pool_label(e, location.n));
	return x64_mem(RSP, location.n);
}

struct x64_rm x64_operand(struct emitter *e, const struct step *step, u32 index)
{
	const struct operand *operand = &step->operands[index];

	return operand->where == IN_MEMORY ? x64_address(e, step) : rm_at(e, locate(e, operand));
}

void x64_load(struct assembler *as, enum ir_width width, u8 reg, struct x64_rm rm)
{
	static const u32 opcodes[] = {
		[IR_W64] = X64_MOV,	[IR_U8] = X64_MOVZX8,	[IR_S8] = X64_MOVSX8,
		[IR_U16] = X64_MOVZX16, [IR_S16] = X64_MOVSX16, [IR_U32] = X64_MOV32,
		[IR_S32] = X64_MOVSX32,
	};

	x64_op(as, opcodes[width], reg, rm);
}

static void move_to_float(struct emitter *e, u8 reg, struct location from)
{
	if (from.kind == AT_CONSTANT && !from.n)
		x64_op(&e->as, X64_XORPS, reg, x64_reg(reg));
	else if (from.kind != AT_REGISTER)
		x64_op(&e->as, X64_DOUBLE | X64_FLOAD, reg, rm_at(e, from));
	else
		x64_op(&e->as, from.reg >= XMM0 ? X64_MOVAPS : X64_MOVQ_TO_XMM, reg,
		       x64_reg(from.reg));
}

static void move_to_int(struct emitter *e, u8 reg, struct location from)
{
	if (from.kind == AT_CONSTANT && !from.n)
		x64_alu(&e->as, ALU_XOR, 4, reg, x64_reg(reg));
	else if (from.kind == AT_CONSTANT)
		x64_mov_imm(&e->as, reg, from.n);
	else if (from.kind == AT_REGISTER && from.reg >= XMM0)
		x64_op(&e->as, X64_MOVQ_FROM_XMM, from.reg, x64_reg(reg));
	else
		x64_op(&e->as, from.kind == AT_STACK_ADDRESS ? X64_LEA : X64_MOV, reg,
		       rm_at(e, from));
}

void x64_move(struct emitter *e, struct location to, struct location from)
{
	if (to.kind == AT_REGISTER) {
		if (from.kind != AT_REGISTER || from.reg != to.reg)
			(to.reg >= XMM0 ? move_to_float : move_to_int)(e, to.reg, from);
		return;
	}
	if (from.kind == AT_CONSTANT && from.n == (s32)from.n)
		return x64_store_imm(&e->as, 8, rm_at(e, to), from.n);
	if (from.kind != AT_REGISTER) {
		u8 through = from.kind == AT_STACK ? FLOAT_SCRATCH : SCRATCH;

		(through >= XMM0 ? move_to_float : move_to_int)(e, through, from);
		from = at_register(through);
	}
	if (from.reg >= XMM0)
		x64_op(&e->as, X64_DOUBLE | X64_FSTORE, from.reg, rm_at(e, to));
	else
		x64_store(&e->as, 8, rm_at(e, to), from.reg);
}

static bool is_imm(const struct step *step, u32 index)
{
	return step->operands[index].where == INLINE;
}

static s64 imm_of(const struct step *step, u32 index)
{
	return step->operands[index].value->ir->imm;
}

static void load_operand(struct emitter *e, u8 reg, const struct step *step, u32 index)
{
	if (step->operands[index].where == IN_MEMORY)
		x64_op(&e->as, X64_MOV, reg, x64_address(e, step));
	else
		x64_move(e, at_register(reg), locate(e, &step->operands[index]));
}

static void copy(struct emitter *e, u8 to, u8 from)
{
	x64_move(e, at_register(to), at_register(from));
}

static void note_flags(struct emitter *e, u8 reg, enum flags_kind kind)
{
	e->flags_end = e->as.bytes.count;
	e->flags_reg = reg;
	e->flags_kind = kind;
}

static void check_overflow(struct emitter *e, const struct step *step)
{
	if (step->op == IR_UADD_CHECKED || step->op == IR_USUB_CHECKED)
		emit_detour(e, step, CC_B);
	else if (ir_is(step->ir, IR_FAILS))
		emit_detour(e, step, CC_O);
}

static bool is_multiply(const struct step *step)
{
	return step->op == IR_MUL || step->op == IR_SMUL_CHECKED;
}

static enum x64_alu alu_of(const struct step *step)
{
	switch (step->op) {
	case IR_AND:
		return ALU_AND;
	case IR_OR:
		return ALU_OR;
	case IR_XOR:
		return ALU_XOR;
	default:
		return ir_is(step->ir, IR_COMMUTES) ? ALU_ADD : ALU_SUB;
	}
}

/* The forms that need no copy of their first operand, or are faster than the plain one. */
static bool emit_three_address(struct emitter *e, const struct step *step)
{
	u8 to = step_result(step), a = step->operands[0].where, b = step->operands[1].where;
	s64 imm = b == INLINE ? imm_of(step, 1) : 0;
	bool copies = a < REGISTERS && to != a && to != b;

	if (a == INLINE)
		return false;
	if (step->op == IR_ADD && copies && b < REGISTERS)
		x64_op(&e->as, X64_LEA, to, x64_indexed(a, b, 0, 0));
	else if (b != INLINE)
		return false;
	else if ((step->op == IR_ADD || (step->op == IR_SUB && imm != INT32_MIN)) && copies)
		x64_op(&e->as, X64_LEA, to, x64_mem(a, step->op == IR_ADD ? imm : -imm));
	else if (step->op == IR_AND && (imm == UINT8_MAX || imm == UINT16_MAX))
		x64_load(&e->as, imm == UINT8_MAX ? IR_U8 : IR_U16, to, x64_operand(e, step, 0));
	else if (step->op == IR_MUL && a < REGISTERS && (imm == 3 || imm == 5 || imm == 9))
		x64_op(&e->as, X64_LEA, to, x64_indexed(a, a, __builtin_ctz(imm - 1), 0));
	else if (is_multiply(step))
		x64_imul_imm(&e->as, to, x64_operand(e, step, 0), imm);
	else
		return false;
	check_overflow(e, step);
	return true;
}

static bool reads_reg(struct emitter *e, const struct step *step, u32 index, u8 reg)
{
	struct x64_rm address;

	if (step->operands[index].where != IN_MEMORY)
		return step->operands[index].where == reg;
	address = x64_address(e, step);
	return address.base == reg || address.index == reg;
}

static void emit_binary(struct emitter *e, const struct step *step)
{
	u8 result = step_result(step), to = result;
	enum x64_alu alu = alu_of(step);
	u32 a = 0, b = 1;

	if (emit_three_address(e, step))
		return;
	if (step->operands[a].where != to && reads_reg(e, step, b, to)) {
		if (ir_is(step->ir, IR_COMMUTES))
			swap(a, b);
		else
			to = SCRATCH;
	}
	load_operand(e, to, step, a);
	if (is_imm(step, b) && is_multiply(step))
		x64_imul_imm(&e->as, to, x64_reg(to), imm_of(step, b));
	else if (is_imm(step, b))
		x64_alu_imm(&e->as, alu, 8, x64_reg(to), imm_of(step, b));
	else if (is_multiply(step))
		x64_op(&e->as, X64_IMUL, to, x64_operand(e, step, b));
	else
		x64_alu(&e->as, alu, 8, to, x64_operand(e, step, b));
	check_overflow(e, step);
	copy(e, result, to);
	if (step->op == IR_SADD_CHECKED || step->op == IR_SSUB_CHECKED)
		note_flags(e, result, FLAGS_AS_TESTED);
	else if (!is_multiply(step))
		note_flags(e, result,
			   alu == ALU_ADD || alu == ALU_SUB ? FLAGS_ZERO_AND_SIGN :
							      FLAGS_AS_TESTED);
}

static void emit_shift(struct emitter *e, const struct step *step)
{
	enum x64_shift shift = step->op == IR_SHL ? SHIFT_SHL :
			       step->op == IR_SHR ? SHIFT_SHR :
						    SHIFT_SAR;
	u8 to = step_result(step), from = step->operands[0].where, count = step->operands[1].where;

	if (count == INLINE && shift == SHIFT_SHL && imm_of(step, 1) == 1 && from < REGISTERS) {
		x64_op(&e->as, X64_LEA, to, x64_indexed(from, from, 0, 0));
	} else if (count == INLINE) {
		load_operand(e, to, step, 0);
		x64_shift(&e->as, shift, to, imm_of(step, 1) & 63);
	} else if (e->target->features & X64_V3) {
		x64_vex(&e->as,
			shift == SHIFT_SHL ? X64_SHLX :
			shift == SHIFT_SHR ? X64_SHRX :
					     X64_SARX,
			to, count, x64_operand(e, step, 0));
	} else {
		load_operand(e, SCRATCH, step, 0);
		x64_op(&e->as, X64_XCHG, RCX, x64_reg(count));
		x64_shift(&e->as, shift, SCRATCH, BY_CL);
		x64_op(&e->as, X64_XCHG, RCX, x64_reg(count));
		copy(e, to, SCRATCH);
	}
}

static void emit_wide(struct emitter *e, const struct step *step, enum x64_unary op, u8 result)
{
	load_operand(e, RAX, step, 0);
	if (op == UNARY_IDIV)
		x64_cqo(&e->as);
	else if (op == UNARY_DIV)
		x64_move(e, at_register(RDX), at_constant(0));
	x64_unary(&e->as, op, x64_operand(e, step, 1));
	check_overflow(e, step);
	if (step->op == IR_MUL_FOLD)
		x64_alu(&e->as, ALU_XOR, 8, RDX, x64_reg(RAX));
	copy(e, step_result(step), result);
}

/* Returns whether the flags already compare the first operand with zero, as far as @cc needs. */
static bool reuse_flags(const struct emitter *e, const struct step *step, enum x64_cc *cc)
{
	if (e->flags_end != e->as.bytes.count || !e->flags_end ||
	    e->flags_reg != step->operands[0].where || ir_cond_is_unsigned(step->cond))
		return false;
	if (e->flags_kind == FLAGS_AS_TESTED || ir_cond_is_equality(step->cond))
		return true;
	if (step->cond != IR_LT && step->cond != IR_GE)
		return false;
	*cc = step->cond == IR_LT ? CC_S : CC_NS;
	return true;
}

static enum x64_cc emit_comparison(struct emitter *e, const struct step *step)
{
	static const u8 codes[] = {
		[IR_EQ] = CC_E,	 [IR_NE] = CC_NE,  [IR_LT] = CC_L,  [IR_GE] = CC_GE,
		[IR_GT] = CC_G,	 [IR_LE] = CC_LE,  [IR_ULT] = CC_B, [IR_UGE] = CC_AE,
		[IR_UGT] = CC_A, [IR_ULE] = CC_BE,
	};
	u32 size = step->base != NO_OPERAND ? width_bytes(step->width) : 8;
	enum x64_cc cc = codes[step->cond];
	struct x64_rm a;

	if (operand_is_float(&step->operands[0]))
		return x64_compare_floats(e, step);
	/* A comparison with zero may have been left to the flags of a sum, which say less. */
	if (is_compared(e, step) && (!is_imm(step, 1) || imm_of(step, 1)))
		return cc;
	a = x64_operand(e, step, 0);
	if ((step->form & FORM_TEST) && is_imm(step, 1))
		x64_test_imm(&e->as, (u64)imm_of(step, 1) <= UINT8_MAX ? 1 : size, a,
			     imm_of(step, 1));
	else if (step->form & FORM_TEST)
		x64_test(&e->as, 8, a, step->operands[1].where);
	else if (!is_imm(step, 1))
		x64_alu(&e->as, ALU_CMP, size, a.base, x64_operand(e, step, 1));
	else if (imm_of(step, 1) || a.is_memory)
		x64_alu_imm(&e->as, ALU_CMP, size, a, imm_of(step, 1));
	else if (!reuse_flags(e, step, &cc))
		x64_test(&e->as, 8, a, a.base);
	return cc;
}

static void emit_select(struct emitter *e, const struct step *step)
{
	enum x64_cc cc = emit_comparison(e, step);
	u8 to = step_result(step);
	bool has_true_value = step->operands[2].where == to;

	if (!has_true_value)
		load_operand(e, to, step, 3);
	x64_op(&e->as, X64_CMOV + (cc ^ has_true_value), to,
	       x64_operand(e, step, 2 + has_true_value));
}

static void emit_switch(struct emitter *e, const struct step *step)
{
	u32 cases = e->node->ir->succs.count - 1;
	u8 value = step->operands[0].where;

	if (cases > MAX_SWITCH_TESTS) {
		if (!step->imm) {
			x64_alu_imm(&e->as, ALU_CMP, 8, x64_reg(value), cases);
			asm_jump(&e->as, CC_AE, succ_label(e, cases));
		}
		x64_op(&e->as, X64_LEA, SCRATCH, x64_relative(TO_LABEL, table_label(e)));
		return x64_jmp_rm(&e->as, x64_indexed(SCRATCH, value, 3, 0));
	}
	/* One comparison serves two cases. */
	for (u32 i = 0; i < cases; i += 2) {
		x64_alu_imm(&e->as, ALU_CMP, 8, x64_reg(value), i + 1);
		asm_jump(&e->as, CC_B, succ_label(e, i));
		if (i + 1 < cases)
			asm_jump(&e->as, CC_E, succ_label(e, i + 1));
	}
	emit_goto(e, cases);
}

static void emit_store(struct emitter *e, const struct step *step)
{
	u32 size = width_bytes(step->width);
	struct x64_rm address = x64_address(e, step);
	u8 value = step->operands[0].where;

	if (step->op == X64_STEP_UPDATE && value == INLINE)
		x64_alu_imm(&e->as, step->form, size, address, imm_of(step, 0));
	else if (step->op == X64_STEP_UPDATE)
		x64_alu_store(&e->as, step->form, size, address, value);
	else if (value == INLINE)
		x64_store_imm(&e->as, size, address, imm_of(step, 0));
	else if (value >= XMM0)
		x64_op(&e->as, (size == 4 ? X64_SINGLE : X64_DOUBLE) | X64_FSTORE, value, address);
	else
		x64_store(&e->as, size, address, value);
}

static void emit_control(struct emitter *e, const struct step *step)
{
	switch (step->op) {
	case IR_BRANCH:
		return emit_branch(e, emit_comparison(e, step));
	case IR_CHECK:
		return emit_detour(e, step, emit_comparison(e, step) ^ 1);
	case IR_SWITCH:
		return emit_switch(e, step);
	case IR_TRY_LOCK:
		x64_move(e, at_register(RAX), at_constant(0));
		x64_lock_cmpxchg8(&e->as, x64_address(e, step), step->operands[0].where);
		return emit_branch(e, CC_E);
	case IR_POLL:
		x64_alu(&e->as, ALU_CMP, 8, RSP, x64_mem(TASK, offsetof(struct klo_task, poll)));
		return emit_detour(e, step, CC_B);
	case STEP_CHECK_STACK:
		x64_op(&e->as, X64_LEA, SCRATCH, x64_mem(RSP, -step->imm));
		x64_alu(&e->as, ALU_CMP, 8, SCRATCH,
			x64_mem(TASK, offsetof(struct klo_task, stack_limit)));
		return emit_detour(e, step, CC_B);
	default:
		return emit_store(e, step);
	}
}

static void emit_load_unlocked(struct emitter *e, const struct step *step)
{
	x64_op(&e->as, X64_MOVAPS, FLOAT_SCRATCH, x64_mem(step->operands[0].where, 0));
	x64_op(&e->as, X64_MOVQ_FROM_XMM, FLOAT_SCRATCH, x64_reg(SCRATCH));
	x64_op(&e->as, X64_MOVHLPS, FLOAT_SCRATCH, x64_reg(FLOAT_SCRATCH));
	x64_op(&e->as, X64_MOVQ_FROM_XMM, FLOAT_SCRATCH, x64_reg(step_result(step)));
	x64_test(&e->as, 8, x64_reg(SCRATCH), SCRATCH);
	x64_mov_imm(&e->as, SCRATCH, step->ir->imm);
	x64_op(&e->as, X64_CMOV + CC_NE, step_result(step), x64_reg(SCRATCH));
}

void x64_emit(struct emitter *e, const struct step *step)
{
	if (!step->result_count)
		return emit_control(e, step);
	if (ir_is_float(step->ir->type))
		return x64_emit_float(e, step);

	switch (step->op) {
	case IR_LOAD:
		return x64_load(&e->as, step->width, step_result(step), x64_address(e, step));
	case IR_LOAD_UNLOCKED:
		return emit_load_unlocked(e, step);
	case X64_STEP_LEA:
		return x64_op(&e->as, X64_LEA, step_result(step), x64_address(e, step));
	case IR_EXTEND:
		return x64_load(&e->as, step->ir->width, step_result(step),
				x64_operand(e, step, 0));
	case IR_NEG:
		load_operand(e, step_result(step), step, 0);
		return x64_unary(&e->as, UNARY_NEG, x64_reg(step_result(step)));
	case IR_SHL:
	case IR_SHR:
	case IR_SAR:
		return emit_shift(e, step);
	case IR_SMUL_HIGH:
		return emit_wide(e, step, UNARY_IMUL, RDX);
	case IR_MUL_FOLD:
		return emit_wide(e, step, UNARY_MUL, RDX);
	case IR_UMUL_HIGH:
	case IR_UMUL_CHECKED:
		return emit_wide(e, step, UNARY_MUL, step->op == IR_UMUL_HIGH ? RDX : RAX);
	case IR_SDIV:
	case IR_SREM:
		return emit_wide(e, step, UNARY_IDIV, step->op == IR_SREM ? RDX : RAX);
	case IR_UDIV:
	case IR_UREM:
		return emit_wide(e, step, UNARY_DIV, step->op == IR_UREM ? RDX : RAX);
	case IR_COMPARE:
		x64_setcc(&e->as, emit_comparison(e, step), SCRATCH);
		return x64_load(&e->as, IR_U8, step_result(step), x64_reg(SCRATCH));
	case IR_SELECT:
		return emit_select(e, step);
	case IR_FLOAT_TO_SINT:
	case IR_FLOAT_TO_UINT:
	case IR_BITCAST:
		return x64_emit_float(e, step);
	default:
		return emit_binary(e, step);
	}
}
