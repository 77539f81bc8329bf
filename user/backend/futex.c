// SPDX-License-Identifier: MIT
/* The backend that needs no module: futexes, membarrier, and a GC status word in the heap. */
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/futex.h"
#include "base/clock.h"

/* Where a sleeper cannot be woken by an interrupt or a death, it looks this often. */
#define PROBE_INTERVAL_NS (NS_PER_SECOND / 100)
/* The one watcher that the kernel wakes for a death may be killed before it wakes the others. */
#define WATCH_INTERVAL_NS NS_PER_SECOND

/* backend_shared.gc_changes counts transitions above this bit. */
#define GC_HAS_WAITERS 1U

/* A wait's own words, the one for interrupts, and its owner's signs of life. */
#define ENTRIES_MAX (BACKEND_MAX_WORDS + 1 + LIFE_WORDS_MAX)
static_assert(ENTRIES_MAX <= FUTEX_WAITV_MAX, "one futex_waitv() takes them all");

/* Before Linux 5.16, under emulation, or behind a system-call filter. */
static bool waitv_missing;

static u64 deadline_after(u64 timeout_ns)
{
	u64 deadline;

	if (timeout_ns == KLO_FOREVER ||
	    __builtin_add_overflow(monotonic_ns(), timeout_ns, &deadline))
		return KLO_FOREVER;
	return deadline;
}

static const u32 *word_around(const void *addr)
{
	return (const u32 *)((const char *)addr - (uintptr_t)addr % sizeof(u32));
}

int futex_wake(const void *word, int count)
{
	return backend_result(syscall(SYS_futex, word, FUTEX_WAKE, count));
}

/* Returns 0 if woken through any entry, or -EAGAIN, -ETIMEDOUT or -EINTR. */
static int sleep_on(const struct futex_waitv *entries, int count, u64 deadline)
{
	struct timespec time = { (time_t)(deadline / NS_PER_SECOND),
				 (long)(deadline % NS_PER_SECOND) };
	const struct timespec *limit = deadline == KLO_FOREVER ? NULL : &time;
	int err;

	if (count == 1)
		return backend_result(syscall(SYS_futex, entries->uaddr, FUTEX_WAIT_BITSET,
					      entries->val, limit, NULL, FUTEX_BITSET_MATCH_ANY));
	err = backend_result(syscall(SYS_futex_waitv, entries, count, 0, limit, CLOCK_MONOTONIC));
	if (err != -ENOSYS && err != -EPERM)
		return min(err, 0);
	store_relaxed(&waitv_missing, true);
	return -EAGAIN;
}

/* Reads the futex that holds @wait's first word, and says whether all have the awaited values. */
static bool still_holds(const struct backend_wait *wait, u32 *futex_value)
{
	for (u32 i = 0; i < wait->more_count; i++)
		if (load_relaxed(wait->more[i].addr) != wait->more[i].value)
			return false;
	*futex_value = load_relaxed(word_around(wait->addr));
	if (wait->size == 1)
		return ((const u8 *)futex_value)[(uintptr_t)wait->addr % sizeof(u32)] ==
		       wait->value;
	return *futex_value == wait->value;
}

static int reason_to_stop(struct backend *backend, struct klo_task_id owner, u32 *interrupted)
{
	if (owner.generation && life_over(backend, owner)) {
		life_wake_watchers(backend, owner.slot);
		return -EOWNERDEAD;
	}
	/* Pairs with the release in futex_interrupt(), which follows the store of its reason. */
	if (interrupted && load_relaxed(interrupted) && exchange(interrupted, 0, ACQUIRE))
		return -EINTR;
	return 0;
}

/* Sleeps until @deadline at most. Returns -EAGAIN if the caller should check again and go on. */
static int sleep_once(struct backend *backend, const struct backend_wait *wait, u32 futex_value,
		      const u32 *interrupted, u64 deadline)
{
	struct futex_waitv entries[ENTRIES_MAX];
	u64 until = deadline;
	int count = 0, err;

	entries[count++] = futex_entry(word_around(wait->addr), futex_value);
	for (u32 i = 0; i < wait->more_count; i++)
		entries[count++] = futex_entry(wait->more[i].addr, wait->more[i].value);
	if (interrupted)
		entries[count++] = futex_entry(interrupted, 0);
	if (wait->owner.generation) {
		int words = life_watch(backend, wait->owner, &entries[count]);

		if (words < 0)
			return -EAGAIN;
		count += words;
		until = min(until, deadline_after(words ? WATCH_INTERVAL_NS : PROBE_INTERVAL_NS));
	}
	if (count > 1 && load_relaxed(&waitv_missing)) {
		count = 1;
		until = min(until, deadline_after(PROBE_INTERVAL_NS));
	}
	err = sleep_on(entries, count, until);
	return err == -ETIMEDOUT && until != deadline ? -EAGAIN : err;
}

int futex_sleep(struct backend *backend, const struct backend_wait *wait, u32 *interrupted)
{
	u64 deadline = deadline_after(wait->timeout_ns);
	u32 value;
	int err;

	if ((wait->size != 1 && wait->size != 4) || (uintptr_t)wait->addr % wait->size ||
	    wait->more_count >= BACKEND_MAX_WORDS)
		return -EINVAL;
	/* Pairs with the waker's fence between changing the word and looking for sleepers. */
	fence(SEQ_CST);
	do {
		if (!still_holds(wait, &value))
			return 0;
		err = reason_to_stop(backend, wait->owner, interrupted);
		if (err)
			return err;
		err = sleep_once(backend, wait, value, interrupted, deadline);
	} while (err == -EAGAIN);
	if (err == -EINTR && wait->tell_signals &&
	    (!load_relaxed(&waitv_missing) || signal_may_interrupt()))
		return BACKEND_SIGNALLED;
	if (err)
		return err;

	/* futex_waitv() names one futex that was woken, and may hide a wake-up on the word. */
	err = reason_to_stop(backend, wait->owner, interrupted);
	if (err)
		futex_wake(word_around(wait->addr), 1);
	return err;
}

static int futex_wait(struct backend *backend, const struct backend_wait *wait)
{
	const int err = wait->owner_repays ? inherit_sleep(backend, wait) : -EOPNOTSUPP;

	if (err != -EOPNOTSUPP)
		return err;
	if (!wait->self.generation)
		return futex_sleep(backend, wait, NULL);
	return futex_sleep(backend, wait, &backend_slot(backend, wait->self.slot)->interrupted);
}

static u32 futex_word_limit(const struct backend *backend)
{
	(void)backend;
	return load_relaxed(&waitv_missing) ? 1 : BACKEND_MAX_WORDS;
}

static int futex_wake_word(struct backend *backend, const void *addr, int count)
{
	(void)backend;
	return futex_wake(word_around(addr), count);
}

static void futex_interrupt(struct backend *backend, struct klo_task_id id)
{
	struct backend_slot *slot = backend_slot(backend, id.slot);

	if (load_relaxed(&slot->generation) != id.generation)
		return;
	/* Pairs with the acquire in reason_to_stop(). */
	store_release(&slot->interrupted, 1);
	futex_wake(&slot->interrupted, 1);
}

static int membarrier(int command)
{
	return backend_result(syscall(SYS_membarrier, command, 0, 0));
}

int backend_check_barrier(const char **why)
{
	int commands = membarrier(MEMBARRIER_CMD_QUERY);

	*why = NULL;
	if (commands < 0)
		*why = "the membarrier system call is denied: allow it in the seccomp profile";
	else if (!(commands & MEMBARRIER_CMD_GLOBAL))
		*why = "a kernel with nohz_full has no global membarrier: load the module";
	return *why ? -EPERM : 0;
}

/*
 * This waits for an RCU grace period. MEMBARRIER_CMD_GLOBAL_EXPEDITED is far quicker, but it goes by
 * a copy of each process's registration that the scheduler lets go stale, and then skips its CPU.
 */
static int futex_barrier(struct backend *backend)
{
	fence(SEQ_CST);
	return backend->needs_fence ? 0 : membarrier(MEMBARRIER_CMD_GLOBAL);
}

static int futex_gc_transition(struct backend *backend, enum klo_gc_op op, u64 payload, u64 *status)
{
	struct backend_shared *shared = backend->config.shared;
	u64 expected = *status, next;
	u32 changes;

	*status = backend_gc_status(backend);
	do {
		next = klo_gc_next(*status, op, payload);
		if (next == KLO_GC_ANY || (expected != KLO_GC_ANY && expected != *status))
			return -EBUSY;
	} while (!try_cmpxchg(&shared->gc_status, status, next, SEQ_CST));
	fence(SEQ_CST);

	/* Pairs with futex_gc_wait(): it sees the new status, or this sees its bit. */
	changes = load_relaxed(&shared->gc_changes);
	while (!try_cmpxchg(&shared->gc_changes, &changes, (changes | GC_HAS_WAITERS) + 1, SEQ_CST))
		;
	/* The bit is gone, so a kill here would strand sleepers: their sleep is bounded. */
	if (changes & GC_HAS_WAITERS)
		futex_wake(&shared->gc_changes, BACKEND_WAKE_ALL);
	return 0;
}

/* The status is wider than a futex, so sleepers watch a count of its changes. */
static int futex_gc_wait(struct backend *backend, u64 seen, const struct backend_wait *wait)
{
	u32 *changes = &backend->config.shared->gc_changes;
	struct backend_wait change = *wait;
	int err;

	change.addr = changes;
	change.size = sizeof(*changes);
	change.value = fetch_or(changes, GC_HAS_WAITERS, SEQ_CST) | GC_HAS_WAITERS;
	change.timeout_ns = min(wait->timeout_ns, WATCH_INTERVAL_NS);
	if (backend_gc_status(backend) != seen)
		return 0;
	err = futex_wait(backend, &change);
	return err == -ETIMEDOUT && change.timeout_ns != wait->timeout_ns ? 0 : err;
}

static int futex_register(struct backend *backend, u32 slot, struct klo_task_id *id)
{
	const int err = life_begin(backend, slot, id);

	if (!err)
		inherit_begin(backend, slot);
	return err;
}

static const struct backend_ops futex_ops = {
	.close = life_locks_close,
	.after_fork = life_locks_after_fork,
	.register_task = futex_register,
	.unregister_task = life_end,
	.task_dead = life_over,
	.wait = futex_wait,
	.word_limit = futex_word_limit,
	.wake = futex_wake_word,
	.offer_priority = inherit_offer,
	.repay = inherit_repay,
	.interrupt = futex_interrupt,
	.heavy_barrier = futex_barrier,
	.gc_transition = futex_gc_transition,
	.gc_wait = futex_gc_wait,
	.poller_start = poller_thread_start,
	.poller_stop = poller_thread_stop,
};

int futex_open(struct backend *backend)
{
	struct backend_shared *shared = backend->config.shared;
	bool has_barrier = !backend_check_barrier(&backend->reason);
	bool has_life_words = life_words_work();

	if (backend->config.create)
		shared->flags =
			(has_barrier ? 0 : RUN_NEEDS_FENCE) | (has_life_words ? 0 : RUN_LIFE_LOCKS);
	if (!has_barrier && !(shared->flags & RUN_NEEDS_FENCE)) {
		backend->reason = "the run relies on membarrier, which this process is denied";
		return -EPERM;
	}
	if (!has_life_words && !(shared->flags & RUN_LIFE_LOCKS)) {
		backend->reason = "the run relies on robust futexes, which this process lacks";
		return -EPERM;
	}
	backend->ops = &futex_ops;
	backend->pid_namespace = inherit_namespace();
	backend->needs_fence = shared->flags & RUN_NEEDS_FENCE;
	backend->gc_status = &shared->gc_status;
	return shared->flags & RUN_LIFE_LOCKS ? life_locks_open(backend) : 0;
}
