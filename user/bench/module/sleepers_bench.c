// SPDX-License-Identifier: MIT
/*
 * Sleepers on one CPU: requests and replies, priority inversion, and a crowd behind a hung holder.
 * Under `scripts/guest --icount`, a ns is an instruction.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/atomic.h"
#include "bench/module/members.h"

#define REQUESTS 2000
#define BATCH 10
#define HOLD_MS 5
#define BUSY_MS 300
#define CROWD 50

static void set_policy(int policy, int priority)
{
	if (sched_setscheduler(0, policy, &(struct sched_param){ priority }))
		err(1, "sched_setscheduler");
}

static struct klo_value new_channel(const char *name)
{
	struct klo_value channel;

	check(klo_channel_new(task, klo_type_from(task, "chan<int>"), 16, &channel));
	check(klo_publish(task, name, channel));
	return channel;
}

static void answer(struct klo_value replies)
{
	struct klo_value request;

	for (int i = 0; i < REQUESTS; i++) {
		check(klo_recv(task, subject, &request, KLO_FOREVER));
		check(klo_send(task, replies, request, KLO_FOREVER));
	}
}

static void ask_some(struct klo_value replies, int count)
{
	struct klo_value reply;

	for (int i = 0; i < count; i++) {
		check(klo_send(task, subject, klo_int(i), KLO_FOREVER));
		check(klo_recv(task, replies, &reply, KLO_FOREVER));
		if (klo_as_int(reply) != i)
			errx(1, "a reply was wrong");
	}
}

static void ask(struct klo_value replies)
{
	ask_some(replies, REQUESTS);
}

/* The median of short batches, since an emulated clock jumps now and then. */
static double time_a_hop(struct klo_value replies)
{
	double batches[REQUESTS / BATCH];

	for (size_t i = 0; i < ARRAY_SIZE(batches); i++) {
		const u64 start = measure_now_ns();

		ask_some(replies, BATCH);
		batches[i] = (double)(measure_now_ns() - start) / (2 * BATCH);
	}
	measure_sort(batches, ARRAY_SIZE(batches));
	return measure_percentile(batches, ARRAY_SIZE(batches), 0.5);
}

static void count_calls_of(void (*side)(struct klo_value replies), struct klo_value replies)
{
	const int counter = count_calls();

	side(replies);
	fetch_add(&tally->calls, calls_counted(counter), RELAXED);
}

static void serve(unsigned int unused)
{
	struct klo_value replies;

	(void)unused;
	check(klo_lookup(task, "replies", KLO_ANY_TYPE, &replies));
	fetch_add(&tally->ready, 1, RELEASE);
	answer(replies);
	count_calls_of(answer, replies);
}

/* Counting system calls adds to each, so the time is that of a pass which does not. */
static void measure_requests(const char *load, int policy)
{
	const struct klo_value replies = new_channel("replies");

	*tally = (struct tally){ 0 };
	set_policy(policy, 0);
	subject = new_channel("subject");
	fork_member(serve, 0);
	await_ready(1);
	report(load, "a hop", time_a_hop(replies), "ns");
	count_calls_of(ask, replies);
	reap();
	report(load, "system calls", (double)tally->calls / (2 * REQUESTS), "a hop");
}

static void work_for(clockid_t clock, long ms)
{
	struct timespec start, now;

	clock_gettime(clock, &start);
	do
		clock_gettime(clock, &now);
	while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec <
	       ms * 1000000);
}

static void hold(unsigned int ms)
{
	check(klo_begin(task, &subject, 1, KLO_FOREVER));
	fetch_add(&tally->ready, 1, RELEASE);
	if (ms)
		work_for(CLOCK_THREAD_CPUTIME_ID, ms);
	while (!ms && !load_relaxed(&tally->stop))
		usleep(100000);
	check(klo_commit(task));
}

static void fork_holder(bool in_own_namespace)
{
	if (!in_own_namespace) {
		fork_member(hold, HOLD_MS);
	} else if (!fork()) {
		if (unshare(CLONE_NEWPID))
			err(1, "unshare");
		fork_member(hold, HOLD_MS);
		reap();
		_exit(0);
	}
}

static void measure_inversion(const char *what, bool in_own_namespace)
{
	u64 start;

	new_cell();
	fork_holder(in_own_namespace);
	set_policy(SCHED_FIFO, 3);
	await_ready(1);
	if (!fork()) {
		set_policy(SCHED_FIFO, 2);
		work_for(CLOCK_MONOTONIC, BUSY_MS);
		_exit(0);
	}
	start = measure_now_ns();
	check(klo_cell_add(task, subject, 1, NULL));
	report("a real-time waiter, a hold of 5 ms and a busy task", what,
	       (double)(measure_now_ns() - start) / 1e6, "ms");
	set_policy(SCHED_OTHER, 0);
	reap();
	reap();
}

static void wait_for_cell(unsigned int unused)
{
	(void)unused;
	fetch_add(&tally->ready, 1, RELEASE);
	check(klo_cell_add(task, subject, 1, NULL));
}

static long sleeps_of(const pid_t *crowd)
{
	char line[128];
	long total = 0;

	for (int i = 0; i < CROWD; i++) {
		FILE *status;

		snprintf(line, sizeof(line), "/proc/%d/status", crowd[i]);
		status = fopen(line, "re");
		if (!status)
			err(1, "%s", line);
		while (fgets(line, sizeof(line), status))
			if (line[0] == 'v') /* voluntary_ctxt_switches */
				total += strtol(line + sizeof("voluntary_ctxt_switches"), NULL, 10);
		fclose(status);
	}
	return total;
}

static void measure_crowd(void)
{
	pid_t crowd[CROWD];
	long sleeps;

	new_cell();
	fork_member(hold, 0);
	await_ready(1);
	for (int i = 0; i < CROWD; i++)
		crowd[i] = fork_member(wait_for_cell, 0);
	await_ready(1 + CROWD);
	sleep(1);
	sleeps = sleeps_of(crowd);
	sleep(3);
	report("50 waiters behind a hung holder", "wake-ups",
	       (double)(sleeps_of(crowd) - sleeps) / 3, "a second");
	store_relaxed(&tally->stop, true);
	for (int i = 0; i <= CROWD; i++)
		reap();
}

static void measure(enum klo_backend backend)
{
	(void)backend;
	/* Under SCHED_BATCH no wake-up preempts the waker, so both sides sleep at every hop. */
	measure_requests("request and reply on one CPU, SCHED_BATCH", SCHED_BATCH);
	measure_requests("request and reply on one CPU", SCHED_OTHER);
	measure_inversion("the wait", false);
	measure_inversion("across PID namespaces", true);
	measure_crowd();
}

int main(void)
{
	measure_pin(0);
	on_each_backend(measure);
	return 0;
}
