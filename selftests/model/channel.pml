/* SPDX-License-Identifier: MIT */
/*
 * One channel under deaths: plain sends and receives in user/sync/channel, and event.c. How a
 * recoverer learns who has a position is left to mail.pml.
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
#define SLOTS (CAPACITY + 1)
#define WORD(position) (3 + (position) % SLOTS)
#define VALUE(position) (3 + SLOTS + (position) % SLOTS)
#define WORDS (3 + 2 * SLOTS)

#define FULL(position) (4 * (position) + 1)
#define SKIPPED(position) (4 * (position) + 2)
#define is_published(position) (mem[WORD(position)] >= FULL(position))

#include "memory.pml"

#define TO_RECEIVE 0
#define TO_SEND 1
#define SLEEPERS 1
#define FRESH 2
#define ONE_SIGNAL 4

byte event[2];
byte asleep[2]; /* a bit for each task */

/* The position that a sender has won and not yet filled, plus 1. */
byte claim[SENDERS];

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
			!(asleep[e] >> me & 1) || napping && is_published(position);
			asleep[e] = asleep[e] & ~(1 << me);
			position = 0;
			word = 0
		}
	fi
}

#ifdef BROKEN_NO_NAP
#define IN_PROGRESS false
#else
#define IN_PROGRESS (word != position)
#endif

inline pass_skipped()
{
	cas(won, HEAD, position, position + 1);
	if
	:: won -> won = false; signal(TO_SEND)
	:: else
	fi
}

proctype sender(byte me)
{
	byte position, word, seen, armed;
	bool won;

	{
		do
		:: mem[CLOSED] -> break
		:: else ->
			position = mem[TAIL];
			word = mem[HEAD];
			if
			:: position >= word + CAPACITY ->
				position = word;
				if
				:: mem[WORD(position)] == SKIPPED(position) -> pass_skipped()
				:: else -> wait(TO_SEND, false)
				fi
			:: else ->
				atomic {
					cas(won, TAIL, position, position + 1);
					claim[me] = (won -> position + 1 : 0);
					word = 0
				}
				if
				:: won -> break
				:: else
				fi
			fi
		od;
		if
		:: !won
#ifndef BROKEN_NO_CLOSE_CHECK
		:: won && mem[CLOSED] -> store(WORD(position), SKIPPED(position))
		:: won && !mem[CLOSED] ->
#else
		:: won ->
#endif
#ifdef BROKEN_EARLY_PUBLICATION
			store(WORD(position), FULL(position));
			atomic { store(VALUE(position), me + 1); sent = sent | 1 << me }
#else
			store(VALUE(position), me + 1);
			atomic { store(WORD(position), FULL(position)); sent = sent | 1 << me }
#endif
			signal(TO_RECEIVE)
		fi;
		atomic { finished = finished | 1 << me; position = 0; word = 0; armed = 0 }
	} unless {
		killed[me] -> d_step {
			fenced(me);
			dead[me] = true;
			asleep[TO_SEND] = asleep[TO_SEND] & ~(1 << me)
		}
	}
}

proctype receiver(byte me)
{
	byte position, word, seen, armed, value;
	bool won, was_closed;

	{
		do
		:: position = mem[HEAD];
			word = mem[WORD(position)];
			if
			:: word == FULL(position) ->
				value = mem[VALUE(position)];
				atomic {
					cas(won, HEAD, position, position + 1);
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
			:: word == SKIPPED(position) -> pass_skipped()
			:: word > SKIPPED(position)
			:: else ->
				was_closed = mem[CLOSED];
				word = mem[TAIL];
				if
				:: word == position && was_closed -> break
				:: else -> was_closed = false; wait(TO_RECEIVE, IN_PROGRESS)
				fi
			fi
		od;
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

#define is_unfilled(t) (t < SENDERS && claim[t % SENDERS] && !is_published(claim[t % SENDERS] - 1))
#ifdef BROKEN_SLOW_IS_DEAD
#define abandoned(t) is_unfilled(t)
#else
#define abandoned(t) (is_unfilled(t) && dead[t])
#endif
#define skip_for(t) mem[WORD(claim[t % SENDERS] - 1)] = SKIPPED(claim[t % SENDERS] - 1)

/* It may be killed before it wakes anyone, so here it never does. */
proctype recoverer()
{
end:	do
#ifndef BROKEN_NO_SKIP
	:: d_step { abandoned(0); skip_for(0) }
	:: d_step { abandoned(1); skip_for(1) }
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
#define all_gone(mask) (((finished | DEAD_MASK) & (mask)) == (mask))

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
	wake_all(TO_SEND);
	all_gone(SENDER_MASK + RECEIVER_MASK);
	assert(sent == taken || !(finished & RECEIVER_MASK))
}
