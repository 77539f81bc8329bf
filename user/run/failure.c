// SPDX-License-Identifier: MIT
/*
 * Errors that nobody awaits. A job that fails goes on the board's list, and the monitor of its
 * program's process reports it once it is abandoned. While it can still be awaited the program may
 * mean to handle it, so it is reported early only if it may be why the program hangs: when the whole
 * run stands still, or after a long time.
 */
#include "run/board.h"

#define REPORT_AFTER_NS (60 * NS_PER_SECOND)
#define STANDSTILL_NS NS_PER_SECOND
#define DEATH_GRACE_NS (NS_PER_SECOND / 2)

/* Between two walks of the list, the monitor rests this many times as long as the walk took. */
#define REST_FACTOR 20

struct walk {
	task_key flushed; /* the program whose failures are all due, or 0 */
	bool stands_still;
	u64 now;
	u64 next_due;
};

void failure_record(struct klo_task *task, struct job *job)
{
	if (!job->wants_report || load_relaxed(&job->state) & (JOB_SEEN | JOB_REPORTED))
		return;
	job->failed_at = stamp_now();
	object_retain(job);
	queue_push(&board_of(task)->failed, LINK_FAILED, job);
}

void failure_announce(struct klo_task *task, task_key program)
{
	const struct klo_run *run = run_of(task);
	struct member *member =
		&run_slot(run, key_id(member_of_program(run, program)).slot)->member;

	fetch_add(&member->failures, 1, SEQ_CST); /* for event_signal() */
	event_signal(task, &member->attention, 1);
}

/* A job fails in another process only after its program's has submitted one, and so has a monitor. */
void failure_watch(struct klo_task *task, task_key program)
{
	monitor_start(run_of(task));
	failure_announce(task, program);
}

/* Of this and a report, whichever comes second finds the other's flag. */
void failure_seen(struct klo_task *task, struct job *job)
{
	const struct klo_run *run = run_of(task);

	if ((fetch_or(&job->state, JOB_SEEN, RELAXED) & (JOB_SEEN | JOB_REPORTED)) ==
		    JOB_REPORTED &&
	    !key_is_dead(run, job->program))
		fetch_sub(&program_of(run, job->program)->unseen_failures, 1, RELAXED);
}

/* The signal that ends a program often reaches its workers too, which is no news. */
static bool is_stale(const struct klo_run *run, const struct job *job)
{
	u64 state = load_relaxed(&job->state);

	return state & (JOB_SEEN | JOB_REPORTED) || key_is_dead(run, job->program) ||
	       (job_phase(state) == JOB_DIED && program_is_ending(run, job->program));
}

/* A death waits even if it is abandoned, until the same signal can have reached the program. */
static u64 report_delay(const struct job *job, const struct walk *walk)
{
	u64 state = load_relaxed(&job->state);

	if (!(state & JOB_ABANDONED))
		return walk->stands_still ? 0 : REPORT_AFTER_NS;
	return job_phase(state) == JOB_DIED ? DEATH_GRACE_NS : 0;
}

static bool claim_if_due(const struct klo_run *run, struct job *job, struct walk *walk)
{
	u64 delay = report_delay(job, walk), age;

	if (member_of_program(run, job->program) != run->member_key)
		return false;
	age = stamp_now() - job->failed_at;
	if (job->program != walk->flushed && age < delay) {
		walk->next_due = min(walk->next_due, walk->now + delay - age);
		return false;
	}
	if (fetch_or(&job->state, JOB_REPORTED, RELAXED) & JOB_SEEN)
		return false;
	fetch_add(&program_of(run, job->program)->unseen_failures, 1, RELAXED);
	return true;
}

/* Returns a share of the next job to report, or NULL. */
static struct job *take_due(struct klo_task *task, struct walk *walk)
{
	struct job_queue *failed = &board_of(task)->failed;
	struct job *job, *next, *previous = NULL;

	if (!load_relaxed(&failed->head))
		return NULL;
	board_lock(task);
	for (job = failed->head; job; job = next) {
		bool stale = is_stale(run_of(task), job);

		next = job->links[LINK_FAILED];
		if (!stale && !claim_if_due(run_of(task), job, walk)) {
			previous = job;
			continue;
		}
		queue_unlink(task, failed, LINK_FAILED, previous, job);
		if (!stale)
			break;
		object_release(task, job);
	}
	board_unlock(task);
	return job;
}

/* Returns when the next one is due. */
static u64 report_due(struct klo_task *task, task_key flushed, bool stands_still)
{
	struct walk walk = { flushed, stands_still, monotonic_ns(), DEADLINE_NEVER };
	struct job *job;

	while ((job = take_due(task, &walk))) {
		job_raise(task, job);
		object_release(task, job);
		report_error(task, "this ended a task that nothing has awaited");
	}
	return walk.next_due;
}

void failures_flush(struct klo_task *task)
{
	report_due(task, key_of(task->id), false);
}

/* The counts are as of its last look. */
struct monitor {
	struct condition condition;
	u32 failures;
	u32 waits;
	u64 still_since;
};

/* Can only another task end its wait? */
static bool is_stuck(const struct sync_task *task)
{
	const u8 wait = load_relaxed(&task->wait);

	if (load_relaxed(&task->waiting_for) || wait == WAIT_WORK)
		return true;
	return !load_relaxed(&task->wait_is_timed) &&
	       BIT(wait) & (BIT(WAIT_SEND) | BIT(WAIT_RECEIVE) | BIT(WAIT_JOB) | BIT(WAIT_SELECT) |
			    BIT(WAIT_CHANGE));
}

/* A named run never does, since a process that joins it may be all that it waits for. */
static bool stands_still(const struct klo_run *run, struct monitor *monitor, u64 now)
{
	bool all_are_stuck = !run->settings.is_named;
	u32 waits = 0;

	for_each_slot(task, run) {
		if (!slot_in_use(task) || load_relaxed(&run_task(task)->role) == ROLE_SERVICE)
			continue;
		all_are_stuck &= is_stuck(sync_of(task));
		if (load_relaxed(&sync_of(task)->wait) != WAIT_WORK)
			waits += load_relaxed(&sync_of(task)->waits_begun);
	}
	if (!all_are_stuck || waits != monitor->waits || !monitor->still_since)
		monitor->still_since = now;
	monitor->waits = waits;
	return now - monitor->still_since >= STANDSTILL_NS;
}

static int check_attention(struct klo_task *task, struct condition *condition)
{
	const struct monitor *monitor = container_of(condition, struct monitor, condition);
	const struct klo_run *run = run_of(task);

	if (load_relaxed(&run->closing))
		return -ESHUTDOWN;
	return load_relaxed(&run->member->failures) != monitor->failures ? 0 : -EAGAIN;
}

/* Returns when it next has to look. */
static u64 monitor_look(struct klo_task *task, struct monitor *monitor)
{
	const struct klo_run *run = run_of(task);
	u64 start, due;

	monitor->failures =
		load_acquire(&run->member->failures); /* pairs with failure_announce() */
	start = monotonic_ns();
	due = report_due(task, 0, stands_still(run, monitor, start));
	if (due == DEADLINE_NEVER) {
		monitor->still_since = 0;
		return due;
	}
	event_sleep_until(
		task, deadline_after(min((monotonic_ns() - start) * REST_FACTOR, EVENT_TICK_NS)));
	return min(due, start + EVENT_TICK_NS);
}

/* Like any sleeper it recovers the dead, which a worker that is busy with an orphan needs. */
static void monitor_main(struct klo_run *run, void *data __attribute__((__unused__)))
{
	struct monitor monitor = { .condition = { check_attention, .wait = WAIT_WORK } };
	struct klo_task *task;

	if (slot_attach(run, ROLE_SERVICE, &task)) {
		store_relaxed(&run->has_monitor, false);
		return;
	}
	while (event_wait(task, &run->member->attention, &monitor.condition,
			  monitor_look(task, &monitor)) != -ESHUTDOWN)
		;
	slot_release(task);
}

/* Without one, failures are reported at the program's end. */
void monitor_start(struct klo_run *run)
{
	if (!load_relaxed(&run->has_monitor) && !exchange(&run->has_monitor, true, RELAXED) &&
	    thread_start(run, monitor_main, NULL))
		store_relaxed(&run->has_monitor, false);
}
