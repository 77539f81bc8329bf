// SPDX-License-Identifier: MIT
#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SMALLEST_CHUNK ((size_t)16 << 10)
#define LARGEST_CHUNK ((size_t)1 << 20)

struct arena_chunk {
	struct arena_chunk *older;
	char memory[];
};

static char *add_chunk(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = calloc(1, sizeof(*chunk) + size);

	if (!chunk)
		longjmp(*arena->exhausted, 1);
	chunk->older = arena->chunks;
	arena->chunks = chunk;
	arena->reserved += size;
	return chunk->memory;
}

void *arena_grow(struct arena *arena, size_t size)
{
	size_t chunk_size = min(max(arena->reserved, SMALLEST_CHUNK), LARGEST_CHUNK);
	char *memory;

	/* A large block gets a chunk of its own, so that the rest of the current one is not lost. */
	if (size > chunk_size / 4)
		return add_chunk(arena, size);
	memory = add_chunk(arena, chunk_size);
	arena->next = memory + size;
	arena->end = memory + chunk_size;
	return memory;
}

void arena_free(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->older;
		free(chunk);
	}
	*arena = (struct arena){ .exhausted = arena->exhausted };
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return size ? memcpy(copy, data, size) : copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
	va_list measure;
	size_t size;
	char *text;

	va_copy(measure, args);
	size = (size_t)vsnprintf(NULL, 0, format, measure) + 1;
	va_end(measure);
	text = arena_alloc(arena, size);
	vsnprintf(text, size, format, args);
	return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = arena_vprintf(arena, format, args);
	va_end(args);
	return text;
}
