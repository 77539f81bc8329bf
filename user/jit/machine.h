/* SPDX-License-Identifier: MIT */
/*
 * A function on its way from IR to machine code. It is still in SSA form, but each step is what the
 * target does in about one instruction, and each operand comes to say where its value is.
 *
 * Private to user/jit.
 */
#ifndef KLO_JIT_MACHINE_H
#define KLO_JIT_MACHINE_H

#include "ir/pass.h"
#include "jit/target.h"

/*
 * Positions number the blocks and steps in order, two apart. A step at p reads its operands at p,
 * and defines its results at p + 1, when its roots are still live. A phi is defined at its block's
 * own position, and its operands are those of the jumps that lead there.
 */
struct range {
	u32 from, to; /* @to is not in it */
};

typedef VEC(struct range) range_list;

/* Values that phis join and that are never live at once. They share a slot, and try for one register. */
struct web {
	struct web *merged_into;
	range_list ranges;
	u32 reg_fixed_until; /* the end of the loop whose header chose @reg */
	s32 slot;	     /* its offset in the frame */
	bool has_slot;
	u8 reg;	 /* where a member last was */
	u8 hint; /* where a call or a return wants a member */
};

struct value {
	const struct ir_ins *ir;
	/* NULL for a constant or a frame address, which is made again rather than spilled. */
	struct node *node;
	struct step *definition; /* NULL if it is there when @node begins */
	bool is_float;
	u8 reg; /* during allocation */
	u32 use_count;
	u32 label; /* of a constant in the pool, or 0 */

	/* live.c */
	struct block_use *last_use;
	struct range *ranges;
	u32 range_count;
	u32 want_count;
	u32 *wants; /* the positions at which hot code would like it in a register */
	struct web own_web;

	float weight; /* in the loop being entered */

	/* spill.c */
	float spill_cost;
	bool spills_early;
	struct node *spill_dominator;
};

enum need {
	NEED_NOTHING, /* selection has said where it is */
	NEED_REGISTER,
	NEED_EITHER, /* a register, or else its slot */
};

/* Besides a register. */
enum where {
	IN_SLOT = REGISTERS,
	INLINE,	   /* a constant or a frame address, which the step makes itself */
	IN_MEMORY, /* at the step's address */
};

struct operand {
	struct value *value; /* NULL for the task, and for IN_MEMORY */
	u8 need;
	u8 where;
};

/* Most steps keep their instruction's enum ir_op. */
enum step_op {
	STEP_MOVE = IR_MACHINE_OPS, /* of one value, to its result from its operand */
	STEP_CHECK_STACK,	    /* fails unless imm more bytes fit */
	STEP_TARGET,		    /* and up: a target's own */
};

#define NO_OPERAND 0xff

struct step {
	struct step *next;
	const struct ir_ins *ir;
	s64 imm;
	/* What it destroys. For a call, once allocated: what it saves and restores around itself. */
	regset clobbers;
	u32 position;
	u32 arg_count;
	u32 root_count;
	u8 result_count;
	u8 op;
	u8 cond;
	u8 form; /* the target's */
	u8 tied; /* a mask of the operands whose register the result should take, and no other's */

	/* Its address, if it has one: operands[base] + (operands[index] << scale) + imm. */
	u8 base, index, scale, width;
	struct operand operands[]; /* its arguments, then its roots, then its results */
};

static inline struct operand *step_roots(const struct step *step)
{
	return (struct operand *)step->operands + step->arg_count;
}

static inline struct operand *step_results(const struct step *step)
{
	return step_roots(step) + step->root_count;
}

static inline bool step_is_call(const struct step *step)
{
	return step->op == IR_CALL || step->op == IR_CALL_CLOSURE || step->op == IR_CALL_C;
}

/* Which value each register holds. A live value that none holds is in its slot. */
struct assignment {
	regset held;
	regset dirty;		/* those whose value may not be in its slot as well */
	struct value *values[]; /* of @held, in order */
};

struct edge_move {
	struct operand to, from;
};

typedef VEC(struct value *) value_list;

/* A block. A loop is known by its header. */
struct node {
	struct ir_block *ir;
	bool cold;
	bool is_leaving; /* it is in a loop, but only through cold blocks could it go round again */
	bool calls;
	bool leads_to_script; /* it, or a block that it dominates, calls one */
	float frequency;      /* estimated runs for each call of the function */
	struct node *loop;
	u32 loop_end; /* of a header: the index after its loop's last block */
	struct step *first;
	value_list phis; /* of the entry: the parameters that come in registers */
	u32 from, to;	 /* positions */
	const struct value *live_out_mark;

	/* Allocation */
	u32 pressure[2]; /* the most integers and floats that are live at once */
	u32 entry_pressure[2];
	bool calls_often; /* of a header: most rounds call a script */
	const struct assignment *in, *out;
	VEC(struct edge_move) moves; /* done at once, before its jump */

	/* Layout */
	bool framed_in, framed_out;
	struct node *destination; /* where a jump to it really goes */
	bool repeats;		  /* it heads a loop whose way back is not cold */
	struct node *loop_bottom; /* if it is placed first in an innermost loop: the last placed */
	u32 label, end_label;
};

struct machine {
	struct arena *arena;
	const struct target *target;
	struct ir_function *fn;
	struct node *nodes; /* by their block's order */
	u32 node_count;
	bool has_loops;
	u32 *use_counts;       /* by instruction id */
	struct value **values; /* likewise; NULL where no step needs the value */
	value_list defined;    /* in order of position */
	struct value **constants;
	u32 constant_count, constant_capacity;
	VEC(const struct step *) hot_calls;
	regset clobbered; /* by steps other than calls */
	regset used;
	u32 frame_bytes;
	VEC(struct node *) layout;
};

#define for_each_node(node, m) \
	for (struct node *node = (m)->nodes; node < (m)->nodes + (m)->node_count; node++)
#define for_each_node_reverse(node, m)                         \
	for (struct node *node = (m)->nodes + (m)->node_count; \
	     node != (m)->nodes && (node--, true);)
#define for_each_step(step, node) for (struct step *step = (node)->first; step; step = step->next)

static inline struct node *node_of(const struct machine *m, const struct ir_block *block)
{
	return &m->nodes[block->order];
}

static inline struct node *node_succ(const struct machine *m, const struct node *node, u32 index)
{
	return node_of(m, node->ir->succs.items[index]);
}

static inline struct node *node_pred(const struct machine *m, const struct node *node, u32 index)
{
	return node_of(m, node->ir->preds.items[index]);
}

static inline bool node_is_merge(const struct node *node)
{
	return node->ir->preds.count > 1;
}

static inline bool node_in_loop(const struct node *node, const struct node *header)
{
	return node >= header && node->ir->order < header->loop_end;
}

/* Whether hot code that gets to @node is done with the loop. */
static inline bool node_is_past_loop(const struct node *node, const struct node *header)
{
	return !node_in_loop(node, header) || (node->loop == header && node->is_leaving);
}

static inline u32 loop_end_position(const struct machine *m, const struct node *header)
{
	return m->nodes[header->loop_end - 1].to;
}

static inline struct web *web_of(struct value *value)
{
	struct web *web = &value->own_web;

	while (web->merged_into)
		web = web->merged_into;
	return web;
}

static inline const struct convention *own_convention(const struct machine *m)
{
	return m->fn->is_entry ? &m->target->c : &m->target->script;
}

static inline const struct convention *call_convention(const struct machine *m,
						       const struct step *call)
{
	return call->op == IR_CALL_C ? &m->target->c : &m->target->script;
}

/* The arguments that a call passes: a catching call's last operand is not one. */
static inline u32 call_arg_count(const struct step *call)
{
	return call->arg_count - !!(call->ir->flags & IR_CATCHES);
}

/* Deals out a convention's registers, and then stack words. */
struct arg_cursor {
	u32 ints, floats, stack_words;
};

/* Returns NO_REG for an argument that goes in the stack word before @cursor->stack_words. */
static inline u8 next_arg(const struct convention *convention, struct arg_cursor *cursor,
			  bool is_float)
{
	if (is_float && cursor->floats < convention->float_count)
		return FIRST_FLOAT + cursor->floats++;
	if (!is_float && cursor->ints < convention->int_count)
		return convention->ints[cursor->ints++];
	cursor->stack_words++;
	return NO_REG;
}

static inline u8 result_reg(const struct convention *convention, u32 index, bool is_float)
{
	return is_float ? FIRST_FLOAT + index : convention->int_results[index];
}

/* The register in which @call leaves @value. */
static inline u8 call_result_reg(const struct machine *m, const struct step *call,
				 const struct value *value)
{
	u32 index = value->ir->op == IR_RESULT ? value->ir->imm : 0;

	return result_reg(call_convention(m, call), index, value->is_float);
}

static inline bool operand_is_float(const struct operand *operand)
{
	return operand->value && operand->value->is_float;
}

static inline bool ins_must_run(const struct ir_ins *ins)
{
	return ir_is(ins, IR_EFFECT | IR_FAILS | IR_ENDS) || (ins->flags & IR_ORDERED);
}

static inline u32 width_bytes(enum ir_width width)
{
	return width == IR_W64 ? 8 : 1 << (width - IR_U8) / 2;
}

/* These three are of a LOAD or a STORE. The index, if there is one, follows the base. */
static inline struct ir_ins **access_base(const struct ir_ins *access)
{
	return &access->args[access->op == IR_STORE];
}

static inline struct ir_ins *access_index(const struct ir_ins *access)
{
	return access->argc > 1U + (access->op == IR_STORE) ? access_base(access)[1] : NULL;
}

static inline u32 access_bytes(const struct ir_ins *access)
{
	enum ir_type type = access->op == IR_STORE ? access->args[0]->type : access->type;

	return type == IR_F32 ? 4 : type == IR_F64 ? 8 : width_bytes(access->width);
}

struct machine_pass {
	struct pass_info info;
	void (*run)(struct machine *m);
};

/* pipeline.c: the passes that still work on the IR. The table ends with a row that has no name. */
extern const struct machine_pass machine_passes[];

void machine_prepare(struct machine *m);
void machine_sink_to_cold(struct machine *m);
void machine_simplify_indexes(struct machine *m);
void machine_pair_loads(struct machine *m);
void machine_remove_unused(struct machine *m);
void machine_reassociate(struct machine *m);

/* The passes that make steps and work on them, in order. */
void machine_select(struct machine *m);
void machine_find_ranges(struct machine *m);
void machine_join_webs(struct machine *m);
void machine_allocate(struct machine *m);
void machine_resolve_edges(struct machine *m);
void machine_place_spills(struct machine *m);
void machine_lay_out(struct machine *m);

/* select.c: the one value for these bits. */
struct value *machine_constant(struct machine *m, enum ir_type type, s64 bits);

/* live.c: the first of @count ranges that ends after @position. */
u32 ranges_search(const struct range *ranges, u32 count, u32 position);
bool value_covers(const struct value *value, u32 position);

/* spill.c: links a move of @value in at *@link, and returns the link after it. */
struct step **insert_move(struct machine *m, struct step **link, struct value *value, u8 to,
			  u8 from);
/* Likewise to its slot, unless machine_place_spills() then finds a cheaper place than @node. */
struct step **insert_spill(struct machine *m, struct node *node, struct step **link,
			   struct value *value, u8 from);

/* NO_REG if it is not held. */
static inline u8 assigned_reg(const struct assignment *assignment, const struct value *value)
{
	u32 i = 0;

	for_each_reg(reg, assignment->held)
		if (assignment->values[i++] == value)
			return reg;
	return NO_REG;
}

static inline struct step *node_last(const struct node *node)
{
	struct step *step = node->first;

	while (step->next)
		step = step->next;
	return step;
}

#endif
