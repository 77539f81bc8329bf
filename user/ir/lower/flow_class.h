/* SPDX-License-Identifier: MIT */
/* What flow.c finds, and flow_spread.c follows through. Private to user/ir/lower. */
#ifndef KLO_IR_LOWER_FLOW_CLASS_H
#define KLO_IR_LOWER_FLOW_CLASS_H

#include "base/vec.h"
#include "ir/lower/flow.h"

/* A class's parts are a list, and also a tree that branches on the bits of their keys' hashes. */
struct part {
	struct part *next, *branches[2];
	struct flow_class *class;
	u64 key;
};

typedef VEC(struct flow_class *) class_list;

struct flow_class {
	struct flow_class *parent; /* NULL for the one that stands for the class */
	struct part *parts, *root;
	/* The classes and the parts that have gone into it. */
	u32 size;
	u32 first_function, last_function; /* each plus 1 */
	class_list callers;
	bool escapes;
	bool is_called_in_block;
	u8 family; /* of cells, as is the next */
	bool holds_reference;
	u16 written; /* the ir_family_bit() of each cell that its functions may change */
};

struct function_flow {
	struct flow_class *class;
	class_list callees, written;
	u32 next; /* in its class, plus 1 */
	bool is_in_block;
};

struct flow {
	struct arena *arena;
	const struct tree *tree;
	const struct klo_type *const *types;
	struct flow_class **variables;
	struct flow_class **calls; /* by node */
	struct function_flow *functions;
	class_list merging, escaping, called_in_block;

	/* Where the walk is. */
	u32 function;
	u32 lock_depth;
};

static inline struct flow_class *find(struct flow_class *class)
{
	while (class->parent)
		class = class->parent;
	return class;
}

static inline struct flow_class *let_escape(struct flow *flow, struct flow_class *class)
{
	if (class)
		vec_push(flow->arena, &flow->escaping, class);
	return class;
}

/* Each finishes what the walk has queued. No class is merged after the second. */
void flow_spread_escapes(struct flow *flow);
void flow_spread_writes(struct flow *flow);

#endif
