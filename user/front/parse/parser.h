/* SPDX-License-Identifier: MIT */
/*
 * The parser descends recursively. After an error it sees only the end of the file, so every
 * level returns without further checks, until a list of statements finds a place to resume.
 *
 * Private to user/front/parse.
 */
#ifndef KLO_FRONT_PARSER_H
#define KLO_FRONT_PARSER_H

#include "front/syntax.h"

/* What the text around an expression means for where it ends. */
enum parse_context {
	IN_BRACKETS,
	IN_STATEMENT, /* a new line after a block may start the next statement or arm */
	IN_HEAD,      /* a brace opens the body of the `if` or the like, not a struct literal */
};

struct parser {
	struct compiler *compiler;
	const struct token *first;
	struct token *token;
	struct token *previous;
	struct token *failed_at; /* NULL unless an error is being left */
	struct token end;
	struct syntax_file file;
	enum parse_context context;
	u32 depth;
	const struct source_file *source;
	u32 counted; /* bytes of it, */
	u32 line;    /* and the line on which they end */
};

static inline bool parser_at(const struct parser *parser, enum token_kind kind)
{
	return parser->token->kind == kind;
}

/* The kind of the token that is @distance ahead. */
static inline enum token_kind parser_peek(const struct parser *parser, u32 distance)
{
	const struct token *token = parser->token;

	while (distance-- && token->kind != TOKEN_END)
		token++;
	return token->kind;
}

static inline struct token *parser_advance(struct parser *parser)
{
	if (parser_at(parser, TOKEN_END))
		return parser->token;
	parser->previous = parser->token++;
	return parser->previous;
}

static inline bool parser_accept(struct parser *parser, enum token_kind kind)
{
	if (!parser_at(parser, kind))
		return false;
	parser_advance(parser);
	return true;
}

/* Each reports an error, unless one is being left already. The second can do without @help. */
void parser_fail(struct parser *parser, struct span span, const char *message, const char *help);
void parser_expected(struct parser *parser, const char *what, const char *help);

/* foreign.c: what to write, if the tokens around the current one are of another language; or NULL. */
const char *help_for_idiom(const struct parser *parser);

void parser_expect(struct parser *parser, enum token_kind kind);
/* Sets the name and the position of @syntax. The name may not be qualified by a module. */
void parser_expect_name(struct parser *parser, struct syntax *syntax, const char *what);
bool parser_at_word(const struct parser *parser, const char *word);
/* Whether a list with commas goes on after @count elements. If not, this takes its @close. */
bool parser_list_continues(struct parser *parser, u32 count, enum token_kind close);
/* Counts a level of nesting. The caller restores parser->depth. */
void parser_descend(struct parser *parser);

/* A node that starts at the current token, and one that starts with @left. */
struct syntax *syntax_begin(struct parser *parser, enum syntax_kind kind);
struct syntax *syntax_extend(struct parser *parser, enum syntax_kind kind, struct syntax *left);
/* Ends @syntax at the previous token. */
struct syntax *syntax_end(struct parser *parser, struct syntax *syntax);
void syntax_append(struct parser *parser, syntax_list *list, struct syntax *element);

struct syntax *parse_expression(struct parser *parser, enum parse_context context);
/* One that a `=` may follow without making it an assignment. */
struct syntax *parse_before_assign(struct parser *parser);
/* One that starts a statement or is an arm's body, and so may end at a block's brace. */
struct syntax *parse_leading_expression(struct parser *parser);
struct syntax *parse_primary(struct parser *parser);
struct syntax *parse_literal(struct parser *parser);
struct syntax *parse_name_or_path(struct parser *parser);
/*
 * The rest of a tuple of @kind, whose `(` was at @start and whose @first element has been parsed. If
 * no comma follows, that element was only in parentheses, and is the result.
 */
struct syntax *parse_tuple(struct parser *parser, enum syntax_kind kind, u32 start,
			   struct syntax *first, struct syntax *(*parse_element)(struct parser *));
/* A name that is being declared, or a tuple of binders. */
struct syntax *parse_binder(struct parser *parser);
/* An expression, or a range between two. */
struct syntax *parse_sequence(struct parser *parser, enum parse_context context);
/* NULL unless a block, `if`, `match`, `lock`, `try` or a loop starts here. */
struct syntax *parse_control(struct parser *parser);
struct syntax *parse_block(struct parser *parser);
struct syntax *parse_closure(struct parser *parser);
/* The expression that a variable or a field gets. If it is a closure, that takes the name. */
struct syntax *parse_held(struct parser *parser, struct name *holder, enum parse_context context);
struct syntax *parse_type(struct parser *parser);
/* The same, but it leaves a `??` that follows. */
struct syntax *parse_cast_type(struct parser *parser);

#endif
