// SPDX-License-Identifier: MIT
/* What the machine allows, found by trying each thing as a run would. */
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "api/module.h"
#include "base/cancellation.h"
#include "base/fd.h"
#include "run/file.h"
#include "run/run.h"
#include "run/stats.h"

/* Less room than this suits only trials. Containers get 64 MiB by default. */
#define ROOMY_BYTES (256ULL << 20)

struct doctor {
	void (*visit)(const struct klo_finding *finding, void *data);
	void *data;
	bool required;
};

/* With no @fix, all is well. */
static void __printf(4, 5) say(const struct doctor *doctor, const char *topic, const char *fix,
			       const char *format, ...)
{
	char detail[512];
	va_list args;

	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	doctor->visit(&(struct klo_finding){ topic, !fix, doctor->required, detail, fix },
		      doctor->data);
}

static void check_module(const struct doctor *doctor)
{
	const char *why;

	if (backend_check_kmod(&why))
		say(doctor, "module", why, "not usable, so new runs use futexes");
	else
		say(doctor, "module", NULL, "new runs use %s", KLO_DEVICE_PATH);
}

static void check_io_uring(const struct doctor *doctor)
{
	int err = io_uring_refusal();

	if (err)
		say(doctor, "io_uring",
		    "set kernel.io_uring_disabled to 0, and allow it in the seccomp profile",
		    "refused (%s), so event loops must use the pollable fd", strerror(-err));
	else
		say(doctor, "io_uring", NULL, "allowed");
}

static void check_barrier(const struct doctor *doctor)
{
	const char *why;

	if (backend_check_barrier(&why))
		say(doctor, "membarrier", why,
		    "refused, so calls into new futex runs take a fence, and others cannot be joined");
	else
		say(doctor, "membarrier", NULL, "allowed");
}

static void check_directory(const struct doctor *doctor)
{
	static const char elsewhere[] = "set KLOSURE_DIR to a writable directory on a tmpfs";
	const char *directory = run_directory(), *existing = directory;
	unsigned long long room;
	struct statfs system;
	char copy[PATH_MAX];

	/* The first named run makes it, if its parent is there. */
	snprintf(copy, sizeof(copy), "%s", directory);
	if (access(directory, F_OK) && errno == ENOENT)
		existing = dirname(copy);
	if (statfs(existing, &system) || access(existing, W_OK | X_OK)) {
		say(doctor, "tmpfs", elsewhere, "%s cannot hold named runs: %s", directory,
		    strerror(errno));
		return;
	}
	room = (u64)system.f_bavail * system.f_bsize;
	if (system.f_type != TMPFS_MAGIC)
		say(doctor, "tmpfs", elsewhere, "%s is no tmpfs, so named runs are written to disk",
		    directory);
	else
		say(doctor, "tmpfs",
		    room >= ROOMY_BYTES ?
			    NULL :
			    "mount it with a larger size=; for Docker, give --shm-size",
		    "%s has %llu MiB free for named runs", directory, room >> 20);
}

/* A named run follows its mount's huge= instead, unless this says deny or force. */
static void check_huge_pages(const struct doctor *doctor)
{
	static const char path[] = "/sys/kernel/mm/transparent_hugepage/shmem_enabled";
	int fd = fd_open(path, O_RDONLY);
	char text[128] = "";
	bool is_known = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0;

	if (fd >= 0)
		close(fd);
	if (is_known && !strstr(text, "[never]") && !strstr(text, "[deny]"))
		say(doctor, "huge pages", NULL,
		    "--prefault uses them; for a named run, if its tmpfs has huge=advise");
	else
		say(doctor, "huge pages",
		    "write advise to transparent_hugepage/shmem_enabled, and for named runs mount "
		    "the tmpfs with huge=advise",
		    "off for anonymous runs, so --prefault uses small pages");
}

/* The limit counts all the addresses of a run, though only its memory is locked. */
static void check_locking(const struct doctor *doctor, const struct heap_range *range)
{
	void *trial = mmap(NULL, range->size, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	bool is_allowed = trial != MAP_FAILED && !mlock2(trial, range->size, MLOCK_ONFAULT);

	if (trial != MAP_FAILED)
		munmap(trial, range->size);
	if (is_allowed)
		say(doctor, "locked memory", NULL,
		    "mlockall() is allowed beside a run of the default size");
	else
		say(doctor, "locked memory",
		    "raise ulimit -l, give CAP_IPC_LOCK, or give a smaller --heap",
		    "mlockall() needs a limit of %llu MiB beside a run of the default size",
		    (unsigned long long)range->size >> 20);
}

static void check_engine(const struct doctor *doctor, struct klo_task *task)
{
	engine_choose(task, KLO_ENGINE_AUTO);
	if (run_engine_choice(task_run(task)) == MEMBER_MACHINE_CODE)
		say(doctor, "executable memory", NULL, "allowed, so scripts run as machine code");
	else
		say(doctor, "executable memory",
		    "allow executable mappings: see MemoryDenyWriteExecute=, seccomp and SELinux",
		    "denied, so scripts run on the interpreter");
}

static void check_run(struct doctor *doctor)
{
	struct run_options options = { .backend = BACKEND_FUTEX };
	struct klo_task *task;

	doctor->required = true;
	if (run_open(&options, &task)) {
		say(doctor, "address range",
		    "raise the limits of ulimit -v and -f, or give a --heap",
		    "no run can be made: %s", run_message());
		return;
	}
	say(doctor, "address range", NULL, "%llu MiB at %#llx were free for a run",
	    (unsigned long long)task->heap->range.size >> 20,
	    (unsigned long long)task->heap->range.base);
	doctor->required = false;
	check_engine(doctor, task);
	check_locking(doctor, &task->heap->range);
	task_detach(task);
}

void klo_diagnose(void (*visit)(const struct klo_finding *finding, void *data), void *data)
{
	struct doctor doctor = { visit, data, false };
	NO_CANCELLATION();

	if (!visit)
		return;
	check_module(&doctor);
	check_io_uring(&doctor);
	check_barrier(&doctor);
	check_directory(&doctor);
	check_huge_pages(&doctor);
	check_run(&doctor);
}
