// SPDX-License-Identifier: MIT
/* Raising errors, and catching them as values. */
#include "heap/alloc.h"
#include "heap/safepoint.h"
#include "heap/share.h"
#include "value/builtin.h"
#include "value/string.h"
#include "value/text.h"

/* What `catch` binds. */
struct caught {
	struct string *code;
	struct string *message;
};

static struct builtin_result raise_error(struct klo_task *task, enum error_code code,
					 const struct string *message)
{
	return result_status(task_fail_text(task, code, message->bytes, message->length));
}

DEFINE_BUILTIN(builtin_fail)
{
	return raise_error(task, ERROR_FAILED, (const struct string *)a);
}

DEFINE_BUILTIN(builtin_fail_range)
{
	return raise_error(task, ERROR_OUT_OF_RANGE, (const struct string *)a);
}

/* A program can change a caught error's code, but cannot make it an exit or an unknown one. */
DEFINE_BUILTIN(builtin_fail_again)
{
	const struct caught *caught = (const struct caught *)a;
	enum error_code code = error_from_name(caught->code->bytes, caught->code->length);

	if (code == ERROR_NONE || code == ERROR_EXIT)
		code = ERROR_FAILED;
	return raise_error(task, code, caught->message);
}

/* Takes over the share of @message, which may be NULL after a failure. */
static struct caught *caught_new(struct klo_task *task, const struct klo_type *type,
				 const char *code, struct string *message)
{
	struct string *name = NULL;
	struct caught *caught = NULL;
	ROOT_GUARD(task, message);
	ROOT_GUARD(task, name);

	if (message)
		name = string_new(task, code, strlen(code));
	if (name)
		caught = object_new(task, type, 0, sizeof(*caught));
	if (caught) {
		*caught = (struct caught){ name, message };
	} else {
		object_release(task, name);
		object_release(task, message);
	}
	return caught;
}

/* Allocating may replace the task's error, so the message is copied out first. */
static struct string *error_message(struct klo_task *task)
{
	struct text text;

	text_init(&text);
	text_add_lossy(&text, task->error.message, task->error.length);
	return text_finish(task, &text);
}

DEFINE_BUILTIN(builtin_catch)
{
	enum error_code code = task->error.code;
	struct caught *caught;

	if (code == ERROR_EXIT || (code == ERROR_CANCELLED && task_is_cancelled(task)))
		return result_status(task_errno(task));
	caught = caught_new(task, type, error_name(code), error_message(task));
	if (likely(caught))
		task_error_clear(task);
	return result_object(caught);
}
