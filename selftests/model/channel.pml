/* SPDX-License-Identifier: MIT */
/*
 * One channel under deaths: user/sync/channel.c and event.c.
 *
 * Each sender sends one message and each receiver takes messages until the channel is closed. A
 * message arrives at most once, whole, and is lost only with a receiver that took it. Every
 * survivor finishes. A sleeper's tick may fire only after a death, so without one no wake-up is
 * lost. Each BROKEN_ macro takes away one thing that the proof needs.
 */
#ifndef SENDERS
#define SENDERS 2
#endif
#ifndef RECEIVERS
#define RECEIVERS 1
#endif
#ifndef CAPACITY
#define CAPACITY 1
#endif
#ifndef DEATHS
#define DEATHS 1
#endif
/* 0: close only once every message is taken, since closing wakes everyone. */
#ifndef EARLY_CLOSE
#define EARLY_CLOSE 0
#endif

#define TASKS (SENDERS + RECEIVERS)

#define HEAD 0
#define TAIL 1
#define CLOSED 2
#define WORD(position) (3 + (position) % CAPACITY)
#define VALUE(position) (3 + CAPACITY + (position) % CAPACITY)
#define WORDS (3 + 2 * CAPACITY)

#define ONE_LAP 16
#define LAP(position) ((position) / CAPACITY * ONE_LAP)
#define CLAIMED(t) (1 + 4 * (t))
#define FULL 2

#include "memory.pml"

#define TO_RECEIVE 0
#define TO_SEND 1
#define SLEEPERS 1
#define FRESH 2
#define ONE_SIGNAL 4

byte event[2];
byte asleep[2]; /* a bit for each task */

/* Not part of the protocol. */
byte sent, taken, finished;

#define DEAD_BIT(t) (t < TASKS && dead[t % TASKS] -> 1 << t : 0)
#define DEAD_MASK (DEAD_BIT(0) | DEAD_BIT(1) | DEAD_BIT(2) | DEAD_BIT(3))

inline wake_one(e, t)
{
	asleep[e] >> t & 1 -> asleep[e] = asleep[e] & ~(1 << t); seen = 0
}

inline signal(e)
{
	if
	:: !(event[e] & SLEEPERS)
	:: else ->
		d_step {
			fenced(me);
			event[e] = (event[e] + ONE_SIGNAL) & ~FRESH;
			seen = event[e]
		}
		atomic {
			if
			:: wake_one(e, 0)
			:: wake_one(e, 1)
			:: wake_one(e, 2)
			:: wake_one(e, 3)
			:: else
			fi
		}
		/* Only a wake that found nobody, with no sleeper come since, clears the bit. */
		d_step {
			event[e] = (seen && event[e] == seen -> seen & ~SLEEPERS : event[e]);
			seen = 0
		}
	fi
}

inline arm(e)
{
	d_step {
		fenced(me);
#ifdef BROKEN_NO_FRESH_BIT
		event[e] = event[e] | SLEEPERS;
#else
		event[e] = event[e] | SLEEPERS | FRESH;
#endif
		armed = event[e];
		position = 0;
		word = 0
	}
}

/* The first call arms, and the attempt is made again before the second sleeps. */
inline wait(e, napping)
{
	if
	:: !armed -> arm(e)
	:: else ->
		d_step {
			asleep[e] = asleep[e] | (event[e] == armed -> 1 << me : 0);
			armed = 0
		}
		atomic {
			!(asleep[e] >> me & 1) || napping && mem[WORD(position)] != word;
			asleep[e] = asleep[e] & ~(1 << me);
			position = 0;
			word = 0
		}
	fi
}

inline advance(index)
{
	d_step {
		fenced(me);
		mem[index] = (mem[index] == position -> position + 1 : mem[index]);
		position = 0;
		word = 0
	}
}

#ifdef BROKEN_NO_NAP
#define IN_PROGRESS false
#else
#define IN_PROGRESS (word & 1)
#endif

proctype sender(byte me)
{
	byte position, word, seen, armed;

	{
		do
		:: mem[CLOSED] -> break
		:: else ->
			position = mem[TAIL];
			d_step {
				fenced(me);
				word = mem[WORD(position)];
				mem[WORD(position)] =
					(word == LAP(position) -> word + CLAIMED(me) : word)
			}
			if
			:: word < LAP(position) -> wait(TO_SEND, IN_PROGRESS)
			:: word > LAP(position) -> advance(TAIL)
			:: else ->
#ifndef BROKEN_NO_CLOSE_CHECK
				if
				:: mem[CLOSED] -> store(WORD(position), word + ONE_LAP); break
				:: else
				fi;
#endif
#ifdef BROKEN_EARLY_PUBLICATION
				store(WORD(position), word + FULL);
				atomic { store(VALUE(position), me + 1); sent = sent | 1 << me }
#else
				store(VALUE(position), me + 1);
				atomic { store(WORD(position), word + FULL); sent = sent | 1 << me }
#endif
				signal(TO_RECEIVE);
				advance(TAIL);
				break
			fi
		od;
		atomic { finished = finished | 1 << me; position = 0; word = 0; armed = 0 }
	} unless {
		killed[me] -> die()
	}
}

proctype receiver(byte me)
{
	byte position, word, seen, armed, value;
	bool won;

	{
		do
		:: position = mem[HEAD];
			word = mem[WORD(position)];
			if
			:: word == LAP(position) + FULL ->
				value = mem[VALUE(position)];
				atomic {
					cas(won, WORD(position), word, LAP(position) + ONE_LAP);
					assert(!won || value && !(taken >> (value - 1) & 1));
					taken = taken | (won -> 1 << (value - 1) : 0);
					armed = (won -> 0 : armed);
					value = 0;
					word = 0
				}
				if
				:: won -> won = false; signal(TO_SEND); position = 0
				:: else
				fi
			:: word >= LAP(position) + ONE_LAP -> advance(HEAD)
			:: word == LAP(position) && mem[CLOSED] ->
				if
				:: mem[WORD(position)] == word -> break
				:: else
				fi
			:: else -> wait(TO_RECEIVE, IN_PROGRESS)
			fi
		od;
		assert(sent == taken);
		atomic { finished = finished | 1 << me; position = 0; word = 0; armed = 0 }
	} unless {
		killed[me] -> d_step {
			dead[me] = true;
			asleep[TO_RECEIVE] = asleep[TO_RECEIVE] & ~(1 << me)
		}
	}
}

inline wake_all(e)
{
	d_step {
		event[e] = (event[e] & SLEEPERS -> (event[e] + ONE_SIGNAL) & ~FRESH : event[e]);
		asleep[e] = 0
	}
}

#ifdef BROKEN_SLOW_IS_DEAD
#define abandoned(i) (mem[WORD(i)] & 1)
#else
#define abandoned(i) (mem[WORD(i)] & 1 && dead[mem[WORD(i)] % ONE_LAP / 4])
#endif

/* It may be killed before it wakes anyone, so here it never does. */
proctype recoverer()
{
end:	do
#ifndef BROKEN_NO_SKIP
	:: d_step { abandoned(0); mem[WORD(0)] = (mem[WORD(0)] / ONE_LAP + 1) * ONE_LAP }
	:: d_step { abandoned(1); mem[WORD(1)] = (mem[WORD(1)] / ONE_LAP + 1) * ONE_LAP }
#endif
	:: false
	od
}

/* Ticks are few, or a task that is stuck would seem to be busy. */
#ifdef BROKEN_NO_TICK
#define TICKS 0
#else
#define TICKS 2
#endif

proctype ticker()
{
	byte ticks;

end:	do
	:: atomic {
		timeout && DEAD_MASK && ticks < TICKS;
		ticks++;
		asleep[TO_RECEIVE] = 0;
		asleep[TO_SEND] = 0
	}
	od
}

#define SENDER_MASK ((1 << SENDERS) - 1)
#define RECEIVER_MASK ((1 << TASKS) - 1 - SENDER_MASK)
#define all_gone(mask) (((finished | DEAD_MASK) & mask) == mask)

init {
	byte t;

	atomic {
		for (t : 0 .. SENDERS - 1) {
			run sender(t);
			run drainer(t)
		}
		for (t : SENDERS .. TASKS - 1) {
			run receiver(t)
		}
		run killer();
		run ticker();
		run recoverer();
		t = 0
	}
	EARLY_CLOSE || all_gone(RECEIVER_MASK) || all_gone(SENDER_MASK) && sent == taken;
	mem[CLOSED] = 1;
	wake_all(TO_RECEIVE);
	wake_all(TO_SEND)
}
