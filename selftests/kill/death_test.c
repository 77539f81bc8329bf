// SPDX-License-Identifier: MIT
/* Every way to die, or to seem to, with a cell held or a wait under way. */
#include <pthread.h>

#include "heap/collect/collector.h"
#include "heap/share.h"
#include "kill/bank.h"
#include "kill/survivor.h"
#include "sync/claim.h"
#include "value/array.h"
#include "value/builtin.h"
#include "value/place.h"
#include "value/string.h"

#include "kselftest_harness.h"

#define SLEEPERS 3
/* Undoing so many pops takes a recovery several steps. */
#define WORDS 3000

FIXTURE(death)
{
	struct klo_task *task;
	struct bank bank;
};

FIXTURE_SETUP(death)
{
	self->task = crew_open(0);
	self->bank = bank_open(self->task);
}

FIXTURE_TEARDOWN(death)
{
	const char *fault = survivor_verify(self->task);

	EXPECT_STREQ("", fault ?: "");
}

static void leave_a_block_open(struct klo_task *task, struct bank *bank)
{
	must(task, block_begin_one(task, bank->vaults));
	bank_move(task, bank, 5);
}

static u64 audited_moves(struct klo_task *task, struct bank *bank)
{
	u64 moves;

	must_hold(!bank_audit(task, bank, &moves));
	return moves;
}

static void *hold_and_exit(void *arg)
{
	FIXTURE_DATA(death) *self = arg;
	struct klo_task *task;

	must(NULL, task_attach(task_run(self->task), &task));
	leave_a_block_open(task, &self->bank);
	return NULL;
}

TEST_F(death, a_thread_exits_in_a_block)
{
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, hold_and_exit, self));
	task_park(self->task);
	pthread_join(thread, NULL);
	task_unpark(self->task);
	EXPECT_EQ(0, audited_moves(self->task, &self->bank));
}

static void hold_and_exec(struct klo_task *task, void *bank)
{
	leave_a_block_open(task, bank);
	crew_add(task, ((struct bank *)bank)->moves, 100);
	raise(SIGSTOP);
	child_exec_sleep();
}

static pid_t fork_until_stopped(void (*body)(struct klo_task *, void *), void *arg)
{
	const pid_t pid = crew_fork(body, arg);
	int status;

	must_hold(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
	return pid;
}

TEST_F(death, a_stopped_holder_is_alive_and_one_that_calls_exec_is_not)
{
	const pid_t pid = fork_until_stopped(hold_and_exec, &self->bank);

	EXPECT_EQ(-ETIMEDOUT,
		  cell_lock_until(self->task, self->bank.vaults, deadline_after(30 * NS_PER_MS)));
	EXPECT_EQ(101, self->bank.moves->value);
	kill(pid, SIGCONT);
	EXPECT_EQ(0, audited_moves(self->task, &self->bank));
	EXPECT_TRUE(crew_kill(self->task, pid));
}

static void hold_and_stop(struct klo_task *task, void *cell)
{
	must(task, cell_lock(task, cell));
	raise(SIGSTOP);
}

static void announce_and_stop(struct klo_task *task, void *cell)
{
	must_hold(!klo__cell_try(&sync_of(task)->announced, cell));
	raise(SIGSTOP);
}

TEST_F(death, a_dead_loser_does_not_unlock_a_live_holders_cell)
{
	struct klo_cell *cell = self->bank.moves;
	const pid_t holder = fork_until_stopped(hold_and_stop, cell);

	ASSERT_TRUE(crew_kill(self->task, fork_until_stopped(announce_and_stop, cell)));
	EXPECT_EQ(-ETIMEDOUT, cell_lock_until(self->task, cell, deadline_after(30 * NS_PER_MS)));
	ASSERT_TRUE(crew_kill(self->task, holder));
	EXPECT_EQ(0, crew_read(self->task, cell));
	EXPECT_EQ(1, sync_of(self->task)->process->shared->cells_unlocked);
}

static void read_once(struct klo_task *task, void *cell)
{
	crew_read(task, cell);
}

TEST_F(death, a_holders_death_frees_every_sleeper_though_one_dies_too)
{
	const pid_t holder = fork_until_stopped(hold_and_stop, self->bank.moves);
	pid_t sleepers[SLEEPERS];

	for (int i = 0; i < SLEEPERS; i++) {
		sleepers[i] = crew_fork(read_once, self->bank.moves);
		crew_until_asleep(self->task, sleepers[i]);
	}
	kill(sleepers[0], SIGKILL);
	EXPECT_TRUE(crew_kill(self->task, holder));
	for (int i = 0; i < SLEEPERS; i++)
		EXPECT_EQ(i ? 0 : SIGKILL, crew_wait(self->task, sleepers[i]));
}

static void receive_once(struct klo_task *task, void *channel)
{
	u64 value;

	must(task, channel_receive(task, channel, &value, DEADLINE_NEVER));
}

TEST_F(death, a_sleeping_receiver_dies)
{
	struct channel *channel = crew_channel(self->task, crew_int(self->task), 1);
	pid_t sleepers[SLEEPERS];

	for (int i = 0; i < SLEEPERS; i++) {
		sleepers[i] = crew_fork(receive_once, channel);
		crew_until_asleep(self->task, sleepers[i]);
	}
	ASSERT_TRUE(crew_kill(self->task, sleepers[0]));
	for (int i = 0; i < SLEEPERS; i++)
		ASSERT_EQ(0, channel_send(self->task, channel, i, DEADLINE_NEVER));
	for (int i = 1; i < SLEEPERS; i++)
		EXPECT_EQ(0, crew_wait(self->task, sleepers[i]));
	EXPECT_EQ(1, channel_length(channel));
}

/* Sleeps as event_wait() does, and dies as soon as it is woken. */
static void swallow_a_wake_up(struct klo_task *task, void *arg)
{
	struct event *event = arg;
	struct backend_wait wait = { .addr = &event->word, .size = 4, .timeout_ns = KLO_FOREVER };

	wait.value = fetch_or(&event->word, EVENT_SLEEPERS | EVENT_FRESH, SEQ_CST) |
		     EVENT_SLEEPERS | EVENT_FRESH;
	task_park(task);
	backend_wait(task_backend(task), &wait);
	raise(SIGKILL);
}

TEST_F(death, a_just_woken_receiver_dies)
{
	struct channel *channel = crew_channel(self->task, crew_int(self->task), 1);
	pid_t woken, other;

	/* A channel starts with its receivers' event, and the first to sleep is woken first. */
	woken = crew_fork(swallow_a_wake_up, channel);
	crew_until_asleep(self->task, woken);
	other = crew_fork(receive_once, channel);
	crew_until_asleep(self->task, other);
	ASSERT_EQ(0, channel_send(self->task, channel, 1, DEADLINE_NEVER));
	EXPECT_EQ(SIGKILL, crew_wait(self->task, woken));
	EXPECT_EQ(0, crew_wait(self->task, other));
}

static void pop_all_and_stop(struct klo_task *task, void *cell)
{
	struct place place;

	must(task, block_begin_one(task, cell) ?: place_of_cell(task, cell, &place));
	for (int i = 0; i < WORDS; i++) {
		const struct builtin_result word = builtin_array_pop(
			task, object_type(task, (void *)*place.slot), (u64)&place, 0, 0);

		must(task, word.status);
		object_release(task, (void *)word.value);
	}
	raise(SIGSTOP);
}

/* A long log keeps only its oldest store to the length, so the words come back unseen past that. */
TEST_F(death, nothing_is_collected_between_two_steps_of_a_recovery)
{
	struct klo_task *task = self->task;
	const struct klo_type *type = type_array(task, type_primitive(task, KLO_KIND_STRING));
	struct klo_cell *cell = crew_cell(task, type, (u64)array_new(task, type, WORDS));
	struct pause pause;
	struct place place;

	must(task, block_begin_one(task, cell) ?: place_of_cell(task, cell, &place));
	for (int i = 0; i < WORDS; i++) {
		struct string *word = must_get(task, string_new(task, "word", 4));
		ROOT_GUARD(task, word);

		must(task, array_push(task, &place, KLO_KIND_STRING, (u64)word));
		object_release(task, word);
	}
	block_commit(task);
	ASSERT_TRUE(crew_kill(task, fork_until_stopped(pop_all_and_stop, cell)));
	task->heap->helper = 1; /* as if a helper had been called, and had yet to get a CPU */

	ASSERT_TRUE(collector_try_lock(task));
	EXPECT_EQ(-EAGAIN, pause_begin(&pause, task));
	pause_abandon(&pause);
	collector_unlock(task);

	while (cell->state != KLO_CELL_UNLOCKED)
		ASSERT_EQ(0, gc_collect(task));
	EXPECT_EQ(WORDS, ((const struct array *)cell->value)->length);
}

static void claim_and_stop(struct klo_task *task, void *cell)
{
	claim_begin(task, cell, 0, (void *)((struct klo_cell *)cell)->value);
	raise(SIGSTOP);
}

/* A collection passes over a dead task, and may have freed all that its claim names. */
TEST_F(death, a_dead_readers_claim_is_not_paid)
{
	struct klo_task *task = self->task;
	struct array *array = crew_array(task, 1, 0);
	struct klo_cell *cell = crew_cell(task, object_type(task, array), (u64)array);

	ASSERT_TRUE(crew_kill(task, fork_until_stopped(claim_and_stop, cell)));
	claims_settle(task, cell, 0, 0);
	EXPECT_EQ(-1, object_count(array));
}

TEST_HARNESS_MAIN
