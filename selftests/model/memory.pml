/* SPDX-License-Identifier: MIT */
/*
 * What the models share: memory with a store buffer for each task, as on x86-64, and a killer.
 * The including model defines TASKS, WORDS and DEATHS.
 */
#ifndef BUFFERED
#define BUFFERED 3
#endif

byte mem[WORDS];

typedef Buffer {
	byte length;
	byte address[BUFFERED];
	byte value[BUFFERED]
};

Buffer buffer[TASKS];
bool killed[TASKS];
bool dead[TASKS]; /* set only after a killed task's stores have all landed */
hidden byte at;

inline drain_one(t)
{
	mem[buffer[t].address[0]] = buffer[t].value[0];
	for (at : 1 .. BUFFERED - 1) {
		buffer[t].address[at - 1] = buffer[t].address[at];
		buffer[t].value[at - 1] = buffer[t].value[at]
	}
	buffer[t].address[BUFFERED - 1] = 0;
	buffer[t].value[BUFFERED - 1] = 0;
	buffer[t].length--
}

#define fenced(t) (buffer[t].length == 0)

inline store(a, v)
{
	d_step {
		buffer[me].length < BUFFERED;
		buffer[me].address[buffer[me].length] = a;
		buffer[me].value[buffer[me].length] = v;
		buffer[me].length++
	}
}

inline load(to, a)
{
	d_step {
		to = mem[a];
		for (at : 0 .. BUFFERED - 1) {
			if
			:: at < buffer[me].length && buffer[me].address[at] == a ->
				to = buffer[me].value[at]
			:: else
			fi
		}
		skip
	}
}

inline cas(won, a, from, to)
{
	d_step {
		fenced(me);
		won = mem[a] == from;
		mem[a] = (won -> to : mem[a])
	}
}

inline die()
{
	d_step {
		fenced(me);
		dead[me] = true
	}
}

proctype drainer(byte t)
{
end:	do
	:: d_step { !fenced(t); drain_one(t) }
	od
}

proctype killer()
{
	byte deaths, t;

	do
	:: atomic {
		deaths < DEATHS;
		select (t : 0 .. TASKS - 1);
		killed[t] = true;
		deaths++;
		t = 0
	}
	:: break
	od
}
