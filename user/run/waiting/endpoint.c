// SPDX-License-Identifier: MIT
#include "heap/share.h"
#include "run/waiting/endpoint.h"
#include "sync/channel.h"

int endpoint_receive(struct klo_task *task, const struct klo_type *type, void *endpoint, u64 *value,
		     u64 deadline)
{
	(void)type;
	return channel_receive(task, endpoint, value, deadline);
}

int endpoint_send_borrowed(struct klo_task *task, const struct klo_type *type, void *endpoint,
			   u64 value, u64 deadline)
{
	const u8 kind = type_member(type, 0)->kind;
	int err;

	value_retain(kind, value);
	err = channel_send(task, endpoint, value, deadline);
	if (unlikely(err))
		value_release(task, kind, value);
	return err;
}

int endpoint_source(struct klo_task *task, const struct klo_type *type, void *endpoint,
		    bool to_send, struct source *source)
{
	(void)task, (void)type;
	*source = channel_source(endpoint, to_send);
	return 0;
}
