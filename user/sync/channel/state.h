/* SPDX-License-Identifier: MIT */
/* Parcels, letters, and what the files of a channel share. Private to user/sync/channel. */
#ifndef KLO_SYNC_CHANNEL_STATE_H
#define KLO_SYNC_CHANNEL_STATE_H

#include "heap/safepoint.h"
#include "sync/channel/quick.h"
#include "sync/inbox.h"
#include "sync/mail.h"
#include "sync/wait.h"

/* A frozen channel is neither empty nor full, so even a call that may not wait gives it so long. */
#define THAW_NS NS_PER_SECOND

/* In parcel.taker, which otherwise holds a packed struct klo_task_id. */
#define PARCEL_EMPTY UINT64_MAX

struct parcel {
	struct parcel *next;
	u64 taker; /* 0 while it holds its message, and a share of that */
	u64 value;
	u64 position;
	u64 depth; /* of a returned one: how many the list had, with it */
	u32 attempts;
	bool is_counted;
	u16 room;
	char bytes[]; /* where @value points, if the ring holds bytes; as does that of its letter */
};

enum letter_state {
	LETTER_DONE,

	LETTER_TAKING,	 /* by its task's move of the head */
	LETTER_RETAKING, /* from the returned parcel in @source */
	LETTER_HELD,
	LETTER_RETURNING,

	LETTER_TO_SEND,
	LETTER_CLAIMING, /* by its task's move of the tail */
	LETTER_SPILLING,
};

/*
 * A letter keeps its channel and its spare parcel after its block, so that the next block, which is
 * likely to be the same, neither counts nor allocates.
 */
struct letter {
	struct channel *channel;
	void *sink;	       /* a share of the channel, or of its outlet */
	struct parcel *spare;  /* so that neither a commit nor a recovery needs memory */
	struct parcel *source; /* the parcel that it is being taken from, if any */
	u64 value;	       /* a share, unless the letter is done */
	u64 position;
	u32 attempts;
	u8 state;
	bool is_counted;
	bool is_send;
	bool wants_room;
	u32 rank; /* of a send, among those that get their positions by one move */
};

struct letters {
	u64 capacity;
	struct letter items[];
};

/* A send, a receive or the like, as event_wait() tries it. */
struct operation {
	struct condition condition;
	struct channel *channel;
	struct letter *letter;
	u64 value;
	void *place; /* for a received word or bytes */
	bool may_not_wait;
	bool is_patient; /* it may not wait for a message, but a moment for another task's work */
	u64 patience;	 /* for what was in the way of the last attempt, even if it may not wait */
};

/* A condition.backlog: messages for a receiver, and room for a sender. */
u64 backlog_of(const struct condition *condition);

static inline struct operation operation_on(struct channel *channel, enum task_wait wait,
					    int (*attempt)(struct klo_task *, struct condition *),
					    u64 value)
{
	return (struct operation){
		{ attempt, .backlog = channel->capacity >= STREAM_CAPACITY ? backlog_of : NULL,
		  .channel = channel, .wait = wait, .spin = true },
		channel,
		.value = value
	};
}

#define operation_of(pointer) container_of(pointer, struct operation, condition)

/* Of a task with no letters, whose move can only be a plain send's. */
static inline struct channel *channel_of_move(const struct ring_move *move)
{
	return container_of(load_relaxed(&move->end), struct channel, ring.tail);
}

static inline struct sync_task *task_named(const struct klo_task *task, u32 mover)
{
	return sync_of(heap_task(task->heap, mover - 1));
}

/* Pairs with channel_freeze(). */
static inline bool is_frozen(const struct channel *channel)
{
	return __atomic_load_n(&channel->freezer, SEQ_CST);
}

/* It is a full fence, if it changes *@word. */
static inline void raise_position(u64 *word, u64 position)
{
	u64 old = load_relaxed(word);

	while (is_before(old, position) && !try_cmpxchg(word, &old, position, SEQ_CST))
		;
}

static inline void signal_senders(struct klo_task *task, struct channel *channel, int count)
{
	/* Pairs with letter_await_room(). */
	const bool differ = __atomic_load_n(&channel->senders_differ, SEQ_CST);

	event_signal(task, &channel->senders, differ ? BACKEND_WAKE_ALL : count);
}

/* object.c */
struct channel *channel_make(struct klo_task *task, const struct klo_type *channel_type,
			     s64 capacity, bool may_copy);
void signal_everyone(struct klo_task *task, struct channel *channel);

/* event_wait(), for an operation whose attempt ends with operation_result(). */
int operation_wait(struct klo_task *task, struct event *event, struct operation *operation,
		   u64 deadline);
int operation_result(struct klo_task *task, struct operation *operation, int result);

/* send.c */
int poll_room(struct klo_task *task, struct channel *channel, struct klo_task_id *owner);

/*
 * Queues @first, the oldest send that @owner has left, and those after it for the same channel.
 * @owner is the task or a dead one. It goes on from wherever it was cut short, and returns the letter
 * after the last.
 */
struct letter *letters_deliver(struct klo_task *task, struct sync_task *owner,
			       struct letter *first);

/* After its block has been unlocked. Returns as event_wait() does. */
int letter_await_room(struct klo_task *task, const struct letter *letter, u64 deadline);

/* Skips the positions that a dead task's plain send had got and not filled. */
void skip_unfilled(struct klo_task *task, struct sync_task *dead);

/* The task that has yet to fill @position, if it can be found. */
struct klo_task_id sender_of(const struct klo_task *task, const struct ring *ring, u64 position);

/* receive.c */
int poll_message(struct klo_task *task, struct channel *channel, struct klo_task_id *owner);

/* Moves the head past skipped slots. */
void pass_skipped(struct klo_task *task, struct channel *channel);

/* For the sender of a rendezvous. Fails if a receiver has taken the message. */
bool take_back(struct klo_task *task, struct channel *channel, u64 position);

/* parcel.c */
struct parcel *parcel_new(struct klo_task *task, u64 room);
void parcel_fill(struct parcel *parcel, const struct letter *letter);

static inline bool parcel_is_full(const struct parcel *parcel)
{
	return !__atomic_load_n(&parcel->taker, SEQ_CST); /* pairs with its taker's store */
}

/* The oldest returned parcel that is full, or NULL. It unlinks those before. */
struct parcel *first_returned(struct klo_task *task, struct channel *channel);
u64 count_returned(const struct channel *channel);

/* Returns false if another receiver was first. */
bool parcel_take(struct klo_task *task, struct channel *channel, struct parcel *parcel);

/* Puts a chain on the stack, at one stroke. Its depths count from 1, in @bottom. */
void parcels_return(struct klo_task *task, struct channel *channel, struct parcel *top,
		    struct parcel *bottom);
bool parcel_was_returned(const struct channel *channel, const struct parcel *parcel);
void note_returned(struct channel *channel);

/* Doing this twice does nothing more. */
void parcel_spill(struct klo_task *task, struct channel *channel, struct parcel *parcel);

/* The spilled parcel that has @position, or NULL. It is likely to be soon after @near, if any. */
struct parcel *find_spilled(const struct channel *channel, u64 position, struct parcel *near);

/* Unlinks those at the front whose position is before @head. */
void trim_spilled(struct klo_task *task, struct channel *channel, u64 head);

/* Releases the messages of a channel that is being freed. */
void parcels_drop(struct klo_task *task, struct channel *channel);

/* mail.c */
struct letter *letter_prepare_slow(struct klo_task *task, struct channel *channel, void *message);

/*
 * The letter for the open block's next receive or send, which letter_open() then makes count. It
 * may collect, with @message as a root, and gives NULL after an error.
 */
static inline struct letter *letter_prepare(struct klo_task *task, struct channel *channel,
					    void *message)
{
	struct sync_task *self = sync_of(task);
	struct mail *mail = &self->mail;
	struct letter *letter;

	if (unlikely(mail->count >= mail->prepared || self->undo_top == self->undo_end))
		return letter_prepare_slow(task, channel, message);
	letter = &mail->letters->items[mail->count];
	if (unlikely(letter->channel != channel || !letter->spare))
		return letter_prepare_slow(task, channel, message);
	return letter;
}

/* The block's first letter logs a store to mail.commits, so that the commit's one store covers it. */
static inline void letter_open(struct klo_task *task, struct letter *letter, u8 state, u64 value)
{
	struct sync_task *self = sync_of(task);
	struct mail *mail = &self->mail;

	if (!mail->commits) {
		undo_push(task, UNDO_WORD, NULL, &mail->commits, false);
		mail->commits = true;
		self->block_state |= BLOCK_SLOW;
	}
	letter->is_send = state == LETTER_TO_SEND;
	letter->wants_room = false;
	/* These pair with letters_next(). */
	store_release(&letter->value, value);
	store_release(&letter->state, state);
	store_release(&mail->count, mail->count + 1);
}

static inline void letter_set(struct letter *letter, u8 state)
{
	store_release(&letter->state, state); /* pairs with letters_next() */
	barrier();
}

/* Forgets the letters from @count on, which are done. */
static inline void letters_close(struct mail *mail, u64 count)
{
	store_release(&mail->count, count);
	store_release(&mail->version, (mail->version | MAIL_ENDING) + 1);
}

/* Copies a message into the letter if the channel holds bytes. Returns the letter's value. */
static __always_inline u64 letter_keep(struct letter *letter, u64 value, u64 bytes)
{
	if (!bytes)
		return value;
	copy_message(letter->spare->bytes, (void *)value, bytes);
	return (u64)letter->spare->bytes;
}

/* A walk over the letters that all tasks have open for one channel. It starts as zeros. */
struct letter_walk {
	u32 slot;
	u64 index;
	const struct sync_task *owner;
	struct letter letter; /* a copy of its state, value and position */
	bool is_settled;      /* the copy is whole, and its block was open and not ending */
};

bool letters_next(const struct klo_task *task, const struct channel *channel,
		  struct letter_walk *walk);

/* freeze.c: returns 0 if the channel is not frozen, or no longer; otherwise -EINPROGRESS. */
int pass_freezer(struct klo_task *task, struct channel *channel, struct klo_task_id *owner);

/* Two equal readings mean that no message came, went or came back between them. */
static inline struct channel_marks read_marks(const struct channel *channel)
{
	struct channel_marks marks;

	marks.changes = __atomic_load_n(&channel->changes, SEQ_CST);
	marks.head = position_of(ring_end(&channel->ring.head));
	marks.tail = position_of(ring_end(&channel->ring.tail));
	return marks;
}

static inline bool marks_hold(const struct channel *channel, const struct channel_marks *marks)
{
	const struct channel_marks now = read_marks(channel);

	return now.changes == marks->changes && now.head == marks->head && now.tail == marks->tail;
}

#endif
