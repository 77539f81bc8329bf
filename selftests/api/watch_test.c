// SPDX-License-Identifier: MIT
/* Watches of many sources, histories and departures. */
#include <poll.h>
#include <signal.h>

#include "api/host.h"

#include "kselftest_harness.h"

HOST_FIXTURE(watch)

static struct klo_watch *new_watch(void)
{
	struct klo_watch *watch;

	must(klo_watch_new(task, &watch));
	return watch;
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

/* What an event loop does. */
static int next_ready(struct klo_watch *watch, struct klo_value *content)
{
	int number;

	while ((number = klo_watch_wait(task, watch, content, 0)) == -EAGAIN)
		is_readable(must(klo_watch_fd(task, watch)), -1);
	return number;
}

enum {
	INBOX,
	OUTBOX,
	COUNTER,
	BOOK,
	NEWS,
	JOB,
	DEPARTURES,
};

static void act_later(int number)
{
	struct klo_value book;

	if (fork_member())
		return;
	usleep(2000);
	if (number == INBOX)
		must(klo_send(task, found("inbox"), klo_int(1), 0));
	else if (number == OUTBOX)
		must(klo_recv(task, found("outbox"), NULL, 0));
	else if (number == COUNTER)
		must(klo_cell_add(task, found("counter"), 5, NULL));
	else if (number == BOOK)
		must((book = found("book"), klo_set(task, &book, klo_int(1), klo_int(getpid()))));
	else if (number == NEWS)
		must(klo_send(task, found("news"), klo_int(1), 0));
	else if (number == JOB)
		must(klo_send(task, found("gate"), klo_int(9), 0));
	else
		_exit(0);
	pause();
}

static void expect_each_kind(struct __test_metadata *_metadata, bool by_descriptor)
{
	const struct klo_value inbox = published("inbox", new_channel("chan<int>", 1));
	const struct klo_value outbox = published("outbox", new_channel("chan<int>", 1));
	struct klo_value news, subscription, job, departures, content;
	struct klo_watch *watch = new_watch();

	published("gate", new_channel("chan<int>", 1));
	must(klo_send(task, outbox, klo_int(0), 0));
	must(klo_broadcast_new(task, type("broadcast<int>"), 1, KLO_SENDER_WAITS, &news));
	must(klo_subscribe(task, published("news", news), &subscription));
	must(klo_spawn(
		task,
		scripted("fn f() -> int { let g: chan<int> = lookup(\"gate\"); g.recv()! }", "f"),
		&job));
	must(klo_departures(task, &departures));
	ASSERT_EQ(INBOX, klo_watch_add(task, watch, inbox, KLO_CAN_RECV));
	ASSERT_EQ(OUTBOX, klo_watch_add(task, watch, outbox, KLO_CAN_SEND));
	ASSERT_EQ(COUNTER, klo_watch_add(task, watch,
					 published("counter", new_cell("cell<int>", klo_int(0))),
					 KLO_CHANGED));
	ASSERT_EQ(BOOK,
		  klo_watch_add(task, watch, published("book", new_map("cell<map<int, int>>")),
				KLO_CHANGED));
	ASSERT_EQ(NEWS, klo_watch_add(task, watch, subscription, KLO_CAN_RECV));
	ASSERT_EQ(JOB, klo_watch_add(task, watch, job, KLO_CAN_AWAIT));
	ASSERT_EQ(DEPARTURES, klo_watch_add(task, watch, departures, KLO_CAN_RECV));
	for (int number = INBOX; number <= DEPARTURES; number++) {
		EXPECT_ERROR(ETIMEDOUT, "time-out", klo_watch_wait(task, watch, NULL, MS));
		act_later(number);
		ASSERT_EQ(number, by_descriptor ?
					  next_ready(watch, &content) :
					  klo_watch_wait(task, watch, &content, KLO_FOREVER));
		if (number == COUNTER) {
			EXPECT_EQ(5, klo_as_int(content));
		} else if (number == BOOK) {
			EXPECT_EQ(1, klo_length(task, content));
		} else {
			must(klo_watch_remove(task, watch, number));
		}
	}
	must(klo_await(task, job, &content, 0));
	EXPECT_EQ(9, klo_as_int(content));
	must(klo_watch_close(task, watch));
}

TEST_F(watch, a_thread_wakes_for_each_kind_of_source)
{
	expect_each_kind(_metadata, false);
}

TEST_F(watch, one_descriptor_wakes_for_each_kind_of_source)
{
	expect_each_kind(_metadata, true);
}

TEST_F(watch, ready_sources_take_turns_and_numbers_are_used_again)
{
	const struct klo_value channel = new_channel("chan<int>", 1);
	struct klo_watch *watch = new_watch();

	EXPECT_EQ(-EAGAIN, klo_watch_wait(task, watch, NULL, 0));
	for (int i = 0; i < 1000; i++)
		ASSERT_EQ(i, klo_watch_add(task, watch, channel, KLO_CAN_SEND));
	must(klo_watch_remove(task, watch, 7));
	EXPECT_ERROR(ENOENT, "no source 7", klo_watch_remove(task, watch, 7));
	EXPECT_ERROR(ENOENT, "no source -1", klo_watch_remove(task, watch, -1));
	for (int i = 0; i < 2000; i += 1 + (i % 1000 == 6))
		ASSERT_EQ(i % 1000, klo_watch_wait(task, watch, NULL, 0));
	EXPECT_EQ(7, klo_watch_add(task, watch, channel, KLO_CAN_RECV));
	EXPECT_ERROR(EPROTOTYPE, "chan<int>", klo_watch_add(task, watch, channel, KLO_CHANGED));
	EXPECT_ERROR(EPROTOTYPE, "chan<int>", klo_watch_add(task, watch, channel, KLO_CAN_AWAIT));
	EXPECT_ERROR(EINVAL, "klo_event", klo_watch_add(task, watch, channel, (enum klo_event)99));
	EXPECT_ERROR(EINVAL, "NULL", klo_watch_add(task, NULL, channel, KLO_CAN_SEND));
	EXPECT_ERROR(EINVAL, "NULL", klo_watch_wait(task, NULL, NULL, 0));
	EXPECT_ERROR(EINVAL, "NULL", klo_watch_new(task, NULL));
	must(klo_watch_close(task, watch));
}

/* Otherwise two watchers that lock to read would wake each other for ever. */
TEST_F(watch, only_a_store_is_a_change)
{
	struct klo_value cells[] = { new_map("cell<map<int, int>>"),
				     new_cell("cell<int>", klo_int(0)) };
	struct klo_watch *watch = new_watch();

	must(klo_watch_add(task, watch, cells[0], KLO_CHANGED));
	must(klo_set(task, &cells[0], klo_int(1), klo_int(1)));
	EXPECT_EQ(0, klo_watch_wait(task, watch, NULL, 0));
	must(klo_begin(task, cells, 2, KLO_FOREVER));
	must(klo_cell_set(task, cells[1], klo_int(int_at(cells[0], klo_int(1)))));
	EXPECT_ERROR(EBUSY, "lock block", klo_watch_wait(task, watch, NULL, MS));
	must(klo_commit(task));
	EXPECT_EQ(-EAGAIN, klo_watch_wait(task, watch, NULL, 0));
	must(klo_set(task, &cells[0], klo_int(1), klo_int(2)));
	EXPECT_TRUE(is_readable(must(klo_watch_fd(task, watch)), 20000));
	EXPECT_EQ(0, klo_watch_wait(task, watch, NULL, 0));
	EXPECT_EQ(-EAGAIN, klo_watch_wait(task, watch, NULL, 0));
	must(klo_watch_close(task, watch));
}

TEST_F(watch, a_late_subscriber_gets_the_history)
{
	struct klo_value feed, subscription, message;

	EXPECT_ERROR(ERANGE, "history",
		     klo_lossy_broadcast_new(task, type("broadcast<str>"), 2, 3, &feed));
	must(klo_lossy_broadcast_new(task, type("broadcast<str>"), 4, 1, &feed));
	must(klo_send(task, feed, klo_str("old"), 0));
	must(klo_send(task, feed, klo_str("new"), 0));
	must(klo_subscribe(task, feed, &subscription));
	must(klo_call(task, scripted("fn f(s: subscription<str>) -> str { s.recv()! }", "f"),
		      &subscription, 1, &message));
	EXPECT_STREQ("new", shown(message));
	EXPECT_EQ(-EAGAIN, klo_recv(task, subscription, NULL, 0));
	must(klo_release(task, subscription));
}

/* A script and C agree on the type. Nobody else is there to notice the death. */
TEST_F(watch, departures_say_who_left_and_who_was_killed)
{
	const struct klo_value next =
		scripted("fn f(s: subscription<Departure>) -> str {"
			 "    select { let d = s.recv() => f\"{d!.pid} {d!.killed}\" } }",
			 "f");
	struct klo_value departures, text;
	char expected[32];

	must(klo_departures(task, &departures));
	for (int is_killed = 0; is_killed < 2; is_killed++) {
		const pid_t member = fork_member();

		if (!member && is_killed)
			raise(SIGKILL);
		if (!member)
			_exit((klo_detach(task), 0));
		must(klo_call(task, next, &departures, 1, &text));
		snprintf(expected, sizeof(expected), "%d %s", member, is_killed ? "true" : "false");
		EXPECT_STREQ(expected, shown(text));
		child_status(member);
	}
	EXPECT_EQ(-EAGAIN, klo_recv(task, departures, NULL, 0));
	must(klo_release(task, departures));
}

TEST_HARNESS_MAIN
