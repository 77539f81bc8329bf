// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "heap/gc.h"
#include "kill/bank.h"
#include "kill/storm.h"
#include "kill/survivor.h"

#define WRITERS 3
#define MEMBERS (WRITERS + 1)
#define ACCOUNTS 200
#define LONGEST_BLOCK 12

/* What the dead leak would fill this many times over, if it did not come back. */
#define HEAP_SIZE (32 << 20)

struct storm {
	struct bank bank;
	u64 working[MEMBERS];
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
	const char *fault = bank_audit(task, &storm->bank, &moves);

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

static void work(struct klo_task *task, void *arg)
{
	struct member *member = arg;
	struct storm *storm = member->storm;

	for (;;) {
		if (member->index < WRITERS)
			move_some(task, &storm->bank, &member->seed);
		else
			audit(task, storm);
		store_relaxed(&storm->working[member->index], true);
		task_safepoint(task);
	}
}

static void start(struct member *member, unsigned int *seed)
{
	store_relaxed(&member->storm->working[member->index], false);
	member->seed = rand_r(seed);
	member->pid = crew_fork(work, member);
}

static bool has_ended(pid_t pid)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

/* Most victims are at work, and some are still attaching. */
static void strike(struct klo_task *task, struct member *member, unsigned int *seed)
{
	struct storm *storm = member->storm;

	if (rand_r(seed) % 8)
		crew_until(task,
			   load_relaxed(&storm->working[member->index]) || has_ended(member->pid));
	if (!crew_kill(task, member->pid))
		storm->fault = storm->fault ?: "a member ended by itself";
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
	for (int i = 0; i < MEMBERS; i++) {
		members[i] = (struct member){ .storm = storm, .index = i };
		start(&members[i], &seed);
	}
	for (int i = 0; i < kills && !load_relaxed(&storm->fault); i++) {
		struct member *victim = &members[rand_r(&seed) % MEMBERS];

		strike(task, victim, &seed);
		start(victim, &seed);
	}
	for (int i = 0; i < MEMBERS; i++)
		strike(task, &members[i], &seed);
	if (storm->fault)
		return storm->fault;
	live = live_bytes(task, storm);
	printf("# %llu moves, %lu blocks undone, %lu cells unlocked, %lu bytes alive\n",
	       storm->bank.moves->value, counts->blocks_undone, counts->cells_unlocked, live);
	if (!counts->blocks_undone)
		return "no kill fell inside a block";
	return storm->fault ?: live > HEAP_SIZE / 256 ? "memory has grown" : NULL;
}
