// SPDX-License-Identifier: MIT
#include "save/numbering.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15
#define FIRST_TABLE_BITS 4

/* The entry of @address, or the empty one that it would take. The table is at most half full. */
static u32 *find_entry(const struct numbering *numbering, const void *address)
{
	u64 at = (uintptr_t)address * GOLDEN_RATIO >> (64 - numbering->table_bits);

	while (numbering->table[at] &&
	       numbering->addresses.items[numbering->table[at] - 1] != address)
		at = (at + 1) & (BIT(numbering->table_bits) - 1);
	return &numbering->table[at];
}

static void grow(struct arena *arena, struct numbering *numbering)
{
	const u8 bits = numbering->table ? numbering->table_bits + 1 : FIRST_TABLE_BITS;

	numbering->table = arena_array(arena, u32, BIT(bits));
	numbering->table_bits = bits;
	for (u32 i = 0; i < numbering->addresses.count; i++)
		*find_entry(numbering, numbering->addresses.items[i]) = i + 1;
}

u32 numbering_add(struct arena *arena, struct numbering *numbering, const void *address)
{
	u32 *entry;

	if (numbering->addresses.count >= BIT(numbering->table_bits) / 2)
		grow(arena, numbering);
	entry = find_entry(numbering, address);
	if (!*entry) {
		vec_push(arena, &numbering->addresses, address);
		*entry = numbering->addresses.count;
	}
	return *entry - 1;
}

u32 numbering_find(const struct numbering *numbering, const void *address)
{
	return numbering->table ? *find_entry(numbering, address) - 1 : NOT_NUMBERED;
}
