// SPDX-License-Identifier: MIT
/* The walk over a tree, and the nodes that make or read data. */
#include "heap/kind.h"
#include "ir/lower/lower.h"
#include "value/container.h"

/* A longer array literal is built an element at a time, so that few values are live at once. */
#define LITERAL_ELEMENTS 12

s64 constant_bits(const struct lowering *l, const struct tree_node *node)
{
	return slot_to_int(type_of(l, node)->kind, node->bits);
}

static struct ir_value lower_constant(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *type = type_of(l, node);
	struct ir_ins *constant;

	if (node->op != TREE_CONST) {
		constant = ir_emit_args(&l->b, IR_CONSTANT, IR_REF, 0, NULL);
		constant->imm = node->index;
	} else {
		constant = ir_const(l->b.fn, ir_stored_type(type), constant_bits(l, node));
	}
	return (struct ir_value){ ir_part_count(type), { constant } };
}

struct ir_value some_from_stored(struct lowering *l, const struct klo_type *type,
				 struct ir_ins *stored)
{
	if (ir_shape_of(type) == SHAPE_OPTION)
		return (struct ir_value){ 2, { ir_int(&l->b, 1), stored } };
	if (kind_needs_box(type_member(type, 0)->kind))
		stored = ir_new(&l->b, type, 0, 1, &stored);
	return ir_single(stored);
}

static struct ir_ins *lower_stored(struct lowering *l, const struct tree_node *node)
{
	return ir_to_stored(&l->b, type_of(l, node), lower(l, node));
}

static struct ir_value lower_unwrap(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *type = type_of(l, tree_operand(node, 0));
	struct ir_value value = lower(l, tree_operand(node, 0));
	struct ir_ins *stored = value.parts[0];

	if (!(node->flags & TREE_PROVEN))
		ir_check(&l->b, IR_NE, stored, ir_int(&l->b, 0), IR_FAIL_NULL);
	if (ir_shape_of(type) == SHAPE_OPTION)
		return ir_single(value.parts[1]);
	if (kind_needs_box(type_of(l, node)->kind))
		stored = ir_field(&l->b, type, 0, 0, stored, true);
	return ir_from_stored(&l->b, type_of(l, node), stored, true);
}

static ir_values lower_members(struct lowering *l, const struct tree_node *node)
{
	ir_values members = {};

	for (u32 i = 0; i < node->count; i++)
		vec_push(l->module->arena, &members, lower_stored(l, tree_operand(node, i)));
	return members;
}

static struct ir_value lower_record(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *type = type_of(l, node);
	u32 variant = node->op == TREE_MAKE_VARIANT ? node->sub : 0;
	ir_values fields;

	if (type_is_solid(type))
		return lower_solid(l, node);
	fields = lower_members(l, node);
	if (type->kind == KLO_KIND_ENUM)
		return ir_single(ir_int(&l->b, variant));
	if (type->variants[variant].singleton)
		return ir_single(ir_const(l->b.fn, IR_REF, (s64)type->variants[variant].singleton));
	return ir_single(ir_new(&l->b, type, variant, fields.count, fields.items));
}

static struct ir_value lower_array(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *type = type_of(l, node);
	struct ir_ins *array, *count = ir_int(&l->b, node->count);

	if (node->count && type_is_solid(type_member(type, 0)))
		return lower_solid_array(l, node);
	if (node->count <= LITERAL_ELEMENTS) {
		ir_values elements = lower_members(l, node);

		array = ir_emit_args(&l->b, IR_NEW_ARRAY, IR_REF, elements.count, elements.items);
		array->of.type = type;
		return ir_single(array);
	}
	array = emit_builtin(l, BUILTIN_ARRAY_WITH_ROOM, NULL, type, 1, &count).parts[0];
	for (u32 i = 0; i < node->count; i++) {
		struct ir_ins *element = lower_stored(l, tree_operand(node, i));

		ir_typed(ir_emit(&l->b, IR_APPEND, IR_VOID, array, element), type_member(type, 0));
	}
	array = ir_emit(&l->b, IR_CHANGED, IR_REF, array);
	array->flags = IR_RESIZES;
	return ir_single(array);
}

static struct ir_value lower_field(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *type = type_of(l, tree_operand(node, 0));
	u32 variant = node->op == TREE_VARIANT_FIELD ? node->sub : 0;
	struct ir_value record;

	if (type_is_solid(type) && ir_shape_of(type) != SHAPE_FLAT)
		return lower_solid_part(l, node);
	record = lower(l, tree_operand(node, 0));
	if (ir_shape_of(type) == SHAPE_FLAT)
		return ir_single(record.parts[node->index]);
	return ir_from_stored(&l->b, type_of(l, node),
			      ir_field(&l->b, type, variant, node->index, record.parts[0], true),
			      true);
}

void check_index(struct lowering *l, struct ir_ins *array, struct ir_ins *index)
{
	ir_check(&l->b, IR_ULT, index, ir_emit(&l->b, IR_LENGTH, IR_INT, array), IR_FAIL_INDEX);
}

static struct ir_ins *read_member(struct lowering *l, enum ir_op op, const struct klo_type *type,
				  struct ir_ins *object, struct ir_ins *where)
{
	return ir_typed(ir_emit(&l->b, op, ir_stored_type(type), object, where), type);
}

struct ir_ins *element_of(struct lowering *l, const struct klo_type *type, struct ir_ins *array,
			  struct ir_ins *index)
{
	return read_member(l, IR_ELEMENT, type_member(type, 0), array, index);
}

struct ir_ins *entry_of(struct lowering *l, const struct klo_type *type, struct ir_ins *map,
			struct ir_ins *address)
{
	return read_member(l, IR_ENTRY, container_value_type(type), map, address);
}

struct ir_ins *find_entry(struct lowering *l, const struct klo_type *type, struct ir_ins *map,
			  struct ir_ins *key)
{
	struct ir_ins *address = ir_emit(&l->b, IR_FIND, IR_INT, map, key);

	address->of.type = type;
	l->last_key = key;
	return address;
}

struct ir_ins *require_entry(struct lowering *l, const struct klo_type *type, struct ir_ins *map,
			     struct ir_ins *key)
{
	struct ir_ins *address = find_entry(l, type, map, key);
	struct ir_block *missing = ir_side_block(&l->b, true), *found;

	ir_require(&l->b, IR_NE, address, ir_int(&l->b, 0), missing);
	found = l->b.block;
	l->b.block = missing;
	emit_builtin(l, SUPPORT_MISSING_KEY, type, NULL, IR_ARGS(map, key));
	lower_dead_end(l);
	l->b.block = found;
	return address;
}

static struct ir_value lower_index(struct lowering *l, const struct tree_node *node)
{
	const struct tree_node *key_node = tree_operand(node, 1);
	const struct klo_type *type = type_of(l, tree_operand(node, 0));
	struct ir_ins *object = lower_scalar(l, tree_operand(node, 0));
	struct ir_ins *key = ir_to_slot(&l->b, type_of(l, key_node), lower(l, key_node));
	struct ir_ins *stored;

	if (node->op == TREE_ENTRY) {
		stored = entry_of(l, type, object, require_entry(l, type, object, key));
	} else {
		if (!(node->flags & TREE_PROVEN))
			check_index(l, object, key);
		stored = element_of(l, type, object, key);
	}
	return ir_from_stored(&l->b, type_of(l, node), stored, true);
}

static struct ir_value lower_block(struct lowering *l, const struct tree_node *node)
{
	struct ir_value value = NO_VALUE;

	for (u32 i = 0; i < node->count; i++)
		value = lower(l, tree_operand(node, i));
	return value;
}

static struct ir_value lower_binary(struct lowering *l, const struct tree_node *node)
{
	struct ir_value x = lower(l, tree_operand(node, 0));
	struct ir_value y = lower(l, tree_operand(node, 1));

	return apply_binary(l, node->sub, type_of(l, tree_operand(node, 0)), x, y);
}

static struct ir_value lower_variant(struct lowering *l, const struct tree_node *node)
{
	struct ir_ins *value = lower_scalar(l, tree_operand(node, 0));

	return ir_single(value->type == IR_REF ? ir_emit(&l->b, IR_VARIANT, IR_INT, value) : value);
}

static void lower_statement(struct lowering *l, const struct tree_node *node)
{
	switch (node->op) {
	case TREE_LET:
		return lower_let(l, node);
	case TREE_LOOP:
		return lower_loop(l, node);
	case TREE_RANGE:
		return lower_range(l, node);
	case TREE_BREAK:
	case TREE_CONTINUE:
		return lower_jump(l, node->index, node->op == TREE_CONTINUE);
	case TREE_RETURN:
		return lower_return(l, lower(l, tree_operand(node, 0)));
	default:
		return lower_dead_end(l);
	}
}

static struct ir_value lower_node(struct lowering *l, const struct tree_node *node)
{
	switch (node->op) {
	case TREE_CONST:
	case TREE_STRING:
	case TREE_DECIMAL:
	case TREE_TABLE:
		return lower_constant(l, node);
	case TREE_NULL:
		return ir_zero(&l->b, type_of(l, node));
	case TREE_LOCAL:
	case TREE_CAPTURE:
		return lower_variable(l, node);
	case TREE_SELF:
		return ir_single(lower_self(l));
	case TREE_CLOSURE:
		return lower_closure(l, node);
	case TREE_CALL:
	case TREE_CALL_CLOSURE:
	case TREE_LEND:
		return lower_call(l, node);
	case TREE_CALL_EXTERN:
		return lower_extern(l, node);
	case TREE_BUILTIN:
		return lower_builtin(l, node);
	case TREE_UNARY:
		return lower_unary(l, node);
	case TREE_BINARY:
		return lower_binary(l, node);
	case TREE_CAST:
		return lower_cast(l, node);
	case TREE_AND:
	case TREE_OR:
		return lower_logic(l, node);
	case TREE_SOME:
		return some_from_stored(l, type_of(l, node),
					lower_stored(l, tree_operand(node, 0)));
	case TREE_IS_NULL:
		return ir_single(ir_compare(&l->b, IR_EQ, lower_scalar(l, tree_operand(node, 0)),
					    ir_int(&l->b, 0)));
	case TREE_UNWRAP:
		return lower_unwrap(l, node);
	case TREE_MAKE_STRUCT:
	case TREE_MAKE_VARIANT:
		return lower_record(l, node);
	case TREE_MAKE_ARRAY:
		return lower_array(l, node);
	case TREE_VARIANT:
		return lower_variant(l, node);
	case TREE_VARIANT_FIELD:
	case TREE_FIELD:
		return lower_field(l, node);
	case TREE_ELEMENT:
		if (selects_solid(type_of(l, tree_operand(node, 0)), type_of(l, node)))
			return lower_solid_part(l, node);
		return lower_index(l, node);
	case TREE_ENTRY:
		return lower_index(l, node);
	case TREE_FORMAT:
		return lower_format(l, node);
	case TREE_BLOCK:
		return lower_block(l, node);
	case TREE_IF:
		return lower_if(l, node);
	case TREE_SWITCH:
		return lower_switch(l, node);
	case TREE_LOCK:
		return lower_lock(l, node);
	case TREE_TRY:
		return lower_try(l, node);
	default:
		if (tree_op_has(node->op, TREE_IS_ACTION))
			return lower_action(l, node);
		lower_statement(l, node);
		return ir_zero(&l->b, type_of(l, node));
	}
}

struct ir_value lower(struct lowering *l, const struct tree_node *node)
{
	u32 outer = l->b.site;
	struct ir_value value;

	l->b.site = node->position;
	value = lower_node(l, node);
	l->b.site = outer;
	return value;
}

/* The first part, for a nullable the one that is 0 for null. */
struct ir_ins *lower_scalar(struct lowering *l, const struct tree_node *node)
{
	return lower(l, node).parts[0];
}
