// SPDX-License-Identifier: MIT
/* This layer's part of a task's slot: setting it up, its waits, its roots, and leaving it. */
#include <stdlib.h>

#include "heap/gc.h"
#include "heap/safepoint.h"
#include "sync/block.h"
#include "sync/claim.h"
#include "sync/log.h"
#include "sync/read.h"

static void show_wait(struct sync_task *self, enum task_wait wait, const void *channel,
		      u64 deadline)
{
	store_relaxed(&self->wait_is_timed, deadline != DEADLINE_NEVER);
	store_relaxed(&self->wait_channel, channel);
	store_relaxed(&self->wait, wait);
}

enum task_wait task_begin_wait(struct klo_task *task, enum task_wait wait, const void *channel,
			       u64 deadline)
{
	const enum task_wait outer = sync_of(task)->wait;

	if (!sync_of(task)->block_state && !sync_of(task)->mail.awaited)
		mail_forget(task);
	store_relaxed(&sync_of(task)->waits_begun, sync_of(task)->waits_begun + 1);
	show_wait(sync_of(task), wait, channel, deadline);
	task_start_fencing(task);
	task_tell_blocking(task, true);
	return outer;
}

void task_end_wait(struct klo_task *task, enum task_wait outer)
{
	task_tell_blocking(task, false);
	show_wait(sync_of(task), outer, NULL, DEADLINE_NEVER);
}

/* The slot's last user, or its recoverer, left no announcement, log entry or joined cell. */
void sync_task_init(struct klo_task *task, const struct sync_process *process)
{
	struct sync_task *self = sync_of(task);

	log_reset(self);
	block_set_open(task, false);
	self->holder = task->id.slot + 1;
	self->loads_pairs = cpu_loads_pairs();
	claim_reset(task);
	read_end(task);
	self->patience_ns = KLO_FOREVER;
	self->joined = self->first_joined;
	self->joined_capacity = BLOCK_FIRST_JOINED;
	for (size_t i = 0; i < CONTENDED_PER_TASK; i++) {
		contention_add(process->shared->contended, CONTENDED_PER_RUN, &self->contended[i]);
		self->contended[i] = (struct contention){ 0 };
	}
	self->waits = (struct wait_counts){ 0 };
	self->turn = (struct turn){ 0 };
	self->quick_waits = 0;
	self->only_looked = false;
	show_wait(self, WAIT_NONE, NULL, DEADLINE_NEVER);
	self->process = process;
	self->on_blocking = NULL;
	self->marks = NULL;
	self->mark_count = 0;
	self->mark_capacity = 0;
	self->changed = (struct changed_set){ 0 };
}

void sync_task_exit(struct klo_task *task)
{
	block_unwind(task, 0);
	mail_exit(task);
	free(sync_of(task)->marks);
}

static void visit_cell(struct visitor *visitor, const struct klo_cell *cell)
{
	if (cell && gc_pause_holds(visitor->task->heap) &&
	    !(load_relaxed(&cell->flags) & CELL_EMBEDDED))
		visit_object(visitor, cell);
}

void sync_task_trace(struct visitor *visitor, struct klo_task *owner)
{
	const struct sync_task *sync = sync_of(owner);

	/* A parked task may lock a cell that it has a share of. */
	visit_cell(visitor, load_relaxed(&sync->announced));
	visit_cell(visitor, sync->waiting_for);
	for (unsigned int i = 0; i < BLOCK_NAMED_CELLS; i++)
		visit_cell(visitor, sync->named[i]);
	for (size_t i = 0; i < sync->joined_count && gc_pause_holds(visitor->task->heap); i++)
		visit_cell(visitor, sync->joined[i]);
	if (sync->joined != sync->first_joined)
		visit_object(visitor, sync->joined);
	mail_trace(visitor, sync);
	log_trace(visitor, sync);
}
