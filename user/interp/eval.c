// SPDX-License-Identifier: MIT
/* Sends each node to what evaluates it, and holds the values of operands. */
#include <stdlib.h>
#include <string.h>

#include "interp/frame.h"

static void slots_publish(struct klo_task *task, struct root_frame *roots)
{
	const struct slots *slots = container_of(roots, struct slots, roots);

	for (u32 i = 0; i < slots->count; i++)
		if (slots->is_owned[i])
			roots_add(task, (void *)slots->values[i]);
}

int slots_open(struct klo_task *task, struct slots *slots, u32 count)
{
	slots->count = count;
	if (likely(count <= INLINE_SLOTS)) {
		slots->values = slots->inline_values;
		slots->is_owned = memset(slots->inline_is_owned, 0, sizeof(slots->inline_is_owned));
	} else {
		slots->values = calloc(count, sizeof(u64) + sizeof(bool));
		if (!slots->values)
			return task_fail_private_memory(task);
		slots->is_owned = (bool *)(slots->values + count);
	}
	root_frame_push(task, &slots->roots, slots_publish);
	return 0;
}

void slots_close(struct klo_task *task, struct slots *slots)
{
	for (u32 i = 0; i < slots->count; i++)
		slots_drop(task, slots, i);
	root_frame_pop(task, &slots->roots);
	if (slots->values != slots->inline_values)
		free(slots->values);
}

/* A variable's value is borrowed, unless something under @node could change or move it. */
outcome eval_operands(struct frame *frame, const struct tree_node *node, struct slots *slots)
{
	for (u32 i = 0; i < node->count; i++) {
		const struct tree_node *operand = tree_operand(node, i);
		outcome result;

		if (operand->op == TREE_PLACE)
			continue;
		if (is_variable(operand) && !(node->flags & (TREE_WRITES | TREE_MOVES))) {
			slots->values[i] = *variable_slot(frame, operand);
			continue;
		}
		result = eval_node(frame, operand);
		if (result.status)
			return result;
		slots_keep(slots, i, kind_of(frame, operand), result.value);
	}
	return result_value(0);
}

outcome eval_and_apply(struct frame *frame, const struct tree_node *node, apply_fn *apply)
{
	struct slots operands;
	outcome result = result_status(slots_open(frame->task, &operands, node->count + 1));

	if (result.status)
		return result;
	result = eval_operands(frame, node, &operands);
	frame->position = node->position;
	if (!result.status)
		result = apply(frame, node, &operands);
	slots_close(frame->task, &operands);
	return result;
}

static outcome eval_variable(struct frame *frame, const struct tree_node *node)
{
	u64 *slot = variable_slot(frame, node), value = *slot;

	/* The slot stays owned, since an assignment may fill it again. */
	if ((node->flags & TREE_MOVES) && frame->locals->is_owned[node->index])
		*slot = 0;
	else
		value_retain(kind_of(frame, node), value);
	return result_value(value);
}

static apply_fn *applier(enum tree_op op)
{
	switch (op) {
	case TREE_BUILTIN:
		return apply_builtin;
	case TREE_UNARY:
		return apply_unary;
	case TREE_CAST:
		return apply_cast;
	case TREE_SOME:
		return apply_some;
	case TREE_MAKE_STRUCT:
	case TREE_MAKE_VARIANT:
		return apply_record;
	case TREE_FORMAT:
		return apply_format;
	case TREE_READ:
	case TREE_QUERY:
		return apply_read;
	case TREE_ASSIGN:
	case TREE_UPDATE:
	case TREE_CHANGE:
		return apply_change;
	default:
		return apply_select;
	}
}

static outcome dispatch(struct frame *frame, const struct tree_node *node)
{
	switch (node->op) {
	case TREE_CONST:
		return result_value(node->bits);
	case TREE_STRING:
	case TREE_DECIMAL:
	case TREE_TABLE:
		return result_value(frame->module->constants[node->index]);
	case TREE_NULL:
		return result_value(0);
	case TREE_LOCAL:
	case TREE_CAPTURE:
	case TREE_SELF:
		return eval_variable(frame, node);
	case TREE_CLOSURE:
		return eval_closure(frame, node);
	case TREE_CALL:
	case TREE_CALL_CLOSURE:
	case TREE_CALL_EXTERN:
	case TREE_LEND:
		return eval_call(frame, node);
	case TREE_BINARY:
		return eval_binary(frame, node);
	case TREE_AND:
	case TREE_OR:
		return eval_logic(frame, node);
	case TREE_MAKE_ARRAY:
		return eval_array(frame, node);
	case TREE_FIELD:
	case TREE_ELEMENT:
		return eval_member(frame, node);
	case TREE_PRECISION:
		return eval_node(frame, tree_operand(node, 0));
	case TREE_BLOCK:
		return eval_block(frame, node);
	case TREE_LET:
		return eval_let(frame, node);
	case TREE_IF:
		return eval_if(frame, node);
	case TREE_SWITCH:
		return eval_switch(frame, node);
	case TREE_LOOP:
		return eval_loop(frame, node);
	case TREE_RANGE:
		return eval_range(frame, node);
	case TREE_BREAK:
		return (outcome){ node->index, JUMP_BREAK };
	case TREE_CONTINUE:
		return (outcome){ node->index, JUMP_CONTINUE };
	case TREE_RETURN:
		return eval_return(frame, node);
	case TREE_UNREACHABLE:
		return result_status(
			task_fail(frame->task, ERROR_CORRUPT, "unreachable code was reached"));
	case TREE_LOCK:
		return eval_lock(frame, node);
	case TREE_TRY:
		return eval_try(frame, node);
	default:
		return eval_and_apply(frame, node, applier(node->op));
	}
}

outcome eval_node(struct frame *frame, const struct tree_node *node)
{
	outcome result = dispatch(frame, node);

	if (unlikely(result.status < 0) && !frame->failed_at)
		frame->failed_at = node;
	return result;
}
