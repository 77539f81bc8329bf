// SPDX-License-Identifier: MIT
/*
 * Deques, as radix trees over the elements' numbers.
 *
 * Each element has a number, which stays the same while others come and go: the first has the
 * root's @head. A node takes its index from a few bits of that number. Below the root every node
 * has DEQUE_SIZE entries, and exists just while it has an element. The root is a ring, so the
 * numbers can drift either way for ever with no change of shape. It doubles when the elements span
 * more than it has room for, and at DEQUE_SIZE it gets a level above it.
 */
#include "value/container.h"

#define DEQUE_BITS 6
#define DEQUE_SIZE (1U << DEQUE_BITS)
#define ROOT_SIZE_MIN 4U
/* A root shrinks when it would be no fuller than this fraction, and is then half as full as it may be. */
#define SPARSE_RATIO 4

/* No run lasts long enough for a number to pass 0 or 2^63. */
#define FIRST_HEAD BIT(62)

/* The most words that a push or a pop writes: an element, a link, the head and the length. */
#define END_STORES 4

static struct node dense_shape(u8 value_kind, u32 size, u32 shift)
{
	return (struct node){
		.state.counted = shift || kind_is_counted(value_kind),
		.size = size,
		.mask = size - 1,
		.shift = shift,
		.stride = 1,
		.layout = NODE_DENSE,
		.is_branch = shift,
		.key_kind = KLO_KIND_INT64,
		.value_kind = value_kind,
	};
}

static struct node *deque_create(struct klo_task *task, const struct klo_type *type, u64 max_bytes)
{
	struct node shape = dense_shape(type_member(type, 0)->kind, ROOT_SIZE_MIN, 0);

	(void)max_bytes;
	shape.head = FIRST_HEAD;
	return node_new(task, type, &shape);
}

static inline u64 *word_for(const struct node *node, u64 number)
{
	return (u64 *)node->words + (number >> node->shift & node->mask);
}

static const struct node *leaf_for(const struct node *node, u64 number)
{
	while (node->is_branch)
		node = (const struct node *)*word_for(node, number);
	return node;
}

static u64 *deque_find(const struct klo_task *task, const struct node *deque, u64 index)
{
	const u64 number = deque->head + index;

	(void)task;
	return index < deque->length ? word_for(leaf_for(deque, number), number) : NULL;
}

static int deque_peek(const struct read *read, const struct node *node, const struct sought *index,
		      u64 *value)
{
	const u64 number = peek_load(&node->head) + index->key;

	if (index->key >= peek_load(&node->length))
		return READ_MISSING;
	for (;;) {
		const u64 *word = node->words + (number >> (peek_load(&node->shift) & 63) &
						 peek_load(&node->mask));
		const bool is_branch = peek_load((const u8 *)&node->is_branch);

		if (!read_holds(read))
			return READ_STALE;
		*value = peek_load(word);
		if (!is_branch)
			return 0;
		node = (const struct node *)*value;
		if (!read_follow(read, node))
			return READ_STALE;
	}
}

/* An element's position is its index. */
static void deque_locate(const struct node *deque, u64 position, struct stretch *stretch)
{
	const u64 number = deque->head + position;
	const struct node *leaf;
	u64 earlier;

	if (position >= deque->length) {
		*stretch = (struct stretch){ deque, deque->length, POSITION_END, 0, 0, 0 };
		return;
	}
	leaf = leaf_for(deque, number);
	earlier = min(number & leaf->mask, position);
	*stretch = (struct stretch){
		.leaf = leaf,
		.base = position - earlier,
		.first = (number & leaf->mask) - earlier,
	};
	stretch->count = min((u64)leaf->size - stretch->first, deque->length - stretch->base);
	stretch->next = stretch->base + stretch->count;
}

/* Makes the path to @number unique, as far as it exists, and gives its last node or NULL. */
static struct node *open_path(struct klo_task *task, const struct place *root, u64 number)
{
	struct node *node = node_unique(task, root);

	while (likely(node) && node->is_branch && *word_for(node, number)) {
		const struct place child = link_place(root, node, word_for(node, number));

		node = node_unique(task, &child);
	}
	return node;
}

static int deque_open(struct klo_task *task, struct place *place, u64 index)
{
	const struct node *deque = place_object(place);
	const u64 number = deque->head + index;
	struct node *leaf;

	if (index >= deque->length)
		return CONTAINER_MISSING;
	leaf = open_path(task, place, number);
	return container_opened(place, leaf, likely(leaf) ? word_for(leaf, number) : NULL);
}

static int deque_insert(struct klo_task *task, const struct place *place, u64 index, u64 value)
{
	const u8 kind = ((const struct node *)place_object(place))->value_kind;
	struct place element = *place;

	return place_entry(task, &element, index) ?: place_store(task, &element, kind, value);
}

/* How many entries of a node with this @shift the numbers from @head up to @end lie in. */
static u64 spanned(u64 head, u64 end, u32 shift)
{
	return head == end ? 0 : ((end - 1) >> shift) - (head >> shift) + 1;
}

/* The node that has the entry for @number, among those that a rebuild makes or replaces. */
static struct node *holder(struct node *const *nodes, u64 head, u64 number)
{
	const u32 shift = nodes[0]->shift + DEQUE_BITS;

	return nodes[nodes[1] && number >> shift != head >> shift];
}

/*
 * Moves the entries of one level from the old nodes to @count fresh ones of @size, which replace
 * the root. They do so under a new root if @raises.
 */
static int reshape(struct klo_task *task, const struct place *place, struct rebuild *rebuild,
		   u32 size, bool raises)
{
	const struct node *root = place_object(place);
	const u64 head = root->head, end = head + root->length;
	const u32 shift = rebuild->old[0]->shift, above = shift + DEQUE_BITS;
	const struct node parent = dense_shape(root->value_kind, ROOT_SIZE_MIN, above);
	const struct node shape = dense_shape(root->value_kind, size, shift);
	const u32 count = raises ? spanned(head, end, above) : 1;
	const int err =
		rebuild_prepare(task, place, rebuild, count, &shape, raises ? &parent : NULL);

	if (unlikely(err))
		return err;
	for (u64 i = 0; i < spanned(head, end, shift); i++) {
		const u64 number = head + (i << shift);

		*word_for(holder(rebuild->fresh, head, number), number) =
			*word_for(holder(rebuild->old, head, number), number);
	}
	for (u64 i = 0; raises && i < count; i++)
		*word_for(rebuild->parent, head + (i << above)) = (u64)rebuild->fresh[i];
	(rebuild->parent ?: rebuild->fresh[0])->head = head;
	rebuild_replace(task, place, rebuild);
	return 0;
}

static noinline int grow(struct klo_task *task, const struct place *place)
{
	struct node *root = node_unique(task, place);

	if (unlikely(!root))
		return -ENOMEM;
	return reshape(task, place, &(struct rebuild){ .old = { root } },
		       min(2U * root->size, DEQUE_SIZE), root->size == DEQUE_SIZE);
}

/* Puts the unique root's one or two children in its place, if memory allows. */
static void lower(struct klo_task *task, const struct place *place)
{
	struct node *root = place_object(place);
	struct rebuild rebuild = { .is_optional = true };

	for (u64 i = 0; i < spanned(root->head, root->head + root->length, root->shift); i++) {
		const struct place child =
			link_place(place, root, word_for(root, root->head + (i << root->shift)));

		rebuild.old[i] = node_try_unique(task, &child);
		if (!rebuild.old[i])
			return;
	}
	if (rebuild.old[0])
		reshape(task, place, &rebuild, DEQUE_SIZE / 2, false);
}

static noinline void shrink(struct klo_task *task, const struct place *place)
{
	struct node *root = node_try_unique(task, place);

	if (root && root->size > ROOT_SIZE_MIN)
		reshape(task, place, &(struct rebuild){ .old = { root }, .is_optional = true },
			root->size / 2, false);
	else if (root)
		lower(task, place);
}

/* A ring of up to 16 elements is too small to be worth shrinking. */
static inline bool is_sparse(const struct node *root)
{
	const u64 end = root->head + root->length;

	if (!root->is_branch)
		return root->size > 16 && root->length <= root->size / SPARSE_RATIO;
	if (root->size > ROOT_SIZE_MIN)
		return spanned(root->head, end, root->shift) <= root->size / SPARSE_RATIO;
	return spanned(root->head, end, root->shift - DEQUE_BITS) <= DEQUE_SIZE / SPARSE_RATIO;
}

/* Gives @branch the nodes that lead down to @number: all of them, or none and false. */
static noinline bool add_nodes(struct klo_task *task, const struct place *place,
			       struct node *branch, u64 number)
{
	struct node *top = NULL;
	ROOT_GUARD(task, top);

	if (change_reserve(task, place, 1))
		return false;
	for (u32 shift = 0; shift < branch->shift; shift += DEQUE_BITS) {
		const struct node shape = dense_shape(branch->value_kind, DEQUE_SIZE, shift);
		struct node *node = node_new(task, object_type(task, branch), &shape);

		if (unlikely(!node)) {
			object_release(task, top);
			return false;
		}
		*word_for(node, number) = (u64)top;
		change_mark(place, node);
		top = node;
	}
	change_pointer(task, place, branch, word_for(branch, number), (u64)top);
	return true;
}

/* The stores of a push and of a pop. The path is unique, and the log has room. */
static __always_inline void put_at_end(struct klo_task *task, const struct place *place,
				       struct node *leaf, u64 number, u64 value, bool at_front)
{
	struct node *root = place_object(place);

	node_store(task, place, leaf, word_for(leaf, number), ENTRY_VALUE, value);
	if (at_front)
		change_word(task, place, root, &root->head, number);
	node_add_length(task, place, 1);
}

static __always_inline void take_at_end(struct klo_task *task, const struct place *place,
					struct node *leaf, u64 number, u64 *value, bool at_front)
{
	struct node *root = place_object(place);

	node_take(task, place, leaf, word_for(leaf, number), value);
	if (at_front)
		change_word(task, place, root, &root->head, number + 1);
	node_add_length(task, place, -1);
}

static noinline int push_slowly(struct klo_task *task, const struct place *place, u64 value,
				bool at_front)
{
	struct node *root = place_object(place), *leaf;
	const u64 head = root->head - at_front, end = head + root->length + 1;
	const u64 number = at_front ? head : end - 1;
	int err = change_admit(task, place, root->value_kind, value);

	if (likely(!err) && unlikely(spanned(head, end, root->shift) > root->size))
		err = grow(task, place);
	if (unlikely(err))
		return err;
	leaf = open_path(task, place, number);
	/* Opening the new nodes too puts them in the log, as the ancestors of what changes. */
	if (likely(leaf) && unlikely(leaf->is_branch))
		leaf = add_nodes(task, place, leaf, number) ? open_path(task, place, number) : NULL;
	if (unlikely(!leaf || change_reserve(task, place, END_STORES)))
		return -ENOMEM;
	put_at_end(task, place, leaf, number, value, at_front);
	return 0;
}

/* Releases the highest node on the path to @number that has no element left. */
static void prune(struct klo_task *task, const struct place *place, u64 number)
{
	struct node *node = place_object(place);
	const u64 first = node->head, last = first + node->length - 1;

	for (; node->is_branch; node = (struct node *)*word_for(node, number)) {
		const u64 block = number >> node->shift;

		if (last < first || block < first >> node->shift || block > last >> node->shift) {
			change_pointer(task, place, node, word_for(node, number), 0);
			return;
		}
	}
}

static noinline int pop_slowly(struct klo_task *task, const struct place *place, u64 *value,
			       bool at_front)
{
	struct node *root = place_object(place), *leaf;
	const u64 number = at_front ? root->head : root->head + root->length - 1;
	int err;

	if (!root->length)
		return CONTAINER_MISSING;
	if (unlikely(is_sparse(root)))
		shrink(task, place);
	leaf = open_path(task, place, number);
	if (unlikely(!leaf))
		return -ENOMEM;
	err = change_reserve(task, place, END_STORES);
	if (unlikely(err))
		return err;
	take_at_end(task, place, leaf, number, value, at_front);
	prune(task, place, number);
	return 0;
}

/*
 * The leaf of @number, if it exists, its path is unique and the log has room; or NULL. The caller's
 * stores put the root in the log, and the leaf if it changes.
 */
static __always_inline struct node *leaf_if_ready(struct klo_task *task, const struct place *place,
						  u64 number)
{
	struct node *node = place_object(place);

	if (node->is_branch) {
		if (unlikely(!node_is_ready(place, node)))
			return NULL;
		for (node = (struct node *)*word_for(node, number); node && node->is_branch;
		     node = (struct node *)*word_for(node, number))
			if (unlikely(!node_enter(task, place, node)))
				return NULL;
	}
	return likely(node && node_is_ready(place, node) &&
		      change_has_room(task, place, END_STORES)) ?
		       node :
		       NULL;
}

/* @place is a copy of *@whole that the compiler may keep in registers. */
static __always_inline int push(struct klo_task *task, const struct place *whole,
				const struct place place, u64 value, bool at_front)
{
	const struct node *root = place_object(&place);
	const u64 head = root->head - at_front, last = head + root->length;
	const u64 number = at_front ? head : last;
	struct node *leaf;
	int err;

	if (unlikely((last >> root->shift) - (head >> root->shift) >= root->size ||
		     !(leaf = leaf_if_ready(task, &place, number))))
		return push_slowly(task, whole, value, at_front);
	err = change_admit(task, &place, root->value_kind, value);
	if (likely(!err))
		put_at_end(task, &place, leaf, number, value, at_front);
	return err;
}

/* Only a pop that may leave a leaf empty, or a small deque sparse, has more to do than its stores. */
static __always_inline int pop(struct klo_task *task, const struct place *whole,
			       const struct place place, u64 *value, bool at_front)
{
	const struct node *root = place_object(&place);
	const u64 number = at_front ? root->head : root->head + root->length - 1;
	struct node *leaf;

	if (unlikely(root->is_branch ? root->length <= DEQUE_SIZE / SPARSE_RATIO ||
					       !((number + at_front) % DEQUE_SIZE) :
				       !root->length || is_sparse(root)) ||
	    unlikely(!(leaf = leaf_if_ready(task, &place, number))))
		return pop_slowly(task, whole, value, at_front);
	take_at_end(task, &place, leaf, number, value, at_front);
	return 0;
}

/* Each has a copy of its code for a queue under a shared cell. */
static int deque_push(struct klo_task *task, const struct place *place, u64 value, bool at_front)
{
	if (place->mode == PLACE_HELD_SHARED && !at_front)
		return push(task, place, place_held_shared(place), value, false);
	return push(task, place, *place, value, at_front);
}

static int deque_pop(struct klo_task *task, const struct place *place, u64 *value, bool at_front)
{
	if (place->mode == PLACE_HELD_SHARED && at_front)
		return pop(task, place, place_held_shared(place), value, true);
	return pop(task, place, *place, value, at_front);
}

const struct container_ops deque_ops = {
	.create = deque_create,
	.find = deque_find,
	.peek = deque_peek,
	.locate = deque_locate,
	.insert = deque_insert,
	.open = deque_open,
	.push = deque_push,
	.pop = deque_pop,
};
