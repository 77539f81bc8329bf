/* SPDX-License-Identifier: MIT */
/*
 * The backend: waiting, notice of death, the asymmetric barrier and the GC status word, provided
 * by futexes (futex.c) or by the kernel module (kmod.c).
 *
 * It keeps its shared state in the heap file: one struct backend_shared, and one struct
 * backend_slot in each entry of the task table. Both start as zeros. A task is a struct
 * klo_task_id, a slot and a generation. Every function returns a negative errno on failure and
 * leaves errno undefined.
 */
#ifndef KLO_BACKEND_BACKEND_H
#define KLO_BACKEND_BACKEND_H

#include <errno.h>
#include <limits.h>
#include <linux/klosure.h>
#include <pthread.h>

#include "base/atomic.h"
#include "base/base.h"

#define BACKEND_NO_TASK ((struct klo_task_id){ 0, 0 })
#define BACKEND_WAKE_ALL INT_MAX
#define BACKEND_SIGNALLED (-ERESTART)

enum backend_kind {
	BACKEND_AUTO,
	BACKEND_FUTEX,
	BACKEND_KMOD,
	BACKEND_KINDS,
};

/* Once in the run. Private to this folder. */
struct backend_shared {
	u32 kind;
	u32 choice;
	u32 flags;
	u32 gc_changes;
	u64 gc_status;
};

/**
 * struct handoff - what a task has learnt of its own wake-ups, on kmod; see handoff.c
 * @woke_at: when it last woke somebody, or 0 if it has slept since
 * @carried: the post that its present wait is to take into the kernel, or 0
 * @wake_ns: what a wake-up takes
 * @doubt: rounds of waking and sleeping that it must yet see before it posts
 * @penalty: what its last wrong guess set @doubt to, less one for each right guess since
 * @has_posted: that last wake-up
 */
struct handoff {
	u64 woke_at;
	u64 carried;
	u32 wake_ns;
	u16 doubt;
	u16 penalty;
	bool has_posted;
};

/**
 * struct inheritance - a task's part in priority lending, on futex; see inherit.c
 * @pid_namespace: in which @tid names its thread
 * @tid: its thread
 * @futex: on which it sleeps to lend
 * @lenders: a bit for each slot whose task may be asleep on a futex that this one holds
 */
struct inheritance {
	u64 pid_namespace;
	u32 tid;
	u32 futex;
	u64 lenders[KLO_MAX_TASKS / 64];
};

/* Once in each task slot, and never cleared or copied by anyone else. Private to this folder. */
struct backend_slot {
	u32 generation;
	u32 interrupted;
	u64 exec_byte;
	pthread_mutex_t life;
	pthread_mutex_t exec_life;
	pthread_mutex_t claim;
	union {
		struct handoff handoff;
		struct inheritance inheritance;
	};
};

/**
 * struct backend_config - where a run keeps the backend's state
 * @heap_fd: the heap file, open read-write until backend_close()
 * @shared: in the mapped heap
 * @slots: the struct backend_slot of task slot 0, in the mapped heap
 * @slot_stride: bytes from one task slot to the next; there are at most KLO_MAX_TASKS
 * @kind: what the user asked for; a joiner that asks for another than the run's is refused
 * @create: this process is making the run, which nobody else can join yet
 */
struct backend_config {
	int heap_fd;
	struct backend_shared *shared;
	struct backend_slot *slots;
	size_t slot_stride;
	enum backend_kind kind;
	bool create;
};

/**
 * struct backend - one process's use of one run; its threads share it
 * @kind: BACKEND_FUTEX or BACKEND_KMOD
 * @needs_fence: the run has no asymmetric barrier, so what would be its light side must be a
 *               full fence. The same in every member, for the run's life.
 * @reason: static text: why the run has this backend, or why backend_open() failed
 *
 * The other fields are private to this folder. The struct must not move while it is open.
 */
struct backend {
	enum backend_kind kind;
	bool needs_fence;
	const char *reason;

	const struct backend_ops *ops;
	struct backend_config config;
	const u64 *gc_status;
	const struct klo_status *status;
	struct klo_posts *posts;
	u64 pid_namespace;
	struct life_locks *life_locks;
	u64 exec_byte;
	int fd;
	bool forked;
};

/* The most words in one wait. futex_waitv() takes 128, of which the backend needs a few. */
#define BACKEND_MAX_WORDS 120

/* An aligned word in the heap, and the value that a sleep needs it to hold. */
struct backend_word {
	const u32 *addr;
	u64 value;
};

/**
 * struct backend_wait - what to wait for
 * @addr: a word in the heap, aligned to @size
 * @size: 1 or 4. Two bytes that are waited on must not share an aligned 4-byte word.
 * @value: sleep only if the word holds this
 * @more: further words. The wait sleeps only if all hold their values, and a wake on any ends it.
 *        A word may be listed twice. The list must stay as it is until the wait has ended.
 * @more_count: below backend_word_limit()
 * @ring_args: room that backend_ring_wait() needs if there are further words, kept as they are
 * @timeout_ns: from now, or KLO_FOREVER
 * @self: the calling task, so that backend_interrupt() can end the wait; may be BACKEND_NO_TASK
 * @owner: the task whose death should end the wait; may be BACKEND_NO_TASK
 * @yield: @owner holds what the caller needs. On kmod, first lend this CPU to it if it is preempted,
 *         and then the caller's real-time priority for as long as it sleeps.
 * @owner_repays: on futex, lend that priority, as backend_offer_priority() describes
 * @tell_signals: give BACKEND_SIGNALLED, not -EINTR, after a signal handler that lacks SA_RESTART
 */
struct backend_wait {
	const void *addr;
	u32 size;
	u32 value;
	const struct backend_word *more;
	u32 more_count;
	struct klo_waitv_args *ring_args;
	u64 timeout_ns;
	struct klo_task_id self;
	struct klo_task_id owner;
	bool yield;
	bool owner_repays;
	bool tell_signals;
};

/*
 * On failure backend->reason names the cause and there is nothing to close. Every thread must have
 * unregistered or ended before backend_close(), and before the heap is unmapped.
 */
int backend_open(struct backend *backend, const struct backend_config *config);
void backend_close(struct backend *backend);

/*
 * For the child's side of fork(), in place of backend_close(): drops what would make the parent
 * look alive, and touches nothing shared. Async-signal-safe.
 */
void backend_after_fork(struct backend *backend);

const char *backend_name(enum backend_kind kind);

/* What backend_open() would find for a new run: 0, or an error with its cause and fix in @why. */
int backend_check_kmod(const char **why);
int backend_check_barrier(const char **why);

/*
 * Binds the calling thread to @slot under a new generation, never 0, or fails with -EBUSY if a
 * live thread has or is taking the slot. This is atomic under a kill, so register first and mark
 * the slot as used afterwards. Whether an earlier task's remains were recovered is the caller's
 * business. A thread may be registered in several runs.
 */
int backend_register(struct backend *backend, u32 slot, struct klo_task_id *id);

/* By the thread that registered. From here on the task counts as dead. */
void backend_unregister(struct backend *backend, struct klo_task_id id);

/*
 * Has the task unregistered, exited, been killed or called exec? Never true of a stopped task, and
 * never false again. When true, all of its stores are visible. It costs a few loads (a system
 * call only under user-mode emulation, which has no robust futexes).
 */
bool backend_task_dead(const struct backend *backend, struct klo_task_id id);

/* Is the task in @slot known to be on no CPU, so that spinning on it is useless? A hint. */
static inline bool backend_off_cpu(const struct backend *backend, u32 slot)
{
	return backend->status && load_relaxed(&backend->status->tasks[slot].off_cpu);
}

/* Is it known to lack only a CPU, being neither asleep nor stopped? A hint too. */
static inline bool backend_preempted(const struct backend *backend, u32 slot)
{
	return backend_off_cpu(backend, slot) &&
	       load_relaxed(&backend->status->tasks[slot].preempted);
}

/* Whether backend_off_cpu() can tell. */
static inline bool backend_sees_cpus(const struct backend *backend)
{
	return backend->kind == BACKEND_KMOD && (backend->status->features & KLO_FEATURE_ON_CPU);
}

/* Lends this CPU to a preempted task. Returns false at once if it could not, as always on futex. */
bool backend_yield_to(struct backend *backend, struct klo_task_id id);

/**
 * backend_wait() - sleep, if a word still holds a value
 *
 * The comparison is ordered after the caller's earlier stores, and atomic against backend_wake().
 *
 * Return: 0 if woken, if the word differed, or for no reason: look again. -ETIMEDOUT.
 * -EOWNERDEAD if the owner is dead, or died. -EINTR after backend_interrupt() or a signal handler.
 * A wait that returns an error has consumed no wake-up.
 */
int backend_wait(struct backend *backend, const struct backend_wait *wait);

/*
 * How many words one wait can be woken through, from 1 to BACKEND_MAX_WORDS. It can fall, when the
 * kernel first refuses such a wait; that one then finds a changed word by looking now and then.
 * Wake such waiters with BACKEND_WAKE_ALL, since one that is woken twice uses up both wake-ups.
 */
u32 backend_word_limit(const struct backend *backend);

/* Wakes up to @count waiters on @addr, of any sort and in any process, and says how many. */
int backend_wake(struct backend *backend, const void *addr, int count);

/*
 * The same by @self, the calling task. If the task tends to sleep next,
 * the wake-up may be left to its wait, or at worst for KLO_COVER_NS; the result is then 1.
 */
int backend_hand_off(struct backend *backend, struct klo_task_id self, const void *addr, int count);

/*
 * Priority lending on futex; on kmod the offer is never needed, and is false. After an offer, a task
 * that sees that @owner will call backend_repay() when it lets go may wait with @owner_repays. Until
 * that call, the wait's time-out holds only if the task has a CPU that @owner does not want.
 */
bool backend_offer_priority(struct backend *backend, struct klo_task_id self,
			    struct klo_task_id owner);
void backend_repay(struct backend *backend, struct klo_task_id self);

/*
 * Makes the task's current wait, or else its next that would sleep, return -EINTR. Store the
 * reason first. It may be another process's task. Async-signal-safe.
 */
void backend_interrupt(struct backend *backend, struct klo_task_id id);

/*
 * The heavy side of the asymmetric barrier: every registered task of the run passes a full fence
 * before this returns 0. With needs_fence it is only a fence of the caller's own. On futex it
 * takes milliseconds, so nobody may be kept waiting for it.
 */
int backend_barrier(struct backend *backend);

/* Pairs with the transition that stored it, which is a full fence. */
static inline u64 backend_gc_status(const struct backend *backend)
{
	return load_acquire(backend->gc_status);
}

/**
 * backend_gc_transition() - apply one operation of klo_gc_next(), and wake backend_gc_wait()
 * @payload: for a new pause or concurrent status; else 0
 * @status: in, the only status to move from, or KLO_GC_ANY; out, the status that was found
 *
 * On kmod the word lives in the kernel, and is KLO_GC_UNINITIALIZED again once no process has the
 * run open. So every opener tries KLO_GC_SET_INITIALIZED, and one that wins voids any collection
 * and disable depth that the heap still records.
 *
 * Return: 0 if this call made the transition, -EBUSY if it was refused and nothing changed.
 */
int backend_gc_transition(struct backend *backend, enum klo_gc_op op, u64 payload, u64 *status);

/* As backend_wait(), until the GC status differs from @seen. @wait's addr, size, value: unused. */
int backend_gc_wait(struct backend *backend, u64 seen, const struct backend_wait *wait);

/*
 * A poller is a wait that an event loop can watch: its fd becomes readable when the wait ends. The
 * waker sees an ordinary waiter, so count it as a sleeper before arming it. On futex it costs a
 * thread; on kmod none. One thread at a time uses a poller, and a forked child may only close it.
 */
struct backend_poller;

int backend_poller_open(struct backend *backend, struct backend_poller **result);
void backend_poller_close(struct backend_poller *poller);
int backend_poller_fd(const struct backend_poller *poller);

/* Withdraws any earlier wait, makes the fd unreadable and starts @wait, whose self is unused. */
int backend_poller_arm(struct backend_poller *poller, const struct backend_wait *wait);

/* Withdraws the wait and makes the fd unreadable. Returns whether the wait had ended by itself. */
bool backend_poller_disarm(struct backend_poller *poller);

/*
 * Waits as completions on the caller's own io_uring; -EOPNOTSUPP on futex. They fill @sqe, all but
 * its user_data, and @args, which must stay put until the completion. Its res is 0 or -EAGAIN for
 * "look again", -ETIMEDOUT, -EOWNERDEAD or -ECANCELED, which the end of @wait's self causes too.
 * Like backend_poller_arm(), they fail with -EDQUOT while the run has KLO_MAX_WAITERS such waits.
 */
struct io_uring_sqe;

int backend_ring_wait(struct backend *backend, struct io_uring_sqe *sqe, struct klo_wait_args *args,
		      const struct backend_wait *wait);
int backend_ring_gc_wait(struct backend *backend, struct io_uring_sqe *sqe,
			 struct klo_wait_args *args, u64 seen, const struct backend_wait *wait);

/* Ends a submitted wait with -ECANCELED; -ENOENT if it has already ended. */
int backend_ring_cancel(struct backend *backend, const struct klo_wait_args *args);

#endif
