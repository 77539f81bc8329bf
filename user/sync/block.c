// SPDX-License-Identifier: MIT
/*
 * All of lock blocks that is not in line.
 *
 * Besides its named cells a block holds joined ones, which have no announcement of their own. Each
 * is listed before it is locked and until it is unlocked, so that recovery finds it. It is
 * announced only while its holder field is not set.
 */
#include <stdlib.h>
#include <string.h>

#include "heap/alloc.h"
#include "heap/share.h"
#include "sync/block.h"
#include "sync/log.h"
#include "sync/read.h"
#include "sync/wait.h"

/* So many cells are sorted on the stack. */
#define FEW_CELLS 16

int block_refuse(struct klo_task *task, const char *action)
{
	return task_fail(task, ERROR_IN_LOCK, "cannot %s inside a lock block", action);
}

static void give_named(struct klo_task *task, unsigned int index)
{
	struct klo_cell **announcement = &sync_of(task)->named[index];
	struct klo_cell *cell = load_relaxed(announcement);

	if (block_give(cell))
		cell_unlock_slow(task, cell);
	klo__cell_withdraw(announcement);
}

static int wait_for_named(struct klo_task *task, unsigned int index, u64 deadline)
{
	struct sync_task *self = sync_of(task);
	const int err = cell_acquire(task, &self->named[index], deadline, 0);

	if (!err)
		store_relaxed(&load_relaxed(&self->named[index])->holder, self->holder);
	else if (index)
		give_named(task, 0);
	return err;
}

int block_take_slow(struct klo_task *task, unsigned int index)
{
	return wait_for_named(task, index, DEADLINE_NEVER);
}

static int take_named(struct klo_task *task, unsigned int index, struct klo_cell *cell,
		      u64 deadline)
{
	return block_try_named(task, index, cell) ? 0 : wait_for_named(task, index, deadline);
}

/* The cell that could not be taken is the last that is announced. */
int block_finish_begin(struct klo_task *task, struct klo_cell *high, u64 deadline)
{
	const struct sync_task *self = sync_of(task);
	const unsigned int index = self->named[1] ? 1 : 0;
	int err = wait_for_named(task, index, deadline);

	if (!err && self->named[index] != high)
		err = take_named(task, 1, high, deadline);
	if (!err)
		block_set_open(task, true);
	return err;
}

int block_begin_embedded(struct klo_task *task, struct klo_cell *cell, u64 deadline)
{
	if (!klo__cell_try(&sync_of(task)->named[0], cell))
		return block_finish_begin(task, cell, deadline);
	store_relaxed(&cell->holder, sync_of(task)->holder);
	block_set_open(task, true);
	return 0;
}

void block_wake(struct klo_task *task)
{
	for (unsigned int i = 0; i < BLOCK_NAMED_CELLS; i++) {
		struct klo_cell *cell = load_relaxed(&sync_of(task)->named[i]);

		if (cell)
			cell_unlock_slow(task, cell);
	}
}

static void switch_joined(struct klo_task *task, struct klo_cell **cells, size_t capacity)
{
	struct sync_task *self = sync_of(task);
	struct klo_cell **old = self->joined;

	barrier();
	self->joined = cells;
	barrier();
	self->joined_capacity = capacity;
	if (old != self->first_joined)
		heap_free(task, old);
}

static int reserve_joined(struct klo_task *task)
{
	const struct sync_task *self = sync_of(task);
	const size_t bytes = self->joined_count * sizeof(struct klo_cell *);
	struct klo_cell **cells;

	if (self->joined_count < self->joined_capacity)
		return 0;
	cells = heap_alloc_vital(task, 2 * bytes,
				 HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_BYTES, 1));
	if (!cells)
		return task_errno(task);
	memcpy(cells, self->joined, bytes);
	switch_joined(task, cells, 2 * self->joined_count);
	return 0;
}

static void unlist_newest(struct klo_task *task)
{
	struct sync_task *self = sync_of(task);

	barrier();
	self->joined_count--;
	barrier();
	object_release(task, self->joined[self->joined_count]);
}

static int join(struct klo_task *task, struct klo_cell *cell, u64 deadline, unsigned int flags)
{
	struct sync_task *self = sync_of(task);
	const u16 holder = load_relaxed(&cell->holder);
	int err;

	if (holder == self->holder)
		return 0;
	if (holder == (self->holder | CELL_LENT))
		return task_fail(task, ERROR_IN_LOCK,
				 "cannot use a variable while it is lent as `inout`");
	self->block_state |= BLOCK_SLOW;
	err = reserve_joined(task);
	if (err)
		return err;
	object_retain(cell);
	self->joined[self->joined_count] = cell;
	barrier();
	self->joined_count++;
	barrier();
	if (!block_try(&self->announced, cell))
		err = cell_acquire(task, &self->announced, deadline, flags);
	if (err) {
		unlist_newest(task);
		return err;
	}
	store_relaxed(&cell->holder, self->holder);
	cell_answer_probe(cell);
	klo__cell_withdraw(&self->announced);
	return 0;
}

int block_join_slow(struct klo_task *task, struct klo_cell *cell)
{
	return join(task, cell, DEADLINE_NEVER, LOCK_OUT_OF_ORDER);
}

int block_join_politely(struct klo_task *task, struct klo_cell *cell, u64 timeout_ns)
{
	return join(task, cell, monotonic_ns() + timeout_ns, LOCK_OUT_OF_ORDER | LOCK_GIVES_WAY);
}

void block_give_joined(struct klo_task *task, size_t kept)
{
	struct sync_task *self = sync_of(task);

	while (self->joined_count > kept) {
		struct klo_cell *cell = self->joined[self->joined_count - 1];

		/* A recoverer that finds no holder must find the announcement. */
		store_relaxed(&self->announced, cell);
		store_release(&cell->holder, 0); /* pairs with seems_abandoned() */
		cell_unlock(task, cell);
		unlist_newest(task);
	}
	if (!kept)
		switch_joined(task, self->first_joined, BLOCK_FIRST_JOINED);
}

static int push_mark(struct klo_task *task, struct klo_cell *lent)
{
	struct sync_task *self = sync_of(task);

	if (self->mark_count == self->mark_capacity) {
		const size_t capacity = 2 * self->mark_capacity + 8;
		struct block_mark *marks = reallocarray(self->marks, capacity, sizeof(*marks));

		if (!marks)
			return task_fail_private_memory(task);
		self->marks = marks;
		self->mark_capacity = capacity;
	}
	self->marks[self->mark_count++] =
		(struct block_mark){ log_length(self), self->mail.count, lent, false };
	self->block_state++;
	return 0;
}

int block_begin_savepoint(struct klo_task *task)
{
	return push_mark(task, NULL);
}

/* Ends inner blocks and loans until @depth levels are left, and undoes nothing. */
static void pop_marks(struct sync_task *self, u32 depth)
{
	while (self->mark_count && self->mark_count >= depth) {
		const struct block_mark *mark = &self->marks[--self->mark_count];

		if (mark->lent)
			store_relaxed(&mark->lent->holder, self->holder);
		self->block_state--;
	}
}

int block_lend(struct klo_task *task, struct klo_cell *cell)
{
	int err;

	if (!block_depth(task))
		return 0;
	err = block_join(task, cell) ?: push_mark(task, cell);
	if (!err)
		store_relaxed(&cell->holder, sync_of(task)->holder | CELL_LENT);
	return err;
}

void block_end_loan(struct klo_task *task)
{
	pop_marks(sync_of(task), sync_of(task)->mark_count);
}

void block_spare_loans(struct klo_task *task)
{
	struct sync_task *self = sync_of(task);

	for (size_t i = self->mark_count; i-- && !self->marks[self->mark_count - 1].spares_loans;)
		self->marks[self->mark_count - 1].spares_loans = self->marks[i].lent;
}

/* The outermost block, whose log is empty. */
static void unlock_all(struct klo_task *task)
{
	block_give_joined(task, 0);
	if (load_relaxed(&sync_of(task)->named[0]))
		block_close(task);
	else
		block_set_open(task, false);
}

/* A commit is about to release the pointers that the log's @length entries have displaced. */
static void block_settle_readers(struct klo_task *task, size_t length)
{
	const struct sync_task *self = sync_of(task);

	while (length && entry_form(&self->undo_base[length - 1]) != UNDO_POINTER)
		length--;
	if (!length)
		return;
	for (size_t i = 0; i < BLOCK_NAMED_CELLS + self->joined_count; i++) {
		struct klo_cell *cell = i < BLOCK_NAMED_CELLS ? self->named[i] :
								self->joined[i - BLOCK_NAMED_CELLS];

		if (cell && kind_is_counted(cell->kind) && object_count(cell) <= 0)
			cell_settle_if_changed(task, cell);
	}
}

void block_commit_slow(struct klo_task *task)
{
	struct sync_task *self = sync_of(task);
	const size_t length = log_length(self);

	if (self->mark_count) {
		pop_marks(self, self->mark_count);
		return;
	}
	block_settle_readers(task, length);
	if (self->mail.commits) {
		mail_begin_ending(&self->mail);
		undo_commit(task);
		mail_deliver(task);
		unlock_all(task);
		mail_end(task);
	} else {
		undo_commit(task);
		unlock_all(task);
	}
	log_release(task, length);
	log_shrink(task);
}

int block_await_room(struct klo_task *task, u64 deadline)
{
	if (sync_of(task)->block_state || !block_wants_room(task))
		return 0;
	return mail_await_room(task, deadline) == -ETIMEDOUT ? -ETIMEDOUT : 0;
}

static void roll_back(struct klo_task *task, const struct block_mark *mark)
{
	if (sync_of(task)->mail.commits)
		mail_undo(task, mark->letters);
	log_roll_back(task, mark->log_length, mark->spares_loans);
}

/* One rollback, of the outermost block that ends, does for all the blocks inside it. */
void block_unwind(struct klo_task *task, u32 depth)
{
	struct sync_task *self = sync_of(task);

	cell_leave(task, load_relaxed(&self->announced));
	if (!depth && block_depth(task)) {
		pop_marks(self, 1);
		roll_back(task, &(struct block_mark){ 0 });
		block_commit_slow(task);
		return;
	}
	for (u32 level = depth; level < block_depth(task); level++) {
		const struct block_mark mark = self->marks[level - 1];

		if (mark.lent)
			continue;
		pop_marks(self, level);
		roll_back(task, &mark);
	}
	pop_marks(self, depth);
}

/* @cells are in order, with no repeats. */
static int begin_sorted(struct klo_task *task, struct klo_cell *const *cells, size_t count,
			u64 deadline)
{
	const u32 depth = block_depth(task);
	size_t taken = 0;
	int err = depth ? push_mark(task, NULL) : 0;

	for (; !depth && !err && taken < count && taken < BLOCK_NAMED_CELLS; taken++)
		err = take_named(task, taken, cells[taken], deadline);
	if (err)
		return err;
	if (!depth && count)
		block_set_open(task, true);
	else if (!depth)
		block_begin_empty(task);
	for (; !err && taken < count; taken++)
		err = join(task, cells[taken], deadline, depth ? LOCK_OUT_OF_ORDER : 0);
	if (err)
		block_unwind(task, depth);
	return err;
}

static int compare_addresses(const void *a, const void *b)
{
	const uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;

	return (left > right) - (left < right);
}

/* Returns how many different cells there are. */
static size_t sort_cells(struct klo_cell **sorted, struct klo_cell *const *cells, size_t count)
{
	size_t different = 0;

	if (count > FEW_CELLS) {
		memcpy(sorted, cells, count * sizeof(struct klo_cell *));
		qsort(sorted, count, sizeof(struct klo_cell *), compare_addresses);
	} else {
		for (size_t i = 0, at; i < count; i++) {
			for (at = i; at && sorted[at - 1] > cells[i]; at--)
				sorted[at] = sorted[at - 1];
			sorted[at] = cells[i];
		}
	}
	for (size_t i = 0; i < count; i++)
		if (!different || sorted[i] != sorted[different - 1])
			sorted[different++] = sorted[i];
	return different;
}

int block_begin_until(struct klo_task *task, struct klo_cell *const *cells, size_t count,
		      u64 deadline)
{
	struct klo_cell *few[FEW_CELLS];
	struct klo_cell **sorted =
		count > FEW_CELLS ? calloc(count, sizeof(struct klo_cell *)) : few;
	int err;

	if (!sorted)
		return task_fail_private_memory(task);
	err = begin_sorted(task, sorted, sort_cells(sorted, cells, count), deadline);
	if (sorted != few)
		free(sorted);
	return err;
}

int block_begin(struct klo_task *task, struct klo_cell *const *cells, size_t count)
{
	if (!count && !sync_of(task)->block_state) {
		block_begin_empty(task);
		return 0;
	}
	if (count == 1 || count == 2)
		return block_begin_two(task, cells[0], cells[count - 1]);
	return block_begin_until(task, cells, count, DEADLINE_NEVER);
}
