// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdlib.h>

#include "heap/gc.h"
#include "kill/survivor.h"

const char *survivor_verify(struct klo_task *task)
{
	crew_recover(task);
	heap_drain(task);
	if (heap_verify(task) || gc_collect(task) || heap_check_leaks(task))
		return task->error.message;
	return NULL;
}

void light_fuse(unsigned int *seed, int longest_ns)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	const struct itimerspec fuse = { .it_value.tv_nsec = 1 + rand_r(seed) % longest_ns };
	timer_t timer;

	must(NULL, timer_create(CLOCK_MONOTONIC, &event, &timer));
	must(NULL, timer_settime(timer, 0, &fuse, NULL));
}
