// SPDX-License-Identifier: MIT
/*
 * Errors that nobody awaits. A job that fails goes on the board's list, and the monitor of its
 * program's process reports it once it is abandoned or has lain there for a second.
 */
#include "run/board.h"

#define REPORT_AFTER_NS NS_PER_SECOND

/* Between two walks of the list, the monitor rests this many times as long as the walk took. */
#define REST_FACTOR 20

struct walk {
	task_key flushed; /* the program whose failures are all due, or 0 */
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
static u64 report_delay(const struct job *job)
{
	u64 state = load_relaxed(&job->state);

	if (!(state & JOB_ABANDONED))
		return REPORT_AFTER_NS;
	return job_phase(state) == JOB_DIED ? REPORT_AFTER_NS / 2 : 0;
}

static bool claim_if_due(const struct klo_run *run, struct job *job, struct walk *walk)
{
	u64 delay = report_delay(job), age;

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
static u64 report_due(struct klo_task *task, task_key flushed)
{
	struct walk walk = { flushed, monotonic_ns(), DEADLINE_NEVER };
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
	report_due(task, key_of(task->id));
}

/* The count is as of its last look. */
struct monitor {
	struct condition condition;
	u32 failures;
};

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
	due = report_due(task, 0);
	if (due != DEADLINE_NEVER)
		event_sleep_until(task, deadline_after(min((monotonic_ns() - start) * REST_FACTOR,
							   EVENT_TICK_NS)));
	return due;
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
