// SPDX-License-Identifier: GPL-2.0
/*
 * The queue of waiters.
 *
 * Every member maps the heap at one address, so the address itself is the key. No page is looked up
 * or pinned, and the word is read once, when the wait begins: unmapping or truncating the heap does
 * nothing to a waiter.
 */
#include <linux/hash.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"
#include "trace.h"

static struct list_head *bucket_of(struct klo_domain *domain, u64 addr)
{
	return &domain->by_addr[hash_64(addr, KLO_WAIT_HASH_BITS)];
}

static enum klo_counter counter_of(int result)
{
	switch (result) {
	case 0:
		return KLO_COUNT_WOKEN;
	case -EOWNERDEAD:
		return KLO_COUNT_OWNER_DIED;
	case -ETIMEDOUT:
	case -EAGAIN:
		return KLO_COUNT_TIMED_OUT;
	default:
		return KLO_COUNT_CANCELED;
	}
}

static void finish(struct klo_domain *domain, struct klo_waiter *waiter, int result)
{
	lockdep_assert_held(&domain->wait_lock);
	list_del_init(&waiter->node);
	list_del(&waiter->addr_node);
	if (timerqueue_node_queued(&waiter->deadline))
		timerqueue_del(&domain->deadlines, &waiter->deadline);
	WRITE_ONCE(domain->waiter_count, domain->waiter_count - 1);
	klo_count(domain, counter_of(result));
	trace_klosure_wait_end(domain->id, waiter->args.addr, result);
	waiter->result = result;
	waiter->complete(waiter);
}

/* Ends the wait with @result, unless it has ended or not begun. */
void klo_waiter_end(struct klo_waiter *waiter, int result)
{
	struct klo_domain *domain = waiter->client->domain;

	spin_lock_bh(&domain->wait_lock);
	if (!list_empty(&waiter->node))
		finish(domain, waiter, result);
	spin_unlock_bh(&domain->wait_lock);
}

/* One timer serves the domain, so that no waiter's life depends on a running callback. */
static enum hrtimer_restart expire_waiters(struct hrtimer *timer)
{
	struct klo_domain *domain = container_of(timer, struct klo_domain, timer);
	struct timerqueue_node *first;
	ktime_t now = ktime_get();

	spin_lock(&domain->wait_lock);
	while ((first = timerqueue_getnext(&domain->deadlines)) && first->expires <= now) {
		struct klo_waiter *waiter = container_of(first, struct klo_waiter, deadline);

		finish(domain, waiter, waiter->expiry_result);
	}
	if (first)
		hrtimer_start(timer, first->expires, HRTIMER_MODE_ABS_SOFT);
	spin_unlock(&domain->wait_lock);
	return HRTIMER_NORESTART;
}

void klo_waits_init(struct klo_domain *domain)
{
	unsigned int i;

	spin_lock_init(&domain->wait_lock);
	INIT_LIST_HEAD(&domain->waiters);
	for (i = 0; i < ARRAY_SIZE(domain->by_addr); i++)
		INIT_LIST_HEAD(&domain->by_addr[i]);
	timerqueue_init_head(&domain->deadlines);
	klo_hrtimer_setup(&domain->timer, expire_waiters, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
}

void klo_waiter_init(struct klo_waiter *waiter, struct klo_client *client,
		     const struct klo_wait_args *args)
{
	*waiter = (struct klo_waiter){ .client = client, .args = *args };
	INIT_LIST_HEAD(&waiter->node);
	timerqueue_init(&waiter->deadline);
	waiter->expiry_result = -ETIMEDOUT;
	waiter->deadline.expires = KTIME_MAX;
	if (args->timeout_ns < KTIME_MAX / 2)
		waiter->deadline.expires = ktime_add_ns(ktime_get(), args->timeout_ns);
}

static int read_word(const struct klo_domain *domain, const struct klo_wait_args *args, u64 *value)
{
	if (args->size == sizeof(u8))
		return get_user(*value, (u8 __user *)u64_to_user_ptr(args->addr));
	if (args->size == sizeof(u32))
		return get_user(*value, (u32 __user *)u64_to_user_ptr(args->addr));
	*value = READ_ONCE(domain->status->gc);
	return 0;
}

/* Whatever would end a wait does so under wait_lock, after its cause is visible here. */
static int reason_not_to_wait(struct klo_domain *domain, const struct klo_waiter *waiter)
{
	const struct klo_wait_args *args = &waiter->args;
	u64 value;
	int err;

	lockdep_assert_held(&domain->wait_lock);
	if (READ_ONCE(waiter->client->detached))
		return -ENOTCONN;
	pagefault_disable();
	err = read_word(domain, args, &value);
	pagefault_enable();
	if (err)
		return err;
	if (value != args->value)
		return -EAGAIN;
	if (args->owner.generation && !klo_task_live(domain, args->owner))
		return -EOWNERDEAD;
	if (args->self.generation && !klo_task_live(domain, args->self))
		return -ESRCH;
	if (waiter->sleeper && args->self.generation &&
	    __test_and_clear_bit(args->self.slot, domain->interrupted))
		return -EINTR;
	if (!args->timeout_ns)
		return -ETIMEDOUT;
	return domain->waiter_count < KLO_MAX_WAITERS ? 0 : -EDQUOT;
}

static int try_queue(struct klo_domain *domain, struct klo_waiter *waiter)
{
	const struct klo_wait_args *args = &waiter->args;
	int err;

	spin_lock_bh(&domain->wait_lock);
	/* Pairs with the waker's fence between changing the word and looking for sleepers. */
	smp_mb__after_spinlock();
	err = reason_not_to_wait(domain, waiter);
	if (err)
		goto unlock;
	list_add_tail(&waiter->node, &domain->waiters);
	list_add_tail(&waiter->addr_node, bucket_of(domain, args->addr));
	WRITE_ONCE(domain->waiter_count, domain->waiter_count + 1);
	if (!waiter->sleeper && waiter->deadline.expires != KTIME_MAX &&
	    timerqueue_add(&domain->deadlines, &waiter->deadline))
		hrtimer_start(&domain->timer, waiter->deadline.expires, HRTIMER_MODE_ABS_SOFT);
	klo_count(domain, KLO_COUNT_SLEEPS);
	trace_klosure_wait(domain->id, args->addr, args->value, args->timeout_ns);
unlock:
	spin_unlock_bh(&domain->wait_lock);
	return err;
}

/* After success, the waiter's complete() will be called once, and may already have been. */
int klo_waiter_queue(struct klo_waiter *waiter)
{
	struct klo_domain *domain = waiter->client->domain;
	u64 value;
	int err;

	while ((err = try_queue(domain, waiter)) == -EFAULT) {
		if (read_word(domain, &waiter->args, &value))
			return -EFAULT;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return err;
}

static void wake_sleeper(struct klo_waiter *waiter)
{
	if (waiter->sleeper != current)
		wake_up_process(waiter->sleeper);
}

/* Returns how the wait ends if nothing else has ended it. */
static int sleep_while_queued(struct klo_waiter *waiter)
{
	ktime_t *deadline =
		waiter->deadline.expires == KTIME_MAX ? NULL : &waiter->deadline.expires;
	int result = 0;

	while (!result) {
		set_current_state(TASK_INTERRUPTIBLE | TASK_FREEZABLE);
		if (list_empty(&waiter->node))
			break;
		if (signal_pending(current))
			result = deadline ? -EINTR : -ERESTARTNOHAND;
		else if (!schedule_hrtimeout_range(deadline, current->timer_slack_ns,
						   HRTIMER_MODE_ABS))
			result = -ETIMEDOUT;
	}
	__set_current_state(TASK_RUNNING);
	return result;
}

int klo_wait_blocking(struct klo_client *client, const struct klo_wait_args *args)
{
	struct klo_waiter waiter;
	int err;

	klo_waiter_init(&waiter, client, args);
	waiter.sleeper = current;
	waiter.complete = wake_sleeper;
	err = klo_waiter_queue(&waiter);
	if (err)
		return err;
	/* This takes wait_lock in any case, so whoever ended the wait is done with the waiter. */
	klo_waiter_end(&waiter, sleep_while_queued(&waiter));
	return waiter.result;
}

static void free_eventfd_waiter(struct klo_waiter *waiter)
{
	eventfd_ctx_put(waiter->eventfd);
	kfree(waiter);
}

static void signal_eventfd(struct klo_waiter *waiter)
{
	if (waiter->result != -ECANCELED)
		eventfd_signal(waiter->eventfd);
	free_eventfd_waiter(waiter);
}

int klo_wait_eventfd(struct klo_client *client, const struct klo_wait_args *args)
{
	struct eventfd_ctx *eventfd = eventfd_ctx_fdget(args->eventfd);
	struct klo_waiter *waiter;
	int err;

	if (IS_ERR(eventfd))
		return -EBADF;
	waiter = kmalloc(sizeof(*waiter), GFP_KERNEL_ACCOUNT);
	if (!waiter) {
		eventfd_ctx_put(eventfd);
		return -ENOMEM;
	}
	klo_waiter_init(waiter, client, args);
	waiter->eventfd = eventfd;
	waiter->complete = signal_eventfd;
	err = klo_waiter_queue(waiter);
	if (err)
		free_eventfd_waiter(waiter);
	return err;
}

int klo_wake(struct klo_domain *domain, u64 addr, u32 count)
{
	struct klo_waiter *waiter, *next;
	int woken = 0;

	spin_lock_bh(&domain->wait_lock);
	list_for_each_entry_safe(waiter, next, bucket_of(domain, addr), addr_node) {
		if (waiter->args.addr != addr)
			continue;
		finish(domain, waiter, 0);
		if (++woken == count)
			break;
	}
	spin_unlock_bh(&domain->wait_lock);
	trace_klosure_wake(domain->id, addr, woken);
	return woken;
}

/* Cancels the client's waits that have @tag, or all if that is 0, and says how many. */
int klo_cancel(struct klo_client *client, u64 tag)
{
	struct klo_domain *domain = client->domain;
	struct klo_waiter *waiter, *next;
	int canceled = 0;

	spin_lock_bh(&domain->wait_lock);
	list_for_each_entry_safe(waiter, next, &domain->waiters, node) {
		if (waiter->client == client && (!tag || waiter->args.tag == tag)) {
			finish(domain, waiter, -ECANCELED);
			canceled++;
		}
	}
	spin_unlock_bh(&domain->wait_lock);
	return canceled;
}

static int interrupt_locked(struct klo_domain *domain, struct klo_task_id id)
{
	struct klo_waiter *waiter;

	lockdep_assert_held(&domain->wait_lock);
	if (!klo_task_live(domain, id))
		return -ESRCH;
	list_for_each_entry(waiter, &domain->waiters, node) {
		if (waiter->sleeper && klo_same_task(waiter->args.self, id)) {
			finish(domain, waiter, -EINTR);
			return 0;
		}
	}
	__set_bit(id.slot, domain->interrupted);
	return 0;
}

int klo_interrupt(struct klo_domain *domain, struct klo_task_id id)
{
	int err;

	spin_lock_bh(&domain->wait_lock);
	err = interrupt_locked(domain, id);
	spin_unlock_bh(&domain->wait_lock);
	return err;
}

void klo_waits_task_begins(struct klo_domain *domain, u32 slot)
{
	spin_lock_bh(&domain->wait_lock);
	__clear_bit(slot, domain->interrupted);
	spin_unlock_bh(&domain->wait_lock);
}

/*
 * An owner is a guess, since a lock can change hands while its waiters sleep. So a death also wakes
 * those who named somebody else, to look again.
 */
void klo_waits_task_gone(struct klo_domain *domain, struct klo_task_id id, bool died)
{
	struct klo_waiter *waiter, *next;

	spin_lock_bh(&domain->wait_lock);
	list_for_each_entry_safe(waiter, next, &domain->waiters, node) {
		if (klo_same_task(waiter->args.self, id))
			finish(domain, waiter, -ECANCELED);
		else if (klo_same_task(waiter->args.owner, id))
			finish(domain, waiter, -EOWNERDEAD);
		else if (died && waiter->args.owner.generation)
			finish(domain, waiter,
			       klo_task_live(domain, waiter->args.owner) ? 0 : -EOWNERDEAD);
	}
	spin_unlock_bh(&domain->wait_lock);
}
