/* SPDX-License-Identifier: MIT */
/*
 * A program as it was written. It never changes, since a generic body is checked many times.
 * Private to user/front.
 */
#ifndef KLO_FRONT_SYNTAX_H
#define KLO_FRONT_SYNTAX_H

#include "front/token.h"

/* Each comment shows the construct with the fields that hold its parts; [x] may be NULL. */
enum syntax_kind {
	SYNTAX_ERROR,

	SYNTAX_INTEGER, /* integer [type] */
	SYNTAX_FLOAT,	/* name [type] */
	SYNTAX_DECIMAL, /* name */
	SYNTAX_STRING,	/* name */
	SYNTAX_BYTES,	/* b"name" */
	SYNTAX_CHAR,	/* integer */
	SYNTAX_BOOL,	/* integer */
	SYNTAX_NULL,
	SYNTAX_UNIT,	  /* (), as a value or a type */
	SYNTAX_FORMAT,	  /* f"list" */
	SYNTAX_SPECIFIED, /* {left:integer}, with a union format */
	SYNTAX_NAME,	  /* name */
	SYNTAX_PATH,	  /* type::name */
	SYNTAX_ARRAY,	  /* [list] */
	SYNTAX_TUPLE,	  /* (list), as a value or a pattern */
	SYNTAX_REPEAT,	  /* [left; right] */
	SYNTAX_STRUCT,	  /* type { list of MEMBER, ..[left] } */
	SYNTAX_MEMBER,	  /* name: left, or name: type [= left], or name(list of types) */
	SYNTAX_FIELD,	  /* left.name */
	SYNTAX_INDEX,	  /* left[right] */
	SYNTAX_CALL,	  /* left(list) */
	SYNTAX_METHOD,	  /* left.name(list) */
	SYNTAX_INOUT,	  /* &left */
	SYNTAX_UNARY,	  /* token left */
	SYNTAX_AWAIT,	  /* await left */
	SYNTAX_UNWRAP,	  /* left! */
	SYNTAX_CAST,	  /* left as type; the token of `as%` is TOKEN_PERCENT */
	SYNTAX_BINARY,	  /* left token right; a chain of these can be of any depth on the left */
	SYNTAX_COMPARE,	  /* left token right */
	SYNTAX_LOGIC,	  /* list joined by token */
	SYNTAX_COALESCE,  /* left ?? right */
	SYNTAX_ASSIGN,	  /* left token= right; the token of a plain one is TOKEN_ASSIGN */
	SYNTAX_CLOSURE,	  /* function */
	SYNTAX_BLOCK,	  /* { list [right] } */
	SYNTAX_IF,	  /* list of ARM, else [right] */
	SYNTAX_MATCH,	  /* match left { list of ARM } */
	SYNTAX_ARM,	  /* a condition or pattern left, if [guard], then right */
	SYNTAX_IS,	  /* the condition `let left = right` */
	SYNTAX_WHILE,	  /* '[name]: while [left] right */
	SYNTAX_FOR,	  /* '[name]: for list of binders in left right */
	SYNTAX_RANGE,	  /* left token right */
	SYNTAX_LOCK,	  /* lock list right; in an ARM, lock list until left */
	SYNTAX_SELECT, /* select { list of ARM }, each let [guard] = left => right; also an `until` */
	SYNTAX_TRY,    /* try left catch list of no or one NAME right */
	SYNTAX_RETURN, /* return [left] */
	SYNTAX_JUMP,   /* token '[name] [left], for break and continue */

	/*
	 * token name: [type] = left; also a parameter, with no left. One that takes a tuple apart has
	 * the name `_`, and a binder in right. A binder is a NAME, or a TUPLE of binders.
	 */
	SYNTAX_LET,
	SYNTAX_SHARED,	 /* shared token name: [type] as [right] = left */
	SYNTAX_FUNCTION, /* function */
	SYNTAX_CONST,	 /* const name: [type] = left */
	SYNTAX_STRUCT_ITEM, /* align([right]) struct name<[left]> { list of MEMBER }; left lists NAMED_TYPEs */
	SYNTAX_ENUM_ITEM,  /* enum name<[left]> { list of MEMBER } */
	SYNTAX_ALIAS_ITEM, /* type name<[left]> = type */
	SYNTAX_IMPORT,	   /* import name as [left] */

	/* A pattern is a literal, NAME, PATH, CALL of a PATH, TUPLE, RANGE, or this. */
	SYNTAX_ALTERNATIVES, /* list joined by | */

	SYNTAX_NAMED_TYPE,    /* name<list> */
	SYNTAX_ARRAY_TYPE,    /* [type; [right]] */
	SYNTAX_TUPLE_TYPE,    /* (list) */
	SYNTAX_NULLABLE_TYPE, /* type? */
	SYNTAX_FUNCTION_TYPE, /* token(list) -> [type]; the token is TOKEN_FN or TOKEN_ASYNC */
};

enum syntax_trait {
	SYNTAX_IS_NUMBER = BIT(0),
	SYNTAX_IS_LOOSE = BIT(1),     /* an expression that needs parentheses before `as` */
	SYNTAX_IS_STATEMENT = BIT(2), /* it never gives a value */
	SYNTAX_IS_CALL = BIT(3),      /* it is run for what it does, so its value may go unused */
	SYNTAX_HAS_TAILS = BIT(4),    /* its value is that of a block or an arm in it */
};

/*
 * How far an expression leaves its type to its context. Of several that must agree, the checker
 * takes them in this order, and offers the type that it has found so far to the rest.
 */
enum flexibility {
	FLEXIBLE_NOT,
	FLEXIBLE_FLOAT,
	FLEXIBLE_INTEGER,
	FLEXIBLE_WHOLLY, /* null, [], map(), chan(n), lookup(name) */
	FLEXIBILITIES,
};

typedef VEC(struct syntax *) syntax_list;

struct syntax {
	u8 kind;
	u8 token;
	u8 flexibility;
	bool is_parenthesized;
	bool is_public; /* of an item, whose span then starts at the `pub` */
	bool is_cut_short; /* it ends its statement at a brace, though what follows could continue it */
	u32 position;	   /* of its operator or name */
	struct span span;
	union {
		struct name *name;
		u64 integer;
		struct syntax_function *function;
	};
	struct syntax *left;
	struct syntax *right;
	union {
		struct syntax *type;
		struct syntax *guard;
	};
	syntax_list list;
};

struct syntax_function {
	struct name *name;   /* NULL for a closure */
	struct span span;    /* of its name, or of a closure's parameters */
	struct name *holder; /* the variable or field that a closure is written into, or NULL */
	u32 line;	     /* of a closure */
	syntax_list type_parameters;
	syntax_list parameters;
	struct syntax *result;
	struct syntax *body; /* NULL for an extern */
	bool is_async;
	bool is_test;
};

struct syntax_file {
	struct source_file *source;
	syntax_list imports;
	syntax_list items;
	struct syntax *statements; /* a BLOCK */
};

struct syntax_file parse_file(struct compiler *compiler, struct source_file *file);

/* Whether it has one of @traits. */
bool syntax_has(const struct syntax *syntax, u32 traits);

static inline bool syntax_declares_type(const struct syntax *syntax)
{
	return syntax->kind == SYNTAX_STRUCT_ITEM || syntax->kind == SYNTAX_ENUM_ITEM ||
	       syntax->kind == SYNTAX_ALIAS_ITEM;
}

/* Of a function or a type that is declared. */
static inline syntax_list syntax_type_parameters(const struct syntax *item)
{
	if (item->kind == SYNTAX_FUNCTION)
		return item->function->type_parameters;
	return syntax_declares_type(item) && item->left ? item->left->list : (syntax_list){ 0 };
}

/* The span of the name that @syntax declares or selects. */
static inline struct span syntax_name_span(const struct syntax *syntax)
{
	return (struct span){ syntax->position, syntax->position + syntax->name->length };
}

#endif
