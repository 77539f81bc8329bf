// SPDX-License-Identifier: MIT
#include "heap/gc.h"
#include "kselftest_harness.h"
#include "lib/crew.h"
#include "lib/tickless.h"
#include "sync/broadcast.h"

#define READERS 4
#define MESSAGES 10000

FIXTURE(broadcast)
{
	struct klo_task *task;
};

FIXTURE_SETUP(broadcast)
{
	self->task = crew_open(0);
}

FIXTURE_TEARDOWN(broadcast)
{
	must(self->task, heap_verify(self->task));
}

static struct broadcast *make(struct klo_task *task, const struct klo_type *message, s64 capacity,
			      bool is_lossy)
{
	return crew_keep(task,
			 broadcast_new(task, type_broadcast(task, message), capacity, is_lossy, 0));
}

TEST_F(broadcast, a_lossy_one_says_how_much_was_missed)
{
	struct klo_task *task = self->task;
	struct broadcast *broadcast = make(task, crew_int(task), 3, true);
	struct broadcast_reader reader;
	struct set_sleep sleep;
	struct source source;
	u64 value, missed;

	ASSERT_EQ(0, broadcast_send(task, broadcast, 99, DEADLINE_NOW));
	ASSERT_EQ(0, broadcast_subscribe(task, broadcast, &reader));
	EXPECT_EQ(-ETIMEDOUT, broadcast_receive(task, &reader, &value, &missed, DEADLINE_NOW));
	source = broadcast_reader_source(&reader);
	EXPECT_TRUE(set_arm(task, &(struct set){ &source, .count = 1 }, &sleep));
	for (int i = 0; i < 10; i++)
		ASSERT_EQ(0, broadcast_send(task, broadcast, i, DEADLINE_NOW));
	EXPECT_FALSE(set_arm(task, &(struct set){ &source, .count = 1 }, &sleep));
	ASSERT_EQ(0, broadcast_close(task, broadcast));
	EXPECT_EQ(-EPIPE, broadcast_send(task, broadcast, 0, DEADLINE_NOW));
	for (u64 i = 7; i < 10; i++) {
		ASSERT_EQ(0, broadcast_receive(task, &reader, &value, &missed, DEADLINE_NOW));
		EXPECT_EQ(i, value);
		EXPECT_EQ(i == 7 ? 7 : 0, missed);
	}
	EXPECT_EQ(-EPIPE, broadcast_receive(task, &reader, &value, &missed, DEADLINE_NEVER));
}

TEST_F(broadcast, a_slow_reader_holds_the_sender_until_it_leaves)
{
	struct klo_task *task = self->task;
	struct broadcast *broadcast = make(task, crew_int(task), 2, false);
	struct broadcast_reader reader;
	u64 value, missed;

	ASSERT_EQ(0, broadcast_subscribe(task, broadcast, &reader));
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(i < 2 ? 0 : -ETIMEDOUT, broadcast_send(task, broadcast, i, DEADLINE_NOW));
	ASSERT_EQ(0, broadcast_receive(task, &reader, &value, &missed, DEADLINE_NOW));
	EXPECT_EQ(0, broadcast_send(task, broadcast, 2, DEADLINE_NOW));
	EXPECT_EQ(-ETIMEDOUT, broadcast_send(task, broadcast, 3, DEADLINE_NOW));
	broadcast_unsubscribe(task, &reader);
	EXPECT_EQ(0, broadcast_send(task, broadcast, 3, DEADLINE_NOW));
}

TEST_F(broadcast, needs_a_capacity)
{
	struct klo_task *task = self->task;

	EXPECT_EQ(NULL, broadcast_new(task, type_broadcast(task, crew_int(task)), 0, true, 0));
}

static void subscribe_and_die(struct klo_task *task, void *broadcast)
{
	struct broadcast_reader reader;

	must(task, broadcast_subscribe(task, broadcast, &reader));
	raise(SIGKILL);
}

static void send_share(struct klo_task *task, struct broadcast *broadcast, void *message)
{
	object_retain(message);
	must(task, broadcast_send(task, broadcast, (u64)message, DEADLINE_NOW));
}

static void consume(struct klo_task *task, struct broadcast_reader *reader)
{
	u64 value, missed;

	must(task, broadcast_receive(task, reader, &value, &missed, DEADLINE_NOW));
	object_release(task, (void *)value);
}

#define CROWD 300
#define shares_in_ring(message) (-object_count(message) - 1)

TEST_F(broadcast, keeps_a_message_only_while_a_reader_can_get_it)
{
	struct klo_task *task = self->task;
	void *message = crew_keep(task, crew_array(task, 8, 0));
	struct broadcast_reader readers[CROWD];

	for (int is_lossy = 0; is_lossy < 2; is_lossy++) {
		struct broadcast *broadcast =
			make(task, type_array(task, crew_int(task)), 8, is_lossy);

		send_share(task, broadcast, message);
		EXPECT_EQ(0, shares_in_ring(message));

		for (int i = 0; i < CROWD; i++)
			ASSERT_EQ(0, broadcast_subscribe(task, broadcast, &readers[i]));
		for (int i = 0; i < 3; i++)
			send_share(task, broadcast, message);
		for (int i = 0; i < CROWD; i++) {
			EXPECT_EQ(3, shares_in_ring(message));
			consume(task, &readers[i]);
		}
		for (int i = 0; i < CROWD; i++) {
			EXPECT_EQ(2, shares_in_ring(message));
			broadcast_unsubscribe(task, &readers[i]);
		}
		EXPECT_EQ(0, shares_in_ring(message));

		EXPECT_EQ(SIGKILL, crew_wait(task, crew_fork(subscribe_and_die, broadcast)));
		send_share(task, broadcast, message);
		EXPECT_EQ(0, shares_in_ring(message));
	}
}

struct audience {
	struct broadcast *broadcast;
	bool is_lossy;
	int subscribed;
};

static void read_to_the_end(struct klo_task *task, void *arg)
{
	struct audience *audience = arg;
	struct broadcast_reader reader;
	u64 value, missed, expected = 0;

	must(task, broadcast_subscribe(task, audience->broadcast, &reader));
	fetch_add(&audience->subscribed, 1, RELAXED);
	while (!broadcast_receive(task, &reader, &value, &missed, DEADLINE_NEVER)) {
		must_hold(audience->is_lossy || !missed);
		expected += missed;
		must_hold(crew_array_fill((struct array *)value) == (s64)expected++);
		object_release(task, (void *)value);
	}
	must_hold(expected == MESSAGES);
}

static void subscribe_and_stall(struct klo_task *task, void *arg)
{
	struct audience *audience = arg;
	struct broadcast_reader reader;

	must(task, broadcast_subscribe(task, audience->broadcast, &reader));
	fetch_add(&audience->subscribed, 1, RELAXED);
	event_sleep_until(task, DEADLINE_NEVER);
}

TEST_F(broadcast, every_reader_accounts_for_every_message_though_one_dies)
{
	struct klo_task *task = self->task;
	struct audience *audience = child_shared(sizeof(*audience));
	pid_t readers[READERS], stalled;

	tick_off();
	for (int is_lossy = 0; is_lossy < 2; is_lossy++) {
		*audience = (struct audience){
			make(task, type_array(task, crew_int(task)), 16, is_lossy), is_lossy, 0
		};
		stalled = crew_fork(subscribe_and_stall, audience);
		for (int i = 0; i < READERS; i++)
			readers[i] = crew_fork(read_to_the_end, audience);
		crew_until(task, load_relaxed(&audience->subscribed) == READERS + 1);
		for (int i = 0; i < MESSAGES; i++) {
			if (i == 16)
				kill(stalled, SIGKILL);
			ASSERT_EQ(0, broadcast_send(task, audience->broadcast,
						    (u64)crew_array(task, 8, i), DEADLINE_NEVER));
		}
		ASSERT_EQ(0, broadcast_close(task, audience->broadcast));
		for (int i = 0; i < READERS; i++)
			EXPECT_EQ(0, crew_wait(task, readers[i]));
		EXPECT_EQ(SIGKILL, crew_wait(task, stalled));
	}
}

TEST_HARNESS_MAIN
