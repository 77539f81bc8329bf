/* SPDX-License-Identifier: MIT */
/* Finding the pointers in an object. Private to user/heap. */
#ifndef KLO_HEAP_COLLECT_TRACE_H
#define KLO_HEAP_COLLECT_TRACE_H

#include "heap/layout.h"
#include "heap/safepoint.h"
#include "heap/share.h"

/* A block of the process's root table. */
struct root_table {
	struct root_table *older;
	struct root roots[];
};

static inline u64 header_word(const void *object)
{
	return load_relaxed((u64 *)object_header(object));
}

static inline struct object_header header_unpack(u64 word)
{
	return (struct object_header){ (s32)word, (u16)(word >> 32), (u16)(word >> 48) };
}

/* The type that a header names, or NULL if no object could have that header. */
static inline const struct klo_type *header_type(const struct heap *heap,
						 struct object_header header)
{
	const struct klo_type *type = type_by_id(heap, header.type);

	if (!type || type->layout == LAYOUT_NONE)
		return NULL;
	if (layout_has_variants(type->layout) && header.variant >= type->variant_count)
		return NULL;
	return type;
}

/* Of a LAYOUT_CUSTOM object; NULL if it has none. */
const struct object_ops *custom_ops(const struct heap *heap, const struct klo_type *type,
				    u32 variant);

/* Reads only the @bytes at @object, whatever they hold. */
void trace_block(struct visitor *visitor, const struct klo_type *type, u32 variant, void *object,
		 size_t bytes);

/* Visits what a pause takes as roots, and gives the head of each list of pending frees apart. */
bool trace_roots(struct visitor *visitor, void (*pending)(struct visitor *visitor, u32 number));
/* Those of them that the heap keeps in one task's slot. */
bool trace_task_roots(struct visitor *visitor, const struct klo_task *task,
		      void (*pending)(struct visitor *visitor, u32 number));

void root_buffer_reset(struct klo_task *task);
void root_buffer_free(const struct heap *heap, u32 slot);
void root_table_trace(struct visitor *visitor, const struct klo_type *type, void *object,
		      size_t bytes);
void root_table_end(struct klo_task *task, u32 member);
void root_cache_flush(struct klo_task *task);

#endif
