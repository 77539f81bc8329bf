// SPDX-License-Identifier: MIT
/*
 * Finds the program's function for `x.f(a)`. It is the nearest one named `f` whose first parameter
 * can take `x`: in a block, then at the top level, and last among the `pub` items of modules.
 */
#include "front/check/check.h"

/* Whether the variables in @pattern could be chosen to make it @type. */
static bool may_become(const struct front_type *pattern, const struct front_type *type)
{
	if (!pattern->is_partial || pattern->role == ROLE_VARIABLE)
		return pattern->role == ROLE_VARIABLE || pattern == type;
	if (!are_kindred(pattern, type))
		return false;
	for (u32 i = 0; i < type_arguments(pattern).count; i++)
		if (!may_become(type_arguments(pattern).members[i].type,
				type_arguments(type).members[i].type))
			return false;
	return true;
}

/* @signature may be any type, or NULL. */
static bool takes(const struct front_type *signature, const struct front_type *receiver)
{
	const struct front_type *first;

	if (!has_form(signature, TYPE_FUNCTION) || member_count(signature) < 2)
		return is_error(signature);
	for (first = inner_type(signature); !may_become(first, receiver); first = inner_type(first))
		if (first->form != TYPE_NULLABLE)
			return false;
	return true;
}

static struct item *find_in_modules(struct checker *checker, const struct syntax *call,
				    const struct front_type *receiver)
{
	struct item *found = NULL;

	for (struct item *item = call->name->item; item; item = item->namesake) {
		if (!takes(item->type, receiver) || !is_reached_as_method(checker, item, receiver))
			continue;
		if (found) {
			report_at(checker->compiler, syntax_name_span(call),
				  "two modules have a `%s` that takes `%s`", call->name->text,
				  spell(checker, receiver));
			report_help(checker->compiler,
				    "call one by its module's name: `module::%s(...)`",
				    call->name->text);
			report_note(checker->compiler, item->span, "one is here");
			report_note(checker->compiler, found->span, "the other is here");
		}
		found = item;
		note_use(checker, item);
	}
	return found;
}

struct node *call_own_method(struct checker *checker, struct syntax *call, struct node *receiver,
			     struct front_type *hint)
{
	struct item *item;

	for (const struct binding *binding = call->name->binding; binding;
	     binding = binding->shadowed) {
		if (binding->variable && takes(binding->variable->type, receiver->type))
			return call_value(checker, call,
					  scope_use(checker, call, binding->variable), receiver);
		if (binding->item && takes(binding->item->type, receiver->type))
			return call_item(checker, call, binding->item, receiver, hint);
	}
	item = find_item(checker, call->name, VALUES_BY_NAME);
	if (!item || !takes(item->type, receiver->type))
		item = find_in_modules(checker, call, receiver->type);
	return item ? call_item(checker, call, item, receiver, hint) : NULL;
}

bool help_with_own_method(struct checker *checker, const struct syntax *call,
			  const struct front_type *receiver)
{
	const struct item *item = scope_item(checker, call->name);
	const struct variable *variable = scope_variable(call->name);
	const struct front_type *type = item ? item->type : variable ? variable->type : NULL;

	for (const struct item *other = call->name->item; other; other = other->namesake) {
		if (!takes(other->type, receiver))
			continue;
		if (!receiver->item || receiver->item->environment.file != other->environment.file)
			return help_with_hidden(checker, call->name, VALUES_BY_NAME);
		report_help(checker->compiler, "it is private to its module: declare it `pub`");
		report_note(checker->compiler, other->span, "it is declared here");
		return true;
	}
	if (!has_form(type, TYPE_FUNCTION))
		return false;
	if (receiver->form == TYPE_NULLABLE && takes(type, inner_type(receiver)))
		help_unwrap(checker, call->left, receiver);
	else if (member_count(type) > 1)
		report_help(checker->compiler, "the function `%s` takes `%s` first",
			    call->name->text, spell(checker, inner_type(type)));
	else
		report_help(checker->compiler, "the function `%s` takes no arguments",
			    call->name->text);
	report_note(checker->compiler, item ? item->span : variable->span, "it is declared here");
	return true;
}
