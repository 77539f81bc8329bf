/* SPDX-License-Identifier: MIT */
/*
 * Calling the helper (user/heap/collect/helper.c). Tasks leave work and call it, while it starts,
 * dozes and sleeps.
 *
 * Checked: there is never a second helper, and it is never left asleep with work to do.
 */
#define CALLS 2

mtype = { NONE, CALLED, AWAKE, ASLEEP };

mtype state = NONE;
bool work;
bool is_in_futex;
byte helpers;

/* The doze has a time limit, so a wake-up only shortens it and needs no model. */
proctype helper()
{
	bool sleeps;

	do
	:: work = false;
		atomic {
#ifdef BROKEN_BLIND_SLEEP
			sleeps = true;
#else
			sleeps = state == AWAKE;
#endif
			state = (sleeps -> ASLEEP : state)
		}
		is_in_futex = sleeps && state == ASLEEP;
end:		!is_in_futex;
		state = AWAKE
	od
}

proctype task()
{
	mtype before;
	byte call;

	for (call : 1 .. CALLS) {
		work = true;
		atomic { before = state; state = CALLED }
		if
		:: before == NONE -> atomic { assert(!helpers); helpers++; run helper() }
		:: before == ASLEEP -> is_in_futex = false
		:: else
		fi
	}
}

init
{
	atomic { run task(); run task() }
	timeout;
	assert(!work)
}
