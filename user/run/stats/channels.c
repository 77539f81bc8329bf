// SPDX-License-Identifier: MIT
/* The statistics of channels and broadcasts: how full they are, how busy, and who is behind. */
#include <stdlib.h>

#include "heap/gc.h"
#include "run/stats/snapshot.h"
#include "sync/broadcast_layout.h"
#include "sync/channel.h"

/* Of those that are neither published nor waited on. */
#define OTHERS_SHOWN 1000

/* A damaged list of seats may be a circle. */
#define SEATS_READ 65536

typedef VEC(u64) addresses;

struct search {
	struct snapshot *snapshot;
	addresses *found;
	size_t left;
};

static void note_object(void *arg, const void *object, const struct klo_type *type)
{
	struct search *search = arg;

	if (!search->left || (type->kind != KLO_KIND_CHANNEL && type->kind != KLO_KIND_BROADCAST))
		return;
	search->left--;
	vec_push(&search->snapshot->arena, search->found, (u64)object);
}

static int by_value(const void *left, const void *right)
{
	const u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

/* In order, and perhaps with repeats, and with addresses of other things. */
static addresses find_channels(struct snapshot *snapshot)
{
	const struct klo_stats *stats = &snapshot->stats;
	addresses found = { 0 };

	for (size_t i = 0; i < stats->name_count; i++)
		vec_push(&snapshot->arena, &found, stats->names[i].address);
	for (size_t i = 0; i < stats->task_count; i++)
		vec_push(&snapshot->arena, &found, stats->tasks[i].channel);
	heap_each_object(&snapshot->run->heap, note_object,
			 &(struct search){ snapshot, &found, OTHERS_SHOWN });
	if (found.count)
		qsort(found.items, found.count, sizeof(u64), by_value);
	return found;
}

static bool read_channel(struct snapshot *snapshot, struct klo_channel_stats *stats)
{
	u64 copy[CHANNEL_FIXED_BYTES / sizeof(u64)];
	const struct channel *channel = (const struct channel *)copy;
	struct channel_counts counts;

	if (!snapshot_peek(snapshot, (void *)stats->address, copy, sizeof(copy)) ||
	    !channel_is_sound(channel, &snapshot->run->heap))
		return false;
	counts = channel_read_counts(channel);
	stats->depth = counts.length;
	stats->capacity = counts.capacity;
	stats->sent = counts.sent;
	stats->is_closed = counts.is_closed;
	return true;
}

/* NULL if the seat is free, or its owner is dead. */
static const struct klo_task_stats *owner_of(const struct snapshot *snapshot,
					     const struct broadcast_seat *seat)
{
	const struct klo_task_id id = task_id_unpack(seat->owner);

	if (!id.generation || id.slot >= KLO_MAX_TASKS || !snapshot->tasks_by_slot[id.slot] ||
	    key_is_dead(snapshot->run, key_of(id)))
		return NULL;
	return snapshot->tasks_by_slot[id.slot];
}

/* Damage can leave any byte in a bool. */
static bool is_set(const bool *flag)
{
	return *(const u8 *)flag;
}

static int by_lag(const void *left, const void *right)
{
	const struct klo_subscriber_stats *a = left, *b = right;

	return by_value(&b->lag, &a->lag) ?: (int)a->task->slot - (int)b->task->slot;
}

static bool read_broadcast(struct snapshot *snapshot, struct klo_channel_stats *stats)
{
	VEC(struct klo_subscriber_stats) subscribers = { 0 };
	struct broadcast_seat seat;
	struct broadcast copy;

	if (!snapshot_peek(snapshot, (void *)stats->address, &copy, sizeof(copy)))
		return false;
	stats->capacity = copy.capacity;
	stats->sent = copy.sent;
	stats->depth = min(copy.sent, copy.history);
	stats->is_closed = is_set(&copy.closed);
	seat.older = copy.seats;
	for (u32 i = 0; i < SEATS_READ && snapshot_peek(snapshot, seat.older, &seat, sizeof(seat));
	     i++) {
		const u64 lag = copy.sent - min(seat.next, copy.sent);
		const struct klo_task_stats *task = owner_of(snapshot, &seat);

		if (!task)
			continue;
		stats->depth = max(stats->depth, min(lag, copy.capacity));
		vec_push(&snapshot->arena, &subscribers,
			 (struct klo_subscriber_stats){ task, lag,
							lag >= copy.capacity &&
								!is_set(&copy.is_lossy) &&
								!stats->is_closed });
	}
	if (subscribers.count)
		qsort(subscribers.items, subscribers.count, sizeof(*subscribers.items), by_lag);
	stats->subscribers = subscribers.items;
	stats->subscriber_count = subscribers.count;
	return true;
}

void snapshot_channels(struct snapshot *snapshot)
{
	const addresses found = find_channels(snapshot);
	VEC(struct klo_channel_stats) channels = { 0 };

	snapshot->stats.taken_at = monotonic_ns();
	for (size_t i = 0; i < found.count; i++) {
		struct klo_channel_stats stats = { .address = found.items[i] };
		const void *object = (const void *)stats.address;
		const struct klo_type *type;

		if (i && stats.address == found.items[i - 1])
			continue;
		type = snapshot_type(snapshot, object, KLO_KIND_CHANNEL) ?:
			       snapshot_type(snapshot, object, KLO_KIND_BROADCAST);
		if (!type ||
		    !(type->kind == KLO_KIND_CHANNEL ? read_channel : read_broadcast)(snapshot,
										      &stats) ||
		    snapshot_type(snapshot, object, type->kind) != type)
			continue;
		stats.type = snapshot_type_name(snapshot, type);
		vec_push(&snapshot->arena, &channels, stats);
	}
	snapshot->stats.channels = channels.items;
	snapshot->stats.channel_count = channels.count;
}

/* Both lists are in order of address. A count that fell is another channel's, in the same place. */
void run_stats_compare(struct klo_stats *stats, const struct klo_stats *earlier)
{
	const double seconds = (double)(s64)(stats->taken_at - earlier->taken_at) / NS_PER_SECOND;

	for (size_t i = 0, j = 0; seconds > 0 && i < stats->channel_count; i++) {
		struct klo_channel_stats *channel = (struct klo_channel_stats *)&stats->channels[i];

		while (j < earlier->channel_count &&
		       earlier->channels[j].address < channel->address)
			j++;
		if (j < earlier->channel_count &&
		    earlier->channels[j].address == channel->address &&
		    earlier->channels[j].sent <= channel->sent)
			channel->rate =
				(double)(channel->sent - earlier->channels[j].sent) / seconds;
	}
}
