// SPDX-License-Identifier: MIT
/* Counting system calls with no privilege: seccomp shows each to a thread, which lets it go on. */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/measure.h"

static volatile u64 count;
static volatile int listener = -1;

static void *let_through(void *unused)
{
	while (listener < 0)
		usleep(100);
	for (;;) {
		struct seccomp_notif call = { 0 };

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;
		count++;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){ .id = call.id,
						    .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
	}
	return unused;
}

const volatile u64 *measure_system_calls(void)
{
	struct sock_filter notify = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
	pthread_t thread;

	if (pthread_create(&thread, NULL, let_through, NULL) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		errx(1, "cannot count system calls");
	listener =
		(int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			     &(struct sock_fprog){ 1, &notify });
	if (listener < 0)
		err(1, "seccomp");
	return &count;
}
