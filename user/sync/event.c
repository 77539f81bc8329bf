// SPDX-License-Identifier: MIT
/*
 * A sleeper sets EVENT_SLEEPERS, tests its condition once more, and sleeps on the word. A waker
 * changes the word and wakes. It clears the bit only afterwards, only if it found too few sleepers,
 * and only if none has come since, so wherever it is killed the next signal still wakes someone.
 */
#include <sched.h>

#include "heap/attendant.h"
#include "heap/safepoint.h"
#include "heap/share.h"
#include "sync/event.h"
#include "sync/wait.h"
#include "sync/yield.h"

/* Longer than a wake-up takes, so that two tasks which talk do not keep missing each other. */
#define SPIN_NS (20 * NS_PER_US)
/*
 * After so many waits in a row that needed no sleep, a silence is likely to be an interrupt or a
 * pause at the other end, to which a wake-up would only add.
 */
#define STEADY_WAITS 16
#define STEADY_SPIN_NS (200 * NS_PER_US)
#define ATTEMPTS_PER_CLOCK 32

u64 deadline_after(u64 ns)
{
	u64 deadline;

	if (!ns)
		return DEADLINE_NOW;
	return __builtin_add_overflow(monotonic_ns(), ns, &deadline) ? DEADLINE_NEVER : deadline;
}

/* Plus one, so that a new event names no CPU. */
static u16 this_cpu(void)
{
	return (u16)(sched_getcpu() + 1);
}

void event_wake(struct klo_task *task, struct event *event, int count)
{
	u32 word = load_relaxed(&event->word), signalled;
	const u16 cpu = this_cpu();

	yield_note_wake(task, cpu);
	store_relaxed(&event->waker_cpu, cpu);
	store_relaxed(&event->waker_slot, task->id.slot);
	do
		signalled = (word + EVENT_ONE_SIGNAL) & ~(EVENT_FRESH | EVENT_RELAYED);
	while (!try_cmpxchg(&event->word, &word, signalled, SEQ_CST)); /* pairs with event_arm() */
	if (signalled & EVENT_WATCHED)
		count = BACKEND_WAKE_ALL;
	if (backend_hand_off(task_backend(task), task->id, &event->word, count) < count)
		try_cmpxchg(&event->word, &signalled, signalled & ~(EVENT_SLEEPERS | EVENT_WATCHED),
			    RELAXED);
	if (word & EVENT_RELAYED)
		event_signal(task, event_relay(task), BACKEND_WAKE_ALL);
}

/* Pairs with event_has_sleepers() and event_wake(). */
u32 event_arm(struct event *event, u32 bits)
{
	const u32 word = __atomic_load_n(&event->word, SEQ_CST);

	bits |= EVENT_SLEEPERS | EVENT_FRESH;
	return (word & bits) == bits ? word : fetch_or(&event->word, bits, SEQ_CST) | bits;
}

static void arm(struct klo_task *task, struct event *event, struct condition *condition,
		struct backend_wait *wait)
{
	if (condition->arm) {
		condition->arm(task, condition, wait);
		return;
	}
	*wait = (struct backend_wait){
		.addr = &event->word,
		.size = sizeof(event->word),
		.value = event_arm(event, 0),
		.timeout_ns = EVENT_TICK_NS,
	};
	fence(SEQ_CST); /* pairs with event_signal() */
}

static bool is_pending(int result)
{
	return result == -EAGAIN || result == -EINPROGRESS;
}

/* A task that both signals an event and waits on it, as on a cell's, goes by who last woke it. */
static u16 likely_waker_cpu(const struct klo_task *task, const struct event *event)
{
	if (load_relaxed(&event->waker_slot) == task->id.slot)
		return sync_of(task)->woken_from_cpu;
	return load_relaxed(&event->waker_cpu);
}

static int attempt_awhile(struct klo_task *task, struct condition *condition)
{
	int result;

	for (int i = 1; is_pending(result = condition->attempt(task, condition)); i++) {
		cpu_relax();
		if (i == ATTEMPTS_PER_CLOCK)
			break;
	}
	return result;
}

static int attempt_after_yield(struct klo_task *task, struct condition *condition, u16 cpu)
{
	const int result = condition->attempt(task, condition);

	if (!is_pending(result))
		return result;
	yield_for(task, condition, cpu);
	return condition->attempt(task, condition);
}

/* Does the task that would end the wait have no CPU, or none but this one? */
static bool spinning_is_useless(const struct klo_task *task, const struct event *event,
				const struct condition *condition, u16 cpu)
{
	if (condition->owner.generation &&
	    backend_off_cpu(task_backend(task), condition->owner.slot))
		return true;
	return likely_waker_cpu(task, event) == cpu;
}

static int spin(struct klo_task *task, struct event *event, struct condition *condition,
		u64 deadline)
{
	u32 *quick_waits = &sync_of(task)->quick_waits;
	const u64 longest = *quick_waits < STEADY_WAITS ? SPIN_NS : STEADY_SPIN_NS;
	u64 start = 0, now = 0;

	while (now - start < longest && now < deadline) {
		const u16 cpu = this_cpu();
		int result;

		if (!spinning_is_useless(task, event, condition, cpu)) {
			result = deadline == DEADLINE_NEVER && yield_back(task, cpu) ?
					 condition->attempt(task, condition) :
					 attempt_awhile(task, condition);
		} else if (likely_waker_cpu(task, event) == cpu &&
			   yield_is_allowed(task, condition, deadline)) {
			result = attempt_after_yield(task, condition, cpu);
		} else {
			break;
		}
		if (!is_pending(result)) {
			*quick_waits = now - start < SPIN_NS ? *quick_waits + 1 : 0;
			return result;
		}
		task_safepoint(task);
		now = monotonic_ns();
		start = start ?: now;
	}
	*quick_waits = 0;
	/* There may have been no attempt yet, and a needless arming costs the other end a wake-up. */
	return condition->attempt(task, condition);
}

/* One that only ever tries must still get past a dead owner. */
static int attempt_last(struct klo_task *task, struct condition *condition)
{
	int result = condition->attempt(task, condition);

	if (is_pending(result) && task_id_dead(task->heap, condition->owner)) {
		sync_recover(task);
		result = condition->attempt(task, condition);
	}
	return is_pending(result) ? -ETIMEDOUT : result;
}

/*
 * A real-time task's wait. It gives up only for an owner that is slow to finish, since that may be
 * waiting for this very CPU.
 */
static int spin_for_good(struct klo_task *task, struct condition *condition, u64 deadline)
{
	u64 progress = monotonic_ns(), ticked = progress;

	for (;;) {
		const int result = attempt_awhile(task, condition);
		u64 now;

		if (!is_pending(result))
			return result;
		task_safepoint(task);
		if (!condition->uncancellable && task_is_cancelled(task))
			return task_fail_cancelled(task);
		now = monotonic_ns();
		if (now >= deadline)
			return attempt_last(task, condition);
		/* As in a sleep: a dead block may have a message that nobody is known to hold. */
		if (task_id_dead(task->heap, condition->owner) || now - ticked > EVENT_TICK_NS) {
			sync_recover(task);
			ticked = now;
		}
		if (result != -EINPROGRESS)
			progress = now;
		else if (now - progress > STEADY_SPIN_NS)
			return result;
	}
}

static int sleep_for(struct klo_task *task, struct event *event, struct condition *condition,
		     u64 deadline, bool *was_woken)
{
	u64 nap = NAP_FIRST_NS;

	for (;;) {
		struct backend_wait wait;
		u64 now;
		int result;

		if (!condition->uncancellable && task_is_cancelled(task))
			return task_fail_cancelled(task);
		now = deadline == DEADLINE_NEVER ? 0 : monotonic_ns();
		if (now >= deadline)
			return attempt_last(task, condition);
		arm(task, event, condition, &wait);
		result = condition->attempt(task, condition);
		if (!is_pending(result))
			return result;
		/* A dead owner whose recovery is held up must not turn this sleep into a spin. */
		if (task_id_dead(task->heap, condition->owner)) {
			sync_recover(task);
			result = -EINPROGRESS;
		} else {
			wait.owner = condition->owner;
		}
		if (result == -EINPROGRESS) {
			wait.timeout_ns = nap;
			wait.yield = true;
			nap = min(2 * nap, NAP_LONGEST_NS);
		}
		wait.timeout_ns = min(wait.timeout_ns, deadline - now);
		if (likely_waker_cpu(task, event) == this_cpu())
			yield_note_sleep(task, condition, this_cpu());
		result = condition->uncancellable ? sync_sleep(task, &wait) :
						    sync_sleep_interruptibly(task, &wait);
		*was_woken |= !result;
		sync_of(task)->yielding.since_sleep = 0;
		if (!result)
			sync_of(task)->woken_from_cpu = likely_waker_cpu(task, event);
		if (!condition->uncancellable && task_is_cancelled(task))
			return task_fail_cancelled(task);
		if (result == BACKEND_SIGNALLED)
			return -EINTR;
		if (result == -ETIMEDOUT || result == -EOWNERDEAD)
			sync_recover(task);
		result = condition->attempt(task, condition);
		if (!is_pending(result))
			return result;
	}
}

int event_wait(struct klo_task *task, struct event *event, struct condition *condition,
	       u64 deadline)
{
	bool was_woken = false;
	enum task_wait outer;
	int result;

	if (deadline == DEADLINE_NOW)
		return attempt_last(task, condition);
	result = condition->spin ? spin(task, event, condition, deadline) :
				   condition->attempt(task, condition);
	while (is_pending(result) && heap_drain_step(task) && monotonic_ns() < deadline) {
		task_safepoint(task);
		result = condition->attempt(task, condition);
	}
	if (!is_pending(result))
		return result;
	outer = task_begin_wait(task, condition->wait, condition->channel, deadline);
	if (condition->spin && task_is_real_time(task))
		result = spin_for_good(task, condition, deadline);
	if (is_pending(result))
		result = sleep_for(task, event, condition, deadline, &was_woken);
	task_end_wait(task, outer);
	/* A wake-up that it did not use may be one that another sleeper can. */
	if (was_woken && result < 0)
		event_signal(task, event, 1);
	return result;
}

static int sleep_until(struct klo_task *task, u64 deadline)
{
	/* Nobody wakes this word or changes it meanwhile, and a wait needs one in the heap. */
	struct backend_wait wait = { .addr = &sync_of(task)->quick_waits,
				     .size = sizeof(u32),
				     .value = sync_of(task)->quick_waits };

	for (u64 now = monotonic_ns(); !task_is_cancelled(task); now = monotonic_ns()) {
		if (now >= deadline)
			return 0;
		wait.timeout_ns = deadline - now;
		sync_sleep_interruptibly(task, &wait);
	}
	return task_fail_cancelled(task);
}

int event_sleep_until(struct klo_task *task, u64 deadline)
{
	enum task_wait outer;
	int err;

	while (heap_drain_step(task) && monotonic_ns() < deadline)
		task_safepoint(task);
	if (deadline == DEADLINE_NOW)
		return sleep_until(task, deadline);
	outer = task_begin_wait(task, WAIT_TIME, NULL, deadline);
	err = sleep_until(task, deadline);
	task_end_wait(task, outer);
	return err;
}
