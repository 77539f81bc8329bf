// SPDX-License-Identifier: MIT
/* Endpoints, and the built-ins of broadcasts and subscriptions. */
#include "heap/share.h"
#include "run/builtins.h"
#include "run/waiting/endpoint.h"
#include "run/waiting/subscription.h"

int endpoint_receive(struct klo_task *task, const struct klo_type *type, void *endpoint, u64 *value,
		     u64 deadline)
{
	if (type->kind == KLO_KIND_CHANNEL)
		return channel_receive(task, endpoint, value, deadline);
	return subscription_receive(task, endpoint, value, deadline);
}

int endpoint_send_borrowed(struct klo_task *task, const struct klo_type *type, void *endpoint,
			   u64 value, u64 deadline)
{
	const u8 kind = type_member(type, 0)->kind;
	int err;

	value_retain(kind, value);
	err = type->kind == KLO_KIND_CHANNEL ? channel_send(task, endpoint, value, deadline) :
					       broadcast_send(task, endpoint, value, deadline);
	if (unlikely(err))
		value_release(task, kind, value);
	return err;
}

int endpoint_source(struct klo_task *task, const struct klo_type *type, void *endpoint,
		    bool to_send, struct source *source)
{
	if (type->kind == KLO_KIND_SUBSCRIPTION)
		return subscription_source(task, endpoint, source);
	*source = type->kind == KLO_KIND_CHANNEL ? channel_source(endpoint, to_send) :
						   broadcast_sender_source(endpoint);
	return 0;
}

static struct builtin_result result_made(const struct klo_task *task, const void *object)
{
	return object ? result_object(object) : result_status(task_errno(task));
}

DEFINE_BUILTIN(builtin_broadcast_new)
{
	return result_made(task, broadcast_new(task, type, (s64)a, false, 0));
}

DEFINE_BUILTIN(builtin_broadcast_new_lossy)
{
	return result_made(task, broadcast_new(task, type, (s64)a, true, (s64)b));
}

DEFINE_BUILTIN(builtin_broadcast_send)
{
	return result_status(endpoint_send_borrowed(task, type, (void *)a, b, DEADLINE_NEVER));
}

DEFINE_BUILTIN(builtin_broadcast_send_timeout)
{
	const int err = endpoint_send_borrowed(task, type, (void *)a, b, deadline_in_ms((s64)c));

	return err && err != -ETIMEDOUT ? result_status(err) : result_value(!err);
}

DEFINE_BUILTIN(builtin_broadcast_try_send)
{
	return builtin_broadcast_send_timeout(task, type, a, b, 0);
}

DEFINE_BUILTIN(builtin_broadcast_close)
{
	return result_status(broadcast_close(task, (struct broadcast *)a));
}

DEFINE_BUILTIN(builtin_broadcast_is_closed)
{
	return result_value(broadcast_state((struct broadcast *)a).is_closed);
}

DEFINE_BUILTIN(builtin_subscribe)
{
	return result_made(task, subscription_new(task, type, (struct broadcast *)a));
}

DEFINE_BUILTIN(builtin_departures)
{
	return result_made(task, subscription_new(task, type, NULL));
}

static struct builtin_result receive(struct klo_task *task, u64 subscription, u64 deadline)
{
	u64 value = 0;
	const int err =
		subscription_receive(task, (struct subscription *)subscription, &value, deadline);

	return result_received(err, value);
}

DEFINE_BUILTIN(builtin_subscription_recv)
{
	return receive(task, a, DEADLINE_NEVER);
}

DEFINE_BUILTIN(builtin_subscription_try_recv)
{
	return receive(task, a, DEADLINE_NOW);
}

DEFINE_BUILTIN(builtin_subscription_recv_timeout)
{
	return receive(task, a, deadline_in_ms((s64)b));
}

DEFINE_BUILTIN(builtin_subscription_missed)
{
	return result_value(((const struct subscription *)a)->missed);
}
