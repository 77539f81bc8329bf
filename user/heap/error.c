// SPDX-License-Identifier: MIT
#include "heap/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "heap/task.h"

#define TRACE_FRAMES (2 * TRACE_END_FRAMES)

#define ERROR_ROW(constant, name, number) [ERROR_##constant] = { name, number },
static const struct {
	char name[20];
	int number;
} error_table[ERROR_CODES] = { [ERROR_NONE] = { "none", 0 }, ERROR_LIST(ERROR_ROW) };

/* Followed by the message, and by a saved_frame and three C strings for each frame. */
struct saved_error {
	u32 code;
	s32 exit_status;
	u32 frame_count;
	u32 omitted;
	u64 length;
};

struct saved_frame {
	u32 line;
	u32 column;
};

const char *error_name(enum error_code code)
{
	return error_table[code].name;
}

enum error_code error_from_name(const char *name, size_t length)
{
	for (enum error_code code = 0; code < ERROR_CODES; code++) {
		if (strlen(error_name(code)) == length && !memcmp(error_name(code), name, length))
			return code;
	}
	return ERROR_NONE;
}

int error_errno(enum error_code code)
{
	return -error_table[code].number;
}

int task_errno(const struct klo_task *task)
{
	return error_errno(task->error.code);
}

void task_error_clear(struct klo_task *task)
{
	struct task_error *error = &task->error;

	if (error->message != error->buffer)
		free(error->message);
	for (u32 i = 0; i < error->frame_count; i++)
		free(error->frames[i].function);
	free(error->frames);
	memset(error, 0, offsetof(struct task_error, buffer) + 1);
	error->message = error->buffer;
}

int task_fail_text(struct klo_task *task, enum error_code code, const char *text, size_t length)
{
	struct task_error *error = &task->error;
	char *whole = length < sizeof(error->buffer) ? NULL : malloc(length + 1);
	char start[sizeof(error->buffer)];

	if (!whole)
		length = min(length, sizeof(start) - 1);
	memcpy(whole ? whole : start, text, length);
	task_error_clear(task);
	error->message = whole ? whole : memcpy(error->buffer, start, length);
	error->message[length] = '\0';
	error->length = length;
	error->code = code;
	return error_errno(code);
}

int task_vfail(struct klo_task *task, enum error_code code, const char *format, va_list args)
{
	char start[sizeof(task->error.buffer)];
	char *whole = NULL;
	va_list again;
	int length;

	va_copy(again, args);
	length = max(vsnprintf(start, sizeof(start), format, args), 0);
	if ((size_t)length >= sizeof(start) && vasprintf(&whole, format, again) < 0) {
		whole = NULL;
		length = sizeof(start) - 1;
	}
	va_end(again);
	task_fail_text(task, code, whole ? whole : start, (size_t)length);
	free(whole);
	return error_errno(code);
}

int task_fail(struct klo_task *task, enum error_code code, const char *format, ...)
{
	va_list args;
	int err;

	va_start(args, format);
	err = task_vfail(task, code, format, args);
	va_end(args);
	return err;
}

int task_error_reword(struct klo_task *task, enum error_code code, const char *text)
{
	struct task_error *error = &task->error;

	if (error->message != error->buffer)
		free(error->message);
	snprintf(error->buffer, sizeof(error->buffer), "%s", text);
	error->message = error->buffer;
	error->length = strlen(error->buffer);
	error->code = code;
	return error_errno(code);
}

int task_fail_exit(struct klo_task *task, int status)
{
	int err = task_fail(task, ERROR_EXIT, "exit(%d)", status);

	task->error.exit_status = status;
	return err;
}

int task_fail_overflow(struct klo_task *task)
{
	return task_fail(task, ERROR_OVERFLOW, "the result does not fit its type");
}

int task_fail_divide(struct klo_task *task)
{
	return task_fail(task, ERROR_DIVIDE_BY_ZERO, "division by zero");
}

int task_fail_shift(struct klo_task *task)
{
	return task_fail(task, ERROR_OVERFLOW,
			 "the shift is negative, or not less than the type's width");
}

int task_fail_null(struct klo_task *task)
{
	return task_fail(task, ERROR_NULL, "the value before `!` is null");
}

int task_fail_index(struct klo_task *task, s64 index, u64 length)
{
	return task_fail(task, ERROR_OUT_OF_RANGE, "index %ld is out of range for length %lu",
			 index, length);
}

int task_fail_cancelled(struct klo_task *task)
{
	return task_fail(task, ERROR_CANCELLED, "the task was cancelled");
}

int task_fail_stack(struct klo_task *task)
{
	return task_fail(task, ERROR_STACK_OVERFLOW, "too many nested calls");
}

int task_fail_private_memory(struct klo_task *task)
{
	return task_fail(task, ERROR_OUT_OF_MEMORY, "the process has run out of private memory");
}

/* Without private memory, a frame is only counted. */
void task_trace_add(struct klo_task *task, const char *function, const char *file, u32 line,
		    u32 column, const char *source_line, size_t length)
{
	struct trace_frame frame = { .line = line, .column = column };
	struct task_error *error = &task->error;
	char *next;

	if (!error->frames) {
		error->frames = malloc(TRACE_FRAMES * sizeof(*error->frames));
		error->frame_count = 0;
	}
	if (error->frames)
		frame.function = malloc(strlen(function) + strlen(file) + length + 3);
	if (!frame.function) {
		error->omitted++;
		return;
	}
	next = stpcpy(frame.function, function) + 1;
	frame.file = next;
	next = stpcpy(next, file) + 1;
	frame.source_line = next;
	if (length)
		memcpy(next, source_line, length);
	next[length] = '\0';
	if (error->frame_count == TRACE_FRAMES) {
		struct trace_frame *outer = &error->frames[TRACE_END_FRAMES];

		free(outer->function);
		memmove(outer, outer + 1, (TRACE_END_FRAMES - 1) * sizeof(*outer));
		error->frame_count--;
		error->omitted++;
	}
	error->frames[error->frame_count++] = frame;
}

static size_t frame_text_size(const struct trace_frame *frame)
{
	return (size_t)(frame->source_line - frame->function) + strlen(frame->source_line) + 1;
}

size_t task_error_save(const struct klo_task *task, void *buffer, size_t size)
{
	const struct task_error *error = &task->error;
	struct saved_error head = { error->code, error->exit_status, error->frame_count,
				    error->omitted, error->length };
	size_t needed = sizeof(head) + error->length;

	for (u32 i = 0; i < error->frame_count; i++)
		needed += sizeof(struct saved_frame) + frame_text_size(&error->frames[i]);
	if (size < needed)
		return needed;
	buffer = mempcpy(buffer, &head, sizeof(head));
	buffer = mempcpy(buffer, error->message, error->length);
	for (u32 i = 0; i < error->frame_count; i++) {
		const struct trace_frame *frame = &error->frames[i];
		struct saved_frame place = { frame->line, frame->column };

		buffer = mempcpy(buffer, &place, sizeof(place));
		buffer = mempcpy(buffer, frame->function, frame_text_size(frame));
	}
	return needed;
}

int task_error_restore(struct klo_task *task, const void *saved)
{
	const char *next = (const char *)saved + sizeof(struct saved_error);
	struct saved_error head;

	memcpy(&head, saved, sizeof(head));
	task_fail_text(task, head.code, next, head.length);
	task->error.exit_status = head.exit_status;
	task->error.omitted = head.omitted;
	next += head.length;
	for (u32 i = 0; i < head.frame_count; i++) {
		const char *function = next + sizeof(struct saved_frame);
		const char *file = function + strlen(function) + 1;
		const char *source_line = file + strlen(file) + 1;
		struct saved_frame place;

		memcpy(&place, next, sizeof(place));
		task_trace_add(task, function, file, place.line, place.column, source_line,
			       strlen(source_line));
		next = source_line + strlen(source_line) + 1;
	}
	return task_errno(task);
}
