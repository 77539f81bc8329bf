/* SPDX-License-Identifier: MIT */
/*
 * The collector's pause (user/heap/pause.c and safepoint.c), with store buffers and deaths.
 *
 * Task 0 makes two attempts at a collection. The others park, unpark and poll, and may end an
 * attempt at any moment, which stands for a collector that is stopped for any length of time.
 *
 * Checked: a step of the phase succeeds only if nobody has used the heap since the pause began;
 * while marks count, every task that uses the heap has its write barrier on; the status makes
 * only legal transitions; and no task is left waiting.
 */
#ifndef TASKS
#define TASKS 2
#endif
#ifndef DEATHS
#define DEATHS 1
#endif
#ifndef ATTEMPTS
#define ATTEMPTS 2
#endif
#define WORDS TASKS
#include "memory.pml"

/* mem[t] is task t's state, the only word that is stored with no fence. */
#define PARKED 0
#define RUNNING 1

mtype = { NOT_IN_GC, REQUESTED, IN_PAUSE, CONCURRENT, IDLE, STOPPING, MARKING, SWEEPING };

mtype status = NOT_IN_GC;
byte payload;
mtype phase = IDLE;
bool signal[TASKS];
bool marking[TASKS];
bool touched; /* the heap has been used since the collector saw everyone stopped */

#define is_pause(s) (s == REQUESTED || s == IN_PAUSE)

inline step(won, from, to, attempt)
{
	d_step {
		fenced(me);
		assert((to == REQUESTED && (from == NOT_IN_GC || from == CONCURRENT)) ||
		       (to == IN_PAUSE && from == REQUESTED) ||
		       ((to == CONCURRENT || to == NOT_IN_GC) && from == IN_PAUSE));
		won = status == from && (from == NOT_IN_GC || payload == attempt);
		if
		:: won -> status = to; payload = (to == NOT_IN_GC -> 0 : attempt)
		:: else
		fi
	}
}

inline void_phase()
{
	d_step { fenced(me); phase = IDLE }
}

inline end_attempt()
{
	ending = payload;
#ifndef BROKEN_VOID_LAST
	void_phase();
#endif
	do
	:: d_step { ending && payload == ending; seen = status };
		if
		:: seen == CONCURRENT -> step(ok, CONCURRENT, REQUESTED, ending)
		:: seen == REQUESTED -> step(ok, REQUESTED, IN_PAUSE, ending)
		:: seen == IN_PAUSE -> step(ok, IN_PAUSE, NOT_IN_GC, ending)
		fi
	:: d_step { !ending || payload != ending; ending = 0; seen = 0; ok = false };
		break
	od;
	skip
#ifdef BROKEN_VOID_LAST
	; void_phase()
#endif
}

inline advance(from, to)
{
	atomic {
		ok = phase == from;
		if
		:: ok -> assert(from == IDLE || to == IDLE || !touched); phase = to
		:: else
		fi
	}
}

inline stop_others(from)
{
	step(ok, from, REQUESTED, attempt);
	if :: !ok -> goto give_up :: else fi;
	for (t : 1 .. TASKS - 1) {
		signal[t] = true
	}
#ifndef BROKEN_NO_BARRIER
	for (t : 1 .. TASKS - 1) {
		fenced(t) || !signal[t]
	}
#endif
	for (t : 1 .. TASKS - 1) {
		if
		:: mem[t] == PARKED || dead[t]
		:: mem[t] == RUNNING -> goto give_up /* the deadline */
		fi
	}
	touched = false;
	t = 0;
	step(ok, REQUESTED, IN_PAUSE, attempt);
	if :: !ok -> goto give_up :: else -> skip fi
}

proctype collector()
{
	byte me = 0, t, attempt, ending;
	mtype seen;
	bool ok;

	{
		for (attempt : 1 .. ATTEMPTS) {
			advance(IDLE, STOPPING);
			if :: !ok -> goto give_up :: else fi;
			stop_others(NOT_IN_GC);
			advance(STOPPING, MARKING);
			if :: !ok -> goto give_up :: else fi;
			step(ok, IN_PAUSE, CONCURRENT, attempt);
			if :: !ok -> goto give_up :: else fi;
			stop_others(CONCURRENT);
			advance(MARKING, SWEEPING);
			if :: !ok -> goto give_up :: else fi;
			step(ok, IN_PAUSE, NOT_IN_GC, attempt);
			if :: !ok -> goto give_up :: else fi;
			advance(SWEEPING, IDLE);
			goto next;
give_up:		t = 0;
			end_attempt();
next:			skip
		}
	} unless { killed[me] -> die() }
}

inline take_signal()
{
	do
	:: d_step { fenced(me); signal[me] = false };
		if
		:: !is_pause(status) -> break
		:: is_pause(status) ->
			store(me, PARKED);
			if
			:: !is_pause(status)
#ifndef BROKEN_NO_WATCH
			:: is_pause(status) -> end_attempt()
#endif
			fi;
			store(me, RUNNING)
		fi
	od;
	marking[me] = phase == MARKING
}

inline use_heap()
{
	d_step {
		assert(phase != MARKING || marking[me]);
		touched = true
	}
}

proctype mutator(byte me)
{
	byte ending;
	mtype seen;
	bool ok;

	{
end:		do
		:: store(me, RUNNING);
			do
			:: if
#ifdef BROKEN_NO_STATUS_CHECK
				:: signal[me] -> d_step { fenced(me); signal[me] = false }
#else
				:: signal[me] -> take_signal()
#endif
				:: else
				fi;
				use_heap();
				if
				:: break
				:: skip
				:: status != NOT_IN_GC -> end_attempt()
				fi
			od;
			store(me, PARKED);
			/* A task may stay parked for ever, so nothing may depend on its return. */
			if
			:: break
			:: skip
			fi
		od
	} unless { killed[me] -> die() }
}

init {
	byte t;

	atomic {
		run collector();
		for (t : 1 .. TASKS - 1) {
			run mutator(t);
			run drainer(t)
		}
		run killer()
	}
}
