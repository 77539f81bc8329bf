// SPDX-License-Identifier: MIT
/*
 * Moving a cell's cache line costs as much as 5 to 30 updates, so tasks that keep colliding take
 * turns. At first, and in a crowd, they do so blindly: a loser stays away for a while.
 *
 * Two rivals whose updates of a scalar come back to back share out the clock instead, in slices that
 * alternate. That bounds each wait. And a turn that ends in a collision moves the line three times,
 * where one that ends in time moves it once. The clock is too slow to read at each update, so a task
 * learns its pace and counts its unlocks. After the last that fits it waits for its next slice, as it
 * would have in its next lock.
 */
#include "base/clock.h"
#include "heap/kind.h"
#include "sync/turn.h"

/* A cell is hot for a task that collides again this soon after a win. */
#define HOT_NS (4 * NS_PER_US)
#define BLIND_TURN_NS 400

/* For a crowd, and for a cell that holds an object, whose lines move with each turn too. */
#define LONG_TURN_NS 2000

/* A rival that changes only as the scheduler switches tasks makes no crowd. */
#define CROWD_CHANGES 8
#define CROWD_CHANGE_NS (50 * NS_PER_US)
#define CROWD_MEMORY_NS (1 * NS_PER_MS)

/* A longer slice buys throughput with the tail. */
#define SLICE_NS 544
#define SHORTEST_TURN_NS 100
/* The rival's request for the line takes longer than this to arrive. */
#define OVERRUN_NS 20

/* A pace is the time for this many updates. */
#define PACE_UPDATES 16
#define FIRST_PACE_NS 256

/* After a turn of so many updates, a task waits for so many slices of its own accord. */
#define FEWEST_UPDATES 10
#define TRUST 4
/* Where slices were of no use, they are not tried again for this long. */
#define RETRY_NS (100 * NS_PER_US)

/* About what cpu_relax() and a reading of the clock take together. */
#define RELAX_NS 60

u64 spin_until(u64 now, u64 until)
{
	while (now < until) {
		if (until - now > RELAX_NS)
			cpu_relax();
		now = monotonic_ns();
	}
	return now;
}

static u8 cell_winner(const struct klo_cell *cell)
{
	return load_relaxed(&cell->flags) & CELL_WINNER_MASK;
}

static u8 winner_name(const struct klo_task *task)
{
	return sync_of(task)->holder << CELL_WINNER_SHIFT;
}

static bool is_hot(const struct turn *turn, const struct klo_cell *cell, u64 now)
{
	return turn->cell == cell && now - turn->began < HOT_NS;
}

static bool needs_long_turns(const struct turn *turn, u64 now)
{
	return turn->moves_object || now < turn->crowded_until;
}

static bool wants_slices(const struct turn *turn, u64 now)
{
	return !needs_long_turns(turn, now) && (turn->trust || now >= turn->retry_at);
}

/* What is left of the task's slice; in its rival's, minus what has passed of that. */
static s64 slice_left(const struct klo_task *task, u64 now)
{
	/* The two names settle who has which slice. */
	const u64 offset = winner_name(task) < sync_of(task)->turn.rival ? SLICE_NS : 0;

	return SLICE_NS - (s64)((now + offset) % (2 * (u64)SLICE_NS));
}

u64 turn_collided(struct klo_task *task, const struct klo_cell *cell, u64 now)
{
	const struct turn *turn = &sync_of(task)->turn;
	const s64 left = slice_left(task, now);

	if (!is_hot(turn, cell, now))
		return now;
	if (!wants_slices(turn, now))
		return now + (needs_long_turns(turn, now) ? LONG_TURN_NS : BLIND_TURN_NS);
	return left > 0 ? now : now + left + SLICE_NS;
}

/* Leaves the task's name in the cell, and learns from the one that it finds there. */
static void sign(struct klo_task *task, struct klo_cell *cell, u64 now)
{
	struct turn *turn = &sync_of(task)->turn;
	const u8 flags = load_relaxed(&cell->flags), rival = flags & CELL_WINNER_MASK;

	turn->began = now;
	if (rival == winner_name(task))
		return;
	store_relaxed(&cell->flags, flags - rival + winner_name(task));
	if (rival == turn->rival)
		return;
	if (now - turn->rival_since >= CROWD_CHANGE_NS)
		turn->rival_changes = 0;
	else if (turn->rival_changes < CROWD_CHANGES)
		turn->rival_changes++;
	else
		turn->crowded_until = now + CROWD_MEMORY_NS;
	turn->rival = rival;
	turn->rival_since = now;
}

void turn_won(struct klo_task *task, struct klo_cell *cell, u64 now)
{
	struct turn *turn = &sync_of(task)->turn;
	const bool was_hot = is_hot(turn, cell, now);

	if (turn->cell != cell)
		*turn = (struct turn){ .cell = cell,
				       .pace = FIRST_PACE_NS,
				       .moves_object = kind_is_counted(cell->kind) };
	turn->planned = 1;
	turn->left = 0;
	sign(task, cell, now);
	if (was_hot && wants_slices(turn, now) && !(load_relaxed(&cell->waiters) & CELL_TURNS))
		fetch_or(&cell->waiters, CELL_TURNS, RELAXED);
}

/* An interrupt must not cost many turns, so one sample counts for little. */
static void learn_pace(struct turn *turn, u64 now)
{
	const u32 ns = (u32)(now - turn->began);

	if (turn->planned < FEWEST_UPDATES || ns > 2 * SLICE_NS)
		return;
	turn->trust = TRUST;
	turn->pace =
		(3 * turn->pace + min(ns * PACE_UPDATES / turn->planned, 2 * turn->pace)) / 4 + 1;
}

/* Begins a turn or waits for one. Returns false if slices are of no use. */
static bool keep_to_slices(struct klo_task *task, struct klo_cell *cell, u64 now)
{
	struct turn *turn = &sync_of(task)->turn;
	const s64 left = slice_left(task, now);

	if (!is_hot(turn, cell, now) || needs_long_turns(turn, now))
		return false;
	/* A rival that is still there has signed while this task waited. */
	if (!turn->planned && cell_winner(cell) == winner_name(task))
		return false;
	learn_pace(turn, now);
	if (left > SHORTEST_TURN_NS) {
		sign(task, cell, now);
		turn->left = (u32)(left + OVERRUN_NS) * PACE_UPDATES / turn->pace;
		turn->planned = turn->left + 1;
		return true;
	}
	if (!turn->trust)
		return false;
	turn->trust--;
	turn->planned = 0;
	turn->began = spin_until(now, now + left + SLICE_NS);
	return true;
}

void turn_change(struct klo_task *task, struct klo_cell *cell)
{
	struct turn *turn = &sync_of(task)->turn;
	const u64 now = monotonic_ns();

	if (keep_to_slices(task, cell, now))
		return;
	turn->planned = 1;
	turn->retry_at = now + RETRY_NS;
	fetch_and(&cell->waiters, ~CELL_TURNS, RELAXED);
}
