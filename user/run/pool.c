// SPDX-License-Identifier: MIT
/*
 * A pool of worker processes. Each has a keeper, a thread that forks it, waits for it and forks its
 * replacement. The kernel kills a worker whose keeper dies, so none outlives this process.
 *
 * Workers are forked and not executed, so they keep the host's registered functions.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/board.h"

/* A worker takes two slots, and more while its jobs wait. */
#define WORKERS_MAX 480

#define RETRY_FIRST_NS NS_PER_MS
#define RETRY_LONGEST_NS NS_PER_SECOND
#define LEAVE_PATIENCE_NS NS_PER_SECOND

/* All but @count is under the run's lock. */
struct worker_pool {
	pthread_cond_t changed;
	bool stopping;
	u32 count;
	u32 attempted; /* keepers that have made their first fork, or failed to */
	u32 alive;
	int error;
	pid_t pids[]; /* 0 unless the process exists, alive or not yet reaped */
};

static struct klo_task *volatile serving;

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

static int worker_main(struct klo_run *inherited, pid_t parent)
{
	struct klo_task *task;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent || run_rejoin(inherited, &task))
		return EXIT_FAILURE;
	run_of(task)->pool_owner = inherited->member_key;
	serving = task;
	take_signals();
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
static pid_t fork_worker(struct klo_run *run, pid_t *place, bool is_first)
{
	struct worker_pool *pool = run->pool;
	pid_t parent = getpid(), pid = fork();

	if (!pid)
		_exit(worker_main(run, parent));
	if (pid < 0)
		pid = -errno;
	pthread_mutex_lock(&run->lock);
	if (pid > 0) {
		*place = pid;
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

/* It is reaped only once nobody can signal it any more. Returns whether it got as far as serving. */
static bool reap_worker(struct klo_run *run, pid_t *place, pid_t pid)
{
	siginfo_t end = { 0 };

	while (waitid(P_PID, pid, &end, WEXITED | WNOWAIT) && errno == EINTR)
		;
	pthread_mutex_lock(&run->lock);
	*place = 0;
	run->pool->alive--;
	pthread_cond_broadcast(&run->pool->changed);
	pthread_mutex_unlock(&run->lock);
	waitpid(pid, NULL, WNOHANG);
	return end.si_code != CLD_EXITED || end.si_status == EXIT_SUCCESS;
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

static void keeper_main(struct klo_run *run, void *place)
{
	bool is_first = true;
	u64 retry = 0;

	do {
		pid_t pid = fork_worker(run, place, is_first);

		is_first = false;
		if (pid > 0 && reap_worker(run, place, pid))
			retry = 0;
		else
			retry = min(2 * retry + RETRY_FIRST_NS, RETRY_LONGEST_NS);
	} while (rest(run, retry));
}

/* One at a time, so that no thread of ours is busy while another forks. */
static int start_keepers(struct klo_run *run)
{
	struct worker_pool *pool = run->pool;
	int err = 0;

	for (u32 i = 0; !err && i < pool->count; i++) {
		err = thread_start(run, keeper_main, &pool->pids[i]);
		pthread_mutex_lock(&run->lock);
		while (!err && pool->attempted <= i)
			pthread_cond_wait(&pool->changed, &run->lock);
		err = err ?: pool->error;
		pthread_mutex_unlock(&run->lock);
	}
	return err;
}

/* Returns -EBUSY, and sets no error, if the process has a pool. */
static int pool_start(struct klo_task *task, u32 count)
{
	struct worker_pool *pool = calloc(1, sizeof(*pool) + count * sizeof(pid_t)), *none = NULL;
	struct klo_run *run = run_of(task);
	int err;

	if (!pool)
		return task_fail_private_memory(task);
	pool->count = count;
	pthread_cond_init(&pool->changed, NULL);
	if (!try_cmpxchg(&run->pool, &none, pool, RELEASE)) { /* pairs with pool_stop() */
		free(pool);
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

static bool has_worker(const struct klo_run *run)
{
	for_each_slot(task, run) {
		if (slot_in_use(task) && load_relaxed(&run_task(task)->role) == ROLE_WORKER &&
		    !key_is_dead(run, slot_key(task)))
			return true;
	}
	return false;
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
		if (pool->pids[i])
			kill(pool->pids[i], signal);
	}
}

/* Workers leave a named run in good order, so that its other members have nothing to recover. */
void pool_stop(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	struct worker_pool *pool = load_acquire(&run->pool);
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
	free(run->pool);
}
