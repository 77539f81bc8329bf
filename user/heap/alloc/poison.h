/* SPDX-License-Identifier: MIT */
/*
 * Making the use of a free block fail, under ASan or a debugging switch. ASan's record is private
 * to a process, so it is kept only while the run has just one.
 *
 * Private to user/heap.
 */
#ifndef KLO_HEAP_ALLOC_POISON_H
#define KLO_HEAP_ALLOC_POISON_H

#include <string.h>

#include "base/asan.h"
#include "heap/heap.h"

/* As a header it has no valid type, and as a pointer it faults. */
#define POISON_BYTE 0xdb
#define POISON_BYTES_MAX 4096UL

static inline void unpoison_block(void *block, size_t size)
{
	ASAN_UNPOISON_MEMORY_REGION(block, size);
}

static inline void poison_block(struct heap *heap, char *block, size_t size)
{
	unpoison_block(block, min(size, POISON_BYTES_MAX));
	memset(block, POISON_BYTE, min(size, POISON_BYTES_MAX));
	pthread_mutex_lock(&heap->lock);
	if (heap->poisons) {
		ASAN_POISON_MEMORY_REGION(block, size);
		heap->poisoned_end = max(heap->poisoned_end, block + size);
	}
	pthread_mutex_unlock(&heap->lock);
}

static inline void poison_end(struct heap *heap)
{
	if (heap->poisoned_end)
		unpoison_block(heap->units, (size_t)(heap->poisoned_end - heap->units));
	heap->poisoned_end = NULL;
	heap->poisons = false;
}

#endif
