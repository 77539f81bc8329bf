// SPDX-License-Identifier: MIT
#include "sync/channel.h"
#include "sync/set/set.h"

static int poll_to_send(struct klo_task *task, void *channel, struct klo_task_id *owner)
{
	return channel_poll(task, channel, true, owner);
}

static int poll_to_receive(struct klo_task *task, void *channel, struct klo_task_id *owner)
{
	return channel_poll(task, channel, false, owner);
}

struct source channel_source(struct channel *channel, bool to_send)
{
	return (struct source){ to_send ? poll_to_send : poll_to_receive, channel,
				.event = channel_event(channel, to_send) };
}
