// SPDX-License-Identifier: MIT
/* The table of channels and broadcasts, for stat and top. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

#define CHANNELS_SHOWN 40
#define SUBSCRIBERS_SHOWN 10

struct row {
	const struct klo_channel_stats *channel;
	size_t senders; /* that wait */
	size_t receivers;
	bool is_named;
};

static struct row row_of(const struct klo_stats *stats, const struct klo_channel_stats *channel)
{
	struct row row = { channel, .is_named = name_at(stats, channel->address) };

	for (size_t i = 0; i < stats->task_count; i++) {
		if (stats->tasks[i].channel != channel->address)
			continue;
		row.senders += !strcmp(stats->tasks[i].state, "sending");
		row.receivers += !strcmp(stats->tasks[i].state, "receiving");
	}
	return row;
}

static int interest(const struct row *row)
{
	return 4 * !!row->senders + 2 * row->is_named +
	       (row->channel->depth || row->channel->rate > 0 || row->receivers);
}

/* Otherwise they keep their order, so that rows do not jump about in top. */
static int by_interest(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return interest(b) - interest(a) ?: (a->channel > b->channel) - (a->channel < b->channel);
}

static void put_subscribers(FILE *out, const struct klo_channel_stats *channel)
{
	for (size_t i = 0; i < channel->subscriber_count && i < SUBSCRIBERS_SHOWN; i++) {
		const struct klo_subscriber_stats *subscriber = &channel->subscribers[i];
		const struct klo_task_stats *task = subscriber->task;

		fprintf(out, "  task %u (pid %u, %s) has a lag of %" PRIu64 "%s\n", task->slot,
			task->pid, task->state, subscriber->lag,
			subscriber->holds_up_senders ? ", and holds up senders" : "");
	}
	if (channel->subscriber_count > SUBSCRIBERS_SHOWN)
		fprintf(out, "  and %zu more subscribers\n",
			channel->subscriber_count - SUBSCRIBERS_SHOWN);
}

static void put_row(FILE *out, const struct klo_stats *stats, const struct row *row)
{
	const struct klo_channel_stats *channel = row->channel;

	fprintf(out, "%10" PRIu64 " %10" PRIu64 " %12" PRIu64 " %10.0f  ", channel->depth,
		channel->capacity, channel->sent, channel->rate);
	put_object(out, stats, channel->address, channel->type);
	if (channel->is_closed)
		fputs(", closed", out);
	if (row->senders)
		fprintf(out, ", %zu waiting to send", row->senders);
	if (row->receivers)
		fprintf(out, ", %zu waiting to receive", row->receivers);
	fputc('\n', out);
	put_subscribers(out, channel);
}

void put_channels(FILE *out, const struct klo_stats *stats)
{
	const size_t count = stats->channel_count;
	struct row *rows = count ? calloc(count, sizeof(*rows)) : NULL;

	if (!rows)
		return;
	for (size_t i = 0; i < count; i++)
		rows[i] = row_of(stats, &stats->channels[i]);
	qsort(rows, count, sizeof(*rows), by_interest);
	fprintf(out, "\n%10s %10s %12s %10s  %s\n", "DEPTH", "CAPACITY", "SENT", "PER SECOND",
		"CHANNEL");
	for (size_t i = 0; i < count && i < CHANNELS_SHOWN; i++)
		put_row(out, stats, &rows[i]);
	if (count > CHANNELS_SHOWN)
		fprintf(out, "and %zu more channels, which --json shows\n", count - CHANNELS_SHOWN);
	free(rows);
}
