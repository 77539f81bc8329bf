// SPDX-License-Identifier: MIT
/* Channels and broadcasts. */
#include <stdlib.h>

#include "api/channels.h"
#include "value/handle.h"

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

static int make_broadcast(struct klo_task *task, const struct klo_type *type, size_t capacity,
			  enum klo_overflow overflow, struct klo_value *broadcast)
{
	bool is_lossy = overflow == KLO_READER_MISSES;

	if (!is_lossy && overflow != KLO_SENDER_WAITS)
		return task_fail(task, ERROR_INVALID, "%d is no enum klo_overflow", overflow);
	return type_expect(task, type, KLO_KIND_BROADCAST) ?:
							     value_give_new(task, type,
									    broadcast_new(task, type, clamp_capacity(capacity), is_lossy),
									    broadcast);
}

int klo_broadcast_new(struct klo_task *task, const struct klo_type *type, size_t capacity,
		      enum klo_overflow overflow, struct klo_value *broadcast)
{
	return API_MAKE(task, broadcast, make_broadcast(task, type, capacity, overflow, broadcast));
}

static void subscription_end(void *pointer)
{
	struct subscription *subscription = pointer;

	broadcast_unsubscribe(subscription->task, &subscription->reader);
	free(subscription);
}

static const struct klo_handle_class subscription_class = { "a subscription", subscription_end };

struct subscription *subscription_of(struct klo_task *task, struct klo_value value)
{
	const struct handle *handle = value_object(task, value, KLO_KIND_HANDLE);

	if (handle && handle_check(task, handle))
		return NULL;
	if (handle && handle->sort == &subscription_class)
		return handle->pointer;
	value_fail_type(task, "a subscription", value);
	return NULL;
}

static int subscribe(struct klo_task *task, struct klo_value source, struct klo_value *value)
{
	struct broadcast *broadcast = value_object(task, source, KLO_KIND_BROADCAST);
	struct subscription *subscription;
	struct handle *handle;

	if (!broadcast)
		return task_errno(task);
	subscription = calloc(1, sizeof(*subscription));
	if (!subscription)
		return task_fail_private_memory(task);
	subscription->task = task;
	if (broadcast_subscribe(task, broadcast, &subscription->reader)) {
		free(subscription);
		return task_errno(task);
	}
	handle = handle_new(task, &subscription_class, subscription);
	if (!handle) {
		subscription_end(subscription);
		return task_errno(task);
	}
	object_retain(broadcast);
	handle->kept = (u64)broadcast;
	return value_give_new(task, type_primitive(task, KLO_KIND_HANDLE), handle, value);
}

int klo_subscribe(struct klo_task *task, struct klo_value broadcast, struct klo_value *subscription)
{
	return API_MAKE(task, subscription, subscribe(task, broadcast, subscription));
}

int64_t klo_missed(struct klo_task *task, struct klo_value subscription)
{
	const struct subscription *found;
	int err = api_check(task);

	if (err)
		return err;
	found = subscription_of(task, subscription);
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
	return api_wait_failed(
		task,
		API_INTERRUPTIBLY(task, send_until(task, channel, slot, api_deadline(timeout_ns))),
		timeout_ns);
}

/* Most sends need not wait, so one tries before it reads the clock. A rendezvous waits even then. */
static inline int send_slot(struct klo_task *task, struct klo_value channel, u64 slot,
			    u64 timeout_ns)
{
	int err;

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

int klo_send(struct klo_task *task, struct klo_value channel, struct klo_value message,
	     uint64_t timeout_ns)
{
	return API_WAIT(task, send_message(task, channel, message, timeout_ns));
}

static inline int receive_until(struct klo_task *task, struct channel *channel,
				struct subscription *subscription, u64 *slot, u64 deadline)
{
	u64 missed = 0;
	int err;

	if (!subscription)
		return channel_receive(task, channel, slot, deadline);
	err = broadcast_receive(task, &subscription->reader, slot, &missed, deadline);
	subscription->missed += missed;
	return err;
}

static inline int receive(struct klo_task *task, struct klo_value source, struct klo_value *message,
			  u64 timeout_ns)
{
	struct subscription *subscription = NULL;
	const struct klo_type *type;
	void *object;
	u64 slot;
	int err;

	if (klo_kind(source) == KLO_KIND_HANDLE) {
		subscription = subscription_of(task, source);
		object = subscription ? subscription->reader.broadcast : NULL;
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
	err = receive_until(task, object, subscription, &slot, DEADLINE_NOW);
	if (err == -ETIMEDOUT && timeout_ns)
		err = API_INTERRUPTIBLY(task, receive_until(task, object, subscription, &slot,
							    api_deadline(timeout_ns)));
	if (unlikely(err == -EPIPE))
		return task_fail(task, ERROR_CLOSED,
				 "the channel is closed, and has no more messages");
	return err ? api_wait_failed(task, err, timeout_ns) : value_give(task, type, slot, message);
}

int klo_recv(struct klo_task *task, struct klo_value channel, struct klo_value *message,
	     uint64_t timeout_ns)
{
	return API_WAIT(task, receive(task, channel, message, timeout_ns));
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
