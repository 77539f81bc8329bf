/* SPDX-License-Identifier: MIT */
/*
 * One cell under deaths: user/sync/cell.h, block.c and recover.c.
 *
 * Each task takes the cell once or repeatedly, in three ways, and may be killed at any step. The
 * recoverer may be killed too, and starts over. No two tasks hold the cell, no task sees half of a
 * block, and every survivor finishes. Each BROKEN_ macro takes away one thing that the proof needs.
 */
#ifndef TASKS
#define TASKS 3
#endif
#ifndef DEATHS
#define DEATHS 1
#endif
/* Bit t: task t may choose its way. The others lock outside a block. */
#ifndef BLOCKERS
#define BLOCKERS 0
#endif
/* A smaller model, in which a wait for every store buffer stands for all searches but the last. */
#ifdef LAST_SEARCH
#define SEARCHES 1
#define REPEATERS 0
#endif
/* Bit t: task t may come again. Without that, the searches can outlast every task. */
#ifndef REPEATERS
#define REPEATERS 1
#endif
#ifndef SEARCHES
#define SEARCHES 3
#endif

#define STATE 0
#define PROBE 1
#define HOLDER 2
#define DATA 3 /* 1 in the middle of a block */
#define ANNOUNCED(t) (4 + t)
#define JOINED(t) (4 + TASKS + t)
#define LOG(t) (4 + 2 * TASKS + t)
#define WORDS (4 + 3 * TASKS)

#include "memory.pml"

byte inside; /* not part of the protocol: 1 + the task between its lock and its unlock */
bool recovered[TASKS];

/* A loser withdraws before it waits. */
inline lock()
{
	do
	:: store(ANNOUNCED(me), 1);
		d_step {
			fenced(me);
			seen = mem[STATE];
			if
			:: !seen ->
				assert(!inside && !mem[DATA]);
				mem[STATE] = 1;
				inside = me + 1
			:: else
			fi
		}
		if
		:: !seen -> break
		:: else ->
			store(ANNOUNCED(me), 0);
			!mem[STATE]
		fi
	od
}

inline clear_probe()
{
	load(seen, PROBE);
	if
	:: seen -> d_step { fenced(me); mem[PROBE] = 0; seen = 0 }
	:: else
	fi
}

inline unlock()
{
	atomic { store(STATE, 0); inside = 0 }
#ifdef BROKEN_EARLY_WITHDRAWAL
	store(ANNOUNCED(me), 0);
	clear_probe()
#else
	clear_probe();
	store(ANNOUNCED(me), 0)
#endif
}

inline update()
{
#ifdef BROKEN_STORE_BEFORE_LOG
	store(DATA, 1);
	store(LOG(me), 1);
#else
	store(LOG(me), 1);
	store(DATA, 1);
#endif
	store(DATA, 0);
	store(LOG(me), 0)
}

proctype task(byte me)
{
	bit seen;

	{
		skip;
again:		if
		:: true -> /* outside a block */
			lock();
			unlock()
		:: BLOCKERS >> me & 1 -> /* named by a block */
			lock();
			store(HOLDER, me + 1);
			update();
			store(HOLDER, 0);
			unlock()
		:: BLOCKERS >> me & 1 -> /* joining one: the holder field stands for the announcement */
			store(JOINED(me), 1);
			lock();
			store(HOLDER, me + 1);
#ifndef BROKEN_JOIN_KEEPS_PROBE
			clear_probe();
#endif
			store(ANNOUNCED(me), 0);
#ifndef EMPTY_JOINS /* whose every store fits in a buffer of 6 */
			update();
#endif
			store(ANNOUNCED(me), 1);
			store(HOLDER, 0);
			unlock();
			store(JOINED(me), 0)
		fi;
		if
		:: REPEATERS >> me & 1 -> goto again
		:: true
		fi
	} unless {
		killed[me] -> die()
	}
}

inline release()
{
	d_step {
		assert(!inside || dead[inside - 1]);
		mem[STATE] = 0;
		inside = 0
	}
}

/* Sets @busy unless only the dead can be holding the cell. */
inline probe()
{
	d_step {
		for (t : 0 .. TASKS - 1) {
			gone[t] = dead[t]
		}
		t = 0
	}
	mem[PROBE] = 1;
#ifdef LAST_SEARCH
	for (t : 0 .. TASKS - 1) {
		fenced(t)
	}
#endif
	do
	:: atomic { !busy && searches < SEARCHES -> searches++; busy = !mem[STATE] }
		busy = busy || mem[HOLDER];
		for (t : 0 .. TASKS - 1) {
#ifdef BROKEN_LATE_DEATH_COUNTS
			gone[t] = dead[t];
#endif
			busy = busy || !gone[t] && mem[ANNOUNCED(t)]
		}
	:: atomic { busy || searches == SEARCHES -> searches = 0; break }
	od;
#ifndef BROKEN_NO_PROBE
	busy = busy || !mem[PROBE];
#endif
	t = 0
}

inline recover()
{
#ifndef BROKEN_NO_UNDO
	if
	:: mem[LOG(victim)] ->
		mem[DATA] = 0;
		mem[LOG(victim)] = 0
	:: else
	fi;
#endif
	if
	:: !mem[ANNOUNCED(victim)] && !mem[JOINED(victim)]
	:: else ->
		if
		:: mem[HOLDER] == victim + 1 ->
			mem[HOLDER] = 0;
			release()
		:: mem[HOLDER] != victim + 1 && (mem[HOLDER] || !mem[STATE])
		:: else ->
			probe();
			if
			:: !busy -> release()
			:: else
			fi
		fi
	fi;
	if
	:: !busy ->
		mem[ANNOUNCED(victim)] = 0;
		mem[JOINED(victim)] = 0;
		recovered[victim] = true
	:: else
	fi
}

bool recoverer_killed;

#define waits(t) (t < TASKS && dead[t % TASKS] && !recovered[t % TASKS])

/* Its own accesses are sequentially consistent. */
proctype recoverer()
{
	byte victim, t, searches;
	bool gone[TASKS];
	bool busy, replaced;

end:	do
	:: atomic {
		if
		:: waits(0) -> victim = 0
		:: waits(1) -> victim = 1
		:: waits(2) -> victim = 2
		fi
	}
		{
			recover()
		} unless {
			recoverer_killed && !replaced -> replaced = true
		}
		d_step {
			for (t : 0 .. TASKS - 1) {
				gone[t] = false
			}
			busy = false;
			victim = 0;
			searches = 0;
			t = 0
		}
	od
}

init {
	byte t;

	atomic {
		for (t : 0 .. TASKS - 1) {
			run task(t);
			run drainer(t)
		}
		run killer();
#ifndef BROKEN_NO_RECOVERY
		run recoverer();
#endif
		t = 0
	}
	recoverer_killed = true
}
