// SPDX-License-Identifier: MIT
/*
 * Waking and then sleeping in one system call, on kmod. A send cannot know that a receive follows,
 * so a task learns whether its wake-ups are followed by a sleep, and sooner than a wake-up takes.
 * While they are, it posts each one, and its next wait takes the post into the kernel.
 *
 * A wrong guess loses nothing but time, since the module delivers a post that is left lying: see
 * kmod/post.c. Each doubles the number of rounds that the task must see before it guesses again.
 */
#include "backend/ops.h"
#include "base/clock.h"

#define FEWEST_ROUNDS 2
#define MOST_ROUNDS 1024
/* A wake-up that seems to take longer than this was preempted. */
#define LONGEST_WAKE_NS (50 * NS_PER_US)

static struct handoff *handoff_of(const struct backend *backend, struct klo_task_id self)
{
	return &backend_slot(backend, self.slot)->handoff;
}

void handoff_begin(struct backend *backend, struct klo_task_id self)
{
	*handoff_of(backend, self) = (struct handoff){ .doubt = FEWEST_ROUNDS };
}

/* Returns 0 if the module has delivered it. Pairs with the exchange in klo_post_deliver(). */
static u64 take_post(struct backend *backend, struct klo_task_id self)
{
	return exchange(&backend->posts->wakes[self.slot], 0, SEQ_CST);
}

static bool may_post(const struct backend *backend, struct klo_task_id self)
{
	return load_relaxed(&backend->status->tasks[self.slot].covered) &&
	       !load_relaxed(&backend->status->real_time_sleepers);
}

static bool post(struct backend *backend, struct klo_task_id self, const void *addr, int count)
{
	if ((count != 1 && count != BACKEND_WAKE_ALL) || (uintptr_t)addr & KLO_POST_ALL ||
	    !may_post(backend, self))
		return false;
	store_release(&backend->posts->wakes[self.slot],
		      (uintptr_t)addr | (count == 1 ? 0 : KLO_POST_ALL));
	fence(SEQ_CST); /* pairs with end_cover(): it sees the post, or this sees the cover gone */
	return may_post(backend, self) || !take_post(backend, self);
}

static u64 address_of(u64 post)
{
	return post & ~KLO_POST_ALL;
}

static int count_of(u64 post)
{
	return post & KLO_POST_ALL ? BACKEND_WAKE_ALL : !!post;
}

static void deliver(struct backend *backend, u64 post)
{
	backend_wake(backend, (const void *)(uintptr_t)address_of(post), count_of(post));
}

/* Ends the round that the task's last wake-up began, and gives the post that is still owed, or 0. */
static u64 end_round(struct backend *backend, struct klo_task_id self, bool is_in_time)
{
	struct handoff *handoff = handoff_of(backend, self);
	const u64 owed = handoff->has_posted ? take_post(backend, self) : 0;

	if (handoff->has_posted && (!owed || !is_in_time))
		handoff->doubt = handoff->penalty = min(2 * handoff->penalty + 1, MOST_ROUNDS);
	else if (!is_in_time)
		handoff->doubt = max(handoff->doubt, FEWEST_ROUNDS);
	else if (handoff->doubt)
		handoff->doubt--;
	else if (handoff->penalty)
		handoff->penalty--;
	handoff->has_posted = false;
	handoff->woke_at = 0;
	return owed;
}

int handoff_wake(struct backend *backend, struct klo_task_id self, const void *addr, int count)
{
	struct handoff *handoff = handoff_of(backend, self);
	const u64 start = monotonic_ns();
	int woken;

	if (handoff->woke_at)
		deliver(backend, end_round(backend, self, false));
	if (!handoff->doubt && post(backend, self, addr, count)) {
		handoff->has_posted = true;
		handoff->woke_at = start;
		return 1;
	}
	woken = backend_wake(backend, addr, count);
	/* If the woken task took the CPU, its reply may be there already, and the round shows nothing. */
	if (woken > 0 && !load_relaxed(&backend->status->tasks[self.slot].preempted)) {
		handoff->woke_at = monotonic_ns();
		handoff->wake_ns = min(min(handoff->woke_at - start, LONGEST_WAKE_NS),
				       2 * handoff->wake_ns + NS_PER_US);
	}
	return woken;
}

void handoff_wait(struct backend *backend, struct klo_task_id self, struct klo_waitv_args *args)
{
	struct handoff *handoff = handoff_of(backend, self);

	if (!handoff->woke_at)
		return;
	handoff->carried =
		end_round(backend, self, monotonic_ns() - handoff->woke_at <= handoff->wake_ns);
	args->wake_addr = address_of(handoff->carried);
	args->wake_count = count_of(handoff->carried);
	if (!handoff->doubt)
		args->wait.flags |= KLO_WAIT_COVER;
}

void handoff_end_wait(struct backend *backend, struct klo_task_id self, bool has_woken)
{
	struct handoff *handoff = handoff_of(backend, self);

	if (!has_woken)
		deliver(backend, handoff->carried);
	handoff->carried = 0;
}
