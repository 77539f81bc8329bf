// SPDX-License-Identifier: MIT
/*
 * Reading a shared cell; see sync/read.h and value/read/path.h. One attempt is made in line, and
 * path_read() starts again after any failure.
 *
 * Each load of data acquires, so the next look at the version comes after it.
 */
#include "ir/expand/expand.h"
#include "ir/support.h"
#include "value/container.h"
#include "value/read/path.h"

#define CELL_FIELD(field) offsetof(struct klo_cell, field)

/* Stands for a locked cell. A scalar that has this very value is merely read by a call. */
#define SCALAR_IS_LOCKED (INT32_MIN + 0x1d3)

struct reading {
	struct expansion *x;
	struct peek peek;
	u32 steps, query;
	const struct klo_type *type;
	struct ir_ins *value;
};

static struct ir_ins *load(struct expansion *x, enum ir_width width, struct ir_ins *base,
			   s64 offset)
{
	return ordered(ir_load(&x->b, IR_INT, width, base, offset));
}

void peek_holds(struct expansion *x, struct peek *peek)
{
	fast_if(x, &peek->detour, IR_EQ, peek->version,
		ir_load(&x->b, IR_INT, IR_W64, peek->cell, CELL_FIELD(version)));
}

void peek_follow(struct expansion *x, struct peek *peek, struct ir_ins *address)
{
	task_store(x, IR_W64, TASK_FIELD(base.peeking), address);
	peek_holds(x, peek);
}

static struct ir_ins *key_of(const struct reading *r, u32 step)
{
	return r->x->ins->args[1 + step];
}

static void give(struct reading *r, struct ir_ins *value, s64 status)
{
	struct ir_builder *b = &r->x->b;

	ir_join_from(b, &r->peek.detour.join, (struct ir_value){ 2, { value, ir_int(b, status) } });
}

static void end_and_give(struct reading *r, struct ir_ins *value, s64 status)
{
	peek_holds(r->x, &r->peek);
	task_store(r->x, IR_W64, TASK_FIELD(base.peeking), ir_int(&r->x->b, 0));
	give(r, value, status);
}

static bool asks_if_present(u32 query)
{
	return query == BUILTIN_CONTAINER_HAS || query == BUILTIN_CONTAINER_HAS_NOW;
}

static bool finds_entry(u32 query)
{
	return asks_if_present(query) || query == BUILTIN_CONTAINER_GET ||
	       query == BUILTIN_CONTAINER_GET_NOW;
}

/* Taking a share costs more than a call, so only scalars are read in line. */
static bool is_in_line(const struct reading *r)
{
	const struct klo_type *type = r->type;

	for (u32 i = 0; i < r->steps; i++)
		type = path_step_type(type, key_of(r, i)->imm);
	if (finds_entry(r->query))
		return asks_if_present(r->query) ||
		       !kind_is_counted(container_value_type(type)->kind);
	return r->query == BUILTIN_LENGTH ||
	       (r->query == QUERY_VALUE && !kind_is_counted(type->kind));
}

/* The cell may also be one that the task's open block holds, whose version only the task changes. */
static void begin(struct reading *r)
{
	struct expansion *x = r->x;
	struct ir_builder *b = &x->b;
	struct ir_ins *cell = x->ins->args[0];
	struct ir_ins *read = r->type->kind == KLO_KIND_MAP ? expand_cell_or_mirror(x, cell) : cell;
	struct ir_value begun = { 2, { read, load(x, IR_W64, read, CELL_FIELD(version)) } };
	struct detour not_free = {};

	fast_if(x, &not_free, IR_EQ, load(x, IR_U8, read, CELL_FIELD(state)), ir_int(b, 0));
	fast_if(x, &not_free, IR_EQ, task_load(x, IR_S32, TASK_FIELD(cell_gate)), ir_int(b, 0));
	ir_join_from(b, &not_free.join, begun);
	b->block = not_free.slow;
	fast_if(x, &r->peek.detour, IR_EQ, ir_load(b, IR_INT, IR_U16, cell, CELL_FIELD(holder)),
		task_load(x, IR_U16, TASK_FIELD(holder)));
	begun = ir_join_last(
		b, &not_free.join,
		(struct ir_value){ 2, { cell, load(x, IR_W64, cell, CELL_FIELD(version)) } });
	r->peek.cell = begun.parts[0];
	r->peek.version = begun.parts[1];
	r->value = load(x, IR_W64, r->peek.cell, CELL_FIELD(value));
}

static void load_at(struct reading *r, enum ir_width width, struct ir_ins *address)
{
	peek_follow(r->x, &r->peek, address);
	r->value = load(r->x, width, address, 0);
}

/* The address of what lies in line stands for it. */
static void step_to_member(struct reading *r, const struct type_member *member, struct ir_ins *base)
{
	static const u8 widths[] = { IR_U8, IR_U16, IR_U32, IR_W64 };

	r->value = ir_offset(&r->x->b, base, member->offset);
	if (member->kind != KIND_IN_LINE)
		load_at(r, widths[__builtin_ctz(kind_width(member->kind))], r->value);
}

static void step_to_element(struct reading *r, struct ir_ins *index)
{
	const struct type_member *element = r->type->variants->members;
	const bool is_fixed = r->type->form == TYPE_FIXED;
	struct ir_builder *b = &r->x->b;
	struct ir_ins *array = r->value;

	if (!is_fixed)
		load_at(r, IR_W64, array);
	fast_if(r->x, &r->peek.detour, IR_ULT, index,
		is_fixed ? ir_int(b, r->type->extent) : r->value);
	step_to_member(
		r, element,
		ir_offset(b, ir_binary(b, IR_ADD, array, ir_scale(b, index, element->type->size)),
			  is_fixed ? 0 : offsetof(struct array, elements)));
}

/* But for a scalar key in a map, the search is a call that goes on with this very read. */
static void step_to_entry(struct reading *r, struct ir_ins *key, struct ir_block *missing)
{
	const bool has_text_keys =
		r->type->form == TYPE_MAP && type_member(r->type, 0)->kind == KLO_KIND_STRING;
	struct expansion *x = r->x;
	struct ir_builder *b = &x->b;
	struct ir_ins *call, *outcome;

	peek_follow(x, &r->peek, r->value);
	if (ir_searches_in_line(r->type)) {
		r->value =
			load(x, IR_W64, expand_peek_entry(x, &r->peek, r->value, key, missing), 0);
		return;
	}
	call = emit_c_call(
		x, has_text_keys ? support_peek_text : support_peek_entry,
		IR_ARGS(r->peek.cell, r->peek.version, ir_address(b, r->type), r->value, key));
	r->value = ir_take_result(b, call, 0, IR_INT);
	outcome = ir_take_result(b, call, 1, IR_INT);
	fast_if(x, &r->peek.detour, IR_NE, outcome, ir_int(b, READ_STALE));
	ir_require(b, IR_EQ, outcome, ir_int(b, 0), missing);
}

static void take_step(struct reading *r, struct ir_ins *key)
{
	struct ir_builder *b = &r->x->b;

	if (r->type->form == TYPE_STRUCT) {
		step_to_member(r, &r->type->variants->members[key->imm], r->value);
	} else if (r->type->form == TYPE_NULLABLE) {
		fast_if(r->x, &r->peek.detour, IR_NE, r->value, ir_int(b, 0));
		if (kind_needs_box(type_member(r->type, 0)->kind))
			load_at(r, IR_W64, r->value);
	} else if (!type_container(r->type)) {
		step_to_element(r, key);
	} else {
		step_to_entry(r, key, r->peek.detour.slow);
	}
	r->type = path_step_type(r->type, key->imm);
}

static void read_part(struct reading *r)
{
	const bool gives_value = !asks_if_present(r->query);
	struct ir_builder *b = &r->x->b;
	struct ir_block *missing;

	begin(r);
	for (u32 i = 0; i < r->steps; i++)
		take_step(r, key_of(r, i));
	if (r->query == BUILTIN_LENGTH)
		load_at(r, IR_W64, r->value);
	if (!finds_entry(r->query)) {
		end_and_give(r, r->value, 0);
		return;
	}
	missing = ir_side_block(b, false);
	step_to_entry(r, key_of(r, r->steps), missing);
	end_and_give(r, gives_value ? r->value : ir_int(b, 1), 0);
	b->block = missing;
	end_and_give(r, ir_int(b, 0), gives_value ? BUILTIN_NULL : 0);
}

static void read_scalar(struct reading *r)
{
	struct expansion *x = r->x;
	struct ir_builder *b = &x->b;
	struct ir_ins *value;

	fast_if(x, &r->peek.detour, IR_EQ, task_load(x, IR_S32, TASK_FIELD(cell_gate)),
		ir_int(b, 0));
	value = ordered(ir_emit(b, IR_LOAD_UNLOCKED, IR_INT, r->peek.cell));
	value->imm = SCALAR_IS_LOCKED;
	fast_if(x, &r->peek.detour, IR_NE, value, ir_int(b, SCALAR_IS_LOCKED));
	give(r, value, 0);
}

static struct ir_value read_by_call(const struct reading *r)
{
	struct expansion *x = r->x;
	struct ir_builder *b = &x->b;
	const u32 count = x->ins->argc - 1;
	struct ir_ins *keys = count ? ir_frame(b->fn, count * sizeof(u64)) : ir_int(b, 0);
	struct ir_value result = { 2 };
	struct ir_ins *call;

	for (u32 i = 0; i < count; i++)
		ir_store(b, IR_W64, keys, i * sizeof(u64), key_of(r, i));
	call = emit_c_call(
		x, support_read,
		IR_ARGS(x->ins->args[0], keys, ir_int(b, r->steps), ir_int(b, r->query)));
	call->roots = x->ins->roots;
	result.parts[0] = ir_take_result(b, call, 0, IR_INT);
	result.parts[1] = take_status(x, call);
	return result;
}

void expand_cell_read(struct expansion *x)
{
	const struct ir_ins *ins = x->ins;
	struct reading r = {
		x, { .cell = ins->args[0] }, (u32)ins->imm, ins->imm >> 32, ins->of.type
	};
	const bool is_scalar = !kind_is_counted(r.type->kind);
	struct ir_value result;

	if (x->b.block->cold || !is_in_line(&r) || (is_scalar && !cpu_loads_pairs())) {
		result = read_by_call(&r);
	} else {
		(is_scalar ? read_scalar : read_part)(&r);
		x->b.block = r.peek.detour.slow;
		result = ir_join_last(&x->b, &r.peek.detour.join, read_by_call(&r));
	}
	replace_results(x, result.parts);
}
