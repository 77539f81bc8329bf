/* SPDX-License-Identifier: MIT */
/*
 * The nodes of which every container is made. A container is a shallow tree of small counted
 * objects, and the value that a program holds is its root.
 *
 * A node is changed in place if it is unique, and copied otherwise, like any value. So a snapshot
 * is one more share of the root, and the first write after it copies one path. No operation looks
 * at more than a few nodes on each level.
 *
 * A node is a row of entries, and says itself which of an entry's words hold shares. Those words
 * are 0 in an unused entry, so one function traces every node, a word at a time, while it changes.
 */
#ifndef KLO_VALUE_TREE_NODE_H
#define KLO_VALUE_TREE_NODE_H

#include "heap/ops.h"
#include "value/change.h"

enum entry_word {
	ENTRY_VALUE, /* in a branch, the link to a child */
	ENTRY_TAG,   /* a scalar key ^ node_key_bias(), or a digest of a counted key */
	ENTRY_KEY,   /* a counted key */
};

#define SCALAR_KEY_STRIDE 2
#define COUNTED_KEY_STRIDE 3

/* Which of a node's entries are in use, and in what order. */
enum node_layout {
	NODE_SPARSE, /* those with a link, or in a leaf a tag, that is not 0 */
	NODE_RANKED, /* the first @used that @order names; the others have the tag 0 */
	NODE_DENSE,  /* a run that the root's @head and @length give */
};

#define RANK_BITS 4

/* One word, so that a change logs it once. */
union node_state {
	struct {
		u16 used;   /* entries */
		u8 counted; /* a bit for each word of an entry that is 0 or holds a share */
	};
	u64 word;
};

/*
 * A narrow value fills its whole word, as in a record. Only the first three words ever change, and
 * @may_link_branches, which is safe when it is set for nothing and so is never undone.
 */
struct node {
	u64 length; /* of the container, if this is its root */
	union node_state state;
	union {
		u64 order; /* NODE_RANKED: the entries' indices by rank, RANK_BITS each */
		u64 head;  /* NODE_DENSE: the number of the first element */
	};
	u16 size; /* entries */
	u16 mask; /* an entry's index is (some number >> @shift) & @mask */
	u8 shift;
	u8 stride; /* words in an entry */
	u8 layout;
	bool is_branch;
	u8 key_kind;
	u8 value_kind;
	/* Of a map's branch, which then has the largest size. Otherwise its children are tables. */
	bool may_link_branches;
	u64 words[0]; /* not flexible, so that a header can be passed by value */
};

extern const struct object_ops node_ops;

/* The header of an empty leaf of @size entries with keys. */
static inline struct node leaf_shape(u8 key_kind, u8 value_kind, u32 size)
{
	const bool has_keys = kind_is_counted(key_kind);

	return (struct node){
		.state.counted = (kind_is_counted(value_kind) ? BIT(ENTRY_VALUE) : 0) |
				 (has_keys ? BIT(ENTRY_KEY) : 0),
		.size = size,
		.stride = has_keys ? COUNTED_KEY_STRIDE : SCALAR_KEY_STRIDE,
		.key_kind = key_kind,
		.value_kind = value_kind,
	};
}

/* The header of a branch of @size bare links, in the container of @other. */
static inline struct node branch_shape(const struct node *other, u32 size, u32 shift)
{
	return (struct node){
		.state.counted = BIT(ENTRY_VALUE),
		.size = size,
		.mask = size - 1,
		.shift = shift,
		.stride = 1,
		.layout = other->layout,
		.is_branch = true,
		.key_kind = other->key_kind,
		.value_kind = other->value_kind,
	};
}

/* A private node with the header @shape and no entries, or NULL. All nodes have their root's type. */
struct node *node_new(struct klo_task *task, const struct klo_type *type, const struct node *shape);

static inline u64 *node_at(const struct node *node, u64 index)
{
	return (u64 *)node->words + index * node->stride;
}

static inline u32 order_index(u64 order, u32 rank)
{
	return order >> rank * RANK_BITS & (BIT(RANK_BITS) - 1);
}

/* The @nth entry in the order of a walk, or NULL if that one is not in use. */
static inline u64 *node_entry(const struct node *node, u32 nth)
{
	u64 *entry = node_at(node, nth);

	if (node->layout == NODE_RANKED)
		return nth < node->state.used ? node_at(node, order_index(node->order, nth)) : NULL;
	if (node->layout == NODE_DENSE)
		return entry;
	return entry[node->is_branch ? ENTRY_VALUE : ENTRY_TAG] ? entry : NULL;
}

static __always_inline const u64 *edge_entry(const struct node *node, bool last, u32 stride)
{
	for (;;) {
		const u64 *entry;

		if (unlikely(!node->state.used))
			return NULL;
		entry = node->words +
			order_index(node->order, last ? node->state.used - 1 : 0) * (u64)stride;
		if (!node->is_branch)
			return entry;
		node = (const struct node *)entry[ENTRY_VALUE];
	}
}

/* The first or the last entry of a tree of ranked nodes, or NULL if the leaf there is empty. */
static inline const u64 *node_edge_entry(const struct node *node, bool last)
{
	return node->stride == SCALAR_KEY_STRIDE ? edge_entry(node, last, SCALAR_KEY_STRIDE) :
						   edge_entry(node, last, COUNTED_KEY_STRIDE);
}

/* In a sparse leaf the tag 0 means unused, so the bias gives that tag to a key that is rare. */
#define SPARSE_KEY_BIAS BIT(63)

/* In a ranked node the bias flips the sign bit, so that tags are in the order of their keys. */
static inline u64 node_key_bias(const struct node *node)
{
	if (node->layout == NODE_SPARSE)
		return SPARSE_KEY_BIAS;
	return kind_is_signed(node->key_kind) ? BIT(8 * kind_width(node->key_kind) - 1) : 0;
}

/* The scalar key whose tag would be 0 has a spare entry, after those that the mask reaches. */
static inline u64 entry_tag(const struct node *leaf, const u64 *entry)
{
	if (leaf->layout == NODE_SPARSE && entry == node_at(leaf, leaf->mask + 1))
		return 0;
	return entry[ENTRY_TAG];
}

static inline u64 entry_key(const struct node *leaf, const u64 *entry)
{
	if (leaf->stride == COUNTED_KEY_STRIDE)
		return entry[ENTRY_KEY];
	return entry_tag(leaf, entry) ^ node_key_bias(leaf);
}

/* Changing a path. Each store needs room in the log first; see change.h. */

/* The place of a link in @branch, which is unique and was reached from @above. */
static inline struct place link_place(const struct place *above, struct node *branch, u64 *link)
{
	return (struct place){ .slot = link, .owner = branch, .mode = above->mode };
}

/* Is @node unique, and marked as what lies under @place is? See change_in_place(). */
static __always_inline bool node_is_ready(const struct place *place, const struct node *node)
{
	return load_acquire(&object_header(node)->count) == (place_is_shared(place) ? -1 : 1);
}

/* Does what place_unique() would for a @node under @place, if that needs no call; else nothing. */
static __always_inline bool node_enter(struct klo_task *task, const struct place *place,
				       const struct node *node)
{
	if (unlikely(!node_is_ready(place, node)))
		return false;
	if (!place_is_held(place))
		return true;
	if (unlikely(sync_of(task)->undo_top == sync_of(task)->undo_end))
		return false;
	undo_push(task, UNDO_TOUCH, node, NULL, 0);
	return true;
}

struct node *node_unique_slow(struct klo_task *task, u64 *slot, void *owner, enum place_mode mode);

/* place_unique(), mostly with no call. */
static __always_inline struct node *node_unique(struct klo_task *task, const struct place *place)
{
	struct node *node = place_object(place);

	if (likely(node_enter(task, place, node)))
		return node;
	return node_unique_slow(task, place->slot, place->owner, place->mode);
}

static __always_inline void node_add_used(struct klo_task *task, const struct place *place,
					  struct node *node, int change)
{
	union node_state state = node->state;

	state.used += change;
	change_word(task, place, node, &node->state.word, state.word);
}

static __always_inline void node_add_length(struct klo_task *task, const struct place *root,
					    s64 change)
{
	struct node *node = place_object(root);

	change_word(task, root, node, &node->length, node->length + change);
}

/* Replaces one word of an entry. The node takes a share of @value, if that word holds one. */
static __always_inline void node_store(struct klo_task *task, const struct place *place,
				       struct node *node, u64 *entry, enum entry_word word,
				       u64 value)
{
	if (node->state.counted & BIT(word)) {
		object_retain((void *)value);
		change_pointer(task, place, node, entry + word, value);
	} else {
		change_word(task, place, node, entry + word, value);
	}
}

/* Gives the caller an entry's value, as change_take() does, or with no @value releases it. */
static __always_inline void node_take(struct klo_task *task, const struct place *place,
				      struct node *leaf, u64 *entry, u64 *value)
{
	if (value)
		*value = change_take(task, place, leaf, entry + ENTRY_VALUE, leaf->value_kind);
	else if (kind_is_counted(leaf->value_kind))
		change_pointer(task, place, leaf, entry + ENTRY_VALUE, 0);
}

/*
 * Overwrites the entry @to, which holds no share of its own, with @from or else with zeros.
 *
 * A pointer that moves may pass from where the marker has still to look to where it has looked. So
 * each is recorded as it is overwritten, here and in an undo.
 */
static __always_inline void node_move(struct klo_task *task, const struct place *place,
				      struct node *node, u64 *to, const u64 *from,
				      unsigned int stride)
{
	for (u32 word = 0; word < stride; word++) {
		const bool is_pointer = node->state.counted & BIT(word);

		if (is_pointer)
			gc_barrier(task, (void *)to[word]);
		if (place_is_held(place))
			undo_push(task, is_pointer ? UNDO_MOVE : UNDO_WORD, node, to + word,
				  to[word]);
		store_release(to + word, from ? from[word] : 0); /* pairs with the marker's load */
	}
}

/*
 * Splitting, merging and resizing all give the entries of one or two old nodes to one or two fresh
 * ones. The shares go along with no counting, which would cost a cache miss for each, and would
 * make every value look shared until the block ends. The steps are:
 *
 *  1. rebuild_prepare(), after which nothing fails or collects;
 *  2. copying the entries, with plain stores;
 *  3. rebuild_vacate(), after which the old nodes hold no shares;
 *  4. up to REBUILD_STORES logged stores, which link the fresh nodes and release the old;
 *  5. rebuild_end().
 */
struct rebuild {
	struct node *old[2]; /* unique; the second may be NULL */
	struct node *fresh[2];
	struct node *parent; /* a new branch, which the caller links to the fresh nodes */
	/* It only saves memory, so it never collects, and sets no error if it fails. */
	bool is_optional;
};

#define REBUILD_STORES 8

/* Makes @count fresh nodes of @shape, and a parent if there is a @parent_shape. */
int rebuild_prepare(struct klo_task *task, const struct place *place, struct rebuild *rebuild,
		    u32 count, const struct node *shape, const struct node *parent_shape);
void rebuild_vacate(struct klo_task *task, const struct place *place,
		    const struct rebuild *rebuild);
void rebuild_end(struct klo_task *task, const struct place *place, const struct rebuild *rebuild);

/* Steps 3 to 5, where the parent, or else the one fresh node, takes the @place of a node. */
void rebuild_replace(struct klo_task *task, const struct place *place,
		     const struct rebuild *rebuild);

/* node_unique() for an optional rebuild: NULL comes with no error. */
struct node *node_try_unique(struct klo_task *task, const struct place *place);

#endif
