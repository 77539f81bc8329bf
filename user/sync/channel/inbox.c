// SPDX-License-Identifier: MIT
/* A channel as a broadcast's inbox. Subscribers share each message, so it copies none. */
#include "sync/channel/state.h"

/* A block that sends more than this, with the spare slots, needs parcels. */
#define LARGEST_INBOX 64

struct channel *inbox_new(struct klo_task *task, const struct klo_type *message_type, s64 capacity,
			  struct broadcast *outlet)
{
	const struct klo_type *type = type_channel(task, message_type);
	struct channel *inbox =
		type ? channel_make(task, type, min(capacity, LARGEST_INBOX), false) : NULL;

	if (inbox)
		inbox->outlet = outlet;
	return inbox;
}

static u64 head_of(const struct channel *inbox)
{
	return position_of(ring_end(&inbox->ring.head));
}

bool inbox_is_empty(const struct channel *inbox)
{
	return head_of(inbox) == position_of(ring_end(&inbox->ring.tail));
}

bool inbox_has_passed(const struct channel *inbox, u64 position)
{
	return is_before(position, head_of(inbox));
}

void inbox_abandon(struct channel *inbox)
{
	raise_position(&inbox->abandoned_until, position_of(ring_end(&inbox->ring.tail)));
}

/* The first test keeps readers off the head's line, which every commit writes. */
bool inbox_is_abandoned(const struct channel *inbox)
{
	/* Pairs with inbox_abandon(). */
	const u64 until = __atomic_load_n(&inbox->abandoned_until, SEQ_CST);

	return unlikely(until) && is_before(head_of(inbox), until);
}

void inbox_expect_empty(const struct channel *inbox, struct channel_view *view)
{
	view->marks = read_marks(inbox);
	view->marks.tail = view->marks.head;
	view->held = 0;
}
