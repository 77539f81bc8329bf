// SPDX-License-Identifier: MIT
/* Receiving, plainly and into the open block. */
#include "heap/alloc.h"
#include "heap/share.h"
#include "sync/block.h"
#include "sync/channel/state.h"

/* How long a block that may not wait gives another task to end a send, or a recovery. */
#define MOMENT_NS (10 * NS_PER_MS)

/* A receiver takes the slow path when it finds no message, and after so many. */
#define QUICK_MESSAGES 128

/* Nobody waits for a task that dies with a message, so that path looks for one, at most so often. */
#define LOOK_EVERY_NS (4 * NS_PER_MS)

/*
 * A receiver that is close behind its sender takes lines of slots away while they are being filled,
 * and both then wait for each line. So once messages come faster than a line can travel to and fro,
 * the slow path gives the sender a head start. If that brings few, it stops, for longer each time.
 */
#define STREAM_NS_PER_MESSAGE 384
#define PACE_MESSAGES 256
#define HEAD_START 256U
#define HEAD_START_NS (2 * NS_PER_US)
#define LEAST_HEAD_START 12
#define LONGEST_REST 65536U

/* The oldest message, as find_message() saw it. */
struct found {
	u64 head;
	u64 value;
	struct parcel *returned;
	struct parcel *spilled;
};

/* The header, which its release will write, and the first words, which may be in the next line. */
static void prefetch_object(u64 object)
{
	prefetch_to_write(object - sizeof(struct object_header));
	prefetch_to_write(object + sizeof(u64));
}

static __always_inline void open_for(struct klo_task *task, struct letter *letter, u8 state,
				     u64 position, const struct parcel *source, u64 value)
{
	store_release(&letter->position, position);
	letter->attempts = source ? source->attempts : 0;
	store_relaxed(&letter->source, (struct parcel *)source);
	letter_open(task, letter, state, value);
}

static __always_inline bool end_take(struct klo_task *task, struct letter *letter, bool has_won)
{
	struct sync_task *self = sync_of(task);

	letter_set(letter, has_won ? LETTER_HELD : LETTER_DONE);
	store_relaxed(&letter->source, NULL);
	move_end(&self->move);
	if (unlikely(!has_won))
		letters_close(&self->mail, self->mail.count - 1);
	return has_won;
}

/* Moves the head past one message. With a letter, recovery can tell whether it did. */
static __always_inline bool take_at_head(struct klo_task *task, struct channel *channel,
					 struct letter *letter, const struct found *found)
{
	struct sync_task *self = sync_of(task);
	struct ring *ring = &channel->ring;
	const u64 position = position_of(found->head), next = ring_add(ring, position, 1);
	bool has_won;

	if (letter) {
		open_for(task, letter, LETTER_TAKING, position, found->spilled, found->value);
		has_won = ring_move(&self->move, &ring->head, found->head, next | self->holder);
	} else {
		has_won = ring_swap(&ring->head, found->head, next);
	}
	if (has_won && found->spilled)
		store_release(&found->spilled->taker, PARCEL_EMPTY);
	return letter ? end_take(task, letter, has_won) : has_won;
}

/* A block puts its name in the head here too, for follow_other_receiver(). */
static bool take_returned(struct klo_task *task, struct channel *channel, struct letter *letter,
			  const struct found *found)
{
	struct parcel *parcel = found->returned;

	if (!letter)
		return parcel_take(task, channel, parcel);
	if (!ring_swap(&channel->ring.head, found->head,
		       position_of(found->head) | sync_of(task)->holder))
		return false;
	open_for(task, letter, LETTER_RETAKING, parcel->position, parcel, found->value);
	return end_take(task, letter, parcel_take(task, channel, parcel));
}

/*
 * Returns false if another receiver was first. Otherwise the caller owns found->value, and *@place, if
 * there is one, has that word or its bytes. Those are copied first, since a sender may fill the slot as
 * soon as the head has moved.
 */
static __always_inline bool take(struct klo_task *task, struct channel *channel,
				 struct letter *letter, struct found *found, void *place)
{
	void *message = channel->is_counted ? (void *)found->value : NULL;
	const u64 bytes = channel->ring.bytes;

	if (place && bytes) {
		copy_message(place, (void *)found->value, bytes);
		if (letter)
			found->value = letter_keep(letter, found->value, bytes);
	}
	if (message) {
		/* The message's own cache line then travels during the swap. */
		prefetch_object(found->value);
		/* Before the swap, since a survivor may return what a dead task took. */
		gc_barrier(task, message);
	}
	if (unlikely(found->returned ? !take_returned(task, channel, letter, found) :
				       !take_at_head(task, channel, letter, found)))
		return false;
	/* A letter keeps the channel's share. Without one, a save may need it: see freeze.c. */
	if (message && (letter || unlikely(is_frozen(channel))))
		object_retain(message);
	if (place && !bytes)
		*(u64 *)place = found->value;
	signal_senders(task, channel, 1);
	return true;
}

/*
 * Comes before any swap of @head. If the last block to receive has died, its messages are older than
 * any here, and what it has sent goes before what the caller will. So this then gives -EINPROGRESS,
 * until that block has been recovered: a stage with one process at a time keeps its order.
 */
static int follow_other_receiver(struct klo_task *task, struct channel *channel, u64 head,
				 struct klo_task_id *owner)
{
	struct sync_task *other;

	*owner = BACKEND_NO_TASK;
	if (!mover_of(head) || mover_of(head) == sync_of(task)->holder)
		return 0;
	other = task_named(task, mover_of(head));
	move_confirm(&other->move, &channel->ring.head, head);
	if (!load_acquire(&other->mail.count)) /* pairs with letters_close() */
		return 0;
	*owner = task_id_of(&other->base);
	return task_id_dead(task->heap, *owner) ? -EINPROGRESS : 0;
}

/* is_calm(), and may @head be replaced? */
static __always_inline bool is_usual(struct klo_task *task, struct channel *channel, u64 head)
{
	struct klo_task_id unused;

	if (unlikely(mover_of(head) && mover_of(head) != sync_of(task)->holder) &&
	    follow_other_receiver(task, channel, head, &unused))
		return false;
	return is_calm(channel, head);
}

/* Pairs with ring_publish(). */
static __always_inline bool is_ready(const struct ring_slot *slot, u64 position)
{
	return slot_word(slot) == (position | SLOT_FULL);
}

static __always_inline bool take_ready(struct klo_task *task, struct channel *channel,
				       struct letter *letter, u64 head, void *place)
{
	const struct ring *ring = &channel->ring;
	const struct ring_slot *slot = ring_slot(ring, head);
	struct found found = { .head = head };

	if (unlikely(!is_ready(slot, position_of(head))))
		return false;
	found.value = slot_value(slot, ring->bytes);
	prefetch_messages(channel, slot, ring->bytes);
	return take(task, channel, letter, &found, place);
}

static __always_inline bool take_quickly(struct klo_task *task, struct channel *channel,
					 struct letter *letter, void *place)
{
	const u64 head = ring_end(&channel->ring.head);

	return likely(is_usual(task, channel, head)) &&
	       take_ready(task, channel, letter, head, place);
}

/* Copies up to @most messages from *@position on, advances that, and says how many. */
static __always_inline u64 read_ready(const struct channel *channel, u64 *position, void *messages,
				      u64 most, u64 bytes)
{
	const struct ring *ring = &channel->ring;
	u64 count = 0;

	for (; count < most; count++, *position = ring_add(ring, *position, 1)) {
		const struct ring_slot *slot = ring_slot_of(ring, *position, bytes);

		if (!is_ready(slot, *position))
			break;
		if (bytes) {
			prefetch_messages(channel, slot, bytes);
			copy_message((char *)messages + count * bytes,
				     (void *)slot_value(slot, bytes), bytes);
		} else {
			((u64 *)messages)[count] = slot_value(slot, 0);
		}
	}
	return count;
}

u64 channel_receive_many(struct klo_task *task, struct channel *channel, void *messages, u64 most)
{
	struct ring *ring = &channel->ring;
	const u64 head = ring_end(&ring->head);
	u64 count, position = position_of(head);

	if (!is_usual(task, channel, head))
		return 0;
	count = ring->bytes ? read_ready(channel, &position, messages, most, ring->bytes) :
			      read_ready(channel, &position, messages, most, 0);
	if (!count || !ring_swap(&ring->head, head, position))
		return 0;
	signal_senders(task, channel, (int)count);
	return count;
}

void pass_skipped(struct klo_task *task, struct channel *channel)
{
	struct ring *ring = &channel->ring;
	struct klo_task_id unused;

	for (;;) {
		const u64 head = ring_end(&ring->head), position = position_of(head);

		if (ring_read(ring, position) != (position | SLOT_SKIPPED))
			return;
		follow_other_receiver(task, channel, head, &unused);
		if (ring_swap(&ring->head, head, ring_add(ring, position, 1) | mover_of(head)))
			signal_senders(task, channel, 1);
	}
}

/*
 * Of a closed channel. Returns -EPIPE if it is drained, -EINPROGRESS if a block may yet add to it,
 * and 0 to look again. What the task's own block has received can come back only if the block is
 * undone, and with it this answer.
 */
static int judge_closed(struct klo_task *task, struct channel *channel, struct klo_task_id *owner)
{
	const struct channel_marks marks = read_marks(channel);
	struct letter_walk walk = { 0 };

	fence(SEQ_CST); /* pairs with send_in_block() */
	if (marks.head != marks.tail || first_returned(task, channel))
		return 0;
	while (letters_next(task, channel, &walk)) {
		if (walk.owner == sync_of(task) && walk.letter.state == LETTER_HELD)
			continue;
		*owner = task_id_of(&walk.owner->base);
		return -EINPROGRESS;
	}
	return marks_hold(channel, &marks) ? -EPIPE : 0;
}

/* The slot at @head is unfilled. Returns why, or 0 to look again. */
static int explain_gap(struct klo_task *task, struct channel *channel, u64 head,
		       struct klo_task_id *owner)
{
	const struct ring *ring = &channel->ring;
	const bool was_closed = is_closed(channel);

	if (position_of(ring_end(&ring->tail)) == position_of(head))
		return was_closed ? judge_closed(task, channel, owner) : -EAGAIN;
	*owner = sender_of(task, ring, position_of(head));
	if (ring_end(&ring->head) != head || ring_is_published(ring, position_of(head)))
		return 0;
	return -EINPROGRESS;
}

/*
 * Returns 0, -EAGAIN, -EINPROGRESS or -EPIPE. A look at the tail takes its line from the sender. So
 * unless the caller @will_sleep, there is one only if a message may be behind an unfilled slot.
 */
static int find_message(struct klo_task *task, struct channel *channel, bool will_sleep,
			struct found *found, struct klo_task_id *owner)
{
	const struct ring *ring = &channel->ring;
	int err = 0;

	while (!err) {
		const u64 head = ring_end(&ring->head), position = position_of(head);
		u64 word;

		*found = (struct found){ .head = head };
		err = follow_other_receiver(task, channel, head, owner);
		if (err)
			break;
		if (unlikely(top_returned(channel)) &&
		    (found->returned = first_returned(task, channel))) {
			found->value = found->returned->value;
			return 0;
		}
		word = ring_read(ring, position);
		if (likely(word == (position | SLOT_FULL))) {
			found->value = slot_value(ring_slot(ring, position), ring->bytes);
			return 0;
		}
		if (is_before(position, word)) {
			pass_skipped(task, channel);
			continue;
		}
		if (is_before(position, __atomic_load_n(&channel->gaps_until, SEQ_CST))) {
			trim_spilled(task, channel, position);
			found->spilled = find_spilled(channel, position, NULL);
			if (found->spilled) {
				found->value = found->spilled->value;
				return 0;
			}
		} else if (!will_sleep && !is_closed(channel)) {
			return -EAGAIN;
		}
		err = explain_gap(task, channel, head, owner);
	}
	return err;
}

void channel_look_for_the_dead(struct klo_task *task, const struct channel *channel)
{
	u64 *looked_at = &sync_of(task)->mail.looked_at, now;

	if (!load_relaxed(&channel->is_used_in_blocks))
		return;
	now = monotonic_ns();
	if (now - *looked_at < LOOK_EVERY_NS)
		return;
	*looked_at = now;
	sync_recover(task);
}

int poll_message(struct klo_task *task, struct channel *channel, struct klo_task_id *owner)
{
	struct found found;

	channel_look_for_the_dead(task, channel);
	return find_message(task, channel, true, &found, owner);
}

static noinline int attempt_thoroughly(struct klo_task *task, struct condition *condition)
{
	struct operation *receive = operation_of(condition);
	struct channel *channel = receive->channel;
	/* If the bit is gone again since the task armed, the word has changed, and ends its sleep. */
	const bool will_sleep = event_has_sleepers(&channel->receivers);
	struct found found;
	int err = pass_freezer(task, channel, &condition->owner);

	receive->patience = err ? THAW_NS : 0;
	if (unlikely(err))
		return err;
	do
		err = find_message(task, channel, will_sleep, &found, &condition->owner);
	while (!err && !take(task, channel, receive->letter, &found, receive->place));
	if (err == -EINPROGRESS && receive->is_patient) {
		receive->patience = MOMENT_NS;
		return err;
	}
	return operation_result(task, receive, err);
}

/* A spinning receiver's time between two looks, and from the last to its answer, is all latency. */
static int attempt_receive(struct klo_task *task, struct condition *condition)
{
	struct operation *receive = operation_of(condition);
	struct channel *channel = receive->channel;
	const u64 head = ring_end(&channel->ring.head);

	if (unlikely(!is_usual(task, channel, head) || receive->may_not_wait ||
		     event_has_sleepers(&channel->receivers) || is_closed(channel) ||
		     is_before(head, load_relaxed(&channel->gaps_until))))
		return attempt_thoroughly(task, condition);
	if (!ring_is_published(&channel->ring, position_of(head)))
		return -EAGAIN;
	return take_ready(task, channel, receive->letter, head, receive->place) ?
		       0 :
		       attempt_thoroughly(task, condition);
}

/* Says whether the sender has got well ahead. */
static bool give_head_start(const struct channel *channel, u64 position)
{
	const struct ring *ring = &channel->ring;
	const u64 ahead = ring_add(ring, position, min((u64)HEAD_START, channel->capacity / 2));

	for (u64 until = 0; !ring_is_published(ring, ahead);) {
		const u64 now = monotonic_ns();

		until = until ?: now + HEAD_START_NS;
		if (now > until)
			return ring_is_published(ring, ring_add(ring, position, LEAST_HEAD_START));
	}
	return true;
}

static void keep_pace(struct channel *channel, u64 position)
{
	struct pace *pace = &channel->pace;
	const s64 messages = ring_distance(&channel->ring, load_relaxed(&pace->position), position);

	if (load_relaxed(&pace->is_stream)) {
		const u32 rest = load_relaxed(&pace->rest);

		if (give_head_start(channel, position)) {
			store_relaxed(&pace->rest, rest / 2);
			return;
		}
		store_relaxed(&pace->is_stream, false);
		store_relaxed(&pace->position, position + rest * ONE_POSITION);
		store_relaxed(&pace->rest, min(4 * rest + PACE_MESSAGES, LONGEST_REST));
	} else if (messages >= PACE_MESSAGES) {
		const u64 now = monotonic_ns();

		store_relaxed(&pace->is_stream, now - load_relaxed(&pace->time) <
							(u64)messages * STREAM_NS_PER_MESSAGE);
		store_relaxed(&pace->time, now);
		store_relaxed(&pace->position, position);
	}
}

static noinline int receive_waiting(struct klo_task *task, struct channel *channel,
				    struct letter *letter, void *place, u64 deadline)
{
	struct operation receive = operation_on(channel, WAIT_RECEIVE, attempt_receive, 0);
	ROOT_GUARD(task, channel);
	int err;

	receive.letter = letter;
	receive.place = place;
	receive.is_patient = letter && deadline != DEADLINE_NOW && block_holds_anything(task);
	if (receive.is_patient)
		deadline = DEADLINE_NOW;
	err = operation_wait(task, &channel->receivers, &receive, deadline);
	if (err == -ETIMEDOUT && receive.is_patient)
		return task_fail(
			task, ERROR_IN_LOCK,
			"cannot wait for a message while a lock block holds a variable or a message: receive first, or use `try_recv`");
	return err;
}

static noinline int receive_slowly(struct klo_task *task, struct channel *channel,
				   struct letter *letter, void *place, u64 deadline)
{
	const u64 position = position_of(ring_end(&channel->ring.head));

	channel_look_for_the_dead(task, channel);
	if (unlikely(event_has_sleepers(&channel->half_empty)) &&
	    !is_before(position, load_relaxed(&channel->half_empty_at)))
		event_wake(task, &channel->half_empty, BACKEND_WAKE_ALL);
	store_relaxed(&channel->pace.due, position + QUICK_MESSAGES * ONE_POSITION);
	if (deadline != DEADLINE_NOW && channel->capacity >= STREAM_CAPACITY &&
	    !block_holds_anything(task))
		keep_pace(channel, position);
	if (take_quickly(task, channel, letter, place))
		return 0;
	return receive_waiting(task, channel, letter, place, deadline);
}

static noinline int receive_in_block(struct klo_task *task, struct channel *channel, void *place,
				     u64 deadline)
{
	struct letter *letter;

	if (unlikely(channel->is_rendezvous))
		return block_refuse(task, "receive from a channel of capacity 0");
	letter = letter_prepare(task, channel, NULL);
	if (unlikely(!letter))
		return task_errno(task);
	if (take_quickly(task, channel, letter, place))
		return 0;
	return receive_slowly(task, channel, letter, place, deadline);
}

/* It serves for a word too. */
int channel_receive_bytes(struct klo_task *task, struct channel *channel, void *place, u64 deadline)
{
	if (unlikely(sync_of(task)->block_state))
		return receive_in_block(task, channel, place, deadline);
	if (take_quickly(task, channel, NULL, place))
		return 0;
	return receive_slowly(task, channel, NULL, place, deadline);
}

/* The object comes first, since a plain receive cannot put its message back. */
static noinline int receive_copy(struct klo_task *task, struct channel *channel, u64 *value,
				 u64 deadline)
{
	void *object = NULL;
	ROOT_GUARD(task, channel);
	ROOT_GUARD(task, object);
	int err;

	object = solid_new(task, type_member(object_type(task, channel), 0));
	if (unlikely(!object))
		return task_errno(task);
	err = channel_receive_bytes(task, channel, object, deadline);
	if (unlikely(err))
		object_release(task, object);
	else
		*value = (u64)object;
	return err;
}

int channel_receive(struct klo_task *task, struct channel *channel, u64 *value, u64 deadline)
{
	if (channel->ring.bytes)
		return receive_copy(task, channel, value, deadline);
	return channel_receive_bytes(task, channel, value, deadline);
}

int inbox_peek(struct klo_task *task, struct channel *inbox, u64 *position, u64 *value,
	       struct klo_task_id *owner)
{
	struct found found;
	const int err = find_message(task, inbox, true, &found, owner);

	*position = position_of(found.head);
	*value = found.value;
	return err;
}

void inbox_pass(struct klo_task *task, struct channel *inbox)
{
	struct klo_task_id unused;
	struct found found;

	if (!find_message(task, inbox, false, &found, &unused) &&
	    take(task, inbox, NULL, &found, NULL))
		object_release(task, inbox->is_counted ? (void *)found.value : NULL);
}

/* No block uses a rendezvous, so its head names nobody. */
bool take_back(struct klo_task *task, struct channel *channel, u64 position)
{
	struct found found = { position,
			       .value = slot_value(ring_slot(&channel->ring, position), 0) };

	return take(task, channel, NULL, &found, NULL);
}
