// SPDX-License-Identifier: MIT
/*
 * Infers the type arguments of a call to a generic function, or of a generic type's literal.
 *
 * Arguments are checked from the left, and each binds the variables in its parameter's type. Those
 * that would rather be told their type wait until the others have had their say.
 */
#include "front/check/check.h"

struct guess {
	struct front_type *type;
	struct front_type *wish; /* from the type that the call's context expects */
	bool is_fixed;		 /* by a part of an argument's type, which nothing converts */
};

struct inference {
	struct checker *checker;
	struct guess *guesses;
	struct generic_use use;
};

enum evidence {
	FROM_VALUE,
	FROM_PART,
	FROM_CONTEXT
};

static void bind_variable(struct inference *inference, struct guess *guess,
			  struct front_type *actual, enum evidence evidence)
{
	if (evidence == FROM_CONTEXT) {
		if (is_complete(actual))
			guess->wish = actual;
	} else if (guess->is_fixed || actual->role == ROLE_NEVER) {
		return;
	} else if (evidence == FROM_PART) {
		if (guess->type == inference->checker->types->unit && actual != guess->type)
			note_change(inference->checker, CHANGE_NULL_UNIT);
		guess->type = actual;
		guess->is_fixed = true;
	} else if (guess->type) {
		guess->type = common_type(inference->checker, guess->type, actual);
	} else if (guess->wish && can_convert(actual, guess->wish)) {
		guess->type = guess->wish;
	} else if (!actual->is_vague) {
		guess->type = actual;
	}
}

/* Mismatches are left for the conversion of the arguments to report. */
static void unify(struct inference *inference, struct front_type *pattern,
		  struct front_type *actual, enum evidence evidence)
{
	if (!pattern->is_partial)
		return;
	if (pattern->role == ROLE_VARIABLE) {
		bind_variable(inference, &inference->guesses[pattern->index], actual, evidence);
	} else if (is_error(actual)) {
		for (u32 i = 0; i < type_arguments(pattern).count; i++)
			unify(inference, type_arguments(pattern).members[i].type, actual, evidence);
	} else if (are_kindred(pattern, actual)) {
		for (u32 i = 0; i < type_arguments(pattern).count; i++)
			unify(inference, type_arguments(pattern).members[i].type,
			      type_arguments(actual).members[i].type,
			      evidence == FROM_VALUE ? FROM_PART : evidence);
	} else if (pattern->form == TYPE_NULLABLE && evidence == FROM_VALUE && !actual->is_vague) {
		unify(inference, inner_type(pattern), actual, evidence);
	}
}

/* Whether @pattern is a function or a task whose result is a variable that may yet change. */
static bool has_open_result(const struct inference *inference, const struct front_type *pattern)
{
	return (pattern->form == TYPE_FUNCTION || pattern->form == TYPE_TASK) &&
	       result_type(pattern)->role == ROLE_VARIABLE &&
	       !inference->guesses[result_type(pattern)->index].is_fixed;
}

/* What is not known yet becomes a hole. */
static struct front_type *substitute(struct inference *inference, struct front_type *pattern,
				     bool with_wishes)
{
	struct checker *checker = inference->checker;
	struct front_variant parts;
	const struct guess *guess;

	if (!pattern->is_partial)
		return pattern;
	if (pattern->role == ROLE_VARIABLE) {
		guess = &inference->guesses[pattern->index];
		if (guess->type)
			return guess->type;
		return with_wishes && guess->wish ? guess->wish : special(checker, ROLE_HOLE);
	}
	parts = type_arguments(pattern);
	parts.members = arena_copy(&checker->compiler->arena, parts.members,
				   parts.count * sizeof(*parts.members));
	for (u32 i = 0; i < parts.count; i++)
		parts.members[i].type = substitute(inference, parts.members[i].type, with_wishes);
	if (with_wishes && has_open_result(inference, pattern)) {
		struct front_member *result = &parts.members[parts.count - 1];

		result->type = tentative_result(checker, result->type);
	}
	return apply_arguments(checker, pattern, parts.members);
}

/* Whether @argument is a function, or an array of them, whose parameters are not known yet. */
static bool must_wait(struct inference *inference, const struct syntax *argument,
		      struct front_type *pattern)
{
	const syntax_list *parameters = NULL;
	const struct item *item;

	pattern = without_nulls(pattern);
	if (pattern->form == TYPE_ARRAY && argument->kind == SYNTAX_ARRAY && argument->list.count)
		return must_wait(inference, argument->list.items[0], inner_type(pattern));
	if (pattern->form != TYPE_FUNCTION)
		return false;
	if (argument->kind == SYNTAX_CLOSURE) {
		parameters = &argument->function->parameters;
	} else if (argument->kind == SYNTAX_NAME) {
		item = scope_item(inference->checker, argument->name);
		if (scope_variable(argument->name) || (item && (item->routine || item->symbol)))
			return false;
	} else if (argument->kind != SYNTAX_PATH) {
		return false;
	}
	for (u32 i = 0; i + 1 < member_count(pattern); i++)
		if (!(parameters && i < parameters->count && parameters->items[i]->type) &&
		    substitute(inference, members_of(pattern)[i].type, false)->is_partial)
			return true;
	return false;
}

static void take_argument(struct inference *inference, u32 i)
{
	const struct front_member *parameter = &inference->use.parameters[i];
	struct front_type *hint = substitute(inference, parameter->type, true);

	/* Only here does a variable that is the whole result take the nullable that is expected. */
	if (inference->use.arguments[i]->kind == SYNTAX_NULL &&
	    parameter->type == inference->use.result &&
	    has_form(inference->use.hint, TYPE_NULLABLE))
		hint = inference->use.hint;
	if (!inference->use.nodes[i])
		inference->use.nodes[i] = check_argument(
			inference->checker, inference->use.arguments[i], parameter, hint);
	unify(inference, parameter->type, inference->use.nodes[i]->type,
	      parameter->is_inout ? FROM_PART : FROM_VALUE);
}

static void take_arguments(struct inference *inference)
{
	for (enum flexibility turn = 0; turn <= FLEXIBILITIES; turn++) {
		for (u32 i = 0; i < inference->use.count; i++) {
			struct syntax *argument = inference->use.arguments[i];

			if (!inference->use.nodes[i] &&
			    flexibility_of(inference->checker, argument) <= turn &&
			    !must_wait(inference, argument, inference->use.parameters[i].type))
				take_argument(inference, i);
		}
	}
	for (u32 i = 0; i < inference->use.count; i++)
		if (!inference->use.nodes[i])
			take_argument(inference, i);
}

/* Reports an argument that explains why a variable is unknown, if there is one. */
static bool blame_argument(struct inference *inference)
{
	for (u32 i = 0; i < inference->use.count; i++) {
		struct front_type *wanted =
			substitute(inference, inference->use.parameters[i].type, true);
		struct node *node = inference->use.nodes[i];

		if (!wanted->is_partial || node->type->role == ROLE_NEVER)
			continue;
		if (node->type->is_vague)
			node = settle_type(inference->checker, inference->use.arguments[i], node);
		else if (wanted->role != ROLE_HOLE)
			node = convert_node(inference->checker, inference->use.arguments[i], node,
					    wanted);
		if (is_error(node->type))
			return true;
	}
	return false;
}

/* Settles every variable, or reports one that nothing has told. */
static const struct front_member *settle_guesses(struct inference *inference)
{
	const struct item *item = inference->use.item;
	const syntax_list names = syntax_type_parameters(item->syntax);
	struct compiler *compiler = inference->checker->compiler;
	struct front_member *types =
		arena_array(&compiler->arena, struct front_member, names.count);

	for (u32 i = 0; i < names.count; i++) {
		struct guess *guess = &inference->guesses[i];

		types[i].type = guess->type = guess->type ?: guess->wish;
		if (is_error(guess->type))
			return NULL;
		if (is_complete(guess->type))
			continue;
		if (!blame_argument(inference)) {
			report_at(compiler, inference->use.span,
				  "cannot infer the type `%s` of `%s`", names.items[i]->name->text,
				  item->name->text);
			if (item->syntax->kind == SYNTAX_FUNCTION)
				report_help(compiler,
					    "state the result's type, as in `let x: [int] = ...`");
			else
				report_help(
					compiler,
					"state it where the value goes, as in `let x: %s<...> = ...`",
					item->name->text);
		}
		return NULL;
	}
	return types;
}

const struct front_member *infer_types(struct checker *checker, const struct generic_use *use)
{
	struct inference inference = {
		.checker = checker,
		.guesses = arena_array(&checker->compiler->arena, struct guess,
				       syntax_type_parameters(use->item->syntax).count),
		.use = *use,
	};

	if (use->hint)
		unify(&inference, use->result,
		      use->result->form == TYPE_NULLABLE ? use->hint : without_nulls(use->hint),
		      FROM_CONTEXT);
	for (u32 i = 0; i < use->count; i++)
		if (use->nodes[i])
			take_argument(&inference, i);
	take_arguments(&inference);
	return settle_guesses(&inference);
}

/* The pairs form a trie over the type arguments, whose last link is the instance. */
static struct routine *find_instance(struct checker *checker, struct span use, struct item *item,
				     const struct front_member *arguments,
				     struct front_type *signature)
{
	const syntax_list *names = &item->syntax->function->type_parameters;
	struct type_binding *types = item->environment.types;
	struct compiler *compiler = checker->compiler;
	const void *prefix = item;
	struct routine *routine;

	for (u32 i = 0; i < names->count; i++) {
		void **slot = pair_slot(compiler, prefix, arguments[i].type);

		prefix = *slot = *slot ?: arena_alloc(&compiler->arena, 1);
	}
	routine = pair_find(compiler, prefix, NULL);
	if (routine)
		return routine;
	for (u32 i = 0; i < names->count; i++)
		types = arena_copy(
			&compiler->arena,
			&(struct type_binding){ names->items[i]->name, arguments[i].type, types },
			sizeof(*types));
	routine = request_instance(checker, item, signature, types, use);
	*pair_slot(compiler, prefix, NULL) = routine;
	return routine;
}

struct routine *infer_instance(struct checker *checker, struct syntax *call, struct item *item,
			       struct node **nodes, struct front_type *hint)
{
	const bool has_receiver = nodes[0];
	const struct generic_use use = {
		.item = item,
		.span = call->span,
		.parameters = members_of(item->type),
		.arguments = arena_array(&checker->compiler->arena, struct syntax *,
					 call->list.count + 1),
		.nodes = nodes,
		.count = call->list.count + has_receiver,
		.result = call_result(checker, item->type),
		.hint = hint,
	};
	const struct front_member *types;
	struct front_type *signature;

	use.arguments[0] = call->left;
	for (u32 i = 0; i < call->list.count; i++)
		use.arguments[i + has_receiver] = call->list.items[i];
	types = infer_types(checker, &use);
	checker->types->span = call->span;
	signature = types ? substitute_type(checker, item->type, types) : NULL;
	if (!signature || is_error(signature))
		return NULL;
	for (u32 i = 0; i < use.count; i++)
		nodes[i] = convert_argument(checker, use.arguments[i], nodes[i],
					    members_of(signature)[i].type);
	return find_instance(checker, call->span, item, types, signature);
}
