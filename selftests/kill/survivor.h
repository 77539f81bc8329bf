/* SPDX-License-Identifier: MIT */
#ifndef KLO_SELFTESTS_SURVIVOR_H
#define KLO_SELFTESTS_SURVIVOR_H

#include "lib/crew.h"
#include "lib/stepper.h"

/* Every step of a long path takes minutes, and far more under emulation. */
#define KILL_TEST(fixture, name) TEST_F_TIMEOUT(fixture, name, 3600)

/*
 * The last check after each kill: the heap is sound, and a collection takes back all that the dead
 * leaked. Returns NULL, or what is wrong.
 */
const char *survivor_verify(struct klo_task *task);

/* Has the kernel's timer kill this process within @longest_ns, at whatever instruction. */
void light_fuse(unsigned int *seed, int longest_ns);

#endif
