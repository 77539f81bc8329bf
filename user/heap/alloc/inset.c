// SPDX-License-Identifier: MIT
/* Objects that start past the start of their block, to be aligned. heap/object.h has the layout. */
#include "heap/alloc.h"
#include "heap/alloc/page.h"
#include "heap/alloc/poison.h"
#include "heap/collect/trace.h"

void *object_new_inset(struct klo_task *task, const struct klo_type *type, size_t bytes,
		       size_t alignment)
{
	const size_t lead = type->layout == LAYOUT_ARRAY ? offsetof(struct array, elements) : 0;
	char *block = object_new(task, type, 0, bytes + alignment - sizeof(u64));
	size_t inset;

	if (unlikely(!block))
		return NULL;
	inset = -((uintptr_t)block + lead) & (alignment - 1);
	object_header(block)->variant = INSET_MARK | inset / sizeof(u64);
	*(u64 *)object_header(block + inset) = HEADER_WORD(type->id, __builtin_ctzl(alignment), 1);
	return block + inset;
}

bool block_has_inset(const struct heap *heap, const struct block *block, const void *object)
{
	const void *start = block_object(heap, block->unit, block->state.class, block->index);
	const u64 inset = (u64)object - (u64)start;
	const struct klo_type *type;
	struct object_header header;

	if (inset >= ALIGNMENT_MAX || inset % sizeof(u64) || block_is_in_hole(heap, block) ||
	    is_poisoned(object_header(start)))
		return false;
	header = header_unpack(header_word(start));
	type = header_type(heap, header);
	return type && layout_may_be_inset(type->layout) &&
	       header.variant == (INSET_MARK | inset / sizeof(u64));
}
