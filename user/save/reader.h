/* SPDX-License-Identifier: MIT */
/*
 * The state of one restore. Nobody else can join the new run yet and its collector is off, so
 * nothing here needs to be a root; after a failure the whole run is dropped. Private to user/save.
 */
#ifndef KLO_SAVE_READER_H
#define KLO_SAVE_READER_H

#include "save/code_index.h"
#include "save/convert.h"
#include "save/input.h"
#include "save/numbering.h"
#include "save/save.h"
#include "value/tree/cursor.h"

/*
 * An entry of the table of objects, which is made when it is first used. One that has no identity
 * may be converted to several types, and is then made once for each.
 */
struct saved_object {
	const struct conversion *conversion;
	void *object; /* holds a share; NULL while it is being read */
	struct saved_object *next;
};

struct saved_function {
	const struct function *function;
	const struct klo_type *signature; /* as the file has it */
	const struct variant_plan *captures;
};

/* An object whose members are being read. */
struct read_frame {
	const struct conversion *conversion;
	const struct member_plan *members;
	void *object;
	void *fields;			  /* of a record or a closure */
	const struct type_member *layout; /* of @fields */
	u64 done;
	u64 count;
	struct item item;  /* of a container, as far as it has been read */
	const u8 **starts; /* from order_entries(), at the entry that is being read */
	/* Where to go on in the file afterwards, if it is an entry of the table of objects. */
	struct saved_object *entry;
	const u8 *resume;
};

/* A cell or a channel that has been made, and the array of what goes into it. */
struct unfilled {
	const struct conversion *conversion;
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
	const struct klo_restore_options *options;
	const char *name; /* the one that is being restored, in quotes */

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

	struct tree *new_program; /* from malloc() */
	const struct module *new_types;
	/* These two go by the id of a type from the file. */
	const struct klo_type **replacements;
	struct conversion **conversions;
	VEC(struct conversion *) unplanned;
	VEC(const char *) changes;
	VEC(void *) defaults; /* each holds a share */

	u64 bytes_done; /* before @in got to @run_start */
	const u8 *run_start;
	u64 steps;
	VEC(struct read_frame) frames;
	VEC(struct unfilled) unfilled;
};

/* The host is told of a difference between the saved run and the new one, if all goes well. */
void report_change(struct reader *reader, const char *format, ...) __printf(2, 3);

/* Moves to another part of the file, and returns where it was. */
const u8 *reader_seek(struct reader *reader, const u8 *to);
void report_progress(struct reader *reader);

/* Once the file's own types are known, since it makes the instances of generic ones that they name. */
void load_new_types(struct reader *reader);
/* Gives a share of the default that a field of one of the new structs has, if it has one. */
bool field_default(struct reader *reader, const struct klo_type *record,
		   const struct type_member *field, u64 *value);

void read_types(struct reader *reader);
/* Reads a type's number. */
const struct klo_type *get_type(struct reader *reader);

/* Reads a function's number, and compiles its module if that has not been done. */
const struct saved_function *get_function(struct reader *reader);

/*
 * For a container whose @count entries come next. Gives NULL if they are best read as they come. Or
 * else moves to the one to read first, and lists where each starts, and then where the last ends.
 */
const u8 **order_entries(struct reader *reader, const struct conversion *map, u64 count);
/* Moves on to the next of that list. */
void order_advance(struct reader *reader, const u8 ***starts);

/* In slot form, for a @type that is not counted. */
u64 read_scalar(struct input *in, const struct klo_type *type);
/* Gives a share of the value, whose cells and channels are empty until fill_references(). */
u64 read_value(struct reader *reader, const struct conversion *conversion);
void fill_references(struct reader *reader);

#endif
