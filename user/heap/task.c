// SPDX-License-Identifier: MIT
/* The life of a task's slot, and of a process's entry. */
#include <string.h>

#include "base/debug.h"
#include "heap/attendant.h"
#include "heap/collect/collector.h"
#include "heap/alloc/poison.h"
#include "heap/collect/trace.h"

int heap_reserve_slot(struct heap *heap, u32 slot)
{
	u32 limit = heap_slot_limit(heap);
	int err;

	if (slot < limit)
		return 0;
	err = heap_back(heap, heap_task(heap, limit), (slot + 1 - limit) * heap->task_stride);
	if (!err)
		raise_to(&heap->header->slot_limit, slot + 1);
	return err;
}

struct klo_task *heap_task_init(struct heap *heap, struct klo_task_id id, u32 member)
{
	struct klo_task *task = heap_task(heap, id.slot);
	size_t first = offsetof(struct klo_task, roots);
	size_t stack = offsetof(struct klo_task, context.stack);
	size_t rest = offsetof(struct klo_task, context.sp);

	/* The state and the id are left for last, since others look at them. */
	memset((char *)task + first, 0, offsetof(struct klo_task, id) - first);
	memset(task->bins, 0, stack - offsetof(struct klo_task, bins));
	memset((char *)task + rest, 0, offsetof(struct klo_task, published.inline_roots) - rest);
	memset(task->context.stack_kinds, KLO_KIND_SENTINEL, sizeof(task->context.stack_kinds));
	task->marking = false;
	task->park_slowly = false;
	task->member = member;
	task->types = heap->types;
	task->heap = heap;
	task->seed = heap->header->identity.seed;
	task->error.message = task->error.buffer;
	task->stressed = debug_enabled("gc-stress");
	task->fail_at = debug_value("fail-alloc");
	task->unbinned = HAS_ASAN || task->stressed || task->fail_at;
	root_buffer_reset(task);
	raise_to(&heap->header->member_limit, member + 1);
	store_relaxed(&task->cancelled, false);
	store_relaxed(&task->poll, 0);
	store_relaxed(&task->signals, SIGNAL_GC | SIGNAL_FENCE);
	task->id = id;
	store_release(&task->state, TASK_PARKED); /* pairs with whoever scans the slots */
	return task;
}

static void free_slot(const struct heap *heap, struct klo_task *task)
{
	if (task->published.chunks || load_relaxed(&task->state) == TASK_DEAD)
		root_buffer_free(heap, task->id.slot);
	store_release(&task->state, TASK_FREE); /* pairs with the slot's next user */
}

void heap_task_exit(struct klo_task *task)
{
	attendant_dismiss(task);
	gc_stress_end(task);
	root_cache_flush(task);
	heap_drain(task);
	bins_flush(task);
	task_error_clear(task);
	free_slot(task->heap, task);
}

/* The swap pairs with whoever scans the slots. */
void heap_task_died(struct klo_task *dead)
{
	u8 state = load_relaxed(&dead->state);

	while (state != TASK_FREE && state != TASK_DEAD &&
	       !try_cmpxchg(&dead->state, &state, TASK_DEAD, RELEASE))
		;
}

static void note_leak(const struct heap *heap)
{
	store_relaxed(&heap->header->gc.has_leaked, true);
	store_relaxed(&heap->header->gc.death_pending, true);
}

/* Its bins and pending frees are not trusted, and so are garbage. */
int heap_task_recover(struct klo_task *task, struct klo_task *dead)
{
	const struct heap *heap = task->heap;

	if (dead->in_spans)
		store_release(&heap->header->spans.suspect, true); /* pairs with survey_damage() */
	note_leak(heap);
	page_recover(heap, dead);
	collector_recover(task, dead);
	free_slot(heap, dead);
	return 0;
}

void heap_member_end(struct klo_task *task, u32 member)
{
	struct heap *heap = task->heap;
	struct heap_member *entry = &heap->members[member];

	if (member == task->member)
		root_table_end(task, member);
	else if (load_relaxed(&entry->roots))
		note_leak(heap);
	store_relaxed(&entry->roots, NULL);
	store_relaxed(&entry->disable_depth, 0);
	gc_reconcile_depth(heap);
}
