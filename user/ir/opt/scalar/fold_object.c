// SPDX-License-Identifier: MIT
/*
 * Folding reads of objects that were just made or are constant. A read may stand on a path that is
 * never taken, and there its object may be null or of another variant.
 */
#include <linux/klosure.h>
#include <string.h>

#include "ir/opt/opt.h"
#include "ir/pattern.h"
#include "ir/shape.h"
#include "value/record.h"

/* A constant reference is uncounted, or belongs to the closure that the code is made for. */
static const void *constant_object(const struct ir_ins *value)
{
	return value->op == IR_CONST ? (const void *)value->imm : NULL;
}

static struct ir_ins *constant_member(struct ir_function *fn, struct ir_ins *read, u64 slot)
{
	struct ir_builder b = ir_before(fn, read);
	struct ir_ins *value = ir_const(fn, read->type, (s64)slot);

	return read->width == IR_W64 ? value : ir_fold(fn, ir_extend(&b, value, read->width));
}

const struct function *ir_closure_function(const struct ir_function *fn,
					   const struct ir_ins *closure)
{
	const struct closure *constant = constant_object(closure);

	if (closure->op == IR_NEW_CLOSURE)
		return closure->of.function;
	if (closure->pattern)
		return closure->pattern->function;
	return constant && fn->compiler ? code_function(fn->compiler, constant->code) : NULL;
}

void ir_call_directly(struct ir_ins *call, const struct function *function, bool takes_closure)
{
	call->op = IR_CALL_BODY;
	call->imm = function->index;
	call->of.function = function;
	if (!takes_closure)
		memmove(call->args, call->args + 1, --call->argc * sizeof(struct ir_ins *));
}

static bool gives_what_call_expects(const struct ir_function *fn, const struct function *function)
{
	const struct ir_body *body =
		fn->calls_take_parts ? ir_body_of(fn->module, function->index) : NULL;

	return !body || body->returns_parts == body->closure_returns_parts;
}

/* Machine code is linked, and freed, by module. */
static void fold_call(struct ir_function *fn, struct ir_ins *call)
{
	const struct ir_ins *closure = call->args[0];
	const struct function *function = ir_closure_function(fn, closure);
	bool is_new = closure->op == IR_NEW_CLOSURE;
	u32 argc = call->argc;

	if (!function || (!is_new && function->module != fn->module) ||
	    !gives_what_call_expects(fn, function))
		return;
	ir_call_directly(call, function, is_new ? closure->argc : ir_takes_closure(function));
	if (call->argc == argc)
		call->flags |= IR_RESOLVED;
}

/*
 * Reads a scalar of a copy from the original instead, so that the copy may not be needed. That is done
 * where the copy is made: a later read would keep the original alive, and a change would then copy it.
 */
static struct ir_ins *read_from_source(struct ir_function *fn, struct ir_ins *read,
				       struct ir_ins *copy, u32 offset)
{
	struct ir_builder b = ir_before(fn, copy);
	struct ir_ins *part;

	if (copy->flags & IR_INTERIOR)
		return read;
	part = ir_emit(&b, IR_PART, read->type, copy->args[0], copy->args[1]);
	part->imm = copy->imm + offset;
	part->width = read->width;
	return part;
}

static struct ir_ins *fold_field(struct ir_function *fn, struct ir_ins *ins, struct ir_ins *record)
{
	const char *constant = constant_object(record);
	u32 variant = ins->imm >> 32, field = ins->imm;

	if (record->op == IR_NEW && record->imm == variant)
		return record->args[field];
	if (record->op == IR_EXTRACT)
		return read_from_source(fn, ins, record, ir_field_offset(ins));
	if (constant && object_header(constant)->variant == variant)
		return constant_member(fn, ins,
				       packed_load(constant + ir_field_offset(ins),
						   BIT(ir_width_shift(ins->type, ins->width))));
	return ins;
}

static struct ir_ins *fold_capture(struct ir_function *fn, struct ir_ins *ins,
				   const struct ir_ins *closure)
{
	const struct closure *constant = constant_object(closure);

	if (ir_closure_function(fn, closure) != ins->of.function)
		return ins;
	if (closure->pattern) {
		ins->pattern = pattern_of_capture(closure->pattern, ins->imm);
		return ins;
	}
	return constant ? constant_member(fn, ins, constant->captures[ins->imm]) :
			  closure->args[ins->imm];
}

static struct ir_ins *fold_element(struct ir_function *fn, struct ir_ins *ins,
				   const struct ir_ins *array, const struct ir_ins *index)
{
	const struct array *constant = constant_object(array);
	u32 shift = ir_width_shift(ins->type, ins->width);
	u64 slot = 0;

	if (index->op != IR_CONST)
		return ins;
	if (array->op == IR_NEW_ARRAY && (u64)index->imm < array->argc)
		return array->args[index->imm];
	if (!constant || (u64)index->imm >= constant->length)
		return ins;
	memcpy(&slot, constant->elements + (index->imm << shift), BIT(shift));
	return constant_member(fn, ins, slot);
}

static bool is_frozen(const struct ir_function *fn, const struct ir_ins *ins,
		      const struct ir_ins *cell)
{
	return ins->op == IR_SLOT_LOAD && (ins->flags & IR_IN_CELL) && constant_object(cell) &&
	       (fn->frozen_classes & BIT(ir_slot_class(ins)));
}

/* A record that is put together from all the fields of another is that other. */
static struct ir_ins *fold_new(struct ir_ins *ins)
{
	for (u32 i = 0; i < ins->argc; i++) {
		const struct ir_ins *field = ins->args[i];

		if (field->op != IR_FIELD || field->of.type != ins->of.type ||
		    field->imm != ir_field_key(ins->imm, i) ||
		    field->args[0] != ins->args[0]->args[0])
			return ins;
	}
	return ins->argc ? ins->args[0]->args[0] : ins;
}

static struct ir_ins *fold_keep(struct ir_ins *ins)
{
	u32 kept = 0;

	for (u32 i = 0; i < ins->argc; i++)
		if (ins->args[i]->type == IR_REF && ins->args[i]->op != IR_CONST)
			ins->args[kept++] = ins->args[i];
	ins->argc = kept;
	return kept ? ins : NULL;
}

static struct ir_ins *fold_header(struct ir_function *fn, struct ir_ins *ins,
				  const struct ir_ins *object)
{
	const void *constant = constant_object(object);
	const struct function *function;

	if (ins->op == IR_CODE) {
		function = ir_closure_function(fn, object);
		return function ? ir_const(fn, IR_INT, function->code) : ins;
	}
	if (constant)
		return ir_const(fn, IR_INT,
				ins->op == IR_VARIANT ? object_header(constant)->variant :
							*(const s64 *)constant);
	return ins->op == IR_VARIANT && object->op == IR_NEW ? ir_const(fn, IR_INT, object->imm) :
							       ins;
}

static struct ir_ins *fold_slot(struct ir_function *fn, struct ir_ins *ins, struct ir_ins *first)
{
	if (is_frozen(fn, ins, first))
		return constant_member(fn, ins, ((const struct klo_cell *)first->imm)->value);
	if (first->op == IR_ADD && first->args[1]->op == IR_CONST &&
	    first->args[1]->imm == (s16)first->args[1]->imm) {
		ins->imm += first->args[1]->imm;
		ins->args[0] = first->args[0];
	}
	return ins;
}

struct ir_ins *ir_fold_object(struct ir_function *fn, struct ir_ins *ins)
{
	struct ir_ins *first = ins->argc ? ins->args[0] : NULL;

	if (!first)
		return ins->op == IR_KEEP ? NULL : ins;
	if (ir_is(ins, IR_ON_SLOT) && !ir_is(ins, IR_CALLS))
		return fold_slot(fn, ins, first);
	switch (ins->op) {
	case IR_CALL_CLOSURE:
		if (!(ins->flags & IR_STAYS))
			fold_call(fn, ins);
		return ins;
	case IR_NEW:
		return fold_new(ins);
	case IR_FIELD:
		return fold_field(fn, ins, first);
	case IR_CAPTURE:
		return fold_capture(fn, ins, first);
	case IR_VARIANT:
	case IR_CODE:
	case IR_LENGTH:
		return fold_header(fn, ins, first);
	case IR_ELEMENT:
		return fold_element(fn, ins, first, ins->args[1]);
	case IR_CHECK_QUOTIENT:
		if (first->op == IR_CONST && first->imm != ins->imm)
			return NULL;
		return ins->args[1]->op == IR_CONST && ins->args[1]->imm != -1 ? NULL : ins;
	case IR_KEEP:
		return fold_keep(ins);
	default:
		return ins;
	}
}
