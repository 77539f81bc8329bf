/* SPDX-License-Identifier: MIT */
/*
 * The heap file, which every member of a run maps at one address:
 *
 *	header | upper layers' header | task slots | members | types | scratch | zones | units
 *
 * The file is sparse. Nothing is touched before heap_back() has reserved it, so a full file system
 * is an error and never SIGBUS. It also ends at the last unit that has been needed, though the mapping
 * goes on: mlockall() would back every page of it.
 */
#ifndef KLO_HEAP_HEAP_H
#define KLO_HEAP_HEAP_H

#include "heap/ops.h"

#define HEAP_MIN_SIZE (1ULL << 20)
#define HEAP_MAX_SIZE (56ULL << 30)
#define HEAP_MESSAGE_SIZE 200

/* Where the file is mapped. */
struct heap_range {
	u64 base;
	u64 size;
};

/**
 * struct heap_config - how to create or open a heap
 * @fd: the file, open read-write until heap_close(); empty for heap_create()
 * @ops: must outlive the heap
 * @header_size: of the upper layers' header, which starts as zeros
 * @reserve_size: sparse bytes after that header, for tables that their owner backs as they grow
 * @task_size: of the outermost task structure
 * @cap: for heap_create(): the most that objects may take; 0 for 3/4 of memory, at most 16 GB
 * @is_anonymous: for heap_create(): no process joins before heap_expect_members()
 * @may_use: for heap_create(), optional: refuses a range that other runs have, which a process may
 *	want to join with this one
 * @may_use_data: for @may_use
 */
struct heap_config {
	int fd;
	const struct heap_ops *ops;
	size_t header_size;
	size_t reserve_size;
	size_t task_size;
	u64 cap;
	bool is_anonymous;
	bool (*may_use)(const struct heap_range *range, void *data);
	void *may_use_data;
};

/**
 * struct heap - one process's use of one heap; it must not move while it is open
 * @backend: opened by heap_start()
 * @range: of the mapping
 * @upper: the upper layers' header, aligned to a cache line
 * @reserve: the bytes that heap_config.reserve_size asked for
 * @message: why heap_create(), heap_open() or heap_start() failed
 */
struct heap {
	struct backend backend;
	struct heap_range range;
	void *upper;
	void *reserve;
	char *tasks;
	size_t task_stride;
	size_t task_size;
	const u32 *slot_limit;

	/* Private to this folder. */
	const struct heap_ops *ops;
	struct heap_header *header;
	struct heap_member *members;
	const struct klo_type **types;
	char *type_space;
	char *scratch;
	struct zone *zones;
	char *units;
	u32 unit_count;
	u64 file_size_limit;
	int fd;
	bool created;
	bool poisons;
	bool helper_stops;
	bool wants_backing;
	u32 helper;		   /* see collect/helper.c */
	u8 proxies[KLO_MAX_TASKS]; /* by slot; see collect/proxy.c */
	char *poisoned_end;
	pthread_mutex_t lock;
	struct root *spare_roots;

	char message[HEAP_MESSAGE_SIZE];
};

/* Checks a file's header without mapping or changing it. @message has HEAP_MESSAGE_SIZE bytes. */
int heap_probe(int fd, struct heap_range *range, char *message);

/*
 * Each maps the file, or leaves the cause in heap->message and nothing to close. -EADDRINUSE: the
 * range is taken. -EPROTO: the file is foreign, truncated or of another version.
 */
int heap_create(struct heap *heap, const struct heap_config *config);
int heap_open(struct heap *heap, const struct heap_config *config);

/* Opens heap->backend and initialises the GC status. Close the backend before the heap. */
int heap_start(struct heap *heap, enum backend_kind kind);

/* Unmaps the file and touches nothing in it, so a forked child may call it. The fd stays open. */
void heap_close(struct heap *heap);

/* Call before a second process can join an anonymous run: ASan's poison is for one process. */
void heap_expect_members(struct heap *heap);

/* The most bytes that objects may take. */
u64 heap_cap(const struct heap *heap);

/* How much of the mapping lies within the file. It only grows, and reading beyond it is SIGBUS. */
u64 heap_extent(const struct heap *heap);

/*
 * Backs the heap up to its cap for good, and maps all of it in this process. It polls. Fails with
 * out_of_memory, and then the heap is as it was.
 */
int heap_prefault(struct klo_task *task);

/* Maps the parts of the run's tables that are in use, and the next few slots, in this process. */
void heap_map_tables(const struct klo_task *task);

/* Reserves memory for a part of the mapping. Returns 0 or a negative errno. */
int heap_back(const struct heap *heap, const void *start, size_t size);

/*
 * Takes any id, and returns NULL if it is no type's. No pause waits for a caller that is no running
 * task, so the type may be freed under it. Its fields can still be read, but not followed.
 */
const struct klo_type *heap_type(const struct heap *heap, u32 id);
/* For such a caller. @text has TYPE_NAME_SIZE bytes. */
void heap_type_name(const struct heap *heap, const struct klo_type *type, char *text);

/* Slots from this one up have never been used, and must not be touched. */
static inline u32 heap_slot_limit(const struct heap *heap)
{
	return load_acquire(heap->slot_limit); /* pairs with heap_reserve_slot() */
}

static inline struct klo_task *heap_task(const struct heap *heap, u32 slot)
{
	return (struct klo_task *)(heap->tasks + slot * heap->task_stride);
}

/*
 * A slot's life, in which each step may be killed and those on a dead task may be repeated:
 *
 *	heap_reserve_slot(), backend_register(), heap_task_init(), the upper layers' set-up,
 *	task_unpark(), ..., and then either heap_task_exit(), backend_unregister()
 *	or, by another task, heap_task_died(), the upper layers' recovery, heap_task_recover().
 */
int heap_reserve_slot(struct heap *heap, u32 slot);

/*
 * Returns the task, parked, with the upper layers' part of its slot as the last user left it.
 * @member, below KLO_MAX_TASKS, is the same for all tasks of a process and for no other process.
 */
struct klo_task *heap_task_init(struct heap *heap, struct klo_task_id id, u32 member);
/* By the running task, last of all layers. */
void heap_task_exit(struct klo_task *task);
/* Pauses stop waiting for it. It may be called at once, also by several tasks. */
void heap_task_died(struct klo_task *dead);
/* Also makes a collection due. Always returns 0. */
int heap_task_recover(struct klo_task *task, struct klo_task *dead);

/*
 * A process has died, or @task is its last: drops its root table and its gc_disable() depth. May be
 * repeated, until the member's number is given to another process.
 */
void heap_member_end(struct klo_task *task, u32 member);

static inline struct backend *task_backend(const struct klo_task *task)
{
	return &task->heap->backend;
}

#endif
