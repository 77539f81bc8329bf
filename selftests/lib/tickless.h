/* SPDX-License-Identifier: MIT */
/* For tests that would catch a lost wake-up, were it not that a sleeper looks again by itself. */
#ifndef KLO_SELFTESTS_TICKLESS_H
#define KLO_SELFTESTS_TICKLESS_H

/*
 * From now on, in this process and its children, a wait on an event has no time-out of its own. A
 * lost wake-up is then a hang, which no time limit can hide. The program must be named in build.mk.
 */
void tick_off(void);

#endif
