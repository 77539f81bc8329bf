// SPDX-License-Identifier: MIT
/* What may change a slot, and what an address points into. */
#include "ir/opt/opt.h"
#include "ir/shape.h"
#include "value/builtin.h"

#define ELEMENTS ((s64)offsetof(struct array, elements))

enum {
	SCALARS,
	REFERENCES,
	LENGTHS,
	FIRST_OF_CELLS
};

/* An address adds at most an index, an offset and a flat field. A longer sum is a number. */
#define MOST_ADDRESS_TERMS 8

#define OTHER_SLOTS (BIT(FIRST_OF_CELLS) - 1)
#define CELLS ((BIT(IR_SLOT_CLASSES) - 1) & ~OTHER_SLOTS)

static u32 first_class(const struct ir_ins *access)
{
	return access->flags & IR_IN_CELL ? FIRST_OF_CELLS * (1 + access->family) : 0;
}

u32 ir_slot_class(const struct ir_ins *access)
{
	enum ir_type type = IR_REF;

	if (access->op == IR_SLOT_LOAD || access->op == IR_SLOT_TAKE)
		type = access->type;
	else if (access->op == IR_SLOT_INIT || access->op == IR_SLOT_STORE)
		type = access->args[1]->type;
	return first_class(access) + (type == IR_REF ? REFERENCES : SCALARS);
}

u32 ir_length_class(const struct ir_ins *access)
{
	return first_class(access) + LENGTHS;
}

static u32 clobbered_by_access(const struct ir_ins *ins)
{
	u32 class = ir_slot_class(ins);
	bool is_bracket = ins->op == IR_SLOT_UNIQUE || ins->op == IR_SLOT_CHANGED;

	if (class == first_class(ins) + SCALARS || (is_bracket && !(ins->flags & IR_RESIZES)))
		return BIT(class);
	return BIT(class) | BIT(ir_length_class(ins));
}

static u32 clobbered_by_call(const struct ir_ins *call)
{
	u32 classes = 0;

	for (u32 written = (u16)~call->spared; written; written &= written - 1) {
		u32 bit = __builtin_ctz(written);

		classes |= (bit < IR_CELL_FAMILIES ? BIT(SCALARS) : BIT(REFERENCES) | BIT(LENGTHS))
			   << FIRST_OF_CELLS * (1 + bit % IR_CELL_FAMILIES);
	}
	return classes;
}

u32 ir_clobbered_classes(const struct ir_ins *ins)
{
	u32 lent = ins->flags & IR_HAS_INOUT ? OTHER_SLOTS : 0;

	if (!ir_is(ins, IR_CLOBBERS))
		return ins->flags & IR_REENTERS ? CELLS : 0;
	if (ir_is(ins, IR_ON_SLOT))
		return ins->flags & IR_INTERIOR ? 0 : clobbered_by_access(ins) | lent;
	if (ins->op == IR_CALL_BODY || ins->op == IR_CALL_CLOSURE)
		return clobbered_by_call(ins) | lent;
	return ins->op == IR_CHANGED ? lent : CELLS | lent;
}

u32 ir_untouched_classes(const struct ir_function *fn, const struct ir_block *header)
{
	u32 classes = CELLS & ~(OTHER_SLOTS << FIRST_OF_CELLS);

	for (const struct ir_block *block = header ?: fn->blocks.items[0];
	     block && (!header || ir_in_loop(block, header)); block = ir_next_block(fn, block))
		ir_for_each_ins(ins, block)
			classes &= ins->op == IR_CALL_OSR ? classes : ~ir_clobbered_classes(ins);
	return classes;
}

struct ir_ins *ir_address_parent(const struct ir_ins *address)
{
	const struct ir_ins *base = address;

	for (u32 sums = 0;
	     base->op == IR_INSIDE || (base->op == IR_ADD && sums < MOST_ADDRESS_TERMS);
	     base = base->args[0])
		sums = base->op == IR_ADD ? sums + 1 : 0;
	if (base != address && base->type == IR_REF)
		return (struct ir_ins *)base;
	if (base->op == IR_FIND || base->op == IR_OPEN_ENTRY || base->op == IR_HELD_OPEN_ENTRY ||
	    base->op == IR_SLOT_UNIQUE || base->op == IR_HELD_UNIQUE)
		return base->args[0];
	return NULL;
}

bool ir_is_repeat(const struct ir_ins *value)
{
	return value->op == IR_RESULT && value->type == IR_REF &&
	       value->args[0]->op == IR_BUILTIN && value->args[0]->imm == BUILTIN_ARRAY_REPEAT;
}

u32 ir_element_shift(const struct ir_ins *access)
{
	return ir_width_shift(access->op == IR_SLOT_STORE ? access->args[1]->type : access->type,
			      access->width);
}

struct place_in_object ir_place_of(const struct ir_ins *access)
{
	struct place_in_object place = { access->args[0], NULL, access->imm };
	struct ir_ins *scaled;

	if (access->op == IR_FIELD)
		place.offset = ir_field_offset(access);
	if (access->op == IR_ELEMENT) {
		place.offset = ELEMENTS;
		place.index = access->args[1];
	}
	if (!ir_is(access, IR_ON_SLOT) || place.object->op != IR_ADD || place.offset != ELEMENTS)
		return place;
	scaled = place.object->args[1];
	if (!ir_element_shift(access))
		place.index = scaled;
	else if (scaled->op == IR_SHL && ir_is_const(scaled->args[1], ir_element_shift(access)))
		place.index = scaled->args[0];
	if (place.index)
		place.object = place.object->args[0];
	return place;
}
