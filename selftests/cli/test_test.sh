#!/bin/sh
# SPDX-License-Identifier: MIT
# The commands `test` and `check`.
# shellcheck disable=SC2317,SC2016 # scene calls the functions; the backquotes are the messages'.
. ../lib/tap.sh
. ../lib/process.sh

passing() {
	mkdir -p all/sub all/.hidden && echo 'test "hidden" { fail("no"); }' >all/.hidden/x.klo &&
		echo 'not a script' >all/notes.txt &&
		echo 'pub fn two() -> int { 2 } test "own" { assert(two() == 2); }' >all/sub/lib.klo &&
		cat >all/main.klo <<-'END' || return
			import "sub/lib.klo" as lib;
			fail("statements do not run");
			test "fresh" { shared var n = 0; n += 1; print("unseen"); assert(n == 1); }
			test "fresh again # TODO\n" { shared var n = 0; n += lib::two(); assert(n == 2); }
			test "alone" { assert(read_line() == null && args() == [] && await submit(pid) != pid()); }
		END
	for engine in --workers=1 --interp; do
		echo input | gives 'TAP version 13
ok 1 - all/main.klo: fresh
ok 2 - all/main.klo: fresh again \# TODO\u{a}
ok 3 - all/main.klo: alone
ok 4 - all/sub/lib.klo: own
ok 5 - all/sub/lib.klo: own
1..5' test "$engine" all all/sub/lib.klo || return
	done
}

failing() {
	echo 'let x = ;' >broken.klo && cat >a.klo <<-'END' || return
		test "unequal" { print("ok 9 \x1b"); assert([1].len() == 2); }
		test "unawaited" { spawn(|| fail("late")); }
		test "exits" { exit(3); }
		test "passes" { }
	END
	klo test a.klo broken.klo missing.klo
	same 1 "$status" && same 'not ok 1 - a.klo: unequal
not ok 2 - a.klo: unawaited
not ok 3 - a.klo: exits
ok 4 - a.klo: passes
not ok 5 - broken.klo
not ok 6 - missing.klo
1..6' "$(echo "$out" | grep -v '^#\|^TAP')" || return
	for text in '# ok 9 \u{1b}' '#    left: 1' '#   right: 2' 'in test unequal at a.klo:1:' \
		'# error[failed]: late' '# it exited with status 3' '# broken.klo:1:9: error' \
		'# No such file' '# 5 of 6 failed'; do
		contains "$out" "$text" || return
	done
}

killed() {
	printf %s 'test "killed" { write_file("pid", f"{pid()}\n"); loop { sleep_ms(10); } } test "next" { }' >a.klo
	start tests test a.klo && kill -KILL "$(line pid 1)" && reap "$pid" 1 &&
		contains "$(cat tests.out)" "not ok 1 - a.klo: killed
# its process was killed: Killed
ok 2 - a.klo: next"
}

none() {
	echo 'print(1);' >a.klo && refuses 1 "found no" test . && refuses 2 "needs a PATH" test
}

# Each line that ends in a comment must get that warning, and no other line may get one.
warnings() {
	echo 'pub fn used() {} pub fn twice(n: int) -> int { 2 * n }' >lib.klo &&
		echo 'fn spare() {}' >spare.klo && echo 'print("effect");' >effect.klo &&
		echo 'pub fn thrice(n: int) -> int { 3 * n }' >method.klo &&
		echo 'import "lib.klo" as lib; fn never<T>(x: T) { lib::used(); }' >generic.klo &&
		cat >a.klo <<-'END' || return
			import "lib.klo" as lib;
			import "lib.klo" as again;
			import "method.klo" as method;
			import "spare.klo"; // nothing of this file is used
			import "generic.klo" as generic; // nothing of this file is used
			import "effect.klo";
			let idle = 1; // `idle` is never used
			let (_quiet, loud) = (1, 2); // `loud` is never used
			shared var named = 0;
			fn f<T>(ignored: T) -> int {
			    for i in 0..2 { lib::used(); } // `i` is never used
			    return 1;
			    2 // this code cannot be reached
			}
			f(1.thrice()); // this `int` is never used
			_ = f("a");
			var xs = [1];
			xs.pop(); xs.first()!; await spawn(|| 1); spawn(|| 2);
			xs.slice(0, 0); // this `[int]` is never used
			let c: chan<int> = chan(1);
			c.try_send(1); // this `bool` is never used
			c.recv();
			try { } catch e { } // `e` is never used
			if let n = xs.last() { } // `n` is never used
			match (1, 2) { (a, b) if a > 0 => print(b), (1, x) | (x, 1) => print(x), _ => {} }
			fn call<T>(g: fn() -> T) { g(); } call(|| 1);
			loop { if xs == [] { break; } exit(0); }
			fail("end");
			print(1); // this code cannot be reached
		END
	klo check a.klo
	same 0 "$status" && same "$(grep -n // a.klo | sed 's,:.*// , ,')" \
		"$(echo "$err" | sed -n 's/^[a-z.]*:\([0-9]*\):[0-9]*: warning:/\1/p')" &&
		echo 'let idle = 1;' >b.klo && gives "" run b.klo && same "" "$err" &&
		echo 'let idle = 1; print(nothing);' >b.klo && refuses 2 "error" check b.klo &&
		! contains "$err" warning >/dev/null && gives "" check lib.klo && same "" "$err"
}

scene "tests that pass, each alone in a run" passing
scene "each kind of failure is shown" failing
scene "a test that is killed fails alone" killed
scene "no test is a failure" none
scene "check shows warnings" warnings
finish
