// SPDX-License-Identifier: MIT
/* The floor, which is one cache line passed back and forth; ck_ring; and a Unix socket. */
#include "bench/api/transport.h"

#include <ck_ring.h>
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

#define RING_SLOTS 16

static struct {
	struct ck_ring ring __cacheline_aligned;
	ck_ring_buffer_t slots[RING_SLOTS] __cacheline_aligned;
} * rings;

static void rings_create(void)
{
	rings = measure_shared(2 * sizeof(*rings));
	for (int side = 0; side < 2; side++)
		ck_ring_init(&rings[side].ring, RING_SLOTS);
}

static void rings_send(unsigned int side, u64 number)
{
	while (!ck_ring_enqueue_spsc(&rings[!side].ring, rings[!side].slots, (void *)number))
		;
}

static u64 rings_receive(unsigned int side)
{
	void *number;

	while (!ck_ring_dequeue_spsc(&rings[side].ring, rings[side].slots, &number))
		;
	return (u64)number;
}

const struct transport ck_ring_transport = {
	.name = "ck_ring",
	.create = rings_create,
	.send = rings_send,
	.receive = rings_receive,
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
