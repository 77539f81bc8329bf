// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "heap/gc.h"
#include "kill/bank.h"
#include "kill/shelves.h"
#include "kill/storm.h"
#include "kill/survivor.h"

#define WRITERS 3
#define MEMBERS (WRITERS + 1)
#define ACCOUNTS 200
#define LONGEST_BLOCK 12
#define LONGEST_FUSE_NS 200000

/* What the dead leak would fill this many times over, if it did not come back. */
#define HEAP_SIZE (32 << 20)

struct storm {
	struct bank bank;
	struct shelves shelves;
	const char *fault; /* a literal, so it is the same in every fork */
};

struct member {
	struct storm *storm;
	int index;
	unsigned int seed;
	pid_t pid;
};

static void audit(struct klo_task *task, struct storm *storm)
{
	u64 moves;
	const char *fault =
		bank_audit(task, &storm->bank, &moves) ?: shelves_audit(task, &storm->shelves);

	if (fault)
		store_relaxed(&storm->fault, fault);
}

static void move_some(struct klo_task *task, const struct bank *bank, unsigned int *seed)
{
	must(task, block_begin_two(task, bank->accounts, bank->vaults));
	for (int moves = rand_r(seed) % LONGEST_BLOCK; moves >= 0; moves--)
		bank_move(task, bank, rand_r(seed) % ACCOUNTS);
	if (rand_r(seed) % 8)
		block_commit(task);
	else
		block_unwind(task, 0);
}

static void take_turn(struct klo_task *task, struct member *member)
{
	if (member->index == WRITERS)
		audit(task, member->storm);
	else if (rand_r(&member->seed) % 2)
		move_some(task, &member->storm->bank, &member->seed);
	else
		shelves_move(task, &member->storm->shelves,
			     1 + rand_r(&member->seed) % LONGEST_BLOCK);
	task_safepoint(task);
}

/* Most get one turn done, however slow the machine, and some die while they attach. */
static void start(struct member *member, unsigned int *seed)
{
	struct klo_task *task;

	member->seed = rand_r(seed);
	member->pid = child_fork();
	if (member->pid)
		return;
	if (rand_r(&member->seed) % 8 == 0)
		light_fuse(&member->seed, LONGEST_FUSE_NS);
	task = crew_rejoin();
	take_turn(task, member);
	light_fuse(&member->seed, LONGEST_FUSE_NS);
	for (;;)
		take_turn(task, member);
}

static struct member *next_death(struct klo_task *task, struct member *members)
{
	struct storm *storm = members->storm;
	int status;
	pid_t pid;

	task_park(task);
	pid = wait(&status);
	task_unpark(task);
	must_hold(pid > 0);
	if (status != SIGKILL)
		storm->fault = storm->fault ?: "a member ended by itself";
	while (members->pid != pid)
		members++;
	return members;
}

/* The bytes that a collection finds alive, with nobody at work. */
static u64 live_bytes(struct klo_task *task, struct storm *storm)
{
	struct heap_stats stats;

	audit(task, storm);
	storm->fault = storm->fault ?: survivor_verify(task);
	heap_read_stats(task->heap, &stats);
	return stats.live;
}

const char *storm_run(int kills)
{
	struct klo_task *task = crew_open(HEAP_SIZE);
	struct storm *storm = child_shared(sizeof(*storm));
	const struct sync_shared *counts = sync_of(task)->process->shared;
	unsigned int seed = test_seed();
	struct member members[MEMBERS];
	u64 live;

	storm->bank = bank_open(task);
	storm->shelves = shelves_open(task);
	for (int i = 0; i < MEMBERS; i++) {
		members[i] = (struct member){ .storm = storm, .index = i };
		start(&members[i], &seed);
	}
	for (int i = 0; i < kills && !load_relaxed(&storm->fault); i++)
		start(next_death(task, members), &seed);
	for (int i = 0; i < MEMBERS; i++)
		next_death(task, members);
	if (storm->fault)
		return storm->fault;
	live = live_bytes(task, storm);
	printf("# %llu moves, %lu blocks undone, %lu cells unlocked, %lu bytes alive\n",
	       storm->bank.moves->value, counts->blocks_undone, counts->cells_unlocked, live);
	if (!counts->blocks_undone)
		return "no kill fell inside a block";
	return storm->fault ?: live > HEAP_SIZE / 256 ? "memory has grown" : NULL;
}
