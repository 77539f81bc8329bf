// SPDX-License-Identifier: MIT
#include <utf8proc.h>

#include "heap/gc.h"
#include "value/string.h"
#include "value/text.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static bool may_reach(const struct text *text, size_t length)
{
	struct heap_stats stats;

	if (!text->heap || length < HEAP_MIN_SIZE)
		return true;
	heap_read_stats(text->heap, &stats);
	return length < stats.cap;
}

bool text_grow(struct text *text, size_t more)
{
	bool is_local = text->bytes == text->local;
	size_t capacity = text->capacity + max(text->capacity, more);
	char *bytes = NULL;

	if (!text->failed && may_reach(text, text->length + more))
		bytes = realloc(is_local ? NULL : text->bytes, capacity);
	if (!bytes) {
		text->failed = true;
		return false;
	}
	if (is_local)
		memcpy(bytes, text->local, text->length);
	text->bytes = bytes;
	text->capacity = capacity;
	return true;
}

void text_add_zeros(struct text *text, size_t count)
{
	char *to = text_extend(text, count);

	if (to)
		memset(to, '0', count);
}

void text_add_char(struct text *text, s32 character)
{
	char *to = text_extend(text, UTF8_SIZE_MAX);

	if (to)
		text->length -= UTF8_SIZE_MAX - utf8proc_encode_char(character, (u8 *)to);
}

void text_add_lossy(struct text *text, const char *bytes, size_t length)
{
	for (size_t valid; (valid = utf8_valid_prefix(bytes, length)) < length;) {
		text_add(text, bytes, valid);
		text_add_str(text, REPLACEMENT_CHARACTER);
		bytes += valid + 1;
		length -= valid + 1;
	}
	text_add(text, bytes, length);
}

struct string *text_finish(struct klo_task *task, struct text *text)
{
	struct string *string = NULL;

	if (unlikely(text->failed))
		task_fail(task, ERROR_OUT_OF_MEMORY, "there is no room for so long a string");
	else
		string = string_new(task, text->bytes, text->length);
	text_free(text);
	return string;
}
