// SPDX-License-Identifier: MIT
/* Channels and broadcasts. */
#include "api/value.h"
#include "run/waiting/subscription.h"
#include "sync/channel/quick.h"
#include "sync/mail.h"

/* So many words are moved by one atomic instruction. */
#define BATCH 256
/* A call receives at most so many structs one by one, since a pause waits for it. */
#define LONGEST_RECEIVE 4096

static s64 clamp_capacity(size_t capacity)
{
	return (s64)min(capacity, (size_t)INT64_MAX);
}

int klo_channel_new(struct klo_task *task, const struct klo_type *type, size_t capacity,
		    struct klo_value *channel)
{
	return API_MAKE(task, channel,
			type_expect(task, type, KLO_KIND_CHANNEL) ?:
								    value_give_new(task, type,
										   channel_new(task, type, clamp_capacity(capacity)),
										   channel));
}

int64_t klo_capacity(struct klo_task *task, struct klo_value channel)
{
	const int err = api_check(task);
	const struct channel *found = err ? NULL : value_object(task, channel, KLO_KIND_CHANNEL);

	return found ? (s64)channel_capacity(found) : err ?: task_errno(task);
}

static int make_broadcast(struct klo_task *task, const struct klo_type *type, size_t capacity,
			  enum klo_overflow overflow, size_t history, struct klo_value *broadcast)
{
	bool is_lossy = overflow == KLO_READER_MISSES;

	if (!is_lossy && overflow != KLO_SENDER_WAITS)
		return task_fail(task, ERROR_INVALID, "%d is no enum klo_overflow", overflow);
	return type_expect(task, type, KLO_KIND_BROADCAST) ?:
							     value_give_new(task, type,
									    broadcast_new(task, type, clamp_capacity(capacity), is_lossy,
											  clamp_capacity(history)),
									    broadcast);
}

int klo_broadcast_new(struct klo_task *task, const struct klo_type *type, size_t capacity,
		      enum klo_overflow overflow, struct klo_value *broadcast)
{
	return API_MAKE(task, broadcast,
			make_broadcast(task, type, capacity, overflow, 0, broadcast));
}

int klo_lossy_broadcast_new(struct klo_task *task, const struct klo_type *type, size_t capacity,
			    size_t history, struct klo_value *broadcast)
{
	return API_MAKE(
		task, broadcast,
		make_broadcast(task, type, capacity, KLO_READER_MISSES, history, broadcast));
}

/* @type is NULL after an error. */
static int give_subscription(struct klo_task *task, const struct klo_type *type,
			     struct broadcast *broadcast, struct klo_value *value)
{
	if (!type)
		return task_errno(task);
	return value_give_new(task, type, subscription_new(task, type, broadcast), value);
}

static int subscribe(struct klo_task *task, struct klo_value source, struct klo_value *value)
{
	struct broadcast *broadcast = value_object(task, source, KLO_KIND_BROADCAST);

	if (!broadcast)
		return task_errno(task);
	return give_subscription(
		task, type_subscription(task, type_member(object_type(task, broadcast), 0)),
		broadcast, value);
}

int klo_subscribe(struct klo_task *task, struct klo_value broadcast, struct klo_value *subscription)
{
	return API_MAKE(task, subscription, subscribe(task, broadcast, subscription));
}

int klo_departures(struct klo_task *task, struct klo_value *subscription)
{
	return API_MAKE(task, subscription,
			give_subscription(task, departures_type(task), NULL, subscription));
}

int64_t klo_missed(struct klo_task *task, struct klo_value subscription)
{
	const struct subscription *found;
	int err = api_check(task);

	if (err)
		return err;
	found = value_object(task, subscription, KLO_KIND_SUBSCRIPTION);
	return found ? (s64)found->missed : task_errno(task);
}

static inline void *sink_of(struct klo_task *task, struct klo_value channel)
{
	if (klo_kind(channel) == KLO_KIND_BROADCAST)
		return value_object(task, channel, KLO_KIND_BROADCAST);
	return value_object(task, channel, KLO_KIND_CHANNEL);
}

/* If it @is_bytes, @slot is the address of a struct that the channel copies. */
static inline int send_until(struct klo_task *task, struct klo_value channel, u64 slot,
			     bool is_bytes, u64 deadline)
{
	if (is_bytes)
		return channel_send_bytes(task, (struct channel *)channel.bits, (void *)slot,
					  deadline);
	if (klo_kind(channel) == KLO_KIND_CHANNEL)
		return channel_send(task, (struct channel *)channel.bits, slot, deadline);
	return broadcast_send(task, (struct broadcast *)channel.bits, slot, deadline);
}

static noinline int send_waiting(struct klo_task *task, struct klo_value channel, u64 slot,
				 bool is_bytes, u64 timeout_ns)
{
	/* Only a send that has no time-out may be in a block. */
	const u64 deadline = min(api_deadline(timeout_ns), DEADLINE_NEVER - 1);

	return api_wait_failed(
		task, API_INTERRUPTIBLY(task, send_until(task, channel, slot, is_bytes, deadline)),
		timeout_ns);
}

/* Most sends need not wait, so one tries before it reads the clock. A rendezvous waits even then. */
static inline int send_slot(struct klo_task *task, struct klo_value channel, u64 slot,
			    bool is_bytes, u64 timeout_ns)
{
	int err;

	if (timeout_ns == KLO_FOREVER) {
		err = API_INTERRUPTIBLY(task,
					send_until(task, channel, slot, is_bytes, DEADLINE_NEVER));
		return likely(!err) ? 0 : api_wait_failed(task, err, timeout_ns);
	}
	if (klo_kind(channel) == KLO_KIND_CHANNEL &&
	    !channel_capacity((struct channel *)channel.bits))
		return send_waiting(task, channel, slot, is_bytes, timeout_ns);
	err = send_until(task, channel, slot, is_bytes, DEADLINE_NOW);
	if (likely(err != -ETIMEDOUT))
		return err;
	return timeout_ns ? send_waiting(task, channel, slot, is_bytes, timeout_ns) :
			    api_wait_failed(task, err, 0);
}

/*
 * The root's own share goes with the message, so the receiver finds it unique at once. The root is
 * emptied first: it must not point to what the receiver may already have freed.
 */
static int send_held(struct klo_task *task, struct klo_value channel, struct klo_value message,
		     u64 timeout_ns)
{
	struct root *root = value_root(task, message);
	u64 slot = message.bits;
	ROOT_GUARD(task, slot);
	int err;

	gc_barrier(task, (void *)slot);
	store_relaxed(&root->slot, 0);
	err = send_slot(task, channel, slot, false, timeout_ns);
	if (err)
		store_release(&root->slot, slot); /* pairs with the collector's load */
	else
		root_take(task, root);
	return err;
}

static noinline int send_any(struct klo_task *task, struct klo_value channel,
			     const struct klo_type *type, struct klo_value message, u64 timeout_ns)
{
	OPERAND(task, operand);
	int err = operand_read(&operand, type, message);

	if (err)
		return err;
	if (!operand.made && value_form(message) == KLO__HELD)
		return send_held(task, channel, message, timeout_ns);
	if (!operand.made && kind_is_counted(type->kind)) {
		operand.made = (void *)operand.slot;
		object_retain(operand.made);
	}
	err = send_slot(task, channel, operand.slot, false, timeout_ns);
	if (err)
		return err;
	operand_take(&operand);
	return value_form(message) == KLO__HELD ? value_drop(task, message) : 0;
}

/* Of a good value: does it copy plain structs of @size bytes? */
static inline bool copies_plain(struct klo_value channel, size_t size)
{
	const struct channel *raw = (const struct channel *)channel.bits;

	return klo_kind(channel) == KLO_KIND_CHANNEL && raw->is_plain && raw->ring.bytes == size;
}

static inline int send_message(struct klo_task *task, struct klo_value channel,
			       struct klo_value message, u64 timeout_ns)
{
	const void *sink = sink_of(task, channel);
	const struct klo_type *type;

	if (unlikely(!sink))
		return task_errno(task);
	type = type_member(object_type(task, sink), 0);
	if (message.ticket == type->kind && klo__is_word(message.ticket))
		return send_slot(task, channel, message.bits, false, timeout_ns);
	if (value_is_c_struct(message) && message.bits &&
	    copies_plain(channel, value_detail(message)))
		return send_slot(task, channel, message.bits, true, timeout_ns);
	return send_any(task, channel, type, message, timeout_ns);
}

/* Is this a channel, whose words or bytes the task may move while it stays parked? */
static inline bool may_be_quick(struct klo_task *task, struct klo_value channel)
{
	return likely(task && klo__thread.outside_block == task && !sync_of(task)->announced &&
		      klo__is_good(channel, KLO_KIND_CHANNEL));
}

/* The kind of such a channel's messages, if they are words. */
static inline u8 quick_kind(struct klo_task *task, struct klo_value channel)
{
	return may_be_quick(task, channel) ? ((const struct channel *)channel.bits)->word_kind :
					     NO_WORD_KIND;
}

static noinline int send_call(struct klo_task *task, struct klo_value channel,
			      struct klo_value message, u64 timeout_ns)
{
	return API_WAIT(task, send_message(task, channel, message, timeout_ns));
}

/* klo_send() of anything but a word. */
static noinline int send_other(struct klo_task *task, struct klo_value channel,
			       struct klo_value message, u64 timeout_ns)
{
	struct channel *raw = (struct channel *)channel.bits;
	enum quick result = QUICK_REFUSED;

	if (value_is_c_struct(message) && message.bits && may_be_quick(task, channel) &&
	    copies_plain(channel, value_detail(message)))
		result = send_quickly(task, raw, message.bits, value_detail(message));
	if (result == QUICK_REFUSED)
		return send_call(task, channel, message, timeout_ns);
	return result == QUICK_WAKE ? channel_wake(task, raw, true) : 0;
}

int klo_send(struct klo_task *task, struct klo_value channel, struct klo_value message,
	     uint64_t timeout_ns)
{
	const u8 kind = quick_kind(task, channel);
	enum quick result = QUICK_REFUSED;

	if (likely(kind != NO_WORD_KIND && message.ticket == kind))
		result = send_quickly(task, (struct channel *)channel.bits, message.bits, 0);
	if (unlikely(result == QUICK_REFUSED))
		return send_other(task, channel, message, timeout_ns);
	return result == QUICK_WAKE ? channel_wake(task, (struct channel *)channel.bits, true) : 0;
}

/* Of a time-out that began at the first call with @deadline, which starts as 0. */
static u64 time_left(u64 timeout_ns, u64 *deadline)
{
	if (!timeout_ns || timeout_ns == KLO_FOREVER)
		return timeout_ns;
	*deadline = *deadline ?: deadline_after(timeout_ns);
	return *deadline - min(monotonic_ns(), *deadline - 1);
}

static size_t send_words(struct klo_task *task, struct klo_value channel,
			 const struct klo_value *messages, size_t count)
{
	const u8 kind = quick_kind(task, channel);
	u64 words[BATCH];
	size_t ready = 0;

	if (kind == NO_WORD_KIND)
		return 0;
	for (; ready < min(count, (size_t)BATCH) && messages[ready].ticket == kind; ready++)
		words[ready] = messages[ready].bits;
	return ready ? channel_send_many(task, (struct channel *)channel.bits, words, ready) : 0;
}

int64_t klo_send_many(struct klo_task *task, struct klo_value channel,
		      const struct klo_value *messages, size_t count, uint64_t timeout_ns)
{
	int err = api_check(task) ?: api_need_list(task, messages, count, "the list of messages");
	u64 deadline = 0;
	size_t sent = 0;

	while (!err && sent < count) {
		const size_t words = send_words(task, channel, messages + sent, count - sent);

		if (!words)
			err = send_call(task, channel, messages[sent],
					time_left(timeout_ns, &deadline));
		sent += words ?: !err;
	}
	return sent ? (s64)sent : err;
}

/* Fails unless @endpoint, an object or NULL after an error, carries plain structs of @size bytes. */
static int expect_plain(struct klo_task *task, const void *endpoint, size_t size)
{
	if (unlikely(!endpoint))
		return task_errno(task);
	return plain_check(task, type_member(object_type(task, endpoint), 0), size);
}

/* Sends at least one, or fails. A block's sends never wait, so there it goes on. */
static s64 send_some_plain(struct klo_task *task, struct klo_value channel, const char *structs,
			   size_t size, size_t count, u64 timeout_ns)
{
	size_t sent = 0;
	int err;

	do
		err = send_message(task, channel, klo_plain(structs + sent * size, size),
				   timeout_ns);
	while (!err && ++sent < count && sync_of(task)->block_state);
	return sent ? (s64)sent : err;
}

int64_t klo_send_plain(struct klo_task *task, struct klo_value channel, const void *structs,
		       size_t size, size_t count, uint64_t timeout_ns)
{
	s64 step = api_check(task)						      ?:
			   api_need_list(task, structs, count, "the list of structs") ?:
			   expect_plain(task, sink_of(task, channel), size);
	u64 deadline = 0;
	size_t sent = 0;

	while (step >= 0 && sent < count) {
		const char *next = (const char *)structs + sent * size;

		step = may_be_quick(task, channel) && copies_plain(channel, size) ?
			       (s64)channel_send_many(task, (struct channel *)channel.bits, next,
						      count - sent) :
			       0;
		if (!step)
			step = API_WAIT(task, send_some_plain(task, channel, next, size,
							      min(count - sent, (size_t)BATCH),
							      time_left(timeout_ns, &deadline)));
		sent += max(step, 0);
	}
	return sent ? (s64)sent : step;
}

/* The channel or the subscription, or NULL after an error. */
static inline void *source_of(struct klo_task *task, struct klo_value source)
{
	if (klo_kind(source) == KLO_KIND_SUBSCRIPTION)
		return value_object(task, source, KLO_KIND_SUBSCRIPTION);
	if (likely(klo_kind(source) != KLO_KIND_BROADCAST))
		return value_object(task, source, KLO_KIND_CHANNEL);
	task_fail(task, ERROR_TYPE_MISMATCH,
		  "a broadcast is received from through what klo_subscribe() gives");
	return NULL;
}

/* *@place gets a slot; or if it @is_bytes, a struct that the channel copies. */
static inline int receive_until(struct klo_task *task, struct klo_value source, void *place,
				bool is_bytes, u64 deadline)
{
	if (is_bytes)
		return channel_receive_bytes(task, (struct channel *)source.bits, place, deadline);
	if (klo_kind(source) == KLO_KIND_CHANNEL)
		return channel_receive(task, (struct channel *)source.bits, place, deadline);
	return subscription_receive(task, (struct subscription *)source.bits, place, deadline);
}

/* Most receives need not wait, so one tries before it reads the clock. */
static inline int receive_into(struct klo_task *task, struct klo_value source, void *place,
			       bool is_bytes, u64 timeout_ns)
{
	int err = timeout_ns == KLO_FOREVER ?
			  -ETIMEDOUT :
			  receive_until(task, source, place, is_bytes, DEADLINE_NOW);

	if (err == -ETIMEDOUT && timeout_ns)
		err = API_INTERRUPTIBLY(task, receive_until(task, source, place, is_bytes,
							    api_deadline(timeout_ns)));
	if (unlikely(err == -EPIPE))
		return task_fail(task, ERROR_CLOSED,
				 "the channel is closed, and has no more messages");
	return err ? api_wait_failed(task, err, timeout_ns) : 0;
}

static inline int receive(struct klo_task *task, struct klo_value source, struct klo_value *message,
			  u64 timeout_ns)
{
	const void *object = source_of(task, source);
	const struct klo_type *type;
	u64 slot = 0;

	if (unlikely(!object))
		return task_errno(task);
	type = type_member(object_type(task, object), 0);
	return value_expect(task, type)					    ?:
		       receive_into(task, source, &slot, false, timeout_ns) ?:
		       value_give(task, type, slot, message);
}

static noinline int receive_call(struct klo_task *task, struct klo_value channel,
				 struct klo_value *message, u64 timeout_ns)
{
	return API_WAIT(task, receive(task, channel, message, timeout_ns));
}

int klo_recv(struct klo_task *task, struct klo_value channel, struct klo_value *message,
	     uint64_t timeout_ns)
{
	const u8 kind = quick_kind(task, channel);
	enum quick result = QUICK_REFUSED;
	u64 word;

	if (likely(kind != NO_WORD_KIND && message))
		result = receive_quickly((struct channel *)channel.bits, &word, 0);
	if (unlikely(result == QUICK_REFUSED))
		return receive_call(task, channel, message, timeout_ns);
	*message = klo_scalar(kind, word);
	return result == QUICK_WAKE ? channel_wake(task, (struct channel *)channel.bits, false) : 0;
}

static size_t receive_words(struct klo_task *task, struct klo_value channel,
			    struct klo_value *messages, size_t most)
{
	const u8 kind = quick_kind(task, channel);
	u64 words[BATCH];
	size_t count;

	if (kind == NO_WORD_KIND)
		return 0;
	count = channel_receive_many(task, (struct channel *)channel.bits, words,
				     min(most, (size_t)BATCH));
	for (size_t i = 0; i < count; i++)
		messages[i] = klo_scalar(kind, words[i]);
	return count;
}

int64_t klo_recv_many(struct klo_task *task, struct klo_value channel, struct klo_value *messages,
		      size_t most, uint64_t timeout_ns)
{
	int err = api_check(task) ?:
				    api_need_list(task, messages, most, "the place for the messages");
	size_t got = 0;

	while (!err && got < most) {
		const size_t words = receive_words(task, channel, messages + got, most - got);

		if (!words)
			err = receive_call(task, channel, &messages[got], got ? 0 : timeout_ns);
		got += words ?: !err;
		if (words && words < BATCH)
			break;
	}
	return got ? (s64)got : err;
}

static int receive_one_plain(struct klo_task *task, struct klo_value source, void *place,
			     size_t size, u64 timeout_ns)
{
	u64 slot = 0;
	int err;

	if (copies_plain(source, size))
		return receive_into(task, source, place, true, timeout_ns);
	err = receive_into(task, source, &slot, false, timeout_ns);
	if (err)
		return err;
	memcpy(place, (void *)slot, size);
	object_release(task, (void *)slot);
	return 0;
}

/* Waits for the first alone. */
static s64 receive_some_plain(struct klo_task *task, struct klo_value source, char *structs,
			      size_t size, size_t most, u64 timeout_ns)
{
	const bool moves_many = !sync_of(task)->block_state && copies_plain(source, size);
	size_t got = 0;
	int err;

	do
		err = receive_one_plain(task, source, structs + got * size, size,
					got ? 0 : timeout_ns);
	while (!err && ++got < most && !moves_many);
	if (moves_many && got && got < most)
		got += channel_receive_many(task, (struct channel *)source.bits, structs + size,
					    most - 1);
	return got ? (s64)got : err;
}

static noinline s64 receive_plain_call(struct klo_task *task, struct klo_value source,
				       void *structs, size_t size, size_t most, u64 timeout_ns)
{
	const int err = api_check(task)								?:
				api_need_list(task, structs, most, "the place for the structs") ?:
				expect_plain(task, source_of(task, source), size);

	if (err || !most)
		return err;
	return API_WAIT(task, receive_some_plain(task, source, structs, size,
						 min(most, (size_t)LONGEST_RECEIVE), timeout_ns));
}

int64_t klo_recv_plain(struct klo_task *task, struct klo_value channel, void *structs, size_t size,
		       size_t most, uint64_t timeout_ns)
{
	struct channel *raw = (struct channel *)channel.bits;
	u64 count = 0;

	if (likely(structs && may_be_quick(task, channel) && copies_plain(channel, size))) {
		const enum quick result =
			most == 1 ? receive_quickly(raw, structs, size) : QUICK_REFUSED;

		if (result != QUICK_REFUSED)
			return 1 + (result == QUICK_WAKE ? channel_wake(task, raw, false) : 0);
		count = channel_receive_many(task, raw, structs, most);
	}
	return count ? (s64)count :
		       receive_plain_call(task, channel, structs, size, most, timeout_ns);
}

int klo_is_closed(struct klo_task *task, struct klo_value channel)
{
	const struct channel *raw;
	const int err = api_check(task);

	if (err)
		return err;
	raw = value_object(task, channel, KLO_KIND_CHANNEL);
	return raw ? channel_is_closed(raw) : task_errno(task);
}

int64_t klo_attempts(struct klo_task *task)
{
	return api_check(task) ?: (s64)mail_attempts(task);
}

static int close_sink(struct klo_task *task, struct klo_value channel)
{
	void *sink = sink_of(task, channel);

	if (!sink)
		return task_errno(task);
	if (klo_kind(channel) == KLO_KIND_CHANNEL)
		return channel_close(task, sink);
	return broadcast_close(task, sink);
}

int klo_close(struct klo_task *task, struct klo_value channel)
{
	return API_CALL(task, close_sink(task, channel));
}
