/* SPDX-License-Identifier: MIT */
/*
 * Endpoints: channels, broadcasts and subscriptions, for code that takes any of them. Each call is
 * given the endpoint's type, and is otherwise as its namesake in sync/channel.h.
 */
#ifndef KLO_RUN_WAITING_ENDPOINT_H
#define KLO_RUN_WAITING_ENDPOINT_H

#include "heap/type.h"
#include "sync/set/set.h"

int endpoint_receive(struct klo_task *task, const struct klo_type *type, void *endpoint, u64 *value,
		     u64 deadline);

/* The endpoint takes a share of its own. */
int endpoint_send_borrowed(struct klo_task *task, const struct klo_type *type, void *endpoint,
			   u64 value, u64 deadline);

/* Fills @source, which is ready when a receive, or with @to_send a send, is worth trying. */
int endpoint_source(struct klo_task *task, const struct klo_type *type, void *endpoint,
		    bool to_send, struct source *source);

#endif
