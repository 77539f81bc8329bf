// SPDX-License-Identifier: MIT
/* The statistics of what has held tasks up: the runtime's stalls, and contended cells. */
#include <stdlib.h>
#include <string.h>

#include "run/stats/snapshot.h"

void snapshot_stalls(struct snapshot *snapshot, const struct stall_totals *totals)
{
	struct klo_stall_stats *stalls =
		arena_array(&snapshot->arena, struct klo_stall_stats, STALL_CAUSES);

	snapshot->stats.stalls = stalls;
	for (u32 cause = STALL_NONE + 1; cause < STALL_CAUSES; cause++)
		stalls[snapshot->stats.stall_count++] =
			(struct klo_stall_stats){ stall_cause_name(cause), totals[cause].count,
						  totals[cause].ns, totals[cause].longest };
}

static int costlier_first(const void *left, const void *right)
{
	const struct klo_contention_stats *a = left, *b = right;

	return (a->waited < b->waited) - (a->waited > b->waited);
}

/* A slot keeps its figures until its next task moves them to the run's table. */
void snapshot_contention(struct snapshot *snapshot)
{
	struct contention table[CONTENDED_PER_RUN];
	VEC(struct klo_contention_stats) cells = { 0 };

	memcpy(table, snapshot->run->shared->sync.contended, sizeof(table));
	for_each_slot(task, snapshot->run) {
		for (size_t i = 0; i < CONTENDED_PER_TASK; i++)
			contention_add(table, ARRAY_SIZE(table), &sync_of(task)->contended[i]);
	}
	for (const struct contention *entry = table; entry < table + ARRAY_SIZE(table); entry++) {
		const char *type = snapshot_cell(snapshot, entry->cell);

		if (type)
			vec_push(&snapshot->arena, &cells,
				 (struct klo_contention_stats){
					 (u64)entry->cell, type, entry->waits, entry->waited,
					 entry->longest_wait, entry->longest_hold });
	}
	if (cells.count)
		qsort(cells.items, cells.count, sizeof(*cells.items), costlier_first);
	snapshot->stats.contended = cells.items;
	snapshot->stats.contended_count = cells.count;
}
