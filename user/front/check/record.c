// SPDX-License-Identifier: MIT
/* Checks the literals of tuples, structs and variants. */
#include <string.h>

#include "front/check/check.h"
#include "front/scalar.h"
#include "value/number.h"

/* A literal of a generic type may learn its type arguments from the values beside it. */
enum flexibility flexibility_of(struct checker *checker, struct syntax *syntax)
{
	const struct syntax *value = value_syntax(syntax);
	const struct syntax *head = value->kind == SYNTAX_CALL ? value->left : value;

	if ((head->kind != SYNTAX_PATH && head->kind != SYNTAX_STRUCT) ||
	    !find_generic(checker, head->type->name))
		return syntax->flexibility;
	return value->kind == SYNTAX_PATH ? FLEXIBLE_WHOLLY : FLEXIBLE_FLOAT;
}

struct node *check_tuple(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	const u32 count = syntax->list.count;
	struct front_member *members =
		arena_array(&checker->compiler->arena, struct front_member, count);
	struct node **nodes = new_nodes(checker, count);

	hint = without_nulls(hint);
	for (u32 i = 0; i < count; i++) {
		struct front_type *wanted = is_error(hint) ? hint : NULL;
		struct syntax *element = syntax->list.items[i];

		if (is_tuple(hint) && member_count(hint) == count)
			wanted = members_of(hint)[i].type;
		nodes[i] = check_syntax(checker, element, wanted);
		if (is_complete(wanted) && can_convert(nodes[i]->type, wanted))
			nodes[i] = convert_node(checker, element, nodes[i], wanted);
		else
			nodes[i] = settle_type(checker, element, nodes[i]);
		members[i].type = nodes[i]->type;
	}
	return build_list(at(checker, syntax), TREE_MAKE_STRUCT,
			  types_compose(checker->types, TYPE_STRUCT, false, members, count), nodes,
			  count);
}

bool admit_tuple(struct checker *checker, const struct syntax *pattern,
		 const struct front_type *type)
{
	if (is_tuple(type) && member_count(type) == pattern->list.count)
		return true;
	if (is_error(type))
		return false;
	report_at(checker->compiler, pattern->span,
		  "this pattern is a tuple of %u, but the value is `%s`", pattern->list.count,
		  spell(checker, type));
	if (is_tuple(type))
		report_help(checker->compiler,
			    "give a pattern for each element, with `_` for one to ignore");
	else if (type->form == TYPE_NULLABLE)
		report_help(checker->compiler, "it may be null: use `if let`, `??` or `!`");
	else
		report_help(
			checker->compiler,
			"only a tuple can be taken apart so; a loop's two names need no parentheses");
	return false;
}

/* The type of a member of @shape, which has variables in it and so has no members of its own. */
static struct front_type *member_pattern(struct checker *checker, const struct front_type *shape,
					 u32 variant, u32 index)
{
	return substitute_type(checker, shape->template->variants[variant].members[index].type,
			       shape->arguments.members);
}

static struct generic_use begin_use(struct checker *checker, const struct syntax *name,
				    struct span span, struct front_type *shape,
				    struct front_type *hint)
{
	return (struct generic_use){ .item = find_generic(checker, name->name),
				     .span = span,
				     .result = shape,
				     .hint = hint };
}

/* The instance of @shape that @use makes. It checks the values only if the context does not tell. */
static struct front_type *infer_literal(struct checker *checker, const struct generic_use *use)
{
	struct front_type *hint = without_nulls(use->hint);
	const struct front_member *types;

	if (is_complete(hint) && hint->template == use->result)
		return hint;
	types = infer_types(checker, use);
	checker->types->span = use->span;
	return types ? substitute_type(checker, use->result, types) : special(checker, ROLE_ERROR);
}

/* @node is NULL unless inference has checked @syntax. */
static struct node *check_member(struct checker *checker, struct syntax *syntax, struct node *node,
				 struct front_type *type)
{
	return convert_node(checker, syntax, node ?: check_syntax(checker, syntax, type), type);
}

/* Fields run as they are written, so they go through temporaries unless that is their order. */
static bool is_in_declared_order(const struct syntax *syntax, const struct front_type *type)
{
	if (syntax->left || syntax->list.count != member_count(type))
		return false;
	for (u32 i = 0; i < syntax->list.count; i++)
		if (syntax->list.items[i]->name != members_of(type)[i].name)
			return false;
	return true;
}

static void report_no_field(struct checker *checker, const struct syntax *member,
			    const struct front_type *type)
{
	report_at(checker->compiler, syntax_name_span(member), "`%s` has no field `%s`",
		  type->name->text, member->name->text);
	help_with_parts(checker, type, member->name);
}

/* Gives the field's index, or -1. */
static s32 check_field_value(struct checker *checker, struct syntax *member, struct node *value,
			     struct front_type *type, struct node **fields)
{
	s32 index = types_find_part(checker->types, type, member->name);

	if (index >= 0 && !fields[index]) {
		fields[index] =
			check_member(checker, member->left, value, members_of(type)[index].type);
		return index;
	}
	if (index >= 0) {
		report_at(checker->compiler, syntax_name_span(member),
			  "the field `%s` is given twice", member->name->text);
		report_help(checker->compiler, "remove one of them");
	} else if (!is_error(type)) {
		report_no_field(checker, member, type);
	}
	check_member(checker, member->left, value, special(checker, ROLE_ERROR));
	return -1;
}

/* Gives the fields that a literal omits their defaults. False if some have none. */
static bool fill_fields(struct checker *checker, struct syntax *syntax,
			const struct front_type *type, struct node **fields)
{
	const struct front_member *field = NULL;
	u32 missing = 0;

	for (u32 i = 0; i < member_count(type); i++) {
		const struct front_member *member = &members_of(type)[i];

		if (!fields[i] && member->fallback)
			fields[i] = use_named_constant(checker, syntax, member->fallback);
		else if (!fields[i] && !missing++)
			field = member;
	}
	if (!field)
		return true;
	if (missing == 1)
		report_at(checker->compiler, syntax->type->span, "missing field `%s` in `%s`",
			  field->name->text, type->name->text);
	else
		report_at(checker->compiler, syntax->type->span,
			  "missing field `%s` and %u more in `%s`", field->name->text, missing - 1,
			  type->name->text);
	report_help(checker->compiler, "add `%s:` with a value of type `%s`", field->name->text,
		    spell(checker, field->type));
	return false;
}

static struct front_type *resolve_struct(struct checker *checker, struct syntax *name)
{
	struct front_type *type = resolve_constructor(checker, name);

	if (type->form == TYPE_STRUCT && type->item)
		return type;
	if (!is_error(type)) {
		report_at(checker->compiler, name->span, "`%s` is not a struct that can be made",
			  spell(checker, type));
		report_help(checker->compiler, "only a declared `struct` takes fields in braces");
	}
	return special(checker, ROLE_ERROR);
}

/* @values has room for one for each field that is written, and then for what follows `..`. */
static struct front_type *infer_struct(struct checker *checker, struct syntax *syntax,
				       struct front_type *shape, struct front_type *hint,
				       struct node **values)
{
	struct generic_use use = begin_use(checker, syntax->type, syntax->span, shape, hint);
	struct arena *arena = &checker->compiler->arena;
	const u32 count = syntax->list.count;
	struct front_member *parameters = arena_array(arena, struct front_member, count + 1);

	use.arguments = arena_array(arena, struct syntax *, count + 1);
	for (u32 i = 0; i < count; i++) {
		const s32 index =
			types_find_part(checker->types, shape, syntax->list.items[i]->name);

		if (index < 0) {
			report_no_field(checker, syntax->list.items[i], shape->template);
			return special(checker, ROLE_ERROR);
		}
		parameters[i].type = member_pattern(checker, shape, 0, index);
		use.arguments[i] = syntax->list.items[i]->left;
	}
	parameters[count].type = shape;
	use.arguments[count] = syntax->left;
	use.parameters = parameters;
	use.nodes = values;
	use.count = count + !!syntax->left;
	if (syntax->left && !flexibility_of(checker, syntax->left))
		use.hint = (values[count] = check_settled(checker, syntax->left, hint))->type;
	return infer_literal(checker, &use);
}

struct node *check_struct(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct node **values = new_nodes(checker, syntax->list.count + 1), **fields, *base;
	struct front_type *type = resolve_struct(checker, syntax->type);
	struct builder builder = at(checker, syntax);
	node_list statements = { 0 };
	bool is_in_order, is_sound;

	if (type->is_partial)
		type = infer_struct(checker, syntax, type, hint, values);
	fields = new_nodes(checker, member_count(type));
	is_in_order = is_in_declared_order(syntax, type);
	is_sound = !is_error(type);
	for (u32 i = 0; i < syntax->list.count; i++) {
		s32 index =
			check_field_value(checker, syntax->list.items[i], values[i], type, fields);

		if (index < 0)
			is_sound = false;
		else if (!is_in_order)
			fields[index] = build_stable(builder, &statements, fields[index]);
	}
	if (!is_sound || (!syntax->left && !fill_fields(checker, syntax, type, fields)))
		return build_constant(builder, type, 0);
	if (syntax->left) {
		base = build_stable(
			builder, &statements,
			check_member(checker, syntax->left, values[syntax->list.count], type));
		for (u32 i = 0; i < member_count(type) && base->type == type; i++)
			fields[i] = fields[i] ?: build_field(builder, base, i);
		if (base->type != type)
			return base;
	}
	return build_sequence(
		builder, &statements,
		build_list(builder, TREE_MAKE_STRUCT, type, fields, member_count(type)));
}

struct front_type *resolve_variant(struct checker *checker, struct syntax *path, u32 *variant)
{
	struct front_type *type = resolve_constructor(checker, path->type);
	s32 index =
		type->form == TYPE_ENUM ? types_find_part(checker->types, type, path->name) : -1;

	*variant = index;
	if (index >= 0 || is_error(type))
		return type;
	if (type->form == TYPE_ENUM) {
		report_at(checker->compiler, syntax_name_span(path), "`%s` has no variant `%s`",
			  type->name->text, path->name->text);
		help_with_parts(checker, type->template ?: type, path->name);
	} else {
		report_at(checker->compiler, path->span, "`%s` is not an enum",
			  spell(checker, type));
		report_help(
			checker->compiler,
			"`::` names a variant; call a function by its name alone, and make a struct with `Name { ... }`");
	}
	return special(checker, ROLE_ERROR);
}

static u32 variant_arity(const struct front_type *type, u32 index)
{
	return (type->template ?: type)->variants[index].count;
}

/* @syntax is @path itself, or a call of it with as many arguments as the variant has fields. */
static struct node *make_variant(struct checker *checker, struct syntax *path,
				 struct syntax *syntax, struct front_type *type, u32 index,
				 struct front_type *hint)
{
	const u32 count = syntax->list.count;
	struct node **fields = new_nodes(checker, count);

	if (type->is_partial) {
		struct generic_use use = begin_use(checker, path->type, syntax->span, type, hint);
		struct front_member *parameters =
			arena_array(&checker->compiler->arena, struct front_member, count);

		for (u32 i = 0; i < count; i++)
			parameters[i].type = member_pattern(checker, type, index, i);
		use.parameters = parameters;
		use.arguments = syntax->list.items;
		use.nodes = fields;
		use.count = count;
		type = infer_literal(checker, &use);
	}
	if (is_error(type))
		return error_node(checker, syntax);
	for (u32 i = 0; i < count; i++)
		fields[i] = check_member(checker, syntax->list.items[i], fields[i],
					 type->variants[index].members[i].type);
	return with_sub(build_list(at(checker, syntax), TREE_MAKE_VARIANT, type, fields, count),
			index);
}

/* The float that @path converts to, if it is `float::from_bits` or the like; else NULL. */
static struct front_type *from_bits_type(struct checker *checker, struct syntax *path)
{
	struct front_type *type = strcmp(path->name->text, "from_bits") ?
					  NULL :
					  resolve_constructor(checker, path->type);

	return type && kind_is_float(type->kind) ? type : NULL;
}

static struct node *check_from_bits(struct checker *checker, struct syntax *call,
				    struct front_type *type)
{
	struct node *bits;

	if (!has_arguments(checker, call, 1))
		return error_node(checker, call);
	bits = check_typed(checker, call->list.items[0], types_bits(checker->types, type));
	return with_sub(build(at(checker, call), TREE_BUILTIN, type, bits), BUILTIN_SAME_BITS);
}

struct node *check_variant(struct checker *checker, struct syntax *path, struct syntax *call,
			   struct front_type *hint)
{
	struct front_type *type = from_bits_type(checker, path);
	u32 index;

	if (type)
		return check_from_bits(checker, call, type);
	type = resolve_variant(checker, path, &index);
	if (is_error(type))
		return abandon_call(checker, call);
	if (!has_arguments(checker, call, variant_arity(type, index)))
		return error_node(checker, call);
	return make_variant(checker, path, call, type, index, hint);
}

struct node *check_path(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct front_type *type = resolve_constructor(checker, syntax->type);
	bool is_lowest = !strcmp(syntax->name->text, "MIN");
	u32 index;

	if (kind_is_integer(type->kind) && (is_lowest || !strcmp(syntax->name->text, "MAX")))
		return build_constant(at(checker, syntax), type,
				      is_lowest ?
					      slot_from_int(type->kind, scalar_lowest(type->kind)) :
					      scalar_highest(type->kind));
	if (from_bits_type(checker, syntax))
		return check_as_closure(checker, syntax, hint);
	type = resolve_variant(checker, syntax, &index);
	if (is_error(type))
		return error_node(checker, syntax);
	if (!variant_arity(type, index))
		return make_variant(checker, syntax, syntax, type, index, hint);
	if (has_form(without_nulls(hint), TYPE_FUNCTION))
		return check_as_closure(checker, syntax, hint);
	report_at(checker->compiler, syntax->span, "`%s` holds %u value%s", quote(checker, syntax),
		  variant_arity(type, index), plural(variant_arity(type, index)));
	report_help(checker->compiler, "write `%s(...)`", quote(checker, syntax));
	return error_node(checker, syntax);
}
