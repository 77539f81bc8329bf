// SPDX-License-Identifier: MIT
/* Finds what a misspelt name was meant to be. */
#include <ctype.h>
#include <string.h>

#include "front/compiler.h"

#define LONGEST_SPELLED 48

/* Insertions, deletions, replacements and swaps of neighbours; case is free. */
static u32 edit_distance(const char *a, u32 a_length, const char *b, u32 b_length)
{
	u8 cost[LONGEST_SPELLED + 1][LONGEST_SPELLED + 1];

	for (u32 i = 0; i <= a_length; i++) {
		for (u32 j = 0; j <= b_length; j++) {
			u32 best;

			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			best = cost[i - 1][j - 1] +
			       (tolower((u8)a[i - 1]) != tolower((u8)b[j - 1]));
			best = min(best, cost[i - 1][j] + 1U);
			best = min(best, cost[i][j - 1] + 1U);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = min(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void speller_consider(struct speller *speller, const char *candidate)
{
	u32 length = strnlen(speller->wrong, LONGEST_SPELLED + 1);
	u32 other = strnlen(candidate, LONGEST_SPELLED + 1);
	u32 allowed = length / 3, distance;

	if (max(length, other) > LONGEST_SPELLED || other > length + allowed ||
	    length > other + allowed || !strcmp(candidate, speller->wrong))
		return;
	distance = edit_distance(speller->wrong, length, candidate, other);
	if (distance <= allowed && (!speller->best || distance < speller->distance)) {
		speller->best = candidate;
		speller->distance = distance;
	}
}

bool speller_help(struct compiler *compiler, const struct speller *speller)
{
	if (speller->best)
		report_help(compiler, "did you mean `%s`?", speller->best);
	return speller->best;
}
