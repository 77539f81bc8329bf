// SPDX-License-Identifier: MIT
/* Resolves `inout` arguments: they may not overlap, and a cell is lent only under a lock. */
#include "front/places/places.h"

static bool share_root(const struct node *a, const struct node *b)
{
	return a->op == TREE_PLACE && b->op == TREE_PLACE &&
	       a->operands[0]->variable == b->operands[0]->variable;
}

/* For two places with one root. Adds a check to @before if only the indices can tell. */
static void forbid_overlap(struct resolver *resolver, struct node *a, struct node *b,
			   node_list *before)
{
	static const char message[] = "two `inout` arguments overlap";
	struct compiler *compiler = resolver->program->compiler;
	struct builder builder = builder_for(resolver, b);
	node_list same = { 0 };

	for (u32 i = 1; i < min(a->count, b->count); i++) {
		struct node *x = a->operands[i], *y = b->operands[i];

		if (x->op == TREE_STEP_FIELD) {
			if (x->index != y->index)
				return;
		} else if (!is_same_value(x->operands[0], y->operands[0])) {
			/* Two decimals that are spelt differently may be one key. */
			if (is_literal(x->operands[0]) && is_literal(y->operands[0]) &&
			    x->operands[0]->op != TREE_DECIMAL)
				return;
			nodes_append(
				builder, &same,
				build_compare(builder, TREE_EQUAL, x->operands[0], y->operands[0]));
		}
	}
	if (same.count) {
		nodes_append(
			builder, before,
			build_assertion(builder, build_logic(builder, TREE_AND, &same), false,
					build_string(builder, intern_string(compiler, message))));
		return;
	}
	report_at(compiler, root_span(b->operands[0]), "%s", message);
	report_help(compiler, "pass a copy of one, and assign it back after the call");
	report_note(compiler, root_span(a->operands[0]), "the other is here");
}

static void forbid_overlaps(struct resolver *resolver, struct node *call, node_list *before)
{
	for (u32 i = 0; i < call->count; i++)
		for (u32 j = 0; j < i; j++)
			if (share_root(call->operands[j], call->operands[i]))
				forbid_overlap(resolver, call->operands[j], call->operands[i],
					       before);
}

static void add_distinct(struct builder builder, node_list *cells, struct node *root)
{
	vec_for_each(cell, cells)
		if ((*cell)->variable == root->variable)
			return;
	nodes_append(builder, cells, root);
}

/* Two `shared var`s with one name are. To lend that cell twice raises `in_lock`. */
static bool may_be_one_cell(const node_list *cells)
{
	u32 named = 0;

	vec_for_each(cell, cells)
		named += !!((*cell)->variable->flags & TREE_NAMED);
	return named > 1;
}

/* A leaf can neither reach a cell by another way, nor begin a block that would undo its changes. */
static struct node *guard_call(struct builder builder, struct node *call, node_list *cells)
{
	if (call->op == TREE_CALL && call->routine->is_leaf && !may_be_one_cell(cells))
		return call;
	nodes_append(builder, cells, call);
	return build_list(builder, TREE_LEND, call->type, cells->items, cells->count);
}

/* `xs.sort_by(less)` is a changing statement like any other, so it takes the lock itself. */
static bool is_changing_method(const struct node *call)
{
	return call->op == TREE_CALL && (call->routine->flags & TREE_HIDDEN);
}

static struct node *lend_cells(struct resolver *resolver, struct node *call, node_list *cells)
{
	struct builder builder = builder_for(resolver, call);

	vec_for_each(cell, cells) {
		struct node *root = *cell;

		if (resolver->locks || !root->variable->is_captured)
			continue;
		if (!is_changing_method(call))
			report_needs_lock(resolver, root, "passing it as `inout`");
		return build_implicit_lock(resolver, root, guard_call(builder, call, cells));
	}
	return guard_call(builder, call, cells);
}

struct node *resolve_lending_call(struct resolver *resolver, struct node *call)
{
	struct builder builder = builder_for(resolver, call);
	node_list before = { 0 }, cells = { 0 };
	bool may_overlap = false;

	for (u32 i = 0; i < call->count; i++) {
		if (call->operands[i]->op != TREE_PLACE)
			continue;
		call->operands[i] = flatten_place(resolver, call->operands[i]->operands[0]);
		if (is_on_cell(call->operands[i]))
			add_distinct(builder, &cells, call->operands[i]->operands[0]);
		for (u32 j = 0; j < i; j++)
			may_overlap |= share_root(call->operands[j], call->operands[i]);
	}
	hoist_inputs(resolver, call, cells.count || may_overlap, &before);
	if (may_overlap)
		forbid_overlaps(resolver, call, &before);
	return build_sequence(builder, &before,
			      cells.count ? lend_cells(resolver, call, &cells) : call);
}
