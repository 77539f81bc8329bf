// SPDX-License-Identifier: MIT
/* Puts the graph in the shape that the later passes assume, and estimates how often blocks run. */
#include "jit/machine.h"

#define PHI_ROUNDS 4
#define LOOP_ROUNDS 8.0f
#define COLD_SHARE (1.0f / 64)
#define CALL_SHARE 0.5f
#define MIN_FREQUENCY 1e-12f
#define MAX_FREQUENCY 1e18f

static bool only_returns(const struct ir_block *block)
{
	const struct ir_ins *body = ir_block_body(block);

	return body && body->op == IR_RETURN && block->preds.count &&
	       block->preds.items[0]->succs.count == 1;
}

/* Each path gets a return of its own, so that one which needs no frame never joins one that does. */
static void duplicate_returns(struct ir_function *fn)
{
	ir_blocks work = {};

	ir_for_each_block(block, fn)
		if (only_returns(block))
			vec_push(fn->arena, &work, block);
	while (work.count) {
		struct ir_block *block = vec_pop(&work);

		for (u32 i = 0; i < block->preds.count; i++) {
			struct ir_block *pred = block->preds.items[i];
			struct ir_ins *copy = ir_ins_copy(fn, block->last);

			for (u32 j = 0; j < copy->argc; j++)
				if (copy->args[j]->op == IR_PHI && copy->args[j]->block == block)
					copy->args[j] = copy->args[j]->args[i];
			ir_remove(pred->last);
			ir_insert(pred, NULL, copy);
			pred->succs.count = 0;
			if (only_returns(pred))
				vec_push(fn->arena, &work, pred);
		}
		block->preds.count = 0;
	}
}

/* After this, phis stand only where paths merge, and only plain jumps lead there. */
static void remove_trivial_choices(struct ir_function *fn)
{
	ir_for_each_block(block, fn) {
		if (block->last->op == IR_SWITCH && block->succs.count == 1) {
			block->last->op = IR_JUMP;
			block->last->argc = 0;
		}
	}
	for (u32 round = 0; round < PHI_ROUNDS && ir_fold_phis(fn); round++)
		;
}

static void count_use(struct machine *m, ir_values *work, struct ir_ins *value)
{
	if (!m->use_counts[value->id]++ && value->block && !ins_must_run(value))
		vec_push(m->arena, work, value);
}

/* Counts only the uses by instructions that matter, so a dead cycle of phis counts none. */
static void count_uses(struct machine *m)
{
	ir_values work = {};

	m->use_counts = arena_array(m->arena, u32, m->fn->value_count);
	ir_for_each_block(block, m->fn) {
		ir_for_each_ins(needed, block) {
			if (ins_must_run(needed))
				vec_push(m->arena, &work, needed);
			while (work.count) {
				const struct ir_ins *ins = vec_pop(&work);

				for (u32 i = 0; i < ins->argc; i++)
					count_use(m, &work, ins->args[i]);
				for (u32 i = 0; ins->roots && i < ins->roots->count; i++)
					count_use(m, &work, ins->roots->values[i]);
			}
		}
	}
}

void machine_remove_unused(struct machine *m)
{
	count_uses(m);
	ir_for_each_block(block, m->fn)
		ir_for_each_ins_safe(ins, block)
			if (!m->use_counts[ins->id] && !ins_must_run(ins))
				ir_remove(ins);
}

static bool is_cold(const struct machine *m, const struct ir_block *block)
{
	if (!block->order)
		return false;
	if (block->cold || block->last->op == IR_RAISE)
		return true;
	vec_for_each(pred, &block->preds)
		if ((*pred)->order < block->order && !node_of(m, *pred)->cold)
			return false;
	return true;
}

static void make_nodes(struct machine *m)
{
	m->node_count = m->fn->blocks.count;
	m->nodes = arena_array(m->arena, struct node, m->node_count);
	ir_for_each_block(block, m->fn) {
		struct node *node = node_of(m, block);

		node->ir = block;
		node->cold = is_cold(m, block);
		node->loop = block->loop ? node_of(m, block->loop) : NULL;
		m->has_loops |= !!block->loop;
		ir_for_each_ins(ins, block) {
			node->calls |= ir_is(ins, IR_CALLS);
			node->leads_to_script |= ins->op == IR_CALL || ins->op == IR_CALL_CLOSURE;
		}
	}
	for_each_node_reverse(node, m) {
		struct ir_block *outer = node->ir->outer_loop;

		if (node->ir->idom)
			node_of(m, node->ir->idom)->leads_to_script |= node->leads_to_script;
		if (node->loop && !node->loop->loop_end)
			node->loop->loop_end = node->ir->order + 1;
		if (node->loop == node && outer && !node_of(m, outer)->loop_end)
			node_of(m, outer)->loop_end = node->loop_end;
	}
}

static void find_leaving_nodes(struct machine *m)
{
	for_each_node_reverse(node, m) {
		node->is_leaving = node->loop && node->loop != node && !node->cold;
		for (u32 i = 0; node->is_leaving && i < node->ir->succs.count; i++)
			node->is_leaving = node_succ(m, node, i)->cold ||
					   node_is_past_loop(node_succ(m, node, i), node->loop);
	}
}

static float edge_weight(const struct node *from, const struct node *to)
{
	if (to->cold && !from->cold)
		return COLD_SHARE;
	if (from->loop && !from->is_leaving && node_is_past_loop(to, from->loop))
		return 1 / (LOOP_ROUNDS - 1);
	return to->calls ? CALL_SHARE : 1;
}

/* However many exits a loop has, it is left no more often than it is entered. */
static float frequency_bound(const struct machine *m, const struct node *node)
{
	const struct node *above = node_of(m, node->ir->idom);

	while (above->loop && !node_in_loop(node, above->loop))
		above = node_of(m, above->loop->ir->idom);
	return above->frequency;
}

/* A loop that only cold code repeats is nearly always run once. */
static bool repeats(const struct machine *m, const struct node *header)
{
	vec_for_each(pred, &header->ir->preds)
		if (node_of(m, *pred) >= header && (header->cold || !node_of(m, *pred)->cold))
			return true;
	return false;
}

static void estimate_frequencies(struct machine *m)
{
	m->nodes[0].frequency = 1;
	for_each_node(node, m) {
		float total = 0;

		if (node->ir->idom)
			node->frequency = min(node->frequency, frequency_bound(m, node));
		node->repeats = node->loop == node && repeats(m, node);
		if (node->repeats)
			node->frequency *= LOOP_ROUNDS;
		node->frequency = min(max(node->frequency, MIN_FREQUENCY), MAX_FREQUENCY);

		vec_for_each(succ, &node->ir->succs)
			total += edge_weight(node, node_of(m, *succ));
		vec_for_each(succ, &node->ir->succs) {
			struct node *to = node_of(m, *succ);

			if (to > node)
				to->frequency += node->frequency * edge_weight(node, to) / total;
		}
	}
}

void machine_prepare(struct machine *m)
{
	ir_split_critical_edges(m->fn);
	duplicate_returns(m->fn);
	ir_analyze(m->fn);
	remove_trivial_choices(m->fn);
	make_nodes(m);
	find_leaving_nodes(m);
	estimate_frequencies(m);
}
