// SPDX-License-Identifier: MIT
/* Making, joining and slicing strings. */
#include <utf8proc.h>

#include "heap/alloc.h"
#include "heap/error.h"
#include "value/builtin.h"
#include "value/change.h"
#include "value/string.h"
#include "value/text.h"

struct string *string_new(struct klo_task *task, const char *bytes, size_t length)
{
	struct string *string = string_with_room(task, length, length);

	if (likely(string))
		bytes_copy(string->bytes, bytes, length);
	return string;
}

size_t ascii_prefix(const char *bytes, size_t length)
{
	size_t at = 0;

	while (at + 8 <= length && !(word_at(bytes + at) & HIGH_BITS))
		at += 8;
	while (at < length && !(bytes[at] & 0x80))
		at++;
	return at;
}

size_t utf8_valid_prefix(const char *bytes, size_t length)
{
	size_t at = 0;

	while ((at += ascii_prefix(bytes + at, length - at)) < length) {
		s32 character;
		ssize_t size = utf8proc_iterate((const u8 *)bytes + at, (ssize_t)(length - at),
						&character);

		if (size < 0)
			break;
		at += size;
	}
	return at;
}

struct string *string_new_lossy(struct klo_task *task, const char *bytes, size_t length)
{
	struct text text;

	if (likely(utf8_valid_prefix(bytes, length) == length))
		return string_new(task, bytes, length);
	text_init(&text);
	text_add_lossy(&text, bytes, length);
	return text_finish(task, &text);
}

struct string *string_part(struct klo_task *task, struct string *whole, size_t from, size_t to)
{
	if (to - from < whole->length)
		return string_new(task, whole->bytes + from, to - from);
	object_retain(whole);
	return whole;
}

static inline struct string *string_join_two(struct klo_task *task, const struct string *left,
					     const struct string *right, size_t room)
{
	struct string *joined = string_with_room(task, left->length + right->length, room);

	if (likely(joined))
		string_write(string_write(joined->bytes, left), right);
	return joined;
}

DEFINE_BUILTIN(builtin_str_join_two)
{
	const struct string *left = (const struct string *)a, *right = (const struct string *)b;

	return result_object(string_join_two(task, left, right, left->length + right->length));
}

/* An undo need not take this back: the block stays as large. */
static noinline bool string_extend(struct klo_task *task, struct string *string, size_t capacity)
{
	if (!heap_grow(task, string, string_bytes(capacity)))
		return false;
	string->capacity = capacity;
	return true;
}

static noinline struct builtin_result append(struct klo_task *task, const struct place *place,
					     const struct string *tail)
{
	struct string *string = place_object(place);
	size_t start = string->length, length = start + tail->length;
	size_t room = max(length, start * 2) | 7;
	u64 *terminator = (u64 *)string->bytes + start / 8;

	if (unlikely(change_reserve(task, place, 2)))
		return result_status(-ENOMEM);
	if (likely(change_in_place(place)) &&
	    (likely(length <= string->capacity) ||
	     string_extend(task, string, min(room, (length + GROW_STEP_BYTES) | 7)))) {
		/* Of the old string, only the NUL is overwritten. */
		if (unlikely(place_is_held(place)))
			undo_push(task, UNDO_WORD, string, terminator, *terminator);
		*string_write(string->bytes + start, tail) = '\0';
		change_word(task, place, string, &string->length, length);
		return result_status(0);
	}
	if (!change_in_place(place))
		copies_note(task, start);
	string = string_join_two(task, string, tail, max(room, 31UL));
	if (unlikely(!string))
		return result_status(-ENOMEM);
	change_object(task, place, string);
	return result_status(0);
}

/* A short tail is one word, with its NUL, so there is no branch on its length. */
DEFINE_BUILTIN(builtin_str_append)
{
	const struct place *place = (const struct place *)a;
	const struct string *tail = (const struct string *)b;
	struct string *string = place_object(place);
	const u64 start = string->length, more = tail->length, word = word_at(tail->bytes);

	if (unlikely(more >= sizeof(word) || start + sizeof(word) > string->capacity + 1 ||
		     !change_is_plain(place)))
		return append(task, place, tail);
	memcpy(string->bytes + start, &word, sizeof(word));
	string->length = start + more;
	return result_status(0);
}

DEFINE_BUILTIN(builtin_str_append_char)
{
	union {
		struct string string;
		u64 words[sizeof(struct string) / sizeof(u64) + 1];
	} tail = { .words = { 1, 0, b } };

	if (unlikely(b >= 0x80))
		tail.string.length = utf8proc_encode_char((s32)b, (u8 *)tail.string.bytes);
	return builtin_str_append(task, type, a, (u64)&tail, 0);
}

DEFINE_BUILTIN(builtin_str_repeat)
{
	const struct string *piece = (const struct string *)a;
	struct string *string;
	size_t length, filled;

	if (unlikely((s64)b < 0))
		return result_status(task_fail(task, ERROR_OUT_OF_RANGE,
					       "cannot repeat a string %ld times", (s64)b));
	if (__builtin_mul_overflow(piece->length, b, &length))
		length = STRING_LENGTH_MAX;
	string = string_alloc(task, length);
	if (unlikely(!string) || !length)
		return result_object(string);
	string_write(string->bytes, piece);
	for (filled = piece->length; filled < length; filled *= 2)
		memcpy(string->bytes + filled, string->bytes, min(filled, length - filled));
	return result_object(string);
}

DEFINE_BUILTIN(builtin_str_byte)
{
	const struct string *string = (const struct string *)a;

	if (unlikely(b >= string->length))
		return result_status(task_fail_index(task, (s64)b, string->length));
	return result_value((u8)string->bytes[b]);
}

DEFINE_BUILTIN(builtin_str_char_at)
{
	return result_value(utf8_next(((const struct string *)a)->bytes, &b));
}

DEFINE_BUILTIN(builtin_str_char_end)
{
	utf8_next(((const struct string *)a)->bytes, &b);
	return result_value(b);
}

DEFINE_BUILTIN(builtin_str_bytes)
{
	const struct string *string = (const struct string *)a;

	return result_object(array_of_bytes(task, type, string->bytes, string->length));
}

DEFINE_BUILTIN(builtin_from_utf8)
{
	const struct array *array = (const struct array *)a;
	const char *bytes = (const char *)array->elements;

	if (utf8_valid_prefix(bytes, array->length) < array->length)
		return result_status(BUILTIN_NULL);
	return result_object(string_new(task, bytes, array->length));
}

DEFINE_BUILTIN(builtin_str_slice)
{
	struct string *string = (struct string *)a;
	int err = check_slice(task, (s64)b, (s64)c, string->length);

	if (!err && unlikely(utf8_continues(string->bytes[b]) || utf8_continues(string->bytes[c])))
		err = task_fail(task, ERROR_OUT_OF_RANGE,
				"the slice %lu..%lu would cut a character in two", b, c);
	return err ? result_status(err) : result_object(string_slice(task, string, b, c));
}

DEFINE_BUILTIN(builtin_str_join)
{
	const struct array *array = (const struct array *)a;
	const struct string *const *pieces = (const void *)array->elements;
	const struct string *separator = (const struct string *)b;
	struct string *joined;
	size_t length = 0;
	char *to;

	for (u64 i = 0; i < array->length && length < STRING_LENGTH_MAX; i++)
		length += pieces[i]->length + (i ? separator->length : 0);
	joined = string_alloc(task, length);
	if (unlikely(!joined))
		return result_object(NULL);
	to = joined->bytes;
	for (u64 i = 0; i < array->length; i++) {
		if (i)
			to = string_write(to, separator);
		to = string_write(to, pieces[i]);
	}
	return result_object(joined);
}
