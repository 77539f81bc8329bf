// SPDX-License-Identifier: MIT
#include <sched.h>

#include "heap/attendant.h"
#include "heap/safepoint.h"
#include "sync/yield.h"

/* Only a wake-up tells where the other end runs, so a task sleeps once after so many yields. */
#define YIELDS_PER_SLEEP 4096

/*
 * A yield may give a whole time slice to other work, which a woken sleeper would have preempted. So
 * after a long one that brings few messages, the task sleeps for a while: longer if that recurs.
 */
#define LONG_YIELD_NS (500 * NS_PER_US)
#define FAIR_NS_PER_MESSAGE (2 * NS_PER_US)
#define REST_FACTOR 4
#define LONGEST_REST_NS (4 * NS_PER_SECOND)

static struct cpu_wishes *wishes_for(const struct klo_task *task, u16 cpu)
{
	return &sync_of(task)->process->shared->cpus[cpu % YIELDING_CPUS];
}

/* A time slice could outlast a time-out. */
bool yield_is_allowed(const struct klo_task *task, const struct condition *condition, u64 deadline)
{
	const struct yielding *yielding = &sync_of(task)->yielding;

	return condition->backlog && deadline == DEADLINE_NEVER && !task_is_real_time(task) &&
	       yielding->since_sleep < YIELDS_PER_SLEEP && monotonic_ns() >= yielding->rests_until;
}

static void yield_parked(struct klo_task *task)
{
	CALL_PARKED(task, (task_tell_sleep(task), sched_yield()));
}

static void rest(struct yielding *yielding, u64 now, u64 lost)
{
	const bool recurs = now - yielding->rests_until < yielding->rest + lost;

	yielding->rest = min(REST_FACTOR * max(recurs ? yielding->rest : 0, lost), LONGEST_REST_NS);
	yielding->rests_until = now + yielding->rest;
}

void yield_for(struct klo_task *task, struct condition *condition, u16 cpu)
{
	struct yielding *yielding = &sync_of(task)->yielding;
	const u64 start = monotonic_ns();
	u64 away;

	yielding->since_sleep++;
	store_relaxed(&wishes_for(task, cpu)->is_wanted, true);
	yield_parked(task);
	store_relaxed(&wishes_for(task, cpu)->is_wanted, false);
	away = monotonic_ns() - start;
	if (away > LONG_YIELD_NS && condition->backlog(condition) < away / FAIR_NS_PER_MESSAGE)
		rest(yielding, start + away, away);
}

void yield_note_sleep(struct klo_task *task, const struct condition *condition, u16 cpu)
{
	if (condition->backlog)
		store_relaxed(&wishes_for(task, cpu)->has_sleeper, true);
}

void yield_note_wake(struct klo_task *task, u16 cpu)
{
	struct cpu_wishes *wishes = wishes_for(task, cpu);

	if (!load_relaxed(&wishes->has_sleeper))
		return;
	store_relaxed(&wishes->has_sleeper, false);
	store_relaxed(&wishes->is_wanted, true);
}

/* It clears the wish, since the task that made it may have died. */
bool yield_back(struct klo_task *task, u16 cpu)
{
	if (likely(!load_relaxed(&wishes_for(task, cpu)->is_wanted)) || task_is_real_time(task))
		return false;
	store_relaxed(&wishes_for(task, cpu)->is_wanted, false);
	yield_parked(task);
	return true;
}
