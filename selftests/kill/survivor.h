/* SPDX-License-Identifier: MIT */
#ifndef KLO_SELFTESTS_SURVIVOR_H
#define KLO_SELFTESTS_SURVIVOR_H

#include "lib/crew.h"
#include "lib/stepper.h"

/* Every step of a long path takes minutes, and far more under emulation. */
#define KILL_TEST(fixture, name) TEST_F_TIMEOUT(fixture, name, 3600)

/*
 * crew_open() with no helper. A call that may not wait gets past a death only if it can do the
 * recovery itself, and a helper might be in the middle of that.
 */
struct klo_task *survivor_open(u64 heap_size);

/*
 * The last check after each kill: the heap is sound, and a collection takes back all that the dead
 * leaked. Returns NULL, or what is wrong.
 */
const char *survivor_verify(struct klo_task *task);

/*
 * A numbered message is several ints, each of which is its number: a fixed array if it @is_copied by
 * channels, and else an ordinary one. survivor_number() gives -1 for one that is torn.
 */
const struct klo_type *survivor_message_type(struct klo_task *task, bool is_copied);
u64 survivor_message(struct klo_task *task, const struct klo_type *type, s64 number);
s64 survivor_number(const struct klo_task *task, u64 message);

/* Has the kernel's timer kill this process within @longest_ns, at whatever instruction. */
void light_fuse(unsigned int *seed, int longest_ns);

#endif
