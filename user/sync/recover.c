// SPDX-License-Identifier: MIT
/*
 * Recovery of one dead task. selftests/model/cell.pml is a model of it.
 *
 * A task logs a store only while the cell's holder field names it. So a cell with no holder field
 * is consistent, and the only question is whether a live task holds it. The probe answers that: a
 * live holder is announced, or has withdrawn since, and then has cleared the probe bit.
 *
 * An unlock has no fence, so its look at the probe bit may in effect be made as early as the lock.
 * Only the task that holds the cell when the bit is set can miss it, and the probe waits that one out.
 */
#include "sync/log.h"
#include "sync/mail.h"
#include "sync/read.h"
#include "sync/recover.h"
#include "sync/wait.h"

/*
 * A holder is announced, then perhaps shown by the holder field alone, and then announced again. It
 * can slip past one search as it joins a block and one as it leaves, and has unlocked by the third.
 */
#define PROBE_SEARCHES 3

/* Only a recovery withdraws such an announcement, so the slot then stays the dead task's. */
static bool died_announcing(const struct heap *heap, const struct klo_task *other,
			    const struct klo_cell *cell)
{
	const struct klo_task_id id = task_id_of(other);

	return task_id_dead(heap, id) && task_announces(other, cell) &&
	       task_id_of(other).generation == id.generation;
}

static bool seems_abandoned(const struct heap *heap, const struct klo_cell *cell,
			    const bool *was_dead)
{
	/* These pair with the lock's release half, and with the release of a joined cell's holder. */
	if (load_acquire(&cell->state) == KLO_CELL_UNLOCKED || load_acquire(&cell->holder))
		return false;
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++)
		if (!was_dead[slot] && task_announces(heap_task(heap, slot), cell))
			return false;
	return true;
}

/* Says whether the dead alone can be holding the cell. If not, that may be for the moment only. */
static bool probe(struct klo_task *task, struct klo_cell *cell)
{
	const struct heap *heap = task->heap;
	const u32 known = heap_slot_limit(heap);
	bool was_dead[KLO_MAX_TASKS] = { false };

	/* One that dies later may have let go of the cell, and not yet of the probe bit. */
	for (u32 slot = 0; slot < known; slot++)
		was_dead[slot] = died_announcing(heap, heap_task(heap, slot), cell);
	fetch_or(&cell->waiters, CELL_PROBE, SEQ_CST);
	fence(SEQ_CST); /* pairs with the swap of each later lock */
	for (int search = 0; search < PROBE_SEARCHES; search++)
		if (!seems_abandoned(heap, cell, was_dead))
			return false;
	return load_relaxed(&cell->waiters) & CELL_PROBE;
}

static void unlock_for_the_dead(struct klo_task *task, struct klo_cell *cell)
{
	store_relaxed(&cell->holder, 0);
	klo__cell_open(cell);
	fetch_and(&cell->waiters, ~CELL_PROBE, SEQ_CST); /* pairs with prepare_sleep() */
	backend_wake(task_backend(task), &cell->state, BACKEND_WAKE_ALL);
	sync_count(task, cells_unlocked);
}

/* Returns whether @dead certainly does not hold the cell any more. */
static bool recover_cell(struct klo_task *task, struct klo_task *dead, struct klo_cell *cell)
{
	const struct klo_task *holder;

	if (!cell)
		return true;
	holder = holder_task(task->heap, load_relaxed(&cell->holder));
	if (holder != dead && (holder || load_relaxed(&cell->state) == KLO_CELL_UNLOCKED))
		return true;
	if (holder != dead && !probe(task, cell))
		return load_relaxed(&cell->state) == KLO_CELL_UNLOCKED ||
		       load_relaxed(&cell->holder);
	unlock_for_the_dead(task, cell);
	return true;
}

static bool recover_announced(struct klo_task *task, struct klo_task *dead,
			      struct klo_cell **announcement)
{
	if (!recover_cell(task, dead, load_relaxed(announcement)))
		return false;
	klo__cell_withdraw(announcement);
	return true;
}

/* Every cell is tried, so that one which must wait holds up no other. */
static bool recover_cells(struct klo_task *task, struct klo_task *dead)
{
	struct sync_task *remains = sync_of(dead);
	bool all = true;

	for (unsigned int i = 0; i < BLOCK_NAMED_CELLS; i++)
		all &= recover_announced(task, dead, &remains->named[i]);
	all &= recover_announced(task, dead, &remains->announced);
	for (size_t i = 0; i < remains->joined_count; i++)
		all &= recover_cell(task, dead, remains->joined[i]);
	return all;
}

bool sync_task_awaits_undo(const struct klo_task *dead)
{
	const struct undo_entry *top = load_relaxed(&sync_of(dead)->undo_top);

	return top && entry_form(top - 1) != UNDO_BOTTOM;
}

int sync_task_recover(struct klo_task *task, struct klo_task *dead)
{
	struct sync_task *remains = sync_of(dead);

	if (log_shorten(task, remains))
		return -EINPROGRESS;
	if (log_recover(task, remains))
		sync_count(task, blocks_undone);
	mail_recover(task, remains);
	store_relaxed(&remains->waiting_for, NULL);
	read_end(dead);
	if (!recover_cells(task, dead))
		return -EAGAIN;
	barrier();
	remains->joined_count = 0;
	barrier();
	remains->joined = remains->first_joined;
	return 0;
}
