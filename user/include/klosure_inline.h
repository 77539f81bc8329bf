/* SPDX-License-Identifier: MIT */
/*
 * The calls of <klosure.h> that are in line, and what they share with the library. That header
 * describes them. No name with two underscores is for direct use, but programs have all of this
 * compiled into them, so it is part of the library's ABI.
 */
#ifndef KLOSURE_H
#include "klosure.h"
#elif !defined(KLOSURE_INLINE_H)
#define KLOSURE_INLINE_H

/* A ticket is a kind, then one of these forms, then whatever the form needs. */
#define KLO__HELD 0x100U /* a serial number, and where the share's root is */
#define KLO__LENT 0x200U
#define KLO__TEXT 0x300U /* the length */
#define KLO__FORM_MASK 0x300U
#define KLO__DETAIL_SHIFT 10
#define KLO__ROOT_SHIFT 28

#pragma GCC visibility push(default)

/*
 * What the calling thread may do without a call into the library. @task is its task, while that is
 * parked; it is NULL in any other thread and in a forked child. @outside_block is the same, unless
 * a lock block is open. A held value is good if its root bears its two words ^ @cookie.
 * @loads_pairs says that this CPU allows klo__cell_peek().
 */
struct klo__thread {
	struct klo_task *task;
	struct klo_task *outside_block;
	struct klo_cell **announcement;
	const uint64_t *heap;
	uint64_t heap_words;
	uint64_t cookie;
	bool loads_pairs;
};

extern __thread struct klo__thread klo__thread __attribute__((__tls_model__("initial-exec")));

/* Unless @pure is NULL or gives up, the result is what it stored, with the ticket @ticket. */
struct klo_callable {
	struct klo_value closure;
	long (*pure)(struct klo_task *task, void *closure, const uint64_t *args, uint64_t *result);
	uint64_t ticket;
	const struct klo_type *result;
	uint32_t arity;
};

int klo__invoke(struct klo_task *task, const struct klo_callable *callable, const uint64_t *args,
		struct klo_value *result);
int klo__cell_get_slowly(struct klo_task *task, struct klo_value cell, struct klo_value *content);
int klo__cell_add(struct klo_task *task, struct klo_value cell, int64_t amount, int64_t *sum);
int klo__cell_lock(struct klo_task *task, struct klo_value cell, struct klo_value *content);
int klo__cell_unlock(struct klo_task *task, struct klo_value cell, struct klo_value content);
bool klo__cell_wait(struct klo_task *task, struct klo_cell *cell);
void klo__cell_wake(struct klo_task *task, struct klo_cell *cell);

#pragma GCC visibility pop

static inline struct klo_value klo_scalar(uint8_t kind, uint64_t bits)
{
	struct klo_value value = { bits, kind };

	return value;
}

static inline struct klo_value klo_int(int64_t number)
{
	return klo_scalar(KLO_KIND_INT64, (uint64_t)number);
}

static inline struct klo_value klo_float(double number)
{
	uint64_t bits;

	__builtin_memcpy(&bits, &number, sizeof(bits));
	return klo_scalar(KLO_KIND_FLOAT64, bits);
}

static inline struct klo_value klo_bool(bool truth)
{
	return klo_scalar(KLO_KIND_BOOL, truth);
}

static inline struct klo_value klo_null(void)
{
	return klo_scalar(KLO_KIND_NULL, 0);
}

static inline struct klo_value klo_text(const char *bytes, size_t length)
{
	struct klo_value value = { (uintptr_t)bytes, (uint64_t)length << KLO__DETAIL_SHIFT |
							     KLO__TEXT | KLO_KIND_STRING };

	return value;
}

static inline struct klo_value klo_str(const char *string)
{
	/* NULL with a length is refused wherever it is used. */
	return klo_text(string, string ? __builtin_strlen(string) : 1);
}

static inline struct klo_value klo_plain(const void *bytes, size_t size)
{
	struct klo_value value = { (uintptr_t)bytes,
				   (uint64_t)size << KLO__DETAIL_SHIFT | KLO_KIND_STRUCT };

	return value;
}

static inline uint8_t klo_kind(struct klo_value value)
{
	return (uint8_t)value.ticket;
}

static inline int64_t klo_as_int(struct klo_value value)
{
	return (int64_t)value.bits;
}

static inline double klo_as_float(struct klo_value value)
{
	double wide;
	float narrow;

	__builtin_memcpy(&wide, &value.bits, sizeof(wide));
	__builtin_memcpy(&narrow, &value.bits, sizeof(narrow));
	return klo_kind(value) == KLO_KIND_FLOAT32 ? (double)narrow : wide;
}

/*
 * A cell's uncontended path, which the library shares with its callers. @announcement is a word
 * in the task's slot, from which a survivor learns what a dead task may have held: it names the
 * cell from before the lock until after the unlock.
 */

/* On failure the cell is still announced. */
static inline bool klo__cell_try(struct klo_cell **announcement, struct klo_cell *cell)
{
	__u8 unlocked = KLO_CELL_UNLOCKED;

	/*
	 * The acquire half pairs with the last unlock, and the release half publishes the announcement.
	 * Readers that take a share rely on its being sequentially consistent.
	 */
	__atomic_store_n(announcement, cell, __ATOMIC_RELAXED);
	return __atomic_compare_exchange_n(&cell->state, &unlocked, KLO_CELL_LOCKED, false,
					   __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

static inline void klo__cell_open(struct klo_cell *cell)
{
	__atomic_store_n(&cell->state, KLO_CELL_UNLOCKED, __ATOMIC_RELEASE);
}

/* Read after an unlock, with no fence. Unless this is 0, the library has work to do. */
static inline __u32 klo__cell_waiters(const struct klo_cell *cell)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return __atomic_load_n(&cell->waiters, __ATOMIC_RELAXED);
}

/* Pairs with a recoverer's scan. */
static inline void klo__cell_withdraw(struct klo_cell **announcement)
{
	__atomic_store_n(announcement, NULL, __ATOMIC_RELEASE);
}

/* Loads the lock byte and a scalar in one step, which pairs with the unlock. Fails if it is locked. */
static inline bool klo__cell_peek(const struct klo_cell *cell, uint64_t *value)
{
#if defined(__aarch64__) || defined(__CHECKER__) /* sparse has no vectors */
	uint64_t state;

	__asm__ __volatile__("ldp %0, %1, [%2]\n\tdmb ishld"
			     : "=&r"(state), "=&r"(*value)
			     : "r"(cell)
			     : "memory");
	return !state;
#else
	typedef uint64_t klo__pair __attribute__((__vector_size__(16), __may_alias__));
	const klo__pair pair = *(const volatile klo__pair *)(const void *)cell;
	klo__pair whole = pair;

	/* This keeps the compiler from splitting the load, and later loads from passing it. */
	__asm__ __volatile__("" : "+x"(whole) : : "memory");
	*value = whole[1];
	return !whole[0];
#endif
}

#define KLO__LIKELY(condition) __builtin_expect(!!(condition), 1)

static inline struct klo_cell *klo__cell_of(struct klo_value cell)
{
	return (struct klo_cell *)(uintptr_t)cell.bits;
}

/* Is this a value of @kind that any thread of the process may use now? */
static inline bool klo__is_good(struct klo_value value, uint8_t kind)
{
	uint64_t root = value.ticket >> KLO__ROOT_SHIFT;

	if (KLO__LIKELY((value.ticket & (KLO__FORM_MASK | 0xff)) == (KLO__HELD | kind)))
		return KLO__LIKELY(root < klo__thread.heap_words &&
				   __atomic_load_n(&klo__thread.heap[root], __ATOMIC_RELAXED) ==
					   (value.bits ^ value.ticket ^ klo__thread.cookie));
	return value.ticket == (KLO__LENT | kind);
}

/* Is this a cell, which the task may use while it holds no other? */
static inline bool klo__cell_is_free_to_use(struct klo_task *task, struct klo_value cell)
{
	return task && klo__thread.outside_block == task &&
	       !__atomic_load_n(klo__thread.announcement, __ATOMIC_RELAXED) &&
	       klo__is_good(cell, KLO_KIND_CELL);
}

/* On failure nothing is locked or announced, and the library finds out why. */
static inline bool klo__cell_enter(struct klo_task *task, struct klo_value cell)
{
	struct klo_cell **announcement = klo__thread.announcement;

	if (!KLO__LIKELY(klo__cell_is_free_to_use(task, cell)))
		return false;
	if (KLO__LIKELY(klo__cell_try(announcement, klo__cell_of(cell))))
		return true;
	return klo__cell_wait(task, klo__cell_of(cell));
}

static inline void klo__cell_leave(struct klo_task *task, struct klo_cell *cell)
{
	klo__cell_open(cell);
	if (!KLO__LIKELY(!klo__cell_waiters(cell)))
		klo__cell_wake(task, cell);
	klo__cell_withdraw(klo__thread.announcement);
}

/* The kinds whose every slot is a value, which C sees as it is. */
static inline bool klo__is_word(uint64_t kind)
{
	return kind == KLO_KIND_INT64 || kind == KLO_KIND_FLOAT64 || kind == KLO_KIND_UINT64;
}

/* Is this a cell<int> whose value has room for @amount? The caller holds it. */
static inline bool klo__cell_sum(const struct klo_cell *cell, int64_t amount, int64_t *total)
{
	return cell->kind == KLO_KIND_INT64 &&
	       !__builtin_add_overflow((int64_t)cell->value, amount, total);
}

static inline int klo_cell_get(struct klo_task *task, struct klo_value cell,
			       struct klo_value *content)
{
	const struct klo_cell *raw = klo__cell_of(cell);
	struct klo_value slow;
	uint64_t bits;
	int err;

	if (!KLO__LIKELY(content))
		return klo__cell_get_slowly(task, cell, content);
	if (KLO__LIKELY(klo__cell_is_free_to_use(task, cell) && klo__thread.loads_pairs &&
			klo__is_word(raw->kind) && klo__cell_peek(raw, &bits))) {
		*content = klo_scalar(raw->kind, bits);
		return 0;
	}
	/* The caller's variable has no address, and so can stay in registers. */
	err = klo__cell_get_slowly(task, cell, &slow);
	*content = err ? klo_null() : slow;
	return err;
}

static inline int klo_cell_add(struct klo_task *task, struct klo_value cell, int64_t amount,
			       int64_t *sum)
{
	struct klo_cell *raw = klo__cell_of(cell);
	int64_t total;

	if (!KLO__LIKELY(klo__cell_enter(task, cell)))
		return klo__cell_add(task, cell, amount, sum);
	if (!KLO__LIKELY(klo__cell_sum(raw, amount, &total))) {
		klo__cell_leave(task, raw);
		return klo__cell_add(task, cell, amount, sum);
	}
	raw->value = (uint64_t)total;
	klo__cell_leave(task, raw);
	if (sum)
		*sum = total;
	return 0;
}

static inline int klo_cell_lock(struct klo_task *task, struct klo_value cell,
				struct klo_value *content)
{
	struct klo_cell *raw = klo__cell_of(cell);
	struct klo_value slow;
	int err;

	if (!KLO__LIKELY(content))
		return klo__cell_lock(task, cell, content);
	if (KLO__LIKELY(klo__cell_enter(task, cell))) {
		*content = klo_scalar(raw->kind, raw->value);
		if (KLO__LIKELY(klo__is_word(content->ticket)))
			return 0;
		klo__cell_leave(task, raw);
	}
	/* The caller's variable has no address, and so can stay in registers. */
	slow = klo_null();
	err = klo__cell_lock(task, cell, &slow);
	*content = slow;
	return err;
}

static inline int klo_cell_unlock(struct klo_task *task, struct klo_value cell,
				  struct klo_value content)
{
	struct klo_cell *raw = klo__cell_of(cell);

	if (!KLO__LIKELY(task && raw && klo__thread.outside_block == task &&
			 __atomic_load_n(klo__thread.announcement, __ATOMIC_RELAXED) == raw &&
			 klo__is_word(content.ticket) && raw->kind == content.ticket))
		return klo__cell_unlock(task, cell, content);
	raw->value = content.bits;
	klo__cell_leave(task, raw);
	return 0;
}

static inline int klo_invoke(struct klo_task *task, const struct klo_callable *callable,
			     const uint64_t *args, struct klo_value *result)
{
	uint64_t bits;

	if (!KLO__LIKELY(
		    callable && callable->pure && (args || !callable->arity) && result && task &&
		    klo__thread.task == task && klo__is_good(callable->closure, KLO_KIND_CLOSURE) &&
		    !callable->pure(task, (void *)(uintptr_t)callable->closure.bits, args, &bits)))
		return klo__invoke(task, callable, args, result);
	result->bits = bits;
	result->ticket = callable->ticket;
	return 0;
}

#endif
