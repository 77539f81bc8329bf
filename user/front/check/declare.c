// SPDX-License-Identifier: MIT
/*
 * Structs and enums, and the instances of generic ones.
 *
 * A declaration is resolved once, into a template. An instance gets the template's members with its
 * own arguments in place of the variables. Those may name further instances, or the same one, so an
 * instance is first made with no members and waits in a list.
 */
#include "front/check/check.h"

/* Gives them in the order of their numbers. */
static struct front_member *list_variables(struct checker *checker, u32 count)
{
	struct front_member *variables =
		arena_array(&checker->compiler->arena, struct front_member, count);
	const struct type_binding *bound = checker->environment.types;

	for (; count--; bound = bound->outer)
		variables[count] = (struct front_member){ bound->name, bound->type };
	return variables;
}

/* The kind is settled first, since that of a nullable field depends on it. */
void declare_type(struct checker *checker, struct item *item)
{
	const struct syntax *syntax = item->syntax;
	const u32 count = syntax_type_parameters(syntax).count;
	bool is_enum = syntax->kind == SYNTAX_ENUM_ITEM;
	u32 limit = is_enum ? LIMIT_VARIANTS : LIMIT_FIELDS;
	u8 kind = is_enum ? KLO_KIND_ENUM : KLO_KIND_STRUCT;
	struct front_type *type;

	if (syntax->kind == SYNTAX_ALIAS_ITEM)
		return;
	if (syntax->list.count > limit)
		report_limit(checker->compiler, item->span, is_enum ? "variants" : "fields", limit);
	vec_for_each(member, &syntax->list)
		if ((*member)->list.count)
			kind = KLO_KIND_VARIANT;
	type = types_new(checker->types, is_enum ? TYPE_ENUM : TYPE_STRUCT, kind, item->name,
			 is_enum ? syntax->list.count : 1);
	type->item = item;
	item->type = type;
	if (!count)
		return;
	bind_type_variables(checker, item);
	type->template = type;
	type->is_partial = true;
	type->arguments =
		(struct front_variant){ .members = list_variables(checker, count), .count = count };
	item->environment = checker->environment;
	checker->environment.types = NULL;
}

static void allocate_members(struct checker *checker, struct front_variant *variant, u32 count)
{
	variant->members = arena_array(&checker->compiler->arena, struct front_member, count);
	variant->count = count;
}

static void define_variant(struct checker *checker, struct front_variant *variant,
			   struct syntax *syntax)
{
	if (syntax->list.count > LIMIT_PARAMETERS)
		report_limit(checker->compiler, syntax_name_span(syntax), "fields in one variant",
			     LIMIT_PARAMETERS);
	variant->name = syntax->name;
	allocate_members(checker, variant, syntax->list.count);
	for (u32 i = 0; i < variant->count; i++)
		variant->members[i].type = resolve_type(checker, syntax->list.items[i]);
}

/*
 * A default is a constant, named as in `Order.venue`, which no program can write. Each instance has
 * its own, in which the type parameters stand for its arguments.
 */
static void define_default(struct checker *checker, struct front_type *type, u32 field)
{
	struct syntax *syntax = type->item->syntax->list.items[field];
	struct compiler *compiler = checker->compiler;
	struct item *item;

	if (!syntax->left)
		return;
	item = new_item(checker, syntax);
	item->name = intern_string(compiler, arena_printf(&compiler->arena, "%s.%s",
							  type->name->text, syntax->name->text));
	item->environment = (struct environment){ .file = type->item->environment.file };
	for (u32 i = 0; i < type->arguments.count; i++)
		item->environment.types = arena_copy(
			&compiler->arena,
			&(struct type_binding){ type->template->arguments.members[i].name,
						type->arguments.members[i].type,
						item->environment.types },
			sizeof(struct type_binding));
	members_of(type)[field].fallback = item;
	if (!type->is_partial)
		vec_push(&compiler->arena, &checker->program->defaults,
			 (struct field_default){ .record = type, .field = field });
}

void define_type(struct checker *checker, struct item *item)
{
	struct front_type *type = declared_type(checker, item);
	const syntax_list *members = &item->syntax->list;

	if (item->syntax->kind == SYNTAX_ALIAS_ITEM)
		return;
	checker->environment = item->environment;
	admit_type(checker, type, syntax_name_span(item->syntax));
	if (type->form == TYPE_STRUCT)
		allocate_members(checker, type->variants, members->count);
	for (u32 i = 0; i < members->count; i++) {
		struct syntax *member = members->items[i];

		if (type->form == TYPE_ENUM) {
			define_variant(checker, &type->variants[i], member);
		} else {
			members_of(type)[i].name = member->name;
			members_of(type)[i].type = resolve_type(checker, member->type);
			define_default(checker, type, i);
		}
		if (!types_name_part(checker->types, type, member->name, i)) {
			report_at(checker->compiler, syntax_name_span(member),
				  "`%s` is declared twice in `%s`", member->name->text,
				  type->name->text);
			report_help(checker->compiler, "rename or remove one of them");
		}
	}
	checker->environment.types = NULL;
}

static void define_instance(struct checker *checker, struct front_type *type)
{
	for (u32 v = 0; v < type->variant_count; v++) {
		const struct front_variant *pattern = &type->template->variants[v];
		struct front_variant *variant = &type->variants[v];

		variant->name = pattern->name;
		allocate_members(checker, variant, pattern->count);
		checker->type_members += 1 + pattern->count;
		for (u32 i = 0; i < pattern->count; i++) {
			variant->members[i].name = pattern->members[i].name;
			variant->members[i].type = substitute_type(
				checker, pattern->members[i].type, type->arguments.members);
			if (type->form == TYPE_STRUCT)
				define_default(checker, type, i);
		}
	}
	if (checker->type_members > LIMIT_EXPANSION)
		report_limit(checker->compiler, checker->types->span,
			     "fields in instances of generic types", LIMIT_EXPANSION);
}

/* The latest goes first, so a type that needs ever larger ones soon meets the limit on their size. */
void finish_types(struct checker *checker)
{
	checker->types_are_defined = false;
	while (checker->undefined.count)
		define_instance(checker, vec_pop(&checker->undefined));
	checker->types_are_defined = true;
	vec_for_each(use, &checker->early_uses)
		admit_type(checker, use->type, use->span);
	checker->early_uses.count = 0;
}

struct front_type *apply_arguments(struct checker *checker, struct front_type *pattern,
				   const struct front_member *arguments)
{
	struct front_type *type;
	bool is_new;

	if (pattern->form == TYPE_CHANNEL)
		return types_endpoint(checker->types, pattern->kind, arguments->type);
	if (pattern->form == TYPE_FIXED)
		return types_fixed(checker->types, arguments->type, pattern->extent);
	if (!pattern->template)
		return types_compose(checker->types, pattern->form, pattern->is_async, arguments,
				     member_count(pattern));
	type = types_instantiate(checker->types, pattern->template, arguments, &is_new);
	if (is_new && is_complete(type)) {
		vec_push(&checker->compiler->arena, &checker->undefined, type);
		if (checker->types_are_defined)
			finish_types(checker);
	}
	return type;
}

struct front_type *substitute_type(struct checker *checker, struct front_type *pattern,
				   const struct front_member *arguments)
{
	struct front_variant parts;
	struct front_type *type;

	if (!pattern->is_partial)
		return pattern;
	if (pattern->role == ROLE_VARIABLE)
		return arguments[pattern->index].type;
	parts = type_arguments(pattern);
	parts.members = arena_copy(&checker->compiler->arena, parts.members,
				   parts.count * sizeof(*parts.members));
	for (u32 i = 0; i < parts.count; i++)
		parts.members[i].type = substitute_type(checker, parts.members[i].type, arguments);
	type = apply_arguments(checker, pattern, parts.members);
	return admit_type(checker, type, checker->types->span) ? type :
								 special(checker, ROLE_ERROR);
}
