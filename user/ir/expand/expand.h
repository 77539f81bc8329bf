/* SPDX-License-Identifier: MIT */
/*
 * The last pass: each operation of value_op_list.h becomes those of op_list.h. What is done in line
 * mirrors the inline functions of heap/, sync/ and value/, and every slow path is theirs.
 *
 * Private to user/ir.
 */
#ifndef KLO_IR_EXPAND_EXPAND_H
#define KLO_IR_EXPAND_EXPAND_H

#include "ir/shape.h"
#include "sync/task.h"

bool ir_expand(struct ir_function *fn);

/* The rest is private to this folder. */
struct expansion {
	struct ir_builder b;
	struct ir_ins *ins;	       /* the one being expanded, which is in no block */
	struct ir_ins *roomy, *length; /* the last array that was given room, and its length */
};

/* A cold detour: the fast path leaves for @slow, and both go on at @join. */
struct detour {
	struct ir_block *slow;
	struct ir_join join;
};

#define TASK_FIELD(field) offsetof(struct sync_task, field)
#define BIN_FIELD(words, field) (TASK_FIELD(base.bins[0].field) + (words) * sizeof(struct bin))

static inline struct ir_ins *task_load(struct expansion *x, enum ir_width width, s64 offset)
{
	return ir_load(&x->b, IR_INT, width, x->b.fn->task, offset);
}

static inline struct ir_ins *task_store(struct expansion *x, enum ir_width width, s64 offset,
					struct ir_ins *value)
{
	return ir_store(&x->b, width, x->b.fn->task, offset, value);
}

static inline struct ir_ins *load_count(struct expansion *x, struct ir_ins *object)
{
	return ir_load(&x->b, IR_INT, IR_S32, object, COUNT_OFFSET);
}

static inline struct ir_ins *ordered(struct ir_ins *access)
{
	access->flags |= IR_ORDERED;
	return access;
}

/* expand.c */
/* Goes on where @a @cond @b holds, and takes the detour where it does not. */
void fast_if(struct expansion *x, struct detour *detour, enum ir_cond cond, struct ir_ins *a,
	     struct ir_ins *b);
/* Each takes its path's value, or NULL. The first goes on in the slow path, the second after both. */
void begin_slow_path(struct expansion *x, struct detour *detour, struct ir_ins *value);
struct ir_ins *end_slow_path(struct expansion *x, struct detour *detour, struct ir_ins *value);
/* Each passes the task first. The first neither fails nor collects; the others raise on a failure. */
void call_c(struct expansion *x, const void *function, u32 argc, struct ir_ins *const *args);
struct ir_ins *call_for_pointer(struct expansion *x, const void *function, u32 argc,
				struct ir_ins *const *args);
void call_for_status(struct expansion *x, const void *function, u32 argc,
		     struct ir_ins *const *args);
/* The parts of a call that returns as a built-in does. The status follows result 0, and raises. */
struct ir_ins *emit_c_call(struct expansion *x, const void *function, u32 argc,
			   struct ir_ins *const *args);
struct ir_ins *take_status(struct expansion *x, struct ir_ins *call);
/* Makes the instruction's own results stand for @results. */
void replace_results(struct expansion *x, struct ir_ins *const *results);
/* The address of the slot that the instruction names through @base. */
struct ir_ins *slot_address(struct expansion *x, struct ir_ins *base);

/* object.c: each gives the instruction's value, if it has one. */
struct ir_ins *expand_new(struct expansion *x);
struct ir_ins *expand_inside(struct expansion *x);
struct ir_ins *expand_read(struct expansion *x);
struct ir_ins *expand_change(struct expansion *x);

/* count.c */
void expand_retain(struct expansion *x, struct ir_ins *object, bool nullable);
void expand_release(struct expansion *x, struct ir_ins *object, bool nullable);

/* A record, a closure or a cell of a known layout, whose share is likely to be the last. */
struct dying_object {
	const struct klo_type *type;
	u32 variant;
	u32 moved; /* a bit for each member that is to have a share of its own */
	bool is_all_but_sure;
};

/* @object may be null if the instruction has IR_NULLABLE. */
void expand_free(struct expansion *x, struct ir_ins *object, const struct dying_object *dying);

/* read.c */
void expand_cell_read(struct expansion *x);

/* A read with no lock, in line; see sync/read.h. Anything unusual takes the detour. */
struct peek {
	struct detour detour;
	struct ir_ins *cell, *version;
};

void peek_holds(struct expansion *x, struct peek *peek);
void peek_follow(struct expansion *x, struct peek *peek, struct ir_ins *address);

/* map.c */
/* The address of a scalar key's value. A missing key goes on at @missing. */
struct ir_ins *expand_peek_entry(struct expansion *x, struct peek *peek, struct ir_ins *map,
				 struct ir_ins *key, struct ir_block *missing);
struct ir_ins *expand_find(struct expansion *x, struct ir_ins *container, struct ir_ins *key);
struct ir_ins *expand_open_entry(struct expansion *x);

/* string.c */
/* SUPPORT_SAME_BYTES without a call, or NULL. */
struct ir_ins *expand_same_bytes(struct expansion *x, struct ir_ins *string, struct ir_ins *other);
/* The fast path of a SLOT_CHANGE that appends a string or a character. */
void expand_append(struct expansion *x, struct detour *detour);

/* lock.c */
struct ir_ins *expand_cell_or_mirror(struct expansion *x, struct ir_ins *cell);
void expand_cell_test(struct expansion *x);
struct ir_ins *expand_lock(struct expansion *x);
/* cell_will_change(), if the instruction's slot is the value of the held @cell. */
void expand_will_change(struct expansion *x, struct ir_ins *cell);
/* The enum place_mode of a slot that is reached through the held @cell. */
struct ir_ins *held_mode(struct expansion *x, struct ir_ins *cell);
/* The count of an object that is unique under the held @cell. */
struct ir_ins *held_unique_count(struct expansion *x, struct ir_ins *cell);
/* @word is NULL for a touch. Takes the detour if the log is full. */
void push_undo(struct expansion *x, struct detour *full, struct ir_ins *object,
	       struct ir_ins *word);

#endif
