// SPDX-License-Identifier: MIT
/* Making, reading and changing objects; see heap/alloc.h and value/change.h. */
#include "heap/alloc.h"
#include "heap/kind.h"
#include "heap/safepoint.h"
#include "ir/expand/expand.h"
#include "ir/support.h"
#include "run/code.h"
#include "sync/cell.h"
#include "value/record.h"

/* An empty array literal is nearly always pushed to. */
#define EMPTY_ARRAY_BYTES 32

static struct ir_ins *allocate(struct expansion *x, u32 bytes, const struct klo_type *type,
			       u32 variant)
{
	struct ir_builder *b = &x->b;
	u32 words = DIV_ROUND_UP(bytes, sizeof(u64));
	struct ir_ins *args[] = { ir_int(b, bytes),
				  ir_int(b, (s64)HEADER_WORD(type->id, variant, 1)) };
	const u32 alignment = (type->form == TYPE_ARRAY ? type_member(type, 0) : type)->alignment;
	s64 list = BIN_FIELD(words, free);
	struct detour detour = {};
	struct ir_ins *object;

	if (alignment > sizeof(u64))
		return call_for_pointer(
			x, object_new_inset,
			IR_ARGS(ir_address(b, type), args[0], ir_int(b, alignment)));
	if (words > INLINE_BIN_WORDS || b->block->cold)
		return call_for_pointer(x, heap_alloc, ARRAY_SIZE(args), args);
	object = task_load(x, IR_W64, list);
	fast_if(x, &detour, IR_NE, object, ir_int(b, 0));
	task_store(x, IR_W64, list, ir_load(b, IR_INT, IR_W64, object, HEADER_OFFSET));
	ir_store(b, IR_W64, object, HEADER_OFFSET, args[1]);
	begin_slow_path(x, &detour, object);
	return end_slow_path(x, &detour, call_for_pointer(x, heap_alloc, ARRAY_SIZE(args), args));
}

/* A record, a closure or a cell: each member fills a slot, from @first on. */
static struct ir_ins *new_with_slots(struct expansion *x, const struct klo_type *type, u32 variant,
				     u32 first, u32 bytes)
{
	struct ir_ins *object =
		allocate(x, bytes ?: first + x->ins->argc * sizeof(u64), type, variant);

	for (u32 i = 0; i < x->ins->argc; i++) {
		struct ir_ins *value = x->ins->args[i];

		if (value->type != IR_F64)
			value = ir_stored_to_slot(&x->b, type->variants[variant].members[i].type,
						  value);
		ir_store(&x->b, IR_W64, object, first + i * sizeof(u64), value);
	}
	return object;
}

static struct ir_ins *new_solid(struct expansion *x, const struct klo_type *type)
{
	struct ir_ins *object = allocate(x, type->size, type, 0);

	for (u32 i = 0; i < x->ins->argc; i++) {
		const struct ir_leaf leaf = ir_leaf(type, 0, i);

		ir_store(&x->b, ir_stored_width(leaf.type), object, leaf.offset, x->ins->args[i]);
	}
	return object;
}

/* Of a PART, an EXTRACT or an INSIDE. */
static struct ir_ins *address_inside(struct expansion *x)
{
	struct ir_ins *object = x->ins->args[0], *scaled = x->ins->args[1];

	if (scaled->op == IR_CONST)
		return ir_offset(&x->b, object, (s64)((u64)scaled->imm + x->ins->imm));
	return ir_offset(&x->b, ir_binary(&x->b, IR_ADD, object, scaled), x->ins->imm);
}

struct ir_ins *expand_inside(struct expansion *x)
{
	if (x->ins->op == IR_INSIDE)
		return address_inside(x);
	return call_for_pointer(x, solid_copy,
				IR_ARGS(ir_address(&x->b, x->ins->of.type), address_inside(x)));
}

static struct ir_ins *new_cell(struct expansion *x, const struct klo_type *type)
{
	const u8 kind = type_member(type, 0)->kind;
	struct ir_builder *b = &x->b;
	struct ir_ins *cell;

	if (kind == KLO_KIND_MAP)
		return call_for_pointer(x, cell_new, IR_ARGS(ir_address(b, type), x->ins->args[0]));
	cell = new_with_slots(x, type, 0, KLO_CELL_VALUE_OFFSET, sizeof(struct klo_cell));
	ir_store(b, IR_W64, cell, KLO_CELL_STATE_OFFSET, ir_int(b, KLO_CELL_UNLOCKED));
	ir_store(b, IR_U32, cell, KLO_CELL_KIND_OFFSET, ir_int(b, kind));
	ir_store(b, IR_U32, cell, offsetof(struct klo_cell, waiters), ir_int(b, 0));
	ir_store(b, IR_W64, cell, offsetof(struct klo_cell, version), ir_int(b, 0));
	ir_store(b, IR_W64, cell, offsetof(struct klo_cell, settled), ir_int(b, 0));
	return cell;
}

static struct ir_ins *new_array(struct expansion *x, const struct klo_type *type)
{
	const struct klo_type *element = type_member(type, 0);
	u32 width = element->size, count = x->ins->argc;
	u32 bytes = count ? ALIGN_UP(count * width, sizeof(u64)) : EMPTY_ARRAY_BYTES;
	struct ir_ins *array = allocate(x, sizeof(struct array) + bytes, type, 0);
	struct ir_builder *b = &x->b;

	ir_store(b, IR_W64, array, offsetof(struct array, length), ir_int(b, count));
	ir_store(b, IR_W64, array, offsetof(struct array, capacity), ir_int(b, bytes / width));
	for (u32 i = 0; i < count; i++)
		ir_store(b, ir_stored_width(element), array,
			 offsetof(struct array, elements) + (s64)i * width, x->ins->args[i]);
	return array;
}

struct ir_ins *expand_new(struct expansion *x)
{
	const struct ir_ins *ins = x->ins;
	struct ir_ins *closure;

	if (ins->op == IR_NEW && type_is_solid(ins->of.type))
		return new_solid(x, ins->of.type);
	if (ins->op == IR_NEW)
		return new_with_slots(x, ins->of.type, ins->imm, 0, 0);
	if (ins->op != IR_NEW_CLOSURE)
		return ins->op == IR_NEW_CELL ? new_cell(x, ins->of.type) :
						new_array(x, ins->of.type);
	closure = new_with_slots(x, ins->of.function->captures, 0,
				 offsetof(struct closure, captures), 0);
	ir_store(&x->b, IR_W64, closure, offsetof(struct closure, code),
		 ir_int(&x->b, ins->of.function->code));
	return closure;
}

static struct ir_ins *element_address(struct ir_builder *b, struct ir_ins *array,
				      struct ir_ins *index, u32 shift)
{
	if (index->op == IR_CONST)
		return ir_offset(b, array, (s64)((u64)index->imm << shift));
	return ir_binary(b, IR_ADD, array, ir_binary_imm(b, IR_SHL, index, shift));
}

static struct ir_ins *load_length(struct ir_builder *b, struct ir_ins *array)
{
	return ir_load(b, IR_INT, IR_W64, array, offsetof(struct array, length));
}

struct ir_ins *expand_read(struct expansion *x)
{
	const struct ir_ins *ins = x->ins;
	struct ir_ins *object = ins->args[0];
	struct ir_builder *b = &x->b;

	switch (ins->op) {
	case IR_FIELD:
		return ir_load(b, ins->type, ins->width, object, ir_field_offset(ins));
	case IR_PART:
		return ir_load(b, ins->type, ins->width, address_inside(x), 0);
	case IR_CAPTURE:
		return ir_load(b, ins->type, ins->width, object,
			       offsetof(struct closure, captures) + ins->imm * sizeof(u64));
	case IR_VARIANT:
		return ir_load(b, IR_INT, IR_U16, object,
			       HEADER_OFFSET + offsetof(struct object_header, variant));
	case IR_CODE:
		return ir_load(b, IR_INT, IR_U32, object, offsetof(struct closure, code));
	case IR_LENGTH:
		return load_length(b, object);
	case IR_ELEMENT:
		object = element_address(b, object, ins->args[1],
					 ir_width_shift(ins->type, ins->width));
		return ir_load(b, ins->type, ins->width, object, offsetof(struct array, elements));
	case IR_FIND:
		return expand_find(x, object, ins->args[1]);
	default:
		return ir_load(b, ins->type, ins->width, ins->args[1], 0);
	}
}

/* @slot, if not NULL, is where @object was loaded from. */
static struct ir_ins *make_unique(struct expansion *x, struct ir_ins *object, struct ir_ins *slot)
{
	struct ir_builder *b = &x->b;
	bool with_room = x->ins->flags & IR_RESIZES;
	struct detour detour = {};
	struct ir_value made = { 1 + with_room, { object } };

	if (!(x->ins->flags & IR_OWNED))
		fast_if(x, &detour, IR_EQ, load_count(x, object), ir_int(b, 1));
	if (with_room) {
		made.parts[1] = load_length(b, object);
		fast_if(x, &detour, IR_ULT, made.parts[1],
			ir_load(b, IR_INT, IR_W64, object, offsetof(struct array, capacity)));
	}
	ir_join_from(b, &detour.join, made);
	b->block = detour.slow;
	if (slot)
		object = call_for_pointer(x, support_slot_unique,
					  IR_ARGS(slot_address(x, slot), ir_int(b, with_room)));
	else
		object = call_for_pointer(x, support_unique, IR_ARGS(object, ir_int(b, with_room)));
	made.parts[0] = object;
	made.parts[1] = with_room ? load_length(b, object) : NULL;
	made = ir_join_last(b, &detour.join, made);
	x->roomy = with_room ? made.parts[0] : NULL;
	x->length = made.parts[1];
	return made.parts[0];
}

static void append(struct expansion *x, struct ir_ins *array, struct ir_ins *element)
{
	struct ir_builder *b = &x->b;
	struct ir_ins *length = array == x->roomy ? x->length : load_length(b, array);
	struct ir_ins *end =
		element_address(b, array, length, ir_width_shift(element->type, x->ins->width));
	struct ir_ins *store;

	x->roomy = NULL;
	ir_store(b, x->ins->width, end, offsetof(struct array, elements), element);
	store = ir_store(b, IR_W64, array, offsetof(struct array, length),
			 ir_binary_imm(b, IR_ADD, length, 1));
	if (x->ins->flags & IR_COUNTED)
		ordered(store); /* pairs with the collector's load of the length */
}

static struct ir_ins *take_out(struct expansion *x, struct ir_ins *address, enum ir_type type)
{
	struct ir_ins *old = ir_load(&x->b, type, x->ins->width, address, 0);
	struct detour detour = {};

	if (type != IR_REF || x->ins->args[0]->op == IR_FRAME)
		return old;
	fast_if(x, &detour, IR_EQ, task_load(x, IR_U8, TASK_FIELD(base.marking)), ir_int(&x->b, 0));
	begin_slow_path(x, &detour, NULL);
	call_c(x, gc_record, IR_ARGS(old));
	end_slow_path(x, &detour, NULL);
	return old;
}

struct ir_ins *expand_change(struct expansion *x)
{
	const struct ir_ins *ins = x->ins;
	struct ir_ins *first = ins->args[0], *old = NULL, *store;
	struct ir_builder *b = &x->b;

	switch (ins->op) {
	case IR_UNIQUE:
		return make_unique(x, first, NULL);
	case IR_OPEN_ENTRY:
	case IR_HELD_OPEN_ENTRY:
		return expand_open_entry(x);
	case IR_APPEND:
		append(x, first, ins->args[1]);
		return NULL;
	case IR_SLOT_LOAD:
		return ir_load(b, ins->type, ins->width, slot_address(x, first), 0);
	case IR_SLOT_TAKE:
		return take_out(x, slot_address(x, first), ins->type);
	case IR_SLOT_UNIQUE:
		return make_unique(x, ir_load(b, IR_INT, IR_W64, slot_address(x, first), 0), first);
	case IR_SLOT_CHANGED:
		return NULL;
	default:
		break;
	}
	if (ins->op == IR_SLOT_STORE && (ins->flags & IR_COUNTED))
		old = take_out(x, slot_address(x, first), IR_REF);
	store = ir_store(b, ins->width, slot_address(x, first), 0, ins->args[1]);
	if (old) {
		ordered(store); /* pairs with the collector's loads while it marks */
		if (ins->of.type)
			expand_free(x, old, &(struct dying_object){ .type = ins->of.type });
		else
			expand_release(x, old, ins->flags & IR_NULLABLE);
	}
	return NULL;
}
