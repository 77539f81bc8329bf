// SPDX-License-Identifier: MIT
#include "generated/writer.h"

#include <string.h>

void writer_seed(struct writer *w, u64 seed)
{
	w->random = seed * 0xd1342543de82ef95;
}

/* SplitMix64. */
u32 writer_below(struct writer *w, u32 limit)
{
	u64 z = w->random += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return (z ^ z >> 31) % limit;
}

bool writer_chance(struct writer *w, u32 percent)
{
	return writer_below(w, 100) < percent;
}

void writer_emit(struct writer *w, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	for (const char *c = arena_vprintf(w->arena, format, args); *c; c++)
		vec_push(w->arena, &w->text, *c);
	va_end(args);
}

const char *writer_one_of(struct writer *w, const char *words)
{
	const char *end = strchr(words, '>'), *chosen = words;
	u32 count = 1;

	for (const char *c = words; c < end; c++)
		if (*c == '|' && !writer_below(w, ++count))
			chosen = c + 1;
	writer_emit(w, "%.*s", (int)strcspn(chosen, "|>"), chosen);
	return end + 1;
}

const char *writer_finish(struct writer *w)
{
	vec_push(w->arena, &w->text, '\0');
	return w->text.items;
}
