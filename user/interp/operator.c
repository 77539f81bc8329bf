// SPDX-License-Identifier: MIT
/* Operators, casts and built-ins. */
#include "front/scalar.h"
#include "heap/alloc.h"
#include "interp/frame.h"
#include "run/builtins.h"
#include "value/format.h"

static outcome scalar_outcome(struct klo_task *task, enum scalar_fault fault, const u64 *value)
{
	switch (fault) {
	case SCALAR_OK:
		return result_value(*value);
	case SCALAR_OVERFLOW:
		return result_status(task_fail_overflow(task));
	case SCALAR_DIVIDE_BY_ZERO:
		return result_status(task_fail_divide(task));
	default:
		return result_status(task_fail_shift(task));
	}
}

outcome apply_unary(struct frame *frame, const struct tree_node *node, struct slots *operands)
{
	u64 value = operands->values[0];

	if (kind_of(frame, node) == KLO_KIND_DECIMAL)
		return (node->sub == TREE_NEGATE ? builtin_decimal_neg : builtin_decimal_abs)(
			frame->task, type_of(frame, node), value, 0, 0);
	return scalar_outcome(frame->task,
			      scalar_unary(node->sub, kind_of(frame, node), value, &value), &value);
}

outcome apply_cast(struct frame *frame, const struct tree_node *node, struct slots *operands)
{
	const struct klo_type *from = type_of(frame, tree_operand(node, 0)),
			      *to = type_of(frame, node);
	u64 value = operands->values[0];

	if (node->flags & TREE_WRAPS)
		return result_value(scalar_wrap(from->kind, value, to->kind));
	if (to->kind == KLO_KIND_DECIMAL)
		return builtin_to_decimal(frame->task, from, value, 0, 0);
	if (from->kind == KLO_KIND_DECIMAL)
		return builtin_from_decimal(frame->task, to, value, 0, 0);
	if (scalar_cast(from->kind, value, to->kind, &value))
		return result_status(
			fail_cast(frame->task, from->kind, operands->values[0], to->kind));
	return result_value(value);
}

static outcome compute_on_objects(struct klo_task *task, enum tree_binary op,
				  const struct klo_type *type, u64 x, u64 y)
{
	static builtin_fn *const decimal_ops[] = {
		[TREE_ADD] = builtin_decimal_add,	[TREE_SUBTRACT] = builtin_decimal_sub,
		[TREE_MULTIPLY] = builtin_decimal_mul,	[TREE_DIVIDE] = builtin_decimal_div,
		[TREE_REMAINDER] = builtin_decimal_rem,
	};
	outcome result;
	s64 order;

	if (op == TREE_EQUAL || op == TREE_NOT_EQUAL) {
		result = builtin_equal(task, type, x, y, 0);
		result.value ^= op == TREE_NOT_EQUAL;
		return result;
	}
	if (tree_binary_has(op, TREE_UPDATES))
		return (type->kind == KLO_KIND_STRING ? builtin_str_join_two :
							decimal_ops[op])(task, type, x, y, 0);
	order = (s64)builtin_compare(task, type, x, y, 0).value;
	if (op != TREE_MIN && op != TREE_MAX)
		return result_value(scalar_order_holds(op, (order > 0) - (order < 0)));
	if (op == TREE_MIN ? order > 0 : order < 0)
		x = y;
	object_retain((void *)x);
	return result_value(x);
}

outcome compute_binary(struct frame *frame, const struct tree_node *node, u64 x, u64 y)
{
	const struct tree_node *left = tree_operand(node, 0);
	u8 kind = kind_of(frame, left);

	if (kind_is_counted(kind))
		return compute_on_objects(frame->task, node->sub, type_of(frame, left), x, y);
	return scalar_outcome(
		frame->task,
		scalar_binary(node->sub, kind, x, kind_of(frame, tree_operand(node, 1)), y, &x),
		&x);
}

static outcome apply_binary(struct frame *frame, const struct tree_node *node,
			    struct slots *operands)
{
	return compute_binary(frame, node, operands->values[0], operands->values[1]);
}

/* Scalars are no roots, so they need no slots. */
outcome eval_binary(struct frame *frame, const struct tree_node *node)
{
	outcome x, y;

	if (kind_is_counted(kind_of(frame, tree_operand(node, 0))))
		return eval_and_apply(frame, node, apply_binary);
	x = eval_node(frame, tree_operand(node, 0));
	if (x.status)
		return x;
	y = eval_node(frame, tree_operand(node, 1));
	return y.status ? y : compute_binary(frame, node, x.value, y.value);
}

int prepare_optional(struct frame *frame, const struct tree_node *node, struct slots *operands)
{
	const struct klo_type *type = type_of(frame, node);
	u64 *box;

	if (!(builtin_info[node->sub].flags & BUILTIN_OPTIONAL) ||
	    !kind_needs_box(type_member(type, 0)->kind))
		return 0;
	box = object_new(frame->task, type, 0, sizeof(*box));
	if (!box)
		return task_errno(frame->task);
	*box = 0;
	slots_keep(operands, node->count, KLO_KIND_BOX, (u64)box);
	return 0;
}

outcome finish_optional(struct slots *operands, outcome result)
{
	u32 spare = operands->count - 1;

	if (result.status == BUILTIN_NULL)
		return result_value(0);
	if (result.status || !operands->is_owned[spare])
		return result;
	*(u64 *)operands->values[spare] = result.value;
	return result_value(slots_take(operands, spare, KLO_KIND_BOX));
}

outcome invoke_builtin(struct frame *frame, const struct tree_node *node, u64 first,
		       const struct slots *operands)
{
	bool by_result = (builtin_info[node->sub].flags & BUILTIN_TYPED_BY_RESULT) || !node->count;

	return builtin_table[node->sub](frame->task,
					type_of(frame, by_result ? node : tree_operand(node, 0)),
					first, node->count > 1 ? operands->values[1] : 0,
					node->count > 2 ? operands->values[2] : 0);
}

outcome apply_builtin(struct frame *frame, const struct tree_node *node, struct slots *operands)
{
	int err = prepare_optional(frame, node, operands);

	if (err)
		return result_status(err);
	return finish_optional(
		operands,
		invoke_builtin(frame, node, node->count ? operands->values[0] : 0, operands));
}
