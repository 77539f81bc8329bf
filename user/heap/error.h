/* SPDX-License-Identifier: MIT */
/* A task's last error. It is in private memory, so only the task's own thread may read it. */
#ifndef KLO_HEAP_ERROR_H
#define KLO_HEAP_ERROR_H

#include <errno.h>
#include <stdarg.h>

#include "base/base.h"

struct klo_task;

/* X(constant, name in a program, errno) */
#define ERROR_LIST(X)                                  \
	X(FAILED, "failed", EPROTO)                    \
	X(OVERFLOW, "overflow", EOVERFLOW)             \
	X(DIVIDE_BY_ZERO, "divide_by_zero", EDOM)      \
	X(OUT_OF_RANGE, "out_of_range", ERANGE)        \
	X(NULL, "null", ENODATA)                       \
	X(NOT_FOUND, "not_found", ENOENT)              \
	X(TYPE_MISMATCH, "type_mismatch", EPROTOTYPE)  \
	X(NOT_TRANSFERABLE, "not_transferable", EXDEV) \
	X(CLOSED, "closed", EPIPE)                     \
	X(IN_LOCK, "in_lock", EBUSY)                   \
	X(DEADLOCK, "deadlock", EDEADLK)               \
	X(CANCELLED, "cancelled", ECANCELED)           \
	X(WORKER_DIED, "worker_died", EOWNERDEAD)      \
	X(STACK_OVERFLOW, "stack_overflow", ELOOP)     \
	X(OUT_OF_MEMORY, "out_of_memory", ENOMEM)      \
	X(LIMIT, "limit", E2BIG)                       \
	X(EXIT, "exit", ESHUTDOWN)                     \
	X(INVALID, "invalid", EINVAL)                  \
	X(COMPILE, "compile", ENOEXEC)                 \
	X(TIMED_OUT, "timed_out", ETIMEDOUT)           \
	X(WOULD_BLOCK, "would_block", EAGAIN)          \
	X(UNSUPPORTED, "unsupported", EOPNOTSUPP)      \
	X(CORRUPT, "corrupt", EUCLEAN)                 \
	X(SYSTEM, "system", EIO)                       \
	X(IO, "io", EREMOTEIO)

#define ERROR_CONSTANT(constant, name, number) ERROR_##constant,
enum error_code {
	ERROR_NONE,
	ERROR_LIST(ERROR_CONSTANT) ERROR_CODES
};

/* A trace keeps this many of its innermost frames, and as many of its outermost. */
#define TRACE_END_FRAMES 16

struct trace_frame {
	char *function; /* one allocation holds all three strings */
	const char *file;
	const char *source_line;
	u32 line;
	u32 column;
};

/**
 * struct task_error - read it directly, and change it through the calls below
 * @code: ERROR_NONE if there is none
 * @exit_status: for ERROR_EXIT
 * @message: never NULL. Followed by a NUL, and may hold others.
 * @length: of @message
 * @frames: innermost first
 * @frame_count: of @frames
 * @omitted: frames that were left out after the first TRACE_END_FRAMES
 * @buffer: holds @message if it is short, or its start if private memory has run out
 */
struct task_error {
	enum error_code code;
	int exit_status;
	char *message;
	size_t length;
	struct trace_frame *frames;
	u32 frame_count;
	u32 omitted;
	char buffer[200];
};

const char *error_name(enum error_code code);
/* ERROR_NONE if no code has this name. */
enum error_code error_from_name(const char *name, size_t length);
/* Negative. */
int error_errno(enum error_code code);

/*
 * Each of these replaces the task's error and its trace, and returns the code's negative errno.
 * The old message may be an argument. None allocates in the heap or collects.
 */
int task_fail(struct klo_task *task, enum error_code code, const char *format, ...)
	__cold __printf(3, 4);
int task_vfail(struct klo_task *task, enum error_code code, const char *format, va_list args)
	__printf(3, 0);
int task_fail_text(struct klo_task *task, enum error_code code, const char *text, size_t length);
/* Replaces the code and the message, which is short, and keeps the trace. */
int task_error_reword(struct klo_task *task, enum error_code code, const char *text);
int task_fail_exit(struct klo_task *task, int status);
int task_fail_overflow(struct klo_task *task) __cold;
int task_fail_divide(struct klo_task *task) __cold;
int task_fail_shift(struct klo_task *task) __cold;
int task_fail_null(struct klo_task *task) __cold;
int task_fail_index(struct klo_task *task, s64 index, u64 length) __cold;
int task_fail_cancelled(struct klo_task *task) __cold;
int task_fail_stack(struct klo_task *task) __cold;
/* For a failed malloc(). */
int task_fail_private_memory(struct klo_task *task) __cold;

/* The negative errno of the task's error, for the caller of something that returned NULL. */
int task_errno(const struct klo_task *task);
void task_error_clear(struct klo_task *task);

/* Adds the next frame outward. The strings are copied; @source_line has @length bytes. */
void task_trace_add(struct klo_task *task, const char *function, const char *file, u32 line,
		    u32 column, const char *source_line, size_t length);

/*
 * Writes the error and its trace as bytes with no pointers in them, if @size is enough, and returns
 * the size that they need. task_error_restore() raises them again, in any task of any process.
 */
size_t task_error_save(const struct klo_task *task, void *buffer, size_t size);
int task_error_restore(struct klo_task *task, const void *saved);

#endif
