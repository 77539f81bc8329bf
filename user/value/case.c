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
#define CATEGORY(name) BIT(UTF8PROC_CATEGORY_##name)

/* Unicode's Case_Ignorable property: marks, modifiers, and punctuation that stands within a word. */
static bool is_case_ignorable(s32 character)
{
	static const u16 within_words[] = { '\'',   '.',    ':',    0xb7,   0x387,  0x55f,
					    0x5f4,  0x2018, 0x2019, 0x2024, 0x2027, 0xfe13,
					    0xfe52, 0xfe55, 0xff07, 0xff0e, 0xff1a };

	for (size_t i = 0; i < ARRAY_SIZE(within_words); i++)
		if (character == within_words[i])
			return true;
	return BIT(utf8proc_category(character)) &
	       (CATEGORY(MN) | CATEGORY(ME) | CATEGORY(CF) | CATEGORY(LM) | CATEGORY(SK));
}

/*
 * Unicode's Cased property, of a character that is not case-ignorable. Beside letters, that is what
 * has another case, such as Ⅳ and Ⓐ, and then ª, º and three alphabets of enclosed capitals.
 */
static bool is_cased(s32 character)
{
	return BIT(utf8proc_category(character)) & (CATEGORY(LU) | CATEGORY(LL) | CATEGORY(LT)) ||
	       utf8proc_tolower(character) != utf8proc_toupper(character) || character == 0xaa ||
	       character == 0xba ||
	       (character >= 0x1f130 && character <= 0x1f189 && (character - 0x1f130) % 32 < 26);
}

/*
 * Does the sigma from @start to @end follow a cased character, and come before none? Each scan stops
 * at the next sigma at the latest, so those of a whole string take linear time.
 */
static bool ends_word(const struct string *string, size_t start, size_t end)
{
	s32 character;

	do {
		if (!start)
			return false;
		while (utf8_continues(string->bytes[--start]))
			;
		character = (s32)utf8_next(string->bytes, &(size_t){ start });
	} while (is_case_ignorable(character));
	if (!is_cased(character))
		return false;
	do {
		if (end == string->length)
			return true;
		character = (s32)utf8_next(string->bytes, &end);
	} while (is_case_ignorable(character));
	return !is_cased(character);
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

static void add_lower(struct text *text, s32 character)
{
	if (character == CAPITAL_I_WITH_DOT)
		text_add_str(text, "i\xcc\x87");
	else
		text_add_char(text, utf8proc_tolower(character));
}

/*
 * A word at a time. Adding 0x80 - n to an ASCII byte sets its top bit if it is n or more, and that
 * bit, two places down, is the difference between the cases.
 */
static u64 flip_letters(u64 word, char first_letter)
{
	u64 from_first = word + LOW_BITS * (0x80 - first_letter);
	u64 after_last = word + LOW_BITS * (0x80 - first_letter - 26);

	return word ^ (from_first & ~after_last & HIGH_BITS) >> 2;
}

/* Adds the ASCII at the start of the word at @bytes, and returns how much that is. */
static size_t add_ascii(struct text *text, const char *bytes, bool upper)
{
	u64 word = word_at(bytes);
	const size_t count = word & HIGH_BITS ? __builtin_ctzll(word & HIGH_BITS) / 8 : 8;
	char *to = text_extend(text, sizeof(word));

	word = flip_letters(word, upper ? 'a' : 'A');
	if (likely(to)) {
		memcpy(to, &word, sizeof(word));
		text->length -= sizeof(word) - count;
	}
	return count;
}

static struct string *convert_unicode(struct klo_task *task, const struct string *string,
				      bool upper)
{
	struct text text;

	text_init(&text);
	for (size_t at = 0; at < string->length;) {
		size_t start = at;
		s32 character;

		if (!(string->bytes[at] & 0x80) && at + 8 <= string->length) {
			at += add_ascii(&text, string->bytes + at, upper);
			continue;
		}
		character = (s32)utf8_next(string->bytes, &at);
		if (upper)
			add_upper(&text, character);
		else if (character == CAPITAL_SIGMA && ends_word(string, start, at))
			text_add_char(&text, FINAL_SIGMA);
		else
			add_lower(&text, character);
	}
	return text_finish(task, &text);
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
