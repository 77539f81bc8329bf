// SPDX-License-Identifier: MIT
/* read_file, write_file and env, which a script has only if its process allows them. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cancellation.h"
#include "base/fd.h"
#include "heap/gc.h"
#include "heap/safepoint.h"
#include "heap/share.h"
#include "run/io/stream.h"
#include "run/output.h"
#include "value/array.h"
#include "value/builtin.h"
#include "value/string.h"

/* The room to start with for a file that does not tell its size, as those of /proc do not. */
#define FIRST_BYTES 4096

/* What is being done to which file, for a message. */
struct access {
	struct klo_task *task;
	const char *verb;
	const struct string *path;
};

void run_allow(struct klo_run *run, u32 rights)
{
	run->settings.rights = rights;
}

static int refuse(const struct access *access, const char *cause)
{
	return task_fail(access->task, ERROR_IO, "cannot %s \"%s\": %s", access->verb,
			 access->path->bytes, cause);
}

static int fail_access(const struct access *access, int err)
{
	return err == -ECANCELED ? task_fail_cancelled(access->task) :
				   refuse(access, strerror(-err));
}

/* The descriptor does not block, so that a cancel can end the wait for a FIFO. */
static int open_path(const char *path, const int *flags)
{
	const int fd = FD_NEW(open(path, *flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666));

	return fd < 0 ? -errno : fd;
}

/* The file may be standard output, or a sign to another process, so what is buffered goes first. */
static int open_file(const struct access *access, int flags)
{
	struct klo_task *task = access->task;
	int fd = output_flush(task);

	if (fd)
		return fd;
	if (!(run_of(task)->settings.rights & RUN_MAY_USE_FILES))
		return refuse(access, "this process has not allowed files with klo_allow()");
	if (strlen(access->path->bytes) < access->path->length)
		return refuse(access, "the path goes on after a NUL");
	fd = sync_call_cancellably(task, (void *)access->path->bytes, &flags, open_path);
	return fd < 0 ? fail_access(access, fd) : fd;
}

static int refuse_size(const struct access *access)
{
	struct heap_stats stats;
	char cause[80];

	heap_read_stats(access->task->heap, &stats);
	snprintf(cause, sizeof(cause), "it does not fit in the heap, whose cap is %llu MiB",
		 (unsigned long long)stats.cap >> 20);
	return refuse(access, cause);
}

/* *@bytes is a root. One spare byte lets the read that finds the end do so with no growing. */
static int read_all(const struct access *access, int fd, const struct klo_type *type,
		    struct array **bytes)
{
	const struct place place = place_of_local((u64 *)bytes);
	struct klo_task *task = access->task;
	struct stat status;
	ssize_t count;

	if (fstat(fd, &status))
		return fail_access(access, -errno);
	if (S_ISDIR(status.st_mode))
		return fail_access(access, -EISDIR);
	*bytes = array_new(task, type, status.st_size ? (u64)status.st_size + 1 : FIRST_BYTES);
	do {
		struct array *array = *bytes ? array_reserve(task, &place, 1) : NULL;

		if (!array)
			return refuse_size(access);
		count = stream_read(task, fd, array->elements + array->length,
				    array->capacity - array->length);
		array->length += max(count, 0L);
	} while (count > 0);
	return count ? fail_access(access, (int)count) : 0;
}

DEFINE_BUILTIN(builtin_read_file)
{
	const struct access access = { task, "read", (const struct string *)a };
	struct array *bytes = NULL;
	ROOT_GUARD(task, bytes);
	NO_CANCELLATION();
	const int fd = open_file(&access, O_RDONLY);
	int err;

	if (fd < 0)
		return result_status(fd);
	err = read_all(&access, fd, type, &bytes);
	close(fd);
	if (!err)
		return result_object(bytes);
	object_release(task, bytes);
	return result_status(err);
}

/* Of a [u8], or of a str, which is laid out alike. Some file systems report an error only at close. */
DEFINE_BUILTIN(builtin_write_file)
{
	const struct access access = { task, "write", (const struct string *)a };
	struct array *bytes = (struct array *)b;
	struct iovec parts[2] = { { bytes->elements, bytes->length } };
	NO_CANCELLATION();
	const int fd = open_file(&access, O_WRONLY | O_CREAT | O_TRUNC);
	int err, closed;

	if (fd < 0)
		return result_status(fd);
	err = stream_write(task, fd, parts);
	CALL_PARKED(task, closed = close(fd) && errno != EINTR ? -errno : 0);
	return result_status(err || closed ? fail_access(&access, err ?: closed) : 0);
}

DEFINE_BUILTIN(builtin_env)
{
	const struct string *name = (const struct string *)a;
	const struct access access = { task, "read the environment variable", name };
	const char *value;

	if (!(run_of(task)->settings.rights & RUN_MAY_READ_ENVIRONMENT))
		return result_status(
			refuse(&access, "this process has not allowed that with klo_allow()"));
	/* getenv() would take a name to end at a NUL, and could match a `=` with that of a value. */
	value = strcspn(name->bytes, "=") == name->length ? getenv(name->bytes) : NULL;
	if (!value)
		return result_status(BUILTIN_NULL);
	if (utf8_valid_prefix(value, strlen(value)) < strlen(value))
		return result_status(refuse(&access, "it is not UTF-8"));
	return result_object(string_new(task, value, strlen(value)));
}
