// SPDX-License-Identifier: MIT
/* Splits text into tokens: space, comments, names and punctuation. */
#include "front/parse/lexer.h"

#include <string.h>
#include <utf8proc.h>

#include "value/string.h"

#define BYTES_PER_TOKEN_GUESS 2

static const char token_texts[][sizeof("continue")] = {
#define X(name, text) [TOKEN_##name] = text,
	KEYWORDS(X) PUNCTUATION(X)
#undef X
};

const char *token_text(enum token_kind kind)
{
	return token_texts[kind];
}

bool token_has(enum token_kind kind, enum token_trait trait)
{
	static const u8 table[TOKEN_KINDS] = {
		[TOKEN_INTEGER] = TOKEN_IS_NUMBER,
		[TOKEN_FLOAT] = TOKEN_IS_NUMBER,
		[TOKEN_DECIMAL] = TOKEN_IS_NUMBER,
		[TOKEN_PLUS] = TOKEN_MAKES_UPDATE,
		[TOKEN_STAR] = TOKEN_MAKES_UPDATE,
		[TOKEN_SLASH] = TOKEN_MAKES_UPDATE,
		[TOKEN_PERCENT] = TOKEN_MAKES_UPDATE,
		[TOKEN_WRAP_PLUS] = TOKEN_MAKES_UPDATE,
		[TOKEN_WRAP_MINUS] = TOKEN_MAKES_UPDATE,
		[TOKEN_WRAP_STAR] = TOKEN_MAKES_UPDATE,
		[TOKEN_AMPERSAND] = TOKEN_MAKES_UPDATE,
		[TOKEN_CARET] = TOKEN_MAKES_UPDATE,
		[TOKEN_SHIFT_LEFT] = TOKEN_MAKES_UPDATE,
		[TOKEN_SHIFT_RIGHT] = TOKEN_MAKES_UPDATE,
		[TOKEN_MINUS] = TOKEN_MAKES_UPDATE | TOKEN_IS_AMBIGUOUS,
		[TOKEN_BAR] = TOKEN_MAKES_UPDATE | TOKEN_IS_AMBIGUOUS,
		[TOKEN_OR] = TOKEN_IS_AMBIGUOUS,
		[TOKEN_BANG] = TOKEN_IS_AMBIGUOUS,
		[TOKEN_OPEN_PAREN] = TOKEN_IS_AMBIGUOUS,
		[TOKEN_OPEN_BRACKET] = TOKEN_IS_AMBIGUOUS,
#define X(name, text) [TOKEN_##name] = TOKEN_IS_KEYWORD,
		KEYWORDS(X)
#undef X
	};

	return table[kind] & trait;
}

void lex_define_keywords(struct compiler *compiler)
{
	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++)
		if (token_has(kind, TOKEN_IS_KEYWORD))
			intern_string(compiler, token_text(kind))->keyword = kind;
}

struct token *lexer_add(struct lexer *lexer, enum token_kind kind, const char *start)
{
	vec_push(&lexer->compiler->tokens, &lexer->tokens,
		 (struct token){ .kind = kind,
				 .starts_line = lexer->at_line_start,
				 .indent = lexer->indent,
				 .span = lexer_span(lexer, start) });
	lexer->at_line_start = false;
	return &vec_last(&lexer->tokens);
}

void lexer_error(struct lexer *lexer, const char *start, const char *message, const char *help)
{
	report_at(lexer->compiler, lexer_span(lexer, start), "%s", message);
	report_help(lexer->compiler, "%s", help);
}

u32 lexer_take_character(struct lexer *lexer)
{
	size_t size = 0;
	u32 character = utf8_next(lexer->at, &size);

	lexer->at += size;
	return character;
}

/* An editor shows a lone carriage return as a line's end, so code after one must not be skipped. */
static void skip_line(struct lexer *lexer)
{
	const char *end = memchr(lexer->at, '\n', lexer->end - lexer->at) ?: lexer->end;
	const char *carriage_return = memchr(lexer->at, '\r', end - lexer->at);

	if (carriage_return && carriage_return + strspn(carriage_return, "\r") < end) {
		lexer->at = carriage_return + 1;
		lexer_error(lexer, carriage_return, "this line ends in a lone carriage return",
			    "save the file with LF or CRLF line ends");
	}
	lexer->at = end;
}

static void skip_block_comment(struct lexer *lexer)
{
	const char *start = lexer->at, *first_end = NULL;
	u32 depth = 0;

	while (lexer->at < lexer->end) {
		if (lexer->at[0] == '/' && lexer->at[1] == '*') {
			lexer->at += 2;
			depth++;
		} else if (lexer->at[0] == '*' && lexer->at[1] == '/') {
			lexer->at += 2;
			first_end = first_end ?: lexer->at;
			if (!--depth)
				return;
		} else {
			lexer->at_line_start |= *lexer->at++ == '\n';
		}
	}
	lexer_error(lexer, start, "this comment is never closed",
		    first_end ? "comments nest, so each `/*` in it needs a `*/` too" :
				"end it with `*/`");
}

void lexer_skip_space(struct lexer *lexer)
{
	for (;;) {
		char c = *lexer->at;

		if (c == '\n') {
			const char *line = ++lexer->at;

			while (*lexer->at == ' ' || *lexer->at == '\t')
				lexer->at++;
			lexer->indent = min(lexer->at - line, UINT16_MAX);
			lexer->at_line_start = true;
		} else if (c == ' ' || (c >= '\t' && c <= '\r')) {
			lexer->at++;
		} else if (c == '/' && lexer->at[1] == '/') {
			skip_line(lexer);
		} else if (c == '/' && lexer->at[1] == '*') {
			skip_block_comment(lexer);
		} else {
			return;
		}
	}
}

/* Takes a character beyond ASCII if it is a letter, or after the first also a mark or a digit. */
static bool accept_letter(struct lexer *lexer, bool is_first)
{
	const char *start = lexer->at;
	utf8proc_category_t category;

	if ((u8)*start < 0x80)
		return false;
	category = utf8proc_category((s32)lexer_take_character(lexer));
	if (category >= UTF8PROC_CATEGORY_LU &&
	    category <= (is_first ? UTF8PROC_CATEGORY_LO : UTF8PROC_CATEGORY_ND))
		return true;
	lexer->at = start;
	return false;
}

static void lex_name(struct lexer *lexer, const char *start)
{
	struct name *name;

	do {
		while (continues_name(*lexer->at))
			lexer->at++;
	} while (accept_letter(lexer, false));
	name = intern_text(lexer->compiler, start, lexer->at - start);
	lexer_add(lexer, name->keyword ?: TOKEN_NAME, start)->name = name;
}

static const struct look_alike {
	u32 character;
	const char *name, *help;
} look_alikes[] = {
	{ 0x0000, "a NUL byte", "if the file is UTF-16 or binary, save it as UTF-8 text" },
	{ '#', "`#`",
	  "a comment starts with `//`. There are no attributes: every struct can be printed and compared, and a test is `test \"name\" { }`" },
	{ '@', "`@`", "a pattern cannot bind and test at once: use a guard, as in `n if n < 4`" },
	{ '~', "`~`", "`!` inverts the bits of an integer" },
	{ '`', "a backquote", "a string is written \"text\", or f\"text {value}\"" },
	{ 0x00a0, "a no-break space", "replace it with a plain space" },
	{ 0x00d7, "a multiplication sign", "replace it with `*`" },
	{ 0x037e, "a Greek question mark", "replace it with `;`" },
	{ 0x200b, "a zero-width space", "remove it" },
	{ 0x2013, "an en dash", "replace it with `-`" },
	{ 0x2014, "an em dash", "replace it with `-`" },
	{ 0x2018, "a smart quote", "replace it with a straight quote: '" },
	{ 0x2019, "a smart quote", "replace it with a straight quote: '" },
	{ 0x201c, "a smart quote", "replace it with a straight quote: \"" },
	{ 0x201d, "a smart quote", "replace it with a straight quote: \"" },
	{ 0x2212, "a minus sign", "replace it with `-`" },
	{ 0xfeff, "a byte order mark", "remove it; one may only start the file" },
	{ 0xff1b, "a full-width semicolon", "replace it with `;`" },
};

static void reject_character(struct lexer *lexer)
{
	const char *start = lexer->at, *help = "remove it, or put it in a string or a comment";
	u32 character = lexer_take_character(lexer);
	struct arena *arena = &lexer->compiler->arena;
	const char *name = arena_printf(arena, "`%.*s`", (int)(lexer->at - start), start);

	for (size_t i = 0; i < ARRAY_SIZE(look_alikes); i++) {
		if (look_alikes[i].character == character) {
			name = look_alikes[i].name;
			help = look_alikes[i].help;
		}
	}
	lexer_error(lexer, start,
		    arena_printf(arena, "stray character U+%04X, %s", character, name), help);
	if (!character)
		compiler_stop(lexer->compiler);
	if (character == '#')
		skip_line(lexer);
}

static bool accept(struct lexer *lexer, char c)
{
	if (*lexer->at != c)
		return false;
	lexer->at++;
	return true;
}

/* Gives TOKEN_END for a character that starts none. */
static enum token_kind take_punctuation(struct lexer *lexer)
{
	switch (*lexer->at++) {
	case '(':
		return TOKEN_OPEN_PAREN;
	case ')':
		return TOKEN_CLOSE_PAREN;
	case '[':
		return TOKEN_OPEN_BRACKET;
	case ']':
		return TOKEN_CLOSE_BRACKET;
	case '{':
		return TOKEN_OPEN_BRACE;
	case '}':
		return TOKEN_CLOSE_BRACE;
	case ',':
		return TOKEN_COMMA;
	case ';':
		return TOKEN_SEMICOLON;
	case '/':
		return TOKEN_SLASH;
	case '%':
		return TOKEN_PERCENT;
	case '^':
		return TOKEN_CARET;
	case ':':
		return accept(lexer, ':') ? TOKEN_PATH : TOKEN_COLON;
	case '?':
		return accept(lexer, '?') ? TOKEN_COALESCE : TOKEN_QUESTION;
	case '&':
		return accept(lexer, '&') ? TOKEN_AND : TOKEN_AMPERSAND;
	case '|':
		return accept(lexer, '|') ? TOKEN_OR : TOKEN_BAR;
	case '+':
		return accept(lexer, '%') ? TOKEN_WRAP_PLUS : TOKEN_PLUS;
	case '*':
		return accept(lexer, '%') ? TOKEN_WRAP_STAR : TOKEN_STAR;
	case '-':
		if (accept(lexer, '>'))
			return TOKEN_ARROW;
		return accept(lexer, '%') ? TOKEN_WRAP_MINUS : TOKEN_MINUS;
	case '.':
		if (!accept(lexer, '.'))
			return TOKEN_DOT;
		return accept(lexer, '=') ? TOKEN_RANGE_EQUAL : TOKEN_RANGE;
	case '!':
		/* `x!==y` is `x! == y`. */
		return strncmp(lexer->at, "==", 2) && accept(lexer, '=') ? TOKEN_NOT_EQUAL :
									   TOKEN_BANG;
	case '=':
		if (accept(lexer, '>'))
			return TOKEN_FAT_ARROW;
		return accept(lexer, '=') ? TOKEN_EQUAL : TOKEN_ASSIGN;
	case '<':
		if (accept(lexer, '<'))
			return TOKEN_SHIFT_LEFT;
		return accept(lexer, '=') ? TOKEN_LESS_EQUAL : TOKEN_LESS;
	case '>':
		if (accept(lexer, '>'))
			return TOKEN_SHIFT_RIGHT;
		return accept(lexer, '=') ? TOKEN_GREATER_EQUAL : TOKEN_GREATER;
	default:
		lexer->at--;
		return TOKEN_END;
	}
}

static void lex_punctuation(struct lexer *lexer)
{
	const char *start = lexer->at;
	enum token_kind kind = take_punctuation(lexer);

	if (kind == TOKEN_END)
		reject_character(lexer);
	else if (token_has(kind, TOKEN_MAKES_UPDATE) && accept(lexer, '='))
		lexer_add(lexer, TOKEN_UPDATE, start)->integer = kind;
	else
		lexer_add(lexer, kind, start);
}

/* The fields of a tuple are named by digits, so `t.0.1` has no float in it. */
static void lex_field_number(struct lexer *lexer)
{
	const char *start = lexer->at;

	while (is_digit(*lexer->at))
		lexer->at++;
	lexer_add(lexer, TOKEN_NAME, start)->name =
		intern_text(lexer->compiler, start, lexer->at - start);
}

void lex_token(struct lexer *lexer)
{
	const char *start = lexer->at;

	if (start[0] == 'f' && start[1] == '"')
		lex_format(lexer);
	else if (start[0] == 'b' && start[1] == '"')
		lex_bytes(lexer);
	else if (starts_name(*start) || accept_letter(lexer, true))
		lex_name(lexer, start);
	else if (is_digit(*start) && lexer_follows(lexer, TOKEN_DOT))
		lex_field_number(lexer);
	else if (is_digit(*start))
		lex_number(lexer);
	else if (*start == '"')
		lex_string(lexer);
	else if (*start == '\'')
		lex_quote(lexer);
	else
		lex_punctuation(lexer);
}

static void join_name(struct compiler *compiler, struct token *module, const struct token *member)
{
	struct name *name =
		intern_string(compiler, arena_printf(&compiler->tokens, "%s::%s",
						     module->name->text, member->name->text));

	name->module = module->name;
	name->member = member->name;
	module->name = name;
	module->span.end = member->span.end;
}

/*
 * Makes one name of each `lib::item` whose `lib` the file imports, so that it can stand wherever a
 * name can. An import may come after its uses.
 */
static void join_qualified_names(struct lexer *lexer)
{
	struct token *first = lexer->tokens.items, *end = first + lexer->tokens.count, *out = first;
	bool has_aliases = false;

	for (const struct token *token = first; end - token > 3; token++) {
		if (token[0].kind == TOKEN_IMPORT && token[2].kind == TOKEN_AS &&
		    token[3].kind == TOKEN_NAME) {
			*pair_slot(lexer->compiler, lexer->file->text, token[3].name) =
				token[3].name;
			has_aliases = true;
		}
	}
	for (const struct token *token = first; has_aliases && token < end; token++, out++) {
		*out = *token;
		if (token[0].kind == TOKEN_NAME && token[1].kind == TOKEN_PATH &&
		    token[2].kind == TOKEN_NAME &&
		    pair_find(lexer->compiler, lexer->file->text, token->name)) {
			token += 2;
			join_name(lexer->compiler, out, token);
		}
	}
}

struct token *lex_file(struct compiler *compiler, const struct source_file *file)
{
	struct lexer lexer = {
		.compiler = compiler,
		.file = file,
		.at = file->text,
		.end = file->text + file->length,
		.tokens.capacity = file->length / BYTES_PER_TOKEN_GUESS + 1,
	};

	lexer.tokens.items = arena_array(&compiler->tokens, struct token, lexer.tokens.capacity);
	if (lexer.at[0] == '#' && lexer.at[1] == '!')
		skip_line(&lexer);
	for (lexer_skip_space(&lexer); lexer.at < lexer.end; lexer_skip_space(&lexer))
		lex_token(&lexer);
	lexer_add(&lexer, TOKEN_END, lexer.at);
	join_qualified_names(&lexer);
	return lexer.tokens.items;
}
