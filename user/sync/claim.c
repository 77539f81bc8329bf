// SPDX-License-Identifier: MIT
#include "sync/claim.h"

#include "heap/share.h"
#include "sync/wait.h"

/* A claim's state has these bits, and above them counts the slot's claims. */
#define CLAIM_OPEN 1UL
#define CLAIM_PAID 2UL
#define CLAIM_BITS (CLAIM_OPEN | CLAIM_PAID)

/* Returns the state that it replaced. The swap pairs with that of pay(). */
static u64 claim_close(struct claim *claim)
{
	return exchange(&claim->state, (load_relaxed(&claim->state) | CLAIM_BITS) + 1, ACQ_REL);
}

void claim_reset(struct klo_task *task)
{
	claim_close(&sync_of(task)->claim);
}

void claim_begin(struct klo_task *task, const void *source, u64 stamp, void *object)
{
	struct claim *claim = &sync_of(task)->claim;

	/* Whoever sees one of these in pay() also sees that the last claim was closed. */
	store_release(&claim->source, source);
	store_release(&claim->stamp, stamp);
	store_release(&claim->object, object);
	/* Either the writer's search finds this, or the caller's next look finds the writer. */
	exchange(&claim->state, load_relaxed(&claim->state) | CLAIM_OPEN, SEQ_CST);
}

/* A share is counted before the claim closes, so the object is never left with neither. */
void claim_end(struct klo_task *task, bool is_still_held)
{
	struct claim *claim = &sync_of(task)->claim;
	void *object = load_relaxed(&claim->object);

	/* Either a writer's test of uniqueness sees this, or the caller's next look sees its lock. */
	if (is_still_held && likely(object_count(object) < 0))
		fetch_sub(&object_header(object)->count, 1, SEQ_CST);
	else if (is_still_held)
		object_retain(object);
	if (unlikely(claim_close(claim) & CLAIM_PAID))
		object_release(task, object);
}

/* A dead task's claim may have outlived its source, whose address is another's by now. */
static bool can_claim(const struct heap *heap, const struct klo_task *reader)
{
	return !task_id_dead(heap, task_id_of(reader)) &&
	       load_acquire(&reader->state) == TASK_RUNNING; /* pairs with heap_task_init() */
}

static void pay(struct klo_task *task, struct klo_task *reader, const void *source, u64 first,
		u64 last)
{
	struct claim *claim = &sync_of(reader)->claim;
	u64 state = __atomic_load_n(&claim->state, SEQ_CST); /* pairs with claim_begin() */
	void *object;

	if (likely((state & CLAIM_BITS) != CLAIM_OPEN) || !can_claim(task->heap, reader))
		return;
	object = load_acquire(&claim->object);
	if (load_acquire(&claim->source) != source ||
	    load_acquire(&claim->stamp) - first > last - first ||
	    load_acquire(&claim->state) != state)
		return;
	object_retain(object);
	if (!try_cmpxchg(&claim->state, &state, state | CLAIM_PAID, ACQ_REL))
		object_release(task, object);
}

void claims_settle(struct klo_task *task, const void *source, u64 first, u64 last)
{
	for (u32 slot = 0; slot < heap_slot_limit(task->heap); slot++)
		pay(task, heap_task(task->heap, slot), source, first, last);
}
