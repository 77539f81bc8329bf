/* SPDX-License-Identifier: MIT */
/*
 * How the run's types are stored. Private to user/heap.
 *
 * The types of one cycle form a group, as does each type that is in no cycle. A group is one block
 * of the type space with a range of ids, and is made, found and freed as a whole.
 *
 * Invariant: while a type is in the table of ids, so are its members in other groups.
 *
 * Two bitmaps say which ids and granules are taken. Any task sets bits, and only the collector
 * clears them: those that were set before one of its pauses, and belong to no group in the table
 * after it. Interning never polls, so no task can still be building or reading such a group. That
 * one rule takes back what was freed, what lost a race, and what a dead task left half built.
 * selftests/model/types.pml is a model of this.
 */
#ifndef KLO_HEAP_TYPES_SPACE_H
#define KLO_HEAP_TYPES_SPACE_H

#include "heap/layout.h"

/* Any other fate is the collector's epoch when a task last made or found the group. */
#define FATE_PINNED (UINT32_MAX - 1)
#define FATE_DEAD UINT32_MAX

/* The header makes a type an uncounted object. Its variant is the type's place in the group. */
struct group_entry {
	struct object_header header;
	struct klo_type type;
};

struct type_group {
	u32 fate;
	u32 next; /* in its bucket: an offset in the type space, or 0 */
	u32 checksum;

	/* From here on the block never changes. */
	u32 size;  /* with the variants, members and names that follow the entries */
	u32 hash;  /* of its leader */
	u32 depth; /* greater than that of any group that it refers to */
	u32 first_id;
	u32 count;
	struct group_entry entries[];
};

static inline struct type_group *type_group_of(const struct klo_type *type)
{
	struct group_entry *entry = container_of(type, struct group_entry, type);

	return (struct type_group *)(entry - entry->header.variant) - 1;
}

static inline struct type_group *group_at(const struct heap *heap, u32 offset)
{
	return (struct type_group *)(heap->type_space + offset);
}

static inline u32 group_offset(const struct heap *heap, const struct type_group *group)
{
	return (u32)((const char *)group - heap->type_space);
}

static inline u32 *type_bucket(const struct heap *heap, u32 hash)
{
	return &heap->header->type_buckets[(hash ^ hash >> 16) % TYPE_BUCKETS];
}

/* Takes any address, and says whether @size bytes can be read there. */
static inline bool type_space_holds(const struct heap *heap, const void *address, u64 size)
{
	u64 offset = (u64)address - (u64)heap->type_space;
	u64 used = load_acquire(&heap->header->type_space_used); /* pairs with raise_to() */

	return offset < used && size <= used - offset;
}

/* Takes any address. Could a type or a singleton be there? */
static inline bool type_space_holds_object(const struct heap *heap, const void *object)
{
	return type_space_holds(heap, (void *)((u64)object - sizeof(struct object_header)),
				2 * sizeof(u64)) &&
	       !((u64)object % sizeof(u64));
}

/* Each returns the first that it took, or -ENOSPC, or -ENOMEM if the system has no memory. */
s32 type_ids_take(struct heap *heap, u32 count);
s32 type_space_take(struct heap *heap, size_t size);

/* By a running task: keeps the group through the present collection. False if it is too late. */
bool group_touch(const struct heap *heap, struct type_group *group);

/* The bitmaps as they were before a collection's first pause. */
struct type_survey {
	u64 *ids;
	u64 *granules;
	u32 id_words;
	u32 granule_words;
};

int types_survey(const struct heap *heap, struct type_survey *survey);
void types_survey_free(struct type_survey *survey);

/*
 * After the last pause of the marking of @epoch, which set a byte of @seen for each id that it met.
 * The collector may have been stopped for any time since. Without private memory it does nothing.
 */
void types_sweep(const struct heap *heap, struct type_survey *survey, u8 *seen, u32 epoch);

#endif
