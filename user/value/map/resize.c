// SPDX-License-Identifier: MIT
#include "value/map/resize.h"

#include <string.h>

/* Two tables merge into one that is half as full as it may be, so it is far from splitting again. */
#define MERGED_KEYS_MAX (MAP_TABLE_SIZE / 16 * 5)

static struct node shape_like(const struct node *table, u32 size)
{
	return table_shape(table->key_kind, table->value_kind, size);
}

/* Each entry goes to the second fresh table if its hash has @bit, and else to the first. */
static __always_inline void deal_entries(const struct klo_task *task, const struct node *from,
					 struct node *const *fresh, u64 bit, unsigned int stride)
{
	const u64 mask = fresh[0]->mask;
	u16 indices[MAP_TABLE_SIZE + 1];
	u32 count = 0;

	/* Whether an entry is in use cannot be predicted, so they are listed with no branch. */
	for (u32 index = 0; index < from->size; index++) {
		indices[count] = index;
		count += !!from->words[index * stride + ENTRY_TAG];
	}
	for (u32 i = 0; i < count; i++) {
		const u64 *entry = from->words + (size_t)indices[i] * stride;
		const bool is_spare = indices[i] > from->mask;
		const u64 hash = map_hash(task, is_spare ? 0 : entry[ENTRY_TAG]);
		struct node *to = fresh[!!(hash & bit)];
		u64 index = is_spare ? mask + 1 : map_home(hash, mask);

		while (to->words[index * stride + ENTRY_TAG])
			index = (index + 1) & mask;
		memcpy(to->words + index * stride, entry, stride * sizeof(u64));
		to->state.used++;
	}
}

static void deal(const struct klo_task *task, const struct rebuild *rebuild, u64 bit)
{
	for (u32 i = 0; i < ARRAY_SIZE(rebuild->old) && rebuild->old[i]; i++) {
		if (rebuild->old[i]->stride == SCALAR_KEY_STRIDE)
			deal_entries(task, rebuild->old[i], rebuild->fresh, bit, SCALAR_KEY_STRIDE);
		else
			deal_entries(task, rebuild->old[i], rebuild->fresh, bit,
				     COUNTED_KEY_STRIDE);
	}
}

/* Replaces the node at @place by one table of @size, with the entries of the old tables. */
static int rebuild_table(struct klo_task *task, const struct place *place, struct rebuild *rebuild,
			 u32 size)
{
	const struct node shape = shape_like(rebuild->old[0], size);
	const int err = rebuild_prepare(task, place, rebuild, 1, &shape, NULL);

	if (likely(!err)) {
		deal(task, rebuild, 0);
		rebuild_replace(task, place, rebuild);
	}
	return err;
}

/* Doubles or halves a branch. Before it is halved, all its odd links are 0. */
static int resize_branch(struct klo_task *task, const struct place *place, bool doubles)
{
	struct node *old = place_object(place);
	struct rebuild rebuild = { .old = { old }, .is_optional = !doubles };
	const struct node shape = doubles ? branch_shape(old, old->size * 2, old->shift - 1) :
					    branch_shape(old, old->size / 2, old->shift + 1);
	const int err = rebuild_prepare(task, place, &rebuild, 1, &shape, NULL);

	if (unlikely(err))
		return err;
	for (u32 i = 0; i < (u32)min(old->size, shape.size); i++)
		rebuild.fresh[0]->words[i << doubles] = old->words[i << !doubles];
	rebuild_replace(task, place, &rebuild);
	return 0;
}

/* How many indices the link at @index serves. */
static u32 run_length(const struct node *branch, u32 index)
{
	u32 length = 1;

	while (!(index & length) && index + length < branch->size && !branch->words[index + length])
		length *= 2;
	return length;
}

/* Splits a table by bit @shift of the hash, under a new branch that takes its place. */
static int split_under_branch(struct klo_task *task, const struct place *place, u32 shift)
{
	struct rebuild rebuild = { .old = { place_object(place) } };
	const struct node shape = shape_like(rebuild.old[0], MAP_TABLE_SIZE);
	const struct node parent = branch_shape(&shape, 2, shift);
	int err;

	if (unlikely(shift < MAP_LOWEST_BRANCH_BIT))
		return task_fail(task, ERROR_LIMIT, "too many of a map's keys have one hash");
	err = rebuild_prepare(task, place, &rebuild, 2, &shape, &parent);
	if (unlikely(err))
		return err;
	deal(task, &rebuild, BIT(shift));
	memcpy(rebuild.parent->words, rebuild.fresh, sizeof(rebuild.fresh));
	rebuild_replace(task, place, &rebuild);
	return 0;
}

/* Splits a table between the two halves of its run, each of @half links. */
static int split_run(struct klo_task *task, const struct place *place, u32 half)
{
	struct rebuild rebuild = { .old = { place_object(place) } };
	const struct node shape = shape_like(rebuild.old[0], MAP_TABLE_SIZE);
	const int err = rebuild_prepare(task, place, &rebuild, 2, &shape, NULL);
	struct node *branch = place->owner;

	if (unlikely(err))
		return err;
	deal(task, &rebuild, (u64)half << branch->shift);
	rebuild_vacate(task, place, &rebuild);
	change_pointer(task, place, branch, place->slot + half, (u64)rebuild.fresh[1]);
	change_pointer(task, place, branch, place->slot, (u64)rebuild.fresh[0]);
	rebuild_end(task, place, &rebuild);
	return 0;
}

int map_grow(struct klo_task *task, const struct map_path *path)
{
	struct node *table = place_object(&path->table);
	struct node *branch;
	u32 length;

	if (table->mask + 1 < MAP_TABLE_SIZE)
		return rebuild_table(task, &path->table, &(struct rebuild){ .old = { table } },
				     2 * (table->mask + 1));
	if (!path->branch.slot)
		return split_under_branch(task, &path->table, 63);
	branch = place_object(&path->branch);
	length = run_length(branch, path->table.slot - branch->words);
	if (length > 1)
		return split_run(task, &path->table, length / 2);
	if (branch->size < MAP_BRANCH_SIZE)
		return resize_branch(task, &path->branch, true);
	branch->may_link_branches = true;
	return split_under_branch(task, &path->table, branch->shift - 1);
}

static bool may_be_halved(const struct node *branch)
{
	for (u32 i = 1; i < branch->size; i += 2) {
		if (branch->words[i])
			return false;
	}
	return true;
}

/* Merges the tables of the two runs of @length that start at @first, which are not the whole branch. */
static bool merge_runs(struct klo_task *task, const struct place *place, struct rebuild *rebuild,
		       u32 first, u32 length)
{
	const struct node shape = shape_like(rebuild->old[0], MAP_TABLE_SIZE);
	struct node *branch = place_object(place);

	if (rebuild_prepare(task, place, rebuild, 1, &shape, NULL))
		return false;
	deal(task, rebuild, 0);
	rebuild_vacate(task, place, rebuild);
	change_pointer(task, place, branch, branch->words + first, (u64)rebuild->fresh[0]);
	change_pointer(task, place, branch, branch->words + first + length, 0);
	rebuild_end(task, place, rebuild);
	if (may_be_halved(branch))
		resize_branch(task, place, false);
	return true;
}

/* A table's buddy is the other half of the run from which it was split, unless that split again. */
static bool merge_with_buddy(struct klo_task *task, const struct map_path *path,
			     struct rebuild *rebuild)
{
	struct node *branch = place_object(&path->branch);
	const u32 index = path->table.slot - branch->words, length = run_length(branch, index);
	const struct place place =
		link_place(&path->branch, branch, branch->words + (index ^ length));
	const struct node *buddy = place_object(&place);

	if (buddy->is_branch || run_length(branch, index ^ length) != length ||
	    rebuild->old[0]->state.used + buddy->state.used > MERGED_KEYS_MAX)
		return false;
	rebuild->old[1] = node_try_unique(task, &place);
	if (!rebuild->old[1])
		return false;
	if (2 * length == branch->size)
		return !rebuild_table(task, &path->branch, rebuild, MAP_TABLE_SIZE);
	return merge_runs(task, &path->branch, rebuild, index & ~length, length);
}

/* Removing is how a full heap is relieved, so none of this is needed. */
bool map_shrink(struct klo_task *task, const struct map_path *path)
{
	struct node *table = place_object(&path->table);
	struct rebuild rebuild = { .old = { table }, .is_optional = true };

	if (path->branch.slot)
		return merge_with_buddy(task, path, &rebuild);
	return !rebuild_table(task, &path->table, &rebuild, (table->mask + 1) / 2);
}
