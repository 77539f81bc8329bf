/* SPDX-License-Identifier: MIT */
/*
 * Money in shared maps and arrays, whose total no kill may change. An account is there only while
 * it holds something, and the journal is cut when it is long, so the map and the array keep growing
 * and shrinking.
 */
#ifndef KLO_SELFTESTS_BANK_H
#define KLO_SELFTESTS_BANK_H

#include "lib/crew.h"

#define BANK_VAULTS 16
#define BANK_TOTAL (BANK_VAULTS * 1000L)

struct bank {
	struct klo_cell *vaults;   /* [int] */
	struct klo_cell *accounts; /* map<int, int> */
	struct klo_cell *journal;  /* [[int]]: the number of each recent move */
	struct klo_cell *moves;	   /* int */
};

struct bank bank_open(struct klo_task *task);

/* Makes it as it was when it was opened. */
void bank_reset(struct klo_task *task, const struct bank *bank);

/* In a block of its own: opens an account from a vault, or closes it. */
void bank_move(struct klo_task *task, const struct bank *bank, u64 account);

/* Returns NULL and the number of moves, or what is wrong. */
const char *bank_audit(struct klo_task *task, const struct bank *bank, u64 *moves);

#endif
