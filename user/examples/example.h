/* SPDX-License-Identifier: MIT */
/* What the examples share: each process has one task, and any error ends it. */
#ifndef KLO_EXAMPLE_H
#define KLO_EXAMPLE_H

#include <err.h>
#include <errno.h>
#include <klosure.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct klo_task *task;

static inline int64_t must(int64_t status)
{
	if (status < 0)
		errx(1, "%s", klo_error_message(task));
	return status;
}

static inline struct klo_value must_find(const char *name, const char *type)
{
	struct klo_value value;

	must(klo_lookup(task, name, klo_type_from(task, type), &value));
	return value;
}

/* Forks a process that joins the run and runs @body. It finds its values by name. */
static inline pid_t start_member(void (*body)(int), int argument)
{
	struct klo_run *run = klo_run_of(task);
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return pid;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	task = NULL;
	must(klo_rejoin(run, &task));
	body(argument);
	klo_detach(task);
	exit(0);
}

static inline void wait_for_members(void)
{
	for (int status; wait(&status) > 0;) {
		if (status)
			errx(1, "a member failed");
	}
}

#endif
