/* SPDX-License-Identifier: MIT */
/*
 * Sharing out a hot cell. Private to user/sync. All of it is hints and bounded pauses, so a death
 * or a race here costs a moment and nothing else.
 */
#ifndef KLO_SYNC_TURN_H
#define KLO_SYNC_TURN_H

#include "sync/cell.h"

/* After a collision at @now: until when the cell is to be left alone, which may be @now. */
u64 turn_collided(struct klo_task *task, const struct klo_cell *cell, u64 now);

/* With the lock, which a collision made it wait for. */
void turn_won(struct klo_task *task, struct klo_cell *cell, u64 now);

/* After an unlock that found CELL_TURNS, if the turn does not just go on. */
void turn_change(struct klo_task *task, struct klo_cell *cell);

/* Spins, with no access to shared memory. Returns the time. */
u64 spin_until(u64 now, u64 until);

#endif
