// SPDX-License-Identifier: MIT
/*
 * One io_uring loop that waits on a socket, a timer and a channel together. With the kernel module
 * the channel's wait is a command on the same ring. Without it, the ring polls a watch.
 *
 *	cc uring_loop.c $(pkg-config --cflags --libs klosure liburing)
 */
#include <liburing.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "example.h"

#define EVENTS 20

enum source {
	SOCKET,
	TIMER,
	CHANNEL
};

static struct io_uring ring;
static struct klo_value channel;
static struct klo_watch *watch;
static int sockets[2], watch_fd;

static void producer(int count)
{
	struct klo_value out = must_find("events", "chan<int>");

	for (int i = 1; i <= count; i++) {
		must(klo_send(task, out, klo_int(i), KLO_FOREVER));
		if (write(sockets[1], "x", 1) != 1)
			err(1, "write");
		usleep(2000);
	}
	must(klo_close(task, out));
}

static void prep_channel(struct io_uring_sqe *sqe)
{
	static struct klo_wait_args args;
	int status = watch ? klo_watch_arm(task, watch) :
			     klo_prep_wait(task, sqe, &args, channel, KLO_CAN_RECV);

	if (status == -EOPNOTSUPP)
		status = watch_fd = klo_watch_open(task, channel, KLO_CAN_RECV, &watch);
	must(status);
	if (watch)
		io_uring_prep_poll_add(sqe, watch_fd, POLLIN);
}

static void wait_for(enum source source)
{
	static struct __kernel_timespec tick = { .tv_nsec = 5000000 };
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);
	static char bytes[64];

	if (source == SOCKET)
		io_uring_prep_recv(sqe, sockets[0], bytes, sizeof(bytes), 0);
	else if (source == TIMER)
		io_uring_prep_timeout(sqe, &tick, 0, 0);
	else
		prep_channel(sqe);
	io_uring_sqe_set_data64(sqe, source);
}

/* Returns false once the channel is closed. */
static bool drain_channel(int *sum)
{
	struct klo_value message;
	int status;

	while (!(status = klo_recv(task, channel, &message, 0)))
		*sum += (int)klo_as_int(message);
	if (status != -EAGAIN && status != -EPIPE)
		must(status);
	return status == -EAGAIN;
}

static void loop(void)
{
	int bytes = 0, ticks = 0, sum = 0;
	bool is_open = true;

	wait_for(SOCKET);
	wait_for(TIMER);
	wait_for(CHANNEL);
	while (is_open || bytes < EVENTS || !ticks) {
		struct io_uring_cqe *cqe;
		enum source source;

		io_uring_submit_and_wait(&ring, 1);
		if (io_uring_peek_cqe(&ring, &cqe))
			continue;
		source = (enum source)io_uring_cqe_get_data64(cqe);
		if (source == SOCKET && cqe->res <= 0)
			errx(1, "the socket failed: %s", strerror(-cqe->res));
		bytes += source == SOCKET ? cqe->res : 0;
		ticks += source == TIMER;
		io_uring_cqe_seen(&ring, cqe);
		if (source != CHANNEL || (is_open = drain_channel(&sum)))
			wait_for(source);
	}
	printf("%d bytes, messages that add up to %d, and the timer; the channel by %s\n", bytes,
	       sum, watch ? "a watch" : "a ring command");
}

int main(void)
{
	int status;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
		err(1, "socketpair");
	must(klo_open(NULL, &task));
	must(klo_channel_new(task, klo_type_from(task, "chan<int>"), 8, &channel));
	must(klo_publish(task, "events", channel));
	start_member(producer, EVENTS);

	status = io_uring_queue_init(8, &ring, 0);
	if (status)
		errx(1, "io_uring is not available: %s", strerror(-status));
	loop();
	io_uring_queue_exit(&ring);
	klo_watch_close(task, watch);
	wait_for_members();
	klo_detach(task);
	return 0;
}
