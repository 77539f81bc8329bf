// SPDX-License-Identifier: MIT
/*
 * The file is written with no name, so that a kill leaves nothing. It is synced, linked into its
 * directory under a temporary name, and renamed over any earlier file.
 */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/fd.h"
#include "heap/safepoint.h"
#include "run/file.h"
#include "run/run.h"
#include "save/output.h"
#include "value/string.h"

#define BUFFER_SIZE (256 << 10)

static _Noreturn void fail_system(struct output *out, int error)
{
	attempt_fail(out->attempt, ERROR_SYSTEM, "cannot write %s: %s", out->path, strerror(error));
}

static int check(struct output *out, int result)
{
	if (result < 0)
		fail_system(out, errno);
	return result;
}

void output_init(struct output *out, struct attempt *attempt,
		 const struct klo_save_options *options)
{
	*out = (struct output){ attempt, options, .directory = -1, .fd = -1 };
}

/* A rename replaces whatever has the name, which must not be a device or a run. */
static void check_replaceable(struct output *out)
{
	struct stat status;

	if (fstatat(out->directory, out->name, &status, 0))
		return;
	if (!S_ISREG(status.st_mode))
		attempt_fail(out->attempt, ERROR_INVALID, "%s is not a regular file", out->path);
	if (run_file_is_at(out->directory, out->name))
		attempt_fail(out->attempt, ERROR_INVALID, "%s is a run's own file", out->path);
}

static void open_directory(struct output *out)
{
	struct arena *arena = &out->attempt->arena;
	/* A symbolic link keeps pointing where it did. */
	const char *path = realpath(out->path, arena_alloc(arena, PATH_MAX)) ?: out->path;

	if (!*path || path[strlen(path) - 1] == '/')
		fail_system(out, ENOENT);
	out->name = basename(arena_printf(arena, "%s", path));
	out->directory = check(
		out, fd_open(dirname(arena_printf(arena, "%s", path)), O_RDONLY | O_DIRECTORY));
}

static void create(struct output *out)
{
	u64 unique;

	check(out, (int)getrandom(&unique, sizeof(unique), 0));
	out->temporary_name = arena_printf(&out->attempt->arena, ".klosure-%016lx", unique);
	out->fd = FD_NEW(openat(out->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
	/* NFS, where backups often go, has no files without names. */
	if (out->fd < 0 && errno == EOPNOTSUPP) {
		out->fd = FD_NEW(openat(out->directory, out->temporary_name,
					O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
		out->has_temporary_name = out->fd >= 0;
	}
	check(out, out->fd);
}

void output_open(struct output *out, const char *path)
{
	struct stat run;

	out->path = path;
	out->next = out->buffer = arena_alloc(&out->attempt->arena, BUFFER_SIZE + CBOR_HEAD_MAX);
	out->end = out->buffer + BUFFER_SIZE;
	out->checksum = checksum_new();
	if (!out->checksum)
		fail_system(out, ENOMEM);
	open_directory(out);
	check_replaceable(out);
	create(out);
	/* Whoever may join the run may read the file. If the group cannot be set, it stays private. */
	check(out, fstat(task_run_fd(out->attempt->task), &run));
	if (run.st_nlink && (run.st_mode & S_IRWXG) && !fchown(out->fd, -1, run.st_gid))
		check(out, fchmod(out->fd, run.st_mode & 0660));
}

/* Returns 0 or an errno. It touches no heap, so the task may be parked. */
static int write_all(const struct output *out)
{
	for (const u8 *from = out->buffer; from < out->next;) {
		const ssize_t size = write(out->fd, from, out->next - from);

		if (size < 0 && errno != EINTR)
			return errno;
		from += max(size, 0);
	}
	/* The disk then works while the rest is encoded, and leaves little for the sync. */
	sync_file_range(out->fd, (off_t)out->written, out->next - out->buffer,
			SYNC_FILE_RANGE_WRITE);
	if (out->options->progress)
		out->options->progress(out->written + (out->next - out->buffer), 0,
				       out->options->data);
	return 0;
}

static void write_buffer(struct output *out)
{
	int error;

	CALL_PARKED(out->attempt->task, error = write_all(out));
	if (error)
		fail_system(out, error);
	attempt_check(out->attempt, task_poll_in_loop(out->attempt->task));
	out->written += out->next - out->buffer;
	out->next = out->buffer;
}

void output_flush(struct output *out)
{
	checksum_add(out->checksum, out->buffer, out->next - out->buffer);
	write_buffer(out);
}

void output_raw(struct output *out, const void *bytes, size_t size)
{
	for (const u8 *from = bytes, *end = from + size; from < end;) {
		u8 *to = output_room(out);
		const size_t part = min(end - from, out->end - to);

		out->next = mempcpy(to, from, part);
		from += part;
	}
}

void put_name(struct output *out, const char *name, size_t length)
{
	put_string(out, utf8_valid_prefix(name, length) == length ? CBOR_TEXT : CBOR_BYTES, name,
		   length);
}

static void sync_file(struct output *out, int fd)
{
	int error;

	CALL_PARKED(out->attempt->task, error = fsync(fd) ? errno : 0);
	if (error)
		fail_system(out, error);
}

void output_commit(struct output *out)
{
	output_flush(out);
	put_sized(out, CBOR_UINT64, out->written + FORMAT_TRAILER_SIZE);
	put_sized(out, CBOR_UINT64, checksum_value(out->checksum));
	put_initial(out, CBOR_BREAK);
	write_buffer(out);
	sync_file(out, out->fd);
	if (out->has_temporary_name || file_link(out->fd, out->directory, out->name)) {
		if (!out->has_temporary_name)
			check(out, file_link(out->fd, out->directory, out->temporary_name));
		out->has_temporary_name = true;
		check(out,
		      renameat(out->directory, out->temporary_name, out->directory, out->name));
		out->has_temporary_name = false;
	}
	sync_file(out, out->directory);
}

void output_close(struct output *out)
{
	checksum_free(out->checksum);
	if (out->has_temporary_name)
		unlinkat(out->directory, out->temporary_name, 0);
	if (out->fd >= 0)
		close(out->fd);
	if (out->directory >= 0)
		close(out->directory);
}
