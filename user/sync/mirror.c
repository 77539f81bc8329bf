// SPDX-License-Identifier: MIT
#include "sync/mirror.h"

#include "sync/cell.h"

void mirror_close(struct klo_cell *cell)
{
	struct mirrored_cell *whole = mirrored(cell);

	store_relaxed(&whole->mirror.state, KLO_CELL_LOCKED);
	cell_advance(&whole->mirror);
	fence(SEQ_CST); /* as in cell_store_in_map() */
	store_relaxed(&whole->detour, 0);
}

/* The detour comes first, since that is what tells a later holder to close the mirror. */
void mirror_open(struct klo_cell *cell)
{
	struct mirrored_cell *whole = mirrored(cell);

	if (whole->mirror.state == KLO_CELL_UNLOCKED)
		return;
	/* Pairs with cell_or_mirror(). */
	store_release(&whole->detour, offsetof(struct mirrored_cell, mirror));
	store_relaxed(&whole->mirror.value, cell->value);
	klo__cell_open(&whole->mirror); /* pairs with read_begin() */
}
