/* SPDX-License-Identifier: MIT */
/* Numbers addresses from 0, in the order in which they are first met. Private to user/save. */
#ifndef KLO_SAVE_NUMBERING_H
#define KLO_SAVE_NUMBERING_H

#include "base/vec.h"

#define NOT_NUMBERED UINT32_MAX

/* A zeroed one is empty and valid. */
struct numbering {
	VEC(const void *) addresses; /* by number */
	u32 *table;		     /* open addressing; a number plus 1, or 0 */
	u8 table_bits;
};

/* The number of @address. If that is the count from before the call, it is new. */
u32 numbering_add(struct arena *arena, struct numbering *numbering, const void *address);
u32 numbering_find(const struct numbering *numbering, const void *address);

static inline bool numbering_is_new(struct arena *arena, struct numbering *numbering,
				    const void *address)
{
	const u32 count = numbering->addresses.count;

	return numbering_add(arena, numbering, address) == count;
}

#endif
