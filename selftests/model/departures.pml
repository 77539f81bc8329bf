/* SPDX-License-Identifier: MIT */
/*
 * Recording departures (user/run/waiting/departures.c). Two members leave at once. Whoever records
 * one may be killed at any step, and a recoverer then starts that record again.
 *
 * Checked: each member is in the ring exactly once, and the ring has no gap.
 */
#define MEMBERS 2
#define KILLS 2
#define SIZE (MEMBERS + KILLS)

byte ring[SIZE]; /* the member plus 1, or 0 */
byte start;
byte position[MEMBERS];
byte kills;

inline may_die()
{
	if
	:: atomic { kills < KILLS; kills++; goto again }
	:: skip
	fi
}

proctype recorder(byte member)
{
	byte at;
	bool won;

again:
	do
	:: position[member] && ring[position[member] - 1] == member + 1 -> break
#ifdef BROKEN_NO_CHECK
	:: position[member] && ring[position[member] - 1] != member + 1 -> break
#endif
	:: else ->
		at = start;
		do
		:: ring[at] -> at++
		:: else -> break
		od;
#ifndef BROKEN_NOTE_AFTER
		position[member] = at + 1;
#endif
		may_die();
		d_step { won = !ring[at]; ring[at] = (won -> member + 1 : ring[at]) }
		may_die();
		if
		:: won ->
			position[member] = at + 1;
			start = at + 1;
			may_die();
			break
		:: else
		fi
	od
}

init
{
	atomic { run recorder(0); run recorder(1) }
	_nr_pr == 1;
	assert(ring[0] && ring[1] && ring[0] != ring[1] && !ring[2])
}
