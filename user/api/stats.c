// SPDX-License-Identifier: MIT
/* The statistics of a run, from inside it or from outside. */
#include "api/api.h"
#include "base/cancellation.h"
#include "run/run.h"
#include "run/stats.h"

/* The task stays parked, so no pause waits for it. */
int klo_stat(struct klo_task *task, struct klo_stats **stats)
{
	NO_CANCELLATION();
	int err = api_check(task) ?: api_need_place(task, stats);

	if (!err && run_stats_take(task_run(task), stats))
		err = task_fail_private_memory(task);
	return err;
}

int klo_stat_named(const char *name, struct klo_stats **stats)
{
	struct klo_run *run;
	NO_CANCELLATION();
	int err = stats ? run_observe(name ?: "", &run) :
			  run_fail(-EINVAL, "the place for the result is NULL");

	if (err)
		return err;
	err = run_stats_take(run, stats);
	run_close(run);
	return err ? run_fail(err, "out of memory") : 0;
}

void klo_stats_compare(struct klo_stats *stats, const struct klo_stats *earlier)
{
	if (stats && earlier)
		run_stats_compare(stats, earlier);
}

void klo_stats_free(struct klo_stats *stats)
{
	run_stats_free(stats);
}
