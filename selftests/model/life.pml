/* SPDX-License-Identifier: MIT */
/*
 * One slot's robust mutexes (user/backend/life.c), among processes whose threads all have the same
 * id, as in several containers.
 *
 * Each takes the slot if it can, and leaves it again, and may be killed at any step. The kernel then
 * frees each word that the thread owns or has pending, since it cannot tell one owner from another.
 * Checked: it never frees a word that another thread owns. Every step is a system call or an atomic
 * instruction, so there are no store buffers.
 */
#define TASKS 3
#define CLAIM 0
#define LIFE 1
#define NONE 2

byte owner[2]; /* 1 + the task; the kernel sees only whether it is 0 */
byte at_work;  /* bit t: task t has its record lock */

#define others_at_work (at_work & ~(1 << me))

inline show_work()
{
	at_work = at_work | 1 << me
}

inline hide_work()
{
	at_work = others_at_work
}

inline try_lock(word)
{
	pending = word;
	d_step {
		won = !owner[word];
		owner[word] = (won -> me + 1 : owner[word])
	}
	pending = NONE
}

inline unlock(word)
{
	pending = word;
	owner[word] = 0;
	pending = NONE
}

inline take_slot()
{
#ifndef BROKEN_NO_FIRST_LOOK
	!others_at_work;
#endif
	try_lock(CLAIM);
	if
	:: won ->
		won = !owner[LIFE];
#ifndef BROKEN_NO_SECOND_LOOK
		won = won && !others_at_work;
#endif
		if
		:: won -> try_lock(LIFE); assert(won)
		:: else
		fi;
		unlock(CLAIM)
	:: else
	fi
}

inline free_for_the_dead(word)
{
	if
	:: owner[word] == me + 1 || (pending == word && owner[word]) ->
		assert(owner[word] == me + 1);
		owner[word] = 0
	:: else
	fi
}

bool killed[TASKS];

proctype task(byte me)
{
	byte pending = NONE;
	bool won;

	{
		show_work();
		if
		:: take_slot()
		:: others_at_work
		fi;
		hide_work();
		if
		:: won ->
#ifndef BROKEN_SILENT_LEAVING
			show_work();
#endif
			unlock(LIFE);
			hide_work()
		:: else
		fi
	} unless {
		killed[me] ->
		atomic { free_for_the_dead(CLAIM) }
		atomic { free_for_the_dead(LIFE) }
		hide_work()
	}
}

init {
	byte t;

	atomic {
		for (t : 0 .. TASKS - 1) {
			run task(t)
		}
	}
	for (t : 0 .. TASKS - 1) {
		if
		:: killed[t] = true
		:: skip
		fi
	}
}
