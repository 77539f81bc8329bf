// SPDX-License-Identifier: MIT
/*
 * Sending, plainly and for a block that has committed.
 *
 * A sender looks for sleepers after its move of the tail, which is a fence, but has no fence after
 * it fills the slot. So a receiver sleeps soundly only if the head has reached the tail, and behind
 * an unfilled slot it naps.
 */
#include "heap/attendant.h"
#include "heap/transfer.h"
#include "sync/block.h"
#include "sync/channel/state.h"
#include "sync/turn.h"

/* How long a rendezvous that may not wait gives a sleeping receiver to wake. */
#define WAKE_UP_NS (10 * NS_PER_MS)
#define SPINNER_NS (2 * NS_PER_US)

/*
 * Each look at the head takes its cache line from the receiver. So a sender that finds a large
 * channel nearly full lets it empty a little. No receiver runs out of messages in that time.
 */
#define LITTLE_ROOM 128
#define PAUSE_NS_PER_MESSAGE 2
#define LONGEST_PAUSE_NS (2 * NS_PER_US)

/*
 * Behind slower receivers a sender would wake, or look, for each message. So if they are at work, and
 * half of the messages will last them much longer than a wake-up takes, it sleeps until those are
 * gone. That delays no message. In case the receivers stop, the sleep has a limit.
 */
#define WORTH_A_NAP_NS (100 * NS_PER_US)
#define LONGEST_NAP_NS NS_PER_MS

/* A block's sends to one channel get so many positions by one move. */
#define LONGEST_CLAIM 64

/* Returns how many messages fit from @position on, which may be negative. */
static s64 measure_room(struct channel *channel, u64 position)
{
	struct ring *ring = &channel->ring;
	const u64 until = ring_add(ring, position_of(ring_end(&ring->head)), channel->capacity);

	/* It passes on that the receivers have read those slots. An older value only costs a look. */
	store_release(&ring->room_until, until);
	return ring_distance(ring, position, until);
}

static bool is_nearly_full(const struct channel *channel, s64 room)
{
	return room < LITTLE_ROOM && channel->capacity >= STREAM_CAPACITY;
}

/* Its value is the position of the head that it waits for. */
static int attempt_half_empty(struct klo_task *task, struct condition *condition)
{
	const struct operation *nap = operation_of(condition);

	(void)task;
	if (is_closed(nap->channel) || !is_before(ring_end(&nap->channel->ring.head), nap->value))
		return 0;
	return -EAGAIN;
}

/* For a sender that has just measured @room from @position on. Fails as event_wait() does. */
static int let_it_empty(struct klo_task *task, struct channel *channel, u64 position, s64 room,
			u64 deadline)
{
	const u64 pause = min(channel->capacity * PAUSE_NS_PER_MESSAGE, LONGEST_PAUSE_NS);
	struct operation nap = operation_on(channel, WAIT_SEND, attempt_half_empty, 0);
	u64 now, taken;
	int err;

	if (deadline == DEADLINE_NOW || !is_nearly_full(channel, room))
		return 0;
	now = monotonic_ns();
	now = spin_until(now, now + pause);
	if (room > 0 || task_is_real_time(task))
		return 0;
	taken = measure_room(channel, position) - room;
	if (!taken || channel->capacity / 2 * pause / taken < WORTH_A_NAP_NS)
		return 0;
	nap.value = ring_add(&channel->ring, position_of(ring_end(&channel->ring.head)),
			     channel->capacity / 2);
	nap.condition.spin = false;
	store_relaxed(&channel->half_empty_at, nap.value);
	err = event_wait(task, &channel->half_empty, &nap.condition,
			 min(deadline, now + LONGEST_NAP_NS));
	return err == -ETIMEDOUT ? 0 : err;
}

/* Once the last slot is filled, its sender's move matters only to a block, which has noted it. */
static __always_inline void follow_other_sender(struct klo_task *task,
						const struct sync_task *owner,
						struct channel *channel, u64 tail)
{
	struct ring *ring = &channel->ring;

	if (likely(mover_of(tail) == owner->holder) || !mover_of(tail) ||
	    ring_is_published(ring, ring_previous(ring, position_of(tail))))
		return;
	move_confirm(&task_named(task, mover_of(tail))->move, &ring->tail, tail);
	raise_position(&channel->gaps_until, position_of(tail));
}

/* Gets the @count positions at @tail for @owner, which has followed any other sender. */
static __always_inline bool claim(struct sync_task *owner, struct channel *channel, u64 tail,
				  u64 count)
{
	struct ring *ring = &channel->ring;
	const u64 next = ring_add(ring, position_of(tail), count);

	prefetch_to_write(ring_slot(ring, tail));
	return ring_move(&owner->move, &ring->tail, tail, next | owner->holder);
}

static __always_inline void fill(struct channel *channel, u64 position, const void *messages,
				 u64 count, u64 bytes)
{
	const struct ring *ring = &channel->ring;

	for (u64 i = 0; i < count; i++, position = ring_add(ring, position, 1)) {
		struct ring_slot *slot = ring_slot_of(ring, position, bytes);

		prefetch_slots(channel, slot, bytes);
		ring_publish(slot, position,
			     bytes ? (u64)messages + i * bytes : ((const u64 *)messages)[i], bytes);
	}
}

/* Returns 0, -EPIPE, or -EAGAIN if another sender was first. */
static noinline int put(struct klo_task *task, struct channel *channel, u64 tail,
			const void *messages, u64 count)
{
	struct sync_task *self = sync_of(task);
	const struct ring *ring = &channel->ring;
	u64 position = position_of(tail);
	bool was_closed;

	follow_other_sender(task, self, channel, tail);
	if (unlikely(!claim(self, channel, tail, count)))
		return -EAGAIN;
	/* A receiver that has found the channel closed and empty may not have seen the claim. */
	was_closed = is_closed(channel);
	if (unlikely(was_closed)) {
		for (u64 i = 0; i < count; i++, position = ring_add(ring, position, 1))
			ring_skip(ring_slot(ring, position), position);
	} else if (ring->bytes) {
		fill(channel, position, messages, count, ring->bytes);
	} else {
		fill(channel, position, messages, count, 0);
	}
	move_end(&self->move);
	event_signal(task, &channel->receivers, (int)count);
	return was_closed ? -EPIPE : 0;
}

/* One message, as put() takes it. */
static const void *as_array(const struct channel *channel, const u64 *value)
{
	return channel->ring.bytes ? (const void *)*value : value;
}

int channel_wake(struct klo_task *task, struct channel *channel, bool has_sent)
{
	if (has_sent)
		event_signal(task, &channel->receivers, 1);
	else
		signal_senders(task, channel, 1);
	return 0;
}

u64 channel_send_many(struct klo_task *task, struct channel *channel, const void *messages,
		      u64 count)
{
	const struct ring *ring = &channel->ring;
	const u64 tail = ring_end(&ring->tail);
	const s64 room = ring_distance(ring, position_of(tail), load_acquire(&ring->room_until));

	if (room <= 0 || !is_open_as_usual(channel))
		return 0;
	count = min(count, (u64)room);
	return put(task, channel, tail, messages, count) ? 0 : count;
}

static s64 room_at(struct channel *channel, u64 tail)
{
	return measure_room(channel, position_of(tail)) - (s64)count_returned(channel);
}

/* Returns 0, -EAGAIN or -EPIPE. */
static int find_room(struct klo_task *task, struct channel *channel, u64 *tail)
{
	if (is_closed(channel))
		return -EPIPE;
	first_returned(task, channel);
	pass_skipped(task, channel);
	*tail = ring_end(&channel->ring.tail);
	return room_at(channel, *tail) > 0 ? 0 : -EAGAIN;
}

/* The sender of the oldest message may be what keeps the channel full. */
static int name_obstacle(struct klo_task *task, const struct channel *channel,
			 struct klo_task_id *owner)
{
	const u64 head = position_of(ring_end(&channel->ring.head));

	*owner = ring_is_published(&channel->ring, head) ? BACKEND_NO_TASK :
							   sender_of(task, &channel->ring, head);
	return -EAGAIN;
}

int poll_room(struct klo_task *task, struct channel *channel, struct klo_task_id *owner)
{
	u64 tail;
	const int err = find_room(task, channel, &tail);

	/* A receiver that comes to a rendezvous signals nobody. */
	if (!err && channel->is_rendezvous && !event_has_sleepers(&channel->receivers))
		return -EINPROGRESS;
	return err == -EAGAIN ? name_obstacle(task, channel, owner) : err;
}

static int attempt_send(struct klo_task *task, struct condition *condition)
{
	struct operation *send = operation_of(condition);
	struct channel *channel = send->channel;
	u64 tail;
	int err = pass_freezer(task, channel, &condition->owner);

	send->patience = err ? THAW_NS : 0;
	if (unlikely(err))
		return err;
	while (!(err = find_room(task, channel, &tail))) {
		err = put(task, channel, tail, as_array(channel, &send->value), 1);
		if (err != -EAGAIN)
			return err;
	}
	return err == -EAGAIN ? operation_result(task, send,
						 name_obstacle(task, channel, &condition->owner)) :
				err;
}

/* Its value is the position of the message. */
static int attempt_meeting(struct klo_task *task, struct condition *condition)
{
	const struct operation *meeting = operation_of(condition);

	(void)task;
	if (position_of(ring_end(&meeting->channel->ring.head)) != meeting->value)
		return 0;
	return is_closed(meeting->channel) ? -EPIPE : -EAGAIN;
}

/* Waits for the message just sent to be taken, or else takes it back. */
static int meet_receiver(struct klo_task *task, struct channel *channel, u64 deadline)
{
	const u64 position = position_of(load_relaxed(&sync_of(task)->move.from));
	struct operation meeting = operation_on(channel, WAIT_SEND, attempt_meeting, position);
	int err;

	if (deadline == DEADLINE_NOW)
		deadline = deadline_after(event_has_sleepers(&channel->receivers) ? WAKE_UP_NS :
										    SPINNER_NS);
	err = event_wait(task, &channel->senders, &meeting.condition, deadline);
	return err && take_back(task, channel, position) ? err : 0;
}

static int fail_closed(struct klo_task *task, const struct channel *channel)
{
	return task_fail(task, ERROR_CLOSED, "the %s is closed",
			 channel->outlet ? "broadcast" : "channel");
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
	u64 tail;
	int err;

	if (channel_send_many(task, channel, as_array(channel, &value), 1))
		return 0;
	tail = position_of(ring_end(&channel->ring.tail));
	err = let_it_empty(task, channel, tail, measure_room(channel, tail), deadline);
	if (err)
		return err;
	object_retain(kept);
	err = operation_wait(task, &channel->senders, &send, deadline);
	if (!err && channel->is_rendezvous)
		err = meet_receiver(task, channel, deadline);
	object_release(task, kept);
	return err == -EPIPE ? fail_closed(task, channel) : err;
}

/* Is the open block's latest send, if it is near, one to @channel? */
static bool has_just_sent(const struct mail *mail, const struct channel *channel)
{
	const struct letter *letter = mail->letters->items + mail->count;

	for (u64 left = min(mail->count, 2UL); left; left--)
		if ((--letter)->is_send)
			return letter->channel == channel;
	return false;
}

static noinline int send_in_block(struct klo_task *task, struct channel *channel, u64 value,
				  u64 deadline)
{
	void *message = channel->is_counted ? (void *)value : NULL;
	struct mail *mail = &sync_of(task)->mail;
	struct letter *letter;
	bool is_announced;
	int err;

	if (unlikely(deadline != DEADLINE_NEVER))
		return block_refuse(task, "try a send, or give one a time-out,");
	if (unlikely(channel->is_rendezvous))
		return block_refuse(task, "send on a channel of capacity 0");
	letter = letter_prepare(task, channel, message);
	if (unlikely(!letter))
		return task_errno(task);
	err = message ? object_transfer(task, message) : 0;
	if (unlikely(err))
		return err;
	is_announced = has_just_sent(mail, channel);
	letter_open(task, letter, LETTER_TO_SEND, letter_keep(letter, value, channel->ring.bytes));
	/*
	 * Either a receiver that finds the channel closed sees a letter, or this sees the close. An
	 * earlier letter does as well as this one: whoever sees it delivered sees this one too.
	 */
	if (!is_announced)
		fence(SEQ_CST);
	if (likely(!is_closed(channel)))
		return 0;
	letter_set(letter, LETTER_DONE);
	letters_close(mail, mail->count - 1);
	return fail_closed(task, channel);
}

/* @bytes is ring.bytes. */
static __always_inline int send(struct klo_task *task, struct channel *channel, u64 value,
				u64 bytes, u64 deadline)
{
	enum quick result;

	if (unlikely(sync_of(task)->block_state))
		return send_in_block(task, channel, value, deadline);
	if (!bytes && channel->is_counted && value) {
		const int err = object_transfer(task, (void *)value);

		if (unlikely(err))
			return err;
	}
	result = send_quickly(task, channel, value, bytes);
	if (unlikely(result == QUICK_REFUSED))
		return send_slowly(task, channel, value, deadline);
	return result == QUICK_WAKE ? channel_wake(task, channel, true) : 0;
}

int channel_send_bytes(struct klo_task *task, struct channel *channel, const void *bytes,
		       u64 deadline)
{
	return send(task, channel, (u64)bytes, channel->ring.bytes, deadline);
}

static noinline int send_copy(struct klo_task *task, struct channel *channel, void *object,
			      bool releases, u64 deadline)
{
	ROOT_GUARD(task, object);
	const int err = channel_send_bytes(task, channel, object, deadline);

	if (releases && likely(!err))
		object_release(task, object);
	return err;
}

int channel_send(struct klo_task *task, struct channel *channel, u64 value, u64 deadline)
{
	if (channel->ring.bytes)
		return send_copy(task, channel, (void *)value, true, deadline);
	return send(task, channel, value, 0, deadline);
}

int channel_send_borrowed(struct klo_task *task, struct channel *channel, u64 value, u64 deadline)
{
	void *message = channel->is_counted ? (void *)value : NULL;
	int err;

	if (channel->ring.bytes)
		return send_copy(task, channel, (void *)value, false, deadline);
	object_retain(message);
	err = channel_send(task, channel, value, deadline);
	if (unlikely(err))
		object_release(task, message);
	return err;
}

/* Past the capacity. The head only goes on, so a position that fits the ring still does later. */
static noinline void measure_overflow(struct channel *channel, struct letter *letter)
{
	const s64 room = measure_room(channel, letter->position);

	letter->wants_room = room <= 0 || is_nearly_full(channel, room);
	if (room + (s64)(ring_size(&channel->ring) - channel->capacity) > 0 ||
	    letter->state == LETTER_SPILLING)
		return;
	parcel_fill(letter->spare, letter);
	raise_position(&channel->gaps_until, ring_add(&channel->ring, letter->position, 1));
	letter_set(letter, LETTER_SPILLING);
}

/* Of the letters from @first on: ranks the sends that one move will serve. */
static void begin_claim(struct sync_task *owner, struct letter *first, const struct letter *end)
{
	const u64 most = min(first->channel->capacity, (u64)LONGEST_CLAIM);
	u32 rank = 0;

	move_end(&owner->move);
	for (struct letter *letter = first; letter < end && rank < most; letter++) {
		if (!letter->is_send)
			continue;
		if (letter->channel != first->channel)
			return;
		letter->rank = rank++;
		letter_set(letter, LETTER_CLAIMING);
	}
}

/* Returns the letter after the last that has a rank. A death may have cut begin_claim() short. */
static struct letter *end_of_claim(struct letter *first, const struct letter *end)
{
	struct letter *last = first;

	for (struct letter *letter = first + 1; letter < end && letter->state != LETTER_TO_SEND;
	     letter++)
		last = letter->is_send ? letter : last;
	return last + 1;
}

/* Unless it @is_fresh, it may be in its slot already. */
static __always_inline void place(struct klo_task *task, struct letter *letter, u64 position,
				  bool is_fresh)
{
	struct channel *channel = letter->channel;
	struct ring *ring = &channel->ring;

	if (letter->is_counted)
		gc_barrier(task, (void *)letter->value);
	store_relaxed(&letter->position, position);
	if (unlikely(!is_before(position, load_acquire(&ring->room_until))))
		measure_overflow(channel, letter);
	if (unlikely(letter->state == LETTER_SPILLING)) {
		parcel_spill(task, channel, letter->spare);
		letter_set(letter, LETTER_DONE);
		gc_barrier(task, letter->spare);
		store_relaxed(&letter->spare, NULL);
	} else {
		struct ring_slot *slot = ring_slot(ring, position);

		prefetch_slots(channel, slot, ring->bytes);
		if (likely(is_fresh) || !ring_is_published(ring, position))
			ring_publish(slot, position, letter->value, ring->bytes);
		letter_set(letter, LETTER_DONE);
	}
	/* Blocks that only send would otherwise keep changing what a save is reading. */
	letter->wants_room |= is_frozen(channel) || channel->outlet;
}

/* No letter is done before the move is won, so a move that is made again is for them all. */
struct letter *letters_deliver(struct klo_task *task, struct sync_task *owner, struct letter *first)
{
	struct letter *end = owner->mail.letters->items + owner->mail.count;
	struct channel *channel = first->channel;
	struct ring *ring = &channel->ring;
	const bool is_fresh = first->state == LETTER_TO_SEND;
	u64 start;

	if (likely(is_fresh))
		begin_claim(owner, first, end);
	end = end_of_claim(first, end);
	for (bool has_won = !is_fresh && move_won(&owner->move); !has_won;) {
		const u64 tail = ring_end(&ring->tail);

		follow_other_sender(task, owner, channel, tail);
		has_won = claim(owner, channel, tail, end[-1].rank + 1);
	}
	move_note_win(&owner->move);
	start = position_of(load_relaxed(&owner->move.from));
	for (struct letter *letter = first; letter < end; letter++)
		if (letter->is_send)
			place(task, letter, ring_add(ring, start, letter->rank), is_fresh);
	move_end(&owner->move);
	return end;
}

/* Its value is the position of the message. */
static int attempt_room(struct klo_task *task, struct condition *condition)
{
	const struct operation *sent = operation_of(condition);
	const int err = pass_freezer(task, sent->channel, &condition->owner);

	pass_skipped(task, sent->channel);
	if (err || is_closed(sent->channel) || measure_room(sent->channel, sent->value) > 0)
		return err;
	return name_obstacle(task, sent->channel, &condition->owner);
}

int letter_await_room(struct klo_task *task, const struct letter *letter, u64 deadline)
{
	struct channel *channel = letter->channel;
	struct operation sent = operation_on(channel, WAIT_SEND, attempt_room, letter->position);
	const s64 room = ring_distance(&channel->ring, letter->position,
				       load_relaxed(&channel->ring.room_until));
	int err;

	if (channel->outlet)
		return broadcast_await_room(task, channel->outlet, letter->position, deadline);
	if (!load_relaxed(&channel->senders_differ))
		__atomic_store_n(&channel->senders_differ, true, SEQ_CST);
	err = let_it_empty(task, channel, letter->position, room, deadline);
	return err ?: event_wait(task, &channel->senders, &sent.condition, deadline);
}

void skip_unfilled(struct klo_task *task, struct sync_task *dead)
{
	struct ring_move *move = &dead->move;
	struct channel *channel;

	if (!move_won(move))
		return;
	channel = channel_of_move(move);
	for (u64 at = position_of(move->from); at != position_of(move->word);
	     at = ring_add(&channel->ring, at, 1)) {
		if (ring_is_published(&channel->ring, at))
			continue;
		ring_skip(ring_slot(&channel->ring, at), at);
		sync_count(task, claims_skipped);
	}
	pass_skipped(task, channel);
	fence(SEQ_CST);
	signal_everyone(task, channel);
	move_end(move);
}

/* One that is still trying may lose, so it is named only if no other has won. */
struct klo_task_id sender_of(const struct klo_task *task, const struct ring *ring, u64 position)
{
	const struct klo_task *found = NULL;

	for (u32 slot = 0; slot < heap_slot_limit(task->heap); slot++) {
		const struct klo_task *other = heap_task(task->heap, slot);
		const struct ring_move *move = &sync_of(other)->move;
		const u64 state = load_acquire(&move->ticket) & MOVE_STATE;

		if (!state || load_relaxed(&move->end) != &ring->tail ||
		    is_before(position, position_of(load_relaxed(&move->from))) ||
		    !is_before(position, position_of(load_relaxed(&move->word))))
			continue;
		if (state == MOVE_WON || task_id_dead(task->heap, task_id_of(other)))
			return task_id_of(other);
		found = other;
	}
	return task_id_of(found);
}
