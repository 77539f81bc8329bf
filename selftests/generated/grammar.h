/* SPDX-License-Identifier: MIT */
/* The types and the forms from which generate.c builds programs. */
#ifndef KLO_SELFTESTS_GRAMMAR_H
#define KLO_SELFTESTS_GRAMMAR_H

#include "base/base.h"

enum type_class {
	SIGNED = BIT(0),
	UNSIGNED = BIT(1),
	REAL = BIT(2),
	DECIMAL = BIT(3),
	BOOL = BIT(4),
	CHAR = BIT(5),
	STR = BIT(6),
	NULLABLE = BIT(7),
	ARRAY = BIT(8),
	MAP = BIT(9),
	PAIR = BIT(10),
	RECORD = BIT(11),
	CHAIN = BIT(12),
	FUNCTION = BIT(13),
	FUNCTIONS = BIT(14),
	TUPLE = BIT(15),
	BOXED = BIT(16),
	FIXED = BIT(17),
	QUOTE = BIT(18),
	TAGGED = BIT(19),
	DEQUE = BIT(20),
	/* Beside one of the above. */
	INT = BIT(21),
	SORTABLE = BIT(22),
	BYTES = BIT(23),
	SORTED = BIT(24),

	INTEGER = SIGNED | UNSIGNED,
	NUMBER = INTEGER | REAL | DECIMAL,
	ORDERED = NUMBER | BOOL | CHAR | STR,
	/* Shown alike on every run, which a map is not. */
	PRINTABLE = ORDERED | NULLABLE | ARRAY | PAIR | RECORD | CHAIN | TUPLE | BOXED | FIXED |
		    QUOTE | TAGGED | DEQUE,
	DATA = PRINTABLE | MAP,
	CODE = FUNCTION | FUNCTIONS,
	ANY = DATA | CODE,
};

#define FIELDS_MAX 6
#define LITERALS_MAX 16

struct type {
	const char *name;
	u32 classes;
	/* How often it is chosen. */
	u32 weight;
	/* The element, the value of a map, what a nullable holds, or a function's result. */
	const struct type *inner;
	const struct type *key;
	u32 length; /* of a fixed array */
	struct field {
		const char *name;
		const struct type *type;
	} fields[FIELDS_MAX];
	const char *literals[LITERALS_MAX];
};

enum type_id {
	T_INT,
	T_I8,
	T_U8,
	T_I16,
	T_U16,
	T_I32,
	T_U32,
	T_U64,
	T_FLOAT,
	T_F32,
	T_DECIMAL,
	T_BOOL,
	T_CHAR,
	T_STR,
	T_PAIR,
	T_RECORD,
	T_TUPLE,
	T_BOXED,
	T_SIZES,
	T_LEGS,
	T_QUOTE,
	T_TAGGED,
	T_CHAIN,
	T_MAYBE_INT,
	T_MAYBE_FLOAT,
	T_MAYBE_U8,
	T_MAYBE_BOOL,
	T_MAYBE_STR,
	T_MAYBE_PAIR,
	T_MAYBE_QUOTE,
	T_MAYBE_INTS,
	T_MAYBE_MAYBE_INT,
	T_INTS,
	T_I8S,
	T_BYTES,
	T_TUPLES,
	T_FLOATS,
	T_STRS,
	T_PAIRS,
	T_RECORDS,
	T_QUOTES,
	T_ROWS,
	T_MAYBE_INT_LIST,
	T_COUNTS,
	T_LISTS,
	T_QUOTES_BY_KEY,
	T_SORTED_PAIRS,
	T_SORTED_RECORDS,
	T_BYTE_QUEUE,
	T_QUOTE_QUEUE,
	T_ROW_QUEUE,
	T_INT_FUNCTION,
	T_FLOAT_FUNCTION,
	T_INTS_FUNCTION,
	T_INT_FUNCTIONS,
	TYPE_COUNT,
};

extern const struct type types[TYPE_COUNT];

enum form_flag {
	/* Fails often, so each program has its own rate of these. */
	RISKY = BIT(0),
	/* Makes a value longer, or prints: too much for a program that has a hot loop. */
	GROWS = BIT(1),
	/* Runs the program's own code, so a statement that reads its variable needs `lock`. */
	CALLS = BIT(2),
	/* Makes a value from constants alone, so it can end an expression at any depth. */
	LEAF = BIT(3),
	/* Statements only. */
	CHANGES = BIT(4),
	LENDS = BIT(5),
	IN_LOOP = BIT(6),
	NESTS = BIT(7),
	DECLARES = BIT(8),
	OUTERMOST = BIT(9),
	HOT = BIT(10),
};

/*
 * A form is text with holes. Its subject is the type of the expression, or of the place that the
 * statement changes. It may choose one other type too. A letter names a type:
 *
 *   s the subject      e its inner type     k its key type      r the function's result
 *   x the other type   y its inner type     z its key type
 *   a an array of s    o a nullable s       m a map to s        c a function that gives s
 *   i int   b bool   t str   f float   p Pair   h Chain
 *
 * and the holes are:
 *
 *   $L    an expression of type L          $:L   the name of L        $#L   a literal of L
 *   $1    a fresh name, as are $2 and $3   $+1L  brings $1 into scope as a `let` of type L
 *   $=1L  the same, as a `var`             $-    ends the scope of those
 *   $&1L  the same, as a `var` that follows the rules of a captured one
 *   $[L   starts a function that gives L   $]    ends it
 *   $(    starts the body of a loop        $)    ends it
 *   $P    the place    $V  a variable that `lock` may name            $B    statements
 *   $J    an index that is usually in range                           $K    a key of m
 *   $N    the length of s, a fixed array   $C    the function that makes s, a container
 *   $<a|b|c>  one of the words
 *
 * A form that names a type which does not exist is not chosen.
 */
struct form {
	u32 weight;
	u32 subject;
	u32 other;
	u32 flags;
	const char *text;
};

/* Each ends with a form of weight 0. */
extern const struct form expressions[];
extern const struct form statements[];

/* The items that every program may use. */
extern const char prelude[];

#endif
