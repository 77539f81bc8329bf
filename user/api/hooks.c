// SPDX-License-Identifier: MIT
/* A host's hooks into a task's sleeps and long calls. */
#include "api/value.h"

int klo_set_hooks(struct klo_task *task, const struct klo_hooks *hooks)
{
	const struct klo_hooks given = hooks ? *hooks : (struct klo_hooks){ 0 };

	return API_CALL(
		task, task_set_hooks(task, (struct host_hooks){ given.before_sleep,
								given.should_cancel, given.data }));
}

int klo_resume(struct klo_task *task)
{
	return API_CALL(task, task_resume(task));
}
