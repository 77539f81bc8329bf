// SPDX-License-Identifier: MIT
/* The statistics of a run: its counters, and putting the parts together. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "heap/gc.h"
#include "run/stats/snapshot.h"

static bool snapshot_holds(const struct snapshot *snapshot, const void *address, u64 size)
{
	const struct heap_range *range = &snapshot->run->heap.range;
	u64 offset = (u64)address - range->base;

	return !(offset % sizeof(u64)) && offset < range->size && size <= range->size - offset;
}

bool snapshot_peek(const struct snapshot *snapshot, const void *address, void *to, size_t size)
{
	off_t offset = (off_t)((u64)address - snapshot->run->heap.range.base);

	return snapshot_holds(snapshot, address, size) &&
	       pread(snapshot->run->fd, to, size, offset) == (ssize_t)size;
}

const struct klo_type *snapshot_type(const struct snapshot *snapshot, const void *object, u8 kind)
{
	const struct klo_type *type = NULL;
	struct object_header header;

	if (snapshot_holds(snapshot, object, 0) &&
	    snapshot_peek(snapshot, object_header(object), &header, sizeof(header)))
		type = heap_type(&snapshot->run->heap, header.type);
	return type && type->kind == kind ? type : NULL;
}

/* With no parameters to read, a call that is allowed fails with EFAULT. */
int io_uring_refusal(void)
{
	return syscall(SYS_io_uring_setup, 1, NULL) < 0 && errno != EFAULT ? -errno : 0;
}

static void snapshot_backend(struct snapshot *snapshot)
{
	const struct backend *backend = &snapshot->run->heap.backend;
	struct klo_stats *stats = &snapshot->stats;

	stats->backend = backend_name(backend->kind);
	stats->backend_reason = backend->reason;
	stats->barrier = backend->kind == BACKEND_KMOD ? "module" : "membarrier";
	if (backend->needs_fence)
		stats->barrier = "fence";
	stats->io_uring = !io_uring_refusal();
}

static void snapshot_heap(struct snapshot *snapshot)
{
	static const char *const states[KLO_GC_TAG_MASK + 1] = {
		[KLO_GC_UNINITIALIZED] = "uninitialized",     [KLO_GC_NOT_IN_GC] = "idle",
		[KLO_GC_IN_CONCURRENT_GC] = "marking",	      [KLO_GC_IN_PAUSE] = "in a pause",
		[KLO_GC_PAUSE_REQUESTED] = "pause requested", [KLO_GC_DISABLED] = "disabled",
	};
	struct klo_stats *stats = &snapshot->stats;
	struct heap_stats heap;

	heap_read_stats(&snapshot->run->heap, &heap);
	stats->heap_cap = heap.cap;
	stats->heap_used = heap.used;
	stats->heap_backed = heap.backed;
	stats->heap_live = heap.live;
	stats->gc_state = states[KLO_GC_TAG(heap.status)] ?: "unknown";
	stats->collections = heap.collections;
	stats->pauses = heap.pauses;
	stats->pauses_given_up = heap.pauses_given_up;
	stats->pause_p50 = heap.pause_p50;
	stats->pause_p99 = heap.pause_p99;
	stats->pause_max = heap.pause_max;
	snapshot_stalls(snapshot, heap.stalls);
	if (heap.late.generation && heap.late.slot < KLO_MAX_TASKS &&
	    snapshot->tasks_by_slot[heap.late.slot] &&
	    !key_is_dead(snapshot->run, key_of(heap.late)))
		snapshot->tasks_by_slot[heap.late.slot]->is_late = true;
}

static void snapshot_counters(struct snapshot *snapshot)
{
	const struct run_shared *shared = snapshot->run->shared;
	struct klo_stats *stats = &snapshot->stats;

	stats->deaths = load_relaxed(&shared->deaths);
	stats->recoveries = load_relaxed(&shared->recoveries);
	stats->jobs_lost = load_relaxed(&shared->jobs_lost);
	stats->jobs_queued = load_relaxed(&shared->board.submitted.length);
	if (load_relaxed(&shared->board.submitted.arrivals))
		stats->jobs_queued += load_relaxed(&shared->board.submitted.arrival_count);
	stats->blocks_undone = load_relaxed(&shared->sync.blocks_undone);
	stats->cells_unlocked = load_relaxed(&shared->sync.cells_unlocked);
	stats->claims_skipped = load_relaxed(&shared->sync.claims_skipped);
	stats->deadlocks = load_relaxed(&shared->sync.deadlocks);
}

static void snapshot_types(struct snapshot *snapshot, const struct type_usage *usage, size_t count)
{
	struct klo_type_stats *types = arena_array(&snapshot->arena, struct klo_type_stats, count);

	for (size_t i = 0; i < count; i++)
		types[i] = (struct klo_type_stats){ snapshot_type_name(snapshot, usage[i].type),
						    usage[i].objects, usage[i].bytes };
	snapshot->stats.types = types;
	snapshot->stats.type_count = count;
}

static int snapshot_fill(struct snapshot *snapshot, const struct type_usage *usage, size_t count)
{
	jmp_buf exhausted;

	snapshot->arena.exhausted = &exhausted;
	if (setjmp(exhausted))
		return -ENOMEM;
	snapshot_backend(snapshot);
	snapshot_tasks(snapshot);
	snapshot_locks(snapshot);
	snapshot_contention(snapshot);
	snapshot_copies(snapshot);
	snapshot_names(snapshot);
	snapshot_channels(snapshot);
	snapshot_heap(snapshot);
	snapshot_counters(snapshot);
	snapshot_types(snapshot, usage, count);
	return 0;
}

int run_stats_take(const struct klo_run *run, struct klo_stats **stats)
{
	struct snapshot *snapshot = calloc(1, sizeof(*snapshot));
	struct type_usage *usage = NULL;
	int count, err;

	if (!snapshot)
		return -ENOMEM;
	snapshot->run = run;
	count = heap_usage_by_type(&run->heap, &usage);
	err = count < 0							 ? count :
	      heap_usage_by_member(&run->heap, snapshot->held_by_member) ?:
			  snapshot_fill(snapshot, usage, count);
	free(usage);
	if (err)
		run_stats_free(&snapshot->stats);
	else
		*stats = &snapshot->stats;
	return err;
}

void run_stats_free(struct klo_stats *stats)
{
	struct snapshot *snapshot = (struct snapshot *)stats;

	if (snapshot)
		arena_free(&snapshot->arena);
	free(snapshot);
}
