/* SPDX-License-Identifier: MIT */
/*
 * A save of two channels: user/sync/channel/freeze.c, and read_all() in user/save/snapshot.c.
 *
 * One task receives the first channel's messages, each in a block that sends another to the second,
 * and that commits or is undone. A save that ends has each message or its successor, and never both.
 * It takes no share of a message that has been freed. The saver may die, and the task still ends.
 * Each BROKEN_ macro takes away one thing that the proof needs.
 */
#define MESSAGES 2
#define ROUNDS 2

#define FIRST 0
#define SECOND 1

mtype = { DONE, BUSY, AT_REST };

bool frozen[2], saver_is_dead;
byte head, tail, filled, changes;
byte returned; /* a message, or 0 */

/* The task's letter for each channel. Messages count from 1. */
mtype letter[2] = DONE;
byte held, version;

/* Not part of the protocol. */
bool freed[MESSAGES + 1], has_undone;

inline pass_freezer(channel)
{
	if
	:: !frozen[channel]
#ifndef BROKEN_NO_TAKE_OVER
	:: saver_is_dead -> frozen[channel] = false
#endif
	fi
}

inline begin_ending()
{
#ifndef BROKEN_NO_ENDING
	version = version | 1;
#endif
	skip
}

active proctype task()
{
	do
	:: head == MESSAGES && !returned -> break
	:: else ->
		pass_freezer(FIRST);
		d_step { held = (returned -> returned : head + 1); letter[FIRST] = BUSY }
		if
		:: returned -> returned = 0; changes++
		:: else -> head++
		fi;
		letter[FIRST] = AT_REST;
		letter[SECOND] = AT_REST;
		begin_ending();
		if
		:: !has_undone ->
			has_undone = true;
			letter[SECOND] = DONE;
			letter[FIRST] = BUSY;
			returned = held;
			changes++;
			letter[FIRST] = DONE
		:: true ->
			letter[SECOND] = BUSY;
			tail++;
			filled++;
			letter[SECOND] = DONE;
			letter[FIRST] = DONE;
#ifdef BROKEN_NO_SHARE_LEFT
			freed[held] = true
#else
			freed[held] = !frozen[FIRST]
#endif
		fi;
		version = (version | 1) + 1;
		pass_freezer(SECOND)
	od
}

/* It leaves in @state whether the letter is done, at rest, or in the way. */
inline look_at_letter(channel)
{
	seen = version;
	state = letter[channel];
	message = held;
	d_step {
		state = (state == AT_REST && (seen & 1 || seen != version) -> BUSY : state);
		seen = 0
	}
}

inline keep(m)
{
	d_step { assert(!freed[m]); saved[m]++ }
}

active proctype saver()
{
	byte saved[MESSAGES + 1], seen, message, rounds, old_head, old_tail, old_changes;
	mtype state, old_state;

	{
		frozen[FIRST] = true;
again:		atomic { saved[1] = 0; saved[2] = 0; rounds++ }
		if
		:: rounds > ROUNDS -> goto thaw
		:: else
		fi;
		old_changes = changes;
		old_head = head;
		look_at_letter(FIRST);
		old_state = state;
		if
		:: state == BUSY -> goto again
#ifndef BROKEN_NO_LETTERS
		:: state == AT_REST -> keep(message)
#endif
		:: else
		fi;
		message = returned;
		if
		:: message -> keep(message)
		:: else
		fi;
		for (message : old_head + 1 .. MESSAGES) {
			keep(message)
		}

		frozen[SECOND] = true;
		old_tail = tail;
		look_at_letter(SECOND);
		if
		:: state == BUSY || filled < old_tail -> goto again
		:: else
		fi;
		for (message : 1 .. old_tail) {
			saved[message]++
		}

#ifndef BROKEN_NO_SECOND_LOOK
		look_at_letter(FIRST);
		if
		:: state != old_state || changes != old_changes || head != old_head -> goto again
		:: else
		fi;
		look_at_letter(SECOND);
		if
		:: state == BUSY || tail != old_tail -> goto again
		:: else
		fi;
#endif
		assert(saved[1] == 1 && saved[2] == 1);
thaw:		frozen[FIRST] = false;
		frozen[SECOND] = false
	} unless {
		saver_is_dead
	}
}

active proctype killer()
{
	if
	:: saver_is_dead = true
	:: true
	fi
}
