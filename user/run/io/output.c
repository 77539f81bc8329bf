// SPDX-License-Identifier: MIT
/*
 * print, eprint and write.
 *
 * Text goes out at once, in one system call, until some task prints in a burst. Then the process's
 * buffer for standard output opens, and a thread empties it every few milliseconds until the burst
 * is over. So a sparse log is never late, and never lost to `kill -9`.
 *
 * Invariants:
 *  - The buffer is written whole, and for a pipe holds at most PIPE_BUF bytes. So the lines of
 *    several processes do not mix.
 *  - Nothing is written past the buffer while that has text. So the tasks of one process keep their
 *    order. For those of others, a task flushes before it sends, starts or ends; see output.h.
 */
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cancellation.h"
#include "heap/safepoint.h"
#include "run/io/stream.h"
#include "run/output.h"
#include "sync/block.h"
#include "value/builtin.h"
#include "value/string.h"

/* A burst is this many writes within one tick. They cost about what starting a thread does. */
#define BURST_WRITES 32
#define TICK_NS (2 * NS_PER_MS)

#define NOT_BUFFERED 1

/* @busy covers the rest, but @length and @is_open may be read without it. */
static struct output {
	bool busy;
	bool is_open;	/* the thread runs */
	bool has_grown; /* since its last tick */
	size_t length;
	size_t capacity;
	sem_t wake;
	char bytes[64 << 10];
} output;

/* It is not, in a worker that serves other people's programs, or in a host that only calls closures. */
static bool output_is_programs(const struct klo_task *task)
{
	const struct klo_run *run = run_of(task);
	task_key program = task_program(task), member = member_of_program(run, program);

	return load_relaxed(&program_of(run, program)->in_main) &&
	       (member == run->member_key || member == run->pool_owner);
}

/* A reader that has gone ends the program quietly, with the status that SIGPIPE would give. */
static int fail_write(struct klo_task *task, int fd, int err)
{
	if (!err)
		return 0;
	if (err == -ECANCELED)
		return task_fail_cancelled(task);
	if (err == -EPIPE && output_is_programs(task))
		return program_exit(task, 128 + SIGPIPE);
	return task_fail(task, ERROR_FAILED, "cannot write to standard %s: %s",
			 fd == STDOUT_FILENO ? "output" : "error", strerror(-err));
}

/* With the lock: keeps only the last @left bytes. */
static void keep_last(size_t left)
{
	memmove(output.bytes, output.bytes + output.length - left, left);
	store_relaxed(&output.length, left);
}

/* With the lock: writes what the stream takes with no wait. False if the write fails. */
static bool offer_buffer(void)
{
	struct pollfd stream = { .fd = STDOUT_FILENO, .events = POLLOUT };
	ssize_t written;

	if (!output.length || poll(&stream, 1, 0) <= 0)
		return true;
	written = write(STDOUT_FILENO, output.bytes, output.length);
	if (written > 0)
		keep_last(output.length - written);
	return written > 0 || errno == EAGAIN || errno == EINTR;
}

/* With the lock. What a cancel leaves unwritten stays for the next, and what is refused goes. */
static int write_buffer(struct klo_task *task)
{
	struct iovec parts[2] = { { output.bytes, output.length } };
	const int err = stream_write(task, STDOUT_FILENO, parts);

	keep_last(err == -ECANCELED ? parts[0].iov_len : 0);
	if (err == -ECANCELED) {
		NO_CANCELLATION();

		CALL_PARKED(task, offer_buffer());
	}
	return err;
}

static int flush(struct klo_task *task)
{
	int err;

	call_task(task)->has_output = false;
	if (!load_relaxed(&output.length))
		return 0;
	err = stream_lock(task, &output.busy, WAIT_OUTPUT);
	if (err)
		return err;
	err = write_buffer(task);
	stream_unlock(&output.busy);
	return err;
}

int output_flush_all(struct klo_task *task)
{
	return fail_write(task, STDOUT_FILENO, flush(task));
}

void output_flush_quietly(struct klo_task *task)
{
	flush(task);
}

/*
 * Returns whether the buffer stays open. After a failed write the text stays too, so that the task
 * that flushes it meets the error.
 */
static bool tick(const struct klo_run *run)
{
	bool stays_open;

	if (exchange(&output.busy, true, ACQUIRE)) /* as stream_lock() */
		return true;
	stays_open = offer_buffer() && (output.has_grown || output.length) &&
		     !load_relaxed(&run->closing);
	output.has_grown = false;
	store_relaxed(&output.is_open, stays_open);
	stream_unlock(&output.busy);
	return stays_open;
}

static void empty_buffer(struct klo_run *run, void *data __attribute__((__unused__)))
{
	do {
		const u64 due = deadline_after(TICK_NS);

		sem_clockwait(&output.wake, CLOCK_MONOTONIC,
			      &(struct timespec){ (time_t)(due / NS_PER_SECOND),
						  (long)(due % NS_PER_SECOND) });
	} while (tick(run));
}

void output_wake(void)
{
	if (load_relaxed(&output.is_open))
		sem_post(&output.wake);
}

/* The parent writes what it had buffered. */
static void forget_output(void)
{
	memset(&output, 0, offsetof(struct output, bytes));
	sem_init(&output.wake, 0, 0);
}

static void prepare_output(void)
{
	sem_init(&output.wake, 0, 0);
	pthread_atfork(NULL, NULL, forget_output);
}

/* If it cannot, text goes on being written at once. */
static void open_buffer(struct klo_run *run)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct stat status;

	pthread_once(&once, prepare_output);
	if (exchange(&output.busy, true, ACQUIRE)) /* as stream_lock() */
		return;
	if (!output.is_open && !output.length && !fstat(STDOUT_FILENO, &status)) {
		output.capacity = S_ISREG(status.st_mode) ? sizeof(output.bytes) : PIPE_BUF;
		store_relaxed(&output.is_open, !thread_start(run, empty_buffer, NULL));
	}
	stream_unlock(&output.busy);
}

static void count_write(struct klo_task *task)
{
	struct run_task *self = run_task(task);
	u64 now;

	if (self->writes++ % BURST_WRITES)
		return;
	now = monotonic_ns();
	if (now - self->counted_at < TICK_NS)
		open_buffer(run_of(task));
	self->counted_at = now;
}

/*
 * Only a program's statements and a job flush when they end, which a call from C is too short to
 * afford. In a lock block, the lock is what orders the output of several processes.
 */
static bool may_buffer(const struct klo_task *task)
{
	const struct run_task *self = run_task(task);

	return (self->job || self->program.in_main) && !self->calls.native_calls.innermost &&
	       !self->calls.native_calls.direct && !block_depth(task);
}

/* Returns 0, NOT_BUFFERED or a negative errno. */
static int add_to_buffer(struct klo_task *task, const struct string *text, bool ends_line)
{
	const size_t length = text->length + ends_line;
	int err = stream_lock(task, &output.busy, WAIT_OUTPUT);

	if (unlikely(err))
		return err;
	if (unlikely(!output.is_open || length > output.capacity))
		err = NOT_BUFFERED;
	else if (unlikely(output.length + length > output.capacity))
		err = write_buffer(task);
	if (likely(!err)) {
		char *end = string_write(output.bytes + output.length, text);

		if (ends_line)
			*end = '\n';
		store_relaxed(&output.length, output.length + length);
		call_task(task)->has_output = output.has_grown = true;
	}
	stream_unlock(&output.busy);
	return err;
}

static int write_through(struct klo_task *task, int fd, const struct string *text, bool ends_line)
{
	struct iovec parts[] = { { (void *)text->bytes, text->length }, { "\n", ends_line } };

	return output_flush_all(task) ?: fail_write(task, fd, stream_write(task, fd, parts));
}

static int write_output(struct klo_task *task, const struct string *text, bool ends_line)
{
	if (!may_buffer(task))
		return write_through(task, STDOUT_FILENO, text, ends_line);
	if (load_relaxed(&output.is_open) && likely(!task_is_cancelled(task))) {
		const int err = add_to_buffer(task, text, ends_line);

		if (likely(err != NOT_BUFFERED))
			return fail_write(task, STDOUT_FILENO, err);
	}
	count_write(task);
	return write_through(task, STDOUT_FILENO, text, ends_line);
}

DEFINE_BUILTIN(builtin_print)
{
	return result_status(write_output(task, (const struct string *)a, true));
}

/* Of a str, or of a [u8], which is laid out alike. */
DEFINE_BUILTIN(builtin_write)
{
	return result_status(write_output(task, (const struct string *)a, false));
}

DEFINE_BUILTIN(builtin_eprint)
{
	return result_status(write_through(task, STDERR_FILENO, (const struct string *)a, true));
}
