/* SPDX-License-Identifier: MIT */
/*
 * Lowering: checked syntax to IR. Each `var` starts as a slot in the frame, so that variables,
 * inout parameters and cells are all changed in one way; opt/scalar/promote.c then makes them SSA values.
 *
 * After a jump, lowering goes on in a block that nothing reaches, and analysis drops it.
 *
 * Private to user/ir/lower.
 */
#ifndef KLO_IR_LOWER_LOWER_H
#define KLO_IR_LOWER_LOWER_H

#include "front/tree.h"
#include "ir/lower/flow.h"
#include "ir/pack.h"
#include "ir/shape.h"
#include "ir/support.h"

/* A parameter of one body that it passes as a parameter of another. */
struct passing {
	u32 from, to;
	u8 from_param, to_param;
	bool is_closure; /* @to stands for all that the call can reach */
};

/* A body that returns what a call gave it. */
struct forwarding {
	u32 body, from;
	bool is_closure; /* @from stands for all that the call can reach */
};

struct lowered_module {
	struct klo_task *task;
	struct arena *arena; /* lasts for one function */
	struct arena *lasting;
	const struct tree *tree;
	const struct klo_type *const *types;
	struct function *functions; /* stand-ins, until the module is in the run */
	VEC(struct ir_body) bodies;
	VEC(u32) wanted_forms; /* functions whose logging form has a body, but no code yet */
	VEC(struct passing) passings;
	VEC(struct forwarding) forwardings;
	bool *has_reader; /* by the first of some callees: a caller does not keep their result */
	struct ir_packer packer;
	const struct flow *flow;
	/* By the tree's variable index: the function of the closure that a `let` always holds. */
	const struct function **known;
	bool shares_cells; /* the program or its host is likely to transfer one */
};

/* What the code being lowered knows of a cell. */
enum cell_state {
	CELL_UNKNOWN,
	CELL_OPEN, /* plain, or entered: its value is ordinary memory */
	CELL_HELD, /* named by an enclosing lock block: stores are logged */
};

struct variable {
	struct ir_value value;	/* a `let`, or a cell itself */
	struct ir_ins *address; /* a `var` or an inout parameter */
	struct ir_ins
		*opened; /* its unique object, while parts of that are a call's inout arguments */
	struct ir_ins *held, *owner; /* of an inout parameter of a logging form; see struct spot */
	bool is_bound;
	bool in_parts; /* @address has a word for each part of an option, and not the stored form */
	bool in_line;  /* @address has the bytes of a solid value, and not a pointer to them */
	u8 cell_state;
};

/* Where a value lies. */
struct spot {
	const struct klo_type *type;
	struct ir_ins *base;
	s64 offset;
	u16 flags; /* IR_IN_CELL, or IR_INTERIOR and perhaps IR_IN_RECORD; IR_HAS_INOUT if @held may be 0 */
	bool in_parts, in_line;	     /* as in struct variable */
	u8 family;		     /* with IR_IN_CELL */
	struct ir_ins *held, *owner; /* if stores are logged: the cell, and the slot's object */
	struct ir_ins *opened;	     /* what spot_unique() gave, if that bracket is still open */
	struct ir_ins *scaled;	     /* in a solid value or an array of them: more bytes to add */
	bool in_array;		     /* with @scaled: @base is an array */
};

/* A loop or a lock block that a jump may leave. */
struct scope {
	struct scope *outer;
	struct ir_block *next, *exit; /* of a loop */
	ir_values cells;	      /* of a lock block */
	bool may_send;		      /* of a lock block */
};

struct lowering {
	struct lowered_module *module;
	const struct tree_function *source;
	u32 index; /* of @source */
	struct ir_builder b;
	struct variable *locals, *captures;
	struct ir_ins *self;
	struct ir_ins *scratch;	 /* arguments for C, which last for one call */
	struct ir_ins *last_key; /* of the latest search in a map */
	struct scope *scope;
	struct outline *outline;
	bool is_logging_form;
	bool is_osr_body; /* this is in the copy of a loop, which has no OSR point */
	u32 lock_depth;	  /* of the blocks around this point, in this function */
};

#define NO_VALUE ((struct ir_value){})

static inline const struct klo_type *type_of(const struct lowering *l, const struct tree_node *node)
{
	return l->module->types[node->type];
}

/* module.c */
/* Returns the index of a new body for part of @function. */
u32 lower_add_body(struct lowered_module *module, u32 function);
/*
 * The body of @function's logging form, which is lowered on demand. That is the function once more,
 * for a caller whose inout arguments may lie under a held cell.
 */
u32 lower_logging_form(struct lowered_module *module, u32 function);
/* A hot loop's copy is called as a closure is, and so has one more parameter first. */
void lower_begin_body(struct lowering *l, bool is_loop);
void lower_end_body(struct lowering *l, u32 body);

/* variable.c */
struct variable *variable_of(struct lowering *l, const struct tree_node *node);
u32 variable_index(const struct lowering *l, const struct tree_node *node);
const struct tree_variable *declaration_of(const struct lowering *l, const struct tree_node *node);
/* The closure's function, if @node is sure to give one of just that. */
const struct function *known_closure(const struct lowering *l, const struct tree_node *node);
struct ir_ins *lower_cell(struct lowering *l, const struct tree_node *node);
struct ir_ins *lower_self(struct lowering *l);
struct ir_value lower_variable(struct lowering *l, const struct tree_node *node);
void bind_local(struct lowering *l, u32 index, struct ir_value value);
/* Takes the next parameter; or the next three, if @may_log and ir_inout_is_logged(). */
void bind_inout(struct lowering *l, u32 index, bool may_log);
void lower_let(struct lowering *l, const struct tree_node *node);
struct ir_value lower_closure(struct lowering *l, const struct tree_node *node);

/* spot.c */
struct spot spot_of_variable(struct lowering *l, const struct tree_node *node);
/* A new variable in the frame. */
struct spot spot_new(struct lowering *l, const struct klo_type *type, bool in_parts);
struct ir_ins *spot_address(struct lowering *l, const struct spot *spot);
struct ir_ins *spot_load_stored(struct lowering *l, const struct spot *spot);
struct ir_value spot_load(struct lowering *l, const struct spot *spot);
/* Moves a variable's value out, and leaves it owning nothing. */
struct ir_value spot_take(struct lowering *l, const struct spot *spot);
void spot_init(struct lowering *l, const struct spot *spot, struct ir_value value);
void spot_store(struct lowering *l, const struct spot *spot, struct ir_value value);
/* Opens the bracket of a change to the object at @spot, and gives its address. */
struct ir_ins *spot_unique(struct lowering *l, const struct spot *spot, u16 flags);
void spot_changed(struct lowering *l, const struct spot *spot, u16 flags);
/* The slot at @base + @offset, in @object, which is what spot_unique() gave for @outer. */
struct spot spot_within(const struct spot *outer, const struct klo_type *type,
			struct ir_ins *object, struct ir_ins *base, s64 offset);

/* @spot's base, with all that is not constant in its offset. */
struct ir_ins *spot_base(struct lowering *l, const struct spot *spot);

/* solid.c */

/* Where a solid value, or a scalar in one, is read from. */
struct source {
	struct spot at;
	bool is_slot; /* else @at.base is a reference, to a value that does not change */
	/* While @at.base has this type and the offset is constant, FIELD reads from leaf @first on. */
	const struct klo_type *record;
	u32 first;
};

/* Does a FIELD, an ELEMENT or a step select from a solid value, or one from an array? */
static inline bool selects_solid(const struct klo_type *whole, const struct klo_type *part)
{
	return type_is_solid(whole) || (whole->form == TYPE_ARRAY && type_is_solid(part));
}

/* Moves @spot, which is in line or is an array's object, to a part. An index is checked unless proven. */
void solid_step(struct lowering *l, struct spot *spot, const struct tree_node *node,
		struct ir_ins *index);
/* The same for reading. @settled is as for ir_field(). */
struct source source_of(const struct klo_type *type, struct ir_ins *object, bool settled);
void source_step(struct lowering *l, struct source *source, const struct tree_node *node,
		 struct ir_ins *index);
struct ir_value source_load(struct lowering *l, const struct source *source);
/* Element @index of the array at @array, which is in line. */
struct spot solid_element(struct lowering *l, struct spot array, struct ir_ins *index);
/* Puts the words of a scalar, or of a value of few leaves, in the log. */
void solid_log(struct lowering *l, const struct spot *spot);
/* Writes @value over the bytes at @spot, which is in line. */
void solid_store(struct lowering *l, const struct spot *spot, struct ir_value value);
/* A FIELD or an ELEMENT that selects_solid(). */
struct ir_value lower_solid_part(struct lowering *l, const struct tree_node *node);
/* A MAKE_STRUCT of a solid type, and a MAKE_ARRAY with such elements. */
struct ir_value lower_solid(struct lowering *l, const struct tree_node *node);
struct ir_value lower_solid_array(struct lowering *l, const struct tree_node *node);

/* place.c */
/* Calls built-in @id, which changes what is at @spot. */
struct ir_value change_by_call(struct lowering *l, const struct spot *spot, u32 id,
			       const struct klo_type *result, u32 argc, struct ir_ins **slots);

struct inout {
	struct spot root, spot;
	struct spot copy; /* the argument, if @spot's layout is not that of an inout parameter */
	struct ir_ins *address;
	struct variable *opens; /* the variable whose bracket this argument opened */
};

/* A READ, QUERY, ASSIGN, UPDATE or CHANGE, whose root is no cell of unknown state. */
struct ir_value lower_place_action(struct lowering *l, const struct tree_node *node);
/* Before and after the call. With no @place, the argument is @inout->root itself. */
void inout_resolve(struct lowering *l, const struct tree_node *place, struct inout *inout);
void inout_finish(struct lowering *l, const struct inout *inout);
/* As a logging form takes it. */
struct ir_value inout_words(struct lowering *l, const struct inout *inout);

/* read.c: a READ or a QUERY of @cell, which is not plain. */
struct ir_value lower_shared_read(struct lowering *l, const struct tree_node *node,
				  struct ir_ins *cell);

/* cell.c */
struct ir_value lower_action(struct lowering *l, const struct tree_node *node);
/* For a place that is an argument: the cell if a block holds it, which it joins, and else 0. */
struct ir_ins *lower_lent_cell(struct lowering *l, const struct tree_node *root);
void lower_commit(struct lowering *l, const struct scope *scope);
struct ir_value lower_lock(struct lowering *l, const struct tree_node *node);

/* expression.c */
struct ir_value lower(struct lowering *l, const struct tree_node *node);
struct ir_ins *lower_scalar(struct lowering *l, const struct tree_node *node);
s64 constant_bits(const struct lowering *l, const struct tree_node *node);
void check_index(struct lowering *l, struct ir_ins *array, struct ir_ins *index);
struct ir_ins *element_of(struct lowering *l, const struct klo_type *type, struct ir_ins *array,
			  struct ir_ins *index);
struct ir_ins *find_entry(struct lowering *l, const struct klo_type *type, struct ir_ins *map,
			  struct ir_ins *key);
/* The same, raising `not_found`. */
struct ir_ins *require_entry(struct lowering *l, const struct klo_type *type, struct ir_ins *map,
			     struct ir_ins *key);
struct ir_ins *entry_of(struct lowering *l, const struct klo_type *type, struct ir_ins *map,
			struct ir_ins *address);
/* The nullable of @type that holds @stored. */
struct ir_value some_from_stored(struct lowering *l, const struct klo_type *type,
				 struct ir_ins *stored);

/* arithmetic.c */
struct ir_value lower_unary(struct lowering *l, const struct tree_node *node);
struct ir_value apply_binary(struct lowering *l, enum tree_binary op, const struct klo_type *type,
			     struct ir_value x, struct ir_value y);
struct ir_value lower_cast(struct lowering *l, const struct tree_node *node);

/* control.c */
struct ir_value lower_if(struct lowering *l, const struct tree_node *node);
struct ir_value lower_logic(struct lowering *l, const struct tree_node *node);
struct ir_value lower_switch(struct lowering *l, const struct tree_node *node);
void lower_loop(struct lowering *l, const struct tree_node *node);
void lower_range(struct lowering *l, const struct tree_node *node);
/* A RANGE whose bounds are at hand. With @tests_last, @to is in it. */
void lower_count(struct lowering *l, const struct tree_node *node, struct ir_ins *from,
		 struct ir_ins *to, bool tests_last);
void lower_jump(struct lowering *l, u32 depth, bool is_continue);
void lower_return(struct lowering *l, struct ir_value value);
/* The current block is never left, but by an error that is already raised. */
void lower_dead_end(struct lowering *l);

/* try.c */
struct ir_value lower_try(struct lowering *l, const struct tree_node *node);

/* osr.c */
struct osr_loop;
/* Before a LOOP or a RANGE. NULL unless it may gain from being compiled for the closures it calls. */
struct osr_loop *osr_begin_loop(struct lowering *l, const struct tree_node *node, bool tests_last);
/* After each round. Only a RANGE has @next and @to. */
void osr_emit_point(struct lowering *l, struct osr_loop *loop, struct ir_ins *next,
		    struct ir_ins *to, struct ir_block *exit);

/* call.c */
struct ir_value lower_call(struct lowering *l, const struct tree_node *whole); /* also a LEND */
/* 1 + the function that @ins calls, or the first of all those that it can; or else 0. */
u32 lowered_callee(const struct ir_ins *ins);
struct ir_value lower_extern(struct lowering *l, const struct tree_node *node);
struct ir_value lower_format(struct lowering *l, const struct tree_node *node);

/* builtin.c */
/* The operands of @node from @first on, in slot form. */
u32 lower_slots(struct lowering *l, const struct tree_node *node, u32 first, struct ir_ins **slots);
/* @type is that of the first operand. */
struct ir_value emit_builtin(struct lowering *l, u32 id, const struct klo_type *type,
			     const struct klo_type *result, u32 argc, struct ir_ins *const *slots);
/* What a BUILTIN, SLOT_CHANGE or HELD_CHANGE gives. */
/* A @result from what an OPTIONAL built-in gives. */
struct ir_value optional_from_slot(struct lowering *l, const struct klo_type *result,
				   struct ir_ins *value, struct ir_ins *status);
struct ir_value builtin_value(struct lowering *l, struct ir_ins *call,
			      const struct klo_type *result);
struct ir_value lower_builtin(struct lowering *l, const struct tree_node *node);

/* result.c: together, these fill in ir_body.returns_parts and ir_body.closure_returns_parts. */
void note_result_uses(struct lowering *l, u32 body);
void infer_parted_results(struct lowered_module *module);

/* signature.c: together, these fill in ir_body.owned and ir_body.closure_owned. */
void note_parameter_uses(struct lowered_module *module, struct ir_function *fn, u32 body);
void infer_owned_parameters(struct lowered_module *module);

#endif
