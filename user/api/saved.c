// SPDX-License-Identifier: MIT
/* Saving and restoring runs. */
#include "api/value.h"
#include "base/cancellation.h"
#include "save/save.h"

int klo_save(struct klo_task *task, const char *path)
{
	NO_CANCELLATION();

	return API_CALL(task, api_need(task, path, "the path") ?: save_run(task, path));
}

int klo_restore(const char *path, const struct klo_options *options, struct klo_task **task)
{
	const struct run_options inner = api_run_options(options);
	NO_CANCELLATION();

	if (!path || !task)
		return run_fail(-EINVAL, "the path or the task's place is NULL");
	return restore_run(path, &inner, task) ?: api_leave(*task, 0);
}
