/* SPDX-License-Identifier: MIT */
#ifndef KLO_API_CHANNELS_H
#define KLO_API_CHANNELS_H

#include "api/value.h"
#include "sync/broadcast.h"

/* To C a subscription is a handle, which keeps it to its task and ends it with its last share. */
struct subscription {
	struct klo_task *task;
	struct broadcast_reader reader;
	u64 missed;
};

/* NULL, with the error set, for any other value. */
struct subscription *subscription_of(struct klo_task *task, struct klo_value value);

#endif
