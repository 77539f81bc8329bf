// SPDX-License-Identifier: MIT
/* The parser's steps over tokens, and the grammar of types. */
#include "front/parse/parser.h"

#include <string.h>

void parser_fail(struct parser *parser, struct span span, const char *message, const char *help)
{
	if (parser->failed_at)
		return;
	report_at(parser->compiler, span, "%s", message);
	report_help(parser->compiler, "%s", help);
	parser->compiler->is_garbled = true;
	parser->failed_at = parser->token;
	parser->token = &parser->end;
}

static const char *describe(struct parser *parser, const struct token *token)
{
	if (token->kind == TOKEN_END)
		return "the end of the file";
	return arena_printf(&parser->compiler->arena, "%s`%s`",
			    token_has(token->kind, TOKEN_IS_KEYWORD) ? "the keyword " : "",
			    source_quote(parser->compiler, token->span, "..."));
}

void parser_expected(struct parser *parser, const char *what, const char *help)
{
	struct span span = parser->token->span;

	if (parser->failed_at)
		return;
	help = help_for_idiom(parser) ?: help;
	if (parser_at(parser, TOKEN_END))
		span = (struct span){ parser->previous->span.end, parser->previous->span.end };
	parser_fail(parser, span,
		    arena_printf(&parser->compiler->arena, "expected %s, found %s", what,
				 describe(parser, parser->token)),
		    help ?: arena_printf(&parser->compiler->arena, "write %s here", what));
}

void parser_expect(struct parser *parser, enum token_kind kind)
{
	if (!parser_accept(parser, kind) && !parser->failed_at)
		parser_expected(parser,
				arena_printf(&parser->compiler->arena, "`%s`", token_text(kind)),
				NULL);
}

void parser_expect_name(struct parser *parser, struct syntax *syntax, const char *what)
{
	syntax->position = parser->token->span.start;
	if (parser_at(parser, TOKEN_NAME) && !parser->token->name->module) {
		syntax->name = parser_advance(parser)->name;
		return;
	}
	syntax->name = intern_string(parser->compiler, "_");
	parser_expected(parser, what, NULL);
}

bool parser_at_word(const struct parser *parser, const char *word)
{
	return parser_at(parser, TOKEN_NAME) && parser->token->name->text[0] == word[0] &&
	       !strcmp(parser->token->name->text, word);
}

/* Takes a `>` off the front of `>>`, `>=` or `>>=`, and a `|` off `||`. */
static bool accept_closer(struct parser *parser, enum token_kind close)
{
	struct token *token = parser->token;

	if (parser_accept(parser, close))
		return true;
	if (close == TOKEN_BAR && token->kind == TOKEN_OR)
		token->kind = TOKEN_BAR;
	else if (close == TOKEN_GREATER && token->kind == TOKEN_SHIFT_RIGHT)
		token->kind = TOKEN_GREATER;
	else if (close == TOKEN_GREATER && token->kind == TOKEN_GREATER_EQUAL)
		token->kind = TOKEN_ASSIGN;
	else if (close == TOKEN_GREATER && token->kind == TOKEN_UPDATE &&
		 token->integer == TOKEN_SHIFT_RIGHT)
		token->kind = TOKEN_GREATER_EQUAL;
	else
		return false;
	token->span.start++;
	return true;
}

bool parser_list_continues(struct parser *parser, u32 count, enum token_kind close)
{
	bool separated = !count || parser_accept(parser, TOKEN_COMMA);

	if (parser->failed_at || accept_closer(parser, close))
		return false;
	if (!separated)
		parser_expected(
			parser,
			arena_printf(&parser->compiler->arena, "`,` or `%s`", token_text(close)),
			NULL);
	return separated;
}

void parser_descend(struct parser *parser)
{
	if (++parser->depth > LIMIT_NESTING && !parser->failed_at)
		report_limit(parser->compiler, parser->token->span, "levels of nesting",
			     LIMIT_NESTING);
}

struct syntax *syntax_begin(struct parser *parser, enum syntax_kind kind)
{
	struct syntax *syntax = arena_new(&parser->compiler->syntax, struct syntax);

	syntax->kind = kind;
	syntax->token = parser->token->kind;
	syntax->span = parser->token->span;
	syntax->position = syntax->span.start;
	return syntax;
}

struct syntax *syntax_extend(struct parser *parser, enum syntax_kind kind, struct syntax *left)
{
	struct syntax *syntax = syntax_begin(parser, kind);

	syntax->left = left;
	syntax->span.start = left->span.start;
	return syntax;
}

struct syntax *syntax_end(struct parser *parser, struct syntax *syntax)
{
	syntax->span.end = max(parser->previous->span.end, syntax->span.start);
	return syntax;
}

void syntax_append(struct parser *parser, syntax_list *list, struct syntax *element)
{
	vec_push(&parser->compiler->syntax, list, element);
}

struct syntax *parse_tuple(struct parser *parser, enum syntax_kind kind, u32 start,
			   struct syntax *first, struct syntax *(*parse_element)(struct parser *))
{
	struct syntax *tuple;

	if (!parser_at(parser, TOKEN_COMMA)) {
		parser_expect(parser, TOKEN_CLOSE_PAREN);
		return first;
	}
	tuple = syntax_begin(parser, kind);
	tuple->position = tuple->span.start = start;
	syntax_append(parser, &tuple->list, first);
	while (parser_list_continues(parser, tuple->list.count, TOKEN_CLOSE_PAREN))
		syntax_append(parser, &tuple->list, parse_element(parser));
	syntax_end(parser, tuple);
	if (tuple->list.count == 1)
		parser_fail(parser, tuple->span, "a tuple has two or more elements",
			    "remove the comma");
	if (tuple->list.count > LIMIT_PARAMETERS)
		report_limit(parser->compiler, tuple->span, "elements in one tuple",
			     LIMIT_PARAMETERS);
	vec_for_each(element, &tuple->list)
		tuple->flexibility = max(tuple->flexibility, (*element)->flexibility);
	return tuple;
}

static void parse_types(struct parser *parser, syntax_list *list, enum token_kind close)
{
	while (parser_list_continues(parser, list->count, close))
		syntax_append(parser, list, parse_type(parser));
}

static struct syntax *parse_function_type(struct parser *parser)
{
	struct syntax *type = syntax_begin(parser, SYNTAX_FUNCTION_TYPE);

	parser_accept(parser, TOKEN_ASYNC);
	parser_expect(parser, TOKEN_FN);
	parser_expect(parser, TOKEN_OPEN_PAREN);
	parse_types(parser, &type->list, TOKEN_CLOSE_PAREN);
	if (parser_accept(parser, TOKEN_ARROW))
		type->type = parse_type(parser);
	return type;
}

static struct syntax *parse_parenthesized_type(struct parser *parser)
{
	struct syntax *unit = syntax_begin(parser, SYNTAX_UNIT);

	parser_advance(parser);
	if (parser_accept(parser, TOKEN_CLOSE_PAREN))
		return unit;
	return parse_tuple(parser, SYNTAX_TUPLE_TYPE, unit->position, parse_type(parser),
			   parse_type);
}

static struct syntax *parse_array_type(struct parser *parser)
{
	struct syntax *type = syntax_begin(parser, SYNTAX_ARRAY_TYPE);

	parser_advance(parser);
	type->type = parse_type(parser);
	if (parser_accept(parser, TOKEN_SEMICOLON))
		type->right = parse_expression(parser, IN_BRACKETS);
	if (parser_at(parser, TOKEN_COLON))
		parser_expected(parser, "`]`", "a map's type is written `map<K, V>`");
	parser_expect(parser, TOKEN_CLOSE_BRACKET);
	return type;
}

/* After `as`, a `<` behind the name of a scalar type is a comparison. */
static struct syntax *parse_named_type(struct parser *parser, bool in_cast)
{
	struct syntax *type = syntax_begin(parser, SYNTAX_NAMED_TYPE);
	bool generic = !in_cast || parser_at_word(parser, "map") ||
		       parser_at_word(parser, "chan") || parser_at_word(parser, "task");

	if (parser_at(parser, TOKEN_AMPERSAND))
		parser_expected(
			parser, "a type",
			"there are no references: pass the value, or declare `inout name: T`");
	if (parser_at(parser, TOKEN_INOUT))
		parser_expected(
			parser, "a type",
			"`inout` goes before a parameter's name, and not in a function type");
	if (parser_at(parser, TOKEN_NAME))
		type->name = parser_advance(parser)->name;
	else
		parser_expect_name(parser, type, "a type");
	if (generic && parser_accept(parser, TOKEN_LESS))
		parse_types(parser, &type->list, TOKEN_GREATER);
	return type;
}

static struct syntax *make_nullable(struct parser *parser, struct syntax *inner)
{
	struct syntax *type = syntax_begin(parser, SYNTAX_NULLABLE_TYPE);

	parser_descend(parser);
	type->type = inner;
	type->span.start = inner->span.start;
	return type;
}

static struct syntax *parse_any_type(struct parser *parser, bool in_cast)
{
	u32 depth = parser->depth;
	struct syntax *type;

	parser_descend(parser);
	if (parser_at(parser, TOKEN_FN) || parser_at(parser, TOKEN_ASYNC))
		type = parse_function_type(parser);
	else if (parser_at(parser, TOKEN_OPEN_PAREN))
		type = parse_parenthesized_type(parser);
	else if (parser_at(parser, TOKEN_OPEN_BRACKET))
		type = parse_array_type(parser);
	else
		type = parse_named_type(parser, in_cast);
	syntax_end(parser, type);
	while (parser_at(parser, TOKEN_QUESTION) ||
	       (!in_cast && parser_at(parser, TOKEN_COALESCE))) {
		if (parser_at(parser, TOKEN_COALESCE))
			type = make_nullable(parser, type);
		type = make_nullable(parser, type);
		parser_advance(parser);
	}
	parser->depth = depth;
	return type;
}

struct syntax *parse_type(struct parser *parser)
{
	return parse_any_type(parser, false);
}

struct syntax *parse_cast_type(struct parser *parser)
{
	return parse_any_type(parser, true);
}
