// SPDX-License-Identifier: MIT
#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SMALLEST_CHUNK ((size_t)16 << 10)
#define LARGEST_SMALL_CHUNK ((size_t)256 << 10)
#define HUGE_PAGE ((size_t)2 << 20)

struct arena_chunk {
	struct arena_chunk *older;
	size_t mapped;	 /* 0 if it is from malloc() */
	size_t reusable; /* its size, if it is from malloc() and not for one block; or 0 */
	char memory[];
};

/* With small pages, faults take over half of the time of a large compilation. */
static struct arena_chunk *map_chunk(size_t size)
{
	size_t mapped = ALIGN_UP(size, HUGE_PAGE);
	char *start = mmap(NULL, mapped + HUGE_PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t skipped = -(uintptr_t)start % HUGE_PAGE;
	struct arena_chunk *chunk;

	if (start == MAP_FAILED)
		return NULL;
	if (skipped)
		munmap(start, skipped);
	munmap(start + skipped + mapped, HUGE_PAGE - skipped);
	chunk = (struct arena_chunk *)(start + skipped);
	madvise(chunk, mapped, MADV_HUGEPAGE);
	chunk->mapped = mapped;
	return chunk;
}

static char *add_chunk(struct arena *arena, size_t size)
{
	size_t whole = sizeof(struct arena_chunk) + size;
	struct arena_chunk *chunk = size > HUGE_PAGE / 2 ? map_chunk(whole) : calloc(1, whole);

	if (!chunk)
		longjmp(*arena->exhausted, 1);
	ASAN_POISON_MEMORY_REGION(chunk->memory, size);
	chunk->older = arena->chunks;
	arena->chunks = chunk;
	arena->reserved += size;
	return chunk->memory;
}

static void *take_spare(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = arena->spare;

	arena->spare = chunk->older;
	chunk->older = arena->chunks;
	arena->chunks = chunk;
	arena->reserved += chunk->reusable;
	arena->next = chunk->memory + size;
	arena->end = chunk->memory + chunk->reusable;
	return chunk->memory;
}

void *arena_grow(struct arena *arena, size_t size)
{
	size_t chunk_size = arena->reserved > LARGEST_SMALL_CHUNK ?
				    HUGE_PAGE - sizeof(struct arena_chunk) :
				    max(arena->reserved, SMALLEST_CHUNK);
	char *memory;

	if (arena->spare && size <= arena->spare->reusable / 4)
		return take_spare(arena, size);
	/* A large block gets a chunk of its own, so that the rest of the current one is not lost. */
	if (size > chunk_size / 4)
		return add_chunk(arena, size);
	memory = add_chunk(arena, chunk_size);
	arena->chunks->reusable = arena->chunks->mapped ? 0 : chunk_size;
	arena->next = memory + size;
	arena->end = memory + chunk_size;
	return memory;
}

static void free_chunks(struct arena_chunk *chunk)
{
	while (chunk) {
		struct arena_chunk *older = chunk->older;

		ASAN_UNPOISON_MEMORY_REGION(chunk, chunk->mapped);
		if (chunk->mapped)
			munmap(chunk, chunk->mapped);
		else
			free(chunk);
		chunk = older;
	}
}

void arena_free(struct arena *arena)
{
	free_chunks(arena->chunks);
	free_chunks(arena->spare);
	*arena = (struct arena){ .exhausted = arena->exhausted };
}

static void wipe(char *memory, size_t size)
{
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	memset(memory, 0, size);
	ASAN_POISON_MEMORY_REGION(memory, size);
}

/* Of the current chunk, only the part that was used has to be zeroed. */
void arena_clear(struct arena *arena)
{
	struct arena_chunk *spare = arena->spare;

	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;
		char *end = chunk->memory + chunk->reusable;

		arena->chunks = chunk->older;
		chunk->older = NULL;
		if (!chunk->reusable) {
			free_chunks(chunk);
			continue;
		}
		wipe(chunk->memory, (end == arena->end ? arena->next : end) - chunk->memory);
		chunk->older = spare;
		spare = chunk;
	}
	*arena = (struct arena){ .spare = spare, .exhausted = arena->exhausted };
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
