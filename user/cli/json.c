// SPDX-License-Identifier: MIT
/* A run's statistics as JSON. A value that could not be made is NULL, and so is all that holds it. */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

#define NUMBER(n) ((json_int_t)(n))

typedef json_t *item_maker(const struct klo_stats *stats, size_t index);

/* A JSON string is Unicode, so bytes that are not UTF-8 appear as they would on a terminal. */
static json_t *text(const char *bytes, size_t length)
{
	json_t *string = json_stringn(bytes, length);
	char *escaped = NULL;
	size_t size;
	FILE *out = string ? NULL : open_memstream(&escaped, &size);

	if (!out)
		return string;
	put_text(out, bytes, length);
	if (!fclose(out))
		string = json_stringn(escaped, size);
	free(escaped);
	return string;
}

static json_t *string(const char *bytes)
{
	return text(bytes, strlen(bytes));
}

static json_t *address(uint64_t value)
{
	return json_sprintf("%#" PRIx64, value);
}

static json_t *published_name(const struct klo_stats *stats, uint64_t object)
{
	const struct klo_name_stats *name = name_at(stats, object);

	return name ? text(name->name, name->length) : json_null();
}

static json_t *append(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return NULL;
}

static json_t *list(item_maker *make, const struct klo_stats *stats, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; array && i < count; i++)
		array = append(array, make(stats, i));
	return array;
}

static json_t *make_member(const struct klo_stats *stats, size_t index)
{
	const struct klo_member_stats *member = &stats->members[index];

	return json_pack("{sI sI so ss ss ss sI}", "number", NUMBER(member->number), "pid",
			 NUMBER(member->pid), "command", string(member->command), "state",
			 member->state, "engine", member->engine, "engine_reason",
			 member->engine_reason, "held", NUMBER(member->held));
}

static json_t *describe_task(const struct klo_task_stats *task)
{
	if (!task)
		return json_null();
	return json_pack("{sI sI sI sI ss ss so sb sb sb sI ss}", "slot", NUMBER(task->slot),
			 "member", NUMBER(task->member), "pid", NUMBER(task->pid), "tid",
			 NUMBER(task->tid), "role", task->role, "state", task->state, "channel",
			 task->channel ? address(task->channel) : json_null(), "has_job",
			 task->has_job, "late", task->is_late, "real_time", task->is_real_time,
			 "stall_max_ns", NUMBER(task->longest_stall), "stall_cause",
			 task->stall_cause);
}

static json_t *make_task(const struct klo_stats *stats, size_t index)
{
	return describe_task(&stats->tasks[index]);
}

static json_t *make_lock(const struct klo_stats *stats, size_t index)
{
	const struct klo_lock_stats *lock = &stats->locks[index];
	json_t *waiters = json_array();

	for (size_t i = 0; waiters && i < lock->waiter_count; i++)
		waiters = append(waiters, describe_task(lock->waiters[i]));
	return json_pack("{so so so so so}", "address", address(lock->address), "type",
			 string(lock->type), "name", published_name(stats, lock->address), "holder",
			 describe_task(lock->holder), "waiters", waiters);
}

static json_t *make_contended(const struct klo_stats *stats, size_t index)
{
	const struct klo_contention_stats *cell = &stats->contended[index];

	return json_pack("{so so so sI sI sI sI}", "address", address(cell->address), "type",
			 string(cell->type), "name", published_name(stats, cell->address), "waits",
			 NUMBER(cell->waits), "waited_ns", NUMBER(cell->waited), "wait_max_ns",
			 NUMBER(cell->longest_wait), "hold_max_ns", NUMBER(cell->longest_hold));
}

static json_t *make_copies(const struct klo_stats *stats, size_t index)
{
	const struct klo_copy_stats *line = &stats->copies[index];

	return json_pack("{so sI sI sI}", "file", string(line->file), "line", NUMBER(line->line),
			 "count", NUMBER(line->count), "bytes", NUMBER(line->bytes));
}

static json_t *make_stall(const struct klo_stats *stats, size_t index)
{
	const struct klo_stall_stats *stall = &stats->stalls[index];

	return json_pack("{ss sI sI sI}", "cause", stall->cause, "count", NUMBER(stall->count),
			 "total_ns", NUMBER(stall->total), "max_ns", NUMBER(stall->longest));
}

static json_t *make_channel(const struct klo_stats *stats, size_t index)
{
	const struct klo_channel_stats *channel = &stats->channels[index];
	json_t *subscribers = json_array();

	for (size_t i = 0; subscribers && i < channel->subscriber_count; i++) {
		const struct klo_subscriber_stats *subscriber = &channel->subscribers[i];

		subscribers =
			append(subscribers,
			       json_pack("{so sI sb}", "task", describe_task(subscriber->task),
					 "lag", NUMBER(subscriber->lag), "holds_up_senders",
					 subscriber->holds_up_senders));
	}
	return json_pack("{so so so sI sI sI sf sb sI so}", "address", address(channel->address),
			 "type", string(channel->type), "name",
			 published_name(stats, channel->address), "depth", NUMBER(channel->depth),
			 "capacity", NUMBER(channel->capacity), "sent", NUMBER(channel->sent),
			 "rate", channel->rate, "closed", channel->is_closed, "lag_max",
			 NUMBER(channel->subscriber_count ? channel->subscribers->lag : 0),
			 "subscribers", subscribers);
}

static json_t *make_name(const struct klo_stats *stats, size_t index)
{
	const struct klo_name_stats *name = &stats->names[index];

	return json_pack("{so so}", "name", text(name->name, name->length), "type",
			 string(name->type));
}

static json_t *make_type(const struct klo_stats *stats, size_t index)
{
	const struct klo_type_stats *type = &stats->types[index];

	return json_pack("{so sI sI}", "type", string(type->type), "objects", NUMBER(type->objects),
			 "bytes", NUMBER(type->bytes));
}

static json_t *make_heap(const struct klo_stats *stats)
{
	return json_pack("{sI sI sI sI so}", "cap", NUMBER(stats->heap_cap), "used",
			 NUMBER(stats->heap_used), "backed", NUMBER(stats->heap_backed), "live",
			 NUMBER(stats->heap_live), "types",
			 list(make_type, stats, stats->type_count));
}

static json_t *make_collector(const struct klo_stats *stats)
{
	return json_pack("{ss sI sI sI sI sI sI}", "state", stats->gc_state, "collections",
			 NUMBER(stats->collections), "pauses", NUMBER(stats->pauses),
			 "pauses_given_up", NUMBER(stats->pauses_given_up), "pause_p50_ns",
			 NUMBER(stats->pause_p50), "pause_p99_ns", NUMBER(stats->pause_p99),
			 "pause_max_ns", NUMBER(stats->pause_max));
}

static json_t *make_faults(const struct klo_stats *stats)
{
	return json_pack("{sI sI sI sI sI sI sI}", "deaths", NUMBER(stats->deaths), "recoveries",
			 NUMBER(stats->recoveries), "jobs_lost", NUMBER(stats->jobs_lost),
			 "blocks_undone", NUMBER(stats->blocks_undone), "cells_unlocked",
			 NUMBER(stats->cells_unlocked), "claims_skipped",
			 NUMBER(stats->claims_skipped), "deadlocks", NUMBER(stats->deadlocks));
}

json_t *stats_as_json(const char *name, const struct klo_stats *stats)
{
	json_t *run = json_pack(
		"{ss ss ss ss sb sI sI}", "run", name, "backend", stats->backend, "backend_reason",
		stats->backend_reason, "barrier", stats->barrier, "io_uring", stats->io_uring,
		"jobs_queued", NUMBER(stats->jobs_queued), "name_count", NUMBER(stats->name_total));
	int err = json_object_set_new(run, "heap", make_heap(stats));

	err |= json_object_set_new(run, "collector", make_collector(stats));
	err |= json_object_set_new(run, "faults", make_faults(stats));
	err |= json_object_set_new(run, "members", list(make_member, stats, stats->member_count));
	err |= json_object_set_new(run, "tasks", list(make_task, stats, stats->task_count));
	err |= json_object_set_new(run, "locks", list(make_lock, stats, stats->lock_count));
	err |= json_object_set_new(run, "contended",
				   list(make_contended, stats, stats->contended_count));
	err |= json_object_set_new(run, "copies", list(make_copies, stats, stats->copy_count));
	err |= json_object_set_new(run, "stalls", list(make_stall, stats, stats->stall_count));
	err |= json_object_set_new(run, "channels",
				   list(make_channel, stats, stats->channel_count));
	err |= json_object_set_new(run, "names", list(make_name, stats, stats->name_count));
	if (!err)
		return run;
	json_decref(run);
	return NULL;
}

/* All is written as ASCII with no control character, so it is safe on a terminal too. */
int put_stats_json(FILE *out, const char *name, const struct klo_stats *stats)
{
	json_t *run = stats_as_json(name, stats);
	char *dump = run ? json_dumps(run, JSON_INDENT(2) | JSON_ENSURE_ASCII) : NULL;

	json_decref(run);
	if (!dump)
		return fail("out of memory");
	for (char *rest = dump, *piece; (piece = strsep(&rest, "\x7f"));)
		fprintf(out, "%s%s", piece, rest ? "\\u007F" : "\n");
	free(dump);
	return STATUS_OK;
}
