// SPDX-License-Identifier: MIT
/* A run's statistics as text, for stat and top. Each table starts with a line in capitals. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

#define TYPES_SHOWN 12

/* Rates are measured over at least this long. */
#define RATE_INTERVAL_US 200000

static void put_string(FILE *out, const char *text)
{
	put_text(out, text, strlen(text));
}

static void put_summary(FILE *out, const char *name, const struct klo_stats *stats)
{
	fprintf(out, "run       %s: %zu members, %zu tasks, %" PRIu64 " jobs queued\n", name,
		stats->member_count, stats->task_count, stats->jobs_queued);
	fprintf(out, "backend   %s, because %s\n", stats->backend, stats->backend_reason);
	fprintf(out, "system    barrier by %s%s; io_uring %s here\n", stats->barrier,
		strcmp(stats->barrier, "fence") != 0 ? "" : ", because membarrier was denied",
		stats->io_uring ? "allowed" : "denied");
	fprintf(out, "heap      %s used, %s backed, cap %s\n", format_bytes(stats->heap_used).text,
		format_bytes(stats->heap_backed).text, format_bytes(stats->heap_cap).text);
	fprintf(out, "collector %s; %" PRIu64 " collections, the last found %s live\n",
		stats->gc_state, stats->collections, format_bytes(stats->heap_live).text);
	fprintf(out, "pauses    %" PRIu64 ": p50 %s, p99 %s, max %s; %" PRIu64 " given up\n",
		stats->pauses, format_duration(stats->pause_p50).text,
		format_duration(stats->pause_p99).text, format_duration(stats->pause_max).text,
		stats->pauses_given_up);
	fprintf(out, "deaths    %" PRIu64 " tasks, %" PRIu64 " recovered, %" PRIu64 " jobs lost\n",
		stats->deaths, stats->recoveries, stats->jobs_lost);
	fprintf(out,
		"repairs   %" PRIu64 " blocks undone, %" PRIu64 " cells unlocked, %" PRIu64
		" sends skipped, %" PRIu64 " deadlocks\n",
		stats->blocks_undone, stats->cells_unlocked, stats->claims_skipped,
		stats->deadlocks);
}

static void put_members(FILE *out, const struct klo_stats *stats)
{
	if (stats->member_count)
		fprintf(out, "\n%-8s %-8s %9s  %s\n", "PID", "STATE", "HOLDS",
			"COMMAND AND ENGINE");
	for (size_t i = 0; i < stats->member_count; i++) {
		const struct klo_member_stats *member = &stats->members[i];

		fprintf(out, "%-8u %-8s %9s  ", member->pid, member->state,
			format_bytes(member->held).text);
		put_string(out, member->command);
		fprintf(out, ": %s, because %s\n", member->engine, member->engine_reason);
	}
}

void put_object(FILE *out, const struct klo_stats *stats, uint64_t address, const char *type)
{
	const struct klo_name_stats *name = name_at(stats, address);

	put_string(out, type);
	if (name) {
		fputs(" \"", out);
		put_text(out, name->name, name->length);
		fputc('"', out);
	}
}

static void put_awaited_channel(FILE *out, const struct klo_stats *stats, uint64_t address)
{
	for (size_t i = 0; i < stats->channel_count; i++) {
		if (stats->channels[i].address == address) {
			fputs(" on ", out);
			put_object(out, stats, address, stats->channels[i].type);
		}
	}
}

static void put_tasks(FILE *out, const struct klo_stats *stats)
{
	if (stats->task_count)
		fprintf(out, "\n%-5s %-8s %-8s %-8s %s\n", "TASK", "PID", "TID", "ROLE", "STATE");
	for (size_t i = 0; i < stats->task_count; i++) {
		const struct klo_task_stats *task = &stats->tasks[i];

		fprintf(out, "%-5u %-8u %-8u %-8s %s", task->slot, task->pid, task->tid, task->role,
			task->state);
		put_awaited_channel(out, stats, task->channel);
		fprintf(out, "%s%s%s", task->has_job ? ", in a job" : "",
			task->is_late ? ", late for a pause" : "",
			task->is_real_time ? ", real-time" : "");
		if (task->longest_stall)
			fprintf(out, "; longest stall %s, %s",
				format_duration(task->longest_stall).text, task->stall_cause);
		fputc('\n', out);
	}
}

const struct klo_name_stats *name_at(const struct klo_stats *stats, uint64_t address)
{
	for (size_t i = 0; i < stats->name_count; i++) {
		if (stats->names[i].address == address)
			return &stats->names[i];
	}
	return NULL;
}

static void put_locks(FILE *out, const struct klo_stats *stats)
{
	if (stats->lock_count)
		fprintf(out, "\n%-15s %s\n", "LOCK", "TYPE, HOLDER AND WAITERS");
	for (size_t i = 0; i < stats->lock_count; i++) {
		const struct klo_lock_stats *lock = &stats->locks[i];
		const struct klo_task_stats *holder = lock->holder;

		fprintf(out, "%-#15" PRIx64 " ", lock->address);
		put_object(out, stats, lock->address, lock->type);
		if (holder)
			fprintf(out, "\n  held by task %u (pid %u, %s)\n", holder->slot,
				holder->pid, holder->state);
		else
			fputs("\n  held by no known task\n", out);
		for (size_t n = 0; n < lock->waiter_count; n++)
			fprintf(out, "  waited for by task %u (pid %u)\n", lock->waiters[n]->slot,
				lock->waiters[n]->pid);
	}
}

static void put_types(FILE *out, const struct klo_stats *stats)
{
	if (stats->type_count)
		fprintf(out, "\n%10s %10s  %s\n", "BYTES", "OBJECTS", "TYPE");
	for (size_t i = 0; i < stats->type_count && i < TYPES_SHOWN; i++) {
		fprintf(out, "%10s %10" PRIu64 "  ", format_bytes(stats->types[i].bytes).text,
			stats->types[i].objects);
		put_string(out, stats->types[i].type);
		fputc('\n', out);
	}
	if (stats->type_count > TYPES_SHOWN)
		fprintf(out, "and %zu smaller types\n", stats->type_count - TYPES_SHOWN);
}

static void put_names(FILE *out, const struct klo_stats *stats)
{
	if (stats->name_total)
		fputs("\nNAME AND TYPE\n", out);
	for (size_t i = 0; i < stats->name_count; i++) {
		fputc('"', out);
		put_text(out, stats->names[i].name, stats->names[i].length);
		fputs("\": ", out);
		put_string(out, stats->names[i].type);
		fputc('\n', out);
	}
	if (stats->name_total > stats->name_count)
		fprintf(out, "and %zu more names\n", stats->name_total - stats->name_count);
}

void put_stats(FILE *out, const char *name, const struct klo_stats *stats)
{
	put_summary(out, name, stats);
	put_members(out, stats);
	put_locks(out, stats);
	put_contention(out, stats);
	put_copies(out, stats);
	put_channels(out, stats);
	put_tasks(out, stats);
	put_stalls(out, stats);
	put_types(out, stats);
	put_names(out, stats);
}

static int read_with_rates(const char *name, struct klo_stats **stats)
{
	struct klo_stats *earlier;
	int status = klo_stat_named(name, stats);

	if (status || !(*stats)->channel_count || !(*stats)->member_count)
		return status;
	earlier = *stats;
	usleep(RATE_INTERVAL_US);
	status = klo_stat_named(name, stats);
	if (!status)
		klo_stats_compare(*stats, earlier);
	klo_stats_free(earlier);
	return status;
}

int command_stat(const struct arguments *arguments)
{
	struct klo_stats *stats;
	int status;

	if (arguments->given & OPTION(JSON) && arguments->given & OPTION(PROMETHEUS))
		return fail_usage("stat takes only one of --json and --prometheus");
	status = (arguments->given & OPTION(PROMETHEUS) ? klo_stat_named : read_with_rates)(
		arguments->operand, &stats);
	if (status)
		return fail_call(NULL, status);
	if (arguments->given & OPTION(JSON))
		status = put_stats_json(stdout, arguments->operand, stats);
	else if (arguments->given & OPTION(PROMETHEUS))
		status = put_stats_prometheus(stdout, arguments->operand, stats);
	else
		put_stats(stdout, arguments->operand, stats);
	klo_stats_free(stats);
	return status;
}
