// SPDX-License-Identifier: MIT
/* The file in which perf looks for the names of a process's anonymous code: a line for each function. */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cancellation.h"
#include "base/debug.h"
#include "base/fd.h"
#include "jit/debug/debugger.h"

/* Anyone can put something under this name, so only a plain file of our own will do. */
static int open_map(const char *path)
{
	int fd = fd_open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
		       status.st_uid == geteuid() && status.st_nlink == 1))
		return fd;
	close(fd);
	errno = EPERM;
	return -1;
}

/* One write, so that the lines of two threads never mix. */
static bool write_line(int fd, const struct jit_unit *unit, const struct batch_function *function)
{
	char line[512];
	int length = snprintf(line, sizeof(line), "%" PRIxPTR " %x %.400s\n",
			      (uintptr_t)unit->code + function->offset, function->code_size,
			      function->name);

	for (int i = 0; i < length - 1; i++)
		if (isascii(line[i]) && iscntrl(line[i]))
			line[i] = '?';
	return write(fd, line, length) == length;
}

int perf_add_unit(struct klo_task *task, const struct jit_batch *batch, const struct jit_unit *unit)
{
	char path[32];
	bool written;
	int fd, err;
	NO_CANCELLATION();

	if (!debug_enabled("perf"))
		return 0;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	fd = open_map(path);
	written = fd >= 0;
	vec_for_each(function, &batch->functions)
		written = written && write_line(fd, unit, function);
	err = written ? 0 :
			task_fail(task, ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
	return err;
}
