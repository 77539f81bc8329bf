// SPDX-License-Identifier: MIT
/* Loading and storing a value where it lies: in the frame, a cell or an object, logged or not. */
#include "ir/lower/lower.h"

struct spot spot_of_variable(struct lowering *l, const struct tree_node *node)
{
	const struct variable *variable = variable_of(l, node);
	struct spot spot = { .type = type_of(l, node) };

	if (!(declaration_of(l, node)->flags & TREE_CELL)) {
		spot.base = variable->address;
		spot.in_parts = variable->in_parts;
		spot.held = variable->held;
		spot.owner = variable->owner;
		spot.flags = spot.held ? IR_HAS_INOUT : 0;
		spot.in_line = variable->in_line;
		return spot;
	}
	spot.base = lower_cell(l, node);
	spot.flags = IR_IN_CELL;
	spot.family = flow_family(l->module->flow, variable_index(l, node));
	if (variable->cell_state == CELL_HELD)
		spot.held = spot.owner = spot.base;
	return spot;
}

struct spot spot_new(struct lowering *l, const struct klo_type *type, bool in_parts)
{
	struct spot spot = { .type = type,
			     .in_parts = in_parts && ir_shape_of(type) == SHAPE_OPTION,
			     .in_line = in_parts && ir_shape_of(type) == SHAPE_FLAT };
	const bool is_stored = !spot.in_parts && !spot.in_line;

	spot.base = ir_frame(l->b.fn, sizeof(u64) * (is_stored ? 1 : ir_part_count(type)));
	spot.base->flags = IR_VARIABLE;
	if (is_stored && ir_stored_type(type) == IR_REF)
		spot.base->flags |= IR_COUNTED;
	return spot;
}

struct spot spot_within(const struct spot *outer, const struct klo_type *type,
			struct ir_ins *object, struct ir_ins *base, s64 offset)
{
	return (struct spot){ .type = type,
			      .base = base,
			      .offset = offset,
			      .flags = IR_INTERIOR | (outer->flags & IR_HAS_INOUT),
			      .held = outer->held,
			      .owner = object };
}

struct ir_ins *spot_base(struct lowering *l, const struct spot *spot)
{
	struct ir_ins *base;

	if (!spot->scaled)
		return spot->base;
	base = ir_emit(&l->b, IR_INSIDE, IR_INT, spot->base, spot->scaled);
	base->of.type = spot->in_array ? NULL : spot->type;
	return base;
}

struct ir_ins *spot_address(struct lowering *l, const struct spot *spot)
{
	return ir_offset(&l->b, spot_base(l, spot), spot->offset);
}

static struct ir_ins *slot_op(struct lowering *l, const struct spot *spot, enum ir_op op,
			      enum ir_type type, struct ir_ins *value)
{
	struct ir_ins *held[] = { spot->held, spot->owner, spot_base(l, spot), value };
	u32 first = op == IR_HELD_UNIQUE || op == IR_HELD_STORE ? 0 : 2;
	struct ir_ins *ins = ir_emit_args(&l->b, op, type, (value ? 4 : 3) - first, &held[first]);

	ins->imm = spot->offset;
	ins->flags = spot->flags;
	ins->family = spot->family;
	return ins;
}

static struct ir_ins *part_op(struct lowering *l, const struct spot *spot, u32 part, enum ir_op op,
			      struct ir_ins *value)
{
	struct ir_ins *ins =
		slot_op(l, spot, op, value ? IR_VOID : ir_part_type(spot->type, part), value);

	ins->imm += ir_part_offset(spot->type, part);
	ins->width = ir_part_width(spot->type, part);
	return ins;
}

struct ir_ins *spot_load_stored(struct lowering *l, const struct spot *spot)
{
	if (ir_shape_of(spot->type) == SHAPE_UNIT)
		return ir_int(&l->b, 0);
	return ir_typed(slot_op(l, spot, IR_SLOT_LOAD, ir_stored_type(spot->type), NULL),
			spot->type);
}

struct ir_value spot_load(struct lowering *l, const struct spot *spot)
{
	struct ir_value value = { .count = ir_part_count(spot->type) };

	if (spot->in_line)
		return source_load(l, &(struct source){ .at = *spot, .is_slot = true });
	if (!spot->in_parts)
		return ir_from_stored(&l->b, spot->type, spot_load_stored(l, spot), !spot->held);
	for (u32 i = 0; i < value.count; i++)
		value.parts[i] = part_op(l, spot, i, IR_SLOT_LOAD, NULL);
	return value;
}

/* Where new records are stored, the old one is likely to die. Its type, if that says its layout. */
static const struct klo_type *record_replaced(const struct spot *spot, struct ir_value value)
{
	const struct ir_ins *record = value.parts[0];

	if (ir_shape_of(spot->type) == SHAPE_OPTION)
		return spot->type;
	return record->op == IR_NEW && record->of.type->variant_count == 1 &&
			       !record->of.type->variants->singleton ?
		       record->of.type :
		       NULL;
}

static void put(struct lowering *l, const struct spot *spot, enum ir_op op, struct ir_value value)
{
	struct ir_ins *ins;

	if (spot->in_parts || spot->in_line || !value.count) {
		for (u32 i = 0; i < value.count; i++)
			part_op(l, spot, i, op, value.parts[i]);
		return;
	}
	ins = slot_op(l, spot, op, IR_VOID, ir_to_stored(&l->b, spot->type, value));
	ir_typed(ins, spot->type);
	if (op == IR_HELD_STORE)
		ins->of.type = spot->type;
	else if (op == IR_SLOT_STORE)
		ins->of.type = record_replaced(spot, value);
}

void spot_init(struct lowering *l, const struct spot *spot, struct ir_value value)
{
	put(l, spot, IR_SLOT_INIT, value);
}

struct ir_value spot_take(struct lowering *l, const struct spot *spot)
{
	struct ir_value value = spot_load(l, spot);

	if (value.count && value.parts[0]->type == IR_REF) {
		value.parts[0]->op = IR_SLOT_TAKE;
		spot_init(l, spot, ir_zero(&l->b, spot->type));
	}
	return value;
}

void spot_store(struct lowering *l, const struct spot *spot, struct ir_value value)
{
	struct spot fields;
	struct ir_ins *record;

	if (spot->in_line) {
		solid_store(l, spot, value);
		return;
	}
	if (spot->held || ir_shape_of(spot->type) != SHAPE_FLAT) {
		put(l, spot, spot->held ? IR_HELD_STORE : IR_SLOT_STORE, value);
		return;
	}
	/* Writing over the old record's fields saves making one and freeing one. */
	record = spot_unique(l, spot, 0);
	fields = spot_within(spot, spot->type, record, record, 0);
	solid_store(l, &fields, value);
	spot_changed(l, spot, 0);
}

struct ir_ins *spot_unique(struct lowering *l, const struct spot *spot, u16 flags)
{
	struct ir_ins *ins =
		slot_op(l, spot, spot->held ? IR_HELD_UNIQUE : IR_SLOT_UNIQUE, IR_INT, NULL);

	ins->flags |= flags & (spot->held ? IR_WRITES : IR_RESIZES);
	if (spot->held)
		ins->of.type = spot->type;
	return ins;
}

/* Only the outermost bracket is closed, and a held one by its logged store. */
void spot_changed(struct lowering *l, const struct spot *spot, u16 flags)
{
	if (!spot->held && !(spot->flags & IR_INTERIOR))
		slot_op(l, spot, IR_SLOT_CHANGED, IR_VOID, NULL)->flags |= flags;
}
