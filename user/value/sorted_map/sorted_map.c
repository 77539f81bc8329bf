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

static __always_inline struct search search_for(const struct klo_task *task, const struct node *map,
						u64 key)
{
	const struct klo_type *type;

	if (map->stride == SCALAR_KEY_STRIDE)
		return (struct search){ .key = key, .tag = key ^ node_key_bias(map) };
	type = type_member(object_type(task, map), 0);
	return (struct search){ type, key, key_prefix(type, key) };
}

static __always_inline int compare_entry(const u64 *entry, const struct search *search)
{
	if (entry[ENTRY_TAG] != search->tag)
		return entry[ENTRY_TAG] < search->tag ? -1 : 1;
	if (!search->type || entry[ENTRY_KEY] == search->key)
		return 0;
	return key_compare(search->type, entry[ENTRY_KEY], search->key);
}

/*
 * How many of the node's entries have a tag above @tag. All are compared where they lie: that takes
 * no branch, and asks for all the cache lines at once.
 */
static __always_inline u32 count_above(const struct node *node, u64 tag, u32 stride)
{
	u32 even = 0, odd = 0;

#pragma GCC unroll 8
	for (u32 i = 0; i < SORTED_SIZE; i += 2) {
		even += node->words[i * stride + ENTRY_TAG] > tag;
		odd += node->words[(i + 1) * stride + ENTRY_TAG] > tag;
	}
	return even + odd;
}

static u32 count_keys_up_to(const struct node *node, const struct klo_type *type, u64 key, u64 tag)
{
	const struct search search = { type, key, tag };
	u32 high = node->state.used - count_above(node, tag, COUNTED_KEY_STRIDE);
	u32 low = node->is_branch;

	if (high > low && rank_entry(node, high - 1)[ENTRY_TAG] != tag)
		return high;
	while (low < high) {
		const u32 middle = (low + high) / 2;

		if (compare_entry(rank_entry(node, middle), &search) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* How many of the node's keys are no higher than the one sought. A branch's first always counts. */
static __always_inline u32 count_up_to(const struct node *node, const struct search *search)
{
	if (search->type)
		return count_keys_up_to(node, search->type, search->key, search->tag);
	return node->state.used - count_above(node, search->tag, SCALAR_KEY_STRIDE);
}

static __always_inline u64 *entry_at(const struct node *node, u32 rank, const struct search *search)
{
	return (u64 *)node->words + order_index(node->order, rank) *
					    (search->type ? COUNTED_KEY_STRIDE : SCALAR_KEY_STRIDE);
}

static __always_inline u64 *link_for(const struct node *branch, const struct search *search)
{
	return entry_at(branch, count_up_to(branch, search) - 1, search) + ENTRY_VALUE;
}

/* At which ends of the tree a node lies. */
struct edges {
	bool is_first;
	bool is_last;
};

/*
 * link_for(), on a way down from the root that has so far kept to @edges. Ordered keys are mostly used
 * at an end, as best prices, next timers and newest records are. There one comparison finds the link.
 */
static __always_inline u64 *link_along(const struct node *branch, const struct search *search,
				       struct edges *edges)
{
	if (search->type)
		return link_for(branch, search);
	if (edges->is_first && search->tag < entry_at(branch, 1, search)[ENTRY_TAG]) {
		edges->is_last = false;
		return entry_at(branch, 0, search) + ENTRY_VALUE;
	}
	edges->is_first = false;
	if (edges->is_last) {
		u64 *last = entry_at(branch, branch->state.used - 1, search);

		if (search->tag >= last[ENTRY_TAG])
			return last + ENTRY_VALUE;
	}
	edges->is_last = false;
	return link_for(branch, search);
}

/* The key's entry, which is the last of the @count that are no higher, or NULL. */
static __always_inline u64 *match(const struct node *leaf, u32 count, const struct search *search)
{
	u64 *entry = count ? entry_at(leaf, count - 1, search) : NULL;

	return entry && !compare_entry(entry, search) ? entry : NULL;
}

static __always_inline u64 *find_entry(const struct node *node, const struct search *search)
{
	struct edges edges = { true, true };

	while (node->is_branch)
		node = (const struct node *)*link_along(node, search, &edges);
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

const struct node *sorted_map_seek(const struct node *node, u64 *key, u32 *rank)
{
	const struct search search = { .key = *key, .tag = *key };
	u32 count = count_up_to(node, &search);

	for (*key = 0; node->is_branch; count = count_up_to(node, &search)) {
		if (count < node->state.used)
			*key = entry_at(node, count, &search)[ENTRY_TAG];
		node = (const struct node *)entry_at(node, count - 1, &search)[ENTRY_VALUE];
	}
	*rank = count - !!match(node, count, &search);
	return node;
}

static __always_inline struct node *open_leaf(struct klo_task *task, const struct place *root,
					      const struct search *search)
{
	struct node *node = node_unique(task, root);
	struct edges edges = { true, true };

	while (likely(node) && node->is_branch) {
		const struct place child = link_place(root, node, link_along(node, search, &edges));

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

/*
 * The key's leaf, if the whole path is unique and the log has room for it and for one entry's stores.
 * The leaf is not touched, since the caller's stores will put it in the log.
 */
static __always_inline struct node *leaf_if_ready(struct klo_task *task, const struct place *root,
						  const struct search *search)
{
	struct node *node = place_object(root);
	struct edges edges = { true, true };

	while (node->is_branch) {
		if (unlikely(!node_enter(task, root, node)))
			return NULL;
		node = (struct node *)*link_along(node, search, &edges);
	}
	return likely(node_is_ready(root, node) && change_has_room(task, root, ENTRY_STORES)) ?
		       node :
		       NULL;
}

/* The key's leaf, ready as above, with the key in it or room for it. */
static noinline struct node *open_for_insertion(struct klo_task *task, const struct place *root,
						u64 key)
{
	const struct search search = search_for(task, place_object(root), key);

	for (;;) {
		struct node *leaf = open_leaf(task, root, &search);

		if (unlikely(!leaf))
			return NULL;
		if (leaf->state.used < SORTED_SIZE || find_entry(leaf, &search))
			return change_reserve(task, root, ENTRY_STORES) ? NULL : leaf;
		if (unlikely(split_for(task, root, &search)))
			return NULL;
	}
}

/* @place is a copy of *@root that the compiler may keep in registers. */
static __always_inline int insert(struct klo_task *task, const struct place *root,
				  const struct place place, const struct search *search, u64 value)
{
	struct node *leaf = place_object(&place);
	int err = change_admit(task, &place, leaf->value_kind, value);
	u64 *entry;
	u32 count;

	if (unlikely(err))
		return err;
	leaf = leaf_if_ready(task, &place, search);
	if (unlikely(!leaf || leaf->state.used == SORTED_SIZE))
		leaf = open_for_insertion(task, root, search->key);
	if (unlikely(!leaf))
		return -ENOMEM;
	count = count_up_to(leaf, search);
	entry = match(leaf, count, search);
	if (!entry) {
		err = search->type ? change_admit(task, &place, leaf->key_kind, search->key) : 0;
		if (unlikely(err))
			return err;
		entry = rank_add(task, &place, leaf, count, search->tag, search->key);
		node_add_length(task, &place, 1);
	}
	node_store(task, &place, leaf, entry, ENTRY_VALUE, value);
	return 0;
}

/* The key's leaf, ready as above, after each sparse node on the way has been evened out. */
static noinline int open_for_removal(struct klo_task *task, const struct place *root, u64 key,
				     struct node **leaf)
{
	const struct search search = search_for(task, place_object(root), key);
	struct place place = *root;
	struct node *node;

	if (!find_entry(place_object(root), &search))
		return CONTAINER_MISSING;
	node = node_unique(task, root);
	while (likely(node) && node->is_branch) {
		const u32 rank = count_up_to(node, &search) - 1;
		u64 *link = rank_entry(node, rank);

		if (rank_is_sparse((const struct node *)*link)) {
			sorted_even_out(task, &place, rank, place.slot == root->slot);
			node = place_object(&place);
			if (!node->is_branch)
				break;
			link = link_for(node, &search);
		}
		place = link_place(root, node, link);
		node = node_unique(task, &place);
	}
	*leaf = node;
	return likely(node) ? change_reserve(task, root, ENTRY_STORES) : -ENOMEM;
}

static __always_inline int remove_key(struct klo_task *task, const struct place *root,
				      const struct place place, const struct search *search,
				      u64 *value)
{
	struct node *leaf = leaf_if_ready(task, &place, search), *opened;
	u64 *entry;
	u32 count;

	if (unlikely(!leaf || (rank_is_sparse(leaf) && leaf != place_object(&place)))) {
		const int status = open_for_removal(task, root, search->key, &opened);

		if (status)
			return status;
		leaf = opened;
	}
	count = count_up_to(leaf, search);
	entry = match(leaf, count, search);
	if (!entry)
		return CONTAINER_MISSING;
	node_take(task, &place, leaf, entry, value);
	rank_drop(task, &place, leaf, count - 1);
	node_add_length(task, &place, -1);
	return 0;
}

/* The two below have a copy of their code for a scalar key under a shared cell, as in an order book. */
static bool is_common(const struct place *place, const struct search *search)
{
	return place->mode == PLACE_HELD_SHARED && !search->type;
}

static int sorted_insert(struct klo_task *task, const struct place *place, u64 key, u64 value)
{
	const struct search search = search_for(task, place_object(place), key);

	if (is_common(place, &search))
		return insert(task, place, place_held_shared(place), &search, value);
	return insert(task, place, *place, &search, value);
}

static int sorted_remove(struct klo_task *task, const struct place *place, u64 key, u64 *value)
{
	const struct search search = search_for(task, place_object(place), key);

	if (is_common(place, &search))
		return remove_key(task, place, place_held_shared(place), &search, value);
	return remove_key(task, place, *place, &search, value);
}

const struct container_ops sorted_map_ops = {
	.create = sorted_create,
	.find = sorted_find,
	.peek = sorted_peek,
	.peek_nearest = sorted_peek_nearest,
	.locate = node_locate,
	.insert = sorted_insert,
	.open = sorted_open,
	.remove = sorted_remove,
	.position = sorted_position,
};
