// SPDX-License-Identifier: MIT
/*
 * Pauses, as another process feels them: it allocates and polls on a CPU of its own, and times each
 * poll that it has to answer. Beside them are a raw futex round trip, and Node's pauses with as
 * much live data.
 */
#include <err.h>
#include <linux/futex.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/measure.h"
#include "heap/gc.h"
#include "heap/safepoint.h"
#include "heap/share.h"
#include "nodes.h"

#define SAMPLES_MAX 20000
#define TREE_DEPTH 12
#define TREE_BYTES ((2U << TREE_DEPTH) * (sizeof(struct node) + sizeof(struct object_header)))

struct samples {
	u32 turn;
	u32 count;
	double us[SAMPLES_MAX];
};

/* Prints the 50th and 99th percentiles of Node's pauses, in microseconds. */
static const char node_program[] =
	"const tree = d => d ? { l: tree(d - 1), r: tree(d - 1) } : { l: null, r: null };"
	"const live = [], pauses = [];"
	"while (process.memoryUsage().heapUsed < process.argv[1] * 2 ** 20) live.push(tree(12));"
	"const end = Date.now() + 5000;"
	"new PerformanceObserver(list => list.getEntries().forEach("
	"  entry => pauses.push(entry.duration * 1000))).observe({ entryTypes: ['gc'] });"
	"(function step(i) {"
	"  live[i % live.length] = tree(12);"
	"  if (Date.now() < end) return setImmediate(step, i + 1);"
	"  pauses.sort((a, b) => a - b);"
	"  console.log(pauses[pauses.length >> 1], pauses[Math.floor(pauses.length * 0.99)]);"
	"})(0);";

static void report(const char *size, const char *who, double p50, double p99)
{
	char row[64];

	snprintf(row, sizeof(row), "pause, %s live, p50", size);
	measure_report(row, who, p50, "us");
	snprintf(row, sizeof(row), "pause, %s live, p99", size);
	measure_report(row, who, p99, "us");
}

static double percentile(struct samples *samples, double fraction)
{
	measure_sort(samples->us, samples->count);
	return measure_percentile(samples->us, samples->count, fraction);
}

static void add_sample(struct samples *samples, u64 start)
{
	if (samples->count < SAMPLES_MAX)
		samples->us[samples->count++] = (double)(measure_now_ns() - start) / 1000;
}

static void join_child(void)
{
	int status;

	if (wait(&status) < 0 || status)
		errx(1, "a process failed");
}

static void pass_turn(u32 *turn, u32 from)
{
	while (load_acquire(turn) != from)
		syscall(SYS_futex, turn, FUTEX_WAIT, !from, NULL, NULL, 0);
	store_release(turn, !from);
	syscall(SYS_futex, turn, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static double futex_round_trip(void)
{
	struct samples *samples = measure_shared(sizeof(*samples));
	bool is_child = !fork();

	measure_pin(is_child);
	for (int i = 0; i < SAMPLES_MAX; i++) {
		u64 start = measure_now_ns();

		pass_turn(&samples->turn, is_child);
		if (!is_child)
			add_sample(samples, start);
	}
	if (is_child)
		_exit(0);
	join_child();
	return percentile(samples, 0.5);
}

static void mutate(struct klo_task *task, struct samples *samples)
{
	const struct klo_type *type = node_type(task);

	measure_pin(1);
	for (store_release(&samples->turn, 1); load_acquire(&samples->turn);) {
		u64 start = measure_now_ns();
		u8 was_marking = task->marking;

		task_check(task);
		object_release(task, tree_new(task, type, 2));
		if (task->marking != was_marking)
			add_sample(samples, start);
	}
	task_detach(task);
}

static void measure_ours(const char *size, u64 megabytes, int collections)
{
	struct samples *samples = measure_shared(sizeof(*samples));
	struct klo_task *task = open_run();
	const struct klo_type *type = node_type(task);

	for (u64 bytes = 0; bytes < megabytes << 20; bytes += TREE_BYTES) {
		if (!root_new(task, KLO_KIND_STRUCT, (u64)tree_new(task, type, TREE_DEPTH)))
			errx(1, "%s", task->error.message);
	}
	if (!fork()) {
		mutate(rejoin_run(task_run(task)), samples);
		_exit(0);
	}
	measure_pin(0);
	while (!load_acquire(&samples->turn))
		cpu_relax();
	for (int i = 0; i <= collections; i++) {
		if (gc_collect(task))
			errx(1, "%s", task->error.message);
	}
	store_release(&samples->turn, 0);
	join_child();
	task_detach(task);
	/* The first collection's pauses take each process's first page faults. */
	samples->count -= 2;
	memmove(samples->us, samples->us + 2, samples->count * sizeof(*samples->us));
	report(size, "klosure", percentile(samples, 0.5), percentile(samples, 0.99));
}

static void measure_node(const char *size, const char *megabytes)
{
	const char *argv[] = { "node", "--max-old-space-size=4096", "-e", node_program, megabytes,
			       NULL };
	posix_spawn_file_actions_t actions;
	char line[128] = "", *rest;
	int ends[2];
	double p50;

	if (pipe(ends))
		err(1, "pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (posix_spawnp(NULL, argv[0], &actions, NULL, (char **)argv, environ))
		errx(1, "cannot run node");
	join_child();
	if (read(ends[0], line, sizeof(line) - 1) <= 0)
		errx(1, "node printed nothing");
	p50 = strtod(line, &rest);
	report(size, "Node", p50, strtod(rest, NULL));
}

int main(void)
{
	double round_trip;

	/* Before this process is pinned, since Node has threads that help it. */
	measure_node("10 MB", "10");
	measure_node("1 GB", "1024");
	round_trip = futex_round_trip();
	measure_ours("10 MB", 10, 1000);
	report("10 MB", "futex round trip", round_trip, round_trip);
	measure_ours("1 GB", 1024, 50);
	report("1 GB", "futex round trip", round_trip, round_trip);
	return 0;
}
