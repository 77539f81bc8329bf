// SPDX-License-Identifier: MIT
/*
 * The queues of jobs. Their lock has no undo log: the stores come in an order that leaves a queue
 * whole wherever its holder is killed, and can only leak.
 *
 * A job that is cancelled, or that its awaiter runs, stays linked until it reaches the head.
 */
#include "run/board.h"

#define RECOVERY_LOCK_TRIES 200

void board_lock(struct klo_task *task)
{
	cell_lock_embedded(task, &board_of(task)->lock);
}

/* Recovery may come here while the task is busy with another cell. */
bool board_try_lock(struct klo_task *task)
{
	struct klo_cell **announcement = &sync_of(task)->announced;
	struct klo_cell *lock = &board_of(task)->lock;

	if (load_relaxed(announcement) || load_relaxed(&lock->state) != KLO_CELL_UNLOCKED)
		return false;
	if (klo__cell_try(announcement, lock))
		return true;
	klo__cell_withdraw(announcement);
	return false;
}

void board_unlock(struct klo_task *task)
{
	cell_unlock(task, &board_of(task)->lock);
}

void queue_push(struct job_queue *queue, enum job_link link, struct job *job)
{
	struct job **end = queue->tail ? &queue->tail->links[link] : &queue->head;

	while (*end)
		end = &(*end)->links[link];
	store_release(end, job); /* pairs with the marker, which takes no lock */
	barrier();
	queue->tail = job;
	store_relaxed(&queue->length, queue->length + 1);
}

void queue_unlink(struct klo_task *task, struct job_queue *queue, enum job_link link,
		  struct job *previous, struct job *job)
{
	struct job *next = job->links[link];

	if (queue->tail == job)
		queue->tail = previous;
	gc_barrier(task, job);
	gc_barrier(task, next);
	/* For a moment two links lead to @next, and a kill may leave it so. */
	object_retain(next);
	barrier();
	store_relaxed(previous ? &previous->links[link] : &queue->head, next);
	/* A kill can put the length out, until the queue is next empty. */
	store_relaxed(&queue->length, queue->head ? max(queue->length, 2U) - 1 : 0);
	if (!next)
		return;
	barrier();
	store_relaxed(&job->links[link], NULL);
	barrier();
	object_release(task, next);
}

/* A job that is marked as popped is one whose runner was killed before it could unlink it. */
static void queue_drop(struct klo_task *task, struct job_queue *queue, struct job *previous,
		       struct job *job)
{
	queue_unlink(task, queue, LINK_WAITING, previous, job);
	if (!(load_relaxed(&job->state) & JOB_POPPED))
		object_release(task, job);
}

static bool still_waits(const struct job *job)
{
	return job_phase(load_relaxed(&job->state)) == JOB_QUEUED;
}

void queue_trim(struct klo_task *task, struct job_queue *queue)
{
	while (queue->head && !still_waits(queue->head))
		queue_drop(task, queue, NULL, queue->head);
}

static void cancel_queued(struct klo_task *task, struct job *job)
{
	if (job_advance(task, job, JOB_QUEUED, JOB_CANCELLED, 0))
		event_signal(task, &program_of(run_of(task), job->program)->settled, 1);
}

bool queue_sweep(struct klo_task *task, struct job_queue *queue, task_key program)
{
	const struct klo_run *run = run_of(task);
	struct job *previous = NULL;

	for (struct job *job = queue->head, *next; job; job = next) {
		next = job->links[LINK_WAITING];
		if (job_is_orphan(run_of(task), job) ||
		    (load_relaxed(&run->closing) && job->member == run->member_key))
			cancel_queued(task, job);
		if (!still_waits(job))
			queue_drop(task, queue, previous, job);
		else if (job->program == program)
			return true;
		else
			previous = job;
	}
	return false;
}

/* The slot names the job before the job names the slot, so that recovery finds it. */
static bool claim(struct klo_task *task, struct job_queue *queue, struct job *previous,
		  struct job *job)
{
	struct run_task *self = run_task(task);

	if (unlikely(job_is_orphan(run_of(task), job)))
		cancel_queued(task, job);
	self->job = job;
	store_relaxed(&self->job_program, job->program);
	barrier();
	if (!job_advance(task, job, JOB_QUEUED, JOB_RUNNING,
			 JOB_POPPED | job_runner_bits(task->id))) {
		self->job = NULL;
		store_relaxed(&self->job_program, 0);
		barrier();
		queue_drop(task, queue, previous, job);
		return false;
	}
	queue_unlink(task, queue, LINK_WAITING, previous, job);
	return true;
}

int board_take(struct klo_task *task, struct job_queue *queue)
{
	struct job *head = load_relaxed(&queue->head);
	bool claimed = false;

	if (!head)
		return -EAGAIN;
	__builtin_prefetch(head, 1);
	if (!board_try_lock(task))
		return -EINPROGRESS;
	while (!claimed && queue->head)
		claimed = claim(task, queue, NULL, queue->head);
	board_unlock(task);
	return claimed ? 0 : -EAGAIN;
}

bool board_take_own(struct klo_task *task, struct job_queue *queue)
{
	struct job *previous = NULL;
	bool claimed = false;

	board_lock(task);
	for (struct job *job = queue->head, *next; job && !claimed; job = next) {
		next = job->links[LINK_WAITING];
		if (member_of_program(run_of(task), job->program) == run_of(task)->member_key)
			claimed = claim(task, queue, previous, job);
		else
			previous = job;
	}
	board_unlock(task);
	return claimed;
}

static bool has_queued_jobs(const struct klo_task *task)
{
	return load_relaxed(&board_of(task)->submitted.head) ||
	       load_relaxed(&run_of(task)->member->spawned.head);
}

void jobs_sweep(struct klo_task *task)
{
	if (!has_queued_jobs(task))
		return;
	board_lock(task);
	queue_sweep(task, &board_of(task)->submitted, 0);
	queue_sweep(task, &run_of(task)->member->spawned, 0);
	board_unlock(task);
}

/*
 * A job that the slot names and that does not name the slot was about to be claimed. It is alive
 * only for as long as @dead holds the board's lock, or the handle through which it was awaited.
 */
void jobs_recover_early(struct klo_task *dead)
{
	struct run_task *slot = run_task(dead);
	struct job *job = slot->job;

	if (job && key_of(job_runner(load_relaxed(&job->state))) != key_of(dead->id))
		slot->job = job->submitter == key_of(dead->id) ? job->outer : NULL;
}

static bool is_recorded(struct klo_task *task, const struct job *wanted)
{
	const struct job *job = board_of(task)->failed.head;

	while (job && job != wanted)
		job = job->links[LINK_FAILED];
	return job;
}

static bool lock_for_recovery(struct klo_task *task)
{
	for (int i = 0; i < RECOVERY_LOCK_TRIES; i++) {
		if (board_try_lock(task))
			return true;
		cpu_relax();
	}
	return false;
}

/* A task that found the member alive may still be sweeping its queue. */
int jobs_recover_spawned(struct klo_task *task, struct member *dead)
{
	if (!load_relaxed(&dead->spawned.head))
		return 0;
	if (!lock_for_recovery(task))
		return -EAGAIN;
	dead->spawned.tail = NULL;
	gc_barrier(task, dead->spawned.head);
	barrier();
	store_relaxed(&dead->spawned.head, NULL);
	board_unlock(task);
	return 0;
}

int jobs_recover_late(struct klo_task *task, struct klo_task *dead)
{
	struct klo_run *run = run_of(task);
	struct run_task *slot = run_task(dead);
	task_key program = slot->job_program;

	for (struct job *job = slot->job; job; job = job->outer) {
		if (job_advance(task, job, JOB_RUNNING, JOB_DIED, 0))
			fetch_add(&run->shared->jobs_lost, 1, RELAXED);
	}
	if (slot->job || load_relaxed(&board_of(task)->submitted.head)) {
		if (!lock_for_recovery(task))
			return -EAGAIN;
		for (struct job *job = slot->job; job; job = job->outer) {
			if (job->is_submitted && job_has_failed(load_relaxed(&job->state)) &&
			    !is_recorded(task, job))
				failure_record(task, job);
		}
		queue_sweep(task, &board_of(task)->submitted, 0);
		board_unlock(task);
	}
	slot->job = NULL;
	__atomic_store_n(&slot->job_program, 0, SEQ_CST); /* for event_signal() */
	if (program) {
		failure_announce(task, program);
		event_signal(task, &program_of(run, program)->settled, 1);
	}
	/* Each looks whether its job has become an orphan. */
	jobs_poke(run, 0);
	return 0;
}
