// SPDX-License-Identifier: MIT
/*
 * Priority lending on futex. A lock byte names no thread, so it cannot be a priority-inheriting
 * futex. Instead each task has such a futex of its own. To lend, it writes the holder's thread id
 * there, as if the holder had locked it, and sleeps on it. The holder unlocks it after the cell.
 *
 * Only the lender ever waits for its futex, so it may overwrite the word whenever it is awake, and
 * its death leaves nothing to repair. A holder's death hands the futex to the lender.
 *
 * A lender whose sleep times out does not preempt a holder that has its priority, and the loan lasts
 * until the lender runs. So it lends only to a holder that is sure to repay.
 */
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/futex.h"
#include "base/clock.h"

/* No interrupt ends the sleep, so it looks for one this often. */
#define LONGEST_SLEEP_NS (4 * NS_PER_MS)

/* A thread id means the same only within one PID namespace. 0 if /proc cannot tell. */
u64 inherit_namespace(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/pid", &namespace) ? 0 : namespace.st_ino;
}

void inherit_begin(struct backend *backend, u32 index)
{
	struct inheritance *own = &backend_slot(backend, index)->inheritance;

	store_relaxed(&own->pid_namespace, backend->pid_namespace);
	store_relaxed(&own->tid, gettid());
	for (size_t i = 0; i < ARRAY_SIZE(own->lenders); i++)
		store_relaxed(&own->lenders[i], 0);
}

/* A borrower passes its loan on, though its own policy is an ordinary one. */
static bool has_priority(const struct inheritance *own)
{
	int policy;

	for (size_t i = 0; i < ARRAY_SIZE(own->lenders); i++)
		if (load_relaxed(&own->lenders[i]))
			return true;
	policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
	return policy == SCHED_FIFO || policy == SCHED_RR;
}

bool inherit_offer(struct backend *backend, struct klo_task_id self, struct klo_task_id owner)
{
	struct inheritance *own = &backend_slot(backend, self.slot)->inheritance;
	struct inheritance *holder = &backend_slot(backend, owner.slot)->inheritance;
	const u32 tid = load_relaxed(&holder->tid);

	if (!backend->pid_namespace ||
	    load_relaxed(&holder->pid_namespace) != backend->pid_namespace ||
	    life_over(backend, owner) || !has_priority(own))
		return false;
	store_relaxed(&own->futex, tid);
	/* Pairs with inherit_repay(), which follows the unlock and a fence. */
	fetch_or(&holder->lenders[self.slot / 64], 1ULL << self.slot % 64, SEQ_CST);
	return true;
}

int inherit_sleep(struct backend *backend, const struct backend_wait *wait)
{
	const u64 until = monotonic_ns() + min(wait->timeout_ns, LONGEST_SLEEP_NS);
	const struct timespec limit = { (time_t)(until / NS_PER_SECOND),
					(long)(until % NS_PER_SECOND) };

	if (!syscall(SYS_futex, &backend_slot(backend, wait->self.slot)->inheritance.futex,
		     FUTEX_LOCK_PI2, 0, &limit))
		return 0;
	if (errno != ETIMEDOUT)
		return -EOPNOTSUPP; /* before Linux 5.14, in a cycle of waits, or after a death */
	return wait->timeout_ns <= LONGEST_SLEEP_NS ? -ETIMEDOUT : 0;
}

/*
 * A lender that is not yet asleep finds its futex free, and so does not sleep. One that has to wait
 * for a preempted holder to get here times out.
 */
void inherit_repay(struct backend *backend, struct klo_task_id self)
{
	struct inheritance *own = &backend_slot(backend, self.slot)->inheritance;

	for (u32 i = 0; i < ARRAY_SIZE(own->lenders); i++) {
		u64 lenders = load_relaxed(&own->lenders[i]);

		if (lenders)
			lenders = exchange(&own->lenders[i], 0, ACQUIRE);
		for (; lenders; lenders &= lenders - 1) {
			u32 *futex = &backend_slot(backend, 64 * i + __builtin_ctzll(lenders))
					      ->inheritance.futex;

			if ((load_relaxed(futex) & FUTEX_TID_MASK) == own->tid)
				syscall(SYS_futex, futex, FUTEX_UNLOCK_PI);
		}
	}
}
