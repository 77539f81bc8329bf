/* SPDX-License-Identifier: MIT */
/* The checker's types. They are interned, so equal types are one pointer. Private to user/front. */
#ifndef KLO_FRONT_TYPES_H
#define KLO_FRONT_TYPES_H

#include "front/compiler.h"
#include "heap/kind.h"
#include "heap/type.h"

/* All but the first exist only while checking. Any that reaches the tree is () there. */
enum type_role {
	ROLE_ORDINARY,
	ROLE_ERROR,    /* already reported; converts both ways, so that one mistake is one error */
	ROLE_NEVER,    /* of what does not complete */
	ROLE_NULL,     /* of `null` before it has met a type */
	ROLE_EMPTY,    /* of `[]` likewise */
	ROLE_HOLE,     /* the unknown part of an expected type */
	ROLE_DROPPED,  /* expected of a value that nothing will use */
	ROLE_VARIABLE, /* a type parameter in a generic signature */
	TYPE_ROLES,
};

struct front_member {
	struct name *name;
	struct front_type *type;
	struct item *fallback; /* the constant that is a field's default, or NULL */
	bool is_inout;
};

struct front_variant {
	struct name *name;
	struct front_member *members;
	u32 count;
};

/* It has the shape that heap/type.h describes. */
struct front_type {
	u8 form;
	u8 kind;
	u8 role;
	bool is_async;
	bool is_partial; /* has a hole or a variable in it */
	bool is_vague;	 /* has a ROLE_NULL or a ROLE_EMPTY in it */
	u32 searched_at; /* on the checker's clock */
	u8 solid_depth;	 /* 0 until is_solid() has looked */
	u32 extent;	 /* as in struct type_spec */
	u32 parts;
	u32 index; /* a variable's number; for others, the index in the tree plus 1, or 0 */
	struct name
		*name; /* NULL for a tuple, which is a struct; without an instance's arguments */
	struct item *item; /* that declares a struct or an enum */
	/*
	 * An instance of a generic type has the type arguments here. Its template is the instance whose
	 * arguments are the declaration's own variables. Other partial instances have no members.
	 */
	struct front_type *template;
	struct front_variant arguments;
	struct front_variant *variants;
	u32 variant_count;
};

struct types {
	struct compiler *compiler;
	struct span span; /* of what is being checked, for a type that grows too large */
	struct front_type *unit, *integer, *floating, *decimal, *boolean, *character, *string,
		*handle;
	struct front_type *byte, *word; /* u8 and u64 */
	struct front_type *caught;	/* what `catch` binds */
	struct front_type *departure;
	struct front_type *special[TYPE_ROLES];
	bool has_evicting;	   /* some container's type is CONTAINER_EVICTS */
	char roots[TYPE_FORMS][2]; /* addresses that key the interning, by form and is_async */
};

void types_init(struct types *types, struct compiler *compiler);
/* With room for its variants, but no members yet. */
struct front_type *types_new(struct types *types, enum type_form form, u8 kind, struct name *name,
			     u32 variant_count);
/* These give the error type if a member has it. */
struct front_type *types_compose(struct types *types, enum type_form form, bool is_async,
				 const struct front_member *members, u32 count);
struct front_type *types_wrap(struct types *types, enum type_form form, struct front_type *inner);
/* A TYPE_CHANNEL of @kind: a channel, a broadcast or a subscription. */
struct front_type *types_endpoint(struct types *types, u8 kind, struct front_type *message);
struct front_type *types_fixed(struct types *types, struct front_type *element, u32 length);

/* The one instance of @template for @arguments. Sets *@is_new if it is made now, with no members. */
struct front_type *types_instantiate(struct types *types, struct front_type *template,
				     const struct front_member *arguments, bool *is_new);

/* Makes a field of a struct, or a variant of an enum, known by name. False if it already is. */
bool types_name_part(struct types *types, struct front_type *type, struct name *name, u32 index);
/* Its index, or -1. */
s32 types_find_part(const struct types *types, const struct front_type *type,
		    const struct name *name);

/* Whether it can be a container's key, and so has an order. Its structs and enums are defined. */
bool is_key(const struct front_type *type);

/* Whether it is a scalar, or solid as heap/type.h has it, whatever its size. Likewise defined. */
bool is_solid(struct front_type *type);

/* As a program spells it, for a message: a long one is cut short. */
const char *types_text(struct types *types, const struct front_type *type);
/* Of a struct or an enum, as a run knows it: `Order`, `Pair<int, str>` or `(int, str)`. */
struct name *types_run_name(struct types *types, const struct front_type *type);

/* The unsigned integer that is as wide as the float @type. */
struct front_type *types_bits(struct types *types, const struct front_type *type);

static inline u32 member_count(const struct front_type *type)
{
	return type->variant_count ? type->variants[0].count : 0;
}

static inline struct front_member *members_of(const struct front_type *type)
{
	return type->variants[0].members;
}

static inline struct front_type *inner_type(const struct front_type *type)
{
	return members_of(type)[0].type;
}

/* Of a container. */
static inline struct front_type *value_type_of(const struct front_type *type)
{
	return members_of(type)[member_count(type) - 1].type;
}

/* Of a function as it is declared, so an async one's is not yet a task. */
static inline struct front_type *result_type(const struct front_type *type)
{
	return members_of(type)[member_count(type) - 1].type;
}

static inline bool has_form(const struct front_type *type, enum type_form form)
{
	return type && type->form == form;
}

/* Of either sort: `[T]` or `[T; N]`. */
static inline bool is_array(const struct front_type *type)
{
	return has_form(type, TYPE_ARRAY) || has_form(type, TYPE_FIXED);
}

static inline bool is_tuple(const struct front_type *type)
{
	return has_form(type, TYPE_STRUCT) && !type->name;
}

/* The types from which it is spelt: an instance's arguments, or the members of what has no name. */
static inline struct front_variant type_arguments(const struct front_type *type)
{
	return type->name ? type->arguments : type->variants[0];
}

/* Whether they could differ only in their type_arguments(). */
static inline bool are_kindred(const struct front_type *a, const struct front_type *b)
{
	if (a->name || b->name)
		return a == b || (a->template && a->template == b->template);
	if (a->form == TYPE_CHANNEL)
		return a->kind == b->kind;
	return a->form == b->form && a->extent == b->extent && member_count(a) == member_count(b);
}

static inline bool is_error(const struct front_type *type)
{
	return type && type->role == ROLE_ERROR;
}

static inline bool is_dropped(const struct front_type *hint)
{
	return hint && hint->role == ROLE_DROPPED;
}

/* Whether an expected type, which may be NULL, says all. */
static inline bool is_complete(const struct front_type *type)
{
	return type && !type->is_partial && !type->is_vague;
}

static inline bool is_number(const struct front_type *type)
{
	return kind_is_integer(type->kind) || kind_is_float(type->kind) ||
	       type->kind == KLO_KIND_DECIMAL;
}

static inline bool is_bytes(const struct front_type *type)
{
	return type->form == TYPE_ARRAY && inner_type(type)->kind == KLO_KIND_UINT8;
}

static inline bool is_ordered(const struct front_type *type)
{
	return is_number(type) || type->kind == KLO_KIND_BOOL || type->kind == KLO_KIND_CHAR ||
	       type->kind == KLO_KIND_STRING;
}

static inline struct front_type *without_nulls(struct front_type *type)
{
	while (has_form(type, TYPE_NULLABLE))
		type = inner_type(type);
	return type;
}

#endif
