// SPDX-License-Identifier: MIT
/* Binding, reading and capturing variables. */
#include "ir/lower/lower.h"

struct variable *variable_of(struct lowering *l, const struct tree_node *node)
{
	return &(node->op == TREE_LOCAL ? l->locals : l->captures)[node->index];
}

u32 variable_index(const struct lowering *l, const struct tree_node *node)
{
	return (node->op == TREE_CAPTURE ? l->source->first_capture : l->source->first_local) +
	       node->index;
}

const struct tree_variable *declaration_of(const struct lowering *l, const struct tree_node *node)
{
	return tree_section(l->module->tree, variables, struct tree_variable) +
	       variable_index(l, node);
}

const struct function *known_closure(const struct lowering *l, const struct tree_node *node)
{
	switch (node->op) {
	case TREE_SELF:
		return &l->module->functions[l->index];
	case TREE_CLOSURE:
		return &l->module->functions[node->index];
	case TREE_LOCAL:
	case TREE_CAPTURE:
		return l->module->known[variable_index(l, node)];
	default:
		return NULL;
	}
}

static struct ir_ins *load_capture(struct lowering *l, u32 index, enum ir_type type)
{
	struct ir_ins *ins = ir_emit(&l->b, IR_CAPTURE, type, l->self);

	ins->imm = index;
	ins->of.function = &l->module->functions[l->index];
	return ins;
}

struct ir_ins *lower_cell(struct lowering *l, const struct tree_node *node)
{
	if (node->op == TREE_CAPTURE)
		return load_capture(l, node->index, IR_REF);
	return l->locals[node->index].value.parts[0];
}

static struct ir_ins *new_closure(struct lowering *l, u32 function, const ir_values *captures)
{
	struct ir_ins *ins =
		ir_emit_args(&l->b, IR_NEW_CLOSURE, IR_REF, captures->count, captures->items);

	ins->of.function = &l->module->functions[function];
	return ins;
}

struct ir_ins *lower_self(struct lowering *l)
{
	return l->self ?: new_closure(l, l->index, &(ir_values){});
}

struct ir_value lower_variable(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *type = type_of(l, node);
	struct ir_ins *stored;
	struct spot spot;

	if (node->op == TREE_CAPTURE) {
		stored = ir_typed(load_capture(l, node->index, ir_stored_type(type)), type);
		return ir_from_stored(&l->b, type, stored, true);
	}
	if (!l->locals[node->index].address)
		return l->locals[node->index].value;
	spot = spot_of_variable(l, node);
	return spot_load(l, &spot);
}

static struct ir_ins *new_cell(struct lowering *l, const struct klo_type *cell_type,
			       struct ir_value value)
{
	struct ir_ins *cell = ir_emit(&l->b, IR_NEW_CELL, IR_REF,
				      ir_to_stored(&l->b, type_member(cell_type, 0), value));

	cell->of.type = cell_type;
	return cell;
}

void bind_local(struct lowering *l, u32 index, struct ir_value value)
{
	const struct tree_variable *declared = &tree_locals(l->module->tree, l->source)[index];
	const struct klo_type *type = l->module->types[declared->type];
	struct variable *local = &l->locals[index];

	*local = (struct variable){ .value = value, .is_bound = true };
	if (declared->flags & TREE_NAMED)
		return;
	if (declared->flags & TREE_CELL) {
		local->value = ir_single(new_cell(l, l->module->types[declared->cell_type], value));
	} else if (declared->flags & TREE_MUTABLE) {
		struct spot spot = spot_new(l, type, true);

		spot_init(l, &spot, value);
		local->address = spot.base;
		local->in_parts = spot.in_parts;
		local->in_line = spot.in_line;
	}
}

/* An inout parameter points to the stored form, but to the bytes of a solid value. */
void bind_inout(struct lowering *l, u32 index, bool may_log)
{
	const struct klo_type *type =
		l->module->types[tree_locals(l->module->tree, l->source)[index].type];
	struct variable *local = &l->locals[index];

	*local = (struct variable){
		.address = ir_param(&l->b, IR_INT),
		.is_bound = true,
		.in_line = type_is_solid(type),
	};
	if (may_log && ir_inout_is_logged(type)) {
		local->owner = ir_param(&l->b, IR_INT);
		local->held = ir_param(&l->b, IR_INT);
	}
}

void lower_let(struct lowering *l, const struct tree_node *node)
{
	const struct tree_node *value = tree_operand(node, 0);

	bind_local(l, node->index, lower(l, value));
	if (!declaration_of(l, node)->flags)
		l->module->known[variable_index(l, node)] = known_closure(l, value);
}

struct ir_value lower_closure(struct lowering *l, const struct tree_node *node)
{
	u32 first = tree_function(l->module->tree, node->index)->first_capture;
	ir_values captures = {};

	for (u32 i = 0; i < node->count; i++) {
		const struct tree_node *operand = tree_operand(node, i);
		struct ir_ins *stored;

		if (operand->op != TREE_SELF && (declaration_of(l, operand)->flags & TREE_CELL))
			stored = lower_cell(l, operand);
		else
			stored = ir_to_stored(&l->b, type_of(l, operand), lower(l, operand));
		vec_push(l->module->arena, &captures, stored);
		l->module->known[first + i] = known_closure(l, operand);
	}
	return ir_single(new_closure(l, node->index, &captures));
}
