// SPDX-License-Identifier: MIT
#include <err.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/sync/members.h"
#include "heap/safepoint.h"
#include "heap/transfer.h"
#include "run/run.h"

struct klo_task *members_open(void)
{
	struct klo_task *task;

	if (run_open(&(struct run_options){ 0 }, &task))
		errx(1, "%s", run_message());
	heap_expect_members(task->heap);
	return task;
}

pid_t members_fork(struct klo_task *task, unsigned int index,
		   void (*body)(struct klo_task *task, unsigned int index, void *arg), void *arg)
{
	struct klo_run *run = task_run(task);
	const pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return pid;
	measure_pin(index);
	if (run_rejoin(run, &task))
		errx(1, "%s", run_message());
	body(task, index, arg);
	task_detach(task);
	_exit(0);
}

void members_wait(struct klo_task *task)
{
	int status;

	task_park(task);
	while (wait(&status) > 0)
		if (status && status != SIGKILL)
			errx(1, "a member failed");
	task_unpark(task);
}

void members_check(const struct klo_task *task, int err)
{
	if (err)
		errx(1, "%s", task->error.message);
}

void *members_keep(struct klo_task *task, void *object)
{
	ROOT_GUARD(task, object);

	members_check(task, !object || object_transfer(task, object) ||
				    !root_new(task, object_type(task, object)->kind, (u64)object));
	return object;
}

struct klo_cell *members_cell(struct klo_task *task)
{
	return members_keep(
		task, cell_new(task, type_cell(task, type_primitive(task, KLO_KIND_INT64)), 0));
}

struct guarded *guarded_new(void)
{
	struct guarded *guarded = measure_shared(sizeof(*guarded));
	pthread_mutexattr_t robust;

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&guarded->mutex, &robust);
	return guarded;
}
