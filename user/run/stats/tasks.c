// SPDX-License-Identifier: MIT
/* The statistics of members and tasks, and of the cells that they hold and wait for. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "heap/attendant.h"
#include "run/stats/snapshot.h"

/* Of one block's further cells, only this many are shown unless they are waited for. */
#define JOINED_SHOWN 8

static const char stopped[] = "stopped", dead[] = "dead";

/* The state follows the command's name, which is in parentheses and may hold any character. */
static bool thread_is_stopped(u32 pid, u32 tid)
{
	char path[64], line[128] = "";
	const char *end;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/task/%u/stat", pid, tid);
	fd = fd_open(path, O_RDONLY);
	if (fd < 0)
		return false;
	end = read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ')') : NULL;
	close(fd);
	return end && end[1] && (end[2] == 'T' || end[2] == 't');
}

static const char *state_of(const struct klo_run *run, const struct klo_task *task,
			    const struct member *member, u64 pid_namespace)
{
	static const char *const waits[] = {
		[WAIT_NONE] = "parked",
		[WAIT_TIME] = "in a timed wait",
		[WAIT_INPUT] = "reading",
		[WAIT_OUTPUT] = "writing",
		[WAIT_WORK] = "idle",
		[WAIT_SEND] = "sending",
		[WAIT_RECEIVE] = "receiving",
		[WAIT_JOB] = "awaiting",
		[WAIT_COLLECTOR] = "waiting for the collector",
		[WAIT_SELECT] = "selecting",
		[WAIT_CHANGE] = "waiting for a change",
	};
	u8 wait = load_relaxed(&sync_of(task)->wait);

	if (key_is_dead(run, slot_key(task)))
		return dead;
	if ((!member->pid_namespace || member->pid_namespace == pid_namespace) &&
	    thread_is_stopped(member->pid, run_task(task)->tid))
		return stopped;
	if (load_relaxed(&sync_of(task)->waiting_for))
		return "waiting for a lock";
	if (wait >= ARRAY_SIZE(waits) ||
	    (load_relaxed(&task->state) == TASK_RUNNING && !(wait && task_is_real_time(task))))
		return "running";
	return waits[wait];
}

static struct klo_member_stats describe_member(struct snapshot *snapshot, u32 number,
					       const struct member *member)
{
	static const char *const engines[][2] = {
		[MEMBER_NO_ENGINE] = { "none", "it runs no script" },
		[MEMBER_MACHINE_CODE] = { "jit", "executable memory is allowed" },
		[MEMBER_INTERPRETER_CHOSEN] = { "interpreter", "it was asked for" },
		[MEMBER_INTERPRETER_FORCED] = { "interpreter", "executable memory is denied" },
	};
	const char *const *engine = engines[load_relaxed(&member->engine) % ARRAY_SIZE(engines)];

	return (struct klo_member_stats){
		.number = number,
		.pid = member->pid,
		.command = arena_printf(&snapshot->arena, "%.*s", (int)sizeof(member->command),
					member->command),
		.state = dead,
		.engine = engine[0],
		.engine_reason = engine[1],
		.held = snapshot->held_by_member[number],
	};
}

/* A member is stopped if any of its tasks is, and dead if all are. */
static void add_member(struct snapshot *snapshot, struct klo_member_stats *members,
		       const struct klo_task_stats *task, const struct member *member)
{
	struct klo_member_stats *entry = members;
	size_t *count = &snapshot->stats.member_count;

	while (entry < members + *count && entry->number != task->member)
		entry++;
	if (entry == members + *count)
		members[(*count)++] = describe_member(snapshot, task->member, member);
	if (task->state == stopped)
		entry->state = stopped;
	else if (task->state != dead && entry->state == dead)
		entry->state = "live";
}

void snapshot_tasks(struct snapshot *snapshot)
{
	static const char *const roles[] = {
		[ROLE_HOST] = "host",
		[ROLE_SPAWNED] = "spawned",
		[ROLE_WORKER] = "worker",
		[ROLE_SERVICE] = "service",
	};
	const struct klo_run *run = snapshot->run;
	u32 limit = heap_slot_limit(&run->heap);
	struct klo_task_stats *tasks = arena_array(&snapshot->arena, struct klo_task_stats, limit);
	struct klo_member_stats *members =
		arena_array(&snapshot->arena, struct klo_member_stats, limit);
	u64 pid_namespace = own_pid_namespace();

	snapshot->stats.tasks = tasks;
	snapshot->stats.members = members;
	for (u32 slot = 0; slot < limit; slot++) {
		const struct klo_task *task = heap_task(&run->heap, slot);
		u32 number = slot_in_use(task) ? load_relaxed(&task->member) : limit;
		const struct member *member;

		if (number >= limit || load_relaxed(&task->id.slot) != slot)
			continue;
		member = &run_slot(run, number)->member;
		*tasks = (struct klo_task_stats){
			.slot = slot,
			.member = number,
			.pid = member->pid,
			.tid = run_task(task)->tid,
			.role = roles[load_relaxed(&run_task(task)->role) % ARRAY_SIZE(roles)],
			.state = state_of(run, task, member, pid_namespace),
			.channel = (u64)load_relaxed(&sync_of(task)->wait_channel),
			.has_job = load_relaxed(&run_task(task)->job),
			.is_real_time = task_is_real_time(task),
			.longest_stall = load_relaxed(&task->stalls.longest),
			.stall_cause = stall_cause_name(load_relaxed(&task->stalls.longest_cause)),
		};
		add_member(snapshot, members, tasks, member);
		snapshot->tasks_by_slot[slot] = tasks++;
		snapshot->stats.task_count++;
	}
}

const char *snapshot_cell(struct snapshot *snapshot, const struct klo_cell *cell)
{
	const struct run_shared *shared = snapshot->run->shared;
	const struct klo_type *type;

	if (cell == &shared->board.lock)
		return "the job queues";
	if (cell == &shared->names_lock)
		return "the names";
	type = snapshot_type(snapshot, cell, KLO_KIND_CELL);
	return type ? snapshot_type_name(snapshot, type) : NULL;
}

static void find_waiters(struct snapshot *snapshot, struct klo_lock_stats *lock)
{
	VEC(const struct klo_task_stats *) waiters = { 0 };

	for (size_t i = 0; i < snapshot->stats.task_count; i++) {
		const struct klo_task_stats *task = &snapshot->stats.tasks[i];

		if ((u64)load_relaxed(
			    &run_slot(snapshot->run, task->slot)->calls.sync.waiting_for) ==
		    lock->address)
			vec_push(&snapshot->arena, &waiters, task);
	}
	lock->waiters = waiters.items;
	lock->waiter_count = waiters.count;
}

/* @task may be NULL, or lie beyond the slots. */
static const struct klo_task_stats *stats_of(const struct snapshot *snapshot,
					     const struct klo_task *task)
{
	const struct heap *heap = &snapshot->run->heap;
	u64 slot = ((u64)task - (u64)heap_task(heap, 0)) / heap->task_stride;

	return slot < KLO_MAX_TASKS ? snapshot->tasks_by_slot[slot] : NULL;
}

typedef VEC(struct klo_lock_stats) lock_vec;

static void add_lock(struct snapshot *snapshot, lock_vec *locks, const struct klo_cell *cell)
{
	struct klo_lock_stats lock = { .address = (u64)cell };
	struct klo_cell copy;

	vec_for_each(known, locks) {
		if (known->address == lock.address)
			return;
	}
	if (!cell || !snapshot_peek(snapshot, cell, &copy, sizeof(copy)))
		return;
	lock.type = snapshot_cell(snapshot, cell);
	if (!lock.type)
		return;
	if (copy.state)
		lock.holder = stats_of(snapshot, cell_likely_holder(&snapshot->run->heap, cell));
	find_waiters(snapshot, &lock);
	if (lock.holder || lock.waiter_count)
		vec_push(&snapshot->arena, locks, lock);
}

void snapshot_locks(struct snapshot *snapshot)
{
	lock_vec locks = { 0 };

	for (size_t i = 0; i < snapshot->stats.task_count; i++) {
		const struct sync_task *task =
			&run_slot(snapshot->run, snapshot->stats.tasks[i].slot)->calls.sync;
		size_t count = min(load_relaxed(&task->joined_count), (size_t)JOINED_SHOWN);
		struct klo_cell *joined[JOINED_SHOWN];

		add_lock(snapshot, &locks, load_relaxed(&task->waiting_for));
		add_lock(snapshot, &locks, load_relaxed(&task->announced));
		for (size_t n = 0; n < ARRAY_SIZE(task->named); n++)
			add_lock(snapshot, &locks, load_relaxed(&task->named[n]));
		if (!count || !snapshot_peek(snapshot, load_relaxed(&task->joined), joined,
					     count * sizeof(void *)))
			continue;
		for (size_t n = 0; n < count; n++)
			add_lock(snapshot, &locks, joined[n]);
	}
	snapshot->stats.locks = locks.items;
	snapshot->stats.lock_count = locks.count;
}
