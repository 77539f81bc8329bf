/* SPDX-License-Identifier: MIT */
/*
 * A map's mirror (user/sync/mirror.h). The map is a block of one word, which holds the round that
 * wrote it. In each round the writer replaces that word with a sole store, and may open the mirror;
 * or changes it in a block that commits or is undone; or replaces the map and scribbles on the old
 * one. It may be killed anywhere, and its successor recovers it and goes on.
 *
 * Checked: the reader gives only what was committed, and nothing older than what was when it began.
 */
#define TASKS 1
#define WORDS 9
#define DEATHS 1
#ifndef ROUNDS
#define ROUNDS 3
#endif
#include "memory.pml"

/* The cell's words, and the mirror's at this distance. */
#define STATE 0
#define VERSION 1
#define VALUE 2
#define MIRROR 3
#define DETOUR 6
/* The two blocks' words. */
#define FIRST_BLOCK 7
#define SECOND_BLOCK 8

#define SCRIBBLE 7

byte committed = 1; /* a bit for each round, and for the first state */
byte latest;	    /* of the committed rounds whose stores have landed */
byte logged;	    /* the word to undo, or 0 */
byte logged_old;

#define is_committed(round) (committed >> (round) & 1)

inline advance(cell)
{
	load(word, cell + VERSION);
	store(cell + VERSION, word + 1)
}

inline close_mirror()
{
#ifdef BROKEN_DETOUR_ENDS_FIRST
	store(DETOUR, 0);
#endif
#ifndef BROKEN_STAYS_UNLOCKED
	store(MIRROR + STATE, 1);
#endif
#ifndef BROKEN_KEEPS_VERSION
	advance(MIRROR);
#endif
	store(DETOUR, 0)
}

inline will_change()
{
	load(word, DETOUR);
	if
	:: word -> close_mirror()
	:: else
	fi;
	advance(0)
}

inline open_mirror()
{
	load(word, MIRROR + STATE);
	if
	:: word ->
#ifndef BROKEN_DETOUR_BEGINS_LAST
		store(DETOUR, MIRROR);
#endif
		store(MIRROR + VALUE, map);
		store(MIRROR + STATE, 0);
		store(DETOUR, MIRROR)
	:: else
	fi
}

inline commit_by(a, v)
{
	atomic { store(a, v); committed = committed | 1 << round }
}

inline undo()
{
	if
	:: logged -> store(logged, logged_old); d_step { logged = 0; logged_old = 0 }
	:: else
	fi
}

inline sole_store()
{
	advance(0);
	commit_by(map, round);
	if
	:: open_mirror()
	:: true
	fi
}

inline change_in_block()
{
	will_change();
	d_step { logged = map; logged_old = mem[map] }
	store(map, round);
	if
	:: d_step { logged = 0; logged_old = 0; committed = committed | 1 << round }
	:: undo()
	fi
}

inline replace_map()
{
	store(FIRST_BLOCK + SECOND_BLOCK - map, round);
	will_change();
	commit_by(VALUE, FIRST_BLOCK + SECOND_BLOCK - map);
	store(map, SCRIBBLE)
}

proctype writer()
{
	byte me = 0, round, map, word;

	for (round : 1 .. ROUNDS) {
		{
			d_step { fenced(me); mem[STATE] = 1; map = mem[VALUE] }
			if
			:: sole_store()
			:: change_in_block()
			:: replace_map()
			fi
		} unless { killed[me] && !dead[me] -> die(); undo() }
		store(STATE, 0);
		d_step {
			fenced(me);
			latest = (is_committed(round) -> round : latest);
			map = 0;
			word = 0
		}
	}
}

proctype reader()
{
	byte oldest, cell, version, map, word;

	d_step { oldest = latest; cell = mem[DETOUR] }
	version = mem[cell + VERSION];
	if
	:: !mem[cell + STATE] ->
		map = mem[cell + VALUE];
		word = mem[map];
		assert(mem[cell + VERSION] != version || (is_committed(word) && word >= oldest))
	:: else
	fi
}

init
{
	atomic {
		mem[VALUE] = FIRST_BLOCK;
		mem[MIRROR + STATE] = 1;
		run drainer(0);
		run killer();
		run writer();
		run reader()
	}
}
