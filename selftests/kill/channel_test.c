// SPDX-License-Identifier: MIT
/* A kill after every instruction of sending and receiving. */
#include "kill/survivor.h"
#include "kselftest_harness.h"
#include "sync/broadcast.h"

#define CAPACITY 3

/* Each message is an array of its number. */
enum {
	QUEUED = 1,
	VICTIMS,
	LATER
};

struct scene {
	struct klo_task *task;
	void (*path)(struct klo_task *task, struct scene *scene);
	struct channel *channel;
	struct broadcast *broadcast;
	struct broadcast_reader reader;
	struct klo_cell *commits;
	pid_t sleeper;
	bool got_victims;
};

static int send_number(struct klo_task *task, struct channel *channel, u64 number, u64 deadline)
{
	struct array *message = crew_array(task, 2, number);
	const int err = channel_send(task, channel, (u64)message, deadline);

	if (err)
		object_release(task, message);
	return err;
}

static s64 use_up(struct klo_task *task, u64 message)
{
	const s64 number = crew_array_fill((struct array *)message);

	object_release(task, (void *)message);
	return number;
}

/* Returns the number, or a negative errno. */
static s64 receive_number(struct klo_task *task, struct channel *channel, u64 deadline)
{
	u64 message;

	return channel_receive(task, channel, &message, deadline) ?: use_up(task, message);
}

static void run_path(void *arg)
{
	struct scene *scene = arg;
	struct klo_task *task = crew_rejoin();

	object_release(task, crew_array(task, 2, 0));
	step_begin();
	scene->path(task, scene);
	step_end();
}

FIXTURE(kill)
{
	struct scene scene;
	struct step_test test;
};

FIXTURE_SETUP(kill)
{
	struct klo_task *task = survivor_open(0);

	self->scene = (struct scene){
		.task = task,
		.channel = crew_channel(task, type_array(task, crew_int(task)), CAPACITY),
	};
	self->test = (struct step_test){ .victim = run_path, .arg = &self->scene };
}

FIXTURE_TEARDOWN(kill)
{
	task_detach(self->scene.task);
}

static void queue_one(void *arg)
{
	struct scene *scene = arg;

	must(scene->task, send_number(scene->task, scene->channel, QUEUED, DEADLINE_NOW));
}

static void send_one(struct klo_task *task, struct scene *scene)
{
	must(task, send_number(task, scene->channel, VICTIMS, DEADLINE_NEVER));
}

/* The channel is empty, and holds as much as it ever did. */
static const char *is_as_new(struct scene *scene)
{
	int count = 0;

	while (!send_number(scene->task, scene->channel, LATER, DEADLINE_NOW))
		count++;
	if (count != CAPACITY)
		return "the capacity has changed";
	while (receive_number(scene->task, scene->channel, DEADLINE_NOW) == LATER)
		count--;
	return count ? "a later message was lost" : survivor_verify(scene->task);
}

/* Behind a stopped sender others still send, and a timed receive returns and skips nothing. */
static const char *while_sender_stopped(void *arg)
{
	struct scene *scene = arg;
	const u64 skipped = sync_of(scene->task)->process->shared->claims_skipped;
	s64 number;

	if (receive_number(scene->task, scene->channel, DEADLINE_NOW) != QUEUED)
		return "a queued message was lost";
	if (send_number(scene->task, scene->channel, LATER, DEADLINE_NOW))
		return "a stopped sender held up another";
	number = receive_number(scene->task, scene->channel, deadline_after(200 * NS_PER_US));
	if (sync_of(scene->task)->process->shared->claims_skipped != skipped)
		return "it was taken for dead";
	if (number == LATER)
		must(scene->task, send_number(scene->task, scene->channel, LATER, DEADLINE_NOW));
	scene->got_victims = number == VICTIMS;
	return NULL;
}

static const char *after_sender(void *arg, bool finished)
{
	struct scene *scene = arg;

	if (finished && !scene->got_victims)
		return "a finished send was lost";
	if (receive_number(scene->task, scene->channel, DEADLINE_NOW) != LATER)
		return "the message behind the dead sender's was lost";
	return is_as_new(scene);
}

KILL_TEST(kill, send)
{
	self->scene.path = send_one;
	self->test.prepare = queue_one;
	self->test.stopped = while_sender_stopped;
	self->test.check = after_sender;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void queue_two(void *arg)
{
	struct scene *scene = arg;

	queue_one(scene);
	must(scene->task, send_number(scene->task, scene->channel, LATER, DEADLINE_NOW));
}

static void receive_one(struct klo_task *task, struct scene *scene)
{
	must_hold(receive_number(task, scene->channel, DEADLINE_NEVER) == QUEUED);
}

static const char *after_receiver(void *arg, bool finished)
{
	struct scene *scene = arg;
	s64 number = receive_number(scene->task, scene->channel, DEADLINE_NOW);

	if (number == QUEUED && !finished)
		number = receive_number(scene->task, scene->channel, DEADLINE_NOW);
	return number == LATER ? is_as_new(scene) : "a message was lost or came twice";
}

KILL_TEST(kill, receive)
{
	self->scene.path = receive_one;
	self->test.prepare = queue_two;
	self->test.check = after_receiver;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void sleep_until_later(struct klo_task *task, void *channel)
{
	s64 number;

	do
		number = receive_number(task, channel, DEADLINE_NEVER);
	while (number == VICTIMS);
	must_hold(number == LATER);
}

static void start_sleeper(void *arg)
{
	struct scene *scene = arg;

	scene->sleeper = crew_fork(sleep_until_later, scene->channel);
	crew_until_asleep(scene->task, scene->sleeper);
}

/* Nobody helps: the sleeper must get a published message by itself. */
static const char *after_waker(void *arg, bool finished)
{
	struct scene *scene = arg;

	(void)finished;
	crew_until(scene->task, !channel_length(scene->channel));
	must(scene->task, send_number(scene->task, scene->channel, LATER, DEADLINE_NEVER));
	return crew_wait(scene->task, scene->sleeper) ? "the sleeper failed" : is_as_new(scene);
}

KILL_TEST(kill, a_waker)
{
	self->scene.path = send_one;
	self->test.prepare = start_sleeper;
	self->test.check = after_waker;
	self->test.sample = 20;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void send_later(struct klo_task *task, void *channel)
{
	must(task, send_number(task, channel, LATER, DEADLINE_NEVER));
}

static void block_a_sender(void *arg)
{
	struct scene *scene = arg;

	for (int i = 0; i < CAPACITY; i++)
		queue_one(scene);
	scene->sleeper = crew_fork(send_later, scene->channel);
	crew_until_asleep(scene->task, scene->sleeper);
}

/* If the victim has made room, the sender must find it with no help. */
static const char *after_making_room(void *arg, bool finished)
{
	struct scene *scene = arg;
	const bool made_room = channel_length(scene->channel) < CAPACITY || finished;
	s64 number = made_room ? QUEUED : receive_number(scene->task, scene->channel, DEADLINE_NOW);

	if (crew_wait(scene->task, scene->sleeper))
		return "the sender failed";
	while (number == QUEUED)
		number = receive_number(scene->task, scene->channel, DEADLINE_NOW);
	return number == LATER ? is_as_new(scene) : "the sender's message was lost";
}

KILL_TEST(kill, a_receiver_that_wakes_a_sender)
{
	self->scene.path = receive_one;
	self->test.prepare = block_a_sender;
	self->test.check = after_making_room;
	self->test.sample = 20;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void broadcast_number(struct klo_task *task, struct scene *scene, u64 number)
{
	must(task, broadcast_send(task, scene->broadcast, (u64)crew_array(task, 2, number),
				  DEADLINE_NEVER));
}

static void broadcast_one(struct klo_task *task, struct scene *scene)
{
	broadcast_number(task, scene, VICTIMS);
}

static s64 listen_once(struct scene *scene)
{
	u64 message, missed;

	must(scene->task,
	     broadcast_receive(scene->task, &scene->reader, &message, &missed, DEADLINE_NOW));
	must_hold(!missed);
	return use_up(scene->task, message);
}

static const char *after_broadcaster(void *arg, bool finished)
{
	struct scene *scene = arg;
	s64 number;

	broadcast_number(scene->task, scene, LATER);
	number = listen_once(scene);
	if (number == VICTIMS)
		number = listen_once(scene);
	else if (finished)
		return "a finished send was lost";
	return number == LATER ? survivor_verify(scene->task) : "a message is wrong";
}

static void make_broadcast(struct scene *scene)
{
	struct klo_task *task = scene->task;
	const struct klo_type *type = type_broadcast(task, type_array(task, crew_int(task)));

	scene->broadcast = crew_keep(task, broadcast_new(task, type, 2, false, 0));
}

KILL_TEST(kill, broadcast)
{
	make_broadcast(&self->scene);
	ASSERT_EQ(0, broadcast_subscribe(self->scene.task, self->scene.broadcast,
					 &self->scene.reader));
	self->scene.path = broadcast_one;
	self->test.check = after_broadcaster;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void broadcast_in_block(struct klo_task *task, struct scene *scene)
{
	must(task, block_begin_one(task, scene->commits));
	crew_add(task, scene->commits, 1);
	broadcast_one(task, scene);
	broadcast_one(task, scene);
	block_commit(task);
	must(task, block_await_room(task, DEADLINE_NEVER));
}

/* No sender comes to help: the reader must get a committed block's messages by itself. */
static const char *after_block(void *arg, bool finished)
{
	struct scene *scene = arg;
	const u64 commits = crew_read(scene->task, scene->commits);
	u64 message, missed, count = 0;

	crew_recover(scene->task);
	while (!broadcast_receive(scene->task, &scene->reader, &message, &missed, DEADLINE_NOW))
		count += use_up(scene->task, message) == VICTIMS ? 1 : 100;
	if (count != 2 * commits || (finished && !commits))
		return "the messages did not commit with the block";
	must(scene->task, cell_set(scene->task, scene->commits, 0));
	return after_broadcaster(scene, false);
}

KILL_TEST(kill, broadcast_in_a_block)
{
	make_broadcast(&self->scene);
	ASSERT_EQ(0, broadcast_subscribe(self->scene.task, self->scene.broadcast,
					 &self->scene.reader));
	self->scene.commits = crew_cell(self->scene.task, crew_int(self->scene.task), 0);
	self->scene.path = broadcast_in_block;
	self->test.check = after_block;
	self->test.sample = 40;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

/* It drops one message as its last reader, one as it leaves, and one that has no reader. */
static void drop_messages(struct klo_task *task, struct scene *scene)
{
	struct broadcast_reader reader;
	u64 message, missed;

	must(task, broadcast_subscribe(task, scene->broadcast, &reader));
	broadcast_one(task, scene);
	broadcast_one(task, scene);
	must(task, broadcast_receive(task, &reader, &message, &missed, DEADLINE_NOW));
	broadcast_unsubscribe(task, &reader);
	broadcast_one(task, scene);
	use_up(task, message);
}

static const char *after_subscriber(void *arg, bool finished)
{
	struct scene *scene = arg;
	const char *fault;

	(void)finished;
	must(scene->task, broadcast_subscribe(scene->task, scene->broadcast, &scene->reader));
	fault = after_broadcaster(scene, false);
	broadcast_unsubscribe(scene->task, &scene->reader);
	return fault;
}

KILL_TEST(kill, subscriber)
{
	make_broadcast(&self->scene);
	self->scene.path = drop_messages;
	self->test.check = after_subscriber;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

TEST_HARNESS_MAIN
