/* SPDX-License-Identifier: MIT */
/* The undo log, as blocks and recovery use it. Private to this folder. */
#ifndef KLO_SYNC_LOG_H
#define KLO_SYNC_LOG_H

#include "sync/undo.h"

/* One level of a block's depth, but for the first: an inner block, or a loan. */
struct block_mark {
	size_t log_length;
	u64 letters;
	struct klo_cell *lent;
	bool spares_loans;
};

static inline enum undo_form entry_form(const struct undo_entry *entry)
{
	return entry->object & UNDO_FORM_MASK;
}

static inline void *entry_object(const struct undo_entry *entry)
{
	return (void *)(entry->object & ~UNDO_FORM_MASK);
}

static inline size_t log_length(const struct sync_task *self)
{
	return self->undo_top - self->undo_base;
}

/* Empties the log into the slot's own entries. Its heap block, if any, is the caller's to free. */
void log_reset(struct sync_task *owner);

/* Undoes entries until @length are left. */
void log_undo(struct klo_task *task, size_t length);

/*
 * Gives the held cells the values that they had when the log had @length entries, and changes no
 * value that has been read since. Entries may be left, which the block then commits or undoes as
 * any others. With @spares_loans, lent cells keep their changes. It neither fails nor collects.
 */
void log_roll_back(struct klo_task *task, size_t length, bool spares_loans);

/* Under heap_set_overdraft(): makes room for @count more entries, and drops none. */
void log_extend(struct klo_task *task, size_t count);

/* After undo_commit(): releases what the @length entries that it dropped had owned. */
void log_release(struct klo_task *task, size_t length);

/* After the outermost block: frees what a long log took. */
void log_shrink(struct klo_task *task);

/* Undoes and drops a few hundred of a dead task's entries, if it has more, and says if it did. */
bool log_shorten(struct klo_task *task, struct sync_task *dead);

/* Undoes and empties a dead task's log, and releases nothing. Says whether it had entries. */
bool log_recover(struct klo_task *task, struct sync_task *dead);

void log_trace(struct visitor *visitor, const struct sync_task *owner);

/* Brings the set of changed objects up to date. Fails only for want of private memory. */
int changed_update(struct klo_task *task);

/* After changed_update(). It may say so of an object that an inner block changed and undid. */
bool changed_has(const struct sync_task *self, const void *object);

void changed_clear(struct sync_task *self);

/* For tables whose size is a power of two, of at most 2^32. */
static inline size_t address_hash(uintptr_t address)
{
	return address * 0x9e3779b97f4a7c15 >> 32;
}

#endif
