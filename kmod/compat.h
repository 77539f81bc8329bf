/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels that the module builds on. */
#ifndef KLOSURE_COMPAT_H
#define KLOSURE_COMPAT_H

#include <linux/eventfd.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/sched.h>
#include <linux/version.h>

#define KLO_SINCE(major, minor, patch) (KERNEL_VERSION(major, minor, patch) <= LINUX_VERSION_CODE)

#if !KLO_SINCE(6, 1, 23) || !defined(CONFIG_64BIT)
#error "Klosure needs a 64-bit Linux 6.1.23 or later"
#endif

#if KLO_SINCE(6, 8, 0)
#include <linux/io_uring/cmd.h>
#else
#include <linux/io_uring.h>
#define eventfd_signal(ctx) eventfd_signal(ctx, 1)
#endif

#if KLO_SINCE(6, 4, 0)
#define klo_ring_payload(command) ((const void *)(command)->sqe->cmd)
#else
#define klo_ring_payload(command) ((command)->cmd)
#endif

#if KLO_SINCE(6, 7, 0)
#define KLO_RING_F_CANCEL IO_URING_F_CANCEL
#else
#define KLO_RING_F_CANCEL 0
static inline void io_uring_cmd_mark_cancelable(struct io_uring_cmd *cmd, unsigned int issue_flags)
{
}
#endif

/* Recent kernels set the flag only for a file that can be polled, and let others' commands in. */
static inline bool klo_ring_is_polled(struct io_uring_cmd *cmd, unsigned int issue_flags)
{
#if KLO_SINCE(6, 8, 0)
	return cmd_to_io_kiocb(cmd)->ctx->flags & IORING_SETUP_IOPOLL;
#else
	return issue_flags & IO_URING_F_IOPOLL;
#endif
}

#if KLO_SINCE(6, 18, 0)
#define klo_ring_done(cmd, result, issue_flags) io_uring_cmd_done(cmd, result, issue_flags)
#else
#define klo_ring_done(cmd, result, issue_flags) io_uring_cmd_done(cmd, result, 0, issue_flags)
#endif

/* Defines @name, for io_uring_cmd_complete_in_task(), to call @body(cmd, issue_flags). */
#if KLO_SINCE(6, 19, 0)
#define KLO_DEFINE_RING_WORK(name, body)                                                 \
	static void name(struct io_tw_req request, io_tw_token_t token)                  \
	{                                                                                \
		body(io_uring_cmd_from_tw(request), IO_URING_CMD_TASK_WORK_ISSUE_FLAGS); \
	}
#else
#define KLO_DEFINE_RING_WORK(name, body)                                     \
	static void name(struct io_uring_cmd *cmd, unsigned int issue_flags) \
	{                                                                    \
		body(cmd, issue_flags);                                      \
	}
#endif

#if !KLO_SINCE(6, 3, 0)
static inline void vm_flags_mod(struct vm_area_struct *vma, unsigned long set, unsigned long clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#if !KLO_SINCE(6, 13, 0)
/* Under a name of ours, since stable kernels gain hrtimer_setup() one by one. */
static inline void klo_hrtimer_setup(struct hrtimer *timer,
				     enum hrtimer_restart (*function)(struct hrtimer *),
				     clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#else
#define klo_hrtimer_setup hrtimer_setup
#endif

#if !KLO_SINCE(6, 17, 0)
#define system_dfl_wq system_unbound_wq
#endif

/* The time slice that a thread has asked for, or 0. */
static inline u64 klo_custom_slice(const struct task_struct *task)
{
#if KLO_SINCE(6, 12, 0)
	return task->se.custom_slice ? task->se.slice : 0;
#else
	return 0;
#endif
}

/* Where cgroups have budgets of real time, a thread in one that has none would stop if given a loan. */
static inline bool klo_same_real_time_budget(const struct task_struct *a,
					     const struct task_struct *b)
{
#ifdef CONFIG_CGROUPS
	return !IS_ENABLED(CONFIG_RT_GROUP_SCHED) ||
	       rcu_access_pointer(a->cgroups) == rcu_access_pointer(b->cgroups);
#else
	return true;
#endif
}

/* The prototype of a probe on the sched_process_exit tracepoint. */
#if KLO_SINCE(6, 16, 0)
#define KLO_EXIT_PROBE(name, thread) name(void *data, struct task_struct *thread, bool group_dead)
#else
#define KLO_EXIT_PROBE(name, thread) name(void *data, struct task_struct *thread)
#endif

/*
 * Notice of the end of the caller's address space. An interval notifier, on a page that nobody maps,
 * since the plain sort would make each exit wait for an SRCU grace period. A module cannot select
 * MMU notifiers, and without them the exit and exec hooks tell of a death a little later.
 */
#ifdef CONFIG_MMU_NOTIFIER
#define klo_mm_watch(watch, ops) mmu_interval_notifier_insert(watch, current->mm, 0, 1, ops)
#define klo_mm_unwatch(watch) mmu_interval_notifier_remove(watch)
#define klo_mm_is_ending(range) ((range)->event == MMU_NOTIFY_RELEASE)
#else
#define klo_mm_watch(watch, ops) ((void)(watch), (void)(ops), 0)
#define klo_mm_unwatch(watch) ((void)(watch))
#define klo_mm_is_ending(range) ((void)(range), false)
#endif

#ifdef CONFIG_SMP
#define klo_task_on_cpu(task) READ_ONCE((task)->on_cpu)
#else
#define klo_task_on_cpu(task) ((task) == current)
#endif

#endif
