// SPDX-License-Identifier: MIT
/* Operators and casts, with their checks. */
#include <math.h>

#include "heap/kind.h"
#include "ir/lower/lower.h"
#include "value/number.h"

#define LAST_CODE_POINT 0x10ffff
#define FIRST_SURROGATE 0xd800
#define SURROGATES 0x800

/* The operators that are one operation, once any checks are left aside. */
static const u8 plain_ops[] = {
	[TREE_ADD] = IR_ADD,	       [TREE_SUBTRACT] = IR_SUB, [TREE_MULTIPLY] = IR_MUL,
	[TREE_DIVIDE] = IR_FDIV,       [TREE_WRAP_ADD] = IR_ADD, [TREE_WRAP_SUBTRACT] = IR_SUB,
	[TREE_WRAP_MULTIPLY] = IR_MUL, [TREE_BIT_AND] = IR_AND,	 [TREE_BIT_OR] = IR_OR,
	[TREE_BIT_XOR] = IR_XOR,
};

static u32 bits_of(const struct klo_type *type)
{
	return 8 * kind_width(type->kind);
}

static s64 smallest(const struct klo_type *type)
{
	return kind_is_signed(type->kind) ? (s64)(UINT64_MAX << (bits_of(type) - 1)) : 0;
}

static u64 largest(const struct klo_type *type)
{
	return UINT64_MAX >> (64 - bits_of(type) + kind_is_signed(type->kind));
}

static struct ir_ins *call(struct lowering *l, u32 id, const struct klo_type *type,
			   const struct klo_type *result, struct ir_ins *x, struct ir_ins *y)
{
	struct ir_ins *slots[] = { ir_stored_to_slot(&l->b, type, x),
				   y ? ir_stored_to_slot(&l->b, type, y) : NULL };

	return emit_builtin(l, id, type, result, y ? 2 : 1, slots).parts[0];
}

static struct ir_ins *fit(struct ir_builder *b, const struct klo_type *type, struct ir_ins *x,
			  u32 failure)
{
	ir_check(b, IR_EQ, x, ir_extend(b, x, ir_stored_width(type)), failure);
	return x;
}

/* @op is ADD, SUB or MUL. Narrow operands cannot overflow 64 bits, but for a product of two u32s. */
static struct ir_ins *checked(struct ir_builder *b, enum ir_op op, const struct klo_type *type,
			      struct ir_ins *x, struct ir_ins *y)
{
	if (bits_of(type) == 64)
		return ir_binary(b, ir_checked(op, kind_is_signed(type->kind)), x, y);
	return fit(b, type, ir_binary(b, op, x, y), IR_FAIL_OVERFLOW);
}

static struct ir_ins *divide(struct ir_builder *b, bool remainder, const struct klo_type *type,
			     struct ir_ins *x, struct ir_ins *y)
{
	ir_check(b, IR_NE, y, ir_int(b, 0), IR_FAIL_DIVIDE);
	if (!kind_is_signed(type->kind))
		return ir_binary(b, remainder ? IR_UREM : IR_UDIV, x, y);
	ir_emit(b, IR_CHECK_QUOTIENT, IR_VOID, x, y)->imm = smallest(type);
	return ir_binary(b, remainder ? IR_SREM : IR_SDIV, x, y);
}

static struct ir_ins *shift(struct ir_builder *b, bool left, const struct klo_type *type,
			    struct ir_ins *x, struct ir_ins *count)
{
	ir_check(b, IR_ULT, count, ir_int(b, bits_of(type)), IR_FAIL_SHIFT);
	if (left)
		return ir_extend(b, ir_binary(b, IR_SHL, x, count), ir_stored_width(type));
	return ir_binary(b, kind_is_signed(type->kind) ? IR_SAR : IR_SHR, x, count);
}

/* Turns x @op y into a comparison of two registers, whose condition it returns. */
static enum ir_cond ordering(struct lowering *l, enum tree_binary op, const struct klo_type *type,
			     struct ir_ins **x, struct ir_ins **y)
{
	static const u8 conds[] = { [TREE_LESS] = IR_LT,
				    [TREE_LESS_EQUAL] = IR_LE,
				    [TREE_GREATER] = IR_GT,
				    [TREE_GREATER_EQUAL] = IR_GE };
	enum ir_cond cond = conds[op];

	if ((*x)->type == IR_REF) {
		*x = call(l, BUILTIN_COMPARE, type, type_primitive(l->module->task, KLO_KIND_INT64),
			  *x, *y);
		*y = ir_int(&l->b, 0);
	} else if ((*x)->type == IR_INT && !kind_is_signed(type->kind) && bits_of(type) == 64) {
		cond = ir_conds[cond].as_unsigned;
	}
	return cond;
}

static struct ir_ins *extreme(struct lowering *l, enum tree_binary order,
			      const struct klo_type *type, struct ir_ins *x, struct ir_ins *y)
{
	struct ir_builder *b = &l->b;
	struct ir_ins *left = y, *right = x;
	enum ir_cond cond = ordering(l, order, type, &left, &right);
	struct ir_block *first, *second;
	struct ir_join join = {};

	if (x->type == IR_INT)
		return ir_select(b, cond, left, right, y, x);
	first = ir_side_block(b, false);
	second = ir_side_block(b, false);
	ir_branch(b, cond, left, right, second, first);
	b->block = first;
	if (x->type != IR_REF)
		ir_require(b, IR_EQ, x, x, second);
	ir_join_from(b, &join, ir_single(x));
	b->block = second;
	return ir_join_last(b, &join, ir_single(y)).parts[0];
}

/* Most strings that differ do so in length. */
static struct ir_ins *equal_strings(struct lowering *l, const struct klo_type *type,
				    struct ir_ins *x, struct ir_ins *y)
{
	struct ir_builder *b = &l->b;
	struct ir_block *unlike = ir_side_block(b, false);
	struct ir_ins *length = ir_emit(b, IR_LENGTH, IR_INT, x);
	struct ir_join join = {};

	ir_require(b, IR_EQ, length, ir_emit(b, IR_LENGTH, IR_INT, y), unlike);
	ir_join_from(b, &join,
		     ir_single(call(l, SUPPORT_SAME_BYTES, type,
				    type_primitive(l->module->task, KLO_KIND_BOOL), x, y)));
	b->block = unlike;
	return ir_join_last(b, &join, ir_single(ir_int(b, 0))).parts[0];
}

/* A constant reference here is null or a singleton, which equal only themselves. */
static struct ir_ins *equal(struct lowering *l, const struct klo_type *type, struct ir_value x,
			    struct ir_value y)
{
	struct ir_ins *all = ir_int(&l->b, 1);

	if (ir_shape_of(type) == SHAPE_REF && x.parts[0]->op != IR_CONST &&
	    y.parts[0]->op != IR_CONST)
		return type->kind == KLO_KIND_STRING ?
			       equal_strings(l, type, x.parts[0], y.parts[0]) :
			       call(l, BUILTIN_EQUAL, type,
				    type_primitive(l->module->task, KLO_KIND_BOOL), x.parts[0],
				    y.parts[0]);
	if (ir_shape_of(type) == SHAPE_OPTION &&
	    (ir_is_const(x.parts[0], 0) || ir_is_const(y.parts[0], 0)))
		x.count = 1;
	for (u32 i = 0; i < x.count; i++)
		all = ir_binary(&l->b, IR_AND, ir_compare(&l->b, IR_EQ, x.parts[i], y.parts[i]),
				all);
	return all;
}

static struct ir_ins *arithmetic(struct lowering *l, enum tree_binary op,
				 const struct klo_type *type, struct ir_ins *x, struct ir_ins *y)
{
	if (type->kind == KLO_KIND_STRING)
		return call(l, BUILTIN_STR_JOIN_TWO, type, type, x, y);
	if (type->kind == KLO_KIND_DECIMAL) {
		static const u8 ids[] = {
			[TREE_ADD] = BUILTIN_DECIMAL_ADD,
			[TREE_SUBTRACT] = BUILTIN_DECIMAL_SUB,
			[TREE_MULTIPLY] = BUILTIN_DECIMAL_MUL,
			[TREE_DIVIDE] = BUILTIN_DECIMAL_DIV,
			[TREE_REMAINDER] = BUILTIN_DECIMAL_REM,
		};

		return call(l, ids[op], type, type, x, y);
	}
	if (!ir_is_float(x->type))
		return op == TREE_DIVIDE || op == TREE_REMAINDER ?
			       divide(&l->b, op == TREE_REMAINDER, type, x, y) :
			       checked(&l->b, plain_ops[op], type, x, y);
	if (op == TREE_REMAINDER)
		return call(l, BUILTIN_FLOAT_REM, type, type, x, y);
	return ir_binary(&l->b, plain_ops[op], x, y);
}

static struct ir_ins *scalar_binary(struct lowering *l, enum tree_binary op,
				    const struct klo_type *type, struct ir_ins *x, struct ir_ins *y)
{
	struct ir_builder *b = &l->b;
	enum ir_cond cond;

	switch (op) {
	case TREE_ADD:
	case TREE_SUBTRACT:
	case TREE_MULTIPLY:
	case TREE_DIVIDE:
	case TREE_REMAINDER:
		return arithmetic(l, op, type, x, y);
	case TREE_MIN:
	case TREE_MAX:
		return extreme(l, op == TREE_MIN ? TREE_LESS : TREE_GREATER, type, x, y);
	case TREE_WRAP_ADD:
	case TREE_WRAP_SUBTRACT:
	case TREE_WRAP_MULTIPLY:
		return ir_extend(b, ir_binary(b, plain_ops[op], x, y), ir_stored_width(type));
	case TREE_BIT_AND:
	case TREE_BIT_OR:
	case TREE_BIT_XOR:
		return ir_binary(b, plain_ops[op], x, y);
	case TREE_SHIFT_LEFT:
	case TREE_SHIFT_RIGHT:
		return shift(b, op == TREE_SHIFT_LEFT, type, x, y);
	default:
		cond = ordering(l, op, type, &x, &y);
		return ir_compare(b, cond, x, y);
	}
}

struct ir_value apply_binary(struct lowering *l, enum tree_binary op, const struct klo_type *type,
			     struct ir_value x, struct ir_value y)
{
	if (op == TREE_EQUAL)
		return ir_single(equal(l, type, x, y));
	if (op == TREE_NOT_EQUAL)
		return ir_single(ir_compare(&l->b, IR_EQ, equal(l, type, x, y), ir_int(&l->b, 0)));
	if (ir_shape_of(type) == SHAPE_FLAT)
		return ir_single(scalar_binary(l, op, type, ir_to_stored(&l->b, type, x),
					       ir_to_stored(&l->b, type, y)));
	return ir_single(scalar_binary(l, op, type, x.parts[0], y.parts[0]));
}

static struct ir_ins *unary(struct lowering *l, enum tree_unary op, const struct klo_type *type,
			    struct ir_ins *x)
{
	struct ir_builder *b = &l->b;

	if (x->type == IR_REF)
		return call(l, op == TREE_ABS ? BUILTIN_DECIMAL_ABS : BUILTIN_DECIMAL_NEG, type,
			    type, x, NULL);
	if (ir_is_float(x->type))
		return ir_unary(b, op == TREE_ABS ? IR_FABS : IR_NEG, x);
	if (type->kind == KLO_KIND_BOOL)
		return ir_compare(b, IR_EQ, x, ir_int(b, 0));
	if (op == TREE_NOT)
		return ir_extend(b, ir_binary_imm(b, IR_XOR, x, -1), ir_stored_width(type));
	if (op == TREE_NEGATE)
		return checked(b, IR_SUB, type, ir_int(b, 0), x);
	if (!kind_is_signed(type->kind))
		return x;
	return ir_select(b, IR_LT, x, ir_int(b, 0), checked(b, IR_SUB, type, ir_int(b, 0), x), x);
}

struct ir_value lower_unary(struct lowering *l, const struct tree_node *node)
{
	return ir_single(
		unary(l, node->sub, type_of(l, node), lower_scalar(l, tree_operand(node, 0))));
}

static s64 bits_of_float(double value)
{
	return (s64)slot_from_double(KLO_KIND_FLOAT64, value);
}

/*
 * Floats of one sign are in the order of their bits, with NaNs last. So one comparison checks the
 * range, against the first float of that sign that does not fit. Each of the two is exact as a double,
 * except that none lies between -2^63 - 1 and -2^63.
 */
static struct ir_ins *float_to_integer(struct ir_builder *b, const struct klo_type *to,
				       struct ir_ins *x, u32 failure)
{
	const s64 above = bits_of_float(ldexp(1, (int)bits_of(to) - kind_is_signed(to->kind)));
	const s64 below = bits_of_float((double)smallest(to) - 1) + (smallest(to) == INT64_MIN);
	struct ir_ins *bits, *limit;

	if (x->type == IR_F32)
		x = ir_emit(b, IR_FRESIZE, IR_F64, x);
	bits = ir_emit(b, IR_BITCAST, IR_INT, x);
	limit = ir_select(b, IR_LT, bits, ir_int(b, 0), ir_int(b, below), ir_int(b, above));
	ir_check(b, IR_ULT, bits, limit, failure);
	return ir_emit(b, largest(to) == UINT64_MAX ? IR_FLOAT_TO_UINT : IR_FLOAT_TO_SINT, IR_INT,
		       x);
}

/* A finite value must stay finite. */
static struct ir_ins *resize_float(struct ir_builder *b, enum ir_type to, struct ir_ins *x,
				   u32 failure)
{
	struct ir_ins *resized = ir_emit(b, IR_FRESIZE, to, x), *infinite[2], *bits;

	if (to == IR_F64)
		return resized;
	for (u32 i = 0; i < 2; i++)
		infinite[i] = ir_compare(
			b, IR_EQ,
			ir_unary(b, IR_FABS, i ? ir_emit(b, IR_FRESIZE, IR_F64, resized) : x),
			ir_const(b->fn, IR_F64, bits_of_float(INFINITY)));
	bits = ir_emit(b, IR_BITCAST, IR_INT, x);
	ir_check(b, IR_EQ, bits,
		 ir_binary(b, IR_XOR, bits, ir_binary(b, IR_XOR, infinite[0], infinite[1])),
		 failure);
	return resized;
}

static struct ir_ins *integer_to_integer(struct ir_builder *b, const struct klo_type *from,
					 const struct klo_type *to, struct ir_ins *x, u32 failure)
{
	if (to->kind == KLO_KIND_CHAR) {
		ir_check(b, IR_ULE, x, ir_int(b, LAST_CODE_POINT), failure);
		/* The surrogate that has the low bits of x. */
		if (largest(from) >= FIRST_SURROGATE)
			ir_check(b, IR_NE, x,
				 ir_binary_imm(b, IR_OR,
					       ir_binary_imm(b, IR_AND, x, SURROGATES - 1),
					       FIRST_SURROGATE),
				 failure);
	} else if (smallest(from) && smallest(to)) {
		fit(b, to, x, failure);
	} else if (smallest(from) || largest(from) > largest(to)) {
		ir_check(b, IR_ULE, x, ir_int(b, (s64)min(largest(from), largest(to))), failure);
	}
	return x;
}

static struct ir_ins *cast(struct lowering *l, const struct klo_type *from,
			   const struct klo_type *to, struct ir_ins *x)
{
	const u32 failure = ir_cast_failure(from->kind, to->kind);
	enum ir_type type = ir_stored_type(to);

	if (from == to)
		return x;
	if (type == IR_REF || x->type == IR_REF)
		return call(l, type == IR_REF ? BUILTIN_TO_DECIMAL : BUILTIN_FROM_DECIMAL, from, to,
			    x, NULL);
	if (ir_is_float(x->type))
		return type == IR_INT ? float_to_integer(&l->b, to, x, failure) :
					resize_float(&l->b, type, x, failure);
	if (type == IR_INT)
		return integer_to_integer(&l->b, from, to, x, failure);
	return ir_emit(&l->b, largest(from) == UINT64_MAX ? IR_UINT_TO_FLOAT : IR_SINT_TO_FLOAT,
		       type, x);
}

struct ir_value lower_cast(struct lowering *l, const struct tree_node *node)
{
	const struct tree_node *operand = tree_operand(node, 0);

	if (node->flags & TREE_WRAPS)
		return ir_single(ir_extend(&l->b, lower_scalar(l, operand),
					   ir_stored_width(type_of(l, node))));
	return ir_single(cast(l, type_of(l, operand), type_of(l, node), lower_scalar(l, operand)));
}
