// SPDX-License-Identifier: MIT
/*
 * The queues of jobs. Their lock has no undo log: the stores come in an order that leaves a queue
 * whole wherever its holder is killed, and can only leak.
 *
 * Starting a job takes no lock, so a task that stops there holds up nobody.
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

/* The stack's share of the older job moves to the new one's link. Both are known to any marking. */
void queue_offer(struct job_queue *queue, struct job *job)
{
	struct job *older = load_relaxed(&queue->arrivals);

	fetch_add(&queue->arrival_count, 1, RELAXED);
	do
		store_relaxed(&job->links[LINK_ARRIVED], older);
	while (!try_cmpxchg(&queue->arrivals, &older, job, SEQ_CST)); /* pairs with queue_admit() */
}

static struct job **queue_end(struct job_queue *queue, enum job_link link)
{
	struct job **end = queue->tail ? &queue->tail->links[link] : &queue->head;

	while (*end)
		end = &(*end)->links[link];
	return end;
}

/* Releases the arrivals before @job, one at a time. */
static void cut_arrivals(struct klo_task *task, struct job *job)
{
	for (struct job *older, *cut = NULL; job; job = cut = older) {
		older = job->links[LINK_ARRIVED];
		gc_barrier(task, older);
		store_relaxed(&job->links[LINK_ARRIVED], NULL);
		barrier();
		object_release(task, cut);
	}
}

/* A job stays on the stack until it is in the queue, so a kill in between loses none. */
void queue_admit(struct klo_task *task, struct job_queue *queue)
{
	struct job *const newest = load_acquire(&queue->arrivals), *oldest = NULL,
			  *expected = newest;
	bool is_off;

	if (!newest)
		return;
	store_relaxed(&queue->arrival_count, 0);
	for (struct job *job = newest; job && !job->is_admitted; job = job->links[LINK_ARRIVED]) {
		job->newer = oldest;
		oldest = job;
	}
	for (struct job *job = oldest; job; job = job->newer) {
		/* The last holder may have been killed just after it had queued this one. */
		if (queue_end(queue, LINK_WAITING) != &job->links[LINK_WAITING]) {
			object_retain(job);
			queue_push(queue, LINK_WAITING, job);
		}
		barrier();
		job->is_admitted = true;
		barrier();
	}
	gc_barrier(task, newest);
	is_off = try_cmpxchg(&queue->arrivals, &expected, NULL, SEQ_CST); /* see queue_peek() */
	cut_arrivals(task, newest);
	if (is_off)
		object_release(task, newest);
}

void queue_push(struct job_queue *queue, enum job_link link, struct job *job)
{
	store_release(queue_end(queue, link), job); /* pairs with the marker, which takes no lock */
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
	queue_admit(task, queue);
	while (queue->head && !still_waits(queue->head))
		queue_drop(task, queue, NULL, queue->head);
}

void board_tidy(struct klo_task *task, struct job_queue *queue)
{
	if (!board_try_lock(task))
		return;
	queue_trim(task, queue);
	board_unlock(task);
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

	queue_admit(task, queue);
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
	const struct job *head = queue_peek(queue);
	bool claimed = false;

	if (!head)
		return -EAGAIN;
	__builtin_prefetch(head, 1);
	if (!board_try_lock(task))
		return -EINPROGRESS;
	queue_admit(task, queue);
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
	queue_admit(task, queue);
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
	return queue_peek(&board_of(task)->submitted) || queue_peek(&run_of(task)->member->spawned);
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
	if (!queue_peek(&dead->spawned))
		return 0;
	if (!lock_for_recovery(task))
		return -EAGAIN;
	queue_admit(task, &dead->spawned);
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
	if (slot->job || queue_peek(&board_of(task)->submitted)) {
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
