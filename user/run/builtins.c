// SPDX-License-Identifier: MIT
/* The table of built-ins, and those for channels, tasks, names and the process. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "heap/attendant.h"
#include "heap/gc.h"
#include "run/board.h"
#include "run/builtins.h"
#include "run/names.h"
#include "run/output.h"
#include "run/waiting/endpoint.h"
#include "sync/block.h"
#include "sync/channel/quick.h"
#include "value/array.h"
#include "value/builtin_flags.h"
#include "value/string.h"

/* Another process may print as soon as it hears from this task, so what that has printed goes first. */
#define BUILTIN(id, function, operands, flags)                                \
	static __attribute__((__unused__)) DEFINE_BUILTIN(flushing_##id)      \
	{                                                                     \
		if (unlikely(call_task(task)->has_output))                    \
			return flush_and_call(task, type, a, b, c, function); \
		return function(task, type, a, b, c);                         \
	}

static noinline __cold struct builtin_result flush_and_call(struct klo_task *task,
							    const struct klo_type *type, u64 a,
							    u64 b, u64 c, builtin_fn *function)
{
	/* Taking a message that is there neither waits nor sends, so a task that logs a channel buffers. */
	const bool has_message = function == builtin_chan_recv && type->kind == KLO_KIND_CHANNEL &&
				 channel_length((const struct channel *)a);
	const int err = has_message ? 0 : output_flush_all(task);

	return err ? result_status(err) : function(task, type, a, b, c);
}

#include "value/builtin_list.h"
#undef BUILTIN

builtin_fn *const builtin_table[] = {
#define BUILTIN(id, function, operands, flags) \
	[BUILTIN_##id] = (flags)&TRANSFERS ? flushing_##id : (function),
#include "value/builtin_list.h"
#undef BUILTIN
};

static struct builtin_result result_of(int status, u64 value)
{
	return (struct builtin_result){ status ? 0 : value, status };
}

DEFINE_BUILTIN(builtin_chan_new)
{
	struct channel *channel = channel_new(task, type, (s64)a);

	return channel ? result_object(channel) : result_status(task_errno(task));
}

static inline bool may_be_quick(const struct klo_task *task, const struct channel *channel)
{
	return !sync_of(task)->block_state && channel_holds_words(channel);
}

/* Gives @value, so that its caller has nothing left to do. */
static noinline struct builtin_result wake(struct klo_task *task, struct channel *channel,
					   bool has_sent, u64 value)
{
	channel_wake(task, channel, has_sent);
	return result_value(value);
}

static noinline struct builtin_result send_any(struct klo_task *task, struct channel *channel,
					       u64 value)
{
	return result_status(channel_send_borrowed(task, channel, value, DEADLINE_NEVER));
}

DEFINE_BUILTIN(builtin_chan_send)
{
	struct channel *channel = (struct channel *)a;
	const enum quick result =
		may_be_quick(task, channel) ? send_quickly(task, channel, b, 0) : QUICK_REFUSED;

	if (result == QUICK_REFUSED)
		return send_any(task, channel, b);
	return result == QUICK_WAKE ? wake(task, channel, true, 0) : result_status(0);
}

DEFINE_BUILTIN(builtin_chan_send_timeout)
{
	/* Only a send that has no deadline may be in a block. */
	int err = channel_send_borrowed(task, (struct channel *)a, b,
					min(deadline_in_ms((s64)c), DEADLINE_NEVER - 1));

	return result_of(err == -ETIMEDOUT ? 0 : err, !err);
}

DEFINE_BUILTIN(builtin_chan_try_send)
{
	return builtin_chan_send_timeout(task, type, a, b, 0);
}

static noinline struct builtin_result receive(struct klo_task *task, u64 channel, u64 deadline)
{
	u64 value = 0;
	int err;

	err = channel_receive(task, (struct channel *)channel, &value, deadline);
	return result_received(err, value);
}

DEFINE_BUILTIN(builtin_chan_recv)
{
	struct channel *channel = (struct channel *)a;
	const enum quick result =
		may_be_quick(task, channel) ? receive_quickly(channel, &b, 0) : QUICK_REFUSED;

	if (result == QUICK_REFUSED)
		return receive(task, a, DEADLINE_NEVER);
	return result == QUICK_WAKE ? wake(task, channel, false, b) : result_value(b);
}

DEFINE_BUILTIN(builtin_chan_try_recv)
{
	return receive(task, a, DEADLINE_NOW);
}

DEFINE_BUILTIN(builtin_chan_recv_timeout)
{
	return receive(task, a, deadline_in_ms((s64)b));
}

DEFINE_BUILTIN(builtin_chan_close)
{
	return result_status(channel_close(task, (struct channel *)a));
}

DEFINE_BUILTIN(builtin_chan_length)
{
	return result_value(channel_length((const struct channel *)a));
}

DEFINE_BUILTIN(builtin_chan_is_closed)
{
	return result_value(channel_is_closed((const struct channel *)a));
}

DEFINE_BUILTIN(builtin_attempts)
{
	return result_value(mail_attempts(task));
}

DEFINE_BUILTIN(builtin_spawn)
{
	struct job_handle *handle = NULL;
	int err = job_spawn(task, type, (struct closure *)a, &handle);

	return result_of(err, (u64)handle);
}

DEFINE_BUILTIN(builtin_submit)
{
	struct job_handle *handle = NULL;
	int err = job_submit(task, type, (struct closure *)a, &handle);

	return result_of(err, (u64)handle);
}

DEFINE_BUILTIN(builtin_await)
{
	u64 value = 0;
	int err = job_await(task, (struct job_handle *)a, KLO_FOREVER, &value);

	return result_of(err, value);
}

DEFINE_BUILTIN(builtin_cancel)
{
	return result_status(job_cancel(task, (struct job_handle *)a));
}

DEFINE_BUILTIN(builtin_done)
{
	return result_value(job_done(task, (struct job_handle *)a));
}

DEFINE_BUILTIN(builtin_publish)
{
	const struct string *name = (const struct string *)b;

	return result_status(name_publish(task, name->bytes, name->length, type, a));
}

DEFINE_BUILTIN(builtin_lookup)
{
	const struct string *name = (const struct string *)a;
	u64 value = 0;
	int err = name_lookup(task, name->bytes, name->length, &type, &value);

	return result_of(err, value);
}

/* It is refused in a lock block even if the name is there, so that a first run fails as a later one would. */
DEFINE_BUILTIN(builtin_find_name)
{
	const struct klo_type *wanted = type_member(type, 0);
	const struct string *name = (const struct string *)a;
	u64 value = 0;
	int err = block_forbid(task, "declare a `shared` variable") ?:
			  name_lookup(task, name->bytes, name->length, &wanted, &value);

	if (err != -ENOENT)
		return result_of(err, value);
	task_error_clear(task);
	return result_status(BUILTIN_NULL);
}

DEFINE_BUILTIN(builtin_publish_once)
{
	const struct string *name = (const struct string *)b;
	u64 winner = 0;
	int err = name_publish_once(task, name->bytes, name->length, type, a, &winner);

	return result_of(err, winner);
}

DEFINE_BUILTIN(builtin_publish_cell)
{
	struct klo_cell *cell = cell_new(task, type, a);
	ROOT_GUARD(task, cell);
	struct builtin_result winner;

	if (!cell)
		return result_object(NULL);
	value_retain(cell->kind, a);
	winner = builtin_publish_once(task, type, (u64)cell, b, 0);
	object_release(task, cell);
	return winner;
}

/* Its shares are roots, since a name may be removed while the strings are made. */
struct name_list {
	struct root_frame roots;
	struct name_entry *entries;
	size_t count;
};

static void name_list_publish(struct klo_task *task, struct root_frame *roots)
{
	const struct name_list *list = container_of(roots, struct name_list, roots);

	for (size_t i = 0; i < list->count; i++)
		roots_add(task, list->entries[i].share);
}

static int compare_names(const void *a, const void *b)
{
	const struct name_entry *left = a, *right = b;

	return memcmp(left->text, right->text, min(left->length, right->length)) ?:
		       (int)left->length - (int)right->length;
}

/* C may publish a name that is not UTF-8. */
static struct array *name_strings(struct klo_task *task, const struct klo_type *type,
				  const struct name_list *list)
{
	struct array *array = array_new(task, type, list->count);
	ROOT_GUARD(task, array);

	for (size_t i = 0; array && i < list->count; i++) {
		struct string *string =
			string_new_lossy(task, list->entries[i].text, list->entries[i].length);

		if (!string) {
			object_release(task, array);
			return NULL;
		}
		array_fill(array, sizeof(u64), (u64)string);
	}
	return array;
}

DEFINE_BUILTIN(builtin_names)
{
	struct array *array = NULL;
	ROOT_GUARD(task, array);
	struct name_list list = { 0 };
	int err;

	root_frame_push(task, &list.roots, name_list_publish);
	err = names_copy(task, &list.entries, &list.count);
	if (!err) {
		qsort(list.entries, list.count, sizeof(*list.entries), compare_names);
		array = name_strings(task, type, &list);
	}
	while (list.count)
		object_release(task, list.entries[--list.count].share);
	root_frame_pop(task, &list.roots);
	free(list.entries);
	return result_object(array);
}

DEFINE_BUILTIN(builtin_unpublish)
{
	const struct string *name = (const struct string *)a;

	return result_status(min(name_unpublish(task, name->bytes, name->length), 0));
}

DEFINE_BUILTIN(builtin_gc)
{
	return result_status(block_forbid(task, "call gc()") ?: gc_collect(task));
}

DEFINE_BUILTIN(builtin_args)
{
	const struct run_settings *settings = &run_of(task)->settings;
	struct array *array = array_new(task, type, settings->arg_count);
	ROOT_GUARD(task, array);

	for (int i = 0; array && i < settings->arg_count; i++) {
		const char *text = settings->args[i];
		struct string *string = string_new_lossy(task, text, strlen(text));

		if (!string) {
			object_release(task, array);
			return result_object(NULL);
		}
		array_fill(array, sizeof(u64), (u64)string);
	}
	return result_object(array);
}

DEFINE_BUILTIN(builtin_exit)
{
	return result_status(output_flush_all(task) ?:
						      program_exit(task, (int)(a & PROGRAM_STATUS)));
}

DEFINE_BUILTIN(builtin_now_ns)
{
	return result_value(monotonic_ns());
}

DEFINE_BUILTIN(builtin_wall_ns)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return result_value(now.tv_sec * NS_PER_SECOND + now.tv_nsec);
}

DEFINE_BUILTIN(builtin_sleep_ms)
{
	return result_status(output_flush(task) ?: event_sleep_until(task, deadline_in_ms((s64)a)));
}

DEFINE_BUILTIN(builtin_pid)
{
	return result_value(run_of(task)->member->pid);
}

/* As with a pin, a job's mark ends with the job. */
DEFINE_BUILTIN(builtin_real_time)
{
	if (run_task(task)->job && !task_is_real_time(task))
		run_task(task)->is_real_time_for_job = true;
	return result_status(task_set_real_time(task, true));
}

/* A job's pin ends with the job, since its thread goes on to others. */
DEFINE_BUILTIN(builtin_pin_cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	if (a < CPU_SETSIZE)
		CPU_SET(a, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		return result_status(task_fail(task, ERROR_OUT_OF_RANGE,
					       "this process may not run on CPU %lld",
					       (long long)a));
	run_task(task)->pinned = true;
	return result_status(0);
}
