// SPDX-License-Identifier: MIT
#include "heap/types/seal.h"
#include "base/hash.h"
#include "heap/layout.h"
#include "heap/types/group.h"

static u32 checksum_of(const struct klo_type *type)
{
	return (u32)hash_name((const char *)type, type_seal_of(type)->size);
}

void type_seal(const struct klo_type *type)
{
	type_seal_of(type)->checksum = checksum_of(type);
}

static bool is_intact(const struct heap *heap, const struct klo_type *type)
{
	u64 offset = (u64)type - (u64)heap->type_space;
	u64 used = load_relaxed(&heap->header->type_space_used);

	return offset >= sizeof(struct type_seal) && offset < used && !(offset % sizeof(u64)) &&
	       type_seal_of(type)->size >= sizeof(*type) &&
	       type_seal_of(type)->size <= used - offset &&
	       type_seal_of(type)->checksum == checksum_of(type);
}

/* A death may have left only a part of a cycle in the table. */
static bool members_are_intact(const struct heap *heap, const struct klo_type *type)
{
	for_each_variant(variant, type) {
		for_each_member(member, variant) {
			if (type_by_id(heap, member->type->id) != member->type &&
			    !is_intact(heap, member->type))
				return false;
		}
	}
	return true;
}

bool types_are_intact(const struct heap *heap)
{
	u32 count = load_acquire(&heap->header->type_count);

	for (u32 id = 0; id < max(count, FIRST_COMPOSITE_ID + 0U); id++) {
		const struct klo_type *type = type_by_id(heap, id);

		if (!type && id < FIRST_COMPOSITE_ID && kind_is_primitive(id))
			return false;
		if (type &&
		    !(is_intact(heap, type) && type->id == id && members_are_intact(heap, type)))
			return false;
	}
	return true;
}
