// SPDX-License-Identifier: MIT
/* The tokens of numbers, characters, strings and f-strings. */
#include <string.h>
#include <utf8proc.h>

#include "front/parse/lexer.h"

#define NO_CHARACTER UINT32_MAX
#define LONGEST_SPECIFICATION 16

static void add_byte(struct lexer *lexer, char byte)
{
	vec_push(&lexer->compiler->arena, &lexer->text, byte);
}

static void add_text_token(struct lexer *lexer, enum token_kind kind, const char *start)
{
	lexer_add(lexer, kind, start)->name =
		intern_text(lexer->compiler, lexer->text.items ?: "", lexer->text.count);
	lexer->text.count = 0;
}

/* 16 or more for what is no digit. */
static u32 digit_value(char c)
{
	if (is_digit(c))
		return c - '0';
	return starts_name(c) && c != '_' ? (c | 0x20) - 'a' + 10 : 16;
}

static void take_digits(struct lexer *lexer, u32 base)
{
	for (; digit_value(*lexer->at) < base || *lexer->at == '_'; lexer->at++)
		if (*lexer->at != '_')
			add_byte(lexer, *lexer->at);
}

static u32 take_base(struct lexer *lexer)
{
	u32 base;

	if (lexer->at[0] != '0')
		return 10;
	switch (lexer->at[1]) {
	case 'x':
		base = 16;
		break;
	case 'o':
		base = 8;
		break;
	case 'b':
		base = 2;
		break;
	default:
		return 10;
	}
	lexer->at += 2;
	return base;
}

/* Returns whether there was a fraction or an exponent. */
static bool take_float_parts(struct lexer *lexer)
{
	const char *start = lexer->at;

	if (lexer->at[0] == '.' && is_digit(lexer->at[1])) {
		add_byte(lexer, *lexer->at++);
		take_digits(lexer, 10);
	} else if (lexer->at[0] == '.' && lexer->at[1] != '.' && !starts_name(lexer->at[1])) {
		lexer->at++;
	}
	if ((lexer->at[0] | 0x20) == 'e' &&
	    is_digit(lexer->at[1 + (lexer->at[1] == '-' || lexer->at[1] == '+')])) {
		add_byte(lexer, *lexer->at++);
		add_byte(lexer, *lexer->at++);
		take_digits(lexer, 10);
	}
	return lexer->at > start;
}

static void add_integer(struct lexer *lexer, const char *start, u32 base)
{
	bool overflows = false;
	u64 value = 0;

	vec_for_each(digit, &lexer->text) {
		overflows |= __builtin_mul_overflow(value, base, &value);
		overflows |= __builtin_add_overflow(value, digit_value(*digit), &value);
	}
	if (overflows)
		lexer_error(lexer, start, "this integer does not fit in 64 bits",
			    "add `.0` for a `float`, or `d` for a `decimal`");
	else if (!lexer->text.count || is_digit(*lexer->at))
		lexer_error(lexer, start, "this number has a missing or wrong digit",
			    "`0x` takes 0-9 and a-f, `0o` takes 0-7, and `0b` takes 0 and 1");
	lexer->text.count = 0;
	lexer_add(lexer, TOKEN_INTEGER, start)->integer = value;
}

void lex_number(struct lexer *lexer)
{
	const char *start = lexer->at;
	u32 base = take_base(lexer);
	bool is_float;

	take_digits(lexer, base);
	is_float = base == 10 && take_float_parts(lexer);
	if (base == 10 && lexer->at[0] == 'd' && !continues_name(lexer->at[1])) {
		lexer->at++;
		add_text_token(lexer, TOKEN_DECIMAL, start);
	} else if (is_float) {
		add_text_token(lexer, TOKEN_FLOAT, start);
	} else {
		add_integer(lexer, start, base);
	}
	if (!continues_name(*lexer->at))
		return;
	for (start = lexer->at; continues_name(*lexer->at); lexer->at++)
		add_byte(lexer, *lexer->at);
	add_text_token(lexer, TOKEN_SUFFIX, start);
}

static u32 take_hex(struct lexer *lexer, u32 fewest, u32 most)
{
	u32 value = 0, count;

	for (count = 0; count < most && digit_value(*lexer->at) < 16; count++)
		value = value * 16 + digit_value(*lexer->at++);
	return count < fewest ? NO_CHARACTER : value;
}

static u32 take_unicode_escape(struct lexer *lexer)
{
	u32 value;

	if (*lexer->at != '{')
		return NO_CHARACTER;
	lexer->at++;
	value = take_hex(lexer, 1, 6);
	if (*lexer->at != '}')
		return NO_CHARACTER;
	lexer->at++;
	return value != NO_CHARACTER && utf8proc_codepoint_valid((s32)value) ? value : NO_CHARACTER;
}

static u32 take_escape(struct lexer *lexer)
{
	static const char letters[] = "ntr0\\\"'", meanings[] = "\n\t\r\0\\\"'";
	const char *start = lexer->at++, *letter;
	u32 character = lexer->at < lexer->end ? lexer_take_character(lexer) : 0;

	letter = character && character < 0x80 ? strchr(letters, (int)character) : NULL;
	if (letter)
		return meanings[letter - letters];
	if (character == 'x' && digit_value(*lexer->at) < 8)
		character = take_hex(lexer, 2, 2);
	else
		character = character == 'u' ? take_unicode_escape(lexer) : NO_CHARACTER;
	if (character != NO_CHARACTER)
		return character;
	lexer_error(
		lexer, start, "this escape is not valid",
		"the escapes are \\n \\t \\r \\0 \\\\ \\\" \\' \\x00 to \\x7f, and \\u{10ffff} at most");
	return '?';
}

void lex_quote(struct lexer *lexer)
{
	const char *start = lexer->at++, *closing;
	u32 character = NO_CHARACTER;

	if (*lexer->at == '\\')
		character = take_escape(lexer);
	else if (lexer->at < lexer->end && *lexer->at != '\'' && *lexer->at != '\n')
		character = lexer_take_character(lexer);
	if (*lexer->at == '\'' && character != NO_CHARACTER) {
		lexer->at++;
		lexer_add(lexer, TOKEN_CHAR, start)->integer = character;
		return;
	}
	while (continues_name(*lexer->at))
		lexer->at++;
	if (starts_name(start[1]) &&
	    (lexer_follows(lexer, TOKEN_BREAK) ||
	     (*lexer->at && strchr(":;,}\r\n", lexer->at[*lexer->at == ' '])))) {
		lexer_add(lexer, TOKEN_LABEL, start)->name =
			intern_text(lexer->compiler, start, lexer->at - start);
		return;
	}
	closing = lexer->at + strcspn(lexer->at, "'\n");
	lexer->at = closing + (*closing == '\'');
	lexer_error(lexer, start, "a character literal holds exactly one character",
		    lexer_follows(lexer, TOKEN_LESS) || lexer_follows(lexer, TOKEN_AMPERSAND) ?
			    "there are no lifetimes; a string takes double quotes" :
			    "a string takes double quotes");
}

/* Takes one character or escape. A line ends in \n however the file was saved. */
static void take_text(struct lexer *lexer)
{
	const char *at = lexer->at;
	u8 bytes[4];
	ssize_t size;

	if (at[0] == '\r' && at[1] == '\n') {
		lexer->at++;
	} else if (at[0] != '\\') {
		add_byte(lexer, *lexer->at++);
	} else if (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n')) {
		lexer->at += 1 + strspn(at + 1, " \t\r\n");
	} else {
		size = utf8proc_encode_char((s32)take_escape(lexer), bytes);
		for (ssize_t i = 0; i < size; i++)
			add_byte(lexer, (char)bytes[i]);
	}
}

static void close_string(struct lexer *lexer, const char *start)
{
	if (lexer->at < lexer->end)
		lexer->at++;
	else
		lexer_error(lexer, start, "this string is never closed", "end it with a `\"`");
}

void lex_string(struct lexer *lexer)
{
	const char *start = lexer->at++;

	while (lexer->at < lexer->end && *lexer->at != '"')
		take_text(lexer);
	close_string(lexer, start);
	add_text_token(lexer, TOKEN_STRING, start);
}

/* Its text is UTF-8 as in a string, but `\x` gives any one byte. */
void lex_bytes(struct lexer *lexer)
{
	const char *start = lexer->at;

	for (lexer->at += strlen("b\""); lexer->at < lexer->end && *lexer->at != '"';) {
		const char *at = lexer->at;

		if (at[0] == '\\' && at[1] == 'x' && digit_value(at[2]) < 16 &&
		    digit_value(at[3]) < 16) {
			lexer->at += strlen("\\x");
			add_byte(lexer, (char)take_hex(lexer, 2, 2));
		} else {
			take_text(lexer);
		}
	}
	close_string(lexer, start);
	add_text_token(lexer, TOKEN_BYTES, start);
}

static u32 take_format_number(struct lexer *lexer, const char *start, const char *what)
{
	u32 number = 0;

	for (; is_digit(*lexer->at) && number <= LIMIT_FORMAT; lexer->at++)
		number = number * 10 + digit_value(*lexer->at);
	if (number > LIMIT_FORMAT)
		report_limit(lexer->compiler, lexer_span(lexer, start), what, LIMIT_FORMAT);
	return number;
}

static bool is_alignment(char c)
{
	return c == '<' || c == '^' || c == '>';
}

static void take_alignment(struct lexer *lexer, const char *end, union format *format)
{
	s32 fill;
	ssize_t size = utf8proc_iterate((const u8 *)lexer->at, end - lexer->at, &fill);

	if (size > 0 && is_alignment(lexer->at[size])) {
		format->fill = fill;
		lexer->at += size;
	}
	if (is_alignment(*lexer->at))
		format->alignment = (u8)*lexer->at++;
}

/* Takes what follows a colon up to the brace, unless it is a part of the expression. */
static bool lex_specification(struct lexer *lexer)
{
	const char *start = lexer->at, *end = start + 1;
	union format format = { .bits = 0 };

	while (end - start < LONGEST_SPECIFICATION && !strchr("{}|:\"\n", *end))
		end++;
	if (*end != '}')
		return false;
	lexer->at++;
	format.fill = ' ';
	take_alignment(lexer, end, &format);
	format.has_zeros = *lexer->at == '0';
	format.width = take_format_number(lexer, start, "characters in a width");
	if (*lexer->at == '.' && is_digit(lexer->at[1])) {
		lexer->at++;
		format.has_precision = true;
		format.precision = take_format_number(lexer, start, "digits after the point");
	} else if (lexer->at < end && strchr("xXob", *lexer->at)) {
		format.radix = (u8)*lexer->at++;
	}
	if (lexer->at != end) {
		lexer->at = end;
		lexer_error(lexer, start, "this format is not valid",
			    "it holds an alignment, a width, and a precision or a radix, as in "
			    "`{price:>8.2}` or `0x{id:08x}`");
	}
	lexer_add(lexer, TOKEN_SPECIFICATION, start)->integer = format.bits;
	return true;
}

static _Noreturn void reject_hole(struct lexer *lexer, const char *start, bool at_backslash)
{
	if (at_backslash) {
		lexer_error(lexer, lexer->at,
			    "a backslash cannot stand between an f-string's braces",
			    "the braces hold plain code, so its quotes need no escape");
	} else {
		lexer->at = start + 1;
		lexer_error(lexer, start, "this `{` in an f-string is never closed",
			    "end the value with `}`, or write `{{` for a brace");
	}
	compiler_stop(lexer->compiler);
}

/* Lexes from a `{` to its `}`. */
static void lex_hole(struct lexer *lexer)
{
	const char *start = lexer->at;
	u32 depth = 0;

	do {
		char c = *lexer->at;

		if (lexer->at == lexer->end || c == '\\')
			reject_hole(lexer, start, c == '\\');
		/* A quote just after a value was meant to end the f-string. */
		if (c == '"' && (continues_name(lexer->at[-1]) || lexer->at[-1] == ')'))
			reject_hole(lexer, start, false);
		if (c == ':' && depth == 1 && lex_specification(lexer))
			continue;
		depth += (c == '{') - (c == '}');
		lex_token(lexer);
		if (depth)
			lexer_skip_space(lexer);
	} while (depth);
}

static void take_format_text(struct lexer *lexer)
{
	const char *start = lexer->at;

	while (lexer->at < lexer->end && *lexer->at != '"') {
		char c = *lexer->at;

		if ((c == '{' || c == '}') && lexer->at[1] == c)
			lexer->at++;
		else if (c == '{')
			break;
		else if (c == '}')
			lexer_error(lexer, lexer->at, "this `}` in an f-string closes nothing",
				    "write `}}` for a brace");
		take_text(lexer);
	}
	if (lexer->text.count)
		add_text_token(lexer, TOKEN_TEXT, start);
}

void lex_format(struct lexer *lexer)
{
	const char *start = lexer->at;

	lexer->at += strlen("f\"");
	if (++lexer->format_depth > LIMIT_NESTING)
		report_limit(lexer->compiler, lexer_span(lexer, start), "levels of nesting",
			     LIMIT_NESTING);
	lexer_add(lexer, TOKEN_FORMAT, start);
	for (take_format_text(lexer); *lexer->at == '{'; take_format_text(lexer))
		lex_hole(lexer);
	close_string(lexer, start);
	lexer_add(lexer, TOKEN_FORMAT_END, lexer->at - 1);
	lexer->format_depth--;
}
