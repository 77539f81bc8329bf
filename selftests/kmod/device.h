/* SPDX-License-Identifier: MIT */
/* /dev/klosure with nothing in between. Commands return a negative errno; set-up ends the test. */
#ifndef KLO_SELFTESTS_DEVICE_H
#define KLO_SELFTESTS_DEVICE_H

#include <errno.h>
#include <liburing.h>
#include <linux/klosure.h>

#include "base/atomic.h"
#include "lib/child.h"

#define HEAP_SIZE (64 << 10)
#define NOBODY 65534
#define STILL_PENDING (-ETIME)

struct device {
	int fd;
	int heap_fd;
	u32 *words;
	const struct klo_status *status;
	struct klo_posts *posts;
};

int device_open(void);
int device_ioctl(int fd, unsigned int number, const void *args);
int device_attach(int fd, int heap_fd);

/* A new heap, mapped, and a file that is attached to it. */
void device_create(struct device *device);
/* Another file on the same heap, as a joining process has. The old one stays open. */
void device_rejoin(struct device *device);
void device_map_posts(struct device *device);

/* A klosure- field of the file's fdinfo, or -1. */
long device_count(const struct device *device, const char *name);

struct klo_task_id device_register(const struct device *device, u32 slot);
bool device_task_is(const struct device *device, struct klo_task_id id, u32 state);
int device_wake(const struct device *device, const void *addr, u32 count);

/* A wait for ever on a word that holds 0. */
struct klo_wait_args wait_on(const u32 *word);

/* Begins the wait with @event as its eventfd until the domain is full, and says how many times. */
int device_fill(const struct device *device, struct klo_wait_args args, int event);

/* A child that is asleep in the wait by the time this returns. Its status is the wait's errno. */
pid_t device_fork_sleeper(const struct device *device, unsigned int number, const void *args);

void ring_open(struct io_uring *ring, unsigned int flags);
struct io_uring_sqe *ring_prepare(struct io_uring *ring, int fd, unsigned int number,
				  const void *args);
/* Submits what is prepared, and gives the next result, or STILL_PENDING after @timeout_ns. */
int ring_result(struct io_uring *ring, u64 timeout_ns);
/* As device_ioctl(), through a ring of the calling thread's own. */
int ring_command(int fd, unsigned int number, const void *args);

void become_user(uid_t uid);
/* To a file that exists, such as a cgroup's. */
bool write_text(const char *path, const char *text);

#endif
