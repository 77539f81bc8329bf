// SPDX-License-Identifier: MIT
/*
 * Finds values that a `match` leaves out. The arms are the rows of a matrix, which is split on the
 * forms in its first column until it has no rows (something is missing) or no columns. That can
 * take exponential time, so the work is counted.
 */
#include "front/check/pattern.h"

#define MOST_NAMED 4

typedef VEC(const struct row *) matrix;

/* The text of a missing value for each column; past the end of the list it is `_`. */
struct witness {
	const char *text;
	const struct witness *rest;
};

struct search {
	struct checker *checker;
	struct arena *arena;
	struct span span;
	u64 steps;
	u32 depth;
};

static bool is_missing(struct search *search, const matrix *rows, const struct witness **witness);

static void spend(struct search *search, u32 steps)
{
	search->steps += steps;
	if (search->steps > LIMIT_MATCH_STEPS || search->depth > TREE_MAX_DEPTH)
		report_limit(search->checker->compiler, search->span,
			     "cases to tell whether this `match` is exhaustive", LIMIT_MATCH_STEPS);
}

static const struct row *prepend(struct search *search, const struct pattern *pattern,
				 const struct row *rest)
{
	spend(search, 1);
	return arena_copy(search->arena, &(struct row){ pattern, rest }, sizeof(struct row));
}

/* Takes the form's parts off the front of *@witness. */
static const char *describe_form(struct search *search, const struct front_type *type, u32 form,
				 const struct witness **witness)
{
	u32 arity = form_arity(type, form);
	const char *parts = "";

	for (u32 i = 0; i < arity; i++) {
		parts = arena_printf(search->arena, "%s%s%s", parts, i ? ", " : "",
				     *witness ? (*witness)->text : "_");
		*witness = *witness ? (*witness)->rest : NULL;
	}
	if (type->form == TYPE_ENUM)
		return arena_printf(search->arena, arity ? "%s::%s(%s)" : "%s::%s%s",
				    type->name->text, type->variants[form].name->text, parts);
	if (is_tuple(type))
		return arena_printf(search->arena, "(%s)", parts);
	if (type->form == TYPE_NULLABLE)
		return form ? parts : "null";
	return form ? "true" : "false";
}

static void add_column(struct search *search, const char *text, const struct witness **witness)
{
	*witness =
		arena_copy(search->arena, &(struct witness){ text, *witness }, sizeof(**witness));
}

/* The rows of one matrix by their first pattern, which they have lost. */
struct split {
	const struct front_type *type; /* NULL if no row starts with a form */
	matrix *by_form;	       /* with the form's parts in front */
	matrix others;		       /* those that match anything */
};

static void split_row(struct search *search, struct split *split, const struct pattern *first,
		      const struct row *rest)
{
	spend(search, 1);
	if (matches_anything(first)) {
		vec_push(search->arena, &split->others, rest);
	} else if (first->kind == PATTERN_EITHER) {
		for (u32 i = 0; i < first->count; i++)
			split_row(search, split, first->parts[i], rest);
	} else if (first->kind == PATTERN_FORM) {
		if (!split->type) {
			split->type = first->type;
			spend(search, form_count(split->type));
			split->by_form =
				arena_array(search->arena, matrix, form_count(split->type));
		}
		for (u32 i = first->count; i--;)
			rest = prepend(search, first->parts[i], rest);
		vec_push(search->arena, &split->by_form[first->form], rest);
	}
}

/* The forms that no row names, or NULL if there are none. */
static const char *describe_absent(struct search *search, const struct split *split)
{
	const char *text = NULL;
	u32 named = 0;

	if (!split->type)
		return "_";
	for (u32 form = 0; form < form_count(split->type) && named < MOST_NAMED; form++) {
		const struct witness *anything = NULL;

		if (!split->by_form[form].count)
			text = arena_printf(search->arena, "%s%s%s", text ?: "",
					    named++ ? " | " : "",
					    describe_form(search, split->type, form, &anything));
	}
	return text;
}

static bool has_every_form(const struct split *split)
{
	for (u32 form = 0; split->type && form < form_count(split->type); form++)
		if (!split->by_form[form].count)
			return false;
	return split->type;
}

static bool is_missing_in_split(struct search *search, struct split *split,
				const struct witness **witness)
{
	if (!has_every_form(split)) {
		if (!is_missing(search, &split->others, witness))
			return false;
		add_column(search, describe_absent(search, split), witness);
		return true;
	}
	for (u32 form = 0; form < form_count(split->type); form++) {
		vec_for_each(other, &split->others) {
			const struct row *row = *other;

			spend(search, 1);
			for (u32 i = form_arity(split->type, form); i; i--)
				row = prepend(search, NULL, row);
			vec_push(search->arena, &split->by_form[form], row);
		}
		if (is_missing(search, &split->by_form[form], witness)) {
			add_column(search, describe_form(search, split->type, form, witness),
				   witness);
			return true;
		}
	}
	return false;
}

static bool matches_all(struct search *search, const struct row *row)
{
	for (; row && matches_anything(row->pattern); row = row->rest)
		spend(search, 1);
	return !row;
}

static bool is_missing(struct search *search, const matrix *rows, const struct witness **witness)
{
	struct split split = { 0 };
	bool missing;

	*witness = NULL;
	if (!rows->count)
		return true;
	vec_for_each(row, rows)
		if (matches_all(search, *row))
			return false;
	vec_for_each(row, rows)
		split_row(search, &split, (*row)->pattern, (*row)->rest);
	search->depth++;
	missing = is_missing_in_split(search, &split, witness);
	search->depth--;
	return missing;
}

const char *pattern_find_missing(struct checker *checker, struct span span,
				 struct pattern *const *patterns, u32 count)
{
	struct search search = { .checker = checker,
				 .arena = &checker->compiler->arena,
				 .span = span };
	const struct witness *witness;
	matrix rows = { 0 };

	for (u32 i = 0; i < count; i++)
		vec_push(search.arena, &rows, prepend(&search, patterns[i], NULL));
	if (!is_missing(&search, &rows, &witness))
		return NULL;
	return witness ? witness->text : "_";
}
