// SPDX-License-Identifier: MIT
/* A read of a cell that other tasks may have. It is one operation until ir/expand/read.c. */
#include "ir/lower/lower.h"
#include "value/read/path.h"

static struct ir_ins *emit_read(struct lowering *l, const struct tree_node *node,
				struct ir_ins *cell)
{
	const struct tree_node *place = tree_operand(node, 0);
	struct ir_ins **args =
		arena_array(l->module->arena, struct ir_ins *, place->count + node->count);
	const u32 argc = place->count + lower_slots(l, node, 1, &args[place->count]);
	struct ir_ins *read;

	args[0] = cell;
	for (u32 i = 1; i < place->count; i++) {
		const struct tree_node *step = tree_operand(place, i);

		args[i] = ir_int(&l->b, step->op == TREE_STEP_FIELD ? step->index : 0);
		lower_slots(l, step, 0, &args[i]);
	}
	read = ir_emit_args(&l->b, IR_CELL_READ, IR_VOID, argc, args);
	read->imm = ir_read_key(node->op == TREE_QUERY ? node->sub : QUERY_VALUE, place->count - 1);
	read->of.type = type_of(l, tree_operand(place, 0));
	return read;
}

/* An error is raised where its step stands. */
static void check_steps(struct lowering *l, const struct tree_node *place, struct ir_ins *status)
{
	const u32 site = l->b.site;

	for (u32 i = 1; i < place->count; i++) {
		if (tree_operand(place, i)->op == TREE_STEP_FIELD)
			continue;
		l->b.site = tree_operand(place, i)->position;
		ir_check(&l->b, IR_NE, status, ir_int(&l->b, PATH_FAILED + i - 1), IR_FAIL_PENDING);
	}
	l->b.site = site;
}

struct ir_value lower_shared_read(struct lowering *l, const struct tree_node *node,
				  struct ir_ins *cell)
{
	const bool is_optional = node->op == TREE_QUERY && builtin_is(node->sub, BUILTIN_OPTIONAL);
	const struct klo_type *result = type_of(l, node);
	const struct klo_type *type = is_optional ? type_member(result, 0) : result;
	struct ir_ins *read = emit_read(l, node, cell);
	struct ir_ins *slot = ir_take_result(&l->b, read, 0, ir_slot_type(type));
	struct ir_ins *status = ir_take_result(&l->b, read, 1, IR_INT);

	slot->flags = slot->type == IR_REF ? IR_NULLABLE : 0;
	check_steps(l, tree_operand(node, 0), status);
	return is_optional ? optional_from_slot(l, result, slot, status) :
			     ir_from_slot(&l->b, type, slot);
}
