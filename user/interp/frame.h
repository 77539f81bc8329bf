/* SPDX-License-Identifier: MIT */
/*
 * The interpreter walks a tree recursively, with every value in slot form.
 *
 * Evaluating a node gives its caller a share of the value. Whatever must outlive a further
 * evaluation or allocation goes into a struct slots, which makes it a root and releases it on
 * every path out.
 *
 * Private to user/interp.
 */
#ifndef KLO_INTERP_FRAME_H
#define KLO_INTERP_FRAME_H

#include "heap/safepoint.h"
#include "heap/share.h"
#include "interp/interp.h"
#include "value/builtin.h"
#include "value/place.h"

/* How an evaluation ended: with a value, with a negative errno, or with one of these jumps. */
typedef struct builtin_result outcome;

enum jump {
	JUMP_RETURN = BUILTIN_NULL + 1, /* the value is the function's */
	JUMP_BREAK,			/* the value counts the loops to leave first */
	JUMP_CONTINUE,
};

#define INLINE_SLOTS 16

struct slots {
	struct root_frame roots;
	u64 *values;
	bool *is_owned; /* the value is 0 or a share */
	u32 count;
	bool inline_is_owned[INLINE_SLOTS];
	u64 inline_values[INLINE_SLOTS];
};

struct frame {
	struct root_frame roots;
	struct klo_task *task;
	const struct module *module;
	const struct function *function;
	const struct type_spec *types;
	const struct tree_variable *variables; /* that describe @locals */
	struct closure *closure;
	struct slots *locals; /* see inout_argument() for such a parameter */
	u32 position; /* of the operation or the call that is under way, for engine_ops.locate */
	const struct tree_node *failed_at; /* the innermost node that the current error has left */
	bool returns_share;		   /* of the JUMP_RETURN that is under way */
};

/* None is owned at first. Unless it fails, slots_close() must follow, in reverse order. */
int slots_open(struct klo_task *task, struct slots *slots, u32 count);
void slots_close(struct klo_task *task, struct slots *slots);

/* Takes over the share of @value, if its kind has shares. */
static inline void slots_keep(struct slots *slots, u32 index, u8 kind, u64 value)
{
	slots->values[index] = value;
	slots->is_owned[index] = kind_is_counted(kind);
}

static inline void slots_drop(struct klo_task *task, struct slots *slots, u32 index)
{
	if (!slots->is_owned[index])
		return;
	slots->is_owned[index] = false;
	object_release(task, (void *)slots->values[index]);
}

/* Gives the caller a share: the slot's own if it has one. */
static inline u64 slots_take(struct slots *slots, u32 index, u8 kind)
{
	if (!slots->is_owned[index])
		value_retain(kind, slots->values[index]);
	slots->is_owned[index] = false;
	return slots->values[index];
}

static inline u8 kind_of(const struct frame *frame, const struct tree_node *node)
{
	return frame->types[node->type].kind;
}

static inline const struct klo_type *type_of(const struct frame *frame,
					     const struct tree_node *node)
{
	return frame->module->types[node->type];
}

/* What a LOCAL, CAPTURE or SELF holds: a value, a cell or an address. */
static inline u64 *variable_slot(struct frame *frame, const struct tree_node *node)
{
	if (node->op == TREE_SELF)
		return (u64 *)&frame->closure;
	if (node->op == TREE_CAPTURE)
		return &frame->closure->captures[node->index];
	if (frame->variables[node->index].flags & TREE_INOUT)
		return inout_argument(frame->locals->values[node->index]).slot;
	return &frame->locals->values[node->index];
}

static inline bool is_variable(const struct tree_node *node)
{
	return node->op == TREE_LOCAL || node->op == TREE_CAPTURE || node->op == TREE_SELF;
}

typedef outcome eval_fn(struct frame *frame, const struct tree_node *node);
/* Acts on the values of a node's operands, which it may take. */
typedef outcome apply_fn(struct frame *frame, const struct tree_node *node, struct slots *operands);

eval_fn eval_node;
/* Evaluates each operand that is not a PLACE into the slot of its number. */
outcome eval_operands(struct frame *frame, const struct tree_node *node, struct slots *slots);
/* The same into slots of its own, with one to spare at the end, and then calls @apply. */
outcome eval_and_apply(struct frame *frame, const struct tree_node *node, apply_fn *apply);

/* control.c */
eval_fn eval_block, eval_let, eval_if, eval_switch, eval_logic, eval_loop, eval_range, eval_return,
	eval_lock, eval_try;

/* call.c */
eval_fn eval_call; /* also of a LEND */

/* operator.c */
eval_fn eval_binary;
apply_fn apply_unary, apply_cast, apply_builtin;
/* Operator @node->sub on borrowed values, of which the first has the type of @node's first operand. */
outcome compute_binary(struct frame *frame, const struct tree_node *node, u64 x, u64 y);
/*
 * A built-in that gives a nullable has its box made first, in the spare slot, so that what it has
 * taken out cannot be lost for lack of memory.
 */
int prepare_optional(struct frame *frame, const struct tree_node *node, struct slots *operands);
outcome finish_optional(struct slots *operands, outcome result);
/* Calls built-in @node->sub, with @first in place of the first of @operands. */
outcome invoke_builtin(struct frame *frame, const struct tree_node *node, u64 first,
		       const struct slots *operands);

/* data.c */
eval_fn eval_closure, eval_array, eval_member;
apply_fn apply_record, apply_some, apply_select, apply_format;
/*
 * The part of @whole, which is of @type, that @node selects with @key; @node may be a step. The part
 * is borrowed, and is only an address if type_holds_in_line().
 */
outcome select_part(struct frame *frame, const struct tree_node *node, const struct klo_type *type,
		    u64 whole, u64 key);

/* access.c */
apply_fn apply_read, apply_change;
/* Does a PLACE end at a solid value that has no object of its own? */
bool place_is_in_line(const struct frame *frame, const struct tree_node *place);
/* Walks a PLACE that is an argument. A cell at its root joins the open block, if there is one. */
int find_inout(struct frame *frame, const struct tree_node *node, struct logged_inout *inout);

#endif
