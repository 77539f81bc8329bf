// SPDX-License-Identifier: MIT
/* Making, tracing, measuring and closing a channel, and what its senders and receivers share. */
#include <string.h>

#include "heap/alloc.h"
#include "heap/heap.h"
#include "heap/share.h"
#include "sync/block.h"
#include "sync/channel/state.h"

/* Slots beyond the capacity. So many blocks can wait for room before one needs a parcel. */
#define FEWEST_SPARE_SLOTS 7
#define MOST_SPARE_SLOTS 64

/*
 * Up to this size, two copies cost less than an object that changes hands. But a ring of bytes takes
 * all its memory at once, so it may have only so much, and so large a part of the heap.
 */
#define LARGEST_COPIED 256
#define LARGEST_COPYING_RING (16UL << 20)
#define COPYING_RINGS_PER_HEAP 64

static struct ring_slot *slots_of(const struct channel *channel)
{
	return (struct ring_slot *)ALIGN_UP((uintptr_t)channel->storage, sizeof(struct ring_slot));
}

int channel_check_capacity(struct klo_task *task, const char *what, s64 least, s64 capacity)
{
	if (capacity >= least && capacity <= CHANNEL_MAX_CAPACITY)
		return 0;
	return task_fail(task, capacity < least ? ERROR_OUT_OF_RANGE : ERROR_LIMIT,
			 "a %s's capacity must be from %ld to %ld, not %ld", what, least,
			 CHANNEL_MAX_CAPACITY, capacity);
}

/* The ring.bytes for a ring of @size slots. */
static u64 bytes_to_copy(const struct klo_task *task, const struct klo_type *message, u64 size)
{
	u64 most;

	if (!type_is_solid(message) || message->size > LARGEST_COPIED)
		return 0;
	most = min(heap_cap(task->heap) / COPYING_RINGS_PER_HEAP, LARGEST_COPYING_RING);
	return size * slot_stride(message->size) <= most ? message->size : 0;
}

struct channel *channel_make(struct klo_task *task, const struct klo_type *channel_type,
			     s64 capacity, bool may_copy)
{
	const struct klo_type *message = type_member(channel_type, 0);
	const u8 kind = message->kind;
	struct channel *channel;
	size_t size, copied, bytes;

	if (channel_check_capacity(task, "channel", 0, capacity))
		return NULL;
	size = max(capacity, 1) + min(max(capacity, FEWEST_SPARE_SLOTS), MOST_SPARE_SLOTS);
	copied = may_copy ? bytes_to_copy(task, message, size) : 0;
	bytes = sizeof(*channel) + (size + 1) * slot_stride(copied);
	if (capacity >= STREAM_CAPACITY)
		bytes += FAR_AHEAD * slot_stride(copied);
	channel = heap_alloc(task, bytes, HEADER_WORD(channel_type->id, 0, -1));
	if (!channel)
		return NULL;
	memset(channel, 0, bytes);
	channel->capacity = max(capacity, 1);
	channel->word_kind = klo__is_word(kind) ? kind : NO_WORD_KIND;
	channel->is_counted = kind_is_counted(kind) && !copied;
	channel->is_plain = copied && message->is_plain;
	channel->is_rendezvous = !capacity;
	channel->senders_differ = !capacity;
	channel->ring.slots = slots_of(channel);
	channel->ring.bytes = copied;
	channel->ring.span = size << POSITION_SHIFT;
	channel->ring.one_lap = ONE_POSITION;
	while (channel->ring.one_lap < channel->ring.span)
		channel->ring.one_lap *= 2;
	channel->ring.room_until = ring_add(&channel->ring, 0, channel->capacity);
	return channel;
}

/* A rendezvous may give its message back to the sender, who then owns it again. */
struct channel *channel_new(struct klo_task *task, const struct klo_type *channel_type,
			    s64 capacity)
{
	return channel_make(task, channel_type, capacity, capacity > 0);
}

bool channel_copies(const struct channel *channel)
{
	return channel->ring.bytes;
}

static void channel_trace(struct visitor *visitor, const struct klo_type *type, void *object,
			  size_t bytes)
{
	const struct channel *channel = object;
	const struct ring_slot *slots = slots_of(channel);
	u64 size, head;

	if (bytes < sizeof(*channel) + sizeof(*slots))
		return;
	visit_object(visitor, top_returned(channel));
	visit_object(visitor, load_acquire(&channel->spilled));
	visit_object(visitor, load_acquire(&channel->last_spilled));
	if (!kind_is_counted(type_member(type, 0)->kind) || channel->ring.bytes)
		return;
	size = min(ring_size(&channel->ring), (bytes - sizeof(*channel)) / sizeof(*slots) - 1);
	head = position_of(ring_end(&channel->ring.head));
	for (u64 i = 0; i < size; i++) {
		const u64 word = load_acquire(&slots[i].word); /* pairs with ring_publish() */

		if (word & SLOT_FULL && is_before(head, word))
			visit_object(visitor, (void *)load_relaxed(&slots[i].value));
	}
}

static void channel_drop(struct klo_task *task, void *channel)
{
	parcels_drop(task, channel);
}

const struct object_ops channel_ops = { .trace = channel_trace, .drop = channel_drop };

u64 channel_capacity(const struct channel *channel)
{
	return channel->is_rendezvous ? 0 : channel->capacity;
}

bool channel_is_closed(const struct channel *channel)
{
	return is_closed(channel);
}

u64 channel_length(const struct channel *channel)
{
	const struct ring *ring = &channel->ring;
	struct channel_marks marks = read_marks(channel);

	if (channel->is_rendezvous)
		return 0;
	while (ring_read(ring, marks.head) == (marks.head | SLOT_SKIPPED))
		marks.head = ring_add(ring, marks.head, 1);
	/* The head is read again, or a stream could pass between the two readings. */
	return count_returned(channel) +
	       max(min(ring_distance(ring, marks.head, marks.tail),
		       ring_distance(ring, position_of(ring_end(&ring->head)), marks.tail)),
		   0);
}

bool channel_is_sound(const struct channel *copy, const struct heap *heap)
{
	const struct ring *ring = &copy->ring;
	const u64 offset = (u64)ring->slots - heap->range.base;

	return *(const u8 *)&copy->is_rendezvous <= 1 && *(const u8 *)&copy->closed <= 1 &&
	       !copy->outlet && ring->bytes <= LARGEST_COPIED && offset < heap->range.size &&
	       ring_size(ring) <= (heap->range.size - offset) / slot_stride(ring->bytes) &&
	       copy->capacity < ring_size(ring) && ring->one_lap >= ring->span &&
	       ring->one_lap / 2 < ring->span && !(ring->one_lap & (ring->one_lap - 1));
}

struct channel_counts channel_read_counts(const struct channel *copy)
{
	const struct ring *ring = &copy->ring;
	const u64 head = position_of(ring->head), tail = position_of(ring->tail);
	const u64 queued = max(ring_distance(ring, head, tail), 0);

	return (struct channel_counts){
		.sent = ring_distance(ring, 0, tail),
		.received = ring_distance(ring, 0, head),
		.length = copy->is_rendezvous ? 0 : queued + copy->returned_count,
		.capacity = channel_capacity(copy),
		.is_closed = copy->closed,
	};
}

void signal_everyone(struct klo_task *task, struct channel *channel)
{
	event_signal(task, &channel->receivers, BACKEND_WAKE_ALL);
	event_signal(task, &channel->senders, BACKEND_WAKE_ALL);
	event_signal(task, &channel->half_empty, BACKEND_WAKE_ALL);
}

u64 backlog_of(const struct condition *condition)
{
	const struct channel *channel = condition->channel;
	const u64 length = min(channel_length(channel), channel->capacity);
	const u64 backlog = condition->wait == WAIT_RECEIVE ? length : channel->capacity - length;

	return backlog > channel->capacity / 2 ? UINT64_MAX : backlog;
}

int channel_close(struct klo_task *task, struct channel *channel)
{
	const int err = block_forbid(task, "close a channel");

	if (err)
		return err;
	__atomic_store_n(&channel->closed, true, SEQ_CST);
	signal_everyone(task, channel);
	return 0;
}

/* One that may not wait still gets past a dead owner, whom event_wait() then recovers. */
int operation_result(struct klo_task *task, struct operation *operation, int result)
{
	if ((result == -EAGAIN || result == -EINPROGRESS) && operation->may_not_wait &&
	    !task_id_dead(task->heap, operation->condition.owner))
		return -ETIMEDOUT;
	return result;
}

int operation_wait(struct klo_task *task, struct event *event, struct operation *operation,
		   u64 deadline)
{
	int err;

	operation->may_not_wait = deadline == DEADLINE_NOW;
	err = event_wait(task, event, &operation->condition, deadline);
	if (likely(err != -ETIMEDOUT || !operation->may_not_wait || !operation->patience))
		return err;
	return event_wait(task, event, &operation->condition, deadline_after(operation->patience));
}

struct event *channel_event(struct channel *channel, bool to_send)
{
	return to_send ? &channel->senders : &channel->receivers;
}

int channel_poll(struct klo_task *task, struct channel *channel, bool to_send,
		 struct klo_task_id *owner)
{
	int result;

	*owner = BACKEND_NO_TASK;
	result = pass_freezer(task, channel, owner) ?:
			 (to_send ? poll_room : poll_message)(task, channel, owner);
	return result == -EAGAIN || result == -EINPROGRESS ? result : 0;
}
