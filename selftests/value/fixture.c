// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdlib.h>

#include "value/fixture.h"
#include "value/format.h"

struct klo_task *task;

static void *needed(const void *object)
{
	if (!object)
		errx(1, "%s", task->error.message);
	return (void *)object;
}

const struct klo_type *type(const char *text)
{
	return needed(type_from_text(task, text));
}

u64 str(const char *text)
{
	return (u64)needed(string_new(task, text, strlen(text)));
}

struct builtin_result on_strings(builtin_fn *builtin, const char *type_text, const char *a,
				 const char *b)
{
	u64 first = str(a), second = 0;
	ROOT_GUARD(task, first);
	ROOT_GUARD(task, second);
	struct builtin_result result;

	second = b ? str(b) : 0;
	result = builtin(task, type(type_text), first, second, 0);
	object_release(task, (void *)first);
	object_release(task, (void *)second);
	return result;
}

const char *shown(const struct klo_type *type, u64 value)
{
	const struct format_part part = { type, value, FORMAT_NO_PRECISION };
	struct string *string = needed(format_parts(task, &part, 1));
	static char *text;

	free(text);
	text = needed(strdup(string->bytes));
	object_release(task, string);
	return text;
}

const char *consumed(const char *type_text, u64 value)
{
	const char *text = shown(type(type_text), value);

	value_release(task, type(type_text)->kind, value);
	return text;
}

u64 random_word(void)
{
	static u64 state = 88172645463325252;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state * 0x2545f4914f6cdd1d >> 32 | state << 32;
}
