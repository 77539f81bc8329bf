/* SPDX-License-Identifier: MIT */
/*
 * What futex.c and kmod.c provide to backend.c. Each operation is as backend.h describes it.
 * Private to user/backend.
 */
#ifndef KLO_BACKEND_OPS_H
#define KLO_BACKEND_OPS_H

#include <errno.h>
#include <sys/types.h>

#include "backend/backend.h"

/* In backend_shared.flags, fixed by the run's creator. */
#define RUN_NEEDS_FENCE BIT(0)
#define RUN_LIFE_LOCKS BIT(1)

/* @fd is a non-blocking eventfd. @armed lasts until the next disarm, even if the wait ends. */
struct backend_poller {
	struct backend *backend;
	struct poller_thread *thread;
	pid_t opener;
	int fd;
	bool armed;
};

struct backend_ops {
	void (*close)(struct backend *backend);
	void (*after_fork)(struct backend *backend);
	int (*register_task)(struct backend *backend, u32 slot, struct klo_task_id *id);
	void (*unregister_task)(struct backend *backend, struct klo_task_id id);
	bool (*task_dead)(const struct backend *backend, struct klo_task_id id);
	int (*wait)(struct backend *backend, const struct backend_wait *wait);
	u32 (*word_limit)(const struct backend *backend);
	int (*wake)(struct backend *backend, const void *addr, int count);
	/* These three may be NULL. */
	int (*hand_off)(struct backend *backend, struct klo_task_id self, const void *addr,
			int count);
	bool (*offer_priority)(struct backend *backend, struct klo_task_id self,
			       struct klo_task_id owner);
	void (*repay)(struct backend *backend, struct klo_task_id self);
	void (*interrupt)(struct backend *backend, struct klo_task_id id);
	int (*heavy_barrier)(struct backend *backend);
	int (*gc_transition)(struct backend *backend, enum klo_gc_op op, u64 payload, u64 *status);
	int (*gc_wait)(struct backend *backend, u64 seen, const struct backend_wait *wait);
	int (*poller_start)(struct backend_poller *poller, const struct backend_wait *wait);
	/* Returns once the wait can no longer signal the fd. */
	void (*poller_stop)(struct backend_poller *poller);
};

/* These fill in @backend, whose config is set, or leave the cause in its reason. */
int futex_open(struct backend *backend);
int kmod_open(struct backend *backend);

static inline struct backend_slot *backend_slot(const struct backend *backend, u32 slot)
{
	return (void *)((char *)backend->config.slots + slot * backend->config.slot_stride);
}

static inline int backend_result(long result)
{
	return result < 0 ? -errno : (int)result;
}

/*
 * handoff.c. handoff_wait() adds the task's post, and a request for cover, to a wait that it is to
 * make. handoff_end_wait() makes that wake-up itself, unless the wait got as far as that.
 */
void handoff_begin(struct backend *backend, struct klo_task_id self);
int handoff_wake(struct backend *backend, struct klo_task_id self, const void *addr, int count);
void handoff_wait(struct backend *backend, struct klo_task_id self, struct klo_waitv_args *args);
void handoff_end_wait(struct backend *backend, struct klo_task_id self, bool has_woken);

/* Can this thread get a signal whose handler lacks SA_RESTART? */
bool signal_may_interrupt(void);

#endif
