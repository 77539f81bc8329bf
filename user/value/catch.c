// SPDX-License-Identifier: MIT
/* Raising errors, and catching them as values. */
#include "heap/alloc.h"
#include "heap/safepoint.h"
#include "heap/share.h"
#include "value/builtin.h"
#include "value/format.h"
#include "value/string.h"
#include "value/text.h"

/* What `catch` binds. */
struct caught {
	struct string *code;
	struct string *message;
	struct string *file;
	u64 line;
};

/* Of each value in the message of a failed assertion. */
#define LONGEST_SHOWN 1000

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

static int add_shown(struct klo_task *task, struct text *text, const char *label,
		     const struct klo_type *type, u64 value)
{
	size_t end;
	int err;

	text_add_str(text, label);
	end = text->length + LONGEST_SHOWN;
	err = text_add_quoted(task, text, type, value);
	if (text->length <= end)
		return err;
	while (utf8_continues(text->bytes[end]))
		end--;
	text->length = end;
	text_add_str(text, "...");
	return err;
}

DEFINE_BUILTIN(builtin_fail_unequal)
{
	const struct string *message = (const struct string *)c;
	struct text text;
	int err;

	text_init(&text);
	text.heap = task->heap;
	text_add(&text, message->bytes, message->length);
	err = add_shown(task, &text, "\n   left: ", type, a)	     ?:
		      add_shown(task, &text, "\n  right: ", type, b) ?:
		      task_fail_text(task, ERROR_FAILED, text.bytes, text.length);
	text_free(&text);
	return result_status(err);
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

/* Allocating may replace the task's error, so all of that is copied out first. */
static struct caught *caught_new(struct klo_task *task, const struct klo_type *type)
{
	const struct task_error *error = &task->error;
	const struct trace_frame *origin = error->frame_count ? error->frames : NULL;
	const char *name = error_name(error->code);
	struct string *code = NULL, *message = NULL, *file = NULL;
	const u64 line = origin ? origin->line : 0;
	struct caught *caught = NULL;
	struct text texts[2];
	ROOT_GUARD(task, code);
	ROOT_GUARD(task, message);
	ROOT_GUARD(task, file);

	text_init(&texts[0]);
	text_add_lossy(&texts[0], error->message, error->length);
	text_init(&texts[1]);
	if (origin)
		text_add_lossy(&texts[1], origin->file, strlen(origin->file));
	message = text_finish(task, &texts[0]);
	file = text_finish(task, &texts[1]);
	if (message && file)
		code = string_new(task, name, strlen(name));
	if (code)
		caught = object_new(task, type, 0, sizeof(*caught));
	if (caught) {
		*caught = (struct caught){ code, message, file, line };
	} else {
		object_release(task, code);
		object_release(task, message);
		object_release(task, file);
	}
	return caught;
}

DEFINE_BUILTIN(builtin_catch)
{
	enum error_code code = task->error.code;
	struct caught *caught;

	if (code == ERROR_EXIT || (code == ERROR_CANCELLED && task_is_cancelled(task)))
		return result_status(task_errno(task));
	caught = caught_new(task, type);
	if (likely(caught))
		task_error_clear(task);
	return result_object(caught);
}
