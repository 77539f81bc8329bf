// SPDX-License-Identifier: MIT
/* Calls of functions and of the stubs, and the site record that each leaves. */
#include "jit/codegen/emit.h"

#define STACK_ALIGNMENT 16

/* The registers that are on the stack at a site. */
struct saved {
	regset regs;
	s32 offset; /* of the first */
};

static s32 saved_at(struct saved saved, u8 reg)
{
	return saved.offset + 8 * rank_of(saved.regs, reg);
}

/* An operand in memory was loaded into the scratch register on the way to the stub. */
static s32 place_of(struct emitter *e, const struct operand *operand, struct saved saved)
{
	struct unit_tables *tables = &e->batch->tables;
	struct location location;

	if (operand->where == IN_MEMORY)
		return saved_at(saved, e->target->scratch);
	location = locate(e, operand);
	if (location.kind == AT_REGISTER)
		return saved_at(saved, location.reg);
	if (location.kind != AT_CONSTANT)
		return location.n;
	if (!tables->constants.count || vec_last(&tables->constants) != location.n)
		vec_push(e->batch->arena, &tables->constants, location.n);
	return 2 * tables->constants.count - 1;
}

static void add_place(struct emitter *e, const struct operand *operand, struct saved saved)
{
	vec_push(e->batch->arena, &e->batch->tables.places, place_of(e, operand, saved));
}

/* Neighbouring sites mostly have the same roots. */
static void share_places(struct unit_tables *tables, struct site *site)
{
	u32 count = tables->places.count - site->places;
	s32 *own = tables->places.items + site->places;

	if (!count || site->places < count || memcmp(own - count, own, count * sizeof(*own)))
		return;
	site->places -= count;
	tables->places.count -= count;
}

static u32 failure_of(const struct step *step)
{
	if (step->op == STEP_CHECK_STACK)
		return FAIL_STACK;
	if (step->ir->op == IR_CHECK || step->ir->op == IR_RAISE)
		return step->ir->imm;
	return ir_is(step->ir, IR_EFFECT) ? IR_FAIL_PENDING : IR_FAIL_OVERFLOW;
}

/* @link is the saved register that has the return address, if there is no frame to hold it. */
static s32 return_at(const struct emitter *e, struct saved saved, regset link)
{
	return return_address_is_in_link(e) ? saved_at(saved, first_reg(link)) :
					      return_address_offset(e);
}

static void add_site(struct emitter *e, const struct step *step, struct saved saved, regset link)
{
	struct unit_tables *tables = &e->batch->tables;
	struct site site = {
		.offset = asm_here(&e->as),
		.depth = e->depth,
		.return_at = return_at(e, saved, link),
		.places = tables->places.count,
		.root_count = step->root_count,
		.sources = tables->sources.count,
		.source = step->ir->site,
		.failure = failure_of(step),
		.flags = e->m->fn->is_entry ? SITE_IN_ENTRY : 0,
	};

	for (u32 i = 0; i < step->root_count; i++)
		add_place(e, &step_roots(step)[i], saved);
	if (step_is_call(step) && (step->ir->flags & IR_CATCHES)) {
		site.flags |= SITE_CATCHES;
		add_place(e, &step->operands[step->arg_count - 1], saved);
	} else if (ir_failure_has_operands(site.failure)) {
		add_place(e, &step->operands[!!(step->form & FORM_SWAPPED)], saved);
		add_place(e, &step->operands[!(step->form & FORM_SWAPPED)], saved);
	}
	share_places(tables, &site);
	vec_push(e->batch->arena, &tables->sites, site);
}

void emit_stub_call(struct emitter *e, const struct step *step)
{
	const struct target *target = e->target;
	s32 below = target->call_bytes + pushed_size(target, target->stub_saved);

	target->call_stub(e, step, step->op == IR_POLL ? STUB_POLL : STUB_FAIL);
	add_site(e, step, (struct saved){ target->stub_saved, -below }, BIT(target->stub_link));
}

static u32 stack_arg_bytes(const struct convention *convention, const struct step *call)
{
	struct arg_cursor cursor = {};

	for (u32 i = 0; i < call_arg_count(call); i++)
		next_arg(convention, &cursor, operand_is_float(&call->operands[i]));
	return 8 * cursor.stack_words;
}

static void pass_args(struct emitter *e, const struct convention *convention,
		      const struct step *call)
{
	struct arg_cursor cursor = {};

	for (u32 i = 0; i < call_arg_count(call); i++) {
		u8 reg = next_arg(convention, &cursor, operand_is_float(&call->operands[i]));

		add_move(e, reg != NO_REG ? at_register(reg) : at_stack(8 * cursor.stack_words - 8),
			 locate(e, &call->operands[i]));
	}
	emit_moves(e);
}

static void take_results(struct emitter *e, const struct step *call)
{
	/* The unwinder resumes just after this one instruction, with 1 in its register. */
	if (call->ir->flags & IR_CATCHES)
		e->target->move(e, at_register(e->target->script.int_results[0]), at_constant(0));
	for (u32 i = 0; i < call->result_count; i++) {
		const struct operand *result = &step_results(call)[i];

		add_move(e, at_register(result->where),
			 at_register(call_result_reg(e->m, call, result->value)));
	}
	emit_moves(e);
}

void emit_call(struct emitter *e, const struct step *call)
{
	const struct target *target = e->target;
	const struct convention *convention = call_convention(e->m, call);
	struct saved saved = { .regs = call->clobbers | (e->framed ? 0 : target->link) };
	u32 before = e->depth, pushed = before + pushed_size(target, saved.regs);

	e->depth = ALIGN_UP(pushed + stack_arg_bytes(convention, call), STACK_ALIGNMENT);
	saved.offset = e->depth - pushed;
	target->push(&e->as, saved.regs);
	target->move_stack(&e->as, -saved.offset);
	note_frame(e, NO_REG, return_at(e, saved, target->link));
	pass_args(e, convention, call);
	target->call(e, call);
	if (call->op != IR_CALL_C || call_sets_anchor(call))
		add_site(e, call, saved, target->link);
	take_results(e, call);
	target->move_stack(&e->as, saved.offset);
	target->pop(&e->as, saved.regs);
	e->depth = before;
	note_usual_frame(e);
}
