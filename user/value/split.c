// SPDX-License-Identifier: MIT
/* Searching strings and taking them apart. */
#include <utf8proc.h>

#include "heap/share.h"
#include "heap/safepoint.h"
#include "value/array.h"
#include "value/builtin.h"
#include "value/string.h"

/* A search for the pieces of a string. The last piece found is @from up to @to. */
struct splitter {
	struct string *whole;
	const struct string *separator;
	size_t from;
	size_t to;
	size_t next;
};

/* Unicode's White_Space property. */
static inline bool is_white_space(u32 character)
{
	if (likely(character < 0x80))
		return character == ' ' || (character >= '\t' && character <= '\r');
	return character == 0x85 || character == 0xa0 || character == 0x1680 ||
	       (character >= 0x2000 && character <= 0x200a) || character == 0x2028 ||
	       character == 0x2029 || character == 0x202f || character == 0x205f ||
	       character == 0x3000;
}

DEFINE_BUILTIN(builtin_char_is_space)
{
	return result_value(is_white_space(a));
}

DEFINE_BUILTIN(builtin_char_is_letter)
{
	const utf8proc_category_t category = utf8proc_category((s32)a);

	return result_value(category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO);
}

/* The end of the run of characters, from @at on, that are white space or that are not. */
static __always_inline size_t skip_run(const struct string *string, size_t at, bool white)
{
	for (size_t next = at; at < string->length; at = next) {
		if (is_white_space(utf8_next(string->bytes, &next)) != white)
			break;
	}
	return at;
}

DEFINE_BUILTIN(builtin_str_trim)
{
	struct string *string = (struct string *)a;
	size_t from = skip_run(string, 0, true), to = string->length;

	for (size_t last = to, after; to > from; to = last) {
		while (utf8_continues(string->bytes[--last]))
			;
		after = last;
		if (!is_white_space(utf8_next(string->bytes, &after)))
			break;
	}
	return result_object(string_part(task, string, from, to));
}

/* The offset of @needle at or after @from, or SIZE_MAX. glibc's memmem() takes linear time. */
static inline size_t search(const struct string *haystack, size_t from, const struct string *needle)
{
	const char *start = haystack->bytes + from;
	size_t length = haystack->length - from;
	const char *found = needle->length == 1 ?
				    memchr(start, needle->bytes[0], length) :
				    memmem(start, length, needle->bytes, needle->length);

	return found ? (size_t)(found - haystack->bytes) : SIZE_MAX;
}

DEFINE_BUILTIN(builtin_str_contains)
{
	return result_value(search((struct string *)a, 0, (struct string *)b) != SIZE_MAX);
}

static struct builtin_result result_offset(size_t at)
{
	return at == SIZE_MAX ? result_status(BUILTIN_NULL) : result_value(at);
}

DEFINE_BUILTIN(builtin_str_find)
{
	return result_offset(search((struct string *)a, 0, (struct string *)b));
}

/* A scan goes on from one past its last find, which may be inside a character. */
DEFINE_BUILTIN(builtin_str_find_from)
{
	const struct string *string = (const struct string *)a;

	if (unlikely(c > string->length))
		return result_status(task_fail_index(task, (s64)c, string->length));
	while (c < string->length && utf8_continues(string->bytes[c]))
		c++;
	return result_offset(search(string, c, (struct string *)b));
}

DEFINE_BUILTIN(builtin_str_ends_with)
{
	const struct string *string = (const struct string *)a, *suffix = (const struct string *)b;

	return result_value(suffix->length <= string->length &&
			    !memcmp(string->bytes + string->length - suffix->length, suffix->bytes,
				    suffix->length));
}

DEFINE_BUILTIN(builtin_str_starts_with)
{
	const struct string *string = (const struct string *)a, *prefix = (const struct string *)b;

	if (prefix->length > string->length)
		return result_value(false);
	if (prefix->length < 8)
		return result_value(string_tail(string, prefix->length) ==
				    string_tail(prefix, prefix->length));
	return result_value(!memcmp(string->bytes, prefix->bytes, prefix->length));
}

/* Skips ASCII above the space, a word at a time. A borrow only spoils the bytes after a find. */
static __always_inline size_t skip_visible(const struct string *string, size_t at)
{
	for (; at + 8 <= string->length; at += 8) {
		const u64 word = word_at(string->bytes + at);
		const u64 others = ((word - LOW_BITS * (' ' + 1)) | word) & HIGH_BITS;

		if (others)
			return at + __builtin_ctzll(others) / 8;
	}
	return at;
}

static __always_inline bool next_word(struct splitter *splitter)
{
	const struct string *whole = splitter->whole;

	splitter->from = skip_run(whole, splitter->to, true);
	splitter->to = skip_run(whole, skip_visible(whole, splitter->from), false);
	return splitter->from < splitter->to;
}

static __always_inline bool next_piece(struct splitter *splitter)
{
	size_t length = splitter->whole->length;

	if (splitter->next > length)
		return false;
	splitter->from = splitter->next;
	splitter->to = min(search(splitter->whole, splitter->from, splitter->separator), length);
	splitter->next = splitter->to + splitter->separator->length;
	return true;
}

/* The empty separator is found before and after each character. @next counts the empty pieces. */
static __always_inline bool next_character(struct splitter *splitter)
{
	splitter->from = splitter->to;
	if (!splitter->next || splitter->to == splitter->whole->length)
		return splitter->next++ < 2;
	utf8_next(splitter->whole->bytes, &splitter->to);
	return true;
}

/* A line ends as one of standard input does. */
static __always_inline bool next_line(struct splitter *splitter)
{
	const struct string *whole = splitter->whole;
	const char *end;

	if (splitter->next >= whole->length)
		return false;
	splitter->from = splitter->next;
	end = memchr(whole->bytes + splitter->from, '\n', whole->length - splitter->from);
	splitter->next = end ? (size_t)(end - whole->bytes) + 1 : whole->length;
	splitter->to = splitter->from +
		       line_length(whole->bytes + splitter->from, splitter->next - splitter->from);
	return true;
}

static __always_inline struct array *split(struct klo_task *task, const struct klo_type *type,
					   struct splitter splitter,
					   bool (*next)(struct splitter *splitter))
{
	struct array *pieces = array_new(task, type, 6);
	struct place place = place_of_local((u64 *)&pieces);
	ROOT_GUARD(task, pieces);

	while (pieces && next(&splitter)) {
		struct string *piece = NULL;

		if (likely(pieces->length < pieces->capacity) || array_reserve(task, &place, 1))
			piece = string_slice(task, splitter.whole, splitter.from, splitter.to);
		if (unlikely(!piece)) {
			object_release(task, pieces);
			return NULL;
		}
		array_fill(pieces, sizeof(piece), (u64)piece);
	}
	return pieces;
}

DEFINE_BUILTIN(builtin_str_words)
{
	struct splitter splitter = { .whole = (struct string *)a };

	return result_object(split(task, type, splitter, next_word));
}

DEFINE_BUILTIN(builtin_str_split)
{
	struct splitter splitter = { .whole = (struct string *)a, .separator = (struct string *)b };

	if (!splitter.separator->length)
		return result_object(split(task, type, splitter, next_character));
	return result_object(split(task, type, splitter, next_piece));
}

DEFINE_BUILTIN(builtin_str_lines)
{
	struct string *whole = (struct string *)a;
	struct splitter splitter = { .whole = whole,
				     .next = utf8_mark_length(whole->bytes, whole->length) };

	return result_object(split(task, type, splitter, next_line));
}

/* It joins the pieces that split() would give, without making them. */
DEFINE_BUILTIN(builtin_str_replace)
{
	struct splitter splitter = { .whole = (struct string *)a, .separator = (struct string *)b };
	const struct string *replacement = (const struct string *)c;
	const bool is_empty = !splitter.separator->length;
	struct text text;

	text_init(&text);
	text.heap = task->heap;
	for (bool is_first = true;
	     !text.failed && (is_empty ? next_character(&splitter) : next_piece(&splitter));
	     is_first = false) {
		if (!is_first)
			text_add(&text, replacement->bytes, replacement->length);
		else if (!is_empty && splitter.to == splitter.whole->length)
			return result_object(string_part(task, splitter.whole, 0, splitter.to));
		text_add(&text, splitter.whole->bytes + splitter.from, splitter.to - splitter.from);
	}
	return result_object(text_finish(task, &text));
}

DEFINE_BUILTIN(builtin_str_chars)
{
	const struct string *string = (const struct string *)a;
	size_t count = string->length, length = string->length;
	struct array *chars;
	u32 *to;

	for (size_t at = ascii_prefix(string->bytes, length); at < length; at++)
		count -= utf8_continues(string->bytes[at]);
	chars = array_new(task, type, count);
	if (unlikely(!chars))
		return result_object(NULL);
	chars->length = count;
	to = (u32 *)chars->elements;
	for (size_t at = 0; at < length;)
		*to++ = utf8_next(string->bytes, &at);
	return result_object(chars);
}
