/* SPDX-License-Identifier: MIT */
/*
 * Calling the helper (user/heap/collect/helper.c). Tasks leave work and call it, while it dozes,
 * sleeps, ends and is started again.
 *
 * Checked: there is never a second helper, and no work is left once the last one has ended.
 */
#define CALLS 2

mtype = { NONE, CALLED, AWAKE, ASLEEP };

mtype state = NONE;
bool work;
byte helpers;

/* Every sleep has a time limit, so a wake-up only shortens it and needs no model. */
proctype helper()
{
	do
	:: work = false;
		atomic {
			if
			:: state == AWAKE -> state = ASLEEP
			:: else
			fi
		}
		atomic {
			if
#ifdef BROKEN_BLIND_EXIT
			:: true -> state = NONE; helpers--; break
#else
			:: state == ASLEEP -> state = NONE; helpers--; break
#endif
			:: else
			fi
		}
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
		:: else
		fi
	}
}

init
{
	atomic { run task(); run task() }
	_nr_pr == 1;
	assert(!work)
}
