// SPDX-License-Identifier: MIT
/* Chooses a run's backend, and passes each call on to it. */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "backend/futex.h"
#include "base/fd.h"

enum choice {
	CHOICE_REQUESTED,
	CHOICE_MODULE_LOADED,
	CHOICE_NO_MODULE,
	CHOICE_MODULE_DENIED,
	CHOICE_MODULE_ABI,
	CHOICE_MODULE_FAILED,
	CHOICE_COUNT
};

static const char *const choice_reasons[CHOICE_COUNT] = {
	[CHOICE_REQUESTED] = "the run's creator asked for it",
	[CHOICE_MODULE_LOADED] = "the module is loaded",
	[CHOICE_NO_MODULE] = "the module was not loaded",
	[CHOICE_MODULE_DENIED] = "the run's creator could not open the module's device",
	[CHOICE_MODULE_ABI] = "the loaded module had another ABI version",
	[CHOICE_MODULE_FAILED] = "the module refused the run",
};

const char *backend_name(enum backend_kind kind)
{
	return kind == BACKEND_KMOD ? "kmod" : kind == BACKEND_FUTEX ? "futex" : "auto";
}

static enum choice choice_after(int kmod_error)
{
	switch (kmod_error) {
	case 0:
		return CHOICE_MODULE_LOADED;
	case -ENODEV:
		return CHOICE_NO_MODULE;
	case -EACCES:
		return CHOICE_MODULE_DENIED;
	case -EPROTO:
		return CHOICE_MODULE_ABI;
	default:
		return CHOICE_MODULE_FAILED;
	}
}

static int open_kind(struct backend *backend, enum backend_kind kind)
{
	backend->kind = kind;
	return kind == BACKEND_KMOD ? kmod_open(backend) : futex_open(backend);
}

static int create(struct backend *backend)
{
	struct backend_shared *shared = backend->config.shared;
	int err;

	if (backend->config.kind == BACKEND_AUTO) {
		err = open_kind(backend, BACKEND_KMOD);
		shared->choice = choice_after(err);
		if (err)
			err = open_kind(backend, BACKEND_FUTEX);
	} else {
		shared->choice = CHOICE_REQUESTED;
		err = open_kind(backend, backend->config.kind);
	}
	shared->kind = backend->kind;
	return err;
}

static int join(struct backend *backend)
{
	const struct backend_shared *shared = backend->config.shared;

	if ((shared->kind != BACKEND_FUTEX && shared->kind != BACKEND_KMOD) ||
	    shared->choice >= CHOICE_COUNT) {
		backend->reason = "the run's file is damaged: it names no known backend";
		return -EPROTO;
	}
	if (backend->config.kind != BACKEND_AUTO && backend->config.kind != shared->kind) {
		backend->reason = shared->kind == BACKEND_KMOD ?
					  "the run uses the kmod backend, and keeps it for life" :
					  "the run uses the futex backend, and keeps it for life";
		return -EINVAL;
	}
	return open_kind(backend, shared->kind);
}

int backend_open(struct backend *backend, const struct backend_config *config)
{
	int err;

	*backend = (struct backend){ .config = *config, .fd = -1 };
	err = config->create ? create(backend) : join(backend);
	if (!err)
		backend->reason = choice_reasons[config->shared->choice];
	return err;
}

void backend_close(struct backend *backend)
{
	if (!backend->forked)
		backend->ops->close(backend);
}

void backend_after_fork(struct backend *backend)
{
	if (!backend->forked)
		backend->ops->after_fork(backend);
	backend->forked = true;
}

int backend_register(struct backend *backend, u32 slot, struct klo_task_id *id)
{
	if (slot >= KLO_MAX_TASKS)
		return -EINVAL;
	return backend->ops->register_task(backend, slot, id);
}

void backend_unregister(struct backend *backend, struct klo_task_id id)
{
	if (!backend->forked)
		backend->ops->unregister_task(backend, id);
}

bool backend_task_dead(const struct backend *backend, struct klo_task_id id)
{
	return backend->ops->task_dead(backend, id);
}

int backend_wait(struct backend *backend, const struct backend_wait *wait)
{
	return backend->ops->wait(backend, wait);
}

u32 backend_word_limit(const struct backend *backend)
{
	return backend->ops->word_limit ? backend->ops->word_limit(backend) : 1;
}

int backend_wake(struct backend *backend, const void *addr, int count)
{
	return count > 0 ? backend->ops->wake(backend, addr, count) : 0;
}

int backend_hand_off(struct backend *backend, struct klo_task_id self, const void *addr, int count)
{
	if (!backend->ops->hand_off)
		return backend_wake(backend, addr, count);
	return backend->ops->hand_off(backend, self, addr, count);
}

bool backend_offer_priority(struct backend *backend, struct klo_task_id self,
			    struct klo_task_id owner)
{
	return backend->ops->offer_priority && owner.generation &&
	       backend->ops->offer_priority(backend, self, owner);
}

void backend_repay(struct backend *backend, struct klo_task_id self)
{
	if (backend->ops->repay)
		backend->ops->repay(backend, self);
}

void backend_interrupt(struct backend *backend, struct klo_task_id id)
{
	int saved_errno = errno;

	backend->ops->interrupt(backend, id);
	errno = saved_errno;
}

int backend_barrier(struct backend *backend)
{
	return backend->ops->heavy_barrier(backend);
}

int backend_gc_transition(struct backend *backend, enum klo_gc_op op, u64 payload, u64 *status)
{
	if (op >= KLO_GC_OP_COUNT || payload > KLO_GC_PAYLOAD_MAX)
		return -EINVAL;
	return backend->ops->gc_transition(backend, op, payload, status);
}

int backend_gc_wait(struct backend *backend, u64 seen, const struct backend_wait *wait)
{
	return backend->ops->gc_wait(backend, seen, wait);
}

int backend_poller_open(struct backend *backend, struct backend_poller **result)
{
	struct backend_poller *poller = calloc(1, sizeof(*poller));
	int fd;

	if (!poller)
		return -ENOMEM;
	fd = backend_result(FD_NEW(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)));
	if (fd < 0) {
		free(poller);
		return fd;
	}
	poller->backend = backend;
	poller->opener = getpid();
	poller->fd = fd;
	*result = poller;
	return 0;
}

void backend_poller_close(struct backend_poller *poller)
{
	/* A forked child shares the eventfd, but neither the wait nor the thread is its own. */
	if (poller->opener == getpid()) {
		backend_poller_disarm(poller);
		poller_thread_end(poller);
	}
	free(poller->thread);
	close(poller->fd);
	free(poller);
}

int backend_poller_fd(const struct backend_poller *poller)
{
	return poller->fd;
}

int backend_poller_arm(struct backend_poller *poller, const struct backend_wait *wait)
{
	struct backend_wait unnamed = *wait;
	int err;

	backend_poller_disarm(poller);
	unnamed.self = BACKEND_NO_TASK;
	err = poller->backend->ops->poller_start(poller, &unnamed);
	poller->armed = !err;
	return err;
}

bool backend_poller_disarm(struct backend_poller *poller)
{
	eventfd_t count;

	if (!poller->armed)
		return false;
	poller->backend->ops->poller_stop(poller);
	poller->armed = false;
	return !eventfd_read(poller->fd, &count);
}
