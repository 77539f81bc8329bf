// SPDX-License-Identifier: MIT
/* What the registers hold when a block begins. */
#include <stdlib.h>

#include "jit/regalloc/allocate.h"

/* A path that runs less often than this, beside the main one, has no say where they merge. */
#define MINOR_SHARE (1.0f / 8)
/* A loop "always" calls if it does so in this share of its rounds. */
#define OFTEN 0.6f

/* The live values of @from, as they are there. */
static void inherit(struct allocator *a, const struct assignment *from)
{
	u32 i = 0;

	for_each_reg(reg, from->held) {
		struct value *value = from->values[i++];

		if (!is_live(a, value, a->position))
			continue;
		a->holder[reg] = value;
		a->held |= BIT(reg);
		value->reg = reg;
	}
	a->dirty = from->dirty & a->held;
}

static void release_all(struct allocator *a)
{
	for_each_reg(reg, a->held)
		release(a, reg);
}

/* A path that has just called holds little, and should not make the others give up theirs. */
static const struct node *main_predecessor(const struct allocator *a)
{
	const struct node *best = NULL;
	float best_score = -1;

	vec_for_each(block, &a->node->ir->preds) {
		const struct node *pred = node_of(a->m, *block);
		float score;

		if (pred >= a->node || (pred->cold && !a->node->cold))
			continue;
		score = pred->frequency * (1 + count_regs(pred->out->held));
		if (score > best_score) {
			best = pred;
			best_score = score;
		}
	}
	return best;
}

/* Makes dirty what is dirty at the end of @pred, and returns the registers whose values it lacks. */
static regset compare_with(struct allocator *a, const struct node *pred)
{
	regset lacking = a->held;
	u32 i = 0;

	for_each_reg(reg, pred->out->held) {
		regset here = reg_bit(pred->out->values[i++]->reg);

		lacking &= ~here;
		a->dirty |= pred->out->dirty & BIT(reg) ? here : 0;
	}
	return lacking;
}

static void enter_merge(struct allocator *a)
{
	const struct node *main = main_predecessor(a);
	const struct step *jump = node_last(main);
	regset lacking = 0;

	inherit(a, main->out);
	vec_for_each(block, &a->node->ir->preds) {
		const struct node *pred = node_of(a->m, *block);
		regset missing = compare_with(a, pred);

		if (pred->frequency >= main->frequency * MINOR_SHARE)
			lacking |= missing;
	}
	/* A constant costs no more where it is used, and might be evicted again before that. */
	for_each_reg(reg, lacking)
		if (!a->holder[reg]->node || !is_wanted_soon(a, a->holder[reg]))
			release(a, reg);

	/* First the phis that can stay where the main path has them, then those that must move. */
	for (u32 pass = 0; pass < 2; pass++) {
		for (u32 i = 0; i < jump->arg_count; i++) {
			struct value *phi = a->node->phis.items[i], *arg = jump->operands[i].value;
			u8 reg = arg ? assigned_reg(main->out, arg) : NO_REG;
			regset choices = free_regs(a, phi->is_float);

			if (phi->reg != NO_REG || !choices)
				continue;
			if (choices & reg_bit(reg))
				hold(a, phi, reg, true);
			else if (pass && (reg != NO_REG || !arg || web_of(arg) != web_of(phi)))
				hold(a, phi, choose_reg(a, phi, choices, 0), true);
		}
	}
}

struct loop_survey {
	u32 pressure[2];
	float script_calls, c_calls;
	u32 first_call; /* its position */
	regset clobbers;
};

static void add_weight(struct allocator *a, struct value *value, float weight)
{
	if (!value->weight)
		vec_push(a->m->arena, &a->candidates, value);
	value->weight += weight;
}

static void survey_step(struct allocator *a, struct loop_survey *survey, const struct node *node,
			const struct step *step)
{
	for (u32 i = 0; i < step->arg_count; i++) {
		struct value *value = step->operands[i].value;
		float weight = node->frequency;

		if (!step->operands[i].need)
			continue;
		/* Out of its register a phi costs a store too, and a constant not even a load. */
		if (value->node == a->node && !value->definition)
			weight *= 2;
		else if (!value->node)
			weight /= 2;
		else if (value->node >= a->node)
			continue;
		add_weight(a, value,
			   step->operands[i].need == NEED_EITHER ? weight * 0.75f : weight);
	}
	if (step_is_call(step)) {
		*(step->op == IR_CALL_C ? &survey->c_calls : &survey->script_calls) +=
			node->frequency;
		survey->first_call = min(survey->first_call, step->position);
	} else {
		survey->clobbers |= step->clobbers;
	}
}

static int by_weight(const void *left, const void *right)
{
	const struct value *a = *(struct value *const *)left, *b = *(struct value *const *)right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return a->ir->id < b->ir->id ? -1 : 1;
}

/* Also lists, heaviest first, the values that the loop uses and that exist at its start. */
static struct loop_survey survey_loop(struct allocator *a)
{
	struct loop_survey survey = { .first_call = UINT32_MAX };

	a->candidates.count = 0;
	for (const struct node *node = a->node; node < a->m->nodes + a->node->loop_end; node++) {
		if (node->cold && !a->node->cold)
			continue;
		survey.pressure[0] = max(survey.pressure[0], node->pressure[0]);
		survey.pressure[1] = max(survey.pressure[1], node->pressure[1]);
		for_each_step(step, node)
			survey_step(a, &survey, node, step);
	}
	if (a->candidates.count)
		qsort(a->candidates.items, a->candidates.count, sizeof(struct value *), by_weight);
	return survey;
}

static bool is_own_phi(const struct allocator *a, const struct value *value)
{
	return value->node == a->node;
}

/* The registers that a value can keep through a usual round. */
static regset lasting_regs(const struct allocator *a, const struct loop_survey *survey)
{
	if (a->node->cold)
		return ~survey->clobbers;
	if (a->node->calls_often)
		return 0;
	if (survey->c_calls >= a->node->frequency * OFTEN)
		return a->m->target->c_preserved;
	return ~survey->clobbers;
}

/* How many values may come in and stay, beside those that the loop makes for itself. */
static s32 spare_regs(const struct allocator *a, const struct loop_survey *survey, bool is_float)
{
	s32 own = survey->pressure[is_float] - a->node->entry_pressure[is_float];
	s32 spare = count_regs(class_regs(a, is_float) & ~survey->clobbers) - own;
	s32 wanted = 0;

	vec_for_each(value, &a->candidates)
		wanted += (*value)->is_float == is_float;
	/* Those left out will need one to be loaded into. */
	spare -= wanted > spare;
	return min(spare, (s32)count_regs(class_regs(a, is_float) & lasting_regs(a, survey)));
}

/* Keeps in the list only the values that get a register. The others' weight goes back to 0. */
static void shortlist(struct allocator *a, const struct loop_survey *survey,
		      const struct assignment *before)
{
	s32 spare[2] = { spare_regs(a, survey, false), spare_regs(a, survey, true) };
	u32 kept = 0;

	vec_for_each(entry, &a->candidates) {
		struct value *value = *entry;
		bool used_before_calls = is_own_phi(a, value) && value->want_count &&
					 value->wants[0] <= survey->first_call &&
					 survey->first_call != UINT32_MAX;

		if (spare[value->is_float]-- > 0 || used_before_calls)
			a->candidates.items[kept++] = value;
		else
			value->weight = 0;
	}
	a->candidates.count = kept;

	/* What merely passes through may stay if there is room, unless a call would reload it. */
	for (u32 i = 0; i < count_regs(before->held) && survey->first_call == UINT32_MAX; i++) {
		struct value *value = before->values[i];

		if (!value->weight && is_live(a, value, a->position) &&
		    spare[value->is_float]-- > 0)
			add_weight(a, value, 1);
	}
	/* So may a phi that only cold code changes. */
	vec_for_each(phi, &a->node->phis)
		if (!(*phi)->weight && spare[(*phi)->is_float]-- > 0)
			add_weight(a, *phi, 1);
}

static void hold_for_loop(struct allocator *a, struct value *value, u8 reg)
{
	struct web *web = web_of(value);

	hold(a, value, reg, is_own_phi(a, value));
	web->reg = reg;
	web->reg_fixed_until = max(web->reg_fixed_until, loop_end_position(a->m, a->node));
	a->claimant[reg] = web;
	a->claimed |= BIT(reg);
}

static void enter_loop(struct allocator *a)
{
	const struct node *main = main_predecessor(a);
	const struct step *jump = node_last(main);
	struct loop_survey survey = survey_loop(a);
	regset lasting;
	u32 i = 0;

	a->node->calls_often = survey.script_calls >= a->node->frequency * OFTEN;
	lasting = lasting_regs(a, &survey);
	shortlist(a, &survey, main->out);

	for_each_reg(reg, main->out->held) {
		struct value *value = main->out->values[i++];

		if (value->weight && (lasting & BIT(reg)))
			hold_for_loop(a, value, reg);
	}
	for (i = 0; i < jump->arg_count; i++) {
		struct value *phi = a->node->phis.items[i];
		u8 reg = assigned_reg(main->out, jump->operands[i].value);

		if (phi->weight && (free_regs(a, phi->is_float) & lasting & reg_bit(reg)))
			hold_for_loop(a, phi, reg);
	}
	vec_for_each(entry, &a->candidates) {
		struct value *value = *entry;
		regset choices = free_regs(a, value->is_float) & ~survey.clobbers;

		if (value->reg == NO_REG && choices)
			hold_for_loop(a, value,
				      choose_reg(a, value, choices & lasting ?: choices, 0));
		value->weight = 0;
	}
	vec_for_each(pred, &a->node->ir->preds)
		if (node_of(a->m, *pred) < a->node)
			compare_with(a, node_of(a->m, *pred));
}

static void enter_function(struct allocator *a)
{
	vec_for_each(param, &a->node->phis)
		hold(a, *param, (*param)->own_web.reg, true);
}

void enter_node(struct allocator *a)
{
	struct node *node = a->node;

	release_all(a);
	if (node->ir->preds.count == 1) {
		node->in = node_pred(a->m, node, 0)->out;
		inherit(a, node->in);
		return;
	}
	if (node->loop == node)
		enter_loop(a);
	else if (node_is_merge(node))
		enter_merge(a);
	else
		enter_function(a);
	node->in = save_assignment(a);
}
