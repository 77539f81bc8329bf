// SPDX-License-Identifier: MIT
#include "front/types.h"

#include <string.h>

#include "value/string.h"

#define LONGEST_TEXT 200

/* It stops growing just past its limit. */
struct spelling {
	VEC(char) text;
	u32 limit;
};

static const struct {
	char name[8];
	u8 kind;
} primitives[] = {
	{ "int", KLO_KIND_INT64 },     { "float", KLO_KIND_FLOAT64 },
	{ "i8", KLO_KIND_INT8 },       { "u8", KLO_KIND_UINT8 },
	{ "i16", KLO_KIND_INT16 },     { "u16", KLO_KIND_UINT16 },
	{ "i32", KLO_KIND_INT32 },     { "u32", KLO_KIND_UINT32 },
	{ "isize", KLO_KIND_INTSIZE }, { "usize", KLO_KIND_UINTSIZE },
	{ "u64", KLO_KIND_UINT64 },    { "f32", KLO_KIND_FLOAT32 },
	{ "bool", KLO_KIND_BOOL },     { "char", KLO_KIND_CHAR },
	{ "str", KLO_KIND_STRING },    { "decimal", KLO_KIND_DECIMAL },
	{ "handle", KLO_KIND_HANDLE },
};

struct front_type *types_new(struct types *types, enum type_form form, u8 kind, struct name *name,
			     u32 variant_count)
{
	struct arena *arena = &types->compiler->arena;
	struct front_type *type = arena_new(arena, struct front_type);

	type->form = form;
	type->kind = kind;
	type->name = name;
	type->parts = 1;
	type->variants = arena_array(arena, struct front_variant, variant_count);
	type->variant_count = variant_count;
	return type;
}

static struct front_type *new_primitive(struct types *types, const char *name, u8 kind)
{
	return types_new(types, TYPE_PRIMITIVE, kind, intern_string(types->compiler, name), 0);
}

static struct front_type **builtin_named(struct types *types, const char *name)
{
	return &intern_string(types->compiler, name)->builtin_type;
}

struct front_type *types_bits(struct types *types, const struct front_type *type)
{
	return *builtin_named(types, type->kind == KLO_KIND_FLOAT32 ? "u32" : "u64");
}

/* A built-in struct. */
static struct front_type *define_struct(struct types *types, const char *name,
					const char *const *fields,
					struct front_type *const *field_types, u32 count)
{
	struct front_type *type = types_new(types, TYPE_STRUCT, KLO_KIND_STRUCT,
					    intern_string(types->compiler, name), 1);

	type->variants->count = count;
	type->variants->members = arena_array(&types->compiler->arena, struct front_member, count);
	for (u32 i = 0; i < count; i++) {
		members_of(type)[i].name = intern_string(types->compiler, fields[i]);
		members_of(type)[i].type = field_types[i];
		types_name_part(types, type, members_of(type)[i].name, i);
	}
	type->name->builtin_type = type;
	return type;
}

void types_init(struct types *types, struct compiler *compiler)
{
	static const char *const special_names[TYPE_ROLES] = {
		[ROLE_ERROR] = "_",  [ROLE_NEVER] = "()", [ROLE_NULL] = "null",
		[ROLE_EMPTY] = "[]", [ROLE_HOLE] = "_",	  [ROLE_DROPPED] = "()",
	};

	types->compiler = compiler;
	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++) {
		struct front_type *type =
			new_primitive(types, primitives[i].name, primitives[i].kind);

		type->name->builtin_type = type;
	}
	types->unit = new_primitive(types, "()", KLO_KIND_NULL);
	types->integer = *builtin_named(types, "i64") = *builtin_named(types, "int");
	types->floating = *builtin_named(types, "f64") = *builtin_named(types, "float");
	types->byte = *builtin_named(types, "u8");
	types->word = *builtin_named(types, "u64");
	types->handle = *builtin_named(types, "handle");
	types->decimal = *builtin_named(types, "decimal");
	types->boolean = *builtin_named(types, "bool");
	types->character = *builtin_named(types, "char");
	types->string = *builtin_named(types, "str");
	for (enum type_role role = 0; role < TYPE_ROLES; role++) {
		struct front_type *type;

		if (!special_names[role])
			continue;
		type = new_primitive(types, special_names[role], KLO_KIND_NULL);
		type->role = role;
		type->is_partial = role == ROLE_HOLE || role == ROLE_DROPPED;
		type->is_vague = role == ROLE_NULL || role == ROLE_EMPTY;
		types->special[role] = type;
	}
	types->caught =
		define_struct(types, "error", (const char *[]){ "code", "message", "file", "line" },
			      (struct front_type *[]){ types->string, types->string, types->string,
						       types->integer },
			      4);
	types->departure =
		define_struct(types, "Departure", (const char *[]){ "pid", "killed" },
			      (struct front_type *[]){ types->integer, types->boolean }, 2);
}

static u8 kind_of_form(enum type_form form, const struct front_type *first)
{
	static const u8 kinds[] = {
		[TYPE_ARRAY] = KLO_KIND_ARRAY,	[TYPE_FUNCTION] = KLO_KIND_CLOSURE,
		[TYPE_CELL] = KLO_KIND_CELL,	[TYPE_CHANNEL] = KLO_KIND_CHANNEL,
		[TYPE_TASK] = KLO_KIND_TASK,	[TYPE_STRUCT] = KLO_KIND_STRUCT,
		[TYPE_FIXED] = KLO_KIND_STRUCT,
	};

	if (form_container(form))
		return form_container(form)->kind;
	return form == TYPE_NULLABLE ? kind_nullable(first->kind) : kinds[form];
}

static void set_arguments(struct types *types, struct front_type *type, struct front_variant *list,
			  const struct front_member *members, u32 count)
{
	list->count = count;
	list->members = arena_array(&types->compiler->arena, struct front_member, count);
	for (u32 i = 0; i < count; i++) {
		list->members[i].type = members[i].type;
		list->members[i].is_inout = members[i].is_inout;
		type->is_partial |= members[i].type->is_partial;
		type->is_vague |= members[i].type->is_vague;
		type->parts += members[i].type->parts;
	}
	if (type->parts > LIMIT_TYPE_PARTS && type->form != TYPE_CELL)
		report_limit(types->compiler, types->span, "parts in one type", LIMIT_TYPE_PARTS);
}

static struct front_type *new_composite(struct types *types, enum type_form form,
					const struct front_member *members, u32 count)
{
	struct compiler *compiler = types->compiler;
	struct front_type *type =
		types_new(types, form, kind_of_form(form, members->type), NULL, 1);

	types->has_evicting |= form_has(form, CONTAINER_EVICTS);
	set_arguments(types, type, type->variants, members, count);
	for (u32 i = 0; is_tuple(type) && i < count; i++) {
		members_of(type)[i].name =
			intern_string(compiler, arena_printf(&compiler->arena, "%u", i));
		types_name_part(types, type, members_of(type)[i].name, i);
	}
	return type;
}

/*
 * The pairs form a trie over the members, whose last link is the type. Gives the key of that link, or
 * NULL if a member has an error.
 */
static const void *follow_members(struct types *types, const void *prefix,
				  const struct front_member *members, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		void **slot;

		if (is_error(members[i].type))
			return NULL;
		slot = pair_slot(types->compiler, prefix,
				 (char *)members[i].type + members[i].is_inout);
		prefix = *slot = *slot ?: arena_alloc(&types->compiler->arena, 1);
	}
	return prefix;
}

struct front_type *types_compose(struct types *types, enum type_form form, bool is_async,
				 const struct front_member *members, u32 count)
{
	const void *key = follow_members(types, &types->roots[form][is_async], members, count);
	struct front_type *type =
		key ? pair_find(types->compiler, key, NULL) : types->special[ROLE_ERROR];

	if (!type) {
		type = new_composite(types, form, members, count);
		type->is_async = is_async;
		*pair_slot(types->compiler, key, NULL) = type;
	}
	return type;
}

struct front_type *types_endpoint(struct types *types, u8 kind, struct front_type *message)
{
	struct front_type *channel = types_wrap(types, TYPE_CHANNEL, message), *type;
	const void *key = &kind_table[kind];

	if (kind == KLO_KIND_CHANNEL || is_error(channel))
		return channel;
	type = pair_find(types->compiler, key, channel);
	if (!type) {
		type = new_composite(types, TYPE_CHANNEL, members_of(channel), 1);
		type->kind = kind;
		*pair_slot(types->compiler, key, channel) = type;
	}
	return type;
}

struct front_type *types_fixed(struct types *types, struct front_type *element, u32 length)
{
	const struct front_member member = { .type = element };
	const void *key = follow_members(types, &types->roots[TYPE_FIXED], &member, 1);
	const void *by_length = (const void *)(uintptr_t)length;
	struct front_type *type =
		key ? pair_find(types->compiler, key, by_length) : types->special[ROLE_ERROR];

	if (!type) {
		type = new_composite(types, TYPE_FIXED, &member, 1);
		type->extent = length;
		*pair_slot(types->compiler, key, by_length) = type;
	}
	return type;
}

struct front_type *types_instantiate(struct types *types, struct front_type *template,
				     const struct front_member *arguments, bool *is_new)
{
	const u32 count = template->arguments.count;
	const void *key = follow_members(types, &template->arguments, arguments, count);
	struct front_type *type =
		key ? pair_find(types->compiler, key, NULL) : types->special[ROLE_ERROR];

	*is_new = !type;
	if (type)
		return type;
	type = types_new(types, template->form, template->kind, template->name,
			 template->variant_count);
	type->item = template->item;
	type->template = template;
	type->extent = template->extent;
	set_arguments(types, type, &type->arguments, arguments, count);
	*pair_slot(types->compiler, key, NULL) = type;
	return type;
}

struct front_type *types_wrap(struct types *types, enum type_form form, struct front_type *inner)
{
	return types_compose(types, form, false, &(struct front_member){ .type = inner }, 1);
}

bool types_name_part(struct types *types, struct front_type *type, struct name *name, u32 index)
{
	void **slot = pair_slot(types->compiler, type, name);

	if (*slot)
		return false;
	*slot = type->form == TYPE_ENUM ? (void *)&type->variants[index] : &members_of(type)[index];
	return true;
}

s32 types_find_part(const struct types *types, const struct front_type *type,
		    const struct name *name)
{
	void *part;

	type = type->template ?: type;
	part = pair_find(types->compiler, type, name);
	if (!part)
		return -1;
	return (s32)(type->form == TYPE_ENUM ? (struct front_variant *)part - type->variants :
					       (struct front_member *)part - members_of(type));
}

static bool count_key_parts(const struct front_type *type, u32 *parts)
{
	if (type->role != ROLE_ORDINARY)
		return true;
	if (++*parts > KEY_PARTS_MAX || !kind_may_be_key(type->kind))
		return false;
	for (u32 v = 0; v < type->variant_count; v++) {
		for (u32 m = 0; m < type->variants[v].count; m++) {
			if (!count_key_parts(type->variants[v].members[m].type, parts))
				return false;
		}
	}
	return true;
}

bool is_key(const struct front_type *type)
{
	return count_key_parts(type, &(u32){ 0 });
}

#define NOT_SOLID (SOLID_DEPTH_MAX + 2)

/*
 * 1 for a scalar, and one more for each level above that. A type counts as NOT_SOLID while its members
 * are looked at, which ends a cycle. The search goes no deeper than @room, and stops at
 * its first failure, so only success is worth recording.
 */
static u32 solid_depth(struct front_type *type, u32 room)
{
	u32 depth = 0;

	if (type->role != ROLE_ORDINARY || type->is_partial)
		return 1;
	if (type->kind != KLO_KIND_STRUCT)
		return kind_is_counted(type->kind) || type->kind == KLO_KIND_NULL ? NOT_SOLID : 1;
	if (type->solid_depth || !room || !member_count(type))
		return type->solid_depth ?: NOT_SOLID;
	type->solid_depth = NOT_SOLID;
	for (u32 i = 0; i < member_count(type) && depth < NOT_SOLID; i++)
		depth = max(depth, 1 + solid_depth(members_of(type)[i].type, room - 1));
	type->solid_depth = depth < NOT_SOLID ? depth : 0;
	return depth;
}

bool is_solid(struct front_type *type)
{
	return solid_depth(type, SOLID_DEPTH_MAX) < NOT_SOLID;
}

static void add_text(struct types *types, struct spelling *out, const char *text)
{
	while (*text && out->text.count <= out->limit)
		vec_push(&types->compiler->arena, &out->text, *text++);
}

static void add_type(struct types *types, struct spelling *out, const struct front_type *type);

static void add_members(struct types *types, struct spelling *out, const char *open,
			const struct front_type *type, u32 count, const char *close)
{
	add_text(types, out, open);
	for (u32 i = 0; i < count; i++) {
		const struct front_member *member = &type_arguments(type).members[i];

		add_text(types, out, i ? ", " : "");
		add_text(types, out, member->is_inout ? "inout " : "");
		add_type(types, out, member->type);
	}
	add_text(types, out, close);
}

static void add_type(struct types *types, struct spelling *out, const struct front_type *type)
{
	bool wraps_function =
		type->form == TYPE_NULLABLE && inner_type(type)->form == TYPE_FUNCTION;

	if (form_container(type->form)) {
		add_text(types, out, form_container(type->form)->name);
		add_members(types, out, "<", type, member_count(type), ">");
		return;
	}
	switch (type->form) {
	case TYPE_NULLABLE:
		add_members(types, out, wraps_function ? "(" : "", type, 1,
			    wraps_function ? ")?" : "?");
		break;
	case TYPE_ARRAY:
		add_members(types, out, "[", type, 1, "]");
		break;
	case TYPE_FIXED:
		add_members(types, out, "[", type, 1,
			    arena_printf(&types->compiler->arena, "; %u]", type->extent));
		break;
	case TYPE_CHANNEL:
		add_text(types, out,
			 type->kind == KLO_KIND_CHANNEL ? "chan" : kind_name(type->kind));
		add_members(types, out, "<", type, 1, ">");
		break;
	case TYPE_TASK:
		add_members(types, out, "task<", type, 1, ">");
		break;
	case TYPE_FUNCTION:
		add_members(types, out, type->is_async ? "async fn(" : "fn(", type,
			    member_count(type) - 1, ")");
		if (result_type(type) != types->unit) {
			add_text(types, out, " -> ");
			add_type(types, out, result_type(type));
		}
		break;
	default:
		add_text(types, out, type->name ? type->name->text : "");
		if (is_tuple(type))
			add_members(types, out, "(", type, member_count(type), ")");
		else if (type->template)
			add_members(types, out, "<", type, type->arguments.count, ">");
	}
}

static const char *spell_within(struct types *types, const struct front_type *type, u32 limit)
{
	struct spelling out = { .limit = limit };

	add_type(types, &out, type);
	if (out.text.count <= limit)
		return arena_printf(&types->compiler->arena, "%.*s", (int)out.text.count,
				    out.text.items);
	while (utf8_continues(out.text.items[limit]))
		limit--;
	return arena_printf(&types->compiler->arena, "%.*s...", (int)limit, out.text.items);
}

const char *types_text(struct types *types, const struct front_type *type)
{
	return spell_within(types, type, LONGEST_TEXT);
}

struct name *types_run_name(struct types *types, const struct front_type *type)
{
	if (!is_tuple(type) && !type->template)
		return type->name;
	return intern_string(types->compiler, spell_within(types, type, TYPE_SPELLING_MAX));
}
