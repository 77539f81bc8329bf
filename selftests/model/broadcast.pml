/* SPDX-License-Identifier: MIT */
/*
 * Dropping a broadcast's messages (user/sync/broadcast.c). One sender, which waits for its readers,
 * sends into a ring of two slots. Each reader receives, and may leave at any time.
 *
 * Checked: a reader never takes a share of a message that was dropped, no message is dropped twice,
 * and at the end none is left.
 */
#define READERS 2
#define CAPACITY 2
#define MESSAGES 3

#define WRITTEN(n) (4 * (n) + 2)
#define DROPPED(n) (4 * (n) + 3)

byte stamp[CAPACITY];
byte value[CAPACITY];
byte sent;
bool seated[READERS] = true;
byte next[READERS];
bool in_ring[MESSAGES];

inline take(number)
{
	if
	:: stamp[(number) % CAPACITY] == WRITTEN(number) ->
		message = value[(number) % CAPACITY];
		atomic {
#ifdef BROKEN_NO_NUMBER
			taken = stamp[(number) % CAPACITY] % 4 == WRITTEN(0);
#else
			taken = stamp[(number) % CAPACITY] == WRITTEN(number);
#endif
			if
			:: taken ->
				assert(in_ring[message]);
				in_ring[message] = false;
				stamp[(number) % CAPACITY] = DROPPED(number)
			:: else
			fi
		}
	:: else -> taken = false
	fi
}

/* Reads the seats one at a time. */
inline drop_passed(limit)
{
	oldest = limit;
	for (seat : 0 .. READERS - 1) {
		atomic { oldest = (seated[seat] && next[seat] < oldest -> next[seat] : oldest) }
	}
	do
	:: oldest > 0 ->
		oldest--;
		take(oldest);
		if
		:: !taken -> break
		:: else
		fi
	:: else -> break
	od
}

#define has_room(r) (!seated[r] || sent < next[r] + CAPACITY)

proctype sender()
{
	byte message, oldest, seat;
	bool taken;

	do
	:: sent < MESSAGES && has_room(0) && has_room(1) ->
		if
		:: sent >= CAPACITY -> take(sent - CAPACITY)
		:: else
		fi;
		atomic { in_ring[sent] = true; value[sent % CAPACITY] = sent }
		atomic { stamp[sent % CAPACITY] = WRITTEN(sent); sent++ }
		if
#ifndef BROKEN_NO_SENDER_DROP
		:: !seated[0] && !seated[1] -> drop_passed(sent)
#endif
		:: else -> skip
		fi
	:: sent == MESSAGES -> break
	od
}

proctype reader(byte me)
{
	byte message, oldest, seat;
	bool taken;

	do
	:: next[me] < sent ->
		assert(stamp[next[me] % CAPACITY] == WRITTEN(next[me]) && in_ring[next[me]]);
		next[me]++;
		drop_passed(next[me])
	:: next[me] < MESSAGES ->
		seated[me] = false;
		drop_passed(sent);
		break
	:: next[me] == MESSAGES -> break
	od
}

init
{
	atomic { run sender(); run reader(0); run reader(1) }
	_nr_pr == 1;
	assert(!in_ring[0] && !in_ring[1] && !in_ring[2])
}
