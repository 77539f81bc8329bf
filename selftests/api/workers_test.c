// SPDX-License-Identifier: MIT
/* Pools whose workers cannot start. */
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#include "api/host.h"

#include "kselftest_harness.h"

HOST_FIXTURE(workers)

static int *forks_die;

static void die_if_told(void)
{
	if (*forks_die)
		raise(SIGKILL);
}

static int run_job(void)
{
	struct klo_value job, result;
	int err;

	must(klo_submit(task, scripted("fn seven() -> int { 7 }", "seven"), &job));
	err = klo_await(task, job, &result, KLO_FOREVER);
	return err ?: (int)klo_as_int(result);
}

TEST_F(workers, jobs_fail_with_the_call_that_a_worker_is_denied)
{
	child_deny(SYS_prctl, EPERM);
	EXPECT_ERROR(E2BIG, "prctl(PR_SET_PDEATHSIG) failed: Operation not permitted", run_job());
}

TEST_F(workers, jobs_fail_only_for_as_long_as_workers_die)
{
	forks_die = child_shared(sizeof(*forks_die));
	*forks_die = true;
	pthread_atfork(NULL, NULL, die_if_told);
	must(klo_start_workers(task, 1));
	EXPECT_ERROR(E2BIG, "killed by signal 9", run_job());
	*forks_die = false;
	EXPECT_EQ(7, run_job());
}

TEST_HARNESS_MAIN
