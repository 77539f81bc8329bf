// SPDX-License-Identifier: MIT
/* Taking ids and memory for types, and the collector's freeing of those that nothing uses. */
#include "heap/types/space.h"

#include <stdlib.h>

#include "heap/alloc/row.h"
#include "heap/types/group.h"

#define BACKING_STEP 16384U

/* The first bit in [@from, @limit) that is @value, or else @limit. */
static u32 find_bit(const u64 *bits, bool value, u32 from, u32 limit)
{
	for (u32 at = from; at < limit; at = (at | 63) + 1) {
		u64 word = (load_relaxed(&bits[at / 64]) ^ (value ? 0 : UINT64_MAX)) >> at % 64;

		if (word)
			return min(at + (u32)__builtin_ctzll(word), limit);
	}
	return limit;
}

/* What it has set when it meets a rival stays set, for the collector. Pairs with clear_bits(). */
static bool claim_bits(u64 *bits, u32 first, u32 end)
{
	for (u32 at = first; at < end; at = (at | 63) + 1) {
		if (fetch_or(&bits[at / 64], row_mask(at, end), ACQUIRE) & row_mask(at, end))
			return false;
	}
	return true;
}

static s32 take_bits(u64 *bits, u32 from, u32 limit, u64 count)
{
	for (;;) {
		u32 first = find_bit(bits, false, from, limit);

		if (count > limit - first)
			return -ENOSPC;
		from = find_bit(bits, true, first, first + count);
		if (from == first + count && claim_bits(bits, first, from))
			return (s32)first;
	}
}

/* Backs an array up to @end, and only then lets others read that far. */
static int extend(const struct heap *heap, u32 *used, u32 end, const void *array, u32 item_size)
{
	/* Pairs with the raise_to() below. */
	u32 backed = ALIGN_UP(load_acquire(used) * item_size, BACKING_STEP);

	if (end * item_size > backed && heap_back(heap, (const char *)array + backed,
						  ALIGN_UP(end * item_size, BACKING_STEP) - backed))
		return -ENOMEM;
	raise_to(used, end);
	return 0;
}

s32 type_ids_take(struct heap *heap, u32 count)
{
	s32 first = take_bits(heap->header->type_ids, 0, TYPE_ID_LIMIT, count);

	if (first < 0)
		return first;
	fetch_add(&heap->header->gc.new_type_bytes, count * (TYPE_SPACE_SIZE / TYPE_ID_LIMIT),
		  RELAXED);
	return extend(heap, &heap->header->type_count, first + count, heap->types, sizeof(void *)) ?:
		       first;
}

s32 type_space_take(struct heap *heap, size_t size)
{
	u64 count = DIV_ROUND_UP(size, TYPE_GRANULE);
	s32 first = take_bits(heap->header->type_granules, 0, TYPE_GRANULES, count);

	if (first < 0)
		return first;
	fetch_add(&heap->header->gc.new_type_bytes, size, RELAXED);
	return extend(heap, &heap->header->type_space_used, (first + count) * TYPE_GRANULE, heap->type_space, 1) ?:
		       first * TYPE_GRANULE;
}

/* The epoch cannot advance while the task runs. One word decides between this and group_kill(). */
bool group_touch(const struct heap *heap, struct type_group *group)
{
	u32 epoch = gc_phase(heap).epoch;
	u32 fate = load_relaxed(&group->fate);

	while (fate < epoch && !try_cmpxchg(&group->fate, &fate, epoch, RELAXED))
		;
	return fate != FATE_DEAD;
}

/* The caller keeps the type alive until the next pause, which publishes this store. */
void type_pin(const struct klo_type *type)
{
	u32 *fate = &type_group_of(type)->fate;

	if (unlikely(load_relaxed(fate) != FATE_PINNED))
		store_relaxed(fate, FATE_PINNED);
}

int types_survey(const struct heap *heap, struct type_survey *survey)
{
	const struct heap_header *header = heap->header;

	survey->id_words = DIV_ROUND_UP(load_relaxed(&header->type_count), 64);
	survey->granule_words =
		DIV_ROUND_UP(load_relaxed(&header->type_space_used) / TYPE_GRANULE, 64);
	survey->ids = calloc(survey->id_words + survey->granule_words, sizeof(u64));
	if (!survey->ids)
		return -ENOMEM;
	survey->granules = survey->ids + survey->id_words;
	for (u32 i = FIRST_COMPOSITE_ID / 64; i < survey->id_words; i++)
		survey->ids[i] = load_relaxed(&header->type_ids[i]);
	for (u32 i = 0; i < survey->granule_words; i++)
		survey->granules[i] = load_relaxed(&header->type_granules[i]);
	return 0;
}

void types_survey_free(struct type_survey *survey)
{
	free(survey->ids);
}

static void strike_off(u64 *bits, u32 words, u32 first, u32 count)
{
	u32 end = min(first + count, words * 64);

	for (u32 at = first; at < end; at = (at | 63) + 1)
		bits[at / 64] &= ~row_mask(at, end);
}

/* Lists the groups in the table that are not pinned primitives, and strikes all off the survey. */
static u32 list_groups(const struct heap *heap, struct type_survey *survey,
		       struct type_group **groups, u32 ids)
{
	u32 count = 0;

	for (u32 id = 0; id < ids; id++) {
		const struct klo_type *type = type_by_id(heap, id);
		struct type_group *group;

		if (!type)
			continue;
		group = type_group_of(type);
		strike_off(survey->ids, survey->id_words, group->first_id, group->count);
		strike_off(survey->granules, survey->granule_words,
			   group_offset(heap, group) / TYPE_GRANULE,
			   DIV_ROUND_UP(group->size, TYPE_GRANULE));
		if (id >= FIRST_COMPOSITE_ID)
			groups[count++] = group;
		id = group->first_id + group->count - 1;
	}
	return count;
}

/* Pairs with claim_bits(). */
static void clear_bits(u64 *bits, const u64 *unused, u32 words)
{
	for (u32 i = 0; i < words; i++) {
		if (unused[i])
			fetch_and(&bits[i], ~unused[i], RELEASE);
	}
}

static bool group_is_seen(const struct type_group *group, const u8 *seen)
{
	for (u32 i = 0; i < group->count; i++) {
		if (seen[group->first_id + i])
			return true;
	}
	return false;
}

static void see_members(const struct type_group *group, u8 *seen)
{
	for (u32 i = 0; i < group->count; i++) {
		for_each_variant(variant, &group->entries[i].type) {
			for_each_member(member, variant)
				seen[member->type->id] = true;
		}
	}
}

/* A task that finds a group from now on has found or holds its members too. */
static bool group_kill(struct type_group *group, u32 epoch)
{
	u32 fate = load_relaxed(&group->fate);

	return fate == FATE_DEAD ||
	       (fate < epoch && try_cmpxchg(&group->fate, &fate, FATE_DEAD, RELAXED));
}

/* Others change only a bucket's head. A task that stands on the group still finds its way on. */
static void group_remove(const struct heap *heap, const struct type_group *group)
{
	u32 *link = type_bucket(heap, group->hash);

	/* These pair with the listing of a group, and pass it on to the next reader. */
	for (u32 at; (at = load_acquire(link));) {
		if (group_at(heap, at) != group)
			link = &group_at(heap, at)->next;
		else if (try_cmpxchg(link, &at, group->next, RELEASE))
			break;
	}
	for (u32 i = 0; i < group->count; i++)
		store_release(&heap->types[group->first_id + i], NULL);
}

static int deeper_first(const void *a, const void *b)
{
	const struct type_group *const *first = a, *const *second = b;

	return ((*first)->depth < (*second)->depth) - ((*first)->depth > (*second)->depth);
}

/* A group is judged before those that it refers to, so the invariant holds after every step. */
void types_sweep(const struct heap *heap, struct type_survey *survey, u8 *seen, u32 epoch)
{
	struct heap_header *header = heap->header;
	u32 ids = load_acquire(&header->type_count); /* pairs with extend() */
	struct type_group **groups = calloc(ids, sizeof(struct type_group *));
	u32 count;

	if (!groups)
		return;
	store_relaxed(&header->gc.new_type_bytes, 0);
	count = list_groups(heap, survey, groups, ids);
	fetch_add(&header->type_sweeps, 1, SEQ_CST); /* pairs with types_are_intact() */
	clear_bits(header->type_ids, survey->ids, survey->id_words);
	clear_bits(header->type_granules, survey->granules, survey->granule_words);
	qsort(groups, count, sizeof(struct type_group *), deeper_first);
	for (u32 i = 0; i < count; i++) {
		if (!group_is_seen(groups[i], seen) && group_kill(groups[i], epoch))
			group_remove(heap, groups[i]);
		else
			see_members(groups[i], seen);
	}
	free(groups);
}
