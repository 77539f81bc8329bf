/* SPDX-License-Identifier: MIT */
/*
 * Making and comparing strings. Those that make one return NULL with the error set.
 *
 * Objects are whole words, so the word that holds a string's NUL can be read. What follows the NUL
 * means nothing, and is masked off.
 */
#ifndef KLO_VALUE_STRING_H
#define KLO_VALUE_STRING_H

#include <string.h>

#include "heap/alloc.h"
#include "value/text.h"

#define LOW_BITS 0x0101010101010101
#define HIGH_BITS 0x8080808080808080

/* Beyond this many bytes, the C library's vector code beats a loop over words. */
#define STRING_SHORT_MAX 32
/* More than any heap holds, and little enough that no sum of two overflows. */
#define STRING_LENGTH_MAX BIT(60)

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first byte is a word's lowest");

/* @bytes must be valid UTF-8. */
struct string *string_new(struct klo_task *task, const char *bytes, size_t length);

/* For text from outside: each byte that is not part of valid UTF-8 becomes U+FFFD. */
struct string *string_new_lossy(struct klo_task *task, const char *bytes, size_t length);

static inline size_t string_bytes(size_t capacity)
{
	return sizeof(struct string) + capacity + 1;
}

/* The capacity takes in the rest of the last word. */
static inline struct string *string_with_room(struct klo_task *task, size_t length, size_t room)
{
	size_t capacity = min(room, STRING_LENGTH_MAX) | 7;
	struct string *string =
		heap_alloc_inline(task, string_bytes(capacity), HEADER_WORD(KLO_KIND_STRING, 0, 1));

	if (likely(string)) {
		string->length = length;
		string->capacity = capacity;
		memset(string->bytes + (length & ~7UL), 0, 8);
	}
	return string;
}

/* A string of @length bytes, which the caller fills in. It has its NUL. */
static inline struct string *string_alloc(struct klo_task *task, size_t length)
{
	return string_with_room(task, length, length);
}

/* Copies the string's bytes, and returns their end. */
static inline char *string_write(char *to, const struct string *string)
{
	size_t length = string->length;

	bytes_copy(to, string->bytes, length);
	return to + length;
}

/* The bytes @from up to @to of @whole, which the caller has checked. */
struct string *string_part(struct klo_task *task, struct string *whole, size_t from, size_t to);

/*
 * The same in line. A short part is copied as its first word and its last, so there is no branch on its
 * length. That reads up to a word past @to, which must be within the object.
 */
static __always_inline struct string *string_slice(struct klo_task *task, struct string *whole,
						   size_t from, size_t to)
{
	const size_t length = to - from, last = length & ~7UL;
	const char *start = whole->bytes + from;
	struct string *part;

	if (unlikely(length >= 16 || from + last + 7 > (whole->length | 7)))
		return string_part(task, whole, from, to);
	part = string_alloc(task, length);
	if (likely(part)) {
		*(u64 *)part->bytes = word_at(start);
		*(u64 *)(part->bytes + last) = word_at(start + last) & (BIT(length % 8 * 8) - 1);
	}
	return part;
}

/* How many of the first bytes are ASCII, or valid UTF-8. */
size_t ascii_prefix(const char *bytes, size_t length);
size_t utf8_valid_prefix(const char *bytes, size_t length);

/* Of the byte order mark with which some editors start a file, or 0. */
static inline size_t utf8_mark_length(const char *bytes, size_t length)
{
	return length >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3) ? 3 : 0;
}

/* Of a line that is not empty, without the LF or CRLF that may end it. */
static inline size_t line_length(const char *bytes, size_t length)
{
	if (bytes[length - 1] != '\n')
		return length;
	return length - (length > 1 && bytes[length - 2] == '\r' ? 2 : 1);
}

static inline bool utf8_continues(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* Decodes the character at *@offset of valid UTF-8, and moves past it. */
static inline u32 utf8_next(const char *bytes, size_t *offset)
{
	u32 character = (u8)bytes[(*offset)++];
	int more;

	if (likely(character < 0x80))
		return character;
	more = 1 + (character >= 0xe0) + (character >= 0xf0);
	for (character &= 0x3f >> more; more; more--)
		character = character << 6 | (bytes[(*offset)++] & 0x3f);
	return character;
}

/* The last @length % 8 of a string's first @length bytes. */
static inline u64 string_tail(const struct string *string, size_t length)
{
	return word_at(string->bytes + (length & ~7UL)) & (BIT(length % 8 * 8) - 1);
}

static inline bool string_equal(const struct string *a, const struct string *b)
{
	size_t length = a->length;

	if (length != b->length)
		return false;
	if (length > STRING_SHORT_MAX)
		return a == b || !memcmp(a->bytes, b->bytes, length);
	for (size_t at = 0; at + 8 <= length; at += 8) {
		if (word_at(a->bytes + at) != word_at(b->bytes + at))
			return false;
	}
	return string_tail(a, length) == string_tail(b, length);
}

/* By bytes: below, at or above 0. */
static inline int string_compare(const struct string *a, const struct string *b)
{
	size_t common = min(a->length, b->length);
	u64 first = 0, second = 0;

	for (size_t at = 0; first == second && at + 8 <= common; at += 8) {
		int order;

		if (at == STRING_SHORT_MAX) {
			order = memcmp(a->bytes + at, b->bytes + at, common - at);
			if (order)
				return order;
			break;
		}
		first = word_at(a->bytes + at);
		second = word_at(b->bytes + at);
	}
	if (first == second) {
		first = string_tail(a, common);
		second = string_tail(b, common);
	}
	if (first == second)
		return (a->length > b->length) - (a->length < b->length);
	return __builtin_bswap64(first) < __builtin_bswap64(second) ? -1 : 1;
}

#endif
