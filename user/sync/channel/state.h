/* SPDX-License-Identifier: MIT */
/*
 * What a channel is made of. Private to user/sync/channel.
 *
 * The ring has a few more slots than the capacity, for the sends of blocks, which cannot fail.
 * Messages that it cannot hold are in parcels: those that undone blocks have given back, and those
 * whose position is more than a lap ahead of the head. While a block is open, each of its receives
 * and sends is a letter of its task.
 *
 * Nothing here has a lock, so a stopped task holds up only the positions that it has. Parcels and
 * letters are uncounted, and only the collector frees them. So a running task can follow any pointer
 * to one, and no parcel comes back to a list that it has left.
 */
#ifndef KLO_SYNC_CHANNEL_STATE_H
#define KLO_SYNC_CHANNEL_STATE_H

#include "heap/safepoint.h"
#include "sync/channel.h"
#include "sync/channel/ring.h"
#include "sync/inbox.h"
#include "sync/mail.h"
#include "sync/wait.h"

/* A frozen channel is neither empty nor full, so even a call that may not wait gives it so long. */
#define THAW_NS NS_PER_SECOND

/* From this capacity on, a sender and a receiver that are both busy keep their distance. */
#define STREAM_CAPACITY 256

/* Compilers emit PREFETCHW only for a named CPU, though every x86-64 one takes it. */
#ifdef __x86_64__
#define prefetch_to_write(address) __asm__ volatile("prefetchw (%0)" : : "r"(address))
#else
#define prefetch_to_write(address) __builtin_prefetch((const void *)(address), 1)
#endif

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
};

/* How fast a channel's receivers have been going. Only hints. */
struct pace {
	u64 due;      /* the position at which a receiver next takes the slow path */
	u64 position; /* from which the rate is measured, */
	u64 time;     /* and since when */
	u32 rest;     /* messages, after the next head start that fails */
	bool is_stream;
};

struct channel {
	struct event receivers;
	struct event senders;
	u8 message_kind;
	bool closed;
	bool is_counted;
	bool is_rendezvous;
	bool is_used_in_blocks;
	bool senders_differ; /* they may wait for different things, so one wake-up will not do */
	u64 capacity;	     /* 1 for a rendezvous */
	struct parcel *returned;  /* a stack, which is received before the ring */
	u64 freezer;		  /* a packed struct klo_task_id, or 0 */
	struct broadcast *outlet; /* of an inbox */
	u64 abandoned_until;	  /* of an inbox: a position */
	struct ring ring;
	struct pace pace; /* in the head's line */
	char after_head[CACHE_LINE_MAX];

	/* An empty slot below this position does not mean that the channel is empty. */
	u64 gaps_until;
	/* A queue, nearly in order of position. It never loses its last parcel. */
	struct parcel *spilled;
	struct parcel *last_spilled; /* a hint */
	u64 changes;		     /* goes up after each change to @returned */
	u64 returned_count;	     /* for statistics */
	char storage[];
};

static_assert(offsetof(struct channel, message_kind) ==
		      offsetof(struct channel_front, message_kind),
	      "they begin alike");
static_assert(sizeof(struct channel) <= CHANNEL_FIXED_BYTES, "statistics copy all of it");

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
	bool may_not_wait;
	bool is_patient; /* it may not wait for a message, but a moment for another task's work */
	u64 patience;	 /* for what was in the way of the last attempt, even if it may not wait */
};

static inline struct operation operation_on(struct channel *channel, enum task_wait wait,
					    int (*attempt)(struct klo_task *, struct condition *),
					    u64 value)
{
	return (struct operation){ { attempt, .channel = channel, .wait = wait, .spin = true },
				   channel,
				   .value = value };
}

#define operation_of(pointer) container_of(pointer, struct operation, condition)

static inline struct sync_task *task_named(const struct klo_task *task, u32 mover)
{
	return sync_of(heap_task(task->heap, mover - 1));
}

/* Pairs with channel_close(). */
static inline bool is_closed(const struct channel *channel)
{
	return __atomic_load_n(&channel->closed, SEQ_CST);
}

/* Pairs with channel_freeze(). */
static inline bool is_frozen(const struct channel *channel)
{
	return __atomic_load_n(&channel->freezer, SEQ_CST);
}

/* Pairs with parcels_return(). */
static inline struct parcel *top_returned(const struct channel *channel)
{
	return __atomic_load_n(&channel->returned, SEQ_CST);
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
void signal_everyone(struct klo_task *task, struct channel *channel);

/* event_wait(), for an operation whose attempt ends with operation_result(). */
int operation_wait(struct klo_task *task, struct event *event, struct operation *operation,
		   u64 deadline);
int operation_result(struct klo_task *task, struct operation *operation, int result);

/* send.c */
int poll_room(struct klo_task *task, struct channel *channel, struct klo_task_id *owner);

/* Queues a letter of @owner, the task or a dead one. It goes on from wherever it was cut short. */
void letter_deliver(struct klo_task *task, struct sync_task *owner, struct letter *letter);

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
struct parcel *parcel_new(struct klo_task *task);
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
