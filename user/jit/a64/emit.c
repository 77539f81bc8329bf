// SPDX-License-Identifier: MIT
/* The AArch64 code for each step. */
#include "jit/a64/a64.h"

/* Up to this many cases are tested one by one, which predicts better than an indirect jump. */
#define MAX_SWITCH_TESTS 4
/* A constant that takes more instructions than this is loaded from the pool. */
#define MAX_MOV_COUNT 2

void a64_access_word(struct assembler *as, u32 access, u8 reg, u8 base, s64 offset)
{
	access |= A64_SIZE(3) | (reg >= V0 ? A64_FLOAT_ACCESS : 0);
	if (a64_is_offset(access, offset))
		return a64_access(as, access, reg, base, offset);
	a64_mov_imm(as, ADDRESS_SCRATCH, offset);
	a64_access_indexed(as, access, reg, base, ADDRESS_SCRATCH, false);
}

static void load_constant(struct emitter *e, u8 reg, u64 bits)
{
	if (reg < V0 && a64_mov_imm_count(bits) <= MAX_MOV_COUNT)
		a64_mov_imm(&e->as, reg, bits);
	else if (reg < V0 || !a64_fmov_imm(&e->as, reg, bits))
		asm_jump(&e->as, a64_jump(LOAD_FROM, reg, 0), pool_label(e, bits));
}

static void move_to_register(struct emitter *e, u8 to, struct location from)
{
	static const u32 copies[2][2] = { { 0, A64_FMOV_X_FROM_D },
					  { A64_FMOV_D_FROM_X, A64_FMOV | A64_DOUBLE } };

	if (from.kind == AT_CONSTANT)
		load_constant(e, to, from.n);
	else if (from.kind == AT_STACK)
		a64_access_word(&e->as, A64_LOAD, to, SP, from.n);
	else if (from.kind == AT_STACK_ADDRESS)
		a64_add_any(&e->as, to, SP, from.n);
	else if (to >= V0 || from.reg >= V0)
		a64_op(&e->as, copies[to >= V0][from.reg >= V0], to, from.reg, 0);
	else
		a64_op(&e->as, A64_ORR, to, ZR, from.reg);
}

void a64_move(struct emitter *e, struct location to, struct location from)
{
	u8 reg = from.reg;

	if (to.kind == AT_REGISTER)
		return move_to_register(e, to.reg, from);
	if (from.kind == AT_CONSTANT && !from.n) {
		reg = ZR;
	} else if (from.kind != AT_REGISTER) {
		reg = from.kind == AT_STACK ? FLOAT_SCRATCH : SCRATCH;
		move_to_register(e, reg, from);
	}
	a64_access_word(&e->as, A64_STORE, reg, SP, to.n);
}

static bool is_imm(const struct step *step, u32 index)
{
	return step->operands[index].where == INLINE;
}

static s64 imm_of(const struct step *step, u32 index)
{
	return step->operands[index].value->ir->imm;
}

/* Of an operand that is in a register, or else is 0. */
static u8 reg_of(const struct step *step, u32 index)
{
	return is_imm(step, index) ? ZR : step->operands[index].where;
}

static void emit_alu(struct emitter *e, const struct step *step, u32 opcode, u8 to)
{
	bool is_logic = !(opcode & (A64_ADD ^ A64_AND));

	if (!is_imm(step, 1))
		a64_shifted(&e->as, opcode | (step->form & FORM_INVERTED ? A64_BIC ^ A64_AND : 0),
			    to, reg_of(step, 0), reg_of(step, 1), step->form & FORM_SHIFT,
			    step->scale);
	else if (is_logic)
		a64_logic_imm(&e->as, opcode, to, reg_of(step, 0), imm_of(step, 1));
	else
		a64_add_imm(&e->as, opcode, to, reg_of(step, 0), imm_of(step, 1));
}

static u32 precision(enum ir_type type)
{
	return type == IR_F32 ? 0 : A64_DOUBLE;
}

static enum a64_cond emit_comparison(struct emitter *e, const struct step *step)
{
	static const u8 codes[] = {
		[IR_EQ] = COND_EQ,  [IR_NE] = COND_NE,	[IR_LT] = COND_LT,  [IR_GE] = COND_GE,
		[IR_GT] = COND_GT,  [IR_LE] = COND_LE,	[IR_ULT] = COND_LO, [IR_UGE] = COND_HS,
		[IR_UGT] = COND_HI, [IR_ULE] = COND_LS,
	};
	enum ir_type type = step->ir->args[0]->type;

	if (!ir_is_float(type)) {
		if (!is_compared(e, step))
			emit_alu(e, step, step->form & FORM_TEST ? A64_ANDS : A64_SUBS, ZR);
		return codes[step->cond];
	}
	if (is_imm(step, 1))
		a64_op(&e->as, A64_FCMP_ZERO | precision(type), 0, reg_of(step, 0), 0);
	else
		a64_op(&e->as, A64_FCMP | precision(type), 0, reg_of(step, 0), reg_of(step, 1));
	/* The signed "less" conditions would also hold for a NaN. */
	return step->cond == IR_LT ? COND_MI : step->cond == IR_LE ? COND_LS : codes[step->cond];
}

/* The condition of a jump, which needs no comparison if it is about zero or one bit. */
static u32 emit_test(struct emitter *e, const struct step *step)
{
	u64 imm = is_imm(step, 1) ? imm_of(step, 1) : 0;
	u8 reg = reg_of(step, 0);

	if (!is_imm(step, 1) || reg >= V0)
		return a64_if(emit_comparison(e, step));
	if ((step->form & FORM_TEST) && !(imm & (imm - 1)))
		return a64_jump(IF_BIT_CLEAR, reg, __builtin_ctzll(imm)) ^ (step->cond == IR_NE);
	if (!imm &&
	    (ir_cond_is_equality(step->cond) || step->cond == IR_UGT || step->cond == IR_ULE))
		return a64_jump(IF_ZERO, reg, 0) ^ (step->cond == IR_NE || step->cond == IR_UGT);
	if (!imm && (step->cond == IR_LT || step->cond == IR_GE))
		return a64_jump(IF_BIT_CLEAR, reg, 63) ^ (step->cond == IR_LT);
	return a64_if(emit_comparison(e, step));
}

struct base_offset {
	u8 base;
	s64 offset;
};

static struct base_offset base_of(const struct emitter *e, const struct step *step)
{
	struct location base = locate(e, &step->operands[step->base]);

	if (base.kind == AT_STACK_ADDRESS)
		return (struct base_offset){ SP, base.n + step->imm };
	return (struct base_offset){ base.reg, step->imm };
}

/* Adds the step's index, if it has one, into SCRATCH. */
static struct base_offset indexed_base(struct emitter *e, const struct step *step)
{
	struct base_offset address = base_of(e, step);

	if (step->index == NO_OPERAND)
		return address;
	a64_shifted(&e->as, address.base == SP ? A64_ADD_TO_SP : A64_ADD, SCRATCH, address.base,
		    reg_of(step, step->index), A64_LSL, step->scale);
	return (struct base_offset){ SCRATCH, address.offset };
}

/* In its own register, or in ADDRESS_SCRATCH or SCRATCH. Without an index it is never the last. */
static u8 whole_address(struct emitter *e, const struct step *step)
{
	struct base_offset address = indexed_base(e, step);

	if (!address.offset)
		return address.base;
	a64_add_any(&e->as, ADDRESS_SCRATCH, address.base, address.offset);
	return ADDRESS_SCRATCH;
}

static bool is_signed(enum ir_width width)
{
	return width == IR_S8 || width == IR_S16 || width == IR_S32;
}

static void extend(struct emitter *e, enum ir_width width, u8 to, u8 from)
{
	a64_bitfield(&e->as, is_signed(width) ? A64_SBFM : A64_UBFM, to, from, 0,
		     8 * width_bytes(width) - 1);
}

static void emit_ordered_access(struct emitter *e, const struct step *step, u32 size, u8 reg)
{
	bool loads = step->op == IR_LOAD;
	u8 base = whole_address(e, step), spare = base == SCRATCH ? ADDRESS_SCRATCH : SCRATCH;

	/* These instructions take only integer registers. */
	if (reg >= V0 && !loads)
		a64_op(&e->as, A64_FMOV_X_FROM_D, spare, reg, 0);
	a64_op(&e->as, (loads ? A64_LDAR : A64_STLR) | A64_SIZE(size), reg >= V0 ? spare : reg,
	       base, 0);
	if (reg >= V0 && loads)
		a64_op(&e->as, A64_FMOV_D_FROM_X, reg, spare, 0);
	else if (loads && is_signed(step->width))
		extend(e, step->width, reg, reg);
}

static void emit_access(struct emitter *e, const struct step *step, u8 reg)
{
	u32 size = __builtin_ctz(width_bytes(step->width));
	u32 access = step->op == IR_STORE   ? A64_STORE :
		     is_signed(step->width) ? A64_LOAD_SIGNED :
					      A64_LOAD;
	struct base_offset address = base_of(e, step);

	if (step->ir->flags & IR_ORDERED)
		return emit_ordered_access(e, step, size, reg);
	access |= A64_SIZE(size) | (reg >= V0 ? A64_FLOAT_ACCESS : 0);
	if (step->index != NO_OPERAND && !address.offset && (!step->scale || step->scale == size))
		return a64_access_indexed(&e->as, access, reg, address.base,
					  reg_of(step, step->index), step->scale);
	address = indexed_base(e, step);
	if (a64_is_offset(access, address.offset))
		return a64_access(&e->as, access, reg, address.base, address.offset);
	a64_mov_imm(&e->as, ADDRESS_SCRATCH, address.offset);
	a64_access_indexed(&e->as, access, reg, address.base, ADDRESS_SCRATCH, false);
}

/*
 * It releases as well as acquires, so that whoever sees the lock taken also sees the announcement
 * before it. A store-exclusive may fail for no reason, so it is tried again: only a held lock loses.
 */
static void emit_try_lock(struct emitter *e, const struct step *step)
{
	u32 scratch_is_zero = a64_jump(IF_ZERO, SCRATCH, 0), again;
	u8 address = whole_address(e, step), one = reg_of(step, 0);

	if (e->target->features & A64_LSE) {
		a64_mov_imm(&e->as, SCRATCH, 0);
		a64_op(&e->as, A64_CASALB, one, address, SCRATCH);
		return emit_branch(e, scratch_is_zero);
	}
	again = asm_here(&e->as);
	a64_op(&e->as, A64_LDAXRB, SCRATCH, address, 0);
	asm_jump(&e->as, scratch_is_zero ^ 1, succ_label(e, 1));
	a64_op(&e->as, A64_STLXRB, one, address, SCRATCH);
	asm_jump(&e->as, scratch_is_zero ^ 1, again);
	emit_goto(e, 0);
}

static void emit_default_case(struct emitter *e, u8 value, u32 cases)
{
	if (a64_is_add_imm(cases)) {
		a64_add_imm(&e->as, A64_SUBS, ZR, value, cases);
	} else {
		a64_mov_imm(&e->as, SCRATCH, cases);
		a64_op(&e->as, A64_SUBS, ZR, value, SCRATCH);
	}
	asm_jump(&e->as, a64_if(COND_HS), succ_label(e, cases));
}

static void emit_switch(struct emitter *e, const struct step *step)
{
	u32 cases = e->node->ir->succs.count - 1;
	u8 value = reg_of(step, 0);

	if (cases > MAX_SWITCH_TESTS) {
		if (!step->imm)
			emit_default_case(e, value, cases);
		asm_jump(&e->as, a64_jump(ADDRESS_OF, SCRATCH, 0), table_label(e));
		a64_access_indexed(&e->as, A64_LOAD | A64_SIZE(3), SCRATCH, SCRATCH, value, true);
		return a64_op(&e->as, A64_BR, 0, SCRATCH, 0);
	}
	/* One comparison serves two cases. */
	for (u32 i = 0; i < cases; i += 2) {
		a64_add_imm(&e->as, A64_SUBS, ZR, value, i + 1);
		asm_jump(&e->as, a64_if(COND_LO), succ_label(e, i));
		if (i + 1 < cases)
			asm_jump(&e->as, a64_if(COND_EQ), succ_label(e, i + 1));
	}
	emit_goto(e, cases);
}

static void emit_stack_test(struct emitter *e, const struct step *step)
{
	bool polls = step->op == IR_POLL;

	a64_access_word(&e->as, A64_LOAD, SCRATCH, TASK,
			polls ? offsetof(struct klo_task, poll) :
				offsetof(struct klo_task, stack_limit));
	/* With no call for which to check the stack, only a request matters, and no limit has that bit. */
	if (polls && (step->imm || !e->node->leads_to_script))
		return emit_detour(e, step, a64_jump(IF_BIT_CLEAR, SCRATCH, 63) ^ 1);
	if (!polls)
		a64_add_any(&e->as, SCRATCH, SCRATCH, step->imm);
	a64_op(&e->as, A64_SUBS_FROM_SP, ZR, SP, SCRATCH);
	emit_detour(e, step, a64_if(COND_LO));
}

static void emit_control(struct emitter *e, const struct step *step)
{
	switch (step->op) {
	case IR_BRANCH:
		return emit_branch(e, emit_test(e, step));
	case IR_CHECK:
		return emit_detour(e, step, emit_test(e, step) ^ 1);
	case IR_SWITCH:
		return emit_switch(e, step);
	case IR_TRY_LOCK:
		return emit_try_lock(e, step);
	case IR_STORE:
		return emit_access(e, step, reg_of(step, 0));
	default:
		return emit_stack_test(e, step);
	}
}

static u32 float_opcode(const struct ir_ins *ins)
{
	static const u32 of_its_type[IR_MACHINE_OPS] = {
		[IR_ADD] = A64_FADD,
		[IR_SUB] = A64_FSUB,
		[IR_MUL] = A64_FMUL,
		[IR_FDIV] = A64_FDIV,
		[IR_NEG] = A64_FNEG,
		[IR_FABS] = A64_FABS,
		[IR_FSQRT] = A64_FSQRT,
		[IR_FFLOOR] = A64_FRINTM,
		[IR_FCEIL] = A64_FRINTP,
		[IR_SINT_TO_FLOAT] = A64_SCVTF,
		[IR_UINT_TO_FLOAT] = A64_UCVTF,
	};
	enum ir_type from = ins->args[0]->type;

	switch (ins->op) {
	case IR_FRESIZE:
		return from == IR_F32 ? A64_FCVT_TO_DOUBLE : A64_FCVT_TO_SINGLE;
	case IR_FLOAT_TO_SINT:
		return A64_FCVTZS | precision(from);
	case IR_FLOAT_TO_UINT:
		return A64_FCVTZU | precision(from);
	case IR_BITCAST:
		if (ir_is_float(from))
			return from == IR_F32 ? A64_FMOV_W_FROM_S : A64_FMOV_X_FROM_D;
		return ins->type == IR_F32 ? A64_FMOV_S_FROM_W : A64_FMOV_D_FROM_X;
	default:
		return of_its_type[ins->op] | precision(ins->type);
	}
}

static void emit_checked_product(struct emitter *e, const struct step *step, u8 to, u8 a, u8 b)
{
	a64_op(&e->as, step->op == IR_SMUL_CHECKED ? A64_SMULH : A64_UMULH, SCRATCH, a, b);
	a64_op4(&e->as, A64_MADD, to, a, b, ZR);
	if (step->op == IR_UMUL_CHECKED)
		return emit_detour(e, step, a64_jump(IF_ZERO, SCRATCH, 0) ^ 1);
	a64_shifted(&e->as, A64_SUBS, ZR, SCRATCH, to, A64_ASR, 63);
	emit_detour(e, step, a64_if(COND_NE));
}

static void emit_checked_shift(struct emitter *e, const struct step *step, u8 to, u8 from)
{
	u8 shifted = to == from ? SCRATCH : to;

	a64_shift_imm(&e->as, A64_LSL, shifted, from, step->scale);
	a64_shifted(&e->as, A64_SUBS, ZR, from, shifted, A64_ASR, step->scale);
	emit_detour(e, step, a64_if(COND_NE));
	if (shifted != to)
		a64_op(&e->as, A64_ORR, to, ZR, shifted);
}

static void emit_arithmetic(struct emitter *e, const struct step *step, u8 to, u8 a, u8 b)
{
	static const struct {
		u32 opcode;
		u8 overflow;
	} table[IR_MACHINE_OPS] = {
		[IR_ADD] = { A64_ADD },
		[IR_SUB] = { A64_SUB },
		[IR_AND] = { A64_AND },
		[IR_OR] = { A64_ORR },
		[IR_XOR] = { A64_EOR },
		[IR_SADD_CHECKED] = { A64_ADDS, COND_VS },
		[IR_SSUB_CHECKED] = { A64_SUBS, COND_VS },
		[IR_UADD_CHECKED] = { A64_ADDS, COND_HS },
		[IR_USUB_CHECKED] = { A64_SUBS, COND_LO },
		[IR_SMUL_HIGH] = { A64_SMULH },
		[IR_UMUL_HIGH] = { A64_UMULH },
		[IR_SDIV] = { A64_SDIV },
		[IR_UDIV] = { A64_UDIV },
		[IR_SREM] = { A64_SDIV },
		[IR_UREM] = { A64_UDIV },
	};
	u32 opcode = table[step->op].opcode;

	if (step->op == IR_SREM || step->op == IR_UREM) {
		a64_op(&e->as, opcode, SCRATCH, a, b);
		a64_op4(&e->as, A64_MSUB, to, SCRATCH, b, a);
	} else {
		emit_alu(e, step, opcode, to);
	}
	if (ir_is(step->ir, IR_FAILS))
		emit_detour(e, step, a64_if(table[step->op].overflow));
}

static void emit_load_unlocked(struct emitter *e, const struct step *step, u8 to)
{
	a64_op4(&e->as, A64_LDP, SCRATCH, reg_of(step, 0), 0, ADDRESS_SCRATCH);
	a64_op(&e->as, A64_DMB_ISHLD, 0, 0, 0);
	a64_op(&e->as, A64_SUBS, ZR, SCRATCH, ZR);
	a64_mov_imm(&e->as, SCRATCH, step->ir->imm);
	a64_op4(&e->as, A64_CSEL, to, ADDRESS_SCRATCH, SCRATCH, COND_EQ);
}

void a64_emit(struct emitter *e, const struct step *step)
{
	u8 to, a, b;

	if (!step->result_count)
		return emit_control(e, step);
	to = step_result(step);
	if (step->op == IR_LOAD)
		return emit_access(e, step, to);
	if (step->op == IR_LOAD_UNLOCKED)
		return emit_load_unlocked(e, step, to);
	if (step->op == IR_COMPARE)
		return a64_op4(&e->as, A64_CSINC, to, ZR, ZR, emit_comparison(e, step) ^ 1);
	if (step->op == IR_SELECT)
		return a64_op4(&e->as, A64_CSEL, to, reg_of(step, 2), reg_of(step, 3),
			       emit_comparison(e, step));
	a = reg_of(step, 0);
	b = step->arg_count > 1 ? reg_of(step, 1) : 0;
	if (to >= V0 || a >= V0)
		return a64_op(&e->as, float_opcode(step->ir), to, a, b);

	switch (step->op) {
	case IR_MUL:
		return a64_op4(&e->as, A64_MADD, to, a, b, ZR);
	case IR_MUL_FOLD:
		a64_op(&e->as, A64_UMULH, SCRATCH, a, b);
		a64_op4(&e->as, A64_MADD, to, a, b, ZR);
		return a64_op(&e->as, A64_EOR, to, to, SCRATCH);
	case A64_STEP_MADD:
	case A64_STEP_MSUB:
		return a64_op4(&e->as, step->op == A64_STEP_MADD ? A64_MADD : A64_MSUB, to, a, b,
			       reg_of(step, 2));
	case A64_STEP_EXTRACT:
		return a64_bitfield(&e->as, A64_UBFM, to, a, step->scale,
				    step->scale + step->width - 1);
	case A64_STEP_SHIFT_CHECKED:
		return emit_checked_shift(e, step, to, a);
	case IR_EXTEND:
		return extend(e, step->width, to, a);
	case IR_SHL:
	case IR_SHR:
	case IR_SAR:
		if (is_imm(step, 1))
			return a64_shift_imm(&e->as, shift_of(step->op), to, a,
					     imm_of(step, 1) & 63);
		return a64_op(&e->as, A64_LSLV + shift_of(step->op) * 0x400, to, a, b);
	case IR_SMUL_CHECKED:
	case IR_UMUL_CHECKED:
		return emit_checked_product(e, step, to, a, b);
	default:
		return emit_arithmetic(e, step, to, a, b);
	}
}
