/* SPDX-License-Identifier: MIT */
/*
 * Blocks that receive and send, under deaths: user/sync/channel/mail.c, with the moves of ring.h and
 * the returned parcels of parcel.c. Memory is sequentially consistent here.
 *
 * Each task takes messages from a closed channel, one to a block, and sends each on. A block may be
 * undone, and a task or the recoverer may die at any step. In the end each message has taken effect
 * once and was sent once, or else is still queued once. Nobody finds the channel drained while a
 * message can still come. With IN_TURN a task starts only when the one before has died, and the
 * order is kept too. Each BROKEN_ macro takes away one thing that the proof needs.
 */
#ifndef TASKS
#define TASKS 2
#endif
#ifndef MESSAGES
#define MESSAGES 2
#endif
#ifndef DEATHS
#define DEATHS 1
#endif
#ifndef RESTARTS /* of a recovery */
#define RESTARTS 1
#endif
#ifndef UNDOS
#define UNDOS 0
#endif
#ifndef IN_TURN
#define IN_TURN 0
#endif

#define HEAD 0
#define TAIL 1

/* An end is a position and a task plus 1. The message at a position of the input is that plus 1. */
#define END(position, t) (4 * (position) + (t) + 1)
#define POSITION(word) ((word) / 4)
#define MOVER(word) ((word) % 4)
byte ends[2];
byte output[MESSAGES + 1];

#define TRYING 1
#define WON 2
#define STATE(ticket) ((ticket) % 4)

mtype = { DONE, TAKING, RETAKING, HELD, RETURNING, TO_SEND, CLAIMING };

typedef Task {
	byte ticket, end, word;
	mtype receive = DONE, send = DONE;
	byte value, source, spare;
	bool is_open, commits, killed, dead, recovered, finished
};
Task task[TASKS];

/* Parcel 0 is none. */
#define PARCELS (DEATHS + UNDOS + 1)
#define EMPTY 255
byte top, changes, parcels;
byte next[PARCELS], taker[PARCELS] = EMPTY, content[PARCELS];

/* Not part of the protocol. */
byte effects[MESSAGES + 1], undos, restarts;
bool interrupted;
hidden byte i, k, copies;

inline move_end(t)
{
	task[t].ticket = (task[t].ticket | 3) + 1
}

inline confirm(mover, which)
{
	read = task[mover].ticket;
	if
	:: STATE(read) == TRYING && task[mover].end == which && task[mover].word == word ->
		d_step {
			task[mover].ticket = (task[mover].ticket == read -> read - TRYING + WON : task[mover].ticket);
			read = 0
		}
	:: else -> read = 0
	fi
}

inline move(t, e)
{
	d_step {
		task[t].end = e;
		task[t].word = END(POSITION(word) + 1, t);
		task[t].ticket = task[t].ticket | TRYING
	}
	d_step {
		won = ends[e] == word;
		ends[e] = (won -> task[t].word : ends[e]);
		word = 0
	}
	if
	:: won
	:: atomic { else -> move_end(t) }
	fi
}

inline move_won(t)
{
	word = ends[task[t].end];
	confirm(t, task[t].end);
	if
	:: atomic { STATE(task[t].ticket) == WON -> won = true; word = 0 }
	:: atomic { else -> won = false; word = 0; move_end(t) }
	fi
}

/* It leaves the first full parcel in @read. */
inline first_returned()
{
	do
	:: read = top;
		if
		:: read && taker[read] -> top = (top == read -> next[read] : top)
		:: else -> break
		fi
	od
}

inline deliver(t)
{
	if
	:: task[t].send == TO_SEND -> move_end(t); task[t].send = CLAIMING; won = false
#ifdef BROKEN_DELIVER_AGAIN
	:: task[t].send == CLAIMING -> move_end(t); won = false
#else
	:: task[t].send == CLAIMING -> move_won(t)
#endif
	:: else -> won = true
	fi;
	do
	:: won -> break
	:: else ->
		word = ends[TAIL];
#ifndef BROKEN_NO_WORD_TO_SENDER
		if
		:: MOVER(word) && MOVER(word) != t + 1 && !output[POSITION(word) - 1] ->
			confirm(MOVER(word) - 1, TAIL)
		:: else
		fi;
#endif
		move(t, TAIL)
	od;
	if
	:: task[t].send == CLAIMING ->
		task[t].ticket = task[t].ticket / 4 * 4 + WON;
		output[POSITION(task[t].word) - 1] = task[t].value;
		task[t].send = DONE
	:: else
	fi;
	atomic { move_end(t); won = false }
}

inline give_back(t)
{
	won = false;
#ifndef BROKEN_RETURN_AGAIN
	if
	:: task[t].receive == RETURNING ->
		read = top;
		do
		:: read && read != task[t].spare -> read = next[read]
		:: else -> break
		od;
		won = read || taker[task[t].spare] && taker[task[t].spare] != EMPTY
	:: else
	fi;
#endif
	if
	:: !won ->
		d_step {
			parcels = parcels + !task[t].spare;
			task[t].spare = (task[t].spare -> task[t].spare : parcels);
			task[t].receive = RETURNING
		}
		d_step { content[task[t].spare] = task[t].value; taker[task[t].spare] = 0 }
		do
		:: first_returned();
			next[task[t].spare] = read;
			if
			:: atomic { top == read -> top = task[t].spare; break }
			:: else
			fi
		od
	:: else
	fi;
	atomic { changes++; read = 0; won = false }
	atomic { task[t].receive = DONE; task[t].spare = 0 }
}

inline open_letter(state, message)
{
	d_step { task[me].value = message; task[me].receive = state; task[me].is_open = true }
}

inline close_letters(t)
{
	d_step {
		task[t].is_open = false;
		task[t].commits = false;
		task[t].receive = DONE;
		task[t].send = DONE;
		task[t].value = 0;
		task[t].source = 0
	}
}

proctype worker(byte me)
{
	byte word, read, seen, other;
	bool won;

	!IN_TURN || !me || task[(me + TASKS - 1) % TASKS].dead ||
		task[(me + TASKS - 1) % TASKS].finished;
	{
		skip;
again:		atomic { word = ends[HEAD]; other = 0; seen = 0; read = 0 }
		if
		:: MOVER(word) && MOVER(word) != me + 1 ->
#ifndef BROKEN_NO_WORD_TO_RECEIVER
			confirm(MOVER(word) - 1, HEAD);
#endif
#ifndef BROKEN_NO_WAIT_FOR_RECOVERY
			!task[MOVER(word) - 1].is_open || !task[MOVER(word) - 1].dead;
#endif
			skip
		:: else
		fi;
		seen = changes;
		first_returned();
		if
		:: read ->
#ifndef BROKEN_NO_NAME_IN_HEAD
			if
			:: atomic { ends[HEAD] == word -> ends[HEAD] = END(POSITION(word), me) }
			:: else -> goto again
			fi;
#endif
			atomic { task[me].source = read; open_letter(RETAKING, content[read]) }
			d_step {
				won = !taker[read];
				taker[read] = (won -> me + 1 : taker[read]);
				read = 0;
				word = 0
			}
			changes = changes + won
		:: !read && POSITION(word) < MESSAGES ->
			open_letter(TAKING, POSITION(word) + 1);
			move(me, HEAD)
		:: else ->
			do
			:: other < TASKS ->
				if
#ifndef BROKEN_NO_LOOK_AT_LETTERS
				:: task[other].receive != DONE -> task[other].receive == DONE; goto again
#endif
				:: else -> other++
				fi
			:: else -> break
			od;
#ifndef BROKEN_NO_SECOND_LOOK
			if
			:: changes != seen -> goto again
			:: else
			fi;
#endif
			goto drained
		fi;
		task[me].receive = (won -> HELD : DONE);
		atomic { move_end(me); seen = 0 }
		if
		:: !won
		:: atomic { won && undos < UNDOS -> undos++ } give_back(me)
		:: won ->
			task[me].send = TO_SEND;
			d_step { task[me].commits = true; effects[task[me].value]++ }
			deliver(me)
		fi;
		close_letters(me);
		goto again;
drained:	skip;
		d_step {
			for (i : 1 .. MESSAGES) {
				assert(effects[i] == 1)
			}
			task[me].finished = true
		}
	} unless {
		task[me].killed -> task[me].dead = true
	}
}

inline recover(t)
{
	if
	:: !task[t].is_open
	:: task[t].is_open && task[t].commits -> deliver(t)
	:: else ->
		if
		:: task[t].receive == TAKING -> move_won(t); task[t].receive = (won -> HELD : DONE)
		:: task[t].receive == RETAKING ->
			task[t].receive = (taker[task[t].source] == t + 1 -> HELD : DONE)
		:: else
		fi;
		move_end(t);
		if
		:: task[t].receive != DONE -> give_back(t)
		:: else
		fi
	fi;
	atomic { close_letters(t); task[t].recovered = true }
}

#define awaits_recovery(t) (t < TASKS && task[t % TASKS].dead && !task[t % TASKS].recovered)

proctype recoverer()
{
	byte word, read, whom;
	bool won;

end:	do
	:: atomic {
			if
			:: awaits_recovery(0) -> whom = 0
			:: awaits_recovery(1) -> whom = 1
			:: awaits_recovery(2) -> whom = 2
			fi
		}
		{
			recover(whom)
		} unless {
			atomic { interrupted -> interrupted = false; word = 0; read = 0; won = false }
		}
	od
}

proctype killer()
{
	byte deaths, t;

end:	do
	:: atomic {
		deaths < DEATHS;
		select (t : 0 .. TASKS - 1);
		task[t].killed = true;
		deaths++;
		t = 0
	}
	:: atomic {
		restarts < RESTARTS && (awaits_recovery(0) || awaits_recovery(1));
		restarts++;
		interrupted = true
	}
	od
}

init {
	byte t;

	atomic {
		for (t : 0 .. TASKS - 1) {
			run worker(t)
		}
		run recoverer();
		run killer();
		t = 0
	}
	timeout;
	d_step {
		for (i : 0 .. TASKS - 1) {
			assert(task[i].finished || task[i].recovered)
		}
		for (i : 1 .. MESSAGES) {
			copies = 0;
			for (k : 0 .. MESSAGES) {
				copies = copies + (output[k] == i);
				assert((output[k] != 0) == (k < POSITION(ends[TAIL])));
				assert(!IN_TURN || !output[k] || output[k] == k + 1)
			}
			assert(copies == effects[i]);
			copies = copies + (i > POSITION(ends[HEAD]));
			k = top;
			do
			:: k -> copies = copies + (!taker[k] && content[k] == i); k = next[k]
			:: else -> break
			od;
			assert(copies == 1)
		}
		skip
	}
}
