/* SPDX-License-Identifier: MIT */
/* Child processes for tests of waiting and death, and waiting for a state without a fixed sleep. */
#ifndef KLO_SELFTESTS_CHILD_H
#define KLO_SELFTESTS_CHILD_H

#include <sys/types.h>
#include <unistd.h>

#include "base/clock.h"

/* Polls @condition until it holds, for at most 20 seconds, and says whether it did. */
#define eventually(condition)                                              \
	({                                                                 \
		bool _holds;                                               \
		u64 _limit = monotonic_ns() + 20 * NS_PER_SECOND;          \
		while (!(_holds = (condition)) && monotonic_ns() < _limit) \
			usleep(200);                                       \
		_holds;                                                    \
	})

/* As fork(), but the child dies with its parent, and a failure ends the test. */
pid_t child_fork(void);

/* Reaps the child, and gives its status as the shell does. */
int child_status(pid_t pid);
void child_kill(pid_t pid);

/* Is the thread in an interruptible sleep? */
bool child_asleep(pid_t tid);

/* Zeroed memory that children share. */
void *child_shared(size_t size);

/* Binds the calling thread to the @nth CPU that it was first allowed, counting round. */
void child_pin(unsigned int nth);

/* Makes the calling thread SCHED_FIFO, or for 0 an ordinary one. False if it lacks the right. */
bool child_set_priority(int priority);

/* From now on, the system call fails with @error in this process and its children. */
void child_deny(int syscall_number, int error);

/* Likewise, but only if the low half of that argument, counted from 0, is above @limit. */
void child_deny_above(int syscall_number, unsigned int argument, u32 limit, int error);

/* Likewise, memory cannot be made executable. */
void child_deny_executable_memory(void);

/* Replaces the process with one that sleeps until it is killed. */
__attribute__((__noreturn__)) void child_exec_sleep(void);

#endif
