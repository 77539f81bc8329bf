// SPDX-License-Identifier: MIT
#include "kmod/device.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static void require(int result, const char *what)
{
	if (result < 0)
		errx(99, "%s: %s", what, strerror(-result));
}

int device_open(void)
{
	int fd = open(KLO_DEVICE_PATH, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		err(99, KLO_DEVICE_PATH);
	return fd;
}

int device_ioctl(int fd, unsigned int number, const void *args)
{
	int result = ioctl(fd, number, args);

	return result < 0 ? -errno : result;
}

int device_attach(int fd, int heap_fd)
{
	return device_ioctl(fd, KLO_IOC_ATTACH,
			    &(struct klo_attach_args){ KLO_ABI_VERSION, heap_fd, 0 });
}

static void *map(size_t size, int protection, int fd, off_t offset)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, offset);

	if (memory == MAP_FAILED)
		err(99, "mmap");
	return memory;
}

void device_rejoin(struct device *device)
{
	device->fd = device_open();
	require(device_attach(device->fd, device->heap_fd), "attach");
	device->status = map(sizeof(*device->status), PROT_READ, device->fd, 0);
}

void device_create(struct device *device)
{
	device->heap_fd = memfd_create("heap", MFD_CLOEXEC);
	if (ftruncate(device->heap_fd, HEAP_SIZE))
		err(99, "ftruncate");
	device->words = map(HEAP_SIZE, PROT_READ | PROT_WRITE, device->heap_fd, 0);
	device_rejoin(device);
}

void device_map_posts(struct device *device)
{
	device->posts =
		map(sizeof(*device->posts), PROT_READ | PROT_WRITE, device->fd, KLO_POSTS_OFFSET);
}

long device_count(const struct device *device, const char *name)
{
	char path[64], line[128], key[64];
	size_t length = snprintf(key, sizeof(key), "klosure-%s:", name);
	long count = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", device->fd);
	file = fopen(path, "re");
	if (!file)
		err(99, "%s", path);
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, key, length))
			count = strtol(line + length, NULL, 10);
	fclose(file);
	return count;
}

struct klo_task_id device_register(const struct device *device, u32 slot)
{
	struct klo_task_id id = { slot, 0 };

	require(device_ioctl(device->fd, KLO_IOC_REGISTER, &id), "register");
	return id;
}

bool device_task_is(const struct device *device, struct klo_task_id id, u32 state)
{
	return load_acquire(&device->status->tasks[id.slot].life) ==
	       KLO_TASK_LIFE(id.generation, state);
}

int device_wake(const struct device *device, const void *addr, u32 count)
{
	return device_ioctl(device->fd, KLO_IOC_WAKE,
			    &(struct klo_wake_args){ (uintptr_t)addr, count, 0 });
}

struct klo_wait_args wait_on(const u32 *word)
{
	return (struct klo_wait_args){ .addr = (uintptr_t)word,
				       .timeout_ns = KLO_FOREVER,
				       .size = 4 };
}

int device_fill(const struct device *device, struct klo_wait_args args, int event)
{
	int count = 0, err;

	args.flags = KLO_WAIT_EVENTFD;
	args.eventfd = event;
	while (!(err = device_ioctl(device->fd, KLO_IOC_WAIT, &args)))
		count++;
	return err == -EDQUOT ? count : err;
}

pid_t device_fork_sleeper(const struct device *device, unsigned int number, const void *args)
{
	long sleeps = device_count(device, "sleeps");
	pid_t pid = child_fork();

	if (!pid)
		_exit(-device_ioctl(device->fd, number, args));
	if (!eventually(device_count(device, "sleeps") > sleeps))
		errx(99, "the child never slept");
	return pid;
}

void ring_open(struct io_uring *ring, unsigned int flags)
{
	require(io_uring_queue_init(64, ring, flags), "io_uring_queue_init");
}

struct io_uring_sqe *ring_prepare(struct io_uring *ring, int fd, unsigned int number,
				  const void *args)
{
	struct klo_uring_cmd payload = { .arg = (uintptr_t)args };
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	if (!sqe)
		errx(99, "the ring is full");
	memset(sqe, 0, sizeof(*sqe));
	sqe->opcode = IORING_OP_URING_CMD;
	sqe->fd = fd;
	sqe->cmd_op = number;
	sqe->user_data = payload.arg;
	memcpy((char *)sqe + offsetof(struct io_uring_sqe, cmd), &payload, sizeof(payload));
	return sqe;
}

int ring_result(struct io_uring *ring, u64 timeout_ns)
{
	struct __kernel_timespec limit = { (s64)(timeout_ns / NS_PER_SECOND),
					   (s64)(timeout_ns % NS_PER_SECOND) };
	struct io_uring_cqe *cqe;
	int result;

	require(io_uring_submit(ring), "io_uring_submit");
	do
		result = io_uring_wait_cqe_timeout(ring, &cqe, &limit);
	while (result == -EINTR);
	if (result == -ETIME)
		return STILL_PENDING;
	require(result, "io_uring_wait_cqe_timeout");
	result = cqe->res;
	io_uring_cqe_seen(ring, cqe);
	return result;
}

int ring_command(int fd, unsigned int number, const void *args)
{
	static __thread struct io_uring ring;
	static __thread pid_t owner;

	if (owner != gettid()) {
		ring_open(&ring, 0);
		owner = gettid();
	}
	ring_prepare(&ring, fd, number, args);
	return ring_result(&ring, 20 * NS_PER_SECOND);
}

void become_user(uid_t uid)
{
	if (setresgid(uid, uid, uid) || setresuid(uid, uid, uid))
		err(99, "setresuid");
	prctl(PR_SET_DUMPABLE, 1);
}

bool write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool written = write(fd, text, strlen(text)) > 0;

	close(fd);
	return written;
}
