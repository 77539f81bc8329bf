/* SPDX-License-Identifier: MIT */
/*
 * Checked syntax: what the front end produces, the interpreter runs and lowering reads.
 *
 * A tree is one immutable, position-independent block of memory, so it can be copied into a run
 * as it is. It is monomorphic, fully typed, and desugared to the operations of enum tree_op.
 *
 * Operands are evaluated from first to last, and one that has been evaluated keeps its value
 * whatever the later ones do. The one exception is a PLACE, which is resolved when the node that
 * it belongs to acts, after every other operand of that node.
 */
#ifndef KLO_FRONT_TREE_H
#define KLO_FRONT_TREE_H

#include "heap/type.h"

/*
 * Rises with each release in which some program that compiled before means something else. A saved
 * run records it beside each module's source.
 */
#define LANGUAGE_RELEASE 2

/* The name of the file that holds the compiler's own functions. It follows the program's files. */
#define TREE_PRELUDE_PATH "<built-in>"

/* A test is a function that is exported under this and its name, which no `fn` can be. */
#define TREE_TEST_PREFIX "test "

/* No node lies deeper than this in its function's body, so a walk may recurse. */
#define TREE_MAX_DEPTH 1024

/*
 * Each comment gives the operands in brackets, then the meaning of @index or @sub. A node that
 * has no value has the type (). A bool is 0 or 1.
 */
enum tree_op {
	/* @bits in slot form: an integer zero-extended from its width, an f32 in the low half. */
	TREE_CONST,
	/* Each of these three is the module's constant @index, made from the string of that index. */
	TREE_STRING,
	TREE_DECIMAL, /* from its digits, such as "19.99" or "-2e3" */
	TREE_TABLE,   /* an array of scalars, from its packed elements */
	TREE_NULL,

	/*
	 * A variable that is a cell appears only as the root of a PLACE, or as an operand of
	 * CLOSURE, LOCK or LEND. There it stands for the cell itself, though its type is still that
	 * of the contents. As the operand of a built-in it has the type of the cell. An inout parameter
	 * stands for the value that it refers to.
	 */
	TREE_LOCAL,   /* local @index */
	TREE_CAPTURE, /* capture @index */
	TREE_SELF,    /* the closure that is running */

	TREE_CLOSURE, /* [a LOCAL, CAPTURE or SELF for each capture] function @index */
	/*
	 * The argument for an inout parameter is a PLACE. They never overlap. If one is on a cell,
	 * then the cell is private or a block is open, and the callee's changes are that block's.
	 */
	TREE_CALL,	   /* [arguments] function @index, which has no captures and no SELF */
	TREE_CALL_CLOSURE, /* [closure, arguments] */
	TREE_CALL_EXTERN,  /* [arguments] extern @index */
	TREE_BUILTIN,	   /* [arguments] @sub is the built-in */

	TREE_UNARY,  /* [x] @sub is an enum tree_unary */
	TREE_BINARY, /* [x, y] @sub is an enum tree_binary */
	TREE_CAST,   /* [x] to the node's type: between numbers, and integers from bool or char */
	TREE_AND,    /* [two or more bools] lazy */
	TREE_OR,     /* [two or more bools] lazy */

	TREE_SOME,    /* [x] as a nullable that is not null */
	TREE_IS_NULL, /* [nullable] */
	TREE_UNWRAP,  /* [nullable] raises `null`, unless TREE_PROVEN */

	TREE_MAKE_STRUCT,   /* [fields in declared order, or the elements of a fixed array] */
	TREE_MAKE_VARIANT,  /* [fields] variant @sub */
	TREE_MAKE_ARRAY,    /* [elements] */
	TREE_VARIANT,	    /* [enum] its variant's number, as an int */
	TREE_VARIANT_FIELD, /* [enum, known to be variant @sub] field @index */
	TREE_FIELD,	    /* [struct] field @index */
	TREE_ELEMENT,	    /* [array, int] raises `out_of_range`, unless TREE_PROVEN */
	TREE_ENTRY,	    /* [container, key] raises `not_found` */

	/* [values of any type] the str that joins them, each as `print` shows it. */
	TREE_FORMAT,
	/* [float, f32 or decimal] with @index digits after the point. Only an operand of FORMAT. */
	TREE_PRECISION,

	/*
	 * [statements] The value is that of the last one, or () if there is none; the others' values
	 * are dropped. The last one has the block's type. Its locals that hold a share are listed in
	 * the order in which they stop being needed: @index is the first plus 1, or 0 for none.
	 */
	TREE_BLOCK,
	/*
	 * [value] binds local @index, to a new cell if the local is one. For a TREE_NAMED local
	 * the value is the cell itself, and has its type. Only an operand of a BLOCK, at whose end
	 * the local dies. Each local has exactly one binding node, or is a parameter.
	 */
	TREE_LET,
	/* [condition, then, condition, then, ..., else] Every arm has the node's type. */
	TREE_IF,
	/* [integer, char or bool, CASE..., default] No constant appears twice. */
	TREE_SWITCH,
	TREE_CASE, /* [one or more CONST, body] */
	TREE_LOOP, /* [body] runs until a BREAK */
	/*
	 * [from, to, body] counts local @index, which the body cannot change, through integers of
	 * its type. @to is left out unless TREE_INCLUSIVE. The count never overflows.
	 */
	TREE_RANGE,
	/* @index LOOPs or RANGEs lie between the node and its own: 0 is the innermost. */
	TREE_BREAK,
	TREE_CONTINUE,
	TREE_RETURN, /* [value] */
	/*
	 * Never reached, and of any type. RETURN, BREAK, CONTINUE and built-ins that never return
	 * have the type (); where another is wanted, a BLOCK holds them and then this. Such a block
	 * can be any operand.
	 */
	TREE_UNREACHABLE,
	/*
	 * [distinct cell variables, body] Commits however the body is left, except by an error. Two
	 * TREE_NAMED variables may be one cell.
	 */
	TREE_LOCK,
	/* [the distinct cells that the call's places are on, call] Using one in the callee is `in_lock`. */
	TREE_LEND,
	/* [body, handler] The handler has the error in local @index: a struct { code, message, file, line }. */
	TREE_TRY,

	/*
	 * [LOCAL or CAPTURE, steps] The root is a `var`, an inout parameter or a cell. A place and
	 * each step have the type of what they reach. An index or key is a CONST, a STRING, or a
	 * LOCAL or CAPTURE that is no cell and that no other operand changes.
	 *
	 * If the root is a cell, then every other operand of the node that acts on the place is as
	 * simple as that too, or a DECIMAL, TABLE or NULL, and the node is atomic and all-or-nothing.
	 */
	TREE_PLACE,
	TREE_STEP_FIELD,   /* field @index */
	TREE_STEP_UNWRAP,  /* into a nullable; raises `null` */
	TREE_STEP_ELEMENT, /* [int] raises `out_of_range` */
	TREE_STEP_ENTRY,   /* [key] raises `not_found`, but inserts as the last step of an ASSIGN */

	TREE_READ,   /* [PLACE on a cell] */
	TREE_QUERY,  /* [PLACE on a cell, arguments] built-in @sub, which only reads the place */
	TREE_ASSIGN, /* [PLACE, value] */
	TREE_UPDATE, /* [PLACE, value] place = place @sub value, for an enum tree_binary */
	TREE_CHANGE, /* [PLACE, arguments] built-in @sub, which changes the place */
};

enum tree_unary {
	TREE_NEGATE, /* raises `overflow` */
	TREE_NOT,    /* of a bool, or of each bit of an integer */
	TREE_ABS,    /* raises `overflow` */
};

/* Both operands have one type, except that a shift's count is an integer of any type. */
enum tree_binary {
	/* Numbers, decimal included. ADD also joins strings, and appends in place in an UPDATE. */
	TREE_ADD,
	TREE_SUBTRACT,
	TREE_MULTIPLY,
	TREE_DIVIDE,
	TREE_REMAINDER, /* MIN % -1 raises `overflow`; on floats it is fmod() */
	/* Numbers. MIN is y < x ? y : x, MAX is y > x ? y : x, but a NaN gives the other operand. */
	TREE_MIN,
	TREE_MAX,
	/* Integers. The three bit operations also take bools. */
	TREE_WRAP_ADD,
	TREE_WRAP_SUBTRACT,
	TREE_WRAP_MULTIPLY,
	TREE_BIT_AND,
	TREE_BIT_OR,
	TREE_BIT_XOR,
	TREE_SHIFT_LEFT, /* a count that is negative, or the width or more, raises `overflow` */
	TREE_SHIFT_RIGHT,
	/* Any type. */
	TREE_EQUAL,
	TREE_NOT_EQUAL,
	/* Numbers, bool, char and str. */
	TREE_LESS,
	TREE_LESS_EQUAL,
	TREE_GREATER,
	TREE_GREATER_EQUAL,
};

/* What code asks of an operation. Nothing may hang on the order of the two lists above. */
enum tree_op_trait {
	TREE_IS_LITERAL = BIT(0),
	TREE_IS_CALL = BIT(1),
	TREE_IS_ACTION = BIT(2),  /* it reads or changes the PLACE that is its first operand */
	TREE_IS_CONTROL = BIT(3), /* it loops, jumps, locks or catches */
};

enum tree_binary_trait {
	TREE_TAKES_NUMBERS = BIT(0), /* of every type */
	TREE_TAKES_INTEGERS = BIT(1),
	TREE_TAKES_BOOLS = BIT(2),
	TREE_TAKES_STRINGS = BIT(3),
	TREE_EQUATES = BIT(4), /* it takes any type, and gives a bool */
	TREE_ORDERS = BIT(5),  /* it takes any type that has an order, and gives a bool */
	TREE_UPDATES = BIT(6), /* it can be the @sub of an UPDATE */
};

/* Whether @op has one of @traits. */
bool tree_op_has(enum tree_op op, u32 traits);
bool tree_binary_has(enum tree_binary op, u32 traits);

enum tree_node_flag {
	TREE_PROVEN = BIT(0),	 /* UNWRAP, ELEMENT: the check cannot fail */
	TREE_INCLUSIVE = BIT(1), /* RANGE */
	TREE_IMPLICIT = BIT(2),	 /* LOCK: stands for one statement that the program did not lock */
	/* This node, or one below it, changes a local that is no cell, or passes an inout. */
	TREE_WRITES = BIT(3),
	/* This node, or one below it, is a LOCAL whose value nothing needs once it has been read. */
	TREE_MOVES = BIT(4),
	TREE_WRAPS =
		BIT(5), /* CAST to an integer from one, a bool or a char: it keeps the low bits */
	/* LOCK: its body changes an inout parameter, which it does not undo. */
	TREE_SPARES_LOANS = TREE_INCLUSIVE,
};

struct tree_node {
	u8 op;
	u8 flags;
	u16 sub;
	u32 type;
	u32 position; /* an offset in the tree's source; see tree_locate() */
	u32 count;    /* of operands */
	union {
		struct {
			s32 operands; /* they are consecutive, this many nodes from this one */
			u32 index;
		};
		u64 bits;
	};
};

enum tree_variable_flag {
	TREE_MUTABLE = BIT(0),
	TREE_CELL = BIT(1), /* a `var` that is captured or locked; never a parameter */
	TREE_INOUT = BIT(2),
	TREE_NAMED = BIT(3), /* a `shared var`: a cell that is one of the run's names */
};

/* A local or a capture. */
struct tree_variable {
	u32 name;      /* a string, empty for a temporary */
	u32 type;      /* of the contents, for a cell */
	u32 cell_type; /* a TYPE_CELL, for a cell */
	u32 flags;
	/* Of a local in its BLOCK's list: the last operand that mentions it, and the next plus 1. */
	u32 last_statement;
	u32 next_to_end;
};

enum tree_function_flag {
	TREE_ASYNC = BIT(0), /* only for show: the body starts the task, and the result is a task */
	TREE_HIDDEN = BIT(1),	/* left out of stack traces */
	TREE_AS_VALUE = BIT(2), /* some CLOSURE makes it */
};

struct tree_function {
	u32 name; /* a string */
	u32 type; /* a TYPE_FUNCTION */
	u32 result;
	u32 flags;
	u32 position;
	u32 body;	     /* a node of the type @result */
	u32 parameter_count; /* parameters are the first locals */
	u32 local_count;
	u32 first_local; /* a variable */
	u32 capture_count;
	u32 first_capture; /* a variable */
	u32 captures_type; /* a TYPE_CAPTURES, if it has any */
	u32 since;  /* the oldest LANGUAGE_RELEASE in which its own body meant what it does now */
	u32 change; /* a string: what it meant before, for a user; empty if @since is 1 */
};

/* Function 0 holds the program's statements. It takes nothing and gives (). */
#define TREE_MAIN 0
#define TREE_UNIT_TYPE 0

/* An `extern fn`, or a top-level `fn` that a host can call by name. */
struct tree_symbol {
	u32 name; /* a string */
	u32 type;
	u32 function; /* for an export */
};

/* A field's default. Each struct that is declared has its own listed, whether it is used or not. */
struct tree_default {
	u32 record;   /* a string: the struct's name */
	u32 field;    /* a string */
	u32 function; /* takes and captures nothing, and gives the value */
};

struct tree_string {
	u32 offset; /* in the text section, where a NUL follows it */
	u32 length;
	u32 type; /* of the constant that it stands for; TREE_UNIT_TYPE for a mere name */
};

struct tree_file {
	u32 name;  /* a string: the path as it was given */
	u32 start; /* of its text in the source section */
	u32 length;
	u32 first_line;
	u32 is_ascii;
};

struct tree_section {
	u32 offset; /* in bytes from the start of the tree, a multiple of 8 */
	u32 count;
};

struct tree {
	u32 size;		       /* in bytes, with every section */
	u32 name;		       /* of the module: a string */
	struct tree_section nodes;     /* struct tree_node */
	struct tree_section functions; /* struct tree_function */
	struct tree_section variables; /* struct tree_variable */
	struct tree_section externs;   /* struct tree_symbol */
	struct tree_section exports;   /* struct tree_symbol */
	struct tree_section defaults;  /* struct tree_default */
	struct tree_section strings;   /* struct tree_string */
	struct tree_section text;      /* char */
	struct tree_section files;     /* struct tree_file */
	struct tree_section lines;     /* u32: where each starts in the source */
	struct tree_section source;    /* char */
	struct tree_section types;     /* struct type_spec */
	struct tree_section variants;  /* struct variant_spec */
	struct tree_section members;   /* struct member_spec */
};

#define tree_section(tree, section, type) \
	((const type *)((const char *)(tree) + (tree)->section.offset))

static inline const struct tree_node *tree_operand(const struct tree_node *node, u32 n)
{
	return node + node->operands + n;
}

static inline const struct tree_node *tree_last_operand(const struct tree_node *node)
{
	return tree_operand(node, node->count - 1);
}

static inline const struct tree_function *tree_function(const struct tree *tree, u32 index)
{
	return tree_section(tree, functions, struct tree_function) + index;
}

static inline const struct tree_node *tree_body(const struct tree *tree,
						const struct tree_function *function)
{
	return tree_section(tree, nodes, struct tree_node) + function->body;
}

/* A function's nodes lie together, from its body up to this. */
static inline const struct tree_node *tree_body_end(const struct tree *tree, u32 index)
{
	return tree_section(tree, nodes, struct tree_node) +
	       (index + 1 < tree->functions.count ? tree_function(tree, index + 1)->body :
						    tree->nodes.count);
}

static inline const struct tree_variable *tree_locals(const struct tree *tree,
						      const struct tree_function *function)
{
	return tree_section(tree, variables, struct tree_variable) + function->first_local;
}

static inline const struct tree_variable *tree_captures(const struct tree *tree,
							const struct tree_function *function)
{
	return tree_section(tree, variables, struct tree_variable) + function->first_capture;
}

static inline const struct tree_symbol *tree_extern(const struct tree *tree, u32 index)
{
	return tree_section(tree, externs, struct tree_symbol) + index;
}

/* NUL-terminated, though a string constant may hold NULs of its own. */
static inline const char *tree_string(const struct tree *tree, u32 index)
{
	return tree_section(tree, text, char) +
	       tree_section(tree, strings, struct tree_string)[index].offset;
}

static inline const struct type_spec *tree_type(const struct tree *tree, u32 index)
{
	return tree_section(tree, types, struct type_spec) + index;
}

static inline struct type_table tree_type_table(const struct tree *tree)
{
	return (struct type_table){
		.types = tree_type(tree, 0),
		.variants = tree_section(tree, variants, struct variant_spec),
		.members = tree_section(tree, members, struct member_spec),
		.names = tree_section(tree, text, char),
		.count = tree->types.count,
	};
}

/* How many of its files are the program's. The compiler's own come after them. */
u32 tree_own_file_count(const struct tree *tree);

/* Whether it has a `fn main` and no statement, so that running it does nothing. */
bool tree_never_calls_main(const struct tree *tree);

/* The export that is its test number @index, or NULL. */
const struct tree_symbol *tree_test(const struct tree *tree, size_t index);

struct tree_location {
	const char *file;
	u32 line;	  /* from 1 */
	u32 column;	  /* from 1, in characters */
	const char *text; /* the whole line, with no line end and no NUL */
	u32 length;
};

struct tree_location tree_locate(const struct tree *tree, u32 position);

#endif
