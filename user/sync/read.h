/* SPDX-License-Identifier: MIT */
/*
 * Reading a cell with no lock. Machine code mirrors the inline functions here, and
 * selftests/model/read.pml is a model of them.
 *
 * A scalar lies in the same 16 bytes as the lock byte, so one load says whether it is committed.
 *
 * Anything else is read on trust, and then checked. A read begins when the cell is unlocked, and a
 * holder advances the cell's version before its first store. So as long as the version stays, all
 * that the read has loaded belongs to one committed state. Until it has checked that, it may have
 * loaded anything, even from a block that was freed and used again. Hence these rules:
 *
 *  - Every load is a peek_load().
 *  - No address is used before read_follow() has passed it, unless it lies within READ_REACH of the
 *    last that was passed, and in the same object. What follows an object may not be backed, so an
 *    index that comes of a loaded size waits for read_holds().
 *  - Every loop ends, whatever it loads.
 *  - Nothing is given or raised before read_holds() or read_take().
 */
#ifndef KLO_SYNC_READ_H
#define KLO_SYNC_READ_H

#include <string.h>

#include "heap/kind.h"
#include "sync/cell.h"

/* Beside 0 and the negative errors, an attempt to read has these outcomes. */
#define READ_MISSING 1 /* there is no such key or index */
#define READ_STALE 2   /* a writer came between */

/* read_follow() covers this much of an object, from the address that it is given. */
#define READ_REACH 16384

struct read {
	struct klo_task *task;
	struct klo_cell *cell;
	u64 version;
};

typedef int read_fn(const struct read *read, void *data);

/* Says whether 16 aligned bytes are loaded in one step. */
bool cpu_loads_pairs(void);

/* Loads and comparisons in a block that may be free, which ASan must not see. */
#ifdef __SANITIZE_ADDRESS__
void peek_bytes(void *to, const void *from, size_t size);
int peek_compare(const void *peeked, const void *other, size_t size);
#define peek_load(pointer)                                       \
	({                                                       \
		u64 _bits = 0;                                   \
		peek_bytes(&_bits, pointer, sizeof(*(pointer))); \
		(__typeof__(*(pointer)))_bits;                   \
	})
#else
#define peek_bytes memcpy
#define peek_compare memcmp
#define peek_load load_relaxed
#endif

/* Pairs with the unlock, and with claim_begin() and claim_end() against the next lock. */
static inline bool read_finds_unlocked(const struct klo_cell *cell)
{
	return __atomic_load_n(&cell->state, SEQ_CST) == KLO_CELL_UNLOCKED;
}

/* Fails if the cell is locked. */
static inline bool read_begin(struct klo_task *task, struct klo_cell *cell, struct read *read)
{
	/* Whoever sees a holder's version also sees its lock; see cell_advance(). */
	*read = (struct read){ task, cell, load_acquire(&cell->version) };
	return read_finds_unlocked(cell);
}

/* Was all that has been loaded so far committed, and of one moment? */
static inline bool read_holds(const struct read *read)
{
	fence(ACQUIRE); /* pairs with the fence in cell_advance() */
	return likely(load_equals(&read->cell->version, read->version));
}

/*
 * read_holds(), before loads from @address: an object, or one element. That may be freed at any
 * moment, but its memory is not given back to the system until the read moves on or ends.
 */
static inline bool read_follow(const struct read *read, const void *address)
{
	store_relaxed(&read->task->peeking, address);
	barrier();
	return read_holds(read);
}

static inline void read_end(struct klo_task *task)
{
	barrier();
	store_relaxed(&task->peeking, NULL);
}

/* How an attempt ends that copies @size bytes out of an object: 0, or READ_STALE. */
static inline int read_bytes(const struct read *read, void *to, const void *from, size_t size)
{
	for (size_t at = 0; at < size; at += READ_REACH) {
		if (!read_follow(read, (const u8 *)from + at))
			return READ_STALE;
		peek_bytes((u8 *)to + at, (const u8 *)from + at,
			   min(size - at, (size_t)READ_REACH));
	}
	return read_holds(read) ? 0 : READ_STALE;
}

/* Gives a running task a share of @object, which the read has found and may be NULL; or fails. */
bool read_take(const struct read *read, void *object);

/*
 * For a writer: is its share the only one of a transferred object? The load pairs with the release
 * of the last other share, and with claim_end().
 */
static __always_inline bool shared_is_unique(const void *object)
{
	return __atomic_load_n(&object_header(object)->count, SEQ_CST) == -1;
}

/* How an attempt ends that has found @slot, of @kind: 0, and the caller owns it, or READ_STALE. */
static inline int read_give(const struct read *read, u8 kind, u64 slot)
{
	return (kind_is_counted(kind) ? read_take(read, (void *)slot) : read_holds(read)) ?
		       0 :
		       READ_STALE;
}

/*
 * Makes attempts on a transferred cell, which the task does not hold, until one is not READ_STALE,
 * and returns that outcome. Between two it may wait and collect, and fail as cell_lock() does; but
 * a wait for an embedded cell cannot be cancelled.
 */
int cell_read(struct klo_task *task, struct klo_cell *cell, read_fn *attempt, void *data);

/* Would a read of @cell take no lock? Otherwise the cell is private, or a block is open. */
static inline bool cell_is_read_freely(const struct klo_task *task, const struct klo_cell *cell)
{
	return !sync_of(task)->cell_gate && object_count(cell) <= 0;
}

/* cell_get() for such a cell. */
int cell_read_value(struct klo_task *task, struct klo_cell *cell, u64 *value);

/*
 * For the holder of @cell, before any object that was in or below its value at the lock can lose a
 * share. It neither fails nor collects.
 */
void cell_settle_readers(struct klo_task *task, struct klo_cell *cell);

/*
 * The same, for a holder that has called cell_will_change() if it has stored anything. A cell that
 * was only read keeps its version, so neither a read nor a wait for a change starts again.
 */
void cell_settle_if_changed(struct klo_task *task, struct klo_cell *cell);

#endif
