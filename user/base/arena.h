/* SPDX-License-Identifier: MIT */
/* Process-private memory that is freed all at once, for the compiler's short-lived data. */
#ifndef KLO_BASE_ARENA_H
#define KLO_BASE_ARENA_H

#include <setjmp.h>
#include <stdarg.h>

#include "base/asan.h"
#include "base/base.h"

/* Under ASan, so many poisoned bytes follow each block. */
#define ARENA_RED_ZONE (HAS_ASAN ? 16 : 0)

/*
 * A zeroed arena is empty and valid. Allocation never returns NULL: when memory runs out it jumps
 * to @exhausted, which the arena's owner sets before the first use. So code between the two holds
 * no resource other than arena memory.
 */
struct arena {
	char *next;
	char *end;
	struct arena_chunk *chunks;
	struct arena_chunk *spare; /* zeroed, in the order in which they were first needed */
	size_t reserved;
	jmp_buf *exhausted;
};

void *arena_grow(struct arena *arena, size_t size);
void arena_free(struct arena *arena);
/* As arena_free(), but it keeps its small chunks for the next job, and so must still be freed. */
void arena_clear(struct arena *arena);

/* Zeroed, and aligned for any scalar of up to 8 bytes. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
	size_t taken = ALIGN_UP(size, 8) + ARENA_RED_ZONE;
	char *memory = arena->next;

	if (unlikely(taken >= (size_t)(arena->end - memory)))
		memory = arena_grow(arena, taken);
	else
		arena->next = memory + taken;
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	return memory;
}

#define arena_array(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))
#define arena_new(arena, type) arena_array(arena, type, 1)

void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_vprintf(struct arena *arena, const char *format, va_list args) __printf(2, 0);
char *arena_printf(struct arena *arena, const char *format, ...) __printf(2, 3);

#endif
