// SPDX-License-Identifier: MIT
/* A run's statistics in Prometheus's text format. Each metric is a figure of their JSON. */
#include <jansson.h>
#include <string.h>

#include "cli/cli.h"

#define LABELS_MAX 4

/* An object of the JSON, or a list of objects. Each item's @labels together tell it from the others. */
struct part {
	const char *path[2];
	const char *labels[LABELS_MAX];
};

/*
 * By Prometheus's own rules the end of @name says the rest: "_total" makes a counter, and "_seconds"
 * means that the figure is in nanoseconds. A list counts as its length.
 */
struct metric {
	const struct part *part;
	const char *key;
	const char *name;
	const char *help;
};

static const struct part run, heap = { { "heap" } }, collector = { { "collector" } },
			      faults = { { "faults" } };
static const struct part types = { { "heap", "types" }, { "type" } };
static const struct part members = { { "members" }, { "number", "pid", "command", "state" } };
static const struct part tasks = { { "tasks" }, { "slot", "pid", "tid", "role" } };
static const struct part task_stalls = { { "tasks" }, { "slot", "pid", "tid", "stall_cause" } };
static const struct part stalls = { { "stalls" }, { "cause" } };
static const struct part locks = { { "locks" }, { "address", "name", "type" } };
static const struct part contended = { { "contended" }, { "address", "name", "type" } };
static const struct part copies = { { "copies" }, { "file", "line" } };
static const struct part channels = { { "channels" }, { "address", "name", "type" } };

static const struct metric metrics[] = {
	{ &run, "members", "members", "Processes in the run." },
	{ &run, "tasks", "tasks", "Threads that are attached." },
	{ &run, "name_count", "names", "Published names." },
	{ &run, "jobs_queued", "jobs_queued", "Submitted jobs that wait for a worker." },
	{ &heap, "cap", "heap_cap_bytes", "The most that objects may take." },
	{ &heap, "used", "heap_used_bytes", "In pages that hold objects." },
	{ &heap, "backed", "heap_backed_bytes", "Taken from the system." },
	{ &heap, "live", "heap_live_bytes", "What the last collection found." },
	{ &types, "bytes", "type_bytes", "What the objects of one type take." },
	{ &types, "objects", "type_objects", "Objects of one type." },
	{ &collector, "collections", "collections_total", "Completed collections." },
	{ &collector, "pauses", "pauses_total", "Completed pauses." },
	{ &collector, "pauses_given_up", "pauses_given_up_total", "Pauses that a task missed." },
	{ &collector, "pause_p50_ns", "pause_p50_seconds", "The median pause." },
	{ &collector, "pause_p99_ns", "pause_p99_seconds", "The 99th percentile of pauses." },
	{ &collector, "pause_max_ns", "pause_max_seconds", "The longest pause." },
	{ &faults, "deaths", "deaths_total", "Tasks that ended without detaching." },
	{ &faults, "recoveries", "recoveries_total", "Dead tasks that were recovered." },
	{ &faults, "jobs_lost", "jobs_lost_total", "Jobs whose worker died." },
	{ &faults, "blocks_undone", "blocks_undone_total", "Blocks that recovery rolled back." },
	{ &faults, "cells_unlocked", "cells_unlocked_total", "Cells that recovery unlocked." },
	{ &faults, "claims_skipped", "claims_skipped_total", "Sends that a death cut short." },
	{ &faults, "deadlocks", "deadlocks_total", "Blocks that failed with deadlock." },
	{ &members, "held", "member_held_bytes", "What a member reaches and no name does." },
	{ &tasks, "late", "task_late", "1 if a pause was given up for the task." },
	{ &tasks, "real_time", "task_real_time", "1 if the task is marked real-time." },
	{ &task_stalls, "stall_max_ns", "task_stall_max_seconds", "A task's longest stall." },
	{ &stalls, "count", "stalls_total", "Times that the runtime held a task." },
	{ &stalls, "total_ns", "stall_seconds_total", "Time for which the runtime held tasks." },
	{ &stalls, "max_ns", "stall_max_seconds", "The longest that the runtime held a task." },
	{ &locks, "waiters", "cell_waiters", "Tasks that sleep on a cell now." },
	{ &contended, "waits", "cell_waits_total", "Times that a task found a cell held." },
	{ &contended, "waited_ns", "cell_wait_seconds_total", "Time spent waiting for a cell." },
	{ &contended, "wait_max_ns", "cell_wait_max_seconds", "The longest wait for a cell." },
	{ &contended, "hold_max_ns", "cell_hold_max_seconds",
	  "The longest hold that a waiter saw." },
	{ &copies, "count", "copies_total", "Values that a line has copied to change them." },
	{ &copies, "bytes", "copied_bytes_total", "Bytes that a line has copied." },
	{ &channels, "depth", "channel_depth", "Messages in a channel." },
	{ &channels, "capacity", "channel_capacity", "The most that a channel holds." },
	{ &channels, "sent", "channel_sent_total", "Messages sent to a channel or a broadcast." },
	{ &channels, "subscribers", "channel_subscribers", "Subscriptions to a broadcast." },
	{ &channels, "lag_max", "channel_lag_max", "How far its slowest subscriber is behind." },
};

/* The format has three escapes. Other controls are first spelt out, as they are for a terminal. */
static void put_label(FILE *out, const char *key, const json_t *value)
{
	char *shown = NULL;
	size_t size = 0;
	FILE *text = open_memstream(&shown, &size);

	if (text && json_is_integer(value))
		fprintf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	else if (text)
		put_text(text, json_string_value(value), json_string_length(value));
	if (text)
		fclose(text);
	fprintf(out, "%s=\"", key);
	for (size_t i = 0; i < size; i++)
		fprintf(out, "%s%c", strchr("\\\"", shown[i]) ? "\\" : "", shown[i]);
	fputc('"', out);
	free(shown);
}

static void put_sample(FILE *out, const struct metric *metric, const json_t *all,
		       const json_t *item)
{
	const json_t *figure = json_object_get(item, metric->key);
	const json_int_t n = json_is_integer(figure) ? json_integer_value(figure) :
			     json_is_array(figure)   ? (json_int_t)json_array_size(figure) :
						       json_is_true(figure);

	fprintf(out, "klosure_%s{", metric->name);
	put_label(out, "run", json_object_get(all, "run"));
	for (size_t i = 0; i < LABELS_MAX && metric->part->labels[i]; i++) {
		fputc(',', out);
		put_label(out, metric->part->labels[i],
			  json_object_get(item, metric->part->labels[i]));
	}
	if (strstr(metric->name, "_seconds"))
		fprintf(out, "} %.9f\n", (double)n / 1e9);
	else
		fprintf(out, "} %" JSON_INTEGER_FORMAT "\n", n);
}

static void put_metric(FILE *out, const struct metric *metric, const json_t *all)
{
	const json_t *part = all;

	for (size_t i = 0; i < COUNT_OF(metric->part->path) && metric->part->path[i]; i++)
		part = json_object_get(part, metric->part->path[i]);
	fprintf(out, "# HELP klosure_%s %s\n", metric->name, metric->help);
	fprintf(out, "# TYPE klosure_%s %s\n", metric->name,
		strstr(metric->name, "_total") ? "counter" : "gauge");
	if (json_is_object(part))
		put_sample(out, metric, all, part);
	for (size_t i = 0; i < json_array_size(part); i++)
		put_sample(out, metric, all, json_array_get(part, i));
}

/* Two versions of a struct, or a closure's captures, may have one name, and a series must be unique. */
static void merge_namesakes(json_t *list)
{
	json_t *first_by_name = json_object();

	for (size_t i = 0; i < json_array_size(list);) {
		json_t *item = json_array_get(list, i), *figure;
		const char *name = json_string_value(json_object_get(item, "type")), *key;
		json_t *first = json_object_get(first_by_name, name);

		if (!first) {
			json_object_set(first_by_name, name, item);
			i++;
			continue;
		}
		json_object_foreach(first, key, figure) json_integer_set(
			figure, json_integer_value(figure) +
					json_integer_value(json_object_get(item, key)));
		json_array_remove(list, i);
	}
	json_decref(first_by_name);
}

int put_stats_prometheus(FILE *out, const char *name, const struct klo_stats *stats)
{
	json_t *all = stats_as_json(name, stats);

	if (!all)
		return fail("out of memory");
	merge_namesakes(json_object_get(json_object_get(all, "heap"), "types"));
	for (size_t i = 0; i < COUNT_OF(metrics); i++)
		put_metric(out, &metrics[i], all);
	json_decref(all);
	return STATUS_OK;
}
