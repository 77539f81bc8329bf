// SPDX-License-Identifier: MIT
/* Orders moves that must happen as if at once, in time linear in their number. */
#include "jit/codegen/emit.h"

/* For each register and then each stack word. All zero between uses. */
struct move_index {
	u32 readers;
	struct move *writer;
};

static bool is_stored(struct location location)
{
	return location.kind == AT_REGISTER || location.kind == AT_STACK;
}

static u32 index_of(struct location location)
{
	return location.kind == AT_REGISTER ? location.reg : REGISTERS + location.n / 8;
}

static struct move_index *entry(const struct emitter *e, struct location location)
{
	return &e->move_index[index_of(location)];
}

void add_move(struct emitter *e, struct location to, struct location from)
{
	u32 highest = index_of(to);

	if (is_stored(from)) {
		if (index_of(from) == highest)
			return;
		highest = max(highest, index_of(from));
	}
	if (highest >= e->move_index_size) {
		e->move_index_size = 2 * max(highest, (u32)REGISTERS);
		e->move_index = arena_array(e->as.arena, struct move_index, e->move_index_size);
	}
	vec_push(e->as.arena, &e->moves, (struct move){ .to = to, .from = from });
}

/* Makes @move if nothing still reads what it overwrites, and then those that waited for it. */
static void emit_chain(struct emitter *e, struct move *move)
{
	while (move && !move->done && !entry(e, move->to)->readers) {
		e->target->move(e, move->to, move->from);
		move->done = true;
		entry(e, move->from)->readers--;
		move = entry(e, move->from)->writer;
	}
}

/* Every move that is left is in a cycle. */
static void break_cycle(struct emitter *e, struct move *move, bool stack_to_stack)
{
	bool is_float = move->to.kind == AT_REGISTER && move->to.reg >= FIRST_FLOAT;
	struct move_index *source = entry(e, move->from);
	struct location spare = at_register(is_float && !stack_to_stack ? e->target->float_scratch :
									  e->target->scratch);

	e->target->move(e, spare, move->from);
	move->from = spare;
	entry(e, spare)->readers++;
	source->readers--;
	emit_chain(e, source->writer);
}

void emit_moves(struct emitter *e)
{
	bool stack_to_stack = false;

	vec_for_each(move, &e->moves) {
		if (!is_stored(move->from))
			continue;
		entry(e, move->from)->readers++;
		entry(e, move->to)->writer = move;
		stack_to_stack |= move->from.kind == AT_STACK && move->to.kind == AT_STACK;
	}
	vec_for_each(move, &e->moves)
		if (is_stored(move->from))
			emit_chain(e, move);
	vec_for_each(move, &e->moves)
		if (is_stored(move->from) && !move->done)
			break_cycle(e, move, stack_to_stack);
	vec_for_each(move, &e->moves) {
		if (!move->done)
			e->target->move(e, move->to, move->from);
		entry(e, move->to)->writer = NULL;
	}
	e->moves.count = 0;
}
