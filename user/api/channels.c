// SPDX-License-Identifier: MIT
/* Channels and broadcasts. */
#include "api/value.h"
#include "run/waiting/subscription.h"
#include "sync/channel/quick.h"
#include "sync/mail.h"

/* So many words are moved by one atomic instruction. */
#define BATCH 256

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

static inline int send_until(struct klo_task *task, struct klo_value channel, u64 slot,
			     u64 deadline)
{
	if (klo_kind(channel) == KLO_KIND_CHANNEL)
		return channel_send(task, (struct channel *)channel.bits, slot, deadline);
	return broadcast_send(task, (struct broadcast *)channel.bits, slot, deadline);
}

static noinline int send_waiting(struct klo_task *task, struct klo_value channel, u64 slot,
				 u64 timeout_ns)
{
	/* Only a send that has no time-out may be in a block. */
	const u64 deadline = min(api_deadline(timeout_ns), DEADLINE_NEVER - 1);

	return api_wait_failed(task,
			       API_INTERRUPTIBLY(task, send_until(task, channel, slot, deadline)),
			       timeout_ns);
}

/* Most sends need not wait, so one tries before it reads the clock. A rendezvous waits even then. */
static inline int send_slot(struct klo_task *task, struct klo_value channel, u64 slot,
			    u64 timeout_ns)
{
	int err;

	if (timeout_ns == KLO_FOREVER) {
		err = API_INTERRUPTIBLY(task, send_until(task, channel, slot, DEADLINE_NEVER));
		return likely(!err) ? 0 : api_wait_failed(task, err, timeout_ns);
	}
	if (klo_kind(channel) == KLO_KIND_CHANNEL &&
	    !channel_capacity((struct channel *)channel.bits))
		return send_waiting(task, channel, slot, timeout_ns);
	err = send_until(task, channel, slot, DEADLINE_NOW);
	if (likely(err != -ETIMEDOUT))
		return err;
	return timeout_ns ? send_waiting(task, channel, slot, timeout_ns) :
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
	err = send_slot(task, channel, slot, timeout_ns);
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
	err = send_slot(task, channel, operand.slot, timeout_ns);
	if (err)
		return err;
	operand_take(&operand);
	return value_form(message) == KLO__HELD ? value_drop(task, message) : 0;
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
		return send_slot(task, channel, message.bits, timeout_ns);
	return send_any(task, channel, type, message, timeout_ns);
}

/* The kind of a channel's messages, if they are words and the task may move them while parked. */
static inline u8 quick_kind(struct klo_task *task, struct klo_value channel)
{
	if (unlikely(!task || klo__thread.outside_block != task || sync_of(task)->announced ||
		     !klo__is_good(channel, KLO_KIND_CHANNEL)))
		return NO_WORD_KIND;
	return ((const struct channel *)channel.bits)->word_kind;
}

static noinline int send_call(struct klo_task *task, struct klo_value channel,
			      struct klo_value message, u64 timeout_ns)
{
	return API_WAIT(task, send_message(task, channel, message, timeout_ns));
}

int klo_send(struct klo_task *task, struct klo_value channel, struct klo_value message,
	     uint64_t timeout_ns)
{
	const u8 kind = quick_kind(task, channel);
	enum quick result = QUICK_REFUSED;

	if (likely(kind != NO_WORD_KIND && message.ticket == kind))
		result = send_quickly(task, (struct channel *)channel.bits, message.bits);
	if (unlikely(result == QUICK_REFUSED))
		return send_call(task, channel, message, timeout_ns);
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

static inline int receive_until(struct klo_task *task, struct channel *channel,
				struct subscription *subscription, u64 *slot, u64 deadline)
{
	if (!subscription)
		return channel_receive(task, channel, slot, deadline);
	return subscription_receive(task, subscription, slot, deadline);
}

static inline int receive(struct klo_task *task, struct klo_value source, struct klo_value *message,
			  u64 timeout_ns)
{
	struct subscription *subscription = NULL;
	const struct klo_type *type;
	void *object;
	u64 slot;
	int err;

	if (klo_kind(source) == KLO_KIND_SUBSCRIPTION) {
		object = subscription = value_object(task, source, KLO_KIND_SUBSCRIPTION);
	} else if (unlikely(klo_kind(source) == KLO_KIND_BROADCAST)) {
		return task_fail(task, ERROR_TYPE_MISMATCH,
				 "a broadcast is received from through what klo_subscribe() gives");
	} else {
		object = value_object(task, source, KLO_KIND_CHANNEL);
	}
	if (unlikely(!object))
		return task_errno(task);
	type = type_member(object_type(task, object), 0);
	err = value_expect(task, type);
	if (unlikely(err))
		return err;
	/* Most receives need not wait, so one tries before it reads the clock. */
	err = timeout_ns == KLO_FOREVER ?
		      -ETIMEDOUT :
		      receive_until(task, object, subscription, &slot, DEADLINE_NOW);
	if (err == -ETIMEDOUT && timeout_ns)
		err = API_INTERRUPTIBLY(task, receive_until(task, object, subscription, &slot,
							    api_deadline(timeout_ns)));
	if (unlikely(err == -EPIPE))
		return task_fail(task, ERROR_CLOSED,
				 "the channel is closed, and has no more messages");
	return err ? api_wait_failed(task, err, timeout_ns) : value_give(task, type, slot, message);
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
		result = receive_quickly((struct channel *)channel.bits, &word);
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
