// SPDX-License-Identifier: MIT
/* Gives meaning to written types, and to the declarations of structs and enums. */
#include <string.h>

#include "front/check/check.h"

static const struct generic_type {
	const char *name, *example;
	enum type_form form;
	u32 arguments;
} generic_types[] = {
#define CONTAINER(id, name, example, traits) \
	{ #name, example, TYPE_##id, (traits)&CONTAINER_KEYED ? 2 : 1 },
#include "heap/container_list.h"
#undef CONTAINER
	{ "chan", "chan<int>", TYPE_CHANNEL, 1 },
	{ "task", "task<int>", TYPE_TASK, 1 },
};

static struct front_type *find_named_type(struct checker *checker, const struct name *name)
{
	for (struct type_binding *bound = checker->environment.types; bound; bound = bound->outer)
		if (bound->name == name)
			return bound->type;
	return name->type && is_visible(checker, name->type->span) ? name->type :
								     name->builtin_type;
}

static void report_unknown_type(struct checker *checker, const struct syntax *syntax)
{
	static const char *const foreign[][2] = {
		{ "String", "str" },	    { "string", "str" }, { "Vec", "[T]" },
		{ "Array", "[T]" },	    { "Option", "T?" },	 { "Optional", "T?" },
		{ "HashMap", "map<K, V>" }, { "Box", "T" },	 { "double", "float" },
		{ "Double", "float" },	    { "void", "()" },	 { "byte", "u8" },
	};
	struct speller speller = { .wrong = syntax->name->text };
	struct compiler *compiler = checker->compiler;

	report_at(compiler, syntax_name_span(syntax), "cannot find the type `%s`",
		  syntax->name->text);
	if (!compiler->last_error)
		return;
	if (syntax->name->type) {
		help_with_import(checker, syntax->name->type->span);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++) {
		if (!strcmp(syntax->name->text, foreign[i][0])) {
			report_help(compiler, "write `%s`", foreign[i][1]);
			return;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(generic_types); i++)
		speller_consider(&speller, generic_types[i].name);
	for (u32 i = 0; i < compiler->name_capacity; i++)
		if (compiler->names[i] && find_named_type(checker, compiler->names[i]))
			speller_consider(&speller, compiler->names[i]->text);
	if (!speller_help(compiler, &speller))
		report_help(compiler, "declare it as a `struct` or an `enum`, or import its file");
}

static bool admit_key(struct checker *checker, struct key_use use)
{
	if (is_key(use.type))
		return true;
	report_at(checker->compiler, use.span, "`%s` cannot be a %s's key",
		  spell(checker, use.type), use.container);
	report_help(checker->compiler, KEY_RULE "%s",
		    kind_may_be_key(use.type->kind) ? ", which do not contain themselves" : "");
	return false;
}

void finish_types(struct checker *checker)
{
	checker->types_are_defined = true;
	vec_for_each(use, &checker->early_keys)
		admit_key(checker, *use);
}

static struct front_type *resolve_generic(struct checker *checker, struct syntax *syntax,
					  const struct generic_type *generic)
{
	struct front_member members[2] = { { .type = checker->types->unit } };

	if (syntax->list.count != generic->arguments) {
		report_at(checker->compiler, syntax->span, "`%s` takes %u type argument%s",
			  generic->name, generic->arguments, plural(generic->arguments));
		report_help(checker->compiler, "write it as in `%s`", generic->example);
		return special(checker, ROLE_ERROR);
	}
	for (u32 i = 0; i < generic->arguments; i++)
		members[i].type = resolve_type(checker, syntax->list.items[i]);
	if (form_has(generic->form, CONTAINER_KEYED)) {
		const struct key_use use = { members[0].type, syntax->list.items[0]->span,
					     generic->name };

		if (!checker->types_are_defined)
			vec_push(&checker->compiler->arena, &checker->early_keys, use);
		else if (!admit_key(checker, use))
			return special(checker, ROLE_ERROR);
	}
	return types_compose(checker->types, generic->form, false, members, generic->arguments);
}

static struct front_type *resolve_named(struct checker *checker, struct syntax *syntax)
{
	struct front_type *type = find_named_type(checker, syntax->name);

	if (type && syntax->name->type && type == syntax->name->builtin_type)
		note_change(checker, CHANGE_IMPORTERS_NAME);
	if (type && !syntax->list.count)
		return type;
	for (size_t i = 0; i < ARRAY_SIZE(generic_types); i++)
		if (!strcmp(syntax->name->text, generic_types[i].name))
			return resolve_generic(checker, syntax, &generic_types[i]);
	if (type) {
		report_at(checker->compiler, syntax->span, "`%s` takes no type arguments",
			  syntax->name->text);
		report_help(checker->compiler, "write `%s` alone", syntax->name->text);
	} else {
		report_unknown_type(checker, syntax);
	}
	return special(checker, ROLE_ERROR);
}

/* Each of @parameters is a type, or a parameter that has one. */
static struct front_type *resolve_function(struct checker *checker, const syntax_list *parameters,
					   struct syntax *result, bool is_async)
{
	u32 count = parameters->count;
	struct front_member *members =
		arena_array(&checker->compiler->arena, struct front_member, count + 1);

	if (count > LIMIT_PARAMETERS)
		report_limit(checker->compiler, parameters->items[LIMIT_PARAMETERS]->span,
			     "parameters", LIMIT_PARAMETERS);
	for (u32 i = 0; i < count; i++) {
		struct syntax *parameter = parameters->items[i];

		members[i].is_inout = parameter->token == TOKEN_INOUT;
		members[i].type = resolve_type(
			checker, parameter->kind == SYNTAX_LET ? parameter->type : parameter);
	}
	members[count].type = result ? resolve_type(checker, result) : checker->types->unit;
	return types_compose(checker->types, TYPE_FUNCTION, is_async, members, count + 1);
}

struct front_type *resolve_signature(struct checker *checker, struct syntax_function *function)
{
	checker->types->span = function->span;
	return resolve_function(checker, &function->parameters, function->result,
				function->is_async);
}

struct front_type *resolve_type(struct checker *checker, struct syntax *syntax)
{
	checker->types->span = syntax->span;
	switch (syntax->kind) {
	case SYNTAX_NAMED_TYPE:
		return resolve_named(checker, syntax);
	case SYNTAX_ARRAY_TYPE:
		return types_wrap(checker->types, TYPE_ARRAY, resolve_type(checker, syntax->type));
	case SYNTAX_NULLABLE_TYPE:
		return types_wrap(checker->types, TYPE_NULLABLE,
				  resolve_type(checker, syntax->type));
	case SYNTAX_FUNCTION_TYPE:
		return resolve_function(checker, &syntax->list, syntax->type,
					syntax->token == TOKEN_ASYNC);
	default:
		return checker->types->unit;
	}
}

/* The kind is settled first, since that of a nullable field depends on it. */
void declare_type(struct checker *checker, struct syntax *syntax)
{
	bool is_enum = syntax->kind == SYNTAX_ENUM_ITEM;
	u32 limit = is_enum ? LIMIT_VARIANTS : LIMIT_FIELDS;
	u8 kind = is_enum ? KLO_KIND_ENUM : KLO_KIND_STRUCT;
	struct name *name = syntax->name;

	if (name->type) {
		report_at(checker->compiler, syntax_name_span(syntax),
			  "the type `%s` is defined twice", name->text);
		report_help(checker->compiler, "rename one of them");
		report_note(checker->compiler, name->type->span, "the other is here");
		return;
	}
	if (syntax->list.count > limit)
		report_limit(checker->compiler, syntax_name_span(syntax),
			     is_enum ? "variants" : "fields", limit);
	vec_for_each(member, &syntax->list)
		if ((*member)->list.count)
			kind = KLO_KIND_VARIANT;
	name->type = types_new(checker->types, is_enum ? TYPE_ENUM : TYPE_STRUCT, kind, name,
			       is_enum ? syntax->list.count : 1);
	name->type->span = syntax_name_span(syntax);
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

/* A default is a constant, named as in `Order.venue`, which no program can write. */
static void define_default(struct checker *checker, struct front_type *type, u32 field,
			   struct syntax *syntax)
{
	struct compiler *compiler = checker->compiler;
	struct item *item = new_item(checker, syntax);

	item->name = intern_string(compiler, arena_printf(&compiler->arena, "%s.%s",
							  type->name->text, syntax->name->text));
	members_of(type)[field].fallback = item;
	vec_push(&compiler->arena, &checker->program->defaults,
		 (struct field_default){ .record = type, .field = field });
}

void define_type(struct checker *checker, struct syntax *syntax)
{
	struct front_type *type = syntax->name->type;

	if (type->span.start != syntax->position)
		return;
	if (type->form == TYPE_STRUCT)
		allocate_members(checker, type->variants, syntax->list.count);
	for (u32 i = 0; i < syntax->list.count; i++) {
		struct syntax *member = syntax->list.items[i];

		if (type->form == TYPE_ENUM) {
			define_variant(checker, &type->variants[i], member);
		} else {
			members_of(type)[i].name = member->name;
			members_of(type)[i].type = resolve_type(checker, member->type);
			if (member->left)
				define_default(checker, type, i, member);
		}
		if (!types_name_part(checker->types, type, member->name, i)) {
			report_at(checker->compiler, syntax_name_span(member),
				  "`%s` is declared twice in `%s`", member->name->text,
				  type->name->text);
			report_help(checker->compiler, "rename or remove one of them");
		}
	}
}
