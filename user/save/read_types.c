// SPDX-License-Identifier: MIT
/* Checks a file's table of types, and interns them in the new run. */
#include "heap/task.h"
#include "save/reader.h"

struct table_builder {
	struct reader *reader;
	VEC(struct type_spec) types;
	VEC(struct variant_spec) variants;
	VEC(struct member_spec) members;
	VEC(char) names;
};

static u32 add_name(struct table_builder *table, const char *name)
{
	const u32 offset = table->names.count;

	if (offset && !*name)
		return 0;
	do
		vec_push(&table->reader->attempt.arena, &table->names, *name);
	while (*name++);
	return offset;
}

static void read_variant(struct table_builder *table)
{
	struct arena *arena = &table->reader->attempt.arena;
	struct input *in = &table->reader->in;
	struct variant_spec variant = { .first_member = table->members.count };

	get_array_of(in, 2);
	variant.name = add_name(table, get_c_name(in));
	for (u64 left = get_length(in, CBOR_ARRAY); left; left--, variant.member_count++) {
		struct member_spec member;

		get_array_of(in, 3);
		member.name = add_name(table, get_c_name(in));
		member.type = get_below(in, table->reader->type_items.count);
		member.is_inout = get_bool(in);
		vec_push(arena, &table->members, member);
	}
	vec_push(arena, &table->variants, variant);
}

static u8 primitive_kind(struct reader *reader, const char *name)
{
	for (u32 kind = 0; kind <= UINT8_MAX; kind++)
		if (type_primitive(reader->attempt.task, kind) && kind != KLO_KIND_MODULE &&
		    kind != KLO_KIND_INTERNAL && !strcmp(name, kind_name(kind)))
			return kind;
	input_fail(&reader->in, "a kind of type that is known");
}

static void read_type(struct table_builder *table)
{
	struct input *in = &table->reader->in;
	struct type_spec spec = { .first_variant = table->variants.count };
	const u32 first_member = table->members.count;
	const struct form_name *form;
	const char *form_name;
	u32 members;

	get_array_of(in, 3);
	form_name = get_c_name(in);
	form = form_by_name(form_name);
	spec.name = add_name(table, get_c_name(in));
	for (u64 left = get_length(in, CBOR_ARRAY); left; left--, spec.variant_count++)
		read_variant(table);
	members = table->members.count - first_member;
	spec.form = form ? form->form : TYPE_PRIMITIVE;
	spec.kind = form ? form->kind : primitive_kind(table->reader, form_name);
	spec.is_async = form && form->is_async;
	if (spec.form == TYPE_ENUM)
		spec.kind = members ? KLO_KIND_VARIANT : KLO_KIND_ENUM;
	else if (spec.variant_count != !!form ||
		 (form && form->members && members != form->members) ||
		 (spec.form == TYPE_FUNCTION && !members))
		input_fail(in, "a type with other parts");
	if (spec.form == TYPE_NULLABLE)
		spec.kind = KLO_KIND_NULLABLE;
	vec_push(&table->reader->attempt.arena, &table->types, spec);
}

static const struct type_spec *first_member(const struct table_builder *table,
					    const struct type_spec *spec)
{
	const struct variant_spec *variant = &table->variants.items[spec->first_variant];

	return &table->types.items[table->members.items[variant->first_member].type];
}

static bool is_key(u8 kind)
{
	return kind_is_integer(kind) || kind == KLO_KIND_BOOL || kind == KLO_KIND_CHAR ||
	       kind == KLO_KIND_STRING;
}

/* What could not be settled until every type had been read. */
static void relate_types(struct table_builder *table)
{
	struct input *in = &table->reader->in;

	vec_for_each(member, &table->members)
		if (table->types.items[member->type].form == TYPE_CAPTURES)
			input_fail(in, "a member that is a value");
	vec_for_each(spec, &table->types) {
		if (spec->form == TYPE_NULLABLE)
			spec->kind = kind_nullable(first_member(table, spec)->kind);
		if (spec->form == TYPE_MAP && !is_key(first_member(table, spec)->kind))
			input_fail(in, "a type that can be a key");
	}
}

void read_types(struct reader *reader)
{
	struct table_builder builder = { .reader = reader };
	struct type_table table;

	if (reader->type_items.count > TYPE_ID_LIMIT)
		input_fail(&reader->in, "no more types than a run can have");
	add_name(&builder, "");
	vec_for_each(item, &reader->type_items) {
		reader->in.next = *item;
		read_type(&builder);
	}
	relate_types(&builder);
	table = (struct type_table){ builder.types.items, builder.variants.items,
				     builder.members.items, builder.names.items,
				     builder.types.count };
	reader->types = arena_array(&reader->attempt.arena, const struct klo_type *, table.count);
	attempt_check(&reader->attempt,
		      type_intern_table(reader->attempt.task, &table, reader->types));
}

const struct klo_type *get_type(struct reader *reader)
{
	const struct klo_type *type =
		reader->types[get_below(&reader->in, reader->type_items.count)];

	if (type->form == TYPE_CAPTURES)
		input_fail(&reader->in, "the type of a value");
	return type;
}
