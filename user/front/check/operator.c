// SPDX-License-Identifier: MIT
/* Checks operators, casts and assignments. */
#include "front/check/check.h"

/* A chain that has grown this deep goes on from a temporary, so its length is not limited. */
#define DEEPEST_CHAIN 32

static const u8 binary_ops[] = {
	[TOKEN_PLUS] = TREE_ADD,
	[TOKEN_MINUS] = TREE_SUBTRACT,
	[TOKEN_STAR] = TREE_MULTIPLY,
	[TOKEN_SLASH] = TREE_DIVIDE,
	[TOKEN_PERCENT] = TREE_REMAINDER,
	[TOKEN_WRAP_PLUS] = TREE_WRAP_ADD,
	[TOKEN_WRAP_MINUS] = TREE_WRAP_SUBTRACT,
	[TOKEN_WRAP_STAR] = TREE_WRAP_MULTIPLY,
	[TOKEN_AMPERSAND] = TREE_BIT_AND,
	[TOKEN_BAR] = TREE_BIT_OR,
	[TOKEN_CARET] = TREE_BIT_XOR,
	[TOKEN_SHIFT_LEFT] = TREE_SHIFT_LEFT,
	[TOKEN_SHIFT_RIGHT] = TREE_SHIFT_RIGHT,
	[TOKEN_EQUAL] = TREE_EQUAL,
	[TOKEN_NOT_EQUAL] = TREE_NOT_EQUAL,
	[TOKEN_LESS] = TREE_LESS,
	[TOKEN_LESS_EQUAL] = TREE_LESS_EQUAL,
	[TOKEN_GREATER] = TREE_GREATER,
	[TOKEN_GREATER_EQUAL] = TREE_GREATER_EQUAL,
};

static bool is_shift(const struct syntax *syntax)
{
	return syntax->token == TOKEN_SHIFT_LEFT || syntax->token == TOKEN_SHIFT_RIGHT;
}

static bool applies_to(enum tree_binary op, const struct front_type *type)
{
	return is_error(type) ||
	       tree_binary_has(op,
			       TREE_EQUATES |
				       (is_ordered(type) || (type->variant_count && is_key(type)) ?
						TREE_ORDERS :
						0) |
				       (is_number(type) ? TREE_TAKES_NUMBERS : 0) |
				       (kind_is_integer(type->kind) ? TREE_TAKES_INTEGERS : 0) |
				       (type->kind == KLO_KIND_BOOL ? TREE_TAKES_BOOLS : 0) |
				       (type->kind == KLO_KIND_STRING || type->form == TYPE_ARRAY ?
						TREE_TAKES_STRINGS :
						0));
}

static struct node *report_operator(struct checker *checker, const struct syntax *syntax,
				    const struct syntax *operand, const struct front_type *type,
				    const char *help)
{
	report_at(checker->compiler, operand->span, "`%s` cannot be applied to `%s`",
		  token_text(syntax->token), spell(checker, type));
	if (type->form == TYPE_NULLABLE)
		help_unwrap(checker, operand, type);
	else if (type->form == TYPE_CHANNEL && syntax->token == TOKEN_LESS)
		report_help(checker->compiler, "send with `%s.send(value)`",
			    quote(checker, operand));
	else if (type->form == TYPE_TASK)
		report_help(checker->compiler, "wait for its result with `await`");
	else
		report_help(checker->compiler, "%s", help);
	return error_node(checker, syntax);
}

/* Reports at @operand, which has given the operator its @type, unless the operator takes that. */
static bool admit_binary(struct checker *checker, const struct syntax *syntax,
			 const struct syntax *operand, const struct front_type *type)
{
	enum tree_binary op = binary_ops[syntax->token];
	const char *help =
		tree_binary_has(op, TREE_TAKES_NUMBERS) ? "it takes numbers" : "it takes integers";

	if (applies_to(op, type))
		return true;
	if (tree_binary_has(op, TREE_ORDERS))
		help = "only numbers, and types that can be keys, have an order";
	else if (type->kind == KLO_KIND_CHAR)
		help = "convert it with `as int`, or with `to_str`";
	else if (op == TREE_ADD)
		help = "it adds numbers, and joins strings or arrays";
	report_operator(checker, syntax, operand, type, help);
	return false;
}

struct node *check_unary(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct node *operand = check_negative_number(checker, syntax, hint);
	bool negates = syntax->token == TOKEN_MINUS;
	struct front_type *type;

	if (operand)
		return operand;
	operand = check_settled(checker, syntax->left, without_nulls(hint));
	type = operand->type;
	if (is_error(type))
		return operand;
	if (negates &&
	    (!is_number(type) || (kind_is_integer(type->kind) && !kind_is_signed(type->kind))))
		return report_operator(checker, syntax, syntax->left, type,
				       "it takes a signed number");
	if (!negates && !kind_is_integer(type->kind) && type != checker->types->boolean)
		return report_operator(checker, syntax, syntax->left, type,
				       "it takes a `bool` or an integer");
	return with_sub(build(at(checker, syntax), TREE_UNARY, type, operand),
			negates ? TREE_NEGATE : TREE_NOT);
}

static struct node *check_right(struct checker *checker, struct syntax *syntax,
				struct front_type *type)
{
	struct node *count;

	if (!is_shift(syntax))
		return check_typed(checker, syntax->right, type);
	count = check_settled(checker, syntax->right, NULL);
	admit_binary(checker, syntax, syntax->right, count->type);
	return count;
}

static struct node *build_change(struct builder builder, enum builtin builtin, struct node *place,
				 struct node *value)
{
	return with_sub(build(builder, TREE_CHANGE, builder.program->types.unit, place, value),
			builtin);
}

/* The first array is extended by each of the others: in place, if nothing else needs it. */
static struct node *join_arrays(struct builder builder, struct node **arrays, u32 count)
{
	node_list statements = { 0 };
	struct variable *joined = build_hoisted(builder, &statements, arrays[0])->variable;

	for (u32 i = 1; i < count; i++)
		nodes_append(builder, &statements,
			     build_change(builder, BUILTIN_ARRAY_EXTEND,
					  build_place(builder, joined), arrays[i]));
	return build_sequence(builder, &statements, build_use(builder, joined));
}

/* @links are a chain's operators from the left, and @operands has one more. */
static struct node *build_chain(struct checker *checker, struct syntax *const *links, u32 count,
				struct node **operands, struct front_type *type)
{
	struct node *value = operands[0];
	node_list statements = { 0 };

	if (type->form == TYPE_ARRAY)
		return join_arrays(at(checker, links[0]), operands, count + 1);
	if (type == checker->types->string && count > 1)
		return build_list(at(checker, links[0]), TREE_FORMAT, type, operands, count + 1);
	for (u32 i = 0; i < count; i++) {
		struct builder builder = at(checker, links[i]);

		if (i && i % DEEPEST_CHAIN == 0)
			value = build_hoisted(builder, &statements, value);
		value = with_sub(build(builder, TREE_BINARY, type, value, operands[i + 1]),
				 binary_ops[links[i]->token]);
	}
	return build_sequence(at(checker, links[0]), &statements, value);
}

/* The operands of a chain such as `a * b + c` share one type, that of the least flexible. */
struct node *check_binary(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct syntax *first, *anchor, **links;
	struct node **operands, *anchored;
	struct front_type *type;
	u32 count = 0, i;

	for (first = syntax; first->kind == SYNTAX_BINARY; first = first->left)
		count++;
	links = arena_array(&checker->compiler->arena, struct syntax *, count);
	operands = new_nodes(checker, count + 1);
	for (i = count; i--; syntax = syntax->left)
		links[i] = syntax;
	anchor = first;
	for (i = 0; i < count; i++)
		if (!is_shift(links[i]) && links[i]->right->flexibility < anchor->flexibility)
			anchor = links[i]->right;
	anchored = check_settled(checker, anchor, without_nulls(hint));
	type = anchored->type;
	for (i = 0; i < count; i++)
		if (!admit_binary(checker, links[i], anchor, type))
			type = special(checker, ROLE_ERROR);
	operands[0] = first == anchor ? anchored : check_typed(checker, first, type);
	for (i = 0; i < count; i++)
		operands[i + 1] =
			links[i]->right == anchor ? anchored : check_right(checker, links[i], type);
	return build_chain(checker, links, count, operands, type);
}

static struct node *check_null_test(struct checker *checker, struct syntax *syntax,
				    struct syntax *operand)
{
	struct node *value = check_any(checker, operand), *test;

	if (value->type->form != TYPE_NULLABLE && !is_error(value->type)) {
		report_at(checker->compiler, syntax->span, "`%s` is never null",
			  spell(checker, value->type));
		report_help(checker->compiler,
			    "remove the test, or make the type nullable with `?`");
	}
	test = build(at(checker, syntax), TREE_IS_NULL, checker->types->boolean, value);
	return syntax->token == TOKEN_EQUAL ? test : build_not(at(checker, syntax), test);
}

/* Each type is entered once, which ends the search in a recursive one. */
static const struct front_type *find_part(struct checker *checker, struct front_type *type,
					  bool (*is_wanted)(const struct checker *checker,
							    const struct front_type *part))
{
	struct compiler *compiler = checker->compiler;
	VEC(struct front_type *) unsearched = { 0 };
	const u32 search = ++checker->clock;

	vec_push(&compiler->arena, &unsearched, type);
	while (unsearched.count) {
		struct front_type *part = vec_pop(&unsearched);

		if (part->searched_at == search || part->form == TYPE_FUNCTION ||
		    part->form == TYPE_CHANNEL || part->form == TYPE_TASK)
			continue;
		part->searched_at = search;
		if (is_wanted(checker, part))
			return part;
		for (u32 v = 0; v < part->variant_count; v++) {
			for (u32 m = 0; m < part->variants[v].count; m++)
				vec_push(&compiler->arena, &unsearched,
					 part->variants[v].members[m].type);
		}
	}
	return NULL;
}

static bool is_caught(const struct checker *checker, const struct front_type *type)
{
	return type == checker->types->caught;
}

static bool evicts(const struct checker *checker __attribute__((__unused__)),
		   const struct front_type *type)
{
	return form_has(type->form, CONTAINER_EVICTS);
}

void note_whole_use(struct checker *checker, struct front_type *type)
{
	if (checker->compiler->is_restoring && type->variant_count &&
	    find_part(checker, type, is_caught))
		note_change(checker, CHANGE_WHOLE_ERROR);
}

void require_equality(struct checker *checker, const struct syntax *syntax, struct front_type *type)
{
	const struct front_type *part =
		checker->types->has_evicting ? find_part(checker, type, evicts) : NULL;

	note_whole_use(checker, type);
	if (!part)
		return;
	report_at(checker->compiler, syntax->span, "`%s` cannot be compared", spell(checker, type));
	report_help(checker->compiler, "what a %s holds depends on how it was used, and when",
		    form_container(part->form)->name);
}

struct node *check_compare(struct checker *checker, struct syntax *syntax)
{
	struct syntax *sides[] = { syntax->left, syntax->right };
	enum tree_binary op = binary_ops[syntax->token];
	struct front_type *type;
	struct node *nodes[2];

	for (u32 i = 0; i < 2 && tree_binary_has(op, TREE_EQUATES); i++)
		if (sides[i]->kind == SYNTAX_NULL)
			return check_null_test(checker, syntax, sides[!i]);
	type = check_alike(checker, sides, 2, NULL, nodes);
	if (type->is_vague)
		settle_type(checker, sides[0], nodes[0]);
	else if (admit_binary(checker, syntax, sides[nodes[0]->op == TREE_SOME], type))
		require_equality(checker, syntax, type);
	return build_compare(at(checker, syntax), op, nodes[0], nodes[1]);
}

struct node *check_logic(struct checker *checker, struct syntax *syntax)
{
	struct builder builder = at(checker, syntax);
	node_list conditions = { 0 };

	vec_for_each(operand, &syntax->list)
		nodes_append(builder, &conditions,
			     check_typed(checker, *operand, checker->types->boolean));
	return build_logic(builder, syntax->token == TOKEN_AND ? TREE_AND : TREE_OR, &conditions);
}

struct node *check_coalesce(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct node *left = check_syntax(checker, syntax->left, NULL), *right, *present;
	struct builder builder = at(checker, syntax);
	struct front_type *type = left->type;
	node_list statements = { 0 };

	if (type->role == ROLE_NULL) {
		nodes_append(builder, &statements, left);
		return build_sequence(builder, &statements,
				      check_syntax(checker, syntax->right, hint));
	}
	if (type->form != TYPE_NULLABLE) {
		if (!is_error(type)) {
			report_at(checker->compiler, syntax->left->span,
				  "`??` needs a nullable on its left, found `%s`",
				  spell(checker, type));
			report_help(checker->compiler,
				    left->op == TREE_ENTRY ?
					    "`.get(key)` gives null for a missing key" :
					    "it is never null: remove the `??` and its fallback");
		}
		check_syntax(checker, syntax->right, special(checker, ROLE_ERROR));
		return error_node(checker, syntax);
	}
	present = left = build_stable(builder, &statements, left);
	right = check_syntax(checker, syntax->right, inner_type(type));
	/* A fallback that may be null itself leaves the whole nullable. */
	if (can_convert(right->type, inner_type(type)) || !can_convert(right->type, type)) {
		type = inner_type(type);
		present = with_flags(build(builder, TREE_UNWRAP, type, left), TREE_PROVEN);
	}
	right = convert_node(checker, syntax->right, right, type);
	left = build(builder, TREE_IS_NULL, checker->types->boolean, left);
	return build_sequence(builder, &statements,
			      build(builder, TREE_IF, type, left, right, present));
}

static bool can_cast(const struct front_type *from, const struct front_type *to)
{
	if (kind_is_integer(to->kind) &&
	    (from->kind == KLO_KIND_BOOL || from->kind == KLO_KIND_CHAR))
		return true;
	if (to->kind == KLO_KIND_CHAR)
		return kind_is_integer(from->kind);
	return is_number(from) && is_number(to);
}

/* `300 as u8` is a cast that fails, but a literal that only the target can hold takes its type. */
static struct front_type *cast_hint(const struct checker *checker, const struct syntax *cast,
				    struct front_type *to)
{
	const struct syntax *operand = cast->left;

	if (operand->kind == SYNTAX_INTEGER && operand->integer > INT64_MAX)
		return cast->token == TOKEN_PERCENT ? checker->types->word : to;
	if (operand->kind == SYNTAX_FLOAT || operand->flexibility == FLEXIBLE_WHOLLY)
		return to;
	if (to->form == TYPE_FIXED && operand->kind != SYNTAX_ARRAY &&
	    operand->kind != SYNTAX_REPEAT)
		return NULL;
	return is_ordered(to) ? NULL : to;
}

static void report_cast(struct checker *checker, const struct syntax *syntax,
			const struct front_type *from, const struct front_type *to)
{
	report_at(checker->compiler, syntax->span, "cannot convert `%s` to `%s` with `as`",
		  spell(checker, from), spell(checker, to));
	if (from->form == TYPE_NULLABLE)
		help_unwrap(checker, syntax->left, from);
	else if (to == checker->types->string)
		report_help(checker->compiler, "use `to_str(%s)`", quote(checker, syntax->left));
	else if (from == checker->types->string)
		report_help(checker->compiler, "use `parse_int`, `parse_float` or `parse_decimal`");
	else if (to == checker->types->boolean)
		report_help(checker->compiler, "compare it: `%s != 0`",
			    quote(checker, syntax->left));
	else
		report_help(checker->compiler,
			    "`as` converts between numbers, and between integers and `char`");
}

static struct node *wrap_cast(struct checker *checker, const struct syntax *syntax,
			      struct node *value, struct front_type *to)
{
	const struct front_type *from = value->type;

	if (is_error(from) || is_error(to))
		return error_node(checker, syntax);
	if (kind_is_integer(to->kind) &&
	    (kind_is_integer(from->kind) || from->kind == KLO_KIND_BOOL ||
	     from->kind == KLO_KIND_CHAR))
		return with_flags(build(at(checker, syntax), TREE_CAST, to, value), TREE_WRAPS);
	report_at(checker->compiler, syntax->span, "cannot convert `%s` to `%s` with `as%%`",
		  spell(checker, from), spell(checker, to));
	if (from->form == TYPE_NULLABLE)
		help_unwrap(checker, syntax->left, from);
	else
		report_help(checker->compiler,
			    "it wraps between integers; for anything else, write `as`");
	return error_node(checker, syntax);
}

struct node *check_cast(struct checker *checker, struct syntax *syntax)
{
	struct front_type *to = resolve_type(checker, syntax->type);
	struct node *value = check_syntax(checker, syntax->left, cast_hint(checker, syntax, to));
	struct builder builder = at(checker, syntax);

	if (value->type->kind == KLO_KIND_ENUM && kind_is_integer(to->kind))
		value = build(builder, TREE_VARIANT, checker->types->integer, value);
	if (syntax->token == TOKEN_PERCENT)
		return wrap_cast(checker, syntax, value, to);
	/* The block keeps `x as T` from being taken for the place `x`. */
	if (can_convert(value->type, to))
		return build(builder, TREE_BLOCK, to,
			     convert_node(checker, syntax->left, value, to));
	if (is_array(value->type) && is_array(to) && value->type->form != to->form &&
	    inner_type(value->type) == inner_type(to))
		return build_array_cast(builder, value, to);
	if (!can_cast(value->type, to))
		report_cast(checker, syntax, value->type, to);
	return build(builder, TREE_CAST, to, value);
}

/* `_ = value`. */
static struct node *check_discard(struct checker *checker, struct syntax *syntax)
{
	struct node *value;

	checker->discards++;
	value = check_dropped(checker, syntax->right);
	checker->discards--;
	return discard_value(checker, syntax, value);
}

struct node *check_assign(struct checker *checker, struct syntax *syntax)
{
	struct front_type *unit = checker->types->unit, *type;
	struct node *place, *value;

	if (syntax->left->kind == SYNTAX_NAME && is_wildcard(syntax->left->name) &&
	    syntax->token == TOKEN_ASSIGN)
		return check_discard(checker, syntax);
	checker->assigned = syntax->token == TOKEN_ASSIGN ? syntax->left : NULL;
	place = scope_place(checker, syntax->left, check_syntax(checker, syntax->left, NULL),
			    "assign to");
	type = place->type;
	if (syntax->token == TOKEN_ASSIGN) {
		value = check_typed(checker, syntax->right, type);
		return build(at(checker, syntax), TREE_ASSIGN, unit, place, value);
	}
	if (!admit_binary(checker, syntax, syntax->left, type))
		type = special(checker, ROLE_ERROR);
	if (type == checker->types->string) {
		value = check_syntax(checker, syntax->right, type);
		if (value->type == checker->types->character)
			return build_change(at(checker, syntax), BUILTIN_STR_APPEND_CHAR, place,
					    value);
		value = convert_node(checker, syntax->right, value, type);
	} else {
		value = check_right(checker, syntax, type);
	}
	if (type->form == TYPE_ARRAY)
		return build_change(at(checker, syntax), BUILTIN_ARRAY_EXTEND, place, value);
	return with_sub(build(at(checker, syntax), TREE_UPDATE, unit, place, value),
			binary_ops[syntax->token]);
}
