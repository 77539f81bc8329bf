// SPDX-License-Identifier: MIT
/*
 * The contended cell. A waiter first leaves a hot cell alone, so that the holder keeps the line
 * for a run of updates; see turn.c. If it then fails again it asks for a turn, which the next
 * unlock gives by standing aside for a bounded time. Nothing is ever handed to a waiter, so its
 * death costs no more than that time.
 *
 * A sleeper naps, since a foreign unlock wakes nobody and the holder that it watches may change. Once
 * one task has held the cell through its longest nap, it sleeps deeply: that task's unlock wakes
 * every sleeper, and so does its death. A real-time sleeper lends its priority to the holder.
 *
 * A reader waits in the same way, but attempts its read where a writer would try the lock. When it
 * asks for a turn, every writer that unlocks stands aside until the read is done or the time is up.
 */
#include <sched.h>

#include "heap/safepoint.h"
#include "sync/event.h"
#include "sync/set/cell_watch.h"
#include "sync/turn.h"
#include "sync/wait.h"

#define POLL_STEP_NS 25
#define POLL_LONGEST_NS 400
#define BLIND_ROUNDS 4
#define SPIN_NS (8 * NS_PER_US)
#define SIGHTED_SPIN_NS (50 * NS_PER_US) /* where it can see that the holder runs */
#define STAND_ASIDE_NS (1 * NS_PER_US)
#define ASK_ASLEEP_AFTER_NS (1 * NS_PER_MS)
#define STAND_ASIDE_ASLEEP_NS (200 * NS_PER_US)
#define STAND_ASIDE_FOR_READER_NS (40 * NS_PER_US)
/* A shorter wait is contention, which starting other work in the task's place would only add to. */
#define BLOCKED_AFTER_NS (10 * NS_PER_MS)

struct reader {
	read_fn *attempt;
	void *data;
	int outcome;
	u64 awake_until;
};

struct waiter {
	struct klo_task *task;
	struct klo_cell *cell;
	struct klo_cell **announcement;
	struct reader *reader; /* in place of the announcement */
	unsigned int flags;
	u64 deadline;
	u64 start;
	u64 now;
	u64 nap;
	u64 held_since; /* its start, or when it last knew of an unlock */
	u64 longest_hold;
	u32 asked;		    /* the CELL_WANTED bits that it has set */
	bool slept;		    /* so it may have used up a wake-up that others need too */
	bool saw_deep;		    /* CELL_DEEP_SLEEPERS was set before its last sleep */
	bool yielded;		    /* to a holder, which it does once */
	bool is_blocked;	    /* and has told on_blocking so */
	struct klo_task_id off_cpu; /* the holder, if its last spin stopped for that reason */
	struct klo_task_id settled; /* the holder that its last longest nap ran out behind */
	struct klo_task_id buried;  /* a dead holder whose recovery it has already tried */
};

/*
 * A task announces the cell until it has served the waiters, and is often preempted by the one that
 * it wakes. So of several that announce it, one on a CPU is the likelier.
 */
struct klo_task *cell_likely_holder(const struct heap *heap, const struct klo_cell *cell)
{
	struct klo_task *holder = holder_task(heap, load_relaxed(&cell->holder));
	const u32 limit = heap_slot_limit(heap);

	if (holder)
		return holder;
	for (u32 slot = 0; slot < limit; slot++) {
		struct klo_task *other = heap_task(heap, slot);

		if (!task_announces(other, cell))
			continue;
		if (!backend_off_cpu(&heap->backend, slot))
			return other;
		holder = holder ?: other;
	}
	return holder;
}

static bool is_locked(const struct klo_cell *cell)
{
	return load_relaxed(&cell->state) != KLO_CELL_UNLOCKED;
}

static bool try_blindly(struct waiter *waiter)
{
	struct reader *reader = waiter->reader;

	if (reader) {
		reader->outcome =
			read_attempt(waiter->task, waiter->cell, reader->attempt, reader->data);
		return reader->outcome != READ_STALE;
	}
	if (klo__cell_try(waiter->announcement, waiter->cell))
		return true;
	klo__cell_withdraw(waiter->announcement);
	return false;
}

/* A long waiter announces only a cell that looks free, so it never holds up a recovery. */
static bool try_again(struct waiter *waiter)
{
	return !is_locked(waiter->cell) && try_blindly(waiter);
}

/* An unlock clears the bit when it has stood aside in vain, so this may set it again. */
static void ask_for_turn(struct waiter *waiter, u32 bit)
{
	bit = waiter->reader ? CELL_READER : bit;
	if (!(load_relaxed(&waiter->cell->waiters) & bit))
		fetch_or(&waiter->cell->waiters, bit, RELAXED);
	waiter->asked |= bit;
}

/* BACKEND_NO_TASK if the cell is free, or its holder seems to run. */
static struct klo_task_id off_cpu_holder(const struct heap *heap, const struct klo_cell *cell)
{
	struct klo_task_id holder;

	if (!backend_sees_cpus(&heap->backend) || !is_locked(cell))
		return BACKEND_NO_TASK;
	holder = task_id_of(cell_likely_holder(heap, cell));
	if (!holder.generation || !backend_off_cpu(&heap->backend, holder.slot) || !is_locked(cell))
		return BACKEND_NO_TASK;
	return holder;
}

/*
 * One look can miss a running task that locks again and again, and blame one that was preempted
 * after its unlock. Asked for a turn, the running one stands aside, where a second look finds it.
 */
static bool find_off_cpu_holder(struct waiter *waiter)
{
	const struct heap *heap = waiter->task->heap;

	if (!off_cpu_holder(heap, waiter->cell).generation)
		return false;
	ask_for_turn(waiter, CELL_WANTED);
	waiter->off_cpu = off_cpu_holder(heap, waiter->cell);
	return waiter->off_cpu.generation;
}

static void back_off(struct waiter *waiter, u64 rounds)
{
	u64 until = waiter->now + 1;

	if (!rounds)
		until = max(until, turn_collided(waiter->task, waiter->cell, waiter->now));
	else if (rounds >= BLIND_ROUNDS)
		until += min(rounds * POLL_STEP_NS, (u64)POLL_LONGEST_NS);
	waiter->now = spin_until(waiter->now, until);
}

static bool spin(struct waiter *waiter)
{
	struct wait_counts *counts = &sync_of(waiter->task)->waits;
	const bool sees = backend_sees_cpus(task_backend(waiter->task));
	const u64 until = min(waiter->now + (sees && !waiter->slept ? SIGHTED_SPIN_NS : SPIN_NS),
			      waiter->deadline);
	u64 rounds = 0;

	waiter->off_cpu = BACKEND_NO_TASK;
	for (; waiter->now < until; rounds++) {
		/* Looking for the holder disturbs it, so the very first round does without. */
		if ((rounds || waiter->slept || waiter->yielded) && find_off_cpu_holder(waiter))
			break;
		if (rounds)
			ask_for_turn(waiter, CELL_WANTED);
		back_off(waiter, rounds);
		counts->spins++;
		/* A look before the swap would move the line twice. */
		if (!waiter->slept && rounds < BLIND_ROUNDS ? try_blindly(waiter) :
							      try_again(waiter))
			return true;
	}
	counts->wasted_spins += rounds;
	return false;
}

int sync_sleep(struct klo_task *task, struct backend_wait *wait)
{
	int err;

	wait->self = task->id;
	task_start_fencing(task);
	task_park(task);
	task_tell_sleep(task);
	err = backend_wait(task_backend(task), wait);
	task_unpark(task);
	return err;
}

/* The unlock's load may miss the bit; the caller's time-out covers that. */
static void prepare_sleep(struct klo_task *task, struct klo_cell *cell, struct backend_wait *wait)
{
	fetch_or(&cell->waiters, CELL_SLEEPERS, SEQ_CST); /* pairs with wake_sleepers() */
	*wait = (struct backend_wait){
		.addr = &cell->state,
		.size = sizeof(cell->state),
		.value = KLO_CELL_LOCKED,
		.timeout_ns = NAP_LONGEST_NS,
		.owner = task_id_of(cell_likely_holder(task->heap, cell)),
	};
}

static bool is_same_task(struct klo_task_id a, struct klo_task_id b)
{
	return a.slot == b.slot && a.generation == b.generation;
}

/* Any other task that announces the cell may be the holder, or be about to clear the @bit. */
static bool will_see_bit(const struct heap *heap, struct klo_cell *cell, u32 holder, u32 bit)
{
	fetch_or(&cell->waiters, bit, SEQ_CST); /* pairs with wake_sleepers() */
	if (!is_locked(cell))
		return false;
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++)
		if (slot != holder && task_announces(heap_task(heap, slot), cell))
			return false;
	return cell_likely_holder(heap, cell) == heap_task(heap, holder) && is_locked(cell) &&
	       load_relaxed(&cell->waiters) & bit;
}

/*
 * An unlock's load may miss the bit, so each sleeper takes one more nap after it has set it. One that
 * may close a cycle keeps napping, to look for that. A task that only announces the cell may have
 * lost it to foreign code, whose unlock only a tick would see.
 */
static u64 sleep_length(struct waiter *waiter, struct klo_task_id holder)
{
	struct klo_cell *cell = waiter->cell;
	const bool saw_deep = waiter->saw_deep;

	waiter->saw_deep = holder.generation && is_same_task(holder, waiter->settled) &&
			   !(waiter->flags & LOCK_OUT_OF_ORDER);
	/* Pairs with wake_sleepers(). */
	if (!waiter->saw_deep ||
	    !(fetch_or(&cell->waiters, CELL_DEEP_SLEEPERS, SEQ_CST) & CELL_DEEP_SLEEPERS) ||
	    !saw_deep)
		return waiter->nap;
	if (load_relaxed(&cell->holder) &&
	    will_see_bit(waiter->task->heap, cell, holder.slot, CELL_DEEP_SLEEPERS))
		return KLO_FOREVER;
	return EVENT_TICK_NS;
}

/* The offer costs a system call, so a wait that its first nap ends does without. */
static bool lend_by_futex(const struct waiter *waiter, struct klo_task_id holder)
{
	struct heap *heap = waiter->task->heap;

	if (!waiter->slept || waiter->deadline != DEADLINE_NEVER ||
	    !backend_offer_priority(&heap->backend, waiter->task->id, holder) ||
	    !will_see_bit(heap, waiter->cell, holder.slot, CELL_SLEEPERS))
		return false;
	/* A holder that sleeps for another cell has to wake to pass the loan on. */
	if (load_relaxed(&sync_of(heap_task(heap, holder.slot))->waiting_for))
		backend_interrupt(&heap->backend, holder);
	return true;
}

static void note_hold(struct waiter *waiter, u64 until)
{
	waiter->longest_hold = max(waiter->longest_hold, until - waiter->held_since);
	waiter->held_since = until;
}

static void sleep_once(struct waiter *waiter)
{
	struct klo_task *task = waiter->task;
	struct wait_counts *counts = &sync_of(task)->waits;
	struct backend_wait wait;
	int err;

	if (waiter->reader || waiter->now - waiter->start >= ASK_ASLEEP_AFTER_NS)
		ask_for_turn(waiter, CELL_WANTED_ASLEEP);
	prepare_sleep(task, waiter->cell, &wait);
	wait.yield = true;
	/* A recovery that is held up must not turn this sleep into a spin. */
	if (is_same_task(wait.owner, waiter->buried))
		wait.owner = BACKEND_NO_TASK;
	wait.timeout_ns = sleep_length(waiter, wait.owner);
	if (waiter->deadline != DEADLINE_NEVER)
		wait.timeout_ns = min(wait.timeout_ns, waiter->deadline - waiter->now);
	wait.owner_repays = lend_by_futex(waiter, wait.owner);
	err = sync_sleep(task, &wait);
	waiter->slept = true;
	/* A turn may be over before a sleeper runs, so a reader that was woken stays up for the next. */
	if (waiter->reader && !err)
		waiter->reader->awake_until = 2 * monotonic_ns() - waiter->start;
	if (!err)
		note_hold(waiter, monotonic_ns());
	waiter->settled =
		err == -ETIMEDOUT && waiter->nap == NAP_LONGEST_NS ? wait.owner : BACKEND_NO_TASK;
	waiter->nap = min(2 * waiter->nap, NAP_LONGEST_NS);
	counts->sleeps++;
	counts->time_outs += err == -ETIMEDOUT;
	counts->deaths += err == -EOWNERDEAD;
	if (err == -EOWNERDEAD) {
		waiter->buried = wait.owner;
		waiter->nap = NAP_FIRST_NS;
	}
	/* A named holder's death ends this sleep or the next, so only an unknown one is sought. */
	if (err == -EOWNERDEAD || (err == -ETIMEDOUT && !wait.owner.generation))
		sync_recover(task);
}

/*
 * Unlike a sleep, this needs no wake-up, which would be likely to preempt the next holder. It is
 * tried once, since a scheduler that passes over the holder does so again. Returns false if a sleep
 * is due.
 */
static bool yield_to_holder(struct waiter *waiter)
{
	struct klo_task *task = waiter->task;
	bool taken;

	if (!waiter->off_cpu.generation || waiter->yielded)
		return false;
	waiter->yielded = true;
	task_park(task);
	taken = backend_yield_to(task_backend(task), waiter->off_cpu);
	task_unpark(task);
	/* A yield fails for a holder that sleeps, and also for one that has a CPU again. */
	return taken || !find_off_cpu_holder(waiter);
}

/* Pairs with deadlock.c, which sees the fields and the task's held cells with the number. */
static void show_wait(const struct waiter *waiter, bool is_waiting)
{
	struct sync_task *self = sync_of(waiter->task);
	/* The victim of a cycle is the last to have come. */
	const u64 since = waiter->flags & LOCK_GIVES_WAY ? UINT64_MAX : waiter->start;

	store_release(&self->waiting_for, NULL);
	store_release(&self->wait_number, self->wait_number + 1);
	store_release(&self->waiting_since, waiter->flags & LOCK_OUT_OF_ORDER ? since : 0);
	store_release(&self->waiting_for, is_waiting ? waiter->cell : NULL);
}

static int fail_deadlock(struct klo_task *task)
{
	sync_count(task, deadlocks);
	return task_fail(task, ERROR_DEADLOCK,
			 "lock blocks wait for each other; name their variables in one `lock`");
}

/* Returns 0 with the lock, or -EAGAIN to spin again. */
static int wait_asleep(struct waiter *waiter)
{
	struct klo_task *task = waiter->task;

	if (!(waiter->flags & LOCK_UNCANCELLABLE) && task_is_cancelled(task))
		return task_fail_cancelled(task);
	if (waiter->now >= waiter->deadline) {
		/* One that only ever tries must still find a dead holder. */
		if (task_id_dead(task->heap,
				 task_id_of(cell_likely_holder(task->heap, waiter->cell))))
			sync_recover(task);
		return try_again(waiter) ? 0 : -ETIMEDOUT;
	}
	if (load_relaxed(&sync_of(task)->waiting_for) != waiter->cell)
		show_wait(waiter, true);
	if (waiter->flags & LOCK_OUT_OF_ORDER && deadlock_victim(task))
		return waiter->flags & LOCK_GIVES_WAY ? -ETIMEDOUT : fail_deadlock(task);
	/* A wait that cannot be cancelled is for one of the runtime's own locks. */
	if (!waiter->is_blocked && !(waiter->flags & LOCK_UNCANCELLABLE) &&
	    waiter->now - waiter->start >= BLOCKED_AFTER_NS) {
		waiter->is_blocked = true;
		task_tell_blocking(task, true);
	}
	if (waiter->reader && waiter->now < waiter->reader->awake_until) {
		task_safepoint(task);
		sched_yield();
	} else if (!yield_to_holder(waiter)) {
		sleep_once(waiter);
	}
	return -EAGAIN;
}

/* A task that stands aside for the sleeper next must wake it at once. */
static void wake(struct klo_task *task, struct klo_cell *cell, int count)
{
	sync_of(task)->waits.wakes++;
	if (load_relaxed(&cell->waiters) & (CELL_WANTED_ASLEEP | CELL_READER))
		backend_wake(task_backend(task), &cell->state, count);
	else
		backend_hand_off(task_backend(task), task->id, &cell->state, count);
}

static void note_wait(struct waiter *waiter)
{
	const u64 ns = waiter->now - waiter->start;

	note_hold(waiter, max(waiter->now, waiter->held_since));
	contention_add(sync_of(waiter->task)->contended, CONTENDED_PER_TASK,
		       &(struct contention){ waiter->cell, 1, ns, ns, waiter->longest_hold });
}

/* An unlock clears CELL_SLEEPERS and wakes one, who answers for the rest. */
static void stop_waiting(struct waiter *waiter, bool has_lock)
{
	struct klo_cell *cell = waiter->cell;

	note_wait(waiter);
	if (has_lock)
		turn_won(waiter->task, cell, waiter->now);
	if (waiter->is_blocked)
		task_tell_blocking(waiter->task, false);
	if (waiter->asked)
		fetch_and(&cell->waiters, ~waiter->asked, RELAXED);
	if (load_relaxed(&sync_of(waiter->task)->waiting_for))
		show_wait(waiter, false);
	if (!waiter->slept)
		return;
	fetch_or(&cell->waiters, CELL_SLEEPERS, SEQ_CST); /* pairs with wake_sleepers() */
	if (!has_lock && !is_locked(cell))
		wake(waiter->task, cell, 1);
}

static int wait_for_cell(struct waiter *waiter)
{
	const u64 patience_ns = sync_of(waiter->task)->patience_ns;
	const bool is_limited = patience_ns != KLO_FOREVER && waiter->deadline == DEADLINE_NEVER &&
				!(waiter->flags & LOCK_WAITS_FOREVER);
	int err = -EAGAIN;

	if (is_limited)
		waiter->deadline = deadline_after(patience_ns);
	waiter->nap = NAP_FIRST_NS;
	waiter->start = waiter->held_since = waiter->now = monotonic_ns();
	while (err == -EAGAIN) {
		err = spin(waiter) ? 0 : wait_asleep(waiter);
		if (err)
			waiter->now = monotonic_ns();
		if (err == -EAGAIN && try_again(waiter))
			err = 0;
	}
	stop_waiting(waiter, !err && !waiter->reader);
	if (is_limited && err == -ETIMEDOUT)
		return task_fail(waiter->task, ERROR_TIMED_OUT,
				 "a variable stayed locked for the task's whole lock time-out");
	return err;
}

int cell_await_read(struct klo_task *task, struct klo_cell *cell, read_fn *attempt, void *data)
{
	struct reader reader = { .attempt = attempt, .data = data };
	struct waiter waiter = {
		.task = task,
		.cell = cell,
		.reader = &reader,
		.flags = load_relaxed(&cell->flags) & CELL_EMBEDDED ? LOCK_UNCANCELLABLE : 0,
		.deadline = DEADLINE_NEVER,
	};

	return wait_for_cell(&waiter) ?: reader.outcome;
}

int cell_acquire(struct klo_task *task, struct klo_cell **announcement, u64 deadline,
		 unsigned int flags)
{
	struct waiter waiter = {
		.task = task,
		.cell = load_relaxed(announcement),
		.announcement = announcement,
		.flags = flags,
		.deadline = deadline,
	};

	klo__cell_withdraw(announcement);
	return wait_for_cell(&waiter);
}

/* Until the waiter that set @bit has had its turn, or for @ns. */
static void stand_aside(struct klo_cell *cell, u32 bit, u64 ns)
{
	const u64 start = monotonic_ns();

	/* Another writer's lock is no turn for a reader. */
	while ((bit == CELL_READER || !is_locked(cell)) && load_relaxed(&cell->waiters) & bit) {
		const u64 waited = monotonic_ns() - start;

		if (waited >= ns) {
			fetch_and(&cell->waiters, ~bit, RELAXED);
			return;
		}
		if (bit == CELL_WANTED_ASLEEP || waited >= SPIN_NS)
			sched_yield();
		else
			cpu_relax();
	}
}

/* Clears the probe bit, and returns the waiter word. */
static u32 answer_probe(struct klo_cell *cell)
{
	const u32 waiters = load_relaxed(&cell->waiters);

	/* The withdrawal's release orders this before itself. */
	if (waiters & CELL_PROBE)
		fetch_and(&cell->waiters, ~CELL_PROBE, RELAXED);
	return waiters;
}

void cell_answer_probe(struct klo_cell *cell)
{
	if (klo__cell_waiters(cell))
		answer_probe(cell);
}

/* Pairs with each sleeper's setting of these bits. */
static void wake_sleepers(struct klo_task *task, struct klo_cell *cell)
{
	const u32 bits = CELL_SLEEPERS | CELL_DEEP_SLEEPERS;
	const u32 waiters = fetch_and(&cell->waiters, ~bits, SEQ_CST);

	if (waiters & bits)
		wake(task, cell,
		     waiters & (CELL_DEEP_SLEEPERS | CELL_READER) ? BACKEND_WAKE_ALL : 1);
	backend_repay(task_backend(task), task->id);
}

void cell_serve_waiters(struct klo_task *task, struct klo_cell *cell)
{
	const u32 waiters = answer_probe(cell);

	if (waiters & (CELL_SLEEPERS | CELL_DEEP_SLEEPERS))
		wake_sleepers(task, cell);
	if (waiters & CELL_WATCHED)
		cell_signal_watchers(task, cell);
	if (waiters & CELL_READER)
		stand_aside(cell, CELL_READER, STAND_ASIDE_FOR_READER_NS);
	if (waiters & CELL_WANTED_ASLEEP)
		stand_aside(cell, CELL_WANTED_ASLEEP, STAND_ASIDE_ASLEEP_NS);
	else if (waiters & CELL_WANTED)
		stand_aside(cell, CELL_WANTED, STAND_ASIDE_NS);
	else if (waiters & CELL_TURNS && !turn_goes_on(task))
		turn_change(task, cell);
}
