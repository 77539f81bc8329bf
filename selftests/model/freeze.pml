/* SPDX-License-Identifier: MIT */
/*
 * A save freezes a channel, under deaths: channel_freeze() in user/sync/channel.c.
 *
 * The channel starts with one message, a sender adds a second, and a receiver takes both. The saver
 * never touches a message that has been taken, what it reads is the whole queue as of one moment,
 * and the others finish wherever it dies. Every store here is a full fence in the code, or is
 * ordered by one, so there are no store buffers. Each BROKEN_ macro takes away one thing that the
 * proof needs.
 */
#define FREE 0
#define CLAIMED 1
#define FULL 2
#define PINNED 3
#define TAKEN 4

#define SAVER 1
#define SENDER 2
#define RECEIVER 3

byte slot[3] = { FULL, FREE, FREE };
byte freezer;
bool killed, dead;

#define queued(i) (slot[i] == FULL || slot[i] == PINNED)

inline thaw()
{
	d_step {
		slot[0] = (slot[0] == PINNED -> FULL : slot[0]);
		slot[1] = (slot[1] == PINNED -> FULL : slot[1])
	}
	freezer = 0
}

inline pass_freezer(me)
{
	if
	:: !freezer
#ifndef BROKEN_NO_TAKE_OVER
	:: d_step { freezer == SAVER && dead; freezer = me }
		thaw()
#endif
	fi
}

active proctype sender()
{
	pass_freezer(SENDER);
	slot[1] = CLAIMED;
	slot[1] = FULL
}

/* Its fast path looks at the slot alone. */
active proctype receiver()
{
	byte head;

	do
	:: head == 2 -> break
	:: d_step { head < 2 && slot[head] == FULL; slot[head] = TAKEN; head++ }
#ifndef BROKEN_NO_TAKE_OVER
	:: d_step { head < 2 && freezer == SAVER && dead; freezer = RECEIVER }
		thaw()
#endif
	od
}

active proctype saver()
{
	byte end;
	bool seen[2];

	{
		freezer = SAVER;
		do
		:: slot[end] == TAKEN -> end++
		:: slot[end] == FREE -> goto read
#ifdef BROKEN_NO_PIN
		:: slot[end] == FULL -> break
#else
		:: atomic { slot[end] == FULL -> slot[end] = PINNED; break }
#endif
		od;
		do
		:: queued(end) -> assert(queued(end)); seen[end] = true; end++
		:: slot[end] == FREE || slot[end] == TAKEN -> break
		od;
read:		skip;
		atomic {
			if
#ifndef BROKEN_NO_SECOND_LOOK
			:: slot[end] != FREE
#endif
			:: else -> assert(seen[0] == queued(0) && seen[1] == queued(1))
			fi
		}
		thaw()
	} unless {
		killed -> dead = true
	}
}

active proctype killer()
{
	if
	:: killed = true
	:: skip
	fi
}
