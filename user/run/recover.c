// SPDX-License-Identifier: MIT
/*
 * Recovery of dead tasks and of the processes that they leave empty.
 *
 * One task recovers at a time. Every step can be done twice, so if that task dies, the next takes
 * its place and starts over. Only the recoverer frees a dead task's slot.
 */
#include "heap/helper.h"
#include "run/board.h"
#include "sync/recover.h"

/* A step that meets a live task is tried this often, and then left to a later call. */
#define RECOVERY_ROUNDS 4

/* With more slots than this, sleepers share their searches, and rest for a multiple of each. */
#define FEW_SLOTS 32
#define REST_FACTOR 20
#define LONGEST_REST_NS (100 * NS_PER_MS)

/* A task that leaves frees its slot before it counts as dead, so look at the slot again. */
static bool slot_is_dead(const struct klo_run *run, const struct klo_task *task)
{
	task_key key;

	if (!slot_in_use(task))
		return false;
	key = slot_key(task);
	return key_is_dead(run, key) && slot_in_use(task) && slot_key(task) == key;
}

static bool needs_recovery(const struct klo_run *run)
{
	for_each_slot(task, run) {
		if (slot_is_dead(run, task))
			return true;
	}
	return load_relaxed(&run->shared->members_unsettled);
}

static bool become_recoverer(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	task_key holder = load_relaxed(&run->shared->recoverer);

	if (holder && !key_is_dead(run, holder))
		return false;
	/* Pairs with the last recoverer's release, or with its death. */
	return try_cmpxchg(&run->shared->recoverer, &holder, key_of(task->id), ACQUIRE);
}

static bool is_marked_dead(const struct klo_task *task)
{
	return load_relaxed(&task->state) == TASK_DEAD;
}

static void mark_the_dead(struct klo_task *task)
{
	struct klo_run *run = run_of(task);

	for_each_slot(other, run) {
		if (!is_marked_dead(other) && slot_is_dead(run, other)) {
			heap_task_died(other);
			fetch_add(&run->shared->deaths, 1, RELAXED);
		}
	}
}

/*
 * Locks come first, since others wait for them. Returns 0 if every dead slot is free now, and otherwise
 * as sync_task_recover() does.
 */
static int recover_marked(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	u64 unlocked[KLO_MAX_TASKS / 64] = { 0 };
	int result = 0;

	for_each_slot(dead, run) {
		if (is_marked_dead(dead))
			jobs_recover_early(dead);
	}
	for_each_slot(dead, run) {
		int err = is_marked_dead(dead) ? sync_task_recover(task, dead) : -EAGAIN;

		if (!err)
			unlocked[dead->id.slot / 64] |= BIT(dead->id.slot % 64);
		else if (err == -EINPROGRESS)
			result = err;
	}
	for_each_slot(dead, run) {
		if (!is_marked_dead(dead))
			continue;
		if (!(unlocked[dead->id.slot / 64] & BIT(dead->id.slot % 64)) ||
		    jobs_recover_late(task, dead)) {
			result = result ?: -EAGAIN;
			continue;
		}
		/* Only a thread of the same process can take back an exited thread's stack. */
		if (slot_member_key(dead) == run->member_key)
			stack_unmap(exchange(&run_task(dead)->stack, NULL, RELAXED));
		store_relaxed(&run->shared->members_unsettled, true);
		barrier();
		heap_task_recover(task, dead);
		fetch_add(&run->shared->recoveries, 1, RELAXED);
	}
	return result;
}

void member_end(struct klo_task *task, u32 number)
{
	struct member *member = &run_slot(run_of(task), number)->member;

	heap_member_end(task, number);
	store_release(&member->word, 0); /* pairs with can_take() */
}

void member_depart(struct klo_task *task, u32 number, bool is_killed)
{
	const struct klo_run *run = run_of(task);
	struct member *member = &run_slot(run, number)->member;

	departure_record(task, &run->shared->departures, number, &member->departure,
			 (struct departure){ member->pid, is_killed });
	member_end(task, number);
}

/* Returns false if one has to be left to a later call. */
static bool end_empty_members(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	u32 limit = heap_slot_limit(&run->heap);
	u64 words[KLO_MAX_TASKS];
	bool complete = true;

	for (u32 i = 0; i < limit; i++)
		words[i] = load_acquire(&run_slot(run, i)->member.word); /* see enter_member() */
	for_each_slot(other, run) {
		struct klo_task_id member;

		if (!slot_in_use(other))
			continue;
		member = key_id(slot_member_key(other));
		if (member.slot < limit && words[member.slot] >> 32 == member.generation)
			words[member.slot] = 0;
	}
	for (u32 i = 0; i < limit; i++) {
		struct member *member = &run_slot(run, i)->member;

		if (!words[i] ||
		    !try_cmpxchg(&member->word, &words[i], words[i] | MEMBER_ENDING, ACQ_REL))
			continue;
		if (jobs_recover_spawned(task, member))
			complete = false;
		else
			member_depart(task, i, true);
	}
	return complete;
}

/* Returns whether a long log has more steps. */
static bool recover_all(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	STALL(task, STALL_RECOVERY);
	int err;

	mark_the_dead(task);
	for (int round = 1; (err = recover_marked(task)) == -EAGAIN && round < RECOVERY_ROUNDS;
	     round++)
		sched_yield();
	store_relaxed(&run->shared->members_unsettled, !end_empty_members(task));
	store_release(&run->shared->recoverer, 0); /* pairs with become_recoverer() */
	return err == -EINPROGRESS;
}

/*
 * A long log is left to the helper, so that the caller keeps to its deadline. Nobody may be
 * allocating, so whoever looks for the dead also sees to what they held. But that can mean starting
 * the helper, so one who has just freed their locks takes them first, and leaves it to the next look.
 */
void run_recover(struct klo_task *task)
{
	if (likely(!needs_recovery(run_of(task))))
		helper_call_after_death(task);
	while (unlikely(needs_recovery(run_of(task))) && become_recoverer(task) &&
	       recover_all(task) && !helper_call(task))
		;
}

void run_recover_if_due(struct klo_task *task)
{
	u64 *next = &run_of(task)->shared->next_search;
	u64 due = load_relaxed(next), start, now;

	if (heap_slot_limit(task->heap) <= FEW_SLOTS) {
		run_recover(task);
		return;
	}
	start = monotonic_ns();
	/* A time far ahead is from another time namespace. */
	if (due - start <= LONGEST_REST_NS ||
	    !try_cmpxchg(next, &due, start + LONGEST_REST_NS, RELAXED))
		return;
	run_recover(task);
	now = monotonic_ns();
	store_relaxed(next, now + min((now - start) * REST_FACTOR, LONGEST_REST_NS));
}
