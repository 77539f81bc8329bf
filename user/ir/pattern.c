// SPDX-License-Identifier: MIT
#include "ir/pattern.h"

#include <linux/klosure.h>

#include "ir/pack.h"

#define PATTERN_DEPTH 10

static void add_child(struct klo_task *task, struct closure_pattern *node, u32 index, u64 slot,
		      u32 room, u32 depth);

static void add_captures(struct klo_task *task, const struct closure *closure,
			 struct closure_pattern *node, u32 room, u32 depth)
{
	const struct function *function = node->function;
	u32 count = ir_takes_closure(function) && depth < PATTERN_DEPTH ?
			    function->captures->variants->member_count :
			    0;

	for (u32 i = 0; i < count; i++)
		if (function->captures->variants->members[i].kind == KLO_KIND_CLOSURE)
			add_child(task, node, i, closure->captures[i], room, depth);
}

static void add_child(struct klo_task *task, struct closure_pattern *node, u32 index, u64 slot,
		      u32 room, u32 depth)
{
	const struct closure *closure = (const struct closure *)slot;
	struct closure_pattern *child = node + node->size;

	if (node->size == room)
		return;
	*child = (struct closure_pattern){ code_function(task, closure->code), index, 1 };
	if (child->function->module != node->function->module)
		return;
	add_captures(task, closure, child, room - node->size, depth + 1);
	node->size += child->size;
}

void pattern_of_loop(struct klo_task *task, const struct osr_request *request,
		     struct closure_pattern *pattern)
{
	u32 closures = ir_body_of(request->function->module, request->body)->closure_operands;

	*pattern = (struct closure_pattern){ request->function, request->body, 1 };
	for (; closures; closures &= closures - 1)
		add_child(task, pattern, __builtin_ctz(closures),
			  request->operands[__builtin_ctz(closures)], PATTERN_NODES, 0);
}

void pattern_of_closure(struct klo_task *task, const struct closure *closure,
			struct closure_pattern *pattern)
{
	*pattern = (struct closure_pattern){ code_function(task, closure->code), 0, 1 };
	add_captures(task, closure, pattern, PATTERN_NODES, 0);
}

const struct closure_pattern *pattern_of_capture(const struct closure_pattern *pattern, u32 capture)
{
	for (const struct closure_pattern *child = pattern + 1; child < pattern + pattern->size;
	     child += child->size)
		if (child->capture == capture)
			return child;
	return NULL;
}
