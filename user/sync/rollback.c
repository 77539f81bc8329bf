// SPDX-License-Identifier: MIT
/*
 * Rolling back a block whose task is alive.
 *
 * A read in a block only takes a share, also of an object that the block has changed in place. To
 * undo those changes where they were made would change the value under whoever kept it. So if such
 * an object has a second share, the rollback leaves every object as it is. It makes copies that hold
 * the old contents, and assigns those to the cells. That is one more logged change, and the block's
 * entries stay, so a kill at any point is undone as ever.
 *
 * Invariant: the log names each object that the block has changed in place, and every object on the
 * way there from its cell. All else in a cell's old value can be shared as it is.
 *
 * A dead task keeps nothing, so recovery always undoes in place.
 */
#include <stdlib.h>
#include <string.h>

#include "heap/alloc.h"
#include "heap/copies.h"
#include "heap/transfer.h"
#include "sync/block.h"
#include "sync/log.h"

/* An entry of the log. They are sorted by object, and the newest of each object comes first. */
struct change {
	void *object;
	size_t at;
	/* Only in an object's first change: */
	void *copy;
	struct change *next_unfinished;
};

struct rollback {
	struct visitor visitor;
	struct change *changes;
	size_t count;
	struct change *unfinished; /* copies whose members are still the originals, with no share */
};

/* Cells, and the runtime's own objects, are references: an undo is meant to show through them. */
static bool is_value(const struct klo_task *task, const void *object)
{
	const struct klo_type *type = object ? object_type(task, object) : NULL;

	return type &&
	       (type->layout == LAYOUT_RECORD || type->layout == LAYOUT_ARRAY ||
		type_is_solid(type) || type->kind == KLO_KIND_STRING || type_container(type));
}

static bool any_is_kept(const struct klo_task *task, size_t length)
{
	const struct sync_task *self = sync_of(task);

	for (const struct undo_entry *entry = self->undo_base + length; entry < self->undo_top;
	     entry++)
		if (is_value(task, entry_object(entry)) &&
		    abs(object_count(entry_object(entry))) > 1)
			return true;
	return false;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	if (a->object != b->object)
		return a->object < b->object ? -1 : 1;
	return (a->at < b->at) - (a->at > b->at);
}

static struct change *first_change(const struct rollback *rollback, const void *object)
{
	size_t low = 0, high = rollback->count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (rollback->changes[middle].object < object)
			low = middle + 1;
		else
			high = middle;
	}
	return low < rollback->count && rollback->changes[low].object == object ?
		       &rollback->changes[low] :
		       NULL;
}

/* Gives each word of @copy that the log covers in @object its oldest contents. */
static void rewind_copy(const struct rollback *rollback, const void *object, void *copy)
{
	const struct undo_entry *log = sync_of(rollback->visitor.task)->undo_base;
	const struct change *end = rollback->changes + rollback->count;

	for (const struct change *change = first_change(rollback, object);
	     change && change < end && change->object == object; change++) {
		const struct undo_entry *entry = &log[change->at];

		if (entry->slot)
			((u64 *)copy)[entry->slot - (const u64 *)object] = entry->old;
	}
}

/* Returns a share of what @object was before the block. */
static void *old_value_of(struct rollback *rollback, void *object)
{
	struct klo_task *task = rollback->visitor.task;
	struct change *change = first_change(rollback, object);
	size_t bytes;

	if (!change || !is_value(task, object)) {
		object_retain(object);
		return object;
	}
	if (change->copy) {
		object_retain(change->copy);
		return change->copy;
	}
	bytes = heap_usable_size(task, object);
	change->copy = object_new_like(task, object, bytes);
	memcpy(change->copy, object, bytes);
	copies_note(task, bytes);
	rewind_copy(rollback, object, change->copy);
	change->next_unfinished = rollback->unfinished;
	rollback->unfinished = change;
	return change->copy;
}

static void replace_member(struct visitor *visitor, void *member)
{
	struct rollback *rollback = container_of(visitor, struct rollback, visitor);

	/* Pairs with the marker's load. */
	store_release(visitor->slot, (u64)old_value_of(rollback, member));
}

/* The log has room. */
static void assign_old_value(struct rollback *rollback, struct klo_cell *cell)
{
	struct klo_task *task = rollback->visitor.task;
	struct klo_cell old = { .value = cell->value };
	void *value;

	rewind_copy(rollback, cell, &old);
	if (!kind_is_counted(cell->kind)) {
		if (old.value != cell->value) {
			undo_word(task, cell, &cell->value);
			cell->value = old.value;
		}
		return;
	}
	if (old.value == cell->value && !first_change(rollback, (void *)old.value))
		return;
	value = old_value_of(rollback, (void *)old.value);
	while (rollback->unfinished) {
		void *copy = rollback->unfinished->copy;

		rollback->unfinished = rollback->unfinished->next_unfinished;
		object_trace(&rollback->visitor, copy);
	}
	if (value && object_count(cell) < 0)
		object_transfer_anyway(task, value);
	undo_replace(task, cell, (u64 *)&cell->value, (u64)value);
}

static void list_changes(struct rollback *rollback, size_t length)
{
	struct klo_task *task = rollback->visitor.task;
	const struct sync_task *self = sync_of(task);

	rollback->count = log_length(self) - length;
	rollback->changes = heap_alloc(task, rollback->count * sizeof(struct change),
				       HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_BYTES, 1));
	for (size_t i = 0; i < rollback->count; i++)
		rollback->changes[i] =
			(struct change){ .object = entry_object(&self->undo_base[length + i]),
					 .at = length + i };
	qsort(rollback->changes, rollback->count, sizeof(struct change), compare_changes);
}

static void assign_old_values(struct klo_task *task, size_t length)
{
	struct rollback rollback = { .visitor = { .visit = replace_member, .task = task } };
	struct sync_task *self = sync_of(task);
	const size_t cells = BLOCK_NAMED_CELLS + self->joined_count;

	heap_set_overdraft(task, true);
	log_extend(task, cells);
	list_changes(&rollback, length);
	for (size_t i = 0; i < cells; i++) {
		struct klo_cell *cell = i < BLOCK_NAMED_CELLS ? self->named[i] :
								self->joined[i - BLOCK_NAMED_CELLS];

		if (cell && !(load_relaxed(&cell->holder) & CELL_LENT))
			assign_old_value(&rollback, cell);
	}
	heap_free(task, rollback.changes);
	heap_set_overdraft(task, false);
}

void log_roll_back(struct klo_task *task, size_t length, bool spares_loans)
{
	if (log_length(sync_of(task)) == length)
		return;
	if (spares_loans || any_is_kept(task, length))
		assign_old_values(task, length);
	else
		log_undo(task, length);
}
