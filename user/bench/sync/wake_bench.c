// SPDX-License-Identifier: MIT
/* A round trip to a receiver that has gone to sleep, on another CPU. */
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/sync/members.h"
#include "run/run.h"
#include "sync/channel.h"

#define TRIPS 2000
/* Far longer than a receiver spins. */
#define PAUSE_NS (200 * NS_PER_US)

/* The raw futex is measured with a caller that sleeps for the answer, and with one that spins. */
enum way {
	BY_CHANNEL,
	BY_FUTEX,
	BY_FUTEX_SPINNING,
	WAYS,
};

struct link {
	struct channel *channel;
	u32 *futex;
};

struct trip {
	struct link there;
	struct link back;
	double ns[WAYS][TRIPS];
};

static void put(struct klo_task *task, const struct link *link, enum way way, bool may_sleep)
{
	if (way == BY_CHANNEL) {
		members_check(task, channel_send(task, link->channel, 1, DEADLINE_NEVER));
		return;
	}
	store_release(link->futex, 1);
	if (may_sleep)
		syscall(SYS_futex, link->futex, FUTEX_WAKE, 1);
}

static void get(struct klo_task *task, const struct link *link, enum way way, bool may_sleep)
{
	u64 value;

	if (way == BY_CHANNEL) {
		members_check(task, channel_receive(task, link->channel, &value, DEADLINE_NEVER));
		return;
	}
	while (!load_acquire(link->futex))
		if (may_sleep)
			syscall(SYS_futex, link->futex, FUTEX_WAIT, 0, NULL);
	store_relaxed(link->futex, 0);
}

static double call(struct klo_task *task, const struct trip *trip, enum way way)
{
	const u64 start = measure_now_ns() + PAUSE_NS;

	while (measure_now_ns() < start)
		;
	put(task, &trip->there, way, true);
	get(task, &trip->back, way, way == BY_FUTEX);
	return (double)(measure_now_ns() - start);
}

static void take_part(struct klo_task *task, unsigned int is_server, void *arg)
{
	struct trip *trip = arg;

	for (int i = 0; i < TRIPS * WAYS; i++) {
		const enum way way = i % WAYS;

		if (is_server) {
			get(task, &trip->there, way, true);
			put(task, &trip->back, way, way == BY_FUTEX);
		} else {
			trip->ns[way][i / WAYS] = call(task, trip, way);
		}
	}
}

static struct link link_new(struct klo_task *task)
{
	const struct klo_type *type = type_channel(task, type_primitive(task, KLO_KIND_INT64));

	return (struct link){ members_keep(task, channel_new(task, type, 1)),
			      measure_shared(sizeof(u32)) };
}

int main(void)
{
	static const char *const names[] = { "klosure", "raw futex", "raw futex, caller spins" };
	struct klo_task *task = members_open();
	struct trip *trip = measure_shared(sizeof(*trip));

	trip->there = link_new(task);
	trip->back = link_new(task);
	members_fork(task, 0, take_part, trip);
	members_fork(task, 1, take_part, trip);
	members_wait(task);
	for (int way = 0; way < WAYS; way++) {
		measure_sort(trip->ns[way], TRIPS);
		measure_report("round trip to a sleeping receiver, p50", names[way],
			       measure_percentile(trip->ns[way], TRIPS, 0.5), "ns");
	}
	task_detach(task);
}
