/* SPDX-License-Identifier: MIT */
/* Opening the mirror of a cell that holds a map of ints, as a reader beside a writer would. */
#ifndef KLO_SELFTESTS_API_MIRROR_H
#define KLO_SELFTESTS_API_MIRROR_H

#include "api/host.h"
#include "sync/mirror.h"

static inline bool mirror_is_open(struct klo_value cell)
{
	return cell_or_mirror(klo__cell_of(cell)) != klo__cell_of(cell);
}

/* The map has @key. The first change may have to copy its path, and so be no sole store. */
static inline void open_mirror(struct klo_value cell, struct klo_value key)
{
	mirror_want(klo__cell_of(cell));
	for (int i = 0; i <= MIRROR_PERIOD; i++)
		must(klo_add(task, &cell, key, 0, NULL));
	must(mirror_is_open(cell) - 1);
}

#endif
