/* SPDX-License-Identifier: MIT */
/* Ways to pass a number between two processes, the sides 0 and 1. */
#ifndef KLO_BENCH_TRANSPORT_H
#define KLO_BENCH_TRANSPORT_H

#include <stdint.h>

struct transport {
	const char *name;
	/* Around both processes. Each of these four is optional. */
	void (*create)(void);
	void (*destroy)(void);
	/* In each process. */
	void (*join)(unsigned int side);
	void (*leave)(void);
	/* To the other side, and from it. */
	void (*send)(unsigned int side, uint64_t number);
	uint64_t (*receive)(unsigned int side);
};

extern const struct transport cache_line_transport;
extern const struct transport ck_ring_transport;
extern const struct transport socket_transport;
extern const struct transport iceoryx_transport;
extern const struct transport boost_transport;

#endif
