// SPDX-License-Identifier: MIT
#include "sync/contention.h"

void contention_add(struct contention *table, size_t size, const struct contention *more)
{
	struct contention *entry = table, *least = table;

	if (!more->cell)
		return;
	for (; entry < table + size && entry->cell != more->cell; entry++)
		least = entry->waited < least->waited ? entry : least;
	if (entry == table + size) {
		*least = *more;
		return;
	}
	entry->waits += more->waits;
	entry->waited += more->waited;
	entry->longest_wait = max(entry->longest_wait, more->longest_wait);
	entry->longest_hold = max(entry->longest_hold, more->longest_hold);
}
