// SPDX-License-Identifier: GPL-2.0
/*
 * A domain's queue of waiters, and all that ends a wait.
 *
 * Any user can fill a queue, so wait_lock is never held for work that grows with it, and never
 * taken in an interrupt. Whatever concerns many waiters goes through them in batches, and gives way
 * between. The queue is a tree so that the next batch can find its place again.
 */
#include "internal.h"
#include "trace.h"

/* Words that are looked at under one hold of wait_lock. */
#define BATCH 32

/* In place of a result: the wait goes on. */
#define SPARED 1

/**
 * struct sweep - a walk that ends some waits
 * @next: the least key that is still to be looked at
 * @last: the greatest address, and the greatest serial on any address
 * @most: how many to end at most
 * @ended: how many it has
 * @then_sleeps: the caller is about to sleep
 * @verdict: under wait_lock: how a wait is to end, or SPARED
 * @about: for @verdict
 */
struct sweep {
	struct klo_wait_key next, last;
	u32 most, ended;
	bool then_sleeps;
	int (*verdict)(const struct klo_waiter *waiter, const void *about);
	const void *about;
};

static struct klo_word *word_at(const struct rb_node *node)
{
	return rb_entry_safe(node, struct klo_word, node);
}

static bool key_before(struct klo_wait_key a, struct klo_wait_key b)
{
	return a.addr != b.addr ? a.addr < b.addr : a.serial < b.serial;
}

static bool node_before(struct rb_node *a, const struct rb_node *b)
{
	return key_before(word_at(a)->key, word_at(b)->key);
}

static struct klo_word *first_from(const struct klo_domain *domain, struct klo_wait_key key)
{
	struct rb_node *node = domain->words.rb_node, *first = NULL;

	while (node) {
		if (key_before(word_at(node)->key, key)) {
			node = node->rb_right;
		} else {
			first = node;
			node = node->rb_left;
		}
	}
	return word_at(first);
}

static struct klo_word *first_beyond(const struct klo_domain *domain, u64 addr)
{
	return first_from(domain, (struct klo_wait_key){ addr, U64_MAX });
}

/* A blocking wait lives on its thread's stack, so the limits on threads are its limit. */
static void count_waiter(struct klo_domain *domain, const struct klo_waiter *waiter, int change)
{
	bool full;

	WRITE_ONCE(domain->waiter_count, domain->waiter_count + change);
	if (waiter->sleeper)
		return;
	domain->threadless_count += change;
	full = domain->threadless_count == KLO_MAX_WAITERS;
	/* Every poll for a pause reads this cache line. */
	if (domain->status->queue_full != full)
		WRITE_ONCE(domain->status->queue_full, full);
}

/* A waiter is counted before its words are read, so a waker that has changed one sees the count. */
void klo_queue_count_real_time(struct klo_domain *domain, struct klo_waiter *waiter, int change)
{
	struct klo_status *status = domain->status;

	lockdep_assert_held(&domain->wait_lock);
	if (waiter->is_real_time)
		WRITE_ONCE(status->real_time_sleepers, status->real_time_sleepers + change);
}

int klo_queue_add(struct klo_domain *domain, struct klo_waiter *waiter)
{
	const struct klo_wait_args *args = &waiter->args;
	struct klo_word *word;

	lockdep_assert_held(&domain->wait_lock);
	if (!waiter->sleeper && domain->threadless_count == KLO_MAX_WAITERS)
		return -EDQUOT;
	for (word = waiter->words; word < waiter->words + waiter->word_count; word++) {
		word->key.serial = ++domain->last_serial;
		word->waiter = waiter;
		rb_add(&word->node, &domain->words, node_before);
	}
	waiter->queued = true;
	count_waiter(domain, waiter, 1);
	if (!waiter->sleeper && waiter->deadline.expires != KTIME_MAX &&
	    timerqueue_add(&domain->deadlines, &waiter->deadline))
		hrtimer_start(&domain->timer, waiter->deadline.expires, HRTIMER_MODE_ABS);
	klo_count(domain, KLO_COUNT_SLEEPS);
	trace_klosure_wait(domain->id, args->addr, args->value, args->timeout_ns);
	return 0;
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

/* Returns the part of a batch that it used: all for an eventfd, whose pollers may be many. */
static unsigned int finish(struct klo_domain *domain, struct klo_waiter *waiter, int result)
{
	unsigned int cost = waiter->eventfd ? BATCH : waiter->word_count, i;

	lockdep_assert_held(&domain->wait_lock);
	for (i = 0; i < waiter->word_count; i++)
		rb_erase(&waiter->words[i].node, &domain->words);
	WRITE_ONCE(waiter->queued, false);
	if (timerqueue_node_queued(&waiter->deadline))
		timerqueue_del(&domain->deadlines, &waiter->deadline);
	count_waiter(domain, waiter, -1);
	klo_queue_count_real_time(domain, waiter, -1);
	klo_count(domain, counter_of(result));
	trace_klosure_wait_end(domain->id, waiter->args.addr, result);
	waiter->result = result;
	waiter->complete(waiter);
	return cost;
}

static void give_way(struct klo_domain *domain)
{
	spin_unlock(&domain->wait_lock);
	cond_resched();
	spin_lock(&domain->wait_lock);
}

/* Ends the wait with @result, unless it has ended or not begun. */
void klo_waiter_end(struct klo_waiter *waiter, int result)
{
	struct klo_domain *domain = waiter->client->domain;

	spin_lock(&domain->wait_lock);
	if (waiter->queued)
		finish(domain, waiter, result);
	spin_unlock(&domain->wait_lock);
}

static void expire_waiters(struct work_struct *work)
{
	struct klo_domain *domain = container_of(work, struct klo_domain, expiry_work);
	struct timerqueue_node *first;
	ktime_t now = ktime_get();

	spin_lock(&domain->wait_lock);
	while ((first = timerqueue_getnext(&domain->deadlines)) && first->expires <= now) {
		struct klo_waiter *waiter = container_of(first, struct klo_waiter, deadline);

		finish(domain, waiter, waiter->expiry_result);
		give_way(domain);
	}
	if (first)
		hrtimer_start(&domain->timer, first->expires, HRTIMER_MODE_ABS);
	spin_unlock(&domain->wait_lock);
}

/* One timer serves the domain, so that no waiter's life depends on a running callback. */
static enum hrtimer_restart queue_expiry(struct hrtimer *timer)
{
	queue_work(klo_workqueue, &container_of(timer, struct klo_domain, timer)->expiry_work);
	return HRTIMER_NORESTART;
}

void klo_queue_init(struct klo_domain *domain)
{
	spin_lock_init(&domain->wait_lock);
	domain->words = RB_ROOT;
	timerqueue_init_head(&domain->deadlines);
	klo_hrtimer_setup(&domain->timer, queue_expiry, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	INIT_WORK(&domain->expiry_work, expire_waiters);
}

/* With no waiter left, the work does not start the timer again. */
void klo_queue_destroy(struct klo_domain *domain)
{
	WARN_ON_ONCE(domain->waiter_count);
	hrtimer_cancel(&domain->timer);
	cancel_work_sync(&domain->expiry_work);
}

/* Says whether there is more to do. */
static bool sweep_batch(struct klo_domain *domain, struct sweep *sweep)
{
	struct klo_word *word = first_from(domain, sweep->next);
	unsigned int cost = 0;
	int result;

	while (word && !key_before(sweep->last, word->key)) {
		sweep->next = word->key;
		if (cost >= BATCH)
			return true;
		/* Newcomers have seen the cause, and ending them too could go on for ever. */
		if (word->key.serial > sweep->last.serial) {
			word = first_beyond(domain, word->key.addr);
			cost++;
			continue;
		}
		result = sweep->verdict(word->waiter, sweep->about);
		if (result == SPARED) {
			word = word_at(rb_next(&word->node));
			cost++;
			continue;
		}
		word->waiter->waker_sleeps = sweep->then_sleeps;
		cost += finish(domain, word->waiter, result);
		if (++sweep->ended == sweep->most)
			break;
		/* The one after may have been another word of the same waiter. */
		word = first_from(domain, sweep->next);
	}
	return false;
}

/* Looks at the waiters on the addresses from @sweep's next to its last. Says how many it ended. */
static u32 sweep_queue(struct klo_domain *domain, struct sweep *sweep)
{
	might_sleep();
	spin_lock(&domain->wait_lock);
	sweep->last.serial = domain->last_serial;
	while (sweep_batch(domain, sweep))
		give_way(domain);
	spin_unlock(&domain->wait_lock);
	return sweep->ended;
}

static u32 sweep_all(struct klo_domain *domain,
		     int (*verdict)(const struct klo_waiter *waiter, const void *about),
		     const void *about)
{
	struct sweep sweep = {
		.last.addr = U64_MAX,
		.most = U32_MAX,
		.verdict = verdict,
		.about = about,
	};

	return sweep_queue(domain, &sweep);
}

static int verdict_of_wake(const struct klo_waiter *waiter, const void *unused)
{
	return 0;
}

/* Its priority may be a loan, which it passes on. */
static int verdict_of_unlock(const struct klo_waiter *waiter, const void *unused)
{
	if (!waiter->sleeper || !(waiter->args.flags & KLO_WAIT_LEND))
		return SPARED;
	return READ_ONCE(waiter->sleeper->rt_priority) ? 0 : SPARED;
}

static u32 wake_some(struct klo_domain *domain, u64 addr, u32 count, bool then_sleeps,
		     int (*verdict)(const struct klo_waiter *waiter, const void *about))
{
	struct sweep sweep = {
		.next.addr = addr,
		.last.addr = addr,
		.most = count,
		.then_sleeps = then_sleeps,
		.verdict = verdict,
	};

	return sweep_queue(domain, &sweep);
}

/* Every lender on @addr is woken, whatever @count is, since the holder that it named has let go. */
int klo_wake(struct klo_domain *domain, u64 addr, u32 count, bool then_sleeps)
{
	u32 woken = 0;

	/* Pairs with try_queue(): a lender sees the changed word, or this sees it counted. */
	smp_mb();
	if (READ_ONCE(domain->status->real_time_sleepers))
		woken = wake_some(domain, addr, U32_MAX, then_sleeps, verdict_of_unlock);
	if (woken < count)
		woken += wake_some(domain, addr, count - woken, then_sleeps, verdict_of_wake);
	trace_klosure_wake(domain->id, addr, woken);
	return woken;
}

struct cancel {
	const struct klo_client *client;
	u64 tag;
};

static int verdict_of_cancel(const struct klo_waiter *waiter, const void *about)
{
	const struct cancel *cancel = about;

	if (waiter->client != cancel->client || (cancel->tag && waiter->args.tag != cancel->tag))
		return SPARED;
	return -ECANCELED;
}

/* Cancels the client's waits that have @tag, or all if that is 0, and says how many. */
int klo_cancel(struct klo_client *client, u64 tag)
{
	return sweep_all(client->domain, verdict_of_cancel, &(struct cancel){ client, tag });
}

/* Whichever comes first takes the mark: this, or the task's next wait. */
static int verdict_of_interrupt(const struct klo_waiter *waiter, const void *about)
{
	struct klo_domain *domain = waiter->client->domain;
	const struct klo_task_id *id = about;

	if (!waiter->sleeper || !klo_same_task(waiter->args.self, *id))
		return SPARED;
	return __test_and_clear_bit(id->slot, domain->interrupted) ? klo_interrupt_result(waiter) :
								     SPARED;
}

int klo_interrupt(struct klo_domain *domain, struct klo_task_id id)
{
	bool live;

	spin_lock(&domain->wait_lock);
	live = klo_task_live(domain, id);
	if (live)
		__set_bit(id.slot, domain->interrupted);
	spin_unlock(&domain->wait_lock);
	if (!live)
		return -ESRCH;
	sweep_all(domain, verdict_of_interrupt, &id);
	return 0;
}

void klo_queue_task_begins(struct klo_domain *domain, u32 slot)
{
	spin_lock(&domain->wait_lock);
	__clear_bit(slot, domain->interrupted);
	spin_unlock(&domain->wait_lock);
}

static int verdict_of_leaving(const struct klo_waiter *waiter, const void *about)
{
	const struct klo_task_id *id = about;

	if (klo_same_task(waiter->args.self, *id))
		return -ECANCELED;
	return klo_same_task(waiter->args.owner, *id) ? -EOWNERDEAD : SPARED;
}

/*
 * An owner is a guess, since a lock can change hands while its waiters sleep. So a death also wakes
 * those who named somebody else, to look again.
 */
static int verdict_of_death(const struct klo_waiter *waiter, const void *about)
{
	int result = verdict_of_leaving(waiter, about);

	if (result != SPARED || !waiter->args.owner.generation)
		return result;
	return klo_task_live(waiter->client->domain, waiter->args.owner) ? 0 : -EOWNERDEAD;
}

void klo_queue_task_gone(struct klo_domain *domain, struct klo_task_id id, bool died)
{
	sweep_all(domain, died ? verdict_of_death : verdict_of_leaving, &id);
}
