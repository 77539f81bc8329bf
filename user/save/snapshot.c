// SPDX-License-Identifier: MIT
/*
 * A value that has a second share is never changed in place, so a share is a snapshot of all of it
 * but the cells and channels that it leads to. What remains is to read those at one moment: a lock
 * block holds the names and every cell, and the channels are frozen, just long enough to take a
 * share of each value and message.
 *
 * Cells are found by searching values, which takes long. So a first search is made with nothing
 * held, and the one inside the block skips every object that the first has seen.
 */
#include <stdlib.h>

#include "heap/share.h"
#include "run/run.h"
#include "save/format.h"
#include "save/snapshot.h"
#include "sync/block.h"
#include "sync/broadcast.h"
#include "value/walk.h"

/* How long one holder may keep a save waiting. */
#define PATIENCE_NS (4 * NS_PER_SECOND)
/* The first limit on a wait during which the save holds up others. It doubles with each try. */
#define FIRST_HELD_WAIT_NS (2 * NS_PER_MS)
#define LONGEST_HELD_WAIT_NS (256 * NS_PER_MS)
/* How long the tries may go on. */
#define TRYING_NS (30 * NS_PER_SECOND)
/* Of reading changed channels again, in one try. */
#define MOST_ROUNDS 8

static void publish_shares(struct klo_task *task, struct root_frame *frame)
{
	struct snapshot *snapshot = container_of(frame, struct snapshot, roots);

	vec_for_each(object, &snapshot->shares)
		roots_add(task, *object);
	for (size_t i = 0; i < snapshot->name_count; i++)
		roots_add(task, snapshot->names[i].share);
}

static void take_share(struct snapshot *snapshot, void *object)
{
	vec_push(&snapshot->attempt->arena, &snapshot->shares, object);
	object_retain(object);
}

/* @object is part of a value of which the snapshot holds a share. */
static void note_object(struct visitor *visitor, void *object)
{
	struct snapshot *snapshot = container_of(visitor, struct snapshot, visitor);
	const struct klo_type *type = object_type(visitor->task, object);
	struct arena *arena = &snapshot->attempt->arena;

	if (!type->reaches_mutable || kind_table[type->kind].flags & KIND_LOCAL)
		return;
	if (!type_is_reference(type)) {
		if (numbering_is_new(arena, &snapshot->searched, object))
			vec_push(arena, &snapshot->unsearched, object);
	} else if (numbering_is_new(arena, &snapshot->references, object)) {
		vec_push(arena, &snapshot->contents, (struct content){ 0 });
		if (type->form == TYPE_CELL)
			vec_push(arena, &snapshot->cells, object);
	}
}

/* Keeps the value as it is, for snapshot_release() to let go. It does not poll. */
static void keep(struct snapshot *snapshot, const struct klo_type *type, u64 slot)
{
	if (!kind_is_counted(type->kind) || !slot)
		return;
	take_share(snapshot, (void *)slot);
	if (type->reaches_mutable)
		note_object(&snapshot->visitor, (void *)slot);
}

static void search(struct snapshot *snapshot)
{
	struct attempt *attempt = snapshot->attempt;

	while (snapshot->unsearched.count) {
		attempt_check(attempt, walk_poll(attempt->task, &snapshot->steps));
		object_trace(&snapshot->visitor, vec_pop(&snapshot->unsearched));
	}
}

static _Noreturn void fail_behind(struct snapshot *snapshot, const struct klo_task *holder,
				  const char *what)
{
	char text[TASK_DESCRIPTION_SIZE];

	attempt_fail(snapshot->attempt, ERROR_TIMED_OUT,
		     "%s has held %s for %llu s: if it is stopped, continue it or kill it",
		     holder ? task_describe(snapshot->attempt->task, holder, text) : "foreign code",
		     what, PATIENCE_NS / NS_PER_SECOND);
}

static const char *describe(struct snapshot *snapshot, const void *reference)
{
	return arena_printf(&snapshot->attempt->arena, "a %s",
			    object_type(snapshot->attempt->task, reference)->name);
}

static void drop_names(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->name_count; i++)
		object_release(snapshot->attempt->task, snapshot->names[i].share);
	free(snapshot->names);
	snapshot->names = NULL;
	snapshot->name_count = 0;
}

/* Opens the block. */
static void read_names(struct snapshot *snapshot)
{
	struct klo_task *task = snapshot->attempt->task;
	int err;

	drop_names(snapshot);
	err = block_begin_embedded(task, names_lock(task), deadline_after(PATIENCE_NS));
	if (err == -ETIMEDOUT)
		fail_behind(snapshot, cell_likely_holder(task->heap, names_lock(task)),
			    "the run's names");
	attempt_check(snapshot->attempt,
		      err ?: names_copy(task, &snapshot->names, &snapshot->name_count));
	for (size_t i = 0; i < snapshot->name_count; i++)
		if (snapshot->names[i].type->reaches_mutable)
			keep(snapshot, snapshot->names[i].type, snapshot->names[i].value);
}

struct reading {
	struct snapshot *snapshot;
	const struct klo_type *type;
	bool gets_copies;
};

static void read_slot(void *data, u64 slot)
{
	const struct reading *reading = data;

	vec_push(&reading->snapshot->attempt->arena, &reading->snapshot->slots, slot);
	if (!reading->gets_copies)
		keep(reading->snapshot, reading->type, slot);
}

static void *reference_of(const struct snapshot *snapshot, u32 number)
{
	return (void *)snapshot->references.addresses.items[number];
}

/*
 * Of a cell that the task holds, or of a channel, which this freezes. Returns false if that is not
 * done by the deadline. Of a broadcast it reads the history: other messages are for subscribers, and no
 * file has those.
 */
static bool read_content(struct snapshot *snapshot, u32 number, u64 deadline)
{
	struct klo_task *task = snapshot->attempt->task;
	void *reference = reference_of(snapshot, number);
	const struct klo_type *type = object_type(task, reference);
	struct reading reading = { snapshot, type_member(type, 0),
				   type->kind == KLO_KIND_CHANNEL && channel_copies(reference) };
	struct content content = { snapshot->slots.count,
				   .view = { read_slot, &reading, &snapshot->attempt->arena } };
	int err = 0;

	snapshot->read = max(snapshot->read, number + 1);
	if (type->form == TYPE_CELL)
		read_slot(&reading, ((const struct klo_cell *)reference)->value);
	else if (type->kind == KLO_KIND_BROADCAST)
		err = broadcast_freeze(task, reference, &content.view, deadline);
	else
		err = channel_freeze(task, reference, &content.view, deadline);
	content.count = snapshot->slots.count - content.first;
	snapshot->contents.items[number] = content;
	attempt_check(snapshot->attempt, err && err != -ETIMEDOUT);
	return !err;
}

/* Holds one cell or channel alone, so that its wait holds up nobody. */
static void read_patiently(struct snapshot *snapshot, u32 number)
{
	struct klo_task *task = snapshot->attempt->task;
	void *reference = reference_of(snapshot, number);
	const u8 kind = object_type(task, reference)->kind;
	const u64 deadline = deadline_after(PATIENCE_NS);
	const int err = kind == KLO_KIND_CELL ? cell_lock_until(task, reference, deadline) : 0;

	if (err == -ETIMEDOUT)
		fail_behind(snapshot, cell_likely_holder(task->heap, reference),
			    describe(snapshot, reference));
	attempt_check(snapshot->attempt, err);
	if (!read_content(snapshot, number, deadline))
		fail_behind(
			snapshot,
			heap_task(task->heap, snapshot->contents.items[number].view.blocker.slot),
			describe(snapshot, reference));
	if (kind == KLO_KIND_CELL)
		cell_unlock(task, reference);
	else if (kind == KLO_KIND_CHANNEL)
		channel_thaw(task, reference);
}

/* Finds nearly all of the references, reading only those that can lead to others. */
static void survey(struct snapshot *snapshot)
{
	struct klo_task *task = snapshot->attempt->task;

	read_names(snapshot);
	block_commit(task);
	search(snapshot);
	for (u32 number = 0; number < snapshot->references.addresses.count; number++) {
		const struct klo_type *type = object_type(task, reference_of(snapshot, number));

		if (type_member(type, 0)->reaches_mutable)
			read_patiently(snapshot, number);
		attempt_check(snapshot->attempt, walk_poll(task, &snapshot->steps));
		search(snapshot);
	}
}

static bool is_unchanged(const struct snapshot *snapshot, u32 number)
{
	const struct channel_view *view = &snapshot->contents.items[number].view;
	const void *reference = reference_of(snapshot, number);
	const u8 kind = object_type(snapshot->attempt->task, reference)->kind;

	if (kind == KLO_KIND_BROADCAST)
		return broadcast_is_unchanged(snapshot->attempt->task, reference, view);
	return kind == KLO_KIND_CELL ||
	       channel_is_unchanged(snapshot->attempt->task, reference, view);
}

/* Returns NOT_NUMBERED once it has read all that it knows of, or else where it must give way. */
static u32 read_rest(struct snapshot *snapshot, u32 *locked, u64 longest_wait)
{
	struct klo_task *task = snapshot->attempt->task;
	struct klo_cell **cells;

	for (search(snapshot); snapshot->read < snapshot->references.addresses.count;
	     search(snapshot)) {
		for (cells = snapshot->cells.items; *locked < snapshot->cells.count; ++*locked) {
			const int err = block_join_politely(task, cells[*locked], longest_wait);

			if (err == -ETIMEDOUT) {
				/* Whoever holds it may go on to take the others, so it goes first. */
				swap(cells[0], cells[*locked]);
				return numbering_find(&snapshot->references, cells[0]);
			}
			attempt_check(snapshot->attempt, err ?: walk_poll(task, &snapshot->steps));
		}
		for (u32 known = snapshot->references.addresses.count; snapshot->read < known;)
			if (!read_content(snapshot, snapshot->read, deadline_after(longest_wait)))
				return snapshot->read - 1;
	}
	return NOT_NUMBERED;
}

/*
 * Returns NOT_NUMBERED once it has read everything, or else the reference at which it must give way.
 * The moment is the start of a round in which nothing turns out to have changed since its reading.
 * Only calls and blocks that had begun can change a frozen channel, so few rounds are needed.
 */
static u32 read_all(struct snapshot *snapshot, u64 longest_wait)
{
	u32 locked = 0, changed = NOT_NUMBERED;

	snapshot->slots.count = 0;
	snapshot->read = 0;
	read_names(snapshot);
	for (int round = 0; round < MOST_ROUNDS; round++) {
		const u32 obstacle = read_rest(snapshot, &locked, longest_wait);

		if (obstacle != NOT_NUMBERED)
			return obstacle;
		changed = NOT_NUMBERED;
		for (u32 number = 0; number < snapshot->read; number++) {
			if (is_unchanged(snapshot, number))
				continue;
			changed = number;
			if (!read_content(snapshot, number, deadline_after(longest_wait)))
				return number;
		}
		if (changed == NOT_NUMBERED)
			break;
	}
	return changed;
}

/* The block has stored nothing, so undoing it only unlocks. */
static void let_go(struct snapshot *snapshot)
{
	struct klo_task *task = snapshot->attempt->task;

	for (; snapshot->read; snapshot->read--) {
		void *reference = reference_of(snapshot, snapshot->read - 1);

		if (object_type(task, reference)->kind == KLO_KIND_CHANNEL)
			channel_thaw(task, reference);
	}
	block_unwind(task, 0);
}

static int compare_addresses(const void *a, const void *b)
{
	const uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;

	return (left > right) - (left < right);
}

void snapshot_take(struct snapshot *snapshot, struct attempt *attempt)
{
	struct klo_task *task = attempt->task;
	u64 deadline;

	snapshot->attempt = attempt;
	snapshot->visitor = (struct visitor){ .visit = note_object, .task = task };
	root_frame_push(task, &snapshot->roots, publish_shares);
	survey(snapshot);
	/* This is the order in which a lock block takes the cells that it names. */
	if (snapshot->cells.count)
		qsort(snapshot->cells.items, snapshot->cells.count, sizeof(struct klo_cell *),
		      compare_addresses);
	deadline = deadline_after(TRYING_NS);
	for (u64 wait = FIRST_HELD_WAIT_NS;; wait = min(2 * wait, LONGEST_HELD_WAIT_NS)) {
		const u32 obstacle = read_all(snapshot, wait);

		let_go(snapshot);
		if (obstacle == NOT_NUMBERED)
			return;
		read_patiently(snapshot, obstacle);
		if (monotonic_ns() > deadline)
			attempt_fail(attempt, ERROR_TIMED_OUT,
				     "in %llu s of tries, some lock block was always in the way",
				     TRYING_NS / NS_PER_SECOND);
	}
}

void snapshot_release(struct snapshot *snapshot)
{
	struct klo_task *task = snapshot->visitor.task;

	if (!task)
		return;
	let_go(snapshot);
	drop_names(snapshot);
	vec_for_each(object, &snapshot->shares)
		object_release(task, *object);
	root_frame_pop(task, &snapshot->roots);
}
