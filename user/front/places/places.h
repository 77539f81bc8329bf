/* SPDX-License-Identifier: MIT */
/* What the files behind resolve_places() share. Private to user/front/places. */
#ifndef KLO_FRONT_PLACES_H
#define KLO_FRONT_PLACES_H

#include "front/program.h"

struct resolver {
	struct program *program;
	struct routine *routine;
	u32 locks; /* that are known to be open around the node */
};

static inline struct builder builder_for(const struct resolver *resolver, const struct node *node)
{
	return (struct builder){ resolver->program, resolver->routine, node->position };
}

/* Does it read a cell? With the type of the cell, it stands for the cell itself. */
static inline bool is_cell(const struct node *node)
{
	return node->op == TREE_LOCAL && (node->variable->flags & TREE_CELL) &&
	       node->type->form != TYPE_CELL;
}

static inline bool is_on_cell(const struct node *operand)
{
	return operand->op == TREE_PLACE && is_cell(operand->operands[0]);
}

static inline struct span root_span(const struct node *root)
{
	return (struct span){ root->position, root->position + root->variable->name->length };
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

/* lend.c. For a call that has inout arguments. */
struct node *resolve_lending_call(struct resolver *resolver, struct node *call);

#endif
