// SPDX-License-Identifier: MIT
/*
 * `select`, and `lock ... until`. The compiler makes this of a select:
 *
 *	let s = SELECT_NEW(arms);
 *	SELECT_ADD_...(operand, s);	for each arm, in order
 *	loop {
 *		match SELECT_NEXT(s) { ... try that arm, and if it happens run its body and break ... }
 *	}
 *
 * An `until` is a select of one arm, which makes its selector only when its test has failed:
 *
 *	loop {
 *		let look = UNTIL_LOOK();
 *		SELECT_NEXT(lock a, b { if UNTIL_TESTED(test, look) { body; break; } UNTIL_MISSED(look) });
 *	}
 *
 * The selector is a handle, so the frame frees it however it is left. It has no share of a channel or
 * a job: the code that tries an arm uses the operand again, which keeps it alive through the loop.
 */
#include <string.h>

#include "heap/alloc.h"
#include "heap/gc.h"
#include "run/builtins.h"
#include "run/job.h"
#include "run/layout.h"
#include "run/output.h"
#include "run/waiting/endpoint.h"
#include "sync/set/cell_watch.h"
#include "sync/set/look.h"
#include "value/handle.h"

/* How long an arm waits for a cell before it lets the other arms have their turn. */
#define LOCK_PATIENCE_NS (100 * NS_PER_US)

#define NO_ARM UINT32_MAX

/* An INTERNAL_POINTERS block: for each `lock` arm that has failed, the cells that it waits on. */
struct arm_watches {
	u64 count;
	struct cell_watch *of_arm[];
};

/* The handle keeps a struct arm_watches, once one is needed. */
struct selector {
	struct handle handle;
	struct set set;
	u64 timeout_ns; /* of the earliest `after` */
	u64 deadline;	/* 0 until something has had to wait */
	u32 timer_arm;	/* that `after`, or NO_ARM */
	u32 arm;	/* the one being tried */
	u32 tries_left; /* until each arm that stayed ready has had one */
	bool has_received;
	bool held_anything; /* before this try */
	struct block_look look;
	struct source sources[];
};

static void stop_looking(void *task)
{
	sync_of(task)->only_looked = false;
}

static const struct klo_handle_class selector_class = { "a select", stop_looking };

DEFINE_BUILTIN(builtin_select_new)
{
	struct selector *selector =
		heap_alloc_inline(task, sizeof(*selector) + a * sizeof(struct source),
				  HEADER_WORD(KLO_KIND_HANDLE, 0, 1));
	/* Steps of the golden ratio, so that no rhythm of a program's selects favours an arm. */
	const u32 turn = run_task(task)->select_turn += 0x9e3779b9;

	if (!selector)
		return result_object(NULL);
	selector->handle = (struct handle){ &selector_class, task, task->id, 0 };
	selector->set = (struct set){ selector->sources, .next = turn * a >> 32 };
	selector->timeout_ns = KLO_FOREVER;
	selector->deadline = 0;
	selector->timer_arm = selector->arm = NO_ARM;
	selector->tries_left = a;
	return result_object(selector);
}

static struct builtin_result add_arm(u64 operand, struct source source)
{
	struct selector *selector = (struct selector *)operand;

	selector->sources[selector->set.count++] = source;
	return result_status(0);
}

DEFINE_BUILTIN(builtin_select_add_recv)
{
	struct source source;
	const int err = endpoint_source(task, type, (void *)a, false, &source);

	return err ? result_status(err) : add_arm(b, source);
}

DEFINE_BUILTIN(builtin_select_add_send)
{
	struct source source;
	const int err = endpoint_source(task, type, (void *)a, true, &source);

	return err ? result_status(err) : add_arm(b, source);
}

DEFINE_BUILTIN(builtin_select_add_await)
{
	struct source source;
	const int err = block_forbid(task, "await a task") ?:
				job_source(task, (struct job_handle *)a, &source);

	return err ? result_status(err) : add_arm(b, source);
}

static int poll_untested(struct klo_task *task, void *object, struct klo_task_id *owner)
{
	(void)task, (void)object, (void)owner;
	return 0;
}

DEFINE_BUILTIN(builtin_select_add_lock)
{
	return add_arm(a, (struct source){ .poll = poll_untested });
}

DEFINE_BUILTIN(builtin_select_add_after)
{
	struct selector *selector = (struct selector *)b;
	const u64 ns = timeout_in_ms((s64)a);

	if (ns < selector->timeout_ns) {
		selector->timeout_ns = ns;
		selector->timer_arm = selector->set.count;
	}
	return add_arm(b, (struct source){ 0 });
}

/* The time counts from when the select first found nothing to do. */
static u64 deadline_of(struct selector *selector)
{
	if (!selector->deadline)
		selector->deadline = selector->timeout_ns == KLO_FOREVER ?
					     DEADLINE_NEVER :
					     deadline_after(selector->timeout_ns);
	return selector->deadline;
}

static bool may_wait(struct klo_task *task, struct selector *selector)
{
	const u64 deadline = deadline_of(selector);

	return !block_holds_anything(task) &&
	       (deadline == DEADLINE_NEVER || (deadline && monotonic_ns() < deadline));
}

/*
 * An arm that is for ever worth another try, as on a busy variable, must not keep the time from running
 * out. So once each has had a try, the select goes on only if it could also wait.
 */
static int next_arm(struct klo_task *task, struct selector *selector)
{
	struct set *set = &selector->set;
	int arm = -ETIMEDOUT;

	if (selector->tries_left) {
		selector->tries_left--;
		arm = set_wait(task, set, WAIT_SELECT, DEADLINE_NOW);
	}
	if (arm == -ETIMEDOUT && may_wait(task, selector))
		arm = set_wait(task, set,
			       set->count == 1 && set->sources->cells ? WAIT_CHANGE : WAIT_SELECT,
			       selector->deadline);
	if (arm != -ETIMEDOUT)
		return arm;
	if (selector->timeout_ns && block_holds_anything(task))
		return task_fail(
			task, ERROR_IN_LOCK,
			"cannot wait inside a lock block that holds a variable or a message");
	return (int)selector->timer_arm;
}

DEFINE_BUILTIN(builtin_select_next)
{
	struct selector *selector = (struct selector *)a;
	int arm;

	if (selector->arm != NO_ARM)
		block_end_look(task, &selector->look);
	arm = output_flush(task) ?: next_arm(task, selector);
	if (arm < 0)
		return result_status(arm);
	selector->arm = arm;
	selector->look = block_begin_look(task);
	selector->held_anything = block_holds_anything(task);
	return result_value(arm);
}

DEFINE_BUILTIN(builtin_select_recv)
{
	u64 value = 0;
	const int err = endpoint_receive(task, type, (void *)a, &value, DEADLINE_NOW);

	((struct selector *)b)->has_received = err != -ETIMEDOUT;
	return result_received(err, value);
}

DEFINE_BUILTIN(builtin_select_received)
{
	return result_value(((struct selector *)a)->has_received);
}

/* In a block the send takes effect later, and cannot be refused for want of room. */
DEFINE_BUILTIN(builtin_select_send)
{
	const int err = endpoint_send_borrowed(task, type, (void *)a, b,
					       block_depth(task) ? DEADLINE_NEVER : DEADLINE_NOW);

	return err && err != -ETIMEDOUT ? result_status(err) : result_value(!err);
}

static struct arm_watches *watches_of(struct klo_task *task, struct selector *selector)
{
	const size_t bytes = (1 + selector->set.count) * sizeof(u64);
	struct arm_watches *watches = (struct arm_watches *)selector->handle.kept;

	if (watches)
		return watches;
	watches = heap_alloc(task, bytes, HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_POINTERS, 1));
	if (!watches)
		return NULL;
	memset(watches, 0, bytes);
	watches->count = selector->set.count;
	store_release(&selector->handle.kept, (u64)watches); /* pairs with the marker's load */
	return watches;
}

/* The arm has failed, and waits for @cell to be free, or else for a cell that it holds to change. */
static struct builtin_result watch_cells(struct klo_task *task, struct selector *selector,
					 struct klo_cell *cell, source_poll_fn *poll)
{
	struct arm_watches *watches = watches_of(task, selector);
	struct cell_watch *watch = NULL, *old;

	if (watches)
		watch = cell ? cell_watch_one(task, cell) : cell_watch_held(task);
	if (!watch)
		return result_object(NULL);
	old = watches->of_arm[selector->arm];
	gc_barrier(task, old);
	store_release(&watches->of_arm[selector->arm], watch); /* pairs with the marker's load */
	object_release(task, old);
	selector->sources[selector->arm] = cells_source(watch, poll);
	sync_of(task)->only_looked = true;
	return result_value(false);
}

/* Behind a slow holder, the other arms must still be able to happen. */
DEFINE_BUILTIN(builtin_select_join)
{
	struct selector *selector = (struct selector *)b;
	struct klo_cell *cell = (struct klo_cell *)a;
	const int err = selector->held_anything && selector->timeout_ns ?
				block_join(task, cell) :
				block_join_politely(task, cell, LOCK_PATIENCE_NS);

	if (err == -ETIMEDOUT)
		return watch_cells(task, selector, cell, cells_poll_unlocked);
	return err ? result_status(err) : result_value(true);
}

static struct builtin_result pass_test(struct klo_task *task, const struct block_look *look,
				       bool is_true)
{
	if (unlikely(block_has_acted(task, look)))
		return result_status(
			task_fail(task, ERROR_IN_LOCK, "the test of an `until` may only read"));
	return result_value(is_true);
}

DEFINE_BUILTIN(builtin_select_tested)
{
	struct selector *selector = (struct selector *)b;
	const struct builtin_result result = pass_test(task, &selector->look, a);

	return a || result.status ? result : watch_cells(task, selector, NULL, cells_poll_changed);
}

union look_word {
	struct block_look look;
	u64 word;
};

DEFINE_BUILTIN(builtin_until_look)
{
	return result_value((union look_word){ block_begin_look(task) }.word);
}

DEFINE_BUILTIN(builtin_until_tested)
{
	return pass_test(task, &(union look_word){ .word = b }.look, a);
}

DEFINE_BUILTIN(builtin_until_missed)
{
	struct builtin_result result = builtin_select_new(task, type, 1, 0, 0);
	struct selector *selector = (struct selector *)result.value;
	ROOT_GUARD(task, selector);

	if (!selector)
		return result;
	add_arm(result.value, (struct source){ 0 });
	selector->arm = selector->tries_left = 0;
	selector->look = (union look_word){ .word = a }.look;
	if (!watch_cells(task, selector, NULL, cells_poll_changing).status)
		return result;
	object_release(task, selector);
	return result_object(NULL);
}
