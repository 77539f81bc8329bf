/* SPDX-License-Identifier: MIT */
/*
 * How machine code holds each type. A value has three forms: its parts, in variables, parameters
 * and results; its stored form, one register that an object can hold; and its slot, for C.
 *
 * Private to user/ir.
 */
#ifndef KLO_IR_SHAPE_H
#define KLO_IR_SHAPE_H

#include "heap/object.h"
#include "heap/type.h"
#include "heap/kind.h"
#include "ir/build.h"
#include "ir/signature.h"

/* From an object's address. */
#define HEADER_OFFSET (-(s64)sizeof(struct object_header))
#define COUNT_OFFSET (HEADER_OFFSET + (s64)offsetof(struct object_header, count))

enum ir_shape {
	SHAPE_UNIT, /* no parts */
	SHAPE_SCALAR,
	SHAPE_REF,
	SHAPE_OPTION, /* a nullable scalar: 1 and the value, or 0 and 0. Stored as a box. */
	SHAPE_FLAT,   /* a struct of a few scalars: those. Stored as a solid object. */
};

enum ir_shape ir_shape_of(const struct klo_type *type);
u32 ir_part_count(const struct klo_type *type);
enum ir_type ir_part_type(const struct klo_type *type, u32 part);
enum ir_width ir_part_width(const struct klo_type *type, u32 part);
enum ir_type ir_stored_type(const struct klo_type *type);
enum ir_width ir_stored_width(const struct klo_type *type);
/* How far an index is shifted to give the offset of an element of @width. */
u32 ir_width_shift(enum ir_type type, enum ir_width width);

/* Gives a load or a store what it must know of the stored form of @type. */
struct ir_ins *ir_typed(struct ir_ins *ins, const struct klo_type *type);

/*
 * A record's leaves are what NEW takes and FIELD reads: its members, or for a solid type all the
 * scalars in it, at any depth. One with more than this many is made and moved as bytes instead.
 */
#define MOST_SOLID_LEAVES 16

struct ir_leaf {
	const struct klo_type *type;
	u32 offset;
};

u32 ir_leaf_count(const struct klo_type *type, u32 variant);
struct ir_leaf ir_leaf(const struct klo_type *type, u32 variant, u32 number);
/* Where what a FIELD reads lies in its object. */
u32 ir_field_offset(const struct ir_ins *field);
/* Where @part lies in a variable that holds the parts of @type. */
u32 ir_part_offset(const struct klo_type *type, u32 part);

/* Null, or a stand-in where no value is ever used. */
struct ir_value ir_zero(const struct ir_builder *b, const struct klo_type *type);
/* The scalar of @type in a solid value, at @object + @scaled + @offset. @scaled may be NULL. */
struct ir_ins *ir_part_at(struct ir_builder *b, const struct klo_type *type, struct ir_ins *object,
			  struct ir_ins *scaled, s64 offset);
/* The stored form of a leaf of a record. @settled is false for one that may still be undone. */
struct ir_ins *ir_field(struct ir_builder *b, const struct klo_type *type, u32 variant, u32 field,
			struct ir_ins *record, bool settled);
struct ir_ins *ir_new(struct ir_builder *b, const struct klo_type *type, u32 variant, u32 count,
		      struct ir_ins *const *fields);

struct ir_ins *ir_to_stored(struct ir_builder *b, const struct klo_type *type,
			    struct ir_value value);
struct ir_value ir_from_stored(struct ir_builder *b, const struct klo_type *type,
			       struct ir_ins *stored, bool settled);
struct ir_ins *ir_stored_to_slot(struct ir_builder *b, const struct klo_type *type,
				 struct ir_ins *stored);
struct ir_ins *ir_to_slot(struct ir_builder *b, const struct klo_type *type, struct ir_value value);
/* @slot has the type that ir_slot_type() gives. */
struct ir_ins *ir_slot_to_stored(struct ir_builder *b, const struct klo_type *type,
				 struct ir_ins *slot);
struct ir_value ir_from_slot(struct ir_builder *b, const struct klo_type *type,
			     struct ir_ins *slot);

static inline enum ir_type ir_slot_type(const struct klo_type *type)
{
	return ir_stored_type(type) == IR_REF ? IR_REF : IR_INT;
}

/* The calling convention: a value is passed and returned as its parts. */
struct ir_value ir_take_params(struct ir_builder *b, const struct klo_type *type);
struct ir_value ir_take_results(struct ir_builder *b, struct ir_ins *call,
				const struct klo_type *type);
void ir_declare_results(struct ir_function *fn, const struct klo_type *type);
void ir_push_parts(struct ir_function *fn, ir_values *args, struct ir_value value);

/*
 * Whether a function's logging form takes an inout parameter of @type as the three words of a struct
 * logged_inout. Any other stays an address, whose words the caller logs before the call.
 */
static inline bool ir_inout_is_logged(const struct klo_type *type)
{
	return ir_shape_of(type) == SHAPE_REF || ir_shape_of(type) == SHAPE_OPTION;
}

/* Does machine code search a container of this type with no call? */
static inline bool ir_searches_in_line(const struct klo_type *type)
{
	return type->form == TYPE_MAP && !kind_is_counted(type_member(type, 0)->kind);
}

#endif
