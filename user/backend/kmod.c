// SPDX-License-Identifier: MIT
/* The backend on /dev/klosure: ioctl for a thread that blocks, io_uring for one that does not. */
#include <fcntl.h>
#include <liburing.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/ops.h"
#include "base/fd.h"

static_assert(BACKEND_MAX_WORDS <= KLO_MAX_WORDS &&
		      sizeof(struct backend_word) == sizeof(struct klo_wait_word) &&
		      offsetof(struct backend_word, value) == offsetof(struct klo_wait_word, value),
	      "the module reads a wait's list of words in place");

static int command(const struct backend *backend, unsigned int number, const void *args)
{
	return backend_result(ioctl(backend->fd, number, args));
}

static void kmod_close(struct backend *backend)
{
	/* Closing is not enough while a ring or a child still has the file. */
	command(backend, KLO_IOC_DETACH, NULL);
	munmap((void *)backend->status, sizeof(*backend->status));
	munmap(backend->posts, sizeof(*backend->posts));
	close(backend->fd);
}

/* The module keeps its pages out of a child. */
static void kmod_after_fork(struct backend *backend)
{
	close(backend->fd);
	backend->fd = -1;
	backend->status = NULL;
	backend->posts = NULL;
	backend->gc_status = &backend->config.shared->gc_status;
}

/*
 * Watching an address space begins by locking each of its mappings, which the kernel gives up at any
 * signal. Under a fast timer, a process with many mappings would start that again for ever.
 */
static int register_undisturbed(const struct backend *backend, struct klo_task_id *args)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	do
		err = command(backend, KLO_IOC_REGISTER, args);
	while (err == -EINTR);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

/* The heap remembers generations, since a run can outlive its domain. */
static int kmod_register(struct backend *backend, u32 slot, struct klo_task_id *id)
{
	u32 *generation = &backend_slot(backend, slot)->generation;
	struct klo_task_id args = { slot, load_relaxed(generation) };
	int err = command(backend, KLO_IOC_REGISTER, &args);

	if (err == -EINTR)
		err = register_undisturbed(backend, &args);
	if (err)
		return err;
	store_relaxed(generation, args.generation);
	*id = args;
	handoff_begin(backend, args);
	return 0;
}

static void kmod_unregister(struct backend *backend, struct klo_task_id id)
{
	/* pthread_cancel() may have ended its last wait just before the system call. */
	handoff_end_wait(backend, id, false);
	command(backend, KLO_IOC_UNREGISTER, &id);
}

static bool kmod_task_dead(const struct backend *backend, struct klo_task_id id)
{
	/* Pairs with the module's release, which follows the task's last store. */
	return load_acquire(&backend->status->tasks[id.slot].life) !=
	       KLO_TASK_LIFE(id.generation, KLO_TASK_LIVE);
}

static struct klo_task_id id_or_none(struct klo_task_id id)
{
	return id.generation ? id : BACKEND_NO_TASK;
}

static struct klo_wait_args word_wait_args(const struct backend_wait *wait)
{
	return (struct klo_wait_args){
		.addr = (uintptr_t)wait->addr,
		.value = wait->value,
		.timeout_ns = wait->timeout_ns,
		.owner = id_or_none(wait->owner),
		.self = id_or_none(wait->self),
		.size = wait->size,
		.flags = wait->yield ? KLO_WAIT_YIELD | KLO_WAIT_LEND : 0,
	};
}

static struct klo_waitv_args words_wait_args(const struct backend_wait *wait)
{
	return (struct klo_waitv_args){
		.wait = word_wait_args(wait),
		.more = wait->more_count ? (uintptr_t)wait->more : 0,
		.more_count = wait->more_count,
	};
}

static u32 kmod_word_limit(const struct backend *backend)
{
	(void)backend;
	return BACKEND_MAX_WORDS;
}

static struct klo_wait_args gc_wait_args(u64 seen, const struct backend_wait *wait)
{
	struct klo_wait_args args = word_wait_args(wait);

	args.addr = 0;
	args.value = seen;
	args.size = sizeof(seen);
	return args;
}

static int block(struct backend *backend, unsigned int number, const void *args)
{
	int err = command(backend, number, args);

	return err == -EAGAIN ? 0 : err;
}

static int kmod_wait(struct backend *backend, const struct backend_wait *wait)
{
	struct klo_waitv_args args = words_wait_args(wait);
	int err;

	if (wait->more_count >= BACKEND_MAX_WORDS)
		return -EINVAL;
	args.wait.flags |= KLO_WAIT_ABORT;
	if (!wait->self.generation)
		return block(backend, KLO_IOC_WAITV, &args);

	handoff_wait(backend, wait->self, &args);
	err = block(backend, KLO_IOC_WAITV, &args);
	handoff_end_wait(backend, wait->self, err != -ENOMEM);
	if (err == -EINTR && wait->tell_signals && signal_may_interrupt())
		return BACKEND_SIGNALLED;
	return err == -ECONNABORTED ? -EINTR : err;
}

static int kmod_gc_wait(struct backend *backend, u64 seen, const struct backend_wait *wait)
{
	const struct klo_wait_args args = gc_wait_args(seen, wait);

	return block(backend, KLO_IOC_GC_WAIT, &args);
}

static int kmod_wake(struct backend *backend, const void *addr, int count)
{
	struct klo_wake_args args = { .addr = (uintptr_t)addr, .count = count };

	return command(backend, KLO_IOC_WAKE, &args);
}

static void kmod_interrupt(struct backend *backend, struct klo_task_id id)
{
	command(backend, KLO_IOC_INTERRUPT, &id);
}

bool backend_yield_to(struct backend *backend, struct klo_task_id id)
{
	if (backend->kind != BACKEND_KMOD)
		return false;
	if ((backend->status->features & KLO_FEATURE_ON_CPU) && !backend_off_cpu(backend, id.slot))
		return false;
	return command(backend, KLO_IOC_YIELD, &id) > 0;
}

static int kmod_barrier(struct backend *backend)
{
	return command(backend, KLO_IOC_BARRIER, NULL);
}

static int kmod_gc_transition(struct backend *backend, enum klo_gc_op op, u64 payload, u64 *status)
{
	struct klo_gc_args args = { .status = *status, .payload = payload };
	int err = command(backend, KLO_IOC_GC(op), &args);

	*status = args.status;
	return err;
}

static int kmod_poller_start(struct backend_poller *poller, const struct backend_wait *wait)
{
	struct klo_waitv_args args = words_wait_args(wait);
	int err;

	args.wait.flags |= KLO_WAIT_EVENTFD;
	args.wait.eventfd = poller->fd;
	args.wait.tag = (uintptr_t)poller;
	err = command(poller->backend, KLO_IOC_WAITV, &args);
	if (err == -EAGAIN || err == -EOWNERDEAD || err == -ETIMEDOUT)
		return backend_result(eventfd_write(poller->fd, 1));
	return err;
}

static int cancel(struct backend *backend, const void *waiter)
{
	u64 tag = (uintptr_t)waiter;

	return command(backend, KLO_IOC_CANCEL, &tag);
}

static void kmod_poller_stop(struct backend_poller *poller)
{
	cancel(poller->backend, poller);
}

/* @name is what backend_ring_cancel() will be given. */
static int prepare(struct backend *backend, struct io_uring_sqe *sqe, unsigned int number,
		   struct klo_wait_args *args, const void *name)
{
	struct klo_uring_cmd payload = { .arg = (uintptr_t)args };

	if (backend->kind != BACKEND_KMOD)
		return -EOPNOTSUPP;
	/* The completion would say so too, but a loop that takes it for a wake-up would spin. */
	if (load_relaxed(&backend->status->queue_full))
		return -EDQUOT;
	args->tag = (uintptr_t)name;
	io_uring_prep_rw(IORING_OP_URING_CMD, sqe, backend->fd, NULL, 0, 0);
	sqe->cmd_op = number;
	memcpy((char *)sqe + offsetof(struct io_uring_sqe, cmd), &payload, sizeof(payload));
	return 0;
}

int backend_ring_wait(struct backend *backend, struct io_uring_sqe *sqe, struct klo_wait_args *args,
		      const struct backend_wait *wait)
{
	*args = word_wait_args(wait);
	if (!wait->more_count)
		return prepare(backend, sqe, KLO_IOC_WAIT, args, args);
	*wait->ring_args = words_wait_args(wait);
	return prepare(backend, sqe, KLO_IOC_WAITV, &wait->ring_args->wait, args);
}

int backend_ring_gc_wait(struct backend *backend, struct io_uring_sqe *sqe,
			 struct klo_wait_args *args, u64 seen, const struct backend_wait *wait)
{
	*args = gc_wait_args(seen, wait);
	return prepare(backend, sqe, KLO_IOC_GC_WAIT, args, args);
}

int backend_ring_cancel(struct backend *backend, const struct klo_wait_args *args)
{
	return backend->kind == BACKEND_KMOD ? cancel(backend, args) : -EOPNOTSUPP;
}

static const struct backend_ops kmod_ops = {
	.close = kmod_close,
	.after_fork = kmod_after_fork,
	.register_task = kmod_register,
	.unregister_task = kmod_unregister,
	.task_dead = kmod_task_dead,
	.wait = kmod_wait,
	.word_limit = kmod_word_limit,
	.wake = kmod_wake,
	.hand_off = handoff_wake,
	.interrupt = kmod_interrupt,
	.heavy_barrier = kmod_barrier,
	.gc_transition = kmod_gc_transition,
	.gc_wait = kmod_gc_wait,
	.poller_start = kmod_poller_start,
	.poller_stop = kmod_poller_stop,
};

static const char *explain(int err)
{
	switch (err) {
	case -ENODEV:
		return "the kmod backend needs " KLO_DEVICE_PATH
		       ", which is absent: load the module with `modprobe klosure`";
	case -EACCES:
		return "the kmod backend needs " KLO_DEVICE_PATH
		       ", which this process may not open: see the module's udev rule";
	case -EPROTO:
		return "the loaded klosure module has another ABI version: load this release's";
	case -EDQUOT:
		return "this user has as many kmod runs as the module allows";
	case -EBADF:
		return "the kmod backend needs the run's file open for reading and writing";
	default:
		return "the kmod backend is out of memory or of file descriptors";
	}
}

/* Returns the device, attached to the domain of @heap_fd. */
static int attach(int heap_fd)
{
	struct klo_attach_args args = { .abi_version = KLO_ABI_VERSION, .heap_fd = heap_fd };
	int fd = backend_result(fd_open(KLO_DEVICE_PATH, O_RDWR));
	int err;

	if (fd == -ENOENT || fd == -ENXIO)
		return -ENODEV;
	if (fd < 0)
		return fd == -EPERM ? -EACCES : fd;
	err = backend_result(ioctl(fd, KLO_IOC_ATTACH, &args));
	if (!err)
		return fd;
	close(fd);
	return err == -ENOTTY ? -EPROTO : err;
}

/* The module checks the version first, so it objects to the file only if all else is well. */
int backend_check_kmod(const char **why)
{
	int err = attach(-1);

	*why = err == -EBADF ? NULL : explain(err);
	return err == -EBADF ? 0 : err;
}

/* An older module has the same ABI version, but lacks commands. */
static int map_pages(struct backend *backend, int fd)
{
	struct klo_status *status = mmap(NULL, sizeof(*status), PROT_READ, MAP_SHARED, fd, 0);
	struct klo_posts *posts;
	int err;

	if (status == MAP_FAILED)
		return -ENOMEM;
	posts = mmap(NULL, sizeof(*posts), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		     KLO_POSTS_OFFSET);
	if (posts == MAP_FAILED) {
		err = status->features & KLO_FEATURE_WAITV ? -ENOMEM : -EPROTO;
		munmap(status, sizeof(*status));
		return err;
	}
	backend->status = status;
	backend->posts = posts;
	backend->gc_status = (const u64 *)&status->gc;
	return 0;
}

int kmod_open(struct backend *backend)
{
	const int fd = attach(backend->config.heap_fd);
	const int err = fd < 0 ? fd : map_pages(backend, fd);

	if (err) {
		if (fd >= 0)
			close(fd);
		backend->reason = explain(err);
		return err;
	}
	backend->ops = &kmod_ops;
	backend->fd = fd;
	return 0;
}
