#!/bin/sh
# SPDX-License-Identifier: MIT
# When code is specialised, and when it must not be. ir/passes has a program for each degree.
. ../lib/tap.sh

# specialised COMMAND...: prints the name of each specialised function that it compiles.
specialised() {
	KLOSURE_DEBUG=dump-asm "$@" >"$SCRATCH/listing" 2>&1 || {
		tail "$SCRATCH/listing" >&2
		return 1
	}
	grep -E '\((by pattern|specialised|hot loop)\):$' "$SCRATCH/listing" || true
}

# script STATEMENTS: likewise. calls(n) makes 6n counted calls, and rounds(n, f) is a hot loop.
script() {
	cat >"$SCRATCH/program.klo" <<-EOF
		fn chain(depth: int) -> fn(int) -> int {
		    if depth == 0 { return |x| x; }
		    let inner = chain(depth - 1);
		    |x| inner(x) + 1
		}
		fn rounds(n: int, fs: [fn(int) -> int]) { for i in 0..n { fs[0](i); } }
		let trees = [chain(6 + args().len())];
		let calls = |n: int| { for i in 0..n { trees[i % trees.len()](i); } };
		let pipe: chan<int> = chan(1);
		let relay = |x: int| { pipe.send(x); pipe.recv() ?? 0 };
		let callees = [chain(args().len()), relay];
		$1
	EOF
	specialised "$KLOSURE" run "$SCRATCH/program.klo"
}

compiles() {
	names=$("$@") && [ -n "$names" ]
}

compiles_nothing() {
	names=$("$@") && same "" "$names"
}

# Samples fall on the same calls whatever the time between them.
speed_is_no_matter() {
	fast=$(script 'for i in 0..100 { calls(1000); }') &&
		slow=$(script 'for i in 0..100 {
			calls(1000);
			let start = now_ns();
			while now_ns() - start < 2000000 { }
		}') && [ -n "$fast" ] && same "$fast" "$slow"
}

# The top two closures have one pattern, and the pieces that each leaves out have one more each.
ahead_reaches_the_leaves() {
	same 3 "$(specialised ./host_calls_prog ahead | grep -c 'by pattern')"
}

check "a busy task specialises" compiles script 'for i in 0..100 { calls(1000); }'
check "it does so alike when it is slow" speed_is_no_matter
check "one that passes messages between short bursts does not" \
	compiles_nothing script 'for i in 0..100 { calls(1000); relay(i); }'
check "nor does one that polls a channel" \
	compiles_nothing script 'for i in 0..100 { calls(1000); pipe.try_recv(); }'
check "one long piece of work between two messages is specialised" \
	compiles script 'relay(0); calls(100000); relay(1);'
check "a long loop is replaced" compiles script 'rounds(300000, [callees[args().len()]]);'
check "a long loop whose callee passes messages is not" \
	compiles_nothing script 'rounds(300000, [callees[1 + args().len()]]);'
check "nothing is compiled in a lock block" \
	compiles_nothing script 'var held = 0; lock held { calls(100000); held += 1; }'
check "nothing is compiled in short calls from C" compiles_nothing specialised ./host_calls_prog
check "klo_compile_ahead() specialises the whole tree for them" ahead_reaches_the_leaves
finish
