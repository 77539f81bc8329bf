// SPDX-License-Identifier: MIT
#include "ir/shape.h"

#include "heap/kind.h"

static bool is_scalar(const struct klo_type *type)
{
	return !kind_is_counted(type->kind) && type->kind != KLO_KIND_NULL;
}

static bool is_flat(const struct klo_type *type)
{
	return type->form == TYPE_STRUCT && type->depth == 1 && type->scalars <= IR_MAX_RESULTS;
}

enum ir_shape ir_shape_of(const struct klo_type *type)
{
	if (!kind_is_counted(type->kind))
		return is_scalar(type) ? SHAPE_SCALAR : SHAPE_UNIT;
	if (type->form == TYPE_NULLABLE && is_scalar(type_member(type, 0)))
		return SHAPE_OPTION;
	return is_flat(type) ? SHAPE_FLAT : SHAPE_REF;
}

u32 ir_part_count(const struct klo_type *type)
{
	static const u8 counts[] = { [SHAPE_SCALAR] = 1, [SHAPE_REF] = 1, [SHAPE_OPTION] = 2 };
	enum ir_shape shape = ir_shape_of(type);

	return shape == SHAPE_FLAT ? type->variants[0].member_count : counts[shape];
}

/* NULL for an option's flag. */
static const struct klo_type *part_of(const struct klo_type *type, u32 part)
{
	switch (ir_shape_of(type)) {
	case SHAPE_OPTION:
		return part ? type_member(type, 0) : NULL;
	case SHAPE_FLAT:
		return type_member(type, part);
	default:
		return type;
	}
}

enum ir_type ir_part_type(const struct klo_type *type, u32 part)
{
	type = part_of(type, part);
	return type ? ir_stored_type(type) : IR_INT;
}

enum ir_width ir_part_width(const struct klo_type *type, u32 part)
{
	type = part_of(type, part);
	return type ? ir_stored_width(type) : IR_W64;
}

enum ir_type ir_stored_type(const struct klo_type *type)
{
	if (kind_is_counted(type->kind))
		return IR_REF;
	if (type->kind == KLO_KIND_FLOAT64)
		return IR_F64;
	return type->kind == KLO_KIND_FLOAT32 ? IR_F32 : IR_INT;
}

enum ir_width ir_stored_width(const struct klo_type *type)
{
	u32 bytes = kind_width(type->kind);

	if (bytes == 8 || ir_stored_type(type) != IR_INT)
		return IR_W64;
	return IR_U8 + 2 * __builtin_ctz(bytes) + kind_is_signed(type->kind);
}

u32 ir_width_shift(enum ir_type type, enum ir_width width)
{
	if (type == IR_F32)
		return 2;
	return width == IR_W64 ? 3 : (width - IR_U8) / 2;
}

struct ir_ins *ir_typed(struct ir_ins *ins, const struct klo_type *type)
{
	ins->width = ir_stored_width(type);
	if (type->form == TYPE_NULLABLE)
		ins->flags |= IR_NULLABLE;
	if (ins->type == IR_VOID && kind_is_counted(type->kind))
		ins->flags |= IR_COUNTED;
	return ins;
}

u32 ir_leaf_count(const struct klo_type *type, u32 variant)
{
	return type_is_solid(type) ? type->scalars : type->variants[variant].member_count;
}

struct ir_leaf ir_leaf(const struct klo_type *type, u32 variant, u32 number)
{
	const struct type_member *member = type->variants[variant].members;
	u32 offset = 0;

	if (!type_is_solid(type))
		return (struct ir_leaf){ member[number].type, member[number].offset };
	for (; type_is_solid(type); type = member->type) {
		member = type->variants->members;
		if (type->form == TYPE_FIXED) {
			offset += number / member->type->scalars * member->type->size;
			number %= member->type->scalars;
		} else if (type->depth == 1) {
			member += number;
		} else {
			for (; number >= member->type->scalars; member++)
				number -= member->type->scalars;
		}
		offset += member->offset;
	}
	return (struct ir_leaf){ type, offset };
}

u32 ir_field_offset(const struct ir_ins *field)
{
	if (field->of.type && type_is_solid(field->of.type))
		return ir_leaf(field->of.type, 0, field->imm).offset;
	return (u32)field->imm * sizeof(u64);
}

u32 ir_part_offset(const struct klo_type *type, u32 part)
{
	return type_is_solid(type) ? type->variants->members[part].offset : part * sizeof(u64);
}

struct ir_value ir_zero(const struct ir_builder *b, const struct klo_type *type)
{
	struct ir_value value = { .count = ir_part_count(type) };

	for (u32 i = 0; i < value.count; i++)
		value.parts[i] = ir_const(b->fn, ir_part_type(type, i), 0);
	return value;
}

struct ir_ins *ir_part_at(struct ir_builder *b, const struct klo_type *type, struct ir_ins *object,
			  struct ir_ins *scaled, s64 offset)
{
	struct ir_ins *ins =
		ir_emit(b, IR_PART, ir_stored_type(type), object, scaled ?: ir_int(b, 0));

	ins->imm = offset;
	return ir_typed(ins, type);
}

struct ir_ins *ir_field(struct ir_builder *b, const struct klo_type *type, u32 variant, u32 field,
			struct ir_ins *record, bool settled)
{
	const struct ir_leaf leaf = ir_leaf(type, variant, field);
	struct ir_ins *ins;

	/* With no type, a FIELD could not tell its offset. */
	if (!settled && type_is_solid(type))
		return ir_part_at(b, leaf.type, record, NULL, leaf.offset);
	ins = ir_emit(b, IR_FIELD, ir_stored_type(leaf.type), record);
	ins->imm = ir_field_key(variant, field);
	ins->of.type = settled ? type : NULL;
	return ir_typed(ins, leaf.type);
}

struct ir_ins *ir_new(struct ir_builder *b, const struct klo_type *type, u32 variant, u32 count,
		      struct ir_ins *const *fields)
{
	struct ir_ins *ins = ir_emit_args(b, IR_NEW, IR_REF, count, fields);

	ins->imm = variant;
	ins->of.type = type;
	return ins;
}

static struct ir_ins *box_option(struct ir_builder *b, const struct klo_type *type,
				 struct ir_value option)
{
	struct ir_block *null = ir_side_block(b, false);
	struct ir_join join = {};

	ir_require(b, IR_NE, option.parts[0], ir_int(b, 0), null);
	ir_join_from(b, &join, ir_single(ir_new(b, type, 0, 1, &option.parts[1])));
	b->block = null;
	return ir_join_last(b, &join, ir_single(ir_const(b->fn, IR_REF, 0))).parts[0];
}

static struct ir_value unbox_option(struct ir_builder *b, const struct klo_type *type,
				    struct ir_ins *box, bool settled)
{
	struct ir_block *null = ir_side_block(b, false);
	struct ir_join join = {};

	ir_require(b, IR_NE, box, ir_int(b, 0), null);
	ir_join_from(
		b, &join,
		(struct ir_value){ 2, { ir_int(b, 1), ir_field(b, type, 0, 0, box, settled) } });
	b->block = null;
	return ir_join_last(b, &join, ir_zero(b, type));
}

struct ir_ins *ir_to_stored(struct ir_builder *b, const struct klo_type *type,
			    struct ir_value value)
{
	switch (ir_shape_of(type)) {
	case SHAPE_UNIT:
		return ir_int(b, 0);
	case SHAPE_OPTION:
		return box_option(b, type, value);
	case SHAPE_FLAT:
		return ir_new(b, type, 0, value.count, value.parts);
	default:
		return value.parts[0];
	}
}

struct ir_value ir_from_stored(struct ir_builder *b, const struct klo_type *type,
			       struct ir_ins *stored, bool settled)
{
	struct ir_value value = { ir_part_count(type), { stored } };
	enum ir_shape shape = ir_shape_of(type);

	if (shape == SHAPE_OPTION)
		return unbox_option(b, type, stored, settled);
	for (u32 i = 0; shape == SHAPE_FLAT && i < value.count; i++)
		value.parts[i] = ir_field(b, type, 0, i, stored, settled);
	return value;
}

struct ir_ins *ir_stored_to_slot(struct ir_builder *b, const struct klo_type *type,
				 struct ir_ins *stored)
{
	enum ir_width width = ir_stored_width(type);

	if (ir_is_float(stored->type))
		return ir_emit(b, IR_BITCAST, IR_INT, stored);
	return width != IR_W64 && kind_is_signed(type->kind) ? ir_extend(b, stored, width - 1) :
							       stored;
}

struct ir_ins *ir_to_slot(struct ir_builder *b, const struct klo_type *type, struct ir_value value)
{
	return ir_stored_to_slot(b, type, ir_to_stored(b, type, value));
}

struct ir_ins *ir_slot_to_stored(struct ir_builder *b, const struct klo_type *type,
				 struct ir_ins *slot)
{
	if (ir_is_float(ir_stored_type(type)))
		return ir_emit(b, IR_BITCAST, ir_stored_type(type), slot);
	return kind_is_signed(type->kind) ? ir_extend(b, slot, ir_stored_width(type)) : slot;
}

struct ir_value ir_from_slot(struct ir_builder *b, const struct klo_type *type, struct ir_ins *slot)
{
	return ir_from_stored(b, type, ir_slot_to_stored(b, type, slot), true);
}

static struct ir_ins *typed_part(struct ir_ins *ins, const struct klo_type *type)
{
	if (ins->type == IR_REF && type->form == TYPE_NULLABLE)
		ins->flags |= IR_NULLABLE;
	return ins;
}

struct ir_value ir_take_params(struct ir_builder *b, const struct klo_type *type)
{
	struct ir_value value = { .count = ir_part_count(type) };

	for (u32 i = 0; i < value.count; i++)
		value.parts[i] = typed_part(ir_param(b, ir_part_type(type, i)), type);
	return value;
}

struct ir_value ir_take_results(struct ir_builder *b, struct ir_ins *call,
				const struct klo_type *type)
{
	struct ir_value value = { .count = ir_part_count(type) };

	for (u32 i = 0; i < value.count; i++)
		value.parts[i] =
			typed_part(ir_take_result(b, call, i, ir_part_type(type, i)), type);
	return value;
}

void ir_declare_results(struct ir_function *fn, const struct klo_type *type)
{
	for (u32 i = 0; i < ir_part_count(type); i++)
		vec_push(fn->arena, &fn->results, ir_part_type(type, i));
}

void ir_push_parts(struct ir_function *fn, ir_values *args, struct ir_value value)
{
	for (u32 i = 0; i < value.count; i++)
		vec_push(fn->arena, args, value.parts[i]);
}
