// SPDX-License-Identifier: MIT
/* The kmod backend beside the futex one, by counts, which mean something even under emulation. */
#include <err.h>
#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/module/members.h"
#include "sync/task.h"

#define WRITERS 8
#define ROUNDS 5
#define KILLS 100
#define MESSAGES 500

static void begin_on_a_cpu(void)
{
	measure_pin(fetch_add(&tally->ready, 1, RELEASE) % 2);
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

	begin_on_a_cpu();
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

static void report_median(const char *load, const char *what, double *samples)
{
	measure_sort(samples, ROUNDS);
	report(load, what, measure_percentile(samples, ROUNDS, 0.5), "a million updates");
}

/* Leaves the counts in the tally, and returns the millions of updates that were made. */
static double contend(unsigned int steps)
{
	const s64 updates = (s64)WRITERS * updates_of(steps);
	struct klo_value sum;

	new_cell();
	for (int i = 0; i < WRITERS; i++)
		fork_member(write_cell, steps);
	for (int i = 0; i < WRITERS; i++)
		reap();
	check(klo_cell_get(task, subject, &sum));
	if (klo_as_int(sum) != updates)
		errx(1, "updates were lost");
	return (double)updates / 1e6;
}

static void measure_contention(const char *load, unsigned int steps)
{
	double wasted_spins[ROUNDS], calls[ROUNDS], switches[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		const double millions = contend(steps);

		wasted_spins[round] = (double)tally->wasted_spins / millions;
		calls[round] = (double)tally->calls / millions;
		switches[round] = (double)tally->switches / millions;
	}
	report_median(load, "wasted spins", wasted_spins);
	report_median(load, "system calls", calls);
	report_median(load, "context switches", switches);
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

/* The first to get the cell dies with it. */
static void crash_or_resume(unsigned int unused)
{
	struct klo_value value;

	(void)unused;
	fetch_add(&tally->ready, 1, RELEASE);
	check(klo_cell_lock(task, subject, &value));
	if (!tally->crashed_at) {
		tally->crashed_at = measure_now_ns();
		raise(SIGKILL);
	}
	tally->resumed_at = measure_now_ns();
	check(klo_cell_unlock(task, subject, value));
}

/* The second waiter fell asleep under another holder, so it is not watching the one that dies. */
static void measure_death_after_hand_over(void)
{
	struct klo_value value;
	double waits[KILLS];

	for (u32 round = 0; round < KILLS; round++) {
		new_cell();
		check(klo_cell_lock(task, subject, &value));
		fork_member(crash_or_resume, 0);
		fork_member(crash_or_resume, 0);
		await_ready(2);
		usleep(20000 + 100 * round);
		check(klo_cell_unlock(task, subject, value));
		while (wait(NULL) > 0)
			;
		if (!tally->resumed_at)
			errx(1, "no waiter outlived the holder");
		waits[round] = (double)(tally->resumed_at - tally->crashed_at) / 1e3;
	}
	measure_sort(waits, KILLS);
	measure_report("from the death of a new holder to an old waiter's turn, p50", who,
		       measure_percentile(waits, KILLS, 0.5), "µs");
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

static void measure(enum klo_backend backend)
{
	measure_contention("8 writers on 2 CPUs, short hold", 10);
	measure_contention("8 writers on 2 CPUs, long hold", 1000);
	measure_event_loop(backend); /* before a death starts the helper thread */
	measure_deaths();
	measure_death_after_hand_over();
}

int main(void)
{
	on_each_backend(measure);
	return 0;
}
