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
	bool has_extent;
	u32 members;

	has_extent = get_if(in, CBOR_INITIAL(CBOR_ARRAY, 4));
	if (!has_extent)
		get_array_of(in, 3);
	form_name = get_c_name(in);
	form = form_by_name(form_name);
	spec.name = add_name(table, get_c_name(in));
	for (u64 left = get_length(in, CBOR_ARRAY); left; left--, spec.variant_count++)
		read_variant(table);
	if (has_extent)
		spec.extent = get_below(in, SOLID_SIZE_MAX + 1);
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
	}
}

/* Gives the number that the module's first type gets. */
static u32 add_module_types(struct table_builder *builder, const struct module *module)
{
	const struct type_table table = tree_type_table(module->tree);
	struct arena *arena = &builder->reader->attempt.arena;
	const u32 first = builder->types.count;

	for (const struct type_spec *type = table.types; type < table.types + table.count; type++) {
		struct type_spec spec = *type;

		spec.name = add_name(builder, table.names + type->name);
		spec.first_variant = builder->variants.count;
		vec_push(arena, &builder->types, spec);
		for (u32 v = 0; v < type->variant_count; v++) {
			const struct variant_spec *variant =
				&table.variants[type->first_variant + v];

			vec_push(arena, &builder->variants,
				 (struct variant_spec){
					 add_name(builder, table.names + variant->name),
					 builder->members.count, variant->member_count });
			for (u32 m = 0; m < variant->member_count; m++) {
				struct member_spec member =
					table.members[variant->first_member + m];

				member.name = add_name(builder, table.names + member.name);
				member.type += first;
				vec_push(arena, &builder->members, member);
			}
		}
	}
	return first;
}

static const struct klo_type **intern(struct table_builder *builder)
{
	struct attempt *attempt = &builder->reader->attempt;
	const struct type_table table = { builder->types.items, builder->variants.items,
					  builder->members.items, builder->names.items,
					  builder->types.count };
	const struct klo_type **types =
		arena_array(&attempt->arena, const struct klo_type *, table.count);

	attempt_check(attempt, type_intern_unpinned(attempt->task, &table, types));
	return types;
}

/* The number, in the module, of the struct or enum that replaces @type. */
static u32 find_replacement(const struct module *module, const struct klo_type *type)
{
	const struct tree *tree = module->tree;

	for (u32 i = 0; type_is_nominal(type) && i < tree->exports.count; i++) {
		const struct tree_function *taker = tree_function(
			tree, tree_section(tree, exports, struct tree_symbol)[i].function);
		const u32 number = tree_locals(tree, taker)->type;

		if (!strcmp(module->types[number]->name, type->name))
			return number;
	}
	return NOT_NUMBERED;
}

/* Interns the table again, with each mention of a type that is replaced pointing to the new one. */
static const struct klo_type **replace_types(struct table_builder *builder)
{
	const struct reader *reader = builder->reader;
	const u32 count = builder->types.count, members = builder->members.count;
	const u32 first_new = add_module_types(builder, reader->new_types);
	u32 *numbers = arena_array(&builder->reader->attempt.arena, u32, count);
	const struct klo_type **types;

	for (u32 i = 0; i < count; i++) {
		const u32 replacement = find_replacement(reader->new_types, reader->types[i]);

		numbers[i] = replacement == NOT_NUMBERED ? i : first_new + replacement;
		if (numbers[i] != i)
			builder->types.items[i] = builder->types.items[first_new + TREE_UNIT_TYPE];
	}
	for (u32 i = 0; i < members; i++)
		builder->members.items[i].type = numbers[builder->members.items[i].type];
	types = intern(builder);
	for (u32 i = 0; i < count; i++)
		types[i] = types[numbers[i]];
	return types;
}

void read_types(struct reader *reader)
{
	struct table_builder builder = { .reader = reader };
	struct arena *arena = &reader->attempt.arena;
	const struct klo_type **replaced;

	if (reader->type_items.count > TYPE_ID_LIMIT)
		input_fail(&reader->in, "no more types than a run can have");
	add_name(&builder, "");
	vec_for_each(item, &reader->type_items) {
		reader_seek(reader, *item);
		read_type(&builder);
	}
	relate_types(&builder);
	reader->types = intern(&builder);
	if (reader->options->types)
		load_new_types(reader);
	replaced = reader->new_types ? replace_types(&builder) : reader->types;
	reader->replacements = arena_array(arena, const struct klo_type *, TYPE_ID_LIMIT);
	reader->conversions = arena_array(arena, struct conversion *, TYPE_ID_LIMIT);
	for (u32 i = 0; i < reader->type_items.count; i++)
		reader->replacements[reader->types[i]->id] = replaced[i];
}

const struct klo_type *get_type(struct reader *reader)
{
	const struct klo_type *type =
		reader->types[get_below(&reader->in, reader->type_items.count)];

	if (type->form == TYPE_CAPTURES)
		input_fail(&reader->in, "the type of a value");
	return type;
}
