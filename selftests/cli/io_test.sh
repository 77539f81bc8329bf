#!/bin/sh
# SPDX-License-Identifier: MIT
# A script's input, output, files and environment.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

# Enough lines to open the buffer, and the last ones stay in it.
BURST='fn burst() { for i in 1..=2000 { print(i); } }'

# in_order SOURCE [OPTION...]: its output, to a file and to a pipe, is the burst and then `after`.
in_order() {
	source="$BURST $1"
	shift
	{ seq 2000 && echo after; } >expected
	"$KLOSURE" eval "$@" "$source" >file 2>&1
	"$KLOSURE" eval "$@" "$source" 2>&1 | cat >piped
	for output in file piped; do
		head -n 2001 "$output" | cmp expected - || { echo "$source" && return 1; }
	done
}

# After its burst the first task only spins, so that nothing later flushes for it.
order_between_processes() {
	pair='let c: chan<int> = chan(1); let ready: chan<int> = chan(0); var done = false;
		let after = || { print("after"); done = true; };
		submit(|| { ready.send(0); c.recv(); after(); }); ready.recv();'
	for engine in --workers=2 --interp; do
		in_order "$pair burst(); c.send(1); while !done {}" "$engine" &&
			in_order "$pair burst(); c.close(); while !done {}" "$engine" &&
			in_order 'var done = false; await submit(|| 1); burst();
				submit(|| { print("after"); done = true; }); while !done {}' "$engine" &&
			in_order 'await submit(burst); print("after");' "$engine" &&
			in_order 'try { await submit(|| { burst(); fail("x"); }); } catch { print("after"); }' \
				"$engine" &&
			in_order 'var turn = 0; submit(|| { turn = 1; while turn == 1 {} print("after"); turn = 3; });
				while turn == 0 {} for i in 1..2000 { print(i); }
				lock turn { print(2000); turn = 2; } while turn == 2 {}' "$engine" || return
	done
}

order_in_a_process() {
	in_order 'burst(); eprint("after");' && in_order 'await spawn(burst); write("after\n");' &&
		in_order 'burst(); print("after"); exit(0);' &&
		in_order 'burst(); print("after"); fail("end");' &&
		in_order 'await submit(|| { burst(); print("after"); exit(3); });'
}

# The reader starts late, so the pipe is full when the program wants to end.
slow_reader() {
	for end in '' 'exit(0);' 'fail("end");'; do
		same 30000 "$("$KLOSURE" eval "for i in 0..30000 { print(i); } $end" 2>/dev/null |
			{ sleep 0.1 && wc -l; })" || return
	done
}

busy_task_is_flushed() {
	start busy eval "$BURST burst(); loop {}" && same 2000 "$(line busy.out 2000)"
}

whole_lines() {
	source='for t in [0, 1, 2, 3].map(|n| { let f = || { for i in 0..20000 { print(n, i, "x".repeat(i % 90), n); } };
		if n < 2 { spawn(f) } else { submit(f) } }) { await t; }'
	"$KLOSURE" eval --workers 2 "$source" >file && "$KLOSURE" eval --workers 2 "$source" | cat >piped || return
	for output in file piped; do
		# shellcheck disable=SC2016 # It is awk's.
		awk '$1 != $NF || $2 != seen[$1]++ || (NF == 4 ? length($3) : 0) != $2 % 90 { exit 1 }
			END { exit NR != 80000 }' "$output" || return
	done
}

# few_system_calls SOURCE: it prints a million lines.
few_system_calls() {
	"$KLOSURE" eval "$1"'
		eprint(from_utf8(read_file("/proc/self/io"))!.lines().filter(|s| s.starts_with("syscw"))[0].split()[1]);' \
		2>count >/dev/null && [ "$(cat count)" -lt 100000 ]
}

lost_output_is_an_error() {
	"$KLOSURE" eval 'for i in 0..1000000 { print(i); }' 2>err | head -n 1 >out
	same "0 " "$(cat out) $(cat err)" || return
	# The file has room for the lines that go out before the buffer opens, but not for the rest.
	truncate -s $(((1 << 30) - 4000)) out
	(ulimit -f $((1 << 21)) && "$KLOSURE" eval --heap 8M 'for i in 0..1500 { print(i); }' >>out 2>err)
	same 1 $? && contains "$(cat err)" "cannot write to standard output"
}

binary_streams() {
	head -c 300001 /dev/urandom >data &&
		"$KLOSURE" eval 'loop { let b = read_bytes(1 + random(70000)); if b == [] { break; } write(b); }' \
			<data >copy && cmp data copy || return
	printf 'head\n\357\273\277\377x\nrest' | gives '[104] ead [239, 187, 191, 255] x [114, 101, 115, 116] [] []' \
		eval 'print(read_bytes(1), read_line(), read_bytes(4), read_line(), read_bytes(1 << 60),
			read_bytes(0), read_bytes(1));' &&
		{ printf a && sleep 0.05 && printf b; } | gives '[97, 98]' eval 'print(read_bytes(2));' &&
		refuses 1 "longer than the heap" eval --heap 8M 'read_bytes(1 << 40);' </dev/zero &&
		refuses 1 "cannot read -1 bytes" eval 'read_bytes(-1);' &&
		gives '1[2]é' eval "write(1); write([2]); write('é');"
}

files() {
	head -c 3000001 /dev/urandom >data && echo 'an older and longer text' >'a é' &&
		gives "" eval 'write_file("copy", await submit(|| read_file("data"))); write_file("a é", "new");
			write_file("empty", []); assert(read_file("empty") == []);' &&
		cmp data copy && same new "$(cat 'a é')" &&
		head -c 100000 data | gives 100000 eval 'print(read_file("/dev/stdin").len());'
}

bad_files() {
	truncate -s 1T huge &&
		refuses 1 'error[io]: cannot read "missing": No such file' eval 'read_file("missing");' &&
		refuses 1 'cannot read ".": Is a directory' eval 'read_file(".");' &&
		refuses 1 'error[io]: cannot read "huge": it does not fit in the heap' eval 'read_file("huge");' &&
		refuses 1 'whose cap is 16 MiB' eval --heap 16M 'read_file("/dev/zero");' &&
		refuses 1 'goes on after a NUL' eval 'write_file("a\0b", "");' && [ ! -e a ] &&
		refuses 1 'cannot write "no/a": No such file' eval 'write_file("no/a", "");' &&
		refuses 1 'cannot write "/dev/full": No space' eval 'write_file("/dev/full", "x");' &&
		mkfifo fifo && gives cancelled eval 'let t = spawn(|| read_file("fifo")); sleep_ms(20); t.cancel();
			try { await t; } catch e { print(e.code); }'
}

environment() {
	A='B=é' EMPTY='' BAD=$(printf '\377') && export A EMPTY BAD
	gives '["B=é", "", null, null, null, null]' eval 'print(["A", "EMPTY", "a", "A=B", "A\0", ""].map(env));' &&
		refuses 1 '"BAD": it is not UTF-8' eval 'env("BAD");'
}

scene "what a task has printed goes before what it leads another process to print" order_between_processes
scene "and before its errors and its end" order_in_a_process
scene "a slow reader gets every line" slow_reader
scene "the output of a task that only computes comes out" busy_task_is_flushed
scene "lines of threads and workers stay whole and in order" whole_lines
scene "a burst takes few system calls" few_system_calls 'for i in 0..1000000 { print(i); }'
scene "also one that comes from a channel" few_system_calls 'let c: chan<int> = chan(1000000);
	for i in 0..1000000 { c.send(i); } c.close(); for i in c { print(i); }'
scene "a failed write of the buffer is reported" lost_output_is_an_error
scene "bytes in and out" binary_streams
scene "files" files
scene "files that cannot be used" bad_files
scene "the environment" environment
finish
