// SPDX-License-Identifier: MIT
/*
 * A departure is one word, which one swap adds. The member notes the position before each swap, so
 * whoever takes over from a killed recoverer can see whether that succeeded.
 * selftests/model/departures.pml is a model of this.
 */
#include "run/waiting/departures.h"

/* A word has the pid, this bit, the member's slot, and the lap, which counts from 1 and wraps. */
#define KILLED BIT(32)
#define SLOT_SHIFT 33
#define LAP_SHIFT 43

static_assert(KLO_MAX_TASKS <= BIT(LAP_SHIFT - SLOT_SHIFT), "a word names any slot");

static u64 lap_of(u64 position)
{
	return (position / DEPARTURES_KEPT + 1) << LAP_SHIFT;
}

/* Pairs with the swap in departure_record(). */
static u64 entry_at(const struct departures *departures, u64 position)
{
	return __atomic_load_n(&departures->ring[position % DEPARTURES_KEPT], SEQ_CST);
}

/* Below 0 if @position has yet to be written, and above if it has been overwritten. */
static s64 laps_ahead(u64 word, u64 position)
{
	return (s64)(word - lap_of(position)) >> LAP_SHIFT;
}

u64 departures_count(const struct departures *departures)
{
	u64 position = load_acquire(&departures->start); /* pairs with departure_record() */

	while (laps_ahead(entry_at(departures, position), position) >= 0)
		position++;
	return position;
}

static bool is_recorded(const struct departures *departures, u32 slot, u64 position)
{
	return entry_at(departures, position) >> SLOT_SHIFT ==
	       (lap_of(position) >> SLOT_SHIFT | slot);
}

void departure_record(struct klo_task *task, struct departures *departures, u32 slot, u64 *position,
		      struct departure departure)
{
	const u64 fields =
		(u64)slot << SLOT_SHIFT | (departure.killed ? KILLED : 0) | departure.pid;

	while (!*position || !is_recorded(departures, slot, *position - 1)) {
		const u64 at = departures_count(departures);
		u64 word = entry_at(departures, at);

		if (laps_ahead(word, at) >= 0)
			continue;
		store_relaxed(position, at + 1);
		if (try_cmpxchg(&departures->ring[at % DEPARTURES_KEPT], &word, lap_of(at) | fields,
				SEQ_CST)) {
			store_release(&departures->start, at + 1);
			break;
		}
	}
	event_signal(task, &departures->event, BACKEND_WAKE_ALL);
}

bool departure_read(const struct departures *departures, u64 *position, struct departure *departure)
{
	u64 word;

	while (laps_ahead(word = entry_at(departures, *position), *position) > 0)
		*position = departures_count(departures) - DEPARTURES_KEPT;
	*departure = (struct departure){ (u32)word, word & KILLED };
	return !laps_ahead(word, *position);
}
