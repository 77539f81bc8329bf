/* SPDX-License-Identifier: MIT */
/*
 * The checker turns syntax into a typed program in one pass over each function.
 *
 * Types flow both ways. check_syntax() is offered a hint, the type that the context expects, which may be
 * NULL or have holes. It settles only what the expression leaves open, such as a literal's type,
 * and the node that comes back has its own type; check_typed() also converts it or reports the
 * mismatch. The hint () is one like any other. Where nothing will use the value, the hint has
 * ROLE_DROPPED, which lets the arms of a branch give values of any types.
 *
 * Private to user/front/check.
 */
#ifndef KLO_FRONT_CHECK_H
#define KLO_FRONT_CHECK_H

#include "front/program.h"
#include "front/syntax.h"
#include "value/builtin.h"

/* A name's meaning in a block: a variable, or an item that is declared there. */
struct binding {
	struct name *name;
	struct binding *shadowed;
	struct variable *variable;
	struct item *item;
};

struct type_binding {
	struct name *name;
	struct front_type *type;
	struct type_binding *outer;
};

/* What an item can see: the top level of some files, and two lists that only grow at the front. */
struct environment {
	struct source_file *file; /* and those that it imports */

	struct type_binding *types;
	struct item *items;
};

/* Of a constant or an alias, which may not depend on itself. */
enum item_state {
	ITEM_UNSEEN,
	ITEM_ACTIVE,
	ITEM_DONE
};

/* A function that captures nothing, an extern, a constant, or a type. */
struct item {
	struct name *name;
	struct span span;
	struct syntax *syntax;
	struct item *namesake;		/* in another file */
	struct environment environment; /* where it is declared */
	struct front_type *type;	/* with variables, if it is generic */
	struct routine *routine;	/* unless it is generic or extern */
	struct symbol *symbol;		/* of an extern */
	enum item_state state;
	bool is_prelude;
	bool is_nested;
	bool has_instance;
};

/* A routine whose body waits to be checked. */
struct instance {
	struct item *item;
	struct routine *routine;
	struct type_binding *types;
	struct span use;
	u32 depth; /* of instances that asked for one another */
};

/* Values that must come to one type: arms, elements, operands or a closure's results. */
struct join {
	struct front_type *hint;
	struct front_type *type; /* that those so far have in common */
	VEC(struct joined {
		struct node **slot;
		struct syntax *syntax;
	})
	values;
};

struct loop {
	struct loop *outer;
	struct name *label;
	u32 started_at; /* on the clock */
	u32 first_watch;
	u32 open_selects; /* directly in it, around what is being checked; each is a loop in the tree */
	struct join *values;		 /* of its breaks, if it is a `loop` */
	node_list stores;		 /* the ASSIGN with which each of those keeps its value */
	const struct syntax *bare_break; /* one with no value, or NULL */
	bool has_break;
	bool is_nested; /* it is two loops in the tree, and its body is that of the inner one */
};

/* A task's closure that only reads a `var`, which the loops around it must leave alone. */
struct watch {
	struct variable *variable;
	struct span span;
};

/* The routine whose body is being checked. */
struct frame {
	struct routine *routine;
	struct loop *loop;
	struct join *results; /* if its result is inferred */
	VEC(struct watch) watches;
	bool is_program; /* the top level, which has nothing to return from */
};

/* A type for admit_type(), and where it is written. */
struct type_use {
	struct front_type *type;
	struct span span;
};

struct checker {
	struct compiler *compiler;
	struct program *program;
	struct types *types;
	struct frame *frame;
	VEC(struct binding *) scope;
	struct environment environment;
	const struct instance *instance; /* NULL outside a function item */
	VEC(struct instance) instances;
	u32 checked_instances;
	u32 generic_instances;
	u64 expansion;			    /* nodes in those */
	VEC(struct front_type *) undefined; /* instances of generic types that still lack members */
	u64 type_members;		    /* of all such instances */
	u32 type_depth; /* of the type that is being resolved, through its aliases */
	VEC(struct item *) needed_constants;
	u64 constant_bytes;
	VEC(struct item *) prelude;
	VEC(struct variable *) unused;
	VEC(struct type_use) early_uses; /* met while their fields might still be unknown */
	bool types_are_defined;
	const struct syntax *assigned; /* the left side of the `=` that is about to be checked */
	u32 clock;		       /* orders declarations, changes and loops */
	u32 discards;		       /* how many `_ = ...` are around what is being checked */
	bool drops_value; /* a block or an arm that would give the statement its value has one */
};

static inline struct builder at(struct checker *checker, const struct syntax *syntax)
{
	return (struct builder){ checker->program, checker->frame->routine, syntax->position };
}

static inline struct front_type *special(const struct checker *checker, enum type_role role)
{
	return checker->types->special[role];
}

static inline const char *spell(struct checker *checker, const struct front_type *type)
{
	return types_text(checker->types, type);
}

static inline const char *quote(struct checker *checker, const struct syntax *syntax)
{
	return source_quote(checker->compiler, syntax->span, "...");
}

static inline struct node *error_node(struct checker *checker, const struct syntax *syntax)
{
	return build_constant(at(checker, syntax), special(checker, ROLE_ERROR), 0);
}

static inline struct node **new_nodes(struct checker *checker, u32 count)
{
	return arena_array(&checker->compiler->arena, struct node *, count);
}

static inline bool has_value(const struct checker *checker, const struct node *node)
{
	return node->type != checker->types->unit && node->type->role != ROLE_NEVER &&
	       !is_error(node->type);
}

static inline bool is_wildcard(const struct name *name)
{
	return name->length == 1 && name->text[0] == '_';
}

static inline bool in_prelude(const struct checker *checker)
{
	return checker->instance && checker->instance->item->is_prelude;
}

/* changes.c: the constructs that have compiled to something else in an earlier release. */
enum change {
	CHANGE_IMPORTERS_NAME,
	CHANGE_NULL_UNIT,
	CHANGE_READ_LINE,
	CHANGE_WHOLE_ERROR,
};

/* Notes one in the routine that is being checked. */
void note_change(struct checker *checker, enum change change);
/* The same for what is copied into it from @other. */
void inherit_changes(struct checker *checker, const struct routine *other);

/* warning.c */
void note_end_of_scope(struct checker *checker, struct variable *variable);
/* For @node, which has a value that nothing takes. */
void warn_of_dropped(struct checker *checker, const struct syntax *syntax, const struct node *node);
void warn_of_unreachable(struct checker *checker, const struct syntax *syntax);
/* The file that is being checked has named @item. */
void note_use(const struct checker *checker, const struct item *item);
/* Variables and imports, once everything has been checked. */
void warn_of_unused(struct checker *checker, const struct syntax_file *files, u32 count);

/* item.c. Each namespace is a list of namesakes, which starts in a name. */
enum namespace {
	VALUES_BY_NAME,
	TYPES_BY_NAME
};

/* False if the name is taken, which it reports. */
bool declare_item(struct checker *checker, struct item *item, enum namespace space);
void declare_modules(struct checker *checker);
/* The top-level item that @name, which may be qualified, means in this file; or NULL. */
struct item *find_item(const struct checker *checker, const struct name *name,
		       enum namespace space);
/* Whether a method call on a value of @receiver may go to @item, though its name is not visible. */
bool is_reached_as_method(const struct checker *checker, const struct item *item,
			  const struct front_type *receiver);
/* Adds to the latest error why find_item() gave NULL. False if no file has such an item. */
bool help_with_hidden(struct checker *checker, const struct name *name, enum namespace space);

/* scope.c */
void scope_bind_item(struct checker *checker, struct item *item);
/* @origin is as in struct variable. */
struct variable *scope_declare(struct checker *checker, struct name *name, struct span span,
			       struct front_type *type, enum token_kind origin);
/* Declares the name of @syntax, and gives the LET that binds it to @value. */
struct node *scope_let(struct checker *checker, const struct syntax *syntax, struct span span,
		       struct front_type *type, enum token_kind origin, struct node *value);
/* Forgets what was bound since checker->scope.count was @mark. */
void scope_leave(struct checker *checker, u32 mark);
/* Takes every binding out of sight, or brings them back. */
void scope_hide(struct checker *checker, bool is_hidden);
/* Declares the names of @binder, and adds to @statements the LETs that give them their parts of @value. */
void scope_bind(struct checker *checker, struct syntax *binder, struct node *value,
		enum token_kind origin, node_list *statements);
/* Each gives NULL if the name means something else. */
struct variable *scope_variable(const struct name *name);
struct item *scope_item(const struct checker *checker, const struct name *name);
struct node *scope_use(struct checker *checker, struct syntax *syntax, struct variable *variable);
void scope_report_unknown(struct checker *checker, const struct syntax *syntax);
/* The PLACE for @node, which @syntax is about to @verb. */
struct node *scope_place(struct checker *checker, struct syntax *syntax, struct node *node,
			 const char *verb);
void scope_note_lock(struct checker *checker, struct variable *variable);
void scope_watch_task(struct checker *checker, const struct syntax *syntax,
		      struct routine *closure);
void scope_enter_loop(struct checker *checker, struct loop *loop, struct name *label);
void scope_leave_loop(struct checker *checker, struct loop *loop);

/* convert.c */
bool can_convert(const struct front_type *from, const struct front_type *to);
struct node *convert_node(struct checker *checker, struct syntax *syntax, struct node *node,
			  struct front_type *to);
struct node *check_typed(struct checker *checker, struct syntax *syntax, struct front_type *type);
/* Gives @node a type that can be stored, or reports that the context must supply one. */
struct node *settle_type(struct checker *checker, struct syntax *syntax, struct node *node);
struct node *check_settled(struct checker *checker, struct syntax *syntax, struct front_type *hint);
/* Checks what stands where nothing uses its value. The node may still have one. */
struct node *check_dropped(struct checker *checker, struct syntax *syntax);
struct node *discard_value(struct checker *checker, struct syntax *syntax, struct node *node);
void help_unwrap(struct checker *checker, const struct syntax *syntax,
		 const struct front_type *type);
/* What gives a block its value, or the block if nothing does. */
struct syntax *value_syntax(struct syntax *syntax);
/*
 * The result to expect of a closure or a task, where @type is only a guess. A closure that is told
 * to give () drops its value, and so may be told that only by a type that is certain.
 */
struct front_type *tentative_result(struct checker *checker, struct front_type *type);
struct front_type *common_type(struct checker *checker, struct front_type *a, struct front_type *b);
struct front_type *join_hint(const struct join *join);
void join_add(struct checker *checker, struct join *join, struct syntax *syntax,
	      struct node **slot);
/* Converts every value in its slot. */
struct front_type *join_finish(struct checker *checker, struct join *join);
/* Checks @count expressions into @nodes, and joins them. */
struct front_type *check_alike(struct checker *checker, struct syntax *const *list, u32 count,
			       struct front_type *hint, struct node **nodes);

/* Each kind of expression has a checker, which takes a hint if it has a use for one. */
typedef struct node *check_fn(struct checker *checker, struct syntax *syntax,
			      struct front_type *hint);
typedef struct node *check_plain_fn(struct checker *checker, struct syntax *syntax);

check_fn check_syntax, check_number, check_array, check_repeat, check_path, check_unary,
	check_binary, check_coalesce, check_call, check_method, check_closure, check_block,
	check_if, check_match, check_lock, check_try, check_tuple, check_struct, check_while,
	check_select;
/* The cells that a LOCK names. */
node_list check_locked_names(struct checker *checker, struct syntax *lock);
/* That of @syntax, once it is known which types are generic. */
enum flexibility flexibility_of(struct checker *checker, struct syntax *syntax);
/* The same, once the receiver has been checked. */
struct node *check_method_on(struct checker *checker, struct syntax *syntax, struct node *receiver,
			     struct front_type *hint);
/* For a value of @type that is shown or compared, and so with every field of each `error` in it. */
void note_whole_use(struct checker *checker, struct front_type *type);
/* Reports at @syntax if values of @type cannot be compared. */
void require_equality(struct checker *checker, const struct syntax *syntax,
		      struct front_type *type);
check_fn check_bytes;
check_plain_fn check_format, check_compare, check_logic, check_cast, check_assign, check_for,
	check_return, check_jump;

/* literal.c: a number with a minus before it, if that is what @syntax is; else NULL. */
check_fn check_negative_number;
/* An expression for which any type will do, so that `null` and `[]` need none from their context. */
check_plain_fn check_any;
/* An expression whose text is wanted, as by `print`. */
struct node *check_printable(struct checker *checker, struct syntax *syntax);

/* record.c. The enum that @path names, with variables if it is generic, and *@variant; or the error type. */
struct front_type *resolve_variant(struct checker *checker, struct syntax *path, u32 *variant);
struct node *check_variant(struct checker *checker, struct syntax *path, struct syntax *call,
			   struct front_type *hint);
/* Whether @type has an element for each of @pattern's. If not, that has been reported. */
bool admit_tuple(struct checker *checker, const struct syntax *pattern,
		 const struct front_type *type);

/* expression.c */
struct node *select_field(struct checker *checker, struct syntax *syntax, struct node *record);
void help_with_parts(struct checker *checker, const struct front_type *type,
		     const struct name *wrong);

/* type.c */
struct front_type *resolve_type(struct checker *checker, struct syntax *syntax);
struct front_type *resolve_signature(struct checker *checker, struct syntax_function *function);
/* With variables, if it is generic. An alias is resolved when it is first asked for. */
struct front_type *declared_type(struct checker *checker, struct item *item);
/* NULL unless @name means a type that has parameters. */
struct item *find_generic(const struct checker *checker, const struct name *name);
/* For the name before a literal's `{` or `::`, which has no type arguments: variables stand for them. */
struct front_type *resolve_constructor(struct checker *checker, struct syntax *name);
/* Puts a variable for each of @item's type parameters in scope. */
void bind_type_variables(struct checker *checker, const struct item *item);
/*
 * Reports if @type is a container whose key cannot be one, or must be solid and is not. That may wait
 * for finish_types().
 */
bool admit_type(struct checker *checker, struct front_type *type, struct span span);

/* fixed.c */
struct front_type *resolve_fixed(struct checker *checker, struct syntax *syntax);
/* What a struct's declaration asks for, or 0. */
u32 resolve_alignment(struct checker *checker, const struct syntax *item);
/* The part of admit_type() for a fixed array or an aligned struct. */
bool admit_solid(struct checker *checker, struct front_type *type, struct span span);
/* An array literal where a fixed array is expected. Its elements have been checked. */
struct node *check_fixed_bytes(struct checker *checker, struct syntax *syntax,
			       const struct front_type *hint);
struct node *check_fixed_list(struct checker *checker, struct syntax *syntax,
			      const struct front_type *hint, struct front_type *element,
			      struct node **nodes);
struct node *check_fixed_repeat(struct checker *checker, struct syntax *syntax,
				const struct front_type *hint, struct node *element);
struct node *build_fixed_length(struct builder builder, struct node *fixed);
/* From an array to a fixed one with the same elements, or back. */
struct node *build_array_cast(struct builder builder, struct node *array, struct front_type *to);

/* declare.c */
void declare_type(struct checker *checker, struct item *item);
void define_type(struct checker *checker, struct item *item);
/* Gives the instances that have been made their members. The first call follows the last define_type(). */
void finish_types(struct checker *checker);
/* The type that is kindred to @pattern, and has @arguments. */
struct front_type *apply_arguments(struct checker *checker, struct front_type *pattern,
				   const struct front_member *arguments);
/* Replaces each variable in @pattern by the one of @arguments that has its number. */
struct front_type *substitute_type(struct checker *checker, struct front_type *pattern,
				   const struct front_member *arguments);

/* call.c. A method's @receiver, if there is one, has been checked. */
struct node *call_item(struct checker *checker, struct syntax *call, struct item *item,
		       struct node *receiver, struct front_type *hint);
struct node *call_value(struct checker *checker, struct syntax *call, struct node *callee,
			struct node *receiver);
/* If it is false, the arguments have been checked for errors of their own. */
bool has_arguments(struct checker *checker, struct syntax *call, u32 count);
/* Checks the arguments of a call that cannot be made. */
struct node *abandon_call(struct checker *checker, struct syntax *call);
/* Wraps what only a call can name, such as a built-in or a generic function, in a closure. */
struct node *check_as_closure(struct checker *checker, struct syntax *name,
			      struct front_type *hint);
struct front_type *call_result(struct checker *checker, struct front_type *signature);

/* own_method.c: `x.f(a)` as a call of the program's `f(x, a)`. NULL if it has none that takes @receiver. */
struct node *call_own_method(struct checker *checker, struct syntax *call, struct node *receiver,
			     struct front_type *hint);
/* Adds to the latest error why there is none. False if no function has that name. */
bool help_with_own_method(struct checker *checker, const struct syntax *call,
			  const struct front_type *receiver);

/* infer.c. A call of a generic function, or a literal of a generic type. */
struct generic_use {
	const struct item *item;
	struct span span;
	const struct front_member *parameters;
	struct syntax **arguments;
	struct node **nodes; /* NULL for an argument that is still to check */
	u32 count;
	struct front_type *result;
	struct front_type *hint;
};

/* Checks the arguments, but does not convert them. Gives the type arguments, or NULL. */
const struct front_member *infer_types(struct checker *checker, const struct generic_use *use);
/* Checks the arguments into @nodes, and gives the instance that they call, or NULL. */
struct routine *infer_instance(struct checker *checker, struct syntax *call, struct item *item,
			       struct node **nodes, struct front_type *hint);
/* The caller converts the value with convert_argument(), once the parameter's type is known. */
struct node *check_argument(struct checker *checker, struct syntax *syntax,
			    const struct front_member *parameter, struct front_type *hint);
struct node *convert_argument(struct checker *checker, struct syntax *syntax, struct node *node,
			      struct front_type *type);

/* function.c */
struct routine *new_routine(struct checker *checker, struct name *name, u32 position);
struct item *new_item(struct checker *checker, struct syntax *syntax);
void define_function(struct checker *checker, struct item *item);
struct routine *request_instance(struct checker *checker, struct item *item,
				 struct front_type *signature, struct type_binding *types,
				 struct span use);
void check_instances(struct checker *checker);
/* A `fn` in a block. Gives its LET, or NULL if it is an item. */
struct node *check_nested_function(struct checker *checker, struct syntax *syntax);

/* builtin.c, prelude.c */
void define_builtins(struct checker *checker);
/* NULL if the name means something else. */
const struct intrinsic *find_builtin(const struct checker *checker, const struct name *name);
struct node *call_builtin(struct checker *checker, struct syntax *call,
			  const struct intrinsic *intrinsic, struct front_type *hint);
/* NULL if it has no such function. */
struct item *prelude_item(struct checker *checker, const struct name *name);
/* A call of one that is not generic. */
struct node *call_prelude(struct checker *checker, struct builder builder, const char *name,
			  struct node *const *arguments);

/* constant.c */
void evaluate_constant(struct checker *checker, struct item *item);
struct node *use_named_constant(struct checker *checker, struct syntax *syntax, struct item *item);
/* fold.c: as much of a constant expression as can be computed now. */
struct node *fold_constant(struct checker *checker, struct node *node);

/* branch.c: a condition, or the `let pattern = value` of an `if` or a `while`. */
struct condition {
	node_list before; /* what the test needs */
	struct node *test;
	node_list bindings; /* what the body needs; the caller leaves their scope */
};

struct condition check_condition(struct checker *checker, struct syntax *syntax);

#endif
