/* SPDX-License-Identifier: MIT */
/*
 * A checked program while it can still change: the tree of tree.h, linked by pointers.
 *
 * It differs in four ways. Every use of a variable is a LOCAL, and a CLOSURE has no operands, until
 * emit_tree(). Until then `x!` is field 0 of the nullable, which makes it a step like any other. And
 * since a `var` is known to be a cell only after its last use has been checked, a PLACE has one
 * operand, the expression that would read it, until resolve_places().
 *
 * Private to user/front.
 */
#ifndef KLO_FRONT_PROGRAM_H
#define KLO_FRONT_PROGRAM_H

#include "front/syntax.h"
#include "front/tree.h"
#include "front/types.h"

/* What one function does to one variable. */
struct usage {
	u32 changed_at;		/* the checker's clock at the function's own latest change */
	bool is_changed_within; /* it, or a closure in it, changes or locks the variable */
};

struct variable {
	struct name *name; /* NULL for a temporary */
	struct front_type *type;
	struct routine *owner;
	struct routine *self_of; /* the nested `fn` that it names */
	struct span span;
	struct node *value; /* in a constant expression, if it is a literal */
	struct usage usage; /* by its owner */
	u32 declared_at;    /* on the checker's clock */
	u32 index;	    /* among its owner's locals in the tree */
	bool is_taken_out;  /* it was bound to an element or an entry of a `var` */
	bool is_captured;   /* a cell that is not is only locked, so nothing else can see it */
	bool is_used;
	u8 flags;  /* enum tree_variable_flag */
	u8 origin; /* the token that declared it; TOKEN_OPEN_PAREN for a parameter */
};

struct capture {
	struct variable *variable;
	struct usage usage;
	u32 index;
};

struct language_change {
	u32 release;
	const char *reason;
};

/* A function, a closure, or one instance of a generic function. */
struct routine {
	struct name *name;
	struct front_type *type;
	struct front_type *result;
	struct routine *parent; /* of a closure */
	struct node *body;
	const struct language_change *change; /* the latest that its own body has met, or NULL */

	VEC(struct variable *) parameters;
	VEC(struct capture *) captures;
	u32 position;
	u32 index;	  /* in the tree, plus 1 */
	u8 flags;	  /* enum tree_function_flag */
	bool is_constant; /* it computes a `const`, or is a built-in that may be part of one */
	bool is_leaf;	  /* it calls and locks nothing */
};

struct symbol {
	struct name *name;
	struct front_type *type;
	u32 index; /* in the tree, plus 1 */
};

struct field_default {
	struct front_type *record;
	u32 field;
	struct routine *routine; /* that gives it */
};

struct node {
	u8 op;
	u8 flags;
	u16 sub;
	u32 position;
	u32 count;
	u32 depth;
	struct front_type *type;
	union {
		u64 bits;
		u32 index;
		struct name *text;
		struct variable *variable;
		struct routine *routine;
		struct symbol *symbol;
	};
	struct node *operands[];
};

typedef VEC(struct node *) node_list;

struct program {
	struct compiler *compiler;
	struct types types;
	struct routine *main;
	VEC(struct routine *) routines; /* all of them */
	VEC(struct routine *) exports;
	VEC(struct field_default) defaults;
	VEC(struct front_type *) kept; /* for the tree, though nothing may use them */
	bool keeps_types;	       /* each declared struct is one of those */
	u64 node_count;		       /* with a node for each capture */
};

/* These make nodes for one routine, at a position that the caller sets. */
struct builder {
	struct program *program;
	struct routine *routine;
	u32 position;
};

struct node *build_list(struct builder builder, enum tree_op op, struct front_type *type,
			struct node *const *operands, u32 count);
#define build(builder, op, type, ...)                                   \
	build_list(builder, op, type, (struct node *[]){ __VA_ARGS__ }, \
		   sizeof((struct node *[]){ __VA_ARGS__ }) / sizeof(struct node *))

static inline struct node *with_sub(struct node *node, u32 sub)
{
	node->sub = sub;
	return node;
}

static inline struct node *with_flags(struct node *node, u8 flags)
{
	node->flags |= flags;
	return node;
}

static inline struct node *with_index(struct node *node, u32 index)
{
	node->index = index;
	return node;
}

struct node *build_leaf(struct builder builder, enum tree_op op, struct front_type *type);
struct node *build_constant(struct builder builder, struct front_type *type, u64 bits);
struct node *build_unit(struct builder builder);
struct node *build_string(struct builder builder, struct name *text);
struct node *build_use(struct builder builder, struct variable *variable);
struct node *build_let(struct builder builder, struct variable *variable, struct node *value);
struct node *build_closure(struct builder builder, struct routine *routine);
/* Of a struct, or with an @index of 0 the value of a nullable. */
struct node *build_field(struct builder builder, struct node *record, u32 index);
/* Of a temporary, which it makes mutable. */
struct node *build_place(struct builder builder, struct variable *variable);
struct node *build_not(struct builder builder, struct node *condition);
struct node *build_compare(struct builder builder, enum tree_binary op, struct node *left,
			   struct node *right);
/* An AND or an OR of one or more @conditions. */
struct node *build_logic(struct builder builder, enum tree_op op, const node_list *conditions);
/* Raises `failed` unless @condition is @wanted. */
struct node *build_assertion(struct builder builder, struct node *condition, bool wanted,
			     struct node *message);
/* A block of @statements and then @last, or @last alone if there are none. */
struct node *build_sequence(struct builder builder, node_list *statements, struct node *last);
struct variable *build_temporary(struct builder builder, struct front_type *type);
/* Adds a LET of @value to @statements, and gives the use of its temporary. */
struct node *build_hoisted(struct builder builder, node_list *statements, struct node *value);
/* The same, unless @value is stable. */
struct node *build_stable(struct builder builder, node_list *statements, struct node *value);
void nodes_append(struct builder builder, node_list *list, struct node *node);

/* False if @routine captures @variable already. */
bool routine_capture(struct program *program, struct routine *routine, struct variable *variable);
struct front_type *routine_signature(struct program *program, const struct routine *routine,
				     struct front_type *result);

static inline bool is_literal(const struct node *node)
{
	return tree_op_has(node->op, TREE_IS_LITERAL);
}

/* Whether it is free to evaluate, and always gives the same. */
static inline bool is_stable(const struct node *node)
{
	return is_literal(node) || (node->op == TREE_LOCAL && !node->variable->flags);
}

static inline bool is_step(const struct node *node)
{
	return node->op == TREE_FIELD || node->op == TREE_ELEMENT || node->op == TREE_ENTRY;
}

/* What a chain of fields, elements and entries starts from. */
static inline struct node *chain_root(struct node *node)
{
	while (is_step(node))
		node = node->operands[0];
	return node;
}

_Noreturn void report_too_deep(struct compiler *compiler, u32 position);

/* The program's statements are those of @files in order. */
void check_program(struct program *program, const struct syntax_file *files, u32 count);
/* Applies the rules for places and captured variables, and reports what breaks them. */
void resolve_places(struct program *program);

/* Sets TREE_MOVES and the blocks' lists of locals. The arrays are a whole tree's. */
void mark_last_uses(struct compiler *compiler, struct tree_node *nodes,
		    const struct type_spec *types, struct tree_variable *variables,
		    const struct tree_function *function);
/* Gives memory from malloc(). */
struct tree *emit_tree(struct program *program, struct name *module);

#endif
