/* SPDX-License-Identifier: MIT */
/* For tests that would catch a lost wake-up, were it not that a sleeper looks again by itself. */
#ifndef KLO_SELFTESTS_TICKLESS_H
#define KLO_SELFTESTS_TICKLESS_H

/*
 * With the tick off, a lost wake-up is a hang, so a test's time limit can be far above what it takes
 * on a starved machine and still hide nothing.
 */
#define TICKLESS_LIMIT_SECONDS 600

/* From now on, in this process and its children, a sleep on an event has no time-out of its own. */
void tick_off(void);

#endif
