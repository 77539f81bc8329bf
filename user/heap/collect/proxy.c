// SPDX-License-Identifier: MIT
/*
 * Publishing roots takes time in proportion to the stack, so parking at each level of a deep
 * recursion would be quadratic. A task that has paid much for that gets a proxy: a thread of its
 * process that publishes for it, if a pause needs that. The task then parks by entrusting its stack
 * to the proxy, and counts as running until the proxy has acted.
 *
 * A proxy acts once, or gives up after a while. So a task whose stack has become shallow does not go
 * on delaying pauses by a tick.
 */
#include "base/cancellation.h"
#include "heap/collect/collector.h"

#define TICK_NS (500 * NS_PER_US)
#define TICKS_MAX 200
#define NAP_NS (200 * NS_PER_US)

/* Only the task goes from READY to ENTRUSTED and back. Each step hands the stack on. */
enum proxy_state {
	PROXY_NONE,
	PROXY_READY,
	PROXY_ENTRUSTED,
	PROXY_PUBLISHING,
};

static u8 *state_of(const struct klo_task *task)
{
	return &task->heap->proxies[task->id.slot];
}

static bool start_proxy(struct klo_task *task)
{
	u8 none = PROXY_NONE;

	if (task->stressed || !task->heap->ops->start_proxy ||
	    !try_cmpxchg(state_of(task), &none, PROXY_READY, RELAXED))
		return false;
	if (task->heap->ops->start_proxy(task))
		return true;
	store_relaxed(state_of(task), PROXY_NONE);
	return false;
}

bool proxy_is_ready(struct klo_task *task)
{
	task->has_proxy =
		task->has_proxy ? load_relaxed(state_of(task)) == PROXY_READY : start_proxy(task);
	if (!task->has_proxy)
		task->published.work = 0;
	return task->has_proxy;
}

/* The swap pairs with that in proxy_serve(). */
bool proxy_entrust(struct klo_task *task)
{
	u8 ready = PROXY_READY;

	if (load_relaxed(&task->signals) & SIGNAL_GC || !proxy_is_ready(task) ||
	    !try_cmpxchg(state_of(task), &ready, PROXY_ENTRUSTED, RELEASE))
		return false;
	fetch_or(&task->signals, SIGNAL_ENTRUSTED, RELAXED);
	return true;
}

/*
 * A real-time task's yield would not give way to a proxy of lower priority. A thread that was
 * cancelled in the nap would take its frames from under the proxy.
 */
static void wait_for_proxy(const struct klo_task *task)
{
	NO_CANCELLATION();

	while (load_acquire(state_of(task)) == PROXY_PUBLISHING) /* pairs with proxy_serve() */
		nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
}

bool proxy_withdraw(struct klo_task *task)
{
	u8 seen = PROXY_ENTRUSTED;

	if (!(load_relaxed(&task->signals) & SIGNAL_ENTRUSTED))
		return false;
	fetch_and(&task->signals, ~SIGNAL_ENTRUSTED, RELAXED);
	if (try_cmpxchg(state_of(task), &seen, PROXY_READY, RELAXED))
		return true;
	wait_for_proxy(task);
	store_relaxed(&task->state, TASK_RUNNING);
	return false;
}

void proxy_withdraw_at_exit(void *task)
{
	proxy_withdraw(task);
}

/* Unless the stack is entrusted to it, the slot may be anybody's by now. */
void proxy_serve(struct heap *heap, struct klo_task_id id, const bool *stop)
{
	struct klo_task *task = heap_task(heap, id.slot);
	u8 *state = &heap->proxies[id.slot];

	for (u32 ticks = 0; !backend_task_dead(&heap->backend, id); ticks++) {
		bool is_over = ticks >= TICKS_MAX || load_relaxed(stop);
		u8 seen = load_relaxed(state);

		if (seen == PROXY_READY && is_over &&
		    try_cmpxchg(state, &seen, PROXY_NONE, RELAXED))
			return;
		/* The swap pairs with proxy_entrust(). */
		if (seen == PROXY_ENTRUSTED &&
		    (is_over || load_relaxed(&task->signals) & SIGNAL_GC) &&
		    try_cmpxchg(state, &seen, PROXY_PUBLISHING, ACQUIRE)) {
			task_park_here(task);
			break;
		}
		nanosleep(&(struct timespec){ .tv_nsec = TICK_NS }, NULL);
	}
	store_release(state, PROXY_NONE); /* pairs with wait_for_proxy() */
}
