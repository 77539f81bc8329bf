/* SPDX-License-Identifier: MIT */
/* A cursor for writing IR. */
#ifndef KLO_IR_BUILD_H
#define KLO_IR_BUILD_H

#include "ir/ir.h"

struct ir_builder {
	struct ir_function *fn;
	struct ir_block *block;
	struct ir_ins *before; /* NULL for the block's end, which control flow needs */
	u32 site;
};

/* What one value of the language is in registers; see shape.h. */
struct ir_value {
	u32 count;
	struct ir_ins *parts[IR_MAX_RESULTS];
};

/* A block where paths meet, each with a value. It starts as zeros. */
struct ir_join {
	struct ir_block *block;
	struct ir_value phis;
};

static inline struct ir_builder ir_before(struct ir_function *fn, struct ir_ins *ins)
{
	return (struct ir_builder){ fn, ins->block, ins, ins->site };
}

static inline struct ir_value ir_single(struct ir_ins *part)
{
	return (struct ir_value){ 1, { part } };
}

static inline struct ir_ins *ir_int(const struct ir_builder *b, s64 value)
{
	return ir_const(b->fn, IR_INT, value);
}

struct ir_ins *ir_address(const struct ir_builder *b, const void *address);

/* The operands of an instruction, as a count and an array. */
#define IR_ARGS(...)                                                                              \
	sizeof((struct ir_ins *[]){ __VA_ARGS__ }) / sizeof(struct ir_ins *), (struct ir_ins *[]) \
	{                                                                                         \
		__VA_ARGS__                                                                       \
	}

struct ir_ins *ir_emit_args(struct ir_builder *b, enum ir_op op, enum ir_type type, u32 argc,
			    struct ir_ins *const *args);
#define ir_emit(b, op, type, ...) ir_emit_args(b, op, type, IR_ARGS(__VA_ARGS__))

/* Of the type of @x, a reference giving an integer. */
struct ir_ins *ir_unary(struct ir_builder *b, enum ir_op op, struct ir_ins *x);
struct ir_ins *ir_binary(struct ir_builder *b, enum ir_op op, struct ir_ins *x, struct ir_ins *y);
struct ir_ins *ir_binary_imm(struct ir_builder *b, enum ir_op op, struct ir_ins *x, s64 y);
struct ir_ins *ir_offset(struct ir_builder *b, struct ir_ins *base, s64 offset);
struct ir_ins *ir_scale(struct ir_builder *b, struct ir_ins *index, u32 size);
struct ir_ins *ir_extend(struct ir_builder *b, struct ir_ins *x, enum ir_width width);
struct ir_ins *ir_compare(struct ir_builder *b, enum ir_cond cond, struct ir_ins *x,
			  struct ir_ins *y);
struct ir_ins *ir_select(struct ir_builder *b, enum ir_cond cond, struct ir_ins *x,
			 struct ir_ins *y, struct ir_ins *then, struct ir_ins *otherwise);
struct ir_ins *ir_check(struct ir_builder *b, enum ir_cond cond, struct ir_ins *x, struct ir_ins *y,
			u32 failure);
/* Both take an addressing mode out of @base where they can. */
struct ir_ins *ir_load(struct ir_builder *b, enum ir_type type, enum ir_width width,
		       struct ir_ins *base, s64 offset);
struct ir_ins *ir_store(struct ir_builder *b, enum ir_width width, struct ir_ins *base, s64 offset,
			struct ir_ins *value);
struct ir_ins *ir_take_result(struct ir_builder *b, struct ir_ins *call, u32 index,
			      enum ir_type type);
/* Emits a copy of @call and of the results that follow it, which go to @results. */
struct ir_ins *ir_copy_call(struct ir_builder *b, const struct ir_ins *call,
			    struct ir_value *results);
struct ir_ins *ir_param(struct ir_builder *b, enum ir_type type);

/* As cold as the current block, or colder. */
struct ir_block *ir_side_block(const struct ir_builder *b, bool cold);
void ir_jump(struct ir_builder *b, struct ir_block *to);
/* Ends the block with an operation that has two successors. */
struct ir_ins *ir_fork(struct ir_builder *b, enum ir_op op, u32 argc, struct ir_ins *const *args,
		       struct ir_block *first, struct ir_block *second);
void ir_branch(struct ir_builder *b, enum ir_cond cond, struct ir_ins *x, struct ir_ins *y,
	       struct ir_block *then, struct ir_block *otherwise);
/* Goes on in a new block where @x @cond @y holds, and to @otherwise where it does not. */
void ir_require(struct ir_builder *b, enum ir_cond cond, struct ir_ins *x, struct ir_ins *y,
		struct ir_block *otherwise);

/* Ends the current block by going to @join. The first path to do so says how cold it is. */
void ir_join_from(struct ir_builder *b, struct ir_join *join, struct ir_value value);
/* The same for the last path; then goes on at @join, and gives the value there. */
struct ir_value ir_join_last(struct ir_builder *b, struct ir_join *join, struct ir_value value);

#endif
