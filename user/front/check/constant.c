// SPDX-License-Identifier: MIT
/*
 * Evaluates `const` items. One that folds to a literal is copied to each use. Any other, such as a
 * struct, becomes a hidden function that each use calls.
 */
#include "front/check/check.h"

static bool is_constant_builtin(enum builtin builtin)
{
	return !builtin_is(builtin, BUILTIN_EXTERNAL | BUILTIN_CHANGES);
}

/* `+` on arrays extends a temporary. */
static bool joins_arrays(const struct node *node)
{
	return node->op == TREE_CHANGE && node->sub == BUILTIN_ARRAY_EXTEND &&
	       node->operands[0]->op == TREE_PLACE &&
	       node->operands[0]->operands[0]->op == TREE_LOCAL &&
	       !node->operands[0]->operands[0]->variable->name;
}

/* The first node under @node that cannot be part of a constant, or NULL. */
static const struct node *find_inconstant(const struct routine *routine, const struct node *node)
{
	const struct node *found = NULL;

	if ((node->op == TREE_LOCAL && node->variable->owner != routine) ||
	    (node->op == TREE_CLOSURE && node->routine->captures.count) ||
	    (node->op == TREE_CALL && !node->routine->is_constant) ||
	    (node->op == TREE_BUILTIN && !is_constant_builtin(node->sub)) ||
	    node->op == TREE_CALL_CLOSURE || node->op == TREE_CALL_EXTERN ||
	    (tree_op_has(node->op, TREE_IS_CONTROL | TREE_IS_ACTION) && !joins_arrays(node)))
		return node;
	for (u32 i = 0; i < node->count && !found; i++)
		found = find_inconstant(routine, node->operands[i]);
	return found;
}

static void check_value(struct checker *checker, struct item *item)
{
	struct frame *outer = checker->frame, frame = { .routine = item->routine };
	struct syntax *syntax = item->syntax;
	struct routine *routine = item->routine;
	const struct environment environment = checker->environment;
	const bool is_default = syntax->kind == SYNTAX_MEMBER;

	checker->frame = &frame;
	checker->environment = item->environment;
	/* A default is checked when a literal first needs it, but does not see that one's variables. */
	if (is_default)
		scope_hide(checker, true);
	routine->result =
		syntax->type ? resolve_type(checker, syntax->type) : special(checker, ROLE_ERROR);
	routine->body = syntax->type ? check_typed(checker, syntax->left, routine->result) :
				       check_settled(checker, syntax->left, NULL);
	if (is_default)
		scope_hide(checker, false);
	checker->frame = outer;
	checker->environment = environment;
}

static void finish_constant(struct checker *checker, struct item *item)
{
	struct routine *routine = item->routine;
	const struct node *inconstant = find_inconstant(routine, routine->body);

	if (inconstant) {
		report_at(checker->compiler,
			  (struct span){ inconstant->position, inconstant->position },
			  "the value of `%s` is not a constant expression", item->name->text);
		report_help(checker->compiler, "use literals, operators and other constants, or %s",
			    item->syntax->kind == SYNTAX_CONST ? "declare it with `let`" :
								 "give the field in each literal");
	}
	if (!item->syntax->type)
		routine->result = routine->body->type;
	routine->type = types_wrap(checker->types, TYPE_FUNCTION, routine->result);
	if (!checker->compiler->errors.count)
		routine->body = fold_constant(checker, routine->body);
	item->state = ITEM_DONE;
}

/* Those of an attempt that is given up may have errors in them that were never reported. */
static void forget_closures(struct program *program, u32 first)
{
	u32 kept = first;

	for (u32 i = first; i < program->routines.count; i++)
		if (!program->routines.items[i]->parent)
			program->routines.items[kept++] = program->routines.items[i];
	program->routines.count = kept;
}

/*
 * Checking one lists those that it needs and that are not done. They go first, and it is then
 * checked again, so a long chain of constants needs no deep recursion.
 */
void evaluate_constant(struct checker *checker, struct item *item)
{
	struct compiler *compiler = checker->compiler;
	u32 base = checker->needed_constants.count;

	vec_push(&compiler->arena, &checker->needed_constants, item);
	while (checker->needed_constants.count > base) {
		u32 waiting = checker->needed_constants.count, routines;

		item = vec_last(&checker->needed_constants);
		if (item->state == ITEM_UNSEEN) {
			item->state = ITEM_ACTIVE;
			item->routine = new_routine(checker, item->name, item->span.start);
			item->routine->parent = item->syntax->kind == SYNTAX_CONST ?
							checker->frame->routine :
							checker->program->main;
			item->routine->is_constant = true;
		}
		routines = checker->program->routines.count;
		if (item->state == ITEM_ACTIVE)
			check_value(checker, item);
		if (checker->needed_constants.count > waiting) {
			forget_closures(checker->program, routines);
			continue;
		}
		if (item->state == ITEM_ACTIVE)
			finish_constant(checker, item);
		checker->needed_constants.count--;
	}
}

struct node *use_named_constant(struct checker *checker, struct syntax *syntax, struct item *item)
{
	const struct node *value;
	struct node *use;

	if (item->state == ITEM_UNSEEN && !checker->needed_constants.count)
		evaluate_constant(checker, item);
	if (item->state == ITEM_UNSEEN) {
		vec_push(&checker->compiler->arena, &checker->needed_constants, item);
		return error_node(checker, syntax);
	}
	if (item->state == ITEM_ACTIVE) {
		report_at(checker->compiler, syntax->span, "the constant `%s` depends on itself",
			  item->name->text);
		report_help(checker->compiler, "give one constant in the cycle a value of its own");
		return error_node(checker, syntax);
	}
	inherit_changes(checker, item->routine);
	value = item->routine->body;
	use = build_leaf(at(checker, syntax), is_literal(value) ? value->op : TREE_CALL,
			 item->routine->result);
	if (is_literal(value))
		use->bits = value->bits;
	else
		use->routine = item->routine;
	return use;
}
