/* SPDX-License-Identifier: MIT */
/*
 * Waiting for a descriptor, and writing to one. A task parks for each, since a pipe or a terminal
 * may block it. None of these sets the task's error: they return 0 or a negative errno, which is
 * -ECANCELED if the task is cancelled.
 *
 * Private to user/run/io.
 */
#ifndef KLO_RUN_IO_STREAM_H
#define KLO_RUN_IO_STREAM_H

#include <poll.h>
#include <sys/uio.h>

#include "run/board.h"

/* Whether @fd is ready now. */
bool stream_is_ready(struct klo_task *task, int fd, short events);
int stream_wait(struct klo_task *task, int fd, short events);

/* Waits for input, and reads some. Returns how much, which is 0 at its end. */
ssize_t stream_read(struct klo_task *task, int fd, void *bytes, size_t room);

/* Writes both @parts, in one call if the stream takes them. After a failure they are what is left. */
int stream_write(struct klo_task *task, int fd, struct iovec parts[2]);

int stream_lock_slow(struct klo_task *task, bool *busy, enum task_wait wait);

/* A lock on what the process's tasks share of a stream. Its holder may block for as long as that. */
static inline int stream_lock(struct klo_task *task, bool *busy, enum task_wait wait)
{
	return likely(!exchange(busy, true, ACQUIRE)) ? 0 : stream_lock_slow(task, busy, wait);
}

static inline void stream_unlock(bool *busy)
{
	store_release(busy, false); /* pairs with stream_lock() */
}

#endif
