/* SPDX-License-Identifier: MIT */
/*
 * The SSA form between checked syntax and machine code.
 *
 * Lowering makes it with the operations of value_op_list.h, which treat objects as values and keep
 * no counts. The last passes add the counts and expand those operations, so that a back end sees
 * only op_list.h. All of a function lives in one arena.
 */
#ifndef KLO_IR_IR_H
#define KLO_IR_IR_H

#include <stdio.h>

#include "base/vec.h"

#define IR_MAX_RESULTS 4
/* Cells of different families are different cells. Those that may be shared are of family 0. */
#define IR_CELL_FAMILIES 8

enum ir_type {
	IR_VOID,
	IR_INT,
	IR_REF, /* an object or 0; to a back end, an integer */
	IR_F64,
	IR_F32,
};

enum ir_op {
#define OP(name, operands, traits) IR_##name,
#include "ir/op_list.h"
	IR_MACHINE_OPS,
#include "ir/value_op_list.h"
#undef OP
	IR_OPS,
};

enum ir_trait {
	IR_PURE = 1 << 0,   /* the same operands give the same outcome */
	IR_PINNED = 1 << 1, /* has no effect, but is valid only where it stands */
	IR_FAILS = 1 << 2,  /* may unwind, so it has a site and roots */
	IR_EFFECT = 1 << 3,
	IR_CALLS = 1 << 4,
	IR_ENDS = 1 << 5,
	IR_COMMUTES = 1 << 6,
	IR_OF_TYPE = 1 << 7,	 /* names a type */
	IR_OF_FUNCTION = 1 << 8, /* names a function */
	IR_CLOBBERS = 1 << 9,	 /* may replace what a slot holds, or change it in place */
	IR_MACHINE = 1 << 10,	 /* is in op_list.h, so a back end takes it as it is */
	IR_FREE = 1 << 11,	 /* adds nothing to a body's weight */
	IR_UNIFORM = 1 << 12,	 /* its operands have the type of its result */
	IR_TESTS = 1 << 13,	 /* compares its first two operands by its cond */
	IR_DIVIDES = 1 << 14,	 /* an integer quotient or remainder */
	IR_BITWISE = 1 << 15,
	IR_SHIFTS = 1 << 16,
	IR_CHECKS_SIGNED = 1 << 17, /* arithmetic that fails on overflow; see ir_unchecked() */
	IR_CHECKS_UNSIGNED = 1 << 18,
	IR_ALLOCATES = 1 << 19, /* makes an object, which takes the shares of its operands */
	/* These four do not let the object or the cell that is operand 0 escape. */
	IR_READS = 1 << 20,    /* part of the value that is operand 0 */
	IR_IN_PLACE = 1 << 21, /* is part of a change to the value that is operand 0 */
	IR_ON_SLOT = 1 << 22,  /* uses the slot at operand 0 + imm */
	IR_ON_LOCK = 1 << 23,  /* takes, leaves or works under a cell's lock */
};

/* Floats use the signed ones, as C does: with a NaN, only IR_NE holds. */
enum ir_cond {
	IR_EQ,
	IR_NE,
	IR_LT,
	IR_GE,
	IR_GT,
	IR_LE,
	IR_ULT,
	IR_UGE,
	IR_UGT,
	IR_ULE
};

/* An access of a float is as wide as its type. */
enum ir_width {
	IR_W64,
	IR_U8,
	IR_S8,
	IR_U16,
	IR_S16,
	IR_U32,
	IR_S32
};

enum ir_failure {
	IR_FAIL_PENDING, /* the task's error is already set */
	IR_FAIL_OVERFLOW,
	IR_FAIL_DIVIDE,
	IR_FAIL_SHIFT,
	IR_FAIL_NULL,
	IR_FAIL_CAST,  /* the first operand is the value, or a float's bits as an f64; see below */
	IR_FAIL_INDEX, /* the check's operands are the index and the length */
};

/* The imm of a check is its failure in the low byte. That of a cast has the two kinds above it. */
static inline u32 ir_cast_failure(u8 from, u8 to)
{
	return IR_FAIL_CAST | from << 8 | to << 16;
}

/* Whether the error's message needs the check's operands. */
static inline bool ir_failure_has_operands(s64 failure)
{
	return (u8)failure == IR_FAIL_CAST || (u8)failure == IR_FAIL_INDEX;
}

enum ir_flag {
	/* LOAD acquires, STORE releases. Without it they are relaxed, and never torn. */
	IR_ORDERED = 1 << 0,
	/*
	 * CALL: an error stops here. The last operand is not passed: it is the depth to which lock
	 * blocks are undone. The callee has no result, and result 0 is 1 after an error, else 0.
	 */
	IR_CATCHES = 1 << 1,
	/* CONST: an address, which a dump need not show as a number. */
	IR_ADDRESS = 1 << 2,
	/*
	 * CALL_CLOSURE: the callee takes the closure's share, which to a back end is its only one.
	 * PARAM: the caller hands its share over. UNIQUE: it is so already. RELEASE: it is all but
	 * sure to be the last.
	 */
	IR_OWNED = 1 << 3,
	/* The rest is not for back ends. */
	IR_NULLABLE = 1 << 4, /* a reference, or the one in a slot, that may be 0 */
	IR_RESIZES =
		1 << 5, /* UNIQUE: makes room for one more element. CHANGED: the length changed. */
	IR_IN_CELL = 1 << 6, /* the slot is a cell's value */
	IR_INTERIOR =
		1 << 7, /* the slot is inside a change's bracket, where nothing else reaches it */
	IR_HAS_INOUT =
		1
		<< 8, /* a call that is given a slot's address, the end of its bracket, or a logged
			    * operation through such an address */
	IR_LENDS = 1 << 9, /* SLOT_INIT: only lends a promoted variable to the call that follows */
	IR_BORROWS =
		IR_LENDS,     /* PHI: holds no share, and may be a second name for an owned value */
	IR_WRITES = 1 << 10,  /* CELL_ENTER, HELD_UNIQUE: a store into that very object follows */
	IR_STAYS = IR_WRITES, /* a call that is neither made direct nor inlined */
	IR_GUARDED = 1 << 11, /* BLOCK_BEGIN: reached only when its cell is not plain */
	IR_VARIABLE =
		1 << 12, /* FRAME: holds a variable, and only slot operations and calls use it */
	IR_IN_RECORD = IR_VARIABLE, /* the slot is a field */
	IR_COUNTED = 1 << 13,  /* FRAME: that variable is a reference. A store: of a reference. */
	IR_REENTERS = 1 << 14, /* BUILTIN: it may run scripts or share cells */
	IR_RESOLVED = 1 << 15, /* CALL_BODY: of a closure whose captures are in sight */
};

/*
 * The references that a frame owns while an instruction runs: the collector keeps them, and an
 * error releases them. Each counts as a use that lasts through the instruction. An IR_FRAME stands
 * for the reference in its first word. One may be 0, and one that is listed twice has two shares.
 */
struct ir_roots {
	u32 count;
	struct ir_ins *values[];
};

struct ir_ins {
	u8 op;
	u8 type;
	u8 cond;
	u8 width;
	union {
		struct {
			u8 scale;
			u8 family; /* of the cell, with IR_IN_CELL; see IR_CELL_FAMILIES */
		};
		u16 spared; /* of a script's call: the ir_family_bit() of the cells that it leaves alone */
	};
	u16 flags;
	u32 id;	  /* below ir_function.value_count, for side tables */
	u32 site; /* where it came from, for traces */
	u32 argc;
	struct ir_ins **args;
	s64 imm;
	/* As the traits say. */
	union {
		const struct klo_type *type;
		const struct function *function;
	} of;
	const struct closure_pattern *pattern; /* of a closure, where it is known */
	const struct ir_roots *roots;
	struct ir_block *block;
	struct ir_ins *prev, *next;
	struct ir_ins *replacement; /* until ir_resolve() */
};

typedef VEC(struct ir_block *) ir_blocks;
typedef VEC(struct ir_ins *) ir_values;

struct ir_block {
	u32 id;	       /* below ir_function.block_count, for side tables */
	bool cold;     /* seldom runs: placed last, and nothing else pays for its calls */
	u16 max_trips; /* of a loop's header, if the range pass has found them to be few; or 0 */
	struct ir_ins *first, *last;
	ir_blocks preds, succs; /* no two edges join the same pair of blocks */
	u32 order;		/* its index in ir_function.blocks */

	/* Set by ir_analyze() */
	struct ir_block *idom;
	u32 dom_first, dom_last; /* the numbers of its subtree in the dominator tree */
	struct ir_block *loop; /* the header of the innermost loop that it is in: a header's own */
	struct ir_block *outer_loop; /* of a header */
	u32 loop_depth;
};

/* A place in the source, and the call that it was inlined into. Site 0 is nowhere. */
struct ir_site {
	const struct function *function;
	u32 position;
	u32 caller;
};

struct klo_task;

/* A loop asks in this round, and then at this interval, which is a power of two. */
#define OSR_FIRST_ROUND 256
#define OSR_INTERVAL 4096

/* On-stack replacement: a running loop asks for its copy, to which it would leave its last rounds. */
struct osr_request {
	const struct function *function;
	u64 body;
	u64 position;
	s64 expected_rounds;
	u64 operands[];
};

/* Gives the copy's index in the code table, or 0 to go on without it. It never collects. */
typedef u32 osr_fn(struct klo_task *task, const struct osr_request *request);

struct ir_function {
	struct arena *arena;
	const char *name;
	/*
	 * The entry first. After ir_analyze(): the reachable blocks, in a reverse postorder in
	 * which each loop is contiguous. Every loop has one way in.
	 */
	ir_blocks blocks;
	u32 block_count;
	u32 value_count;
	VEC(u8) params; /* their types */
	VEC(u8) results;
	const struct klo_type
		*parted_result; /* its type, if opt/scalar/result.c is to return it in parts */
	bool calls_take_parts;	/* that pass has run, so each call expects one form of result */
	VEC(struct ir_site) sites;
	struct ir_ins *task;
	/* The task that compiles it to run, with which constant objects can be read; or NULL. */
	struct klo_task *compiler;
	const struct module *module; /* whose bodies it calls, once it is in the run */
	/* Called from C, with the task before its parameters. Only its calls may fail, and all catch. */
	bool is_entry;
	u32 frozen_classes; /* of slots, which stay as they are now until this code's one run ends */
	osr_fn *request_osr; /* NULL if its loops are never replaced */
	s64 growth_budget;   /* the weight that inlining and unrolling may still add */
	const char *problem; /* what the verifier found after a pass; no further pass then runs */
};

struct ir_op_info {
	const char *name;
	s8 operands; /* -1: any number */
	u32 traits;
};

extern const struct ir_op_info ir_ops[IR_OPS];

static inline bool ir_is(const struct ir_ins *ins, u32 traits)
{
	return ir_ops[ins->op].traits & traits;
}

static inline bool ir_is_float(enum ir_type type)
{
	return type == IR_F64 || type == IR_F32;
}

static inline bool ir_is_const(const struct ir_ins *value, s64 bits)
{
	return value->op == IR_CONST && value->imm == bits;
}

/* Constants are made anew for each use, so two of them can be one value. */
static inline bool ir_same(const struct ir_ins *a, const struct ir_ins *b)
{
	return a == b || (a->op == IR_CONST && ir_is_const(b, a->imm));
}

/* The checked form of ADD, SUB or MUL; and the other way round. */
enum ir_op ir_checked(enum ir_op op, bool is_signed);
enum ir_op ir_unchecked(enum ir_op op);

/* Cells that hold numbers and cells that hold references have families of their own. */
static inline u16 ir_family_bit(u8 family, bool of_references)
{
	return BIT(of_references * IR_CELL_FAMILIES + family);
}

/* The imm of a FIELD, which reads the ir_leaf() of this number. */
static inline s64 ir_field_key(u32 variant, u32 field)
{
	return (s64)variant << 32 | field;
}

/* The imm of a CELL_READ. */
static inline s64 ir_read_key(u32 query, u32 steps)
{
	return (s64)query << 32 | steps;
}

/*
 * The low half of a CALL_CLOSURE's imm starts a list through ir_body.next_callee. With this, the
 * closure is sure to be of a function on it.
 */
#define IR_NO_OTHER_CALLEE BIT(32)
/* The likely ones have been tested for already. */
#define IR_WAS_DEVIRTUALISED BIT(33)

#define IR_MOVABLE_MEMBERS 16

/* In the imm of a RELEASE. */
static inline s64 ir_moved_bit(u32 member)
{
	return (s64)1 << (32 + member);
}

/* The ways in which one operand can stand to the other. */
enum ir_outcome {
	IR_LESS = 1 << 0,
	IR_EQUAL = 1 << 1,
	IR_GREATER = 1 << 2,
};

struct ir_cond_info {
	const char *name;
	u8 outcomes; /* for which it holds */
	u8 negated, swapped, as_signed, as_unsigned;
};

extern const struct ir_cond_info ir_conds[];

/* Exact for integers only. */
static inline enum ir_cond ir_cond_negated(enum ir_cond cond)
{
	return ir_conds[cond].negated;
}

/* The same test with the operands exchanged. */
static inline enum ir_cond ir_cond_swapped(enum ir_cond cond)
{
	return ir_conds[cond].swapped;
}

/* Every condition is just one of these three. */
static inline bool ir_cond_is_equality(enum ir_cond cond)
{
	return cond == IR_EQ || cond == IR_NE;
}

static inline bool ir_cond_is_signed(enum ir_cond cond)
{
	return ir_conds[cond].as_unsigned != cond;
}

static inline bool ir_cond_is_unsigned(enum ir_cond cond)
{
	return ir_conds[cond].as_signed != cond;
}

static inline struct ir_block *ir_next_block(const struct ir_function *fn,
					     const struct ir_block *block)
{
	return block->order + 1 < fn->blocks.count ? fn->blocks.items[block->order + 1] : NULL;
}

/* Blocks that the body adds are visited too. */
#define ir_for_each_block(block, fn)                                \
	for (struct ir_block *block = (fn)->blocks.items[0]; block; \
	     block = ir_next_block(fn, block))
#define ir_for_each_ins(ins, block) for (struct ir_ins *ins = (block)->first; ins; ins = ins->next)
#define ir_for_each_ins_reverse(ins, block) \
	for (struct ir_ins *ins = (block)->last; ins; ins = ins->prev)
/* The body may remove @ins. */
#define ir_for_each_ins_safe(ins, block)                                                    \
	for (struct ir_ins *ins = (block)->first, *_next; ins && (_next = ins->next, true); \
	     ins = _next)
#define ir_for_each_phi(phi, block) \
	for (struct ir_ins *phi = (block)->first; phi && phi->op == IR_PHI; phi = phi->next)

/* ir.c: instructions */
struct ir_function *ir_function_new(struct arena *arena, const char *name);
/* In no block yet. @args may be NULL, to be filled in later. */
struct ir_ins *ir_ins_new(struct ir_function *fn, enum ir_op op, enum ir_type type, u32 argc,
			  struct ir_ins *const *args);
/* With the same operands, in no block. */
struct ir_ins *ir_ins_copy(struct ir_function *fn, const struct ir_ins *ins);
struct ir_ins *ir_const(struct ir_function *fn, enum ir_type type, s64 bits);
struct ir_ins *ir_frame(struct ir_function *fn, u32 bytes);
/* At the end of @block if @before is NULL. */
struct ir_ins *ir_insert(struct ir_block *block, struct ir_ins *before, struct ir_ins *ins);
void ir_remove(struct ir_ins *ins);
/* Removes @ins. Its uses become uses of @value by the next ir_resolve(). */
void ir_replace(struct ir_ins *ins, struct ir_ins *value);
void ir_resolve(struct ir_function *fn);
/* Instructions share their roots. This gives @ins a list of its own to change, or NULL for none. */
struct ir_roots *ir_own_roots(struct ir_function *fn, struct ir_ins *ins);
void ir_add_arg(struct ir_function *fn, struct ir_ins *ins, struct ir_ins *arg);
/* The first instruction that is no phi or parameter. */
struct ir_ins *ir_block_body(const struct ir_block *block);
/* How often each value is an operand or a root, by id. */
u32 *ir_count_uses(struct ir_function *fn);

static inline struct ir_ins *ir_resolved(struct ir_ins *value)
{
	while (value->replacement)
		value = value->replacement;
	return value;
}

static inline void ir_resolve_args(struct ir_ins *ins)
{
	for (u32 i = 0; i < ins->argc; i++)
		ins->args[i] = ir_resolved(ins->args[i]);
}

/* cfg.c: blocks and edges */
struct ir_block *ir_block_new(struct ir_function *fn);
void ir_add_edge(struct ir_function *fn, struct ir_block *from, struct ir_block *to);
/* With its operand of each phi. The last predecessor takes its place. */
void ir_remove_edge(struct ir_block *from, struct ir_block *to);
u32 ir_pred_index(const struct ir_block *block, const struct ir_block *pred);
/* Puts a block that only jumps on the edge to successor @index, and returns it. */
struct ir_block *ir_split_edge(struct ir_function *fn, struct ir_block *from, u32 index);
/* Moves @ins, what follows it and the successors to a new block. The old one is left open. */
struct ir_block *ir_split_block(struct ir_function *fn, struct ir_ins *ins);
/* Every edge from a block with several successors to one with several predecessors. */
void ir_split_critical_edges(struct ir_function *fn);

/* analyze.c: drops unreachable blocks, orders the rest, and finds dominators and loops. */
void ir_analyze(struct ir_function *fn);
/* The blocks in a preorder of the dominator tree, in which only back edges go backwards. */
struct ir_block **ir_dominator_order(struct ir_function *fn);

static inline bool ir_dominates(const struct ir_block *a, const struct ir_block *b)
{
	return a->dom_first <= b->dom_first && b->dom_first <= a->dom_last;
}

static inline bool ir_in_loop(const struct ir_block *block, const struct ir_block *header)
{
	const struct ir_block *loop = block->loop;

	while (loop && loop != header)
		loop = loop->outer_loop;
	return loop;
}

/* ssa.c: replaces VAR_GET and VAR_SET, of variables below @count, with values and phis. */
void ir_build_ssa(struct ir_function *fn, u32 count);
/* Its one operand besides itself, or else the phi. */
struct ir_ins *ir_fold_phi(struct ir_ins *phi);
/* Replaces the phis that have just one, in one sweep. True if there were any. */
bool ir_fold_phis(struct ir_function *fn);

/* print.c */
void ir_print(const struct ir_function *fn, FILE *out);

/* verify.c: what is wrong with @fn, or NULL. It runs ir_analyze(). */
const char *ir_verify(struct ir_function *fn);

#endif
