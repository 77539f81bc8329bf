// SPDX-License-Identifier: MIT
#include "ir/record_parts.h"

#include "heap/kind.h"

static bool can_hold(const struct record_layout *layout, u32 part, const struct klo_type *field)
{
	return layout->types[part] == IR_REF ? layout->held[part] == field :
					       layout->types[part] == ir_stored_type(field);
}

static bool place_fields(struct record_layout *layout, u32 variant)
{
	const u32 count = ir_leaf_count(layout->type, variant);
	u32 taken = BIT(0);

	if (count >= MOST_PARTS)
		return false;
	for (u32 field = 0; field < count; field++) {
		const struct klo_type *type = ir_leaf(layout->type, variant, field).type;
		u32 part = 1;

		while (part < layout->count &&
		       ((taken & BIT(part)) || !can_hold(layout, part, type)))
			part++;
		if (part == MOST_PARTS)
			return false;
		layout->count = max(layout->count, part + 1);
		layout->types[part] = ir_stored_type(type);
		layout->held[part] = type;
		layout->part_of[variant][field] = part;
		taken |= BIT(part);
	}
	return true;
}

bool record_layout(const struct klo_type *type, struct record_layout *layout)
{
	*layout = (struct record_layout){
		.type = type, .count = 1, .types = { IR_INT }, .may_be_null = true
	};
	if ((type->layout != LAYOUT_RECORD && !type_is_solid(type)) ||
	    type->variant_count > MOST_PARTED_VARIANTS)
		return false;
	for (u32 variant = 0; variant < type->variant_count; variant++)
		if (!place_fields(layout, variant))
			return false;
	return true;
}

bool result_layout(const struct klo_type *result, struct record_layout *layout)
{
	const struct klo_type *type =
		result->form == TYPE_NULLABLE ? type_member(result, 0) : result;

	if (ir_shape_of(result) != SHAPE_REF || type->form == TYPE_NULLABLE ||
	    !kind_is_counted(type->kind) || !record_layout(type, layout))
		return false;
	layout->may_be_null = type != result;
	layout->first = !layout->may_be_null && type->variant_count == 1;
	return layout->count - layout->first <= IR_MAX_RESULTS;
}

bool part_may_be_null(const struct record_layout *layout, u32 part)
{
	return layout->types[part] == IR_REF &&
	       (!layout->first || layout->held[part]->form == TYPE_NULLABLE);
}

static struct record_parts only_tag(const struct ir_builder *b, const struct record_layout *layout,
				    s64 tag)
{
	struct record_parts parts = {};

	for (u32 i = 0; i < layout->count; i++)
		parts.parts[i] = ir_const(b->fn, layout->types[i], i ? 0 : tag);
	return parts;
}

static struct record_parts read_variant(struct ir_builder *b, const struct record_layout *layout,
					u32 variant, struct ir_ins *record)
{
	struct record_parts parts = only_tag(b, layout, variant);

	for (u32 i = 0; i < ir_leaf_count(layout->type, variant); i++)
		parts.parts[layout->part_of[variant][i]] =
			record->op == IR_NEW ? record->args[i] :
					       ir_field(b, layout->type, variant, i, record, true);
	return parts;
}

static void join_from(struct ir_builder *b, struct ir_block *join, struct record_parts parts)
{
	u32 i = 0;

	ir_for_each_phi(phi, join)
		ir_add_arg(b->fn, phi, parts.parts[i++]);
	ir_jump(b, join);
}

struct record_parts record_to_parts(struct ir_builder *b, const struct record_layout *layout,
				    struct ir_ins *record)
{
	u32 last = layout->type->variant_count - 1;
	struct ir_block *join, *other;
	struct record_parts parts = {};
	struct ir_ins *variant;

	if (record->op == IR_NEW)
		return read_variant(b, layout, record->imm, record);
	if (ir_is_const(record, 0))
		return only_tag(b, layout, NULL_TAG);
	if (layout->first)
		return read_variant(b, layout, 0, record);

	join = ir_side_block(b, false);
	for (u32 i = 0; i < layout->count; i++)
		parts.parts[i] =
			ir_insert(join, NULL, ir_ins_new(b->fn, IR_PHI, layout->types[i], 0, NULL));
	if (layout->may_be_null) {
		other = ir_side_block(b, false);
		ir_require(b, IR_EQ, record, ir_int(b, 0), other);
		join_from(b, join, only_tag(b, layout, NULL_TAG));
		b->block = other;
	}
	variant = ir_emit(b, IR_VARIANT, IR_INT, record);
	for (u32 i = 0; i < last; i++) {
		other = ir_side_block(b, false);
		ir_require(b, IR_EQ, variant, ir_int(b, i), other);
		join_from(b, join, read_variant(b, layout, i, record));
		b->block = other;
	}
	join_from(b, join, read_variant(b, layout, last, record));
	b->block = join;
	return parts;
}

static struct ir_value make_variant(struct ir_builder *b, const struct record_layout *layout,
				    s64 tag, const struct record_parts *parts)
{
	const struct type_variant *variant = tag == NULL_TAG ? NULL : &layout->type->variants[tag];
	struct ir_ins *fields[MOST_PARTS];

	if (!variant || variant->singleton)
		return ir_single(ir_const(b->fn, IR_REF, variant ? (s64)variant->singleton : 0));
	for (u32 i = 0; i < ir_leaf_count(layout->type, tag); i++)
		fields[i] = parts->parts[layout->part_of[tag][i]];
	return ir_single(ir_new(b, layout->type, tag, ir_leaf_count(layout->type, tag), fields));
}

struct ir_ins *record_from_parts(struct ir_builder *b, const struct record_layout *layout,
				 const struct record_parts *parts)
{
	s64 last = layout->type->variant_count - 1;
	struct ir_join join = {};

	for (s64 tag = layout->may_be_null ? NULL_TAG : 0; tag < last; tag++) {
		struct ir_block *other = ir_side_block(b, false);

		ir_require(b, IR_EQ, parts->parts[0], ir_int(b, tag), other);
		ir_join_from(b, &join, make_variant(b, layout, tag, parts));
		b->block = other;
	}
	return ir_join_last(b, &join, make_variant(b, layout, last, parts)).parts[0];
}
