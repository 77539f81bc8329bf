// SPDX-License-Identifier: MIT
/*
 * The receives and sends of a task's open block. selftests/model/mail.pml is a model of them.
 *
 * A receive takes its message at once, and a send only keeps it. After the commit the sends are
 * delivered, and after an undo the receives are returned. Each of those steps marks its letter as it
 * goes, and can tell whether its one compare-and-swap was made. So a recoverer runs the same code
 * for a dead task, and so does a third task if the recoverer dies.
 */
#include <string.h>

#include "heap/alloc.h"
#include "heap/share.h"
#include "sync/block.h"
#include "sync/channel/state.h"

#define FIRST_LETTERS 4
/* A task keeps so many from one block to the next. */
#define KEPT_LETTERS 4096
/* Messages of one channel come back at one stroke, unless so many other letters lie between. */
#define LONGEST_GAP 16

static void letters_trace(struct visitor *visitor, const struct klo_type *type, void *object,
			  size_t bytes)
{
	const struct letters *letters = object;
	const u64 count =
		min(letters->capacity, (bytes - sizeof(*letters)) / sizeof(struct letter));

	(void)type;
	for (const struct letter *letter = letters->items; letter < letters->items + count;
	     letter++) {
		visit_object(visitor, load_relaxed(&letter->sink));
		visit_object(visitor, load_relaxed(&letter->spare));
		visit_object(visitor, load_relaxed(&letter->source));
		/* Pairs with letter_open(). */
		if (load_acquire(&letter->state) != LETTER_DONE && *(const u8 *)&letter->is_counted)
			visit_object(visitor, (void *)load_relaxed(&letter->value));
	}
}

const struct object_ops letters_ops = { .trace = letters_trace };

void mail_trace(struct visitor *visitor, const struct sync_task *owner)
{
	visit_object(visitor, load_relaxed(&owner->mail.letters));
	/* Pairs with ring_move(). */
	if (!load_relaxed(&owner->mail.count) && load_acquire(&owner->move.ticket) & MOVE_STATE)
		visit_object(visitor, channel_of_move(&owner->move));
}

/* The old letters stay as they are, for a marker or a receiver that is reading them. */
static int grow_letters(struct klo_task *task)
{
	struct mail *mail = &sync_of(task)->mail;
	const u64 old = mail->letters ? mail->letters->capacity : 0;
	const u64 capacity = old ? 2 * old : FIRST_LETTERS;
	const size_t bytes = sizeof(struct letters) + capacity * sizeof(struct letter);
	struct letters *letters =
		heap_alloc_vital(task, bytes, HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_LETTERS, 0));

	if (!letters)
		return task_errno(task);
	memset(letters, 0, bytes);
	if (old)
		memcpy(letters->items, mail->letters->items, old * sizeof(struct letter));
	letters->capacity = capacity;
	store_release(&mail->letters, letters); /* pairs with letters_next() */
	return 0;
}

static void *sink_of(struct channel *channel)
{
	return channel->outlet ?: (void *)channel;
}

static void address(struct klo_task *task, struct letter *letter, struct channel *channel)
{
	void *old = letter->sink, *sink = channel ? sink_of(channel) : NULL;

	object_retain(sink);
	gc_barrier(task, old);
	/* These pair with letters_trace() and letters_next(). */
	store_release(&letter->sink, sink);
	store_release(&letter->channel, channel);
	letter->is_counted = channel && channel->is_counted;
	object_release(task, old);
}

struct letter *letter_prepare_slow(struct klo_task *task, struct channel *channel, void *message)
{
	struct mail *mail = &sync_of(task)->mail;
	void *sink = sink_of(channel);
	ROOT_GUARD(task, sink);
	ROOT_GUARD(task, message);
	struct letter *letter;

	if (undo_reserve(task, 1) ||
	    ((!mail->letters || mail->count == mail->letters->capacity) && grow_letters(task)))
		return NULL;
	letter = &mail->letters->items[mail->count];
	mail->prepared = max(mail->prepared, mail->count + 1);
	if (letter->channel != channel)
		address(task, letter, channel);
	if (!load_relaxed(&channel->is_used_in_blocks))
		store_relaxed(&channel->is_used_in_blocks, true);
	if (letter->spare && letter->spare->room < channel->ring.bytes) {
		gc_barrier(task, letter->spare);
		store_relaxed(&letter->spare, NULL);
	}
	if (!letter->spare)
		store_release(
			&letter->spare,
			parcel_new(task, channel->ring.bytes)); /* pairs with letters_trace() */
	return letter->spare ? letter : NULL;
}

void mail_forget(struct klo_task *task)
{
	struct mail *mail = &sync_of(task)->mail;

	mail->awaited = 0;
	barrier();
	while (mail->prepared)
		address(task, &mail->letters->items[--mail->prepared], NULL);
	if (mail->letters && mail->letters->capacity > KEPT_LETTERS)
		store_relaxed(&mail->letters, NULL);
}

static void shrink_letters(struct klo_task *task)
{
	if (unlikely(sync_of(task)->mail.prepared > KEPT_LETTERS))
		mail_forget(task);
}

/* The ticket and the version go on counting, since another task may still have an old reading. */
static void reset(struct mail *mail)
{
	letters_close(mail, 0);
	barrier();
	mail->commits = false;
	mail->prepared = 0;
	mail->awaited = 0;
	store_release(&mail->letters, NULL); /* pairs with letters_next() */
}

void mail_exit(struct klo_task *task)
{
	mail_forget(task);
	reset(&sync_of(task)->mail);
}

static void deliver_all(struct klo_task *task, struct sync_task *owner)
{
	struct letter *letter = owner->mail.letters->items;

	while (letter < owner->mail.letters->items + owner->mail.count)
		letter = letter->state >= LETTER_TO_SEND ? letters_deliver(task, owner, letter) :
							   letter + 1;
}

void mail_deliver(struct klo_task *task)
{
	deliver_all(task, sync_of(task));
}

/* A save that has seen the letter may be about to take a share of its message: see freeze.c. */
static void release_received(struct klo_task *task, const struct letter *letter, bool *has_fenced)
{
	if (!*has_fenced)
		fence(SEQ_CST);
	*has_fenced = true;
	if (likely(!is_frozen(letter->channel)))
		object_release(task, (void *)letter->value);
}

void mail_end(struct klo_task *task)
{
	struct mail *mail = &sync_of(task)->mail;
	struct letter *letter = mail->letters->items;
	bool has_fenced = false;

	for (u64 i = 0; i < mail->count; i++, letter++) {
		if (letter->is_send) {
			event_signal(task, &letter->channel->receivers, 1);
			mail->awaited = letter->wants_room ? i + 1 : mail->awaited;
		} else if (letter->is_counted) {
			gc_barrier(task, (void *)letter->value);
			letter_set(letter, LETTER_DONE);
			release_received(task, letter, &has_fenced);
		} else {
			letter_set(letter, LETTER_DONE);
		}
	}
	letters_close(mail, 0);
	barrier();
	mail->commits = false;
	if (likely(!mail->awaited))
		shrink_letters(task);
}

/* The newest letter for a channel is the last to get room, so those before it need no wait. */
int mail_await_room(struct klo_task *task, u64 deadline)
{
	struct mail *mail = &sync_of(task)->mail;
	const struct channel *last = NULL;
	int err = 0;

	/* No broadcast's message may wait for room in something else. */
	for (u64 i = mail->awaited; i--;) {
		const struct letter *letter = &mail->letters->items[i];

		if (letter->wants_room && letter->channel->outlet)
			broadcast_flush(task, letter->channel->outlet, letter->position);
	}
	for (u64 i = mail->awaited; i-- && !err;) {
		const struct letter *letter = &mail->letters->items[i];

		if (!letter->wants_room || letter->channel == last)
			continue;
		last = letter->channel;
		err = letter_await_room(task, letter, deadline);
	}
	mail->awaited = 0;
	shrink_letters(task);
	return err;
}

/* The next older receive from the same channel, down to @floor, if it is near. */
static struct letter *older_receive(struct letter *letter, const struct letter *floor)
{
	for (struct letter *older = letter; older > floor && letter - older < LONGEST_GAP;) {
		older--;
		if (older->channel == letter->channel && !older->is_send)
			return older;
	}
	return NULL;
}

static void hand_over(struct klo_task *task, struct letter *letter)
{
	if (letter->is_counted)
		gc_barrier(task, (void *)letter->value);
	gc_barrier(task, letter->spare);
	letter_set(letter, LETTER_DONE);
	store_relaxed(&letter->spare, NULL);
}

/* Returns @newest and the receives near it, with the oldest on top. @newest is done last. */
static void return_run(struct klo_task *task, struct letter *newest, const struct letter *floor)
{
	struct channel *channel = newest->channel;

	if (newest->state == LETTER_HELD || !parcel_was_returned(channel, newest->spare)) {
		struct parcel *top = NULL;

		letter_set(newest, LETTER_RETURNING);
		for (struct letter *letter = newest; letter;
		     letter = older_receive(letter, floor)) {
			store_relaxed(&letter->spare->next, top);
			letter->spare->depth = top ? top->depth + 1 : 1;
			top = letter->spare;
			parcel_fill(top, letter);
		}
		parcels_return(task, channel, top, newest->spare);
	}
	note_returned(channel);
	event_signal(task, &channel->receivers, BACKEND_WAKE_ALL);
	for (struct letter *letter = newest; (letter = older_receive(letter, floor));)
		hand_over(task, letter);
	hand_over(task, newest);
}

/* A dead task's sends are left to the collector. */
static void undo_from(struct klo_task *task, struct sync_task *owner, u64 count)
{
	struct mail *mail = &owner->mail;
	struct letter *const floor = mail->letters->items + count;

	for (struct letter *letter = mail->letters->items + mail->count; letter-- > floor;) {
		if (letter->state == LETTER_TO_SEND) {
			void *message = letter->is_counted ? (void *)letter->value : NULL;

			gc_barrier(task, message);
			letter_set(letter, LETTER_DONE);
			object_release(task, owner == sync_of(task) ? message : NULL);
		} else if (letter->state != LETTER_DONE) {
			return_run(task, letter, floor);
		}
	}
	letters_close(mail, count);
}

void mail_undo(struct klo_task *task, u64 count)
{
	struct mail *mail = &sync_of(task)->mail;

	if (mail->count > count) {
		mail->floor = count;
		mail_begin_ending(mail);
		undo_from(task, sync_of(task), count);
		barrier();
		mail->floor = 0;
	}
	if (count)
		return;
	barrier();
	mail->commits = false;
	shrink_letters(task);
}

/* Decides whether the dead task got the message that it was taking. */
static void settle_take(struct sync_task *dead, struct letter *letter)
{
	bool has_won;

	if (letter->state == LETTER_RETAKING) {
		/* Pairs with parcel_take(). */
		has_won = load_acquire(&letter->source->taker) == task_id_pack(dead->base.id);
	} else if (letter->state == LETTER_TAKING) {
		has_won = move_won(&dead->move);
		if (has_won && letter->source) /* pairs with parcel_is_full() */
			store_release(&letter->source->taker, PARCEL_EMPTY);
	} else {
		return;
	}
	letter_set(letter, has_won ? LETTER_HELD : LETTER_DONE);
}

static void recover_letters(struct klo_task *task, struct sync_task *dead)
{
	struct mail *mail = &dead->mail;

	mail_begin_ending(mail);
	if (mail->commits)
		deliver_all(task, dead);
	else
		settle_take(dead, &mail->letters->items[mail->count - 1]);
	move_end(&dead->move);
	fence(SEQ_CST); /* for event_signal() */
	for (u64 i = 0; i < mail->count; i++)
		signal_everyone(task, mail->letters->items[i].channel);
	if (mail->commits)
		return;
	/* The task may have died undoing an inner block, whose runs must be the same again. */
	if (mail->floor)
		undo_from(task, dead, min(mail->floor, mail->count));
	undo_from(task, dead, 0);
}

void mail_recover(struct klo_task *task, struct sync_task *dead)
{
	if (dead->mail.count)
		recover_letters(task, dead);
	else
		skip_unfilled(task, dead);
	for (u64 i = max(dead->mail.count, dead->mail.awaited); i--;) {
		struct broadcast *outlet = dead->mail.letters->items[i].channel->outlet;

		if (outlet)
			broadcast_abandon(task, outlet);
	}
	dead->mail.floor = 0;
	reset(&dead->mail);
}

u64 mail_attempts(const struct klo_task *task)
{
	const struct mail *mail = &sync_of(task)->mail;

	for (u64 i = mail->count; i--;)
		if (!mail->letters->items[i].is_send)
			return mail->letters->items[i].attempts;
	return 0;
}

/* The acquires pair with the owner's stores. Only the end of a letter changes the version. */
bool letters_next(const struct klo_task *task, const struct channel *channel,
		  struct letter_walk *walk)
{
	for (; walk->slot < heap_slot_limit(task->heap); walk->slot++, walk->index = 0) {
		const struct sync_task *owner = sync_of(heap_task(task->heap, walk->slot));
		const u64 version = load_acquire(&owner->mail.version);
		const u64 count = load_acquire(&owner->mail.count);
		const struct letters *letters = count ? load_acquire(&owner->mail.letters) : NULL;

		while (letters && walk->index < min(count, letters->capacity)) {
			const struct letter *letter = &letters->items[walk->index++];

			walk->letter.state = load_acquire(&letter->state);
			if (walk->letter.state == LETTER_DONE ||
			    load_acquire(&letter->channel) != channel)
				continue;
			walk->letter.value = load_acquire(&letter->value);
			walk->letter.position = load_acquire(&letter->position);
			walk->owner = owner;
			walk->is_settled = !(version & MAIL_ENDING) &&
					   load_acquire(&owner->mail.version) == version;
			return true;
		}
	}
	return false;
}
