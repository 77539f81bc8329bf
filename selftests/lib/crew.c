// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/crew.h"
#include "run/layout.h"
#include "value/array.h"

#define NAP_US 200

static struct klo_run *crew_run;

void crew_fail(const struct klo_task *task, const char *what, const char *file, int line)
{
	fprintf(stderr, "# %s:%d: %s: %s\n", file, line, what,
		task ? task->error.message : run_message());
	_exit(1);
}

struct klo_task *crew_open(u64 heap_size)
{
	struct klo_task *task;

	must(NULL, run_open(&(struct run_options){ .heap_size = heap_size }, &task));
	heap_expect_members(task->heap);
	crew_run = task_run(task);
	return task;
}

struct klo_task *crew_rejoin(void)
{
	struct klo_task *task;

	must(NULL, run_rejoin(crew_run, &task));
	crew_run = task_run(task);
	return task;
}

pid_t crew_fork(void (*body)(struct klo_task *task, void *arg), void *arg)
{
	const pid_t pid = child_fork();
	struct klo_task *task;

	if (pid)
		return pid;
	task = crew_rejoin();
	body(task, arg);
	task_detach(task);
	_exit(0);
}

int crew_wait(struct klo_task *task, pid_t pid)
{
	int status;

	task_park(task);
	must_hold(waitpid(pid, &status, 0) == pid);
	task_unpark(task);
	return status;
}

bool crew_kill(struct klo_task *task, pid_t pid)
{
	kill(pid, SIGKILL);
	return crew_wait(task, pid) == SIGKILL;
}

void crew_nap(struct klo_task *task)
{
	task_park(task);
	usleep(NAP_US);
	task_unpark(task);
}

struct klo_task *crew_until_asleep(struct klo_task *task, pid_t pid)
{
	for (;; crew_nap(task)) {
		for (u32 slot = 0; slot < heap_slot_limit(task->heap); slot++) {
			struct klo_task *other = heap_task(task->heap, slot);

			if (load_acquire(&other->state) == TASK_PARKED &&
			    run_task(other)->tid == (u32)pid && child_asleep(pid))
				return other;
		}
	}
}

static bool has_dead_task(const struct klo_task *task)
{
	for (u32 slot = 0; slot < heap_slot_limit(task->heap); slot++) {
		const struct klo_task *other = heap_task(task->heap, slot);

		if (load_acquire(&other->state) != TASK_FREE &&
		    backend_task_dead(task_backend(task), other->id))
			return true;
	}
	return false;
}

void crew_recover(struct klo_task *task)
{
	for (;; crew_nap(task)) {
		sync_of(task)->process->recover(task);
		if (!has_dead_task(task))
			return;
	}
}

void *crew_keep(struct klo_task *task, void *object)
{
	ROOT_GUARD(task, object);

	must(task, object_transfer(task, must_get(task, object)));
	must_get(task, root_new(task, object_type(task, object)->kind, (u64)object));
	return object;
}

const struct klo_type *crew_int(struct klo_task *task)
{
	return type_primitive(task, KLO_KIND_INT64);
}

struct klo_cell *crew_cell(struct klo_task *task, const struct klo_type *content, u64 value)
{
	return crew_keep(task, cell_new(task, must_get(task, type_cell(task, content)), value));
}

struct channel *crew_channel(struct klo_task *task, const struct klo_type *message, s64 capacity)
{
	return crew_keep(task,
			 channel_new(task, must_get(task, type_channel(task, message)), capacity));
}

struct array *crew_array(struct klo_task *task, u64 length, u64 fill)
{
	struct array *array =
		must_get(task, array_new(task, type_array(task, crew_int(task)), length));

	while (array->length < length)
		array_fill(array, sizeof(u64), fill);
	return array;
}

s64 crew_array_fill(const struct array *array)
{
	const s64 *elements = (const s64 *)array->elements;

	for (u64 i = 1; i < array->length; i++)
		if (elements[i] != elements[0])
			return -1;
	return elements[0];
}

u64 crew_read(struct klo_task *task, struct klo_cell *cell)
{
	u64 value;

	must(task, cell_get(task, cell, &value));
	return value;
}

void crew_add(struct klo_task *task, struct klo_cell *cell, s64 amount)
{
	must(task, cell_enter(task, cell, true));
	cell->value += amount;
	cell_leave(task, cell);
}
