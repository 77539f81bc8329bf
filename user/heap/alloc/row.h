/* SPDX-License-Identifier: MIT */
/*
 * The zones' rows of bits. Private to user/heap.
 *
 * A search passes over zones that an earlier one found barren, so its time does not grow with the
 * heap. The searcher sets a zone's barren bit and looks again; the other side changes the row and
 * then clears that bit; all in one total order. A death between either's steps can hide a hint until
 * the next sweep, or a free unit until span_repair().
 */
#ifndef KLO_HEAP_ALLOC_ROW_H
#define KLO_HEAP_ALLOC_ROW_H

#include "heap/layout.h"

static inline u64 *row_word(const struct heap *heap, u32 row, u32 unit)
{
	return &heap->zones[unit / ZONE_UNITS].rows[row][unit / 64 % ZONE_WORDS];
}

static inline u64 *barren_word(const struct heap *heap, u32 row, u32 zone)
{
	return &heap->zones[zone - zone % 64].barren[row];
}

/* Has searches look at @unit's zone again. */
static inline void row_reopen(const struct heap *heap, u32 row, u32 unit)
{
	u64 *word = barren_word(heap, row, unit / ZONE_UNITS);
	u64 bit = BIT(unit / ZONE_UNITS % 64);

	if (__atomic_load_n(word, SEQ_CST) & bit)
		fetch_and(word, ~bit, SEQ_CST);
}

static inline bool row_test(const struct heap *heap, u32 row, u32 unit)
{
	return __atomic_load_n(row_word(heap, row, unit), SEQ_CST) & BIT(unit % 64);
}

/* The hints are fully ordered: one side changes a page and sets, the other clears and looks. */
static inline void row_set(const struct heap *heap, u32 row, u32 unit)
{
	if (!row_test(heap, row, unit))
		fetch_or(row_word(heap, row, unit), BIT(unit % 64), SEQ_CST);
	row_reopen(heap, row, unit);
}

static inline bool row_clear(const struct heap *heap, u32 row, u32 unit)
{
	return fetch_and(row_word(heap, row, unit), ~BIT(unit % 64), SEQ_CST) & BIT(unit % 64);
}

/* The bits of [@unit, @end) that lie in @unit's word. */
static inline u64 row_mask(u32 unit, u32 end)
{
	return UINT64_MAX >> (64 - min(end - unit, 64 - unit % 64)) << unit % 64;
}

/* Gives the units in [@first, @end) the bit @value. */
void row_fill(const struct heap *heap, u32 row, bool value, u32 first, u32 end);

/* The first unit in [@from, @limit) whose bit in @row is @value, or else @limit. */
u32 row_find(const struct heap *heap, u32 row, bool value, u32 from, u32 limit);

/* The same but for barren zones. It seeks a hint, or in ROW_USED a free unit. */
u32 row_search(const struct heap *heap, u32 row, u32 from, u32 limit);

/* The set bits below the frontier. */
s32 row_count(const struct heap *heap, u32 row);

#endif
