/* SPDX-License-Identifier: MIT */
#ifndef KLO_BASE_CLOCK_H
#define KLO_BASE_CLOCK_H

#include <time.h>

#include "base/base.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

static inline u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (u64)now.tv_sec * NS_PER_SECOND + (u64)now.tv_nsec;
}

static inline u64 monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/*
 * For times that other processes read, since each time namespace has its own monotonic clock. This
 * one can be set, so a stamp that is too far away, on either side, counts as past.
 */
static inline u64 stamp_now(void)
{
	return clock_ns(CLOCK_REALTIME);
}

static inline bool stamp_is_within(u64 stamp, u64 ns)
{
	const u64 now = stamp_now();

	return (now > stamp ? now - stamp : stamp - now) <= ns;
}

/* For one that was put at most @most_ns ahead. */
static inline bool stamp_is_ahead(u64 stamp, u64 most_ns)
{
	return stamp - stamp_now() <= most_ns;
}

#endif
