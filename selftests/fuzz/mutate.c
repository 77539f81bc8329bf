// SPDX-License-Identifier: MIT
/* Changed bytes seldom get past the checker. Changed words and lines reach the optimiser. */
#include <ctype.h>
#include <string.h>

#include "fuzz/fuzz.h"

#define TRIES 32

struct piece {
	const char *start;
	size_t length;
};

struct program {
	char *text;
	size_t size;
	size_t room;
	unsigned int seed;
};

enum word_class {
	WORD_NAME,
	WORD_NUMBER,
	WORD_OPERATOR,
	WORD_OTHER,
};

/* What a word may become besides another of the same program. */
static const char names[] =
	"int float f32 u8 i8 u32 i32 u64 str bool char decimal null true false "
	"var let break continue return pid() min max abs push pop len "
	"insert remove swap extend clear first last sum byte bytes u16_le count_ones "
	"to_bits rev step loop type test pub as% 0 1 b\"\\xff\" (1,2) (int,str) "
	"select lock until after(0) shared recv send attempts() entry range [u8;2] "
	"sorted_map() deque() cache(99) chan(1) align(8)";
static const char numbers[] =
	"0 1 2 -1 7 8 63 64 127 255 256 4095 4096 65536 2147483647 2147483648 "
	"4294967296 9223372036854775807 int::MIN 0.0 0.5 1e308 1d pid()";
static const char operators[] =
	"+ - * / % +% -% *% << >> & | ^ == != < <= > >= && || ?? = += -= *= /=";

static size_t pick(struct program *program, size_t bound)
{
	return (size_t)rand_r(&program->seed) % bound;
}

static enum word_class class_of(char c)
{
	if (isdigit((u8)c))
		return WORD_NUMBER;
	if (isalpha((u8)c) || c == '_')
		return WORD_NAME;
	return c && strchr("+-*/%<>=!&|^?", c) ? WORD_OPERATOR : WORD_OTHER;
}

static bool in_one_word(char a, char b)
{
	return class_of(a) <= WORD_NUMBER ?
		       class_of(b) <= WORD_NUMBER :
		       class_of(a) == WORD_OPERATOR && class_of(b) == WORD_OPERATOR;
}

static bool in_one_entry(char a, char b)
{
	return a != ' ' && b != ' ';
}

static bool in_one_line(char a, char b __attribute__((__unused__)))
{
	return a != '\n';
}

static struct piece pick_piece(struct program *program, const char *text, size_t size,
			       bool (*joins)(char a, char b))
{
	size_t start = pick(program, size), end = start + 1;

	while (start && joins(text[start - 1], text[start]))
		start--;
	while (end < size && joins(text[end - 1], text[end]))
		end++;
	return (struct piece){ text + start, end - start };
}

static struct piece pick_word(struct program *program, enum word_class class)
{
	struct piece word;
	int tries = TRIES;

	do
		word = pick_piece(program, program->text, program->size, in_one_word);
	while (class_of(*word.start) != class && --tries);
	return word;
}

static void replace(struct program *program, struct piece old, struct piece new)
{
	char *at = (char *)old.start, *copy;

	if (program->size - old.length + new.length > program->room)
		return;
	copy = malloc(new.length + 1);
	REQUIRE(copy);
	memcpy(copy, new.start, new.length);
	memmove(at + new.length, at + old.length, program->text + program->size - at - old.length);
	memcpy(at, copy, new.length);
	program->size += new.length - old.length;
	free(copy);
}

static struct piece pick_stock(struct program *program, enum word_class class)
{
	const char *words = class == WORD_NAME ? names : class == WORD_NUMBER ? numbers : operators;

	return pick_piece(program, words, strlen(words), in_one_entry);
}

static void replace_word(struct program *program)
{
	enum word_class class = pick(program, WORD_OTHER);
	struct piece old = pick_word(program, class);

	replace(program, old, (pick(program, 2) ? pick_word : pick_stock)(program, class));
}

/* Replaces a line with another, puts another before it, or removes it. */
static void replace_line(struct program *program)
{
	struct piece old = pick_piece(program, program->text, program->size, in_one_line);
	struct piece new = pick_piece(program, program->text, program->size, in_one_line);
	size_t how = pick(program, 3);

	old.length = how == 1 ? 0 : old.length;
	new.length = how == 2 ? 0 : new.length;
	replace(program, old, new);
}

size_t mutate_program(char *text, size_t size, size_t room, unsigned int seed)
{
	struct program program = { text, size, room, seed };

	if (size)
		(pick(&program, 4) ? replace_word : replace_line)(&program);
	return program.size;
}
