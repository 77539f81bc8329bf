// SPDX-License-Identifier: MIT
/* Making, placing and replacing instructions. */
#include "ir/ir.h"

#include <string.h>

#define ANY (-1)
#define PURE IR_PURE
#define PINNED IR_PINNED
#define FAILS IR_FAILS
#define EFFECT IR_EFFECT
#define CALLS IR_CALLS
#define ENDS IR_ENDS
#define COMMUTES IR_COMMUTES
#define OF_TYPE IR_OF_TYPE
#define OF_FUNCTION IR_OF_FUNCTION
#define CLOBBERS IR_CLOBBERS
#define FREE IR_FREE
#define UNIFORM IR_UNIFORM
#define TESTS IR_TESTS
#define DIVIDES IR_DIVIDES
#define BITWISE IR_BITWISE
#define SHIFTS IR_SHIFTS
#define CHECKS_SIGNED IR_CHECKS_SIGNED
#define CHECKS_UNSIGNED IR_CHECKS_UNSIGNED
#define ALLOCATES IR_ALLOCATES
#define READS IR_READS
#define IN_PLACE IR_IN_PLACE
#define ON_SLOT IR_ON_SLOT
#define ON_LOCK IR_ON_LOCK

const struct ir_op_info ir_ops[IR_OPS] = {
#define OP(name, operands, traits) [IR_##name] = { #name, operands, (traits) | IR_MACHINE },
#include "ir/op_list.h"
#undef OP
#define OP(name, operands, traits) [IR_##name] = { #name, operands, traits },
#include "ir/value_op_list.h"
#undef OP
};

const struct ir_cond_info ir_conds[] = {
	[IR_EQ] = { "eq", IR_EQUAL, IR_NE, IR_EQ, IR_EQ, IR_EQ },
	[IR_NE] = { "ne", IR_LESS | IR_GREATER, IR_EQ, IR_NE, IR_NE, IR_NE },
	[IR_LT] = { "lt", IR_LESS, IR_GE, IR_GT, IR_LT, IR_ULT },
	[IR_GE] = { "ge", IR_GREATER | IR_EQUAL, IR_LT, IR_LE, IR_GE, IR_UGE },
	[IR_GT] = { "gt", IR_GREATER, IR_LE, IR_LT, IR_GT, IR_UGT },
	[IR_LE] = { "le", IR_LESS | IR_EQUAL, IR_GT, IR_GE, IR_LE, IR_ULE },
	[IR_ULT] = { "ult", IR_LESS, IR_UGE, IR_UGT, IR_LT, IR_ULT },
	[IR_UGE] = { "uge", IR_GREATER | IR_EQUAL, IR_ULT, IR_ULE, IR_GE, IR_UGE },
	[IR_UGT] = { "ugt", IR_GREATER, IR_ULE, IR_ULT, IR_GT, IR_UGT },
	[IR_ULE] = { "ule", IR_LESS | IR_EQUAL, IR_UGT, IR_UGE, IR_LE, IR_ULE },
};

enum ir_op ir_checked(enum ir_op op, bool is_signed)
{
	if (op == IR_ADD)
		return is_signed ? IR_SADD_CHECKED : IR_UADD_CHECKED;
	if (op == IR_SUB)
		return is_signed ? IR_SSUB_CHECKED : IR_USUB_CHECKED;
	return is_signed ? IR_SMUL_CHECKED : IR_UMUL_CHECKED;
}

enum ir_op ir_unchecked(enum ir_op op)
{
	if (op == IR_SADD_CHECKED || op == IR_UADD_CHECKED)
		return IR_ADD;
	return op == IR_SSUB_CHECKED || op == IR_USUB_CHECKED ? IR_SUB : IR_MUL;
}

struct ir_function *ir_function_new(struct arena *arena, const char *name)
{
	struct ir_function *fn = arena_new(arena, struct ir_function);

	fn->arena = arena;
	fn->name = name;
	fn->task = ir_ins_new(fn, IR_TASK, IR_INT, 0, NULL);
	vec_push(arena, &fn->sites, (struct ir_site){});
	return fn;
}

/* Operand arrays have room for a power of two, so that phis and calls grow in linear time. */
static struct ir_ins **new_args(struct ir_function *fn, u32 argc)
{
	u32 room = argc > 2 ? 1U << (32 - __builtin_clz(argc - 1)) : argc;

	return arena_array(fn->arena, struct ir_ins *, room);
}

struct ir_ins *ir_ins_new(struct ir_function *fn, enum ir_op op, enum ir_type type, u32 argc,
			  struct ir_ins *const *args)
{
	struct ir_ins *ins = arena_new(fn->arena, struct ir_ins);

	ins->op = op;
	ins->type = type;
	ins->id = fn->value_count++;
	ins->argc = argc;
	ins->args = new_args(fn, argc);
	for (u32 i = 0; args && i < argc; i++)
		ins->args[i] = args[i];
	return ins;
}

struct ir_ins *ir_ins_copy(struct ir_function *fn, const struct ir_ins *ins)
{
	struct ir_ins *copy = ir_ins_new(fn, ins->op, ins->type, ins->argc, ins->args);

	copy->cond = ins->cond;
	copy->width = ins->width;
	copy->scale = ins->scale;
	copy->family = ins->family;
	copy->flags = ins->flags;
	copy->site = ins->site;
	copy->imm = ins->imm;
	copy->of = ins->of;
	copy->pattern = ins->pattern;
	return copy;
}

void ir_add_arg(struct ir_function *fn, struct ir_ins *ins, struct ir_ins *arg)
{
	if (!(ins->argc & (ins->argc - 1))) {
		struct ir_ins **args = new_args(fn, ins->argc + 1);

		memcpy(args, ins->args, ins->argc * sizeof(struct ir_ins *));
		ins->args = args;
	}
	ins->args[ins->argc++] = arg;
}

struct ir_roots *ir_own_roots(struct ir_function *fn, struct ir_ins *ins)
{
	const struct ir_roots *shared = ins->roots;
	struct ir_roots *own;

	if (!shared)
		return NULL;
	own = arena_copy(fn->arena, shared,
			 sizeof(*shared) + shared->count * sizeof(struct ir_ins *));
	ins->roots = own;
	return own;
}

struct ir_ins *ir_const(struct ir_function *fn, enum ir_type type, s64 bits)
{
	struct ir_ins *ins = ir_ins_new(fn, IR_CONST, type, 0, NULL);

	ins->imm = bits;
	return ins;
}

struct ir_ins *ir_frame(struct ir_function *fn, u32 bytes)
{
	struct ir_ins *ins = ir_ins_new(fn, IR_FRAME, IR_INT, 0, NULL);

	ins->imm = bytes;
	return ins;
}

struct ir_ins *ir_insert(struct ir_block *block, struct ir_ins *before, struct ir_ins *ins)
{
	ins->block = block;
	ins->next = before;
	ins->prev = before ? before->prev : block->last;
	*(ins->prev ? &ins->prev->next : &block->first) = ins;
	*(before ? &before->prev : &block->last) = ins;
	return ins;
}

/* Its own links stay, so that a walk can go on from it. */
void ir_remove(struct ir_ins *ins)
{
	*(ins->prev ? &ins->prev->next : &ins->block->first) = ins->next;
	*(ins->next ? &ins->next->prev : &ins->block->last) = ins->prev;
	ins->block = NULL;
}

void ir_replace(struct ir_ins *ins, struct ir_ins *value)
{
	ir_remove(ins);
	ins->replacement = ir_resolved(value);
}

void ir_resolve(struct ir_function *fn)
{
	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			struct ir_roots *roots = (struct ir_roots *)ins->roots;

			ir_resolve_args(ins);
			for (u32 i = 0; roots && i < roots->count; i++)
				roots->values[i] = ir_resolved(roots->values[i]);
		}
	}
}

struct ir_ins *ir_block_body(const struct ir_block *block)
{
	struct ir_ins *ins = block->first;

	while (ins && (ins->op == IR_PHI || ins->op == IR_PARAM))
		ins = ins->next;
	return ins;
}

u32 *ir_count_uses(struct ir_function *fn)
{
	u32 *uses = arena_array(fn->arena, u32, fn->value_count);

	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			for (u32 i = 0; i < ins->argc; i++)
				uses[ins->args[i]->id]++;
			for (u32 i = 0; ins->roots && i < ins->roots->count; i++)
				uses[ins->roots->values[i]->id]++;
		}
	}
	return uses;
}
