/* SPDX-License-Identifier: MIT */
/*
 * The state of one restore. Nobody else can join the new run yet and its collector is off, so
 * nothing here needs to be a root; after a failure the whole run is dropped. Private to user/save.
 */
#ifndef KLO_SAVE_READER_H
#define KLO_SAVE_READER_H

#include "save/code_index.h"
#include "save/input.h"

/* An entry of the table of objects. It is made when it is first used. */
struct saved_object {
	void *object; /* holds a share */
	bool is_being_read;
};

/* A function, and where the captures that the file lists go in its closures. */
struct saved_function {
	const struct function *function;
	const struct type_variant *captures;
	u32 *capture_slots;
};

/* An object whose members are being read. */
struct read_frame {
	const struct klo_type *type;
	void *object;
	const struct type_member *members;
	u64 *slots;
	const u32 *slot_order;
	u64 done;
	u64 count;
	u64 key;
	/* Where to go on in the file afterwards, if it is an entry of the table of objects. */
	struct saved_object *entry;
	const u8 *resume;
};

/* A cell or a channel that has been made, and the array of what goes into it. */
struct unfilled {
	void *reference;
	const u8 *content;
	bool is_closed;
};

struct saved_module {
	struct code_index index;
	const struct tree_function **changes; /* see code_find_changes() */
};

struct reader {
	struct attempt attempt;
	struct input in;

	/* Where each entry of the file's tables starts. */
	item_list names;
	item_list object_items;
	item_list function_items;
	item_list module_items;
	item_list type_items;

	const struct klo_type **types;
	struct saved_object *objects;
	struct saved_function *functions;
	struct saved_module *modules;

	VEC(struct read_frame) frames;
	VEC(struct unfilled) unfilled;
};

void read_types(struct reader *reader);
/* Reads a type's number. */
const struct klo_type *get_type(struct reader *reader);

/* Reads a function's number, and compiles its module if that has not been done. */
const struct saved_function *get_function(struct reader *reader);

/* Gives a share of the value, whose cells and channels are empty until fill_references(). */
u64 read_value(struct reader *reader, const struct klo_type *type);
void fill_references(struct reader *reader);

#endif
