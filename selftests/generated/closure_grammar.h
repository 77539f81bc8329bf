/* SPDX-License-Identifier: MIT */
/* The sorts and the phrases from which closures.c builds programs. A sort is a type of one program. */
#ifndef KLO_SELFTESTS_CLOSURE_GRAMMAR_H
#define KLO_SELFTESTS_CLOSURE_GRAMMAR_H

#include "generated/writer.h"

#define SORTS_MAX 32
#define VARIANTS_MAX 5
#define MEMBERS_MAX 8

enum sort_form {
	SORT_SCALAR = BIT(0),
	SORT_STRUCT = BIT(1),
	SORT_ENUM = BIT(2),
	SORT_NULLABLE = BIT(3),
	SORT_ARRAY = BIT(4),
	SORT_MAP = BIT(5),
	SORT_FUNCTION = BIT(6),
	SORT_RECORD = SORT_STRUCT | SORT_ENUM,
	SORT_COMPOUND = BIT(7) - BIT(1),
	SORT_ANY = BIT(7) - 1,
};

enum {
	INT_SORT,
	BOOL_SORT,
	STR_SORT
};

struct members {
	u32 count;
	const struct sort *sorts[MEMBERS_MAX];
};

struct sort {
	const char *name;
	/* A scalar's phrases: one that makes it, and an int that tells what $0 is. */
	const char *make, *digest;
	enum sort_form form;
	u32 id;
	u32 size;  /* of its smallest value, roughly */
	u32 gives; /* a bit for each sort that can be had from it */
	bool has_code;
	/* What it holds, a struct's first field, or a function's result. */
	const struct sort *inner;
	/* A struct has one, and so has a function, for its parameters. Only later ones recurse. */
	u32 variant_count;
	struct members variants[VARIANTS_MAX];
};

struct sorts {
	struct sort all[SORTS_MAX];
	u32 count;
};

/* Makes up the sorts of a program, and writes their declarations. */
void invent_sorts(struct writer *w, struct sorts *sorts, u64 seed);

/* Each program has its own rate of the first four. */
enum phrase_flag {
	FAILS = BIT(0),
	CATCHES = BIT(1),
	LOCKS = BIT(2),
	SHARES = BIT(3),
	LOOPS = BIT(4),
	/* Its first name stays in scope. */
	BINDS = BIT(5),
	/* Its subject is the sort of a variable that can change, which is $0. */
	ASSIGNS = BIT(6),
	/* It reads that variable and calls, so a captured one is locked for it. */
	NEEDS_LOCK = BIT(7),
};

/*
 * A phrase is text with holes. A letter names a sort: s the subject, e its inner sort, x any other,
 * i int, b bool or t str. The holes are:
 *
 *   $L    an expression of sort L            $:L   the name of L
 *   $*L   a new value of L                   $^L   an L, by taking the newest variable apart
 *   $1    a fresh name, as are $2 and $3     $+1L  brings $1 into scope as a `let`
 *   $=1L  as a `var` that may be captured    $~1L  as a `var` that will not be
 *   $[L   starts a function that gives L     $]    ends it
 *   $-    ends the scope of those names      $B    statements
 *   $V    a `var` that may be captured       $N    one that is an int
 *   $R    the function's result              $<a|b|c>  one of the words
 *   $A    a change of the newest variable    $CL   a closure that gives its L back, changed
 *   $T    in some programs, a call that gets the loop around it compiled again
 *   $U    an int that the compiler cannot know, and that is 0
 */
struct phrase {
	u32 weight;
	u32 subject;
	u32 flags;
	const char *text;
};

/* Each ends with a phrase of weight 0. */
extern const struct phrase closure_expressions[];
extern const struct phrase closure_statements[];

#endif
