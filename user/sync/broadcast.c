// SPDX-License-Identifier: MIT
/*
 * Senders take turns under a cell, and need no log: a slot's stamp says how far its last writer
 * got, and the next sender goes on from there. Readers take no lock. A lossy sender may release a
 * message that a reader is about to share, so they settle that by a claim; see claim.h.
 *
 * Whoever moves a stamp from WRITTEN to DROPPED gets the ring's share of that message. The last
 * reader to pass a message does so, as does a sender that has no reader or needs the slot. A stamp
 * holds the message's number, so one that was stopped on the way cannot drop a later message.
 * Only the need for its slot drops a message that is still part of the history.
 * selftests/model/broadcast.pml is a model of this.
 */
#include <string.h>

#include "heap/alloc.h"
#include "heap/safepoint.h"
#include "heap/transfer.h"
#include "sync/block.h"
#include "sync/broadcast.h"
#include "sync/broadcast_layout.h"
#include "sync/claim.h"
#include "sync/inbox.h"
#include "sync/wait.h"

#define STAMP_WRITING(number) (4 * (number) + 1)
#define STAMP_WRITTEN(number) (4 * (number) + 2)
#define STAMP_DROPPED(number) (4 * (number) + 3)

/* Of the inbox's messages, in one hold of the lock. */
#define MOST_MOVES 256

#define stamp_has_message(stamp) ((stamp) % 4 == STAMP_WRITTEN(0))

#define for_each_seat(seat, broadcast)                                              \
	for (struct broadcast_seat *seat = load_acquire(&(broadcast)->seats); seat; \
	     seat = seat->older)

static struct broadcast_slot *slot_for(struct broadcast *broadcast, u64 number)
{
	return &broadcast->slots[number % broadcast->capacity];
}

/* The lock is held for a few instructions, so even a call that may not wait gives it a moment. */
static u64 lock_deadline(u64 deadline)
{
	return deadline == DEADLINE_NOW ? deadline_after(NAP_FIRST_NS) : deadline;
}

static int add_parts(struct klo_task *task, struct broadcast *broadcast)
{
	ROOT_GUARD(task, broadcast);
	const struct klo_type *type = type_cell(task, type_primitive(task, KLO_KIND_NULL));
	struct klo_cell *lock = type ? cell_new(task, type, 0) : NULL;

	if (!lock)
		return task_errno(task);
	object_header(lock)->count = -1;
	/* These pair with broadcast_trace(). */
	store_release(&broadcast->lock, lock);
	store_release(&broadcast->inbox,
		      inbox_new(task, type_member(object_type(task, broadcast), 0),
				(s64)broadcast->capacity, broadcast));
	return broadcast->inbox ? 0 : task_errno(task);
}

struct broadcast *broadcast_new(struct klo_task *task, const struct klo_type *type, s64 capacity,
				bool is_lossy, s64 history)
{
	struct broadcast *broadcast;
	size_t bytes;

	if (channel_check_capacity(task, "broadcast", 1, capacity))
		return NULL;
	if (history < 0 || history > capacity) {
		task_fail(task, ERROR_OUT_OF_RANGE,
			  "a broadcast's history must be from 0 to its capacity, %ld, not %ld",
			  capacity, history);
		return NULL;
	}
	bytes = sizeof(*broadcast) + capacity * sizeof(struct broadcast_slot);
	broadcast = heap_alloc(task, bytes, HEADER_WORD(type->id, 0, -1));
	if (!broadcast)
		return NULL;
	memset(broadcast, 0, bytes);
	broadcast->capacity = capacity;
	broadcast->history = history;
	broadcast->is_counted = kind_is_counted(type_member(type, 0)->kind);
	broadcast->is_lossy = is_lossy;
	if (!add_parts(task, broadcast))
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
	/* These pair with add_parts(), take_seat() and try_write(). */
	visit_object(visitor, load_acquire(&broadcast->lock));
	visit_object(visitor, load_acquire(&broadcast->inbox));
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

/* The inbox's word decides, so that one store closes the broadcast to blocks and plain sends alike. */
static bool is_closed(const struct broadcast *broadcast)
{
	return channel_is_closed(broadcast->inbox);
}

struct broadcast_state broadcast_state(const struct broadcast *broadcast)
{
	return (struct broadcast_state){ broadcast->capacity, broadcast->history,
					 broadcast->is_lossy, is_closed(broadcast) };
}

/* How many messages have been sent; exact under the lock. */
static u64 count_sent(struct broadcast *broadcast)
{
	/* These pair with try_write(), so that every seat that was taken before is seen. */
	const u64 sent = load_acquire(&broadcast->sent);

	return sent + (load_acquire(&slot_for(broadcast, sent)->stamp) >= STAMP_WRITTEN(sent));
}

/* Where a new reader starts, when @sent messages have been sent. */
static u64 history_start(const struct broadcast *broadcast, u64 sent)
{
	return sent - min(sent, broadcast->history);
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

/* The next message of the slowest live reader, which is *@slowest, if that is below @limit. */
static u64 oldest_unread(struct klo_task *task, struct broadcast *broadcast, u64 limit,
			 struct klo_task_id *slowest)
{
	u64 oldest = limit;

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
	/* This keeps the load above before the next sender's store, and pairs with take_share(). */
	if (!try_cmpxchg(&slot->stamp, &stamp, STAMP_DROPPED(number), SEQ_CST))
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
	const u64 start = history_start(broadcast, count_sent(broadcast));
	struct klo_task_id slowest;

	drop_before(task, broadcast, oldest_unread(task, broadcast, start, &slowest));
}

struct sending {
	struct condition condition;
	struct broadcast *broadcast;
	u64 position; /* in the inbox, of a block's message */
};

/* Is there room for the next message, whether that is the caller's or in the inbox? */
static int poll_next(struct klo_task *task, struct broadcast *broadcast, struct klo_task_id *owner)
{
	u64 sent, position, value;

	if (!inbox_is_empty(broadcast->inbox) &&
	    inbox_peek(task, broadcast->inbox, &position, &value, owner) == -EINPROGRESS &&
	    !inbox_is_empty(broadcast->inbox))
		return -EINPROGRESS;
	if (broadcast->is_lossy)
		return 0;
	sent = count_sent(broadcast);
	return sent < oldest_unread(task, broadcast, sent, owner) + broadcast->capacity ? 0 :
											  -EAGAIN;
}

static int poll_room(struct klo_task *task, void *object, struct klo_task_id *owner)
{
	struct broadcast *broadcast = object;

	return is_closed(broadcast) ? 0 : poll_next(task, broadcast, owner);
}

struct source broadcast_sender_source(struct broadcast *broadcast)
{
	return (struct source){ poll_room, broadcast, .event = &broadcast->senders };
}

static int attempt_room(struct klo_task *task, struct condition *condition)
{
	return poll_room(task, container_of(condition, struct sending, condition)->broadcast,
			 &condition->owner);
}

/* Under the lock. Gives the caller the message that was overwritten. */
static int try_write(struct klo_task *task, struct broadcast *broadcast, u64 value, u64 *old)
{
	const u64 number = count_sent(broadcast);
	struct broadcast_slot *slot = slot_for(broadcast, number);
	struct klo_task_id slowest;

	store_relaxed(&broadcast->sent, number);
	if (!broadcast->is_lossy && number >= broadcast->room_until) {
		broadcast->room_until =
			oldest_unread(task, broadcast, number, &slowest) + broadcast->capacity;
		if (number >= broadcast->room_until)
			return -EAGAIN;
	}
	if (broadcast->is_counted && number >= broadcast->capacity &&
	    take_message(task, broadcast, number - broadcast->capacity, old) && broadcast->is_lossy)
		claims_settle(task, broadcast, number - broadcast->capacity,
			      number - broadcast->capacity);
	/* Each release pairs with the acquire of the same word in try_read(). */
	store_release(&slot->stamp, STAMP_WRITING(number));
	store_release(&slot->value, value);
	store_release(&slot->stamp, STAMP_WRITTEN(number));
	store_release(&broadcast->sent, number + 1);
	return 0;
}

/*
 * Under the lock. The ring takes a share of its own, so a death leaks one and frees none. The
 * message's number is noted first, so that the next holder can tell whether it has been written.
 */
static int move_message(struct klo_task *task, struct broadcast *broadcast, u64 position, u64 value)
{
	void *message = broadcast->is_counted ? (void *)value : NULL;
	const u64 number = count_sent(broadcast);
	u64 old = 0;
	int err = 0;

	if (broadcast->moving_from != position || !broadcast->moving_to ||
	    number < broadcast->moving_to) {
		broadcast->moving_to = number + 1;
		barrier();
		broadcast->moving_from = position;
		barrier();
		object_retain(message);
		err = try_write(task, broadcast, value, &old);
		object_release(task, err ? message : (void *)old);
	}
	if (!err)
		inbox_pass(task, broadcast->inbox);
	return err;
}

/*
 * Under the lock. Returns 0 if the inbox is empty then, or else -EAGAIN; that is also the answer after
 * MOST_MOVES, so that others who go on sending cannot keep the caller here.
 */
static int empty_inbox(struct klo_task *task, struct broadcast *broadcast)
{
	struct klo_task_id owner;
	u64 position, value;

	for (u64 left = MOST_MOVES; !inbox_is_empty(broadcast->inbox); left--)
		if (!left || inbox_peek(task, broadcast->inbox, &position, &value, &owner) ||
		    move_message(task, broadcast, position, value))
			return -EAGAIN;
	return 0;
}

static void tell_readers(struct klo_task *task, struct broadcast *broadcast)
{
	fence(SEQ_CST); /* for event_signal() */
	event_signal(task, &broadcast->readers, BACKEND_WAKE_ALL);
	if (broadcast->is_counted && !has_reader(task, broadcast))
		drop_unwanted(task, broadcast);
}

/* Writes what the inbox has, and then *@value if there is one. Returns -EAGAIN if not all fits. */
static int write_locking(struct klo_task *task, struct broadcast *broadcast, const u64 *value,
			 u64 deadline)
{
	int err = cell_lock_until(task, broadcast->lock, lock_deadline(deadline));
	u64 old = 0, before;
	bool has_written;

	if (err)
		return err;
	before = broadcast->sent;
	if (value && is_closed(broadcast))
		err = task_fail(task, ERROR_CLOSED, "the broadcast is closed");
	else
		err = empty_inbox(task, broadcast) ?:
			      value		   ? try_write(task, broadcast, *value, &old) :
						     0;
	has_written = broadcast->sent != before;
	cell_unlock(task, broadcast->lock);
	if (has_written)
		tell_readers(task, broadcast);
	object_release(task, (void *)old);
	return err;
}

int broadcast_send(struct klo_task *task, struct broadcast *broadcast, u64 value, u64 deadline)
{
	struct sending sending = { { attempt_room, .channel = broadcast, .wait = WAIT_SEND,
				     .spin = true },
				   .broadcast = broadcast };
	void *message = broadcast->is_counted ? (void *)value : NULL;
	ROOT_GUARD(task, broadcast);
	ROOT_GUARD(task, message);
	int err;

	if (block_depth(task))
		return channel_send(task, broadcast->inbox, value, deadline);
	err = message ? object_transfer(task, message) : 0;
	while (!err && (err = write_locking(task, broadcast, &value, deadline)) == -EAGAIN)
		err = event_wait(task, &broadcast->senders, &sending.condition, deadline);
	return err;
}

void broadcast_abandon(struct klo_task *task, struct broadcast *broadcast)
{
	inbox_abandon(broadcast->inbox);
	fence(SEQ_CST); /* for event_signal() */
	event_signal(task, &broadcast->readers, BACKEND_WAKE_ALL);
}

void broadcast_flush(struct klo_task *task, struct broadcast *broadcast, u64 position)
{
	if (inbox_has_passed(broadcast->inbox, position))
		return;
	write_locking(task, broadcast, NULL, DEADLINE_NOW);
	if (!inbox_has_passed(broadcast->inbox, position))
		broadcast_abandon(task, broadcast);
}

#define MOVED 1

static int attempt_move(struct klo_task *task, struct condition *condition)
{
	const struct sending *sending = container_of(condition, struct sending, condition);

	if (inbox_has_passed(sending->broadcast->inbox, sending->position))
		return MOVED;
	return poll_next(task, sending->broadcast, &condition->owner);
}

int broadcast_await_room(struct klo_task *task, struct broadcast *broadcast, u64 position,
			 u64 deadline)
{
	struct sending sending = { { attempt_move, .channel = broadcast, .wait = WAIT_SEND,
				     .spin = true },
				   broadcast,
				   position };
	int err = inbox_has_passed(broadcast->inbox, position) ? MOVED : 0;

	while (!err || err == -EAGAIN) {
		task_safepoint(task);
		err = event_wait(task, &broadcast->senders, &sending.condition, deadline) ?:
			      write_locking(task, broadcast, NULL, deadline);
	}
	return min(err, 0);
}

int broadcast_close(struct klo_task *task, struct broadcast *broadcast)
{
	ROOT_GUARD(task, broadcast);
	const int err = block_forbid(task, "close a broadcast") ?: cell_lock(task, broadcast->lock);

	if (err)
		return err;
	channel_close(task, broadcast->inbox);
	store_relaxed(&broadcast->closed, true);
	cell_unlock(task, broadcast->lock);
	event_signal(task, &broadcast->readers, BACKEND_WAKE_ALL);
	event_signal(task, &broadcast->senders, BACKEND_WAKE_ALL);
	return 0;
}

/* Takes a free seat, or else links *@spare and clears that. Each swap is a full fence. */
static struct broadcast_seat *take_seat(struct klo_task *task, struct broadcast *broadcast,
					struct broadcast_seat **spare)
{
	struct broadcast_seat *fresh = *spare;

	for_each_seat(seat, broadcast)
	{
		u64 owner = load_relaxed(&seat->owner);

		if ((!owner || task_id_dead(task->heap, task_id_unpack(owner))) &&
		    try_cmpxchg(&seat->owner, &owner, task_id_pack(task->id), SEQ_CST))
			return seat;
	}
	*spare = NULL;
	fresh->owner = task_id_pack(task->id);
	while (!try_cmpxchg(&broadcast->seats, &fresh->older, fresh, SEQ_CST))
		;
	gc_barrier(task, fresh->older);
	return fresh;
}

/*
 * The seat holds back every message until its reader knows where to start. Whoever drops one reads
 * the count and then the seats, so if it missed this seat, it keeps all from that start on.
 */
static void seat_reader(struct klo_task *task, struct broadcast *broadcast,
			struct broadcast_reader *reader, struct broadcast_seat **spare)
{
	struct broadcast_seat *seat = take_seat(task, broadcast, spare);

	store_relaxed(&seat->next, 0);
	fence(SEQ_CST);
	*reader = (struct broadcast_reader){ .broadcast = broadcast,
					     .seat = seat,
					     .subscriber = task->id,
					     .next = history_start(broadcast,
								   count_sent(broadcast)) };
	exchange(&seat->next, reader->next, SEQ_CST); /* for event_signal() */
}

/*
 * Senders that wait for readers are kept out meanwhile, so that a new one is no further behind than
 * any that @room_until allowed for. Lossy ones must never wait for a reader.
 */
int broadcast_subscribe(struct klo_task *task, struct broadcast *broadcast,
			struct broadcast_reader *reader)
{
	struct broadcast_seat *spare = NULL;
	ROOT_GUARD(task, broadcast);
	ROOT_GUARD(task, spare);
	int err = block_forbid(task, "subscribe to a broadcast");

	if (err)
		return err;
	spare = heap_alloc(task, sizeof(*spare),
			   HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_POINTERS, -1));
	if (!spare)
		return task_errno(task);
	*spare = (struct broadcast_seat){ .pointers = 1 };
	if (broadcast->is_lossy) {
		seat_reader(task, broadcast, reader, &spare);
	} else {
		err = cell_lock(task, broadcast->lock);
		if (!err) {
			seat_reader(task, broadcast, reader, &spare);
			cell_unlock(task, broadcast->lock);
			event_signal(task, &broadcast->senders, BACKEND_WAKE_ALL);
		}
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

/* Pairs with try_write(). */
static bool has_next(const struct broadcast_reader *reader)
{
	return load_acquire(&slot_for(reader->broadcast, reader->next)->stamp) >=
	       STAMP_WRITTEN(reader->next);
}

#define MUST_MOVE 1

/*
 * Returns 0 if the reader's next message has been written, MUST_MOVE if it is left in the inbox,
 * -EPIPE if there never will be one, and otherwise as an attempt does.
 */
static int look_ahead(struct klo_task *task, const struct broadcast_reader *reader,
		      struct klo_task_id *owner)
{
	struct broadcast *broadcast = reader->broadcast;
	/* This comes first, so that every message from before the close is seen. */
	const bool closed = is_closed(broadcast);
	u64 position, value;
	int err;

	if (has_next(reader))
		return 0;
	if (inbox_is_abandoned(broadcast->inbox))
		return poll_next(task, broadcast, owner) ?: MUST_MOVE;
	if (!closed)
		return -EAGAIN;
	/* A message leaves the inbox only after it has been written. */
	err = inbox_peek(task, broadcast->inbox, &position, &value, owner);
	return has_next(reader) ? 0 : err ?: -EINPROGRESS;
}

struct reading {
	struct condition condition;
	const struct broadcast_reader *reader;
};

static int attempt_message(struct klo_task *task, struct condition *condition)
{
	return look_ahead(task, container_of(condition, struct reading, condition)->reader,
			  &condition->owner);
}

/* After look_ahead(). If the message is gone, this moves on to the oldest that may be left. */
static bool try_read(struct broadcast_reader *reader, u64 *value)
{
	struct broadcast *broadcast = reader->broadcast;
	const struct broadcast_slot *slot = slot_for(broadcast, reader->next);
	u64 sent;

	/* Each acquire pairs with the release of the same word in try_write(). */
	*value = load_acquire(&slot->value);
	if (load_acquire(&slot->stamp) == STAMP_WRITTEN(reader->next))
		return true;
	sent = load_acquire(&broadcast->sent);
	reader->next = max(reader->next + 1, sent - min(sent, broadcast->capacity));
	return false;
}

/* Says whether the reader has a share of @message now, which was its next. */
static bool take_share(struct klo_task *task, const struct broadcast_reader *reader, void *message)
{
	const u64 *stamp = &slot_for(reader->broadcast, reader->next)->stamp;
	bool is_held;

	if (!reader->broadcast->is_lossy || !message) {
		object_retain(message);
		return true;
	}
	claim_begin(task, reader->broadcast, reader->next, message);
	/* Pairs with take_message(). */
	is_held = __atomic_load_n(stamp, SEQ_CST) == STAMP_WRITTEN(reader->next);
	claim_end(task, is_held);
	return is_held;
}

/* Returns -EAGAIN if the message is gone. */
static int read_share(struct klo_task *task, struct broadcast_reader *reader, u64 *value)
{
	if (!try_read(reader, value))
		return -EAGAIN;
	return !reader->broadcast->is_counted || take_share(task, reader, (void *)*value) ? 0 :
											    -EAGAIN;
}

static bool is_behind(const struct klo_task *task, const struct broadcast_seat *seat, u64 number)
{
	return live_owner(task, seat).generation && seat_next(seat) < number;
}

/* A reader that was behind last time is asked first, so that a crowd does not all search. */
static bool is_last(const struct klo_task *task, struct broadcast_reader *reader, u64 number)
{
	if (reader->slower && is_behind(task, reader->slower, number))
		return false;
	for_each_seat(seat, reader->broadcast)
	{
		if (seat != reader->seat && is_behind(task, seat, number)) {
			reader->slower = seat;
			return false;
		}
	}
	return true;
}

/* Shows that the reader has passed a message, and lets go of that if it was the last to. */
static void pass_message(struct klo_task *task, struct broadcast_reader *reader)
{
	struct broadcast *broadcast = reader->broadcast;
	u64 limit = reader->next;

	if (broadcast->is_lossy && !broadcast->is_counted) {
		store_relaxed(&reader->seat->next, reader->next); /* only statistics read it */
		return;
	}
	/* Of two readers that pass a message together, at least one sees that the other has. */
	exchange(&reader->seat->next, reader->next, SEQ_CST);
	event_signal(task, &broadcast->senders, BACKEND_WAKE_ALL);
	if (inbox_is_abandoned(broadcast->inbox))
		event_signal(task, &broadcast->readers, BACKEND_WAKE_ALL);
	if (!broadcast->is_counted)
		return;
	if (broadcast->history)
		limit = min(limit, history_start(broadcast, count_sent(broadcast)));
	if (is_last(task, reader, limit))
		drop_before(task, broadcast, limit);
}

int broadcast_receive(struct klo_task *task, struct broadcast_reader *reader, u64 *value,
		      u64 *missed, u64 deadline)
{
	struct broadcast_reader moved = *reader;
	struct reading reading = { { attempt_message, .channel = reader->broadcast,
				     .wait = WAIT_RECEIVE, .spin = true },
				   &moved };
	struct broadcast *broadcast = reader->broadcast;
	ROOT_GUARD(task, broadcast);
	int err = block_forbid(task, "receive from a subscription");

	if (err)
		return err;
	if (!has_next(reader))
		channel_look_for_the_dead(task, broadcast->inbox);
	do {
		err = event_wait(task, &broadcast->readers, &reading.condition, deadline);
		if (unlikely(err == MUST_MOVE))
			err = write_locking(task, broadcast, NULL, deadline) ?: -EAGAIN;
		else if (!err)
			err = read_share(task, &moved, value);
	} while (err == -EAGAIN);
	if (err)
		return err;
	*missed = moved.next - reader->next;
	reader->next = moved.next + 1;
	pass_message(task, reader);
	return 0;
}

static int poll_reader(struct klo_task *task, void *reader, struct klo_task_id *owner)
{
	const int result = look_ahead(task, reader, owner);

	return result == -EAGAIN || result == -EINPROGRESS ? result : 0;
}

struct source broadcast_reader_source(struct broadcast_reader *reader)
{
	return (struct source){ poll_reader, reader, .event = &reader->broadcast->readers };
}

/* Under the lock nothing drops a message of the history. */
static void show_history(struct broadcast *broadcast, const struct channel_view *view)
{
	const u64 sent = count_sent(broadcast);

	for (u64 number = history_start(broadcast, sent); number < sent; number++) {
		const struct broadcast_slot *slot = slot_for(broadcast, number);

		/* A sender that died may have begun to overwrite the oldest. */
		if (load_relaxed(&slot->stamp) == STAMP_WRITTEN(number))
			view->visit(view->data, load_relaxed(&slot->value));
	}
}

int broadcast_freeze(struct klo_task *task, struct broadcast *broadcast, struct channel_view *view,
		     u64 deadline)
{
	const u64 now = monotonic_ns();
	int err = 0;

	if (broadcast->history)
		err = block_depth(task) ? block_join_politely(task, broadcast->lock,
							      deadline - min(now, deadline)) :
					  cell_lock_until(task, broadcast->lock, deadline);
	view->is_closed = is_closed(broadcast);
	if (err) {
		view->blocker = task_id_of(cell_likely_holder(task->heap, broadcast->lock));
	} else if (broadcast->history) {
		while (empty_inbox(task, broadcast) && !poll_next(task, broadcast, &view->blocker))
			;
		inbox_expect_empty(broadcast->inbox, view);
		show_history(broadcast, view);
		cell_leave(task, broadcast->lock);
		tell_readers(task, broadcast);
	}
	return err;
}

bool broadcast_is_unchanged(const struct klo_task *task, const struct broadcast *broadcast,
			    const struct channel_view *view)
{
	if (broadcast->history)
		return channel_is_unchanged(task, broadcast->inbox, view);
	return is_closed(broadcast) == view->is_closed;
}
