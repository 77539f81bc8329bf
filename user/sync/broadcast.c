// SPDX-License-Identifier: MIT
/*
 * Senders take turns under a cell, and need no log: a slot's stamp says how far its last writer
 * got, and the next sender goes on from there. Readers take no lock, except to take a share of a
 * message that a lossy sender could release meanwhile.
 */
#include <string.h>

#include "heap/alloc.h"
#include "heap/layout.h"
#include "heap/safepoint.h"
#include "heap/transfer.h"
#include "sync/block.h"
#include "sync/broadcast.h"
#include "sync/wait.h"

#define STAMP_WRITING(number) (2 * (number) + 1)
#define STAMP_WRITTEN(number) (2 * (number) + 2)

/* The value is always 0 or a message, whatever the stamp. */
struct broadcast_slot {
	u64 stamp;
	u64 value;
};

/* Taken under the lock. Only a live owner writes @next. */
struct broadcast_seat {
	u64 owner; /* a packed struct klo_task_id, or 0 */
	u64 next;
	char gap[CACHE_LINE_MAX / 2 - 2 * sizeof(u64)];
};

struct broadcast {
	struct event readers;
	struct event senders;
	struct klo_cell *lock;
	u64 capacity;
	bool is_counted;
	bool is_lossy;
	bool closed;
	char before_sent[CACHE_LINE_MAX];

	/* Written under the lock. */
	u64 sent;	/* may be one short, after a death */
	u64 room_until; /* no reader is passed while @sent is below this */
	u32 seats_used;
	char after_sent[CACHE_LINE_MAX];

	struct broadcast_slot slots[]; /* and then the seats, unless it is lossy */
};

static struct broadcast_seat *seats_of(struct broadcast *broadcast)
{
	return (struct broadcast_seat *)(broadcast->slots + broadcast->capacity);
}

static struct broadcast_slot *slot_for(struct broadcast *broadcast, u64 number)
{
	return &broadcast->slots[number % broadcast->capacity];
}

/* The lock is held for a few instructions, so even a call that may not wait gives it a moment. */
static u64 lock_deadline(u64 deadline)
{
	return deadline == DEADLINE_NOW ? deadline_after(NAP_FIRST_NS) : deadline;
}

static int add_lock(struct klo_task *task, struct broadcast *broadcast)
{
	ROOT_GUARD(task, broadcast);
	const struct klo_type *type = type_cell(task, type_primitive(task, KLO_KIND_NULL));
	struct klo_cell *lock = type ? cell_new(task, type, 0) : NULL;

	if (!lock)
		return task_errno(task);
	object_header(lock)->count = -1;
	store_release(&broadcast->lock, lock); /* pairs with broadcast_trace() */
	return 0;
}

struct broadcast *broadcast_new(struct klo_task *task, const struct klo_type *type, s64 capacity,
				bool is_lossy)
{
	struct broadcast *broadcast;
	size_t bytes;

	if (channel_check_capacity(task, "broadcast", 1, capacity))
		return NULL;
	bytes = sizeof(*broadcast) + capacity * sizeof(struct broadcast_slot) +
		(is_lossy ? 0 : BROADCAST_MAX_READERS * sizeof(struct broadcast_seat));
	broadcast = heap_alloc(task, bytes, HEADER_WORD(type->id, 0, -1));
	if (!broadcast)
		return NULL;
	memset(broadcast, 0, bytes);
	broadcast->capacity = capacity;
	broadcast->is_counted = kind_is_counted(type_member(type, 0)->kind);
	broadcast->is_lossy = is_lossy;
	if (!add_lock(task, broadcast))
		return broadcast;
	object_release(task, broadcast);
	return NULL;
}

static void broadcast_trace(struct visitor *visitor, const struct klo_type *type, void *object,
			    size_t bytes)
{
	const struct broadcast *broadcast = object;
	u64 count;

	if (bytes < sizeof(*broadcast))
		return;
	visit_object(visitor, load_acquire(&broadcast->lock));
	if (!kind_is_counted(type_member(type, 0)->kind))
		return;
	count = min(broadcast->capacity, (bytes - sizeof(*broadcast)) / sizeof(*broadcast->slots));
	for (u64 i = 0; i < count; i++)
		visit_object(visitor, (void *)load_acquire(&broadcast->slots[i].value));
}

const struct object_ops broadcast_ops = { .trace = broadcast_trace };

struct broadcast_state broadcast_state(const struct broadcast *broadcast)
{
	return (struct broadcast_state){ broadcast->capacity, broadcast->is_lossy,
					 load_relaxed(&broadcast->closed) };
}

/* How many messages have been sent; exact under the lock. */
static u64 count_sent(struct broadcast *broadcast)
{
	const u64 sent = load_relaxed(&broadcast->sent);

	return sent + (load_relaxed(&slot_for(broadcast, sent)->stamp) == STAMP_WRITTEN(sent));
}

/* The next message of the slowest live reader, which is *@slowest, or @sent. */
static u64 oldest_unread(struct klo_task *task, struct broadcast *broadcast, u64 sent,
			 struct klo_task_id *slowest)
{
	const struct broadcast_seat *seats = seats_of(broadcast);
	u64 oldest = sent;

	for (u32 i = 0; i < load_relaxed(&broadcast->seats_used); i++) {
		/* These pair with the reader's stores, which follow its use of the slot. */
		const struct klo_task_id owner = task_id_unpack(load_acquire(&seats[i].owner));
		const u64 next = load_acquire(&seats[i].next);

		if (owner.generation && next < oldest && !task_id_dead(task->heap, owner)) {
			oldest = next;
			*slowest = owner;
		}
	}
	return oldest;
}

struct sending {
	struct condition condition;
	struct broadcast *broadcast;
};

static int attempt_room(struct klo_task *task, struct condition *condition)
{
	struct broadcast *broadcast = container_of(condition, struct sending, condition)->broadcast;
	const u64 sent = count_sent(broadcast);
	const u64 oldest = oldest_unread(task, broadcast, sent, &condition->owner);

	return load_relaxed(&broadcast->closed) || sent < oldest + broadcast->capacity ? 0 :
											 -EAGAIN;
}

/* Under the lock. Gives the caller the message that was overwritten. */
static int try_write(struct klo_task *task, struct broadcast *broadcast, u64 value, u64 *old)
{
	const u64 number = count_sent(broadcast);
	struct broadcast_slot *slot = slot_for(broadcast, number);
	struct klo_task_id slowest;

	if (broadcast->closed)
		return task_fail(task, ERROR_CLOSED, "the broadcast is closed");
	store_relaxed(&broadcast->sent, number);
	if (!broadcast->is_lossy && number >= broadcast->room_until) {
		broadcast->room_until =
			oldest_unread(task, broadcast, number, &slowest) + broadcast->capacity;
		if (number >= broadcast->room_until)
			return -EAGAIN;
	}
	*old = broadcast->is_counted ? slot->value : 0;
	gc_barrier(task, (void *)*old);
	/* Each release pairs with the acquire of the same word in try_read(). */
	store_release(&slot->stamp, STAMP_WRITING(number));
	store_release(&slot->value, value);
	store_release(&slot->stamp, STAMP_WRITTEN(number));
	store_release(&broadcast->sent, number + 1);
	return 0;
}

int broadcast_send(struct klo_task *task, struct broadcast *broadcast, u64 value, u64 deadline)
{
	struct sending sending = { { attempt_room, .spin = true }, broadcast };
	void *message = broadcast->is_counted ? (void *)value : NULL;
	ROOT_GUARD(task, broadcast);
	ROOT_GUARD(task, message);
	int err = block_forbid(task, "send on a broadcast");
	u64 old = 0;

	if (!err && message)
		err = object_transfer(task, message);
	while (!err) {
		err = cell_lock_until(task, broadcast->lock, lock_deadline(deadline));
		if (err)
			return err;
		err = try_write(task, broadcast, value, &old);
		cell_unlock(task, broadcast->lock);
		if (err != -EAGAIN)
			break;
		err = event_wait(task, &broadcast->senders, &sending.condition, deadline);
	}
	if (err)
		return err;
	fence(SEQ_CST);
	event_signal(task, &broadcast->readers, BACKEND_WAKE_ALL);
	object_release(task, (void *)old);
	return 0;
}

int broadcast_close(struct klo_task *task, struct broadcast *broadcast)
{
	ROOT_GUARD(task, broadcast);
	const int err = block_forbid(task, "close a broadcast") ?: cell_lock(task, broadcast->lock);

	if (err)
		return err;
	store_release(&broadcast->closed, true);
	fence(SEQ_CST);
	cell_unlock(task, broadcast->lock);
	event_signal(task, &broadcast->readers, BACKEND_WAKE_ALL);
	event_signal(task, &broadcast->senders, BACKEND_WAKE_ALL);
	return 0;
}

/* Under the lock. A new reader is no further behind than any that @room_until allowed for. */
static int take_seat(struct klo_task *task, struct broadcast_reader *reader)
{
	struct broadcast *broadcast = reader->broadcast;

	for (u32 i = 0; i < BROADCAST_MAX_READERS; i++) {
		struct broadcast_seat *seat = &seats_of(broadcast)[i];
		const u64 owner = load_acquire(&seat->owner);

		if (owner && !task_id_dead(task->heap, task_id_unpack(owner)))
			continue;
		store_relaxed(&broadcast->seats_used, max(broadcast->seats_used, i + 1));
		store_relaxed(&seat->next, reader->next);
		store_release(&seat->owner, task_id_pack(task->id));
		reader->seat = seat;
		return 0;
	}
	return task_fail(task, ERROR_LIMIT, "a broadcast that waits for readers has at most %d",
			 BROADCAST_MAX_READERS);
}

int broadcast_subscribe(struct klo_task *task, struct broadcast *broadcast,
			struct broadcast_reader *reader)
{
	ROOT_GUARD(task, broadcast);
	int err =
		block_forbid(task, "subscribe to a broadcast") ?: cell_lock(task, broadcast->lock);

	if (err)
		return err;
	*reader = (struct broadcast_reader){ broadcast, NULL, task->id, count_sent(broadcast) };
	err = broadcast->is_lossy ? 0 : take_seat(task, reader);
	cell_unlock(task, broadcast->lock);
	return err;
}

void broadcast_unsubscribe(struct klo_task *task, struct broadcast_reader *reader)
{
	u64 owner = task_id_pack(reader->subscriber);

	/* If the subscriber has ended, the seat may already be another's. */
	if (reader->seat && try_cmpxchg(&reader->seat->owner, &owner, 0, SEQ_CST))
		event_signal(task, &reader->broadcast->senders, BACKEND_WAKE_ALL);
	reader->seat = NULL;
}

/* Returns 0 if the reader's next message has been sent, -EPIPE if it never will be, or -EAGAIN. */
static int look_ahead(const struct broadcast_reader *reader)
{
	/* Pairs with the close, so that every earlier message is seen. */
	const bool closed = load_acquire(&reader->broadcast->closed);

	if (load_acquire(&slot_for(reader->broadcast, reader->next)->stamp) >=
	    STAMP_WRITTEN(reader->next))
		return 0;
	return closed ? -EPIPE : -EAGAIN;
}

struct reading {
	struct condition condition;
	const struct broadcast_reader *reader;
};

static int attempt_message(struct klo_task *task, struct condition *condition)
{
	(void)task;
	return look_ahead(container_of(condition, struct reading, condition)->reader);
}

/* After look_ahead(). If the message is gone, this moves on to the oldest that may be left. */
static bool try_read(struct broadcast_reader *reader, u64 *value)
{
	struct broadcast *broadcast = reader->broadcast;
	const struct broadcast_slot *slot = slot_for(broadcast, reader->next);
	u64 sent;

	*value = load_acquire(&slot->value);
	if (load_acquire(&slot->stamp) == STAMP_WRITTEN(reader->next))
		return true;
	sent = load_acquire(&broadcast->sent);
	reader->next = max(reader->next + 1, sent - min(sent, broadcast->capacity));
	return false;
}

/* Returns -EAGAIN if the message is gone. */
static int read_share(struct klo_task *task, struct broadcast_reader *reader, u64 *value,
		      u64 deadline)
{
	const struct broadcast *broadcast = reader->broadcast;
	const bool needs_lock = broadcast->is_lossy && broadcast->is_counted;
	int err = needs_lock ? cell_lock_until(task, broadcast->lock, lock_deadline(deadline)) : 0;

	if (err)
		return err;
	err = try_read(reader, value) ? 0 : -EAGAIN;
	if (!err && broadcast->is_counted)
		object_retain((void *)*value);
	if (needs_lock)
		cell_unlock(task, broadcast->lock);
	return err;
}

int broadcast_receive(struct klo_task *task, struct broadcast_reader *reader, u64 *value,
		      u64 *missed, u64 deadline)
{
	struct broadcast_reader moved = *reader;
	struct reading reading = { { attempt_message, .spin = true }, &moved };
	struct broadcast *broadcast = reader->broadcast;
	ROOT_GUARD(task, broadcast);
	int err = block_forbid(task, "receive from a broadcast");

	if (err)
		return err;
	if (task_id_pack(reader->subscriber) != task_id_pack(task->id))
		return task_fail(task, ERROR_INVALID,
				 "the reader belongs to the task that subscribed");
	do
		err = event_wait(task, &broadcast->readers, &reading.condition, deadline) ?:
			      read_share(task, &moved, value, deadline);
	while (err == -EAGAIN);
	if (err)
		return err;
	*missed = moved.next - reader->next;
	reader->next = moved.next + 1;
	if (reader->seat) {
		exchange(&reader->seat->next, reader->next, SEQ_CST);
		event_signal(task, &broadcast->senders, BACKEND_WAKE_ALL);
	}
	return 0;
}

bool broadcast_arm(const struct broadcast_reader *reader, struct backend_wait *wait)
{
	event_arm(&reader->broadcast->readers, wait);
	return look_ahead(reader) == -EAGAIN;
}
