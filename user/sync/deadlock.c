// SPDX-License-Identifier: MIT
/*
 * Finding a cycle of waits, with no lock. A task's held cells do not change during one wait, so a
 * cycle is real if the same waits make it up on a second look.
 *
 * Each sleeper looks for itself. The victim is the last to have come of those who took a cell out
 * of order; every cycle has one, and all who look agree on it.
 */
#include "sync/wait.h"

/* The live task that holds the cell which @waiter sleeps on, or NULL. */
static const struct klo_task *blocker_of(const struct heap *heap, const struct klo_task *waiter)
{
	/* Pairs with show_wait(), which also covers the holder fields of what that task holds. */
	const struct klo_cell *cell = load_acquire(&sync_of(waiter)->waiting_for);
	const struct klo_task *holder;
	u16 name;

	if (!cell)
		return NULL;
	/* If the wait has just ended the cell may be gone, and this may be anything. */
	name = load_acquire(&cell->holder) & ~CELL_LENT;
	holder = name <= heap_slot_limit(heap) ? holder_task(heap, name) : NULL;
	return holder && !task_id_dead(heap, task_id_of(holder)) ? holder : NULL;
}

static bool came_later(const struct klo_task *other, const struct klo_task *task)
{
	/* Pairs with show_wait(). */
	const u64 theirs = load_acquire(&sync_of(other)->waiting_since);
	const u64 ours = sync_of(task)->waiting_since;

	return theirs > ours || (theirs == ours && other > task);
}

struct link {
	const struct klo_task *task;
	u32 wait_number;
};

/* The acquires here and above pair with show_wait(). */
static struct link link_to(const struct klo_task *task)
{
	return (struct link){ task, load_acquire(&sync_of(task)->wait_number) };
}

bool deadlock_victim(const struct klo_task *task)
{
	const struct heap *heap = task->heap;
	const u32 longest = heap_slot_limit(heap);
	struct link cycle[longest];
	const struct klo_task *next = task;
	u32 length = 0;

	do {
		if (!next || length == longest)
			return false;
		cycle[length++] = link_to(next);
		next = blocker_of(heap, next);
	} while (next != task);

	for (u32 i = 0; i < length; i++)
		if (blocker_of(heap, cycle[i].task) != cycle[(i + 1) % length].task ||
		    came_later(cycle[i].task, task))
			return false;
	for (u32 i = 0; i < length; i++)
		if (link_to(cycle[i].task).wait_number != cycle[i].wait_number)
			return false;
	return true;
}
