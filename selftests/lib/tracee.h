/* SPDX-License-Identifier: MIT */
/* Moves a child that is stopped under ptrace. */
#ifndef KLO_SELFTESTS_TRACEE_H
#define KLO_SELFTESTS_TRACEE_H

#include <sys/types.h>

#include "base/base.h"

/* Where it stands, and the code there, since another child may have other code at that address. */
struct place {
	u64 pc;
	u64 sp; /* within its page, since stacks are mapped anywhere */
	u64 code;
};

struct place tracee_place(pid_t pid);

enum tracee_outcome {
	TRACEE_ENDED = 0,
	TRACEE_TRAPPED_ELSEWHERE = -1, /* it died when another thread met the breakpoint */
	TRACEE_HAS_OTHER_CODE = -2,    /* it has not moved */
};

/* These return the signal that stopped it, or an outcome. One that has ended is reaped. */
int tracee_wait(pid_t pid);
int tracee_step(pid_t pid);
int tracee_continue(pid_t pid);
int tracee_run_to(pid_t pid, const struct place *place);

#endif
