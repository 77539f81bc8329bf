/* SPDX-License-Identifier: MIT */
/* Klosure: closures and their captured state, shared between processes. */
#ifndef KLOSURE_H
#define KLOSURE_H

#include <linux/klosure.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A cell's uncontended path, which the library shares with its callers. These four are not for
 * direct use. @announcement is a word in the task's slot, from which a survivor learns what a dead
 * task may have held: it names the cell from before the lock until after the unlock.
 */

/* On failure the cell is still announced. */
static inline bool klo__cell_try(struct klo_cell **announcement, struct klo_cell *cell)
{
	__u8 unlocked = KLO_CELL_UNLOCKED;

	/* The acquire half pairs with the last unlock; the release half publishes the announcement. */
	__atomic_store_n(announcement, cell, __ATOMIC_RELAXED);
	return __atomic_compare_exchange_n(&cell->state, &unlocked, KLO_CELL_LOCKED, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

static inline void klo__cell_open(struct klo_cell *cell)
{
	__atomic_store_n(&cell->state, KLO_CELL_UNLOCKED, __ATOMIC_RELEASE);
}

/* The light side of the asymmetric barrier. Unless this is 0, the library has work to do. */
static inline __u32 klo__cell_waiters(const struct klo_cell *cell)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return __atomic_load_n(&cell->waiters, __ATOMIC_RELAXED);
}

/* Pairs with a recoverer's scan. */
static inline void klo__cell_withdraw(struct klo_cell **announcement)
{
	__atomic_store_n(announcement, NULL, __ATOMIC_RELEASE);
}

#ifdef __cplusplus
}
#endif

#endif
