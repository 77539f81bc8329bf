/* SPDX-License-Identifier: MIT */
/* The tokens that the lexer gives the parser. Private to user/front. */
#ifndef KLO_FRONT_TOKEN_H
#define KLO_FRONT_TOKEN_H

#include "front/compiler.h"

#define KEYWORDS(X)             \
	X(AS, "as")             \
	X(ASYNC, "async")       \
	X(AWAIT, "await")       \
	X(BREAK, "break")       \
	X(CATCH, "catch")       \
	X(CONST, "const")       \
	X(CONTINUE, "continue") \
	X(ELSE, "else")         \
	X(ENUM, "enum")         \
	X(EXTERN, "extern")     \
	X(FALSE, "false")       \
	X(FN, "fn")             \
	X(FOR, "for")           \
	X(IF, "if")             \
	X(IMPORT, "import")     \
	X(IN, "in")             \
	X(INOUT, "inout")       \
	X(LET, "let")           \
	X(LOCK, "lock")         \
	X(MATCH, "match")       \
	X(NULL, "null")         \
	X(RETURN, "return")     \
	X(STRUCT, "struct")     \
	X(TRUE, "true")         \
	X(TRY, "try")           \
	X(VAR, "var")           \
	X(WHILE, "while")

#define PUNCTUATION(X)         \
	X(PLUS, "+")           \
	X(MINUS, "-")          \
	X(STAR, "*")           \
	X(SLASH, "/")          \
	X(PERCENT, "%")        \
	X(WRAP_PLUS, "+%")     \
	X(WRAP_MINUS, "-%")    \
	X(WRAP_STAR, "*%")     \
	X(AMPERSAND, "&")      \
	X(BAR, "|")            \
	X(CARET, "^")          \
	X(SHIFT_LEFT, "<<")    \
	X(SHIFT_RIGHT, ">>")   \
	X(EQUAL, "==")         \
	X(NOT_EQUAL, "!=")     \
	X(LESS, "<")           \
	X(LESS_EQUAL, "<=")    \
	X(GREATER, ">")        \
	X(GREATER_EQUAL, ">=") \
	X(AND, "&&")           \
	X(OR, "||")            \
	X(COALESCE, "??")      \
	X(BANG, "!")           \
	X(QUESTION, "?")       \
	X(ASSIGN, "=")         \
	X(ARROW, "->")         \
	X(FAT_ARROW, "=>")     \
	X(DOT, ".")            \
	X(RANGE, "..")         \
	X(RANGE_EQUAL, "..=")  \
	X(COMMA, ",")          \
	X(COLON, ":")          \
	X(PATH, "::")          \
	X(SEMICOLON, ";")      \
	X(OPEN_PAREN, "(")     \
	X(CLOSE_PAREN, ")")    \
	X(OPEN_BRACKET, "[")   \
	X(CLOSE_BRACKET, "]")  \
	X(OPEN_BRACE, "{")     \
	X(CLOSE_BRACE, "}")

enum token_kind {
	TOKEN_END,
	TOKEN_NAME,
	TOKEN_LABEL,
	TOKEN_INTEGER,
	TOKEN_FLOAT, /* the name holds its digits, as for a decimal */
	TOKEN_DECIMAL,
	TOKEN_SUFFIX, /* the type's name that ends the number before it */
	TOKEN_CHAR,
	TOKEN_STRING,
	TOKEN_BYTES,
	/* An f-string is FORMAT, then TEXTs and `{` expression [SPECIFICATION] `}`s, then FORMAT_END. */
	TOKEN_FORMAT,
	TOKEN_TEXT,
	TOKEN_SPECIFICATION,
	TOKEN_FORMAT_END,
	TOKEN_UPDATE, /* such as `+=`; the integer is the operator's token */
#define X(name, text) TOKEN_##name,
	KEYWORDS(X)
	PUNCTUATION(X)
#undef X
		TOKEN_KINDS
};

/* A SPECIFICATION's integer. */
union format {
	struct {
		u32 fill : 21;
		u32 alignment : 8; /* '<', '^', '>' or 0 */
		u32 has_zeros : 1;
		u32 has_precision : 1;
		u32 width : 12;
		u32 precision : 12;
		u32 radix : 8; /* 'x', 'X', 'o', 'b' or 0 */
	};
	u64 bits;
};

struct token {
	u8 kind;
	bool starts_line;
	u16 indent; /* bytes of white space that start its line */
	struct span span;
	union {
		struct name *name;
		u64 integer;
	};
};

enum token_trait {
	TOKEN_IS_KEYWORD = BIT(0),
	TOKEN_IS_NUMBER = BIT(1),
	TOKEN_MAKES_UPDATE = BIT(2), /* with `=` after it, it is an assignment */
	TOKEN_IS_AMBIGUOUS = BIT(3), /* it can both continue an expression and start one */
};

bool token_has(enum token_kind kind, enum token_trait trait);
void lex_define_keywords(struct compiler *compiler);
/* The last token is TOKEN_END. */
struct token *lex_file(struct compiler *compiler, const struct source_file *file);
/* Of a keyword or a punctuation mark. */
const char *token_text(enum token_kind kind);

#endif
