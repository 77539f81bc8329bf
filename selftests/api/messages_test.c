// SPDX-License-Identifier: MIT
/* Receives and sends in lock blocks, and batches. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/host.h"

#include "kselftest_harness.h"

#define MANY 1000

HOST_FIXTURE(messages)

static int64_t next_int(struct klo_value channel, uint64_t timeout_ns)
{
	struct klo_value message;

	return klo_recv(task, channel, &message, timeout_ns) ?: klo_as_int(message);
}

TEST_F(messages, a_block_commits_or_returns_them)
{
	struct klo_value in = new_channel("chan<str>", 4), out = new_channel("chan<str>", 4), text;

	must(klo_send(task, in, klo_str("order"), 0));
	for (int attempt = 0; attempt < 3; attempt++) {
		must(klo_begin(task, NULL, 0, 0));
		must(klo_recv(task, in, &text, KLO_FOREVER));
		EXPECT_EQ(attempt, klo_attempts(task));
		EXPECT_ERROR(EBUSY, "holds", klo_recv(task, in, NULL, MS));
		EXPECT_EQ(-EAGAIN, klo_recv(task, in, NULL, 0));
		EXPECT_ERROR(EBUSY, "time-out", klo_send(task, out, text, MS));
		EXPECT_ERROR(EBUSY, "close", klo_close(task, out));
		must(klo_send(task, out, text, KLO_FOREVER));
		EXPECT_EQ(0, klo_length(task, out));
		must(attempt < 2 ? klo_rollback(task) : klo_commit(task));
		EXPECT_EQ(attempt < 2, klo_length(task, in));
	}
	EXPECT_EQ(0, klo_attempts(task));
	must(klo_recv(task, out, &text, 0));
	EXPECT_STREQ("order", shown(text));
	EXPECT_EQ(0, klo_is_closed(task, out));
	must(klo_close(task, out));
	EXPECT_EQ(1, klo_is_closed(task, out));
	EXPECT_EQ(-EPROTOTYPE, klo_is_closed(task, text));
}

TEST_F(messages, a_commit_may_give_up_waiting_for_room)
{
	struct klo_value out = new_channel("chan<int>", 2);

	for (int i = 0; i < 4; i++) {
		must(klo_begin(task, NULL, 0, 0));
		must(klo_send(task, out, klo_int(i), KLO_FOREVER));
		EXPECT_EQ(i >= 2, klo_commit_within(task, i % 2 ? MS : 0));
	}
	EXPECT_ERROR(EINVAL, "no lock block", klo_commit_within(task, 0));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(i, next_int(out, 0));
}

/* Starts a member that receives a 7 from the channel called "in", and stops inside that block. */
static pid_t stop_with_seven(struct klo_value in)
{
	pid_t holder;

	must(klo_send(task, in, klo_int(7), 0));
	holder = fork_member();
	if (!holder) {
		must(klo_begin(task, NULL, 0, 0));
		must(next_int(found("in"), 0));
		_exit(raise(SIGSTOP));
	}
	must(waitpid(holder, NULL, WUNTRACED));
	return holder;
}

TEST_F(messages, a_stopped_receiver_delays_only_its_message_and_the_end)
{
	struct klo_value in = published("in", new_channel("chan<int>", 2));
	const pid_t holder = stop_with_seven(in);

	for (int i = 0; i < MANY; i++) {
		must(klo_send(task, in, klo_int(i), 0));
		ASSERT_EQ(i, next_int(in, 0));
	}
	must(klo_close(task, in));
	EXPECT_EQ(-ETIMEDOUT, next_int(in, 5 * MS));
	kill(holder, SIGKILL);
	EXPECT_EQ(7, next_int(in, KLO_FOREVER));
	EXPECT_EQ(-EPIPE, next_int(in, KLO_FOREVER));
	waitpid(holder, NULL, 0);
}

/* Nothing here ever sleeps, joins or meets a lock of the dead one. */
TEST_F(messages, a_busy_receiver_gets_a_dead_ones_message)
{
	struct klo_value in = published("in", new_channel("chan<int>", 2));
	const pid_t holder = stop_with_seven(in);

	must(klo_send(task, in, klo_int(0), 0));
	ASSERT_EQ(0, next_int(in, 0));
	kill(holder, SIGKILL);
	waitpid(holder, NULL, 0);
	do
		must(klo_send(task, in, klo_int(0), 0));
	while (must(next_int(in, 0)) != 7);
}

TEST_F(messages, a_batch_goes_as_far_as_it_can)
{
	struct klo_value numbers = new_channel("chan<int>", 300), batch[MANY], got[MANY];
	struct klo_value texts = new_channel("chan<str>", 2);

	for (int i = 0; i < MANY; i++)
		batch[i] = klo_int(i);
	EXPECT_EQ(300, klo_send_many(task, numbers, batch, MANY, MS));
	EXPECT_EQ(-EAGAIN, klo_send_many(task, numbers, batch, MANY, 0));
	EXPECT_EQ(0, klo_send_many(task, numbers, NULL, 0, 0));
	EXPECT_EQ(10, klo_recv_many(task, numbers, got, 10, 0));
	EXPECT_EQ(290, klo_recv_many(task, numbers, got + 10, MANY - 10, KLO_FOREVER));
	EXPECT_EQ(0, memcmp(batch, got, 300 * sizeof(*got)));
	EXPECT_EQ(-ETIMEDOUT, klo_recv_many(task, numbers, got, MANY, MS));
	batch[5] = klo_str("five");
	EXPECT_EQ(5, klo_send_many(task, numbers, batch, MANY, 0));
	EXPECT_EQ(-EPROTOTYPE, klo_send_many(task, numbers, batch + 5, 1, 0));
	EXPECT_ERROR(EINVAL, "is NULL", klo_send_many(task, numbers, NULL, 1, 0));
	EXPECT_ERROR(EINVAL, "is NULL", klo_recv_many(task, numbers, NULL, 1, 0));

	must(klo_begin(task, NULL, 0, 0));
	EXPECT_EQ(5, klo_recv_many(task, numbers, got, MANY, KLO_FOREVER));
	EXPECT_EQ(1, klo_send_many(task, texts, batch + 5, 1, KLO_FOREVER));
	must(klo_rollback(task));
	must(klo_close(task, numbers));
	EXPECT_EQ(5, klo_recv_many(task, numbers, got, MANY, KLO_FOREVER));
	EXPECT_EQ(-EPIPE, klo_recv_many(task, numbers, got, MANY, KLO_FOREVER));
	EXPECT_EQ(-EAGAIN, klo_recv_many(task, texts, got, MANY, 0));
}

/* Each byte of a struct of @size depends on its place in the whole array. */
static unsigned char *patterned(size_t size, size_t count)
{
	unsigned char *bytes = malloc(size * count);

	for (size_t i = 0; i < size * count; i++)
		bytes[i] = i % 251;
	return bytes;
}

static struct klo_value channel_of_bytes(size_t size, size_t capacity)
{
	char text[64];

	snprintf(text, sizeof(text), "struct S { bytes: [u8; %zu] } chan<S>", size);
	return new_channel(text, capacity);
}

/* The largest is not copied. Blocks use the sizes in turn, so their letters must grow. */
TEST_F(messages, plain_structs_of_each_size_come_whole_by_every_way)
{
	static const size_t sizes[] = { 1, 8, 15, 16, 17, 56, 100, 256, 257 };
	const int count = 40;

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		const size_t size = sizes[i];
		unsigned char *sent = patterned(size, count), *got = calloc(size, count);
		struct klo_value channel = channel_of_bytes(size, 5), one;

		EXPECT_EQ(0, klo_send(task, channel, klo_plain(sent, size), 0));
		EXPECT_EQ(4, klo_send_plain(task, channel, sent + size, size, count - 1, MS));
		EXPECT_EQ(-EAGAIN, klo_send_plain(task, channel, sent, size, 1, 0));
		must(klo_begin(task, NULL, 0, 0));
		EXPECT_EQ(count - 5, klo_send_plain(task, channel, sent + 5 * size, size, count - 5,
						    KLO_FOREVER));
		klo_commit_within(task, 0);
		EXPECT_EQ(count, klo_length(task, channel));

		must(klo_begin(task, NULL, 0, 0));
		EXPECT_EQ(20, klo_recv_plain(task, channel, got, size, 20, KLO_FOREVER));
		must(klo_rollback(task));
		memset(got, 0, size * count);
		must(klo_collect(task));
		must(klo_recv(task, channel, &one, 0));
		must(klo_plain_read(task, one, got, size));
		for (int64_t at = 1; at < count;)
			at += must(klo_recv_plain(task, channel, got + at * size, size, count - at,
						  0));
		EXPECT_EQ(0, memcmp(sent, got, size * count));
		EXPECT_EQ(-ETIMEDOUT, klo_recv_plain(task, channel, got, size, 1, MS));

		must(klo_send(task, channel, one, 0));
		must(klo_close(task, channel));
		EXPECT_EQ(-EPIPE, klo_send_plain(task, channel, sent, size, 1, 0));
		EXPECT_EQ(1, klo_recv_plain(task, channel, got + size, size, 1, 0));
		EXPECT_EQ(0, memcmp(sent, got + size, size));
		EXPECT_EQ(-EPIPE, klo_recv_plain(task, channel, got, size, 1, 0));
		free(sent);
		free(got);
	}
}

TEST_F(messages, arrays_of_plain_structs_are_checked)
{
	struct klo_value channel = channel_of_bytes(8, 4), news, subscription;
	struct klo_value letters = new_channel("struct L { a: char, b: char } chan<L>", 4);
	int64_t sent[2] = { 3, 4 }, got[2];

	EXPECT_ERROR(EPROTOTYPE, "has 8 bytes, not 16",
		     klo_send_plain(task, channel, sent, 16, 1, 0));
	EXPECT_ERROR(EPROTOTYPE, "has 8 bytes, not 4", klo_recv_plain(task, channel, got, 4, 1, 0));
	EXPECT_ERROR(EINVAL, "is NULL", klo_send_plain(task, channel, NULL, 8, 1, 0));
	EXPECT_ERROR(EINVAL, "is NULL", klo_recv_plain(task, channel, NULL, 8, 1, 0));
	EXPECT_EQ(0, klo_send_plain(task, channel, NULL, 8, 0, 0));
	EXPECT_EQ(0, klo_recv_plain(task, channel, got, 8, 0, KLO_FOREVER));
	EXPECT_EQ(-EPROTOTYPE, klo_recv_plain(task, klo_int(1), got, 8, 1, 0));
	EXPECT_ERROR(EPROTOTYPE, "no plain struct", klo_send_plain(task, letters, sent, 8, 1, 0));
	EXPECT_ERROR(EPROTOTYPE, "no plain struct", klo_send(task, letters, klo_plain(sent, 8), 0));
	EXPECT_ERROR(EPROTOTYPE, "no plain struct", klo_recv_plain(task, letters, got, 8, 1, 0));

	must(klo_broadcast_new(task, type("struct N { n: int } broadcast<N>"), 4, KLO_SENDER_WAITS,
			       &news));
	must(klo_subscribe(task, news, &subscription));
	EXPECT_EQ(2, klo_send_plain(task, news, sent, 8, 2, 0));
	EXPECT_EQ(2, klo_recv_plain(task, subscription, got, 8, 2, 0));
	EXPECT_EQ(0, memcmp(sent, got, sizeof(sent)));
}

static void send_batches(int64_t sender)
{
	struct klo_value numbers = found("numbers"), batch[MANY];

	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < MANY; i++)
			batch[i] = klo_int((round * MANY + i) * 2 + sender);
		if (klo_send_many(task, numbers, batch, MANY, KLO_FOREVER) != MANY)
			_exit(1);
	}
	_exit(0);
}

TEST_F(messages, batches_of_two_senders_keep_their_order)
{
	struct klo_value numbers = published("numbers", new_channel("chan<int>", 777)), got[MANY];
	int64_t next[2] = { 0 };
	int status;

	for (int sender = 0; sender < 2; sender++)
		if (!fork_member())
			send_batches(sender);
	while (next[0] + next[1] < 200 * MANY) {
		const int64_t count = must(klo_recv_many(task, numbers, got, MANY, KLO_FOREVER));

		for (int64_t i = 0; i < count; i++)
			ASSERT_EQ(next[klo_as_int(got[i]) % 2]++, klo_as_int(got[i]) / 2);
	}
	while (wait(&status) > 0)
		EXPECT_EQ(0, status);
}

TEST_HARNESS_MAIN
