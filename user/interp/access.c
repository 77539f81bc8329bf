// SPDX-License-Identifier: MIT
/* Reads and changes places, in locals and in cells. */
#include "interp/frame.h"
#include "run/builtins.h"
#include "sync/block.h"
#include "value/container.h"
#include "value/read/path.h"

/* NULL unless the place's root is a cell. */
static struct klo_cell *root_cell(struct frame *frame, const struct tree_node *place)
{
	const struct tree_node *root = tree_operand(place, 0);

	if (root->op == TREE_LOCAL && !(frame->variables[root->index].flags & TREE_CELL))
		return NULL;
	return (struct klo_cell *)*variable_slot(frame, root);
}

/* Borrowed. It is a constant or a variable, so evaluating it cannot fail. */
static u64 step_key(struct frame *frame, const struct tree_node *step)
{
	const struct tree_node *key;

	if (!step->count)
		return 0;
	key = tree_operand(step, 0);
	return is_variable(key) ? *variable_slot(frame, key) : eval_node(frame, key).value;
}

bool place_is_in_line(const struct frame *frame, const struct tree_node *place)
{
	return place->count > 1 && type_holds_in_line(type_of(frame, tree_last_operand(place) - 1),
						      type_of(frame, place));
}

/* The cell is entered. Gives a share of the place's value, or of what the query finds there. */
static outcome read_entered(struct frame *frame, const struct tree_node *node,
			    struct slots *operands, const struct klo_cell *cell)
{
	const struct tree_node *place = tree_operand(node, 0);
	outcome result = result_value(cell->value);
	u8 kind = kind_of(frame, node);

	for (u32 i = 1; i < place->count; i++) {
		const struct tree_node *step = tree_operand(place, i);

		result = select_part(frame, step, type_of(frame, step - 1), result.value,
				     step_key(frame, step));
		if (result.status) {
			frame->failed_at = step;
			return result;
		}
	}
	if (place_is_in_line(frame, place))
		return result_object(
			solid_copy(frame->task, type_of(frame, place), (void *)result.value));
	if (node->op == TREE_QUERY && !builtin_gets_entry(node->sub))
		return invoke_builtin(frame, node, result.value, operands);
	if (node->op == TREE_QUERY) {
		const struct node *container = (const struct node *)result.value;
		const u64 *slot = container_ops_of(frame->task, container)
					  ->find(frame->task, container, operands->values[1]);

		if (!slot)
			return result_status(BUILTIN_NULL);
		kind = container->value_kind;
		result.value = *slot;
	}
	value_retain(kind, result.value);
	return result;
}

static outcome read_freely(struct frame *frame, const struct tree_node *node,
			   const struct slots *operands, struct klo_cell *cell)
{
	const struct tree_node *place = tree_operand(node, 0);
	u64 keys[place->count];
	struct cell_path path = { .keys = keys, .steps = place->count - 1, .query = QUERY_VALUE };
	outcome result;

	for (u32 i = 0; i < path.steps; i++) {
		const struct tree_node *step = tree_operand(place, i + 1);

		keys[i] = step->op == TREE_STEP_FIELD ? step->index : step_key(frame, step);
	}
	if (node->op == TREE_QUERY) {
		keys[path.steps] = node->count > 1 ? operands->values[1] : 0;
		path.query = node->sub;
		path.function = builtin_table[node->sub];
	}
	result = path_read(frame->task, cell, &path);
	if (result.status < PATH_FAILED)
		return result;
	frame->failed_at = tree_operand(place, result.status - PATH_FAILED + 1);
	return result_status(task_errno(frame->task));
}

outcome apply_read(struct frame *frame, const struct tree_node *node, struct slots *operands)
{
	struct klo_cell *cell = root_cell(frame, tree_operand(node, 0));
	int err = node->op == TREE_QUERY ? prepare_optional(frame, node, operands) : 0;
	outcome result;

	if (!err && cell_is_read_freely(frame->task, cell))
		return finish_optional(operands, read_freely(frame, node, operands, cell));
	err = err ?: cell_enter(frame->task, cell, false);
	if (err)
		return result_status(err);
	result = read_entered(frame, node, operands, cell);
	return finish_optional(operands, result);
}

/* Moves @place down the operands of @node that come before @end. */
static int descend(struct frame *frame, const struct tree_node *node, u32 end, struct place *place)
{
	for (u32 i = 1; i < end; i++) {
		const struct tree_node *step = tree_operand(node, i);
		int err;

		if (step->op == TREE_STEP_FIELD)
			err = place_field(frame->task, place, step->index);
		else if (step->op == TREE_STEP_UNWRAP)
			err = place_unwrap(frame->task, place, kind_of(frame, step));
		else if (type_of(frame, step - 1)->form == TYPE_FIXED)
			err = place_field(frame->task, place, step_key(frame, step));
		else if (step->op == TREE_STEP_ELEMENT)
			err = place_element(frame->task, place, (s64)step_key(frame, step));
		else
			err = place_entry(frame->task, place, step_key(frame, step));
		if (err) {
			frame->failed_at = step;
			return err;
		}
	}
	return 0;
}

/* For a PLACE whose root is no cell. */
static struct logged_inout root_variable(struct frame *frame, const struct tree_node *place)
{
	const u32 index = tree_operand(place, 0)->index;
	u64 *local = &frame->locals->values[index];

	return inout_argument(frame->variables[index].flags & TREE_INOUT ? *local : (u64)local);
}

int find_inout(struct frame *frame, const struct tree_node *node, struct logged_inout *inout)
{
	struct klo_cell *cell = root_cell(frame, node);
	struct place place;
	int err = 0;

	if (cell) {
		err = place_of_cell(frame->task, cell, &place);
		cell = place.mode == PLACE_PLAIN ? NULL : cell;
	} else {
		*inout = root_variable(frame, node);
		cell = inout->cell;
		place = place_under(cell, inout->owner, inout->slot);
	}
	err = err ?: descend(frame, node, node->count, &place);
	*inout = (struct logged_inout){ place.slot, place.owner, cell };
	/* Storing what is there already puts it in the log. */
	if (!err && cell && place.in_line)
		return place_store_bytes(frame->task, &place, place.slot, place.in_line->size);
	if (err || !cell || kind_is_counted(kind_of(frame, node)))
		return err;
	inout->cell = NULL;
	return undo_word(frame->task, place.owner, place.slot);
}

static outcome change_place(struct frame *frame, const struct tree_node *node,
			    struct slots *operands, struct place *place)
{
	const struct tree_node *target = tree_operand(node, 0), *last = tree_last_operand(target);
	bool inserts = node->op == TREE_ASSIGN && last->op == TREE_STEP_ENTRY;
	outcome result = result_status(descend(frame, target, target->count - inserts, place));
	struct klo_task *task = frame->task;
	u8 kind = kind_of(frame, target);

	if (result.status)
		return result;
	if (inserts)
		return result_status(
			container_ops_of(task, place_object(place))
				->insert(task, place, step_key(frame, last), operands->values[1]));
	if (node->op == TREE_ASSIGN)
		return result_status(place_move(task, place, kind, slots_take(operands, 1, kind)));
	if (node->op == TREE_CHANGE)
		return finish_optional(operands, invoke_builtin(frame, node, (u64)place, operands));
	if (kind == KLO_KIND_STRING)
		return builtin_str_append(task, type_of(frame, target), (u64)place,
					  operands->values[1], 0);
	result = compute_binary(frame, node, place_load(place, kind), operands->values[1]);
	return result.status ? result : result_status(place_move(task, place, kind, result.value));
}

/* A sole store of a scalar, after which nothing can fail, needs no block. */
static outcome change_scalar_cell(struct frame *frame, const struct tree_node *node,
				  struct klo_cell *cell, u64 operand)
{
	outcome result = result_status(cell_enter(frame->task, cell, true));

	if (result.status)
		return result;
	result = node->op == TREE_UPDATE ? compute_binary(frame, node, cell->value, operand) :
					   result_value(operand);
	if (!result.status)
		cell->value = result.value;
	cell_leave(frame->task, cell);
	return result_status((int)result.status);
}

static outcome change_cell(struct frame *frame, const struct tree_node *node,
			   struct slots *operands, struct klo_cell *cell)
{
	struct klo_task *task = frame->task;
	bool needs_block = !cell_is_plain(task, cell);
	u32 depth = block_depth(task);
	struct place place;
	outcome result;
	int err = needs_block ? block_begin_one(task, cell) : 0;

	if (err)
		return result_status(err);
	err = place_of_cell(task, cell, &place);
	result = err ? result_status(err) : change_place(frame, node, operands, &place);
	if (needs_block && result.status)
		block_unwind(task, depth);
	else if (needs_block)
		block_commit(task);
	return result;
}

outcome apply_change(struct frame *frame, const struct tree_node *node, struct slots *operands)
{
	const struct tree_node *target = tree_operand(node, 0);
	struct klo_cell *cell = root_cell(frame, target);
	int err = node->op == TREE_CHANGE ? prepare_optional(frame, node, operands) : 0;
	struct logged_inout root;
	struct place place;

	if (err)
		return result_status(err);
	if (cell && !kind_is_counted(cell->kind))
		return change_scalar_cell(frame, node, cell, operands->values[1]);
	if (cell)
		return change_cell(frame, node, operands, cell);
	root = root_variable(frame, target);
	place = place_under(root.cell, root.owner, root.slot);
	return change_place(frame, node, operands, &place);
}
