// SPDX-License-Identifier: MIT
/* A kill after every instruction of the cell's, the block's and the recoverer's paths in C. */
#include "kill/bank.h"
#include "kill/survivor.h"
#include "kselftest_harness.h"

/* Enough to outgrow the slot's own log, and its list of joined cells. */
#define LONG_BLOCK_MOVES 9
#define CELLS (BLOCK_FIRST_JOINED + 4)

struct scene {
	struct klo_task *task;
	void (*path)(struct klo_task *task, struct scene *scene);
	struct klo_cell *cells[CELLS];
	struct klo_cell *pointer;
	struct bank bank;
	/* The whole path adds 1 to so many of the cells, or makes so many moves. */
	int cells_changed;
	u64 moves_made;
	u64 moves_before;
};

static void run_path(void *arg)
{
	struct scene *scene = arg;
	struct klo_task *task = crew_rejoin();

	/* The allocator's first refills have their own tests, and would be most of each path. */
	for (int length = 0; length < 64; length++)
		object_release(task, crew_array(task, length, 0));
	step_begin();
	scene->path(task, scene);
	step_end();
}

static void reset(void *arg)
{
	struct scene *scene = arg;

	for (int i = 0; i < CELLS; i++)
		must(scene->task, cell_set(scene->task, scene->cells[i], 0));
	must(scene->task,
	     cell_set(scene->task, scene->pointer, (u64)crew_array(scene->task, 3, 0)));
	must_hold(!bank_audit(scene->task, &scene->bank, &scene->moves_before));
}

/* A stopped holder keeps its cell, however hard another looks for the dead. */
static const char *while_stopped(void *arg)
{
	struct scene *scene = arg;
	const u8 state = scene->cells[0]->state;
	const int err = cell_lock_until(scene->task, scene->cells[0], DEADLINE_NOW);

	if (!err)
		cell_unlock(scene->task, scene->cells[0]);
	sync_of(scene->task)->process->recover(scene->task);
	return scene->cells[0]->state != state || !err != !state ? "it was taken for dead" : NULL;
}

/* Reads first, so that the waits themselves must find the death. */
static const char *before_or_after(void *arg, bool finished)
{
	struct scene *scene = arg;
	const u64 done = crew_read(scene->task, scene->cells[0]);
	struct array *array = (struct array *)crew_read(scene->task, scene->pointer);
	const s64 fill = crew_array_fill(array);
	const char *fault;
	u64 moves;

	object_release(scene->task, array);
	if (done > 1 || (finished && done != !!scene->cells_changed) || fill < 0 || fill > 1)
		return "a cell has a wrong value";
	for (int i = 0; i < CELLS; i++)
		if (crew_read(scene->task, scene->cells[i]) !=
		    (i < scene->cells_changed ? done : 0))
			return "half of a block took effect";
	fault = bank_audit(scene->task, &scene->bank, &moves);
	moves -= scene->moves_before;
	if (!fault && moves != scene->moves_made && (moves || finished))
		return "half of the moves took effect";
	return fault ?: survivor_verify(scene->task);
}

FIXTURE(kill)
{
	struct scene scene;
	struct step_test test;
};

FIXTURE_SETUP(kill)
{
	struct klo_task *task = survivor_open(64 << 20);

	self->scene = (struct scene){ .task = task, .bank = bank_open(task) };
	for (int i = 0; i < CELLS; i++)
		self->scene.cells[i] = crew_cell(task, crew_int(task), 0);
	self->scene.pointer =
		crew_cell(task, type_array(task, crew_int(task)), (u64)crew_array(task, 3, 0));
	self->test = (struct step_test){ .prepare = reset,
					 .victim = run_path,
					 .stopped = while_stopped,
					 .check = before_or_after,
					 .arg = &self->scene };
}

FIXTURE_TEARDOWN(kill)
{
	task_detach(self->scene.task);
}

static void update(struct klo_task *task, struct scene *scene)
{
	crew_add(task, scene->cells[0], 1);
}

KILL_TEST(kill, lock_update_unlock)
{
	self->scene.path = update;
	self->scene.cells_changed = 1;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

/* The bits send the unlock through the wake-up and the standing aside. */
static void update_with_waiters(struct klo_task *task, struct scene *scene)
{
	fetch_or(&scene->cells[0]->waiters, CELL_SLEEPERS | CELL_WANTED | CELL_PROBE, RELAXED);
	update(task, scene);
}

KILL_TEST(kill, unlock_with_waiters)
{
	self->scene.path = update_with_waiters;
	self->scene.cells_changed = 1;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void replace_pointer(struct klo_task *task, struct scene *scene)
{
	object_release(task, (void *)crew_read(task, scene->pointer));
	must(task, cell_set(task, scene->pointer, (u64)crew_array(task, 3, 1)));
}

KILL_TEST(kill, read_and_replace_a_pointer)
{
	self->scene.path = replace_pointer;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void open_block(struct klo_task *task, struct scene *scene, int cells)
{
	must(task, block_begin_two(task, scene->cells[1], scene->cells[0]));
	for (int i = 0; i < cells; i++)
		crew_add(task, scene->cells[i], 1);
}

static void whole_block(struct klo_task *task, struct scene *scene)
{
	open_block(task, scene, scene->cells_changed);
	for (u64 i = 0; i < scene->moves_made; i++)
		bank_move(task, &scene->bank, scene->moves_before + i);
	block_commit(task);
}

KILL_TEST(kill, two_cell_block)
{
	self->scene.path = whole_block;
	self->scene.cells_changed = 2;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

KILL_TEST(kill, joined_cells)
{
	self->scene.path = whole_block;
	self->scene.cells_changed = CELLS;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

/* Each round starts with a new bank, whose map must grow. */
static void reset_bank(void *arg)
{
	struct scene *scene = arg;

	bank_reset(scene->task, &scene->bank);
	reset(scene);
}

KILL_TEST(kill, growing_a_map_and_the_log)
{
	self->scene.path = whole_block;
	self->scene.cells_changed = 2;
	self->scene.moves_made = LONG_BLOCK_MOVES;
	self->test.prepare = reset_bank;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void undone_block(struct klo_task *task, struct scene *scene)
{
	open_block(task, scene, 3);
	bank_move(task, &scene->bank, 1);
	block_unwind(task, 0);
}

KILL_TEST(kill, undoing_a_block)
{
	self->scene.path = undone_block;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

/* It leaves cells with a holder field, and one that only the probe can free. */
static void die_in_a_block(struct klo_task *task, void *arg)
{
	struct scene *scene = arg;

	open_block(task, scene, 3);
	bank_move(task, &scene->bank, 1);
	must(task, cell_lock(task, scene->pointer));
	raise(SIGKILL);
}

/* The victim must be in the run before the death, or it would recover while it attaches. */
static void recover_another(void *arg)
{
	struct scene *scene = arg;
	struct klo_task *task = crew_rejoin();

	must_hold(crew_wait(task, crew_fork(die_in_a_block, scene)) == SIGKILL);
	step_begin();
	sync_of(task)->process->recover(task);
	must_hold(!scene->pointer->state && !scene->cells[0]->state);
	step_end();
}

KILL_TEST(kill, the_recoverer)
{
	self->test.victim = recover_another;
	self->test.stopped = NULL;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

TEST_HARNESS_MAIN
