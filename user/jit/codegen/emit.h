/* SPDX-License-Identifier: MIT */
/*
 * What a target's emitter works with: where operands are, and the parts that all targets share.
 * Private to user/jit.
 */
#ifndef KLO_JIT_CODEGEN_EMIT_H
#define KLO_JIT_CODEGEN_EMIT_H

#include "jit/machine.h"
#include "jit/unit.h"

struct location {
	enum {
		AT_REGISTER,
		AT_STACK,	  /* @n bytes above the stack pointer */
		AT_CONSTANT,	  /* its bits are @n */
		AT_STACK_ADDRESS, /* the stack pointer plus @n */
	} kind;
	u8 reg;
	s64 n;
};

struct move {
	struct location to, from;
	bool done;
};

/* The code for a failing check or a poll, which goes after all the blocks. */
struct detour {
	const struct step *step;
	u32 label;
	u32 back; /* of a poll */
	bool framed;
};

struct jump_table {
	const struct node *node;
	u32 label;
};

struct emitter {
	struct assembler as;
	struct machine *m;
	const struct target *target;
	struct jit_batch *batch;
	const struct node *node;
	const struct node *next; /* in the layout */

	/* From the stack pointer up to the caller's. */
	u32 depth;
	u32 bare_depth; /* with no frame */
	u32 frame_depth;
	bool framed;
	regset entry_saved; /* the caller's registers that are pushed */

	/* For the target: the flags describe @flags_reg while the code ends at @flags_end. */
	u32 flags_end;
	u8 flags_reg;
	u8 flags_kind;
	/* The select that the code ends with, whose comparison the flags still hold; or NULL. */
	const struct step *last_select;

	VEC(struct move) moves;
	struct move_index *move_index;
	u32 move_index_size;
	VEC(struct detour) detours;
	VEC(struct jump_table) tables;
	value_list pool;
	u32 first_site; /* of this function, in the batch. Its sites' offsets are labels until the end. */
};

static inline struct location at_register(u8 reg)
{
	return (struct location){ .kind = AT_REGISTER, .reg = reg };
}

static inline struct location at_stack(s64 offset)
{
	return (struct location){ .kind = AT_STACK, .n = offset };
}

static inline struct location at_constant(s64 bits)
{
	return (struct location){ .kind = AT_CONSTANT, .n = bits };
}

/* Of an operand that is not IN_MEMORY. */
static inline struct location locate(const struct emitter *e, const struct operand *operand)
{
	s64 offset;

	if (operand->where < REGISTERS)
		return at_register(operand->where);
	if (operand->where == INLINE && operand->value->ir->op == IR_CONST)
		return at_constant(operand->value->ir->imm);
	offset = (s64)e->depth - e->frame_depth + web_of(operand->value)->slot;
	return (struct location){ .kind = operand->where == INLINE ? AT_STACK_ADDRESS : AT_STACK,
				  .n = offset };
}

/* From the stack pointer. Without a frame it is there only if calls push it. */
static inline s32 return_address_offset(const struct emitter *e)
{
	return e->depth - (e->target->call_bytes ?: e->frame_depth);
}

static inline bool return_address_is_in_link(const struct emitter *e)
{
	return e->target->link && !e->framed;
}

static inline u8 step_result(const struct step *step)
{
	return step_results(step)->where;
}

/* In a check's form: selection has exchanged its two operands. */
#define FORM_SWAPPED 0x80

/* emit.c */
void machine_emit(struct machine *m, struct jit_batch *batch, s64 symbol);
/* Tells a debugger of the present depth, with the return address at @return_at or else in @link. */
void note_frame(struct emitter *e, u8 link, s32 return_at);
void note_usual_frame(struct emitter *e);
/* Of 8 bytes after the code. */
u32 pool_label(struct emitter *e, s64 bits);
u32 succ_label(const struct emitter *e, u32 index);
/* Ends the block: to successor 0 on @condition, else to 1. */
void emit_branch(struct emitter *e, u32 condition);
void emit_goto(struct emitter *e, u32 succ);
/* Whether the flags already hold the comparison of @step's first two operands. */
bool is_compared(const struct emitter *e, const struct step *step);
/* Of the addresses of all successors but the last. */
u32 table_label(struct emitter *e);
/* Jumps on @condition to where @step fails, or polls and comes back. */
void emit_detour(struct emitter *e, const struct step *step, u32 condition);

/* moves.c: all that were added happen as if at once. */
void add_move(struct emitter *e, struct location to, struct location from);
void emit_moves(struct emitter *e);

/* call.c */
void emit_call(struct emitter *e, const struct step *call);
void emit_stub_call(struct emitter *e, const struct step *step);
/* Whether the task's anchor must be set for @call. */
static inline bool call_sets_anchor(const struct step *call)
{
	return call->ir->op == IR_CALL_C && call->ir->roots;
}

#endif
