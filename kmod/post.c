// SPDX-License-Identifier: GPL-2.0
/*
 * Posted wake-ups. A task that expects to sleep in a moment can leave a wake-up in its post, a word
 * that it shares with the module, and then hand it over with the wait. Should it do anything else,
 * the module delivers the post: when the task leaves its CPU or dies, and else when its cover ends.
 *
 * Invariant: while a task's status shows it as covered, its timer has yet to look at its post.
 * selftests/model/post.pml is a model of this.
 *
 * Any member can write any post, which gains it nothing but wake-ups in its own domain.
 */
#include "internal.h"

static u64 *post_of(const struct klo_member *member)
{
	return &member->domain->posts->wakes[member->id.slot];
}

static u16 *covered_of(const struct klo_member *member)
{
	return &member->domain->status->tasks[member->id.slot].covered;
}

/* The task takes its post back by an exchange too, so just one of them has it. */
void klo_post_deliver(struct klo_domain *domain, u32 slot)
{
	const u64 post = xchg(&domain->posts->wakes[slot], 0);
	const u64 addr = post & ~KLO_POST_ALL;

	if (addr == KLO_GC_WAIT_ADDR)
		return;
	klo_count(domain, KLO_COUNT_LATE_POSTS);
	klo_wake(domain, addr, post & KLO_POST_ALL ? U32_MAX : 1, false);
}

static void deliver(struct work_struct *work)
{
	struct klo_member *member = container_of(work, struct klo_member, post_work);

	klo_post_deliver(member->domain, member->id.slot);
}

static enum hrtimer_restart end_cover(struct hrtimer *timer)
{
	struct klo_member *member = container_of(timer, struct klo_member, cover_timer);

	/* Pairs with the task's fence between posting and looking at its cover. */
	smp_store_mb(*covered_of(member), 0);
	if (READ_ONCE(*post_of(member)))
		queue_work(klo_workqueue, &member->post_work);
	return HRTIMER_NORESTART;
}

/* From the hook on context switches, which may start a timer but not queue work. */
void klo_post_leaves_cpu(struct klo_member *member)
{
	if (READ_ONCE(*post_of(member)) && READ_ONCE(*covered_of(member)))
		hrtimer_start(&member->cover_timer, 0, HRTIMER_MODE_REL_HARD);
}

/*
 * Covers the calling thread after a wait that began at @since. Moving a timer can cost as much as a
 * system call, so only a quick exchange is covered, and one move serves many of its rounds.
 */
void klo_post_cover(struct klo_domain *domain, struct klo_task_id self, ktime_t since)
{
	const ktime_t now = ktime_get();
	struct klo_member *member;

	if (now - since > KLO_COVER_NS || current->rt_priority)
		return;
	rcu_read_lock();
	member = klo_find_caller(domain, self);
	if (member &&
	    (!READ_ONCE(*covered_of(member)) || member->covered_until - now < KLO_COVER_NS / 2)) {
		/* In this order, a timer that fires at any moment can only withdraw the cover. */
		WRITE_ONCE(*covered_of(member), 1);
		member->covered_until = now + KLO_COVER_NS;
		hrtimer_start(&member->cover_timer, member->covered_until, HRTIMER_MODE_ABS_HARD);
	}
	rcu_read_unlock();
}

void klo_post_init(struct klo_member *member)
{
	klo_hrtimer_setup(&member->cover_timer, end_cover, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_HARD);
	INIT_WORK(&member->post_work, deliver);
}

/* Once no hook or command can find the member. Its slot may have a new task, and a new post. */
void klo_post_destroy(struct klo_member *member)
{
	if (hrtimer_cancel(&member->cover_timer))
		end_cover(&member->cover_timer);
	if (cancel_work_sync(&member->post_work))
		deliver(&member->post_work);
}
