/* SPDX-License-Identifier: MIT */
#ifndef KLO_BENCH_DESK_TAPE_H
#define KLO_BENCH_DESK_TAPE_H

#include "base/atomic.h"
#include "bench/desk/desk.h"
#include "bench/measure.h"

#define TAPE_STEP_BITS 5
#define TAPE_BUCKETS (64 << TAPE_STEP_BITS)

/* The gateway writes the first two, once, and the feed the rest. Times are in nanoseconds. */
struct tape {
	u64 began;
	int64_t first;
	bool is_ready;
	u64 last_report __cacheline_aligned;
	u64 longest_gap;
	u64 latencies[TAPE_BUCKETS]; /* counts, in 32 buckets for each doubling */
};

#endif
