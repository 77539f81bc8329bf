// SPDX-License-Identifier: MIT
#include "heap/alloc.h"
#include "heap/error.h"
#include "value/change.h"
#include "value/container.h"

int place_of_cell(struct klo_task *task, struct klo_cell *cell, struct place *place)
{
	int err;

	*place = (struct place){ .slot = (u64 *)&cell->value, .owner = cell, .mode = PLACE_PLAIN };
	if (cell_is_plain(task, cell))
		return 0;
	place->mode = place_mode_under(cell);
	err = block_join(task, cell);
	if (likely(!err))
		cell_will_change(cell);
	return err;
}

void *change_copy(struct klo_task *task, const struct place *place)
{
	struct array *old = place_object(place);
	const struct klo_type *type = object_type(task, old);
	void *copy = type->form == TYPE_ARRAY ? array_part(task, type, old, 0, old->length) :
						object_copy(task, old);

	if (unlikely(!copy))
		return NULL;
	copies_note(task, object_size(task, copy));
	change_object(task, place, copy);
	return copy;
}

void change_object_moved(struct klo_task *task, const struct place *place, void *fresh)
{
	void *old = place_object(place);

	change_mark(place, fresh);
	gc_barrier(task, old);
	store_release(place->slot, (u64)fresh);
	heap_free(task, old);
}

void *place_unique(struct klo_task *task, const struct place *place)
{
	void *object;

	if (unlikely(change_reserve(task, place, 1)))
		return NULL;
	object = change_target(task, place);
	if (place_is_held(place) && likely(object))
		undo_push(task, UNDO_TOUCH, object, NULL, 0);
	return object;
}

static int step_down(struct place *place, void *owner, struct part part)
{
	place->slot = part.address;
	place->owner = owner;
	place->in_line = part_is_in_line(part) ? part.member->type : NULL;
	return 0;
}

int place_field(struct klo_task *task, struct place *place, u64 index)
{
	const struct klo_type *type = place->in_line ?: object_type(task, place_object(place));
	void *record;

	if (type->form == TYPE_FIXED && unlikely(index >= type->extent))
		return task_fail_index(task, (s64)index, type->extent);
	if (place->in_line)
		return step_down(place, place->owner, record_part(type, place->slot, index));
	record = place_unique(task, place);
	return likely(record) ? step_down(place, record, record_part(type, record, index)) :
				-ENOMEM;
}

/* Only a box has a slot of its own. Any other nullable is its value, or else 0. */
int place_unwrap(struct klo_task *task, struct place *place, u8 kind)
{
	if (unlikely(!place_object(place)))
		return task_fail_null(task);
	return kind_needs_box(kind) ? place_field(task, place, 0) : 0;
}

int place_element(struct klo_task *task, struct place *place, s64 index)
{
	struct array *array = place_object(place);
	const struct klo_type *type = object_type(task, array);

	if (unlikely((u64)index >= array->length))
		return task_fail_index(task, index, array->length);
	array = place_unique(task, place);
	return likely(array) ? step_down(place, array, array_part_at(type, array, index)) : -ENOMEM;
}

int place_entry(struct klo_task *task, struct place *place, u64 key)
{
	const int status = container_ops_of(task, place_object(place))->open(task, place, key);

	if (unlikely(status == CONTAINER_MISSING))
		return container_fail_missing(task, place_object(place), key);
	return status;
}

u64 place_load(const struct place *place, u8 kind)
{
	return packed_load(place->slot, kind_width(kind));
}

/* The caller keeps @value rooted. */
static int prepare_store(struct klo_task *task, const struct place *place, u8 kind, u64 value)
{
	return change_admit(task, place, kind, value) ?: change_reserve(task, place, 0);
}

int place_store_bytes(struct klo_task *task, const struct place *place, const void *bytes,
		      size_t size)
{
	const int err = change_reserve(task, place, words_touched(size));

	if (likely(!err))
		change_bytes(task, place, place->owner, place->slot, bytes, size);
	return err;
}

int place_store(struct klo_task *task, const struct place *place, u8 kind, u64 value)
{
	int err;

	if (kind == KLO_KIND_STRUCT && place->in_line)
		return place_store_bytes(task, place, (const void *)value, place->in_line->size);
	err = prepare_store(task, place, kind, value);
	if (unlikely(err))
		return err;
	value_retain(kind, value);
	change_slot(task, place, place->owner, place->slot, kind, value);
	return 0;
}

int place_move(struct klo_task *task, const struct place *place, u8 kind, u64 value)
{
	int err = 0;

	if (kind == KLO_KIND_STRUCT && place->in_line) {
		ROOT_GUARD(task, value);

		err = place_store(task, place, kind, value);
		object_release(task, (void *)value);
		return err;
	}
	if (place->mode != PLACE_PLAIN) {
		u64 object = kind_is_counted(kind) ? value : 0;
		ROOT_GUARD(task, object);

		err = prepare_store(task, place, kind, value);
	}
	if (unlikely(err))
		value_release(task, kind, value);
	else
		change_slot(task, place, place->owner, place->slot, kind, value);
	return err;
}
