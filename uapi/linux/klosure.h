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
 * of a nullable 64-bit number, or of KLO_KIND_NULLABLE, is 0 or a counted pointer to a box.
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
#define KLO_HEAP_CELL 20
#define KLO_HEAP_CHANNEL 24
#define KLO_HEAP_BROADCAST 25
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
#define KLO_KIND_CELL (KLO_KIND_PTR_BASE + KLO_HEAP_CELL)
#define KLO_KIND_CHANNEL (KLO_KIND_PTR_BASE + KLO_HEAP_CHANNEL)
#define KLO_KIND_BROADCAST (KLO_KIND_PTR_BASE + KLO_HEAP_BROADCAST)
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
 */
struct klo_cell {
	__u8 state;
	__u8 zero[7];
	__u64 value;
	__u8 kind;
	__u8 flags;
	__u16 holder;
	__u32 waiters;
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

#define KLO_MAX_TASKS 1024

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
KLO_ABI_ASSERT(sizeof(struct klo_cell) == 24);
KLO_ABI_ASSERT(KLO_GC_DISABLED < KLO_GC_TAG(KLO_GC_ANY));

#endif
