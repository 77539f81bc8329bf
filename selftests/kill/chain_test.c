// SPDX-License-Identifier: MIT
/*
 * Numbered messages pass three stages, whose processes are killed and stopped at random. Each stage
 * adds every number to a total of its own. Every other channel copies its messages, and a block takes
 * one message or a few.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kill/survivor.h"
#include "kselftest_harness.h"

#define STAGES 3
#define WIDEST 2
#define CAPACITY 64
#define LONGEST_BATCH 3
#define HEAP_SIZE (64 << 20)
#define MESSAGES_PER_KILL 10
#define MOST_MESSAGES (1 << 27)
#define LONGEST_FUSE_NS 60000
#define LONGEST_STOP_US 200

struct chain {
	struct channel *channels[STAGES + 1];
	struct klo_cell *totals[STAGES];
	bool uses_blocks;
	u64 kills_wanted;
	u64 kills;
	u64 stops;
	u64 sent;
	u64 arrived; /* different messages */
	u64 doubled;
	u64 out_of_order;
};

struct member {
	struct chain *chain;
	int stage;
	unsigned int seed;
	pid_t pid;
};

static void send_number(struct klo_task *task, struct channel *channel, s64 number)
{
	const struct klo_type *type = type_member(object_type(task, channel), 0);

	must(task,
	     channel_send(task, channel, survivor_message(task, type, number), DEADLINE_NEVER));
}

/* Returns the number, or a negative errno. */
static s64 receive_number(struct klo_task *task, struct channel *channel, u64 deadline)
{
	u64 message;
	s64 number = channel_receive(task, channel, &message, deadline);

	if (number)
		return number;
	number = survivor_number(task, message);
	must_hold(number > 0 && number <= MOST_MESSAGES);
	object_release(task, (void *)message);
	return number;
}

static void feed(struct klo_task *task, void *arg)
{
	struct chain *chain = arg;

	while (chain->sent < MOST_MESSAGES &&
	       (load_relaxed(&chain->kills) < chain->kills_wanted ||
		chain->sent < MESSAGES_PER_KILL * chain->kills_wanted))
		send_number(task, chain->channels[0], ++chain->sent);
	must(task, channel_close(task, chain->channels[0]));
}

static void collect(struct klo_task *task, void *arg)
{
	struct chain *chain = arg;
	u8 *seen = must_get(NULL, calloc(MOST_MESSAGES + 1, 1));
	s64 last = 0, number;

	while ((number = receive_number(task, chain->channels[STAGES], DEADLINE_NEVER)) > 0) {
		chain->doubled += seen[number];
		chain->arrived += !seen[number];
		chain->out_of_order += number < last;
		seen[number] = true;
		last = number;
	}
	free(seen);
}

/* Returns false once the input is drained. */
static bool pass_one(struct klo_task *task, struct member *member)
{
	const struct chain *chain = member->chain;
	const int most = chain->uses_blocks ? 1 + rand_r(&member->seed) % LONGEST_BATCH : 1;
	s64 number = 1;

	if (chain->uses_blocks)
		must(task, block_begin(task, NULL, 0));
	for (int i = 0; i < most; i++) {
		const s64 next = receive_number(task, chain->channels[member->stage],
						i ? DEADLINE_NOW : DEADLINE_NEVER);

		must(task, next < 0 && next != -EPIPE && next != -ETIMEDOUT);
		number = i ? number : next;
		if (next < 0)
			break;
		crew_add(task, chain->totals[member->stage], next);
		send_number(task, chain->channels[member->stage + 1], next);
	}
	if (!chain->uses_blocks)
		return number > 0;
	if (rand_r(&member->seed) % 16)
		block_commit(task);
	else
		block_unwind(task, 0);
	block_await_room(task, DEADLINE_NEVER);
	return number > 0;
}

/* The fuse burns while there is work, so that most kills fall inside it. */
static void work(struct klo_task *task, void *arg)
{
	struct member *member = arg;

	if (!pass_one(task, member))
		return;
	light_fuse(&member->seed, LONGEST_FUSE_NS);
	while (pass_one(task, member))
		task_safepoint(task);
}

static void start(struct member *member, unsigned int *seed)
{
	member->seed = rand_r(seed);
	member->pid = crew_fork(work, member);
}

/* These also meet members that are joining, waiting or recovering. */
static void disturb(struct member *member, unsigned int *seed)
{
	if (!member->pid || rand_r(seed) % 4)
		return;
	kill(member->pid, SIGSTOP);
	usleep(rand_r(seed) % LONGEST_STOP_US);
	kill(member->pid, rand_r(seed) % 2 ? SIGCONT : SIGKILL);
	member->chain->stops++;
}

static void supervise(struct klo_task *task, struct chain *chain, int width)
{
	struct member members[STAGES * WIDEST];
	unsigned int seed = test_seed();
	const int count = STAGES * width;

	crew_fork(feed, chain);
	crew_fork(collect, chain);
	for (int i = 0; i < count; i++) {
		members[i] = (struct member){ chain, .stage = i / width };
		start(&members[i], &seed);
	}
	for (int running = count + 2; running;) {
		struct member *member = members;
		int status;
		pid_t pid;

		task_park(task);
		disturb(&members[rand_r(&seed) % count], &seed);
		pid = wait(&status);
		task_unpark(task);
		while (member < members + count && member->pid != pid)
			member++;
		must_hold(pid > 0 && (!status || (status == SIGKILL && member < members + count)));
		if (status) {
			store_relaxed(&chain->kills, chain->kills + 1);
			start(member, &seed);
			continue;
		}
		running--;
		if (member == members + count)
			continue;
		member->pid = 0;
		/* Drained means that no block of the stage can still send; plain steps can. */
		if (chain->uses_blocks || !members[(member - members) ^ (width - 1)].pid)
			must(task, channel_close(task, chain->channels[member->stage + 1]));
	}
}

/* Returns NULL, or what is wrong. */
static const char *run_chain(int width, bool uses_blocks, u64 kills)
{
	struct klo_task *task = crew_open(HEAP_SIZE);
	struct chain *chain = child_shared(sizeof(*chain));

	*chain = (struct chain){ .uses_blocks = uses_blocks, .kills_wanted = kills };
	for (int i = 0; i <= STAGES; i++)
		chain->channels[i] =
			crew_channel(task, survivor_message_type(task, i % 2), CAPACITY);
	for (int i = 0; i < STAGES; i++)
		chain->totals[i] = crew_cell(task, crew_int(task), 0);
	supervise(task, chain, width);
	printf("# %lu messages, %lu kills, %lu stops, %lu blocks undone by a survivor: %lu lost, %lu doubled\n",
	       chain->sent, chain->kills, chain->stops,
	       sync_of(task)->process->shared->blocks_undone, chain->sent - chain->arrived,
	       chain->doubled);
	if (chain->arrived != chain->sent || chain->doubled)
		return "messages were lost or doubled";
	for (int i = 0; i < STAGES; i++)
		if (crew_read(task, chain->totals[i]) != chain->sent * (chain->sent + 1) / 2)
			return "a stage's total is wrong";
	if (width == 1 && chain->out_of_order)
		return "messages are out of order";
	if (!sync_of(task)->process->shared->blocks_undone)
		return "no kill fell inside a block";
	crew_recover(task);
	return survivor_verify(task);
}

FIXTURE(chain)
{
	u64 kills;
};

FIXTURE_SETUP(chain)
{
	/* Under ASan each restart takes a hundred times as long. */
	self->kills = (test_is_full() ? 100000 : 1000) / (getenv("KLOSURE_TEST_SLOW") ? 4 : 1);
}

FIXTURE_TEARDOWN(chain)
{
	(void)self;
	(void)_metadata;
}

KILL_TEST(chain, each_message_takes_effect_once)
{
	const char *fault = run_chain(WIDEST, true, self->kills);

	EXPECT_STREQ("", fault ?: "");
}

KILL_TEST(chain, stages_of_one_process_keep_the_order)
{
	const char *fault = run_chain(1, true, self->kills / 2);

	EXPECT_STREQ("", fault ?: "");
}

KILL_TEST(chain, plain_receives_lose_messages)
{
	const char *fault = run_chain(WIDEST, false, 300);

	EXPECT_STREQ("messages were lost or doubled", fault ?: "");
}

TEST_HARNESS_MAIN
