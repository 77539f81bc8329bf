/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A domain is the kernel's side of one run. A client is an open /dev/klosure, a member a thread in
 * one of the domain's task slots, and a waiter a pending wait.
 *
 * Lock order:
 *
 *   klo_client.attach_lock -> domains_lock (domain.c)
 *   klo_client.attach_lock -> hooks_lock (hooks.c)
 *   klo_domain.members_lock -> threads_lock (hooks.c)
 *   klo_domain.members_lock -> klo_domain.wait_lock
 *   klo_domain.members_lock -> lend_lock (lend.c)
 *   retiring (member.c) -> threads_lock, klo_domain.wait_lock, lend_lock
 */
#ifndef KLOSURE_INTERNAL_H
#define KLOSURE_INTERNAL_H

#include <linux/fs.h>
#include <linux/hashtable.h>
#include <linux/klosure.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/path.h>
#include <linux/rbtree.h>
#include <linux/spinlock.h>
#include <linux/timerqueue.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "compat.h"

enum klo_counter {
	KLO_COUNT_COMMANDS,
	KLO_COUNT_SLEEPS,
	KLO_COUNT_WOKEN,
	KLO_COUNT_TIMED_OUT,
	KLO_COUNT_CANCELED,
	KLO_COUNT_OWNER_DIED,
	KLO_COUNT_DEATHS,
	KLO_COUNT_YIELDS,
	KLO_COUNT_BARRIERS,
	KLO_COUNT_TRANSITIONS,
	KLO_COUNT_HAND_OFFS,
	KLO_COUNT_LATE_POSTS,
	KLO_COUNT_LOANS,
	KLO_COUNTERS
};

/**
 * struct klo_domain - what the clients of one heap file share
 * @ref: one for each client and member
 * @id: names it in traces and in fdinfo
 * @status: the pages that user space maps
 * @posts: the pages that it also writes; they share the allocation of @status
 * @track_cpu: whether the scheduler's hooks serve it: for off_cpu, lending and posts
 * @counters: for fdinfo
 * @inode: the key; compared and never followed. Each client pins it.
 * @creator: whose KLO_MAX_DOMAINS it counts against
 * @node: in the table of domains while it has clients; domains_lock
 * @clients: domains_lock
 * @members_lock: serialises registration and detaching
 * @members: by slot; read under RCU
 * @wait_lock: guards all that follows, and every waiter that is queued
 * @words: those of all waiters, by struct klo_wait_key
 * @last_serial: that of the newest waiter
 * @waiter_count: of all waiters
 * @threadless_count: of those that have no thread to sleep for them; at most KLO_MAX_WAITERS
 * @deadlines: of the same
 * @timer: fires no later than the first of @deadlines, and queues @expiry_work
 * @expiry_work: ends the waits whose time is up
 * @interrupted: slots whose next wait is to fail
 */
struct klo_domain {
	struct kref ref;
	u64 id;
	struct klo_status *status;
	struct klo_posts *posts;
	bool track_cpu;
	atomic_long_t counters[KLO_COUNTERS];

	const struct inode *inode;
	kuid_t creator;
	struct hlist_node node;
	unsigned int clients;

	struct mutex members_lock; /* see above */
	struct xarray members;

	spinlock_t wait_lock; /* see above */
	struct rb_root words;
	u64 last_serial;
	unsigned int waiter_count;
	unsigned int threadless_count;
	struct timerqueue_head deadlines;
	struct hrtimer timer;
	struct work_struct expiry_work;
	DECLARE_BITMAP(interrupted, KLO_MAX_TASKS);
};

/**
 * struct klo_client - an open file, which attaches at most once
 * @attach_lock: serialises attaching
 * @domain: set once, with release order, and kept until the file is released
 * @heap: pins the domain's key
 * @detached: set once, under members_lock; no member or waiter is added afterwards
 */
struct klo_client {
	struct mutex attach_lock; /* see above */
	struct klo_domain *domain;
	struct path heap;
	bool detached;
};

/* A thread's policy. Its priority is 0 unless that is SCHED_FIFO or SCHED_RR. */
struct klo_policy {
	u8 policy;
	u8 priority;
	bool reset_on_fork;
};

/**
 * struct klo_thread - a thread that has members: one entry for the hooks, however many those are
 * @node: in the table of hooks.c, whose lock also guards the next three
 * @task: its members pin it
 * @members: read under RCU
 * @member_count: at most KLO_MAX_THREAD_TASKS
 * @due: the most that any of its members is due; lend_lock, as are the next three
 * @lent: the policy that a loan has given it, or zeros
 * @own: the policy to go back to
 * @own_slack_ns: and the timer slack
 * @rcu: for freeing it
 */
struct klo_thread {
	struct hlist_node node;
	struct task_struct *task;
	struct hlist_head members;
	unsigned int member_count;
	struct klo_policy due, lent, own;
	u64 own_slack_ns;
	struct rcu_head rcu;
};

/**
 * struct klo_member - a thread in a task slot
 * @node: among its thread's members, in hooks.c
 * @task: counted
 * @thread: until it is retired
 * @off_cpu: in the status pages, or NULL if it is not to be kept
 * @gone: whoever sets this retires the member, or else sets the next
 * @awaits_retirement: whoever clears this retires it
 * @domain: counted
 * @client: the one it came through; compared and never followed
 * @id: its slot and generation
 * @awaited: the task that it sleeps for with KLO_WAIT_LEND, generation above slot, and a bit for
 *           being asleep already; or 0
 * @is_party: whether it lends or borrows; written under lend_lock, which guards the next three
 * @was_waiting: whether @awaited was set as the loans were last worked out
 * @party: among those that do
 * @due: what its lenders offer
 * @covered_until: when @cover_timer was last set to fire; only its own thread uses this
 * @cover_timer: ends its cover, and queues @post_work
 * @post_work: delivers its post
 * @mm_watch: tells of the end of the thread's address space
 * @retire_work: for a death that a hook notices, where little can be done
 * @free_work: after the hooks and the readers of klo_domain.members are done with it
 */
struct klo_member {
	struct hlist_node node;
	struct task_struct *task;
	struct klo_thread *thread;
	u32 *off_cpu;
	atomic_t gone;
	atomic_t awaits_retirement;
	struct klo_domain *domain;
	const struct klo_client *client;
	struct klo_task_id id;
	atomic64_t awaited;
	bool is_party;
	bool was_waiting;
	struct list_head party;
	struct klo_policy due;
	ktime_t covered_until;
	struct hrtimer cover_timer;
	struct work_struct post_work;
	struct mmu_interval_notifier mm_watch;
	struct work_struct retire_work;
	struct rcu_work free_work;
};

/* Orders words by address, and then oldest first. */
struct klo_wait_key {
	u64 addr;
	u64 serial;
};

/* One of the words that a waiter waits on, as a node of klo_domain.words. */
struct klo_word {
	struct rb_node node;
	struct klo_wait_key key;
	u64 value;
	struct klo_waiter *waiter;
};

/**
 * struct klo_waiter - a wait
 * @words: @word_count of them. Whoever takes them off the queue, under wait_lock, has claimed the
 *         waiter: so exactly one of wake, time-out, cancel and death ends it.
 * @word_count: at least 1
 * @only_word: all of @words, if there is just one
 * @queued: whether they are on the queue; @sleeper reads this without the lock
 * @is_real_time: it counts among klo_status.real_time_sleepers
 * @waker_sleeps: whoever ended it is about to sleep
 * @deadline: in klo_domain.deadlines, unless @sleeper keeps the time itself
 * @client: whose it is
 * @args: the one copy of the caller's
 * @wake: what to wake as it begins; the count may be 0
 * @began: when it did
 * @result: how it ended
 * @expiry_result: how it ends at its deadline
 * @complete: tells the caller, under wait_lock, and may free the waiter
 * @sleeper: the thread that is blocked in ioctl()
 * @bed: on which @sleeper alone sleeps
 * @eventfd: for KLO_WAIT_EVENTFD
 * @cmd: for a wait on a ring
 */
struct klo_waiter {
	struct klo_word *words;
	unsigned int word_count;
	struct klo_word only_word;
	bool queued;
	bool is_real_time;
	bool waker_sleeps;
	struct timerqueue_node deadline;
	struct klo_client *client;
	struct klo_wait_args args;
	struct klo_wake_args wake;
	ktime_t began;
	int result;
	int expiry_result;
	void (*complete)(struct klo_waiter *waiter);
	struct task_struct *sleeper;
	wait_queue_head_t bed;
	struct eventfd_ctx *eventfd;
	struct io_uring_cmd *cmd;
};

/**
 * struct klo_call - a command, from either ioctl() or a ring
 * @client: the file that it came through
 * @number: KLO_IOC_
 * @arg: the caller's arguments
 * @cmd: NULL for ioctl()
 * @issue_flags: io_uring's
 */
struct klo_call {
	struct klo_client *client;
	unsigned int number;
	void __user *arg;
	struct io_uring_cmd *cmd;
	unsigned int issue_flags;
};

extern struct workqueue_struct *klo_workqueue;

static inline struct klo_domain *klo_client_domain(const struct klo_client *client)
{
	/* Pairs with the release in klo_attach(). */
	return smp_load_acquire(&client->domain);
}

static inline void klo_count(struct klo_domain *domain, enum klo_counter counter)
{
	atomic_long_inc(&domain->counters[counter]);
}

static inline bool klo_same_task(struct klo_task_id a, struct klo_task_id b)
{
	return a.slot == b.slot && a.generation == b.generation;
}

static inline int klo_interrupt_result(const struct klo_waiter *waiter)
{
	return waiter->args.flags & KLO_WAIT_ABORT ? -ECONNABORTED : -EINTR;
}

/* command.c */
bool klo_command_blocks(unsigned int number);
int klo_command(const struct klo_call *call);

/* domain.c */
int klo_attach(struct klo_client *client, int heap_fd);
void klo_detach(struct klo_client *client);
void klo_client_leave(struct klo_client *client);
void klo_domain_put(struct klo_domain *domain);

/* hooks.c */
int klo_hooks_init(void);
void klo_hooks_exit(void);
int klo_hooks_get(bool track_cpu);
void klo_hooks_put(bool track_cpu);
int klo_hooks_add(struct klo_member *member);
void klo_hooks_remove(struct klo_member *member);

/* lend.c */
int klo_lend_init(void);
void klo_lend_exit(void);
void klo_lend(struct klo_domain *domain, struct klo_task_id self, struct klo_task_id holder);
void klo_lend_asleep(struct klo_member *member);
void klo_lend_woken(struct klo_member *member);
void klo_lend_forget(struct klo_member *member);

/* member.c; the first two need rcu_read_lock(), and give NULL for a task that is gone */
struct klo_member *klo_find_member(struct klo_domain *domain, struct klo_task_id id);
struct klo_member *klo_find_caller(struct klo_domain *domain, struct klo_task_id id);
bool klo_task_live(const struct klo_domain *domain, struct klo_task_id id);
int klo_register(struct klo_client *client, struct klo_task_id *id);
int klo_unregister(struct klo_domain *domain, struct klo_task_id id);
void klo_unregister_all(struct klo_client *client);
void klo_member_died(struct klo_member *member);
void klo_members_exit(void);
int klo_yield(struct klo_domain *domain, struct klo_task_id id);
int klo_barrier(struct klo_domain *domain);

/* post.c */
void klo_post_init(struct klo_member *member);
void klo_post_destroy(struct klo_member *member);
void klo_post_cover(struct klo_domain *domain, struct klo_task_id self, ktime_t since);
void klo_post_leaves_cpu(struct klo_member *member);
void klo_post_deliver(struct klo_domain *domain, u32 slot);

/* queue.c; all may sleep but klo_waiter_end() and the first two, which need wait_lock */
void klo_queue_count_real_time(struct klo_domain *domain, struct klo_waiter *waiter, int change);
int klo_queue_add(struct klo_domain *domain, struct klo_waiter *waiter);
void klo_queue_init(struct klo_domain *domain);
void klo_queue_destroy(struct klo_domain *domain);
void klo_waiter_end(struct klo_waiter *waiter, int result);
int klo_wake(struct klo_domain *domain, u64 addr, u32 count, bool then_sleeps);
int klo_cancel(struct klo_client *client, u64 tag);
int klo_interrupt(struct klo_domain *domain, struct klo_task_id id);
void klo_queue_task_begins(struct klo_domain *domain, u32 slot);
void klo_queue_task_gone(struct klo_domain *domain, struct klo_task_id id, bool died);

/* ring.c */
int klo_ring_command(struct io_uring_cmd *cmd, unsigned int issue_flags);
int klo_ring_wait(const struct klo_call *call, const struct klo_waitv_args *args);

/* status.c */
int klo_status_alloc(struct klo_domain *domain);
int klo_status_mmap(struct klo_domain *domain, struct vm_area_struct *vma);
int klo_gc_transition(struct klo_domain *domain, enum klo_gc_op op, struct klo_gc_args *args);

/* wait.c */
#define KLO_GC_WAIT_ADDR 0

struct klo_waiter *klo_waiter_new(struct klo_client *client, const struct klo_waitv_args *args);
void klo_waiter_free(struct klo_waiter *waiter);
int klo_waiter_begin(struct klo_waiter *waiter);
int klo_wait_blocking(struct klo_client *client, const struct klo_waitv_args *args);
int klo_wait_eventfd(struct klo_client *client, const struct klo_waitv_args *args);

#endif
