// SPDX-License-Identifier: MIT
/* Choosing the loops that get a fast copy, and putting it in place; see version.h. */
#include "ir/opt/loop/version.h"

#define LARGEST_LOOP 400
/* A round must save one instruction in this many. */
#define LEAST_SHARE 20
/* Without a counter a loop is often short, and still polls. */
#define LEAST_UNCOUNTED_GAIN 4
/* Guards cost more than they save in fewer rounds than this. */
#define FEWEST_ROUNDS 6

void guard(struct fast_loop *f, enum ir_cond cond, struct ir_ins *x, struct ir_ins *y)
{
	struct ir_block *block = f->b.block;

	vec_for_each(done, &f->guards)
		if ((*done)->cond == cond && ir_same((*done)->args[0], x) &&
		    ir_same((*done)->args[1], y))
			return;
	ir_require(&f->b, cond, x, y, f->failed);
	vec_push(f->fn->arena, &f->guards, block->last);
}

struct ir_ins *guarded_length(struct fast_loop *f, struct ir_ins *array)
{
	vec_for_each(length, &f->lengths)
		if ((*length)->args[0] == array)
			return *length;
	vec_push(f->fn->arena, &f->lengths, ir_emit(&f->b, IR_LENGTH, IR_INT, array));
	return vec_last(&f->lengths);
}

static bool is_candidate(const struct loop *loop)
{
	u32 rounds = loop->header->max_trips;

	return (!rounds || rounds > FEWEST_ROUNDS) && loop->header->preds.count == 2 &&
	       loop->size <= LARGEST_LOOP && !loop_calls(loop);
}

static bool plan(struct fast_loop *f)
{
	struct ir_ins *first = ir_block_body(f->loop.header);

	f->entry = loop_entry(&f->loop);
	f->latch = f->loop.header->preds.items[!f->entry];
	f->poll = first->op == IR_POLL ? first : NULL;
	if (f->latch->cold || f->latch->succs.count > 1)
		return false;
	find_invariants(f);
	find_counter(f);
	if (pass_step_is_on("carry"))
		find_carried_element(f);
	if (!f->counter.phi && f->gain < LEAST_UNCOUNTED_GAIN)
		return false;
	return f->gain * LEAST_SHARE >= f->loop.size;
}

/* Puts the guards on the way into the loop, and returns the block that they begin with. */
static struct ir_block *write_guards(struct fast_loop *f)
{
	struct ir_block *header = f->loop.header, *from = header->preds.items[f->entry];
	struct ir_block *again, *passed;
	u32 succ = 0;

	while (from->succs.items[succ] != header)
		succ++;
	again = ir_split_edge(f->fn, from, succ);
	passed = ir_split_block(f->fn, again->last);
	f->b = (struct ir_builder){ f->fn, again, NULL, header->last->site };
	f->failed = ir_side_block(&f->b, true);
	ir_for_each_phi(phi, header) {
		struct ir_ins *first = ir_insert(again, NULL, ir_ins_copy(f->fn, phi));

		first->args[0] = phi->args[f->entry];
		first->args[1] = next_value(f, phi);
		fate_of(f, phi)->hoisted = first;
	}
	hoist_invariants(f);
	if (f->counter.phi)
		f->strip_end = limit_strip(f);
	if (f->carried_load)
		f->first_carried = load_carried_element(f);
	ir_jump(&f->b, passed);
	ir_for_each_phi(phi, header)
		phi->args[f->entry] = fate_of(f, phi)->hoisted;
	return again;
}

/* The copy is one round, which has become the header's way in. This makes a loop of it. */
static void close_copy(struct fast_loop *f, const struct ir_duplicator *d, struct ir_block *top)
{
	const struct counter *counter = &f->counter;
	struct ir_ins *last = ir_copy_of(d, counter->tests_last ? counter->test : f->latch->last);
	struct ir_block *after;

	f->b.block = last->block;
	after = ir_split_block(f->fn, last);
	ir_for_each_phi(phi, f->loop.header)
		ir_add_arg(f->fn, ir_copy_of(d, phi), phi->args[f->entry]);
	if (counter->phi)
		ir_branch(&f->b, counter->falls ? IR_GT : IR_LT, counter->phi->args[f->entry],
			  f->strip_end, top, after);
	else
		ir_jump(&f->b, top);
}

/* Within a strip the step does not wrap. So the counter need not outlive it for @test's sake. */
static void test_stepped_counter(const struct fast_loop *f, struct ir_ins *test)
{
	const struct counter *counter = &f->counter;
	enum ir_cond stays = counter->falls ? IR_GE : IR_LE;
	bool leaves_first = counter->test->block->succs.items[0] != f->latch;

	test->args[0] = counter->phi->args[f->entry];
	test->args[1] = hoisted(f, counter->bound);
	test->cond = leaves_first ? ir_cond_negated(stays) : stays;
}

static void lighten_copy(struct fast_loop *f, const struct ir_duplicator *d)
{
	const struct ir_ins *test = f->counter.test;

	loop_for_each_ins(ins, block, &f->loop) {
		const struct fate *fate = fate_of(f, ins);
		struct ir_ins *copy = ir_copy_of(d, ins);

		if (ins->op == IR_CHECK && (fate->leader || fate->is_proven)) {
			ir_remove(copy);
		} else if (fate->leader) {
			ir_replace(copy, hoisted(f, ins));
		} else if (fate->is_proven && ir_is(ins, IR_FAILS)) {
			copy->op = ir_unchecked(ins->op);
			copy->roots = NULL;
		}
	}
	if (test && f->counter.tests_last)
		test_stepped_counter(f, ir_copy_of(d, test));
	else if (test)
		ir_keep_only_edge(ir_copy_of(d, test)->block,
				  test->block->succs.items[0]->loop != f->loop.header);
}

static void carry_element(struct fast_loop *f, const struct ir_duplicator *d, struct ir_block *top)
{
	struct ir_ins *stored = ir_copy_of(d, f->carried_store)->args[1];
	struct ir_ins *phi =
		ir_ins_new(f->fn, IR_PHI, stored->type, IR_ARGS(f->first_carried, stored));

	ir_replace(ir_copy_of(d, f->carried_load), ir_insert(top, top->first, phi));
}

/* Each strip ends at the original's test, unless the copy has kept its own. */
static void cool_original(struct fast_loop *f, const struct ir_duplicator *d)
{
	const struct counter *counter = &f->counter;

	for (u32 i = 0; i < f->loop.count; i++)
		if (!counter->phi || counter->tests_last ||
		    f->loop.blocks[i]->order > counter->test->block->order)
			f->loop.blocks[i]->cold = true;
	if (counter->tests_last)
		ir_copy_of(d, f->latch->last)->block->cold = true;
}

/* The poll now ends a round, when the frame owns the values that the phis are about to get. */
static void move_poll(struct fast_loop *f, struct ir_block *to)
{
	struct ir_roots *roots = ir_own_roots(f->fn, f->poll);

	for (u32 i = 0; i < roots->count; i++)
		if (loop_defines(&f->loop, roots->values[i]))
			roots->values[i] = next_value(f, roots->values[i]);
	ir_insert(to, to->last, f->poll);
}

/* The original becomes one round, which a failed guard leads to, and which leads back to @again. */
static void open_original(struct fast_loop *f, struct ir_block *again)
{
	struct ir_block *header = f->loop.header, *back = ir_split_edge(f->fn, f->latch, 0);

	back->cold = true;
	if (f->counter.phi && f->poll)
		move_poll(f, back);
	ir_remove_edge(back, header);
	ir_add_edge(f->fn, back, again);
	f->b.block = f->failed;
	ir_jump(&f->b, header);
	ir_for_each_phi(phi, header)
		ir_add_arg(f->fn, phi, fate_of(f, phi)->hoisted);
}

static void make_fast_copy(struct fast_loop *f, struct ir_duplicator *d)
{
	struct ir_block *header = f->loop.header, *again = write_guards(f), *top;
	struct ir_ins *step = f->latch->first;

	if (f->counter.phi && f->poll)
		ir_remove(f->poll);
	if (f->counter.tests_last) {
		ir_remove(step);
		ir_insert(f->counter.test->block, f->counter.test, step);
	}
	ir_duplicate(d, header->preds.items[f->entry], f->loop.blocks, f->loop.count);
	top = ir_copy_of(d, header->last)->block;
	close_copy(f, d, top);
	lighten_copy(f, d);
	if (f->carried_load)
		carry_element(f, d, top);
	cool_original(f, d);
	open_original(f, again);
}

bool ir_version_loops(struct ir_function *fn)
{
	loop_list loops = ir_innermost_loops(fn);
	struct ir_duplicator *d = ir_duplicator_new(fn);
	struct fate *fates =
		loops.count ? arena_array(fn->arena, struct fate, fn->value_count) : NULL;

	vec_for_each(loop, &loops) {
		struct fast_loop f = { .fn = fn, .loop = *loop, .fates = fates };

		if (is_candidate(loop) && plan(&f))
			make_fast_copy(&f, d);
	}
	return ir_duplicator_mend(d);
}
