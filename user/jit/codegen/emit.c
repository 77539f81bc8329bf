// SPDX-License-Identifier: MIT
/* Writes a function out: its blocks, then its detours, then its data. */
#include "jit/codegen/emit.h"

#define FUNCTION_ALIGNMENT 16
#define LOOP_FUNCTION_ALIGNMENT 64

u32 pool_label(struct emitter *e, s64 bits)
{
	struct value *constant = machine_constant(e->m, IR_INT, bits);

	if (!constant->label) {
		constant->label = asm_label(&e->as);
		vec_push(e->as.arena, &e->pool, constant);
	}
	return constant->label;
}

static const struct node *destination(const struct emitter *e, u32 index)
{
	return node_succ(e->m, e->node, index)->destination;
}

u32 succ_label(const struct emitter *e, u32 index)
{
	return destination(e, index)->label;
}

void emit_goto(struct emitter *e, u32 succ)
{
	if (destination(e, succ) != e->next)
		asm_jump(&e->as, JUMP_ALWAYS, succ_label(e, succ));
}

/* If neither successor comes next, the conditional jump takes a cold one, or else the likelier. */
void emit_branch(struct emitter *e, u32 condition)
{
	const struct node *yes = destination(e, 0), *no = destination(e, 1);
	bool negate = yes == e->next;

	if (yes != e->next && no != e->next)
		negate = yes->cold != no->cold ? no->cold :
						 node_succ(e->m, e->node, 1)->frequency >
							 node_succ(e->m, e->node, 0)->frequency;
	asm_jump(&e->as, condition ^ negate, succ_label(e, negate));
	emit_goto(e, !negate);
}

bool is_compared(const struct emitter *e, const struct step *step)
{
	const struct step *last = e->last_select;

	if (!last || last->form != step->form || last->scale != step->scale ||
	    last->base != NO_OPERAND || step->base != NO_OPERAND)
		return false;
	return last->operands[0].value == step->operands[0].value &&
	       last->operands[1].value == step->operands[1].value;
}

u32 table_label(struct emitter *e)
{
	vec_push(e->as.arena, &e->tables, (struct jump_table){ e->node, asm_label(&e->as) });
	return vec_last(&e->tables).label;
}

void emit_detour(struct emitter *e, const struct step *step, u32 condition)
{
	struct detour detour = { .step = step, .label = asm_label(&e->as), .framed = e->framed };

	asm_jump(&e->as, condition, detour.label);
	if (step->op == IR_POLL)
		detour.back = asm_here(&e->as);
	vec_push(e->as.arena, &e->detours, detour);
}

void note_frame(struct emitter *e, u8 link, s32 return_at)
{
	bool pushed = e->depth >= e->bare_depth;

	asm_note(&e->as,
		 (struct frame_note){ .base = e->target->stack_pointer,
				      .link = link,
				      .depth = e->depth,
				      .return_below = link == NO_REG ? e->depth - return_at : 0,
				      .saved_below = e->bare_depth,
				      .saved = pushed ? e->entry_saved : 0 });
}

void note_usual_frame(struct emitter *e)
{
	note_frame(e, return_address_is_in_link(e) ? first_reg(e->target->link) : NO_REG,
		   return_address_offset(e));
}

/* Before the prologue, and after an epilogue. */
static void note_no_frame(struct emitter *e)
{
	e->framed = false;
	e->depth = e->target->call_bytes;
	note_usual_frame(e);
}

static void set_framed(struct emitter *e, bool framed)
{
	e->framed = framed;
	e->depth = framed ? e->frame_depth : e->bare_depth;
	note_usual_frame(e);
}

static void emit_return(struct emitter *e, const struct step *step)
{
	for (u32 i = 0; i < step->arg_count; i++) {
		const struct operand *result = &step->operands[i];

		add_move(e,
			 at_register(result_reg(own_convention(e->m), i, operand_is_float(result))),
			 locate(e, result));
	}
	emit_moves(e);
	if (e->framed)
		e->target->close_frame(&e->as, e->frame_depth - e->bare_depth);
	set_framed(e, false);
	e->target->pop(&e->as, e->entry_saved);
	note_no_frame(e);
	e->target->ret(&e->as);
}

static void emit_step(struct emitter *e, const struct step *step)
{
	switch (step->op) {
	case STEP_MOVE:
		return e->target->move(e, locate(e, &step->operands[1]), locate(e, step->operands));
	case IR_PARAM:
		return e->target->move(e, at_register(step_result(step)),
				       at_stack(e->depth + step->imm));
	case IR_CALL:
	case IR_CALL_CLOSURE:
	case IR_CALL_C:
		return emit_call(e, step);
	case IR_RETURN:
		return emit_return(e, step);
	case IR_RAISE:
		return emit_stub_call(e, step);
	case IR_JUMP:
		vec_for_each(move, &e->node->moves)
			add_move(e, locate(e, &move->to), locate(e, &move->from));
		emit_moves(e);
		return emit_goto(e, 0);
	default:
		return e->target->emit(e, step);
	}
}

static void emit_node(struct emitter *e, const struct node *node)
{
	const ir_blocks *preds = &node->ir->preds;

	e->node = node;
	e->flags_end = 0;
	if (node->loop_bottom && e->target->aligns_loops) {
		node->loop_bottom->end_label = asm_label(&e->as);
		asm_jump(&e->as, PAD_LOOP, node->loop_bottom->end_label);
	}
	asm_bind(&e->as, node->label);
	set_framed(e, node->framed_in);
	if (preds->count == 1 && preds->items[0]->last->op == IR_SWITCH)
		e->target->landing(&e->as, false);
	if (node->framed_out && !node->framed_in)
		e->target->open_frame(&e->as, e->frame_depth - e->bare_depth);
	set_framed(e, node->framed_out);
	for_each_step(step, node) {
		emit_step(e, step);
		e->last_select = step->op == IR_SELECT ? step : NULL;
	}
	if (node->end_label)
		asm_bind(&e->as, node->end_label);
}

/* The stack's limit leaves room for a usual frame, which a poll then finds. A large one might not fit. */
static void check_stack(struct emitter *e)
{
	struct step *check = arena_new(e->as.arena, struct step);

	check->op = STEP_CHECK_STACK;
	check->ir = e->m->fn->task;
	check->imm = e->frame_depth;
	e->target->emit(e, check);
}

static void emit_prologue(struct emitter *e)
{
	const struct target *target = e->target;
	const struct machine *m = e->m;

	if (m->fn->is_entry)
		e->entry_saved = BIT(target->task) |
				 ((m->nodes[0].leads_to_script ? target->allocatable : m->used) &
				  target->c_preserved);
	e->bare_depth = target->call_bytes + pushed_size(target, e->entry_saved);
	e->frame_depth = ALIGN_UP(e->bare_depth + m->frame_bytes, 16);

	note_no_frame(e);
	target->landing(&e->as, true);
	target->push(&e->as, e->entry_saved);
	set_framed(e, false);
	if (m->fn->is_entry)
		target->move(e, at_register(target->task), at_register(target->c.ints[0]));
	else if (m->frame_bytes > JIT_UNCHECKED_FRAME)
		check_stack(e);
}

static void emit_detours(struct emitter *e)
{
	vec_for_each(detour, &e->detours) {
		asm_bind(&e->as, detour->label);
		set_framed(e, detour->framed);
		emit_stub_call(e, detour->step);
		if (detour->back) {
			e->target->after_poll(e);
			note_usual_frame(e);
			asm_jump(&e->as, JUMP_ALWAYS, detour->back);
		}
	}
}

static void emit_data(struct emitter *e)
{
	if (e->pool.count || e->tables.count)
		asm_jump(&e->as, PAD_TO_8, 0);
	vec_for_each(constant, &e->pool) {
		asm_bind(&e->as, (*constant)->label);
		asm_put(&e->as, (*constant)->ir->imm, 8);
	}
	vec_for_each(table, &e->tables) {
		e->node = table->node;
		asm_bind(&e->as, table->label);
		for (u32 i = 0; i + 1 < e->node->ir->succs.count; i++) {
			asm_refer(&e->as, REFERENCE_ABSOLUTE, TO_LABEL, succ_label(e, i));
			asm_put(&e->as, 0, 8);
		}
	}
}

static void add_to_batch(struct emitter *e, s64 symbol, u32 code_end)
{
	struct unit_tables *tables = &e->batch->tables;
	struct batch_function function = { .name = e->m->fn->name, .symbol = symbol };
	bool pads = e->m->has_loops && e->target->aligns_loops;
	u32 offset =
		batch_append(e->batch, &e->as, pads ? LOOP_FUNCTION_ALIGNMENT : FUNCTION_ALIGNMENT,
			     function, code_end);

	for (u32 i = e->first_site; i < tables->sites.count; i++)
		tables->sites.items[i].offset =
			offset + asm_offset(&e->as, tables->sites.items[i].offset);
	vec_for_each(source, &e->m->fn->sites)
		vec_push(e->batch->arena, &tables->sources, *source);
}

void machine_emit(struct machine *m, struct jit_batch *batch, s64 symbol)
{
	struct emitter e = {
		.as = { .arena = m->arena, .target = m->target },
		.m = m,
		.target = m->target,
		.batch = batch,
		.first_site = batch->tables.sites.count,
	};
	u32 code_end;

	vec_for_each(node, &m->layout)
		(*node)->label = asm_label(&e.as);
	emit_prologue(&e);
	for (u32 i = 0; i < m->layout.count; i++) {
		e.next = i + 1 < m->layout.count ? m->layout.items[i + 1] : NULL;
		emit_node(&e, m->layout.items[i]);
	}
	emit_detours(&e);
	code_end = asm_here(&e.as);
	emit_data(&e);
	add_to_batch(&e, symbol, code_end);
}
