// SPDX-License-Identifier: MIT
/*
 * An analysis by unification, after Steensgaard. Each cell, and each value that can lead to a
 * closure, is in a class, and two that can reach one place are in the same. A class has a class for
 * each part: a record's members, a function's parameters and result, or a cell's value. An array, a
 * map, a nullable, a channel or a task is in the class of what it holds.
 *
 * A class escapes if another task, another module or C can get or give one of its values.
 */
#include "ir/lower/flow_class.h"
#include "value/builtin.h"

static struct flow_class *new_class(struct flow *flow)
{
	struct flow_class *class = arena_new(flow->arena, struct flow_class);

	class->size = 1;
	return class;
}

static bool is_followed(const struct klo_type *type)
{
	while (type->form == TYPE_NULLABLE || type->form == TYPE_ARRAY || type_container(type) ||
	       type->form == TYPE_CHANNEL || type->form == TYPE_TASK)
		type = type_member(type, form_has(type->form, CONTAINER_KEYED));
	return type->reaches_mutable;
}

/* NULL stands for every value that is not followed. */
static struct flow_class *class_for(struct flow *flow, u32 type)
{
	return is_followed(flow->types[type]) ? new_class(flow) : NULL;
}

/* Where the part with @key is, or would go. */
static struct part **find_part(struct flow_class *class, u64 key)
{
	struct part **link = &class->root;

	for (u64 hash = key * 0x9e3779b97f4a7c15; *link && (*link)->key != key; hash <<= 1)
		link = &(*link)->branches[hash >> 63];
	return link;
}

static void add_part(struct flow_class *class, struct part **link, struct part *part)
{
	*part = (struct part){ .next = class->parts, .class = part->class, .key = part->key };
	class->parts = *link = part;
}

static struct flow_class *part_of(struct flow *flow, struct flow_class *whole, u64 key, u32 type)
{
	struct part **link, *part;

	if (!whole || !is_followed(flow->types[type]))
		return NULL;
	whole = find(whole);
	link = find_part(whole, key);
	if (*link)
		return (*link)->class;
	part = arena_new(flow->arena, struct part);
	*part = (struct part){ .class = new_class(flow), .key = key };
	add_part(whole, link, part);
	whole->size++;
	return part->class;
}

static void absorb(struct flow *flow, struct flow_class *class, struct flow_class *other)
{
	other->parent = class;
	class->size += other->size;
	if (other->first_function) {
		flow->functions[other->last_function - 1].next = class->first_function;
		class->first_function = other->first_function;
		class->last_function = class->last_function ?: other->last_function;
	}
	for (struct part *part = other->parts, *next; part; part = next) {
		struct part **same = find_part(class, part->key);

		next = part->next;
		if (*same) {
			vec_push(flow->arena, &flow->merging, (*same)->class);
			vec_push(flow->arena, &flow->merging, part->class);
		} else {
			add_part(class, same, part);
		}
	}
}

static struct flow_class *unify(struct flow *flow, struct flow_class *a, struct flow_class *b)
{
	if (!a || !b)
		return a ?: b;
	vec_push(flow->arena, &flow->merging, a);
	vec_push(flow->arena, &flow->merging, b);
	while (flow->merging.count) {
		struct flow_class *x = find(vec_pop(&flow->merging));
		struct flow_class *y = find(vec_pop(&flow->merging));

		if (x != y)
			absorb(flow, x->size < y->size ? y : x, x->size < y->size ? x : y);
	}
	return a;
}

static const struct tree_variable *declared(const struct flow *flow, u32 variable)
{
	return tree_section(flow->tree, variables, struct tree_variable) + variable;
}

/* That of the cell itself, if it is one. */
static struct flow_class *variable_class(struct flow *flow, u32 variable)
{
	struct flow_class **class = &flow->variables[variable];

	if (!*class)
		*class = declared(flow, variable)->flags & TREE_CELL ?
				 new_class(flow) :
				 class_for(flow, declared(flow, variable)->type);
	return *class;
}

static struct flow_class *contents(struct flow *flow, u32 variable)
{
	struct flow_class *class = variable_class(flow, variable);

	return declared(flow, variable)->flags & TREE_CELL ?
		       part_of(flow, class, 0, declared(flow, variable)->type) :
		       class;
}

static u32 variable_named(const struct flow *flow, const struct tree_node *node)
{
	const struct tree_function *function = tree_function(flow->tree, flow->function);

	return (node->op == TREE_CAPTURE ? function->first_capture : function->first_local) +
	       node->index;
}

static struct flow_class *result_class(struct flow *flow, u32 index)
{
	const struct tree_function *function = tree_function(flow->tree, index);

	return part_of(flow, flow->functions[index].class, function->parameter_count,
		       function->result);
}

static struct flow_class *walk(struct flow *flow, const struct tree_node *node);

static struct flow_class *walk_closure(struct flow *flow, const struct tree_node *node)
{
	u32 first = tree_function(flow->tree, node->index)->first_capture;

	for (u32 i = 0; i < node->count; i++)
		unify(flow, variable_class(flow, first + i), walk(flow, tree_operand(node, i)));
	return flow->functions[node->index].class;
}

static void note_write(struct flow *flow, const struct tree_node *root)
{
	u32 variable = variable_named(flow, root);

	if (declared(flow, variable)->flags & TREE_CELL)
		vec_push(flow->arena, &flow->functions[flow->function].written,
			 variable_class(flow, variable));
}

static struct flow_class *walk_call(struct flow *flow, const struct tree_node *node)
{
	u32 first = node->op == TREE_CALL_CLOSURE;
	struct flow_class *callee = first ? walk(flow, tree_operand(node, 0)) ?: new_class(flow) :
					    flow->functions[node->index].class;

	flow->calls[node - tree_section(flow->tree, nodes, struct tree_node)] = callee;
	vec_push(flow->arena, &flow->functions[flow->function].callees, callee);
	if (flow->lock_depth)
		vec_push(flow->arena, &flow->called_in_block, callee);
	for (u32 i = first; i < node->count; i++) {
		const struct tree_node *argument = tree_operand(node, i);

		if (argument->op == TREE_PLACE)
			note_write(flow, tree_operand(argument, 0));
		unify(flow, part_of(flow, callee, i - first, argument->type), walk(flow, argument));
	}
	return part_of(flow, callee, node->count - first, node->type);
}

static struct flow_class *walk_record(struct flow *flow, const struct tree_node *node)
{
	struct flow_class *record = class_for(flow, node->type);
	u64 variant = node->op == TREE_MAKE_VARIANT ? node->sub : 0;

	for (u32 i = 0; i < node->count; i++) {
		const struct tree_node *field = tree_operand(node, i);

		unify(flow, part_of(flow, record, variant << 32 | i, field->type),
		      walk(flow, field));
	}
	return record;
}

static struct flow_class *walk_place(struct flow *flow, const struct tree_node *place)
{
	struct flow_class *class = contents(flow, variable_named(flow, tree_operand(place, 0)));

	for (u32 i = 1; i < place->count; i++) {
		const struct tree_node *step = tree_operand(place, i);

		if (step->op == TREE_STEP_FIELD)
			class = part_of(flow, class, step->index, step->type);
	}
	return class;
}

/* Whatever is followed among the operands and the result is held by, or holds, the others. */
static struct flow_class *walk_alike(struct flow *flow, const struct tree_node *node)
{
	struct flow_class *class = NULL;

	for (u32 i = 0; i < node->count; i++)
		class = unify(flow, class, walk(flow, tree_operand(node, i)));
	return is_followed(flow->types[node->type]) ? class ?: new_class(flow) : NULL;
}

static struct flow_class *walk_exit(struct flow *flow, const struct tree_node *node)
{
	for (u32 i = 0; i < node->count; i++)
		let_escape(flow, walk(flow, tree_operand(node, i)));
	return let_escape(flow, class_for(flow, node->type));
}

/* Only the last gives a value. */
static struct flow_class *walk_each(struct flow *flow, const struct tree_node *node)
{
	struct flow_class *class = NULL;

	for (u32 i = 0; i < node->count; i++)
		class = walk(flow, tree_operand(node, i));
	return is_followed(flow->types[node->type]) ? class : NULL;
}

/* A `shared var` is bound to a cell that the run has, and any other variable to a value. */
static void walk_let(struct flow *flow, const struct tree_node *node)
{
	u32 variable = variable_named(flow, node);

	unify(flow,
	      declared(flow, variable)->flags & TREE_NAMED ?
		      let_escape(flow, variable_class(flow, variable)) :
		      contents(flow, variable),
	      walk(flow, tree_operand(node, 0)));
}

static struct flow_class *walk_lock(struct flow *flow, const struct tree_node *node)
{
	struct flow_class *class;

	for (u32 i = 0; i + 1 < node->count; i++)
		note_write(flow, tree_operand(node, i));
	flow->lock_depth++;
	class = walk_each(flow, node);
	flow->lock_depth--;
	return class;
}

static struct flow_class *walk(struct flow *flow, const struct tree_node *node)
{
	switch (node->op) {
	case TREE_LOCAL:
	case TREE_CAPTURE:
		return variable_class(flow, variable_named(flow, node));
	case TREE_SELF:
		return flow->functions[flow->function].class;
	case TREE_CLOSURE:
		return walk_closure(flow, node);
	case TREE_CALL:
	case TREE_CALL_CLOSURE:
		return walk_call(flow, node);
	case TREE_CALL_EXTERN:
		return walk_exit(flow, node);
	case TREE_ASSIGN:
	case TREE_UPDATE:
	case TREE_CHANGE:
		note_write(flow, tree_operand(tree_operand(node, 0), 0));
		return walk_alike(flow, node);
	case TREE_BUILTIN:
	case TREE_QUERY:
		return builtin_is(node->sub, BUILTIN_TRANSFERS) ? walk_exit(flow, node) :
								  walk_alike(flow, node);
	case TREE_MAKE_STRUCT:
	case TREE_MAKE_VARIANT:
		return walk_record(flow, node);
	case TREE_FIELD:
	case TREE_VARIANT_FIELD:
		return part_of(flow, walk(flow, tree_operand(node, 0)),
			       (node->op == TREE_FIELD ? 0 : (u64)node->sub << 32) | node->index,
			       node->type);
	case TREE_PLACE:
		return walk_place(flow, node);
	case TREE_LET:
		walk_let(flow, node);
		return NULL;
	case TREE_RETURN:
		unify(flow, result_class(flow, flow->function), walk(flow, tree_operand(node, 0)));
		return NULL;
	case TREE_LOCK:
		return walk_lock(flow, node);
	case TREE_CASE:
		return walk(flow, tree_last_operand(node));
	case TREE_BLOCK:
	case TREE_LEND:
	case TREE_FORMAT:
	case TREE_UNARY:
	case TREE_BINARY:
	case TREE_CAST:
	case TREE_AND:
	case TREE_OR:
		return walk_each(flow, node);
	default:
		return walk_alike(flow, node);
	}
}

static void walk_function(struct flow *flow, u32 index)
{
	const struct tree_function *function = tree_function(flow->tree, index);

	flow->function = index;
	for (u32 i = 0; i < function->parameter_count; i++)
		unify(flow, variable_class(flow, function->first_local + i),
		      part_of(flow, flow->functions[index].class, i,
			      declared(flow, function->first_local + i)->type));
	unify(flow, result_class(flow, index), walk(flow, tree_body(flow->tree, function)));
}

/*
 * A closure that has escaped may come back wherever one of its type does. All of these classes have
 * escaped, with their parts, so merging them changes only what their calls are guessed to reach.
 */
static void merge_escaped(struct flow *flow)
{
	const struct tree_node *nodes = tree_section(flow->tree, nodes, struct tree_node);
	struct flow_class **by_type =
		arena_array(flow->arena, struct flow_class *, flow->tree->types.count);

	for (u32 i = 0; i < flow->tree->functions.count; i++) {
		const struct tree_function *function = tree_function(flow->tree, i);

		if ((function->flags & TREE_AS_VALUE) && find(flow->functions[i].class)->escapes)
			by_type[function->type] =
				unify(flow, by_type[function->type], flow->functions[i].class);
	}
	for (u32 i = 0; i < flow->tree->nodes.count; i++)
		if (nodes[i].op == TREE_CALL_CLOSURE && flow->calls[i] &&
		    find(flow->calls[i])->escapes)
			unify(flow, by_type[tree_operand(&nodes[i], 0)->type], flow->calls[i]);
}

struct flow *flow_analyze(struct arena *arena, const struct tree *tree,
			  const struct klo_type *const *types)
{
	const struct tree_symbol *exports = tree_section(tree, exports, struct tree_symbol);
	const struct tree_default *defaults = tree_section(tree, defaults, struct tree_default);
	struct flow *flow = arena_new(arena, struct flow);

	*flow = (struct flow){
		.arena = arena,
		.tree = tree,
		.types = types,
		.variables = arena_array(arena, struct flow_class *, tree->variables.count),
		.calls = arena_array(arena, struct flow_class *, tree->nodes.count),
		.functions = arena_array(arena, struct function_flow, tree->functions.count),
	};
	for (u32 i = 0; i < tree->functions.count; i++) {
		struct flow_class *class = new_class(flow);

		class->first_function = class->last_function = i + 1;
		flow->functions[i].class = class;
	}
	for (u32 i = 0; i < tree->functions.count; i++)
		walk_function(flow, i);
	for (u32 i = 0; i < tree->exports.count; i++)
		let_escape(flow, flow->functions[exports[i].function].class);
	for (u32 i = 0; i < tree->defaults.count; i++)
		let_escape(flow, flow->functions[defaults[i].function].class);
	flow_spread_escapes(flow);
	merge_escaped(flow);
	flow_spread_writes(flow);
	return flow;
}
