// SPDX-License-Identifier: MIT
/*
 * Senders take turns under a cell, and need no log: a slot's stamp says how far its last writer
 * got, and the next sender goes on from there. Readers take no lock, except to take a share of a
 * message that a lossy sender could release meanwhile.
 *
 * Whoever moves a stamp from WRITTEN to DROPPED gets the ring's share of that message. The last
 * reader to pass a message does so, as does a sender that has no reader or needs the slot. A stamp
 * holds the message's number, so one that was stopped on the way cannot drop a later message.
 * selftests/model/broadcast.pml is a model of this.
 */
#include <string.h>

#include "heap/alloc.h"
#include "heap/safepoint.h"
#include "heap/transfer.h"
#include "sync/block.h"
#include "sync/broadcast.h"
#include "sync/wait.h"

#define STAMP_WRITING(number) (4 * (number) + 1)
#define STAMP_WRITTEN(number) (4 * (number) + 2)
#define STAMP_DROPPED(number) (4 * (number) + 3)

#define stamp_has_message(stamp) ((stamp) % 4 == STAMP_WRITTEN(0))

/* The value holds a share only while the stamp is WRITTEN. */
struct broadcast_slot {
	u64 stamp;
	u64 value;
};

/*
 * An INTERNAL_POINTERS block that fills two cache lines, so that a sender can look for a live owner
 * without touching @next. Seats are taken and linked under the lock, and are never unlinked.
 */
struct broadcast_seat {
	u64 pointers; /* 1 */
	struct broadcast_seat *older;
	u64 owner; /* a packed struct klo_task_id, or 0 */
	u64 before_next[4];
	u64 next; /* only a live owner writes it */
	u64 after_next[7];
};

#define for_each_seat(seat, broadcast)                                              \
	for (struct broadcast_seat *seat = load_acquire(&(broadcast)->seats); seat; \
	     seat = seat->older)

struct broadcast {
	struct event readers;
	struct event senders;
	struct klo_cell *lock;
	struct broadcast_seat *seats; /* each load pairs with take_seat() */
	u64 capacity;
	bool is_counted;
	bool is_lossy;
	bool closed;
	char before_sent[CACHE_LINE_MAX];

	/* Written under the lock. */
	u64 sent;	/* may be one short, after a death */
	u64 room_until; /* no reader is passed while @sent is below this */
	char after_sent[CACHE_LINE_MAX];

	struct broadcast_slot slots[];
};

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
	bytes = sizeof(*broadcast) + capacity * sizeof(struct broadcast_slot);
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
	visit_object(visitor, load_acquire(&broadcast->seats));
	if (!kind_is_counted(type_member(type, 0)->kind))
		return;
	count = min(broadcast->capacity, (bytes - sizeof(*broadcast)) / sizeof(*broadcast->slots));
	for (u64 i = 0; i < count; i++) {
		if (stamp_has_message(load_acquire(&broadcast->slots[i].stamp)))
			visit_object(visitor, (void *)load_acquire(&broadcast->slots[i].value));
	}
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
	/* These pair with try_write(), so that every seat that was taken before is seen. */
	const u64 sent = load_acquire(&broadcast->sent);

	return sent + (load_acquire(&slot_for(broadcast, sent)->stamp) >= STAMP_WRITTEN(sent));
}

/* Pairs with the owner's taking of the seat. Its generation is 0 if the seat is free. */
static struct klo_task_id live_owner(const struct klo_task *task, const struct broadcast_seat *seat)
{
	const struct klo_task_id owner = task_id_unpack(load_acquire(&seat->owner));

	return owner.generation && !task_id_dead(task->heap, owner) ? owner : task_id_unpack(0);
}

/* Pairs with the reader's store, which follows its use of the slot. */
static u64 seat_next(const struct broadcast_seat *seat)
{
	return __atomic_load_n(&seat->next, SEQ_CST);
}

/* The next message of the slowest live reader, which is *@slowest, or @sent. */
static u64 oldest_unread(struct klo_task *task, struct broadcast *broadcast, u64 sent,
			 struct klo_task_id *slowest)
{
	u64 oldest = sent;

	for_each_seat(seat, broadcast)
	{
		const struct klo_task_id owner = live_owner(task, seat);
		const u64 next = seat_next(seat);

		if (owner.generation && next < oldest) {
			oldest = next;
			*slowest = owner;
		}
	}
	return oldest;
}

/* Takes the ring's share of a message. Returns false if it has been dropped or overwritten. */
static bool take_message(struct klo_task *task, struct broadcast *broadcast, u64 number, u64 *value)
{
	struct broadcast_slot *slot = slot_for(broadcast, number);
	u64 stamp = load_acquire(&slot->stamp); /* pairs with try_write() */
	const u64 message = load_relaxed(&slot->value);

	if (stamp != STAMP_WRITTEN(number))
		return false;
	gc_barrier(task, (void *)message);
	/* The release keeps the load above before the next sender's store. */
	if (!try_cmpxchg(&slot->stamp, &stamp, STAMP_DROPPED(number), ACQ_REL))
		return false;
	*value = message;
	return true;
}

/* Goes back as far as a message that another task has dropped, which then sees to those before. */
static void drop_before(struct klo_task *task, struct broadcast *broadcast, u64 number)
{
	u64 message;

	while (number && take_message(task, broadcast, --number, &message))
		object_release(task, (void *)message);
}

static bool has_reader(const struct klo_task *task, const struct broadcast *broadcast)
{
	for_each_seat(seat, broadcast)
	{
		if (live_owner(task, seat).generation)
			return true;
	}
	return false;
}

/* The caller has had a full fence since it sent, or left its seat. So one of two such sees both. */
static void drop_unwanted(struct klo_task *task, struct broadcast *broadcast)
{
	struct klo_task_id slowest;

	drop_before(task, broadcast,
		    oldest_unread(task, broadcast, count_sent(broadcast), &slowest));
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
	if (broadcast->is_counted && number >= broadcast->capacity)
		take_message(task, broadcast, number - broadcast->capacity, old);
	/* Each release pairs with the acquire of the same word in try_read(). */
	store_release(&slot->stamp, STAMP_WRITING(number));
	store_release(&slot->value, value);
	store_release(&slot->stamp, STAMP_WRITTEN(number));
	store_release(&broadcast->sent, number + 1);
	return 0;
}

int broadcast_send(struct klo_task *task, struct broadcast *broadcast, u64 value, u64 deadline)
{
	struct sending sending = { { attempt_room, .wait = WAIT_SEND, .spin = true }, broadcast };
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
	if (broadcast->is_counted && !has_reader(task, broadcast))
		drop_unwanted(task, broadcast);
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

/*
 * Under the lock. Takes a free seat, or else links *@spare and clears that. A new reader is no
 * further behind than any that @room_until allowed for.
 */
static void take_seat(struct klo_task *task, struct broadcast_reader *reader,
		      struct broadcast_seat **spare)
{
	struct broadcast *broadcast = reader->broadcast;
	struct broadcast_seat *seat = broadcast->seats;

	while (seat && live_owner(task, seat).generation)
		seat = seat->older;
	if (!seat) {
		swap(seat, *spare);
		seat->older = broadcast->seats;
		gc_barrier(task, seat->older);
		store_release(&broadcast->seats, seat);
	}
	store_relaxed(&seat->next, reader->next);
	store_release(&seat->owner, task_id_pack(task->id));
	reader->seat = seat;
}

int broadcast_subscribe(struct klo_task *task, struct broadcast *broadcast,
			struct broadcast_reader *reader)
{
	struct broadcast_seat *spare = NULL;
	ROOT_GUARD(task, broadcast);
	ROOT_GUARD(task, spare);
	int err = block_forbid(task, "subscribe to a broadcast");

	if (err)
		return err;
	if (broadcast->is_counted || !broadcast->is_lossy) {
		spare = heap_alloc(task, sizeof(*spare),
				   HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_POINTERS, -1));
		if (!spare)
			return task_errno(task);
		*spare = (struct broadcast_seat){ .pointers = 1 };
	}
	err = cell_lock(task, broadcast->lock);
	if (!err) {
		*reader = (struct broadcast_reader){ .broadcast = broadcast,
						     .subscriber = task->id,
						     .next = count_sent(broadcast) };
		if (spare)
			take_seat(task, reader, &spare);
		cell_unlock(task, broadcast->lock);
	}
	object_release(task, spare);
	return err;
}

void broadcast_unsubscribe(struct klo_task *task, struct broadcast_reader *reader)
{
	struct broadcast_seat *seat = reader->seat;

	reader->seat = NULL;
	/* A subscriber that has ended has no seat any more, and @task may be another's slot. */
	if (!seat || task_id_pack(task->id) != task_id_pack(reader->subscriber) ||
	    load_relaxed(&task->state) != TASK_RUNNING)
		return;
	store_release(&seat->owner, 0);
	fence(SEQ_CST); /* pairs with the one after a send */
	event_signal(task, &reader->broadcast->senders, BACKEND_WAKE_ALL);
	if (reader->broadcast->is_counted)
		drop_unwanted(task, reader->broadcast);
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

static bool is_behind(const struct klo_task *task, const struct broadcast_seat *seat, u64 number)
{
	return live_owner(task, seat).generation && seat_next(seat) < number;
}

/* A reader that was behind last time is asked first, so that a crowd does not all search. */
static bool is_last(const struct klo_task *task, struct broadcast_reader *reader)
{
	if (reader->slower && is_behind(task, reader->slower, reader->next))
		return false;
	for_each_seat(seat, reader->broadcast)
	{
		if (seat != reader->seat && is_behind(task, seat, reader->next)) {
			reader->slower = seat;
			return false;
		}
	}
	return true;
}

int broadcast_receive(struct klo_task *task, struct broadcast_reader *reader, u64 *value,
		      u64 *missed, u64 deadline)
{
	struct broadcast_reader moved = *reader;
	struct reading reading = { { attempt_message, .wait = WAIT_RECEIVE, .spin = true },
				   &moved };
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
	if (!reader->seat)
		return 0;
	/* Of two readers that pass a message together, at least one sees that the other has. */
	exchange(&reader->seat->next, reader->next, SEQ_CST);
	event_signal(task, &broadcast->senders, BACKEND_WAKE_ALL);
	if (broadcast->is_counted && is_last(task, reader))
		drop_before(task, broadcast, reader->next);
	return 0;
}

static int poll_reader(struct klo_task *task, void *reader, struct klo_task_id *owner)
{
	(void)task, (void)owner;
	return look_ahead(reader) == -EAGAIN ? -EAGAIN : 0;
}

struct source broadcast_reader_source(struct broadcast_reader *reader)
{
	return (struct source){ poll_reader, reader, .event = &reader->broadcast->readers };
}
