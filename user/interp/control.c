// SPDX-License-Identifier: MIT
/* Blocks, branches, loops, lock blocks and `try`. */
#include "front/limits.h"
#include "interp/frame.h"
#include "sync/block.h"

/* Drops a block's locals from *@next on, as far as no statement from @end on mentions them. */
static void end_locals(struct frame *frame, u32 *next, u32 end)
{
	while (*next && frame->variables[*next - 1].last_statement < end) {
		slots_drop(frame->task, frame->locals, *next - 1);
		*next = frame->variables[*next - 1].next_to_end;
	}
}

outcome eval_block(struct frame *frame, const struct tree_node *node)
{
	outcome result = result_value(0);
	u32 next = node->index;

	for (u32 done = 0; done < node->count && !result.status;) {
		const struct tree_node *statement = tree_operand(node, done++);

		result = eval_node(frame, statement);
		if (!result.status && done < node->count)
			value_release(frame->task, kind_of(frame, statement), result.value);
		end_locals(frame, &next, result.status ? node->count : done);
	}
	return result;
}

outcome eval_let(struct frame *frame, const struct tree_node *node)
{
	const struct tree_variable *variable = &frame->variables[node->index];
	outcome result = eval_node(frame, tree_operand(node, 0));
	struct klo_cell *cell;

	if (result.status)
		return result;
	slots_keep(frame->locals, node->index, kind_of(frame, tree_operand(node, 0)), result.value);
	if (!(variable->flags & TREE_CELL) || (variable->flags & TREE_NAMED))
		return result_value(0);
	cell = cell_new(frame->task, frame->module->types[variable->cell_type], result.value);
	if (!cell)
		return result_status(task_errno(frame->task));
	slots_keep(frame->locals, node->index, KLO_KIND_CELL, (u64)cell);
	return result_value(0);
}

outcome eval_if(struct frame *frame, const struct tree_node *node)
{
	for (u32 i = 0; i + 1 < node->count; i += 2) {
		outcome condition = eval_node(frame, tree_operand(node, i));

		if (condition.status)
			return condition;
		if (condition.value)
			return eval_node(frame, tree_operand(node, i + 1));
	}
	return eval_node(frame, tree_last_operand(node));
}

outcome eval_switch(struct frame *frame, const struct tree_node *node)
{
	outcome subject = eval_node(frame, tree_operand(node, 0));

	if (subject.status)
		return subject;
	for (u32 i = 1; i + 1 < node->count; i++) {
		const struct tree_node *arm = tree_operand(node, i);

		for (u32 j = 0; j + 1 < arm->count; j++)
			if (tree_operand(arm, j)->bits == subject.value)
				return eval_node(frame, tree_last_operand(arm));
	}
	return eval_node(frame, tree_last_operand(node));
}

outcome eval_logic(struct frame *frame, const struct tree_node *node)
{
	outcome result = result_value(node->op == TREE_AND);

	for (u32 i = 0; i < node->count && !result.status && result.value == (node->op == TREE_AND);
	     i++)
		result = eval_node(frame, tree_operand(node, i));
	return result;
}

/* Runs a loop's body once. Returns whether the loop goes on; if not, it ends with *@result. */
static bool iterate(struct frame *frame, const struct tree_node *loop, outcome *result)
{
	*result = result_status(task_check(frame->task));
	if (!result->status)
		*result = eval_node(frame, tree_last_operand(loop));
	if (result->status == JUMP_BREAK || result->status == JUMP_CONTINUE) {
		bool goes_on = result->status == JUMP_CONTINUE;

		if (result->value--)
			return false;
		*result = result_value(0);
		return goes_on;
	}
	return !result->status;
}

outcome eval_loop(struct frame *frame, const struct tree_node *node)
{
	outcome result;

	while (iterate(frame, node, &result))
		;
	return result;
}

outcome eval_range(struct frame *frame, const struct tree_node *node)
{
	u8 kind = kind_of(frame, tree_operand(node, 0));
	u64 *counter = &frame->locals->values[node->index], last;
	outcome from = eval_node(frame, tree_operand(node, 0)), to, result;
	bool descends;

	if (from.status)
		return from;
	to = eval_node(frame, tree_operand(node, 1));
	if (to.status)
		return to;
	descends = kind_is_signed(kind) ?
			   slot_to_int(kind, from.value) > slot_to_int(kind, to.value) :
			   from.value > to.value;
	if (descends || (from.value == to.value && !(node->flags & TREE_INCLUSIVE)))
		return result_value(0);
	last = slot_from_int(kind, (s64)(to.value - !(node->flags & TREE_INCLUSIVE)));
	for (*counter = from.value; iterate(frame, node, &result) && *counter != last;)
		*counter = slot_from_int(kind, (s64)(*counter + 1));
	return result;
}

outcome eval_return(struct frame *frame, const struct tree_node *node)
{
	outcome result = eval_node(frame, tree_operand(node, 0));

	if (!result.status)
		frame->returns_share = kind_is_counted(kind_of(frame, tree_operand(node, 0)));
	result.status = result.status ?: JUMP_RETURN;
	return result;
}

/* Out of line, so that the list takes no stack while the block's body runs. */
static noinline int open_block(struct frame *frame, const struct tree_node *node)
{
	struct klo_cell *cells[LIMIT_LOCKED];
	const u32 count = node->count - 1;
	int err;

	for (u32 i = 0; i < count; i++)
		cells[i] = (struct klo_cell *)*variable_slot(frame, tree_operand(node, i));
	err = block_begin(frame->task, count ? cells : NULL, count);
	if (!err && (node->flags & TREE_SPARES_LOANS))
		block_spare_loans(frame->task);
	return err;
}

static noinline void await_room(struct frame *frame, const struct tree_node *node, outcome result)
{
	const bool is_share = result.status ? result.status == JUMP_RETURN && frame->returns_share :
					      kind_is_counted(kind_of(frame, node));
	u64 value = is_share ? result.value : 0;
	ROOT_GUARD(frame->task, value);

	block_await_room(frame->task, DEADLINE_NEVER);
}

outcome eval_lock(struct frame *frame, const struct tree_node *node)
{
	u32 depth = block_depth(frame->task);
	outcome result = result_status(open_block(frame, node));

	if (!result.status)
		result = eval_node(frame, tree_last_operand(node));
	if (result.status < 0) {
		block_unwind(frame->task, depth);
		return result;
	}
	block_commit(frame->task);
	if (unlikely(block_wants_room(frame->task)))
		await_room(frame, node, result);
	return result;
}

outcome eval_try(struct frame *frame, const struct tree_node *node)
{
	const struct klo_type *type = frame->module->types[frame->variables[node->index].type];
	outcome result = eval_node(frame, tree_operand(node, 0));

	if (result.status >= 0)
		return result;
	/* The error learns its place from the trace, to which a frame is added only as it is left. */
	if (frame->failed_at)
		interp_trace(frame->task, frame->function, frame->failed_at->position);
	result = builtin_catch(frame->task, type, 0, 0, 0);
	if (result.status)
		return result;
	frame->failed_at = NULL;
	slots_keep(frame->locals, node->index, type->kind, result.value);
	result = eval_node(frame, tree_operand(node, 1));
	slots_drop(frame->task, frame->locals, node->index);
	return result;
}
