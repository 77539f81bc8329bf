// SPDX-License-Identifier: MIT
/*
 * Where roots are kept, so that another process can read them. What a task publishes goes in its
 * slot and then in scratch chunks, which lie outside the cap, since a full heap needs them most.
 */
#include <string.h>

#include "heap/alloc.h"
#include "heap/safepoint.h"
#include "heap/collect/trace.h"

#define CHUNK_ROOTS (UNIT_SIZE / sizeof(void *) - 1)
#define TABLE_BYTES (4096 - sizeof(struct object_header))
#define TABLE_ROOTS ((TABLE_BYTES - sizeof(struct root_table)) / sizeof(struct root))
/* A task that frees more entries than it takes hands them to the others. */
#define CACHED_ROOTS_MAX 1024

struct root_chunk {
	struct root_chunk *next;
	void *roots[CHUNK_ROOTS];
};

void root_buffer_reset(struct klo_task *task)
{
	struct root_buffer *buffer = &task->published;

	if (buffer->floor)
		buffer->at = buffer->floor->at;
	else
		buffer->at = (struct root_cursor){ .next = buffer->inline_roots,
						   .end = buffer->inline_roots + INLINE_ROOTS };
}

static struct root_chunk *take_chunk(const struct klo_task *task)
{
	const struct heap *heap = task->heap;

	for (u32 i = 0; i < heap->header->scratch_chunks; i++) {
		struct root_chunk *chunk = (struct root_chunk *)heap->scratch + i;
		u16 *owner = &heap->header->scratch_owners[i];
		u16 nobody = 0;

		/* Pairs with root_buffer_free(). */
		if (load_relaxed(owner) || !try_cmpxchg(owner, &nobody, task->id.slot + 1, ACQUIRE))
			continue;
		if (!heap_back(heap, chunk, sizeof(*chunk))) {
			chunk->next = NULL;
			return chunk;
		}
		store_release(owner, 0);
		break;
	}
	return NULL;
}

void root_buffer_free(const struct heap *heap, u32 slot)
{
	for (u32 i = 0; i < heap->header->scratch_chunks; i++) {
		/* The release pairs with take_chunk(). */
		if (load_relaxed(&heap->header->scratch_owners[i]) == slot + 1)
			store_release(&heap->header->scratch_owners[i], 0);
	}
}

void roots_add_slow(struct klo_task *task, const void *object)
{
	struct root_buffer *buffer = &task->published;
	struct root_chunk **link = buffer->at.chunk ? &buffer->at.chunk->next : &buffer->chunks;

	if (!object || buffer->at.incomplete)
		return;
	if (!*link)
		*link = take_chunk(task);
	if (!*link) {
		buffer->at.incomplete = true;
		return;
	}
	buffer->at.chunk = *link;
	buffer->at.next = buffer->at.chunk->roots;
	buffer->at.end = buffer->at.next + CHUNK_ROOTS;
	*buffer->at.next++ = (void *)object;
}

static bool is_chunk_in_use(const struct heap *heap, const struct root_chunk *chunk)
{
	const u64 offset = (u64)chunk - (u64)heap->scratch, index = offset / sizeof(*chunk);

	return !(offset % sizeof(*chunk)) && index < heap->header->scratch_chunks &&
	       load_relaxed(&heap->header->scratch_owners[index]);
}

/* Bounded by each part's own size, since a pause that was ended leaves the owner running. */
static bool trace_published(struct visitor *visitor, const struct root_buffer *buffer)
{
	void *const *end = buffer->at.next;
	void *const *roots = buffer->inline_roots;
	const struct root_chunk *chunk = buffer->chunks;
	size_t size = INLINE_ROOTS;

	for (u32 n = 0; n <= SCRATCH_CHUNKS_MAX; n++) {
		bool is_last = end >= roots && end <= roots + size;

		for (size_t i = 0; i < (is_last ? (size_t)(end - roots) : size); i++)
			visit_object(visitor, roots[i]);
		if (is_last || !is_chunk_in_use(visitor->task->heap, chunk))
			break;
		roots = chunk->roots;
		size = CHUNK_ROOTS;
		chunk = chunk->next;
	}
	return !buffer->at.incomplete;
}

static void trace_context(struct visitor *visitor, const struct klo_context *context)
{
	u64 used = min(load_relaxed(&context->sp), KLO_CONTEXT_SLOTS + 0ULL);

	for (u64 i = 0; i < used; i++) {
		if (kind_is_counted(context->stack_kinds[i]))
			visit_object(visitor, (void *)context->stack[i]);
	}
}

bool trace_task_roots(struct visitor *visitor, const struct klo_task *task,
		      void (*pending)(struct visitor *visitor, u32 number))
{
	const bool complete = trace_published(visitor, &task->published);

	trace_context(visitor, &task->context);
	if (task->pending && !task->pending_forfeit)
		pending(visitor, task->pending);
	if (task->handed_over)
		pending(visitor, task->handed_over);
	return complete;
}

/* Returns false if a task could not publish all of its roots. */
bool trace_roots(struct visitor *visitor, void (*pending)(struct visitor *visitor, u32 number))
{
	const struct heap *heap = visitor->task->heap;
	bool complete = true;

	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		struct klo_task *task = heap_task(heap, slot);
		u8 state = load_acquire(&task->state); /* pairs with task_park() */

		if (state == TASK_FREE || !task->started)
			continue;
		if (heap->ops->trace_task)
			heap->ops->trace_task(visitor, task);
		if (state != TASK_DEAD)
			complete &= trace_task_roots(visitor, task, pending);
	}
	for (u32 member = 0; member < load_relaxed(&heap->header->member_limit); member++)
		visit_object(visitor, load_relaxed(&heap->members[member].roots));
	if (heap->ops->trace_run)
		heap->ops->trace_run(visitor);
	return complete;
}

/* An entry that changes meanwhile may pair a kind with another's slot, which the marker bears. */
void root_table_trace(struct visitor *visitor, const struct klo_type *type, void *object,
		      size_t bytes)
{
	struct root_table *table = object;

	(void)type;
	if (bytes < TABLE_BYTES)
		return;
	visit_object(visitor, table->older);
	for (size_t i = 0; i < TABLE_ROOTS; i++) {
		if (kind_is_counted(load_relaxed(&table->roots[i].kind)))
			visit_slot(visitor, &table->roots[i].slot);
	}
}

static bool refill_roots(struct klo_task *task, u8 kind, u64 slot)
{
	u64 value = kind_is_counted(kind) ? slot : 0;
	struct heap *heap = task->heap;
	struct heap_member *member = &heap->members[task->member];
	ROOT_GUARD(task, value);
	struct root_table *table;

	pthread_mutex_lock(&heap->lock);
	for (size_t i = 0; i < TABLE_ROOTS && heap->spare_roots; i++) {
		struct root *root = heap->spare_roots;

		heap->spare_roots = root->next_free;
		root->next_free = task->free_roots;
		task->free_roots = root;
		task->free_root_count++;
	}
	pthread_mutex_unlock(&heap->lock);
	if (task->free_roots)
		return true;

	table = heap_alloc_vital(task, TABLE_BYTES,
				 HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_ROOTS, 1));
	if (!table)
		return false;
	memset(table, 0, TABLE_BYTES);
	for (size_t i = 0; i + 1 < TABLE_ROOTS; i++)
		table->roots[i].next_free = &table->roots[i + 1];
	task->free_roots = table->roots;
	task->free_root_count = TABLE_ROOTS;
	pthread_mutex_lock(&heap->lock);
	table->older = member->roots;
	/* The table is whole before any walk of the roots can find it. */
	store_release(&member->roots, table);
	pthread_mutex_unlock(&heap->lock);
	return true;
}

struct root *root_new(struct klo_task *task, u8 kind, u64 slot)
{
	struct root *root;

	if (unlikely(!task->free_roots) && !refill_roots(task, kind, slot))
		return NULL;
	root = task->free_roots;
	task->free_roots = root->next_free;
	task->free_root_count--;
	root->type = NULL;
	root->kind = kind;
	root->slot = slot;
	root->generation++;
	return root;
}

void root_cache_flush(struct klo_task *task)
{
	struct root *last = task->free_roots;

	if (!last)
		return;
	while (last->next_free)
		last = last->next_free;
	pthread_mutex_lock(&task->heap->lock);
	last->next_free = task->heap->spare_roots;
	task->heap->spare_roots = task->free_roots;
	pthread_mutex_unlock(&task->heap->lock);
	task->free_roots = NULL;
	task->free_root_count = 0;
}

u64 root_take(struct klo_task *task, struct root *root)
{
	u64 slot = root->slot;

	if (kind_is_counted(root->kind))
		gc_barrier(task, (void *)slot);
	if (unlikely(task->free_root_count == CACHED_ROOTS_MAX))
		root_cache_flush(task);
	root->slot = 0;
	root->generation++;
	root->next_free = task->free_roots;
	task->free_roots = root;
	task->free_root_count++;
	return slot;
}

void root_table_end(struct klo_task *task, u32 member)
{
	task->free_roots = NULL;
	task->free_root_count = 0;
	task->heap->spare_roots = NULL;
	object_release(task, exchange(&task->heap->members[member].roots, NULL, RELAXED));
}
