// SPDX-License-Identifier: MIT
/* The statistics of names. */
#include <stdlib.h>
#include <string.h>

#include "run/name_table.h"
#include "run/names.h"
#include "run/stats/snapshot.h"

#define NAMES_SHOWN 10000

/* A name is given up if the names change during this many attempts to read it. */
#define NAME_ATTEMPTS 64

union name_copy {
	struct name name;
	char room[sizeof(struct name) + NAME_LENGTH_MAX];
};

static bool copy_text(const struct snapshot *snapshot, const struct name *name,
		      union name_copy *copy)
{
	struct name head;

	return snapshot_peek(snapshot, name, &head, sizeof(head)) &&
	       head.length <= NAME_LENGTH_MAX &&
	       snapshot_peek(snapshot, name, copy->room,
			     offsetof(struct name, text) + head.length) &&
	       copy->name.length == head.length;
}

/* Every field may be garbage until the caller has seen that no name was replaced meanwhile. */
static bool copy_name(const struct snapshot *snapshot, u64 index, union name_copy *copy)
{
	/* Pairs with move_names(). */
	const struct name_table *table = load_acquire(&snapshot->run->shared->names);
	const struct name *name;
	struct name_table head;
	struct klo_type type;

	return snapshot_peek(snapshot, table, &head, sizeof(head)) && index < head.size &&
	       snapshot_peek(snapshot, &table->slots[index], &name, sizeof(void *)) &&
	       name_is_present(name) && copy_text(snapshot, name, copy) &&
	       snapshot_peek(snapshot, copy->name.type, &type, sizeof(type)) &&
	       heap_type(&snapshot->run->heap, type.id) == copy->name.type;
}

static bool read_name(const struct snapshot *snapshot, u64 index, union name_copy *copy)
{
	const u64 *changes = &snapshot->run->shared->name_changes;

	for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
		u64 before = load_acquire(changes); /* pairs with note_change() */
		bool found = copy_name(snapshot, index, copy);

		fence(ACQUIRE);
		if (load_relaxed(changes) == before)
			return found;
	}
	return false;
}

static struct klo_name_stats describe_name(struct snapshot *snapshot, const union name_copy *copy)
{
	const struct klo_type *type = copy->name.type;
	char *text = arena_alloc(&snapshot->arena, copy->name.length + 1);

	memcpy(text, copy->name.text, copy->name.length);
	text[copy->name.length] = '\0';
	return (struct klo_name_stats){
		.name = text,
		.length = copy->name.length,
		.type = snapshot_type_name(snapshot, type),
		.address = type->form == TYPE_CHANNEL || type->form == TYPE_CELL ?
				   copy->name.value :
				   0,
	};
}

static int by_name(const void *left, const void *right)
{
	const struct klo_name_stats *a = left, *b = right;

	return memcmp(a->name, b->name, min(a->length, b->length)) ?:
								     (int)a->length - (int)b->length;
}

/* The table's slots as they were at about one moment. */
static struct name **copy_slots(struct snapshot *snapshot, u64 *size)
{
	/* Pairs with move_names(). */
	const struct name_table *table = load_acquire(&snapshot->run->shared->names);
	struct name_table head;
	struct name **slots;

	if (!snapshot_peek(snapshot, table, &head, sizeof(head)) ||
	    load_acquire(&snapshot->run->shared->names) != table ||
	    head.size > snapshot->run->heap.range.size / sizeof(void *))
		return NULL;
	*size = head.size;
	slots = arena_alloc(&snapshot->arena, *size * sizeof(void *));
	return snapshot_peek(snapshot, table->slots, slots, *size * sizeof(void *)) ? slots : NULL;
}

void snapshot_names(struct snapshot *snapshot)
{
	struct klo_stats *stats = &snapshot->stats;
	VEC(struct klo_name_stats) names = { 0 };
	union name_copy copy;
	u64 size;
	struct name **slots = copy_slots(snapshot, &size);

	for (u64 i = 0; slots && i < size; i++) {
		if (!name_is_present(slots[i]))
			continue;
		stats->name_total++;
		if (names.count < NAMES_SHOWN && read_name(snapshot, i, &copy))
			vec_push(&snapshot->arena, &names, describe_name(snapshot, &copy));
	}
	if (names.count)
		qsort(names.items, names.count, sizeof(*names.items), by_name);
	stats->names = names.items;
	stats->name_count = names.count;
}
