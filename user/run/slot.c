// SPDX-License-Identifier: MIT
/*
 * Task slots and members.
 *
 * A thread first registers with the backend, which is atomic under a kill, and only then marks the
 * slot as used. So a used slot always names a task whose death can be seen, and a slot whose
 * claimant died before that is simply free.
 */
#include <unistd.h>

#include "run/layout.h"

__thread u64 thread_token;

/* Unique among the threads that could meet: it differs from those of every ancestor's threads. */
static u64 own_token(void)
{
	static u64 count;

	if (!thread_token)
		thread_token = monotonic_ns() << 16 | (u16)fetch_add(&count, 1, RELAXED) << 1 | 1;
	return thread_token;
}

/* The load pairs with member_end(). */
static bool can_take(const struct klo_run *run, u32 slot)
{
	const struct run_task *self = run_slot(run, slot);

	return !slot_in_use(&self->calls.sync.base) &&
	       (run->member || !load_acquire(&self->member.word));
}

static int claim_slot(struct klo_run *run, u32 limit, struct klo_task_id *id)
{
	struct backend *backend = &run->heap.backend;
	int err;

	for (u32 slot = 0; slot < limit; slot++) {
		err = slot < heap_slot_limit(&run->heap) ? 0 : heap_reserve_slot(&run->heap, slot);
		if (err)
			return run_fail_system(err, "cannot get memory for a task");
		if (!can_take(run, slot))
			continue;
		err = backend_register(backend, slot, id);
		if (err == -EBUSY)
			continue;
		if (err)
			return run_fail_system(err, "cannot register a task");
		if (can_take(run, slot))
			return 0;
		backend_unregister(backend, *id);
	}
	return run_fail(-EAGAIN, "the run has reached its limit of %d tasks", TASK_LIMIT);
}

/* Before the slot counts as used, so that nobody sees what its last task left. */
static void reset_slot(struct run_task *self, struct klo_task_id id, task_key member,
		       enum task_role role)
{
	self->job = NULL;
	self->job_program = 0;
	store_relaxed(&self->deadline, DEADLINE_NEVER);
	store_relaxed(&self->tick, DEADLINE_NEVER);
	self->host_cancels = false;
	self->calls.sync.hooks = (struct host_hooks){ 0 };
	self->calls.native_calls = (struct native_calls){ 0 };
	self->calls.sync.signals_end_waits = false;
	self->calls.sync.thread_is_ending = false;
	self->has_joined = false;
	self->pinned = false;
	self->inline_depth = 0;
	self->calls.interpreted_calls = 0;
	self->stack = NULL;
	self->refusal = NULL;
	self->last_native_id = 0;
	self->stack_in_use = false;
	self->thread_token = own_token();
	self->tid = gettid();
	self->role = role;
	self->is_real_time_for_job = false;
	self->prunes_attended = 0;
	self->calls.sync.base.stalls.are_ignored = role == ROLE_SERVICE;
	self->program.unseen_failures = 0;
	self->program.in_main = false;
	self->program.has_jobs = false;
	store_relaxed(&self->program.ending, (u64)id.generation << 32);
	store_relaxed(&self->is_host, role == ROLE_HOST);
	store_relaxed(&self->member_generation, key_id(member).generation);
}

u64 own_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

static void found_member(struct klo_run *run, struct klo_task *task)
{
	struct member *member = &run_task(task)->member;

	member->pid = getpid();
	member->departure = 0;
	/* Looking it up would slow the start of every anonymous run. */
	member->pid_namespace = run->settings.is_named ? own_pid_namespace() : 0;
	snprintf(member->command, sizeof(member->command), "%s", program_invocation_short_name);
	member->engine = run->settings.engine;
	store_relaxed(&member->busy_servers, 0);
	store_relaxed(&member->is_passed_over, false);
	/* Pairs with the sweep of members, which must then find the slot in use. */
	store_release(&member->word, (u64)task->id.generation << 32);
	run->member = member;
	run->member_key = key_of(task->id);
}

/* Fails if a sweep has ended the member, which had no task for a while. */
static bool enter_member(struct klo_run *run)
{
	u64 word = load_relaxed(&run->member->word);

	do {
		if (word >> 32 != key_id(run->member_key).generation || (u32)word == MEMBER_ENDING)
			return false;
		/* Pairs with the sweep: either it sees the slot in use, or its own swap fails. */
	} while (!try_cmpxchg(&run->member->word, &word,
			      word - (u32)word + ((u32)word + 1) % MEMBER_ENDING, ACQ_REL));
	return true;
}

static int attach_below(struct klo_run *run, enum task_role role, u32 limit,
			struct klo_task **attached)
{
	struct klo_task_id id;
	struct klo_task *task;
	task_key member;
	int err = claim_slot(run, limit, &id);

	if (err)
		return err;
	member = run->member ? run->member_key : key_of(id);
	reset_slot(run_slot(run, id.slot), id, member, role);
	task = heap_task_init(&run->heap, id, key_id(member).slot);
	sync_task_init(task, &run->sync);
	call_task(task)->engine_states = run->engine_states;
	if (!run->member) {
		found_member(run, task);
	} else if (!enter_member(run)) {
		task_unpark(task);
		slot_release(task);
		return run_fail(-ESRCH, "this process has left the run: its last task has ended");
	}
	task_unpark(task);
	*attached = task;
	return 0;
}

/* Recovering takes a task. The last slots are lent for that alone, in case all others are dead. */
int slot_attach(struct klo_run *run, enum task_role role, struct klo_task **task)
{
	bool is_first = !run->member;
	int err = attach_below(run, role, KLO_MAX_TASKS, task);

	if (err || (*task)->id.slot < TASK_LIMIT)
		return err;
	run_recover(*task);
	if (is_first) {
		member_end(*task, (*task)->member);
		run->member = NULL;
	}
	slot_release(*task);
	return attach_below(run, role, TASK_LIMIT, task);
}

void slot_release(struct klo_task *task)
{
	struct backend *backend = task_backend(task);
	struct klo_task_id id = task->id;
	char *stack = run_task(task)->stack;

	sync_task_exit(task);
	run_task(task)->thread_token = 0;
	heap_task_exit(task);
	backend_unregister(backend, id);
	stack_unmap(stack); /* last, so that no pause waits for it */
}

u32 slots_in_use(const struct klo_run *run)
{
	u32 count = 0;

	for_each_slot(task, run)
		count += slot_in_use(task);
	return count;
}

bool member_is_alive(const struct klo_run *run, task_key member)
{
	const u64 *word = &run_slot(run, key_id(member).slot)->member.word;
	u64 before = load_acquire(word);

	if (before >> 32 != key_id(member).generation)
		return false;
	for_each_slot(task, run) {
		if (slot_in_use(task) && slot_member_key(task) == member &&
		    !key_is_dead(run, slot_key(task)))
			return true;
	}
	fence(ACQUIRE); /* the scan comes first; pairs with enter_member() */
	return load_relaxed(word) != before;
}
