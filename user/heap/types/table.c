// SPDX-License-Identifier: MIT
/* From a module's table, or from one type's parts, to groups of drafts that can be interned. */
#include <stdlib.h>

#include "base/arena.h"
#include "heap/collect/collector.h"
#include "heap/kind.h"
#include "heap/task.h"
#include "heap/types/group.h"

#define VARIANT_LIMIT 65536
/* One collection removes a type from the table, and the next frees its id and its memory. */
#define COLLECTIONS_TO_REUSE 2

struct node {
	struct type_draft draft;
	struct type_member *members; /* of all its variants */
	u32 member_count;
	u32 next_member;
	u32 order; /* in which the search reached it; 0 before */
	u32 lowest;
	bool placed;
	struct node *parent;
};

struct table_walk {
	struct klo_task *task;
	struct arena arena;
	struct node *nodes;
	struct node **open; /* reached, and not yet in a group */
	u32 open_count;
	struct type_draft **group;
	u32 reached;
};

static struct node *node_of(const struct klo_type *type)
{
	return container_of(type, struct node, draft.type);
}

static int check_variants(struct klo_task *task, const struct klo_type *type)
{
	if (type->kind == KLO_KIND_VARIANT && type->variant_count > VARIANT_LIMIT)
		return task_fail(task, ERROR_LIMIT, "an enum with payloads has at most %d variants",
				 VARIANT_LIMIT);
	return 0;
}

static void draft_node(struct table_walk *walk, const struct type_table *table, u32 index)
{
	const struct type_spec *spec = &table->types[index];
	struct type_variant *variants =
		arena_array(&walk->arena, struct type_variant, spec->variant_count);
	struct node *node = &walk->nodes[index];
	struct type_member *member;

	node->draft.type = (struct klo_type){
		.form = spec->form,
		.kind = spec->kind,
		.is_async = spec->is_async,
		.name = table->names + spec->name,
		.variants = variants,
		.variant_count = spec->variant_count,
		.extent = spec->extent,
	};
	for (u32 v = 0; v < spec->variant_count; v++)
		node->member_count += table->variants[spec->first_variant + v].member_count;
	member = arena_array(&walk->arena, struct type_member, node->member_count);
	node->members = member;
	for (u32 v = 0; v < spec->variant_count; v++) {
		const struct variant_spec *from = &table->variants[spec->first_variant + v];

		variants[v].name = table->names + from->name;
		variants[v].members = member;
		variants[v].member_count = from->member_count;
		for (u32 m = 0; m < from->member_count; m++, member++) {
			const struct member_spec *stated = &table->members[from->first_member + m];

			member->name = table->names + stated->name;
			member->type = &walk->nodes[stated->type].draft.type;
			member->is_inout = stated->is_inout;
		}
	}
}

static bool members_are_placed(const struct node *node)
{
	for (u32 i = 0; i < node->member_count; i++) {
		if (!node_of(node->members[i].type)->placed)
			return false;
	}
	return true;
}

/* Puts nominal types first, and each other after its members. Returns how many it could place. */
static u32 order_group(struct node **nodes, u32 count, struct type_draft **group)
{
	u32 placed = 0, before;

	do {
		before = placed;
		for (u32 i = count; i--;) {
			struct node *node = nodes[i];

			if (node->placed ||
			    !(type_is_nominal(&node->draft.type) || members_are_placed(node)))
				continue;
			node->placed = true;
			group[placed++] = &node->draft;
		}
	} while (placed > before && placed < count);
	return placed;
}

static int intern_nodes(struct table_walk *walk, struct node **nodes, u32 count)
{
	struct type_draft *first = &nodes[0]->draft;

	if (order_group(nodes, count, walk->group) < count)
		return task_fail(walk->task, ERROR_INVALID,
				 "a type contains itself other than through a struct or an enum");
	if (first->type.form == TYPE_PRIMITIVE) {
		first->interned = type_primitive(walk->task, first->type.kind);
		return first->interned ? 0 :
					 task_fail(walk->task, ERROR_INVALID,
						   "kind %u is not primitive", first->type.kind);
	}
	for (u32 i = 0; i < count; i++) {
		if (check_variants(walk->task, &nodes[i]->draft.type))
			return task_errno(walk->task);
		for (u32 m = 0; m < nodes[i]->member_count; m++) {
			struct type_member *member = &nodes[i]->members[m];

			if (node_of(member->type)->draft.interned)
				member->type = node_of(member->type)->draft.interned;
		}
	}
	return type_intern_group(walk->task, walk->group, count);
}

static struct node *enter(struct table_walk *walk, struct node *node, struct node *parent)
{
	node->order = ++walk->reached;
	node->lowest = node->order;
	node->parent = parent;
	walk->open[walk->open_count++] = node;
	return node;
}

/* Tarjan's search for strongly connected components, which finds them members first. */
static int intern_from(struct table_walk *walk, struct node *node)
{
	for (enter(walk, node, NULL); node;) {
		u32 end = walk->open_count;

		if (node->next_member < node->member_count) {
			struct node *next = node_of(node->members[node->next_member++].type);

			if (!next->order)
				node = enter(walk, next, node);
			else if (!next->placed)
				node->lowest = min(node->lowest, next->order);
			continue;
		}
		if (node->lowest == node->order) {
			while (walk->open[--walk->open_count] != node)
				;
			if (intern_nodes(walk, walk->open + walk->open_count,
					 end - walk->open_count))
				return task_errno(walk->task);
		} else if (node->parent) {
			node->parent->lowest = min(node->parent->lowest, node->lowest);
		}
		node = node->parent;
	}
	return 0;
}

static int intern_table(struct table_walk *walk, const struct type_table *table,
			const struct klo_type **types)
{
	if (setjmp(*walk->arena.exhausted))
		return task_fail_private_memory(walk->task);
	walk->nodes = arena_array(&walk->arena, struct node, table->count);
	walk->open = arena_array(&walk->arena, struct node *, table->count);
	walk->group = arena_array(&walk->arena, struct type_draft *, table->count);
	for (u32 i = 0; i < table->count; i++)
		draft_node(walk, table, i);
	for (u32 i = 0; i < table->count; i++) {
		if (!walk->nodes[i].order && intern_from(walk, &walk->nodes[i]))
			return task_errno(walk->task);
		types[i] = walk->nodes[i].draft.interned;
	}
	return 0;
}

static int intern_in_arena(struct klo_task *task, const struct type_table *table,
			   const struct klo_type **types)
{
	struct table_walk walk = { .task = task };
	jmp_buf exhausted;
	int err;

	walk.arena.exhausted = &exhausted;
	err = intern_table(&walk, table, types);
	arena_free(&walk.arena);
	return err;
}

int type_intern_table(struct klo_task *task, const struct type_table *table,
		      const struct klo_type **types)
{
	int err = intern_in_arena(task, table, types);

	for (u32 i = 0; !err && i < table->count; i++)
		type_pin(types[i]);
	return err;
}

int type_intern_unpinned(struct klo_task *task, const struct type_table *table,
			 const struct klo_type **types)
{
	int err;

	gc_before_growth(task);
	err = intern_in_arena(task, table, types);
	for (int i = 0; err == error_errno(ERROR_LIMIT) && i < COLLECTIONS_TO_REUSE; i++) {
		if (gc_collect_quietly(task, false))
			break;
		task_error_clear(task);
		err = intern_in_arena(task, table, types);
	}
	return err;
}

const struct klo_type *type_intern(struct klo_task *task, const struct klo_type *draft)
{
	struct type_draft own = { .type = {
					  .form = draft->form,
					  .kind = draft->kind,
					  .is_async = draft->is_async,
					  .name = draft->name,
					  .variants = draft->variants,
					  .variant_count = draft->variant_count,
					  .extent = draft->extent,
				  } };
	struct type_draft *group = &own;

	if (draft->form == TYPE_PRIMITIVE)
		return type_primitive(task, draft->kind);
	for (u32 v = 0; v < draft->variant_count; v++) {
		for (u32 m = 0; m < draft->variants[v].member_count; m++) {
			if (draft->variants[v].members[m].type)
				continue;
			if (!task->error.code)
				task_fail(task, ERROR_INVALID, "a member has no type");
			return NULL;
		}
	}
	if (check_variants(task, draft) || type_intern_group(task, &group, 1))
		return NULL;
	type_pin(own.interned);
	return own.interned;
}

static const struct klo_type *compose(struct klo_task *task, u8 form, u8 kind,
				      const struct klo_type *first, const struct klo_type *second)
{
	const struct type_member members[] = { { .type = first }, { .type = second } };
	const struct type_variant variant = { .members = members,
					      .member_count = container_members(form) };
	const struct klo_type draft = {
		.form = form, .kind = kind, .variants = &variant, .variant_count = 1
	};

	return type_intern(task, &draft);
}

const struct klo_type *type_nullable(struct klo_task *task, const struct klo_type *within)
{
	return compose(task, TYPE_NULLABLE, within ? kind_nullable(within->kind) : 0, within, NULL);
}

const struct klo_type *type_array(struct klo_task *task, const struct klo_type *element)
{
	return compose(task, TYPE_ARRAY, KLO_KIND_ARRAY, element, NULL);
}

const struct klo_type *type_cell(struct klo_task *task, const struct klo_type *content)
{
	return compose(task, TYPE_CELL, KLO_KIND_CELL, content, NULL);
}

const struct klo_type *type_channel(struct klo_task *task, const struct klo_type *message)
{
	return compose(task, TYPE_CHANNEL, KLO_KIND_CHANNEL, message, NULL);
}

const struct klo_type *type_broadcast(struct klo_task *task, const struct klo_type *message)
{
	return compose(task, TYPE_CHANNEL, KLO_KIND_BROADCAST, message, NULL);
}

const struct klo_type *type_subscription(struct klo_task *task, const struct klo_type *message)
{
	return compose(task, TYPE_CHANNEL, KLO_KIND_SUBSCRIPTION, message, NULL);
}

const struct klo_type *type_task(struct klo_task *task, const struct klo_type *result)
{
	return compose(task, TYPE_TASK, KLO_KIND_TASK, result, NULL);
}

const struct klo_type *type_map(struct klo_task *task, const struct klo_type *key,
				const struct klo_type *value)
{
	return compose(task, TYPE_MAP, KLO_KIND_MAP, key, value);
}
