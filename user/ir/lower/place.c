// SPDX-License-Identifier: MIT
/* Following a place's steps, and acting on what they reach. */
#include "heap/kind.h"
#include "ir/lower/lower.h"
#include "value/container.h"

#define MOST_REBUILT_FIELDS 12

/* The way down to a place that is being changed. */
struct path {
	struct spot root, spot;
	struct ir_ins **keys; /* for each step */
};

static struct ir_ins *step_key(struct lowering *l, const struct tree_node *step)
{
	const struct tree_node *key = tree_operand(step, 0);

	return step->count ? ir_to_slot(&l->b, type_of(l, key), lower(l, key)) : NULL;
}

/* Every key is read before the first bracket opens. */
static struct path path_begin(struct lowering *l, const struct tree_node *place)
{
	struct path path = { .keys = arena_array(l->module->arena, struct ir_ins *, place->count) };

	for (u32 i = 1; i < place->count; i++)
		path.keys[i] = step_key(l, tree_operand(place, i));
	path.root = path.spot = spot_of_variable(l, tree_operand(place, 0));
	return path;
}

static struct spot element_spot(struct lowering *l, const struct spot *array, struct ir_ins *object,
				struct ir_ins *index)
{
	const struct klo_type *type = type_member(array->type, 0);
	struct ir_ins *offset;

	if (type_is_solid(type))
		return solid_element(l, spot_within(array, array->type, object, object, 0), index);
	offset = ir_binary_imm(&l->b, IR_SHL, index, __builtin_ctz(type->size));
	return spot_within(array, type, object, ir_binary(&l->b, IR_ADD, object, offset),
			   offsetof(struct array, elements));
}

/*
 * The entry of a key in the container at @spot, with the path to it unique. Opening a held one logs
 * the root too, and says in which leaf the entry lies.
 */
static struct spot entry_spot(struct lowering *l, const struct spot *spot, struct ir_ins *root,
			      struct ir_ins *key, u16 flags)
{
	struct ir_ins *leaf = root, *address;

	if (spot->held) {
		struct ir_ins *word = ir_frame(l->b.fn, sizeof(u64));

		address = ir_emit(&l->b, IR_HELD_OPEN_ENTRY, IR_INT, root, key, spot->held, word);
		address->flags = (flags & IR_WRITES) | (spot->flags & IR_HAS_INOUT);
		leaf = ir_load(&l->b, IR_INT, IR_W64, word, 0);
	} else {
		address = ir_emit(&l->b, IR_OPEN_ENTRY, IR_INT, root, key);
	}
	address->of.type = spot->type;
	return spot_within(spot, container_value_type(spot->type), leaf, address, 0);
}

/* Fails with `null` unless @stored, which is a nullable or the flag of an option, has a value. */
static void check_present(struct lowering *l, const struct tree_node *step, struct ir_ins *stored)
{
	l->b.site = step->position;
	ir_check(&l->b, IR_NE, stored, ir_int(&l->b, 0), IR_FAIL_NULL);
}

static void step_down(struct lowering *l, struct spot *spot, const struct tree_node *step,
		      struct ir_ins *key, u16 flags)
{
	const struct klo_type *type = type_of(l, step);
	struct ir_ins *object;

	if (step->op == TREE_STEP_UNWRAP) {
		check_present(l, step,
			      spot->in_parts ? spot_load(l, spot).parts[0] :
					       spot_load_stored(l, spot));
		/* Only a box has a slot of its own. Any other nullable is its value. */
		if (!kind_needs_box(type->kind)) {
			spot->type = type;
			return;
		}
	}
	if (spot->in_parts) {
		spot->type = type;
		spot->offset += sizeof(u64);
		spot->in_parts = false;
		return;
	}
	if (spot->in_line) {
		solid_step(l, spot, step, key);
		return;
	}
	object = spot->opened ?:
				spot_unique(l, spot, step->op == TREE_STEP_ENTRY ? IR_WRITES : flags);
	l->b.site = step->position;
	if (selects_solid(spot->type, type)) {
		*spot = spot_within(spot, spot->type, object, object, 0);
		spot->flags |= IR_IN_RECORD;
		solid_step(l, spot, step, key);
	} else if (step->op == TREE_STEP_FIELD || step->op == TREE_STEP_UNWRAP) {
		*spot = spot_within(spot, type, object, object, step->index * sizeof(u64));
		spot->flags |= IR_IN_RECORD;
	} else if (step->op == TREE_STEP_ELEMENT) {
		check_index(l, object, key);
		*spot = element_spot(l, spot, object, key);
	} else {
		*spot = entry_spot(l, spot, object, key, flags);
	}
}

/* Takes the first @steps. @last_flags is for the object that holds the slot reached. */
static void path_follow(struct lowering *l, struct path *path, const struct tree_node *place,
			u32 steps, u16 last_flags)
{
	u32 site = l->b.site;

	for (u32 i = 1; i <= steps; i++)
		step_down(l, &path->spot, tree_operand(place, i), path->keys[i],
			  i == steps ? last_flags : 0);
	l->b.site = site;
}

static void path_end(struct lowering *l, const struct path *path)
{
	if (path->spot.flags & IR_INTERIOR)
		spot_changed(l, &path->root, 0);
}

struct ir_value change_by_call(struct lowering *l, const struct spot *spot, u32 id,
			       const struct klo_type *result, u32 argc, struct ir_ins **slots)
{
	struct ir_ins *args[5] = { spot->held, spot->owner, spot_address(l, spot) };
	u32 first = spot->held ? 0 : 2;
	struct ir_ins *call;

	for (u32 i = 0; i < argc; i++)
		args[3 + i] = slots[i];
	call = ir_emit_args(&l->b, spot->held ? IR_HELD_CHANGE : IR_SLOT_CHANGE, IR_VOID,
			    3 + argc - first, &args[first]);
	call->imm = id;
	call->flags = spot->flags;
	call->family = spot->family;
	call->of.type = spot->type;
	return builtin_value(l, call, result);
}

static void push(struct lowering *l, const struct spot *spot, struct ir_ins *element)
{
	const struct klo_type *type = type_member(spot->type, 0);
	struct ir_ins *array = spot_unique(l, spot, IR_RESIZES);
	struct ir_builder *b = &l->b;

	if (type_is_solid(type)) {
		struct ir_ins *length = ir_emit(b, IR_LENGTH, IR_INT, array);
		const struct spot end = element_spot(l, spot, array, length);

		solid_store(l, &end, ir_from_stored(b, type, element, true));
		ir_store(b, IR_W64, array, offsetof(struct array, length),
			 ir_binary_imm(b, IR_ADD, length, 1));
	} else {
		ir_typed(ir_emit(b, IR_APPEND, IR_VOID, array, element), type);
	}
	spot_changed(l, spot, IR_RESIZES);
}

static struct ir_value pop(struct lowering *l, const struct spot *spot,
			   const struct klo_type *result)
{
	struct ir_builder *b = &l->b;
	struct ir_ins *array = spot_unique(l, spot, 0);
	struct ir_ins *length = ir_emit(b, IR_LENGTH, IR_INT, array), *element;
	struct ir_block *empty = ir_side_block(b, false);
	struct ir_join join = {};
	struct ir_value value;
	struct spot last;

	ir_require(b, IR_NE, length, ir_int(b, 0), empty);
	length = ir_binary_imm(b, IR_SUB, length, 1);
	last = element_spot(l, spot, array, length);
	element = last.in_line ? ir_to_stored(b, last.type, spot_load(l, &last)) :
				 spot_load_stored(l, &last);
	if (!last.in_line && element->type == IR_REF)
		element->op = IR_SLOT_TAKE;
	ir_store(b, IR_W64, array, offsetof(struct array, length), length);
	ir_join_from(b, &join, some_from_stored(l, result, element));
	b->block = empty;
	value = ir_join_last(b, &join, ir_zero(b, result));
	spot_changed(l, spot, IR_RESIZES);
	return value;
}

static void swap_elements(struct lowering *l, const struct spot *spot,
			  struct ir_ins *const *indices)
{
	struct ir_ins *array = spot_unique(l, spot, IR_WRITES);
	struct ir_value values[2];
	struct spot elements[2];

	for (u32 i = 0; i < 2; i++) {
		check_index(l, array, indices[i]);
		elements[i] = element_spot(l, spot, array, indices[i]);
	}
	for (u32 i = 0; i < 2; i++)
		values[i] = spot_load(l, &elements[i]);
	for (u32 i = 0; i < 2; i++)
		spot_store(l, &elements[i], values[!i]);
	spot_changed(l, spot, 0);
}

/* Pushing, popping and swapping are done in line, unless they must be logged or () is involved. */
static bool in_line(const struct spot *spot)
{
	return !spot->held && spot->type->form == TYPE_ARRAY &&
	       ir_shape_of(type_member(spot->type, 0)) != SHAPE_UNIT;
}

/* The key is nearly always there already. */
static void ensure(struct lowering *l, const struct spot *spot, struct ir_ins *key,
		   struct ir_ins *value)
{
	struct ir_builder *b = &l->b;
	struct ir_block *missing = ir_side_block(b, false);
	struct ir_join join = {};

	ir_require(b, IR_NE, find_entry(l, spot->type, spot_load_stored(l, spot), key),
		   ir_int(b, 0), missing);
	ir_join_from(b, &join, NO_VALUE);
	b->block = missing;
	change_by_call(l, spot, BUILTIN_CONTAINER_INSERT, NULL, IR_ARGS(key, value));
	ir_join_last(b, &join, NO_VALUE);
}

static struct ir_value lower_change(struct lowering *l, const struct tree_node *node)
{
	const struct tree_node *place = tree_operand(node, 0);
	struct ir_ins *slots[3];
	u32 argc = lower_slots(l, node, 1, slots);
	struct path path = path_begin(l, place);
	struct ir_value value = NO_VALUE;

	path_follow(l, &path, place, place->count - 1, 0);
	if (node->sub == BUILTIN_ARRAY_PUSH && in_line(&path.spot))
		push(l, &path.spot,
		     ir_slot_to_stored(&l->b, type_member(path.spot.type, 0), slots[0]));
	else if (node->sub == BUILTIN_ARRAY_POP && in_line(&path.spot))
		value = pop(l, &path.spot, type_of(l, node));
	else if (node->sub == BUILTIN_ARRAY_SWAP && in_line(&path.spot) &&
		 type_member(path.spot.type, 0)->scalars)
		swap_elements(l, &path.spot, slots);
	else if (node->sub == BUILTIN_CONTAINER_ENSURE)
		ensure(l, &path.spot, slots[0], slots[1]);
	else
		value = change_by_call(l, &path.spot, node->sub, type_of(l, node), argc, slots);
	path_end(l, &path);
	return value;
}

/* A key that was just looked up is likely to be there, and this search then folds into that one. */
static void insert(struct lowering *l, const struct spot *spot, struct ir_ins *key,
		   struct ir_value value)
{
	const struct klo_type *type = container_value_type(spot->type);
	struct ir_builder *b = &l->b;
	struct ir_join join = {};

	if (key == l->last_key && !spot->held && ir_shape_of(type) == SHAPE_SCALAR &&
	    ir_searches_in_line(spot->type)) {
		struct ir_block *missing = ir_side_block(b, false);
		struct spot entry;

		ir_require(b, IR_NE, find_entry(l, spot->type, spot_load_stored(l, spot), key),
			   ir_int(b, 0), missing);
		entry = entry_spot(l, spot, spot_unique(l, spot, 0), key, 0);
		spot_store(l, &entry, value);
		spot_changed(l, spot, 0);
		ir_join_from(b, &join, NO_VALUE);
		b->block = missing;
	}
	change_by_call(l, spot, BUILTIN_CONTAINER_INSERT, NULL,
		       IR_ARGS(key, ir_to_slot(b, type, value)));
	ir_join_last(b, &join, NO_VALUE);
}

static bool passes_field(const struct tree_node *node, const struct tree_node *place,
			 bool is_argument)
{
	const struct tree_node *root = tree_operand(place, 0);

	if (node->op == TREE_FIELD && tree_operand(node, 0)->op == TREE_LOCAL)
		return is_argument && tree_operand(node, 0)->index == root->index &&
		       node->index == tree_last_operand(place)->index;
	if (node->op != TREE_CALL && node->op != TREE_CALL_CLOSURE)
		return false;
	for (u32 i = 0; i < node->count; i++)
		if (passes_field(tree_operand(node, i), place, true))
			return true;
	return false;
}

/*
 * `p.xs = f(p.xs)`, on a local, is `p = P { xs: f(p.xs), ..p }`. The old record then goes before the
 * call, which can change the field's value in place.
 */
static bool is_better_rebuilt(struct lowering *l, const struct tree_node *node)
{
	const struct tree_node *place = tree_operand(node, 0), *root = tree_operand(place, 0);
	const struct ir_ins *address = variable_of(l, root)->address;

	return node->op == TREE_ASSIGN && place->count == 2 && root->op == TREE_LOCAL && address &&
	       address->op == IR_FRAME && tree_last_operand(place)->op == TREE_STEP_FIELD &&
	       ir_shape_of(type_of(l, place)) == SHAPE_REF && !type_is_solid(type_of(l, root)) &&
	       type_of(l, root)->variants[0].member_count <= MOST_REBUILT_FIELDS &&
	       passes_field(tree_operand(node, 1), place, false);
}

static void rebuild(struct lowering *l, const struct spot *spot, u32 changed, struct ir_ins *value)
{
	u32 count = spot->type->variants[0].member_count;
	struct ir_ins **fields = arena_array(l->module->arena, struct ir_ins *, count);
	struct ir_ins *old = spot_load_stored(l, spot);

	for (u32 i = 0; i < count; i++)
		fields[i] = i == changed ? value : ir_field(&l->b, spot->type, 0, i, old, true);
	spot_store(l, spot, ir_single(ir_new(&l->b, spot->type, 0, count, fields)));
}

static void lower_store(struct lowering *l, const struct tree_node *node)
{
	const struct tree_node *place = tree_operand(node, 0);
	const struct klo_type *type = type_of(l, place);
	struct ir_value value = lower(l, tree_operand(node, 1));
	struct path path = path_begin(l, place);
	u32 steps = place->count - 1;

	if (node->op == TREE_ASSIGN && tree_last_operand(place)->op == TREE_STEP_ENTRY) {
		path_follow(l, &path, place, steps - 1, 0);
		insert(l, &path.spot, path.keys[steps], value);
	} else if (is_better_rebuilt(l, node)) {
		rebuild(l, &path.root, tree_last_operand(place)->index, value.parts[0]);
	} else if (node->op == TREE_UPDATE && type->kind == KLO_KIND_STRING) {
		path_follow(l, &path, place, steps, 0);
		change_by_call(l, &path.spot, BUILTIN_STR_APPEND, NULL, 1, value.parts);
	} else {
		path_follow(l, &path, place, steps, IR_WRITES);
		if (node->op == TREE_UPDATE)
			value = apply_binary(l, node->sub, type, spot_load(l, &path.spot), value);
		spot_store(l, &path.spot, value);
	}
	path_end(l, &path);
}

/* The stored form of what the first @steps of a place in a cell reach, borrowed. */
static struct ir_ins *read_steps(struct lowering *l, const struct tree_node *place,
				 const struct path *path, u32 steps)
{
	const bool held = path->root.held;
	const struct klo_type *type = path->root.type;
	struct ir_ins *value = spot_load_stored(l, &path->root);
	u32 site = l->b.site;

	for (u32 i = 1; i <= steps; i++) {
		const struct tree_node *step = tree_operand(place, i);

		l->b.site = step->position;
		if (step->op == TREE_STEP_FIELD) {
			value = ir_field(&l->b, type, 0, step->index, value, !held);
		} else if (step->op == TREE_STEP_UNWRAP) {
			check_present(l, step, value);
			if (kind_needs_box(type_of(l, step)->kind))
				value = ir_field(&l->b, type, 0, 0, value, !held);
		} else if (step->op == TREE_STEP_ELEMENT) {
			check_index(l, value, path->keys[i]);
			value = element_of(l, type, value, path->keys[i]);
		} else {
			value = entry_of(l, type, value,
					 require_entry(l, type, value, path->keys[i]));
		}
		type = type_of(l, step);
	}
	l->b.site = site;
	return value;
}

static struct ir_value lower_read(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *type = type_of(l, node);
	const struct tree_node *place = tree_operand(node, 0);
	const struct path path = path_begin(l, place);
	const bool held = path.root.held;
	u32 steps = place->count - 1;
	struct ir_ins *stored;

	/* Once a step has gone into a solid value, so do all the rest. */
	while (steps && selects_solid(type_of(l, tree_operand(place, steps - 1)),
				      type_of(l, tree_operand(place, steps))))
		steps--;
	stored = read_steps(l, place, &path, steps);
	if (steps < place->count - 1) {
		struct source source =
			source_of(type_of(l, tree_operand(place, steps)), stored, !held);

		while (++steps < place->count)
			source_step(l, &source, tree_operand(place, steps), path.keys[steps]);
		return source_load(l, &source);
	}
	return ir_from_stored(&l->b, type, stored, !held);
}

static struct ir_value lower_query(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *type = type_of(l, tree_operand(node, 0)), *result = type_of(l, node);
	struct ir_ins *slots[3];
	u32 argc = 1 + lower_slots(l, node, 1, &slots[1]);
	const struct tree_node *place = tree_operand(node, 0);
	const struct path path = path_begin(l, place);

	slots[0] = read_steps(l, place, &path, place->count - 1);
	return emit_builtin(l, node->sub, type, result, argc, slots);
}

struct ir_value lower_place_action(struct lowering *l, const struct tree_node *node)
{
	switch (node->op) {
	case TREE_READ:
		return lower_read(l, node);
	case TREE_QUERY:
		return lower_query(l, node);
	case TREE_CHANGE:
		return lower_change(l, node);
	default:
		lower_store(l, node);
		return NO_VALUE;
	}
}

/* Moves @spot to a solid value's bytes. The callee logs its own stores if ir_inout_is_logged(). */
static struct ir_ins *address_under_cell(struct lowering *l, struct spot *spot)
{
	const bool is_logged = ir_inout_is_logged(spot->type);

	if (type_is_solid(spot->type) && !spot->in_line) {
		struct ir_ins *object = spot_unique(l, spot, is_logged ? 0 : IR_WRITES);

		*spot = spot_within(spot, spot->type, object, object, 0);
		spot->in_line = true;
	}
	if (!is_logged)
		solid_log(l, spot);
	return ir_offset(&l->b, spot_address(l, spot),
			 spot->flags & IR_IN_CELL ? KLO_CELL_VALUE_OFFSET : 0);
}

static void mark_lent(struct lowering *l, const struct spot *root)
{
	if (root->flags & IR_IN_CELL)
		ir_emit(&l->b, IR_CELL_IS_LENT, IR_VOID, root->base)->flags = IR_HAS_INOUT;
}

static void resolve_under_cell(struct lowering *l, const struct tree_node *place, struct path *path,
			       struct inout *inout)
{
	if (path->root.flags & IR_IN_CELL) {
		assert(place);
		path->root.held = lower_lent_cell(l, tree_operand(place, 0));
		path->root.owner = path->root.base;
		path->root.flags |= IR_HAS_INOUT;
		path->spot = path->root;
	}
	if (place)
		path_follow(l, path, place, place->count - 1, 0);
	*inout = (struct inout){ .root = path->root, .spot = path->spot };
	inout->address = address_under_cell(l, &inout->spot);
	mark_lent(l, &path->root);
}

void inout_resolve(struct lowering *l, const struct tree_node *place, struct inout *inout)
{
	struct path path = { .root = inout->root, .spot = inout->root };
	struct variable *opens = NULL;

	if (place)
		path = path_begin(l, place);
	if (path.root.held || (path.root.flags & IR_IN_CELL)) {
		resolve_under_cell(l, place, &path, inout);
		return;
	}
	if (place && (place->count > 1 || type_is_solid(path.root.type))) {
		struct variable *variable = variable_of(l, tree_operand(place, 0));

		/* Two arguments within one variable share a bracket, which both addresses outlive. */
		if (!variable->opened && !variable->in_parts && !variable->in_line) {
			variable->opened = spot_unique(l, &path.root, 0);
			opens = variable;
		}
		path.spot.opened = variable->opened;
		path_follow(l, &path, place, place->count - 1, 0);
	}
	*inout = (struct inout){ .root = path.root, .spot = path.spot, .opens = opens };
	if (place && type_is_solid(path.spot.type) && !path.spot.in_line) {
		inout->address = path.spot.opened ?: spot_unique(l, &path.spot, 0);
	} else if (!path.spot.in_parts) {
		inout->address = spot_address(l, &path.spot);
	} else {
		inout->copy = spot_new(l, path.spot.type, false);
		inout->address = inout->copy.base;
		spot_init(l, &inout->copy, spot_load(l, &path.spot));
	}
}

struct ir_value inout_words(struct lowering *l, const struct inout *inout)
{
	struct ir_ins *none = ir_int(&l->b, 0), *held = inout->spot.held;

	return (struct ir_value){
		3, { inout->address, held ? inout->spot.owner : none, held ?: none }
	};
}

void inout_finish(struct lowering *l, const struct inout *inout)
{
	mark_lent(l, &inout->root);
	if (inout->copy.base)
		spot_store(l, &inout->spot, spot_load(l, &inout->copy));
	if (inout->opens) {
		inout->opens->opened = NULL;
		spot_changed(l, &inout->root, IR_HAS_INOUT);
	}
}
