// SPDX-License-Identifier: MIT
/* A kill or a stop after every instruction of waking a watcher, of subscribing, and of leaving. */
#include "heap/gc.h"
#include "kill/survivor.h"
#include "kselftest_harness.h"
#include "run/layout.h"
#include "run/waiting/subscription.h"
#include "sync/set/cell_watch.h"

#define CAPACITY 2

struct scene {
	struct klo_task *task;
	void (*path)(struct klo_task *task, struct scene *scene);
	struct klo_cell *cell;
	struct broadcast *broadcast;
	struct subscription *departures;
	u64 number; /* the cell's value, or how many messages were sent */
	pid_t other;
};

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

	self->scene = (struct scene){ .task = task, .cell = crew_cell(task, crew_int(task), 0) };
	self->test = (struct step_test){ .victim = run_path, .arg = &self->scene };
}

FIXTURE_TEARDOWN(kill)
{
	(void)self;
}

static void await_change(struct klo_task *task, void *arg)
{
	struct scene *scene = arg;
	struct cell_watch *watch = must_get(task, cell_watch_one(task, scene->cell));
	ROOT_GUARD(task, watch);
	struct source source = cells_source(watch, cells_poll_changed);

	must(task,
	     set_wait(task, &(struct set){ &source, .count = 1 }, WAIT_CHANGE, DEADLINE_NEVER));
	must_hold(crew_read(task, scene->cell) > scene->number);
}

static void start_watcher(void *arg)
{
	struct scene *scene = arg;

	scene->number = crew_read(scene->task, scene->cell);
	scene->other = crew_fork(await_change, scene);
	crew_until_asleep(scene->task, scene->other);
}

static void commit_change(struct klo_task *task, struct scene *scene)
{
	must(task, block_begin_one(task, scene->cell));
	must(task, cell_set(task, scene->cell, scene->number + 1));
	block_commit(task);
}

/* If the victim's change took effect, nobody else touches the cell until the watcher has ended. */
static const char *after_writer(void *arg, bool finished)
{
	struct scene *scene = arg;
	const struct sync_task *holder =
		sync_of(cell_likely_holder(scene->task->heap, scene->cell));

	(void)finished;
	if (scene->cell->value == scene->number ||
	    (holder && holder->undo_top != holder->undo_base))
		crew_add(scene->task, scene->cell, 1);
	if (crew_wait(scene->task, scene->other))
		return "the watcher took an undone store for a change";
	return survivor_verify(scene->task);
}

KILL_TEST(kill, a_writer_strands_no_watcher)
{
	self->scene.path = commit_change;
	self->test.prepare = start_watcher;
	self->test.check = after_writer;
	self->test.sample = 24;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void send_next(struct klo_task *task, struct scene *scene)
{
	must(task, broadcast_send(task, scene->broadcast, (u64)crew_array(task, 2, scene->number),
				  DEADLINE_NOW));
}

/* Every message that the victim could be reading is overwritten, and its memory used again. */
static void lap_the_ring(void *arg)
{
	struct scene *scene = arg;

	for (int i = 0; i < 2 * CAPACITY; i++, scene->number++)
		send_next(scene->task, scene);
}

static void make_lossy(struct scene *scene)
{
	struct klo_task *task = scene->task;
	const struct klo_type *type = type_broadcast(task, type_array(task, crew_int(task)));

	scene->broadcast = crew_keep(task, broadcast_new(task, type, CAPACITY, true, CAPACITY));
}

static void read_oldest(struct klo_task *task, struct scene *scene)
{
	struct broadcast_reader reader;
	u64 message, missed;

	must(task, broadcast_subscribe(task, scene->broadcast, &reader));
	must(task, broadcast_receive(task, &reader, &message, &missed, DEADLINE_NOW));
	must_hold(crew_array_fill((struct array *)message) == (s64)reader.next - 1);
	broadcast_unsubscribe(task, &reader);
	object_release(task, (void *)message);
}

static const char *send_past_victim(void *arg)
{
	lap_the_ring(arg);
	return NULL;
}

static const char *after_reader(void *arg, bool finished)
{
	struct scene *scene = arg;

	(void)finished;
	lap_the_ring(scene);
	read_oldest(scene->task, scene);
	return survivor_verify(scene->task);
}

/* The sends may not wait, so one that met a lock would fail. */
KILL_TEST(kill, a_stopped_subscriber_holds_up_no_lossy_sender)
{
	make_lossy(&self->scene);
	self->scene.path = read_oldest;
	self->test.prepare = lap_the_ring;
	self->test.stopped = send_past_victim;
	self->test.check = after_reader;
	for (int survives = 0; survives < 2; survives++) {
		self->test.survives = survives;
		EXPECT_LT(0, step_kill_everywhere(&self->test));
	}
}

static const char *after_overwriter(void *arg, bool finished)
{
	struct scene *scene = arg;
	struct broadcast_reader reader;
	u64 message, missed, last = 0;

	must(scene->task, broadcast_subscribe(scene->task, scene->broadcast, &reader));
	while (!broadcast_receive(scene->task, &reader, &message, &missed, DEADLINE_NOW)) {
		last = crew_array_fill((struct array *)message);
		object_release(scene->task, (void *)message);
		if (last + 1 != reader.next)
			return "a message of the history is wrong";
	}
	broadcast_unsubscribe(scene->task, &reader);
	if (last + 1 < scene->number + finished)
		return "the history has lost its latest message";
	scene->number = last + 1;
	crew_recover(scene->task);
	return survivor_verify(scene->task);
}

KILL_TEST(kill, a_lossy_sender_leaves_a_history)
{
	make_lossy(&self->scene);
	self->scene.path = send_next;
	self->test.prepare = lap_the_ring;
	self->test.check = after_overwriter;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void open_another(void *arg)
{
	make_lossy(arg);
}

static void close_it(struct klo_task *task, struct scene *scene)
{
	must(task, broadcast_close(task, scene->broadcast));
}

static const char *after_closer(void *arg, bool finished)
{
	struct scene *scene = arg;
	struct klo_task *task = scene->task;
	const bool is_closed = broadcast_state(scene->broadcast).is_closed;
	void *message = crew_keep(task, crew_array(task, 1, 0));

	if (finished && !is_closed)
		return "the broadcast is still open";
	for (int in_block = 0; in_block < 2; in_block++) {
		bool is_refused;

		must(task, in_block ? block_begin(task, NULL, 0) : 0);
		object_retain(message);
		is_refused = broadcast_send(task, scene->broadcast, (u64)message, DEADLINE_NEVER);
		object_release(task, is_refused ? message : NULL);
		block_unwind(task, 0);
		if (is_refused != is_closed)
			return "the broadcast is half closed";
	}
	return survivor_verify(task);
}

KILL_TEST(kill, a_broadcast_is_closed_wholly_or_not_at_all)
{
	self->scene.path = close_it;
	self->test.prepare = open_another;
	self->test.check = after_closer;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

#define MEMBER_SLOT 1000
#define MEMBER_PID 4242

/* As a recoverer does it. The cell's value stands for the member's own word. */
static void record_departure(struct klo_task *task, struct scene *scene)
{
	departure_record(task, &run_of(task)->shared->departures, MEMBER_SLOT,
			 (u64 *)&scene->cell->value, (struct departure){ MEMBER_PID, true });
}

/* The victim's own departure comes between its attempt and the next. */
static const char *after_recorder(void *arg, bool finished)
{
	struct scene *scene = arg;
	int members = 0, victims = 0;
	u64 message;

	(void)finished;
	crew_recover(scene->task);
	record_departure(scene->task, scene);
	scene->cell->value = 0;
	while (!subscription_receive(scene->task, scene->departures, &message, DEADLINE_NOW)) {
		*(*(s64 *)message == MEMBER_PID ? &members : &victims) += 1;
		object_release(scene->task, (void *)message);
	}
	return members == 1 && victims == 1 ? NULL : "a departure was lost or doubled";
}

KILL_TEST(kill, a_departure_is_told_once)
{
	struct klo_task *task = self->scene.task;
	struct subscription *departures = subscription_new(task, departures_type(task), NULL);
	ROOT_GUARD(task, departures);

	self->scene.departures = departures;
	self->scene.path = record_departure;
	self->test.check = after_recorder;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

TEST_HARNESS_MAIN
