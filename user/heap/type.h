/* SPDX-License-Identifier: MIT */
/*
 * Type descriptors. They belong to the run, and are interned by name and structure: two types are
 * the same exactly when their descriptors are.
 *
 * A pinned type lives as long as the run. Any other lives while it is the type of an object, a member
 * of a live type, or is itself reached: a descriptor is an uncounted object, which may be given to
 * roots_add() and visit_object(). Every call here pins what it returns, unless it says otherwise.
 *
 * Every type has one shape: a list of variants, each a list of members.
 *
 * A struct or a fixed array that needs no pointers is solid. It is laid out as C lays it out, and
 * lies in line wherever it is an array's element or part of another solid type. Anywhere else a slot
 * points to an object of its own. A solid type is plain if C may write to it, which rules out the
 * scalars that have invalid values: chars and enums.
 */
#ifndef KLO_HEAP_TYPE_H
#define KLO_HEAP_TYPE_H

#include "base/base.h"

struct klo_task;

enum type_form {
	TYPE_PRIMITIVE, /* no variant; the kind says all: numbers, bool, char, str, (), handle */
	TYPE_NULLABLE,	/* one member, the type within */
	TYPE_ARRAY,	/* one member, the element */
	TYPE_STRUCT,	/* the fields */
	TYPE_ENUM, /* a variant for each; KLO_KIND_ENUM if none has members, else KLO_KIND_VARIANT */
	TYPE_FUNCTION, /* the parameters, then the result */
	TYPE_CAPTURES, /* a closure's layout: its named captures, in order */
	TYPE_CELL,     /* one member, the content */
	TYPE_CHANNEL, /* one member, the message; by its kind, also a broadcast or a subscription */
	TYPE_TASK,    /* one member, the result */
	TYPE_FIXED,   /* [T; N]: one member, the element. It is solid, and of KLO_KIND_STRUCT. */
/* A container has the key, if it is CONTAINER_KEYED, and then the value. */
#define CONTAINER(id, name, example, traits) TYPE_##id,
#include "heap/container_list.h"
#undef CONTAINER
	TYPE_FORMS
};

enum container_trait {
	CONTAINER_KEYED = BIT(0),    /* has(), get(), remove() and c[key] = value */
	CONTAINER_SEQUENCE = BIT(1), /* push() and pop(), at either end; its keys are its indices */
	/* It holds just what was put in it. So c[key] is a place, and it has `for` and ==. */
	CONTAINER_STABLE = BIT(2),
	CONTAINER_ORDERED = BIT(3), /* it is walked by key, and has ranges and nearest keys */
	CONTAINER_EVICTS = BIT(4),  /* it is made with a size in bytes, and has put() */
};

struct container_info {
	const char *name;
	const char *example; /* of a type */
	u8 kind;
	u8 traits;
};

/* By form. The row of a form that is no container is zeros. */
extern const struct container_info container_table[TYPE_FORMS];

static inline const struct container_info *form_container(enum type_form form)
{
	return container_table[form].name ? &container_table[form] : NULL;
}

/* Is it a container with all of @traits? */
static inline bool form_has(enum type_form form, u32 traits)
{
	return (container_table[form].traits & traits) == traits;
}

/* How many members a container's type has. */
static inline u32 container_members(enum type_form form)
{
	return 1 + form_has(form, CONTAINER_KEYED);
}

/* The form of the container with this name, or else TYPE_PRIMITIVE. */
enum type_form container_by_name(const char *name);

/*
 * A key is a scalar that is no float, a str, a decimal, or a struct or an enum of those. With all
 * that it contains it has at most this many parts, so it cannot contain itself.
 */
#define KEY_PARTS_MAX 256
#define KEY_RULE \
	"keys are integers, `bool`, `char`, `str`, `decimal`, and structs and enums of those"

/* Can a type of this kind be a key, if its members can? */
bool kind_may_be_key(u8 kind);

#define TYPE_ID_LIMIT 65536
/* A longer name that is spelt from a type's members ends in "...". */
#define TYPE_NAME_SIZE 256
/*
 * A tuple is a struct whose fields are named 0, 1 and so on. Its name, and that of an instance of a
 * generic type, is its spelling: "(int, str)", "Pair<int, str>". A longer one ends in "...".
 */
#define TYPE_SPELLING_MAX 4096

/* A struct that would be larger, or nest more deeply, is not solid. */
#define SOLID_SIZE_MAX (1U << 30)
#define SOLID_DEPTH_MAX 32
#define SOLID_RULE \
	"integers, floats, `bool`, `char`, enums with no payloads, and structs and fixed arrays of those"
/* Of a struct, and of an array's elements. */
#define ALIGNMENT_MAX 4096

/* How an object of a type is laid out. */
enum object_layout {
	LAYOUT_NONE, /* the type has no objects */
	LAYOUT_RECORD,
	LAYOUT_CLOSURE,
	LAYOUT_ARRAY,
	LAYOUT_CELL,
	LAYOUT_SOLID,
	LAYOUT_BYTES,  /* holds no pointers: a string or a decimal */
	LAYOUT_CUSTOM, /* see struct object_ops */
};

/* Is an object a row of members, of the variant that its header names? */
static inline bool layout_has_variants(enum object_layout layout)
{
	return layout == LAYOUT_RECORD || layout == LAYOUT_CLOSURE;
}

/* May an object start past the start of its block? See heap/object.h. */
static inline bool layout_may_be_inset(enum object_layout layout)
{
	return layout == LAYOUT_ARRAY || layout == LAYOUT_SOLID;
}

/* How an object is freed. A record of few words has a shape that says which of them are counted. */
#define SHAPE_WORDS_MAX 5
#define SHAPE_OF(words, counted) (1U << (words) | (counted))

enum object_shape {
	SHAPE_OTHER,
	SHAPE_BY_VARIANT,
	SHAPE_RECORD = SHAPE_OF(SHAPE_WORDS_MAX + 1, 0), /* of up to 64 words */
	SHAPE_NO_POINTERS,
	SHAPE_POINTER_ARRAY,
};

/*
 * A table of types as a module states it, by indices and offsets. It may be recursive, through a
 * struct or an enum, and lists a type that is part of a cycle only once.
 */
struct type_spec {
	u8 form;
	u8 kind;
	u8 is_async; /* TYPE_FUNCTION */
	u32 name;    /* TYPE_STRUCT, TYPE_ENUM: offset of a C string in type_table.names */
	u32 first_variant;
	u32 variant_count;
	u32 extent; /* TYPE_FIXED: its length. TYPE_STRUCT: the alignment that it asks for, or 0. */
};

struct variant_spec {
	u32 name;
	u32 first_member;
	u32 member_count;
};

struct member_spec {
	u32 name;
	u32 type;
	u8 is_inout; /* a parameter */
};

struct type_table {
	const struct type_spec *types;
	const struct variant_spec *variants;
	const struct member_spec *members;
	const char *names; /* offset 0 is the empty string */
	u32 count;
};

struct type_member {
	const char *name;
	const struct klo_type *type;
	u8 kind; /* that of @type, or KIND_IN_LINE */
	bool is_inout;
	u32 offset; /* of a field, in bytes */
};

struct type_variant {
	const char *name;
	const struct type_member *members;
	u32 member_count;
	/* Of a record or a closure: its size, and which of its first 64 words are counted. */
	u32 words;
	u64 counted;
	u8 shape;
	bool holds_local; /* a member is a task or a handle, or a nullable one */
	/* KLO_KIND_VARIANT with no members: its only, uncounted, object. */
	void *singleton;
};

struct klo_type {
	u16 id; /* what an object's header holds */
	u8 form;
	u8 kind; /* of a slot of this type */
	bool is_async;
	u8 layout;
	u8 shape;
	bool reaches_mutable; /* a value may lead to a cell, a channel or a task */
	const char *name;     /* as a program spells it: "map<str, [int]>" */
	const struct type_variant *variants;
	u32 variant_count;
	u32 hash;
	u32 extent;    /* as in struct type_spec, but 0 for an alignment that changes nothing */
	u32 size;      /* in bytes, as an array's element */
	u16 alignment; /* likewise */
	bool is_plain; /* also true of a number and a bool */
	u8 depth;      /* of a solid type: 1 if it has only scalars */
	u32 scalars;   /* in a solid type, at any depth; 1 for a scalar; else 0 */
};

/* Fills @types[0 .. table->count). Returns 0, or a negative errno with the task's error set. */
int type_intern_table(struct klo_task *task, const struct type_table *table,
		      const struct klo_type **types);

/*
 * The same for a module, which may be replaced for ever: it pins nothing, so the caller roots the
 * types before it next allocates, polls or waits. It may collect.
 */
int type_intern_unpinned(struct klo_task *task, const struct type_table *table,
			 const struct klo_type **types);

/* For a live type that is about to go where the collector cannot see it. A parked task may call it. */
void type_pin(const struct klo_type *type);

/* For a number, bool, char, str, decimal, (), handle, module or internal block; else NULL. */
const struct klo_type *type_primitive(const struct klo_task *task, u8 kind);

/*
 * Interns a type that is not recursive. Of @draft, give form, kind, is_async, extent,
 * variants, variant_count and the name of a struct or an enum; of each variant, name, members and
 * member_count; of each member, name, type and is_inout. A NULL name is empty. This and the calls
 * after it never collect. They return NULL with the task's error set, also for a NULL argument.
 */
const struct klo_type *type_intern(struct klo_task *task, const struct klo_type *draft);

const struct klo_type *type_nullable(struct klo_task *task, const struct klo_type *within);
const struct klo_type *type_array(struct klo_task *task, const struct klo_type *element);
const struct klo_type *type_cell(struct klo_task *task, const struct klo_type *content);
const struct klo_type *type_channel(struct klo_task *task, const struct klo_type *message);
const struct klo_type *type_broadcast(struct klo_task *task, const struct klo_type *message);
const struct klo_type *type_subscription(struct klo_task *task, const struct klo_type *message);
const struct klo_type *type_task(struct klo_task *task, const struct klo_type *result);
const struct klo_type *type_map(struct klo_task *task, const struct klo_type *key,
				const struct klo_type *value);

#define TYPE_DIFFERENCE_SIZE 400

/*
 * Says where two types that are spelt alike differ, as in "Order.at.x is float, not int", where
 * float is what was found. The result is @text, and is empty if the types are one or if their names
 * already tell them apart.
 */
const char *type_difference(const struct klo_type *wanted, const struct klo_type *found,
			    char *text);

/* Fails with type_mismatch. The message should name both types, and is followed by the above. */
int task_fail_mismatch(struct klo_task *task, const struct klo_type *wanted,
		       const struct klo_type *found, const char *format, ...) __cold __printf(4, 5);

static inline bool type_is_nominal(const struct klo_type *type)
{
	return type->form == TYPE_STRUCT || type->form == TYPE_ENUM;
}

static inline bool type_is_solid(const struct klo_type *type)
{
	return type->layout == LAYOUT_SOLID;
}

/* Do the bytes of @member, which is one of @owner's, lie within it? */
static inline bool type_holds_in_line(const struct klo_type *owner, const struct klo_type *member)
{
	return type_is_solid(member) && (type_is_solid(owner) || owner->form == TYPE_ARRAY);
}

static inline const struct container_info *type_container(const struct klo_type *type)
{
	return form_container(type->form);
}

static inline bool type_is_tuple(const struct klo_type *type)
{
	return type->form == TYPE_STRUCT && type->name[0] == '(';
}

static inline const struct klo_type *type_member(const struct klo_type *type, u32 index)
{
	return type->variants[0].members[index].type;
}

#endif
