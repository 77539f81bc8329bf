// SPDX-License-Identifier: MIT
/* Instruction selection for AArch64. */
#include "jit/codegen/select.h"
#include "jit/a64/a64.h"

/* Where register 31 is zero. */
static void use_register_or_zero(struct selector *s, const struct ir_ins *value)
{
	if (is_zero(value))
		use_inline(s, value);
	else
		use_register(s, value);
}

static bool is_shift(const struct selector *s, const struct ir_ins *value)
{
	return ir_is(value, IR_SHIFTS) && can_fold(s, value, value->op) && is_const(value->args[1]);
}

static void use_shifted(struct selector *s, const struct ir_ins *value)
{
	if (is_shift(s, value)) {
		s->step->form |= shift_of(value->op);
		s->step->scale = value->args[1]->imm & 63;
		value = value->args[0];
	}
	use_register(s, value);
}

static void use_two(struct selector *s, const struct ir_ins *a, const struct ir_ins *b, bool is_imm)
{
	if (is_imm) {
		use_register(s, a);
		use_inline(s, b);
	} else {
		use_register_or_zero(s, a);
		use_shifted(s, b);
	}
}

static bool is_add_imm(const struct ir_ins *value)
{
	return is_const(value) && a64_is_add_imm(value->imm);
}

static bool is_logic_imm(const struct ir_ins *value)
{
	return is_const(value) && a64_is_logic_imm(value->imm);
}

/* Whether @a would gain more than @b from being the second operand. */
static bool belongs_second(const struct selector *s, const struct ir_ins *a, const struct ir_ins *b)
{
	return !is_const(b) && (is_const(a) || is_shift(s, a));
}

/* A multiplication by 2^n + 1 is one addition. */
static bool is_cheap_product(const struct ir_ins *product)
{
	u64 rest = product->args[1]->imm - 1ULL;

	return is_const(product->args[1]) && rest && !(rest & (rest - 1));
}

static bool select_multiply_add(struct selector *s, const struct ir_ins *product,
				const struct ir_ins *addend)
{
	if (!can_fold(s, product, IR_MUL))
		return false;
	s->step->op = s->step->op == IR_ADD ? A64_STEP_MADD : A64_STEP_MSUB;
	use_register(s, product->args[0]);
	use_register(s, product->args[1]);
	use_register_or_zero(s, addend);
	return true;
}

/* Adding a negative immediate sets the flags just as subtracting its opposite does. */
static void select_sum(struct selector *s, const struct ir_ins *ins)
{
	const struct ir_ins *a = ins->args[0], *b = ins->args[1];

	if ((ins->op == IR_ADD || ins->op == IR_SUB) && select_multiply_add(s, b, a))
		return;
	if (ins->op == IR_ADD && select_multiply_add(s, a, b))
		return;
	if (ir_is(ins, IR_COMMUTES) && belongs_second(s, a, b))
		swap(a, b);
	use_two(s, a, b, is_add_imm(b));
}

static void select_product(struct selector *s, const struct ir_ins *ins)
{
	use_register(s, ins->args[0]);
	if (!is_cheap_product(ins))
		return use_register(s, ins->args[1]);
	s->step->op = IR_ADD;
	s->step->scale = __builtin_ctzll(ins->args[1]->imm - 1ULL);
	use_register(s, ins->args[0]);
}

static void select_checked_product(struct selector *s, const struct ir_ins *ins)
{
	s64 factor = is_const(ins->args[1]) ? ins->args[1]->imm : 0;

	use_register(s, ins->args[0]);
	if (factor < 2 || (factor & (factor - 1)))
		return use_register(s, ins->args[1]);
	if (factor == 2) {
		s->step->op = IR_SADD_CHECKED;
		return use_register(s, ins->args[0]);
	}
	s->step->op = A64_STEP_SHIFT_CHECKED;
	s->step->scale = __builtin_ctzll(factor);
}

static bool is_complement(const struct ir_ins *value)
{
	return value->op == IR_XOR && ir_is_const(value->args[1], -1);
}

static bool select_extraction(struct selector *s, const struct ir_ins *a, const struct ir_ins *mask)
{
	u32 width = __builtin_popcountll(mask->imm);

	if (!is_logic_imm(mask) || mask->imm & (mask->imm + 1ULL) || !is_shift(s, a) ||
	    a->op == IR_SHL || a->args[1]->imm + width > 64)
		return false;
	s->step->op = A64_STEP_EXTRACT;
	s->step->scale = a->args[1]->imm;
	s->step->width = width;
	use_register(s, a->args[0]);
	return true;
}

static void select_logic(struct selector *s, const struct ir_ins *ins)
{
	const struct ir_ins *a = ins->args[0], *b = ins->args[1];

	if (is_complement(ins)) {
		s->step->op = IR_OR;
		s->step->form = FORM_INVERTED;
		use_constant(s, IR_INT, 0, NEED_NOTHING);
		return use_shifted(s, a);
	}
	if (belongs_second(s, a, b) || (is_complement(a) && !is_const(b)))
		swap(a, b);
	if (ins->op == IR_AND && select_extraction(s, a, b))
		return;
	if (ins->op != IR_XOR && is_complement(b) && can_fold(s, b, IR_XOR)) {
		s->step->form = FORM_INVERTED;
		return use_two(s, a, b->args[0], false);
	}
	use_two(s, a, b, is_logic_imm(b));
}

static void select_shift(struct selector *s, const struct ir_ins *ins)
{
	use_register(s, ins->args[0]);
	if (is_const(ins->args[1]))
		use_inline(s, ins->args[1]);
	else
		use_register(s, shift_count(s, ins));
}

static void select_comparison(struct selector *s, const struct ir_ins *ins)
{
	const struct ir_ins *a = ins->args[0], *b = ins->args[1];
	/* The error's message has the operands as they are in their registers. */
	bool reported = ins->op == IR_CHECK && ir_failure_has_operands(ins->imm);
	struct step *step = s->step;

	if (ir_is_float(a->type)) {
		use_register(s, a);
		return use_register_or_zero(s, b);
	}
	if (belongs_second(s, a, b)) {
		swap(a, b);
		step->cond = ir_cond_swapped(step->cond);
		step->form = FORM_SWAPPED;
	}
	if (reported && !is_add_imm(b)) {
		use_register(s, a);
		use_register(s, b);
	} else if (!reported && is_zero(b) && ir_cond_is_equality(step->cond) &&
		   can_fold(s, a, IR_AND)) {
		step->form |= FORM_TEST;
		use_two(s, a->args[0], a->args[1], is_logic_imm(a->args[1]));
	} else {
		use_two(s, a, b, is_add_imm(b));
	}
}

static void use_address_of(struct selector *s, const struct ir_ins *access)
{
	struct address address = address_of(s, access);

	use_address(s, &address);
}

static void select_store(struct selector *s, const struct ir_ins *ins)
{
	const struct ir_ins *value = ins->args[0];

	if (ir_is_float(value->type))
		s->step->width = value->type == IR_F32 ? IR_U32 : IR_W64;
	use_register_or_zero(s, value);
	use_address_of(s, ins);
}

static void select_integer(struct selector *s, const struct ir_ins *ins)
{
	switch (ins->op) {
	case IR_ADD:
	case IR_SUB:
	case IR_SADD_CHECKED:
	case IR_SSUB_CHECKED:
	case IR_UADD_CHECKED:
	case IR_USUB_CHECKED:
		return select_sum(s, ins);
	case IR_MUL:
		return select_product(s, ins);
	case IR_SMUL_CHECKED:
		return select_checked_product(s, ins);
	case IR_NEG:
		s->step->op = IR_SUB;
		use_constant(s, IR_INT, 0, NEED_NOTHING);
		return use_shifted(s, ins->args[0]);
	case IR_AND:
	case IR_OR:
	case IR_XOR:
		return select_logic(s, ins);
	case IR_SHL:
	case IR_SHR:
	case IR_SAR:
		return select_shift(s, ins);
	case IR_COMPARE:
	case IR_CHECK:
	case IR_BRANCH:
		return select_comparison(s, ins);
	case IR_SELECT:
		select_comparison(s, ins);
		use_register_or_zero(s, ins->args[2]);
		return use_register_or_zero(s, ins->args[3]);
	case IR_STORE:
		return select_store(s, ins);
	case IR_TRY_LOCK:
		use_constant(s, IR_INT, 1, NEED_REGISTER);
		return use_address_of(s, ins);
	}
}

void a64_select(struct selector *s, const struct ir_ins *ins)
{
	if (ins->op == IR_LOAD) {
		if (ir_is_float(ins->type))
			s->step->width = ins->type == IR_F32 ? IR_U32 : IR_W64;
		return use_address_of(s, ins);
	}
	if (!ir_is_float(ins->type))
		select_integer(s, ins);
	/* All the others take their operands as they are. */
	if (!s->step->arg_count)
		for (u32 i = 0; i < ins->argc; i++)
			use_register(s, ins->args[i]);
}
