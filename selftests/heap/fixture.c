// SPDX-License-Identifier: MIT
#include "fixture.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct test_heap test;

static void trace_run(struct visitor *visitor)
{
	for (size_t i = 0; i < ARRAY_SIZE(test.header->roots); i++)
		visit_object(visitor, load_relaxed(&test.header->roots[i]));
}

/* Only the first task recovers, so there is one recoverer at a time. */
void test_recover(struct klo_task *task)
{
	for (u32 slot = 1; !task->id.slot && slot < heap_slot_limit(task->heap); slot++) {
		struct klo_task *other = heap_task(task->heap, slot);

		if (load_acquire(&other->state) == TASK_FREE ||
		    !backend_task_dead(task_backend(task), other->id) ||
		    load_acquire(&other->state) == TASK_FREE)
			continue;
		heap_task_died(other);
		if (other->member != task->member)
			heap_member_end(task, other->member);
		heap_task_recover(task, other);
	}
}

struct heap_config test_config(int fd)
{
	static const struct heap_ops ops = { .trace_run = trace_run, .recover = test_recover };

	return (struct heap_config){
		.fd = fd,
		.ops = &ops,
		.header_size = sizeof(struct test_header),
		.task_size = sizeof(struct klo_task),
	};
}

struct klo_task *test_attach(void)
{
	struct heap *heap = &test.heap;

	for (u32 slot = 0; slot < KLO_MAX_TASKS && !heap_reserve_slot(heap, slot); slot++) {
		struct klo_task_id id;
		struct klo_task *task;

		if (load_acquire(&heap_task(heap, slot)->state) != TASK_FREE ||
		    backend_register(&heap->backend, slot, &id))
			continue;
		if (load_acquire(&heap_task(heap, slot)->state) != TASK_FREE) {
			backend_unregister(&heap->backend, id);
			continue;
		}
		if (test.member == UINT32_MAX)
			test.member = slot;
		task = heap_task_init(heap, id, test.member);
		task_unpark(task);
		return task;
	}
	errx(1, "no slot is free");
}

void test_detach(struct klo_task *task)
{
	struct klo_task_id id = task->id;

	heap_task_exit(task);
	backend_unregister(&test.heap.backend, id);
}

static struct klo_task *start(int err)
{
	if (err || heap_start(&test.heap, BACKEND_AUTO))
		errx(1, "%s", test.heap.message);
	test.header = test.heap.upper;
	test.member = UINT32_MAX;
	return test_attach();
}

struct klo_task *test_open(u64 cap)
{
	struct heap_config config = test_config(memfd_create("heap", 0));
	struct klo_task *task;

	config.cap = cap;
	test.fd = config.fd;
	task = start(heap_create(&test.heap, &config));
	test.integer = type_primitive(task, KLO_KIND_INT64);
	test.nodes = test_intern_nodes(task, "Node", false);
	test.node = type_member(test.nodes, 0);
	return task;
}

struct klo_task *test_rejoin(void)
{
	struct heap_config config = test_config(test.fd);

	backend_after_fork(&test.heap.backend);
	heap_close(&test.heap);
	return start(heap_open(&test.heap, &config));
}

const char *test_faults(struct klo_task *task)
{
	return heap_check_leaks(task) ? task->error.message : NULL;
}

void test_close(struct klo_task *task)
{
	test_detach(task);
	backend_close(&test.heap.backend);
	heap_close(&test.heap);
	close(test.fd);
}

static const struct klo_type *intern_nodes(struct klo_task *task, const char *name, bool reversed,
					   __typeof__(type_intern_table) *intern)
{
	enum {
		LEFT = 1,
		RIGHT = 6,
		VALUE = 12,
		NAME = 18
	};
	const u32 node = reversed ? 3 : 0, maybe = reversed ? 2 : 1;
	const u32 integer = reversed ? 1 : 2, array = reversed ? 0 : 3;
	const struct member_spec members[] = {
		{ LEFT, maybe, 0 }, { RIGHT, maybe, 0 }, { VALUE, integer, 0 }, { 0, node, 0 }
	};
	const struct variant_spec variants[] = { { 0, 0, 3 }, { 0, 3, 1 } };
	char names[64] = "\0left\0right\0value";
	struct type_spec specs[4];
	const struct type_table table = { specs, variants, members, names, 4 };
	const struct klo_type *types[4];

	memcpy(names + NAME, name, strlen(name) + 1);
	specs[node] = (struct type_spec){ TYPE_STRUCT, KLO_KIND_STRUCT, 0, NAME, 0, 1 };
	specs[maybe] = (struct type_spec){ TYPE_NULLABLE, KLO_KIND_NULLABLE, 0, 0, 1, 1 };
	specs[integer] = (struct type_spec){ TYPE_PRIMITIVE, KLO_KIND_INT64, 0, 0, 0, 0 };
	specs[array] = (struct type_spec){ TYPE_ARRAY, KLO_KIND_ARRAY, 0, 0, 1, 1 };
	if (intern(task, &table, types))
		errx(1, "%s", task->error.message);
	return types[array];
}

const struct klo_type *test_intern_nodes(struct klo_task *task, const char *name, bool reversed)
{
	return intern_nodes(task, name, reversed, type_intern_table);
}

const struct klo_type *test_unpinned_nodes(struct klo_task *task, const char *name)
{
	return intern_nodes(task, name, false, type_intern_unpinned);
}

u32 test_type_bits(void)
{
	const struct heap_header *header = test.heap.header;
	u32 count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(header->type_ids); i++)
		count += __builtin_popcountll(header->type_ids[i]);
	for (size_t i = 0; i < ARRAY_SIZE(header->type_granules); i++)
		count += __builtin_popcountll(header->type_granules[i]);
	return count;
}

const struct klo_type *test_record(struct klo_task *task, u8 form, const char *name, u32 count,
				   const struct type_member *members)
{
	const struct type_variant variant = { .members = members, .member_count = count };
	const struct klo_type draft = {
		.form = form,
		.kind = form == TYPE_STRUCT ? KLO_KIND_STRUCT : KLO_KIND_CLOSURE,
		.name = name,
		.variants = &variant,
		.variant_count = 1,
	};

	return type_intern(task, &draft);
}

void test_allow_cycles(struct klo_task *task)
{
	test.function = test_record(task, TYPE_FUNCTION, NULL, 1,
				    &(struct type_member){ .type = test.integer });
	test.cell = type_cell(task, test.function);
	test.captures = test_record(task, TYPE_CAPTURES, NULL, 1,
				    &(struct type_member){ .name = "self", .type = test.cell });
}

struct node *node_new(struct klo_task *task, struct node *left, struct node *right, u64 value)
{
	ROOT_GUARD(task, left);
	ROOT_GUARD(task, right);
	struct node *node = object_new(task, test.node, 0, sizeof(*node));

	if (node) {
		*node = (struct node){ left, right, value };
	} else {
		object_release(task, left);
		object_release(task, right);
	}
	return node;
}

struct node *tree_new(struct klo_task *task, u32 depth)
{
	struct node *left = depth ? tree_new(task, depth - 1) : NULL;
	ROOT_GUARD(task, left);
	struct node *right = depth ? tree_new(task, depth - 1) : NULL;

	return node_new(task, left, right, depth);
}

u64 tree_size(const struct node *tree, u32 depth)
{
	u64 left, right;

	if (!tree || object_header(tree)->type != test.node->id || tree->value != depth)
		return 0;
	if (!depth)
		return 1;
	left = tree_size(tree->left, depth - 1);
	right = tree_size(tree->right, depth - 1);
	return left && right ? left + right + 1 : 0;
}

struct node *list_new(struct klo_task *task, u64 length)
{
	struct node *list = node_new(task, NULL, NULL, 0);

	for (u64 i = 1; list && i < length; i++)
		list = node_new(task, NULL, list, i);
	return list;
}

struct array *nodes_new(struct klo_task *task, u64 length)
{
	struct array *array = object_new(task, test.nodes, 0, sizeof(*array) + 8 * length);

	if (array) {
		*array = (struct array){ length, length };
		memset(array->elements, 0, 8 * length);
	}
	return array;
}

struct closure *cycle_new(struct klo_task *task)
{
	struct klo_cell *cell = object_new(task, test.cell, 0, sizeof(*cell));
	ROOT_GUARD(task, cell);
	struct closure *closure;

	if (!cell)
		return NULL;
	*cell = (struct klo_cell){ .kind = KLO_KIND_CLOSURE };
	closure = object_new(task, test.captures, 0, sizeof(*closure) + 8);
	if (!closure) {
		object_release(task, cell);
		return NULL;
	}
	*closure = (struct closure){ 0 };
	closure->captures[0] = (u64)cell;
	object_retain(closure);
	cell->value = (u64)closure;
	return closure;
}

struct heap_stats test_stats(void)
{
	struct heap_stats stats;

	heap_read_stats(&test.heap, &stats);
	return stats;
}

u64 test_objects(const struct klo_type *type)
{
	struct type_usage *usage;
	int count = heap_usage_by_type(&test.heap, &usage);
	u64 objects = 0;

	for (int i = 0; i < count; i++)
		objects += usage[i].type == type ? usage[i].objects : 0;
	free(usage);
	return objects;
}
