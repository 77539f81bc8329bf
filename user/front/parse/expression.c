// SPDX-License-Identifier: MIT
/* The grammar of operators: prefix, postfix and binary. */
#include <string.h>

#include "front/parse/parser.h"

enum precedence {
	BINDS_NOT,
	BINDS_OR,
	BINDS_AND,
	BINDS_COMPARE,
	BINDS_COALESCE,
	BINDS_BIT_OR,
	BINDS_BIT_XOR,
	BINDS_BIT_AND,
	BINDS_SHIFT,
	BINDS_SUM,
	BINDS_PRODUCT,
	BINDS_CAST,
};

static const u8 precedences[TOKEN_KINDS] = {
	[TOKEN_OR] = BINDS_OR,
	[TOKEN_AND] = BINDS_AND,
	[TOKEN_EQUAL] = BINDS_COMPARE,
	[TOKEN_NOT_EQUAL] = BINDS_COMPARE,
	[TOKEN_LESS] = BINDS_COMPARE,
	[TOKEN_LESS_EQUAL] = BINDS_COMPARE,
	[TOKEN_GREATER] = BINDS_COMPARE,
	[TOKEN_GREATER_EQUAL] = BINDS_COMPARE,
	[TOKEN_COALESCE] = BINDS_COALESCE,
	[TOKEN_BAR] = BINDS_BIT_OR,
	[TOKEN_CARET] = BINDS_BIT_XOR,
	[TOKEN_AMPERSAND] = BINDS_BIT_AND,
	[TOKEN_SHIFT_LEFT] = BINDS_SHIFT,
	[TOKEN_SHIFT_RIGHT] = BINDS_SHIFT,
	[TOKEN_PLUS] = BINDS_SUM,
	[TOKEN_MINUS] = BINDS_SUM,
	[TOKEN_WRAP_PLUS] = BINDS_SUM,
	[TOKEN_WRAP_MINUS] = BINDS_SUM,
	[TOKEN_STAR] = BINDS_PRODUCT,
	[TOKEN_SLASH] = BINDS_PRODUCT,
	[TOKEN_PERCENT] = BINDS_PRODUCT,
	[TOKEN_WRAP_STAR] = BINDS_PRODUCT,
	[TOKEN_AS] = BINDS_CAST,
};

static struct syntax *parse_binary(struct parser *parser, enum precedence weakest);

/* A statement that ends in a block needs no `;`, so a line that is not indented more is new. */
static bool at_next_statement(const struct parser *parser)
{
	return parser->token->starts_line && parser->context == IN_STATEMENT &&
	       parser->previous->kind == TOKEN_CLOSE_BRACE &&
	       token_has(parser->token->kind, TOKEN_IS_AMBIGUOUS) &&
	       parser->token->indent <= parser->previous->indent;
}

static void parse_arguments(struct parser *parser, struct syntax *call)
{
	parser_advance(parser);
	while (parser_list_continues(parser, call->list.count, TOKEN_CLOSE_PAREN)) {
		if (parser_at(parser, TOKEN_NAME) && parser_peek(parser, 1) == TOKEN_COLON)
			parser_fail(parser, parser->token->span, "arguments have no labels",
				    "pass the values alone, in order");
		syntax_append(parser, &call->list, parse_expression(parser, IN_BRACKETS));
	}
}

/* Only the order of checking hangs on this, so it does no harm if the name is shadowed. */
static bool names_flexible_builtin(const struct syntax *callee)
{
	return callee->kind == SYNTAX_NAME &&
	       (!strcmp(callee->name->text, "map") || !strcmp(callee->name->text, "chan") ||
		!strcmp(callee->name->text, "lookup") || strstr(callee->name->text, "broadcast"));
}

static struct syntax *parse_call(struct parser *parser, struct syntax *callee)
{
	struct syntax *call = syntax_extend(parser, SYNTAX_CALL, callee);

	if (callee->kind == SYNTAX_NAME || callee->kind == SYNTAX_PATH)
		call->position = callee->span.start;
	if (names_flexible_builtin(callee))
		call->flexibility = FLEXIBLE_WHOLLY;
	parse_arguments(parser, call);
	return call;
}

static struct syntax *parse_selection(struct parser *parser, struct syntax *left)
{
	struct syntax *syntax = syntax_extend(parser, SYNTAX_FIELD, left);

	parser_advance(parser);
	if (parser_at(parser, TOKEN_AWAIT))
		parser_expected(parser, "a field or a method", "`await` is a prefix: `await task`");
	parser_expect_name(parser, syntax, "a field or a method");
	if (parser_at(parser, TOKEN_OPEN_PAREN)) {
		syntax->kind = SYNTAX_METHOD;
		parse_arguments(parser, syntax);
	}
	return syntax;
}

static struct syntax *parse_index(struct parser *parser, struct syntax *left)
{
	struct syntax *syntax = syntax_extend(parser, SYNTAX_INDEX, left);

	parser_advance(parser);
	syntax->right = parse_expression(parser, IN_BRACKETS);
	if (parser_at(parser, TOKEN_RANGE) || parser_at(parser, TOKEN_RANGE_EQUAL))
		parser_expected(parser, "`]`", "take a part with `.slice(from, to)`");
	parser_expect(parser, TOKEN_CLOSE_BRACKET);
	return syntax;
}

static struct syntax *parse_postfix(struct parser *parser, struct syntax *left)
{
	while (!at_next_statement(parser)) {
		switch (parser->token->kind) {
		case TOKEN_OPEN_PAREN:
			left = parse_call(parser, left);
			break;
		case TOKEN_DOT:
			left = parse_selection(parser, left);
			break;
		case TOKEN_OPEN_BRACKET:
			left = parse_index(parser, left);
			break;
		case TOKEN_BANG:
			left = syntax_extend(parser, SYNTAX_UNWRAP, left);
			parser_advance(parser);
			break;
		case TOKEN_QUESTION:
			parser_fail(
				parser, parser->token->span, "there is no `?` operator",
				"use `if c { a } else { b }`, or for a nullable `!`, `??` or `if let`");
			return left;
		default:
			return left;
		}
		syntax_end(parser, left);
		parser_descend(parser);
	}
	return left;
}

static struct syntax *parse_unary(struct parser *parser)
{
	u32 depth = parser->depth;
	struct syntax *syntax;

	switch (parser->token->kind) {
	case TOKEN_MINUS:
	case TOKEN_BANG:
		syntax = syntax_begin(parser, SYNTAX_UNARY);
		break;
	case TOKEN_AWAIT:
		syntax = syntax_begin(parser, SYNTAX_AWAIT);
		break;
	case TOKEN_AMPERSAND:
		syntax = syntax_begin(parser, SYNTAX_INOUT);
		break;
	default:
		syntax = parse_postfix(parser, parse_primary(parser));
		parser->depth = depth;
		return syntax;
	}
	parser_descend(parser);
	parser_advance(parser);
	if (syntax->kind == SYNTAX_INOUT && parser_at_word(parser, "mut") &&
	    parser_peek(parser, 1) == TOKEN_NAME)
		parser_expected(parser, "a variable", "an `inout` argument is written `&name`");
	syntax->left = parse_unary(parser);
	if (syntax->kind == SYNTAX_UNARY)
		syntax->flexibility = syntax->left->flexibility;
	parser->depth = depth;
	return syntax_end(parser, syntax);
}

static bool is_bare(const struct syntax *syntax, enum syntax_kind kind)
{
	return syntax->kind == kind && !syntax->is_parenthesized;
}

static void forbid_arithmetic(struct parser *parser, const struct syntax *coalesce,
			      const struct syntax *operand)
{
	if (parser->failed_at || !is_bare(operand, SYNTAX_BINARY) ||
	    precedences[operand->token] < BINDS_SUM)
		return;
	report_at(parser->compiler, (struct span){ coalesce->position, coalesce->position + 2 },
		  "`??` needs parentheses next to `%s`", token_text(operand->token));
	report_help(parser->compiler,
		    operand == coalesce->left ? "write `a %s (b ?? c)` or `(a %s b) ?? c`" :
						"write `(a ?? b) %s c` or `a ?? (b %s c)`",
		    token_text(operand->token), token_text(operand->token));
	parser->compiler->is_garbled = true;
}

static struct syntax *parse_coalesce(struct parser *parser, struct syntax *left)
{
	struct syntax *syntax = syntax_extend(parser, SYNTAX_COALESCE, left);

	parser_descend(parser);
	parser_advance(parser);
	syntax->right = parse_binary(parser, BINDS_COALESCE);
	forbid_arithmetic(parser, syntax, syntax->left);
	forbid_arithmetic(parser, syntax, syntax->right);
	return syntax;
}

static struct syntax *parse_logic(struct parser *parser, struct syntax *left)
{
	struct syntax *syntax = syntax_extend(parser, SYNTAX_LOGIC, left);

	syntax_append(parser, &syntax->list, left);
	while (!at_next_statement(parser) && parser_accept(parser, syntax->token))
		syntax_append(parser, &syntax->list,
			      parse_binary(parser, precedences[syntax->token] + 1));
	return syntax;
}

static struct syntax *parse_comparison(struct parser *parser, struct syntax *left)
{
	struct syntax *syntax = syntax_extend(parser, SYNTAX_COMPARE, left);

	if (is_bare(left, SYNTAX_COMPARE))
		parser_fail(
			parser, parser->token->span, "comparisons cannot be chained",
			left->token == TOKEN_LESS && syntax->token == TOKEN_GREATER ?
				"type arguments are inferred: write `let c: chan<int> = chan(1);`" :
				"join two comparisons with `&&`");
	parser_advance(parser);
	syntax->right = parse_binary(parser, BINDS_COMPARE + 1);
	return syntax;
}

static struct syntax *parse_operator(struct parser *parser, struct syntax *left)
{
	enum precedence precedence = precedences[parser->token->kind];
	struct syntax *syntax;

	switch (precedence) {
	case BINDS_OR:
	case BINDS_AND:
		return parse_logic(parser, left);
	case BINDS_COMPARE:
		return parse_comparison(parser, left);
	case BINDS_COALESCE:
		return parse_coalesce(parser, left);
	case BINDS_CAST:
		syntax = syntax_extend(parser, SYNTAX_CAST, left);
		parser_descend(parser);
		parser_advance(parser);
		if (parser_accept(parser, TOKEN_PERCENT))
			syntax->token = TOKEN_PERCENT;
		syntax->type = parse_cast_type(parser);
		return syntax;
	default:
		syntax = syntax_extend(parser, SYNTAX_BINARY, left);
		parser_advance(parser);
		syntax->right = parse_binary(parser, precedence + 1);
		syntax->flexibility = precedence == BINDS_SHIFT ?
					      left->flexibility :
					      min(left->flexibility, syntax->right->flexibility);
		return syntax;
	}
}

static struct syntax *parse_operators(struct parser *parser, struct syntax *left,
				      enum precedence weakest)
{
	u32 depth = parser->depth;

	while (precedences[parser->token->kind] >= weakest && !at_next_statement(parser))
		left = syntax_end(parser, parse_operator(parser, left));
	parser->depth = depth;
	return left;
}

static struct syntax *parse_binary(struct parser *parser, enum precedence weakest)
{
	return parse_operators(parser, parse_unary(parser), weakest);
}

static struct syntax *parse_assignment(struct parser *parser, struct syntax *left)
{
	struct syntax *syntax;

	if (!parser_at(parser, TOKEN_ASSIGN) && !parser_at(parser, TOKEN_UPDATE))
		return left;
	syntax = syntax_extend(parser, SYNTAX_ASSIGN, left);
	if (parser_at(parser, TOKEN_UPDATE))
		syntax->token = parser->token->integer;
	parser_advance(parser);
	syntax->right = parse_expression(parser, parser->context);
	return syntax_end(parser, syntax);
}

struct syntax *parse_expression(struct parser *parser, enum parse_context context)
{
	enum parse_context outer = parser->context;
	struct syntax *syntax;

	parser_descend(parser);
	parser->context = context;
	syntax = parse_assignment(parser, parse_binary(parser, BINDS_OR));
	parser->context = outer;
	parser->depth--;
	return syntax;
}

struct syntax *parse_before_assign(struct parser *parser)
{
	return parse_binary(parser, BINDS_OR);
}

struct syntax *parse_leading_expression(struct parser *parser)
{
	enum parse_context outer = parser->context;
	struct syntax *syntax = parse_control(parser);
	u32 depth = parser->depth;

	if (!syntax)
		return parse_expression(parser, IN_STATEMENT);
	/* It ends at its brace, unless what follows could not start anything else. */
	syntax->is_cut_short = token_has(parser->token->kind, TOKEN_IS_AMBIGUOUS);
	if (syntax->is_cut_short)
		return syntax;
	parser->context = IN_STATEMENT;
	syntax = parse_operators(parser, parse_postfix(parser, syntax), BINDS_OR);
	parser->context = outer;
	parser->depth = depth;
	return syntax;
}
