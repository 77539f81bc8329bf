// SPDX-License-Identifier: MIT
/* The grammar of what operators act on: literals, names and what stands in brackets. */
#include "front/parse/parser.h"

static struct syntax *parse_token(struct parser *parser, enum syntax_kind kind,
				  enum flexibility flexibility)
{
	struct syntax *syntax = syntax_begin(parser, kind);

	syntax->integer = parser_advance(parser)->integer;
	syntax->flexibility = flexibility;
	if (parser_at(parser, TOKEN_SUFFIX)) {
		syntax->type = parse_token(parser, SYNTAX_NAMED_TYPE, FLEXIBLE_NOT);
		syntax->flexibility = FLEXIBLE_NOT;
	}
	return syntax_end(parser, syntax);
}

struct syntax *parse_literal(struct parser *parser)
{
	struct syntax *syntax;

	switch (parser->token->kind) {
	case TOKEN_INTEGER:
		return parse_token(parser, SYNTAX_INTEGER, FLEXIBLE_INTEGER);
	case TOKEN_FLOAT:
		return parse_token(parser, SYNTAX_FLOAT, FLEXIBLE_FLOAT);
	case TOKEN_DECIMAL:
		return parse_token(parser, SYNTAX_DECIMAL, FLEXIBLE_NOT);
	case TOKEN_CHAR:
		return parse_token(parser, SYNTAX_CHAR, FLEXIBLE_NOT);
	case TOKEN_STRING:
	case TOKEN_TEXT:
		return parse_token(parser, SYNTAX_STRING, FLEXIBLE_NOT);
	case TOKEN_NULL:
		return parse_token(parser, SYNTAX_NULL, FLEXIBLE_WHOLLY);
	case TOKEN_TRUE:
	case TOKEN_FALSE:
		syntax = parse_token(parser, SYNTAX_BOOL, FLEXIBLE_NOT);
		syntax->integer = syntax->token == TOKEN_TRUE;
		return syntax;
	default:
		return NULL;
	}
}

static struct syntax *parse_hole(struct parser *parser)
{
	struct syntax *value;

	if (parser_at(parser, TOKEN_CLOSE_BRACE))
		parser_expected(parser, "an expression",
				"put the value between the braces, or write `{{}}` for the braces");
	value = parse_expression(parser, IN_BRACKETS);
	if (parser_at(parser, TOKEN_SPECIFICATION)) {
		value = syntax_extend(parser, SYNTAX_SPECIFIED, value);
		value->integer = parser_advance(parser)->integer;
		syntax_end(parser, value);
	}
	parser_expect(parser, TOKEN_CLOSE_BRACE);
	return value;
}

static struct syntax *parse_format(struct parser *parser)
{
	struct syntax *format = syntax_begin(parser, SYNTAX_FORMAT);

	parser_advance(parser);
	while (parser_at(parser, TOKEN_TEXT) || parser_at(parser, TOKEN_OPEN_BRACE))
		syntax_append(parser, &format->list,
			      parser_accept(parser, TOKEN_OPEN_BRACE) ? parse_hole(parser) :
									parse_literal(parser));
	if (!parser_accept(parser, TOKEN_FORMAT_END))
		parser_expected(parser, "the end of the f-string", NULL);
	return syntax_end(parser, format);
}

static struct syntax *parse_element(struct parser *parser)
{
	return parse_expression(parser, IN_BRACKETS);
}

static struct syntax *parse_parentheses(struct parser *parser)
{
	struct syntax *inner = syntax_begin(parser, SYNTAX_UNIT);
	u32 start = parser_advance(parser)->span.start;

	if (!parser_accept(parser, TOKEN_CLOSE_PAREN))
		inner = parse_tuple(parser, SYNTAX_TUPLE, start,
				    parse_sequence(parser, IN_BRACKETS), parse_element);
	inner->is_parenthesized = true;
	inner->span.start = start;
	return syntax_end(parser, inner);
}

static struct syntax *parse_array(struct parser *parser)
{
	struct syntax *array = syntax_begin(parser, SYNTAX_ARRAY);

	parser_advance(parser);
	array->flexibility = FLEXIBLE_WHOLLY;
	while (parser_list_continues(parser, array->list.count, TOKEN_CLOSE_BRACKET)) {
		struct syntax *element = parse_expression(parser, IN_BRACKETS);

		array->flexibility = min(array->flexibility, element->flexibility);
		if (!array->list.count && parser_accept(parser, TOKEN_SEMICOLON)) {
			array->kind = SYNTAX_REPEAT;
			array->left = element;
			array->right = parse_expression(parser, IN_BRACKETS);
			parser_expect(parser, TOKEN_CLOSE_BRACKET);
			break;
		}
		syntax_append(parser, &array->list, element);
	}
	return syntax_end(parser, array);
}

static struct syntax *parse_member_value(struct parser *parser)
{
	struct syntax *member = syntax_begin(parser, SYNTAX_MEMBER);

	parser_expect_name(parser, member, "a field's name");
	if (parser_at(parser, TOKEN_ASSIGN))
		parser_expected(parser, "`:`", "a field is given as `name: value`");
	if (parser_accept(parser, TOKEN_COLON)) {
		member->left = parse_held(parser, member->name, IN_BRACKETS);
	} else {
		member->left = arena_copy(&parser->compiler->arena, member, sizeof(*member));
		member->left->kind = SYNTAX_NAME;
	}
	return syntax_end(parser, member);
}

static struct syntax *parse_struct(struct parser *parser)
{
	struct syntax *literal = syntax_begin(parser, SYNTAX_STRUCT);

	literal->type = parse_token(parser, SYNTAX_NAMED_TYPE, FLEXIBLE_NOT);
	parser_advance(parser);
	while (parser_list_continues(parser, literal->list.count, TOKEN_CLOSE_BRACE)) {
		if (parser_accept(parser, TOKEN_RANGE)) {
			literal->left = parse_expression(parser, IN_BRACKETS);
			parser_accept(parser, TOKEN_COMMA);
			parser_expect(parser, TOKEN_CLOSE_BRACE);
			break;
		}
		syntax_append(parser, &literal->list, parse_member_value(parser));
	}
	syntax_end(parser, literal);
	if (parser->context == IN_HEAD && !parser->failed_at) {
		report_at(parser->compiler, literal->span,
			  "a struct literal cannot stand bare here");
		report_help(parser->compiler, "put it in parentheses");
	}
	return literal;
}

struct syntax *parse_name_or_path(struct parser *parser)
{
	struct syntax *name = parse_token(parser, SYNTAX_NAME, FLEXIBLE_NOT);
	struct syntax *path;

	if (!parser_accept(parser, TOKEN_PATH))
		return name;
	if (parser_at(parser, TOKEN_LESS))
		parser_expected(parser, "a variant's name",
				"type arguments are inferred; give the variable a type instead");
	name->kind = SYNTAX_NAMED_TYPE;
	path = syntax_begin(parser, SYNTAX_PATH);
	path->type = name;
	path->span.start = name->span.start;
	parser_expect_name(parser, path, "a variant's name");
	return syntax_end(parser, path);
}

static bool at_struct_literal(const struct parser *parser)
{
	if (parser_peek(parser, 1) != TOKEN_OPEN_BRACE)
		return false;
	/* No block starts with `name:`, so in a head that is a mistake worth naming. */
	return parser->context != IN_HEAD ||
	       (parser_peek(parser, 2) == TOKEN_NAME && parser_peek(parser, 3) == TOKEN_COLON);
}

/* The value of a `return` or a `break`, or NULL. */
static struct syntax *parse_outcome(struct parser *parser)
{
	switch (parser->token->kind) {
	case TOKEN_END:
	case TOKEN_SEMICOLON:
	case TOKEN_COMMA:
	case TOKEN_CLOSE_BRACE:
	case TOKEN_CLOSE_BRACKET:
	case TOKEN_CLOSE_PAREN:
		return NULL;
	default:
		return parse_expression(parser, parser->context);
	}
}

static struct syntax *parse_jump(struct parser *parser)
{
	struct syntax *jump = syntax_begin(parser, SYNTAX_JUMP);

	parser_advance(parser);
	if (parser_at(parser, TOKEN_LABEL))
		jump->name = parser_advance(parser)->name;
	/* In `while x ?? break { ... }` the brace is the body's. */
	if (jump->token == TOKEN_BREAK &&
	    (parser->context != IN_HEAD || !parser_at(parser, TOKEN_OPEN_BRACE)))
		jump->left = parse_outcome(parser);
	return syntax_end(parser, jump);
}

static struct syntax *parse_return(struct parser *parser)
{
	struct syntax *syntax = syntax_begin(parser, SYNTAX_RETURN);

	parser_advance(parser);
	syntax->left = parse_outcome(parser);
	return syntax_end(parser, syntax);
}

static const char *help_for_missing_operand(const struct parser *parser)
{
	if (parser_at(parser, TOKEN_FN))
		return "a closure is written `|a, b| body`";
	if (parser_at(parser, TOKEN_ELSE))
		return "`else` must follow the `}` of an `if`, with no `;` between";
	return NULL;
}

struct syntax *parse_primary(struct parser *parser)
{
	struct syntax *syntax = parse_literal(parser) ?: parse_control(parser);

	if (syntax)
		return syntax;
	switch (parser->token->kind) {
	case TOKEN_NAME:
		return at_struct_literal(parser) ? parse_struct(parser) :
						   parse_name_or_path(parser);
	case TOKEN_BYTES:
		return parse_token(parser, SYNTAX_BYTES, FLEXIBLE_FLOAT);
	case TOKEN_FORMAT:
		return parse_format(parser);
	case TOKEN_OPEN_PAREN:
		return parse_parentheses(parser);
	case TOKEN_OPEN_BRACKET:
		return parse_array(parser);
	case TOKEN_BAR:
	case TOKEN_OR:
	case TOKEN_ASYNC:
		return parse_closure(parser);
	case TOKEN_BREAK:
	case TOKEN_CONTINUE:
		return parse_jump(parser);
	case TOKEN_RETURN:
		return parse_return(parser);
	default:
		parser_expected(parser, "an expression", help_for_missing_operand(parser));
		return syntax_begin(parser, SYNTAX_ERROR);
	}
}
