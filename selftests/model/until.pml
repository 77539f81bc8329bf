/* SPDX-License-Identifier: MIT */
/*
 * Waiting for a cell to change (user/sync/set/cell_watch.c). Two watchers each wait until the cell
 * holds their goal, and a writer raises it. Stores are buffered, so an unlock may read the waiter word
 * before others see that the cell is free.
 *
 * A nap may end at any time. A sound sleep ends only with a signal, or with the tick, which here
 * comes only once the writer is dead: so a lost wake-up is a state in which nothing can move.
 *
 * Checked: every watcher ends, also if the writer is killed anywhere after its last change.
 */
#define TASKS 3
#define WORDS 2
#define DEATHS 0
#define BUFFERED 2
#include "memory.pml"

#define STATE 0
#define VALUE 1
#define WRITER 0
#define CHANGES 2

/* These change only by atomic instructions, which are fences. */
bool watched;
bool sleepers;
byte signals;
byte holder = 255;

inline lock()
{
	d_step { fenced(me) && !mem[STATE]; mem[STATE] = 1; holder = me }
}

/* The writer may be killed between any two steps, and recovery then frees the cell. */
inline may_die()
{
	if
	:: round == CHANGES ->
		d_step {
			fenced(me);
			mem[STATE] = (holder == me -> 0 : mem[STATE]);
			dead[me] = true
		}
		goto done
	:: skip
	fi
}

proctype writer()
{
	byte me = WRITER, round;

	for (round : 1 .. CHANGES) {
		lock();
		store(VALUE, round);
		may_die();
		store(STATE, 0);
		may_die();
		if
		:: watched ->
#ifdef BROKEN_SIGNAL_FIRST
			d_step { fenced(me); signals = signals + sleepers; sleepers = false }
			watched = false
#else
			d_step { fenced(me); watched = false }
			may_die();
			d_step { signals = signals + sleepers; sleepers = false }
#endif
		:: else
		fi
	}
done:	skip
}

proctype watcher(byte me)
{
	byte mark, seen, armed, held;

	do
	:: lock();
		mark = mem[VALUE];
		store(STATE, 0); /* it only looked, so it signals nobody */
		if
		:: mark >= me -> break
		:: else
		fi;
		do
		:: d_step { fenced(me); sleepers = true; armed = signals }
			watched = true;
			held = mem[STATE];
			seen = mem[VALUE];
			if
			:: seen != mark -> break
#ifndef BROKEN_NO_NAP
			:: seen == mark && held
#endif
			:: else ->
#ifdef BROKEN_NO_TICK
				signals != armed
#else
				signals != armed || dead[WRITER]
#endif
			fi
		od
	od
}

init
{
	atomic {
		run drainer(0); run drainer(1); run drainer(2);
		run writer(); run watcher(1); run watcher(2)
	}
}
