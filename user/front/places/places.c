// SPDX-License-Identifier: MIT
/*
 * Gives places their final form, and applies the rules for captured variables.
 *
 * A node that acts on a cell is atomic by itself, so whatever it needs is first computed into
 * temporaries. A statement that reads the cell as well goes under a lock of its own.
 */
#include "front/places/places.h"
#include "value/builtin.h"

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

static bool is_simple(const struct resolver *resolver, const struct node *node)
{
	return is_literal(node) ||
	       (node->op == TREE_LOCAL && node->variable->self_of != resolver->routine);
}

static void find_effects(const struct node *node, struct effects *effects)
{
	if (node->op == TREE_LOCAL) {
		effects->mentions_variable |= node->variable == effects->variable;
		effects->can_meet_others |= is_cell(node);
	} else if (node->op == TREE_BUILTIN) {
		effects->can_meet_others |= builtin_is(node->sub, BUILTIN_EXTERNAL);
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
		for (u32 i = 1; i < step->count; i++)
			find_effects(step->operands[i], &effects);
	for (u32 i = 1; i < node->count; i++)
		find_effects(node->operands[i], &effects);
	return effects;
}

struct node *flatten_place(struct resolver *resolver, struct node *chain)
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
			parts[i] = build_list(builder,
					      link->op == TREE_ELEMENT ? TREE_STEP_ELEMENT :
									 TREE_STEP_ENTRY,
					      link->type, link->operands + 1, link->count - 1);
	}
	return build_list(builder_for(resolver, chain), TREE_PLACE, chain->type, parts, count);
}

static void add_input(struct resolver *resolver, input_list *inputs, struct node **slot,
		      bool must_be_simple)
{
	*slot = resolve_node(resolver, *slot);
	vec_push(&resolver->program->compiler->arena, inputs,
		 (struct input){ slot, must_be_simple });
}

/* Does a chain have an `entry`, which is an ENTRY with a default? */
static bool has_default(const struct node *chain)
{
	for (; is_step(chain); chain = chain->operands[0])
		if (chain->count > 2)
			return true;
	return false;
}

static bool place_has_default(const struct node *operand)
{
	for (u32 i = 1; operand->op == TREE_PLACE && i < operand->count; i++)
		if (operand->operands[i]->count > 1)
			return true;
	return false;
}

/* Takes each default out of its step, for a statement that inserts it. Returns how many it found. */
static u32 insert_defaults(struct resolver *resolver, struct node *place, node_list *statements)
{
	u32 count = 0;

	for (u32 i = 1; i < place->count; i++) {
		struct node *step = place->operands[i], *container, *change;
		struct builder builder = builder_for(resolver, step);

		if (step->count < 2)
			continue;
		container = build_list(builder, TREE_PLACE, place->operands[i - 1]->type,
				       place->operands, i);
		change = build(builder, TREE_CHANGE, resolver->program->types.unit,
			       with_flags(container, TREE_WRITES), step->operands[0],
			       step->operands[1]);
		nodes_append(builder, statements, with_sub(change, BUILTIN_CONTAINER_ENSURE));
		step->count = 1;
		count++;
	}
	return count;
}

u32 hoist_inputs(struct resolver *resolver, struct node *node, bool all_simple, node_list *before)
{
	input_list inputs = { 0 };
	u32 moved = 0, changing = 0, inserted = 0;

	for (u32 i = 0; i < node->count; i++)
		all_simple |= place_has_default(node->operands[i]);
	for (u32 i = 0; i < node->count; i++) {
		struct node *operand = node->operands[i];

		if (operand->op != TREE_PLACE)
			add_input(resolver, &inputs, &node->operands[i], all_simple);
		for (u32 j = 1; operand->op == TREE_PLACE && j < operand->count; j++)
			for (u32 k = 0; k < operand->operands[j]->count; k++)
				add_input(resolver, &inputs, &operand->operands[j]->operands[k],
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
	for (u32 i = 0; i < node->count; i++)
		if (place_has_default(node->operands[i]))
			inserted += insert_defaults(resolver, node->operands[i], before);
	return inserted;
}

/* The reverse of flatten_place(). */
static struct node *chain_of(struct resolver *resolver, const struct node *place)
{
	struct node *chain = place->operands[0];

	for (u32 i = 1; i < place->count; i++) {
		const struct node *step = place->operands[i];
		struct builder builder = builder_for(resolver, step);

		if (step->op == TREE_STEP_FIELD)
			chain = with_index(build(builder, TREE_FIELD, step->type, chain),
					   step->index);
		else
			chain = build(builder,
				      step->op == TREE_STEP_ELEMENT ? TREE_ELEMENT : TREE_ENTRY,
				      step->type, chain, step->operands[0]);
	}
	return chain;
}

/* For a READ, QUERY, ASSIGN, UPDATE or CHANGE, whose first operand is still a chain. */
static struct node *resolve_action(struct resolver *resolver, struct node *node, struct node *chain)
{
	struct builder builder = builder_for(resolver, node);
	struct node *root = chain_root(chain);
	node_list before = { 0 }, inserts = { 0 };
	u32 inserted;

	node->operands[0] = flatten_place(resolver, chain);
	inserted = hoist_inputs(resolver, node, is_cell(root), &before);
	if (node->op == TREE_READ && !is_cell(root))
		node = chain_of(resolver, node->operands[0]);
	if (inserted && is_cell(root)) {
		/* Inserting a default and using it are one atomic step. */
		before.count -= inserted;
		for (u32 i = 0; i < inserted; i++)
			nodes_append(builder, &inserts, before.items[before.count + i]);
		node = build_implicit_lock(resolver, root, build_sequence(builder, &inserts, node));
	}
	return build_sequence(builder, &before, node);
}

bool is_same_value(const struct node *a, const struct node *b)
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

	if (!(joins || (value->op == TREE_BINARY && tree_binary_has(value->sub, TREE_UPDATES))) ||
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

static bool changes_inout(const struct node *node)
{
	for (u32 i = 0; i < node->count; i++)
		if (changes_inout(node->operands[i]))
			return true;
	return node->op == TREE_PLACE && (node->operands[0]->variable->flags & TREE_INOUT);
}

/* For a LOCK whose body is resolved. */
static struct node *note_loans(struct node *lock)
{
	return with_flags(lock, changes_inout(lock) ? TREE_SPARES_LOANS : 0);
}

struct node *build_implicit_lock(struct resolver *resolver, struct node *root, struct node *body)
{
	struct node *lock = build(builder_for(resolver, body), TREE_LOCK, body->type, root, body);

	return note_loans(with_flags(lock, TREE_IMPLICIT));
}

void report_needs_lock(struct resolver *resolver, const struct node *root, const char *what)
{
	struct compiler *compiler = resolver->program->compiler;
	const char *name = root->variable->name->text;

	report_at(compiler, root_span(root), "`%s` is shared with %s, so %s needs a `lock`", name,
		  root->variable->flags & TREE_NAMED ? "the run" : "a closure", what);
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
	return build_implicit_lock(resolver, root, update);
}

static bool reads_in_place(enum builtin builtin)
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

static bool has_place(const struct node *node)
{
	for (u32 i = 0; i < node->count; i++)
		if (node->operands[i]->op == TREE_PLACE)
			return true;
	return false;
}

struct node *resolve_node(struct resolver *resolver, struct node *node)
{
	switch (node->op) {
	case TREE_LOCAL:
	case TREE_FIELD:
	case TREE_ELEMENT:
	case TREE_ENTRY:
		if (!is_cell(chain_root(node)) && !has_default(node))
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
	case TREE_CALL_EXTERN:
		if (!has_place(node))
			break;
		return resolve_lending_call(resolver, node);
	case TREE_LOCK:
		resolver->locks++;
		node->operands[node->count - 1] =
			resolve_node(resolver, node->operands[node->count - 1]);
		resolver->locks--;
		return note_loans(node);
	default:
		break;
	}
	for (u32 i = 0; i < node->count; i++)
		node->operands[i] = resolve_node(resolver, node->operands[i]);
	return node;
}

static bool calls_or_locks(const struct node *node)
{
	for (u32 i = 0; i < node->count; i++)
		if (calls_or_locks(node->operands[i]))
			return true;
	return tree_op_has(node->op, TREE_IS_CALL) || node->op == TREE_LOCK || is_cell(node);
}

void resolve_places(struct program *program)
{
	vec_for_each(routine, &program->routines)
		(*routine)->is_leaf = !calls_or_locks((*routine)->body);
	vec_for_each(routine, &program->routines) {
		struct resolver resolver = { .program = program, .routine = *routine };

		(*routine)->body = resolve_node(&resolver, (*routine)->body);
	}
}
