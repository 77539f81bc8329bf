/* SPDX-License-Identifier: MIT */
/* A run as of one moment: its names, and what each cell and channel held. Private to user/save. */
#ifndef KLO_SAVE_SNAPSHOT_H
#define KLO_SAVE_SNAPSHOT_H

#include "heap/ops.h"
#include "heap/safepoint.h"
#include "run/names.h"
#include "save/attempt.h"
#include "save/numbering.h"
#include "sync/channel.h"

/* A cell's value, or a channel's messages, as a range of snapshot.slots. */
struct content {
	u32 first;
	u32 count;
	struct channel_view view;
};

struct snapshot {
	struct attempt *attempt;
	struct name_entry *names; /* from malloc() */
	size_t name_count;

	struct numbering references;  /* the cells, channels and broadcasts that have been found */
	VEC(struct content) contents; /* by their numbers */
	VEC(u64) slots;

	VEC(void *) shares; /* all that it holds, which are roots through @roots */
	struct root_frame roots;
	VEC(struct klo_cell *) cells; /* in the order in which they are locked */
	struct numbering searched;    /* values in which every reference has been found */
	VEC(void *) unsearched;
	struct visitor visitor;
	u32 read; /* references below this number may be frozen */
	u64 steps;
};

/* @snapshot starts as zeros. Nothing is locked once this returns. */
void snapshot_take(struct snapshot *snapshot, struct attempt *attempt);

/* Also after a jump out of snapshot_take(), or if that was never called. */
void snapshot_release(struct snapshot *snapshot);

/* Of a reference that the snapshot's names lead to. */
static inline const struct content *snapshot_content(const struct snapshot *snapshot,
						     const void *reference)
{
	return &snapshot->contents.items[numbering_find(&snapshot->references, reference)];
}

#endif
