// SPDX-License-Identifier: GPL-2.0
/* Threads in task slots: their beginning and end, yielding to one, and the barrier across all. */
#include <linux/cpumask.h>
#include <linux/rwsem.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "internal.h"
#include "trace.h"

/* Held for reading from the claim in mm_changes() until the member is queued to be freed. */
static DECLARE_RWSEM(retiring);

static u64 slot_life(const struct klo_domain *domain, u32 slot)
{
	/* Pairs with set_life(). */
	return smp_load_acquire(&domain->status->tasks[slot].life);
}

static void set_life(const struct klo_member *member, u32 state)
{
	/* Whoever sees a task gone sees all that it stored. User space reads with acquire too. */
	smp_store_release(&member->domain->status->tasks[member->id.slot].life,
			  KLO_TASK_LIFE(member->id.generation, state));
}

bool klo_task_live(const struct klo_domain *domain, struct klo_task_id id)
{
	return slot_life(domain, id.slot) == KLO_TASK_LIFE(id.generation, KLO_TASK_LIVE);
}

/* The slot is free for another thread as soon as this returns true. */
static bool claim_end(struct klo_member *member)
{
	if (atomic_xchg(&member->gone, 1))
		return false;
	set_life(member, KLO_TASK_GONE);
	return true;
}

static void free_member(struct work_struct *work)
{
	struct klo_member *member = container_of(to_rcu_work(work), struct klo_member, free_work);

	cancel_work_sync(&member->retire_work);
	klo_post_destroy(member);
	klo_mm_unwatch(&member->mm_watch);
	put_task_struct(member->task);
	klo_domain_put(member->domain);
	kfree(member);
}

static void retire(struct klo_member *member, bool died)
{
	klo_queue_task_gone(member->domain, member->id, died);
	klo_post_deliver(member->domain, member->id.slot);
	klo_lend_forget(member);
	xa_cmpxchg(&member->domain->members, member->id.slot, member, NULL, 0);
	klo_hooks_remove(member);
	queue_rcu_work(klo_workqueue, &member->free_work);
}

/* Cancelling the work would not do as a claim: it loses any that a hook queues meanwhile. */
static bool claim_retirement(struct klo_member *member)
{
	return atomic_xchg(&member->awaits_retirement, 0);
}

static void retire_dead(struct work_struct *work)
{
	struct klo_member *member = container_of(work, struct klo_member, retire_work);

	if (claim_retirement(member))
		retire(member, true);
}

static bool claim_death(struct klo_member *member)
{
	if (!claim_end(member))
		return false;
	klo_count(member->domain, KLO_COUNT_DEATHS);
	trace_klosure_death(member->domain->id, member->id.slot, member->id.generation);
	return true;
}

/* From a hook, on the thread that ended, with preemption off. */
void klo_member_died(struct klo_member *member)
{
	if (!claim_death(member))
		return;
	/* Pairs with claim_retirement(), whose caller must see the task as gone. */
	atomic_set_release(&member->awaits_retirement, 1);
	queue_work(klo_workqueue, &member->retire_work);
}

/*
 * Freeing an address space can take seconds. This is called before that, when no thread can store
 * through it any more. The exit hook comes afterwards or, from Linux 6.16, just before. Then this
 * takes the work back, since a worker can be kept from its CPU until long after the process has gone.
 */
static bool mm_changes(struct mmu_interval_notifier *watch, const struct mmu_notifier_range *range,
		       unsigned long sequence)
{
	struct klo_member *member = container_of(watch, struct klo_member, mm_watch);

	if (!klo_mm_is_ending(range))
		return true;
	down_read(&retiring);
	if (claim_death(member) || claim_retirement(member))
		retire(member, true);
	else
		flush_work(&member->retire_work);
	up_read(&retiring);
	return true;
}

/* A dying process need not have the device open, so nothing else keeps the module for it. */
void __exit klo_members_exit(void)
{
	down_write(&retiring);
	up_write(&retiring);
}

static const struct mmu_interval_notifier_ops mm_watch_ops = {
	.invalidate = mm_changes,
};

static int watch_thread(struct klo_member *member)
{
	int err = klo_mm_watch(&member->mm_watch, &mm_watch_ops);

	if (err)
		return err;
	err = klo_hooks_add(member);
	if (err)
		klo_mm_unwatch(&member->mm_watch);
	return err;
}

static int take_slot(struct klo_client *client, struct klo_member *member)
{
	struct klo_domain *domain = client->domain;
	u32 slot = member->id.slot;
	u64 life = slot_life(domain, slot);
	int err;

	lockdep_assert_held(&domain->members_lock);
	if (client->detached)
		return -ENOTCONN;
	if ((u32)life == KLO_TASK_LIVE)
		return -EBUSY;
	member->id.generation = (upper_32_bits(life) ?: member->id.generation) + 1 ?: 1;

	/* This replaces a dead member that is not yet retired. */
	err = xa_err(xa_store(&domain->members, slot, member, GFP_KERNEL_ACCOUNT));
	if (err)
		return err;
	WRITE_ONCE(domain->status->tasks[slot].off_cpu, 0);
	WRITE_ONCE(domain->status->tasks[slot].covered, 0);
	WRITE_ONCE(domain->status->tasks[slot].preempted, 0);
	klo_queue_task_begins(domain, slot);
	set_life(member, KLO_TASK_LIVE);
	atomic_set_release(&member->gone, 0);
	return 0;
}

int klo_register(struct klo_client *client, struct klo_task_id *id)
{
	struct klo_domain *domain = client->domain;
	struct klo_member *member;
	int err;

	/* A ring's command may run on another thread than the submitter, or after the exit hook. */
	if (current->flags & (PF_IO_WORKER | PF_KTHREAD | PF_EXITING))
		return -EOPNOTSUPP;
	member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return -ENOMEM;
	member->task = current;
	member->off_cpu = domain->track_cpu ? &domain->status->tasks[id->slot].off_cpu : NULL;
	member->domain = domain;
	member->client = client;
	member->id = *id;
	atomic_set(&member->gone, 1); /* until it has the slot */
	klo_post_init(member);
	INIT_WORK(&member->retire_work, retire_dead);
	INIT_RCU_WORK(&member->free_work, free_member);
	err = watch_thread(member);
	if (err) {
		kfree(member);
		return err;
	}
	get_task_struct(current);
	kref_get(&domain->ref);

	mutex_lock(&domain->members_lock);
	err = take_slot(client, member);
	*id = member->id;
	mutex_unlock(&domain->members_lock);
	if (err) {
		klo_hooks_remove(member);
		queue_rcu_work(klo_workqueue, &member->free_work);
	}
	return err;
}

struct klo_member *klo_find_member(struct klo_domain *domain, struct klo_task_id id)
{
	struct klo_member *member = xa_load(&domain->members, id.slot);

	RCU_LOCKDEP_WARN(!rcu_read_lock_held(), "the member could be freed");
	if (!member || !klo_same_task(member->id, id) || atomic_read(&member->gone))
		return NULL;
	return member;
}

struct klo_member *klo_find_caller(struct klo_domain *domain, struct klo_task_id id)
{
	struct klo_member *member = klo_find_member(domain, id);

	return member && member->task == current ? member : NULL;
}

int klo_unregister(struct klo_domain *domain, struct klo_task_id id)
{
	struct klo_member *member;
	int err = -ESRCH;

	rcu_read_lock();
	member = klo_find_member(domain, id);
	if (member && member->task != current)
		err = -EPERM;
	else if (member && claim_end(member))
		err = 0;
	rcu_read_unlock();
	if (!err)
		retire(member, false);
	return err;
}

void klo_unregister_all(struct klo_client *client)
{
	struct klo_domain *domain = client->domain;
	struct klo_member *member;
	unsigned long slot;

	lockdep_assert_held(&domain->members_lock);
	rcu_read_lock();
	xa_for_each(&domain->members, slot, member) {
		if (member->client != client || !claim_end(member))
			continue;
		rcu_read_unlock();
		retire(member, false);
		rcu_read_lock();
	}
	rcu_read_unlock();
}

/* Returns 1 if the scheduler took the hint, which it does only for a preempted thread. */
int klo_yield(struct klo_domain *domain, struct klo_task_id id)
{
	struct task_struct *thread = NULL;
	struct klo_member *member;
	bool yielded;

	rcu_read_lock();
	member = klo_find_member(domain, id);
	if (member)
		thread = get_task_struct(member->task);
	rcu_read_unlock();
	if (!thread)
		return -ESRCH;

	yielded = task_is_running(thread) && !klo_task_on_cpu(thread) && yield_to(thread, true) > 0;
	put_task_struct(thread);
	if (yielded)
		klo_count(domain, KLO_COUNT_YIELDS);
	return yielded;
}

static void full_fence(void *unused)
{
	/* An interrupt is not a barrier on every CPU. Pairs with those in klo_barrier(). */
	smp_mb();
}

/*
 * A thread for which this is false passes a full barrier before it next runs in user space: that of
 * the hook on context switches or, with no hook, that of __schedule() after it is queued.
 */
static bool may_be_running(const struct klo_member *member)
{
	if (atomic_read(&member->gone))
		return false;
	if (member->off_cpu)
		return !READ_ONCE(*member->off_cpu);
	return READ_ONCE(member->task->on_rq) || klo_task_on_cpu(member->task);
}

/*
 * As membarrier() does, but to the CPUs of this domain's threads alone. A thread that leaves the CPU
 * read here passes the full barrier of __schedule() as it does.
 */
int klo_barrier(struct klo_domain *domain)
{
	struct klo_member *member;
	unsigned long slot;
	cpumask_var_t cpus;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;
	/* The caller's stores come before the look at the run queues. */
	smp_mb();
	rcu_read_lock();
	xa_for_each(&domain->members, slot, member) {
		if (may_be_running(member))
			__cpumask_set_cpu(task_cpu(member->task), cpus);
	}
	rcu_read_unlock();
	on_each_cpu_mask(cpus, full_fence, NULL, true);
	/* The caller's loads come after every member's fence. */
	smp_mb();
	free_cpumask_var(cpus);
	klo_count(domain, KLO_COUNT_BARRIERS);
	return 0;
}
