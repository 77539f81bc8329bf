// SPDX-License-Identifier: MIT
/*
 * Solid values that lie in line. A chain of fields and indices comes down to one offset, so only what
 * it ends at is read. A value of few leaves moves as those, which lets the optimiser drop the ones
 * that are not used, and any object between two places. A larger one moves as bytes.
 */
#include "ir/lower/lower.h"

static bool has_few_leaves(const struct klo_type *type)
{
	return type->scalars <= MOST_SOLID_LEAVES;
}

static void move_to(struct spot *spot, const struct klo_type *type, s64 offset)
{
	spot->type = type;
	spot->offset += offset;
	spot->in_line = type_is_solid(type);
}

static void add_index(struct lowering *l, struct spot *spot, struct ir_ins *index, u32 size)
{
	struct ir_ins *scaled = ir_scale(&l->b, index, size);

	spot->scaled = spot->scaled ? ir_binary(&l->b, IR_ADD, spot->scaled, scaled) : scaled;
	spot->flags &= ~IR_IN_RECORD;
}

struct spot solid_element(struct lowering *l, struct spot array, struct ir_ins *index)
{
	move_to(&array, type_member(array.type, 0), offsetof(struct array, elements));
	add_index(l, &array, index, array.type->size);
	array.in_array = true;
	return array;
}

static bool is_known_index(const struct klo_type *fixed, const struct ir_ins *index)
{
	return index->op == IR_CONST && (u64)index->imm < fixed->extent;
}

void solid_step(struct lowering *l, struct spot *spot, const struct tree_node *node,
		struct ir_ins *index)
{
	const struct klo_type *whole = spot->type, *part = type_of(l, node);
	const bool is_checked = !(node->flags & TREE_PROVEN);

	assert(index || whole->form == TYPE_STRUCT);
	l->b.site = node->position;
	if (whole->form == TYPE_STRUCT) {
		move_to(spot, part, whole->variants->members[node->index].offset);
	} else if (whole->form == TYPE_ARRAY) {
		if (is_checked)
			check_index(l, spot->base, index);
		*spot = solid_element(l, *spot, index);
	} else if (is_known_index(whole, index)) {
		move_to(spot, part, index->imm * part->size);
	} else {
		if (is_checked)
			ir_check(&l->b, IR_ULT, index, ir_int(&l->b, whole->extent), IR_FAIL_INDEX);
		move_to(spot, part, 0);
		add_index(l, spot, index, part->size);
	}
}

struct source source_of(const struct klo_type *type, struct ir_ins *object, bool settled)
{
	return (struct source){ .at = { .type = type, .base = object },
				.record = settled && type_is_solid(type) ? type : NULL };
}

void source_step(struct lowering *l, struct source *source, const struct tree_node *node,
		 struct ir_ins *index)
{
	const struct klo_type *whole = source->at.type;

	solid_step(l, &source->at, node, index);
	if (source->at.scaled)
		source->record = NULL;
	else if (index && whole->form == TYPE_FIXED)
		source->first += index->imm * source->at.type->scalars;
	else if (whole->depth == 1)
		source->first += node->index;
	else
		for (u32 i = 0; i < node->index; i++)
			source->first += type_member(whole, i)->scalars;
}

/* A scalar is its own only leaf. */
static struct spot leaf_spot(struct spot spot, u32 number)
{
	if (type_is_solid(spot.type)) {
		const struct ir_leaf leaf = ir_leaf(spot.type, 0, number);

		move_to(&spot, leaf.type, leaf.offset);
	}
	return spot;
}

static struct ir_ins *load_leaf(struct lowering *l, const struct source *source, u32 number)
{
	const struct spot at = leaf_spot(source->at, number);

	if (source->record)
		return ir_field(&l->b, source->record, 0, source->first + number, at.base, true);
	if (source->is_slot)
		return spot_load_stored(l, &at);
	return ir_part_at(&l->b, at.type, at.base, at.scaled, at.offset);
}

static struct ir_value from_leaves(struct lowering *l, const struct klo_type *type,
				   struct ir_ins *const *leaves)
{
	struct ir_value value = { .count = type->scalars };

	if (ir_shape_of(type) == SHAPE_REF)
		return ir_single(ir_new(&l->b, type, 0, type->scalars, leaves));
	for (u32 i = 0; i < value.count; i++)
		value.parts[i] = leaves[i];
	return value;
}

static struct ir_ins *leaf_of(struct lowering *l, const struct klo_type *type,
			      struct ir_value value, u32 number)
{
	return ir_shape_of(type) == SHAPE_REF ?
		       ir_field(&l->b, type, 0, number, value.parts[0], true) :
		       value.parts[number];
}

struct ir_value source_load(struct lowering *l, const struct source *source)
{
	const struct spot *at = &source->at;
	struct ir_ins *leaves[MOST_SOLID_LEAVES], *copy;

	if (has_few_leaves(at->type)) {
		for (u32 i = 0; i < at->type->scalars; i++)
			leaves[i] = load_leaf(l, source, i);
		return from_leaves(l, at->type, leaves);
	}
	copy = ir_emit(&l->b, IR_EXTRACT, IR_REF, at->base, at->scaled ?: ir_int(&l->b, 0));
	copy->imm = at->offset;
	copy->of.type = at->type;
	copy->flags = source->is_slot ? IR_INTERIOR : 0;
	return ir_single(copy);
}

void solid_log(struct lowering *l, const struct spot *spot)
{
	for (u32 i = 0, logged = UINT32_MAX; i < spot->type->scalars; i++) {
		const struct spot leaf = leaf_spot(*spot, i);
		const u32 word =
			(leaf.offset - spot->offset) / min(spot->type->alignment, (u16)sizeof(u64));

		/* Storing what is there already puts its word in the log. */
		if (word != logged)
			spot_store(l, &leaf, spot_load(l, &leaf));
		logged = word;
	}
}

void solid_store(struct lowering *l, const struct spot *spot, struct ir_value value)
{
	struct ir_ins *leaves[MOST_SOLID_LEAVES] = { 0 };
	struct spot whole = *spot;

	if (!has_few_leaves(whole.type)) {
		/* Outside a bracket, this makes the optimiser forget the scalars that it has loaded. */
		whole.flags |= whole.flags & IR_INTERIOR ? 0 : IR_HAS_INOUT;
		change_by_call(l, &whole, BUILTIN_SOLID_STORE, NULL, 1, value.parts);
		return;
	}
	for (u32 i = 0; i < whole.type->scalars; i++)
		leaves[i] = leaf_of(l, whole.type, value, i);
	/* Logging can fail, so all of it comes before the first change. */
	if (whole.held) {
		solid_log(l, &whole);
		whole.held = NULL;
		whole.flags &= ~IR_HAS_INOUT;
	}
	for (u32 i = 0; i < whole.type->scalars; i++) {
		const struct spot leaf = leaf_spot(whole, i);

		spot_store(l, &leaf, ir_single(leaves[i]));
	}
}

static bool is_solid_part(const struct lowering *l, const struct tree_node *node)
{
	return (node->op == TREE_FIELD || node->op == TREE_ELEMENT) &&
	       selects_solid(type_of(l, tree_operand(node, 0)), type_of(l, node));
}

/* A variable's bytes are read last, so that is right only if no index can change them. */
static struct source locate(struct lowering *l, const struct tree_node *node, bool is_steady)
{
	const struct klo_type *type = type_of(l, node);
	struct source source;

	if (is_solid_part(l, node)) {
		source = locate(l, tree_operand(node, 0), is_steady);
		source_step(l, &source, node,
			    node->count > 1 ? lower_scalar(l, tree_operand(node, 1)) : NULL);
		return source;
	}
	if (node->op == TREE_LOCAL && variable_of(l, node)->in_line && is_steady)
		return (struct source){ .at = spot_of_variable(l, node), .is_slot = true };
	return source_of(type, ir_to_stored(&l->b, type, lower(l, node)), true);
}

struct ir_value lower_solid_part(struct lowering *l, const struct tree_node *node)
{
	const struct source source = locate(l, node, !(node->flags & TREE_WRITES));

	return source_load(l, &source);
}

/* All of an object that has just been made. */
static struct spot spot_of_new(const struct klo_type *type, struct ir_ins *object)
{
	return (struct spot){ .type = type, .base = object, .flags = IR_INTERIOR, .owner = object };
}

struct ir_value lower_solid(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *type = type_of(l, node);
	struct ir_ins *leaves[MOST_SOLID_LEAVES] = { 0 }, *object = NULL;
	u32 count = 0;

	if (!has_few_leaves(type))
		object = emit_builtin(l, BUILTIN_SOLID_NEW, NULL, type, 0, NULL).parts[0];
	for (u32 i = 0; i < node->count; i++) {
		const struct klo_type *member = type_of(l, tree_operand(node, i));
		const struct ir_value value = lower(l, tree_operand(node, i));
		struct spot at = spot_of_new(type, object);

		for (u32 j = 0; !object && j < member->scalars; j++)
			leaves[count++] = leaf_of(l, member, value, j);
		if (!object)
			continue;
		move_to(&at, member,
			type->form == TYPE_FIXED ? i * member->size :
						   type->variants->members[i].offset);
		spot_store(l, &at, value);
	}
	return object ? ir_single(ir_emit(&l->b, IR_CHANGED, IR_REF, object)) :
			from_leaves(l, type, leaves);
}

struct ir_value lower_solid_array(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *type = type_of(l, node);
	struct ir_ins *count = ir_int(&l->b, node->count);
	struct ir_ins *array =
		emit_builtin(l, BUILTIN_ARRAY_WITH_ROOM, NULL, type, 1, &count).parts[0];

	for (u32 i = 0; i < node->count; i++) {
		const struct ir_value value = lower(l, tree_operand(node, i));
		const struct spot at = solid_element(l, spot_of_new(type, array), ir_int(&l->b, i));

		solid_store(l, &at, value);
	}
	ir_store(&l->b, IR_W64, array, offsetof(struct array, length), count);
	array = ir_emit(&l->b, IR_CHANGED, IR_REF, array);
	array->flags = IR_RESIZES;
	return ir_single(array);
}
