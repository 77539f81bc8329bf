// SPDX-License-Identifier: MIT
/* Implicit conversions, the one type of several values, and what to say when there is none. */
#include "front/check/check.h"

bool can_convert(const struct front_type *from, const struct front_type *to)
{
	if (is_error(from) || is_error(to) || from->role == ROLE_NEVER)
		return true;
	for (; from != to; to = inner_type(to)) {
		if (from->role == ROLE_EMPTY && to->form == TYPE_ARRAY)
			return true;
		if (to->form != TYPE_NULLABLE)
			return false;
		if (from->role == ROLE_NULL)
			return true;
	}
	return true;
}

struct syntax *value_syntax(struct syntax *syntax)
{
	while (syntax->kind == SYNTAX_BLOCK && syntax->right)
		syntax = syntax->right;
	return syntax;
}

void help_unwrap(struct checker *checker, const struct syntax *syntax,
		 const struct front_type *type)
{
	const char *text = source_quote(checker->compiler, syntax->span, "value");

	if (type->form == TYPE_NULLABLE)
		report_help(checker->compiler,
			    "it may be null: write `%s ?? fallback`, `%s!` or `if let v = %s`",
			    text, text, text);
}

static bool is_operand(const struct syntax *syntax)
{
	return syntax->is_parenthesized || !syntax_has(syntax, SYNTAX_IS_LOOSE);
}

static void help_with_block(struct checker *checker, const struct syntax *syntax)
{
	const struct syntax *last = syntax->list.count ? vec_last(&syntax->list) : NULL;

	if (last && !syntax_has(last, SYNTAX_IS_STATEMENT) &&
	    (last->kind != SYNTAX_IF || last->right))
		report_help(checker->compiler,
			    "to make `%s` the block's value, remove the `;` after it",
			    quote(checker, last));
	else
		report_help(checker->compiler, "end the block with a value, or with a `return`");
}

static void help_convert(struct checker *checker, const struct syntax *syntax,
			 struct front_type *from, struct front_type *to)
{
	const char *text = source_quote(checker->compiler, syntax->span, "value");
	struct compiler *compiler = checker->compiler;
	struct types *types = checker->types;

	if (from->form == TYPE_NULLABLE && can_convert(without_nulls(from), to))
		help_unwrap(checker, syntax, from);
	else if (from->role == ROLE_NULL)
		report_help(compiler, "only a nullable type, such as `%s`, holds `null`",
			    spell(checker, types_wrap(types, TYPE_NULLABLE, to)));
	else if (is_number(from) && is_number(without_nulls(to)))
		report_help(compiler,
			    is_operand(syntax) ? "numbers convert only with `as`: `%s as %s`" :
						 "numbers convert only with `as`: `(%s) as %s`",
			    text, spell(checker, without_nulls(to)));
	else if (is_array(from) && is_array(to) && from->form != to->form &&
		 inner_type(from) == inner_type(to))
		report_help(compiler, "convert it with `as %s`", spell(checker, to));
	else if (syntax->kind == SYNTAX_BLOCK)
		help_with_block(checker, syntax);
	else if (syntax->kind == SYNTAX_IF && !syntax->right)
		report_help(compiler, "an `if` needs an `else` to give a value");
	else if (syntax->kind == SYNTAX_WHILE || syntax->kind == SYNTAX_FOR)
		report_help(compiler,
			    "only a `loop` has a value, from `break value`; or add one after it");
	else if (syntax->kind == SYNTAX_ASSIGN && to == types->boolean)
		report_help(compiler, "compare with `==`");
	else if (to == types->boolean && (is_number(from) || from->form == TYPE_NULLABLE))
		report_help(compiler, "compare it: `%s != %s`", text,
			    is_number(from) ? "0" : "null");
	else if (from->form == TYPE_TASK && can_convert(inner_type(from), to))
		report_help(compiler, "wait for its result: `await %s`", text);
	else if (from->form == TYPE_FUNCTION && can_convert(result_type(from), to))
		report_help(compiler, "call it: `%s(%s)`", text,
			    member_count(from) > 1 ? "..." : "");
	else if (to == types->unit)
		report_help(compiler, "drop the value with a `;` after it, as in `{ %s; }`", text);
	else if (to == types->string && from != types->unit)
		report_help(compiler, "make text of it with `to_str(%s)` or an f-string", text);
	else if (from == types->string && to == types->character)
		report_help(compiler, "a `char` is written in single quotes");
	else if (from == types->string && is_number(to))
		report_help(compiler, "read a number from text with `parse_int` or `parse_float`");
	else
		report_help(compiler,
			    "give a value of type `%s` here, or change the type that asks for it",
			    spell(checker, to));
}

/* Two types that are spelt alike differ in a struct or an enum that is declared twice. */
static bool help_with_namesakes(struct checker *checker, const struct front_type *from,
				const struct front_type *to)
{
	if (from == to || !from->variant_count || !to->variant_count)
		return false;
	if (are_kindred(from, to)) {
		for (u32 i = 0; i < type_arguments(from).count; i++)
			if (help_with_namesakes(checker, type_arguments(from).members[i].type,
						type_arguments(to).members[i].type))
				return true;
		return false;
	}
	if (!from->item || !to->item || from->name != to->name)
		return false;
	report_help(checker->compiler, "two types are named `%s`: make one from the other's parts",
		    from->name->text);
	report_note(checker->compiler, to->item->span, "the expected one is declared here");
	report_note(checker->compiler, from->item->span, "the one that was found is declared here");
	return true;
}

static struct node *report_mismatch(struct checker *checker, struct syntax *syntax,
				    struct front_type *from, struct front_type *to)
{
	syntax = value_syntax(syntax);
	report_at(checker->compiler, syntax->span, "mismatched types: expected `%s`, found `%s`",
		  spell(checker, to), spell(checker, from));
	if (!help_with_namesakes(checker, without_nulls(from), without_nulls(to)))
		help_convert(checker, syntax, from, to);
	return error_node(checker, syntax);
}

/* For a @node whose type tells its value. */
static struct node *replace_value(struct builder builder, struct node *node, enum tree_op op,
				  struct front_type *type)
{
	struct node *value = build_leaf(builder, op, type);

	return node->op == TREE_CONST ? value : build(builder, TREE_BLOCK, type, node, value);
}

struct node *convert_node(struct checker *checker, struct syntax *syntax, struct node *node,
			  struct front_type *to)
{
	struct front_type *from = node->type;
	struct builder builder;

	if (from == to || is_error(from) || is_error(to))
		return node;
	if (!can_convert(from, to))
		return report_mismatch(checker, syntax, from, to);
	builder = at(checker, syntax);
	if (from->role == ROLE_NEVER)
		return replace_value(builder, node, TREE_UNREACHABLE, to);
	if (from->role == ROLE_NULL)
		return replace_value(builder, node, TREE_NULL, to);
	if (to->form == TYPE_ARRAY)
		return replace_value(builder, node, TREE_MAKE_ARRAY, to);
	return build(builder, TREE_SOME, to, convert_node(checker, syntax, node, inner_type(to)));
}

struct node *check_typed(struct checker *checker, struct syntax *syntax, struct front_type *type)
{
	return convert_node(checker, syntax, check_syntax(checker, syntax, type), type);
}

struct node *settle_type(struct checker *checker, struct syntax *syntax, struct node *node)
{
	if (node->type->role == ROLE_NEVER)
		return convert_node(checker, syntax, node, checker->types->unit);
	if (!node->type->is_vague)
		return node;
	syntax = value_syntax(syntax);
	report_at(checker->compiler, syntax->span, "cannot infer the type of `%s`",
		  quote(checker, syntax));
	report_help(checker->compiler, "state it where the value goes, as in `let x: %s;`",
		    node->type->role == ROLE_NULL ? "int? = null" : "[int] = []");
	return error_node(checker, syntax);
}

struct node *check_settled(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	return settle_type(checker, syntax, check_syntax(checker, syntax, hint));
}

/* In `if a { 1 } else { 2 } - 3` the statement ends before the minus, which few would expect. */
struct node *check_dropped(struct checker *checker, struct syntax *syntax)
{
	bool outer = checker->drops_value;
	struct node *node;

	checker->drops_value = false;
	node = check_syntax(checker, syntax, special(checker, ROLE_DROPPED));
	if (syntax->is_cut_short && checker->drops_value) {
		report_at(checker->compiler,
			  (struct span){ syntax->span.end - 1, syntax->span.end },
			  "the statement ends at this `}`, so its value would be dropped");
		report_help(
			checker->compiler,
			"to go on with the value, put the whole %s in parentheses; to drop it, add `;` here",
			syntax->kind == SYNTAX_BLOCK ? "block" :
			syntax->token == TOKEN_NAME  ? "`select`" :
						       arena_printf(&checker->compiler->arena,
								    "`%s`",
								    token_text(syntax->token)));
	}
	checker->drops_value = outer;
	return node;
}

struct node *discard_value(struct checker *checker, struct syntax *syntax, struct node *node)
{
	struct builder builder = at(checker, syntax);

	if (node->type == checker->types->unit || node->type->role == ROLE_NEVER)
		return node;
	return build(builder, TREE_BLOCK, checker->types->unit, node, build_unit(builder));
}

struct front_type *tentative_result(struct checker *checker, struct front_type *type)
{
	return type == checker->types->unit ? special(checker, ROLE_HOLE) : type;
}

/* @a if they have none. */
struct front_type *common_type(struct checker *checker, struct front_type *a, struct front_type *b)
{
	if (is_error(b))
		return b;
	if (can_convert(b, a))
		return a;
	if (can_convert(a, b))
		return b;
	if (a->role == ROLE_NULL || b->role == ROLE_NULL)
		return types_wrap(checker->types, TYPE_NULLABLE, a->role == ROLE_NULL ? b : a);
	return a;
}

struct front_type *join_hint(const struct join *join)
{
	if (is_dropped(join->hint) || !is_complete(join->type) || join->type->role == ROLE_NEVER)
		return join->hint;
	return is_complete(join->hint) && can_convert(join->type, join->hint) ? join->hint :
										join->type;
}

void join_add(struct checker *checker, struct join *join, struct syntax *syntax, struct node **slot)
{
	struct front_type *type;

	if (is_dropped(join->hint))
		*slot = discard_value(checker, syntax, *slot);
	else if (join->hint == checker->types->unit && has_value(checker, *slot))
		note_change(checker, CHANGE_NULL_UNIT);
	type = (*slot)->type;
	join->type = join->type ? common_type(checker, join->type, type) : type;
	vec_push(&checker->compiler->arena, &join->values, (struct joined){ slot, syntax });
}

/*
 * The hint wins if every value converts to it. It also wins if the values disagree and some do
 * convert, so that the errors point at the others.
 */
static struct front_type *joined_type(const struct join *join)
{
	u32 fit_hint = 0, fit_common = 0;

	if (!is_complete(join->hint) || join->type->role == ROLE_NEVER || is_error(join->type))
		return join->type;
	vec_for_each(value, &join->values) {
		fit_hint += can_convert((*value->slot)->type, join->hint);
		fit_common += can_convert((*value->slot)->type, join->type);
	}
	if (fit_hint == join->values.count || (fit_hint && fit_common < join->values.count))
		return join->hint;
	return join->type;
}

struct front_type *join_finish(struct checker *checker, struct join *join)
{
	struct front_type *type;

	if (!join->values.count)
		return special(checker, ROLE_NEVER);
	type = joined_type(join);
	vec_for_each(value, &join->values)
		*value->slot = convert_node(checker, value->syntax, *value->slot, type);
	return type;
}

struct front_type *check_alike(struct checker *checker, struct syntax *const *list, u32 count,
			       struct front_type *hint, struct node **nodes)
{
	struct join join = { .hint = hint };

	for (enum flexibility turn = 0; turn < FLEXIBILITIES; turn++) {
		for (u32 i = 0; i < count; i++) {
			if (flexibility_of(checker, list[i]) != turn)
				continue;
			nodes[i] = check_syntax(checker, list[i], join_hint(&join));
			join_add(checker, &join, list[i], &nodes[i]);
		}
	}
	return join_finish(checker, &join);
}
