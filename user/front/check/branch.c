// SPDX-License-Identifier: MIT
/* Checks `if` and `match`. */
#include "front/check/pattern.h"

struct arm {
	struct condition condition; /* of an `if`; for a `match`, the test is only its guard */
	struct pattern *pattern;
	struct node *body;
};

struct condition check_condition(struct checker *checker, struct syntax *syntax)
{
	struct builder builder = at(checker, syntax);
	struct condition condition = { 0 };
	struct front_type *type;
	struct pattern *pattern;
	struct node *subject;

	if (syntax->kind != SYNTAX_IS) {
		condition.test = check_typed(checker, syntax, checker->types->boolean);
		return condition;
	}
	subject = build_stable(builder, &condition.before,
			       check_settled(checker, syntax->right, NULL));
	type = subject->type;
	if (syntax->left->kind == SYNTAX_NAME && type->form == TYPE_NULLABLE)
		pattern = pattern_present(checker, type,
					  pattern_resolve(checker, syntax->left, inner_type(type)));
	else
		pattern = pattern_resolve(checker, syntax->left, type);
	if (pattern->kind == PATTERN_ANY && !is_error(type)) {
		report_at(checker->compiler, syntax->right->span,
			  "this `let` needs a nullable, found `%s`", spell(checker, type));
		report_help(checker->compiler, "it is never null: use a plain `let`");
	}
	condition.test = pattern_test(builder, pattern, subject);
	pattern_bind(checker, pattern, subject, &condition.bindings);
	return condition;
}

/* An `if` with no `else` has no value, whatever its arms give. */
static void check_if_arm(struct checker *checker, const struct syntax *syntax, struct syntax *body,
			 struct arm *arm, struct join *join)
{
	arm->body = syntax->right ? check_syntax(checker, body, join_hint(join)) :
				    check_dropped(checker, body);
	join_add(checker, join, body, &arm->body);
}

static struct node *arm_body(struct builder builder, struct arm *arm)
{
	return build_sequence(builder, &arm->condition.bindings, arm->body);
}

/* One IF for all the arms, but for those whose test needs statements before it. */
static struct node *build_if(struct builder builder, struct arm *arms, u32 count,
			     struct node *otherwise, struct front_type *type)
{
	struct node **operands =
		arena_array(&builder.program->compiler->arena, struct node *, 2 * count + 1);
	u32 end = 2 * count;

	for (u32 i = count; i--;) {
		operands[2 * i] = arms[i].condition.test;
		operands[2 * i + 1] = arm_body(builder, &arms[i]);
		if (i && !arms[i].condition.before.count)
			continue;
		operands[end] = otherwise;
		otherwise = build_list(builder, TREE_IF, type, &operands[2 * i], end - 2 * i + 1);
		otherwise = build_sequence(builder, &arms[i].condition.before, otherwise);
		end = 2 * i;
	}
	return otherwise;
}

/* With no `else` there is no value, so an arm that computes one for nothing is a mistake. */
static void forbid_value(struct checker *checker, struct syntax *syntax)
{
	struct syntax *value = value_syntax(syntax->list.items[0]->right);

	if (syntax_has(value, SYNTAX_IS_STATEMENT | SYNTAX_IS_CALL | SYNTAX_HAS_TAILS) ||
	    value->kind == SYNTAX_CLOSURE || value->kind == SYNTAX_UNIT)
		return;
	report_at(checker->compiler, (struct span){ syntax->position, syntax->position + 2 },
		  "this `if` gives a value, but has no `else`");
	report_help(checker->compiler, "add an `else` with the value for the other case");
}

struct node *check_if(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	u32 count = syntax->list.count, mark = checker->scope.count;
	struct arm *arms = arena_array(&checker->compiler->arena, struct arm, count + 1);
	struct join join = { .hint = syntax->right ? hint : special(checker, ROLE_DROPPED) };
	struct front_type *type;

	if (!syntax->right) {
		if (!is_dropped(hint))
			forbid_value(checker, syntax);
		arms[count].body = build_unit(at(checker, syntax));
		join_add(checker, &join, syntax, &arms[count].body);
	}
	for (enum flexibility turn = 0; turn < FLEXIBILITIES; turn++) {
		for (u32 i = 0; i < count; i++) {
			struct syntax *arm = syntax->list.items[i];

			if (flexibility_of(checker, arm->right) != turn)
				continue;
			arms[i].condition = check_condition(checker, arm->left);
			check_if_arm(checker, syntax, arm->right, &arms[i], &join);
			scope_leave(checker, mark);
		}
		if (syntax->right && flexibility_of(checker, syntax->right) == turn)
			check_if_arm(checker, syntax, syntax->right, &arms[count], &join);
	}
	type = join_finish(checker, &join);
	return build_if(at(checker, syntax), arms, count, arms[count].body, type);
}

/* A guard has its own copies of the names, since it is a part of the test. */
static void check_match_arm(struct checker *checker, struct syntax *syntax, struct arm *arm,
			    struct node *subject, struct join *join)
{
	u32 mark = checker->scope.count;
	node_list bindings = { 0 };

	if (syntax->guard) {
		pattern_bind(checker, arm->pattern, subject, &bindings);
		arm->condition.test = build_sequence(
			at(checker, syntax), &bindings,
			check_typed(checker, syntax->guard, checker->types->boolean));
		scope_leave(checker, mark);
	}
	pattern_bind(checker, arm->pattern, subject, &arm->condition.bindings);
	arm->body = check_syntax(checker, syntax->right, join_hint(join));
	join_add(checker, join, syntax->right, &arm->body);
	scope_leave(checker, mark);
}

/* Each value must have an arm, and each arm a value. */
static void check_coverage(struct checker *checker, struct syntax *syntax, const struct arm *arms)
{
	struct pattern **patterns =
		arena_array(&checker->compiler->arena, struct pattern *, syntax->list.count);
	struct span span = { syntax->span.start, syntax->left->span.end };
	const char *missing;
	u32 count = 0;

	for (u32 i = 0; i < syntax->list.count; i++)
		patterns[i] = arms[i].pattern;
	pattern_require_reachable(checker, syntax, patterns);
	for (u32 i = 0; i < syntax->list.count; i++)
		if (!syntax->list.items[i]->guard)
			patterns[count++] = arms[i].pattern;
	missing = pattern_find_missing(checker, span, patterns, count);
	if (!missing)
		return;
	report_at(checker->compiler, span, "this `match` is not exhaustive: `%s` is not covered",
		  missing);
	report_help(checker->compiler, "add an arm `%s => ...`", missing);
}

/* Whether one jump on the subject's number tells if @pattern matches. */
static bool is_case(const struct pattern *pattern)
{
	if (pattern->kind == PATTERN_VALUE)
		return pattern->low->op == TREE_CONST && (kind_is_integer(pattern->type->kind) ||
							  pattern->type->kind == KLO_KIND_CHAR);
	if (pattern->kind != PATTERN_EITHER &&
	    (pattern->kind != PATTERN_FORM || pattern->type->form != TYPE_ENUM))
		return false;
	for (u32 i = 0; i < pattern->count; i++)
		if (pattern->kind == PATTERN_EITHER ? !is_case(pattern->parts[i]) :
						      pattern->parts[i]->kind != PATTERN_ANY)
			return false;
	return true;
}

/* Adds the numbers that @pattern matches, but for those already @seen. */
static void add_labels(struct builder builder, const struct pattern *pattern, struct node *number,
		       const void *seen, node_list *labels)
{
	void **slot;
	u64 bits;

	if (pattern->kind == PATTERN_EITHER) {
		for (u32 i = 0; i < pattern->count; i++)
			add_labels(builder, pattern->parts[i], number, seen, labels);
		return;
	}
	bits = pattern->kind == PATTERN_FORM ? pattern->form : pattern->low->bits;
	slot = pair_slot(builder.program->compiler, seen, (void *)bits);
	if (!*slot)
		nodes_append(builder, labels, build_constant(builder, number->type, bits));
	*slot = number;
}

static struct node *build_switch(struct builder builder, struct node *subject, struct arm *arms,
				 u32 count, struct node *otherwise)
{
	node_list operands = { 0 };

	if (subject->type->form == TYPE_ENUM)
		subject = build(builder, TREE_VARIANT, builder.program->types.integer, subject);
	nodes_append(builder, &operands, subject);
	for (u32 i = 0; i < count; i++) {
		node_list parts = { 0 };

		add_labels(builder, arms[i].pattern, subject, arms, &parts);
		if (!parts.count)
			continue;
		nodes_append(builder, &parts, arm_body(builder, &arms[i]));
		nodes_append(
			builder, &operands,
			build_list(builder, TREE_CASE, otherwise->type, parts.items, parts.count));
	}
	nodes_append(builder, &operands, otherwise);
	return build_list(builder, TREE_SWITCH, otherwise->type, operands.items, operands.count);
}

/* The arms are exhaustive, so the last one that can be reached needs no test. */
static struct node *build_match(struct builder builder, struct node *subject, struct arm *arms,
				u32 count)
{
	bool can_switch = true;
	struct node *otherwise;
	u32 last = 0;

	for (u32 i = 0; i < count; i++) {
		if (arms[i].condition.test)
			continue;
		last = i;
		if (arms[i].pattern->kind == PATTERN_ANY)
			break;
	}
	otherwise = arm_body(builder, &arms[last]);
	for (u32 i = 0; i < last; i++)
		can_switch = can_switch && !arms[i].condition.test && is_case(arms[i].pattern);
	if (last && can_switch)
		return build_switch(builder, subject, arms, last, otherwise);
	for (u32 i = 0; i < last; i++) {
		struct node *test = pattern_test(builder, arms[i].pattern, subject);
		struct node *guard = arms[i].condition.test;

		arms[i].condition.test =
			guard ? build(builder, TREE_AND, test->type, test, guard) : test;
	}
	return build_if(builder, arms, last, otherwise, otherwise->type);
}

struct node *check_match(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct compiler *compiler = checker->compiler;
	struct arm *arms = arena_array(&compiler->arena, struct arm, syntax->list.count);
	struct builder builder = at(checker, syntax);
	struct join join = { .hint = hint };
	node_list before = { 0 };
	struct front_type *type;
	struct node *subject;
	u32 errors;

	subject = build_stable(builder, &before, check_settled(checker, syntax->left, NULL));
	errors = compiler->errors.count + compiler->repeated_errors;
	for (u32 i = 0; i < syntax->list.count; i++)
		arms[i].pattern =
			pattern_resolve(checker, syntax->list.items[i]->left, subject->type);
	if (errors == compiler->errors.count + compiler->repeated_errors &&
	    !is_error(subject->type))
		check_coverage(checker, syntax, arms);
	for (enum flexibility turn = 0; turn < FLEXIBILITIES; turn++)
		for (u32 i = 0; i < syntax->list.count; i++)
			if (flexibility_of(checker, syntax->list.items[i]->right) == turn)
				check_match_arm(checker, syntax->list.items[i], &arms[i], subject,
						&join);
	type = join_finish(checker, &join);
	if (compiler->errors.count)
		return build_constant(builder, type, 0);
	return build_sequence(builder, &before,
			      build_match(builder, subject, arms, syntax->list.count));
}
