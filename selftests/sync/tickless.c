// SPDX-License-Identifier: MIT
/* build.mk sends the runtime's calls of backend_wait() here. */
#include "sync/tickless.h"

#include "sync/event.h"

typeof(backend_wait) __real_backend_wait, __wrap_backend_wait;

static bool is_off;

void tick_off(void)
{
	is_off = true;
}

int __wrap_backend_wait(struct backend *backend, const struct backend_wait *wait)
{
	struct backend_wait changed = *wait;

	if (is_off && wait->timeout_ns == EVENT_TICK_NS)
		changed.timeout_ns = KLO_FOREVER;
	return __real_backend_wait(backend, &changed);
}
