/* SPDX-License-Identifier: MIT */
/*
 * Which cells are fought over. Only a task that had to wait notes anything, in its own slot, so
 * neither a free cell nor a holder pays for it.
 */
#ifndef KLO_SYNC_CONTENTION_H
#define KLO_SYNC_CONTENTION_H

#include <linux/klosure.h>

#include "base/base.h"

#define CONTENDED_PER_TASK 8
#define CONTENDED_PER_RUN 64

/* Times are in nanoseconds. @cell holds no share, and is NULL in an unused entry. */
struct contention {
	const struct klo_cell *cell;
	u64 waits;
	u64 waited;
	u64 longest_wait;
	u64 longest_hold; /* the longest that a waiter saw it stay held */
};

/* Adds to the cell's entry in @table. A new cell takes the place of the one that has cost least. */
void contention_add(struct contention *table, size_t size, const struct contention *more);

#endif
