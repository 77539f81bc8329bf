// SPDX-License-Identifier: MIT
/*
 * Gives places their final form, and applies the rules for captured variables.
 *
 * A node that acts on a cell is atomic by itself, so whatever it needs is first computed into
 * temporaries. A statement that reads the cell as well goes under a lock of its own.
 */
#include "front/program.h"
#include "value/builtin.h"

struct resolver {
	struct program *program;
	struct routine *routine;
	u32 locks; /* that are open around the node, in this routine */
};

/* What an expression does. Making a closure does nothing. */
struct effects {
	const struct variable *variable;
	bool mentions_variable;
	bool calls_program;
	bool can_meet_others; /* it uses a cell, or a built-in that other tasks may notice */
};

/* The operands of one node, and the indices of its places, in the order of evaluation. */
struct input {
	struct node **slot;
	bool must_be_simple;
};

typedef VEC(struct input) input_list;

static struct node *resolve(struct resolver *resolver, struct node *node);

static struct builder builder_for(const struct resolver *resolver, const struct node *node)
{
	return (struct builder){ resolver->program, resolver->routine, node->position };
}

static bool is_cell(const struct node *node)
{
	return node->op == TREE_LOCAL && (node->variable->flags & TREE_CELL);
}

static bool is_simple(const struct resolver *resolver, const struct node *node)
{
	return is_literal(node) ||
	       (node->op == TREE_LOCAL && node->variable->self_of != resolver->routine);
}

static struct span root_span(const struct node *root)
{
	return (struct span){ root->position, root->position + root->variable->name->length };
}

static void find_effects(const struct node *node, struct effects *effects)
{
	if (node->op == TREE_LOCAL) {
		effects->mentions_variable |= node->variable == effects->variable;
		effects->can_meet_others |= is_cell(node);
	} else if (node->op == TREE_BUILTIN) {
		effects->can_meet_others |= node->sub >= BUILTIN_CHAN_NEW;
	} else if (node->op == TREE_CALL_EXTERN) {
		effects->can_meet_others = true;
	} else if (node->op == TREE_CALL_CLOSURE ||
		   (node->op == TREE_CALL && !node->routine->is_constant)) {
		effects->calls_program = true;
	}
	for (u32 i = 0; i < node->count; i++)
		find_effects(node->operands[i], effects);
}

/* Those of all that a changing statement evaluates, which leaves out the root of its place. */
static struct effects statement_effects(struct node *node)
{
	struct node *step = node->operands[0]->operands[0];
	struct effects effects = { .variable = chain_root(step)->variable };

	for (; is_step(step); step = step->operands[0])
		if (step->op != TREE_FIELD)
			find_effects(step->operands[1], &effects);
	for (u32 i = 1; i < node->count; i++)
		find_effects(node->operands[i], &effects);
	return effects;
}

/* Turns a chain of fields, elements and entries into a PLACE with a step for each. */
static struct node *flatten(struct resolver *resolver, struct node *chain)
{
	struct node **parts, *link;
	u32 count = 1, i;

	for (link = chain; is_step(link); link = link->operands[0])
		count++;
	parts = arena_array(&resolver->program->compiler->arena, struct node *, count);
	parts[0] = link;
	for (link = chain, i = count; --i; link = link->operands[0]) {
		struct builder builder = builder_for(resolver, link);

		if (link->op == TREE_FIELD)
			parts[i] = with_index(build_leaf(builder, TREE_STEP_FIELD, link->type),
					      link->index);
		else
			parts[i] = build(builder,
					 link->op == TREE_ELEMENT ? TREE_STEP_ELEMENT :
								    TREE_STEP_ENTRY,
					 link->type, link->operands[1]);
	}
	return build_list(builder_for(resolver, chain), TREE_PLACE, chain->type, parts, count);
}

static void add_input(struct resolver *resolver, input_list *inputs, struct node **slot,
		      bool must_be_simple)
{
	*slot = resolve(resolver, *slot);
	vec_push(&resolver->program->compiler->arena, inputs,
		 (struct input){ slot, must_be_simple });
}

/*
 * Resolves the operands of @node, whose places are flat. Those that must be simple and are not move
 * to temporaries in @before, and to keep the order so do those that come earlier.
 */
static void hoist_inputs(struct resolver *resolver, struct node *node, bool all_simple,
			 node_list *before)
{
	input_list inputs = { 0 };
	u32 moved = 0, changing = 0;

	for (u32 i = 0; i < node->count; i++) {
		struct node *operand = node->operands[i];

		if (operand->op != TREE_PLACE)
			add_input(resolver, &inputs, &node->operands[i], all_simple);
		for (u32 j = 1; operand->op == TREE_PLACE && j < operand->count; j++)
			if (operand->operands[j]->count)
				add_input(resolver, &inputs, &operand->operands[j]->operands[0],
					  true);
	}
	for (u32 i = 0; i < inputs.count; i++)
		if ((*inputs.items[i].slot)->flags & TREE_WRITES)
			changing = i;
	for (u32 i = inputs.count; i-- && !moved;) {
		const struct node *input = *inputs.items[i].slot;

		if (inputs.items[i].must_be_simple &&
		    (!is_simple(resolver, input) ||
		     (i < changing && input->op == TREE_LOCAL && input->variable->flags)))
			moved = i + 1;
	}
	for (u32 i = 0; i < moved; i++) {
		struct node **slot = inputs.items[i].slot;

		if (!is_simple(resolver, *slot) ||
		    (i < changing && (*slot)->op == TREE_LOCAL && (*slot)->variable->flags))
			*slot = build_hoisted(builder_for(resolver, *slot), before, *slot);
	}
}

/* For a READ, QUERY, ASSIGN, UPDATE or CHANGE, whose first operand is still a chain. */
static struct node *resolve_action(struct resolver *resolver, struct node *node, struct node *chain)
{
	node_list before = { 0 };

	node->operands[0] = flatten(resolver, chain);
	hoist_inputs(resolver, node, is_cell(chain_root(chain)), &before);
	return build_sequence(builder_for(resolver, node), &before, node);
}

/* Whether two literals or variables are certain to be equal. */
static bool is_same_value(const struct node *a, const struct node *b)
{
	return a->op == b->op && a->bits == b->bits &&
	       (is_literal(a) || (a->op == TREE_LOCAL && !is_cell(a)));
}

static bool is_same_chain(const struct node *a, const struct node *b)
{
	for (; is_step(a) && a->op == b->op; a = a->operands[0], b = b->operands[0])
		if (a->op == TREE_FIELD ? a->index != b->index :
					  !is_same_value(a->operands[1], b->operands[1]))
			return false;
	return a->op == TREE_LOCAL && b->op == TREE_LOCAL && a->variable == b->variable;
}

/*
 * Rewrites `x = x op y` as `x op= y` where that means the same: a string then grows in place, and
 * a cell needs no lock block. Gives @node if it does not.
 */
static struct node *as_update(struct resolver *resolver, struct node *node)
{
	struct node *place = node->operands[0], *value = node->operands[1], *rest;
	struct builder builder = builder_for(resolver, value);
	bool on_cell = is_cell(chain_root(place->operands[0]));
	bool joins = value->op == TREE_FORMAT && value->count > 1;

	if (!(joins || (value->op == TREE_BINARY && value->sub < TREE_EQUAL &&
			value->sub != TREE_MIN && value->sub != TREE_MAX)) ||
	    !(on_cell || value->type->kind == KLO_KIND_STRING) || (value->flags & TREE_WRITES) ||
	    !is_same_chain(place->operands[0], value->operands[0]) ||
	    (on_cell && statement_effects(node).calls_program))
		return node;
	rest = joins ? build_list(builder, TREE_FORMAT, value->type, value->operands + 1,
				  value->count - 1) :
		       value->operands[1];
	return with_sub(build(builder, TREE_UPDATE, node->type, place, rest),
			joins ? TREE_ADD : value->sub);
}

static struct node *build_lock(struct resolver *resolver, struct node *root, struct node *body)
{
	return with_flags(build(builder_for(resolver, body), TREE_LOCK, body->type, root, body),
			  TREE_IMPLICIT);
}

static void report_needs_lock(struct resolver *resolver, const struct node *root, const char *what)
{
	struct compiler *compiler = resolver->program->compiler;
	const char *name = root->variable->name->text;

	report_at(compiler, root_span(root), "`%s` is shared with a closure, so %s needs a `lock`",
		  name, what);
	report_help(compiler, "write `lock %s { ... }` around it", name);
}

static struct node *resolve_change(struct resolver *resolver, struct node *node)
{
	struct node *update = node->op == TREE_ASSIGN ? as_update(resolver, node) : node;
	struct node *chain = node->operands[0]->operands[0], *root = chain_root(chain);
	struct effects effects;

	if (!root->variable->is_captured || resolver->locks)
		return resolve_action(resolver, update, chain);
	effects = statement_effects(node);
	if (!effects.mentions_variable ||
	    (update != node && !statement_effects(update).can_meet_others))
		return resolve_action(resolver, update, chain);
	if (effects.calls_program)
		report_needs_lock(resolver, root,
				  "a statement that reads it, calls a function and changes it");
	resolver->locks++;
	update = resolve_action(resolver, update, chain);
	resolver->locks--;
	return build_lock(resolver, root, update);
}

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
			if (is_literal(x->operands[0]) && is_literal(y->operands[0]))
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

static bool is_on_cell(const struct node *operand)
{
	return operand->op == TREE_PLACE && is_cell(operand->operands[0]);
}

static void add_distinct(struct builder builder, node_list *cells, struct node *root)
{
	vec_for_each(cell, cells)
		if ((*cell)->variable == root->variable)
			return;
	nodes_append(builder, cells, root);
}

/* The callee works on copies, which go back into their cells when it returns. */
static struct node *lend_cells(struct resolver *resolver, struct node *call)
{
	node_list statements = { 0 }, after = { 0 }, lent = { 0 };
	struct builder builder = builder_for(resolver, call);
	struct node *result;

	for (u32 i = 0; i < call->count; i++) {
		struct node *place = call->operands[i], *copy;

		if (!is_on_cell(place))
			continue;
		if (place->operands[0]->variable->is_captured)
			add_distinct(builder, &lent, place->operands[0]);
		copy = build_hoisted(builder, &statements,
				     build(builder, TREE_READ, place->type, place));
		copy->variable->flags = TREE_MUTABLE;
		call->operands[i] = build(builder, TREE_PLACE, place->type, copy);
		nodes_append(
			builder, &after,
			build(builder, TREE_ASSIGN, resolver->program->types.unit, place, copy));
	}
	if (lent.count) {
		nodes_append(builder, &lent, call);
		call = build_list(builder, TREE_LEND, call->type, lent.items, lent.count);
	}
	result = build_hoisted(builder, &statements, call);
	vec_for_each(assignment, &after)
		nodes_append(builder, &statements, *assignment);
	return build_sequence(builder, &statements, result);
}

/* `xs.sort_by(less)` is a changing statement like any other, so it takes the lock itself. */
static bool is_changing_method(const struct node *call)
{
	return call->op == TREE_CALL && (call->routine->flags & TREE_HIDDEN);
}

static struct node *resolve_inout_call(struct resolver *resolver, struct node *call)
{
	bool has_cell = false, may_overlap = false;
	struct node *shared = NULL;
	node_list before = { 0 };

	for (u32 i = 0; i < call->count; i++) {
		if (call->operands[i]->op != TREE_PLACE)
			continue;
		call->operands[i] = flatten(resolver, call->operands[i]->operands[0]);
		has_cell |= is_on_cell(call->operands[i]);
		if (call->operands[i]->operands[0]->variable->is_captured)
			shared = call->operands[i]->operands[0];
		for (u32 j = 0; j < i; j++)
			may_overlap |= share_root(call->operands[j], call->operands[i]);
	}
	hoist_inputs(resolver, call, has_cell || may_overlap, &before);
	for (u32 i = 0; may_overlap && i < call->count; i++)
		for (u32 j = 0; j < i; j++)
			if (share_root(call->operands[j], call->operands[i]))
				forbid_overlap(resolver, call->operands[j], call->operands[i],
					       &before);
	if (shared && !resolver->locks && !is_changing_method(call))
		report_needs_lock(resolver, shared, "passing it as `inout`");
	if (has_cell)
		call = lend_cells(resolver, call);
	if (shared && !resolver->locks)
		call = build_lock(resolver, shared, call);
	return build_sequence(builder_for(resolver, call), &before, call);
}

static bool has_place(const struct node *node)
{
	for (u32 i = 0; i < node->count; i++)
		if (node->operands[i]->op == TREE_PLACE)
			return true;
	return false;
}

static bool reads_in_place(enum builtin builtin)
{
	return builtin == BUILTIN_LENGTH || builtin == BUILTIN_MAP_HAS ||
	       builtin == BUILTIN_MAP_GET || builtin == BUILTIN_ARRAY_CONTAINS;
}

static struct node *resolve(struct resolver *resolver, struct node *node)
{
	struct node **body;

	switch (node->op) {
	case TREE_LOCAL:
	case TREE_FIELD:
	case TREE_ELEMENT:
	case TREE_ENTRY:
		if (!is_cell(chain_root(node)))
			break;
		return resolve_action(
			resolver, build(builder_for(resolver, node), TREE_READ, node->type, node),
			node);
	case TREE_BUILTIN:
		if (!reads_in_place(node->sub) || !is_cell(chain_root(node->operands[0])))
			break;
		node->op = TREE_QUERY;
		return resolve_action(resolver, node, node->operands[0]);
	case TREE_ASSIGN:
	case TREE_UPDATE:
	case TREE_CHANGE:
		return resolve_change(resolver, node);
	case TREE_CALL:
	case TREE_CALL_CLOSURE:
		if (!has_place(node))
			break;
		return resolve_inout_call(resolver, node);
	case TREE_LOCK:
		body = &node->operands[node->count - 1];
		resolver->locks++;
		*body = resolve(resolver, *body);
		resolver->locks--;
		return node;
	default:
		break;
	}
	for (u32 i = 0; i < node->count; i++)
		node->operands[i] = resolve(resolver, node->operands[i]);
	return node;
}

void resolve_places(struct program *program)
{
	vec_for_each(routine, &program->routines) {
		struct resolver resolver = { .program = program, .routine = *routine };

		(*routine)->body = resolve(&resolver, (*routine)->body);
	}
}
