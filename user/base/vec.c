// SPDX-License-Identifier: MIT
#include "base/vec.h"

#include <string.h>

void *vec_grow(struct arena *arena, void *items, u32 *capacity, size_t item_size)
{
	u32 old = *capacity;
	void *grown;

	if (old > UINT32_MAX / 2)
		longjmp(*arena->exhausted, 1);
	grown = arena_alloc(arena, (old ? 2 * old : 4) * item_size);
	if (old)
		memcpy(grown, items, old * item_size);
	*capacity = old ? 2 * old : 4;
	return grown;
}
