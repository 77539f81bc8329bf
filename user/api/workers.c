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

void klo_set_reporter(struct klo_task *task, void (*report)(const char *text, void *data),
		      void *data)
{
	if (!api_check(task))
		run_set_reporter(task_run(task), report, data);
}
