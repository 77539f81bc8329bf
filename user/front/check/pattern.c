// SPDX-License-Identifier: MIT
/* Resolves patterns, and turns them into tests and bindings. */
#include "front/check/pattern.h"

#include <string.h>

struct bound_name {
	struct syntax *syntax;
	struct node *value;
};

typedef VEC(struct bound_name) bound_names;

static struct pattern *new_pattern(struct checker *checker, enum pattern_kind kind,
				   struct front_type *type, u32 count)
{
	struct pattern *pattern = arena_new(&checker->compiler->arena, struct pattern);

	pattern->kind = kind;
	pattern->type = type;
	pattern->count = count;
	pattern->parts = arena_array(&checker->compiler->arena, struct pattern *, count);
	return pattern;
}

struct pattern *pattern_present(struct checker *checker, struct front_type *type,
				struct pattern *inner)
{
	struct pattern *pattern = new_pattern(checker, PATTERN_FORM, type, 1);

	pattern->form = true;
	pattern->parts[0] = inner;
	return pattern;
}

/* Stands for a pattern with an error, and still binds the names in its @parts. */
static struct pattern *resolve_broken(struct checker *checker, const syntax_list *parts)
{
	struct front_type *error = special(checker, ROLE_ERROR);
	struct pattern *pattern = new_pattern(checker, PATTERN_FORM, error, parts->count);

	for (u32 i = 0; i < parts->count; i++)
		pattern->parts[i] = pattern_resolve(checker, parts->items[i], error);
	return pattern;
}

static void report_bare_variant(struct checker *checker, const struct syntax *name,
				struct front_type *type)
{
	report_at(checker->compiler, name->span, "a variant's pattern needs its enum's name");
	if (!strcmp(name->name->text, "Some") || !strcmp(name->name->text, "None"))
		report_help(
			checker->compiler,
			"a nullable matches `null` or a value; `if let v = x` takes the value out");
	else
		report_help(checker->compiler, "write `%s::%s`",
			    has_form(without_nulls(type), TYPE_ENUM) ?
				    without_nulls(type)->name->text :
				    "Enum",
			    name->name->text);
}

static struct pattern *resolve_variant_pattern(struct checker *checker, struct syntax *syntax,
					       struct front_type *type)
{
	struct syntax *path = syntax->kind == SYNTAX_CALL ? syntax->left : syntax;
	const struct front_variant *variant;
	struct front_type *named;
	struct pattern *pattern;
	u32 index;

	named = resolve_variant(checker, path, &index);
	if (is_error(named) || is_error(type))
		return resolve_broken(checker, &syntax->list);
	if (named != type && !(named->is_partial && are_kindred(named, type))) {
		convert_node(checker, path, build_constant(at(checker, path), named, 0), type);
		return resolve_broken(checker, &syntax->list);
	}
	variant = &type->variants[index];
	if (variant->count != syntax->list.count) {
		report_at(checker->compiler, syntax->span,
			  "`%s` holds %u value%s, but the pattern has %u", quote(checker, path),
			  variant->count, plural(variant->count), syntax->list.count);
		report_help(checker->compiler,
			    "give a pattern for each, with `_` for one to ignore");
		return resolve_broken(checker, &syntax->list);
	}
	pattern = new_pattern(checker, PATTERN_FORM, type, variant->count);
	pattern->form = index;
	for (u32 i = 0; i < variant->count; i++)
		pattern->parts[i] =
			pattern_resolve(checker, syntax->list.items[i], variant->members[i].type);
	return pattern;
}

static struct pattern *resolve_tuple(struct checker *checker, struct syntax *syntax,
				     struct front_type *type)
{
	struct pattern *pattern;

	if (!admit_tuple(checker, syntax, type))
		return resolve_broken(checker, &syntax->list);
	pattern = new_pattern(checker, PATTERN_FORM, type, syntax->list.count);
	for (u32 i = 0; i < pattern->count; i++)
		pattern->parts[i] =
			pattern_resolve(checker, syntax->list.items[i], members_of(type)[i].type);
	return pattern;
}

bool names_constant(struct checker *checker, const struct name *name)
{
	const struct item *item = scope_item(checker, name);

	return item && item->syntax->kind == SYNTAX_CONST;
}

static bool binds_name(struct checker *checker, const struct syntax *syntax)
{
	return syntax->kind == SYNTAX_NAME && !syntax->name->module &&
	       !names_constant(checker, syntax->name);
}

static struct node *check_pattern_value(struct checker *checker, struct syntax *syntax,
					struct front_type *type)
{
	if (!binds_name(checker, syntax))
		return check_typed(checker, syntax, type);
	report_at(checker->compiler, syntax->span, "the end of a range pattern must be a constant");
	report_help(checker->compiler, "use a guard instead: `n if n < %s`", syntax->name->text);
	return error_node(checker, syntax);
}

static struct pattern *resolve_value(struct checker *checker, struct syntax *syntax,
				     struct front_type *type)
{
	struct pattern *pattern = new_pattern(checker, PATTERN_VALUE, type, 0);

	pattern->syntax = syntax;
	if (syntax->kind == SYNTAX_RANGE) {
		pattern->kind = PATTERN_RANGE;
		pattern->low = check_pattern_value(checker, syntax->left, type);
		pattern->high = check_pattern_value(checker, syntax->right, type);
		if (!is_ordered(type) && !is_error(type)) {
			report_at(checker->compiler, syntax->span, "`%s` has no ranges",
				  spell(checker, type));
			report_help(checker->compiler, "list the patterns with `|`");
		}
		return pattern;
	}
	pattern->low = check_pattern_value(checker, syntax, type);
	if (type == checker->types->boolean && pattern->low->op == TREE_CONST) {
		pattern->kind = PATTERN_FORM;
		pattern->form = pattern->low->bits;
	}
	return pattern;
}

static struct pattern *resolve_name(struct checker *checker, struct syntax *syntax,
				    struct front_type *type)
{
	struct pattern *pattern = new_pattern(checker, PATTERN_ANY, type, 0);
	struct front_type *inner = without_nulls(type);

	if ((inner->form == TYPE_ENUM &&
	     types_find_part(checker->types, inner, syntax->name) >= 0) ||
	    (type->form == TYPE_NULLABLE && !strcmp(syntax->name->text, "None")))
		report_bare_variant(checker, syntax, type);
	if (!syntax->name->binding && syntax->name->item &&
	    syntax->name->item->syntax->kind == SYNTAX_CONST)
		note_change(checker, CHANGE_IMPORTERS_NAME);
	pattern->syntax = is_wildcard(syntax->name) ? NULL : syntax;
	return pattern;
}

struct pattern *pattern_resolve(struct checker *checker, struct syntax *syntax,
				struct front_type *type)
{
	struct pattern *pattern;

	if (syntax->kind == SYNTAX_ALTERNATIVES) {
		pattern = new_pattern(checker, PATTERN_EITHER, type, syntax->list.count);
		pattern->syntax = syntax;
		for (u32 i = 0; i < pattern->count; i++)
			pattern->parts[i] = pattern_resolve(checker, syntax->list.items[i], type);
		return pattern;
	}
	if (binds_name(checker, syntax))
		return resolve_name(checker, syntax, type);
	if (syntax->kind == SYNTAX_CALL && syntax->left->kind == SYNTAX_NAME) {
		report_bare_variant(checker, syntax->left, type);
		return resolve_broken(checker, &syntax->list);
	}
	if (type->form == TYPE_NULLABLE && syntax->kind == SYNTAX_NULL)
		return new_pattern(checker, PATTERN_FORM, type, 0);
	if (type->form == TYPE_NULLABLE)
		return pattern_present(checker, type,
				       pattern_resolve(checker, syntax, inner_type(type)));
	if (syntax->kind == SYNTAX_TUPLE)
		return resolve_tuple(checker, syntax, type);
	if (syntax->kind == SYNTAX_CALL || (syntax->kind == SYNTAX_PATH && !is_number(type)))
		return resolve_variant_pattern(checker, syntax, type);
	return resolve_value(checker, syntax, type);
}

/* What part @index of a PATTERN_FORM matches against. */
static struct node *select_part(struct builder builder, const struct pattern *pattern, u32 index,
				struct node *subject)
{
	struct front_type *type = pattern->parts[index]->type;

	if (pattern->type->form == TYPE_NULLABLE)
		return with_flags(build(builder, TREE_UNWRAP, type, subject), TREE_PROVEN);
	if (is_tuple(pattern->type))
		return with_index(build(builder, TREE_FIELD, type, subject), index);
	return with_index(
		with_sub(build(builder, TREE_VARIANT_FIELD, type, subject), pattern->form), index);
}

static struct node *test_form(struct builder builder, const struct pattern *pattern,
			      struct node *subject)
{
	struct types *types = &builder.program->types;
	struct node *is_null;

	if (pattern->type->form == TYPE_ENUM)
		return build_compare(builder, TREE_EQUAL,
				     build(builder, TREE_VARIANT, types->integer, subject),
				     build_constant(builder, types->integer, pattern->form));
	if (pattern->type->form != TYPE_NULLABLE)
		return pattern->form ? subject : build_not(builder, subject);
	is_null = build(builder, TREE_IS_NULL, types->boolean, subject);
	return pattern->form ? build_not(builder, is_null) : is_null;
}

static void add_tests(struct builder builder, const struct pattern *pattern, struct node *subject,
		      node_list *tests)
{
	node_list choices = { 0 };

	switch (pattern->kind) {
	case PATTERN_ANY:
		break;
	case PATTERN_VALUE:
		nodes_append(builder, tests,
			     build_compare(builder, TREE_EQUAL, subject, pattern->low));
		break;
	case PATTERN_RANGE:
		nodes_append(builder, tests,
			     build_compare(builder, TREE_GREATER_EQUAL, subject, pattern->low));
		nodes_append(builder, tests,
			     build_compare(builder,
					   pattern->syntax->token == TOKEN_RANGE ? TREE_LESS :
										   TREE_LESS_EQUAL,
					   subject, pattern->high));
		break;
	case PATTERN_FORM:
		if (!is_tuple(pattern->type))
			nodes_append(builder, tests, test_form(builder, pattern, subject));
		for (u32 i = 0; i < pattern->count; i++)
			add_tests(builder, pattern->parts[i],
				  select_part(builder, pattern, i, subject), tests);
		break;
	case PATTERN_EITHER:
		for (u32 i = 0; i < pattern->count; i++)
			nodes_append(builder, &choices,
				     pattern_test(builder, pattern->parts[i], subject));
		nodes_append(builder, tests, build_logic(builder, TREE_OR, &choices));
		break;
	}
}

struct node *pattern_test(struct builder builder, const struct pattern *pattern,
			  struct node *subject)
{
	node_list tests = { 0 };

	add_tests(builder, pattern, subject, &tests);
	if (!tests.count)
		return build_constant(builder, builder.program->types.boolean, true);
	return build_logic(builder, TREE_AND, &tests);
}

static void collect_names(struct checker *checker, const struct pattern *pattern,
			  struct node *subject, bound_names *names);

static struct node *find_bound(const bound_names *names, const struct bound_name *wanted)
{
	vec_for_each(name, names)
		if (name->syntax->name == wanted->syntax->name &&
		    can_convert(name->value->type, wanted->value->type))
			return name->value;
	return NULL;
}

static void report_uneven(struct checker *checker, const struct syntax *syntax)
{
	report_at(checker->compiler, syntax->span,
		  "each alternative must bind the same names, to the same types");
	report_help(checker->compiler, "give them an arm each, or ignore the value with `_`");
}

/* A name takes its value from the first alternative that matches. */
static void collect_alternatives(struct checker *checker, const struct pattern *pattern,
				 struct node *subject, bound_names *names)
{
	bound_names *each = arena_array(&checker->compiler->arena, bound_names, pattern->count);
	struct builder builder = at(checker, pattern->syntax);

	for (u32 i = 0; i < pattern->count; i++) {
		collect_names(checker, pattern->parts[i], subject, &each[i]);
		if (each[i].count != each[0].count)
			report_uneven(checker, pattern->syntax);
	}
	vec_for_each(name, &each[0]) {
		node_list arms = { 0 };

		for (u32 i = 0; i < pattern->count; i++) {
			struct node *value = find_bound(&each[i], name);

			if (!value)
				report_uneven(checker, pattern->syntax);
			if (i + 1 < pattern->count)
				nodes_append(builder, &arms,
					     pattern_test(builder, pattern->parts[i], subject));
			nodes_append(builder, &arms, value ?: name->value);
		}
		vec_push(&checker->compiler->arena, names,
			 (struct bound_name){ name->syntax,
					      build_list(builder, TREE_IF, name->value->type,
							 arms.items, arms.count) });
	}
}

static void collect_names(struct checker *checker, const struct pattern *pattern,
			  struct node *subject, bound_names *names)
{
	struct builder builder = { checker->program, checker->frame->routine, subject->position };

	if (pattern->kind == PATTERN_ANY && pattern->syntax)
		vec_push(&checker->compiler->arena, names,
			 (struct bound_name){ pattern->syntax, subject });
	if (names->count > LIMIT_PARAMETERS)
		report_limit(checker->compiler, vec_last(names).syntax->span,
			     "names in one pattern", LIMIT_PARAMETERS);
	if (pattern->kind == PATTERN_EITHER)
		collect_alternatives(checker, pattern, subject, names);
	for (u32 i = 0; pattern->kind == PATTERN_FORM && i < pattern->count; i++)
		collect_names(checker, pattern->parts[i], select_part(builder, pattern, i, subject),
			      names);
}

void pattern_bind(struct checker *checker, const struct pattern *pattern, struct node *subject,
		  node_list *statements)
{
	u32 started_at = checker->clock;
	bound_names names = { 0 };

	collect_names(checker, pattern, subject, &names);
	vec_for_each(name, &names) {
		struct variable *variable = scope_variable(name->syntax->name);
		struct builder builder = at(checker, name->syntax);

		if (variable && variable->declared_at > started_at) {
			report_at(checker->compiler, name->syntax->span,
				  "`%s` is bound twice in one pattern", variable->name->text);
			report_help(checker->compiler, "rename one, and compare them in a guard");
		}
		variable = scope_declare(checker, name->syntax->name, name->syntax->span,
					 name->value->type, TOKEN_MATCH);
		nodes_append(builder, statements, build_let(builder, variable, name->value));
	}
}
