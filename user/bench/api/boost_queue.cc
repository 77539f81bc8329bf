// SPDX-License-Identifier: MIT
#include <boost/interprocess/ipc/message_queue.hpp>
#include <string>
#include <unistd.h>

extern "C" {
#include "bench/api/transport.h"
}

using boost::interprocess::message_queue;

static message_queue *inboxes[2];

/* Children inherit the mappings, so the names can go at once. */
static void queue_create()
{
	std::string name = "klosure-bench-" + std::to_string(getpid());

	for (message_queue *&inbox : inboxes) {
		inbox = new message_queue(boost::interprocess::create_only, name.c_str(), 16,
					  sizeof(uint64_t));
		message_queue::remove(name.c_str());
	}
}

static void queue_send(unsigned int side, uint64_t number)
{
	inboxes[!side]->send(&number, sizeof(number), 0);
}

static uint64_t queue_receive(unsigned int side)
{
	message_queue::size_type size;
	unsigned int priority;
	uint64_t number;

	inboxes[side]->receive(&number, sizeof(number), size, priority);
	return number;
}

const struct transport boost_transport = { "Boost queue", queue_create, nullptr,      nullptr,
					   nullptr,	  queue_send,	queue_receive };
