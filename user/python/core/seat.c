// SPDX-License-Identifier: MIT
/*
 * Threads, forks and signals. Any thread may use a Run: it gets a task at its first call, which
 * ends with the thread. A forked child rejoins in the same way.
 */
#include "core.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define THREAD_KEY "klosure.thread"
#define NS_PER_SECOND 1000000000ULL

unsigned int fork_generation;

static __thread struct seat *own_seats __attribute__((__tls_model__("initial-exec")));

/* The child leaks its parent's seats, to which open blocks and calls may still point. */
static void after_fork(void)
{
	fork_generation++;
	own_seats = NULL;
}

int seats_init(void)
{
	if (!pthread_atfork(NULL, NULL, after_fork))
		return 0;
	PyErr_NoMemory();
	return -1;
}

static void orphans_forget(struct orphan **list)
{
	while (*list) {
		struct orphan *orphan = *list;

		*list = orphan->next;
		free(orphan);
	}
}

/* With no memory for it, the share stays until the process leaves the run. */
static void orphan_add(struct orphan **list, struct klo_value share)
{
	struct orphan *orphan = malloc(sizeof(*orphan));

	if (!orphan)
		return;
	*orphan = (struct orphan){ *list, share };
	*list = orphan;
}

void orphans_release(struct seat *seat)
{
	struct orphan **lists[] = { &seat->orphans, &seat->run->orphans };

	for (int i = 0; i < 2 && !seat->blocks; i++) {
		for (const struct orphan *orphan = *lists[i]; orphan; orphan = orphan->next)
			klo_release(seat->task, orphan->share);
		orphans_forget(lists[i]);
	}
}

struct seat *seat_find(const struct run *run)
{
	struct seat *seat = own_seats;

	while (seat && seat->run != run)
		seat = seat->next_of_thread;
	return seat;
}

/*
 * This never attaches, since objects also go while their thread ends. The library refuses to
 * release a cell that the task's block holds, and what belongs to another task, such as a job.
 */
void share_release(struct run *run, struct klo_value share, uint64_t owner)
{
	struct seat *seat = seat_find(run);
	const int err = seat ? klo_release(seat->task, share) : -EPERM;
	const uint8_t kind = klo_kind(share);
	const bool is_local =
		kind == KLO_KIND_HANDLE || kind == KLO_KIND_TASK || kind == KLO_KIND_SUBSCRIPTION;

	if (likely(!err) || run->generation != fork_generation || run->has_left)
		return;
	if (err == -EPERM && !is_local) {
		orphan_add(&run->orphans, share);
		return;
	}
	if (err != -EBUSY) {
		for (seat = run->seats; seat && seat->number != owner;)
			seat = seat->next_of_run;
	}
	if (seat)
		orphan_add(&seat->orphans, share);
}

/* Ends the calling thread's tasks in runs that have been left. */
static void end_vacant_seats(void)
{
	for (struct seat **link = &own_seats; *link;) {
		struct seat *seat = *link;

		if (seat->run) {
			link = &seat->next_of_thread;
			continue;
		}
		*link = seat->next_of_thread;
		for (const struct orphan *orphan = seat->orphans; orphan; orphan = orphan->next)
			klo_release(seat->task, orphan->share);
		orphans_forget(&seat->orphans);
		klo_detach(seat->task);
		free(seat);
	}
}

static void run_leave(struct run *run)
{
	for (struct seat *seat = run->seats; seat; seat = seat->next_of_run)
		seat->run = NULL;
	run->seats = NULL;
	run->is_closed = run->has_left = true;
	orphans_forget(&run->orphans);
	if (run->keeper)
		sem_post(run->keeper);
	run->keeper = NULL;
	end_vacant_seats();
}

void run_settle(struct run *run)
{
	struct seat *seat = seat_find(run);

	if (run->users || run->has_left || run->generation != fork_generation)
		return;
	for (struct value *value = run->values; value; value = value->next) {
		if (!value->views)
			value_drop(value);
	}
	if (seat)
		orphans_release(seat);
	if (!run->views)
		run_leave(run);
}

/* A process leaves a run with its last task, so a Run that outlives its threads needs a keeper. */
struct keeper {
	sem_t may_end;
	sem_t *has_attached;
	struct klo_run *handle;
	int err;
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static void *keep_run(void *data)
{
	struct keeper *keeper = data;
	struct klo_task *task = NULL;

	keeper->err = klo_attach(keeper->handle, &task);
	sem_post(keeper->has_attached);
	wait_for(&keeper->may_end);
	klo_detach(task);
	free(keeper);
	return NULL;
}

static bool keeper_start(struct run *run)
{
	struct keeper *keeper = malloc(sizeof(*keeper));
	sigset_t all, before;
	sem_t has_attached;
	pthread_t thread;
	int err;

	if (!keeper)
		return false;
	*keeper = (struct keeper){ .has_attached = &has_attached, .handle = run->handle };
	sem_init(&keeper->may_end, 0, 0);
	sem_init(&has_attached, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&thread, NULL, keep_run, keeper);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (err) {
		free(keeper);
		return false;
	}
	pthread_detach(thread);
	wait_for(&has_attached);
	run->keeper = &keeper->may_end;
	return !keeper->err;
}

static void seat_vacate(struct seat *seat)
{
	struct run *run = seat->run;
	struct seat **link = &run->seats;

	while (*link != seat)
		link = &(*link)->next_of_run;
	*link = seat->next_of_run;
	seat->run = NULL;
	run->users -= seat->blocks;
	if (!run->seats && !run->keeper && !(Py_IsInitialized() && keeper_start(run)))
		run_leave(run);
}

/* Python also clears the states of other threads than the caller: after a fork, and at its end. */
static void thread_ends(PyObject *capsule)
{
	struct seat *seat;

	if (PyCapsule_GetPointer(capsule, THREAD_KEY) != &own_seats)
		return;
	do {
		for (seat = own_seats; seat && !seat->run;)
			seat = seat->next_of_thread;
		if (seat)
			seat_vacate(seat);
	} while (seat);
	end_vacant_seats();
}

static int watch_thread(void)
{
	PyObject *state = PyThreadState_GetDict();
	OWNED capsule = NULL;

	if (!state) {
		PyErr_NoMemory();
		return -1;
	}
	if (PyDict_GetItemString(state, THREAD_KEY))
		return 0;
	capsule = PyCapsule_New(&own_seats, THREAD_KEY, NULL);
	if (!capsule || PyDict_SetItemString(state, THREAD_KEY, capsule))
		return -1;
	return PyCapsule_SetDestructor(capsule, thread_ends);
}

static void before_sleep(void *data)
{
	struct seat *seat = data;

	if (seat->in_call && !seat->released)
		seat->released = PyEval_SaveThread();
}

/* Only looks: the handler runs once the call has returned. */
static bool has_interrupt(struct seat *seat)
{
	bool has;

	PyEval_RestoreThread(seat->released);
	has = PyOS_InterruptOccurred();
	if (has)
		PyErr_SetInterrupt();
	seat->released = PyEval_SaveThread();
	return has;
}

/*
 * A wait of the main thread comes up for signals at each tick, and is then made again. A script
 * cannot be, so only Ctrl-C ends one, and only one that has lasted from one tick to the next.
 */
static bool should_cancel(void *data)
{
	struct seat *seat = data;

	if (!seat->released)
		return false;
	/* Nothing else is read on the strength of this flag, which close() sets under the GIL. */
	seat->is_cancelled |= __atomic_load_n(&seat->run->is_closed, __ATOMIC_RELAXED) ||
			      (seat->takes_signals &&
			       (!seat->runs_once || (seat->ticks++ && has_interrupt(seat))));
	return seat->is_cancelled;
}

static void *raise_closed(void)
{
	return raise_error("invalid", "the run is closed");
}

bool call_must_repeat(struct seat *seat, int64_t *status)
{
	const bool was_ended = *status == -EINTR ||
			       (seat->is_cancelled && (*status == -ECANCELED || seat->runs_once));
	const bool can_repeat = !seat->runs_once;

	PyEval_RestoreThread(seat->released);
	seat->released = NULL;
	if (seat->is_cancelled)
		klo_resume(seat->task);
	seat->is_cancelled = seat->runs_once = false;
	seat->ticks = 0;
	if (!was_ended || *status >= 0)
		return false;
	*status = RAISED;
	if (PyErr_CheckSignals())
		return false;
	if (seat->run->is_closed)
		return raise_closed();
	return can_repeat || raise_error("cancelled", "an interrupt has cancelled the script");
}

struct seat *seat_new(struct run *run, struct klo_task *task)
{
	static uint64_t last_number;
	struct seat *seat = calloc(1, sizeof(*seat));
	const struct klo_hooks hooks = { before_sleep, should_cancel, seat };

	if (!seat) {
		PyErr_NoMemory();
		goto detach;
	}
	seat->task = task;
	if (watch_thread() || check_status(seat, klo_set_hooks(task, &hooks) ?:
							 klo_use_engine(task, KLO_ENGINE_AUTO)))
		goto detach;
	seat->run = run;
	seat->number = ++last_number;
	seat->takes_signals = gettid() == getpid();
	seat->next_of_thread = own_seats;
	seat->next_of_run = run->seats;
	own_seats = run->seats = seat;
	run->handle = klo_run_of(task);
	return seat;

detach:
	klo_detach(task);
	free(seat);
	return NULL;
}

/* A run can be rejoined once, so a second Run that a child has inherited goes by its name. */
static struct seat *rejoin(struct run *run)
{
	struct klo_task *task;
	struct seat *seat;
	int err = klo_rejoin(run->handle, &task);

	if (err == -EINVAL && run->name != Py_None)
		err = klo_open(&(struct klo_options){ name_text(run->name), KLO_JOIN }, &task);
	if (err)
		return raise_os_error(err);
	run->seats = NULL;
	seat = seat_new(run, task);
	if (!seat)
		return NULL;
	run->generation = fork_generation;
	run->keeper = NULL;
	run->users = 0;
	orphans_forget(&run->orphans);
	for (struct value *value = run->values; value; value = value->next) {
		value->loans = 0;
		if (value->state == VALUE_HELD)
			value->state = VALUE_INHERITED;
	}
	return seat;
}

static struct seat *enter_slowly(struct run *run)
{
	struct seat *seat = seat_find(run);
	OWNED result = NULL;
	struct klo_task *task;
	int err;

	end_vacant_seats();
	if (run->is_closed)
		return raise_closed();
	if (run->generation != fork_generation) {
		result = rejoin(run) ? PyObject_CallMethod((PyObject *)run, "_rejoined", NULL) :
				       NULL;
		return result ? run_enter(run) : NULL;
	}
	if (!seat) {
		err = klo_attach(run->handle, &task);
		seat = err ? raise_os_error(err) : seat_new(run, task);
	}
	if (!seat)
		return NULL;
	orphans_release(seat);
	run->users++;
	return seat;
}

struct seat *run_enter(struct run *run)
{
	struct seat *seat = own_seats;

	if (unlikely(!seat || seat->run != run || run->is_closed || seat->orphans || run->orphans))
		return enter_slowly(run);
	run->users++;
	return seat;
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int timeout_start(struct timeout *timeout, PyObject *seconds)
{
	double ns;

	*timeout = (struct timeout){ KLO_FOREVER };
	if (!seconds || seconds == Py_None)
		return 0;
	ns = ceil(PyFloat_AsDouble(seconds) * NS_PER_SECOND);
	if (PyErr_Occurred())
		return -1;
	if (!(ns >= 0)) {
		PyErr_Format(PyExc_ValueError, "a time is None or at least 0 seconds, not %R",
			     seconds);
		return -1;
	}
	if (ns < (double)INT64_MAX)
		*timeout = (struct timeout){ (uint64_t)ns, ns > 0 ? now_ns() : 0 };
	return 0;
}

/* A time that has passed leaves a nanosecond, since 0 would make the error `would_block`. */
uint64_t timeout_left(const struct timeout *timeout)
{
	uint64_t spent;

	if (!timeout->start)
		return timeout->length;
	spent = now_ns() - timeout->start;
	return spent < timeout->length ? timeout->length - spent : 1;
}
