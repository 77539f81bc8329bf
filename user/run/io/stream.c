// SPDX-License-Identifier: MIT
#include "run/io/stream.h"

#include <limits.h>
#include <unistd.h>

/* Nothing but a signal can interrupt poll(), so a cancel is looked for this often. */
#define CANCEL_TICK_MS 100

/* Nothing interrupts a read from a file, so a long one goes in parts, between which a cancel is seen. */
#define READ_MAX (1UL << 20)

/* A lock's holder that only copies a line is done within these. */
#define LOCK_SPINS 100

/* These four are for sync_call_cancellably(). The kernel moves under 2^31 bytes at once. */
static int poll_one(struct pollfd *stream, const int *timeout_ms)
{
	return poll(stream, 1, *timeout_ms) > 0;
}

static int write_two(const int *fd, const struct iovec *parts)
{
	const ssize_t count = writev(*fd, parts, 2);

	return count < 0 ? -errno : (int)count;
}

static int read_one(const int *fd, const struct iovec *room)
{
	const ssize_t count = read(*fd, room->iov_base, room->iov_len);

	return count < 0 ? -errno : (int)count;
}

static int nap(const struct timespec *length, struct timespec *left)
{
	return nanosleep(length, left);
}

static bool poll_stream(struct klo_task *task, int fd, short events, int timeout_ms)
{
	struct pollfd stream = { .fd = fd, .events = events };

	return sync_call_cancellably(task, &stream, &timeout_ms, poll_one) > 0;
}

bool stream_is_ready(struct klo_task *task, int fd, short events)
{
	return poll_stream(task, fd, events, 0);
}

int stream_wait(struct klo_task *task, int fd, short events)
{
	if (!stream_is_ready(task, fd, events)) {
		enum task_wait outer = task_begin_wait(
			task, events == POLLIN ? WAIT_INPUT : WAIT_OUTPUT, NULL, DEADLINE_NEVER);

		while (!task_is_cancelled(task) && !poll_stream(task, fd, events, CANCEL_TICK_MS))
			;
		task_end_wait(task, outer);
	}
	return task_is_cancelled(task) ? -ECANCELED : 0;
}

ssize_t stream_read(struct klo_task *task, int fd, void *bytes, size_t room)
{
	ssize_t count;

	do
		count = stream_wait(task, fd, POLLIN) ?:
							sync_call_cancellably(task, &fd,
									      &(struct iovec){ bytes, min(room, READ_MAX) },
									      read_one);
	while (count == -EINTR || count == -EAGAIN);
	return count;
}

/*
 * Returns the bytes written, or a negative errno. A stream that is ready has room for PIPE_BUF of
 * them. Asking costs a system call, so only a worker's job does.
 */
static ssize_t write_some(struct klo_task *task, int fd, const struct iovec *parts)
{
	const bool may_block = parts[0].iov_len + parts[1].iov_len > PIPE_BUF ||
			       (sync_of(task)->on_blocking && !stream_is_ready(task, fd, POLLOUT));
	enum task_wait outer = WAIT_NONE;
	ssize_t written;

	if (may_block)
		outer = task_begin_wait(task, WAIT_OUTPUT, NULL, DEADLINE_NEVER);
	written = task_is_cancelled(task) ?
			  -EINTR :
			  sync_call_cancellably(task, &fd, (void *)parts, write_two);
	if (may_block)
		task_end_wait(task, outer);
	return written;
}

/* Returns how many of the @written bytes lie beyond @part. */
static size_t advance(struct iovec *part, size_t written)
{
	const size_t step = min(written, part->iov_len);

	*part = (struct iovec){ (char *)part->iov_base + step, part->iov_len - step };
	return written - step;
}

int stream_write(struct klo_task *task, int fd, struct iovec parts[2])
{
	for (job_check_cancel(task); parts[0].iov_len + parts[1].iov_len;) {
		const ssize_t written =
			task_is_cancelled(task) ? -ECANCELED : write_some(task, fd, parts);

		if (written > 0)
			advance(&parts[1], advance(&parts[0], written));
		else if (written == -EAGAIN)
			stream_wait(task, fd, POLLOUT);
		else if (written != -EINTR)
			return (int)written ?: -ENOSPC;
	}
	return 0;
}

/* Tasks seldom meet here for long, and one that waits must park and be cancellable, so it naps. */
int stream_lock_slow(struct klo_task *task, bool *busy, enum task_wait wait)
{
	struct timespec length = { .tv_nsec = 20 * NS_PER_US };
	enum task_wait outer;
	int err = 0;

	for (int spin = 0; spin < LOCK_SPINS; spin++) {
		cpu_relax();
		if (!load_relaxed(busy) && !exchange(busy, true, ACQUIRE))
			return 0;
	}
	outer = task_begin_wait(task, wait, NULL, DEADLINE_NEVER);
	while (!err && exchange(busy, true, ACQUIRE)) {
		sync_call_cancellably(task, &length, NULL, nap);
		length.tv_nsec = min(2 * length.tv_nsec, (long)(20 * NS_PER_MS));
		err = task_is_cancelled(task) ? -ECANCELED : 0;
	}
	task_end_wait(task, outer);
	return err;
}
