/* SPDX-License-Identifier: MIT */
/*
 * Looking inside a run with no lock. What is read may be freed meanwhile, or damaged, so a pointer
 * from the run is followed only through the file, where a wild one is harmless, and what it gave is
 * kept only if the pointer still stood afterwards. Only types are trusted: opening checked them.
 * Private to user/run/stats.
 */
#ifndef KLO_RUN_STATS_SNAPSHOT_H
#define KLO_RUN_STATS_SNAPSHOT_H

#include <klosure.h>

#include "base/vec.h"
#include "run/layout.h"
#include "run/stats.h"

struct snapshot {
	struct klo_stats stats;
	struct arena arena;
	const struct klo_run *run;
	struct klo_task_stats *tasks_by_slot[KLO_MAX_TASKS];
	u64 held_by_member[KLO_MAX_TASKS];
};

/* Copies bytes from a word of the run on, or returns false. */
bool snapshot_peek(const struct snapshot *snapshot, const void *address, void *to, size_t size);

/* The type of an object that may be gone, if that is of @kind; else NULL. */
const struct klo_type *snapshot_type(const struct snapshot *snapshot, const void *object, u8 kind);

static inline const char *snapshot_text(struct snapshot *snapshot, const char *text)
{
	return arena_printf(&snapshot->arena, "%s", text);
}

static inline const char *snapshot_type_name(struct snapshot *snapshot, const struct klo_type *type)
{
	char name[TYPE_NAME_SIZE];

	heap_type_name(&snapshot->run->heap, type, name);
	return snapshot_text(snapshot, name);
}

/* tasks.c */
void snapshot_tasks(struct snapshot *snapshot);
void snapshot_locks(struct snapshot *snapshot);
/* Its type, or which of the runtime's locks it is; NULL if it is no cell any more. */
const char *snapshot_cell(struct snapshot *snapshot, const struct klo_cell *cell);

/* costs.c */
void snapshot_stalls(struct snapshot *snapshot, const struct stall_totals *totals);
void snapshot_contention(struct snapshot *snapshot);

/* copies.c */
void snapshot_copies(struct snapshot *snapshot);

/* names.c */
void snapshot_names(struct snapshot *snapshot);

/* channels.c; after the tasks and the names */
void snapshot_channels(struct snapshot *snapshot);

#endif
