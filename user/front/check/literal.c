// SPDX-License-Identifier: MIT
/* Checks values that are written out: numbers, text and arrays. */
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "front/check/check.h"
#include "front/scalar.h"
#include "value/decimal.h"
#include "value/number.h"

static struct node *report_range(struct checker *checker, const struct syntax *syntax,
				 const struct front_type *type)
{
	report_at(checker->compiler, syntax->span, "`%s` is out of range for `%s`",
		  quote(checker, syntax), spell(checker, type));
	if (kind_is_integer(type->kind))
		report_help(checker->compiler, "`%s` holds %" PRId64 " to %" PRIu64,
			    spell(checker, type), scalar_lowest(type->kind),
			    scalar_highest(type->kind));
	else
		report_help(checker->compiler, "use a smaller number, or a wider type");
	return error_node(checker, syntax);
}

static struct node *make_integer(struct checker *checker, struct syntax *syntax,
				 struct front_type *type, u64 magnitude, bool is_negative)
{
	if (magnitude >
	    (is_negative ? -(u64)scalar_lowest(type->kind) : scalar_highest(type->kind)))
		return report_range(checker, syntax, type);
	return build_constant(
		at(checker, syntax), type,
		slot_from_int(type->kind, (s64)(is_negative ? -magnitude : magnitude)));
}

/* The host's locale may have another decimal point. */
static struct node *make_float(struct checker *checker, struct syntax *syntax,
			       struct front_type *type, const char *digits, bool is_negative)
{
	locale_t locale = newlocale(LC_ALL_MASK, "C", NULL);
	double value;

	if (!locale)
		longjmp(checker->compiler->stop, COMPILER_EXHAUSTED);
	value = type->kind == KLO_KIND_FLOAT32 ? strtof_l(digits, NULL, locale) :
						 strtod_l(digits, NULL, locale);
	freelocale(locale);
	if (isinf(value))
		return report_range(checker, syntax, type);
	return build_constant(at(checker, syntax), type,
			      slot_from_double(type->kind, is_negative ? -value : value));
}

static struct node *make_decimal(struct checker *checker, struct syntax *syntax, const char *digits,
				 bool is_negative)
{
	struct node *node = build_leaf(at(checker, syntax), TREE_DECIMAL, checker->types->decimal);
	struct decimal value;

	node->text =
		intern_string(checker->compiler, arena_printf(&checker->compiler->arena, "%s%s",
							      is_negative ? "-" : "", digits));
	if (!decimal_parse(node->text->text, node->text->length, &value))
		return report_range(checker, syntax, node->type);
	return node;
}

static struct front_type *number_type(struct checker *checker, struct syntax *number,
				      struct front_type *hint)
{
	bool is_whole = number->kind == SYNTAX_INTEGER;

	if (number->kind == SYNTAX_DECIMAL)
		return checker->types->decimal;
	hint = number->type ? number->type->name->builtin_type : without_nulls(hint);
	if (hint && is_number(hint) && (is_whole || !kind_is_integer(hint->kind)))
		return hint;
	if (number->type) {
		report_at(checker->compiler, number->type->span, "`%s` cannot end this number",
			  number->type->name->text);
		report_help(checker->compiler,
			    "a suffix is `d` for a decimal, or a type that holds it");
		return special(checker, ROLE_ERROR);
	}
	if (is_error(hint))
		return hint;
	return is_whole ? checker->types->integer : checker->types->floating;
}

static struct node *make_number(struct checker *checker, struct syntax *syntax,
				struct syntax *number, struct front_type *hint)
{
	struct front_type *type = number_type(checker, number, hint);
	bool is_negative = syntax != number;
	const char *digits;

	if (is_error(type))
		return error_node(checker, syntax);
	if (kind_is_integer(type->kind))
		return make_integer(checker, syntax, type, number->integer, is_negative);
	digits = number->kind == SYNTAX_INTEGER ?
			 arena_printf(&checker->compiler->arena, "%" PRIu64, number->integer) :
			 number->name->text;
	if (kind_is_float(type->kind))
		return make_float(checker, syntax, type, digits, is_negative);
	return make_decimal(checker, syntax, digits, is_negative);
}

struct node *check_number(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	return make_number(checker, syntax, syntax, hint);
}

struct node *check_negative_number(struct checker *checker, struct syntax *syntax,
				   struct front_type *hint)
{
	if (syntax->token != TOKEN_MINUS || !syntax_has(syntax->left, SYNTAX_IS_NUMBER))
		return NULL;
	return make_number(checker, syntax, syntax->left, hint);
}

struct node *check_bytes(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct front_type *type = types_wrap(checker->types, TYPE_ARRAY, checker->types->byte);
	struct node *node;

	if (has_form(without_nulls(hint), TYPE_FIXED))
		return check_fixed_bytes(checker, syntax, without_nulls(hint));
	node = build_leaf(at(checker, syntax), syntax->name->length ? TREE_TABLE : TREE_MAKE_ARRAY,
			  type);
	if (node->op == TREE_TABLE)
		node->text = syntax->name;
	return node;
}

struct node *check_any(struct checker *checker, struct syntax *syntax)
{
	struct node *node = check_syntax(checker, syntax, NULL);
	enum type_role role = node->type->role;

	if (role != ROLE_NULL && role != ROLE_EMPTY)
		return settle_type(checker, syntax, node);
	return convert_node(checker, syntax, node,
			    types_wrap(checker->types,
				       role == ROLE_NULL ? TYPE_NULLABLE : TYPE_ARRAY,
				       checker->types->integer));
}

struct node *check_printable(struct checker *checker, struct syntax *syntax)
{
	struct node *node = check_any(checker, syntax);

	note_whole_use(checker, node->type);
	return node;
}

static struct node *check_precision(struct checker *checker, struct syntax *syntax, u32 precision)
{
	struct node *value = check_settled(checker, syntax->left, checker->types->floating);

	if (!is_error(value->type) &&
	    (!is_number(value->type) || kind_is_integer(value->type->kind))) {
		report_at(checker->compiler, syntax->span,
			  "a precision needs a `float` or a `decimal`, found `%s`",
			  spell(checker, value->type));
		if (value->type->form == TYPE_NULLABLE)
			help_unwrap(checker, syntax->left, value->type);
		else
			report_help(checker->compiler,
				    "remove it, or convert a number with `as float`");
	}
	return with_index(build(at(checker, syntax), TREE_PRECISION, value->type, value),
			  precision);
}

static struct node *in_radix(struct checker *checker, struct syntax *syntax, struct node *value,
			     char letter)
{
	struct builder builder = at(checker, syntax);

	if (!is_error(value->type) && !kind_is_integer(value->type->kind)) {
		report_at(checker->compiler, syntax->span, "`:%c` needs an integer, found `%s`",
			  letter, spell(checker, value->type));
		if (value->type->form == TYPE_NULLABLE)
			help_unwrap(checker, syntax->left, value->type);
		else
			report_help(checker->compiler,
				    "convert it with `as int`, or a float with `.to_bits()`");
	}
	return with_sub(build(builder, TREE_BUILTIN, checker->types->string, value,
			      build_constant(builder, checker->types->character, letter)),
			BUILTIN_FORMAT_RADIX);
}

static struct node *check_specified(struct checker *checker, struct syntax *syntax)
{
	union format format = { .bits = syntax->integer };
	struct node *value = format.has_precision ?
				     check_precision(checker, syntax, format.precision) :
				     check_printable(checker, syntax->left);
	struct builder builder = at(checker, syntax);
	const bool is_numeric = is_number(value->type);
	struct types *types = checker->types;

	if (format.radix)
		value = in_radix(checker, syntax, value, (char)format.radix);
	if (!format.width)
		return value;
	if (format.has_zeros && is_numeric) {
		format.fill = '0';
		format.alignment = '=';
	} else if (!format.alignment) {
		format.alignment = is_numeric ? '>' : '<';
	}
	return call_prelude(
		checker, builder, "pad",
		(struct node *[]){ build(builder, TREE_FORMAT, types->string, value),
				   build_constant(builder, types->integer, format.width),
				   build_constant(builder, types->character, format.fill),
				   build_constant(builder, types->character, format.alignment) });
}

struct node *check_format(struct checker *checker, struct syntax *syntax)
{
	struct node **parts = new_nodes(checker, syntax->list.count);

	if (!syntax->list.count)
		return build_string(at(checker, syntax), intern_string(checker->compiler, ""));
	for (u32 i = 0; i < syntax->list.count; i++) {
		struct syntax *part = syntax->list.items[i];

		parts[i] = part->kind == SYNTAX_SPECIFIED ? check_specified(checker, part) :
							    check_printable(checker, part);
	}
	if (syntax->list.count == 1 && parts[0]->op == TREE_STRING)
		return parts[0];
	return build_list(at(checker, syntax), TREE_FORMAT, checker->types->string, parts,
			  syntax->list.count);
}

/* Gives the type of the array. */
static struct front_type *check_elements(struct checker *checker, struct syntax *const *list,
					 u32 count, struct front_type *hint, struct node **nodes)
{
	struct front_type *element;

	hint = without_nulls(hint);
	if (!is_error(hint))
		hint = is_array(hint) ? inner_type(hint) : NULL;
	element = check_alike(checker, list, count, hint, nodes);
	if (element->is_vague)
		element = settle_type(checker, list[0], nodes[0])->type;
	else if (element->role == ROLE_NEVER)
		element = is_complete(hint) ? hint : checker->types->unit;
	for (u32 i = 0; i < count; i++)
		nodes[i] = convert_node(checker, list[i], nodes[i], element);
	return types_wrap(checker->types, TYPE_ARRAY, element);
}

struct node *check_array(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct node **nodes = new_nodes(checker, syntax->list.count);
	struct front_type *type = without_nulls(hint);

	if (syntax->list.count)
		type = check_elements(checker, syntax->list.items, syntax->list.count, hint, nodes);
	else if (!has_form(type, TYPE_ARRAY) || !is_complete(type))
		return build_constant(at(checker, syntax), special(checker, ROLE_EMPTY), 0);
	if (has_form(without_nulls(hint), TYPE_FIXED) && !is_error(type))
		return check_fixed_list(checker, syntax, without_nulls(hint), inner_type(type),
					nodes);
	return build_list(at(checker, syntax), TREE_MAKE_ARRAY, type, nodes, syntax->list.count);
}

struct node *check_repeat(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct node *element, *count;
	struct front_type *type = check_elements(checker, &syntax->left, 1, hint, &element);

	if (has_form(without_nulls(hint), TYPE_FIXED) && !is_error(type))
		return check_fixed_repeat(checker, syntax, without_nulls(hint), element);
	count = check_typed(checker, syntax->right, checker->types->integer);
	return with_sub(build(at(checker, syntax), TREE_BUILTIN, type, element, count),
			BUILTIN_ARRAY_REPEAT);
}
