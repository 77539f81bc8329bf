/* SPDX-License-Identifier: MIT */
/* The C functions that machine code calls, beyond the built-ins and the runtime's own. */
#ifndef KLO_IR_SUPPORT_H
#define KLO_IR_SUPPORT_H

#include "heap/task.h"
#include "value/builtin.h"

struct node;

/* Calls with a built-in's signature, numbered after them. */
enum support_call {
	SUPPORT_FORMAT = BUILTIN_COUNT, /* struct format_part *, their count */
	SUPPORT_EXTERN,	     /* the name, the arguments' address; typed by the signature */
	SUPPORT_FOREIGN,     /* a closure that is not Linear, the arguments' address */
	SUPPORT_INTERPRET,   /* the same, for any script closure */
	SUPPORT_MISSING_KEY, /* a container, the key; fails */
	SUPPORT_LEND,	     /* a cell */
	SUPPORT_END_LOAN,
	SUPPORT_SPARE_LOANS,
	SUPPORT_AWAIT_ROOM,
	/* A cell that is not plain, a key and a value. Each gives whether map_store_shared() did it. */
	SUPPORT_STORE_ENTRY,
	SUPPORT_ADD_TO_ENTRY,
	SUPPORT_SAME_BYTES, /* pure; two strings of one length */
	SUPPORT_END,
};

/* For an enum builtin or an enum support_call. */
builtin_fn *support_function(u32 id);

/* Whether that call may wait, deal with other tasks, or run the host's code. */
bool support_communicates(u32 id);

/* What a dump calls the C function at @address, or NULL. */
const char *support_name(const void *address);

/*
 * Slow paths. One that gives a pointer gives NULL on an error. A held slot comes with its cell and
 * with the object that it is in; see place_under().
 */
void *support_unique(struct klo_task *task, void *object, bool with_room);
void *support_slot_unique(struct klo_task *task, u64 *slot, bool with_room);
void support_retain(struct klo_task *task, void *object);
void support_release(struct klo_task *task, void *object);
struct builtin_result support_read(struct klo_task *task, struct klo_cell *cell, const u64 *keys,
				   u32 steps, u32 query);
/* container_ops.peek, whose outcome is the status. */
struct builtin_result support_peek_entry(struct klo_task *task, struct klo_cell *cell, u64 version,
					 const struct klo_type *type, const struct node *container,
					 u64 key);
/* The same for a map whose keys are strings. */
struct builtin_result support_peek_text(struct klo_task *task, struct klo_cell *cell, u64 version,
					const struct klo_type *type, const struct node *map,
					u64 key);
void support_close_mirror(struct klo_task *task, struct klo_cell *cell);
int support_cell_enter(struct klo_task *task, struct klo_cell *cell, bool for_write);
int support_block_begin(struct klo_task *task, struct klo_cell *first, struct klo_cell *second);
void support_block_commit(struct klo_task *task);
void *support_held_unique(struct klo_task *task, struct klo_cell *cell, void *owner, u64 *slot);
/* The container's root is unique already. */
u64 *support_open_entry(struct klo_task *task, void *container, u64 key);
u64 *support_held_open_entry(struct klo_task *task, void *container, u64 key, struct klo_cell *cell,
			     void **leaf);
int support_held_store(struct klo_task *task, struct klo_cell *cell, void *owner, u64 *slot,
		       u8 kind, u64 value);

#endif
