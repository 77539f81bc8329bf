// SPDX-License-Identifier: MIT
/*
 * A pool of worker processes. Each has a keeper, a thread that forks it, waits for it and forks its
 * replacement. The kernel kills a worker whose keeper dies, so none outlives this process.
 *
 * Workers are forked and not executed, so they keep the host's registered functions.
 *
 * A keeper whose workers keep ending before they can serve gives up, and from then on tries only
 * when a job waits. If that fails too and the run has no worker, it fails the jobs with the cause.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cancellation.h"
#include "run/board.h"
#include "run/message.h"

/* A worker takes two slots, and more while its jobs wait. */
#define WORKERS_MAX 480

/* The rests between these tries double, and come to a quarter of a second. */
#define START_TRIES 8
#define RETRY_FIRST_NS NS_PER_MS
#define LEAVE_PATIENCE_NS NS_PER_SECOND

/* In memory that the workers share, so that one which cannot join the run can still say why. */
struct worker_record {
	pid_t pid; /* 0 unless the process exists, alive or not yet reaped; under the run's lock */
	/* The worker writes these, and its keeper reads them when it has ended. Others take hints. */
	bool has_started;
	char failure[200];
};

/* All but @count and @workers is under the run's lock. */
struct worker_pool {
	pthread_cond_t changed;
	bool stopping;
	u32 count;
	u32 attempted; /* keepers that have made their first fork, or failed to */
	u32 alive;
	int error;
	struct worker_record *workers;
};

/* In a pool's worker: its task, and its copy of the pool. */
static struct klo_task *volatile serving;
static const struct worker_pool *own_pool;

bool pool_has_starting_worker(void)
{
	for (u32 i = 0; own_pool && i < own_pool->count; i++) {
		if (load_relaxed(&own_pool->workers[i].pid) &&
		    !load_relaxed(&own_pool->workers[i].has_started))
			return true;
	}
	return false;
}

static void stop_serving(int signal __attribute__((__unused__)))
{
	if (serving)
		run_interrupt(serving, 0);
}

/* The host's handlers are not for a worker. A terminal's SIGINT is for its program to act on. */
static void take_signals(void)
{
	struct sigaction action;
	sigset_t blocked;

	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(&blocked, number) == 1 && !sigaction(number, NULL, &action) &&
		    action.sa_handler != SIG_IGN && action.sa_handler != SIG_DFL)
			signal(number, SIG_DFL);
	}
	signal(SIGINT, SIG_IGN);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = stop_serving }, NULL);
	sigemptyset(&blocked);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}

#define note_failure(worker, ...) \
	snprintf((worker)->failure, sizeof((worker)->failure), __VA_ARGS__)

static int worker_main(struct klo_run *inherited, pid_t parent, struct worker_record *record)
{
	struct klo_task *task;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL)) {
		note_failure(record, "prctl(PR_SET_PDEATHSIG) failed: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	if (getppid() != parent) {
		note_failure(record, "its parent has gone, or is in another PID namespace");
		return EXIT_FAILURE;
	}
	if (run_rejoin(inherited, &task)) {
		note_failure(record, "%s", run_message());
		return EXIT_FAILURE;
	}
	run_of(task)->pool_owner = inherited->member_key;
	serving = task;
	own_pool = inherited->pool;
	take_signals();
	/* A forked child's first thread is where ThreadSanitizer, or a filter, would end it. */
	monitor_start(run_of(task));
	store_relaxed(&run_task(task)->role, ROLE_WORKER);
	store_relaxed(&record->has_started, true);
	worker_serve(task);
	serving = NULL;
	task_detach(task);
	return EXIT_SUCCESS;
}

/* With the run's lock. Returns false at @deadline. */
static bool wait_for_change(struct klo_run *run, u64 deadline)
{
	struct timespec until = { (time_t)(deadline / NS_PER_SECOND),
				  (long)(deadline % NS_PER_SECOND) };

	return !pthread_cond_clockwait(&run->pool->changed, &run->lock, CLOCK_MONOTONIC, &until);
}

/* Returns the worker's pid, or a negative errno. */
static pid_t fork_worker(struct klo_run *run, struct worker_record *record, bool is_first)
{
	struct worker_pool *pool = run->pool;
	pid_t parent = getpid(), pid = fork();

	if (!pid)
		_exit(worker_main(run, parent, record));
	if (pid < 0)
		pid = -errno;
	pthread_mutex_lock(&run->lock);
	if (pid > 0) {
		record->pid = pid;
		pool->alive++;
		/* It takes the signal before it takes a job, and leaves the run in order. */
		if (pool->stopping)
			kill(pid, SIGTERM);
	} else if (is_first) {
		pool->error = pid;
	}
	pool->attempted += is_first;
	pthread_cond_broadcast(&pool->changed);
	pthread_mutex_unlock(&run->lock);
	return pid;
}

/* It is reaped only once nobody can signal it any more. */
static siginfo_t reap_worker(struct klo_run *run, struct worker_record *record, pid_t pid)
{
	siginfo_t end = { 0 };

	while (waitid(P_PID, pid, &end, WEXITED | WNOWAIT) && errno == EINTR)
		;
	pthread_mutex_lock(&run->lock);
	record->pid = 0;
	run->pool->alive--;
	pthread_cond_broadcast(&run->pool->changed);
	pthread_mutex_unlock(&run->lock);
	waitpid(pid, NULL, WNOHANG);
	return end;
}

/* Forks a worker and waits for its end. Returns whether it served; if not, @record says why. */
static bool run_worker(struct klo_run *run, struct worker_record *record, bool is_first)
{
	siginfo_t end;
	pid_t pid;

	record->has_started = false;
	record->failure[0] = '\0';
	pid = fork_worker(run, record, is_first);
	if (pid < 0) {
		note_failure(record, "fork() failed: %s", strerror(-pid));
		return false;
	}
	end = reap_worker(run, record, pid);
	if (record->has_started || record->failure[0])
		return record->has_started;
	if (!end.si_pid) /* the host has reaped it */
		note_failure(record, "it ended as it started");
	else if (end.si_code == CLD_EXITED)
		note_failure(record, "it exited with status %d as it started", end.si_status);
	else
		note_failure(record, "it was killed by signal %d (%s) as it started", end.si_status,
			     sigdescr_np(end.si_status) ?: "real-time");
	return false;
}

/* Returns false if the pool is stopping. */
static bool rest(struct klo_run *run, u64 ns)
{
	u64 deadline = deadline_after(ns);
	bool stopping;

	pthread_mutex_lock(&run->lock);
	while (!(stopping = run->pool->stopping) && ns && wait_for_change(run, deadline))
		;
	pthread_mutex_unlock(&run->lock);
	return !stopping;
}

static bool has_worker(const struct klo_run *run)
{
	for_each_slot(task, run) {
		if (slot_in_use(task) && load_relaxed(&run_task(task)->role) == ROLE_WORKER &&
		    !key_is_dead(run, slot_key(task)))
			return true;
	}
	return false;
}

/* In a named run, other processes' jobs go on waiting for whatever worker may come. */
static int take_unserved(struct klo_task *task,
			 struct condition *condition __attribute__((__unused__)))
{
	struct job_queue *queue = &board_of(task)->submitted;

	if (has_worker(run_of(task)))
		return -EAGAIN;
	if (run_of(task)->settings.is_named)
		return board_take_own(task, queue) ? 0 : -EAGAIN;
	return board_take(task, queue);
}

/* It takes each job as a worker would, so that a death here is like any worker's. */
static void refuse_jobs(struct klo_run *run, const char *cause)
{
	struct condition take = { .attempt = take_unserved };
	struct klo_task *task;

	if (slot_attach(run, ROLE_SERVICE, &task))
		return;
	run_task(task)->refusal = cause;
	if (!take_unserved(task, &take)) {
		while (job_run_taken(task, &take))
			;
	}
	slot_release(task);
}

/* Returns false if the pool is stopping. */
static bool rest_until_needed(struct klo_run *run)
{
	while (rest(run, EVENT_TICK_NS)) {
		if (queue_peek(&run->shared->board.submitted))
			return true;
	}
	return false;
}

static void keeper_main(struct klo_run *run, void *data)
{
	struct worker_record *record = data;
	u32 failures = 0;

	for (bool is_first = true, goes_on = true; goes_on; is_first = false) {
		failures = run_worker(run, record, is_first) ? 0 : failures + 1;
		if (failures < START_TRIES) {
			goes_on = rest(run, failures ? RETRY_FIRST_NS << failures : 0);
		} else {
			refuse_jobs(run, record->failure);
			goes_on = rest_until_needed(run);
		}
	}
}

/* One at a time, so that no thread of ours is busy while another forks. */
static int start_keepers(struct klo_run *run)
{
	struct worker_pool *pool = run->pool;
	int err = 0;
	NO_CANCELLATION();

	for (u32 i = 0; !err && i < pool->count; i++) {
		err = thread_start(run, keeper_main, &pool->workers[i]);
		pthread_mutex_lock(&run->lock);
		while (!err && pool->attempted <= i)
			pthread_cond_wait(&pool->changed, &run->lock);
		err = err ?: pool->error;
		pthread_mutex_unlock(&run->lock);
	}
	return err;
}

static struct worker_pool *pool_new(u32 count)
{
	struct worker_pool *pool = calloc(1, sizeof(*pool));

	if (!pool)
		return NULL;
	pool->count = count;
	pool->workers = mmap(NULL, count * sizeof(*pool->workers), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (pool->workers == MAP_FAILED) {
		free(pool);
		return NULL;
	}
	pthread_cond_init(&pool->changed, NULL);
	return pool;
}

static void pool_delete(struct worker_pool *pool)
{
	munmap(pool->workers, pool->count * sizeof(*pool->workers));
	free(pool);
}

/* Returns -EBUSY, and sets no error, if the process has a pool. */
static int pool_start(struct klo_task *task, u32 count)
{
	struct worker_pool *pool = pool_new(count), *none = NULL;
	struct klo_run *run = run_of(task);
	int err;

	if (!pool)
		return task_fail_private_memory(task);
	if (!try_cmpxchg(&run->pool, &none, pool, RELEASE)) { /* pairs with pool_stop() */
		pool_delete(pool);
		return -EBUSY;
	}
	store_relaxed(&run->has_workers, true);
	task_park(task);
	err = start_keepers(run);
	task_unpark(task);
	return err ? task_fail(task, ERROR_LIMIT, "cannot start a worker: %s", strerror(-err)) : 0;
}

int workers_start(struct klo_task *task, u32 count)
{
	int err;

	if (count > WORKERS_MAX)
		return task_fail(task, ERROR_INVALID, "a pool has at most %d workers, not %u",
				 WORKERS_MAX, count);
	err = pool_start(task, count ?: min(run_cpu_count(run_of(task)), (u32)WORKERS_MAX));
	if (err == -EBUSY)
		task_fail(task, ERROR_INVALID, "this process has already started its workers");
	return err;
}

int pool_start_default(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	int err;

	if (run->settings.is_named || has_worker(run)) {
		store_relaxed(&run->has_workers, true);
		return 0;
	}
	err = workers_start(task, 0);
	return err == -EBUSY ? 0 : err;
}

static void signal_all(const struct worker_pool *pool, int signal)
{
	for (u32 i = 0; i < pool->count; i++) {
		if (pool->workers[i].pid)
			kill(pool->workers[i].pid, signal);
	}
}

/* Workers leave a named run in good order, so that its other members have nothing to recover. */
void pool_stop(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	struct worker_pool *pool = load_acquire(&run->pool); /* pairs with pool_start() */
	u64 deadline;

	if (!pool)
		return;
	deadline = deadline_after(LEAVE_PATIENCE_NS);
	task_park(task);
	pthread_mutex_lock(&run->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->changed);
	if (run->settings.is_named) {
		signal_all(pool, SIGTERM);
		while (pool->alive && wait_for_change(run, deadline))
			;
	}
	signal_all(pool, SIGKILL);
	pthread_mutex_unlock(&run->lock);
	task_unpark(task);
}

void pool_free(struct klo_run *run)
{
	if (run->pool)
		pool_delete(run->pool);
}
