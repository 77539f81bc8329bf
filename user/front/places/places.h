/* SPDX-License-Identifier: MIT */
/* What the files behind resolve_places() share. Private to user/front/places. */
#ifndef KLO_FRONT_PLACES_H
#define KLO_FRONT_PLACES_H

#include "front/program.h"
#include "value/builtin.h"

/* Of clones that call clones. Past it, a call works on copies. */
#define DEEPEST_CALLS 8

struct resolver {
	struct program *program;
	struct routine *routine;
	u32 locks;	 /* that are known to be open around the node */
	bool in_try;	 /* an error here is caught before it ends the innermost of those */
	u32 clone_depth; /* of specialised callees */
	node_list lent;	 /* in one of those, the cells that its caller has lent it */
};

static inline struct builder builder_for(const struct resolver *resolver, const struct node *node)
{
	return (struct builder){ resolver->program, resolver->routine, node->position };
}

static inline bool is_cell(const struct node *node)
{
	return node->op == TREE_LOCAL && (node->variable->flags & TREE_CELL);
}

static inline bool is_on_cell(const struct node *operand)
{
	return operand->op == TREE_PLACE && is_cell(operand->operands[0]);
}

static inline struct span root_span(const struct node *root)
{
	return (struct span){ root->position, root->position + root->variable->name->length };
}

static inline bool reads_in_place(enum builtin builtin)
{
	switch (builtin) {
	case BUILTIN_LENGTH:
	case BUILTIN_STR_BYTE:
	case BUILTIN_ARRAY_CONTAINS:
	case BUILTIN_CONTAINER_HAS:
	case BUILTIN_CONTAINER_HAS_NOW:
	case BUILTIN_CONTAINER_FIRST_KEY:
	case BUILTIN_CONTAINER_LAST_KEY:
	case BUILTIN_CONTAINER_FLOOR_KEY:
	case BUILTIN_CONTAINER_CEILING_KEY:
		return true;
	default:
		return builtin_gets_entry(builtin);
	}
}

/* places.c */
struct node *resolve_node(struct resolver *resolver, struct node *node);
/* Turns a chain of fields, elements and entries into a PLACE with a step for each. */
struct node *flatten_place(struct resolver *resolver, struct node *chain);
/*
 * Resolves the operands of @node, whose places are flat. Those that must be simple and are not move
 * to temporaries in @before, and to keep the order so do those that come earlier. After them come the
 * statements that insert the defaults of `entry`, whose number it returns.
 */
u32 hoist_inputs(struct resolver *resolver, struct node *node, bool all_simple, node_list *before);
/* Whether two literals or variables are certain to be equal. */
bool is_same_value(const struct node *a, const struct node *b);
struct node *build_implicit_lock(struct resolver *resolver, struct node *root, struct node *body);
void report_needs_lock(struct resolver *resolver, const struct node *root, const char *what);

/* lend.c: for a call that has inout arguments, or that is made while cells are lent. */
struct node *resolve_lending_call(struct resolver *resolver, struct node *call);

/* judge.c. Whether it is an array or a map, or a struct with one not far down. */
bool holds_containers(const struct front_type *type);
/* The first field that makes a struct so. */
u32 container_field(const struct front_type *type);
/* Only before any routine is resolved. */
bool may_be_cloned(struct routine *routine);
/* Whether a clone of the callee could read operand @index where it lies. @depth counts callers. */
bool passes_in_place(const struct node *call, u32 index, u32 depth);

/* specialize.c. The first runs before any routine is resolved. */
void prepare_specializing(struct program *program);
/*
 * A call that changes @cells in place, and does what @call does. That is resolved but for its
 * places on them. NULL if the callee had better work on copies.
 */
struct node *specialize_call(struct resolver *resolver, struct node *call, const node_list *cells);
/* For an unresolved call: one that reads locked cells in place, or NULL. */
struct node *specialize_reader(struct resolver *resolver, struct node *call);

#endif
