// SPDX-License-Identifier: MIT
/* Calls: into the interpreter, within it, and out of it. */
#include <string.h>

#include "interp/frame.h"
#include "run/native.h"
#include "run/task.h"
#include "sync/block.h"
#include "value/array.h"

static void frame_publish(struct klo_task *task, struct root_frame *roots)
{
	const struct frame *frame = container_of(roots, struct frame, roots);

	roots_add(task, frame->module);
	roots_add(task, frame->closure);
}

static bool locate(struct klo_task *task __attribute__((__unused__)),
		   const struct root_frame *roots, struct source_line *line)
{
	const struct frame *frame = container_of(roots, struct frame, roots);

	return roots->publish == frame_publish &&
	       interp_locate(frame->function, frame->position, line);
}

static int interp_call(struct klo_task *task, const struct function *function,
		       struct closure *closure, const u64 *args, u64 *value);

/* @locals holds the arguments, which the caller releases. */
static outcome run_function(struct klo_task *task, const struct function *function,
			    struct closure *closure, struct slots *locals)
{
	const struct tree *tree = function->module->tree;
	const struct tree_function *code = tree_function(tree, function->index);
	struct frame frame = {
		.task = task,
		.module = function->module,
		.function = function,
		.types = tree_type(tree, 0),
		.variables = tree_locals(tree, code),
		.closure = closure ?: function->closure,
		.locals = locals,
		.position = code->position,
	};
	bool counts = !(code->flags & TREE_HIDDEN);
	outcome result = result_value(0);

	if (unlikely(stack_needs_extension(task))) {
		result.status = stack_extend(task, function, closure, locals->values, &result.value,
					     interp_call);
		return result;
	}
	call_task(task)->interpreted_calls += counts;
	root_frame_push(task, &frame.roots, frame_publish);
	result = result_status(task_check(task));
	if (!result.status)
		result = eval_node(&frame, tree_body(tree, code));
	if (result.status < 0)
		interp_trace(task, function,
			     frame.failed_at ? frame.failed_at->position : code->position);
	else
		result.status = 0;
	root_frame_pop(task, &frame.roots);
	call_task(task)->interpreted_calls -= counts;
	return result;
}

/* Takes over the share of each argument that @is_owned, which may be NULL, marks. */
static outcome call_taking(struct klo_task *task, const struct function *function,
			   struct closure *closure, const u64 *args, bool *is_owned)
{
	const struct tree_function *code = tree_function(function->module->tree, function->index);
	struct slots locals;
	outcome result = result_status(slots_open(task, &locals, code->local_count));

	if (result.status)
		return result;
	for (u32 i = 0; i < code->parameter_count; i++) {
		locals.values[i] = args[i];
		locals.is_owned[i] = is_owned && is_owned[i];
		if (is_owned)
			is_owned[i] = false;
	}
	result = run_function(task, function, closure, &locals);
	slots_close(task, &locals);
	return result;
}

static int interp_call(struct klo_task *task, const struct function *function,
		       struct closure *closure, const u64 *args, u64 *value)
{
	outcome result = call_taking(task, function, closure, args, NULL);

	*value = result.value;
	return (int)result.status;
}

static bool has_place(const struct tree_node *node)
{
	for (u32 i = 0; (node->flags & TREE_WRITES) && i < node->count; i++)
		if (tree_operand(node, i)->op == TREE_PLACE)
			return true;
	return false;
}

/* A linear callee runs as machine code, unless it has an inout: the engines pass those differently. */
static bool runs_in_line(const struct frame *frame, const struct tree_node *node)
{
	return node->op == TREE_CALL &&
	       (frame->module->functions[node->index].body == BODY_TREE || has_place(node));
}

static outcome invoke(struct frame *frame, const struct tree_node *node, struct slots *arguments)
{
	const struct tree *tree = frame->module->tree;
	struct klo_task *task = frame->task;
	const u64 *values = arguments->values;
	u32 first = node->op == TREE_CALL_CLOSURE;
	const struct function *function;
	const struct tree_symbol *symbol;
	outcome result = result_value(0);
	struct closure *closure;

	if (runs_in_line(frame, node))
		return run_function(task, &frame->module->functions[node->index], NULL, arguments);
	if (node->op == TREE_CALL_EXTERN) {
		symbol = tree_extern(tree, node->index);
		result.status =
			native_call(task, tree_string(tree, symbol->name),
				    frame->module->types[symbol->type], values, &result.value);
		return result;
	}
	closure = first ? (struct closure *)*values : frame->module->functions[node->index].closure;
	function = code_function(task, closure->code);
	if (has_place(node) || function->body == BODY_TREE)
		return call_taking(task, function, closure, values + first,
				   arguments->is_owned + first);
	result.status = closure_call(task, closure, values + first, &result.value);
	return result;
}

static const struct tree_node *call_in(const struct tree_node *node)
{
	return node->op == TREE_LEND ? tree_last_operand(node) : node;
}

static outcome invoke_on_loan(struct frame *frame, const struct tree_node *node,
			      struct slots *arguments)
{
	const u32 depth = block_depth(frame->task);
	outcome result = result_value(0);

	for (u32 i = 0; node->op == TREE_LEND && i + 1 < node->count && !result.status; i++)
		result.status =
			block_lend(frame->task,
				   (struct klo_cell *)*variable_slot(frame, tree_operand(node, i)));
	if (!result.status)
		result = invoke(frame, call_in(node), arguments);
	while (block_depth(frame->task) > depth)
		block_end_loan(frame->task);
	return result;
}

static outcome lend_and_invoke(struct frame *frame, const struct tree_node *node,
			       struct slots *arguments, u32 next);

/* Lends operand @index, a solid value that lies in line at @bytes, as an object of its own. */
static outcome lend_in_line(struct frame *frame, const struct tree_node *node,
			    struct slots *arguments, u32 index, void *bytes)
{
	const struct klo_type *type = type_of(frame, tree_operand(call_in(node), index));
	void *copy = solid_copy(frame->task, type, bytes);
	ROOT_GUARD(frame->task, copy);
	outcome result;

	if (!copy)
		return result_object(NULL);
	arguments->values[index] = (u64)&copy;
	result = lend_and_invoke(frame, node, arguments, index + 1);
	memcpy(bytes, copy, type->size);
	object_release(frame->task, copy);
	return result;
}

/*
 * Passes each place from operand @next on, and then calls. A part of a value may be no whole slot. It
 * is then lent as a copy, which goes back also after an error.
 */
static outcome lend_and_invoke(struct frame *frame, const struct tree_node *node,
			       struct slots *arguments, u32 next)
{
	const struct tree_node *call = call_in(node), *operand;
	struct logged_inout inout;
	outcome result;
	u32 width;
	u64 copy;

	while (next < call->count && tree_operand(call, next)->op != TREE_PLACE)
		next++;
	if (next == call->count)
		return invoke_on_loan(frame, node, arguments);
	operand = tree_operand(call, next);
	result = result_status(find_inout(frame, operand, &inout));
	if (result.status)
		return result;
	if (place_is_in_line(frame, operand))
		return lend_in_line(frame, node, arguments, next, inout.slot);
	width = kind_width(kind_of(frame, operand));
	if (width == sizeof(copy) || operand->count == 1) {
		arguments->values[next] =
			inout.cell ? (u64)&inout + LOGGED_INOUT_TAG : (u64)inout.slot;
		return lend_and_invoke(frame, node, arguments, next + 1);
	}
	copy = packed_load(inout.slot, width);
	arguments->values[next] = (u64)&copy;
	result = lend_and_invoke(frame, node, arguments, next + 1);
	packed_store(inout.slot, width, copy);
	return result;
}

/* The slots of a call that runs in line become the callee's locals. */
outcome eval_call(struct frame *frame, const struct tree_node *node)
{
	const struct tree_node *call = call_in(node);
	u32 count = runs_in_line(frame, call) ?
			    tree_function(frame->module->tree, call->index)->local_count :
			    call->count;
	struct slots slots;
	outcome result = result_status(slots_open(frame->task, &slots, count));

	if (result.status)
		return result;
	result = eval_operands(frame, call, &slots);
	frame->position = call->position;
	if (!result.status)
		result = has_place(call) ? lend_and_invoke(frame, node, &slots, 0) :
					   invoke(frame, call, &slots);
	slots_close(frame->task, &slots);
	return result;
}

const struct engine_ops interp_engine = { .call = interp_call, .locate = locate };
