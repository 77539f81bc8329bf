// SPDX-License-Identifier: MIT
/*
 * Reading a channel for a save. selftests/model/freeze.pml is a model of it.
 *
 * The save names itself as the freezer, which holds back new sends and receives. Those that have
 * begun still end, and so do open blocks. So it reads the messages, and later checks that nothing
 * has changed. Whoever finds that the freezer has died thaws the channel.
 *
 * The save takes a share of each message that it reads, which must not be freed meanwhile. So a task
 * that gets a message out of the channel, or out of a letter, then looks whether the channel is
 * frozen. If so, it leaves one share of that message to the collector.
 */
#include <stdlib.h>

#include "base/vec.h"
#include "sync/channel/state.h"

/* Pairs with pass_freezer(). */
static bool thaw(struct klo_task *task, struct channel *channel, u64 freezer)
{
	if (!try_cmpxchg(&channel->freezer, &freezer, 0, SEQ_CST))
		return false;
	signal_everyone(task, channel);
	return true;
}

void channel_thaw(struct klo_task *task, struct channel *channel)
{
	thaw(task, channel, task_id_pack(task->id));
}

int pass_freezer(struct klo_task *task, struct channel *channel, struct klo_task_id *owner)
{
	const u64 freezer = __atomic_load_n(&channel->freezer, SEQ_CST); /* pairs with thaw() */

	if (likely(!freezer))
		return 0;
	*owner = task_id_unpack(freezer);
	return task_id_dead(task->heap, *owner) && thaw(task, channel, freezer) ? 0 : -EINPROGRESS;
}

struct held {
	u64 position;
	u64 value;
};

struct freezing {
	struct condition condition;
	struct channel *channel;
	struct channel_view *view;
	VEC(struct held) held;
};

static bool is_at_rest(const struct letter_walk *walk)
{
	return walk->is_settled &&
	       (walk->letter.state == LETTER_HELD || walk->letter.state == LETTER_TO_SEND);
}

static int read_letters(struct klo_task *task, struct freezing *freezing)
{
	struct letter_walk walk = { 0 };

	freezing->held.count = 0;
	while (letters_next(task, freezing->channel, &walk)) {
		if (!is_at_rest(&walk)) {
			freezing->condition.owner = task_id_of(&walk.owner->base);
			return -EINPROGRESS;
		}
		if (walk.letter.state == LETTER_HELD)
			vec_push(freezing->view->arena, &freezing->held,
				 (struct held){ walk.letter.position, walk.letter.value });
	}
	freezing->view->held = freezing->held.count;
	return 0;
}

/* Bytes that another task is overwriting come out torn, but then the view is void. */
static void show(const struct klo_task *task, const struct freezing *freezing, u64 value)
{
	const struct channel_view *view = freezing->view;
	const u64 bytes = freezing->channel->ring.bytes;

	if (bytes) {
		u64 *copy = arena_alloc(view->arena, sizeof(struct object_header) + bytes);

		*copy++ =
			HEADER_WORD(type_member(object_type(task, freezing->channel), 0)->id, 0, 1);
		value = (u64)memcpy(copy, (void *)value, bytes);
		fence(ACQUIRE); /* pairs with ring_publish() */
	}
	view->visit(view->data, value);
}

/*
 * Goes from the head to the tail, and shows the messages if it @visits. It stops early if a receive
 * ends meanwhile, which channel_is_unchanged() will tell.
 */
static int walk_queue(struct klo_task *task, struct freezing *freezing, bool visits)
{
	const struct channel_view *view = freezing->view;
	const struct ring *ring = &freezing->channel->ring;
	struct parcel *spilled = NULL;

	for (u64 at = view->marks.head; at != view->marks.tail; at = ring_add(ring, at, 1)) {
		const u64 word = ring_read(ring, at);
		u64 value = slot_value(ring_slot(ring, at), ring->bytes);

		fence(ACQUIRE); /* pairs with ring_publish() */
		if (position_of(word) != at || word == at) {
			spilled = find_spilled(freezing->channel, at, spilled);
			value = spilled ? spilled->value : 0;
		}
		if (position_of(ring_end(&ring->head)) != view->marks.head)
			return 0;
		if (!is_before(at, word) && !spilled) {
			freezing->condition.owner = sender_of(task, ring, at);
			return -EINPROGRESS;
		}
		if (visits && word != (at | SLOT_SKIPPED))
			show(task, freezing, value);
	}
	return 0;
}

static int compare_positions(const void *a, const void *b)
{
	const u64 left = ((const struct held *)a)->position;
	const u64 right = ((const struct held *)b)->position;

	return is_before(right, left) - is_before(left, right);
}

/* It shows nothing until no other task is in the way, and does not poll from there on. */
static int attempt_freeze(struct klo_task *task, struct condition *condition)
{
	struct freezing *freezing = container_of(condition, struct freezing, condition);
	struct channel *channel = freezing->channel;
	struct channel_view *view = freezing->view;
	u64 nobody = 0;
	int err;

	if (load_relaxed(&channel->freezer) != task_id_pack(task->id) &&
	    (pass_freezer(task, channel, &condition->owner) ||
	     !try_cmpxchg(&channel->freezer, &nobody, task_id_pack(task->id), SEQ_CST)))
		return -EINPROGRESS;
	fence(SEQ_CST); /* pairs with release_received() */
	view->marks = read_marks(channel);
	err = read_letters(task, freezing) ?: walk_queue(task, freezing, false);
	if (err)
		return err;
	if (freezing->held.count)
		qsort(freezing->held.items, freezing->held.count, sizeof(struct held),
		      compare_positions);
	vec_for_each(held, &freezing->held)
		show(task, freezing, held->value);
	for (const struct parcel *parcel = top_returned(channel); parcel; parcel = parcel->next)
		if (parcel_is_full(parcel))
			show(task, freezing, parcel->value);
	return walk_queue(task, freezing, true);
}

/* A rendezvous has no queue: until its message is taken, the send has not happened. */
int channel_freeze(struct klo_task *task, struct channel *channel, struct channel_view *view,
		   u64 deadline)
{
	struct freezing freezing = {
		{ attempt_freeze, .channel = channel, .wait = WAIT_RECEIVE, .spin = true },
		.channel = channel,
		.view = view,
	};
	int err = 0;

	view->is_closed = is_closed(channel);
	if (!channel->is_rendezvous)
		err = event_wait(task, &channel->senders, &freezing.condition, deadline);
	view->blocker = freezing.condition.owner;
	return err;
}

/* While the marks hold no block gets a message, so if as many are held, they are the same. */
bool channel_is_unchanged(const struct klo_task *task, const struct channel *channel,
			  const struct channel_view *view)
{
	struct letter_walk walk = { 0 };
	u64 held = 0;

	if (is_closed(channel) != view->is_closed)
		return false;
	if (channel->is_rendezvous)
		return true;
	while (letters_next(task, channel, &walk)) {
		if (!is_at_rest(&walk))
			return false;
		held += walk.letter.state == LETTER_HELD;
	}
	return held == view->held && marks_hold(channel, &view->marks);
}
