// SPDX-License-Identifier: MIT
#include <sys/epoll.h>
#include <sys/resource.h>

#include "heap/gc.h"
#include "kselftest_harness.h"
#include "lib/crew.h"
#include "sync/set/set.h"
#include "lib/tickless.h"
#include "sync/channel/state.h"
#include "sync/turn.h"

#define SIDES 3
#define MESSAGES 5000

FIXTURE(channel)
{
	struct klo_task *task;
};

FIXTURE_SETUP(channel)
{
	self->task = crew_open(0);
}

FIXTURE_TEARDOWN(channel)
{
	heap_drain(self->task);
	must(self->task, heap_verify(self->task));
	must(self->task, heap_check_leaks(self->task));
}

static struct channel *int_channel(struct klo_task *task, s64 capacity)
{
	return crew_channel(task, crew_int(task), capacity);
}

TEST_F(channel, holds_exactly_its_capacity_in_order)
{
	static const u64 capacities[] = { 1, 2, 3, 64, 1000, 65537 };

	for (size_t i = 0; i < ARRAY_SIZE(capacities); i++) {
		struct channel *channel = int_channel(self->task, (s64)capacities[i]);
		u64 sent = 0, received = 0, value;

		for (int round = 0; round < 4; round++) {
			while (!channel_send(self->task, channel, sent, DEADLINE_NOW))
				sent++;
			ASSERT_EQ(capacities[i], sent - received);
			ASSERT_EQ(capacities[i], channel_length(channel));
			while (channel_length(channel) > capacities[i] / 3) {
				ASSERT_EQ(0, channel_receive(self->task, channel, &value,
							     DEADLINE_NOW));
				ASSERT_EQ(received++, value);
			}
		}
	}
}

TEST_F(channel, positions_wrap)
{
	struct channel *channel = int_channel(self->task, 3);
	struct ring *ring = &channel->ring;
	u64 sent = 0, value;

	ring->head = ring->tail = ring->room_until = channel->gaps_until = -2 * ring->one_lap;
	for (u64 i = 0; i < ring_size(ring); i++)
		ring->slots[i].word = ring->head;
	for (u64 received = 0; received < 4 * ring_size(ring); received++) {
		while (!channel_send(self->task, channel, sent, DEADLINE_NOW))
			sent++;
		ASSERT_EQ(3, sent - received);
		ASSERT_EQ(3, channel_length(channel));
		ASSERT_EQ(0, channel_receive(self->task, channel, &value, DEADLINE_NOW));
		ASSERT_EQ(received, value);
	}
}

TEST_F(channel, refuses_a_wrong_capacity)
{
	const struct klo_type *type = type_channel(self->task, crew_int(self->task));

	EXPECT_EQ(NULL, channel_new(self->task, type, -1));
	EXPECT_EQ(ERROR_OUT_OF_RANGE, self->task->error.code);
	EXPECT_EQ(NULL, channel_new(self->task, type, INT64_MAX));
	EXPECT_EQ(ERROR_LIMIT, self->task->error.code);
}

TEST_F(channel, drains_after_a_close)
{
	struct channel *channel = int_channel(self->task, 2);
	u64 value;

	ASSERT_EQ(0, channel_send(self->task, channel, 7, DEADLINE_NEVER));
	ASSERT_EQ(0, channel_close(self->task, channel));
	ASSERT_EQ(0, channel_close(self->task, channel));
	EXPECT_EQ(0, channel_receive(self->task, channel, &value, DEADLINE_NEVER));
	EXPECT_EQ(7, value);
	EXPECT_EQ(-EPIPE, channel_receive(self->task, channel, &value, DEADLINE_NEVER));
	EXPECT_EQ(ERROR_NONE, self->task->error.code);
	EXPECT_EQ(-EPIPE, channel_send(self->task, channel, 8, DEADLINE_NEVER));
	EXPECT_EQ(ERROR_CLOSED, self->task->error.code);
}

TEST_F(channel, times_out_no_sooner_than_asked)
{
	struct channel *channel = int_channel(self->task, 1);
	u64 deadline = deadline_after(2 * NS_PER_MS), value;

	EXPECT_EQ(-ETIMEDOUT, channel_receive(self->task, channel, &value, deadline));
	EXPECT_LE(deadline, monotonic_ns());
	ASSERT_EQ(0, channel_send(self->task, channel, 1, DEADLINE_NOW));
	deadline = deadline_after(2 * NS_PER_MS);
	EXPECT_EQ(-ETIMEDOUT, channel_send(self->task, channel, 2, deadline));
	EXPECT_LE(deadline, monotonic_ns());
	EXPECT_EQ(DEADLINE_NEVER, deadline_after(UINT64_MAX - 1));
}

TEST_F(channel, owns_its_queued_messages)
{
	struct klo_task *task = self->task;
	struct channel *channel =
		channel_new(task, type_channel(task, type_array(task, crew_int(task))), 4);
	ROOT_GUARD(task, channel);
	u64 value;

	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0,
			  channel_send(task, channel, (u64)crew_array(task, 9, i), DEADLINE_NOW));
	ASSERT_EQ(0, gc_collect(task));
	ASSERT_EQ(0, channel_receive(task, channel, &value, DEADLINE_NOW));
	EXPECT_EQ(-1, object_count((void *)value));
	EXPECT_EQ(0, crew_array_fill((struct array *)value));
	object_release(task, (void *)value);
	object_release(task, channel);
}

struct traffic {
	struct channel *channel;
	u32 senders;
	u8 sent[SIDES][MESSAGES];
	u8 received[SIDES][MESSAGES];
};

/* A message is an array, so that a share which is lost or doubled shows too. */
static void send_until_closed(struct klo_task *task, void *arg)
{
	struct traffic *traffic = arg;
	const u64 sender = fetch_add(&traffic->senders, 1, RELAXED);

	for (int i = 0; i < MESSAGES; i++) {
		struct array *message = crew_array(task, 1, sender * MESSAGES + i);

		if (channel_send(task, traffic->channel, (u64)message, DEADLINE_NEVER)) {
			must_hold(task->error.code == ERROR_CLOSED);
			object_release(task, message);
			return;
		}
		store_relaxed(&traffic->sent[sender][i], 1);
	}
}

static void receive_until_closed(struct klo_task *task, void *arg)
{
	struct traffic *traffic = arg;
	s64 next[SIDES] = { 0 };
	u64 message;

	while (!channel_receive(task, traffic->channel, &message, DEADLINE_NEVER)) {
		const s64 number = crew_array_fill((struct array *)message);

		must_hold(number >= next[number / MESSAGES]);
		next[number / MESSAGES] = number + 1;
		fetch_add(&traffic->received[number / MESSAGES][number % MESSAGES], 1, RELAXED);
		object_release(task, (void *)message);
	}
}

/* Closes the channel once the first sender has sent @close_after messages, or all have ended. */
static bool delivers_once(struct klo_task *task, s64 capacity, int close_after)
{
	struct traffic *traffic = child_shared(sizeof(*traffic));
	pid_t senders[SIDES], receivers[SIDES];

	traffic->channel = crew_channel(task, type_array(task, crew_int(task)), capacity);
	for (int i = 0; i < SIDES; i++) {
		senders[i] = crew_fork(send_until_closed, traffic);
		receivers[i] = crew_fork(receive_until_closed, traffic);
	}
	crew_until(task, load_relaxed(&traffic->sent[0][close_after - 1]));
	if (close_after < MESSAGES)
		must(task, channel_close(task, traffic->channel));
	for (int i = 0; i < SIDES; i++)
		must(NULL, crew_wait(task, senders[i]));
	must(task, channel_close(task, traffic->channel));
	for (int i = 0; i < SIDES; i++)
		must(NULL, crew_wait(task, receivers[i]));
	return !memcmp(traffic->sent, traffic->received, sizeof(traffic->sent));
}

TEST_F(channel, many_senders_and_receivers_deliver_each_message_once)
{
	tick_off();
	EXPECT_TRUE(delivers_once(self->task, 1, MESSAGES));
	EXPECT_TRUE(delivers_once(self->task, 7, MESSAGES));
}

TEST_F(channel, a_close_in_mid_stream_loses_no_accepted_message)
{
	tick_off();
	for (int capacity = 0; capacity < 8; capacity++)
		EXPECT_TRUE(delivers_once(self->task, capacity, 100));
}

/* There the ends of a large channel yield to each other. */
TEST_F(channel, ends_that_share_a_cpu_deliver_each_message_once)
{
	tick_off();
	child_pin(0);
	EXPECT_TRUE(delivers_once(self->task, STREAM_CAPACITY, MESSAGES));
	EXPECT_TRUE(delivers_once(self->task, STREAM_CAPACITY, MESSAGES / 2));
}

static void send_until_refused(struct klo_task *task, void *channel)
{
	child_pin(1);
	for (u64 i = 0; !channel_send(task, channel, i, DEADLINE_NEVER); i++)
		;
	must_hold(task->error.code == ERROR_CLOSED);
}

/* Behind a slow receiver the sender waits for half of the room, which here never comes. */
TEST_F(channel, a_sender_uses_the_room_that_a_receiver_left_when_it_paused)
{
	const u64 capacity = 16UL * STREAM_CAPACITY;
	struct channel *channel = int_channel(self->task, (s64)capacity);
	u64 received = 0, value;
	pid_t sender;

	tick_off();
	sender = crew_fork(send_until_refused, channel);
	child_pin(0);
	for (int round = 0; round < 20; round++) {
		crew_until(self->task, channel_length(channel) == capacity);
		for (u64 i = 0; i < capacity / 4; i++) {
			const u64 now = monotonic_ns();

			ASSERT_EQ(0, channel_receive(self->task, channel, &value, DEADLINE_NEVER));
			ASSERT_EQ(received++, value);
			spin_until(now, now + NS_PER_US);
		}
	}
	must(self->task, channel_close(self->task, channel));
	EXPECT_EQ(0, crew_wait(self->task, sender));
}

static void receive_seven(struct klo_task *task, void *channel)
{
	u64 value;

	must_hold(!channel_receive(task, channel, &value, DEADLINE_NEVER) && value == 7);
}

TEST_F(channel, a_rendezvous_needs_a_receiver)
{
	struct channel *channel = int_channel(self->task, 0);
	pid_t receiver;
	u64 value;

	EXPECT_EQ(-ETIMEDOUT, channel_send(self->task, channel, 1, DEADLINE_NOW));
	EXPECT_EQ(-ETIMEDOUT, channel_send(self->task, channel, 2, deadline_after(NS_PER_MS)));
	EXPECT_EQ(-ETIMEDOUT, channel_receive(self->task, channel, &value, DEADLINE_NOW));
	receiver = crew_fork(receive_seven, channel);
	EXPECT_EQ(0, channel_send(self->task, channel, 7, DEADLINE_NEVER));
	EXPECT_EQ(0, crew_wait(self->task, receiver));
}

static void expect_cancels(struct klo_task *task, void *channel)
{
	u64 value;

	must_hold(channel_receive(task, channel, &value, DEADLINE_NEVER) == -ECANCELED);
	must_hold(channel_send(task, channel, 1, DEADLINE_NEVER) == -ECANCELED);
	must_hold(event_sleep_until(task, DEADLINE_NEVER) == -ECANCELED);
	task_clear_cancel(task);
}

TEST_F(channel, a_cancel_ends_every_wait)
{
	const pid_t pid = crew_fork(expect_cancels, int_channel(self->task, 0));

	task_cancel(self->task->heap, crew_until_asleep(self->task, pid));
	EXPECT_EQ(0, crew_wait(self->task, pid));
}

TEST_F(channel, an_idle_wait_sleeps)
{
	struct channel *channel = int_channel(self->task, 1);
	struct rusage before, after;
	u64 value;

	getrusage(RUSAGE_THREAD, &before);
	EXPECT_EQ(-ETIMEDOUT,
		  channel_receive(self->task, channel, &value, deadline_after(2 * EVENT_TICK_NS)));
	getrusage(RUSAGE_THREAD, &after);
	EXPECT_LE(1, after.ru_nvcsw - before.ru_nvcsw);
	EXPECT_GE(8, after.ru_nvcsw - before.ru_nvcsw);
}

static void send_slowly(struct klo_task *task, void *channel)
{
	for (int i = 0; i < 200; i++) {
		must(task, channel_send(task, channel, i, DEADLINE_NEVER));
		if (i % 2)
			crew_nap(task);
	}
	must(task, channel_close(task, channel));
}

/* The tick is taken out of each sound sleep, so a lost wake-up would hang this. */
TEST_F(channel, an_event_loop_loses_no_wake_up)
{
	struct channel *channel = int_channel(self->task, 4);
	struct epoll_event event = { .events = EPOLLIN };
	const pid_t sender = crew_fork(send_slowly, channel);
	const int loop = epoll_create1(EPOLL_CLOEXEC);
	struct backend_poller *poller;
	struct source source = channel_source(channel, false);
	struct set set = { &source, .count = 1 };
	struct set_sleep sleep;
	u64 value, expected = 0;
	int err;

	ASSERT_EQ(0, backend_poller_open(task_backend(self->task), &poller));
	ASSERT_EQ(0, epoll_ctl(loop, EPOLL_CTL_ADD, backend_poller_fd(poller), &event));
	while ((err = channel_receive(self->task, channel, &value, DEADLINE_NOW)) != -EPIPE) {
		if (!err) {
			ASSERT_EQ(expected++, value);
		} else if (set_arm(self->task, &set, &sleep)) {
			if (sleep.wait.timeout_ns == EVENT_TICK_NS)
				sleep.wait.timeout_ns = KLO_FOREVER;
			ASSERT_EQ(0, backend_poller_arm(poller, &sleep.wait));
			while (epoll_wait(loop, &event, 1, -1) != 1)
				;
		}
	}
	backend_poller_close(poller);
	EXPECT_EQ(200, expected);
	EXPECT_EQ(0, crew_wait(self->task, sender));
}

TEST_HARNESS_MAIN
