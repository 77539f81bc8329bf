// SPDX-License-Identifier: MIT
#include "api/value.h"
#include "run/job.h"

typedef int job_starter(struct klo_task *task, const struct klo_type *type, struct closure *closure,
			struct job_handle **handle);

static int start(struct klo_task *task, job_starter *starter, struct klo_value value,
		 struct klo_value *job)
{
	struct closure *closure = value_object(task, value, KLO_KIND_CLOSURE);
	const struct klo_type *signature, *type;
	struct job_handle *handle;

	if (!closure)
		return task_errno(task);
	signature = object_value_type(task, closure);
	if (signature->variants[0].member_count != 1 || signature->is_async)
		return value_fail_type(task, "a closure that takes no arguments and is not async",
				       value);
	type = type_task(task, type_member(signature, 0));
	if (!type)
		return task_errno(task);
	return value_expect(task, type)			     ?:
		       starter(task, type, closure, &handle) ?:
		       value_give_new(task, type, handle, job);
}

int klo_submit(struct klo_task *task, struct klo_value closure, struct klo_value *job)
{
	return API_CALL(task, start(task, job_submit, closure, job));
}

int klo_spawn(struct klo_task *task, struct klo_value closure, struct klo_value *job)
{
	return API_CALL(task, start(task, job_spawn, closure, job));
}

static int await(struct klo_task *task, struct klo_value job, struct klo_value *result,
		 u64 timeout_ns)
{
	struct job_handle *handle = value_object(task, job, KLO_KIND_TASK);
	u64 slot;
	int err;

	if (!handle)
		return task_errno(task);
	err = API_INTERRUPTIBLY(task, job_await(task, handle, timeout_ns, &slot));
	if (err == -EINTR || (err == -ETIMEDOUT && !job_done(task, handle)))
		return api_wait_failed(task, err, timeout_ns);
	if (err == -ETIMEDOUT)
		err = job_await(task, handle, 0, &slot);
	/* A wait of its own that ran out must not pass for this one. */
	if (err == -ETIMEDOUT || err == -EAGAIN)
		return task_fail(task, ERROR_FAILED, "the job failed: %s", task->error.message);
	if (err)
		return err;
	return value_give(task, type_member(object_type(task, handle), 0), slot, result);
}

int klo_await(struct klo_task *task, struct klo_value job, struct klo_value *result,
	      uint64_t timeout_ns)
{
	return API_WAIT(task, await(task, job, result, timeout_ns));
}

static int cancel(struct klo_task *task, struct klo_value job)
{
	struct job_handle *handle = value_object(task, job, KLO_KIND_TASK);

	return handle ? job_cancel(task, handle) : task_errno(task);
}

int klo_cancel(struct klo_task *task, struct klo_value job)
{
	return API_CALL(task, cancel(task, job));
}
