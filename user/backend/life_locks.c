// SPDX-License-Identifier: MIT
/*
 * Signs of life where there are no robust futexes: a task holds a lock on the heap file, through
 * an open file description of its own. A kill or an exec closes that; a thread-specific destructor
 * and the fork handler do the rest. Nothing wakes a watcher, which has to probe.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/futex.h"
#include "base/fd.h"

struct life_locks {
	pthread_key_t at_thread_exit;
	struct {
		pthread_t thread; /* 0 while this process does not have the slot */
		int fd;
	} slots[KLO_MAX_TASKS];
};

static struct flock byte_range(short type, off_t offset, off_t count)
{
	return (struct flock){
		.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = count
	};
}

int byte_set_lock(int fd, int command, short type, off_t offset)
{
	struct flock lock = byte_range(type, offset, 1);
	int err = backend_result(fcntl(fd, command, &lock));

	return err == -EAGAIN || err == -EACCES ? -EBUSY : err;
}

bool bytes_are_locked(int fd, int command, off_t offset, off_t count)
{
	struct flock lock = byte_range(F_WRLCK, offset, count);

	return fcntl(fd, command, &lock) || lock.l_type != F_UNLCK;
}

static int set_lock(int fd, short type, off_t offset)
{
	return byte_set_lock(fd, F_OFD_SETLK, type, offset);
}

bool life_lock_held(const struct backend *backend, u32 slot)
{
	return bytes_are_locked(backend->config.heap_fd, F_OFD_GETLK, LIFE_BYTES + slot, 1);
}

int life_lock_take(struct backend *backend, u32 slot, struct klo_task_id *id)
{
	struct life_locks *locks = backend->life_locks;
	char path[32];
	int fd, err;

	err = -pthread_setspecific(locks->at_thread_exit, backend);
	if (err)
		return err;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", backend->config.heap_fd);
	fd = backend_result(fd_open(path, O_RDWR));
	if (fd < 0)
		return fd;
	err = set_lock(fd, F_WRLCK, CLAIM_BYTES + slot);
	if (!err) {
		*id = (struct klo_task_id){ slot,
					    life_next_generation(backend_slot(backend, slot)) };
		err = set_lock(fd, F_WRLCK, LIFE_BYTES + slot);
	}
	if (err) {
		close(fd);
		return err;
	}
	locks->slots[slot].fd = fd;
	/* Pairs with the load in life_locks_after_fork(). */
	store_release(&locks->slots[slot].thread, pthread_self());
	return 0;
}

void life_lock_drop(struct backend *backend, u32 slot)
{
	int fd = backend->life_locks->slots[slot].fd;

	store_relaxed(&backend->life_locks->slots[slot].thread, 0);
	/* A child that is being forked or spawned shares the description, so closing is not enough. */
	set_lock(fd, F_UNLCK, LIFE_BYTES + slot);
	set_lock(fd, F_UNLCK, CLAIM_BYTES + slot);
	close(fd);
}

/* Other destructors may still use the run as this task, so it dies in their last round. */
static void drop_at_thread_exit(void *argument)
{
	static __thread unsigned int rounds;
	struct backend *backend = argument;
	struct life_locks *locks = backend->life_locks;

	if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
		pthread_setspecific(locks->at_thread_exit, backend);
		return;
	}
	for (u32 slot = 0; slot < KLO_MAX_TASKS; slot++)
		if (load_relaxed(&locks->slots[slot].thread) == pthread_self())
			life_lock_drop(backend, slot);
}

int life_locks_open(struct backend *backend)
{
	struct life_locks *locks = calloc(1, sizeof(*locks));
	int err =
		locks ? -pthread_key_create(&locks->at_thread_exit, drop_at_thread_exit) : -ENOMEM;

	if (err) {
		free(locks);
		backend->reason = "the process is out of memory or of thread-specific keys";
		return err;
	}
	backend->life_locks = locks;
	return 0;
}

void life_locks_close(struct backend *backend)
{
	if (!backend->life_locks)
		return;
	pthread_key_delete(backend->life_locks->at_thread_exit);
	free(backend->life_locks);
}

void life_locks_after_fork(struct backend *backend)
{
	struct life_locks *locks = backend->life_locks;

	if (!locks)
		return;
	pthread_key_delete(locks->at_thread_exit);
	for (u32 slot = 0; slot < KLO_MAX_TASKS; slot++)
		if (load_acquire(&locks->slots[slot].thread))
			close(locks->slots[slot].fd);
}
