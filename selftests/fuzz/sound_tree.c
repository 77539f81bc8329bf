// SPDX-License-Identifier: MIT
/* Checks a tree against the promises of front/tree.h, on which both engines rely. */
#include "fuzz/fuzz.h"
#include "heap/kind.h"

enum local_state {
	UNBOUND,
	LIVE,
	DEAD
};

struct walk {
	const struct tree *tree;
	const struct tree_function *function;
	u8 *locals;
	u32 loops;
	u32 depth;
};

static void walk_node(struct walk *walk, const struct tree_node *node);

static u32 operand_type(const struct tree_node *node, u32 n)
{
	return tree_operand(node, n)->type;
}

static const struct member_spec *member(const struct walk *walk, u32 type, u32 variant, u32 n)
{
	struct type_table table = tree_type_table(walk->tree);
	const struct variant_spec *spec =
		&table.variants[table.types[type].first_variant + variant];

	REQUIRE(variant < table.types[type].variant_count && n < spec->member_count);
	return &table.members[spec->first_member + n];
}

static bool has_kind(const struct walk *walk, u32 type, u8 kind)
{
	return tree_type(walk->tree, type)->kind == kind;
}

/* Requires that @node is a variable in scope, and gives its flags. */
static u32 use_variable(struct walk *walk, const struct tree_node *node)
{
	const struct tree_variable *variable;

	if (node->op == TREE_SELF)
		return 0;
	if (node->op == TREE_CAPTURE) {
		REQUIRE(node->index < walk->function->capture_count);
		variable = &tree_captures(walk->tree, walk->function)[node->index];
	} else {
		REQUIRE(node->op == TREE_LOCAL && node->index < walk->function->local_count);
		REQUIRE(walk->locals[node->index] == LIVE);
		variable = &tree_locals(walk->tree, walk->function)[node->index];
	}
	if ((variable->flags & TREE_CELL) && variable->cell_type == node->type)
		return 0;
	REQUIRE(variable->type == node->type);
	return variable->flags;
}

static void bind_local(struct walk *walk, u32 local)
{
	REQUIRE(local < walk->function->local_count && walk->locals[local] == UNBOUND);
	walk->locals[local] = LIVE;
}

static void walk_simple(struct walk *walk, const struct tree_node *node)
{
	REQUIRE(tree_op_has(node->op, TREE_IS_LITERAL) || node->op == TREE_LOCAL ||
		node->op == TREE_CAPTURE);
	walk_node(walk, node);
}

/* Returns whether the root is a cell. */
static bool walk_place(struct walk *walk, const struct tree_node *place)
{
	u32 flags;

	REQUIRE(place->op == TREE_PLACE && tree_last_operand(place)->type == place->type);
	flags = use_variable(walk, tree_operand(place, 0));
	REQUIRE(flags & TREE_MUTABLE);
	for (u32 i = 1; i < place->count; i++) {
		const struct tree_node *step = tree_operand(place, i);
		const u32 whole = operand_type(place, i - 1);
		const u32 n = step->op == TREE_STEP_FIELD ?
				      step->index :
				      form_has(tree_type(walk->tree, whole)->form, CONTAINER_KEYED);

		REQUIRE(member(walk, whole, 0, n)->type == step->type);
		if (step->count)
			walk_simple(walk, tree_operand(step, 0));
	}
	return flags & TREE_CELL;
}

static void walk_action(struct walk *walk, const struct tree_node *node)
{
	bool on_cell = walk_place(walk, tree_operand(node, 0));

	REQUIRE(on_cell ||
		(node->op != TREE_READ && node->op != TREE_QUERY && (node->flags & TREE_WRITES)));
	REQUIRE(node->op != TREE_ASSIGN || operand_type(node, 0) == operand_type(node, 1));
	for (u32 i = 1; i < node->count; i++)
		(on_cell ? walk_simple : walk_node)(walk, tree_operand(node, i));
}

static void walk_call(struct walk *walk, const struct tree_node *node, u32 signature, u32 first)
{
	for (u32 i = first; i < node->count; i++) {
		const struct member_spec *parameter = member(walk, signature, 0, i - first);

		REQUIRE(parameter->type == operand_type(node, i));
		REQUIRE(!parameter->is_inout || (node->flags & TREE_WRITES));
		if (parameter->is_inout)
			walk_place(walk, tree_operand(node, i));
		else
			walk_node(walk, tree_operand(node, i));
	}
	REQUIRE(member(walk, signature, 0, node->count - first)->type ==
		(tree_type(walk->tree, signature)->is_async ? member(walk, node->type, 0, 0)->type :
							      node->type));
}

static void walk_block(struct walk *walk, const struct tree_node *node)
{
	REQUIRE(node->type == (node->count ? tree_last_operand(node)->type : TREE_UNIT_TYPE));
	for (u32 i = 0; i < node->count; i++) {
		const struct tree_node *statement = tree_operand(node, i);
		const struct tree_variable *local;

		if (statement->op != TREE_LET) {
			walk_node(walk, statement);
			continue;
		}
		walk_node(walk, tree_operand(statement, 0));
		bind_local(walk, statement->index);
		local = &tree_locals(walk->tree, walk->function)[statement->index];
		REQUIRE((local->flags & TREE_NAMED ? local->cell_type : local->type) ==
			operand_type(statement, 0));
	}
	for (u32 i = 0; i < node->count; i++)
		if (tree_operand(node, i)->op == TREE_LET)
			walk->locals[tree_operand(node, i)->index] = DEAD;
}

/* For LOOP, RANGE and TRY, whose last operand has a scope of its own. */
static void walk_scoped(struct walk *walk, const struct tree_node *node)
{
	for (u32 i = 0; i + 1 < node->count; i++)
		walk_node(walk, tree_operand(node, i));
	REQUIRE(tree_last_operand(node)->type == node->type);
	REQUIRE(node->op != TREE_TRY || operand_type(node, 0) == node->type);
	if (node->op != TREE_LOOP)
		bind_local(walk, node->index);
	walk->loops += node->op != TREE_TRY;
	walk_node(walk, tree_last_operand(node));
	walk->loops -= node->op != TREE_TRY;
	if (node->op != TREE_LOOP)
		walk->locals[node->index] = DEAD;
}

static void walk_lock(struct walk *walk, const struct tree_node *node)
{
	REQUIRE(node->count > 0);
	REQUIRE(tree_last_operand(node)->type == node->type);
	for (u32 i = 0; i + 1 < node->count; i++)
		REQUIRE(use_variable(walk, tree_operand(node, i)) & TREE_CELL);
	walk_node(walk, tree_last_operand(node));
}

static void check_operand_type(struct walk *walk, const struct tree_node *node, u32 i)
{
	bool is_last = i + 1 == node->count;
	u32 type = operand_type(node, i);

	switch (node->op) {
	case TREE_IF:
		REQUIRE(i % 2 || is_last ? type == node->type :
					   has_kind(walk, type, KLO_KIND_BOOL));
		break;
	case TREE_SWITCH:
		REQUIRE(!i || type == node->type);
		break;
	case TREE_CASE:
		REQUIRE(is_last ? type == node->type : tree_operand(node, i)->op == TREE_CONST);
		break;
	case TREE_AND:
	case TREE_OR:
	case TREE_UNARY:
		REQUIRE(type == node->type);
		break;
	case TREE_BINARY:
		REQUIRE(type == operand_type(node, 0) || node->sub == TREE_SHIFT_LEFT ||
			node->sub == TREE_SHIFT_RIGHT);
		break;
	case TREE_SOME:
	case TREE_MAKE_ARRAY:
		REQUIRE(type == member(walk, node->type, 0, 0)->type);
		break;
	case TREE_MAKE_STRUCT:
	case TREE_MAKE_VARIANT:
		/* A fixed array has one member, for all its elements. */
		i = tree_type(walk->tree, node->type)->form == TYPE_FIXED ? 0 : i;
		REQUIRE(type == member(walk, node->type, node->sub, i)->type);
		break;
	case TREE_UNWRAP:
	case TREE_FIELD:
	case TREE_VARIANT_FIELD:
		REQUIRE(node->type == member(walk, type, node->sub, node->index)->type);
		break;
	case TREE_RETURN:
		REQUIRE(type == walk->function->result);
		break;
	default:
		break;
	}
}

static void walk_operation(struct walk *walk, const struct tree_node *node)
{
	switch (node->op) {
	case TREE_CONST:
		REQUIRE(!kind_is_counted(tree_type(walk->tree, node->type)->kind));
		break;
	case TREE_LOCAL:
	case TREE_CAPTURE:
	case TREE_SELF:
		REQUIRE(!(use_variable(walk, node) & TREE_CELL));
		break;
	case TREE_CLOSURE:
		REQUIRE(node->count == tree_function(walk->tree, node->index)->capture_count);
		for (u32 i = 0; i < node->count; i++)
			REQUIRE(!(use_variable(walk, tree_operand(node, i)) & TREE_INOUT));
		break;
	case TREE_CALL:
		REQUIRE(!tree_function(walk->tree, node->index)->capture_count);
		walk_call(walk, node, tree_function(walk->tree, node->index)->type, 0);
		break;
	case TREE_CALL_CLOSURE:
		walk_node(walk, tree_operand(node, 0));
		walk_call(walk, node, operand_type(node, 0), 1);
		break;
	case TREE_BLOCK:
		walk_block(walk, node);
		break;
	case TREE_LOOP:
	case TREE_RANGE:
	case TREE_TRY:
		walk_scoped(walk, node);
		break;
	case TREE_BREAK:
	case TREE_CONTINUE:
		REQUIRE(node->index < walk->loops);
		break;
	case TREE_LOCK:
	case TREE_LEND:
		walk_lock(walk, node);
		break;
	case TREE_READ:
	case TREE_QUERY:
	case TREE_ASSIGN:
	case TREE_UPDATE:
	case TREE_CHANGE:
		walk_action(walk, node);
		break;
	default:
		REQUIRE(node->op != TREE_LET && node->op != TREE_PLACE &&
			node->op != TREE_STEP_FIELD && node->op != TREE_STEP_ELEMENT &&
			node->op != TREE_STEP_ENTRY);
		for (u32 i = 0; i < node->count; i++) {
			check_operand_type(walk, node, i);
			walk_node(walk, tree_operand(node, i));
		}
	}
}

static void walk_node(struct walk *walk, const struct tree_node *node)
{
	REQUIRE(node->type < walk->tree->types.count && walk->depth < TREE_MAX_DEPTH);
	REQUIRE(node->position < walk->tree->source.count);
	walk->depth++;
	walk_operation(walk, node);
	walk->depth--;
}

void require_sound_tree(const struct tree *tree)
{
	for (u32 i = 0; i < tree->functions.count; i++) {
		const struct tree_function *function = tree_function(tree, i);
		struct walk walk = { tree, function, calloc(function->local_count + 1, 1), 0, 0 };

		REQUIRE(walk.locals && tree_body(tree, function)->type == function->result);
		for (u32 j = 0; j < function->parameter_count; j++)
			bind_local(&walk, j);
		walk_node(&walk, tree_body(tree, function));
		free(walk.locals);
	}
}
