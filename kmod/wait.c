// SPDX-License-Identifier: GPL-2.0
/*
 * Beginning a wait, and the two sorts that come by ioctl(): blocking, and with an eventfd.
 *
 * Every member maps the heap at one address, so the address itself is the key. No page is looked up
 * or pinned, and each word is read once, when the wait begins: unmapping or truncating the heap does
 * nothing to a waiter.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"

static int copy_more_words(struct klo_waiter *waiter, const struct klo_wait_word __user *more)
{
	struct klo_wait_word word;
	unsigned int i;

	for (i = 1; i < waiter->word_count; i++) {
		if (copy_from_user(&word, more++, sizeof(word)))
			return -EFAULT;
		if (word.addr == KLO_GC_WAIT_ADDR || !IS_ALIGNED(word.addr, sizeof(u32)) ||
		    word.value > U32_MAX)
			return -EINVAL;
		waiter->words[i] = (struct klo_word){ .key.addr = word.addr, .value = word.value };
	}
	return 0;
}

static void waiter_destroy(struct klo_waiter *waiter)
{
	if (waiter->words != &waiter->only_word)
		kfree(waiter->words);
}

static int waiter_init(struct klo_waiter *waiter, struct klo_client *client,
		       const struct klo_waitv_args *args)
{
	int err;

	*waiter = (struct klo_waiter){
		.words = &waiter->only_word,
		.word_count = 1 + args->more_count,
		.is_real_time = current->rt_priority,
		.client = client,
		.args = args->wait,
		.wake = { args->wake_addr, args->wake_count },
		.began = ktime_get(),
		.deadline.expires = KTIME_MAX,
		.expiry_result = -ETIMEDOUT,
	};
	timerqueue_init(&waiter->deadline);
	if (args->wait.timeout_ns < KTIME_MAX / 2)
		waiter->deadline.expires = ktime_add_ns(waiter->began, args->wait.timeout_ns);
	if (args->more_count)
		waiter->words = kmalloc_array(waiter->word_count, sizeof(*waiter->words),
					      GFP_KERNEL_ACCOUNT);
	if (!waiter->words)
		return -ENOMEM;
	waiter->words->key.addr = args->wait.addr;
	waiter->words->value = args->wait.value;
	err = copy_more_words(waiter, u64_to_user_ptr(args->more));
	if (err)
		waiter_destroy(waiter);
	return err;
}

struct klo_waiter *klo_waiter_new(struct klo_client *client, const struct klo_waitv_args *args)
{
	struct klo_waiter *waiter = kmalloc(sizeof(*waiter), GFP_KERNEL_ACCOUNT);
	int err = waiter ? waiter_init(waiter, client, args) : -ENOMEM;

	if (!err)
		return waiter;
	kfree(waiter);
	return ERR_PTR(err);
}

void klo_waiter_free(struct klo_waiter *waiter)
{
	waiter_destroy(waiter);
	kfree(waiter);
}

static int read_word(const struct klo_domain *domain, u64 addr, u32 size, u64 *value)
{
	if (size == sizeof(u8))
		return get_user(*value, (u8 __user *)u64_to_user_ptr(addr));
	if (size == sizeof(u32))
		return get_user(*value, (u32 __user *)u64_to_user_ptr(addr));
	*value = READ_ONCE(domain->status->gc);
	return 0;
}

static int compare_words(const struct klo_domain *domain, const struct klo_waiter *waiter)
{
	unsigned int i;
	u64 value;

	for (i = 0; i < waiter->word_count; i++) {
		if (read_word(domain, waiter->words[i].key.addr,
			      i ? sizeof(u32) : waiter->args.size, &value))
			return -EFAULT;
		if (value != waiter->words[i].value)
			return -EAGAIN;
	}
	return 0;
}

/* Whatever would end a wait does so under wait_lock, after its cause is visible here. */
static int reason_not_to_wait(struct klo_domain *domain, const struct klo_waiter *waiter)
{
	const struct klo_wait_args *args = &waiter->args;
	int err;

	lockdep_assert_held(&domain->wait_lock);
	if (READ_ONCE(waiter->client->detached))
		return -ENOTCONN;
	pagefault_disable();
	err = compare_words(domain, waiter);
	pagefault_enable();
	if (err)
		return err;
	if (args->owner.generation && !klo_task_live(domain, args->owner))
		return -EOWNERDEAD;
	if (args->self.generation && !klo_task_live(domain, args->self))
		return -ESRCH;
	if (waiter->sleeper && args->self.generation &&
	    __test_and_clear_bit(args->self.slot, domain->interrupted))
		return klo_interrupt_result(waiter);
	return args->timeout_ns ? 0 : -ETIMEDOUT;
}

static int try_queue(struct klo_domain *domain, struct klo_waiter *waiter)
{
	int err;

	spin_lock(&domain->wait_lock);
	klo_queue_count_real_time(domain, waiter, 1);
	/* Pairs with the waker's fence between changing the word and looking for sleepers. */
	smp_mb();
	err = reason_not_to_wait(domain, waiter) ?: klo_queue_add(domain, waiter);
	if (err)
		klo_queue_count_real_time(domain, waiter, -1);
	spin_unlock(&domain->wait_lock);
	return err;
}

/* After success, the waiter's complete() will be called once, and may already have been. */
int klo_waiter_begin(struct klo_waiter *waiter)
{
	struct klo_domain *domain = waiter->client->domain;
	int err;

	if (waiter->wake.count) {
		klo_count(domain, KLO_COUNT_HAND_OFFS);
		klo_wake(domain, waiter->wake.addr, waiter->wake.count, true);
	}
	/* A ring's thread has other work, and the ring's lock. */
	if ((waiter->args.flags & KLO_WAIT_YIELD) && waiter->args.owner.generation && !waiter->cmd)
		klo_yield(domain, waiter->args.owner);
	while ((err = try_queue(domain, waiter)) == -EFAULT) {
		/* With no lock held, this brings the pages in. */
		err = compare_words(domain, waiter);
		if (err)
			return err;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return err;
}

static void wake_sleeper(struct klo_waiter *waiter)
{
	if (waiter->sleeper == current)
		return;
	if (waiter->waker_sleeps)
		wake_up_interruptible_sync(&waiter->bed);
	else
		wake_up_process(waiter->sleeper);
}

/* Returns how the wait ends if nothing else has ended it. */
static int sleep_while_queued(struct klo_domain *domain, struct klo_waiter *waiter)
{
	const bool lends = (waiter->args.flags & KLO_WAIT_LEND) && domain->track_cpu;
	ktime_t *deadline =
		waiter->deadline.expires == KTIME_MAX ? NULL : &waiter->deadline.expires;
	int result = 0;

	while (!result && READ_ONCE(waiter->queued)) {
		/* Any wake-up ends the loan, even one after which the wait goes on. */
		if (lends)
			klo_lend(domain, waiter->args.self, waiter->args.owner);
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
	if (lends)
		klo_lend(domain, waiter->args.self, (struct klo_task_id){});
	return result;
}

int klo_wait_blocking(struct klo_client *client, const struct klo_waitv_args *args)
{
	struct klo_domain *domain = client->domain;
	DECLARE_WAITQUEUE(entry, current);
	struct klo_waiter waiter;
	int err = waiter_init(&waiter, client, args);

	if (err)
		return err;
	waiter.sleeper = current;
	waiter.complete = wake_sleeper;
	init_waitqueue_head(&waiter.bed);
	__add_wait_queue(&waiter.bed, &entry);
	err = klo_waiter_begin(&waiter);
	if (!err) {
		/* This takes wait_lock in any case, so whoever ended the wait is done with it. */
		klo_waiter_end(&waiter, sleep_while_queued(domain, &waiter));
		err = waiter.result;
	}
	waiter_destroy(&waiter);
	if ((args->wait.flags & KLO_WAIT_COVER) && domain->track_cpu)
		klo_post_cover(domain, args->wait.self, waiter.began);
	return err;
}

static void free_eventfd_waiter(struct klo_waiter *waiter)
{
	eventfd_ctx_put(waiter->eventfd);
	klo_waiter_free(waiter);
}

static void signal_eventfd(struct klo_waiter *waiter)
{
	if (waiter->result != -ECANCELED)
		eventfd_signal(waiter->eventfd);
	free_eventfd_waiter(waiter);
}

int klo_wait_eventfd(struct klo_client *client, const struct klo_waitv_args *args)
{
	struct eventfd_ctx *eventfd = eventfd_ctx_fdget(args->wait.eventfd);
	struct klo_waiter *waiter;
	int err;

	if (IS_ERR(eventfd))
		return -EBADF;
	waiter = klo_waiter_new(client, args);
	if (IS_ERR(waiter)) {
		eventfd_ctx_put(eventfd);
		return PTR_ERR(waiter);
	}
	waiter->eventfd = eventfd;
	waiter->complete = signal_eventfd;
	err = klo_waiter_begin(waiter);
	if (err)
		free_eventfd_waiter(waiter);
	return err;
}
