// SPDX-License-Identifier: MIT
/*
 * Captured variables. A statement on a cell is lowered twice: for a plain cell, just as for a
 * local, and for any other, as a shared read or under its lock. There is no second where the flow analysis rules it
 * out, and the optimiser drops it for a cell that never leaves the frame.
 */
#include "ir/lower/lower.h"

/* A larger `lock` body is not worth having twice. */
#define SIMPLE_NODES 64

static bool is_change(const struct tree_node *node)
{
	return node->op == TREE_ASSIGN || node->op == TREE_UPDATE || node->op == TREE_CHANGE;
}

static const struct tree_node *root_of(const struct tree_node *action)
{
	return tree_operand(tree_operand(action, 0), 0);
}

static bool is_same_cell(const struct tree_node *a, const struct tree_node *b)
{
	return a->op == b->op && a->index == b->index;
}

static bool may_be_shared(const struct lowering *l, const struct tree_node *cell)
{
	return flow_may_be_shared(l->module->flow, variable_index(l, cell));
}

static bool is_always_plain(const struct lowering *l, const struct tree_node *cell)
{
	return !may_be_shared(l, cell) && !l->lock_depth &&
	       !flow_may_run_in_block(l->module->flow, l->index);
}

static struct ir_value lower_as(struct lowering *l, const struct tree_node *cell,
				enum cell_state state, const struct tree_node *node)
{
	struct ir_value value;

	variable_of(l, cell)->cell_state = state;
	value = lower(l, node);
	variable_of(l, cell)->cell_state = CELL_UNKNOWN;
	return value;
}

/* A scalar's only store needs no undo log of its own. */
static struct ir_value lower_locked(struct lowering *l, const struct tree_node *root,
				    struct ir_ins *cell, const struct tree_node *node)
{
	bool is_scalar = ir_shape_of(type_of(l, root)) == SHAPE_SCALAR;
	bool is_block = !is_scalar;
	struct ir_ins *begin =
		ir_emit(&l->b, is_block ? IR_BLOCK_BEGIN : IR_CELL_ENTER, IR_VOID, cell);
	struct ir_value value;

	begin->flags = is_block ? IR_GUARDED : IR_WRITES;
	value = lower_as(l, root, is_scalar ? CELL_OPEN : CELL_HELD, node);
	ir_emit(&l->b, is_block ? IR_BLOCK_COMMIT : IR_CELL_LEAVE, IR_VOID, cell);
	return value;
}

static bool needs_no_lock(const struct lowering *l, const struct tree_node *node)
{
	return node->op == TREE_CONST || ((node->op == TREE_LOCAL || node->op == TREE_CAPTURE) &&
					  !(declaration_of(l, node)->flags & TREE_CELL));
}

/* Is it `m[key] = scalar` or `m[key] += int`, which map_store_shared() may be able to do? */
static bool is_sole_store_in_map(const struct lowering *l, const struct tree_node *root,
				 const struct tree_node *node)
{
	const struct klo_type *map = type_of(l, root);
	const struct tree_node *place;

	if ((node->op != TREE_ASSIGN && node->op != TREE_UPDATE) || map->form != TYPE_MAP)
		return false;
	place = tree_operand(node, 0);
	if (place->count != 2 || !is_same_cell(root_of(node), root) ||
	    ir_shape_of(type_of(l, place)) != SHAPE_SCALAR ||
	    (node->op == TREE_UPDATE &&
	     (node->sub != TREE_ADD || type_of(l, place)->kind != KLO_KIND_INT64)))
		return false;
	return (ir_searches_in_line(map) || type_member(map, 0)->kind == KLO_KIND_STRING) &&
	       needs_no_lock(l, tree_operand(tree_operand(place, 1), 0)) &&
	       needs_no_lock(l, tree_operand(node, 1));
}

/* Goes to @done if that store could be made with no block. */
static void try_sole_store(struct lowering *l, struct ir_ins *cell, const struct tree_node *node,
			   struct ir_join *done)
{
	struct ir_block *needs_block = ir_side_block(&l->b, true);
	struct ir_ins *slots[3] = { cell }, *call;

	lower_slots(l, tree_operand(tree_operand(node, 0), 1), 0, &slots[1]);
	lower_slots(l, node, 1, &slots[2]);
	call = ir_emit_args(&l->b, IR_BUILTIN, IR_VOID, ARRAY_SIZE(slots), slots);
	call->imm = node->op == TREE_UPDATE ? SUPPORT_ADD_TO_ENTRY : SUPPORT_STORE_ENTRY;
	call->of.type = type_of(l, root_of(node));
	ir_require(&l->b, IR_NE, ir_take_result(&l->b, call, 0, IR_INT), ir_int(&l->b, 0),
		   needs_block);
	ir_join_from(&l->b, done, NO_VALUE);
	l->b.block = needs_block;
}

static bool is_likely_shared(const struct lowering *l, const struct tree_node *cell)
{
	return l->module->shares_cells && may_be_shared(l, cell);
}

/* Goes to @done if @cell is plain, and otherwise goes on. */
static void try_plain(struct lowering *l, const struct tree_node *root, struct ir_ins *cell,
		      const struct tree_node *node, bool changes, struct ir_join *done)
{
	const bool needs_block = changes && ir_shape_of(type_of(l, root)) != SHAPE_SCALAR;
	struct ir_builder *b = &l->b;
	struct ir_block *plain = ir_side_block(b, false);
	struct ir_block *locked = ir_side_block(b, !is_likely_shared(l, root) || needs_block);

	ir_fork(b, IR_CELL_IS_PLAIN, IR_ARGS(cell), plain, locked)->imm =
		is_likely_shared(l, root) && type_of(l, root)->kind == KLO_KIND_MAP;
	b->block = plain;
	ir_join_from(b, done, lower_as(l, root, CELL_OPEN, node));
	b->block = locked;
}

static struct ir_value lower_both_ways(struct lowering *l, const struct tree_node *root,
				       const struct tree_node *node, bool changes)
{
	struct ir_builder *b = &l->b;
	struct ir_join join = {};
	struct ir_ins *cell;

	if (is_always_plain(l, root))
		return lower_as(l, root, CELL_OPEN, node);
	cell = lower_cell(l, root);
	/* A `shared var` is never plain. */
	if (!(declaration_of(l, root)->flags & TREE_NAMED))
		try_plain(l, root, cell, node, changes, &join);
	if (is_likely_shared(l, root) && is_sole_store_in_map(l, root, node))
		try_sole_store(l, cell, node, &join);
	return ir_join_last(b, &join,
			    changes ? lower_locked(l, root, cell, node) :
				      lower_shared_read(l, node, cell));
}

struct ir_value lower_action(struct lowering *l, const struct tree_node *node)
{
	const struct tree_node *root = root_of(node);

	if (!(declaration_of(l, root)->flags & TREE_CELL) || variable_of(l, root)->cell_state)
		return lower_place_action(l, node);
	return lower_both_ways(l, root, node, is_change(node));
}

static struct ir_ins *will_change(struct lowering *l, const struct tree_node *root,
				  struct ir_ins *cell)
{
	if (ir_shape_of(type_of(l, root)) != SHAPE_SCALAR)
		ir_emit(&l->b, IR_CELL_WILL_CHANGE, IR_VOID, cell)->of.type = type_of(l, root);
	return cell;
}

struct ir_ins *lower_lent_cell(struct lowering *l, const struct tree_node *root)
{
	struct ir_ins *cell = lower_cell(l, root);
	struct ir_builder *b = &l->b;
	struct ir_block *plain, *held;
	struct ir_join join = {};

	if (variable_of(l, root)->cell_state == CELL_HELD)
		return will_change(l, root, cell);
	plain = ir_side_block(b, false);
	held = ir_side_block(b, false);
	ir_fork(b, IR_CELL_IS_PLAIN, IR_ARGS(cell), plain, held);
	b->block = plain;
	ir_join_from(b, &join, ir_single(ir_int(b, 0)));
	b->block = held;
	ir_emit(b, IR_CELL_ENTER, IR_VOID, cell);
	return ir_join_last(b, &join, ir_single(will_change(l, root, cell))).parts[0];
}

struct simple_body {
	const struct tree_node *cell;
	const struct tree_node *last; /* what the body does last */
	u32 nodes;
};

static bool is_simple(const struct lowering *l, const struct tree_node *node,
		      struct simple_body *body)
{
	if (++body->nodes > SIMPLE_NODES || (is_change(node) && node != body->last))
		return false;
	switch (node->op) {
	case TREE_CONST:
		return true;
	case TREE_LOCAL:
	case TREE_CAPTURE:
		return !(declaration_of(l, node)->flags & TREE_CELL) || !may_be_shared(l, node) ||
		       is_same_cell(node, body->cell);
	case TREE_BUILTIN:
		if (!(builtin_info[node->sub].flags & BUILTIN_PURE) &&
		    node->sub != BUILTIN_CONTAINER_GET)
			return false;
		break;
	case TREE_CLOSURE:
		return false;
	default:
		if (tree_op_has(node->op, TREE_IS_CALL | TREE_IS_CONTROL))
			return false;
	}
	for (u32 i = 0; i < node->count; i++)
		if (!is_simple(l, tree_operand(node, i), body))
			return false;
	return true;
}

/* Does the block use one cell and nothing else that is shared, and change it as its last step? */
static bool is_one_statement(struct lowering *l, const struct tree_node *lock)
{
	struct simple_body body = { tree_operand(lock, 0), tree_last_operand(lock), 0 };

	if ((lock->flags & TREE_SPARES_LOANS) || lock->count != 2 ||
	    variable_of(l, body.cell)->cell_state)
		return false;
	/* The () that follows a final statement does nothing. */
	while (body.last->op == TREE_BLOCK && body.last->count) {
		const struct tree_node *block = body.last;

		body.last = tree_last_operand(block);
		if (block->count > 1 && !body.last->count && !ir_part_count(type_of(l, body.last)))
			body.last--;
	}
	if (!is_change(body.last) || ((declaration_of(l, root_of(body.last))->flags & TREE_CELL) &&
				      !is_same_cell(root_of(body.last), body.cell)))
		return false;
	return is_simple(l, tree_last_operand(lock), &body);
}

static bool may_send(const struct tree_node *node)
{
	if (tree_op_has(node->op, TREE_IS_CALL) ||
	    (node->op == TREE_BUILTIN && builtin_is(node->sub, BUILTIN_WAITS)))
		return true;
	for (u32 i = 0; i < node->count; i++)
		if (may_send(tree_operand(node, i)))
			return true;
	return false;
}

/* The wait for room may collect, so it is no part of the commit. */
void lower_commit(struct lowering *l, const struct scope *scope)
{
	struct ir_builder *b = &l->b;
	struct ir_join join = {};
	struct ir_block *full;

	ir_emit_args(b, IR_BLOCK_COMMIT, IR_VOID, scope->cells.count, scope->cells.items);
	if (!scope->may_send)
		return;
	full = ir_side_block(b, true);
	ir_require(b, IR_EQ, ir_emit_args(b, IR_BLOCK_WANTS_ROOM, IR_INT, 0, NULL), ir_int(b, 0),
		   full);
	ir_join_from(b, &join, NO_VALUE);
	b->block = full;
	emit_builtin(l, SUPPORT_AWAIT_ROOM, NULL, NULL, 0, NULL);
	ir_join_last(b, &join, NO_VALUE);
}

struct ir_value lower_lock(struct lowering *l, const struct tree_node *node)
{
	u32 count = node->count - 1;
	u8 *states = arena_array(l->module->arena, u8, count);
	struct scope scope = { .outer = l->scope };
	bool has_named = false;
	struct ir_value value;

	if (is_one_statement(l, node))
		return lower_both_ways(l, tree_operand(node, 0), tree_last_operand(node), true);

	for (u32 i = 0; i < count; i++) {
		struct variable *variable = variable_of(l, tree_operand(node, i));

		vec_push(l->module->arena, &scope.cells, lower_cell(l, tree_operand(node, i)));
		has_named |= declaration_of(l, tree_operand(node, i))->flags & TREE_NAMED;
		states[i] = variable->cell_state;
		variable->cell_state = CELL_HELD;
	}
	ir_emit_args(&l->b, IR_BLOCK_BEGIN, IR_VOID, count, scope.cells.items)->imm = has_named;
	if (l->is_logging_form && (node->flags & TREE_SPARES_LOANS))
		emit_builtin(l, SUPPORT_SPARE_LOANS, NULL, NULL, 0, NULL);

	scope.may_send = !l->lock_depth && may_send(tree_last_operand(node));
	l->scope = &scope;
	l->lock_depth++;
	value = lower(l, tree_last_operand(node));
	l->lock_depth--;
	l->scope = scope.outer;

	lower_commit(l, &scope);
	for (u32 i = 0; i < count; i++)
		variable_of(l, tree_operand(node, i))->cell_state = states[i];
	return value;
}
