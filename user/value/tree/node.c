// SPDX-License-Identifier: MIT
#include "value/tree/node.h"

#include <string.h>

#include "heap/alloc.h"

static size_t node_bytes(const struct node *node)
{
	return sizeof(*node) + (size_t)node->size * node->stride * sizeof(u64);
}

static struct node *node_init(struct node *node, const struct node *shape)
{
	if (likely(node)) {
		*node = *shape;
		memset(node->words, 0, node_bytes(shape) - sizeof(*node));
	}
	return node;
}

struct node *node_new(struct klo_task *task, const struct klo_type *type, const struct node *shape)
{
	return node_init(object_new(task, type, 0, node_bytes(shape)), shape);
}

/* The block may be stale, so its header is believed only as far as the block reaches. */
static void node_trace(struct visitor *visitor, const struct klo_type *type, void *object,
		       size_t bytes)
{
	struct node *node = object;
	union node_state state;
	u64 words, stride;

	(void)type;
	if (bytes < sizeof(*node))
		return;
	state.word = load_relaxed(&node->state.word);
	stride = max(load_relaxed(&node->stride), (u8)1);
	words = min(node->size * stride, (bytes - sizeof(*node)) / sizeof(u64));
	for (u32 bits = state.counted; bits; bits &= bits - 1) {
		for (u64 at = __builtin_ctz(bits); at < words; at += stride)
			visit_slot(visitor, &node->words[at]);
	}
}

static void prefetch_member(struct visitor *visitor, void *object)
{
	(void)visitor;
	__builtin_prefetch(object_header(object), 1);
}

static void retain_member(struct visitor *visitor, void *object)
{
	(void)visitor;
	object_retain(object);
}

/* An atomic change to a count waits for its cache line, so a copy or a drop asks for all first. */
static void prefetch_members(struct klo_task *task, void *node)
{
	(void)task;
	node_trace(&(struct visitor){ .visit = prefetch_member }, NULL, node, node_bytes(node));
}

static void *node_copy(struct klo_task *task, void *object)
{
	const size_t bytes = node_bytes(object);
	struct node *copy = object_new(task, object_type(task, object), 0, bytes);

	if (unlikely(!copy))
		return NULL;
	memcpy(copy, object, bytes);
	prefetch_members(task, copy);
	node_trace(&(struct visitor){ .visit = retain_member }, NULL, copy, bytes);
	return copy;
}

const struct object_ops node_ops = { .trace = node_trace,
				     .copy = node_copy,
				     .drop = prefetch_members };

struct node *node_unique_slow(struct klo_task *task, u64 *slot, void *owner, enum place_mode mode)
{
	return place_unique(task, &(struct place){ slot, owner, mode });
}

struct node *node_try_unique(struct klo_task *task, const struct place *place)
{
	struct node *node = node_unique(task, place);

	if (unlikely(!node))
		task_error_clear(task);
	return node;
}

static struct node *rebuild_node(struct klo_task *task, const struct rebuild *rebuild,
				 const struct node *shape)
{
	const struct klo_type *type = object_type(task, rebuild->old[0]);

	if (!rebuild->is_optional)
		return node_new(task, type, shape);
	return node_init(heap_try_alloc(task, node_bytes(shape), HEADER_WORD(type->id, 0, 1)),
			 shape);
}

/* A touch of each new node, and a change to the state of each old and each fresh one. */
#define HANDOVER_ENTRIES 7

int rebuild_prepare(struct klo_task *task, const struct place *place, struct rebuild *rebuild,
		    u32 count, const struct node *shape, const struct node *parent_shape)
{
	struct node *first = NULL, *second = NULL;
	ROOT_GUARD(task, first);
	ROOT_GUARD(task, second);

	if (change_reserve(task, place, HANDOVER_ENTRIES + REBUILD_STORES) ||
	    !(first = rebuild_node(task, rebuild, shape)) ||
	    (count > 1 && !(second = rebuild_node(task, rebuild, shape))) ||
	    (parent_shape && !(rebuild->parent = rebuild_node(task, rebuild, parent_shape)))) {
		object_release(task, first);
		object_release(task, second);
		if (rebuild->is_optional)
			task_error_clear(task);
		return -ENOMEM;
	}
	rebuild->fresh[0] = first;
	rebuild->fresh[1] = second;
	return 0;
}

/* The log names every node on the way to a change; see sync/rollback.c. */
static void enlist(struct klo_task *task, const struct place *place, struct node *node)
{
	if (!node)
		return;
	change_mark(place, node);
	if (place_is_held(place))
		undo_push(task, UNDO_TOUCH, node, NULL, 0);
}

static u64 vacated_state(const struct node *node)
{
	return (union node_state){ .used = node->state.used }.word;
}

void rebuild_vacate(struct klo_task *task, const struct place *place, const struct rebuild *rebuild)
{
	enlist(task, place, rebuild->fresh[0]);
	enlist(task, place, rebuild->fresh[1]);
	enlist(task, place, rebuild->parent);
	for (u32 i = 0; i < ARRAY_SIZE(rebuild->old) && rebuild->old[i]; i++) {
		struct node *old = rebuild->old[i];

		gc_record_members(task, old);
		if (place_is_held(place))
			undo_push(task, UNDO_MOVE, old, &old->state.word, old->state.word);
		store_relaxed(&old->state.word, vacated_state(old));
	}
}

/* An undo takes these entries first, so a fresh node is vacated before its link releases it. */
void rebuild_end(struct klo_task *task, const struct place *place, const struct rebuild *rebuild)
{
	for (u32 i = 0; i < ARRAY_SIZE(rebuild->fresh) && place_is_held(place); i++) {
		struct node *fresh = rebuild->fresh[i];

		if (fresh)
			undo_push(task, UNDO_MOVE, fresh, &fresh->state.word, vacated_state(fresh));
	}
}

void rebuild_replace(struct klo_task *task, const struct place *place,
		     const struct rebuild *rebuild)
{
	struct node *top = rebuild->parent ?: rebuild->fresh[0];

	top->length = ((const struct node *)place_object(place))->length;
	rebuild_vacate(task, place, rebuild);
	change_pointer(task, place, place->owner, place->slot, (u64)top);
	rebuild_end(task, place, rebuild);
}
