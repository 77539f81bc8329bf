// SPDX-License-Identifier: MIT
/* Opening, leaving, listing and removing runs, and the last error. */
#include <stdlib.h>

#include "api/natives.h"
#include "base/cancellation.h"
#include "run/file.h"
#include "run/run.h"
#include "sync/cell.h"

static_assert((int)KLO_JOIN == RUN_JOIN && (int)KLO_CREATE == RUN_CREATE, "modes");
static_assert((int)KLO_BACKEND_FUTEX == BACKEND_FUTEX && (int)KLO_BACKEND_KMOD == BACKEND_KMOD,
	      "backends");

/* The error of a task that is not the caller's lies in memory that it may not read. */
const char *klo_error_message(const struct klo_task *task)
{
	return task && !task_check_owner(task) ? task->error.message : run_message();
}

const char *klo_error_code(const struct klo_task *task)
{
	return error_name(task && !task_check_owner(task) ? task->error.code : ERROR_INVALID);
}

char *klo_error_report(const struct klo_task *task)
{
	return task_check_owner(task) ? NULL : error_describe(&task->error, NULL);
}

struct run_options api_run_options(const struct klo_options *options)
{
	if (!options)
		return (struct run_options){ 0 };
	return (struct run_options){
		.name = options->name,
		.mode = (enum run_mode)options->mode,
		.heap_size = options->heap_size,
		.backend = (enum backend_kind)options->backend,
		.group = options->group,
		.prefault = options->prefault,
	};
}

static int need(const void *pointer, const char *what)
{
	return pointer ? 0 : run_fail(-EINVAL, "%s is NULL", what);
}

int api_finish_opening(struct klo_task *task, const struct klo_options *options)
{
	api_leave(task, 0);
	threads_warm_up(task, !options || !options->defer_threads);
	return 0;
}

int klo_open(const struct klo_options *options, struct klo_task **task)
{
	const struct run_options inner = api_run_options(options);
	const int err = need(task, "the place for the task") ?: run_open(&inner, task);

	return err ?: api_finish_opening(*task, options);
}

bool klo_created(const struct klo_task *task)
{
	return task && task_created_run(task);
}

struct klo_run *klo_run_of(const struct klo_task *task)
{
	return task ? task_run(task) : NULL;
}

int klo_attach(struct klo_run *run, struct klo_task **task)
{
	return need(run, "the run")			    ?:
		       need(task, "the place for the task") ?:
		       task_attach(run, task)		    ?:
							      api_leave(*task, 0);
}

/* The child's threads are warmed up if its parent's were. */
int klo_rejoin(struct klo_run *run, struct klo_task **task)
{
	static const struct klo_options as_parent = { .defer_threads = true };
	const int err = need(run, "the run") ?: need(task, "the place for the task");

	return err ?: run_rejoin(run, task) ?: api_finish_opening(*task, &as_parent);
}

void klo_detach(struct klo_task *task)
{
	if (!task || api_check_owner(task))
		return;
	if (native_is_open(task)) {
		task_fail(task, ERROR_INVALID,
			  "a task cannot be detached inside a call that it makes");
		return;
	}
	if (task->state == TASK_PARKED)
		cell_leave(task, sync_of(task)->announced);
	if (api_enter(task))
		return;
	api_forget();
	task_detach(task);
}

int klo_remove(const char *name)
{
	return run_remove(name ?: "");
}

struct lister {
	void (*visit)(const struct klo_listing *listing, void *data);
	void *data;
};

static void list_run(const char *name, const struct statx *status, const struct heap_range *range,
		     void *data)
{
	const struct lister *lister = data;
	struct klo_listing listing = {
		.name = name,
		.problem = range ? NULL : run_message(),
		.bytes = status->stx_blocks * 512,
		.created = range && status->stx_mask & STATX_BTIME ? status->stx_btime.tv_sec : 0,
	};

	lister->visit(&listing, lister->data);
}

int klo_list(void (*visit)(const struct klo_listing *listing, void *data), void *data)
{
	NO_CANCELLATION();

	return need(visit, "the function") ?:
					     run_file_list(list_run, &(struct lister){ visit, data });
}
