// SPDX-License-Identifier: MIT
/* Upper and lower case, by Unicode's rules for no particular language. */
#include <utf8proc.h>

#include "value/builtin.h"
#include "value/string.h"
#include "value/text.h"

#define CAPITAL_I_WITH_DOT 0x130
#define CAPITAL_SIGMA 0x3a3
#define FINAL_SIGMA 0x3c2
#define EXPANSION_MAX 3

static bool is_cased(s32 character)
{
	return utf8proc_category(character) >= UTF8PROC_CATEGORY_LU &&
	       utf8proc_category(character) <= UTF8PROC_CATEGORY_LT;
}

/* A letter whose capital is several, such as ß or ﬁ, is one that folds to several. */
static void add_upper(struct text *text, s32 character)
{
	s32 folded[EXPANSION_MAX];
	ssize_t count =
		utf8proc_decompose_char(character, folded, EXPANSION_MAX, UTF8PROC_CASEFOLD, NULL);

	if (count < 2 || count > EXPANSION_MAX ||
	    utf8proc_category(character) == UTF8PROC_CATEGORY_LU) {
		folded[0] = character;
		count = 1;
	}
	for (ssize_t i = 0; i < count; i++)
		text_add_char(text, utf8proc_toupper(folded[i]));
}

static void add_lower(struct text *text, s32 previous, s32 character, s32 next)
{
	if (character == CAPITAL_I_WITH_DOT)
		text_add_str(text, "i\xcc\x87");
	else if (character == CAPITAL_SIGMA && is_cased(previous) && !is_cased(next))
		text_add_char(text, FINAL_SIGMA);
	else
		text_add_char(text, utf8proc_tolower(character));
}

static struct string *convert_unicode(struct klo_task *task, const struct string *string,
				      bool upper)
{
	struct text text;
	s32 previous = 0;

	text_init(&text);
	for (size_t at = 0; at < string->length;) {
		s32 character = (s32)utf8_next(string->bytes, &at);
		size_t ahead = at;

		if (upper)
			add_upper(&text, character);
		else
			add_lower(&text, previous, character,
				  (s32)utf8_next(string->bytes, &ahead));
		previous = character;
	}
	return text_finish(task, &text);
}

/*
 * A word at a time. Adding 0x80 - n to an ASCII byte sets its top bit if it is n or more, and that
 * bit, two places down, is the difference between the cases.
 */
static u64 flip_letters(u64 word, char first_letter)
{
	const u64 ones = UINT64_MAX / 0xff;
	u64 from_first = word + ones * (0x80 - first_letter);
	u64 after_last = word + ones * (0x80 - first_letter - 26);

	return word ^ (from_first & ~after_last & ones * 0x80) >> 2;
}

static struct string *convert(struct klo_task *task, const struct string *string, bool upper)
{
	size_t length = string->length;
	struct string *converted;

	if (ascii_prefix(string->bytes, length) < length)
		return convert_unicode(task, string, upper);
	converted = string_alloc(task, length);
	for (size_t at = 0; converted && at < length; at += 8)
		((u64 *)converted->bytes)[at / 8] =
			flip_letters(word_at(string->bytes + at), upper ? 'a' : 'A');
	return converted;
}

DEFINE_BUILTIN(builtin_str_lower)
{
	return result_object(convert(task, (const struct string *)a, false));
}

DEFINE_BUILTIN(builtin_str_upper)
{
	return result_object(convert(task, (const struct string *)a, true));
}
