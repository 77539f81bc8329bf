// SPDX-License-Identifier: MIT
/*
 * Instruction selection for x86-64. Every step has a result of its own; the emitter adds a move
 * where the allocator could not give it the register of the operand that it is tied to.
 */
#include <math.h>

#include "jit/codegen/select.h"
#include "jit/x64/x64.h"

static bool is_imm(const struct ir_ins *value)
{
	return is_const(value) && !ir_is_float(value->type) && fits_signed(value->imm, 32);
}

static bool can_fold_whole_load(const struct selector *s, const struct ir_ins *value)
{
	return can_fold_load(s, value) && (ir_is_float(value->type) || value->width == IR_W64);
}

static void use_address_of(struct selector *s, const struct ir_ins *access)
{
	struct address address = address_of(s, access);

	s->step->width = access->width;
	use_address(s, &address);
}

static void use_imm_or_register(struct selector *s, const struct ir_ins *value)
{
	if (is_imm(value))
		use_inline(s, value);
	else
		use_register(s, value);
}

/* As the last operand. */
static void use_rm(struct selector *s, const struct ir_ins *value)
{
	if (!can_fold_whole_load(s, value))
		return use_either(s, value);
	use_memory(s);
	use_address_of(s, value);
}

static void use_imm_or_rm(struct selector *s, const struct ir_ins *value)
{
	if (is_imm(value))
		use_inline(s, value);
	else
		use_rm(s, value);
}

static void select_binary(struct selector *s, const struct ir_ins *ins)
{
	const struct ir_ins *a = ins->args[0], *b = ins->args[1];
	bool commutes = ir_is(ins, IR_COMMUTES);

	if (commutes && !is_imm(b) && (is_const(a) || can_fold_whole_load(s, a)))
		swap(a, b);
	s->step->tied = commutes ? 3 : 1;
	if (is_imm(a))
		use_inline(s, a);
	else
		use_either(s, a);
	use_imm_or_rm(s, b);
}

/* Tries for a + (b << scale) + offset. A plain sum is left to the emitter. */
static bool select_lea(struct selector *s, const struct ir_ins *ins)
{
	struct address address = { .base = ins->args[0], .index = ins->args[1] };

	if (is_imm(address.index) && can_fold(s, address.base, IR_ADD))
		address = (struct address){ address.base->args[0], address.base->args[1],
					    .offset = address.index->imm };
	if (can_fold_shift(s, address.base, 3))
		swap(address.base, address.index);
	if (is_const(address.base) || is_const(address.index))
		return false;
	if (can_fold_shift(s, address.index, 3)) {
		address.scale = address.index->args[1]->imm;
		address.index = address.index->args[0];
	} else if (!address.offset) {
		return false;
	}
	if (!fits_signed(address.offset, 31))
		return false;
	s->step->op = X64_STEP_LEA;
	use_address(s, &address);
	return true;
}

static void select_shift(struct selector *s, const struct ir_ins *ins)
{
	s->step->tied = 1;
	use_either(s, ins->args[0]);
	use_imm_or_register(s, shift_count(s, ins));
}

/* Those that leave part of their result in RDX. */
static void select_wide(struct selector *s, const struct ir_ins *ins)
{
	s->step->clobbers = BIT(RDX);
	if (is_const(ins->args[1]) && ir_is(ins, IR_COMMUTES)) {
		use_inline(s, ins->args[1]);
		use_either(s, ins->args[0]);
		return;
	}
	if (is_const(ins->args[0]))
		use_inline(s, ins->args[0]);
	else
		use_either(s, ins->args[0]);
	use_rm(s, ins->args[1]);
}

static bool fits_width(s64 value, enum ir_width width)
{
	switch (width) {
	case IR_U8:
		return value == (u8)value;
	case IR_S8:
		return value == (s8)value;
	case IR_U32:
		return value == (u32)value;
	case IR_S32:
	case IR_W64:
		return value == (s32)value;
	default: /* A 16-bit immediate stalls the decoder. */
		return false;
	}
}

/* Returns the load that it folded, if it did. */
static const struct ir_ins *select_test(struct selector *s, const struct ir_ins *and)
{
	const struct ir_ins *a = and->args[0], *b = and->args[1];

	s->step->form |= FORM_TEST;
	if (can_fold_load(s, a) && is_imm(b) && fits_width(b->imm, a->width)) {
		use_memory(s);
		use_inline(s, b);
		return a;
	}
	use_either(s, a);
	use_imm_or_register(s, b);
	return NULL;
}

static const struct ir_ins *select_float_comparison(struct selector *s, const struct ir_ins *a,
						    const struct ir_ins *b)
{
	/* Only "above" and "above or equal" are false for a NaN. */
	if (s->step->cond == IR_LT || s->step->cond == IR_LE) {
		swap(a, b);
		s->step->cond = ir_cond_swapped(s->step->cond);
	}
	use_register(s, a);
	use_either(s, b);
	return NULL;
}

/* Then their low halves compare as they do. */
static bool are_int32_loads(const struct ir_ins *a, const struct ir_ins *b)
{
	return a->op == IR_LOAD && a->width == IR_S32 && b->width == IR_S32;
}

/* Adds two operands. Returns the load that one of them stands for, whose address is still to add. */
static const struct ir_ins *select_comparison(struct selector *s, const struct ir_ins *ins)
{
	const struct ir_ins *a = ins->args[0], *b = ins->args[1];
	bool reports_operands = ins->op == IR_CHECK && ir_failure_has_operands(ins->imm);
	struct step *step = s->step;

	if (ir_is_float(a->type))
		return select_float_comparison(s, a, b);
	if (!is_imm(b) && (is_imm(a) || can_fold_whole_load(s, a))) {
		swap(a, b);
		step->cond = ir_cond_swapped(step->cond);
		step->form = FORM_SWAPPED;
	}
	if (is_zero(b) && ir_cond_is_equality(step->cond) && can_fold(s, a, IR_AND) &&
	    !reports_operands)
		return select_test(s, a);
	if (is_imm(b) && can_fold_load(s, a) && fits_width(b->imm, a->width)) {
		if (a->width == IR_U8 || a->width == IR_U32)
			step->cond = ir_conds[step->cond].as_unsigned;
		use_memory(s);
		use_inline(s, b);
		return a;
	}
	if (is_imm(b)) {
		use_either(s, a);
		use_inline(s, b);
		return NULL;
	}
	use_register(s, a);
	if (!can_fold_whole_load(s, b) && !(can_fold_load(s, b) && are_int32_loads(a, b))) {
		use_either(s, b);
		return NULL;
	}
	use_memory(s);
	return b;
}

static void select_conditional(struct selector *s, const struct ir_ins *ins)
{
	const struct ir_ins *load = select_comparison(s, ins);

	if (ins->op == IR_SELECT) {
		s->step->tied = BIT(2) | BIT(3);
		use_either(s, ins->args[2]);
		use_either(s, ins->args[3]);
	}
	if (load)
		use_address_of(s, load);
}

static bool same_place(const struct ir_ins *load, const struct ir_ins *store)
{
	if (load->imm != store->imm || load->argc + 1 != store->argc ||
	    width_bytes(load->width) != width_bytes(store->width))
		return false;
	return load->args[0] == store->args[1] &&
	       (load->argc == 1 ||
		(load->args[1] == store->args[2] && load->scale == store->scale));
}

/* Tries for an instruction that changes memory in place. */
static bool select_update(struct selector *s, const struct ir_ins *store)
{
	static const struct {
		u8 op, alu;
	} updates[] = { { IR_ADD, ALU_ADD },
			{ IR_SUB, ALU_SUB },
			{ IR_AND, ALU_AND },
			{ IR_OR, ALU_OR },
			{ IR_XOR, ALU_XOR } };
	const struct ir_ins *value = store->args[0];

	for (u32 i = 0; i < ARRAY_SIZE(updates); i++) {
		if (!can_fold(s, value, updates[i].op))
			continue;
		for (u32 side = 0; side <= ir_is(value, IR_COMMUTES); side++) {
			if (!can_fold_load(s, value->args[side]) ||
			    !same_place(value->args[side], store))
				continue;
			s->step->op = X64_STEP_UPDATE;
			s->step->form = updates[i].alu;
			use_imm_or_register(s, value->args[!side]);
			return true;
		}
	}
	return false;
}

static void select_store(struct selector *s, const struct ir_ins *ins)
{
	const struct ir_ins *value = ins->args[0];

	if (is_const(value) && (value->type == IR_F32 || fits_signed(value->imm, 32)))
		use_inline(s, value);
	else if (ir_is_float(value->type) || !select_update(s, ins))
		use_register(s, value);
	use_address_of(s, ins);
	if (ir_is_float(value->type))
		s->step->width = value->type == IR_F32 ? IR_U32 : IR_W64;
}

static void select_sign_change(struct selector *s, const struct ir_ins *ins)
{
	u64 sign = ins->type == IR_F32 ? BIT(31) : BIT(63);

	s->step->tied = 1;
	use_register(s, ins->args[0]);
	use_constant(s, ins->type, ins->op == IR_NEG ? sign : sign - 1, NEED_REGISTER);
}

static const void *rounding_function(const struct ir_ins *ins)
{
	if (ins->type == IR_F32)
		return ins->op == IR_FFLOOR ? floorf : ceilf;
	return ins->op == IR_FFLOOR ? floor : ceil;
}

void x64_select(struct selector *s, const struct ir_ins *ins)
{
	switch (ins->op) {
	case IR_ADD:
		if (!ir_is_float(ins->type) && select_lea(s, ins))
			return;
		fallthrough;
	case IR_SUB:
	case IR_MUL:
	case IR_AND:
	case IR_OR:
	case IR_XOR:
	case IR_FDIV:
	case IR_SADD_CHECKED:
	case IR_SSUB_CHECKED:
	case IR_SMUL_CHECKED:
	case IR_UADD_CHECKED:
	case IR_USUB_CHECKED:
		return select_binary(s, ins);
	case IR_SHL:
	case IR_SHR:
	case IR_SAR:
		return select_shift(s, ins);
	case IR_SMUL_HIGH:
	case IR_UMUL_HIGH:
	case IR_MUL_FOLD:
	case IR_UMUL_CHECKED:
	case IR_SDIV:
	case IR_UDIV:
	case IR_SREM:
	case IR_UREM:
		return select_wide(s, ins);
	case IR_COMPARE:
	case IR_SELECT:
	case IR_CHECK:
	case IR_BRANCH:
		return select_conditional(s, ins);
	case IR_LOAD:
		return use_address_of(s, ins);
	case IR_STORE:
		return select_store(s, ins);
	case IR_LOAD_UNLOCKED:
		return use_register(s, ins->args[0]);
	case IR_TRY_LOCK:
		use_constant(s, IR_INT, 1, NEED_REGISTER);
		return use_address_of(s, ins);
	case IR_EXTEND:
	case IR_SINT_TO_FLOAT:
		return use_rm(s, ins->args[0]);
	case IR_FFLOOR:
	case IR_FCEIL:
		if (!(s->m->target->features & X64_V3))
			return select_c_call(s, rounding_function(ins));
		break;
	case IR_NEG:
	case IR_FABS:
		if (ir_is_float(ins->type))
			return select_sign_change(s, ins);
		break;
	}
	s->step->tied = 1;
	use_register(s, ins->args[0]);
}
