// SPDX-License-Identifier: MIT
/*
 * The kmod backend beside the futex one, by counts, which mean something even under emulation. It
 * needs the module, and root for the tracepoint that counts system calls.
 */
#include <err.h>
#include <errno.h>
#include <klosure.h>
#include <liburing.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/measure.h"
#include "sync/task.h"

#define TRACEPOINT "/sys/kernel/tracing/events/raw_syscalls/sys_enter/id"
#define WRITERS 8
#define KILLS 100
#define MESSAGES 500

struct tally {
	u32 ready;
	u64 wasted_spins, calls, switches, deaths;
};

static struct klo_task *task;
static struct klo_value subject;
static struct tally *tally;
static const char *who;
static u64 tracepoint;

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", klo_error_message(task));
}

/* Counts the calling thread's system calls, and those of threads that it starts. */
static int count_calls(void)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT,
					 .size = sizeof(event),
					 .config = tracepoint,
					 .inherit = 1 };
	int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);

	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static u64 calls_counted(int fd)
{
	u64 count;

	if (read(fd, &count, sizeof(count)) != sizeof(count))
		err(1, "perf event");
	close(fd);
	return count - 1;
}

static u64 context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* The child exits after @body, in which @subject is the one that this process published. */
static pid_t fork_member(void (*body)(unsigned int), unsigned int argument)
{
	struct klo_run *run = klo_run_of(task);
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return pid;
	check(klo_rejoin(run, &task));
	check(klo_lookup(task, "subject", KLO_ANY_TYPE, &subject));
	body(argument);
	klo_detach(task);
	_exit(0);
}

static void reap(void)
{
	int status;

	if (wait(&status) < 0 || status)
		errx(1, "a member failed");
}

static void new_cell(void)
{
	*tally = (struct tally){ 0 };
	check(klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0), &subject));
	check(klo_publish(task, "subject", subject));
}

static void await_ready(u32 count)
{
	while (load_acquire(&tally->ready) < count)
		usleep(100);
}

static void work(unsigned int steps)
{
	for (volatile unsigned int step = 0; step < steps; step++)
		;
}

static unsigned int updates_of(unsigned int steps)
{
	return 40000000 / (steps + 40);
}

static void write_cell(unsigned int steps)
{
	const struct wait_counts *waits = &sync_of(task)->waits;
	struct klo_value value;
	u64 switches;
	int calls;

	measure_pin(fetch_add(&tally->ready, 1, RELEASE) % 2);
	await_ready(WRITERS);
	switches = context_switches();
	calls = count_calls();
	for (unsigned int left = updates_of(steps); left; left--) {
		check(klo_cell_lock(task, subject, &value));
		work(steps);
		check(klo_cell_unlock(task, subject, klo_int(klo_as_int(value) + 1)));
		work(steps);
	}
	fetch_add(&tally->calls, calls_counted(calls), RELAXED);
	fetch_add(&tally->switches, context_switches() - switches, RELAXED);
	fetch_add(&tally->wasted_spins, waits->wasted_spins, RELAXED);
}

static void report_contention(const char *hold, const char *what, double count)
{
	char row[96];

	snprintf(row, sizeof(row), "8 writers on 2 CPUs, %s: %s", hold, what);
	measure_report(row, who, count, "a million updates");
}

static void measure_contention(const char *hold, unsigned int steps)
{
	const s64 updates = (s64)WRITERS * updates_of(steps);
	const double millions = (double)updates / 1e6;
	struct klo_value sum;

	new_cell();
	for (int i = 0; i < WRITERS; i++)
		fork_member(write_cell, steps);
	for (int i = 0; i < WRITERS; i++)
		reap();
	check(klo_cell_get(task, subject, &sum));
	if (klo_as_int(sum) != updates)
		errx(1, "updates were lost");
	report_contention(hold, "wasted spins", (double)tally->wasted_spins / millions);
	report_contention(hold, "system calls", (double)tally->calls / millions);
	report_contention(hold, "context switches", (double)tally->switches / millions);
}

static void hold_until_killed(unsigned int unused)
{
	struct klo_value value;

	(void)unused;
	check(klo_cell_lock(task, subject, &value));
	fetch_add(&tally->ready, 1, RELEASE);
	pause();
}

static void wait_for_cell(unsigned int unused)
{
	(void)unused;
	fetch_add(&tally->ready, 1, RELEASE);
	check(klo_cell_add(task, subject, 1, NULL));
	tally->deaths += !!sync_of(task)->waits.deaths;
}

static void measure_deaths(void)
{
	new_cell();
	for (u32 round = 0; round < KILLS; round++) {
		pid_t holder = fork_member(hold_until_killed, 0);

		await_ready(2 * round + 1);
		fork_member(wait_for_cell, 0);
		await_ready(2 * round + 2);
		usleep(20000 + 100 * round);
		kill(holder, SIGKILL);
		waitpid(holder, NULL, 0);
		reap();
	}
	measure_report("waits for a killed holder that its death did not end", who,
		       (double)(KILLS - tally->deaths), "of 100");
}

/* Slowly enough that the receiver has to wait for each. */
static void send_slowly(unsigned int count)
{
	while (count--) {
		usleep(2000);
		check(klo_send(task, subject, klo_int(count), KLO_FOREVER));
	}
}

static void wait_on_ring(struct io_uring *ring, struct klo_watch *watch, int watch_fd)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
	struct klo_wait_args args;

	if (!sqe)
		errx(1, "the ring is full");
	if (watch) {
		check(klo_watch_arm(task, watch));
		io_uring_prep_poll_add(sqe, watch_fd, POLLIN);
	} else {
		check(klo_prep_wait(task, sqe, &args, subject, KLO_CAN_RECV));
	}
	if (io_uring_submit_and_wait(ring, 1) != 1)
		errx(1, "io_uring_enter failed");
	io_uring_cq_advance(ring, 1);
}

static int thread_count(void)
{
	struct stat tasks;

	return stat("/proc/self/task", &tasks) ? -1 : (int)tasks.st_nlink - 2;
}

/* On futex, the loop has to poll a watch's descriptor. */
static void measure_event_loop(enum klo_backend backend)
{
	int calls, threads = thread_count(), watch_fd = -1, waits = 0, result;
	struct klo_watch *watch = NULL;
	struct klo_value message;
	struct io_uring ring;

	check(klo_channel_new(task, klo_type_from(task, "chan<int>"), 16, &subject));
	check(klo_publish(task, "subject", subject));
	if (io_uring_queue_init(8, &ring, 0))
		errx(1, "io_uring is not available");
	fork_member(send_slowly, MESSAGES);
	calls = count_calls();
	if (backend == KLO_BACKEND_FUTEX)
		check(watch_fd = klo_watch_open(task, subject, KLO_CAN_RECV, &watch));
	for (int received = 0; received < MESSAGES; received++) {
		for (; (result = klo_recv(task, subject, &message, 0)) == -EAGAIN; waits++)
			wait_on_ring(&ring, watch, watch_fd);
		check(result);
	}
	measure_report("a channel wait in an io_uring loop: system calls", who,
		       (double)calls_counted(calls) / waits, "a wait");
	measure_report("a channel wait in an io_uring loop: extra threads", who,
		       thread_count() - threads, "threads");
	check(klo_watch_close(task, watch));
	io_uring_queue_exit(&ring);
	reap();
}

static void measure(enum klo_backend backend, const char *name)
{
	who = name;
	check(klo_open(&(struct klo_options){ .backend = backend }, &task));
	measure_contention("short hold", 10);
	measure_contention("long hold", 1000);
	measure_deaths();
	measure_event_loop(backend);
	klo_detach(task);
}

int main(void)
{
	FILE *file = fopen(TRACEPOINT, "re");
	char line[32];

	if (!file || !fgets(line, sizeof(line), file) || access(KLO_DEVICE_PATH, W_OK)) {
		warnx("not measured: it needs the module, and root");
		return 0;
	}
	tracepoint = strtoull(line, NULL, 10);
	tally = measure_shared(sizeof(*tally));
	setvbuf(stdout, NULL, _IOLBF, 0);
	measure(KLO_BACKEND_KMOD, "klosure");
	measure(KLO_BACKEND_FUTEX, "futex");
	return 0;
}
