// SPDX-License-Identifier: MIT
/*
 * Channels: a ring, and an event for each side.
 *
 * A sender looks for sleepers after its claim, which is a fence, but has no fence after it
 * publishes. So a receiver sleeps soundly only on a free slot, and behind a claim it naps.
 *
 * A save freezes a channel to read it. It names itself as the freezer, which holds back new sends,
 * and pins the oldest message, which holds back receivers. Whoever finds that the freezer has died
 * takes its place and thaws the channel. selftests/model/freeze.pml is a model of that.
 */
#include <string.h>

#include "heap/alloc.h"
#include "heap/safepoint.h"
#include "heap/transfer.h"
#include "sync/block.h"
#include "sync/channel.h"
#include "sync/ring.h"
#include "sync/wait.h"

/* How long a rendezvous that may not wait gives a sleeping receiver to wake. */
#define WAKE_UP_NS (10 * NS_PER_MS)
#define SPINNER_NS (2 * NS_PER_US)
/* A frozen channel is neither empty nor full, so even a call that may not wait gives it so long. */
#define THAW_NS NS_PER_SECOND

struct channel {
	struct event receivers;
	struct event senders;
	bool is_counted;
	bool is_rendezvous;
	u32 thaws;
	u64 freezer; /* a packed struct klo_task_id, or 0 */
	struct ring ring;
	char storage[];
};

static_assert((KLO_MAX_TASKS << SLOT_OWNER_SHIFT) <= RING_SHORTEST_LAP, "a claim names any task");

/* Compilers emit PREFETCHW only for a named CPU, though every x86-64 one takes it. */
#ifdef __x86_64__
#define prefetch_to_write(address) __asm__ volatile("prefetchw (%0)" : : "r"(address))
#else
#define prefetch_to_write(address) __builtin_prefetch((const void *)(address), 1)
#endif

struct operation {
	struct condition condition;
	struct channel *channel;
	u64 value;
	bool may_not_wait;
	bool found_frozen; /* by the last attempt */
};

static struct operation operation_on(struct channel *channel, enum task_wait wait,
				     int (*attempt)(struct klo_task *, struct condition *),
				     u64 value)
{
	return (struct operation){ { attempt, .channel = channel, .wait = wait, .spin = true },
				   channel,
				   .value = value };
}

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

struct channel *channel_new(struct klo_task *task, const struct klo_type *channel_type,
			    s64 capacity)
{
	struct channel *channel;
	size_t bytes;

	if (channel_check_capacity(task, "channel", 0, capacity))
		return NULL;
	bytes = sizeof(*channel) + (max(capacity, 1) + 1) * sizeof(struct ring_slot);
	channel = heap_alloc(task, bytes, HEADER_WORD(channel_type->id, 0, -1));
	if (!channel)
		return NULL;
	memset(channel, 0, bytes);
	channel->is_counted = kind_is_counted(type_member(channel_type, 0)->kind);
	channel->is_rendezvous = !capacity;
	channel->ring.slots = slots_of(channel);
	channel->ring.size = max(capacity, 1);
	channel->ring.one_lap = RING_SHORTEST_LAP;
	while (channel->ring.one_lap < channel->ring.size)
		channel->ring.one_lap *= 2;
	return channel;
}

static void channel_trace(struct visitor *visitor, const struct klo_type *type, void *object,
			  size_t bytes)
{
	const struct channel *channel = object;
	const struct ring_slot *slots = slots_of(channel);
	u64 size;

	if (!kind_is_counted(type_member(type, 0)->kind) ||
	    bytes < sizeof(*channel) + sizeof(*slots))
		return;
	size = min(channel->ring.size, (bytes - sizeof(*channel)) / sizeof(*slots) - 1);
	for (u64 i = 0; i < size; i++)
		if (load_acquire(&slots[i].word) & SLOT_FULL) /* pairs with ring_publish() */
			visit_object(visitor, (void *)load_relaxed(&slots[i].value));
}

const struct object_ops channel_ops = { .trace = channel_trace };

u64 channel_capacity(const struct channel *channel)
{
	return channel->is_rendezvous ? 0 : channel->ring.size;
}

/* Where the head will stand once it has passed the message last taken. */
static u64 true_head(const struct ring *ring)
{
	const u64 head = load_acquire(&ring->head);

	return ring_read(ring, head) - ring_lap(ring, head) >= ring->one_lap ?
		       ring_next(ring, head) :
		       head;
}

u64 channel_length(const struct channel *channel)
{
	const struct ring *ring = &channel->ring;
	const u64 head = true_head(ring), tail = load_acquire(&ring->tail);
	const s64 laps = (s64)(ring_lap(ring, tail) - ring_lap(ring, head)) / (s64)ring->one_lap;
	const s64 length = laps * (s64)ring->size + (ring_slot(ring, tail) - ring_slot(ring, head));

	return min((u64)max(length, 0), channel_capacity(channel));
}

bool channel_is_sound(const struct channel *copy, const struct heap *heap)
{
	const struct ring *ring = &copy->ring;
	const u64 offset = (u64)ring->slots - heap->range.base, index_mask = ring->one_lap - 1;

	return *(const u8 *)&copy->is_rendezvous <= 1 && !(offset % sizeof(*ring->slots)) &&
	       offset < heap->range.size &&
	       ring->size <= (heap->range.size - offset) / sizeof(*ring->slots) &&
	       ring->one_lap <= max(2 * ring->size, RING_SHORTEST_LAP) &&
	       !(ring->one_lap & index_mask) &&
	       ring->one_lap >= max(ring->size, RING_SHORTEST_LAP) &&
	       (ring->head & index_mask) < ring->size && (ring->tail & index_mask) < ring->size;
}

/* The senders of a rendezvous wait for different things, so one wake-up will not do. */
static void signal_senders(struct klo_task *task, struct channel *channel)
{
	event_signal(task, &channel->senders, channel->is_rendezvous ? BACKEND_WAKE_ALL : 1);
}

static void signal_everyone(struct klo_task *task, struct channel *channel)
{
	event_signal(task, &channel->receivers, BACKEND_WAKE_ALL);
	event_signal(task, &channel->senders, BACKEND_WAKE_ALL);
}

static __always_inline int try_send(struct klo_task *task, struct channel *channel, u64 value,
				    u32 *owner)
{
	struct sync_task *self = sync_of(task);
	struct ring *ring = &channel->ring;
	int err;

	if (unlikely(ring_is_closed(ring)))
		return -EPIPE;
	if (unlikely(load_relaxed(&channel->freezer)))
		return -EAGAIN;
	self->sending = channel;
	err = ring_claim(ring, task->id.slot, &self->sending_at, owner);
	if (likely(!err))
		err = ring_publish(ring, task->id.slot, self->sending_at, value);
	barrier();
	self->sending = NULL;
	if (unlikely(err))
		return err;
	event_signal(task, &channel->receivers, 1);
	ring_advance(ring, &ring->tail, self->sending_at);
	return 0;
}

/* The header, which its release will write, and the first words, which may be in the next line. */
static void prefetch_object(u64 object)
{
	prefetch_to_write(object - sizeof(struct object_header));
	prefetch_to_write(object + sizeof(u64));
}

static __always_inline int try_receive(struct klo_task *task, struct channel *channel, u64 *value,
				       u32 *owner)
{
	struct ring *ring = &channel->ring;
	u64 position, message;

	do {
		const int err = ring_find(ring, &position, owner);

		if (err)
			return err;
		/* The message's own cache line then travels while the slot is freed. */
		if (channel->is_counted)
			prefetch_object(load_relaxed(&ring_slot(ring, position)->value));
	} while (unlikely(!ring_take(ring, position, &message)));
	if (channel->is_counted)
		gc_barrier(task, (void *)message);
	*value = message;
	signal_senders(task, channel);
	return 0;
}

void channel_thaw(struct klo_task *task, struct channel *channel)
{
	if (load_relaxed(&channel->freezer) != task_id_pack(task->id))
		return;
	ring_unpin(&channel->ring);
	fetch_add(&channel->thaws, 1, RELEASE);	 /* pairs with attempt() */
	exchange(&channel->freezer, 0, SEQ_CST); /* pairs with replace_freezer() */
	signal_everyone(task, channel);
}

static bool replace_freezer(struct klo_task *task, struct channel *channel, u64 old)
{
	return try_cmpxchg(&channel->freezer, &old, task_id_pack(task->id), SEQ_CST);
}

/* Returns 0 if the channel is not frozen, or no longer; otherwise -EINPROGRESS. */
static int pass_freezer(struct klo_task *task, struct channel *channel, struct condition *condition)
{
	const u64 freezer = load_acquire(&channel->freezer); /* pairs with channel_thaw() */

	if (likely(!freezer))
		return 0;
	condition->owner = task_id_unpack(freezer);
	if (!task_id_dead(task->heap, condition->owner) || !replace_freezer(task, channel, freezer))
		return -EINPROGRESS;
	channel_thaw(task, channel);
	return 0;
}

/* event_wait(), for a send or a receive. */
static int wait_for(struct klo_task *task, struct event *event, struct operation *operation,
		    u64 deadline)
{
	int err;

	operation->may_not_wait = deadline == DEADLINE_NOW;
	err = event_wait(task, event, &operation->condition, deadline);
	if (unlikely(err == -ETIMEDOUT && operation->may_not_wait && operation->found_frozen))
		err = event_wait(task, event, &operation->condition, deadline_after(THAW_NS));
	return err;
}

static int note_owner(struct klo_task *task, struct condition *condition, int result, u32 owner)
{
	condition->owner =
		result == -EINPROGRESS ? task_id_of(heap_task(task->heap, owner)) : BACKEND_NO_TASK;
	return result;
}

/* Would a send find room? It only reads, where a failed claim would take the line. */
static int find_room(const struct channel *channel, u32 *owner)
{
	const struct ring *ring = &channel->ring;
	const u64 tail = load_acquire(&ring->tail);
	const u64 word = ring_read(ring, tail);

	if (ring_is_closed(ring) || (s64)(word - ring_lap(ring, tail)) >= 0)
		return 0;
	return ring_obstacle(ring, word, owner);
}

/* If the channel was frozen at any time during a try that failed, that may have been the cause. */
static __always_inline int attempt(struct klo_task *task, struct operation *operation, bool to_send)
{
	struct channel *channel = operation->channel;
	const u32 thaws = load_acquire(&channel->thaws); /* pairs with channel_thaw() */
	int result = pass_freezer(task, channel, &operation->condition);
	u32 owner = 0;

	operation->found_frozen = result;
	if (unlikely(result))
		return result;
	if (to_send)
		result = find_room(channel, &owner) ?:
				 try_send(task, channel, operation->value, &owner);
	else
		result = try_receive(task, channel, &operation->value, &owner);
	if (result != -EAGAIN && result != -EINPROGRESS)
		return result;
	note_owner(task, &operation->condition, result, owner);
	operation->found_frozen =
		load_acquire(&channel->freezer) || load_relaxed(&channel->thaws) != thaws;
	if (unlikely(operation->found_frozen))
		return -EINPROGRESS;
	return operation->may_not_wait && !task_id_dead(task->heap, operation->condition.owner) ?
		       -ETIMEDOUT :
		       result;
}

static int attempt_send(struct klo_task *task, struct condition *condition)
{
	return attempt(task, container_of(condition, struct operation, condition), true);
}

static int attempt_receive(struct klo_task *task, struct condition *condition)
{
	return attempt(task, container_of(condition, struct operation, condition), false);
}

/* Its value is the position of the message. */
static int attempt_meeting(struct klo_task *task, struct condition *condition)
{
	const struct operation *meeting = container_of(condition, struct operation, condition);
	const struct ring *ring = &meeting->channel->ring;

	(void)task;
	if (ring_read(ring, meeting->value) != (meeting->value | SLOT_FULL))
		return 0;
	return ring_is_closed(ring) ? -EPIPE : -EAGAIN;
}

static bool has_sleeping_receiver(const struct channel *channel)
{
	return load_relaxed(&channel->receivers.word) & EVENT_SLEEPERS;
}

/* Waits for the message just sent to be taken, or else takes it back. */
static int meet_receiver(struct klo_task *task, struct channel *channel, u64 deadline)
{
	const u64 position = sync_of(task)->sending_at;
	struct operation meeting = operation_on(channel, WAIT_SEND, attempt_meeting, position);
	u64 message;
	int err;

	if (deadline == DEADLINE_NOW)
		deadline = deadline_after(has_sleeping_receiver(channel) ? WAKE_UP_NS : SPINNER_NS);
	err = event_wait(task, &channel->senders, &meeting.condition, deadline);
	if (!err || !ring_take(&channel->ring, position, &message))
		return 0;
	if (channel->is_counted)
		gc_barrier(task, (void *)message);
	signal_senders(task, channel);
	return err;
}

static noinline int send_slowly(struct klo_task *task, struct channel *channel, u64 value,
				u64 deadline)
{
	struct operation send = operation_on(channel, WAIT_SEND, attempt_send, value);
	void *message = channel->is_counted ? (void *)value : NULL;
	ROOT_GUARD(task, channel);
	ROOT_GUARD(task, message);
	/* The message is a root until this returns, by when a receiver may be done with it. */
	void *kept = channel->is_rendezvous ? message : NULL;
	int err;

	object_retain(kept);
	err = wait_for(task, &channel->senders, &send, deadline);
	if (!err && channel->is_rendezvous)
		err = meet_receiver(task, channel, deadline);
	object_release(task, kept);
	return err == -EPIPE ? task_fail(task, ERROR_CLOSED, "the channel is closed") : err;
}

int channel_send(struct klo_task *task, struct channel *channel, u64 value, u64 deadline)
{
	int err = block_forbid(task, "send on a channel");
	u32 owner;

	if (likely(!err) && channel->is_counted && value)
		err = object_transfer(task, (void *)value);
	if (unlikely(err))
		return err;
	if (likely(!channel->is_rendezvous && !try_send(task, channel, value, &owner)))
		return 0;
	return send_slowly(task, channel, value, deadline);
}

static noinline int receive_slowly(struct klo_task *task, struct channel *channel, u64 *value,
				   u64 deadline)
{
	struct operation receive = operation_on(channel, WAIT_RECEIVE, attempt_receive, 0);
	ROOT_GUARD(task, channel);
	const int err = wait_for(task, &channel->receivers, &receive, deadline);

	if (!err)
		*value = receive.value;
	return err;
}

int channel_receive(struct klo_task *task, struct channel *channel, u64 *value, u64 deadline)
{
	const int err = block_forbid(task, "receive from a channel");
	u32 owner;

	if (unlikely(err))
		return err;
	if (!try_receive(task, channel, value, &owner))
		return 0;
	return receive_slowly(task, channel, value, deadline);
}

int channel_close(struct klo_task *task, struct channel *channel)
{
	const int err = block_forbid(task, "close a channel");

	if (err)
		return err;
	fetch_or(&channel->ring.closed, 1, SEQ_CST);
	signal_everyone(task, channel);
	return 0;
}

int channel_poll(struct klo_task *task, struct channel *channel, bool to_send,
		 struct klo_task_id *blocker)
{
	struct condition obstacle = { 0 };
	int result = pass_freezer(task, channel, &obstacle);
	u64 position;
	u32 owner = 0;

	if (!result) {
		result = to_send ? find_room(channel, &owner) :
				   ring_find(&channel->ring, &position, &owner);
		note_owner(task, &obstacle, result, owner);
	}
	*blocker = obstacle.owner;
	/* A receiver that comes to a rendezvous signals nobody, and neither may a claim's owner. */
	if (!result && to_send && channel->is_rendezvous && !ring_is_closed(&channel->ring) &&
	    !has_sleeping_receiver(channel))
		return -EINPROGRESS;
	return result == -EPIPE ? 0 : result;
}

struct event *channel_event(struct channel *channel, bool to_send)
{
	return to_send ? &channel->senders : &channel->receivers;
}

struct freezing {
	struct condition condition;
	struct channel *channel;
	struct channel_view *view;
	bool is_pinned;
};

/* It goes on from where the last attempt met a sender's claim. */
static int attempt_freeze(struct klo_task *task, struct condition *condition)
{
	struct freezing *freezing = container_of(condition, struct freezing, condition);
	struct channel *channel = freezing->channel;
	struct channel_view *view = freezing->view;
	struct ring *ring = &channel->ring;
	u32 owner = 0;

	if (load_relaxed(&channel->freezer) != task_id_pack(task->id) &&
	    (pass_freezer(task, channel, condition) || !replace_freezer(task, channel, 0)))
		return -EINPROGRESS;
	if (!freezing->is_pinned) {
		const int err = ring_pin(ring, task->id.slot, &view->end, &owner);

		view->end_word = ring_lap(ring, view->end);
		if (err)
			return err == -EINPROGRESS ? note_owner(task, condition, err, owner) : 0;
		freezing->is_pinned = true;
	}
	for (;; view->end = ring_next(ring, view->end)) {
		s64 state;

		view->end_word = ring_read(ring, view->end);
		state = (s64)(view->end_word - ring_lap(ring, view->end));
		if (state <= SLOT_FREE)
			return 0;
		if (state >= (s64)ring->one_lap) /* a claim that was given up */
			continue;
		if (!(state & SLOT_FULL))
			break;
		view->visit(view->data, load_relaxed(&ring_slot(ring, view->end)->value));
	}
	ring_obstacle(ring, view->end_word, &owner);
	return note_owner(task, condition, -EINPROGRESS, owner);
}

/* A rendezvous has no queue: until its message is taken, the send has not happened. */
int channel_freeze(struct klo_task *task, struct channel *channel, struct channel_view *view,
		   u64 deadline)
{
	struct freezing freezing = { { attempt_freeze, .channel = channel, .wait = WAIT_RECEIVE,
				       .spin = true },
				     channel,
				     view,
				     false };
	int err = 0;

	view->is_closed = ring_is_closed(&channel->ring);
	if (!channel->is_rendezvous)
		err = event_wait(task, &channel->senders, &freezing.condition, deadline);
	view->blocker = freezing.condition.owner;
	return err;
}

/* A slot's word never comes back to a value that it had. */
bool channel_is_unchanged(const struct channel *channel, const struct channel_view *view)
{
	return ring_is_closed(&channel->ring) == view->is_closed &&
	       (channel->is_rendezvous || ring_read(&channel->ring, view->end) == view->end_word);
}

void channel_skip_claim(struct klo_task *task, struct klo_task *dead)
{
	struct sync_task *remains = sync_of(dead);
	struct channel *channel = remains->sending;
	const u64 position = remains->sending_at;

	if (!channel)
		return;
	/* The position may still be one in the last channel that it used. */
	if (position - ring_lap(&channel->ring, position) < channel->ring.size &&
	    ring_free(&channel->ring, position,
		      ring_claim_word(&channel->ring, position, dead->id.slot)))
		sync_count(task, claims_skipped);
	signal_everyone(task, channel);
	barrier();
	remains->sending = NULL;
}
