// SPDX-License-Identifier: MIT
/*
 * A value that has a second share is never changed in place, so a share is a snapshot of all of it
 * but the cells and channels that it leads to. What remains is to read those at one moment: a lock
 * block holds every cell, and lasts just long enough to take a share of each one's value.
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
#include "sync/channel.h"
#include "value/walk.h"

/* How long one holder may keep a save waiting. */
#define PATIENCE_NS (4 * NS_PER_SECOND)
/* The first limit on a wait during which the save holds up others. It doubles with each try. */
#define FIRST_HELD_WAIT_NS (2 * NS_PER_MS)
#define LONGEST_HELD_WAIT_NS (256 * NS_PER_MS)
/* How long the tries may go on. */
#define TRYING_NS (30 * NS_PER_SECOND)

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

	/* A broadcast's messages are its subscribers', and those do not outlive their processes. */
	if (!type->reaches_mutable || type->kind == KLO_KIND_BROADCAST || type->form == TYPE_TASK)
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

static _Noreturn void fail_behind(struct snapshot *snapshot, const struct klo_cell *cell,
				  const char *what)
{
	struct klo_task *task = snapshot->attempt->task;
	const struct klo_task *holder = cell_likely_holder(task->heap, cell);
	char text[TASK_DESCRIPTION_SIZE];

	attempt_fail(snapshot->attempt, ERROR_TIMED_OUT,
		     "%s has held %s for %llu s: if it is stopped, continue it or kill it",
		     holder ? task_describe(task, holder, text) : "foreign code", what,
		     PATIENCE_NS / NS_PER_SECOND);
}

/* Outside the block, where waiting holds up nobody. */
static void lock_patiently(struct snapshot *snapshot, struct klo_cell *cell)
{
	struct klo_task *task = snapshot->attempt->task;
	const int err = cell_lock_until(task, cell, deadline_after(PATIENCE_NS));

	if (err == -ETIMEDOUT)
		fail_behind(snapshot, cell,
			    cell->flags & CELL_EMBEDDED ?
				    "the run's names" :
				    arena_printf(&snapshot->attempt->arena, "a %s",
						 object_type(task, cell)->name));
	attempt_check(snapshot->attempt, err);
}

static void drop_names(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->name_count; i++)
		object_release(snapshot->attempt->task, snapshot->names[i].share);
	free(snapshot->names);
	snapshot->names = NULL;
	snapshot->name_count = 0;
}

/* With the names locked, which this unlocks. */
static void read_names(struct snapshot *snapshot)
{
	struct klo_task *task = snapshot->attempt->task;

	drop_names(snapshot);
	attempt_check(snapshot->attempt, names_copy(task, &snapshot->names, &snapshot->name_count));
	cell_unlock(task, names_lock(task));
	for (size_t i = 0; i < snapshot->name_count; i++)
		if (snapshot->names[i].type->reaches_mutable)
			keep(snapshot, snapshot->names[i].type, snapshot->names[i].value);
}

struct reading {
	struct snapshot *snapshot;
	const struct klo_type *type;
};

static void read_slot(void *data, u64 slot)
{
	const struct reading *reading = data;

	vec_push(&reading->snapshot->attempt->arena, &reading->snapshot->slots, slot);
	keep(reading->snapshot, reading->type, slot);
}

/* Of a cell that the task holds, or of a channel. */
static void read_content(struct snapshot *snapshot, u32 number)
{
	struct klo_task *task = snapshot->attempt->task;
	const void *reference = snapshot->references.addresses.items[number];
	const struct klo_type *type = object_type(task, reference);
	struct reading reading = { snapshot, type_member(type, 0) };
	struct content content = { .first = snapshot->slots.count };

	if (type->form == TYPE_CELL)
		read_slot(&reading, ((const struct klo_cell *)reference)->value);
	else if (run_has_other_members(task))
		attempt_fail(snapshot->attempt, ERROR_IN_LOCK,
			     "the run has channels, and other members: end those first");
	else
		content.is_closed = channel_peek(reference, read_slot, &reading);
	content.count = snapshot->slots.count - content.first;
	snapshot->contents.items[number] = content;
}

/* Finds nearly all of the cells, holding one at a time and only those that can lead to others. */
static void survey(struct snapshot *snapshot)
{
	struct klo_task *task = snapshot->attempt->task;

	lock_patiently(snapshot, names_lock(task));
	read_names(snapshot);
	search(snapshot);
	for (u32 number = 0; number < snapshot->references.addresses.count; number++) {
		void *reference = (void *)snapshot->references.addresses.items[number];
		const struct klo_type *type = object_type(task, reference);

		if (type->form != TYPE_CELL || !type_member(type, 0)->reaches_mutable)
			continue;
		lock_patiently(snapshot, reference);
		read_content(snapshot, number);
		cell_unlock(task, reference);
		search(snapshot);
	}
}

/*
 * Inside the block. Returns NULL once it has read everything, or the cell at which it must give
 * way. What is held cannot change, so the moment is that of the last look at the names.
 */
static struct klo_cell *read_all(struct snapshot *snapshot, u64 longest_wait)
{
	struct attempt *attempt = snapshot->attempt;
	struct klo_task *task = attempt->task;
	u32 locked = 0, read = 0;

	snapshot->slots.count = 0;
	do {
		int err;

		for (; locked < snapshot->cells.count; locked++) {
			err = block_join_politely(task, snapshot->cells.items[locked],
						  longest_wait);
			if (err == -ETIMEDOUT) {
				/* Whoever holds it may go on to take the others, so it goes first. */
				swap(snapshot->cells.items[0], snapshot->cells.items[locked]);
				return snapshot->cells.items[0];
			}
			attempt_check(attempt, err ?: walk_poll(task, &snapshot->steps));
		}
		for (u32 known = snapshot->references.addresses.count; read < known; read++)
			read_content(snapshot, read);
		err = cell_lock_until(task, names_lock(task), deadline_after(longest_wait));
		if (err == -ETIMEDOUT)
			return names_lock(task);
		attempt_check(attempt, err);
		read_names(snapshot);
		search(snapshot);
	} while (read < snapshot->references.addresses.count);
	return NULL;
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
		struct klo_cell *obstacle;

		attempt_check(attempt, block_begin(task, NULL, 0));
		obstacle = read_all(snapshot, wait);
		block_commit(task);
		if (!obstacle)
			return;
		lock_patiently(snapshot, obstacle);
		cell_unlock(task, obstacle);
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
	block_unwind(task, 0);
	drop_names(snapshot);
	vec_for_each(object, &snapshot->shares)
		object_release(task, *object);
	root_frame_pop(task, &snapshot->roots);
}
