// SPDX-License-Identifier: MIT
/* Gives meaning to written types. */
#include <string.h>

#include "front/check/check.h"

static const struct generic_type {
	const char *name, *example;
	enum type_form form;
	u32 arguments;
	u8 kind; /* of a TYPE_CHANNEL */
} generic_types[] = {
#define CONTAINER(id, name, example, traits) \
	{ #name, example, TYPE_##id, (traits)&CONTAINER_KEYED ? 2 : 1, 0 },
#include "heap/container_list.h"
#undef CONTAINER
	{ "chan", "chan<int>", TYPE_CHANNEL, 1, KLO_KIND_CHANNEL },
	{ "broadcast", "broadcast<int>", TYPE_CHANNEL, 1, KLO_KIND_BROADCAST },
	{ "subscription", "subscription<int>", TYPE_CHANNEL, 1, KLO_KIND_SUBSCRIPTION },
	{ "task", "task<int>", TYPE_TASK, 1, 0 },
};

static struct front_type *find_type_variable(const struct checker *checker, const struct name *name)
{
	for (struct type_binding *bound = checker->environment.types; bound; bound = bound->outer)
		if (bound->name == name)
			return bound->type;
	return NULL;
}

static bool names_type(const struct checker *checker, const struct name *name)
{
	return name->builtin_type || find_type_variable(checker, name) ||
	       find_item(checker, name, TYPES_BY_NAME);
}

static void report_unknown_type(struct checker *checker, const struct syntax *syntax)
{
	static const char *const foreign[][2] = {
		{ "String", "str" },
		{ "string", "str" },
		{ "Vec", "[T]" },
		{ "Array", "[T]" },
		{ "Option", "T?" },
		{ "Optional", "T?" },
		{ "HashMap", "map<K, V>" },
		{ "Box", "T" },
		{ "double", "float" },
		{ "Double", "float" },
		{ "void", "()" },
		{ "byte", "u8" },
		{ "BTreeMap", "sorted_map<K, V>" },
		{ "VecDeque", "deque<T>" },
		{ "HashSet", "map<T, ()>" },
		{ "rune", "char" },
		{ "int64", "int" },
		{ "uint64", "u64" },
		{ "Result", "enum Result<T, E> { Ok(T), Err(E) }" },
	};
	struct speller speller = { .wrong = syntax->name->text };
	struct compiler *compiler = checker->compiler;

	report_at(compiler, syntax_name_span(syntax), "cannot find the type `%s`",
		  syntax->name->text);
	if (!compiler->last_error || help_with_hidden(checker, syntax->name, TYPES_BY_NAME))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++) {
		if (!strcmp(syntax->name->text, foreign[i][0])) {
			report_help(compiler, "write `%s`", foreign[i][1]);
			return;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(generic_types); i++)
		speller_consider(&speller, generic_types[i].name);
	for (u32 i = 0; i < compiler->name_capacity; i++)
		if (compiler->names[i] && names_type(checker, compiler->names[i]))
			speller_consider(&speller, compiler->names[i]->text);
	if (!speller_help(compiler, &speller))
		report_help(compiler, "declare it as a `struct` or an `enum`, or import its file");
}

bool admit_type(struct checker *checker, struct front_type *type, struct span span)
{
	struct front_type *key;

	if (!form_has(type->form, CONTAINER_KEYED) && !type->extent)
		return true;
	if (!checker->types_are_defined) {
		vec_push(&checker->compiler->arena, &checker->early_uses,
			 (struct type_use){ type, span });
		return true;
	}
	if (type->extent)
		return admit_solid(checker, type, span);
	key = inner_type(type);
	if (is_key(key))
		return true;
	report_at(checker->compiler, span, "`%s` cannot be a %s's key", spell(checker, key),
		  form_container(type->form)->name);
	report_help(checker->compiler, KEY_RULE "%s",
		    kind_may_be_key(key->kind) ? ", which do not contain themselves" : "");
	return false;
}

static struct front_member *resolve_list(struct checker *checker, const syntax_list *list)
{
	struct front_member *members =
		arena_array(&checker->compiler->arena, struct front_member, list->count);

	for (u32 i = 0; i < list->count; i++)
		members[i].type = resolve_type(checker, list->items[i]);
	return members;
}

static bool has_type_arguments(struct checker *checker, const struct syntax *syntax, u32 count,
			       const char *example)
{
	if (syntax->list.count == count)
		return true;
	if (count) {
		report_at(checker->compiler, syntax->span, "`%s` takes %u type argument%s",
			  syntax->name->text, count, plural(count));
		report_help(checker->compiler, "write it as in `%s`", example);
	} else {
		report_at(checker->compiler, syntax->span, "`%s` takes no type arguments",
			  syntax->name->text);
		report_help(checker->compiler, "write `%s` alone", syntax->name->text);
	}
	return false;
}

static struct front_type *resolve_generic(struct checker *checker, struct syntax *syntax,
					  const struct generic_type *generic)
{
	struct front_type *type;

	if (!has_type_arguments(checker, syntax, generic->arguments, generic->example))
		return special(checker, ROLE_ERROR);
	if (generic->form == TYPE_CHANNEL)
		return types_endpoint(checker->types, generic->kind,
				      resolve_type(checker, syntax->list.items[0]));
	type = types_compose(checker->types, generic->form, false,
			     resolve_list(checker, &syntax->list), generic->arguments);
	return admit_type(checker, type, syntax->list.items[0]->span) ?
		       type :
		       special(checker, ROLE_ERROR);
}

void bind_type_variables(struct checker *checker, const struct item *item)
{
	const syntax_list names = syntax_type_parameters(item->syntax);
	struct compiler *compiler = checker->compiler;

	if (names.count > LIMIT_PARAMETERS)
		report_limit(compiler, names.items[0]->span, "type parameters", LIMIT_PARAMETERS);
	for (u32 i = 0; i < names.count; i++) {
		struct type_binding *binding = arena_new(&compiler->arena, struct type_binding);

		binding->name = names.items[i]->name;
		binding->type =
			types_new(checker->types, TYPE_PRIMITIVE, KLO_KIND_NULL, binding->name, 0);
		binding->type->role = ROLE_VARIABLE;
		binding->type->is_partial = true;
		binding->type->index = i;
		binding->outer = checker->environment.types;
		checker->environment.types = binding;
	}
}

struct front_type *declared_type(struct checker *checker, struct item *item)
{
	const struct environment outer = checker->environment;

	if (item->type)
		return item->type;
	if (item->state == ITEM_ACTIVE) {
		report_at(checker->compiler, item->span,
			  "the alias `%s` stands for a type that contains it", item->name->text);
		report_help(checker->compiler, "only a `struct` or an `enum` can be recursive");
		return special(checker, ROLE_ERROR);
	}
	item->state = ITEM_ACTIVE;
	checker->environment = item->environment;
	bind_type_variables(checker, item);
	item->type = resolve_type(checker, item->syntax->type);
	checker->environment = outer;
	return item->type;
}

static struct front_type *resolve_declared(struct checker *checker, struct syntax *syntax,
					   struct item *item)
{
	const syntax_list names = syntax_type_parameters(item->syntax);
	struct front_type *type = declared_type(checker, item);
	const char *example = NULL;

	if (names.count && names.count != syntax->list.count)
		example = source_quote(
			checker->compiler,
			(struct span){ item->span.start, item->syntax->left->span.end },
			"Name<int>");
	if (!has_type_arguments(checker, syntax, names.count, example))
		return special(checker, ROLE_ERROR);
	return substitute_type(checker, type, resolve_list(checker, &syntax->list));
}

/* A program's own `map` or `task` that takes no type arguments leaves the built-in one in reach. */
static struct front_type *resolve_named(struct checker *checker, struct syntax *syntax)
{
	struct front_type *type = find_type_variable(checker, syntax->name);
	struct item *item = type ? NULL : find_item(checker, syntax->name, TYPES_BY_NAME);

	if (item && (item->syntax->left || !syntax->list.count))
		return resolve_declared(checker, syntax, item);
	if (!type && !item && syntax->name->builtin_type && syntax->name->type_item)
		note_change(checker, CHANGE_IMPORTERS_NAME);
	type = type ?: syntax->name->builtin_type;
	if (type && !syntax->list.count)
		return type;
	for (size_t i = 0; i < ARRAY_SIZE(generic_types); i++)
		if (!strcmp(syntax->name->text, generic_types[i].name))
			return resolve_generic(checker, syntax, &generic_types[i]);
	if (type || item)
		has_type_arguments(checker, syntax, 0, NULL);
	else
		report_unknown_type(checker, syntax);
	return special(checker, ROLE_ERROR);
}

struct item *find_generic(const struct checker *checker, const struct name *name)
{
	struct item *item =
		find_type_variable(checker, name) ? NULL : find_item(checker, name, TYPES_BY_NAME);

	return item && syntax_type_parameters(item->syntax).count ? item : NULL;
}

struct front_type *resolve_constructor(struct checker *checker, struct syntax *name)
{
	const struct item *generic = find_generic(checker, name->name);

	return generic ? generic->type : resolve_type(checker, name);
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

static struct front_type *resolve_by_kind(struct checker *checker, struct syntax *syntax)
{
	switch (syntax->kind) {
	case SYNTAX_NAMED_TYPE:
		return resolve_named(checker, syntax);
	case SYNTAX_ARRAY_TYPE:
		if (syntax->right)
			return resolve_fixed(checker, syntax);
		return types_wrap(checker->types, TYPE_ARRAY, resolve_type(checker, syntax->type));
	case SYNTAX_TUPLE_TYPE:
		return types_compose(checker->types, TYPE_STRUCT, false,
				     resolve_list(checker, &syntax->list), syntax->list.count);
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

struct front_type *resolve_type(struct checker *checker, struct syntax *syntax)
{
	struct front_type *type;

	checker->types->span = syntax->span;
	if (++checker->type_depth > LIMIT_TYPE_PARTS)
		report_limit(checker->compiler, syntax->span, "parts in one type",
			     LIMIT_TYPE_PARTS);
	type = resolve_by_kind(checker, syntax);
	checker->type_depth--;
	return type;
}
