/* SPDX-License-Identifier: MIT */
/*
 * What the lexer's two files share. The text is valid UTF-8, and a NUL follows it.
 *
 * Private to user/front/parse.
 */
#ifndef KLO_FRONT_LEXER_H
#define KLO_FRONT_LEXER_H

#include "front/token.h"

struct lexer {
	struct compiler *compiler;
	const struct source_file *file;
	const char *at;
	const char *end;
	VEC(struct token) tokens;
	VEC(char) text; /* of the literal that is being read */
	bool at_line_start;
	u16 indent;
	u32 format_depth;
};

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool starts_name(char c)
{
	return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_';
}

static inline bool continues_name(char c)
{
	return starts_name(c) || is_digit(c);
}

/* From @start to where the lexer stands. */
static inline struct span lexer_span(const struct lexer *lexer, const char *start)
{
	u32 from = lexer->file->start + (start - lexer->file->text);

	return (struct span){ from, from + (lexer->at - start) };
}

static inline bool lexer_follows(const struct lexer *lexer, enum token_kind kind)
{
	return lexer->tokens.count && vec_last(&lexer->tokens).kind == kind;
}

/* The token is valid until the next one is added. */
struct token *lexer_add(struct lexer *lexer, enum token_kind kind, const char *start);
void lexer_error(struct lexer *lexer, const char *start, const char *message, const char *help);
u32 lexer_take_character(struct lexer *lexer);
void lexer_skip_space(struct lexer *lexer);
void lex_token(struct lexer *lexer);

void lex_number(struct lexer *lexer);
void lex_quote(struct lexer *lexer);
void lex_string(struct lexer *lexer);
void lex_bytes(struct lexer *lexer);
void lex_format(struct lexer *lexer);

#endif
