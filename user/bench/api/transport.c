// SPDX-License-Identifier: MIT
/* The floor, which is one cache line passed back and forth, and a Unix socket. */
#include "bench/api/transport.h"

#include <err.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/atomic.h"
#include "bench/measure.h"

/* The number, and in its lowest bit the side that it is for. */
static u64 *line;
static int sockets[2];

static void line_create(void)
{
	line = measure_shared(sizeof(*line));
}

static void line_send(unsigned int side, u64 number)
{
	/* Pairs with line_receive(). */
	store_release(line, number << 1 | !side);
}

static u64 line_receive(unsigned int side)
{
	u64 seen;

	while (((seen = load_acquire(line)) & 1) != side)
		;
	return seen >> 1;
}

const struct transport cache_line_transport = {
	.name = "bare cache line",
	.create = line_create,
	.send = line_send,
	.receive = line_receive,
};

static void socket_create(void)
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets))
		err(1, "socketpair");
}

static void socket_send(unsigned int side, u64 number)
{
	if (write(sockets[side], &number, sizeof(number)) != sizeof(number))
		err(1, "write");
}

static u64 socket_receive(unsigned int side)
{
	u64 number;

	if (read(sockets[side], &number, sizeof(number)) != sizeof(number))
		err(1, "read");
	return number;
}

const struct transport socket_transport = {
	.name = "Unix socket",
	.create = socket_create,
	.send = socket_send,
	.receive = socket_receive,
};
