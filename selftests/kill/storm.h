/* SPDX-License-Identifier: MIT */
#ifndef KLO_SELFTESTS_STORM_H
#define KLO_SELFTESTS_STORM_H

/*
 * Writers move money in a bank and auditors check it, while they are killed at random and replaced.
 * Returns NULL, or the first thing that went wrong.
 */
const char *storm_run(int kills);

#endif
