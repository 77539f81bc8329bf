/* SPDX-License-Identifier: MIT */
/*
 * Finding, making and freeing one type (user/heap/types/intern.c and space.c), with deaths.
 *
 * The type has two blocks that it may be stored in. Tasks intern it with no poll in between, hold it
 * as a root, and drop it. The collector may take any time between two steps, and may die at any of
 * them, whereupon the next collection starts afresh.
 *
 * Checked: no block is freed while a task reads, builds or holds it, and two tasks that hold the
 * type hold the same block.
 */
#define TASKS 2
#define BLOCKS 2
#define COLLECTIONS 4
#define NONE 255
#define DEAD 254

byte epoch;
bool claimed[BLOCKS];
bool in_table[BLOCKS];
byte fate[BLOCKS];
byte next[BLOCKS];
byte head = NONE;

bool interning[TASKS]; /* a pause waits for these */
byte using[TASKS] = NONE;
byte held[TASKS] = NONE;

active [TASKS] proctype task()
{
	byte first, at;

end:
	do
	:: held[_pid] = NONE
	:: atomic { held[_pid] == NONE -> interning[_pid] = true; first = head }
search:
		atomic { at = first; using[_pid] = at }
		do
		:: atomic { at != NONE && fate[at] != DEAD ->
#ifndef BROKEN_NO_TOUCH
			fate[at] = epoch;
#endif
			goto found }
		:: atomic { at != NONE && fate[at] == DEAD -> at = next[at]; using[_pid] = at }
		:: at == NONE -> break
		od;
		atomic {
			if
			:: !claimed[0] -> at = 0
			:: !claimed[1] -> at = 1
			:: else -> goto done
			fi;
			claimed[at] = true;
			using[_pid] = at;
			fate[at] = epoch
		}
		if
		:: in_table[at] = true
		:: goto done /* it dies */
		fi;
		atomic {
			next[at] = first;
			if
			:: head == first -> head = at
			:: else -> first = head; goto search
			:: goto done
			fi
		}
found:
		atomic {
			assert(held[1 - _pid] == NONE || held[1 - _pid] == at);
			held[_pid] = at
		}
done:
		atomic { interning[_pid] = false; using[_pid] = NONE; first = 0; at = 0 }
	od
}

#define is_used(b) (using[0] == b || using[1] == b || held[0] == b || held[1] == b)

inline may_die()
{
	if
	:: skip
	:: goto again
	fi
}

active proctype collector()
{
	bool unused[BLOCKS], seen[BLOCKS], listed[BLOCKS];
	byte b;

again:
	if
	:: epoch == COLLECTIONS -> goto over
	:: else
	fi;
	for (b : 0 .. BLOCKS - 1) { unused[b] = claimed[b] }
	atomic {
		!interning[0] && !interning[1];
		epoch++;
		for (b : 0 .. BLOCKS - 1) { seen[b] = held[0] == b || held[1] == b }
	}
	for (b : 0 .. BLOCKS - 1) {
		atomic {
#ifdef BROKEN_LATE_SURVEY
			unused[b] = claimed[b];
#endif
			listed[b] = in_table[b];
			unused[b] = unused[b] && !listed[b]
		}
	}
	for (b : 0 .. BLOCKS - 1) {
		atomic {
			assert(!unused[b] || !is_used(b));
			claimed[b] = claimed[b] && !unused[b];
			may_die()
		}
	}
	for (b : 0 .. BLOCKS - 1) {
		if
		:: atomic { listed[b] && !seen[b] && (fate[b] == DEAD || fate[b] < epoch) ->
			fate[b] = DEAD;
			may_die() }
			atomic {
				if
				:: head == b -> head = next[b]
				:: head == 1 - b && next[1 - b] == b -> next[1 - b] = next[b]
				:: else
				fi;
				may_die()
			}
			in_table[b] = false
		:: else
		fi
	}
	goto again;
over:
}
