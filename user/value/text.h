/* SPDX-License-Identifier: MIT */
/* Text under construction: on the stack while it is short, then in process-private memory. */
#ifndef KLO_VALUE_TEXT_H
#define KLO_VALUE_TEXT_H

#include <stdlib.h>
#include <string.h>

#include "heap/task.h"

#define UTF8_SIZE_MAX 4

/* After a failure to grow, further additions are dropped, and text_finish() reports it. */
struct text {
	char *bytes;
	size_t length;
	size_t capacity;
	const struct heap *heap; /* that must be able to hold it, or NULL */
	bool failed;
	_Alignas(u64) char local[480];
};

static inline void text_init(struct text *text)
{
	text->bytes = text->local;
	text->length = 0;
	text->capacity = sizeof(text->local);
	text->heap = NULL;
	text->failed = false;
}

static inline void text_free(struct text *text)
{
	if (unlikely(text->bytes != text->local))
		free(text->bytes);
}

bool text_grow(struct text *text, size_t more);

/* Makes the text longer by @length bytes and returns them, to be filled in. NULL on failure. */
static inline char *text_extend(struct text *text, size_t length)
{
	if (unlikely(length > text->capacity - text->length) && !text_grow(text, length))
		return NULL;
	text->length += length;
	return text->bytes + text->length - length;
}

/* memcpy(), without the call for the short pieces that most text is made of. */
static inline void bytes_copy(char *to, const char *from, size_t length)
{
	if (length > 16) {
		memcpy(to, from, length);
	} else if (length >= 8) {
		memcpy(to, from, 8);
		memcpy(to + length - 8, from + length - 8, 8);
	} else if (length >= 4) {
		memcpy(to, from, 4);
		memcpy(to + length - 4, from + length - 4, 4);
	} else if (length) {
		to[0] = from[0];
		to[length / 2] = from[length / 2];
		to[length - 1] = from[length - 1];
	}
}

static inline void text_add(struct text *text, const char *bytes, size_t length)
{
	char *to = text_extend(text, length);

	if (likely(to))
		bytes_copy(to, bytes, length);
}

/* Not by bytes_copy(): given one of several literals, gcc 13 warns of the arms for longer ones. */
static inline void text_add_str(struct text *text, const char *string)
{
	size_t length = strlen(string);
	char *to = text_extend(text, length);

	if (likely(to))
		memcpy(to, string, length); /* NOLINT(bugprone-not-null-terminated-result) */
}

static inline void text_add_byte(struct text *text, char byte)
{
	text_add(text, &byte, 1);
}

void text_add_zeros(struct text *text, size_t count);
void text_add_char(struct text *text, s32 character);
/* Each byte that is not part of valid UTF-8 becomes U+FFFD. */
void text_add_lossy(struct text *text, const char *bytes, size_t length);

/* Frees @text, and returns it as a string, or NULL. */
struct string *text_finish(struct klo_task *task, struct text *text);

#endif
