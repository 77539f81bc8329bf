// SPDX-License-Identifier: MIT
/*
 * The x86-64 code for floats. A scalar instruction keeps the rest of its destination, and so would
 * wait for whatever last wrote it; each one here first makes that a value which it needs anyway.
 */
#include "jit/x64/x64.h"

#define ROUND_DOWN_QUIETLY 9
#define ROUND_UP_QUIETLY 10
#define COMPARE_EQUAL 0
#define TWO_TO_THE_63 0x43e0000000000000
#define TWO_TO_THE_63_SINGLE 0x5f000000

static bool has_vex(const struct emitter *e)
{
	return e->target->features & X64_V3;
}

static void load(struct emitter *e, u8 to, enum ir_type type, struct x64_rm from)
{
	if (from.is_memory)
		x64_op(&e->as, x64_precision(type) | X64_FLOAD, to, from);
	else if (from.base != to)
		x64_op(&e->as, X64_MOVAPS, to, from);
}

static bool is_reg(struct x64_rm rm, u8 reg)
{
	return !rm.is_memory && rm.base == reg;
}

/* to = a op b */
static void combine(struct emitter *e, u32 opcode, enum ir_type type, u8 to, struct x64_rm a,
		    struct x64_rm b)
{
	u8 in = !is_reg(a, to) && is_reg(b, to) ? FLOAT_SCRATCH : to;

	if (has_vex(e) && !is_reg(a, to) && (!a.is_memory || in != to)) {
		if (a.is_memory)
			load(e, in, type, a);
		return x64_vex(&e->as, opcode, to, a.is_memory ? in : a.base, b);
	}
	load(e, in, type, a);
	x64_op(&e->as, opcode, in, b);
	load(e, to, type, x64_reg(in));
}

static void emit_arithmetic(struct emitter *e, const struct step *step, u32 opcode)
{
	struct x64_rm a = x64_operand(e, step, 0), b = x64_operand(e, step, 1);
	u8 to = step_result(step);

	if (ir_is(step->ir, IR_COMMUTES) && (is_reg(b, to) || (a.is_memory && !b.is_memory)))
		swap(a, b);
	combine(e, opcode, step->ir->type, to, a, b);
}

static void emit_unary(struct emitter *e, const struct step *step, u32 opcode)
{
	u8 to = step_result(step), from = step->operands[0].where;

	if (has_vex(e))
		return x64_vex(&e->as, opcode, to, from, x64_reg(from));
	load(e, to, IR_F64, x64_reg(from));
	x64_op(&e->as, opcode, to, x64_reg(to));
}

static void convert_int(struct emitter *e, const struct step *step, struct x64_rm from)
{
	u8 to = step_result(step);

	x64_op(&e->as, X64_XORPS, to, x64_reg(to));
	x64_op(&e->as, x64_precision(step->ir->type) | X64_CVTSI2F, to, from);
}

/* From 2^63 up it is halved and then doubled. The bit that falls off still counts for rounding. */
static void emit_uint_to_float(struct emitter *e, const struct step *step)
{
	u32 large = asm_label(&e->as), even = asm_label(&e->as), done = asm_label(&e->as);
	u8 to = step_result(step), from = step->operands[0].where;

	x64_test(&e->as, 8, x64_reg(from), from);
	asm_jump(&e->as, CC_S, large);
	convert_int(e, step, x64_reg(from));
	asm_jump(&e->as, JUMP_ALWAYS, done);
	asm_bind(&e->as, large);
	x64_op(&e->as, X64_MOV, SCRATCH, x64_reg(from));
	x64_shift(&e->as, SHIFT_SHR, SCRATCH, 1);
	asm_jump(&e->as, CC_AE, even);
	x64_alu_imm(&e->as, ALU_OR, 8, x64_reg(SCRATCH), 1);
	asm_bind(&e->as, even);
	convert_int(e, step, x64_reg(SCRATCH));
	x64_op(&e->as, x64_precision(step->ir->type) | X64_FADD, to, x64_reg(to));
	asm_bind(&e->as, done);
}

/* From 2^63 up the signed conversion gives just the top bit, and a second one gives the rest. */
static void emit_float_to_int(struct emitter *e, const struct step *step)
{
	enum ir_type type = step->ir->args[0]->type;
	u8 to = step_result(step), from = step->operands[0].where;
	u32 done, top;

	x64_op(&e->as, x64_precision(type) | X64_CVTTF2SI, to, x64_reg(from));
	if (step->op == IR_FLOAT_TO_SINT)
		return;
	done = asm_label(&e->as);
	top = pool_label(e, type == IR_F32 ? TWO_TO_THE_63_SINGLE : TWO_TO_THE_63);
	x64_test(&e->as, 8, x64_reg(to), to);
	asm_jump(&e->as, CC_NS, done);
	combine(e, x64_precision(type) | X64_FSUB, type, FLOAT_SCRATCH, x64_reg(from),
		x64_relative(TO_LABEL, top));
	x64_op(&e->as, x64_precision(type) | X64_CVTTF2SI, SCRATCH, x64_reg(FLOAT_SCRATCH));
	x64_alu(&e->as, ALU_OR, 8, to, x64_reg(SCRATCH));
	asm_bind(&e->as, done);
}

static void emit_bitcast(struct emitter *e, const struct step *step)
{
	u8 to = step_result(step), from = step->operands[0].where;

	if (to >= XMM0)
		x64_op(&e->as, step->ir->type == IR_F32 ? X64_MOVD_TO_XMM : X64_MOVQ_TO_XMM, to,
		       x64_reg(from));
	else
		x64_op(&e->as,
		       step->ir->args[0]->type == IR_F32 ? X64_MOVD_FROM_XMM : X64_MOVQ_FROM_XMM,
		       from, x64_reg(to));
}

void x64_emit_float(struct emitter *e, const struct step *step)
{
	enum ir_type type = step->ir->type;
	u32 precision = x64_precision(type);

	switch (step->op) {
	case IR_LOAD:
		return load(e, step_result(step), type, x64_address(e, step));
	case IR_ADD:
		return emit_arithmetic(e, step, precision | X64_FADD);
	case IR_SUB:
		return emit_arithmetic(e, step, precision | X64_FSUB);
	case IR_MUL:
		return emit_arithmetic(e, step, precision | X64_FMUL);
	case IR_FDIV:
		return emit_arithmetic(e, step, precision | X64_FDIV);
	case IR_NEG:
		return emit_arithmetic(e, step, X64_XORPS);
	case IR_FABS:
		return emit_arithmetic(e, step, X64_ANDPS);
	case IR_FSQRT:
		return emit_unary(e, step, precision | X64_FSQRT);
	case IR_FRESIZE:
		return emit_unary(e, step, x64_precision(step->ir->args[0]->type) | X64_CVTF2F);
	case IR_FFLOOR:
	case IR_FCEIL:
		emit_unary(e, step, type == IR_F32 ? X64_ROUNDSS : X64_ROUNDSD);
		return asm_put(&e->as,
			       step->op == IR_FFLOOR ? ROUND_DOWN_QUIETLY : ROUND_UP_QUIETLY, 1);
	case IR_SINT_TO_FLOAT:
		return convert_int(e, step, x64_operand(e, step, 0));
	case IR_UINT_TO_FLOAT:
		return emit_uint_to_float(e, step);
	case IR_BITCAST:
		return emit_bitcast(e, step);
	default:
		return emit_float_to_int(e, step);
	}
}

/* No single condition code tells equal from unordered, so equality goes through a mask. */
enum x64_cc x64_compare_floats(struct emitter *e, const struct step *step)
{
	enum ir_type type = step->ir->args[0]->type;
	struct x64_rm b = x64_operand(e, step, 1);
	u8 a = step->operands[0].where;

	if (!ir_cond_is_equality(step->cond)) {
		x64_op(&e->as, type == IR_F32 ? X64_UCOMISS : X64_UCOMISD, a, b);
		return step->cond == IR_GT ? CC_A : CC_AE;
	}
	load(e, FLOAT_SCRATCH, type, b);
	x64_op(&e->as, x64_precision(type) | X64_FCMP, FLOAT_SCRATCH, x64_reg(a));
	asm_put(&e->as, COMPARE_EQUAL, 1);
	x64_op(&e->as, X64_MOVD_FROM_XMM, FLOAT_SCRATCH, x64_reg(SCRATCH));
	x64_test(&e->as, 4, x64_reg(SCRATCH), SCRATCH);
	return step->cond == IR_EQ ? CC_NE : CC_E;
}
