/* SPDX-License-Identifier: MIT */
/* Patterns whose names and types are resolved. Private to user/front/check. */
#ifndef KLO_FRONT_PATTERN_H
#define KLO_FRONT_PATTERN_H

#include "front/check/check.h"

enum pattern_kind {
	PATTERN_ANY,   /* binds its syntax's name, if it has syntax */
	PATTERN_VALUE, /* equals @low */
	PATTERN_RANGE, /* from @low to @high */
	/*
	 * One of the few forms of a type: a variant, false or true, null or not, or a tuple's only one. @parts match
	 * what the form holds.
	 */
	PATTERN_FORM,
	PATTERN_EITHER, /* any of @parts */
};

struct pattern {
	enum pattern_kind kind;
	u32 form;
	u32 count;
	struct pattern **parts;
	struct front_type *type;
	struct syntax *syntax;
	struct node *low;
	struct node *high;
};

/* The patterns that one arm has still to match. A NULL pattern matches anything. */
struct row {
	const struct pattern *pattern;
	const struct row *rest;
};

/* So does one whose type has an error, which has been reported. */
static inline bool matches_anything(const struct pattern *pattern)
{
	return !pattern || pattern->kind == PATTERN_ANY || is_error(pattern->type);
}

static inline u32 form_count(const struct front_type *type)
{
	return type->form == TYPE_ENUM || is_tuple(type) ? type->variant_count : 2;
}

static inline u32 form_arity(const struct front_type *type, u32 form)
{
	if (type->form == TYPE_ENUM || is_tuple(type))
		return type->variants[form].count;
	return type->form == TYPE_NULLABLE && form;
}

bool names_constant(struct checker *checker, const struct name *name);
struct pattern *pattern_resolve(struct checker *checker, struct syntax *syntax,
				struct front_type *type);
/* Matches a nullable of @type that is not null, and whose value matches @inner. */
struct pattern *pattern_present(struct checker *checker, struct front_type *type,
				struct pattern *inner);
/* In both of these @subject must be free to evaluate, and always give the same. */
struct node *pattern_test(struct builder builder, const struct pattern *pattern,
			  struct node *subject);
/* Declares fresh variables for the pattern's names, and adds their LETs to @statements. */
void pattern_bind(struct checker *checker, const struct pattern *pattern, struct node *subject,
		  node_list *statements);

/* The text of a pattern for values that none of @patterns matches, or NULL if there are none. */
const char *pattern_find_missing(struct checker *checker, struct span span,
				 struct pattern *const *patterns, u32 count);
/* Reports each arm of @match that no value can reach. @patterns has one for each arm. */
void pattern_require_reachable(struct checker *checker, const struct syntax *match,
			       struct pattern *const *patterns);

#endif
