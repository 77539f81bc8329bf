// SPDX-License-Identifier: MIT
/*
 * The interrupts that a run on CPU 0 sends to CPU 1, which is isolated and busy with a stranger.
 * `scripts/guest --isolate` makes such a CPU.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/atomic.h"
#include "bench/module/members.h"

#define ISOLATED_CPU 1
#define ROUNDS 50

/* The kernel words each kind of interrupt between CPUs, and the timer's is not among them. */
static u64 interrupts(void)
{
	FILE *table = fopen("/proc/interrupts", "re");
	char line[4096];
	u64 total = 0;

	if (!table)
		err(1, "/proc/interrupts");
	while (fgets(line, sizeof(line), table)) {
		char *counts = strchr(line, ':');

		if (!strstr(line, "Rescheduling") && !strstr(line, "Function call") &&
		    !strstr(line, "IRQ work"))
			continue;
		strtoull(counts + 1, &counts, 10);
		total += strtoull(counts, NULL, 10);
	}
	fclose(table);
	return total;
}

static pid_t fork_stranger(void)
{
	const pid_t pid = fork();
	cpu_set_t cpus;

	if (!pid)
		for (;;)
			cpu_relax();
	CPU_ZERO(&cpus);
	CPU_SET(ISOLATED_CPU, &cpus);
	if (pid < 0 || sched_setaffinity(pid, sizeof(cpus), &cpus))
		err(1, "a process on CPU %d", ISOLATED_CPU);
	return pid;
}

static void kill_and_reap(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

/* So many calls that it stops fencing in each, and a collection needs a barrier. */
static void keep_calling(unsigned int unused)
{
	struct klo_value text;

	(void)unused;
	fetch_add(&tally->ready, 1, RELEASE);
	for (;;) {
		check(klo_to_str(task, klo_int(INT64_MAX), &text));
		check(klo_release(task, text));
	}
}

static void hold(unsigned int unused)
{
	(void)unused;
	check(klo_begin(task, &subject, 1, KLO_FOREVER));
	check(klo_cell_add(task, subject, 1, NULL));
	fetch_add(&tally->ready, 1, RELEASE);
	pause();
}

static void rest(void)
{
	usleep(20000);
}

static void collect(void)
{
	rest();
	check(klo_collect(task));
}

static void recover(void)
{
	const u32 ready = load_relaxed(&tally->ready);
	const pid_t holder = fork_member(hold, 0);

	await_ready(ready + 1);
	kill_and_reap(holder);
	check(klo_cell_add(task, subject, 1, NULL));
}

static void count(const char *what, void (*round)(void))
{
	const u64 before = interrupts();

	for (int i = 0; i < ROUNDS; i++)
		round();
	report("interrupts on an isolated CPU", what, (double)(interrupts() - before),
	       "in 50 rounds");
}

static void measure(enum klo_backend backend)
{
	const pid_t stranger = fork_stranger();
	pid_t caller;

	(void)backend;
	new_cell();
	caller = fork_member(keep_calling, 0);
	await_ready(1);
	sleep(2); /* a first run patches the kernel's code, which every CPU must see */
	count("none of these", rest);
	count("collections", collect);
	count("deaths with a cell held", recover);
	kill_and_reap(caller);
	kill_and_reap(stranger);
}

int main(void)
{
	on_each_backend(measure);
	return 0;
}
