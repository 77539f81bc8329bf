// SPDX-License-Identifier: MIT
/* build.mk sends the runtime's waits here. */
#include "lib/tickless.h"

#include "sync/event.h"

typeof(backend_wait) __real_backend_wait, __wrap_backend_wait;
typeof(backend_poller_arm) __real_backend_poller_arm, __wrap_backend_poller_arm;

static bool is_off;

void tick_off(void)
{
	is_off = true;
}

static struct backend_wait without_tick(struct backend_wait wait)
{
	if (is_off && wait.timeout_ns == EVENT_TICK_NS)
		wait.timeout_ns = KLO_FOREVER;
	return wait;
}

int __wrap_backend_wait(struct backend *backend, const struct backend_wait *wait)
{
	const struct backend_wait changed = without_tick(*wait);

	return __real_backend_wait(backend, &changed);
}

int __wrap_backend_poller_arm(struct backend_poller *poller, const struct backend_wait *wait)
{
	const struct backend_wait changed = without_tick(*wait);

	return __real_backend_poller_arm(poller, &changed);
}
