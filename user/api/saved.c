// SPDX-License-Identifier: MIT
/* Saving and restoring runs. */
#include "api/value.h"
#include "base/cancellation.h"
#include "save/save.h"

int klo_save(struct klo_task *task, const char *path, const struct klo_save_options *options)
{
	static const struct klo_save_options defaults;
	NO_CANCELLATION();

	return API_CALL(task, api_need(task, path, "the path") ?:
				      save_run(task, path, options ?: &defaults));
}

int klo_restore(const char *path, const struct klo_options *options,
		const struct klo_restore_options *how, struct klo_task **task)
{
	static const struct klo_restore_options defaults;
	const struct run_options inner = api_run_options(options);
	NO_CANCELLATION();

	if (!path || !task)
		return run_fail(-EINVAL, "the path or the task's place is NULL");
	return restore_run(path, &inner, how ?: &defaults, task) ?:
								   api_finish_opening(*task, options);
}
