// SPDX-License-Identifier: MIT
/* Fixed arrays, and the alignment of structs. */
#include "front/check/check.h"

/* A constant may stand for another, up to this many times. */
#define MOST_NAMES 16

/* Types are resolved before constants are evaluated, so this follows only names and literals. */
static u64 written_number(struct checker *checker, const struct syntax *syntax)
{
	const struct environment outer = checker->environment;

	for (u32 i = 0; i < MOST_NAMES && syntax->kind == SYNTAX_NAME; i++) {
		const struct item *item =
			scope_variable(syntax->name) ? NULL : scope_item(checker, syntax->name);

		if (!item || item->syntax->kind != SYNTAX_CONST)
			break;
		checker->environment = item->environment;
		syntax = item->syntax->left;
	}
	checker->environment = outer;
	return syntax->kind == SYNTAX_INTEGER ? syntax->integer : 0;
}

static u32 resolve_extent(struct checker *checker, const struct syntax *syntax, bool is_alignment)
{
	const u64 number = written_number(checker, syntax);
	const u32 most = is_alignment ? ALIGNMENT_MAX : SOLID_SIZE_MAX;

	if (number && number <= most && !(is_alignment && (number & (number - 1))))
		return number;
	report_at(checker->compiler, syntax->span, "%s from 1 to %u",
		  is_alignment ? "an alignment is a power of two" :
				 "a fixed array's length is a number",
		  most);
	report_help(checker->compiler, "write it as a literal, or as a `const` that is one");
	return 0;
}

u32 resolve_alignment(struct checker *checker, const struct syntax *item)
{
	return item->right ? resolve_extent(checker, item->right, true) : 0;
}

bool admit_solid(struct checker *checker, struct front_type *type, struct span span)
{
	if (is_solid(type))
		return true;
	report_at(checker->compiler, span,
		  type->form == TYPE_FIXED ? "`%s` cannot be a fixed array" :
					     "`%s` cannot be aligned",
		  spell(checker, type));
	report_help(checker->compiler, "that needs at most %d levels of " SOLID_RULE "%s",
		    SOLID_DEPTH_MAX, type->form == TYPE_FIXED ? "; a `[T]` holds anything" : "");
	return false;
}

struct front_type *resolve_fixed(struct checker *checker, struct syntax *syntax)
{
	struct front_type *element = resolve_type(checker, syntax->type), *type;
	const u32 length = resolve_extent(checker, syntax->right, false);

	if (!length)
		return special(checker, ROLE_ERROR);
	type = types_fixed(checker->types, element, length);
	return admit_type(checker, type, syntax->span) ? type : special(checker, ROLE_ERROR);
}

static struct front_type *fixed_like(struct checker *checker, struct syntax *syntax,
				     const struct front_type *hint, struct front_type *element,
				     u64 length)
{
	struct front_type *type = types_fixed(checker->types, element, hint->extent);

	if (length == hint->extent)
		return admit_type(checker, type, syntax->span) ? type : NULL;
	report_at(checker->compiler, syntax->span, "expected the %u element%s of a `%s`",
		  hint->extent, plural(hint->extent), spell(checker, type));
	report_help(checker->compiler, "list them all, or write `[value; %u]`", hint->extent);
	return NULL;
}

struct node *check_fixed_list(struct checker *checker, struct syntax *syntax,
			      const struct front_type *hint, struct front_type *element,
			      struct node **nodes)
{
	struct front_type *type = fixed_like(checker, syntax, hint, element, syntax->list.count);

	if (!type)
		return error_node(checker, syntax);
	return build_list(at(checker, syntax), TREE_MAKE_STRUCT, type, nodes, syntax->list.count);
}

struct node *check_fixed_bytes(struct checker *checker, struct syntax *syntax,
			       const struct front_type *hint)
{
	const struct name *bytes = syntax->name;
	struct front_type *byte = checker->types->byte;
	struct front_type *type = fixed_like(checker, syntax, hint, byte, bytes->length);
	struct builder builder = at(checker, syntax);
	struct node **nodes;

	if (!type)
		return error_node(checker, syntax);
	nodes = new_nodes(checker, bytes->length);
	for (u32 i = 0; i < bytes->length; i++)
		nodes[i] = build_constant(builder, byte, (u8)bytes->text[i]);
	return build_list(builder, TREE_MAKE_STRUCT, type, nodes, bytes->length);
}

/* A short one is written out, so that the optimiser sees each element. */
#define MOST_WRITTEN_OUT 16

struct node *check_fixed_repeat(struct checker *checker, struct syntax *syntax,
				const struct front_type *hint, struct node *element)
{
	struct front_type *type = fixed_like(checker, syntax, hint, element->type,
					     written_number(checker, syntax->right));
	struct builder builder = at(checker, syntax);
	struct node *nodes[MOST_WRITTEN_OUT];
	node_list before = { 0 };

	if (!type)
		return error_node(checker, syntax);
	if (hint->extent > MOST_WRITTEN_OUT)
		return with_sub(build(builder, TREE_BUILTIN, type, element), BUILTIN_FIXED_REPEAT);
	element = build_stable(builder, &before, element);
	for (u32 i = 0; i < hint->extent; i++)
		nodes[i] = element;
	return build_sequence(builder, &before,
			      build_list(builder, TREE_MAKE_STRUCT, type, nodes, hint->extent));
}

struct node *build_fixed_length(struct builder builder, struct node *fixed)
{
	struct front_type *integer = builder.program->types.integer;
	struct node *length = build_constant(builder, integer, fixed->type->extent), *root = fixed;

	while (root->op == TREE_FIELD)
		root = root->operands[0];
	return root->op == TREE_LOCAL ? length : build(builder, TREE_BLOCK, integer, fixed, length);
}

struct node *build_array_cast(struct builder builder, struct node *array, struct front_type *to)
{
	struct node *length;

	if (to->form == TYPE_FIXED)
		return with_sub(build(builder, TREE_BUILTIN, to, array), BUILTIN_FIXED_FROM_ARRAY);
	length = build_constant(builder, builder.program->types.integer, array->type->extent);
	return with_sub(build(builder, TREE_BUILTIN, to, array, length), BUILTIN_FIXED_TO_ARRAY);
}
