// SPDX-License-Identifier: MIT
/* read_line and read_bytes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "heap/gc.h"
#include "run/io/stream.h"
#include "run/output.h"
#include "value/array.h"
#include "value/builtin.h"
#include "value/string.h"

#define INPUT_CHUNK 65536

/* Only UTF-8 is read. The others are known so that their lines can be counted and refused. */
enum encoding {
	ENCODING_UTF8,
	ENCODING_UTF16_LE,
	ENCODING_UTF16_BE,
};

/* Standard input is the process's, whatever runs it is in. @busy covers the rest. */
static struct input {
	bool busy;
	bool has_begun; /* something has been given or refused, so no byte order mark can follow */
	enum encoding encoding;
	u64 lines; /* that have been given or refused */
	char *bytes;
	size_t start;
	size_t searched; /* no line end lies between @start and here */
	size_t end;
	size_t capacity;
} input;

/* What the parent had read ahead stays the parent's. */
static void forget_input(void)
{
	input = (struct input){ 0 };
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_input);
}

static int lock_input(struct klo_task *task)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (unlikely(!load_relaxed(&input.has_begun)))
		pthread_once(&once, watch_forks);
	return unlikely(stream_lock(task, &input.busy, WAIT_INPUT)) ? task_fail_cancelled(task) : 0;
}

static void consume(size_t length)
{
	input.start += length;
	input.searched = max(input.searched, input.start);
	store_relaxed(&input.has_begun, true);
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

/*
 * Returns 0 after reading more for @what, BUILTIN_NULL at the end, or an error. Whoever writes the
 * input may be waiting for the output, so that goes first.
 */
static int read_more(struct klo_task *task, const char *what)
{
	const int err = stream_is_ready(task, STDIN_FILENO, POLLIN) ? 0 : output_flush(task);
	struct heap_stats stats;
	ssize_t count;

	if (err)
		return err;
	if (input.end - input.start >= INPUT_CHUNK) {
		heap_read_stats(task->heap, &stats);
		if (input.end - input.start > stats.cap)
			return task_fail(task, ERROR_OUT_OF_MEMORY, "%s is longer than the heap",
					 what);
	}
	if (!make_room())
		return task_fail_private_memory(task);
	count = stream_read(task, STDIN_FILENO, input.bytes + input.end,
			    input.capacity - input.end);
	if (count == -ECANCELED)
		return task_fail_cancelled(task);
	if (count < 0)
		return task_fail(task, ERROR_IO, "cannot read standard input: %s",
				 strerror((int)-count));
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
		if (!input.has_begun && input.encoding == ENCODING_UTF8)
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
	const size_t mark = input.has_begun ? 0 : utf8_mark_length(text, length);

	return string_new(task, text + mark, line_length(text, length) - mark);
}

/* A line that is refused is passed over. One that the heap has no room for stays. */
static struct builtin_result take_line(struct klo_task *task, size_t length)
{
	const char *text = input.bytes + input.start;
	struct string *line = NULL;
	int err;

	if (!input.has_begun && input.encoding == ENCODING_UTF8)
		input.encoding = encoding_of(text, length, false);
	err = check_encoding(task, text, length);
	if (!err)
		line = line_as_string(task, text, length);
	if (err || line) {
		consume(length);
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
		status = read_more(task, "a line");
		if (status == BUILTIN_NULL && input.start < input.end)
			return take_line(task, input.end - input.start);
		if (status)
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
	stream_unlock(&input.busy);
	return result;
}

/* Memory is taken only as input comes, so a length from a damaged stream costs nothing. */
static struct builtin_result next_bytes(struct klo_task *task, const struct klo_type *type,
					size_t wanted)
{
	struct array *bytes;
	int status = 0;

	while (!status && input.end - input.start < wanted)
		status = read_more(task, "the input that is asked for");
	if (status < 0)
		return result_status(status);
	wanted = min(wanted, input.end - input.start);
	bytes = array_of_bytes(task, type, wanted ? input.bytes + input.start : "", wanted);
	if (bytes && wanted)
		consume(wanted);
	return result_object(bytes);
}

DEFINE_BUILTIN(builtin_read_bytes)
{
	const int err =
		(s64)a < 0 ? task_fail(task, ERROR_OUT_OF_RANGE, "cannot read %ld bytes", (s64)a) :
			     lock_input(task);
	struct builtin_result result;

	if (err)
		return result_status(err);
	result = next_bytes(task, type, a);
	stream_unlock(&input.busy);
	return result;
}
