/* SPDX-License-Identifier: MIT */
#ifndef KLO_BASE_CLOCK_H
#define KLO_BASE_CLOCK_H

#include <time.h>

#include "base/base.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

static inline u64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (u64)now.tv_sec * NS_PER_SECOND + (u64)now.tv_nsec;
}

#endif
