/* SPDX-License-Identifier: MIT */
/*
 * What the heap keeps in its file. Private to user/heap.
 *
 * Memory comes in units. A unit is free, or a page of equal blocks, or part of a span that holds
 * one large object. Every change to this state is one atomic step, ordered so that a death between
 * two steps can only leak, and nobody ever waits for a step of another's.
 */
#ifndef KLO_HEAP_LAYOUT_H
#define KLO_HEAP_LAYOUT_H

#include "base/hash.h"
#include "heap/heap.h"

#define HEAP_MAGIC "KLOSURE"
#define HEAP_LAYOUT_VERSION 4

/* A multiple of every page size. */
#define UNIT_SHIFT 16
#define UNIT_SIZE (1UL << UNIT_SHIFT)
#define HUGE_PAGE_SIZE (2UL << 20)
#define NO_UNIT UINT32_MAX

#define MIN_BLOCK_SHIFT 4
#define PAGE_BLOCKS_SHIFT (UNIT_SHIFT - MIN_BLOCK_SHIFT)
#define PAGE_WORDS (BIT(PAGE_BLOCKS_SHIFT) / 64)

#define ZONE_UNITS 512
#define ZONE_WORDS (ZONE_UNITS / 64)

#define TYPE_SPACE_SIZE (32UL << 20)
#define TYPE_GRANULE 128
#define TYPE_GRANULES (TYPE_SPACE_SIZE / TYPE_GRANULE)
#define TYPE_BUCKETS 1024
#define SCRATCH_CHUNKS_MAX 2048
#define PAUSE_BUCKETS 256

/* After the size classes, which start at 1. */
#define CLASS_NONE 0
#define CLASS_LARGE 254
#define CLASS_RETIRED 255 /* a large object that was freed while the marker could still read it */

union page_state {
	struct {
		u16 class;
		u16 claimer; /* slot plus one; only it may clear free bits, sweep or release */
		u32 epoch;   /* in which the page was made or last swept */
	};
	u64 word;
};

/* Describes a page, or the first unit of a span. */
struct page {
	u64 state;
	u32 units;
	u32 user;  /* a hint: the slot that last took blocks from it */
	u32 holes; /* a bit for each system page that is not backed; 0 unless it is a page */
	/* Whoever has a block may set its bit. */
	u64 free[PAGE_WORDS] __attribute__((__aligned__(64)));
	/* The write barrier's buffer: blocks that the marker has still to see. */
	u64 recorded[PAGE_WORDS];
};

/* Each row has a bit for each unit. Row c, for a size class, hints at pages with free blocks. */
enum zone_row {
	ROW_USED = 0,
	ROW_BACKED = SIZE_CLASSES, /* changed only by whoever has the unit */
	ROW_RECORDED,
	ZONE_ROWS,
};

struct zone {
	u64 rows[ZONE_ROWS][ZONE_WORDS];
	u64 barren[ZONE_ROWS]; /* of every 64th zone: a bit for it and each of the next 63 */
	struct page pages[ZONE_UNITS];
};

struct heap_member {
	struct root_table *roots;
	u64 disable_depth;
};

enum gc_stage {
	STAGE_IDLE,
	STAGE_STOPPING, /* the first pause, or one for an inspection */
	STAGE_MARKING,
	STAGE_SWEEPING,
};

/*
 * The collector advances this by compare-and-swap. Anyone may set it back to STAGE_IDLE, and must
 * before ending the collector's pause. So a step that succeeds proves that the pause held.
 */
union gc_phase {
	struct {
		u64 stage : 2;
		u64 epoch : 31;	    /* of the last marking that began */
		u64 committed : 31; /* of the last marking that ended, and was not voided */
	};
	u64 word;
};

/* The part that never changes, and is checked before the file is mapped. */
struct heap_identity {
	char magic[8];
	u32 abi_version;
	u32 layout_version;
	struct heap_range range;
	u64 cap;
	u64 header_size;
	u64 reserve_size;
	u64 task_size;
	u64 page_size;
	struct hash_seed seed;
	u64 checksum;
};

struct span_state {
	/* These three may drift when a task dies, until span_repair(). */
	s32 used;
	s32 backed;
	s64 hole_bytes; /* within units that count as used and backed */
	bool is_prefaulted;
	bool has_had_holes;
	bool wants_hollowing;
	bool suspect;
	bool reserve_open;
	bool wants_gathering;
	s32 idle_allowance;
	s32 trimmed;
	u64 trimmed_at;
	u64 allowance_until;
};

/* Hints, since the last search of a full heap. */
struct full_state {
	u32 refusals;	/* searches in a row that found nothing, up to 2 */
	u64 given;	/* bytes freed since */
	u64 given_seen; /* when the helper was last called */
	u64 rest_until;
};

struct gc_state {
	u64 phase;
	bool has_cyclic_types;
	bool has_leaked; /* counts may be too high, as after a death */
	bool death_pending;
	bool unswept;
	s32 trigger; /* in units, as is the next */
	s32 throttle;
	u64 uncounted_bytes;
	u64 new_type_bytes; /* since the last collection; an id counts as its share of the space */

	u64 collector __cacheline_aligned; /* a struct klo_task_id, or 0 */
	u64 heartbeat;
	u64 attempts;
	u64 not_before;
	u64 rest_until;
	u64 late;     /* a struct klo_task_id, or 0 */
	u32 failures; /* recent attempts that were given up */
	u32 misses; /* those of them in which a task answered the roll call, and then did not stop */
	bool was_quick; /* the last marking */

	u32 finished; /* the epoch of the last whole collection */
	u64 live;
	u64 collections;
	u64 pauses_given_up;
	u64 pause_max;
	u32 pause_counts[PAUSE_BUCKETS];
};

struct heap_header {
	struct heap_identity identity;
	struct backend_shared backend;
	u32 slot_limit;
	u32 member_limit;
	u32 frontier; /* units from this one up have never been used, nor their descriptors backed */
	u32 cap_units;
	u32 scratch_chunks;
	u32 type_count; /* ids from this one up have never been used, nor their entries backed */
	u32 type_space_used; /* likewise */
	u32 type_sweeps;
	struct span_state spans __cacheline_aligned;
	struct full_state full __cacheline_aligned;
	struct gc_state gc __cacheline_aligned;
	struct stall_totals stalls[STALL_CAUSES] __cacheline_aligned;
	u32 type_buckets[TYPE_BUCKETS];
	u64 type_ids[TYPE_ID_LIMIT / 64];
	u64 type_granules[TYPE_GRANULES / 64];
	u16 scratch_owners[SCRATCH_CHUNKS_MAX]; /* slot plus one */
};

static inline u64 identity_checksum(const struct heap_identity *identity)
{
	return hash_name((const char *)identity, offsetof(struct heap_identity, checksum)) +
	       sizeof(struct heap_header);
}

/* Pairs with raise_to(). */
static inline u32 heap_frontier(const struct heap *heap)
{
	return load_acquire(&heap->header->frontier);
}

/* Both loads pair with the interning of the type. */
static inline const struct klo_type *type_by_id(const struct heap *heap, u32 id)
{
	return id < load_acquire(&heap->header->type_count) ? load_acquire(&heap->types[id]) : NULL;
}

/* Pairs with each acquiring load of the limit, after which all below it can be read. */
static inline void raise_to(u32 *limit, u32 value)
{
	u32 seen = load_relaxed(limit);

	while (seen < value && !try_cmpxchg(limit, &seen, value, SEQ_CST))
		;
}

static inline struct page *unit_page(const struct heap *heap, u32 unit)
{
	return &heap->zones[unit / ZONE_UNITS].pages[unit % ZONE_UNITS];
}

static inline char *unit_start(const struct heap *heap, u32 unit)
{
	return heap->units + ((size_t)unit << UNIT_SHIFT);
}

static inline u32 object_unit(const struct heap *heap, const void *object)
{
	return (u32)(((u64)object - (u64)heap->units) >> UNIT_SHIFT);
}

/* Pairs with the release that made the page, or ended a claim on it. */
static inline union page_state page_state(const struct page *page)
{
	return (union page_state){ .word = load_acquire(&page->state) };
}

/* Pairs with pause_advance() and void_phase(). */
static inline union gc_phase gc_phase(const struct heap *heap)
{
	return (union gc_phase){ .word = __atomic_load_n(&heap->header->gc.phase, SEQ_CST) };
}

/* Chooses an address for a new heap and maps the file there. Returns MAP_FAILED with errno set. */
void *address_map_new(const struct heap_config *config, size_t size);
void *address_map_at(int fd, u64 base, size_t size);

int types_create(struct heap *heap);

#endif
