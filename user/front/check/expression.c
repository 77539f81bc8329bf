// SPDX-License-Identifier: MIT
/* Sends each kind of expression to its checker, and checks names and what selects from a value. */
#include "front/check/check.h"

#define MOST_LISTED 8

static struct node *check_name(struct checker *checker, struct syntax *syntax,
			       struct front_type *hint)
{
	struct variable *variable = scope_variable(syntax->name);
	struct item *item = scope_item(checker, syntax->name);

	if (variable)
		return scope_use(checker, syntax, variable);
	if (!item && !syntax->name->builtin) {
		scope_report_unknown(checker, syntax);
		return error_node(checker, syntax);
	}
	if (item && item->syntax->kind == SYNTAX_CONST)
		return use_named_constant(checker, syntax, item);
	if (item && is_error(item->type))
		return error_node(checker, syntax);
	if (item && item->routine)
		return build_closure(at(checker, syntax), item->routine);
	return check_as_closure(checker, syntax, item && item->symbol ? item->type : hint);
}

void help_with_parts(struct checker *checker, const struct front_type *type,
		     const struct name *wrong)
{
	bool is_enum = type->form == TYPE_ENUM;
	u32 count = is_enum ? type->variant_count : member_count(type);
	struct speller speller = { .wrong = wrong->text };
	const char *list = "";

	for (u32 i = 0; i < count; i++) {
		const struct name *name =
			is_enum ? type->variants[i].name : members_of(type)[i].name;

		speller_consider(&speller, name->text);
		if (i < MOST_LISTED)
			list = arena_printf(&checker->compiler->arena, "%s%s`%s`", list,
					    i ? ", " : "", name->text);
	}
	if (!speller_help(checker->compiler, &speller))
		report_help(checker->compiler, "it has %s%s", count ? list : "none",
			    count > MOST_LISTED ? " and more" : "");
}

struct node *select_field(struct checker *checker, struct syntax *syntax, struct node *record)
{
	struct front_type *type = record->type;
	s32 index = -1;

	if (is_error(type))
		return record;
	if (type->form == TYPE_STRUCT)
		index = types_find_part(checker->types, type, syntax->name);
	if (index >= 0)
		return build_field(at(checker, syntax), record, index);
	report_at(checker->compiler, syntax_name_span(syntax), "`%s` has no field `%s`",
		  spell(checker, type), syntax->name->text);
	if (type->form == TYPE_STRUCT)
		help_with_parts(checker, type, syntax->name);
	else if (type->form == TYPE_NULLABLE)
		help_unwrap(checker, syntax->left, type);
	else if (type->form == TYPE_ENUM)
		report_help(checker->compiler, "take a variant apart with `match`");
	else
		report_help(checker->compiler,
			    "only a struct has fields; a method takes parentheses, as in `.len()`");
	return error_node(checker, syntax);
}

static struct node *check_index(struct checker *checker, struct syntax *syntax)
{
	const bool is_assigned = syntax == checker->assigned;
	struct node *container = check_settled(checker, syntax->left, NULL), *index;
	struct front_type *type = container->type;

	if (is_array(type)) {
		index = check_typed(checker, syntax->right, checker->types->integer);
		return build(at(checker, syntax), TREE_ELEMENT, inner_type(type), container, index);
	}
	if (form_container(type->form)) {
		if (!is_assigned && !form_has(type->form, CONTAINER_STABLE)) {
			report_at(checker->compiler, syntax->span,
				  "an entry of a %s can only be assigned to",
				  form_container(type->form)->name);
			report_help(checker->compiler, "it may be gone: read it with `.get(key)`");
		}
		index = check_typed(checker, syntax->right,
				    form_has(type->form, CONTAINER_KEYED) ?
					    inner_type(type) :
					    checker->types->integer);
		return build(at(checker, syntax), TREE_ENTRY, value_type_of(type), container,
			     index);
	}
	if (!is_error(type)) {
		report_at(checker->compiler, syntax->left->span, "`%s` cannot be indexed",
			  spell(checker, type));
		if (type->form == TYPE_NULLABLE)
			help_unwrap(checker, syntax->left, type);
		else
			report_help(checker->compiler,
				    type == checker->types->string ?
					    "use `.byte(i)`, `.chars()[i]` or `.slice(from, to)`" :
				    is_tuple(type) ? "its elements are fields: `t.0`" :
						     "only an array, a map or a deque can");
	}
	check_syntax(checker, syntax->right, special(checker, ROLE_ERROR));
	return error_node(checker, syntax);
}

/* Checks the operand of `!` or `await`, which has @form around the type of the whole. */
static struct node *check_wrapped(struct checker *checker, struct syntax *syntax,
				  enum type_form form, struct front_type *hint)
{
	struct node *operand;

	if (hint)
		hint = types_wrap(checker->types, form,
				  form == TYPE_TASK ? tentative_result(checker, hint) : hint);
	operand = check_settled(checker, syntax->left, hint);
	if (operand->type->form == form)
		return operand;
	if (is_error(operand->type))
		return NULL;
	if (form == TYPE_NULLABLE) {
		report_at(checker->compiler, syntax->span, "`!` needs a nullable, found `%s`",
			  spell(checker, operand->type));
		report_help(checker->compiler,
			    operand->type->form == TYPE_TASK ?
				    "`!` binds tighter than `await`: write `(await t)!`" :
				    "it is never null: remove the `!`");
	} else {
		report_at(checker->compiler, syntax->left->span, "`await` needs a task, found `%s`",
			  spell(checker, operand->type));
		report_help(checker->compiler,
			    "a task comes from `spawn`, `submit` or an `async` function");
	}
	return NULL;
}

/* Its hint is not passed on as it is, which would let a literal or an `if` be made nullable. */
static struct node *check_unwrap(struct checker *checker, struct syntax *syntax,
				 struct front_type *hint)
{
	struct node *operand = check_wrapped(checker, syntax, TYPE_NULLABLE,
					     syntax->left->flexibility ? hint : NULL);

	if (!operand)
		return error_node(checker, syntax);
	return build_field(at(checker, syntax), operand, 0);
}

static struct node *check_await(struct checker *checker, struct syntax *syntax,
				struct front_type *hint)
{
	struct node *task = check_wrapped(checker, syntax, TYPE_TASK, hint);

	if (!task)
		return error_node(checker, syntax);
	return with_sub(build(at(checker, syntax), TREE_BUILTIN, inner_type(task->type), task),
			BUILTIN_AWAIT);
}

static struct node *reject_inout(struct checker *checker, struct syntax *syntax)
{
	report_at(checker->compiler, syntax->span,
		  "`&` only marks the argument of an `inout` parameter");
	report_help(checker->compiler, "remove the `&`, or declare the parameter `inout`");
	return error_node(checker, syntax);
}

static struct node *reject_range(struct checker *checker, struct syntax *syntax)
{
	report_at(checker->compiler, syntax->span, "a range is no value");
	report_help(checker->compiler,
		    "it can only be what a `for` walks, as in `for i in (a..b).rev().step(2)`");
	return error_node(checker, syntax);
}

static struct node *check_by_kind(struct checker *checker, struct syntax *syntax,
				  struct front_type *hint)
{
	static check_fn *const checkers[] = {
		[SYNTAX_INTEGER] = check_number,  [SYNTAX_FLOAT] = check_number,
		[SYNTAX_DECIMAL] = check_number,  [SYNTAX_NAME] = check_name,
		[SYNTAX_PATH] = check_path,	  [SYNTAX_ARRAY] = check_array,
		[SYNTAX_REPEAT] = check_repeat,	  [SYNTAX_CALL] = check_call,
		[SYNTAX_METHOD] = check_method,	  [SYNTAX_UNARY] = check_unary,
		[SYNTAX_AWAIT] = check_await,	  [SYNTAX_UNWRAP] = check_unwrap,
		[SYNTAX_BINARY] = check_binary,	  [SYNTAX_COALESCE] = check_coalesce,
		[SYNTAX_CLOSURE] = check_closure, [SYNTAX_BLOCK] = check_block,
		[SYNTAX_IF] = check_if,		  [SYNTAX_MATCH] = check_match,
		[SYNTAX_LOCK] = check_lock,	  [SYNTAX_TRY] = check_try,
		[SYNTAX_TUPLE] = check_tuple,	  [SYNTAX_STRUCT] = check_struct,
		[SYNTAX_WHILE] = check_while,	  [SYNTAX_SELECT] = check_select,
		[SYNTAX_BYTES] = check_bytes,
	};
	static check_plain_fn *const plain_checkers[] = {
		[SYNTAX_FORMAT] = check_format, [SYNTAX_RANGE] = reject_range,
		[SYNTAX_INDEX] = check_index,	[SYNTAX_INOUT] = reject_inout,
		[SYNTAX_CAST] = check_cast,	[SYNTAX_COMPARE] = check_compare,
		[SYNTAX_LOGIC] = check_logic,	[SYNTAX_ASSIGN] = check_assign,
		[SYNTAX_FOR] = check_for,	[SYNTAX_RETURN] = check_return,
		[SYNTAX_JUMP] = check_jump,
	};

	checker->types->span = syntax->span;
	switch (syntax->kind) {
	case SYNTAX_STRING:
		return build_string(at(checker, syntax), syntax->name);
	case SYNTAX_CHAR:
		return build_constant(at(checker, syntax), checker->types->character,
				      syntax->integer);
	case SYNTAX_BOOL:
		return build_constant(at(checker, syntax), checker->types->boolean,
				      syntax->integer);
	case SYNTAX_NULL:
		if (has_form(hint, TYPE_NULLABLE) && is_complete(hint))
			return build_leaf(at(checker, syntax), TREE_NULL, hint);
		return build_constant(at(checker, syntax), special(checker, ROLE_NULL), 0);
	case SYNTAX_UNIT:
		return build_unit(at(checker, syntax));
	case SYNTAX_FIELD:
		return select_field(checker, syntax, check_settled(checker, syntax->left, NULL));
	default:
		if (syntax->kind < ARRAY_SIZE(plain_checkers) && plain_checkers[syntax->kind])
			return plain_checkers[syntax->kind](checker, syntax);
		return checkers[syntax->kind](checker, syntax, hint);
	}
}

struct node *check_syntax(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	bool dropped_before = checker->drops_value;
	struct node *node;

	if (syntax_has(syntax, SYNTAX_HAS_TAILS))
		return check_by_kind(checker, syntax, hint);
	node = check_by_kind(checker, syntax, is_dropped(hint) ? NULL : hint);
	checker->drops_value = dropped_before;
	if (is_dropped(hint) && has_value(checker, node)) {
		checker->drops_value = true;
		warn_of_dropped(checker, syntax, node);
	}
	return node;
}
