/* SPDX-License-Identifier: MIT */
/* The layout of a cell that holds a map. sync/mirror.h says what its second cache line is for. */
#ifndef KLO_HEAP_MIRRORED_CELL_H
#define KLO_HEAP_MIRRORED_CELL_H

#include <linux/klosure.h>

#include "heap/object.h"

/**
 * struct mirrored_cell - with its header, a block of two cache lines
 * @cell: the cell itself, in the first line
 * @unused: the rest of that line
 * @header: has a count of 0, so that machine code which is led to @mirror finds it shared
 * @mirror: a stand-in, of which only the state, the value and the version are used
 * @detour: what a lookup adds to the cell's address: 0, or the offset of @mirror
 * @is_wanted: a writer has got in a reader's way
 */
struct mirrored_cell {
	struct klo_cell cell;
	u64 unused[2];
	struct object_header header;
	struct klo_cell mirror;
	u64 detour;
	u64 is_wanted;
};

static_assert(sizeof(struct object_header) + offsetof(struct mirrored_cell, header) == 64,
	      "a line");
static_assert(sizeof(struct object_header) + sizeof(struct mirrored_cell) == 128, "two lines");

/* Of a cell whose value is of @kind. */
static inline size_t cell_size(u8 kind)
{
	return kind == KLO_KIND_MAP ? sizeof(struct mirrored_cell) : sizeof(struct klo_cell);
}

#endif
