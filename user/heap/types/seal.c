// SPDX-License-Identifier: MIT
/*
 * No pause waits for whoever checks the types, so a group may be freed and its memory used again
 * under the check. That is why even a group with a good checksum is read within bounds.
 */
#include "heap/types/seal.h"

#include "base/hash.h"
#include "heap/types/group.h"

static u32 checksum_of(const struct type_group *group, u32 size)
{
	return (u32)(hash_name((const char *)&group->size,
			       size - offsetof(struct type_group, size)) +
		     (u64)group);
}

void group_seal(struct type_group *group)
{
	group->checksum = checksum_of(group, group->size);
}

static bool holds_array(const struct heap *heap, const void *array, u64 count, size_t item_size)
{
	return !count ||
	       (!((u64)array % sizeof(u64)) && type_space_holds(heap, array, count * item_size));
}

/* Takes any address. Returns NULL unless a group with an entry there could be read. */
static const struct type_group *find_group(const struct heap *heap, const struct klo_type *type)
{
	const struct type_group *group;

	if (!type_space_holds_object(heap, type) || !type_space_holds(heap, type, sizeof(*type)))
		return NULL;
	group = type_group_of(type);
	return type_space_holds(heap, group, sizeof(*group)) ? group : NULL;
}

static bool group_is_sealed(const struct heap *heap, const struct type_group *group)
{
	u32 size = load_relaxed(&group->size);

	return size >= sizeof(*group) && type_space_holds(heap, group, size) &&
	       group->checksum == checksum_of(group, size);
}

/* What is in the table gets a check of its own. */
static bool members_are_known(const struct heap *heap, const struct type_group *group,
			      struct type_variant variant)
{
	if (!holds_array(heap, variant.members, variant.member_count, sizeof(*variant.members)))
		return false;
	for (u32 i = 0; i < variant.member_count; i++) {
		const struct klo_type *type = load_relaxed(&variant.members[i].type);
		const struct type_group *owner = find_group(heap, type);

		if (!owner || (owner != group && type_by_id(heap, type->id) != type))
			return false;
	}
	return true;
}

static bool group_is_intact(const struct heap *heap, const struct type_group *group)
{
	u32 count = load_relaxed(&group->count);

	if (!group_is_sealed(heap, group) ||
	    !holds_array(heap, group->entries, count, sizeof(*group->entries)))
		return false;
	for (u32 i = 0; i < count; i++) {
		struct klo_type type = group->entries[i].type;

		barrier();
		if (!holds_array(heap, type.variants, type.variant_count, sizeof(*type.variants)))
			return false;
		for (u32 v = 0; v < type.variant_count; v++) {
			if (!members_are_known(heap, group, type.variants[v]))
				return false;
		}
	}
	return true;
}

/* *@checked is the last group that was found intact. */
static bool entry_is_intact(const struct heap *heap, u32 id, const struct klo_type *type,
			    const struct type_group **checked)
{
	const struct type_group *group = find_group(heap, type);

	if (!type)
		return id >= FIRST_COMPOSITE_ID || !kind_is_primitive(id);
	if (!group || (group != *checked && !group_is_intact(heap, group)))
		return false;
	*checked = group;
	return id - group->first_id < group->count &&
	       type == &group->entries[id - group->first_id].type;
}

/* A fault counts only if the type stayed in the table, with no sweep to free and reuse it between. */
bool types_are_intact(const struct heap *heap)
{
	u32 count = load_acquire(&heap->header->type_count);
	const struct type_group *checked = NULL;

	for (u32 id = 0; id < max(count, FIRST_COMPOSITE_ID + 0U);) {
		u32 sweeps =
			load_acquire(&heap->header->type_sweeps); /* pairs with types_sweep() */
		const struct klo_type *type = type_by_id(heap, id);

		if (entry_is_intact(heap, id, type, &checked)) {
			id++;
			continue;
		}
		fence(ACQUIRE);
		if (type_by_id(heap, id) == type &&
		    load_relaxed(&heap->header->type_sweeps) == sweeps)
			return false;
	}
	return true;
}
