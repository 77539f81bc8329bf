// SPDX-License-Identifier: MIT
/* A kill after every instruction of a block that receives and sends, and of its recovery. */
#include <unistd.h>

#include "kill/survivor.h"
#include "kselftest_harness.h"

/* The input has the numbers from 1 to QUEUED. */
#define QUEUED 4
#define PADDING 0
#define LATER 100
/* With so much before it, a message does not fit the ring of a small channel. */
#define LONG_QUEUE 12

struct scene {
	struct klo_task *task;
	void (*path)(struct klo_task *task, struct scene *scene);
	void (*die)(struct klo_task *task, void *scene);
	struct klo_cell *total;
	struct channel *input;
	struct channel *output;
	struct root *roots[2];
	bool is_copied;
	int padding;	  /* messages before the others, in both channels */
	bool is_returned; /* the input's messages have been in an undone block */
	int moved;	  /* by a victim that gets to its end */
	s64 taken;	  /* by the test, while the victim was stopped */
};

static void send_number(struct klo_task *task, struct channel *channel, u64 number)
{
	const struct klo_type *type = type_member(object_type(task, channel), 0);

	must(task,
	     channel_send(task, channel, survivor_message(task, type, number), DEADLINE_NEVER));
}

/* In a block, so that it may go past the capacity. */
static void force_number(struct klo_task *task, struct channel *channel, u64 number)
{
	must(task, block_begin(task, NULL, 0));
	send_number(task, channel, number);
	block_commit(task);
	block_await_room(task, DEADLINE_NOW);
}

/* Returns the number, or a negative errno. */
static s64 receive_number(struct klo_task *task, struct channel *channel)
{
	u64 message;
	s64 number = channel_receive(task, channel, &message, DEADLINE_NOW);

	if (number)
		return number;
	number = survivor_number(task, message);
	must_hold(number >= 0);
	object_release(task, (void *)message);
	return number;
}

static struct channel *replace_channel(struct scene *scene, struct root **root)
{
	struct klo_task *task = scene->task;
	const struct klo_type *type =
		type_channel(task, survivor_message_type(task, scene->is_copied));
	struct channel *channel = must_get(task, channel_new(task, type, scene->padding ? 2 : 8));

	must_hold(channel_copies(channel) == scene->is_copied);
	if (*root)
		object_release(task, (void *)root_take(task, *root));
	*root = must_get(task, root_new(task, KLO_KIND_CHANNEL, (u64)channel));
	return channel;
}

static void move_one(struct klo_task *task, struct scene *scene)
{
	const s64 number = receive_number(task, scene->input);

	must_hold(number >= 0);
	crew_add(task, scene->total, number);
	send_number(task, scene->output, number);
}

/* The channels are new in each round, so that the path is the same. */
static void prepare(void *arg)
{
	struct scene *scene = arg;
	struct klo_task *task = scene->task;

	scene->input = replace_channel(scene, &scene->roots[0]);
	scene->output = replace_channel(scene, &scene->roots[1]);
	scene->taken = 0;
	must(task, cell_set(task, scene->total, 0));
	for (int i = 0; i <= scene->padding; i++) {
		force_number(task, scene->input, PADDING);
		force_number(task, scene->output, PADDING);
	}
	for (int number = 1; number <= QUEUED; number++)
		force_number(task, scene->input, number);
	for (int i = 0; i <= scene->padding; i++)
		must_hold(receive_number(task, scene->input) == PADDING);
	if (scene->is_returned) {
		must(task, block_begin(task, NULL, 0));
		while (receive_number(task, scene->input) > 0)
			;
		block_unwind(task, 0);
	}
}

/* Each message is in the input, in the output or with the test, once; and the total agrees. */
static const char *check(void *arg, bool finished)
{
	struct scene *scene = arg;
	struct klo_task *task = scene->task;
	int seen[QUEUED + 1] = { 0 }, moved = 0, later = 0;
	s64 number, last = 0, total = 0;

	crew_recover(task);
	seen[scene->taken]++;
	while ((number = receive_number(task, scene->output)) >= 0) {
		later += number == LATER;
		if (number == PADDING || number == LATER)
			continue;
		if (number <= last)
			return "the output is out of order";
		seen[last = number]++;
		total += number;
		moved++;
	}
	while ((number = receive_number(task, scene->input)) >= 0) {
		if (number <= last)
			return "the input is out of order";
		seen[last = number]++;
	}
	for (number = 1; number <= QUEUED; number++)
		if (seen[number] != 1)
			return seen[number] ? "a message came twice" : "a message was lost";
	if (later != !!scene->taken)
		return "another's send was lost or doubled";
	if (total != (s64)crew_read(task, scene->total))
		return "the change did not commit with the messages";
	if (moved != scene->moved && (moved || finished || scene->die))
		return "the block took effect in part, or not as it should";
	must(task, channel_close(task, scene->input));
	if (receive_number(task, scene->input) != -EPIPE)
		return "the input cannot be drained";
	return survivor_verify(task);
}

/* It also replaces the victim's name in both ends, perhaps before that has noted its win. */
static const char *pass_the_stopped(void *arg)
{
	struct scene *scene = arg;

	scene->taken = receive_number(scene->task, scene->input);
	if (scene->taken <= 0)
		return "a stopped receiver held up another";
	force_number(scene->task, scene->output, LATER);
	return NULL;
}

static void run_path(void *arg)
{
	struct scene *scene = arg;
	struct klo_task *task = crew_rejoin();

	/* What a task allocates and binds once is done here, which makes the path short. */
	must(task, block_begin(task, NULL, 0));
	must(task, block_begin(task, NULL, 0));
	for (int i = 0; i < 2 * QUEUED; i++)
		send_number(task, i % 2 ? scene->output : scene->input, 0);
	block_unwind(task, 0);
	sync_of(task)->process->recover(task);
	sync_of(task)->mail.looked_at = 0;
	step_begin();
	scene->path(task, scene);
	step_end();
}

FIXTURE(mail)
{
	struct scene scene;
	struct step_test test;
};

FIXTURE_VARIANT(mail)
{
	int padding;
	bool is_returned;
	bool is_copied;
};

FIXTURE_VARIANT_ADD(mail, in_the_ring){ 0, false, false };
FIXTURE_VARIANT_ADD(mail, returned_and_past_the_ring){ LONG_QUEUE, true, false };
FIXTURE_VARIANT_ADD(mail, copied_in_the_ring){ 0, false, true };
FIXTURE_VARIANT_ADD(mail, copied_past_the_ring){ LONG_QUEUE, false, true };

FIXTURE_SETUP(mail)
{
	struct klo_task *task = survivor_open(0);

	self->scene = (struct scene){ .task = task,
				      .total = crew_cell(task, crew_int(task), 0),
				      .is_copied = variant->is_copied,
				      .padding = variant->padding,
				      .is_returned = variant->is_returned };
	self->test = (struct step_test){ .prepare = prepare,
					 .victim = run_path,
					 .check = check,
					 .arg = &self->scene,
					 .sample = 20 };
}

FIXTURE_TEARDOWN(mail)
{
	task_detach(self->scene.task);
}

static void commit_two(struct klo_task *task, struct scene *scene)
{
	must(task, block_begin(task, NULL, 0));
	move_one(task, scene);
	move_one(task, scene);
	block_commit(task);
	block_await_room(task, DEADLINE_NOW);
}

KILL_TEST(mail, a_block)
{
	self->scene.path = commit_two;
	self->scene.moved = 2;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

KILL_TEST(mail, a_block_that_others_pass)
{
	self->scene.path = commit_two;
	self->scene.moved = 2;
	self->test.stopped = pass_the_stopped;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void undo_three(struct klo_task *task, struct scene *scene)
{
	must(task, block_begin(task, NULL, 0));
	move_one(task, scene);
	must(task, block_begin(task, NULL, 0));
	move_one(task, scene);
	move_one(task, scene);
	block_unwind(task, 1);
	block_unwind(task, 0);
}

KILL_TEST(mail, an_undo)
{
	self->scene.path = undo_three;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void die_in_block(struct klo_task *task, void *scene)
{
	must(task, block_begin(task, NULL, 0));
	move_one(task, scene);
	move_one(task, scene);
	_exit(0);
}

static void die_after_commit(struct klo_task *task, void *scene)
{
	must(task, block_begin(task, NULL, 0));
	move_one(task, scene);
	move_one(task, scene);
	mail_begin_ending(&sync_of(task)->mail);
	undo_commit(task);
	_exit(0);
}

/* Joining a run recovers the dead, so the victim joins first and then causes the death. */
static void run_recovery(void *arg)
{
	struct scene *scene = arg;
	struct klo_task *task = crew_rejoin();

	must(NULL, crew_wait(task, crew_fork(scene->die, scene)));
	step_begin();
	sync_of(task)->process->recover(task);
	step_end();
}

KILL_TEST(mail, the_recovery_of_an_open_block)
{
	self->scene.die = die_in_block;
	self->test.victim = run_recovery;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

KILL_TEST(mail, the_recovery_of_a_committed_block)
{
	self->scene.die = die_after_commit;
	self->scene.moved = 2;
	self->test.victim = run_recovery;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

TEST_HARNESS_MAIN
