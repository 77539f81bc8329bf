// SPDX-License-Identifier: MIT
/* Finding, adding and removing a sorted map's keys. */
#include "value/sorted_map/rank.h"
#include "value/tree/key.h"

/* What a node at either end of the tree gives to a new neighbour there. */
#define EDGE_ENTRIES 2

/* A key, with its tag. Keys are in the order of their tags, and only equal tags need the keys. */
struct search {
	const struct klo_type *type; /* NULL for a scalar key */
	u64 key;
	u64 tag;
};

struct node *sorted_map_new(struct klo_task *task, const struct klo_type *type, u8 key_kind,
			    u8 value_kind)
{
	const struct node shape = ranked_shape(key_kind, value_kind, false);

	return node_new(task, type, &shape);
}

static struct node *sorted_create(struct klo_task *task, const struct klo_type *type, u64 max_bytes)
{
	(void)max_bytes;
	return sorted_map_new(task, type, type_member(type, 0)->kind, type_member(type, 1)->kind);
}

static struct search search_for(const struct klo_task *task, const struct node *map, u64 key)
{
	const struct klo_type *type;

	if (map->stride == SCALAR_KEY_STRIDE)
		return (struct search){ .key = key, .tag = key ^ node_key_bias(map) };
	type = type_member(object_type(task, map), 0);
	return (struct search){ type, key, key_prefix(type, key) };
}

static int compare_entry(const u64 *entry, const struct search *search)
{
	if (entry[ENTRY_TAG] != search->tag)
		return entry[ENTRY_TAG] < search->tag ? -1 : 1;
	if (!search->type || entry[ENTRY_KEY] == search->key)
		return 0;
	return key_compare(search->type, entry[ENTRY_KEY], search->key);
}

/*
 * How many of the node's keys are no higher than the one sought. A branch's first always counts.
 * Scalars are all compared: that takes no branch, and asks for all the cache lines at once.
 */
static inline u32 count_up_to(const struct node *node, const struct search *search)
{
	u32 low = node->is_branch, high = node->state.used;

	if (!search->type) {
		u64 order = node->order >> low * RANK_BITS;
		u32 count = low;

#pragma GCC unroll 16
		for (u32 rank = low; rank < low + SORTED_SIZE; rank++, order >>= RANK_BITS)
			count += (rank < high) &
				 (node->words[order_index(order, 0) * SCALAR_KEY_STRIDE +
					      ENTRY_TAG] <= search->tag);
		return count;
	}
	while (low < high) {
		const u32 middle = (low + high) / 2;

		if (compare_entry(rank_entry(node, middle), search) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static inline u64 *link_for(const struct node *branch, const struct search *search)
{
	return rank_entry(branch, count_up_to(branch, search) - 1) + ENTRY_VALUE;
}

/* The key's entry, which is the last of the @count that are no higher, or NULL. */
static u64 *match(const struct node *leaf, u32 count, const struct search *search)
{
	u64 *entry = count ? rank_entry(leaf, count - 1) : NULL;

	return entry && !compare_entry(entry, search) ? entry : NULL;
}

static u64 *find_entry(const struct node *node, const struct search *search)
{
	while (node->is_branch)
		node = (const struct node *)*link_for(node, search);
	return match(node, count_up_to(node, search), search);
}

static u64 *sorted_find(const struct klo_task *task, const struct node *map, u64 key)
{
	const struct search search = search_for(task, map, key);

	static_assert(!ENTRY_VALUE, "an entry starts with its value");
	return find_entry(map, &search);
}

static u64 sorted_position(const struct klo_task *task, const struct node *node, u64 key,
			   bool after)
{
	const struct search search = search_for(task, node, key);
	u32 shift = POSITION_BITS - RANK_BITS;
	u64 count = count_up_to(node, &search), position = 0;

	for (; node->is_branch; shift -= RANK_BITS) {
		position += (count - 1) << shift;
		node = (const struct node *)rank_entry(node, count - 1)[ENTRY_VALUE];
		count = count_up_to(node, &search);
	}
	return position + ((count - (!after && match(node, count, &search))) << shift);
}

static struct node *open_leaf(struct klo_task *task, const struct place *root,
			      const struct search *search)
{
	struct node *node = node_unique(task, root);

	while (likely(node) && node->is_branch) {
		const struct place child = link_place(root, node, link_for(node, search));

		node = node_unique(task, &child);
	}
	return node;
}

static int sorted_open(struct klo_task *task, struct place *place, u64 key)
{
	const struct search search = search_for(task, place_object(place), key);
	struct node *leaf = open_leaf(task, place, &search);

	return container_opened(place, leaf, likely(leaf) ? find_entry(leaf, &search) : NULL);
}

/* At which ends of the tree a node lies. */
struct edges {
	bool is_first;
	bool is_last;
};

/* Keys that come in rising or falling order leave nearly full nodes behind, not half-empty ones. */
static u32 entries_to_keep(const struct node *node, const struct search *search, struct edges edges)
{
	const u32 count = count_up_to(node, search);

	if (edges.is_last && count == SORTED_SIZE)
		return SORTED_SIZE - EDGE_ENTRIES;
	return edges.is_first && count == node->is_branch ? EDGE_ENTRIES : SORTED_SIZE / 2;
}

/*
 * Splits the highest of the full nodes that lie just above the key's full leaf, or else the leaf.
 * The path is unique.
 */
static noinline int split_for(struct klo_task *task, const struct place *root,
			      const struct search *search)
{
	struct edges edges = { true, true }, chosen_edges = edges;
	struct node *node = place_object(root), *chosen = node;
	struct place place = *root, branch = { 0 };
	u32 chosen_rank = 0, kept;

	while (node->is_branch) {
		const u32 rank = count_up_to(node, search) - 1;
		const struct place child = link_place(root, node, rank_entry(node, rank));

		edges.is_first &= !rank;
		edges.is_last &= rank + 1 == node->state.used;
		if (node->state.used < SORTED_SIZE) {
			chosen = place_object(&child);
			chosen_rank = rank;
			chosen_edges = edges;
			branch = place;
		}
		place = child;
		node = place_object(&child);
	}
	kept = entries_to_keep(chosen, search, chosen_edges);
	return branch.slot ? sorted_split_child(task, &branch, chosen_rank, kept) :
			     sorted_split_root(task, root, kept);
}

static int sorted_insert(struct klo_task *task, const struct place *place, u64 key, u64 value)
{
	struct node *leaf = place_object(place);
	const struct search search = search_for(task, leaf, key);
	int err = change_admit(task, place, leaf->value_kind, value);
	u64 *entry;
	u32 count;

	for (;;) {
		if (unlikely(err))
			return err;
		leaf = open_leaf(task, place, &search);
		if (unlikely(!leaf))
			return -ENOMEM;
		count = count_up_to(leaf, &search);
		entry = match(leaf, count, &search);
		if (entry || likely(leaf->state.used < SORTED_SIZE))
			break;
		err = split_for(task, place, &search);
	}
	err = (entry ? 0 : change_admit(task, place, leaf->key_kind, key)) ?:
		      change_reserve(task, place, ENTRY_STORES);
	if (unlikely(err))
		return err;
	if (!entry) {
		entry = rank_add(task, place, leaf, count, search.tag, key);
		node_add_length(task, place, 1);
	}
	node_store(task, place, leaf, entry, ENTRY_VALUE, value);
	return 0;
}

/* open_leaf(), which evens out each sparse node before it enters it. */
static struct node *open_for_removal(struct klo_task *task, const struct place *root,
				     const struct search *search)
{
	struct node *node = node_unique(task, root);
	struct place place = *root;

	while (likely(node) && node->is_branch) {
		const u32 rank = count_up_to(node, search) - 1;
		u64 *link = rank_entry(node, rank);

		if (unlikely(((const struct node *)*link)->state.used <= SORTED_SPARSE)) {
			sorted_even_out(task, &place, rank, place.slot == root->slot);
			node = place_object(&place);
			if (!node->is_branch)
				break;
			link = link_for(node, search);
		}
		place = link_place(root, node, link);
		node = node_unique(task, &place);
	}
	return node;
}

static int sorted_remove(struct klo_task *task, const struct place *place, u64 key, u64 *value)
{
	const struct search search = search_for(task, place_object(place), key);
	struct node *leaf;
	u32 rank;
	int err;

	if (!find_entry(place_object(place), &search))
		return CONTAINER_MISSING;
	leaf = open_for_removal(task, place, &search);
	if (unlikely(!leaf))
		return -ENOMEM;
	rank = count_up_to(leaf, &search) - 1;
	err = change_reserve(task, place, ENTRY_STORES);
	if (unlikely(err))
		return err;
	node_take(task, place, leaf, rank_entry(leaf, rank), value);
	rank_drop(task, place, leaf, rank);
	node_add_length(task, place, -1);
	return 0;
}

const struct container_ops sorted_map_ops = {
	.create = sorted_create,
	.find = sorted_find,
	.locate = node_locate,
	.insert = sorted_insert,
	.open = sorted_open,
	.remove = sorted_remove,
	.position = sorted_position,
};
