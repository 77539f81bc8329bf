// SPDX-License-Identifier: MIT
#include "ir/build.h"

#define LARGEST_SCALE 3

struct ir_ins *ir_address(const struct ir_builder *b, const void *address)
{
	struct ir_ins *value = ir_int(b, (s64)address);

	value->flags = IR_ADDRESS;
	return value;
}

struct ir_ins *ir_emit_args(struct ir_builder *b, enum ir_op op, enum ir_type type, u32 argc,
			    struct ir_ins *const *args)
{
	struct ir_ins *ins = ir_ins_new(b->fn, op, type, argc, args);

	ins->site = b->site;
	return ir_insert(b->block, b->before, ins);
}

static enum ir_type arithmetic_type(const struct ir_ins *x)
{
	return x->type == IR_REF ? IR_INT : x->type;
}

struct ir_ins *ir_unary(struct ir_builder *b, enum ir_op op, struct ir_ins *x)
{
	return ir_emit(b, op, arithmetic_type(x), x);
}

struct ir_ins *ir_binary(struct ir_builder *b, enum ir_op op, struct ir_ins *x, struct ir_ins *y)
{
	return ir_emit(b, op, arithmetic_type(x), x, y);
}

struct ir_ins *ir_binary_imm(struct ir_builder *b, enum ir_op op, struct ir_ins *x, s64 y)
{
	return ir_binary(b, op, x, ir_int(b, y));
}

struct ir_ins *ir_offset(struct ir_builder *b, struct ir_ins *base, s64 offset)
{
	return offset ? ir_binary_imm(b, IR_ADD, base, offset) : base;
}

struct ir_ins *ir_scale(struct ir_builder *b, struct ir_ins *index, u32 size)
{
	return size & (size - 1) ? ir_binary_imm(b, IR_MUL, index, size) :
				   ir_binary_imm(b, IR_SHL, index, __builtin_ctz(size));
}

struct ir_ins *ir_extend(struct ir_builder *b, struct ir_ins *x, enum ir_width width)
{
	if (width == IR_W64)
		return x;
	x = ir_unary(b, IR_EXTEND, x);
	x->width = width;
	return x;
}

struct ir_ins *ir_compare(struct ir_builder *b, enum ir_cond cond, struct ir_ins *x,
			  struct ir_ins *y)
{
	struct ir_ins *ins = ir_emit(b, IR_COMPARE, IR_INT, x, y);

	ins->cond = cond;
	return ins;
}

struct ir_ins *ir_select(struct ir_builder *b, enum ir_cond cond, struct ir_ins *x,
			 struct ir_ins *y, struct ir_ins *then, struct ir_ins *otherwise)
{
	struct ir_ins *ins = ir_emit(b, IR_SELECT, IR_INT, x, y, then, otherwise);

	ins->cond = cond;
	return ins;
}

struct ir_ins *ir_check(struct ir_builder *b, enum ir_cond cond, struct ir_ins *x, struct ir_ins *y,
			u32 failure)
{
	struct ir_ins *ins = ir_emit(b, IR_CHECK, IR_VOID, x, y);

	ins->cond = cond;
	ins->imm = failure;
	return ins;
}

/* Appends the operands for @base + @offset to a load or a store. */
static struct ir_ins *with_address(struct ir_function *fn, struct ir_ins *access,
				   enum ir_width width, struct ir_ins *base, s64 offset)
{
	struct ir_ins *index = NULL;

	while (base->op == IR_ADD && !index) {
		index = ir_resolved(base->args[1]);
		base = ir_resolved(base->args[0]);
		if (index->op == IR_CONST && index->imm == (s16)index->imm) {
			offset += index->imm;
			index = NULL;
		}
	}
	if (index && index->op == IR_SHL && index->args[1]->op == IR_CONST &&
	    index->args[1]->imm <= LARGEST_SCALE) {
		access->scale = index->args[1]->imm;
		index = index->args[0];
	}
	ir_add_arg(fn, access, base);
	if (index)
		ir_add_arg(fn, access, index);
	access->width = width;
	access->imm = offset;
	return access;
}

struct ir_ins *ir_load(struct ir_builder *b, enum ir_type type, enum ir_width width,
		       struct ir_ins *base, s64 offset)
{
	return with_address(b->fn, ir_emit_args(b, IR_LOAD, type, 0, NULL), width, base, offset);
}

struct ir_ins *ir_store(struct ir_builder *b, enum ir_width width, struct ir_ins *base, s64 offset,
			struct ir_ins *value)
{
	return with_address(b->fn, ir_emit(b, IR_STORE, IR_VOID, value), width, base, offset);
}

struct ir_ins *ir_take_result(struct ir_builder *b, struct ir_ins *call, u32 index,
			      enum ir_type type)
{
	struct ir_ins *ins = ir_emit(b, IR_RESULT, type, call);

	ins->imm = index;
	return ins;
}

struct ir_ins *ir_copy_call(struct ir_builder *b, const struct ir_ins *call,
			    struct ir_value *results)
{
	struct ir_ins *copy = ir_insert(b->block, b->before, ir_ins_copy(b->fn, call));

	copy->roots = call->roots;
	results->count = 0;
	for (const struct ir_ins *result = call->next; result->op == IR_RESULT;
	     result = result->next) {
		results->parts[results->count] =
			ir_insert(b->block, b->before, ir_ins_copy(b->fn, result));
		results->parts[results->count++]->args[0] = copy;
	}
	return copy;
}

struct ir_ins *ir_param(struct ir_builder *b, enum ir_type type)
{
	struct ir_ins *ins = ir_emit_args(b, IR_PARAM, type, 0, NULL);

	ins->imm = b->fn->params.count;
	vec_push(b->fn->arena, &b->fn->params, type);
	return ins;
}

struct ir_block *ir_side_block(const struct ir_builder *b, bool cold)
{
	struct ir_block *block = ir_block_new(b->fn);

	block->cold = cold || b->block->cold;
	return block;
}

void ir_jump(struct ir_builder *b, struct ir_block *to)
{
	ir_emit_args(b, IR_JUMP, IR_VOID, 0, NULL);
	ir_add_edge(b->fn, b->block, to);
}

struct ir_ins *ir_fork(struct ir_builder *b, enum ir_op op, u32 argc, struct ir_ins *const *args,
		       struct ir_block *first, struct ir_block *second)
{
	ir_add_edge(b->fn, b->block, first);
	ir_add_edge(b->fn, b->block, second);
	return ir_emit_args(b, op, IR_VOID, argc, args);
}

void ir_branch(struct ir_builder *b, enum ir_cond cond, struct ir_ins *x, struct ir_ins *y,
	       struct ir_block *then, struct ir_block *otherwise)
{
	ir_fork(b, IR_BRANCH, IR_ARGS(x, y), then, otherwise)->cond = cond;
}

void ir_require(struct ir_builder *b, enum ir_cond cond, struct ir_ins *x, struct ir_ins *y,
		struct ir_block *otherwise)
{
	struct ir_block *then = ir_side_block(b, false);

	ir_branch(b, cond, x, y, then, otherwise);
	b->block = then;
}

void ir_join_from(struct ir_builder *b, struct ir_join *join, struct ir_value value)
{
	if (!join->block) {
		join->block = ir_side_block(b, false);
		join->phis.count = value.count;
		for (u32 i = 0; i < value.count; i++)
			join->phis.parts[i] =
				ir_insert(join->block, NULL,
					  ir_ins_new(b->fn, IR_PHI, value.parts[i]->type, 0, NULL));
	}
	for (u32 i = 0; i < value.count; i++)
		ir_add_arg(b->fn, join->phis.parts[i], value.parts[i]);
	ir_jump(b, join->block);
}

struct ir_value ir_join_last(struct ir_builder *b, struct ir_join *join, struct ir_value value)
{
	ir_join_from(b, join, value);
	b->block = join->block;
	return join->phis;
}
