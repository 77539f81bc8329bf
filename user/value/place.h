/* SPDX-License-Identifier: MIT */
/*
 * Places: where a change to a value lands. A place starts at a local or a cell and steps down
 * through fields, elements and entries, making each object on the way unique.
 *
 * A place holds no share. It is good until the value that it started at is used by other means.
 * A call that fails leaves the value as it was.
 */
#ifndef KLO_VALUE_PLACE_H
#define KLO_VALUE_PLACE_H

#include "heap/object.h"
#include "heap/task.h"

enum place_mode {
	PLACE_PLAIN,
	PLACE_SHARED,	   /* not logged, but the value stays marked as transferred */
	PLACE_HELD,	   /* reached through a held private cell: stores are logged */
	PLACE_HELD_SHARED, /* logged, and what is stored is transferred first */
};

struct place {
	u64 *slot; /* in an array or a solid value it is only as wide, and as aligned, as its type */
	void *owner; /* the object that @slot is in; a PLAIN place does not need it */
	u8 mode;
	/* Of a solid value whose bytes are at @slot; else NULL. Built-ins are given no such place. */
	const struct klo_type *in_line;
};

/* A local, or what an inout parameter refers to. */
static inline struct place place_of_local(u64 *slot)
{
	return (struct place){ .slot = slot, .mode = PLACE_PLAIN };
}

static inline enum place_mode place_mode_under(const struct klo_cell *held)
{
	return object_count(held) > 0 ? PLACE_HELD : PLACE_HELD_SHARED;
}

/* A slot in @owner, under a @cell that the open block holds. With no cell, a plain slot. */
static inline struct place place_under(const struct klo_cell *cell, void *owner, u64 *slot)
{
	return (struct place){ slot, owner, cell ? place_mode_under(cell) : PLACE_PLAIN };
}

/*
 * An inout argument is the address of its slot. Where a callee must log its changes, it is instead
 * the address of one of these, plus LOGGED_INOUT_TAG. Only a counted type needs that: the caller
 * logs any other's word before the call.
 */
struct logged_inout {
	u64 *slot;
	void *owner;
	struct klo_cell *cell;
};

/* A high bit, since a solid value of bytes may lie at any address. */
#define LOGGED_INOUT_TAG BIT(62)

static inline struct logged_inout inout_argument(u64 argument)
{
	if (argument & LOGGED_INOUT_TAG)
		return *(const struct logged_inout *)(argument - LOGGED_INOUT_TAG);
	return (struct logged_inout){ .slot = (u64 *)argument };
}

/* PLAIN for a private cell outside a block. Otherwise a block must be open, and the cell joins it. */
int place_of_cell(struct klo_task *task, struct klo_cell *cell, struct place *place);

/*
 * Makes the record, array, node or string at @place unique and returns it, or NULL. It stays where
 * it is if its count is 1, or if that is -1 and the place is not HELD. A PLAIN place takes its mark
 * away. Otherwise it is copied. For a held place this also logs an UNDO_TOUCH.
 */
void *place_unique(struct klo_task *task, const struct place *place);

/* Each does place_unique(), unless the value is in line, and moves @place down. */
int place_field(struct klo_task *task, struct place *place, u64 index); /* also of a fixed array */
int place_element(struct klo_task *task, struct place *place, s64 index); /* `out_of_range` */
int place_entry(struct klo_task *task, struct place *place, u64 key);	  /* `not_found` */

/* Moves @place to the value, of @kind, in a nullable. Raises `null`. */
int place_unwrap(struct klo_task *task, struct place *place, u8 kind);

/* Overwrites the solid value whose bytes are at @place. */
int place_store_bytes(struct klo_task *task, const struct place *place, const void *bytes,
		      size_t size);

/* A value that is not in line, borrowed. */
u64 place_load(const struct place *place, u8 kind);

/* Replaces the value and releases the old one. place_move() takes @value's share, even if it fails. */
int place_store(struct klo_task *task, const struct place *place, u8 kind, u64 value);
int place_move(struct klo_task *task, const struct place *place, u8 kind, u64 value);

#endif
