/* SPDX-License-Identifier: MIT */
/*
 * Subscriptions: counted objects of KLO_KIND_SUBSCRIPTION, to a broadcast or to the run's departures.
 * One never leaves the task that made it, and ends with its last share.
 */
#ifndef KLO_RUN_WAITING_SUBSCRIPTION_H
#define KLO_RUN_WAITING_SUBSCRIPTION_H

#include "sync/broadcast.h"

/* It has a share of the reader's broadcast. Where that is NULL, the reader is of departures. */
struct subscription {
	struct broadcast_reader reader;
	u64 missed; /* how many were overwritten before the last that it received */
};

extern const struct object_ops subscription_ops;

/*
 * @type is the subscription<T>. With no @broadcast it is departures_type(). Returns NULL on an
 * error.
 */
struct subscription *subscription_new(struct klo_task *task, const struct klo_type *type,
				      struct broadcast *broadcast);

/* subscription<Departure>, or NULL. */
const struct klo_type *departures_type(struct klo_task *task);

/* As channel_receive(). */
int subscription_receive(struct klo_task *task, struct subscription *subscription, u64 *value,
			 u64 deadline);

/* Fills @source, for a set. */
int subscription_source(struct klo_task *task, struct subscription *subscription,
			struct source *source);

#endif
