// SPDX-License-Identifier: MIT
/* The grammar of branches, loops, patterns, `lock` and `try`. */
#include "front/parse/parser.h"

static struct syntax *parse_pattern(struct parser *parser);

static struct syntax *parse_pattern_value(struct parser *parser)
{
	struct syntax *syntax;

	if (parser_at(parser, TOKEN_NAME))
		return parse_name_or_path(parser);
	if (parser_at(parser, TOKEN_MINUS) && token_has(parser_peek(parser, 1), TOKEN_IS_NUMBER)) {
		syntax = syntax_begin(parser, SYNTAX_UNARY);
		parser_advance(parser);
		syntax->left = parse_literal(parser);
		return syntax_end(parser, syntax);
	}
	syntax = parse_literal(parser);
	if (syntax)
		return syntax;
	parser_expected(parser, "a pattern",
			"a pattern is a variant, a tuple, a literal, a name or `_`");
	return syntax_begin(parser, SYNTAX_ERROR);
}

static struct syntax *parse_single_pattern(struct parser *parser)
{
	const u32 start = parser->token->span.start;
	struct syntax *pattern;

	if (parser_accept(parser, TOKEN_OPEN_PAREN))
		return parse_tuple(parser, SYNTAX_TUPLE, start, parse_pattern(parser),
				   parse_pattern);
	pattern = parse_pattern_value(parser);
	if (parser_at(parser, TOKEN_RANGE) || parser_at(parser, TOKEN_RANGE_EQUAL)) {
		pattern = syntax_extend(parser, SYNTAX_RANGE, pattern);
		parser_advance(parser);
		pattern->right = parse_pattern_value(parser);
	} else if (parser_at(parser, TOKEN_OPEN_PAREN) &&
		   (pattern->kind == SYNTAX_PATH || pattern->kind == SYNTAX_NAME)) {
		pattern = syntax_extend(parser, SYNTAX_CALL, pattern);
		parser_advance(parser);
		while (parser_list_continues(parser, pattern->list.count, TOKEN_CLOSE_PAREN))
			syntax_append(parser, &pattern->list, parse_pattern(parser));
	}
	return syntax_end(parser, pattern);
}

static struct syntax *parse_pattern(struct parser *parser)
{
	struct syntax *pattern;

	parser_descend(parser);
	pattern = parse_single_pattern(parser);
	if (parser_at(parser, TOKEN_BAR)) {
		pattern = syntax_extend(parser, SYNTAX_ALTERNATIVES, pattern);
		syntax_append(parser, &pattern->list, pattern->left);
		while (parser_accept(parser, TOKEN_BAR))
			syntax_append(parser, &pattern->list, parse_single_pattern(parser));
	}
	parser->depth--;
	return syntax_end(parser, pattern);
}

static struct syntax *parse_condition(struct parser *parser)
{
	struct syntax *syntax;

	if (!parser_at(parser, TOKEN_LET))
		return parse_expression(parser, IN_HEAD);
	syntax = syntax_begin(parser, SYNTAX_IS);
	parser_advance(parser);
	syntax->left = parse_pattern(parser);
	parser_expect(parser, TOKEN_ASSIGN);
	syntax->right = parse_expression(parser, IN_HEAD);
	return syntax_end(parser, syntax);
}

static void add_arm(struct parser *parser, struct syntax *choice, struct syntax *arm)
{
	choice->flexibility = choice->list.count ?
				      min(choice->flexibility, arm->right->flexibility) :
				      arm->right->flexibility;
	syntax_append(parser, &choice->list, syntax_end(parser, arm));
}

static void parse_if(struct parser *parser, struct syntax *syntax)
{
	do {
		struct syntax *arm = syntax_begin(parser, SYNTAX_ARM);

		arm->left = parse_condition(parser);
		arm->right = parse_block(parser);
		add_arm(parser, syntax, arm);
		if (!parser_accept(parser, TOKEN_ELSE))
			return;
	} while (parser_accept(parser, TOKEN_IF));
	syntax->right = parse_block(parser);
	syntax->flexibility = min(syntax->flexibility, syntax->right->flexibility);
}

static void parse_arm_body(struct parser *parser, struct syntax *choice, struct syntax *arm)
{
	parser_expect(parser, TOKEN_FAT_ARROW);
	arm->right = parse_leading_expression(parser);
	add_arm(parser, choice, arm);
	if (!parser_accept(parser, TOKEN_COMMA) && !parser_at(parser, TOKEN_CLOSE_BRACE) &&
	    parser->previous->kind != TOKEN_CLOSE_BRACE)
		parser_expected(parser, "`,` or `}`",
				"arms end in `,`; several statements need a block");
}

static void parse_match(struct parser *parser, struct syntax *syntax)
{
	syntax->left = parse_expression(parser, IN_HEAD);
	parser_expect(parser, TOKEN_OPEN_BRACE);
	while (!parser->failed_at && !parser_accept(parser, TOKEN_CLOSE_BRACE)) {
		struct syntax *arm = syntax_begin(parser, SYNTAX_ARM);

		arm->left = parse_pattern(parser);
		if (parser_accept(parser, TOKEN_IF))
			arm->guard = parse_expression(parser, IN_BRACKETS);
		parse_arm_body(parser, syntax, arm);
	}
}

static void parse_names(struct parser *parser, syntax_list *list, const char *what)
{
	do {
		struct syntax *name = syntax_begin(parser, SYNTAX_NAME);

		parser_expect_name(parser, name, what);
		syntax_append(parser, list, name);
	} while (parser_accept(parser, TOKEN_COMMA) && parser_at(parser, TOKEN_NAME));
}

struct syntax *parse_binder(struct parser *parser)
{
	struct syntax *binder = syntax_begin(parser, SYNTAX_NAME);

	if (!parser_accept(parser, TOKEN_OPEN_PAREN)) {
		parser_expect_name(parser, binder, "a name");
		return binder;
	}
	parser_descend(parser);
	binder = parse_tuple(parser, SYNTAX_TUPLE, binder->position, parse_binder(parser),
			     parse_binder);
	parser->depth--;
	return binder;
}

struct syntax *parse_sequence(struct parser *parser, enum parse_context context)
{
	struct syntax *sequence = parse_expression(parser, context);

	if (!parser_at(parser, TOKEN_RANGE) && !parser_at(parser, TOKEN_RANGE_EQUAL))
		return sequence;
	sequence = syntax_extend(parser, SYNTAX_RANGE, sequence);
	parser_advance(parser);
	sequence->right = parse_expression(parser, context);
	return syntax_end(parser, sequence);
}

/* Whether it starts as a loop of C or Go does: `for (int i`, `for (i =`, `for i :=` or `for i <`. */
static bool at_foreign_for(const struct parser *parser)
{
	const u32 first = parser_at(parser, TOKEN_OPEN_PAREN);
	const enum token_kind second = parser_peek(parser, first + 1);

	if (parser_peek(parser, first) != TOKEN_NAME)
		return parser_peek(parser, first) != TOKEN_OPEN_PAREN;
	return second != TOKEN_COMMA && second != (first ? TOKEN_CLOSE_PAREN : TOKEN_IN);
}

static void parse_for(struct parser *parser, struct syntax *syntax)
{
	static const char help[] =
		"write `for i in 0..n`, `for x in array`, `for k, v in map`, `while test` or `loop`";

	if (at_foreign_for(parser))
		parser_expected(parser, "a name and `in`", help);
	do
		syntax_append(parser, &syntax->list, parse_binder(parser));
	while (parser_accept(parser, TOKEN_COMMA) && !parser_at(parser, TOKEN_IN));
	if (!parser_accept(parser, TOKEN_IN))
		parser_expected(parser, "`in`", help);
	syntax->left = parse_sequence(parser, IN_HEAD);
	syntax->right = parse_block(parser);
}

static void parse_while(struct parser *parser, struct syntax *syntax)
{
	if (syntax->token == TOKEN_WHILE)
		syntax->left = parse_condition(parser);
	syntax->right = parse_block(parser);
}

/* `until` is no keyword, so it may also be the first variable. */
static bool at_until_alone(const struct parser *parser)
{
	const struct token *next = parser->token + 1;

	return parser_at_word(parser, "until") && next->kind != TOKEN_OPEN_BRACE &&
	       next->kind != TOKEN_COMMA &&
	       !(next->kind == TOKEN_NAME && next->name == parser->token->name);
}

static void parse_lock_head(struct parser *parser, struct syntax *syntax,
			    enum parse_context context)
{
	if (!at_until_alone(parser) && !parser_at(parser, TOKEN_OPEN_BRACE))
		parse_names(parser, &syntax->list, "a variable to lock");
	if (parser_at(parser, TOKEN_DOT) || parser_at(parser, TOKEN_OPEN_BRACKET))
		parser_expected(parser, "`{`",
				"a `lock` holds whole variables: name the `var` alone");
	if (!parser_at_word(parser, "until"))
		return;
	parser_advance(parser);
	syntax->left = parse_expression(parser, context);
}

/* With an `until`, it is a `select` of one arm. */
static void parse_lock(struct parser *parser, struct syntax *syntax)
{
	struct syntax *arm;

	parse_lock_head(parser, syntax, IN_HEAD);
	if (!syntax->left) {
		syntax->right = parse_block(parser);
		syntax->flexibility = syntax->right->flexibility;
		return;
	}
	arm = syntax_begin(parser, SYNTAX_ARM);
	arm->left = syntax_begin(parser, SYNTAX_LOCK);
	*arm->left = *syntax_end(parser, syntax);
	arm->right = parse_block(parser);
	syntax->kind = SYNTAX_SELECT;
	syntax->left = NULL;
	syntax->list = (syntax_list){ 0 };
	add_arm(parser, syntax, arm);
}

static void parse_select(struct parser *parser, struct syntax *syntax)
{
	parser_expect(parser, TOKEN_OPEN_BRACE);
	do {
		struct syntax *arm = syntax_begin(parser, SYNTAX_ARM);

		if (parser_accept(parser, TOKEN_LET)) {
			arm->guard = parse_binder(parser);
			parser_expect(parser, TOKEN_ASSIGN);
		}
		if (parser_at(parser, TOKEN_LOCK) && !arm->guard) {
			arm->left = syntax_begin(parser, SYNTAX_LOCK);
			parser_advance(parser);
			parse_lock_head(parser, arm->left, IN_BRACKETS);
			syntax_end(parser, arm->left);
		} else {
			arm->left = parse_expression(parser, IN_BRACKETS);
		}
		parse_arm_body(parser, syntax, arm);
	} while (!parser->failed_at && !parser_accept(parser, TOKEN_CLOSE_BRACE));
}

/* `select` is no keyword: it may be a variable before a body, or a struct before its fields. */
static bool at_select(const struct parser *parser)
{
	const enum token_kind first = parser_peek(parser, 2), second = parser_peek(parser, 3);

	if (parser_peek(parser, 1) != TOKEN_OPEN_BRACE || parser->context == IN_HEAD ||
	    !parser_at_word(parser, "select") || first == TOKEN_CLOSE_BRACE || first == TOKEN_RANGE)
		return false;
	return first != TOKEN_NAME ||
	       (second != TOKEN_COLON && second != TOKEN_COMMA && second != TOKEN_CLOSE_BRACE);
}

static void parse_try(struct parser *parser, struct syntax *syntax)
{
	syntax->left = parse_block(parser);
	if (!parser_accept(parser, TOKEN_CATCH))
		parser_expected(parser, "`catch`", "write `try { ... } catch e { ... }`");
	if (parser_at(parser, TOKEN_NAME))
		syntax_append(parser, &syntax->list, parse_binder(parser));
	syntax->right = parse_block(parser);
}

static struct syntax *parse_construct(struct parser *parser, enum syntax_kind kind,
				      void (*parse_rest)(struct parser *, struct syntax *))
{
	const bool has_arms = kind == SYNTAX_MATCH || kind == SYNTAX_SELECT;
	struct syntax *syntax = syntax_begin(parser, kind);

	parser_advance(parser);
	if (has_arms)
		parser_descend(parser);
	parse_rest(parser, syntax);
	if (has_arms)
		parser->depth--;
	return syntax_end(parser, syntax);
}

static struct syntax *parse_loop(struct parser *parser)
{
	if (parser_at(parser, TOKEN_FOR))
		return parse_construct(parser, SYNTAX_FOR, parse_for);
	/* `loop` is no keyword, so in a head it is a variable before the body's brace. */
	if (parser_at(parser, TOKEN_WHILE) ||
	    (parser_peek(parser, 1) == TOKEN_OPEN_BRACE && parser->context != IN_HEAD &&
	     parser_at_word(parser, "loop")))
		return parse_construct(parser, SYNTAX_WHILE, parse_while);
	return NULL;
}

static struct syntax *parse_labelled_loop(struct parser *parser)
{
	struct token *label = parser_advance(parser);
	struct syntax *loop;

	if (!parser_accept(parser, TOKEN_COLON))
		parser_fail(
			parser, label->span, "this character literal is never closed",
			"a `char` is one character in single quotes; a string takes double quotes");
	loop = parse_loop(parser);
	if (!loop) {
		parser_expected(parser, "a loop after the label", NULL);
		return syntax_begin(parser, SYNTAX_ERROR);
	}
	loop->name = label->name;
	return loop;
}

struct syntax *parse_control(struct parser *parser)
{
	switch (parser->token->kind) {
	case TOKEN_OPEN_BRACE:
		return parse_block(parser);
	case TOKEN_IF:
		return parse_construct(parser, SYNTAX_IF, parse_if);
	case TOKEN_MATCH:
		return parse_construct(parser, SYNTAX_MATCH, parse_match);
	case TOKEN_LOCK:
		return parse_construct(parser, SYNTAX_LOCK, parse_lock);
	case TOKEN_TRY:
		return parse_construct(parser, SYNTAX_TRY, parse_try);
	case TOKEN_LABEL:
		return parse_labelled_loop(parser);
	default:
		if (at_select(parser))
			return parse_construct(parser, SYNTAX_SELECT, parse_select);
		return parse_loop(parser);
	}
}
