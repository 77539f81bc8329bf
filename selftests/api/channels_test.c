// SPDX-License-Identifier: MIT
/* Channels, broadcasts and event loops. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "api/host.h"
#include "lib/tickless.h"

#include "kselftest_harness.h"

#define MESSAGES 5000

HOST_FIXTURE(channels)

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

TEST_F(channels, a_message_takes_its_share_only_if_it_is_sent)
{
	struct klo_value channel = new_channel("chan<str?>", 2), first, second, received;

	must(klo_hold(task, klo_str("first"), &first));
	must(klo_hold(task, klo_str("second"), &second));
	must(klo_send(task, channel, first, 0));
	EXPECT_ERROR(EINVAL, "sent", klo_release(task, first));
	must(klo_send(task, channel, klo_null(), 0));
	EXPECT_EQ(-EAGAIN, klo_send(task, channel, second, 0));
	EXPECT_EQ(-ETIMEDOUT, klo_send(task, channel, klo_str("text"), MS));
	EXPECT_ERROR(EPROTOTYPE, "expected str, found int", klo_send(task, channel, klo_int(1), 0));
	EXPECT_STREQ("second", shown(second));
	EXPECT_EQ(2, klo_length(task, channel));
	must(klo_close(task, channel));
	EXPECT_EQ(-EPIPE, klo_send(task, channel, second, KLO_FOREVER));

	must(klo_recv(task, channel, &received, 0));
	EXPECT_EQ(first.bits, received.bits);
	must(klo_recv(task, channel, &received, 0));
	EXPECT_EQ(KLO_KIND_NULL, klo_kind(received));
	EXPECT_ERROR(EPIPE, "closed", klo_recv(task, channel, &received, KLO_FOREVER));
}

TEST_F(channels, a_slow_subscriber_holds_the_sender_or_misses)
{
	struct klo_value waits, misses, slow, lossy, message;

	must(klo_broadcast_new(task, type("broadcast<str>"), 2, KLO_SENDER_WAITS, &waits));
	must(klo_broadcast_new(task, type("broadcast<int>"), 4, KLO_READER_MISSES, &misses));
	must(klo_subscribe(task, waits, &slow));
	must(klo_subscribe(task, misses, &lossy));

	must(klo_send(task, waits, klo_str("a"), 0));
	must(klo_send(task, waits, klo_str("b"), 0));
	EXPECT_EQ(-EAGAIN, klo_send(task, waits, klo_str("c"), 0));
	must(klo_recv(task, slow, &message, 0));
	EXPECT_STREQ("a", shown(message));
	must(klo_release(task, slow));
	for (int i = 0; i < 10; i++)
		EXPECT_EQ(0, klo_send(task, waits, klo_str("c"), 0));

	for (int i = 0; i < 10; i++)
		must(klo_send(task, misses, klo_int(i), 0));
	must(klo_release(task, misses));
	must(klo_recv(task, lossy, &message, 0));
	EXPECT_EQ(6, klo_as_int(message));
	EXPECT_EQ(6, klo_missed(task, lossy));
	must(klo_release(task, lossy));
}

TEST_F(channels, a_watch_is_readable_just_when_a_try_is_worth_it)
{
	struct klo_value channel = new_channel("chan<int>", 1);
	struct klo_watch *to_recv, *to_send;
	int recv_fd = must(klo_watch_open(task, channel, KLO_CAN_RECV, &to_recv));
	int send_fd = must(klo_watch_open(task, channel, KLO_CAN_SEND, &to_send));

	EXPECT_TRUE(is_readable(send_fd, 20000));
	EXPECT_FALSE(is_readable(recv_fd, 0));
	must(klo_send(task, channel, klo_int(1), 0));
	EXPECT_TRUE(is_readable(recv_fd, 20000));
	must(klo_watch_arm(task, to_send));
	EXPECT_FALSE(is_readable(send_fd, 0));
	must(klo_recv(task, channel, NULL, 0));
	EXPECT_TRUE(is_readable(send_fd, 20000));
	must(klo_watch_close(task, to_recv));
	must(klo_watch_close(task, to_send));
	EXPECT_ERROR(EPROTOTYPE, "expected cell",
		     klo_watch_open(task, channel, KLO_CAN_LOCK, &to_send));
}

static void send_in_bursts(void)
{
	struct klo_value channel = found("channel");

	for (int i = 1; i <= MESSAGES; i++) {
		must(klo_send(task, channel, klo_int(i), KLO_FOREVER));
		if (i % 7 == 0)
			usleep(i % 100);
	}
	_exit(0);
}

/* The loop looks at the channel only when its descriptor says so, and must see every message. */
TEST_F(channels, an_epoll_loop_loses_no_wake_up_and_is_idle_between_them)
{
	const struct itimerspec every_ms = { { 0, MS }, { 0, MS } };
	struct klo_value channel = published("channel", new_channel("chan<int>", 4)), message;
	int epoll = epoll_create1(0), timer = timerfd_create(CLOCK_MONOTONIC, 0), fd;
	int received = 0, idle_ticks = 0, idle_wakes = 0;
	struct klo_watch *watch;
	pid_t sender;

	tick_off();
	sender = fork_member();
	if (!sender)
		send_in_bursts();
	fd = must(klo_watch_open(task, channel, KLO_CAN_RECV, &watch));
	epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } });
	epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &(struct epoll_event){ EPOLLIN, { .fd = timer } });
	timerfd_settime(timer, 0, &every_ms, NULL);
	while (idle_ticks < 100) {
		struct epoll_event event;
		uint64_t ticks;

		if (epoll_wait(epoll, &event, 1, -1) != 1)
			continue;
		if (event.data.fd == timer) {
			ASSERT_LT(0, read(timer, &ticks, sizeof(ticks)));
			idle_ticks += received == MESSAGES ? (int)ticks : 0;
			continue;
		}
		idle_wakes += received == MESSAGES;
		while (!klo_recv(task, channel, &message, 0))
			ASSERT_EQ(++received, klo_as_int(message));
		must(klo_watch_arm(task, watch));
	}
	EXPECT_LE(idle_wakes, 2);
	must(klo_watch_close(task, watch));
	EXPECT_EQ(0, child_status(sender));
}

TEST_F(channels, a_watch_on_a_cell_sees_its_holder_die)
{
	struct klo_value cell = published("cell", new_cell("cell<int>", klo_int(0)));
	volatile bool *holds = child_shared(sizeof(*holds));
	pid_t holder = fork_member();
	struct klo_watch *watch;
	int fd;

	if (!holder) {
		cell = found("cell");
		*holds = !klo_begin(task, &cell, 1, KLO_FOREVER);
		pause();
	}
	ASSERT_TRUE(eventually(*holds));
	fd = must(klo_watch_open(task, cell, KLO_CAN_LOCK, &watch));
	child_kill(holder);
	for (int tries = 0; is_readable(fd, 20000) && klo_begin(task, &cell, 1, 0); tries++) {
		ASSERT_LT(tries, 1000);
		must(klo_watch_arm(task, watch));
	}
	EXPECT_EQ(0, klo_commit(task));
	must(klo_watch_close(task, watch));
}

static bool shows_wait(pid_t pid, const char *state, const char *channel_type)
{
	struct klo_stats *stats;
	bool shows = false;

	must(klo_stat(task, &stats));
	for (size_t i = 0; i < stats->task_count; i++) {
		const struct klo_task_stats *waiter = &stats->tasks[i];

		if (waiter->pid != (uint32_t)pid || strcmp(waiter->state, state) != 0)
			continue;
		shows = !channel_type;
		for (size_t n = 0; !shows && n < stats->channel_count; n++)
			shows = stats->channels[n].address == waiter->channel &&
				!strcmp(stats->channels[n].type, channel_type);
	}
	klo_stats_free(stats);
	return shows;
}

static int wait_in_way(int way)
{
	struct klo_value news, inbox, message;

	if (way == 0)
		return klo_recv(task, new_channel("chan<str>", 1), &message, 1000000 * MS);
	if (way == 1)
		return klo_send(task, new_channel("chan<int>", 0), klo_int(1), KLO_FOREVER);
	must(klo_broadcast_new(task, type("broadcast<int>"), 2, KLO_SENDER_WAITS, &news));
	must(klo_subscribe(task, news, &inbox));
	if (way == 2)
		return klo_recv(task, inbox, &message, KLO_FOREVER);
	for (;;)
		must(klo_send(task, news, klo_int(1), KLO_FOREVER));
}

TEST_F(channels, the_statistics_say_what_a_c_task_waits_for)
{
	static const char *const waits[][2] = { { "receiving", "chan<str>" },
						{ "sending", "chan<int>" },
						{ "receiving", NULL },
						{ "sending", NULL } };

	for (int way = 0; way < 4; way++) {
		pid_t pid = fork_member();

		if (!pid)
			_exit(wait_in_way(way));
		EXPECT_TRUE(eventually(shows_wait(pid, waits[way][0], waits[way][1])));
		child_kill(pid);
	}
}

TEST_HARNESS_MAIN
