/* SPDX-License-Identifier: MIT */
/*
 * Most system calls on files, and every sleep of the C library, act on a pending pthread_cancel().
 * A thread that ended there would leave the process's mutexes locked and its descriptors open. So
 * whatever makes such a call on a host's thread holds cancellation off.
 */
#ifndef KLO_BASE_CANCELLATION_H
#define KLO_BASE_CANCELLATION_H

#include <pthread.h>

static inline int cancellation_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void cancellation_restore(const int *state)
{
	pthread_setcancelstate(*state, NULL);
}

/* A declaration. To the end of its scope, a pthread_cancel() of this thread stays pending. */
#define NO_CANCELLATION()                                                                        \
	const int _cancellation __attribute__((__cleanup__(cancellation_restore), __unused__)) = \
		cancellation_disable()

#endif
