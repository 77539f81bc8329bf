// SPDX-License-Identifier: MIT
/* Workers, and what they take over from their process. */
#include "api/value.h"
#include "run/job.h"
#include "run/run.h"

int klo_start_workers(struct klo_task *task, unsigned int count)
{
	return API_CALL(task, workers_start(task, count));
}

int klo_serve(struct klo_task *task)
{
	return API_WAIT(task, worker_serve(task));
}

void klo_interrupt(struct klo_task *task, int status)
{
	if (task)
		run_interrupt(task, status);
}

void klo_set_args(struct klo_task *task, int count, char *const *args)
{
	count = max(count, 0);
	if (!api_check(task) && !api_need_list(task, args, count, "the list of arguments"))
		run_set_args(task_run(task), count, args);
}

static int allow(struct klo_task *task, unsigned int rights)
{
	static_assert((int)KLO_ALLOW_FILES == RUN_MAY_USE_FILES &&
			      (int)KLO_ALLOW_ENVIRONMENT == RUN_MAY_READ_ENVIRONMENT,
		      "the rights are passed on as they are");
	if (rights & ~(KLO_ALLOW_FILES | KLO_ALLOW_ENVIRONMENT))
		return task_fail(task, ERROR_INVALID, "%#x is no set of KLO_ALLOW_ flags", rights);
	run_allow(task_run(task), rights);
	return 0;
}

int klo_allow(struct klo_task *task, unsigned int rights)
{
	return API_CALL(task, allow(task, rights));
}

void klo_set_reporter(struct klo_task *task, void (*report)(const char *text, void *data),
		      void *data)
{
	if (!api_check(task))
		run_set_reporter(task_run(task), report, data);
}
