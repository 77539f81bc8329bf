// SPDX-License-Identifier: GPL-2.0
/*
 * Priority lending: while a real-time member sleeps for a lock, the holder runs at its priority.
 *
 * Modules cannot reach the kernel's own priority inheritance, so a loan changes the holder's policy
 * and later changes it back. Nothing checks that for us. Each change of the sleepers therefore works
 * all loans out afresh, from the priorities that the sleepers have in their own right.
 *
 * Invariant: after rebalance(), a thread has a loan only if a chain of sleepers in one domain leads
 * to it from one that owns that priority. So borrowers cannot keep each other's loans alive.
 *
 * A lender that can run does not preempt its borrower, whose priority is the same, and could wait
 * behind its own loan for ever. So a loan begins only once the lender has left its CPU asleep, and
 * ends as it is woken. The scheduler's hooks see both, and call a thread of higher priority.
 */
#include <linux/capability.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/rtmutex.h>
#include <linux/sched/signal.h>
#include <uapi/linux/sched/types.h>

#include "internal.h"

#define BAILIFF_PRIORITY (MAX_RT_PRIO - 1)
#define HIGHEST_LOAN (BAILIFF_PRIORITY - 1)
#define ASLEEP BIT_ULL(31) /* in klo_member.awaited, above any slot */

/* It inherits priority, since ordinary threads take it too. */
static DEFINE_RT_MUTEX(lend_lock);
static LIST_HEAD(parties); /* the members that lend or borrow; lend_lock */
static struct kthread_worker *bailiff;

/* Half of a change would be a policy that the kernel refuses to go back to, and the loan would stay. */
static struct klo_policy policy_of(struct task_struct *task)
{
	struct klo_policy now;

	raw_spin_lock_irq(&task->pi_lock);
	now = (struct klo_policy){ task->policy, task->rt_priority, task->sched_reset_on_fork };
	raw_spin_unlock_irq(&task->pi_lock);
	return now;
}

static bool same_policy(struct klo_policy a, struct klo_policy b)
{
	return a.policy == b.policy && a.priority == b.priority &&
	       a.reset_on_fork == b.reset_on_fork;
}

/* SCHED_FIFO is worth more than SCHED_RR, which shares the CPU with its equals. */
static bool outranks(struct klo_policy a, struct klo_policy b)
{
	if (a.priority != b.priority)
		return a.priority > b.priority;
	return a.policy == SCHED_FIFO && b.policy == SCHED_RR;
}

/*
 * Any thread may step down from a real-time priority, and a borrower must not end above its own
 * policy in that way. So this repeats the checks of a change that is made with no loan. Clearing the
 * flag that a loan sets takes CAP_SYS_NICE, so the kernel has checked that change.
 */
static bool is_entitled(const struct klo_thread *thread, struct klo_policy policy)
{
	struct task_struct *task = thread->task;
	const struct klo_policy own = thread->own;

	if (!policy.reset_on_fork || has_capability_noaudit(task, CAP_SYS_NICE))
		return true;
	if (own.policy == SCHED_IDLE && policy.policy != SCHED_IDLE &&
	    nice_to_rlimit(task_nice(task)) > task_rlimit(task, RLIMIT_NICE))
		return false;
	return policy.priority <= own.priority ||
	       policy.priority <= task_rlimit(task, RLIMIT_RTPRIO);
}

/* What the thread would have with no loan, which takes in any change since the loan began. */
static struct klo_policy own_policy(const struct klo_thread *thread)
{
	const struct klo_policy now = policy_of(thread->task), own = thread->own;

	if (!thread->lent.priority)
		return now;
	if (same_policy(now, thread->lent) || !is_entitled(thread, now))
		return own;
	/* sched_setparam() changes just the priority, and so leaves the loan's policy and flag. */
	if (own.priority && now.policy == thread->lent.policy && now.reset_on_fork)
		return (struct klo_policy){ own.policy, now.priority, own.reset_on_fork };
	return now;
}

/* The nice value outlasts a real-time policy. The slice and the timer slack would be reset. */
static void set_policy(struct task_struct *task, struct klo_policy policy, u64 slice)
{
	const struct sched_attr attr = {
		.size = sizeof(attr),
		.sched_policy = policy.policy,
		.sched_flags = policy.reset_on_fork ? SCHED_FLAG_RESET_ON_FORK : 0,
		.sched_nice = task_nice(task),
		.sched_priority = policy.priority,
		.sched_runtime = slice,
	};

	sched_setattr_nocheck(task, &attr);
}

/* Gives the thread the greater of what it is due and its own. */
static void settle(struct klo_thread *thread)
{
	struct task_struct *task = thread->task;
	const struct klo_policy own = own_policy(thread);
	const bool borrows = thread->due.priority > own.priority && own.policy != SCHED_DEADLINE;
	const struct klo_policy next = borrows ? thread->due : own;

	if (!thread->lent.priority)
		thread->own_slack_ns = task->timer_slack_ns;
	if ((borrows || thread->lent.priority) && !same_policy(policy_of(task), next) &&
	    !READ_ONCE(task->exit_state)) {
		set_policy(task, next, klo_custom_slice(task));
		if (!next.priority)
			task->timer_slack_ns = thread->own_slack_ns ?: task->timer_slack_ns;
	}
	thread->own = own;
	thread->lent = borrows ? next : (struct klo_policy){};
}

static void add_party(struct klo_member *member)
{
	lockdep_assert_held(&lend_lock);
	if (member->is_party)
		return;
	list_add_tail(&member->party, &parties);
	/* Pairs with each change of awaited: that sees a party, or the next holder_for() sees it. */
	smp_store_mb(member->is_party, true);
}

/* A member that this finds stays until lend_lock is dropped: see klo_lend_forget(). */
static struct klo_member *holder_for(const struct klo_member *sleeper)
{
	const u64 awaited = atomic64_read(&sleeper->awaited);
	const struct klo_task_id id = { lower_32_bits(awaited & ~ASLEEP), upper_32_bits(awaited) };
	struct klo_member *holder;

	if (!(awaited & ASLEEP) || atomic_read(&sleeper->gone))
		return NULL;
	rcu_read_lock();
	holder = klo_find_member(sleeper->domain, id);
	rcu_read_unlock();
	return holder;
}

/* A cycle ends the walk, since its members are by then due as much. */
static void lend_along_chain(struct klo_member *member)
{
	struct task_struct *lender = member->task;
	struct klo_policy loan = own_policy(member->thread);

	loan.priority = min_t(u8, loan.priority, HIGHEST_LOAN);
	loan.reset_on_fork = true; /* so that no child inherits it */
	while ((member = holder_for(member)) && outranks(loan, member->due) &&
	       klo_same_real_time_budget(lender, member->task)) {
		if (!member->is_party)
			klo_count(member->domain, KLO_COUNT_LOANS);
		add_party(member);
		member->due = loan;
	}
}

static void rebalance(void)
{
	struct klo_member *member, *next;

	lockdep_assert_held(&lend_lock);
	/* Whoever may lend below stays a party, so that its wake-up at any moment calls the bailiff. */
	list_for_each_entry(member, &parties, party) {
		member->due = (struct klo_policy){};
		member->was_waiting =
			atomic64_read(&member->awaited) && !atomic_read(&member->gone);
	}
	list_for_each_entry(member, &parties, party)
		lend_along_chain(member);

	/* A thread may be a member of several domains. */
	list_for_each_entry(member, &parties, party)
		member->thread->due = (struct klo_policy){};
	list_for_each_entry(member, &parties, party) {
		if (outranks(member->due, member->thread->due))
			member->thread->due = member->due;
	}
	list_for_each_entry(member, &parties, party)
		settle(member->thread);

	list_for_each_entry_safe(member, next, &parties, party) {
		if (member->due.priority || member->was_waiting)
			continue;
		list_del(&member->party);
		WRITE_ONCE(member->is_party, false);
	}
}

static void rebalance_for_bailiff(struct kthread_work *work)
{
	rt_mutex_lock(&lend_lock);
	rebalance();
	rt_mutex_unlock(&lend_lock);
}

static DEFINE_KTHREAD_WORK(bailiff_work, rebalance_for_bailiff);

static void call_bailiff(struct irq_work *work)
{
	kthread_queue_work(bailiff, &bailiff_work);
}

static struct irq_work bailiff_call = IRQ_WORK_INIT_HARD(call_bailiff);

/* Says whether the member was a party, and so whether any loan may have to change. */
static bool set_awaited(struct klo_member *member, u64 awaited)
{
	/* The exchange's full barrier pairs with add_party(). */
	atomic64_xchg(&member->awaited, awaited);
	return READ_ONCE(member->is_party);
}

/* From the hook on context switches, for a member that has gone to sleep. */
void klo_lend_asleep(struct klo_member *member)
{
	s64 awaited = atomic64_read(&member->awaited);

	/* This fails if a wake-up has come first. Its full barrier pairs with add_party(). */
	if (awaited && atomic64_try_cmpxchg(&member->awaited, &awaited, awaited | ASLEEP) &&
	    READ_ONCE(member->is_party))
		irq_work_queue(&bailiff_call);
}

/* From the hook on wake-ups, under the scheduler's locks. */
void klo_lend_woken(struct klo_member *member)
{
	if (atomic64_read(&member->awaited) && set_awaited(member, 0))
		irq_work_queue(&bailiff_call);
}

/*
 * The calling thread, which is @self, is about to sleep for @holder; or, if that is no task, has
 * woken. An ordinary thread that no chain reaches takes no lock here.
 */
void klo_lend(struct klo_domain *domain, struct klo_task_id self, struct klo_task_id holder)
{
	struct klo_member *member;
	bool matters = false;

	rcu_read_lock();
	member = klo_find_caller(domain, self);
	if (member)
		matters = set_awaited(member, (u64)holder.generation << 32 | holder.slot) ||
			  (holder.generation && current->rt_priority);
	rcu_read_unlock();
	if (!matters)
		return;

	rt_mutex_lock(&lend_lock);
	rcu_read_lock();
	member = klo_find_caller(domain, self);
	if (member)
		add_party(member);
	rcu_read_unlock();
	rebalance();
	rt_mutex_unlock(&lend_lock);
}

/* For a member that is gone. No chain leads to or from it, so it ceases to be a party. */
void klo_lend_forget(struct klo_member *member)
{
	rt_mutex_lock(&lend_lock);
	if (member->is_party)
		rebalance();
	rt_mutex_unlock(&lend_lock);
}

int __init klo_lend_init(void)
{
	bailiff = kthread_create_worker(0, "klosure-lend");
	if (IS_ERR(bailiff))
		return PTR_ERR(bailiff);
	set_policy(bailiff->task, (struct klo_policy){ SCHED_FIFO, BAILIFF_PRIORITY }, 0);
	wake_up_process(bailiff->task); /* Linux 6.14 and later leave that to the caller */
	return 0;
}

/* Once no hook can run. */
void klo_lend_exit(void)
{
	irq_work_sync(&bailiff_call);
	kthread_destroy_worker(bailiff);
	WARN_ON_ONCE(!list_empty(&parties));
}
