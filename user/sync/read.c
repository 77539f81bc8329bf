// SPDX-License-Identifier: MIT
/*
 * The parts of a read that are not in line.
 *
 * A cell's settled word spares writers the search for claims. Its lowest bit says that a reader
 * has made one since the last search. The rest is the version at that search: a claim with an older
 * stamp has either been paid or will fail its check, and its object may be gone.
 */
#include "sync/read.h"

#include "heap/share.h"
#include "sync/claim.h"
#include "sync/wait.h"

#if defined(__x86_64__)
#include <sys/platform/x86.h>
#else
#include <sys/auxv.h>
#endif

#define SETTLED_HAS_CLAIMS 1UL
#define SETTLED_VERSION_SHIFT 1

/* A writer's hold is often over sooner than the clock could be read. */
#define QUICK_ATTEMPTS 3

/* Intel and AMD promise it of every CPU with AVX, and Arm of those with LSE2. */
bool cpu_loads_pairs(void)
{
#if defined(__x86_64__)
	return CPU_FEATURE_ACTIVE(AVX);
#else
	return getauxval(AT_HWCAP) & HWCAP_USCAT;
#endif
}

#ifdef __SANITIZE_ADDRESS__
__attribute__((__no_sanitize_address__)) void peek_bytes(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((u8 *)to)[i] = ((const volatile u8 *)from)[i];
}

int peek_compare(const void *peeked, const void *other, size_t size)
{
	int order = 0;

	for (size_t i = 0; i < size && !order; i++)
		order = peek_load((const u8 *)peeked + i) - ((const u8 *)other)[i];
	return order;
}
#endif

/* A holder may test an object's count before it advances the version, so the lock counts too. */
static bool is_undisturbed(const struct read *read)
{
	return read_finds_unlocked(read->cell) && read_holds(read);
}

bool read_take(const struct read *read, void *object)
{
	struct klo_cell *cell = read->cell;
	bool is_held;

	if (!read_holds(read))
		return false;
	if (!object)
		return true;
	claim_begin(read->task, cell, read->version, object);
	/* Both pair with the load in cell_settle_readers(). */
	if (!(__atomic_load_n(&cell->settled, SEQ_CST) & SETTLED_HAS_CLAIMS))
		fetch_or(&cell->settled, SETTLED_HAS_CLAIMS, SEQ_CST);
	is_held = is_undisturbed(read);
	claim_end(read->task, is_held);
	if (!is_held || is_undisturbed(read))
		return is_held;
	/* The writer may have found the object unique, and be changing it. */
	object_release(read->task, object);
	return false;
}

/* The new version fails each reader that saw the bit set, and has not yet been found. */
void cell_settle_readers(struct klo_task *task, struct klo_cell *cell)
{
	const u64 settled = __atomic_load_n(&cell->settled, SEQ_CST); /* pairs with read_take() */

	cell_will_change(cell);
	if (settled & SETTLED_HAS_CLAIMS)
		claims_settle(task, cell, settled >> SETTLED_VERSION_SHIFT, UINT64_MAX);
	barrier();
	store_relaxed(&cell->settled, load_relaxed(&cell->version) << SETTLED_VERSION_SHIFT);
}

void cell_settle_if_changed(struct klo_task *task, struct klo_cell *cell)
{
	if (load_relaxed(&cell->settled) >> SETTLED_VERSION_SHIFT != load_relaxed(&cell->version))
		cell_settle_readers(task, cell);
}

int read_attempt(struct klo_task *task, struct klo_cell *cell, read_fn *attempt, void *data)
{
	struct read read;
	int outcome;

	if (!read_begin(task, cell, &read))
		return READ_STALE;
	outcome = attempt(&read, data);
	read_end(task);
	return outcome;
}

int cell_read(struct klo_task *task, struct klo_cell *cell, read_fn *attempt, void *data)
{
	for (int i = 0; i < QUICK_ATTEMPTS; i++) {
		const int outcome = read_attempt(task, cell, attempt, data);

		if (likely(outcome != READ_STALE))
			return outcome;
		mirror_want(cell);
		cpu_relax();
	}
	return cell_await_read(task, cell, attempt, data);
}

static int attempt_scalar(const struct read *read, void *value)
{
	return klo__cell_peek(read->cell, value) ? 0 : READ_STALE;
}

static int attempt_pointer(const struct read *read, void *data)
{
	u64 *value = data;

	*value = load_relaxed(&read->cell->value);
	return read_take(read, (void *)*value) ? 0 : READ_STALE;
}

int cell_read_value(struct klo_task *task, struct klo_cell *cell, u64 *value)
{
	int err;

	if (kind_is_counted(cell->kind))
		return cell_read(task, cell, attempt_pointer, value);
	if (likely(sync_of(task)->loads_pairs))
		return cell_read(task, cell, attempt_scalar, value);
	err = cell_lock(task, cell);
	if (!err) {
		*value = cell->value;
		cell_unlock(task, cell);
	}
	return err;
}
