// SPDX-License-Identifier: MIT
/* Sets lose no wake-up. The tick is off, so that one which did would hang. */
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/crew.h"
#include "lib/tickless.h"
#include "run/layout.h"
#include "sync/set/cell_watch.h"

#define MOST_SOURCES 300
#define ROUNDS 600

FIXTURE(set)
{
	struct klo_task *task;
	struct channel *channels[MOST_SOURCES];
	struct klo_cell *cells[MOST_SOURCES];
	struct channel *answers;
	u32 count;
};

FIXTURE_VARIANT(set)
{
	u32 count;
	bool lacks_waitv;
};

FIXTURE_VARIANT_ADD(set, few){ 4, false };
FIXTURE_VARIANT_ADD(set, as_many_as_fit){ BACKEND_MAX_WORDS, false };
FIXTURE_VARIANT_ADD(set, relayed){ MOST_SOURCES, false };
FIXTURE_VARIANT_ADD(set, one_word_at_a_time){ 4, true };

FIXTURE_SETUP(set)
{
	struct klo_task *task;

	if (variant->lacks_waitv)
		child_deny(SYS_futex_waitv, ENOSYS);
	task = self->task = crew_open(0);
	self->count = variant->count;
	self->answers = crew_channel(task, crew_int(task), 1);
	for (u32 i = 0; i < self->count; i += 2) {
		self->channels[i] = crew_channel(task, crew_int(task), 1);
		self->cells[i + 1] = crew_cell(task, crew_int(task), 0);
	}
	tick_off();
}

FIXTURE_TEARDOWN(set)
{
	(void)self;
}

/* Says which source each round made ready. */
static void answer(struct klo_task *task, void *arg)
{
	const FIXTURE_DATA(set) *self = arg;
	struct source sources[MOST_SOURCES];
	struct set set = { sources, .count = self->count };
	u64 message;

	for (u32 i = 0; i < self->count; i += 2) {
		struct cell_watch *watch =
			crew_keep(task, cell_watch_one(task, self->cells[i + 1]));

		sources[i] = channel_source(self->channels[i], false);
		sources[i + 1] = cells_source(watch, cells_poll_changed);
	}
	must(task, channel_send(task, self->answers, 0, DEADLINE_NEVER));
	for (int round = 0; round < ROUNDS; round++) {
		const int index = set_wait(task, &set, WAIT_SELECT, DEADLINE_NEVER);

		must_hold(index >= 0);
		if (index % 2)
			cell_watch_mark(sources[index].object);
		else
			must(task,
			     channel_receive(task, self->channels[index], &message, DEADLINE_NOW));
		must(task, channel_send(task, self->answers, index, DEADLINE_NEVER));
	}
}

/* The pauses fall on every part of the waiter's spinning, arming and sleeping. */
TEST_F(set, each_source_wakes_it)
{
	struct klo_task *task = self->task;
	const pid_t waiter = crew_fork(answer, self);
	u64 index;

	ASSERT_EQ(0, channel_receive(task, self->answers, &index, DEADLINE_NEVER));
	for (u32 round = 0; round < ROUNDS; round++) {
		const u32 chosen = round * 7 % self->count;

		for (u64 until = monotonic_ns() + round * 400; monotonic_ns() < until;)
			cpu_relax();
		if (chosen % 2)
			crew_add(task, self->cells[chosen], 1);
		else
			ASSERT_EQ(0, channel_send(task, self->channels[chosen], 0, DEADLINE_NOW));
		ASSERT_EQ(0, channel_receive(task, self->answers, &index, DEADLINE_NEVER));
		ASSERT_EQ(chosen, index);
	}
	EXPECT_EQ(0, crew_wait(task, waiter));
}

TEST(a_cell_pays_for_a_watcher_once)
{
	struct klo_task *task = crew_open(0);
	struct klo_cell *cell = crew_cell(task, crew_int(task), 0);
	struct source source =
		cells_source(crew_keep(task, cell_watch_one(task, cell)), cells_poll_changed);
	struct set set = { &source, .count = 1 };

	/* On a slow machine, the time can be up before the wait has come to sleep. */
	for (u64 ns = NS_PER_MS; !cell->waiters && ns < 10 * NS_PER_SECOND; ns *= 2)
		EXPECT_EQ(-ETIMEDOUT, set_wait(task, &set, WAIT_CHANGE, deadline_after(ns)));
	EXPECT_EQ(CELL_WATCHED, cell->waiters);
	crew_add(task, cell, 1);
	EXPECT_EQ(0, cell->waiters);
}

/* As when the test of an `until` builds a string in a variable that its own closure captures. */
TEST(a_look_that_stores_a_pointer_elsewhere_does_not_wake_itself)
{
	struct klo_task *task = crew_open(0);
	const struct klo_type *type = type_array(task, crew_int(task));
	struct klo_cell *cell = crew_cell(task, type, (u64)crew_array(task, 1, 0));
	struct klo_cell *scratch = crew_cell(task, type, (u64)crew_array(task, 1, 0));
	struct source source;

	must(task, block_begin_one(task, cell));
	must(task, cell_set(task, scratch, (u64)crew_array(task, 1, 1)));
	source = cells_source(crew_keep(task, cell_watch_one(task, cell)), cells_poll_changing);
	block_commit(task);
	EXPECT_EQ(-ETIMEDOUT,
		  set_wait(task, &(struct set){ &source, .count = 1 }, WAIT_CHANGE, DEADLINE_NOW));
}

TEST(a_watcher_behind_a_long_hold_sleeps_soundly)
{
	struct klo_task *task = crew_open(0);
	struct klo_cell *cell = crew_cell(task, crew_int(task), 0);
	struct source source =
		cells_source(crew_keep(task, cell_watch_one(task, cell)), cells_poll_changed);
	struct set set = { &source, .count = 1 };
	struct set_sleep sleep;

	ASSERT_EQ(0, cell_lock(task, cell));
	while (set_arm(task, &set, &sleep) && sleep.wait.timeout_ns < EVENT_TICK_NS)
		usleep(1000);
	EXPECT_EQ(EVENT_TICK_NS, sleep.wait.timeout_ns);
	EXPECT_EQ(task->id.generation, sleep.wait.owner.generation);
	cell_unlock(task, cell);
	EXPECT_NE(sleep.wait.value, *(const u32 *)sleep.wait.addr);
}

TEST(a_late_reader_of_departures_is_told_what_it_missed)
{
	struct klo_task *task = crew_open(0);
	struct departures *departures = &run_of(task)->shared->departures;
	struct departure departure;
	u64 position = 0;

	for (u32 pid = 0; pid < 2 * DEPARTURES_KEPT + 5; pid++)
		departure_record(task, departures, 1, &(u64){ 0 },
				 (struct departure){ pid, pid % 2 });
	for (u32 pid = DEPARTURES_KEPT + 5; pid < 2 * DEPARTURES_KEPT + 5; pid++, position++) {
		ASSERT_TRUE(departure_read(departures, &position, &departure));
		ASSERT_EQ(pid, position);
		ASSERT_EQ(pid, departure.pid);
		ASSERT_EQ(pid % 2, departure.killed);
	}
	EXPECT_FALSE(departure_read(departures, &position, &departure));
}

TEST_HARNESS_MAIN
