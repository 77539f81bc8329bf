// SPDX-License-Identifier: MIT
#include "heap/alloc/row.h"

/* This hands the units' contents and backed bits to their next owner. */
void row_fill(const struct heap *heap, u32 row, bool value, u32 first, u32 end)
{
	for (u32 unit = first; unit < end; unit = (unit | 63) + 1) {
		if (value)
			fetch_or(row_word(heap, row, unit), row_mask(unit, end), SEQ_CST);
		else
			fetch_and(row_word(heap, row, unit), ~row_mask(unit, end), SEQ_CST);
		row_reopen(heap, row, unit);
	}
}

u32 row_find(const struct heap *heap, u32 row, bool value, u32 from, u32 limit)
{
	u64 flip = value ? 0 : UINT64_MAX;

	for (u32 unit = from; unit < limit; unit = (unit | 63) + 1) {
		u64 bits =
			(__atomic_load_n(row_word(heap, row, unit), SEQ_CST) ^ flip) >> unit % 64;

		if (bits)
			return min(unit + (u32)__builtin_ctzll(bits), limit);
	}
	return limit;
}

/* Within one zone. Only a search of all of it can find it barren. */
static u32 search_zone(const struct heap *heap, u32 row, u32 from, u32 end)
{
	u32 found = row_find(heap, row, row != ROW_USED, from, end);
	u32 zone = from / ZONE_UNITS;

	if (found < end || end - from < ZONE_UNITS)
		return found;
	fetch_or(barren_word(heap, row, zone), BIT(zone % 64), SEQ_CST); /* see row_reopen() */
	found = row_find(heap, row, row != ROW_USED, from, end);
	if (found < end)
		row_reopen(heap, row, found);
	return found;
}

u32 row_search(const struct heap *heap, u32 row, u32 from, u32 limit)
{
	while (from < limit) {
		u32 zone = from / ZONE_UNITS;
		u64 open = ~__atomic_load_n(barren_word(heap, row, zone), SEQ_CST) >> zone % 64;
		u32 end = min((zone + 1) * ZONE_UNITS, limit);

		if (!(open & 1)) {
			from = (open ? zone + __builtin_ctzll(open) : (zone | 63) + 1) * ZONE_UNITS;
			continue;
		}
		from = search_zone(heap, row, from, end);
		if (from < end)
			return from;
	}
	return limit;
}

s32 row_count(const struct heap *heap, u32 row)
{
	s32 count = 0;

	for (u32 unit = 0; unit < heap_frontier(heap); unit += 64)
		count += __builtin_popcountll(load_relaxed(row_word(heap, row, unit)));
	return count;
}
