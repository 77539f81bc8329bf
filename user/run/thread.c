// SPDX-License-Identifier: MIT
/* The threads that the runtime starts. A process leaves a run only when they have all ended. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cancellation.h"
#include "heap/attendant.h"
#include "run/layout.h"
#include "run/output.h"

/* Closures run on a stack of their own, so this one holds only the runtime's frames. */
#define THREAD_STACK_SIZE (512 << 10)

struct thread {
	struct klo_run *run;
	void (*body)(struct klo_run *run, void *data);
	void *data;
};

/*
 * A thread that is starting can hold locks that fork() knows nothing of, such as those of a host's
 * sanitizer, which would then stay locked in the child. The host cannot wait for it, so fork() does.
 */
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t started = PTHREAD_COND_INITIALIZER;
static int starting;

static void count_starting(int change)
{
	pthread_mutex_lock(&start_lock);
	starting += change;
	pthread_cond_signal(&started);
	pthread_mutex_unlock(&start_lock);
}

void threads_before_fork(void)
{
	NO_CANCELLATION();

	pthread_mutex_lock(&start_lock);
	while (starting)
		pthread_cond_wait(&started, &start_lock);
}

void threads_after_fork(void)
{
	pthread_mutex_unlock(&start_lock);
}

void thread_unpin(const struct klo_run *run)
{
	if (CPU_COUNT(&run->settings.cpus))
		sched_setaffinity(0, sizeof(run->settings.cpus), &run->settings.cpus);
}

u32 run_cpu_count(const struct klo_run *run)
{
	return CPU_COUNT(&run->settings.cpus) ?: CPU_SETSIZE;
}

void thread_end(struct klo_run *run)
{
	pthread_mutex_lock(&run->lock);
	if (!--run->threads)
		pthread_cond_broadcast(&run->thread_ended);
	pthread_mutex_unlock(&run->lock);
}

static void *thread_main(void *data)
{
	struct thread thread = *(struct thread *)data;

	free(data);
	count_starting(-1);
	thread.body(thread.run, thread.data);
	thread_end(thread.run);
	return NULL;
}

/* Signals are the host's, but a fault's must reach its handler on whichever thread it happens. */
static void fill_blocked(sigset_t *signals)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };

	sigfillset(signals);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(signals, faults[i]);
}

/* Without @id the thread is detached. Without @cpus it has the defaults, for its stack too. */
static int create(pthread_t *id, const cpu_set_t *cpus, void *(*routine)(void *data), void *data)
{
	pthread_attr_t attr;
	sigset_t signals;
	int err;

	fill_blocked(&signals);
	pthread_attr_init(&attr);
	if (!id)
		pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	pthread_attr_setsigmask_np(&attr, &signals);
	if (cpus) {
		pthread_attr_setstacksize(&attr, THREAD_STACK_SIZE);
		pthread_attr_setaffinity_np(&attr, sizeof(*cpus), cpus);
	}
	err = pthread_create(id ?: &(pthread_t){ 0 }, &attr, routine, data);
	pthread_attr_destroy(&attr);
	return -err;
}

static void *note_tid(void *tid)
{
	*(pid_t *)tid = gettid();
	return NULL;
}

/*
 * A process's first thread takes three times as long to start as a later one, in page faults and in
 * what the kernel and the C library set up once. The host may go on to something that needs it to
 * have one thread, such as unshare(), and the kernel counts a thread for a moment after its join.
 */
static void warm_up(const struct klo_run *run)
{
	static pid_t warm_process;
	const pid_t pid = getpid();
	pthread_t id;
	pid_t tid;
	NO_CANCELLATION();

	if (exchange(&warm_process, pid, RELAXED) == pid)
		return;
	count_starting(1);
	if (!create(&id, &run->settings.cpus, note_tid, &tid)) {
		pthread_join(id, NULL);
		while (!tgkill(pid, tid, 0))
			usleep(1);
	}
	count_starting(-1);
}

void threads_warm_up(struct klo_task *task, bool is_wanted)
{
	struct klo_run *run = run_of(task);

	if (is_wanted)
		store_relaxed(&run->settings.warms_threads, true);
	if (load_relaxed(&run->settings.warms_threads))
		warm_up(run);
}

/* The thread is counted in run->threads already. */
static int launch(struct klo_run *run, void (*body)(struct klo_run *run, void *data), void *data)
{
	struct thread *thread = malloc(sizeof(*thread));
	int err;

	if (!thread)
		return -ENOMEM;
	*thread = (struct thread){ run, body, data };
	count_starting(1);
	/* The CPUs may have been taken away since, or the host's thread-local data may be large. */
	err = create(NULL, &run->settings.cpus, thread_main, thread);
	if (err == -EINVAL || err == -EPERM)
		err = create(NULL, NULL, thread_main, thread);
	if (err) {
		count_starting(-1);
		free(thread);
	}
	return err;
}

int thread_start(struct klo_run *run, void (*body)(struct klo_run *run, void *data), void *data)
{
	int err;

	pthread_mutex_lock(&run->lock);
	run->threads++;
	pthread_mutex_unlock(&run->lock);
	err = launch(run, body, data);
	if (err)
		thread_end(run);
	return err;
}

int thread_start_locked(struct klo_run *run, void (*body)(struct klo_run *run, void *data),
			void *data)
{
	int err = launch(run, body, data);

	run->threads += !err;
	return err;
}

void threads_wait(struct klo_task *task)
{
	struct klo_run *run = run_of(task);

	attendant_dismiss(task);
	task_park(task);
	output_wake();
	pthread_mutex_lock(&run->lock);
	pthread_cond_signal(&run->timer_wanted);
	while (run->threads)
		pthread_cond_wait(&run->thread_ended, &run->lock);
	pthread_mutex_unlock(&run->lock);
	task_unpark(task);
}
