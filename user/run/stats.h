/* SPDX-License-Identifier: MIT */
/* A look inside a run, which takes no lock and pauses nobody. */
#ifndef KLO_RUN_STATS_H
#define KLO_RUN_STATS_H

#include <klosure.h>

/* Returns 0 or -ENOMEM, and sets no message. */
int run_stats_take(const struct klo_run *run, struct klo_stats **stats);

/* Takes NULL. */
/* Sets the rates in @stats. */
void run_stats_compare(struct klo_stats *stats, const struct klo_stats *earlier);
void run_stats_free(struct klo_stats *stats);

/* Returns 0, or the negative errno with which this process is refused io_uring. */
int io_uring_refusal(void);

#endif
