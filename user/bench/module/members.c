// SPDX-License-Identifier: MIT
#include "bench/module/members.h"

#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/atomic.h"

#define TRACEPOINT "/sys/kernel/tracing/events/raw_syscalls/sys_enter/id"

struct klo_task *task;
struct klo_value subject;
struct tally *tally;
const char *who;
static u64 tracepoint;

void check(int result)
{
	if (result < 0)
		errx(1, "%s", klo_error_message(task));
}

/* Of the calling thread. */
static int open_counter(bool counts)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT,
					 .size = sizeof(event),
					 .config = tracepoint,
					 .disabled = !counts,
					 .inherit = counts };
	int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);

	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

int count_calls(void)
{
	return open_counter(true);
}

u64 calls_counted(int fd)
{
	u64 count;

	if (read(fd, &count, sizeof(count)) != sizeof(count))
		err(1, "perf event");
	close(fd);
	return count - 1;
}

u64 context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

pid_t fork_member(void (*body)(unsigned int), unsigned int argument)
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

void reap(void)
{
	int status;

	if (wait(&status) < 0 || status)
		errx(1, "a member failed");
}

void new_cell(void)
{
	*tally = (struct tally){ 0 };
	check(klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0), &subject));
	check(klo_publish(task, "subject", subject));
}

void await_ready(u32 count)
{
	while (load_acquire(&tally->ready) < count)
		usleep(100);
}

void report(const char *load, const char *what, double count, const char *unit)
{
	char row[96];

	snprintf(row, sizeof(row), "%s: %s", load, what);
	measure_report(row, who, count, unit);
}

static void on_backend(void (*measure)(enum klo_backend backend), enum klo_backend backend,
		       const char *name)
{
	who = name;
	check(klo_open(&(struct klo_options){ .backend = backend }, &task));
	measure(backend);
	klo_detach(task);
}

void on_each_backend(void (*measure)(enum klo_backend backend))
{
	FILE *file = fopen(TRACEPOINT, "re");
	char line[32];

	if (!file || !fgets(line, sizeof(line), file) || access(KLO_DEVICE_PATH, W_OK)) {
		warnx("not measured: it needs the module, and root");
		return;
	}
	tracepoint = strtoull(line, NULL, 10);
	/*
	 * The first counter and the last patch the kernel's code, which QEMU before 8.1 survives only
	 * while the other CPU stays out of it. So one stays open throughout.
	 */
	open_counter(false);
	tally = measure_shared(sizeof(*tally));
	setvbuf(stdout, NULL, _IOLBF, 0);
	on_backend(measure, KLO_BACKEND_KMOD, "klosure");
	on_backend(measure, KLO_BACKEND_FUTEX, "futex");
}
