/* SPDX-License-Identifier: MIT */
/*
 * Allocation. Any allocation may collect, and its bytes are not cleared: fill or zero every pointer
 * slot before the next allocation, poll or wait. Objects are aligned to 8 bytes. Where an object's
 * size with its header is a multiple of 64, its header is aligned to 64, so 56 bytes fill a line.
 */
#ifndef KLO_HEAP_ALLOC_H
#define KLO_HEAP_ALLOC_H

#include "heap/task.h"

/* Returns NULL with out_of_memory, after trying a collection. @header is a HEADER_WORD(). */
void *heap_alloc(struct klo_task *task, size_t bytes, u64 header);

/*
 * The same for the bookkeeping that reading and deleting need, such as a root or an undo log. It may
 * use the last part of the cap, which no value can.
 */
void *heap_alloc_vital(struct klo_task *task, size_t bytes, u64 header);

/*
 * For an undo, which may not fail. While this is on, an allocation neither fails nor collects: it
 * goes past the cap, and if the system has no memory either, it sleeps until there is some.
 */
static inline void heap_set_overdraft(struct klo_task *task, bool on)
{
	task->overdraws = on;
}

/* Never collects, polls or waits, and sets no error. */
void *heap_try_alloc(struct klo_task *task, size_t bytes, u64 header);

/* Frees the block alone, not its members. Never collects. */
void heap_free(struct klo_task *task, void *object);

/* How many bytes the object's block holds, which is at least what was asked for. */
size_t heap_usable_size(const struct klo_task *task, const void *object);

/* Makes the block hold @bytes without moving it, if it can. Never collects, and sets no error. */
bool heap_grow(struct klo_task *task, void *object, size_t bytes);

/* Gives idle memory back to the system. It polls. */
void heap_trim(struct klo_task *task);

/* For tests: the task's @nth allocation from now fails, once. 0 turns it off. */
void heap_fail_allocation(struct klo_task *task, u64 nth);

static inline void **block_link(void *object)
{
	return (void **)object - 1;
}

/* The bin for each number of words. Up to INLINE_BIN_WORDS, it is that number. */
#define TABLED_WORDS 127
extern const u8 class_by_words[TABLED_WORDS + 1];

/* heap_alloc() of a counted object, with its fast path in line. */
static inline void *heap_alloc_inline(struct klo_task *task, size_t bytes, u64 header)
{
	size_t words = DIV_ROUND_UP(bytes, sizeof(u64));
	struct bin *bin;
	void *object;

	if (bytes > TABLED_WORDS * sizeof(u64))
		return heap_alloc(task, bytes, header);
	if (__builtin_constant_p(words) && words && words <= INLINE_BIN_WORDS)
		bin = &task->bins[words];
	else
		bin = &task->bins[class_by_words[words]];
	object = bin->free;
	if (unlikely(!object))
		return heap_alloc(task, bytes, header);
	bin->free = *block_link(object);
	*(u64 *)object_header(object) = header;
	return object;
}

/* The bin has room, which it never has while the collector marks. */
static inline void bin_push(struct bin *bin, void *object)
{
	bin->room--;
	*block_link(object) = bin->free;
	bin->free = object;
}

/* A private object with one share. */
static inline void *object_new(struct klo_task *task, const struct klo_type *type, u32 variant,
			       size_t bytes)
{
	return heap_alloc_inline(task, bytes, HEADER_WORD(type->id, variant, 1));
}

/* The same for a solid object, or an array with no pointers, and an @alignment above 8. */
void *object_new_inset(struct klo_task *task, const struct klo_type *type, size_t bytes,
		       size_t alignment);

/* The same for any @alignment. An array's applies to its elements. */
static inline void *object_new_aligned(struct klo_task *task, const struct klo_type *type,
				       size_t bytes, size_t alignment)
{
	if (unlikely(alignment > sizeof(u64)))
		return object_new_inset(task, type, bytes, alignment);
	return object_new(task, type, 0, bytes);
}

/* The same with the type, the variant and the alignment of @model. */
static inline void *object_new_like(struct klo_task *task, const void *model, size_t bytes)
{
	const struct klo_type *type = object_type(task, model);

	if (layout_may_be_inset(type->layout))
		return object_new_aligned(task, type, bytes, object_alignment(model));
	return object_new(task, type, object_header(model)->variant, bytes);
}

/* Its bytes are not cleared. */
static inline void *solid_new(struct klo_task *task, const struct klo_type *type)
{
	return object_new_aligned(task, type, type->size, type->alignment);
}

/* Does each object of this solid type come from the bin that has its number of words? */
static inline bool solid_has_own_bin(const struct klo_type *type)
{
	return type->alignment <= sizeof(u64) && type->size <= INLINE_BIN_WORDS * sizeof(u64);
}

#endif
