// SPDX-License-Identifier: MIT
/* What the heap needs of the layers above it. */
#include "heap/attendant.h"
#include "heap/gc.h"
#include "heap/helper.h"
#include "run/board.h"
#include "run/name_table.h"
#include "run/waiting/subscription.h"
#include "sync/channel.h"
#include "sync/mail.h"
#include "sync/recover.h"
#include "value/handle.h"
#include "value/tree/node.h"

static void trace_queue(struct visitor *visitor, const struct job_queue *queue)
{
	visit_object(visitor, load_relaxed(&queue->arrivals));
	visit_object(visitor, load_relaxed(&queue->head));
}

static void trace_run(struct visitor *visitor)
{
	const struct klo_run *run = run_of(visitor->task);
	struct run_shared *shared = run->shared;

	visit_object(visitor, load_relaxed(&shared->names));
	trace_queue(visitor, &shared->board.submitted);
	trace_queue(visitor, &shared->board.failed);
	for_each_slot(task, run)
		trace_queue(visitor, &run_task(task)->member.spawned);
}

static void trace_task(struct visitor *visitor, struct klo_task *owner)
{
	sync_task_trace(visitor, owner);
	for (struct job *job = run_task(owner)->job; job && gc_pause_holds(visitor->task->heap);
	     job = job->outer)
		visit_object(visitor, job);
}

static void polled(struct klo_task *task)
{
	task_tick(task);
	code_forget_freed(task);
	job_check_cancel(task);
}

static bool is_real_time(void)
{
	const int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;

	return policy == SCHED_FIFO || policy == SCHED_RR;
}

static u64 help_once(struct klo_run *run)
{
	struct klo_task *task;
	u64 again;

	if (slot_attach(run, ROLE_SERVICE, &task))
		return 0;
	again = helper_work(task);
	slot_release(task);
	return again;
}

/* A thread has the policy of the one that happened to start it, and must not compete with that one. */
static void take_ordinary_priority(int policy)
{
	if (sched_getscheduler(0) != SCHED_IDLE)
		sched_setscheduler(0, policy, &(struct sched_param){ 0 });
}

/* A batch thread has its fair share, but does not take the CPU from the task that wakes it. */
static void help(struct klo_run *run, void *data __attribute__((__unused__)))
{
	take_ordinary_priority(SCHED_BATCH);
	while (helper_wait(&run->heap, help_once(run)))
		;
	/* A named run goes on without this process, and may have no other to call a helper. */
	if (load_relaxed(&run->closing) && run->settings.is_named)
		help_once(run);
}

static bool start_helper(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	STALL(task, STALL_THREAD);

	return slots_in_use(run) < JOB_TASK_LIMIT && !thread_start(run, help, NULL);
}

static void serve_as_attendant(struct klo_run *run, void *attendant)
{
	struct klo_task *task;

	take_ordinary_priority(SCHED_OTHER);
	if (slot_attach(run, ROLE_SERVICE, &task)) {
		attendant_serve(attendant, NULL);
		return;
	}
	attendant_serve(attendant, task);
	slot_release(task);
}

static bool start_attendant(struct klo_task *task, struct attendant *attendant)
{
	return !thread_start(run_of(task), serve_as_attendant, attendant);
}

static void serve_as_proxy(struct klo_run *run, void *key)
{
	proxy_serve(&run->heap, key_id((task_key)key), &run->closing);
}

/* A real-time task could keep its proxy from their CPU, and so hold up every pause. */
static bool start_proxy(struct klo_task *task)
{
	return !task_is_real_time(task) && !is_real_time() &&
	       !thread_start(run_of(task), serve_as_proxy, (void *)key_of(task->id));
}

const struct heap_ops run_heap_ops = {
	.objects = {
		[KLO_HEAP_MODULE] = &module_ops,
		[KLO_HEAP_TASK] = &job_handle_ops,
		[KLO_HEAP_HANDLE] = &handle_ops,
		[KLO_HEAP_CHANNEL] = &channel_ops,
		[KLO_HEAP_BROADCAST] = &broadcast_ops,
		[KLO_HEAP_SUBSCRIPTION] = &subscription_ops,
#define CONTAINER(id, name, example, traits) [KLO_HEAP_##id] = &node_ops,
#include "heap/container_list.h"
#undef CONTAINER
	},
	.internals = {
		[INTERNAL_JOB] = &job_ops,
		[INTERNAL_NAME] = &name_ops,
		[INTERNAL_NAME_TABLE] = &name_table_ops,
		[INTERNAL_LETTERS] = &letters_ops,
		[INTERNAL_PARCEL] = &parcel_ops,
	},
	.closure_module = code_module,
	.trace_run = trace_run,
	.trace_task = trace_task,
	.awaits_undo = sync_task_awaits_undo,
	.prune = code_prune,
	.pruned = code_free_retired,
	.polled = polled,
	.recover = run_recover,
	.copied = copies_record,
	.start_helper = start_helper,
	.start_proxy = start_proxy,
	.start_attendant = start_attendant,
	.attend = code_attend,
};
