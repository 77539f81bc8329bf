/* SPDX-License-Identifier: MIT */
/*
 * A map's mirror. selftests/model/mirror.pml is a model of it.
 *
 * Replacing one scalar in a map needs no reader to start again: either value was committed. Yet the
 * lock takes the cell's cache line from every reader. So a map's cell has a stand-in on a line of its
 * own, with the same value, which such stores leave alone. While that is open, a lookup reads it by
 * the rules of read.h in place of the cell. It may load one scalar that way, and takes no share.
 *
 * Only the cell's holder opens or closes the mirror. Any other change closes it first, by the steps
 * that would turn readers from a cell: it locks the mirror, and advances the mirror's version. Then it
 * stops sending readers there. If it is killed before that, they find the mirror locked and turn back.
 */
#ifndef KLO_SYNC_MIRROR_H
#define KLO_SYNC_MIRROR_H

#include "heap/mirrored_cell.h"

/* A sole store opens it only at a multiple of this version, in case other changes keep closing it. */
#define MIRROR_PERIOD 32

static inline struct mirrored_cell *mirrored(struct klo_cell *cell)
{
	return (struct mirrored_cell *)cell;
}

/*
 * Does this cell, which is not embedded, hold a map? Loading its kind would fetch the line that the
 * mirror is there to spare. But any other cell is aligned to 16 bytes, and a map's follows its header
 * at the start of a line.
 */
static inline bool cell_has_mirror(const struct klo_cell *cell)
{
	return (uintptr_t)cell % 16;
}

/* What a lookup of a scalar is to read, in a cell that has a mirror. */
static inline struct klo_cell *cell_or_mirror(struct klo_cell *cell)
{
	/* Pairs with mirror_open(). */
	return (struct klo_cell *)((char *)cell + load_acquire(&mirrored(cell)->detour));
}

/* By a reader that a writer has made start again. A map that nobody reads meanwhile pays nothing. */
static inline void mirror_want(struct klo_cell *cell)
{
	if (cell->kind == KLO_KIND_MAP && !load_relaxed(&mirrored(cell)->is_wanted))
		store_relaxed(&mirrored(cell)->is_wanted, true);
}

/* By a holder, before it changes anything, if there is a detour. */
void mirror_close(struct klo_cell *cell);

/* By a holder that is in no block, if the mirror is wanted. */
void mirror_open(struct klo_cell *cell);

#endif
