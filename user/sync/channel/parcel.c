// SPDX-License-Identifier: MIT
/*
 * The two lists of messages that are not in the ring. A parcel joins one by a compare-and-swap,
 * and whether it has can be told afterwards, so a recoverer neither loses nor doubles it.
 *
 * Each swap of the stack's top pairs with top_returned(), and each of a taker with parcel_is_full().
 * Each acquire of a link pairs with the swap that set it.
 */
#include "heap/alloc.h"
#include "heap/share.h"
#include "sync/channel/state.h"

struct parcel *parcel_new(struct klo_task *task, u64 room)
{
	struct parcel *parcel = heap_alloc_vital(
		task, sizeof(*parcel) + room, HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_PARCEL, 0));

	if (parcel)
		*parcel = (struct parcel){ .taker = PARCEL_EMPTY, .room = room };
	return parcel;
}

static void parcel_trace(struct visitor *visitor, const struct klo_type *type, void *object,
			 size_t bytes)
{
	const struct parcel *parcel = object;

	(void)type;
	if (bytes < sizeof(*parcel))
		return;
	visit_object(visitor, load_acquire(&parcel->next));
	if (parcel_is_full(parcel) && *(const u8 *)&parcel->is_counted)
		visit_object(visitor, (void *)parcel->value);
}

const struct object_ops parcel_ops = { .trace = parcel_trace };

void parcel_fill(struct parcel *parcel, const struct letter *letter)
{
	parcel->value = letter->value;
	parcel->position = letter->position;
	parcel->attempts = letter->is_send ? 0 : letter->attempts + 1;
	parcel->is_counted = letter->is_counted;
	store_release(&parcel->taker, 0); /* pairs with parcel_trace() */
}

/* A taken parcel under a full one still counts, until it comes to the top. */
u64 count_returned(const struct channel *channel)
{
	const struct parcel *parcel = top_returned(channel);

	while (parcel && !parcel_is_full(parcel))
		parcel = parcel->next;
	return parcel ? parcel->depth : 0;
}

/* It is a full fence, for event_signal(). */
void note_returned(struct channel *channel)
{
	u64 count;

	fetch_add(&channel->changes, 1, SEQ_CST);
	do {
		count = count_returned(channel);
		exchange(&channel->returned_count, count, SEQ_CST);
	} while (count != count_returned(channel));
}

struct parcel *first_returned(struct klo_task *task, struct channel *channel)
{
	struct parcel *top;

	while ((top = top_returned(channel)) && !parcel_is_full(top)) {
		gc_barrier(task, top);
		try_cmpxchg(&channel->returned, &top, top->next, SEQ_CST);
	}
	return top;
}

bool parcel_take(struct klo_task *task, struct channel *channel, struct parcel *parcel)
{
	u64 nobody = 0;

	if (parcel->is_counted)
		gc_barrier(task, (void *)parcel->value);
	if (!try_cmpxchg(&parcel->taker, &nobody, task_id_pack(task->id), SEQ_CST))
		return false;
	first_returned(task, channel);
	note_returned(channel);
	return true;
}

void parcels_return(struct klo_task *task, struct channel *channel, struct parcel *top,
		    struct parcel *bottom)
{
	struct parcel *under;

	do {
		const u64 old_depth = bottom->depth;

		under = first_returned(task, channel);
		gc_barrier(task, under);
		store_relaxed(&bottom->next, under);
		bottom->depth = 1 + (under ? under->depth : 0);
		for (struct parcel *parcel = top; parcel != bottom; parcel = parcel->next)
			parcel->depth += bottom->depth - old_depth;
	} while (!try_cmpxchg(&channel->returned, &under, top, SEQ_CST));
}

/* Only a taken parcel leaves the stack. */
bool parcel_was_returned(const struct channel *channel, const struct parcel *parcel)
{
	u64 taker;

	for (const struct parcel *other = top_returned(channel); other; other = other->next)
		if (other == parcel)
			return true;
	taker = __atomic_load_n(&parcel->taker, SEQ_CST);
	return taker && taker != PARCEL_EMPTY;
}

void parcel_spill(struct klo_task *task, struct channel *channel, struct parcel *parcel)
{
	struct parcel *last = load_acquire(&channel->last_spilled), *next;

	for (;;) {
		struct parcel **link = last ? &last->next : &channel->spilled;

		next = load_acquire(link);
		if (next)
			last = next;
		else if (last == parcel || load_acquire(&parcel->next) ||
			 try_cmpxchg(link, &next, parcel, ACQ_REL))
			break;
	}
	gc_barrier(task, load_relaxed(&channel->last_spilled));
	store_release(&channel->last_spilled, parcel);
}

static struct parcel *search_from(struct parcel *parcel, u64 position)
{
	while (parcel && parcel->position != position)
		parcel = load_acquire(&parcel->next);
	return parcel;
}

struct parcel *find_spilled(const struct channel *channel, u64 position, struct parcel *near)
{
	return search_from(near, position) ?:
					     search_from(load_acquire(&channel->spilled), position);
}

void trim_spilled(struct klo_task *task, struct channel *channel, u64 head)
{
	struct parcel *first, *next;

	while ((first = load_acquire(&channel->spilled)) && is_before(first->position, head) &&
	       (next = load_acquire(&first->next))) {
		gc_barrier(task, first);
		try_cmpxchg(&channel->spilled, &first, next, ACQ_REL);
	}
}

static void drop_list(struct klo_task *task, struct parcel *parcel)
{
	for (; parcel; parcel = parcel->next) {
		if (!parcel_is_full(parcel))
			continue;
		store_relaxed(&parcel->taker, PARCEL_EMPTY);
		gc_barrier(task, (void *)parcel->value);
		object_release(task, (void *)parcel->value);
	}
}

void parcels_drop(struct klo_task *task, struct channel *channel)
{
	if (!channel->is_counted)
		return;
	drop_list(task, channel->returned);
	drop_list(task, channel->spilled);
}
