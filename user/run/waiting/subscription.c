// SPDX-License-Identifier: MIT
#include "run/layout.h"
#include "run/waiting/subscription.h"
#include "sync/block.h"

/* A script's Departure. */
struct departure_record {
	s64 pid;
	u64 killed;
};

static struct departures *departures_of(const struct klo_task *task)
{
	return &run_of(task)->shared->departures;
}

const struct klo_type *departures_type(struct klo_task *task)
{
	const struct type_member members[] = {
		{ .name = "pid", .type = type_primitive(task, KLO_KIND_INT64) },
		{ .name = "killed", .type = type_primitive(task, KLO_KIND_BOOL) },
	};
	const struct type_variant variant = { .members = members,
					      .member_count = ARRAY_SIZE(members) };
	const struct klo_type draft = { .form = TYPE_STRUCT,
					.kind = KLO_KIND_STRUCT,
					.name = "Departure",
					.variants = &variant,
					.variant_count = 1 };

	return type_subscription(task, type_intern(task, &draft));
}

struct subscription *subscription_new(struct klo_task *task, const struct klo_type *type,
				      struct broadcast *broadcast)
{
	struct subscription *subscription = NULL;
	ROOT_GUARD(task, subscription);

	if (block_forbid(task, "subscribe"))
		return NULL;
	subscription = object_new(task, type, 0, sizeof(*subscription));
	if (!subscription)
		return NULL;
	*subscription = (struct subscription){ .reader.subscriber = task->id };
	if (!broadcast) {
		run_recover(task); /* those who are dead already are no news */
		subscription->reader.next = departures_count(departures_of(task));
	} else if (broadcast_subscribe(task, broadcast, &subscription->reader)) {
		object_release(task, subscription);
		return NULL;
	}
	object_retain(broadcast);
	return subscription;
}

static void subscription_trace(struct visitor *visitor, const struct klo_type *type, void *object,
			       size_t bytes)
{
	(void)type;
	if (bytes >= sizeof(struct subscription))
		visit_object(visitor,
			     load_relaxed(&((struct subscription *)object)->reader.broadcast));
}

static void subscription_drop(struct klo_task *task, void *object)
{
	broadcast_unsubscribe(task, &((struct subscription *)object)->reader);
}

const struct object_ops subscription_ops = { .trace = subscription_trace,
					     .drop = subscription_drop };

/* An undo can put a subscription back into a cell that its block has transferred, for others to find. */
static int check_subscriber(struct klo_task *task, const struct subscription *subscription)
{
	if (likely(key_of(subscription->reader.subscriber) == key_of(task->id)))
		return 0;
	return task_fail(task, ERROR_NOT_TRANSFERABLE,
			 "a subscription can be used only by the task that made it");
}

/* Nothing else may be looking for the dead. */
static int poll_departures(struct klo_task *task, void *reader, struct klo_task_id *owner)
{
	const u64 next = ((struct broadcast_reader *)reader)->next;

	(void)owner;
	if (departures_count(departures_of(task)) == next)
		run_recover_if_due(task);
	return departures_count(departures_of(task)) == next ? -EAGAIN : 0;
}

int subscription_source(struct klo_task *task, struct subscription *subscription,
			struct source *source)
{
	struct broadcast_reader *reader = &subscription->reader;

	if (reader->broadcast)
		*source = broadcast_reader_source(reader);
	else
		*source = (struct source){ poll_departures, reader,
					   .event = &departures_of(task)->event };
	return check_subscriber(task, subscription);
}

static int receive_departure(struct klo_task *task, struct subscription *subscription, u64 *value,
			     u64 *missed, u64 deadline)
{
	const struct klo_type *type = type_member(object_type(task, subscription), 0);
	u64 position = subscription->reader.next;
	struct departure_record *record;
	struct departure departure;
	struct source source;
	int err = block_forbid(task, "receive from a subscription") ?:
			  subscription_source(task, subscription, &source);

	while (!err && !departure_read(departures_of(task), &position, &departure))
		err = set_wait(task, &(struct set){ &source, .count = 1 }, WAIT_RECEIVE, deadline);
	if (err)
		return err;
	record = object_new(task, type, 0, sizeof(*record));
	if (!record)
		return task_errno(task);
	*record = (struct departure_record){ departure.pid, departure.killed };
	*value = (u64)record;
	*missed = position - subscription->reader.next;
	subscription->reader.next = position + 1;
	return 0;
}

int subscription_receive(struct klo_task *task, struct subscription *subscription, u64 *value,
			 u64 deadline)
{
	u64 missed = 0;
	int err = check_subscriber(task, subscription);

	if (likely(!err && subscription->reader.broadcast))
		err = broadcast_receive(task, &subscription->reader, value, &missed, deadline);
	else if (!err)
		err = receive_departure(task, subscription, value, &missed, deadline);
	subscription->missed += missed;
	return err;
}
