/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Klosure's binary interface: what processes of one run, generated machine code and the kernel
 * module must agree on. docs/abi.md gives the meaning and the errors of each command.
 */
#ifndef _UAPI_LINUX_KLOSURE_H
#define _UAPI_LINUX_KLOSURE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KLO_ABI_VERSION 1

/*
 * Kinds. A slot is a raw 8 bytes, and the kind that says what it holds travels beside it. A slot
 * of a nullable number, or of KLO_KIND_NULLABLE, is 0 or a counted pointer to a box.
 */
#define KLO_KIND_FLOAT64 0
#define KLO_KIND_NULLABLE_FLOAT64 1
#define KLO_KIND_INT8 2
#define KLO_KIND_NULLABLE_INT8 3
#define KLO_KIND_UINT8 4
#define KLO_KIND_NULLABLE_UINT8 5
#define KLO_KIND_INT16 6
#define KLO_KIND_NULLABLE_INT16 7
#define KLO_KIND_UINT16 8
#define KLO_KIND_NULLABLE_UINT16 9
#define KLO_KIND_INT32 10
#define KLO_KIND_NULLABLE_INT32 11
#define KLO_KIND_UINT32 12
#define KLO_KIND_NULLABLE_UINT32 13
#define KLO_KIND_INT64 14
#define KLO_KIND_NULLABLE_INT64 15
#define KLO_KIND_UINT64 16
#define KLO_KIND_NULLABLE_UINT64 17
#define KLO_KIND_INTSIZE 18
#define KLO_KIND_NULLABLE_INTSIZE 19
#define KLO_KIND_UINTSIZE 20
#define KLO_KIND_NULLABLE_UINTSIZE 21
#define KLO_KIND_BOOL 22
#define KLO_KIND_STRING 23
#define KLO_KIND_FLOAT32 24
#define KLO_KIND_CHAR 25
#define KLO_KIND_STRING_V2 26 /* reserved */
#define KLO_KIND_DECIMAL 27
#define KLO_KIND_NULL 28      /* also the unit value */
#define KLO_KIND_NULLABLE 29  /* any other nullable: 0 or a counted pointer */
#define KLO_KIND_ENUM 30      /* the variant number of an enum with no payloads */
#define KLO_KIND_PTR_BASE 128 /* plus a heap ordinal: a counted pointer */
#define KLO_KIND_SENTINEL 255 /* an unused slot; reading one is an error */

#define KLO_HEAP_STRING 0
#define KLO_HEAP_STRUCT 1
#define KLO_HEAP_CLOSURE 2
#define KLO_HEAP_VARIANT 3 /* a value of an enum with payloads */
#define KLO_HEAP_BOX 4
#define KLO_HEAP_MODULE 5
#define KLO_HEAP_TASK 6
#define KLO_HEAP_ARRAY 8
#define KLO_HEAP_HANDLE 13
#define KLO_HEAP_MAP 17
#define KLO_HEAP_SORTED_MAP 18
#define KLO_HEAP_DEQUE 19
#define KLO_HEAP_CELL 20
#define KLO_HEAP_CACHE 21
#define KLO_HEAP_CHANNEL 24
#define KLO_HEAP_BROADCAST 25
#define KLO_HEAP_SUBSCRIPTION 26
#define KLO_HEAP_INTERNAL 31

#define KLO_KIND_STRUCT (KLO_KIND_PTR_BASE + KLO_HEAP_STRUCT)
#define KLO_KIND_CLOSURE (KLO_KIND_PTR_BASE + KLO_HEAP_CLOSURE)
#define KLO_KIND_VARIANT (KLO_KIND_PTR_BASE + KLO_HEAP_VARIANT)
#define KLO_KIND_BOX (KLO_KIND_PTR_BASE + KLO_HEAP_BOX)
#define KLO_KIND_MODULE (KLO_KIND_PTR_BASE + KLO_HEAP_MODULE)
#define KLO_KIND_TASK (KLO_KIND_PTR_BASE + KLO_HEAP_TASK)
#define KLO_KIND_ARRAY (KLO_KIND_PTR_BASE + KLO_HEAP_ARRAY)
#define KLO_KIND_HANDLE (KLO_KIND_PTR_BASE + KLO_HEAP_HANDLE)
#define KLO_KIND_MAP (KLO_KIND_PTR_BASE + KLO_HEAP_MAP)
#define KLO_KIND_SORTED_MAP (KLO_KIND_PTR_BASE + KLO_HEAP_SORTED_MAP)
#define KLO_KIND_DEQUE (KLO_KIND_PTR_BASE + KLO_HEAP_DEQUE)
#define KLO_KIND_CELL (KLO_KIND_PTR_BASE + KLO_HEAP_CELL)
#define KLO_KIND_CACHE (KLO_KIND_PTR_BASE + KLO_HEAP_CACHE)
#define KLO_KIND_CHANNEL (KLO_KIND_PTR_BASE + KLO_HEAP_CHANNEL)
#define KLO_KIND_BROADCAST (KLO_KIND_PTR_BASE + KLO_HEAP_BROADCAST)
#define KLO_KIND_SUBSCRIPTION (KLO_KIND_PTR_BASE + KLO_HEAP_SUBSCRIPTION)
#define KLO_KIND_INTERNAL (KLO_KIND_PTR_BASE + KLO_HEAP_INTERNAL)

#define KLO_CONTEXT_SLOTS 512

/**
 * struct klo_context - the stack on which calls cross between C, interpreter and machine code
 * @stack: raw values
 * @stack_kinds: the kind of each, written with it; KLO_KIND_SENTINEL where unused
 * @sp: the number of slots in use
 */
struct klo_context {
	__u64 stack[KLO_CONTEXT_SLOTS];
	__u8 stack_kinds[KLO_CONTEXT_SLOTS];
	__u64 sp;
};

#define KLO_CELL_UNLOCKED 0
#define KLO_CELL_LOCKED 1

#define KLO_CELL_STATE_OFFSET 0
#define KLO_CELL_VALUE_OFFSET 8
#define KLO_CELL_KIND_OFFSET 16
#define KLO_CELL_FLAGS_OFFSET 17
#define KLO_CELL_HOLDER_OFFSET 18
#define KLO_CELL_WAITERS_OFFSET 20

/**
 * struct klo_cell - a lock byte and the value that it guards
 * @state: KLO_CELL_UNLOCKED or KLO_CELL_LOCKED, never anything else. Locking is a
 *         compare-and-swap with acquire order, unlocking has release order.
 * @zero: never written after construction
 * @value: raw bits; narrow scalars start at the same offset
 * @kind: the kind of @value, fixed at construction
 * @flags: the runtime's
 * @holder: the runtime's
 * @waiters: the waiter word, which the runtime reads after each unlock
 * @version: the runtime's; it advances before anything changes in or below a counted @value
 * @settled: the runtime's
 *
 * A cell that holds a scalar is aligned to 16 bytes, so that one load can give @state and @value.
 */
struct klo_cell {
	__u8 state;
	__u8 zero[7];
	__u64 value;
	__u8 kind;
	__u8 flags;
	__u16 holder;
	__u32 waiters;
	__u64 version;
	__u64 settled;
};

/*
 * The GC status: one word, with a tag in its low bits and a payload above. The payload of
 * KLO_GC_DISABLED is the nesting depth. That of the pause and concurrent states is the collector's
 * identity and epoch, as the transition gave them.
 */
#define KLO_GC_TAG_BITS 3
#define KLO_GC_TAG_MASK ((1ULL << KLO_GC_TAG_BITS) - 1)
#define KLO_GC_PAYLOAD_MAX (~0ULL >> KLO_GC_TAG_BITS)

#define KLO_GC_UNINITIALIZED 0
#define KLO_GC_NOT_IN_GC 1
#define KLO_GC_IN_CONCURRENT_GC 2
#define KLO_GC_IN_PAUSE 3
#define KLO_GC_PAUSE_REQUESTED 4
#define KLO_GC_DISABLED 5

#define KLO_GC_TAG(status) (KLO_GC_TAG_MASK & (status))
#define KLO_GC_PAYLOAD(status) ((status) >> KLO_GC_TAG_BITS)
#define KLO_GC_STATUS(tag, payload) ((payload) * (KLO_GC_TAG_MASK + 1) | (tag))

/* In place of an expected status: whichever the table allows. No status has this tag. */
#define KLO_GC_ANY (~0ULL)

enum klo_gc_op {
	KLO_GC_SET_INITIALIZED,
	KLO_GC_SET_UNINITIALIZED,
	KLO_GC_TRY_REQUEST_PAUSE,
	KLO_GC_SET_IN_PAUSE,
	KLO_GC_SET_IN_CONCURRENT_GC,
	KLO_GC_SET_NOT_IN_GC,
	KLO_GC_DISABLE,
	KLO_GC_ENABLE,
	KLO_GC_OP_COUNT
};

/**
 * klo_gc_next() - the transition table
 * @from: the current status
 * @op: the operation
 * @payload: for the new status, if that is a pause or concurrent one; else unused
 *
 * Return: the status that @op leads to, or KLO_GC_ANY if it is refused.
 */
static inline __u64 klo_gc_next(__u64 from, enum klo_gc_op op, __u64 payload)
{
	const __u64 tag = KLO_GC_TAG(from);
	const __u64 depth = tag == KLO_GC_DISABLED ? KLO_GC_PAYLOAD(from) : 0;

	if (op == KLO_GC_SET_INITIALIZED && tag == KLO_GC_UNINITIALIZED)
		return KLO_GC_NOT_IN_GC;
	if (op == KLO_GC_SET_UNINITIALIZED && tag != KLO_GC_UNINITIALIZED)
		return KLO_GC_UNINITIALIZED;
	if (op == KLO_GC_TRY_REQUEST_PAUSE &&
	    (tag == KLO_GC_NOT_IN_GC || tag == KLO_GC_IN_CONCURRENT_GC))
		return KLO_GC_STATUS(KLO_GC_PAUSE_REQUESTED, payload);
	if (op == KLO_GC_SET_IN_PAUSE && tag == KLO_GC_PAUSE_REQUESTED)
		return KLO_GC_STATUS(KLO_GC_IN_PAUSE, payload);
	if (op == KLO_GC_SET_IN_CONCURRENT_GC && tag == KLO_GC_IN_PAUSE)
		return KLO_GC_STATUS(KLO_GC_IN_CONCURRENT_GC, payload);
	if (op == KLO_GC_SET_NOT_IN_GC && tag == KLO_GC_IN_PAUSE)
		return KLO_GC_NOT_IN_GC;
	if (op == KLO_GC_DISABLE && (tag == KLO_GC_NOT_IN_GC || tag == KLO_GC_DISABLED) &&
	    depth < KLO_GC_PAYLOAD_MAX)
		return KLO_GC_STATUS(KLO_GC_DISABLED, depth + 1);
	if (op == KLO_GC_ENABLE && tag == KLO_GC_DISABLED)
		return depth > 1 ? KLO_GC_STATUS(KLO_GC_DISABLED, depth - 1) : KLO_GC_NOT_IN_GC;
	return KLO_GC_ANY;
}

#define KLO_DEVICE_PATH "/dev/klosure"

#define KLO_MAX_TASKS 1024	  /* slots in a domain */
#define KLO_MAX_WAITERS 8192	  /* pending ring and eventfd waits in a domain */
#define KLO_MAX_WORDS 128	  /* in one wait */
#define KLO_MAX_DOMAINS 1024	  /* made by one user */
#define KLO_MAX_THREAD_TASKS 1024 /* slots of one thread, in all domains */

#define KLO_TASK_UNUSED 0
#define KLO_TASK_LIVE 1
#define KLO_TASK_GONE 2 /* it died, called exec or unregistered */

#define KLO_TASK_LIFE(generation, state) ((__u64)(generation) << 32 | (state))

/**
 * struct klo_task_status - what the kernel knows of a task slot
 * @life: KLO_TASK_LIFE() of the slot's latest task
 * @off_cpu: 1 while that task is known to be on no CPU
 * @covered: 1 while the module promises to deliver what the task posts; see struct klo_posts
 * @preempted: 1 if the task was still runnable when it last left a CPU
 */
struct klo_task_status {
	__u64 life;
	__u32 off_cpu;
	__u16 covered;
	__u16 preempted;
};

/**
 * struct klo_status - a domain's status pages, which mmap() gives read-only
 * @gc: the GC status word
 * @features: KLO_FEATURE_ bits, fixed for the domain's life
 * @queue_full: 1 while the domain has KLO_MAX_WAITERS
 * @reserved: zero; keeps what follows out of the cache line of @gc
 * @real_time_sleepers: how many pending waits are those of SCHED_FIFO or SCHED_RR threads
 * @tasks: indexed by slot
 */
struct klo_status {
	__u64 gc;
	__u64 features;
	__u64 queue_full;
	__u64 reserved[12];
	__u64 real_time_sleepers;
	struct klo_task_status tasks[KLO_MAX_TASKS];
};

#define KLO_FEATURE_ON_CPU (1U << 0)	  /* klo_task_status.off_cpu is kept */
#define KLO_FEATURE_RING_CANCEL (1U << 1) /* waits on a ring are not cut short */
#define KLO_FEATURE_WAITV (1U << 2)	  /* there are KLO_IOC_WAITV and the posts */

/**
 * struct klo_posts - a domain's posted wake-ups, which mmap() gives writable at KLO_POSTS_OFFSET
 * @wakes: by slot: 0, or an even address to wake one waiter on, or that plus KLO_POST_ALL
 */
struct klo_posts {
	__u64 wakes[KLO_MAX_TASKS];
};

#define KLO_POSTS_OFFSET (1 << 20)
#define KLO_POST_ALL 1ULL
#define KLO_COVER_NS 1000000 /* the longest that a covered task's post waits */

/* Without KLO_FEATURE_RING_CANCEL, a wait on a ring ends with EAGAIN after this long. */
#define KLO_RING_WAIT_BOUND_NS 1000000000ULL

/**
 * struct klo_task_id - a task of a domain
 * @slot: below KLO_MAX_TASKS
 * @generation: counts the slot's tasks from 1; 0, with @slot 0, names no task
 */
struct klo_task_id {
	__u32 slot;
	__u32 generation;
};

/**
 * struct klo_attach_args - for KLO_IOC_ATTACH
 * @abi_version: KLO_ABI_VERSION
 * @heap_fd: the run's heap file, open for reading and writing
 * @flags: zero
 */
struct klo_attach_args {
	__u32 abi_version;
	__s32 heap_fd;
	__u64 flags;
};

#define KLO_FOREVER (~0ULL)

#define KLO_WAIT_EVENTFD (1U << 0) /* return at once, and signal @eventfd at the end */
#define KLO_WAIT_YIELD (1U << 1)   /* first lend the CPU to @owner, if that is preempted */
#define KLO_WAIT_LEND (1U << 2)	   /* while asleep, lend a real-time priority to @owner */
#define KLO_WAIT_COVER (1U << 3)   /* afterwards, cover the posts of @self */
#define KLO_WAIT_ABORT (1U << 4)   /* an interrupt gives ECONNABORTED, to tell it from a signal */

/**
 * struct klo_wait_args - for KLO_IOC_WAIT and KLO_IOC_GC_WAIT
 * @addr: the address of the word, which is the same in every member; zero for KLO_IOC_GC_WAIT
 * @value: sleep only if the word holds this
 * @timeout_ns: from now, on CLOCK_MONOTONIC, or KLO_FOREVER
 * @tag: names the wait for KLO_IOC_CANCEL; zero if it needs no name
 * @owner: the task whose end ends the wait with EOWNERDEAD, or none
 * @self: the task that waits, or none; see KLO_IOC_INTERRUPT. Its end cancels the wait.
 * @size: 1 or 4; 8 for KLO_IOC_GC_WAIT
 * @flags: KLO_WAIT_ bits
 * @eventfd: with KLO_WAIT_EVENTFD; else zero
 * @reserved: zero
 */
struct klo_wait_args {
	__u64 addr;
	__u64 value;
	__u64 timeout_ns;
	__u64 tag;
	struct klo_task_id owner;
	struct klo_task_id self;
	__u32 size;
	__u32 flags;
	__s32 eventfd;
	__u32 reserved;
};

/**
 * struct klo_wait_word - a further word of a wait
 * @addr: of 4 aligned bytes
 * @value: sleep only if they hold this
 */
struct klo_wait_word {
	__u64 addr;
	__u64 value;
};

/**
 * struct klo_waitv_args - for KLO_IOC_WAITV
 * @wait: the first word, and all else that KLO_IOC_WAIT takes
 * @more: the address of @more_count of struct klo_wait_word; zero if there are none
 * @more_count: below KLO_MAX_WORDS
 * @wake_count: the most waiters on @wake_addr to wake first; may be zero
 * @wake_addr: zero if @wake_count is
 */
struct klo_waitv_args {
	struct klo_wait_args wait;
	__u64 more;
	__u32 more_count;
	__u32 wake_count;
	__u64 wake_addr;
};

/**
 * struct klo_wake_args - for KLO_IOC_WAKE
 * @addr: the address that the waiters gave
 * @count: the most to wake, oldest first
 * @flags: zero
 */
struct klo_wake_args {
	__u64 addr;
	__u32 count;
	__u32 flags;
};

/**
 * struct klo_gc_args - for KLO_IOC_GC()
 * @status: in, the only status to move from, or KLO_GC_ANY; out, the status that was found
 * @payload: see klo_gc_next()
 */
struct klo_gc_args {
	__u64 status;
	__u64 payload;
};

/**
 * struct klo_uring_cmd - the payload of IORING_OP_URING_CMD, whose cmd_op is a KLO_IOC_ number
 * @arg: what ioctl() would take as its third argument
 * @reserved: zero
 */
struct klo_uring_cmd {
	__u64 arg;
	__u64 reserved;
};

#define KLO_IOC_TYPE 0xBB

#define KLO_IOC_ATTACH _IOW(KLO_IOC_TYPE, 0x00, struct klo_attach_args)
#define KLO_IOC_DETACH _IO(KLO_IOC_TYPE, 0x01)
#define KLO_IOC_REGISTER _IOWR(KLO_IOC_TYPE, 0x02, struct klo_task_id)
#define KLO_IOC_UNREGISTER _IOW(KLO_IOC_TYPE, 0x03, struct klo_task_id)
#define KLO_IOC_WAIT _IOW(KLO_IOC_TYPE, 0x04, struct klo_wait_args)
#define KLO_IOC_WAKE _IOW(KLO_IOC_TYPE, 0x05, struct klo_wake_args)
#define KLO_IOC_CANCEL _IOW(KLO_IOC_TYPE, 0x06, __u64)
#define KLO_IOC_INTERRUPT _IOW(KLO_IOC_TYPE, 0x07, struct klo_task_id)
#define KLO_IOC_YIELD _IOW(KLO_IOC_TYPE, 0x08, struct klo_task_id)
#define KLO_IOC_BARRIER _IO(KLO_IOC_TYPE, 0x09)
#define KLO_IOC_GC_WAIT _IOW(KLO_IOC_TYPE, 0x0a, struct klo_wait_args)
#define KLO_IOC_WAITV _IOW(KLO_IOC_TYPE, 0x0b, struct klo_waitv_args)
/* One command for each enum klo_gc_op. */
#define KLO_IOC_GC(op) _IOWR(KLO_IOC_TYPE, 0x10 + (op), struct klo_gc_args)

#ifdef __cplusplus
#define KLO_ABI_ASSERT(condition) static_assert(condition, #condition)
#else
#define KLO_ABI_ASSERT(condition) _Static_assert(condition, #condition)
#endif
#define KLO_ABI_OFFSET(type, field, offset) \
	KLO_ABI_ASSERT(__builtin_offsetof(struct type, field) == (offset))

KLO_ABI_OFFSET(klo_context, stack_kinds, 4096);
KLO_ABI_OFFSET(klo_context, sp, 4608);
KLO_ABI_OFFSET(klo_cell, state, KLO_CELL_STATE_OFFSET);
KLO_ABI_OFFSET(klo_cell, value, KLO_CELL_VALUE_OFFSET);
KLO_ABI_OFFSET(klo_cell, kind, KLO_CELL_KIND_OFFSET);
KLO_ABI_OFFSET(klo_cell, flags, KLO_CELL_FLAGS_OFFSET);
KLO_ABI_OFFSET(klo_cell, holder, KLO_CELL_HOLDER_OFFSET);
KLO_ABI_OFFSET(klo_cell, waiters, KLO_CELL_WAITERS_OFFSET);
KLO_ABI_ASSERT(sizeof(struct klo_cell) == 40);
KLO_ABI_OFFSET(klo_status, tasks, 128);
KLO_ABI_ASSERT(sizeof(struct klo_task_status) == 16);
KLO_ABI_ASSERT(sizeof(struct klo_task_id) == 8);
KLO_ABI_ASSERT(sizeof(struct klo_attach_args) == 16);
KLO_ABI_ASSERT(sizeof(struct klo_wait_args) == 64);
KLO_ABI_ASSERT(sizeof(struct klo_wait_word) == 16);
KLO_ABI_ASSERT(sizeof(struct klo_waitv_args) == 88);
KLO_ABI_ASSERT(sizeof(struct klo_wake_args) == 16);
KLO_ABI_ASSERT(sizeof(struct klo_gc_args) == 16);
KLO_ABI_ASSERT(sizeof(struct klo_uring_cmd) == 16);
KLO_ABI_ASSERT(KLO_GC_TAG(KLO_GC_ANY) > KLO_GC_DISABLED);

#endif
