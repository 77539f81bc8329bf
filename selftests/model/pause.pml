/* SPDX-License-Identifier: MIT */
/*
 * The collector's pause (user/heap/collect/pause.c and safepoint.c), with store buffers and deaths.
 *
 * Task 0 makes two attempts at a collection. The others park, unpark and poll, and may end an
 * attempt at any moment, which stands for a collector that is stopped for any length of time.
 *
 * Checked: a step of the phase succeeds only if nobody has used the heap since the pause began;
 * while marks count, every task that uses the heap has its write barrier on; the status makes
 * only legal transitions; and no task is left waiting.
 *
 * A step is one access to shared memory, with the private work that follows it. Private steps of
 * their own would only multiply the states.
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
bool unfenced[TASKS]; /* SIGNAL_FENCE is clear */
bool collecting;      /* the collector's lock */
bool marking[TASKS];
bool touched; /* the heap has been used since the collector saw everyone stopped */

#define is_pause(s) (s == REQUESTED || s == IN_PAUSE)

inline transit(to, attempt)
{
	assert((to == REQUESTED && (status == NOT_IN_GC || status == CONCURRENT)) ||
	       (to == IN_PAUSE && status == REQUESTED) ||
	       ((to == CONCURRENT || to == NOT_IN_GC) && status == IN_PAUSE));
	status = to;
	payload = (to == NOT_IN_GC -> 0 : attempt)
}

inline step(from, to)
{
	atomic {
		if
		:: status == from && (from == NOT_IN_GC || payload == attempt) -> transit(to, attempt)
		:: else -> goto give_up
		fi
	}
}

inline void_phase()
{
	d_step { fenced(me); phase = IDLE }
}

/* A compare-and-swap that fails changes nothing and is tried again, so only the last one shows. */
inline end_attempt()
{
#ifndef BROKEN_VOID_LAST
	void_phase();
#endif
	do
	:: d_step {
		fenced(me) && ending && payload == ending;
		if
		:: status == CONCURRENT -> transit(REQUESTED, ending)
		:: status == REQUESTED -> transit(IN_PAUSE, ending)
		:: status == IN_PAUSE -> transit(NOT_IN_GC, ending)
		fi
	}
	:: atomic { !ending || payload != ending -> ending = 0; break }
	od
#ifdef BROKEN_VOID_LAST
	; atomic { fenced(me); phase = IDLE }
#endif
}

inline advance(from, to)
{
	atomic {
		if
		:: phase == from -> assert(from == IDLE || to == IDLE || !touched); phase = to
		:: else -> goto give_up
		fi
	}
}

/* A task that has answered needs no barrier, which changes nothing for it. */
inline make_others_fence()
{
	do
	:: d_step { t < TASKS - 1; t++; signal[t] = signal[t] || unfenced[t] }
	:: atomic { t == TASKS - 1 -> t = 0; break }
	od;
#ifndef BROKEN_NO_BARRIER
	do
	:: d_step { t < TASKS - 1 && (!unfenced[t + 1] || fenced(t + 1)); t++ }
	:: atomic { t == TASKS - 1 -> t = 0; break }
	od;
#endif
	do
	:: d_step { t < TASKS - 1; t++; unfenced[t] = false }
	:: atomic { t == TASKS - 1 -> t = 0; break }
	od
}

inline stop_others(from)
{
	step(from, REQUESTED);
	do
	:: d_step { t < TASKS - 1; t++; signal[t] = true }
	:: atomic { t == TASKS - 1 -> t = 0; break }
	od;
	do
	:: d_step { t < TASKS - 1 && (mem[t + 1] == PARKED || dead[t + 1]); t++ }
	:: atomic { t < TASKS - 1 && mem[t + 1] == RUNNING -> t = 0; goto give_up } /* the deadline */
	:: atomic { t == TASKS - 1 -> t = 0; touched = false; break }
	od;
	step(REQUESTED, IN_PAUSE)
}

proctype collector()
{
	byte me = 0, t, attempt, ending;

	{
		do
		:: d_step { attempt < ATTEMPTS; attempt++; collecting = true };
			make_others_fence();
			advance(IDLE, STOPPING);
			stop_others(NOT_IN_GC);
			advance(STOPPING, MARKING);
			step(IN_PAUSE, CONCURRENT);
			stop_others(CONCURRENT);
			advance(MARKING, SWEEPING);
			step(IN_PAUSE, NOT_IN_GC);
			advance(SWEEPING, IDLE);
			if
			:: false ->
give_up:			ending = payload;
				end_attempt()
			:: else
			fi;
			collecting = false
		:: attempt == ATTEMPTS -> break
		od
	} unless { killed[me] -> die() }
}

inline take_signal()
{
	do
	:: d_step { fenced(me); unfenced[me] = false; signal[me] = false };
		if
		:: !is_pause(status) -> break
		:: is_pause(status) ->
			store(me, PARKED);
			if
			:: !is_pause(status)
#ifndef BROKEN_NO_WATCH
			:: d_step { is_pause(status); ending = payload }; end_attempt()
#endif
			fi;
			store(me, RUNNING)
		fi
	od;
	marking[me] = phase == MARKING
}

inline unpark()
{
	store(me, RUNNING);
	if
	:: unfenced[me] && !signal[me] -> goto running
	:: fenced(me)
	:: d_step { fenced(me); unfenced[me] = true }
#ifndef BROKEN_UNFENCED_WHILE_COLLECTING
		if
		:: collecting -> unfenced[me] = false
		:: else
		fi
#endif
	fi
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

	{
		skip;
wake:		unpark();
poll:		if
#ifdef BROKEN_NO_STATUS_CHECK
		:: signal[me] -> d_step { fenced(me); signal[me] = false }
#else
		:: signal[me] -> take_signal()
#endif
		:: else
		fi;
running:	use_heap();
		if
		:: store(me, PARKED)
		:: goto poll
		:: d_step { status != NOT_IN_GC; ending = payload }; end_attempt(); goto poll
		fi;
		/* A task may stay parked for ever, so nothing may depend on its return. */
		if
		:: goto wake
		:: skip
		fi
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
