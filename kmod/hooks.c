// SPDX-License-Identifier: GPL-2.0
/*
 * Probes on the scheduler's tracepoints, which see members exit, call exec, wake and change CPU.
 * They run for every thread on the host, so they are registered only while a domain needs them.
 *
 * A file's release comes too late for a death, since a forked child can keep the file open. Preempt
 * notifiers are not unlinked when a thread exits.
 */
#include <linux/binfmts.h>
#include <linux/rculist.h>
#include <linux/sched/isolation.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>

#include "internal.h"

/*
 * Registering a probe just after its removal waits for an RCU grace period, which would be most of
 * a short program's time. So the hooks outlast the last domain by this much.
 */
#define LINGER_JIFFIES HZ

struct hook {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
	unsigned int users; /* hooks_lock */
	bool registered;    /* hooks_lock */
};

static DEFINE_MUTEX(hooks_lock);
static DEFINE_MUTEX(threads_lock);

/* Every thread that has members. Written under threads_lock and read under RCU. */
static DEFINE_READ_MOSTLY_HASHTABLE(threads, 12);

static __always_inline struct hlist_head *bucket_of(const struct task_struct *thread)
{
	return &threads[hash_ptr(thread, HASH_BITS(threads))];
}

static __always_inline struct klo_thread *find_thread(const struct task_struct *task)
{
	struct klo_thread *thread;

	hlist_for_each_entry_rcu(thread, bucket_of(task), node, lockdep_is_held(&threads_lock)) {
		if (thread->task == task)
			return thread;
	}
	return NULL;
}

static __always_inline void for_members_of(const struct task_struct *task,
					   void (*tell)(struct klo_member *member))
{
	struct klo_thread *thread = find_thread(task);
	struct klo_member *member;

	if (!thread)
		return;
	hlist_for_each_entry_rcu(member, &thread->members, node) {
		if (!atomic_read(&member->gone))
			tell(member);
	}
}

static void leaves_cpu(struct klo_member *member, bool preempted)
{
	if (!member->off_cpu)
		return;
	WRITE_ONCE(member->domain->status->tasks[member->id.slot].preempted, preempted);
	WRITE_ONCE(*member->off_cpu, 1);
	klo_post_leaves_cpu(member);
}

static void is_preempted(struct klo_member *member)
{
	leaves_cpu(member, true);
}

/* On the way back to user space, that is a preemption too. */
static void calls_schedule(struct klo_member *member)
{
	const unsigned int state = READ_ONCE(member->task->__state);

	leaves_cpu(member, state == TASK_RUNNING);
	if (state & TASK_INTERRUPTIBLE)
		klo_lend_asleep(member);
}

static void gets_cpu(struct klo_member *member)
{
	if (!member->off_cpu)
		return;
	/* Pairs with klo_barrier(): it interrupts this CPU, or the member sees its stores. */
	smp_store_mb(*member->off_cpu, 0);
}

/* Under the run queue's lock, which makes this an RCU reader and forbids waking anything. */
static void probe_switch(void *data, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	if (preempt)
		for_members_of(prev, is_preempted);
	else
		for_members_of(prev, calls_schedule);
	for_members_of(next, gets_cpu);
}

/*
 * The same holds here. A thread that sleeps uninterruptibly is only on its way to its wait. The
 * freezer changes a sleeper's state without waking it, so a thaw is a wake-up too.
 */
static void probe_waking(void *data, struct task_struct *task)
{
	if (READ_ONCE(task->__state) & (TASK_INTERRUPTIBLE | TASK_FROZEN))
		for_members_of(task, klo_lend_woken);
}

static void thread_ended(const struct task_struct *task)
{
	rcu_read_lock();
	for_members_of(task, klo_member_died);
	rcu_read_unlock();
}

static void KLO_EXIT_PROBE(probe_exit, thread)
{
	thread_ended(thread);
}

static void probe_exec(void *data, struct task_struct *thread, pid_t old_pid,
		       struct linux_binprm *bprm)
{
	thread_ended(thread);
}

/* Every domain needs the first two. */
static struct hook hooks[] = {
	{ "sched_process_exit", probe_exit },
	{ "sched_process_exec", probe_exec },
	{ "sched_switch", probe_switch },
	{ "sched_waking", probe_waking },
};

static unsigned int hooks_needed(bool track_cpu)
{
	return track_cpu ? ARRAY_SIZE(hooks) : 2;
}

static void unregister_unused(struct work_struct *work)
{
	struct hook *hook;

	mutex_lock(&hooks_lock);
	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (hook->registered && !hook->users) {
			tracepoint_probe_unregister(hook->tracepoint, hook->probe, NULL);
			hook->registered = false;
		}
	}
	mutex_unlock(&hooks_lock);
}

static DECLARE_DELAYED_WORK(linger_work, unregister_unused);

/* Adding or removing a probe patches code, which interrupts every CPU. */
static bool hooks_should_stay(void)
{
	return housekeeping_enabled(HK_TYPE_DOMAIN) || housekeeping_enabled(HK_TYPE_TICK);
}

void klo_hooks_put(bool track_cpu)
{
	unsigned int i;

	mutex_lock(&hooks_lock);
	for (i = 0; i < hooks_needed(track_cpu); i++) {
		if (!--hooks[i].users && !hooks_should_stay())
			mod_delayed_work(system_dfl_wq, &linger_work, LINGER_JIFFIES);
	}
	mutex_unlock(&hooks_lock);
}

int klo_hooks_get(bool track_cpu)
{
	struct hook *hook;
	int err = 0;

	mutex_lock(&hooks_lock);
	for (hook = hooks; hook < hooks + hooks_needed(track_cpu); hook++) {
		hook->users++;
		if (hook->registered || err)
			continue;
		err = tracepoint_probe_register(hook->tracepoint, hook->probe, NULL);
		hook->registered = !err;
	}
	mutex_unlock(&hooks_lock);
	if (err)
		klo_hooks_put(track_cpu);
	return err;
}

/* The limit bounds the work of a hook. */
int klo_hooks_add(struct klo_member *member)
{
	struct klo_thread *thread, *spare = kzalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT);
	int err = -EDQUOT;

	if (!spare)
		return -ENOMEM;
	mutex_lock(&threads_lock);
	thread = find_thread(member->task);
	if (!thread) {
		swap(thread, spare);
		thread->task = member->task;
		hlist_add_head_rcu(&thread->node, bucket_of(thread->task));
	}
	if (thread->member_count < KLO_MAX_THREAD_TASKS) {
		thread->member_count++;
		member->thread = thread;
		hlist_add_head_rcu(&member->node, &thread->members);
		err = 0;
	}
	mutex_unlock(&threads_lock);
	kfree(spare);
	return err;
}

void klo_hooks_remove(struct klo_member *member)
{
	struct klo_thread *thread = member->thread;

	mutex_lock(&threads_lock);
	hlist_del_rcu(&member->node);
	if (!--thread->member_count) {
		hlist_del_rcu(&thread->node);
		kfree_rcu(thread, rcu);
	}
	mutex_unlock(&threads_lock);
}

static void __init match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(hooks); i++) {
		if (!strcmp(tracepoint->name, hooks[i].name))
			hooks[i].tracepoint = tracepoint;
	}
}

/* These tracepoints are not exported, so they are found by name. */
int __init klo_hooks_init(void)
{
	unsigned int i;

	/* Registering by name checks no prototype; these do, and generate no code. */
	check_trace_callback_type_sched_process_exit(probe_exit);
	check_trace_callback_type_sched_process_exec(probe_exec);
	check_trace_callback_type_sched_switch(probe_switch);
	check_trace_callback_type_sched_waking(probe_waking);

	for_each_kernel_tracepoint(match_tracepoint, NULL);
	for (i = 0; i < ARRAY_SIZE(hooks); i++) {
		if (!hooks[i].tracepoint) {
			pr_err("klosure: this kernel has no %s tracepoint\n", hooks[i].name);
			return -ENOENT;
		}
	}
	return 0;
}

void __exit klo_hooks_exit(void)
{
	cancel_delayed_work_sync(&linger_work);
	unregister_unused(NULL);
	tracepoint_synchronize_unregister();
}
