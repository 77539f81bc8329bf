// SPDX-License-Identifier: MIT
/* print, eprint and read_line. A task parks for each, since a pipe or a terminal may block it. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "run/board.h"
#include "value/builtin.h"
#include "value/string.h"

#define INPUT_CHUNK 65536

/* Nothing but a signal can interrupt poll(), so a cancel is looked for this often. */
#define CANCEL_TICK_MS 100

/* Only UTF-8 is read. The others are known so that their lines can be counted and refused. */
enum encoding {
	ENCODING_UTF8,
	ENCODING_UTF16_LE,
	ENCODING_UTF16_BE,
};

/* Standard input is the process's, whatever runs it is in. @busy covers the rest. */
static struct input {
	bool busy;
	enum encoding encoding;
	u64 lines; /* that have been given or refused */
	char *bytes;
	size_t start;
	size_t searched; /* no line end lies between @start and here */
	size_t end;
	size_t capacity;
} input;

/* These three are for sync_call_cancellably(). The kernel moves under 2^31 bytes at once. */
static int poll_one(struct pollfd *stream, const int *timeout_ms)
{
	return poll(stream, 1, *timeout_ms) > 0;
}

static int write_two(const int *fd, const struct iovec *parts)
{
	const ssize_t count = writev(*fd, parts, 2);

	return count < 0 ? -errno : (int)count;
}

static int read_input(void *bytes, const size_t *room)
{
	const ssize_t count = read(STDIN_FILENO, bytes, *room);

	return count < 0 ? -errno : (int)count;
}

static bool poll_stream(struct klo_task *task, int fd, short events, int timeout_ms)
{
	struct pollfd stream = { .fd = fd, .events = events };

	return sync_call_cancellably(task, &stream, &timeout_ms, poll_one) > 0;
}

/* Returns 0 once the stream is ready, or fails with `cancelled`. */
static int wait_for_stream(struct klo_task *task, int fd, short events)
{
	if (!poll_stream(task, fd, events, 0)) {
		enum task_wait outer = task_begin_wait(
			task, events == POLLIN ? WAIT_INPUT : WAIT_OUTPUT, NULL, DEADLINE_NEVER);

		while (!task_is_cancelled(task) && !poll_stream(task, fd, events, CANCEL_TICK_MS))
			;
		task_end_wait(task, outer);
	}
	return task_is_cancelled(task) ? task_fail_cancelled(task) : 0;
}

/* It is not, in a worker that serves other people's programs, or in a host that only calls closures. */
static bool output_is_programs(const struct klo_task *task)
{
	const struct klo_run *run = run_of(task);
	task_key program = task_program(task), member = member_of_program(run, program);

	return load_relaxed(&program_of(run, program)->in_main) &&
	       (member == run->member_key || member == run->pool_owner);
}

/* A reader that has gone ends the program quietly, with the status that SIGPIPE would give. */
static int fail_write(struct klo_task *task, int fd, int error)
{
	if (error == EPIPE && output_is_programs(task))
		return program_exit(task, 128 + SIGPIPE);
	return task_fail(task, ERROR_FAILED, "cannot write to standard %s: %s",
			 fd == STDOUT_FILENO ? "output" : "error", strerror(error));
}

/*
 * Returns the bytes written of a line and its end, or a negative errno. A stream that is ready has
 * room for PIPE_BUF of them. Asking costs a system call, so only a worker's job does.
 */
static ssize_t write_parts(struct klo_task *task, int fd, const struct iovec *parts)
{
	const bool may_block = parts[0].iov_len >= PIPE_BUF ||
			       (sync_of(task)->on_blocking && !poll_stream(task, fd, POLLOUT, 0));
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

static int write_line(struct klo_task *task, int fd, const struct string *text)
{
	struct iovec parts[] = { { (void *)text->bytes, text->length }, { "\n", 1 } };

	for (job_check_cancel(task); !task_is_cancelled(task);) {
		const ssize_t written = write_parts(task, fd, parts);
		const int error = written < 0 ? (int)-written : 0;

		if (written > (ssize_t)parts[0].iov_len)
			return 0;
		if (written > 0)
			parts[0] = (struct iovec){ (char *)parts[0].iov_base + written,
						   parts[0].iov_len - written };
		else if (error == EAGAIN)
			wait_for_stream(task, fd, POLLOUT);
		else if (error != EINTR)
			return fail_write(task, fd, error ?: ENOSPC);
	}
	return task_fail_cancelled(task);
}

DEFINE_BUILTIN(builtin_print)
{
	return result_status(write_line(task, STDOUT_FILENO, (const struct string *)a));
}

DEFINE_BUILTIN(builtin_eprint)
{
	return result_status(write_line(task, STDERR_FILENO, (const struct string *)a));
}

/* What the parent had read ahead stays the parent's. */
static void forget_input(void)
{
	input = (struct input){ 0 };
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_input);
}

/* Readers seldom meet, and one that waits must park and be cancellable, so it naps. */
static int lock_input(struct klo_task *task)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err = 0;

	pthread_once(&once, watch_forks);
	for (u64 nap = 20 * NS_PER_US; !err && exchange(&input.busy, true, ACQUIRE);
	     nap = min(2 * nap, 20 * NS_PER_MS))
		err = event_sleep_until(task, deadline_after(nap));
	return err;
}

static bool make_room(void)
{
	size_t capacity = max(2 * input.capacity, (size_t)INPUT_CHUNK);
	char *bytes;

	if (input.start) {
		memmove(input.bytes, input.bytes + input.start, input.end - input.start);
		input.end -= input.start;
		input.searched -= input.start;
		input.start = 0;
	}
	if (input.end < input.capacity)
		return true;
	bytes = realloc(input.bytes, capacity);
	if (!bytes)
		return false;
	input.bytes = bytes;
	input.capacity = capacity;
	return true;
}

/* Returns 0 after reading more, -EAGAIN to try again, BUILTIN_NULL at the end, or an error. */
static int read_more(struct klo_task *task)
{
	int err = wait_for_stream(task, STDIN_FILENO, POLLIN);
	ssize_t count;

	if (err)
		return err;
	if (input.end - input.start > task->heap->range.size)
		return task_fail(task, ERROR_OUT_OF_MEMORY, "a line is longer than the heap");
	if (!make_room())
		return task_fail_private_memory(task);
	count = sync_call_cancellably(task, input.bytes + input.end,
				      &(size_t){ input.capacity - input.end }, read_input);
	err = count < 0 ? (int)-count : 0;
	if (err == EINTR || err == EAGAIN)
		return -EAGAIN;
	if (err)
		return task_fail(task, ERROR_IO, "cannot read standard input: %s", strerror(err));
	input.end += count;
	return count ? 0 : BUILTIN_NULL;
}

/* Is every other byte NUL, from the one at @first on, and no other? */
static bool has_nul_in_every_pair(const char *text, size_t length, size_t first)
{
	for (size_t i = 0; i < length; i++) {
		if (!text[i] != (i % 2 == first))
			return false;
	}
	return true;
}

/*
 * Judges by the input up to its first byte of 10, if it has one. UTF-16 with no byte order mark would
 * pass for UTF-8 with a NUL beside each letter.
 */
static enum encoding encoding_of(const char *text, size_t length, bool has_end)
{
	if (length < 2)
		return ENCODING_UTF8;
	if (!memcmp(text, "\xff\xfe", 2))
		return ENCODING_UTF16_LE;
	if (!memcmp(text, "\xfe\xff", 2))
		return ENCODING_UTF16_BE;
	if (has_end && has_nul_in_every_pair(text, length, !(length % 2)))
		return length % 2 ? ENCODING_UTF16_BE : ENCODING_UTF16_LE;
	return ENCODING_UTF8;
}

/* Returns the length of the next line with its end, or 0 if that has not all come yet. */
static size_t find_line(void)
{
	const char *line = input.bytes + input.start;

	while (input.searched < input.end) {
		const char *end =
			memchr(input.bytes + input.searched, '\n', input.end - input.searched);
		size_t at;

		if (!end)
			break;
		at = end - line;
		if (!input.lines && input.encoding == ENCODING_UTF8)
			input.encoding = encoding_of(line, at, true);
		if (input.encoding == ENCODING_UTF8 ||
		    (input.encoding == ENCODING_UTF16_BE && at % 2 && !end[-1]))
			return at + 1;
		if (input.encoding == ENCODING_UTF16_LE && !(at % 2)) {
			if (input.start + at + 1 == input.end)
				return 0;
			if (!end[1])
				return at + 2;
		}
		input.searched = input.start + at + 1;
	}
	input.searched = input.end;
	return 0;
}

/* Fails with `io` unless the next line, which is @text, is UTF-8. */
static int check_encoding(struct klo_task *task, const char *text, size_t length)
{
	const unsigned long long number = input.lines + 1;
	const size_t valid = utf8_valid_prefix(text, length);

	if (input.encoding != ENCODING_UTF8)
		return task_fail(task, ERROR_IO,
				 "line %llu of standard input is UTF-16, not UTF-8; "
				 "convert it with `iconv -f UTF-16%s -t UTF-8`",
				 number, input.encoding == ENCODING_UTF16_LE ? "LE" : "BE");
	if (valid == length)
		return 0;
	return task_fail(task, ERROR_IO,
			 "line %llu of standard input is not UTF-8: its byte %zu is 0x%02X; "
			 "if it is Latin-1, convert it with `iconv -f LATIN1 -t UTF-8`",
			 number, valid + 1, (u8)text[valid]);
}

static struct string *line_as_string(struct klo_task *task, const char *text, size_t length)
{
	const size_t mark = input.lines ? 0 : utf8_mark_length(text, length);

	return string_new(task, text + mark, line_length(text, length) - mark);
}

/* A line that is refused is passed over. One that the heap has no room for stays. */
static struct builtin_result take_line(struct klo_task *task, size_t length)
{
	const char *text = input.bytes + input.start;
	struct string *line = NULL;
	int err;

	if (!input.lines && input.encoding == ENCODING_UTF8)
		input.encoding = encoding_of(text, length, false);
	err = check_encoding(task, text, length);
	if (!err)
		line = line_as_string(task, text, length);
	if (err || line) {
		input.searched = input.start += length;
		input.lines++;
	}
	return err ? result_status(err) : result_object(line);
}

static struct builtin_result next_line(struct klo_task *task)
{
	for (;;) {
		const size_t length = input.bytes ? find_line() : 0;
		int status;

		if (length)
			return take_line(task, length);
		status = read_more(task);
		if (status == BUILTIN_NULL && input.start < input.end)
			return take_line(task, input.end - input.start);
		if (status && status != -EAGAIN)
			return result_status(status);
	}
}

DEFINE_BUILTIN(builtin_read_line)
{
	int err = lock_input(task);
	struct builtin_result result;

	if (err)
		return result_status(err);
	result = next_line(task);
	store_release(&input.busy, false); /* pairs with lock_input() */
	return result;
}
