// SPDX-License-Identifier: MIT
/*
 * Infers the type arguments of a call to a generic function.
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
	const struct front_member *parameters;
	struct syntax **arguments;
	struct node **nodes; /* NULL for an argument that is still to check */
	u32 count;
	struct front_type *result;
	struct front_type *hint;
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
		for (u32 i = 0; i < member_count(pattern); i++)
			unify(inference, members_of(pattern)[i].type, actual, evidence);
	} else if (pattern->form == actual->form && member_count(pattern) == member_count(actual)) {
		for (u32 i = 0; i < member_count(pattern); i++)
			unify(inference, members_of(pattern)[i].type, members_of(actual)[i].type,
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
	struct front_member *members;
	const struct guess *guess;

	if (!pattern->is_partial)
		return pattern;
	if (pattern->role == ROLE_VARIABLE) {
		guess = &inference->guesses[pattern->index];
		if (guess->type)
			return guess->type;
		return with_wishes && guess->wish ? guess->wish : special(checker, ROLE_HOLE);
	}
	members = arena_copy(&checker->compiler->arena, members_of(pattern),
			     member_count(pattern) * sizeof(*members));
	for (u32 i = 0; i < member_count(pattern); i++)
		members[i].type = substitute(inference, members[i].type, with_wishes);
	if (with_wishes && has_open_result(inference, pattern)) {
		struct front_member *result = &members[member_count(pattern) - 1];

		result->type = tentative_result(checker, result->type);
	}
	return types_compose(checker->types, pattern->form, pattern->is_async, members,
			     member_count(pattern));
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
	const struct front_member *parameter = &inference->parameters[i];
	struct front_type *hint = substitute(inference, parameter->type, true);

	/* Only here does a variable that is the whole result take the nullable that is expected. */
	if (inference->arguments[i]->kind == SYNTAX_NULL && parameter->type == inference->result &&
	    has_form(inference->hint, TYPE_NULLABLE))
		hint = inference->hint;
	if (!inference->nodes[i])
		inference->nodes[i] = check_argument(inference->checker, inference->arguments[i],
						     parameter, hint);
	unify(inference, parameter->type, inference->nodes[i]->type,
	      parameter->is_inout ? FROM_PART : FROM_VALUE);
}

static void take_arguments(struct inference *inference)
{
	for (enum flexibility turn = 0; turn <= FLEXIBILITIES; turn++) {
		for (u32 i = 0; i < inference->count; i++) {
			const struct syntax *argument = inference->arguments[i];

			if (!inference->nodes[i] && argument->flexibility <= turn &&
			    !must_wait(inference, argument, inference->parameters[i].type))
				take_argument(inference, i);
		}
	}
	for (u32 i = 0; i < inference->count; i++)
		if (!inference->nodes[i])
			take_argument(inference, i);
}

/* Reports an argument that explains why a variable is unknown, if there is one. */
static bool blame_argument(struct inference *inference)
{
	for (u32 i = 0; i < inference->count; i++) {
		struct front_type *wanted =
			substitute(inference, inference->parameters[i].type, true);
		struct node *node = inference->nodes[i];

		if (!wanted->is_partial || node->type->role == ROLE_NEVER)
			continue;
		if (node->type->is_vague)
			node = settle_type(inference->checker, inference->arguments[i], node);
		else if (wanted->role != ROLE_HOLE)
			node = convert_node(inference->checker, inference->arguments[i], node,
					    wanted);
		if (is_error(node->type))
			return true;
	}
	return false;
}

/* Settles every variable, or reports one that nothing has told. */
static bool settle_guesses(struct inference *inference, struct syntax *call,
			   const struct item *item)
{
	const syntax_list *names = &item->syntax->function->type_parameters;
	struct compiler *compiler = inference->checker->compiler;

	for (u32 i = 0; i < names->count; i++) {
		struct guess *guess = &inference->guesses[i];

		guess->type = guess->type ?: guess->wish;
		if (is_error(guess->type))
			return false;
		if (is_complete(guess->type))
			continue;
		if (!blame_argument(inference)) {
			report_at(compiler, call->span, "cannot infer the type `%s` of `%s`",
				  names->items[i]->name->text, item->name->text);
			report_help(compiler,
				    "state the result's type, as in `let x: [int] = ...`");
		}
		return false;
	}
	return true;
}

/* The pairs form a trie over the type arguments, whose last link is the instance. */
static struct routine *find_instance(struct inference *inference, struct syntax *call,
				     struct item *item, struct front_type *signature)
{
	const syntax_list *names = &item->syntax->function->type_parameters;
	struct compiler *compiler = inference->checker->compiler;
	struct type_binding *types = item->environment.types;
	const void *prefix = item;
	struct routine *routine;

	for (u32 i = 0; i < names->count; i++) {
		void **slot = pair_slot(compiler, prefix, inference->guesses[i].type);

		prefix = *slot = *slot ?: arena_alloc(&compiler->arena, 1);
	}
	routine = pair_find(compiler, prefix, NULL);
	if (routine)
		return routine;
	for (u32 i = 0; i < names->count; i++)
		types = arena_copy(&compiler->arena,
				   &(struct type_binding){ names->items[i]->name,
							   inference->guesses[i].type, types },
				   sizeof(*types));
	routine = request_instance(inference->checker, item, signature, types, call->span);
	*pair_slot(compiler, prefix, NULL) = routine;
	return routine;
}

struct routine *infer_instance(struct checker *checker, struct syntax *call, struct item *item,
			       struct node **nodes, struct front_type *hint)
{
	struct arena *arena = &checker->compiler->arena;
	bool has_receiver = nodes[0];
	struct inference inference = {
		.checker = checker,
		.guesses = arena_array(arena, struct guess,
				       item->syntax->function->type_parameters.count),
		.parameters = members_of(item->type),
		.arguments = arena_array(arena, struct syntax *, call->list.count + 1),
		.nodes = nodes,
		.count = call->list.count + has_receiver,
		.result = call_result(checker, item->type),
		.hint = hint,
	};
	struct front_type *signature;

	inference.arguments[0] = call->left;
	for (u32 i = 0; i < call->list.count; i++)
		inference.arguments[i + has_receiver] = call->list.items[i];
	if (hint)
		unify(&inference, inference.result,
		      inference.result->form == TYPE_NULLABLE ? hint : without_nulls(hint),
		      FROM_CONTEXT);
	if (has_receiver)
		take_argument(&inference, 0);
	take_arguments(&inference);
	if (!settle_guesses(&inference, call, item))
		return NULL;
	signature = substitute(&inference, item->type, false);
	for (u32 i = 0; i < inference.count; i++)
		nodes[i] = convert_argument(checker, inference.arguments[i], nodes[i],
					    members_of(signature)[i].type);
	return find_instance(&inference, call, item, signature);
}
