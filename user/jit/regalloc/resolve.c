// SPDX-License-Identifier: MIT
/* The moves that take the registers from how one block leaves them to how a merge expects them. */
#include "jit/machine.h"

struct edge {
	struct machine *m;
	struct node *from;
	const struct node *to;
	struct step **link; /* to the jump */
	regset dirty;
};

static bool is_phi_of(const struct value *value, const struct node *node)
{
	return value->node == node && !value->definition;
}

static struct operand source(const struct edge *edge, struct value *value)
{
	u8 reg = assigned_reg(edge->from->out, value);

	if (reg == NO_REG)
		reg = value->node ? IN_SLOT : INLINE;
	return (struct operand){ .value = value, .where = reg };
}

static void add_edge_move(struct edge *edge, struct value *value, u8 where, struct operand from)
{
	if (where != from.where || where == IN_SLOT)
		vec_push(edge->m->arena, &edge->from->moves,
			 (struct edge_move){ { .value = value, .where = where }, from });
}

static void make_clean(struct edge *edge, struct value *value, u8 reg)
{
	if (reg >= REGISTERS || !(edge->dirty & BIT(reg)))
		return;
	edge->link = insert_spill(edge->m, edge->from, edge->link, value, reg);
	edge->dirty &= ~BIT(reg);
}

static void resolve_phi(struct edge *edge, struct value *phi, struct operand arg)
{
	u8 reg = assigned_reg(edge->to->in, phi);

	if (arg.value)
		arg = source(edge, arg.value);
	if (reg != NO_REG)
		add_edge_move(edge, phi, reg, arg);
	else if (arg.value && web_of(arg.value) == web_of(phi))
		make_clean(edge, arg.value, arg.where);
	else
		add_edge_move(edge, phi, IN_SLOT, arg);
}

static void resolve_edge(struct edge *edge)
{
	const struct assignment *out = edge->from->out, *in = edge->to->in;
	const struct step *jump;
	u32 i = 0;

	while ((*edge->link)->next)
		edge->link = &(*edge->link)->next;
	jump = *edge->link;

	for_each_reg(reg, out->held) {
		struct value *value = out->values[i++];

		if ((out->dirty & BIT(reg)) && !is_phi_of(value, edge->to) &&
		    assigned_reg(in, value) == NO_REG && value_covers(value, edge->to->from))
			make_clean(edge, value, reg);
	}
	i = 0;
	for_each_reg(reg, in->held) {
		struct value *value = in->values[i++];

		if (!is_phi_of(value, edge->to))
			add_edge_move(edge, value, reg, source(edge, value));
	}
	for (i = 0; i < jump->arg_count; i++)
		resolve_phi(edge, edge->to->phis.items[i], jump->operands[i]);
}

void machine_resolve_edges(struct machine *m)
{
	for_each_node(node, m) {
		for (u32 i = 0; node_is_merge(node) && i < node->ir->preds.count; i++) {
			struct node *pred = node_pred(m, node, i);

			resolve_edge(
				&(struct edge){ m, pred, node, &pred->first, pred->out->dirty });
		}
	}
}
