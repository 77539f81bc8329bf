/* SPDX-License-Identifier: MIT */
/*
 * Endpoints: channels, broadcasts and subscriptions, for code that takes any of them. Each call is
 * given the endpoint's type, and is otherwise as its namesake in sync/channel.h.
 */
#ifndef KLO_RUN_WAITING_ENDPOINT_H
#define KLO_RUN_WAITING_ENDPOINT_H

#include "heap/type.h"
#include "sync/set/set.h"
#include "value/builtin.h"

int endpoint_receive(struct klo_task *task, const struct klo_type *type, void *endpoint, u64 *value,
		     u64 deadline);

/* The endpoint takes a share of its own. */
int endpoint_send_borrowed(struct klo_task *task, const struct klo_type *type, void *endpoint,
			   u64 value, u64 deadline);

/* Fills @source, which is ready when a receive, or with @to_send a send, is worth trying. */
int endpoint_source(struct klo_task *task, const struct klo_type *type, void *endpoint,
		    bool to_send, struct source *source);

/* A script's time-out. One that is negative is 0, and one too long is KLO_FOREVER. */
static inline u64 timeout_in_ms(s64 ms)
{
	u64 ns;

	return __builtin_mul_overflow(max(ms, 0), NS_PER_MS, &ns) ? KLO_FOREVER : ns;
}

static inline u64 deadline_in_ms(s64 ms)
{
	return deadline_after(timeout_in_ms(ms));
}

/* What a built-in gives for a receive that returned @err. */
static inline struct builtin_result result_received(int err, u64 value)
{
	if (likely(!err))
		return result_value(value);
	return result_status(err == -ETIMEDOUT || err == -EPIPE ? BUILTIN_NULL : err);
}

#endif
