// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#define NODES 20000

struct edge {
	long to, cost;
};

struct list {
	struct edge *items;
	long count, capacity;
};

static void append(struct list *list, struct edge item)
{
	if (list->count == list->capacity) {
		list->capacity = list->capacity ? 2 * list->capacity : 4;
		list->items = reallocarray(list->items, list->capacity, sizeof(item));
	}
	list->items[list->count++] = item;
}

static void push(struct list *heap, struct edge item)
{
	long at = heap->count;

	append(heap, item);
	for (; at > 0 && heap->items[(at - 1) / 2].cost > item.cost; at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = item;
}

static struct edge pop(struct list *heap)
{
	struct edge *items = heap->items, top = items[0], last = items[--heap->count];
	long at = 0;

	while (2 * at + 1 < heap->count) {
		long child = 2 * at + 1;

		if (child + 1 < heap->count && items[child + 1].cost < items[child].cost)
			child++;
		if (items[child].cost >= last.cost)
			break;
		items[at] = items[child];
		at = child;
	}
	items[at] = last;
	return top;
}

static long farthest(const struct list *graph, long source)
{
	static long best[NODES];
	struct list heap = { 0 };
	long longest = 0;

	for (long i = 0; i < NODES; i++)
		best[i] = i == source ? 0 : 1000000000;
	push(&heap, (struct edge){ source, 0 });
	while (heap.count) {
		struct edge here = pop(&heap);

		if (here.cost > best[here.to])
			continue;
		longest = here.cost;
		for (long i = 0; i < graph[here.to].count; i++) {
			struct edge edge = graph[here.to].items[i];

			edge.cost += here.cost;
			if (edge.cost < best[edge.to]) {
				best[edge.to] = edge.cost;
				push(&heap, edge);
			}
		}
	}
	free(heap.items);
	return longest;
}

int main(void)
{
	static struct list graph[NODES];
	long seed = 1, total = 0;

	for (long i = 0; i < 120000; i++) {
		seed = seed * 48271 % 2147483647;
		append(&graph[i % NODES], (struct edge){ seed % NODES, seed / NODES % 100 + 1 });
	}
	for (long source = 0; source < 80; source++)
		total += farthest(graph, source);
	printf("%ld\n", total);
	return 0;
}
