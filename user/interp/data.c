// SPDX-License-Identifier: MIT
/* Makes values, and reads their parts. */
#include <stdlib.h>

#include "heap/alloc.h"
#include "interp/frame.h"
#include "value/array.h"
#include "value/format.h"
#include "value/container.h"

outcome eval_closure(struct frame *frame, const struct tree_node *node)
{
	const struct function *function = &frame->module->functions[node->index];
	struct closure *closure;

	if (!node->count)
		return result_object(function->closure);
	closure = object_new(frame->task, function->captures, 0,
			     sizeof(*closure) + node->count * sizeof(u64));
	if (!closure)
		return result_object(NULL);
	*closure = (struct closure){ .code = function->code };
	for (u32 i = 0; i < node->count; i++) {
		closure->captures[i] = *variable_slot(frame, tree_operand(node, i));
		value_retain(type_member(function->captures, i)->kind, closure->captures[i]);
	}
	return result_object(closure);
}

outcome eval_array(struct frame *frame, const struct tree_node *node)
{
	struct array *array = array_new(frame->task, type_of(frame, node), node->count);
	ROOT_GUARD(frame->task, array);

	for (u32 i = 0; array && i < node->count; i++) {
		const struct tree_node *element = tree_operand(node, i);
		outcome result = eval_node(frame, element);

		if (result.status) {
			object_release(frame->task, array);
			return result;
		}
		part_fill(frame->task, array_part_at(type_of(frame, node), array, i), result.value);
		store_release(&array->length, i + 1UL); /* pairs with the collector's load */
	}
	return result_object(array);
}

/* Also makes a box, which is a record of one member. */
outcome apply_record(struct frame *frame, const struct tree_node *node, struct slots *operands)
{
	const struct klo_type *type = type_of(frame, node);
	u64 *record;

	if (type->kind == KLO_KIND_ENUM)
		return result_value(node->sub);
	if (type->kind == KLO_KIND_VARIANT && !node->count)
		return result_object(type->variants[node->sub].singleton);
	record = record_new(frame->task, type, node->sub);
	for (u32 i = 0; record && i < node->count; i++)
		part_fill(frame->task, record_part(type, record, i),
			  slots_take(operands, i, kind_of(frame, tree_operand(node, i))));
	return result_object(record);
}

outcome apply_some(struct frame *frame, const struct tree_node *node, struct slots *operands)
{
	u8 kind = kind_of(frame, tree_operand(node, 0));

	if (kind_needs_box(kind))
		return apply_record(frame, node, operands);
	return result_value(slots_take(operands, 0, kind));
}

static outcome select_element(struct frame *frame, const struct klo_type *type, const void *whole,
			      u64 index)
{
	const bool is_fixed = type->form == TYPE_FIXED;
	const u64 length = is_fixed ? type->extent : ((const struct array *)whole)->length;

	if (index >= length)
		return result_status(task_fail_index(frame->task, (s64)index, length));
	return result_value(part_borrow(is_fixed ? record_part(type, whole, index) :
						   array_part_at(type, whole, index)));
}

outcome select_part(struct frame *frame, const struct tree_node *node, const struct klo_type *type,
		    u64 whole, u64 key)
{
	const struct node *container = (const struct node *)whole;
	const u64 *slot;

	switch (node->op) {
	case TREE_UNWRAP:
	case TREE_STEP_UNWRAP:
		if (!whole)
			return result_status(task_fail_null(frame->task));
		return result_value(kind_needs_box(kind_of(frame, node)) ? *(u64 *)whole : whole);
	case TREE_ELEMENT:
	case TREE_STEP_ELEMENT:
		return select_element(frame, type, (const void *)whole, key);
	case TREE_ENTRY:
	case TREE_STEP_ENTRY:
		slot = container_ops_of(frame->task, container)->find(frame->task, container, key);
		if (!slot)
			return result_status(container_fail_missing(frame->task, container, key));
		return result_value(*slot);
	default:
		return result_value(
			part_borrow(record_part(type, (const void *)whole, node->index)));
	}
}

static bool lies_in_line(const struct frame *frame, const struct tree_node *node)
{
	return (node->op == TREE_FIELD || node->op == TREE_ELEMENT) &&
	       type_holds_in_line(type_of(frame, tree_operand(node, 0)), type_of(frame, node));
}

/*
 * Borrows what a FIELD or an ELEMENT selects, with no copy of what lies in line on the way to it.
 * The object that it is in goes into @holder, unless that is a variable and @may_borrow.
 */
static outcome locate(struct frame *frame, const struct tree_node *node, struct slots *holder,
		      bool may_borrow)
{
	const struct tree_node *operand = tree_operand(node, 0);
	outcome whole, key = result_value(0), part;

	if (lies_in_line(frame, operand)) {
		whole = locate(frame, operand, holder, may_borrow);
	} else if (may_borrow && is_variable(operand)) {
		whole = result_value(*variable_slot(frame, operand));
	} else {
		whole = eval_node(frame, operand);
		if (!whole.status)
			slots_keep(holder, 0, kind_of(frame, operand), whole.value);
	}
	if (!whole.status && node->count > 1)
		key = eval_node(frame, tree_operand(node, 1));
	if (whole.status || key.status)
		return whole.status ? whole : key;
	part = select_part(frame, node, type_of(frame, operand), whole.value, key.value);
	if (part.status)
		frame->failed_at = node;
	return part;
}

outcome eval_member(struct frame *frame, const struct tree_node *node)
{
	struct slots holder;
	outcome part = result_status(slots_open(frame->task, &holder, 1));

	if (part.status)
		return part;
	part = locate(frame, node, &holder, !(node->flags & (TREE_WRITES | TREE_MOVES)));
	if (!part.status && lies_in_line(frame, node))
		part = result_object(
			solid_copy(frame->task, type_of(frame, node), (void *)part.value));
	else if (!part.status)
		value_retain(kind_of(frame, node), part.value);
	slots_close(frame->task, &holder);
	return part;
}

outcome apply_select(struct frame *frame, const struct tree_node *node, struct slots *operands)
{
	u64 whole = operands->values[0];
	outcome part;

	if (node->op == TREE_IS_NULL)
		return result_value(!whole);
	if (node->op == TREE_VARIANT)
		return result_value(kind_of(frame, tree_operand(node, 0)) == KLO_KIND_ENUM ?
					    whole :
					    object_header((void *)whole)->variant);
	part = select_part(frame, node, type_of(frame, tree_operand(node, 0)), whole,
			   node->count > 1 ? operands->values[1] : 0);
	if (!part.status)
		value_retain(kind_of(frame, node), part.value);
	return part;
}

outcome apply_format(struct frame *frame, const struct tree_node *node, struct slots *operands)
{
	struct format_part *parts = malloc(node->count * sizeof(*parts));
	struct string *string;

	if (!parts)
		return result_status(task_fail_private_memory(frame->task));
	for (u32 i = 0; i < node->count; i++) {
		const struct tree_node *part = tree_operand(node, i);

		parts[i] = (struct format_part){
			.type = type_of(frame, part),
			.value = operands->values[i],
			.precision =
				part->op == TREE_PRECISION ? (s64)part->index : FORMAT_NO_PRECISION,
		};
	}
	string = format_parts(frame->task, parts, node->count);
	free(parts);
	return string ? result_object(string) : result_status(task_errno(frame->task));
}
