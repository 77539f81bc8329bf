// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "heap/collect/collector.h"
#include "heap/alloc/poison.h"
#include "heap/collect/trace.h"

/* Pauses are counted in eight buckets for each doubling. */
#define STEP_BITS 3
#define STEPS (1U << STEP_BITS)

static u32 bucket_for(u64 ns)
{
	u32 shift = 63 - (u32)__builtin_clzll(ns | STEPS) - STEP_BITS;

	return min(shift * STEPS + (u32)(ns >> shift), PAUSE_BUCKETS - 1U);
}

static u64 bucket_end(u32 bucket)
{
	return bucket < STEPS ? bucket : (u64)(STEPS + bucket % STEPS + 1) << (bucket / STEPS - 1);
}

void stats_add_pause(struct heap *heap, u64 ns)
{
	struct gc_state *gc = &heap->header->gc;

	fetch_add(&gc->pause_counts[bucket_for(ns)], 1, RELAXED);
	if (ns > load_relaxed(&gc->pause_max))
		store_relaxed(&gc->pause_max, ns);
}

static u64 pause_percentile(const struct gc_state *gc, u64 pauses, u32 percent)
{
	u64 rank = DIV_ROUND_UP(pauses * percent, 100);
	u32 bucket = 0;

	for (u64 seen = 0; bucket < PAUSE_BUCKETS - 1; bucket++) {
		seen += load_relaxed(&gc->pause_counts[bucket]);
		if (seen >= rank)
			break;
	}
	return min(bucket_end(bucket), load_relaxed(&gc->pause_max));
}

void heap_read_stats(const struct heap *heap, struct heap_stats *stats)
{
	const struct heap_header *header = heap->header;
	const struct gc_state *gc = &header->gc;
	u32 ids = load_acquire(&header->type_count); /* pairs with raise_to() */

	*stats = (struct heap_stats){
		.cap = header->identity.cap,
		.used = (u64)max(spans_charged(heap), 0) << UNIT_SHIFT,
		.backed = (u64)max(spans_charged(heap) + spans_idle(heap), 0) << UNIT_SHIFT,
		.live = load_relaxed(&gc->live),
		.status = backend_gc_status(&heap->backend),
		.collections = load_relaxed(&gc->collections),
		.pauses_given_up = load_relaxed(&gc->pauses_given_up),
		.pause_max = load_relaxed(&gc->pause_max),
		.late = task_id_unpack(load_relaxed(&gc->late)),
	};
	memcpy(stats->stalls, header->stalls, sizeof(stats->stalls));
	for (u32 id = 0; id < ids; id++)
		stats->types += load_relaxed(&heap->types[id]) != NULL;
	for (u32 bucket = 0; bucket < PAUSE_BUCKETS; bucket++)
		stats->pauses += load_relaxed(&gc->pause_counts[bucket]);
	stats->pause_p50 = pause_percentile(gc, stats->pauses, 50);
	stats->pause_p99 = pause_percentile(gc, stats->pauses, 99);
}

struct census {
	const struct heap *heap;
	bool (*counts)(void *arg, void *object);
	void *arg;
	struct type_usage *usage;
	u32 ids;
};

/* A block in a bin has a link for a header, which is no object's type. */
static void count_block(void *arg, void *object, size_t size)
{
	struct census *census = arg;
	struct object_header header;
	const struct klo_type *type;

	if (is_poisoned(object_header(object)) ||
	    (census->counts && !census->counts(census->arg, object)))
		return;
	header = header_unpack(header_word(object));
	type = header_type(census->heap, header);
	if (!type || header.type >= census->ids)
		return;
	census->usage[header.type].type = type;
	census->usage[header.type].objects++;
	census->usage[header.type].bytes += size;
}

static int larger_first(const void *a, const void *b)
{
	const struct type_usage *first = a, *second = b;

	return (first->bytes < second->bytes) - (first->bytes > second->bytes);
}

int usage_count(const struct heap *heap, bool (*counts)(void *arg, void *object), void *arg,
		struct type_usage **usage)
{
	/* The load pairs with raise_to(). */
	struct census census = { heap, counts, arg, NULL, load_acquire(&heap->header->type_count) };
	int used = 0;

	census.usage = calloc(census.ids, sizeof(*census.usage));
	if (!census.usage)
		return -ENOMEM;
	blocks_for_each(heap, count_block, &census);
	for (u32 id = 0; id < census.ids; id++) {
		if (census.usage[id].objects)
			census.usage[used++] = census.usage[id];
	}
	qsort(census.usage, (size_t)used, sizeof(*census.usage), larger_first);
	*usage = census.usage;
	return used;
}

struct tour {
	const struct heap *heap;
	object_visit_fn *visit;
	void *arg;
};

static void show_block(void *arg, void *object, size_t size)
{
	const struct tour *tour = arg;
	const struct klo_type *type =
		is_poisoned(object_header(object)) ?
			NULL :
			header_type(tour->heap, header_unpack(header_word(object)));

	(void)size;
	if (type)
		tour->visit(tour->arg, object, type);
}

void heap_each_object(const struct heap *heap, object_visit_fn *visit, void *arg)
{
	blocks_for_each(heap, show_block, &(struct tour){ heap, visit, arg });
}

int heap_usage_by_type(const struct heap *heap, struct type_usage **usage)
{
	return usage_count(heap, NULL, NULL, usage);
}
