/* SPDX-License-Identifier: MIT */
/*
 * The run's record of the members that have left it. A recoverer adds to it, and may neither wait nor
 * allocate, so it is a ring of words in the run's header and not a broadcast.
 */
#ifndef KLO_RUN_WAITING_DEPARTURES_H
#define KLO_RUN_WAITING_DEPARTURES_H

#include "sync/event.h"

/* Enough for every member to die at once. */
#define DEPARTURES_KEPT KLO_MAX_TASKS

/* Starts as zeros. */
struct departures {
	struct event event;
	u64 start; /* a hint: every position below it has been written */
	u64 ring[DEPARTURES_KEPT];
};

struct departure {
	u32 pid;
	bool killed;
};

/*
 * Records that the member in @slot has gone, unless *@position, which is that member's and starts as 0,
 * shows that an earlier call did. Only one task at a time may call this for one member.
 */
void departure_record(struct klo_task *task, struct departures *departures, u32 slot, u64 *position,
		      struct departure departure);

/* How many there have been. */
u64 departures_count(const struct departures *departures);

/*
 * Reads the one at *@position, which first moves past any that were overwritten. Returns false if
 * there is none yet.
 */
bool departure_read(const struct departures *departures, u64 *position,
		    struct departure *departure);

#endif
