/* SPDX-License-Identifier: MIT */
/*
 * Subscribing to a lossy broadcast with no lock (user/sync/broadcast.c). A sender with no reader drops
 * what has left the history, while a reader takes a seat that an earlier one had. The ring is long
 * enough that nothing is overwritten; read.pml has the claim with which a reader meets that.
 *
 * Checked: the reader finds every message from where it starts.
 */
#define MESSAGES 4
#define HISTORY 1

#define history_start(n) ((n) > HISTORY -> (n) - HISTORY : 0)

byte sent = 2;
bool dropped[MESSAGES];
bool seated;
byte next = 2; /* what the last owner left */

proctype sender()
{
	byte limit;

	do
	:: sent < MESSAGES ->
		sent++;
		limit = history_start(sent);
		if
		:: seated -> limit = (next < limit -> next : limit)
		:: else
		fi;
		do
		:: limit > 0 -> limit--; dropped[limit] = true
		:: else -> break
		od
	:: else -> break
	od
}

proctype reader()
{
	byte first;

#ifdef BROKEN_COUNT_FIRST
	first = history_start(sent);
#endif
	seated = true;
#ifndef BROKEN_NO_HOLD
	next = 0;
#endif
#ifndef BROKEN_COUNT_FIRST
	first = history_start(sent);
#endif
	next = first;
	assert(!dropped[first])
}

init
{
	atomic { run sender(); run reader() }
}
