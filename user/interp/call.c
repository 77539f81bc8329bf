// SPDX-License-Identifier: MIT
/* Calls: into the interpreter, within it, and out of it. */
#include "interp/frame.h"
#include "run/native.h"
#include "run/task.h"
#include "value/array.h"

static void frame_publish(struct klo_task *task, struct root_frame *roots)
{
	const struct frame *frame = container_of(roots, struct frame, roots);

	roots_add(task, frame->module);
	roots_add(task, frame->closure);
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
		.types = tree_type(tree, 0),
		.variables = tree_locals(tree, code),
		.closure = closure ?: function->closure,
		.locals = locals,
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

/*
 * Passes the address of each place from operand @next on, and then calls. An array's element may
 * be narrower than a slot, so it is lent as a copy, which goes back also after an error.
 */
static outcome lend_and_invoke(struct frame *frame, const struct tree_node *node,
			       struct slots *arguments, u32 next)
{
	for (; next < node->count; next++) {
		const struct tree_node *operand = tree_operand(node, next);
		u32 width = kind_width(kind_of(frame, operand));
		struct place place;
		outcome result;
		u64 copy;

		if (operand->op != TREE_PLACE)
			continue;
		result = result_status(find_plain_place(frame, operand, &place));
		if (result.status)
			return result;
		arguments->values[next] = (u64)place.slot;
		if (width == sizeof(copy) || tree_last_operand(operand)->op != TREE_STEP_ELEMENT)
			continue;
		copy = packed_load(place.slot, width);
		arguments->values[next] = (u64)&copy;
		result = lend_and_invoke(frame, node, arguments, next + 1);
		packed_store(place.slot, width, copy);
		return result;
	}
	return invoke(frame, node, arguments);
}

/* The slots of a call that runs in line become the callee's locals. */
outcome eval_call(struct frame *frame, const struct tree_node *node)
{
	u32 count = runs_in_line(frame, node) ?
			    tree_function(frame->module->tree, node->index)->local_count :
			    node->count;
	struct slots slots;
	outcome result = result_status(slots_open(frame->task, &slots, count));

	if (result.status)
		return result;
	result = eval_operands(frame, node, &slots);
	if (!result.status)
		result = has_place(node) ? lend_and_invoke(frame, node, &slots, 0) :
					   invoke(frame, node, &slots);
	slots_close(frame->task, &slots);
	return result;
}

const struct engine_ops interp_engine = { .call = interp_call };
