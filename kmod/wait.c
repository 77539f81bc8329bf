// SPDX-License-Identifier: GPL-2.0
/*
 * Beginning a wait, and the two sorts that come by ioctl(): blocking, and with an eventfd.
 *
 * Every member maps the heap at one address, so the address itself is the key. No page is looked up
 * or pinned, and the word is read once, when the wait begins: unmapping or truncating the heap does
 * nothing to a waiter.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"

void klo_waiter_init(struct klo_waiter *waiter, struct klo_client *client,
		     const struct klo_wait_args *args)
{
	*waiter = (struct klo_waiter){ .client = client, .args = *args };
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
	return args->timeout_ns ? 0 : -ETIMEDOUT;
}

static int try_queue(struct klo_domain *domain, struct klo_waiter *waiter)
{
	int err;

	spin_lock(&domain->wait_lock);
	/* Pairs with the waker's fence between changing the word and looking for sleepers. */
	smp_mb__after_spinlock();
	err = reason_not_to_wait(domain, waiter) ?: klo_queue_add(domain, waiter);
	spin_unlock(&domain->wait_lock);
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
		if (!READ_ONCE(waiter->queued))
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
