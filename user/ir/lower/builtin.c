// SPDX-License-Identifier: MIT
/* Built-ins: a few become operations of their own, and the rest calls on slots. */
#include "ir/lower/lower.h"

static u32 flags_of(u32 id)
{
	return id < BUILTIN_COUNT	? builtin_info[id].flags :
	       id == SUPPORT_SAME_BYTES ? BUILTIN_PURE :
					  0;
}

u32 lower_slots(struct lowering *l, const struct tree_node *node, u32 first, struct ir_ins **slots)
{
	for (u32 i = first; i < node->count; i++) {
		const struct tree_node *operand = tree_operand(node, i);

		slots[i - first] = ir_to_slot(&l->b, type_of(l, operand), lower(l, operand));
	}
	return node->count - first;
}

/* A null comes with the value 0. */
struct ir_value optional_from_slot(struct lowering *l, const struct klo_type *result,
				   struct ir_ins *value, struct ir_ins *status)
{
	const struct klo_type *within = type_member(result, 0);
	struct ir_builder *b = &l->b;
	struct ir_block *null = ir_side_block(b, false);
	struct ir_join join = {};

	value->flags = value->type == IR_REF ? IR_NULLABLE : 0;
	ir_require(b, IR_EQ, status, ir_int(b, 0), null);
	ir_join_from(b, &join, some_from_stored(l, result, ir_slot_to_stored(b, within, value)));
	b->block = null;
	return ir_join_last(b, &join, ir_zero(b, result));
}

struct ir_value builtin_value(struct lowering *l, struct ir_ins *call,
			      const struct klo_type *result)
{
	struct ir_ins *slot;

	if (flags_of(call->imm) & BUILTIN_NO_RETURN)
		lower_dead_end(l);
	if (!result || !ir_part_count(result))
		return NO_VALUE;
	if (flags_of(call->imm) & BUILTIN_OPTIONAL) {
		slot = ir_take_result(&l->b, call, 0, ir_slot_type(type_member(result, 0)));
		return optional_from_slot(l, result, slot, ir_take_result(&l->b, call, 1, IR_INT));
	}
	slot = ir_take_result(&l->b, call, 0, ir_slot_type(result));
	slot->flags = result->form == TYPE_NULLABLE ? IR_NULLABLE : 0;
	return ir_from_slot(&l->b, result, slot);
}

static struct ir_value get_entry(struct lowering *l, const struct klo_type *type,
				 const struct klo_type *result, struct ir_ins *map,
				 struct ir_ins *key)
{
	struct ir_builder *b = &l->b;
	struct ir_ins *address = find_entry(l, type, map, key);
	struct ir_block *missing = ir_side_block(b, false);
	struct ir_join join = {};

	ir_require(b, IR_NE, address, ir_int(b, 0), missing);
	ir_join_from(b, &join, some_from_stored(l, result, entry_of(l, type, map, address)));
	b->block = missing;
	return ir_join_last(b, &join, ir_zero(b, result));
}

static struct ir_value float_operation(struct lowering *l, enum ir_op op,
				       const struct klo_type *type, struct ir_ins *slot)
{
	return ir_single(ir_unary(&l->b, op, ir_slot_to_stored(&l->b, type, slot)));
}

static struct ir_ins *byte_at(struct lowering *l, struct ir_ins *string, struct ir_ins *index)
{
	static_assert(offsetof(struct string, bytes) == offsetof(struct array, elements),
		      "a string is read as an array of bytes");
	return ir_typed(ir_emit(&l->b, IR_ELEMENT, IR_INT, string, index),
			type_primitive(l->module->task, KLO_KIND_UINT8));
}

/*
 * utf8_next(): the character at @offset, or with @gives_end the offset after it. All but ASCII is
 * out of the way, but makes no call.
 */
static struct ir_value decode(struct lowering *l, struct ir_ins *string, struct ir_ins *offset,
			      bool gives_end)
{
	/* By a sequence's length: the first lead byte of a longer one, and what its marks add up to. */
	static const struct {
		u32 limit, marks;
	} forms[] = { { 0x80, 0 }, { 0xe0, 0x3080 }, { 0xf0, 0xe2080 }, { 0, 0x3c82080 } };
	struct ir_builder *b = &l->b;
	struct ir_ins *lead = byte_at(l, string, offset), *sum = lead;
	struct ir_join join = {};

	for (u32 i = 0;; i++) {
		struct ir_ins *end = ir_binary_imm(b, IR_ADD, offset, i + 1);
		struct ir_block *longer = forms[i].limit ? ir_side_block(b, true) : NULL;
		struct ir_value value;

		if (longer)
			ir_require(b, IR_LT, lead, ir_int(b, forms[i].limit), longer);
		value = ir_single(gives_end ? end : ir_binary_imm(b, IR_SUB, sum, forms[i].marks));
		if (!longer)
			return ir_join_last(b, &join, value);
		ir_join_from(b, &join, value);
		b->block = longer;
		sum = ir_binary(b, IR_ADD, ir_binary_imm(b, IR_SHL, sum, 6),
				byte_at(l, string, end));
	}
}

struct ir_value emit_builtin(struct lowering *l, u32 id, const struct klo_type *type,
			     const struct klo_type *result, u32 argc, struct ir_ins *const *slots)
{
	struct ir_builder *b = &l->b;
	bool is_pure = flags_of(id) & BUILTIN_PURE;
	struct ir_ins *call;

	switch (id) {
	case BUILTIN_LENGTH:
		return ir_single(ir_emit(b, IR_LENGTH, IR_INT, slots[0]));
	case BUILTIN_SAME_BITS:
		return ir_from_slot(b, result, slots[0]);
	case BUILTIN_STR_BYTE:
		check_index(l, slots[0], slots[1]);
		return ir_single(byte_at(l, slots[0], slots[1]));
	case BUILTIN_STR_CHAR_AT:
	case BUILTIN_STR_CHAR_END:
		return decode(l, slots[0], slots[1], id == BUILTIN_STR_CHAR_END);
	case BUILTIN_SQRT:
		return float_operation(l, IR_FSQRT, type, slots[0]);
	case BUILTIN_FLOOR:
		return float_operation(l, IR_FFLOOR, type, slots[0]);
	case BUILTIN_CEIL:
		return float_operation(l, IR_FCEIL, type, slots[0]);
	case BUILTIN_CONTAINER_HAS:
		return ir_single(ir_compare(b, IR_NE, find_entry(l, type, slots[0], slots[1]),
					    ir_int(b, 0)));
	case BUILTIN_CONTAINER_GET:
		return get_entry(l, type, result, slots[0], slots[1]);
	default:
		break;
	}
	call = ir_emit_args(b, is_pure ? IR_PURE_BUILTIN : IR_BUILTIN, is_pure ? IR_INT : IR_VOID,
			    argc, slots);
	call->imm = id;
	call->of.type = flags_of(id) & BUILTIN_TYPED_BY_RESULT ? result : type;
	call->flags = id == SUPPORT_EXTERN ? IR_REENTERS : 0;
	return is_pure ? ir_from_slot(b, result, call) : builtin_value(l, call, result);
}

struct ir_value lower_builtin(struct lowering *l, const struct tree_node *node)
{
	struct ir_ins *slots[3] = {};
	u32 argc = lower_slots(l, node, 0, slots);

	return emit_builtin(l, node->sub, argc ? type_of(l, tree_operand(node, 0)) : NULL,
			    type_of(l, node), argc, slots);
}
