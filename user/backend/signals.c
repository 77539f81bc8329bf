// SPDX-License-Identifier: MIT
/*
 * futex_waitv() is restarted after a handler that has SA_RESTART, as a read is. A plain futex wait
 * with a time-out, and the module's, end after any handler, and do not say which signal it was.
 */
#include <signal.h>

#include "backend/ops.h"

static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGTRAP || number == SIGSYS || number == SIGABRT;
}

/* A handler with SA_RESETHAND is gone by now, but Linux leaves its flags. */
static bool interrupts(const struct sigaction *action)
{
	if (action->sa_flags & SA_RESTART || action->sa_handler == SIG_IGN)
		return false;
	return action->sa_handler != SIG_DFL || action->sa_flags & SA_RESETHAND;
}

bool signal_may_interrupt(void)
{
	struct sigaction action;
	sigset_t blocked;

	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		if (!is_fault(number) && !sigismember(&blocked, number) &&
		    !sigaction(number, NULL, &action) && interrupts(&action))
			return true;
	}
	return false;
}
