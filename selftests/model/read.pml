/* SPDX-License-Identifier: MIT */
/*
 * Reading a cell with no lock (user/sync/read.h and claim.h). The cell points to a counted object of
 * two words, which both hold the round that wrote them. Each round of the writer replaces the object
 * with a sole store, or changes it in a block that commits or is undone. A freed block is scribbled
 * on, may be given back to the system, and is the next to be used. Either task may be killed; a
 * killed writer's successor recovers it, and goes on.
 *
 * The reader loads both words on trust, or with TAKES takes a share. With SCALAR the cell holds the
 * round itself.
 *
 * Checked: the reader gives only what was committed, of one moment; an object never changes or is
 * freed under a share; no count is touched in a free block, nor any word in one that was given back;
 * without a death nothing leaks. No step of the writer waits for the reader.
 */
#define TASKS 2
#define WORDS 14
#ifndef DEATHS
#define DEATHS 1
#endif
#ifndef ROUNDS
#define ROUNDS 2
#endif
#ifndef READS
#define READS 1
#endif
#include "memory.pml"

#define WRITER 0
#define READER 1
#define BLOCKS 3

#define STATE 0
#define VERSION 1
#define VALUE 2
#define SETTLED 3 /* twice the version at the last search, and HAS_CLAIMS */
#define PEEKING 4
#define CLAIMED 5
#define STAMP 6
#define FIRST(block) (6 + 2 * (block)) /* blocks count from 1 */
#define SECOND(block) (7 + 2 * (block))

#define HAS_CLAIMS 1
#define OPEN 1
#define PAID 2
#define SCRIBBLE 7

/* These change only by atomic instructions, which are fences. */
byte count[BLOCKS + 1];
byte claim;

bool is_given_back[BLOCKS + 1];
byte committed = 1; /* a bit for each round, and for the first state */

/* A dead task's stores all land, so its log needs no buffer. */
byte log_length;
byte log_address[2];
byte log_old[2];

inline retain(block)
{
	d_step { fenced(me); assert(count[block]); count[block]++ }
}

/*
 * Memory is given back long after it was freed, and the model trusts that a store which the reader
 * made before the free has landed by then.
 */
inline release(block)
{
	d_step {
		fenced(me);
		assert(count[block]);
		count[block]--;
		if
		:: !count[block] ->
			mem[FIRST(block)] = SCRIBBLE;
			mem[SECOND(block)] = SCRIBBLE;
#ifdef BROKEN_NO_PEEKING
			is_given_back[block] = true
#else
			is_given_back[block] = fenced(READER) && mem[PEEKING] != block
#endif
		:: else
		fi
	}
}

/* Gives no block if deaths have leaked them all. */
inline make_fresh()
{
	d_step {
		fresh = (!count[1] -> 1 : (!count[2] -> 2 : (!count[3] -> 3 : 0)));
		count[fresh] = fresh > 0;
		is_given_back[fresh] = false
	}
	if
	:: fresh -> store(FIRST(fresh), round); store(SECOND(fresh), round)
	:: else
	fi
}

inline lock()
{
	d_step { fenced(me); assert(!mem[STATE]); mem[STATE] = 1; old = mem[VALUE] }
}

inline will_change()
{
	load(version, VERSION);
	store(VERSION, version + 1)
}

inline pay()
{
	state = claim;
	if
	:: (state & (OPEN | PAID)) == OPEN && !dead[READER] ->
		load(object, CLAIMED);
		load(stamp, STAMP);
		if
#ifdef BROKEN_PAYS_OLD_CLAIMS
		:: claim == state ->
#else
		:: stamp >= settled / 2 && claim == state ->
#endif
			assert(object != fresh); /* that would be another object, in the same block */
			retain(object);
			d_step {
				fenced(me);
				won = claim == state;
				claim = (won -> state | PAID : claim)
			}
			if
			:: !won -> release(object)
			:: else
			fi
		:: else
		fi
	:: else
	fi
}

inline settle_readers()
{
	load(settled, SETTLED);
	will_change();
#ifndef BROKEN_NO_PAYMENT
	if
	:: settled & HAS_CLAIMS -> pay()
	:: else
	fi;
#endif
	d_step { settled = 0; state = 0; object = 0; stamp = 0; won = 0 }
	store(SETTLED, 2 * (version + 1))
}

inline logged_store(a, v)
{
	d_step { log_address[log_length] = a; log_old[log_length] = mem[a]; log_length++ }
	store(a, v)
}

inline undo()
{
	do
	:: log_length ->
		store(log_address[log_length - 1], log_old[log_length - 1]);
		d_step { log_length--; log_address[log_length] = 0; log_old[log_length] = 0 }
	:: else -> break
	od
}

inline commit()
{
	d_step { log_length = 0; committed = committed | 1 << round }
}

inline sole_store(v)
{
	atomic { store(VALUE, v); committed = committed | 1 << round }
}

inline commit_or_undo()
{
	if
	:: commit()
	:: undo()
	fi;
	store(STATE, 0)
}

inline replace()
{
	make_fresh();
	if
	:: fresh ->
		lock();
		settle_readers();
		sole_store(fresh);
		store(STATE, 0);
		release(old)
	:: else
	fi
}

inline change_a_copy()
{
	make_fresh();
	will_change();
	if
	:: fresh ->
		logged_store(VALUE, fresh);
		if
		:: settle_readers(); commit(); store(STATE, 0); release(old)
		:: undo(); store(STATE, 0); release(fresh)
		fi
	:: else -> store(STATE, 0)
	fi
}

/* The test of uniqueness comes after the lock, but may come before the new version. */
inline change()
{
	lock();
	if
	:: count[old] == 1 ->
#ifndef BROKEN_NO_VERSION
		will_change();
#endif
		logged_store(FIRST(old), round);
		logged_store(SECOND(old), round);
		commit_or_undo()
	:: else -> change_a_copy()
	fi
}

proctype writer()
{
	byte me = WRITER, round, old, fresh, version, settled, state, object, stamp;
	bool won;

	for (round : 1 .. ROUNDS) {
		{
#ifdef SCALAR
			lock();
			if
			:: sole_store(round); store(STATE, 0)
			:: logged_store(VALUE, round); commit_or_undo()
			fi
#else
			if
			:: replace()
			:: change()
			fi
#endif
		} unless {
			killed[me] && !dead[me] ->
			die();
			undo();
			store(STATE, 0)
		}
		d_step {
			old = 0; fresh = 0; version = 0; settled = 0; state = 0; object = 0;
			stamp = 0; won = 0
		}
	}
}

#define is_committed(round) (committed >> (round) & 1)

inline check_version()
{
	is_good = is_good && mem[VERSION] == version
}

inline check_lock()
{
	is_good = is_good && !mem[STATE]
}

inline look_again()
{
#ifndef BROKEN_LOOKS_AT_VERSION_ONLY
	check_lock();
#endif
	check_version()
}

inline peek(to, a)
{
	d_step { assert(!is_given_back[object]); to = mem[a] }
}

inline read_on_trust()
{
	store(PEEKING, object);
	check_version();
	if
	:: is_good ->
		peek(first, FIRST(object));
		peek(second, SECOND(object));
#ifndef BROKEN_NO_LAST_CHECK
		check_version();
#endif
		assert(!is_good || (first == second && is_committed(first)))
	:: else
	fi;
	store(PEEKING, 0)
}

inline use_share()
{
	peek(first, FIRST(object));
	peek(second, SECOND(object));
	assert(count[object] && first == second && is_committed(first))
}

inline take()
{
	store(CLAIMED, object);
	store(STAMP, version);
	d_step { fenced(me); claim = claim | OPEN }
	if
	:: mem[SETTLED] & HAS_CLAIMS
	:: else -> mem[SETTLED] = mem[SETTLED] | HAS_CLAIMS
	fi;
	look_again();
	is_held = is_good;
	if
	:: is_held -> retain(object)
	:: else
	fi;
	d_step { is_paid = (claim & PAID) != 0; claim = (claim | OPEN | PAID) + 1 }
	if
	:: is_paid -> release(object)
	:: else
	fi;
	if
	:: is_held ->
#ifndef BROKEN_NO_SECOND_LOOK
		look_again();
#endif
		if
		:: is_good -> use_share()
		:: else
		fi;
		release(object)
	:: else
	fi
}

inline read_object()
{
	version = mem[VERSION];
#ifndef BROKEN_IGNORES_LOCK
	check_lock();
#endif
	object = mem[VALUE];
#ifdef TAKES
	check_version();
#endif
	if
#ifdef TAKES
	:: is_good -> take()
#else
	:: is_good -> read_on_trust()
#endif
	:: else
	fi
}

inline read_scalar()
{
#ifdef BROKEN_TWO_LOADS
	check_lock();
	first = mem[VALUE];
#else
	d_step { check_lock(); first = mem[VALUE] }
#endif
	assert(!is_good || is_committed(first))
}

proctype reader()
{
	byte me = READER, reads, version, object, first, second;
	bool is_good, is_held, is_paid;

	{
		for (reads : 1 .. READS) {
			is_good = true;
#ifdef SCALAR
			read_scalar();
#else
			read_object();
#endif
			d_step {
				version = 0; object = 0; first = 0; second = 0; is_held = 0;
				is_paid = 0
			}
		}
	} unless { killed[me] -> die() }
}

init
{
	atomic {
#ifndef SCALAR
		mem[VALUE] = 1;
		count[1] = 1;
#endif
		run drainer(WRITER);
		run drainer(READER);
		run killer();
		run writer();
		run reader()
	}
#ifndef SCALAR
	timeout;
	assert(count[mem[VALUE]] && is_committed(mem[FIRST(mem[VALUE])]));
	assert(dead[WRITER] || dead[READER] || count[1] + count[2] + count[3] == 1)
#endif
}
