#!/bin/sh
# SPDX-License-Identifier: MIT
# Named runs: their life, their files, and looking inside them.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

denied=$PWD/denied_prog

values_and_code_outlive_their_process() {
	gives "" eval --name r 'var n = 0; publish("next", || { n += 1; n });' &&
		contains "$err" "created run 'r'" && gives "" gc r || return
	for engine in --interp --heap=1M; do
		klo eval --name r $engine 'let next: fn() -> int = lookup("next"); print(next());'
		counts="$counts$out$err"
	done
	same 12 "$counts" && gives "r: ok" verify r && same 600 "$(stat -c %a "$KLOSURE_DIR/r")"
}

runs_are_listed_and_removed() {
	gives "" ls && gives "" eval --name b "" && gives "" eval --name a "" && klo ls &&
		same "a b" "$(echo "$out" | cut -d ' ' -f 1 | xargs)" && gives "" rm a || return
	for command in rm gc verify stat top; do
		refuses 1 "there is no run named 'a'" $command a || return
	done
	same b "$(ls "$KLOSURE_DIR")"
}

a_joined_run_keeps_its_cap() {
	gives "" eval --name r --heap 8M "" &&
		refuses 1 "error[out_of_memory]" eval --name r --heap 1G 'print([0; 2000000].len());'
}

a_name_is_no_path() {
	for name in "" . .. ../r a/b -r "a b" "$(printf %0201d 0)"; do
		refuses 2 "not a valid run name" eval --name "$name" "" &&
			refuses 2 "not a valid run name" rm -- "$name" || return
	done
	[ ! -e "$KLOSURE_DIR" ]
}

# refused_untouched TEXT: nothing joins or changes the run r.
refused_untouched() {
	before=$(cksum <"$KLOSURE_DIR/r")
	refuses 1 "$1" eval --name r "" && refuses 1 "$1" stat r && refuses 1 "$1" verify r &&
		same "$before" "$(cksum <"$KLOSURE_DIR/r")"
}

foreign_files_are_left_alone() {
	mkdir "$KLOSURE_DIR" && echo "precious text that is long enough" >"$KLOSURE_DIR/r" &&
		refused_untouched "not a Klosure run" && refuses 1 "not a Klosure run" rm r &&
		: >"$KLOSURE_DIR/r" && refused_untouched "not a Klosure run" &&
		mkdir "$KLOSURE_DIR/d" && refuses 1 "not a Klosure run" eval --name d "" &&
		mkfifo "$KLOSURE_DIR/p" && refuses 1 "not a Klosure run" eval --name p "" &&
		ln -s "$HERE/target" "$KLOSURE_DIR/s" && refuses 1 "symbolic link" eval --name s "" &&
		refuses 1 "symbolic link" rm s && [ ! -e target ]
}

damaged_runs_are_refused_and_can_be_removed() {
	gives "" eval --name r --heap 1M "" && head -c 8192 "$KLOSURE_DIR/r" >start || return
	chmod 666 "$KLOSURE_DIR/r" && refuses 1 "writable by every user" eval --name r "" &&
		chmod 600 "$KLOSURE_DIR/r" && cat start >"$KLOSURE_DIR/r" &&
		refused_untouched truncated && klo ls && contains "$out" truncated &&
		printf '\177' | dd of="$KLOSURE_DIR/r" bs=1 seek=8 conv=notrunc 2>/dev/null &&
		refused_untouched version && gives "" rm r && gives "" ls
}

not_even_root_joins_a_strangers_run() {
	gives "" eval --name r --heap 1M "" && chown 12345:12345 "$KLOSURE_DIR/r" &&
		chmod 666 "$KLOSURE_DIR/r" && refused_untouched "belongs to another user" &&
		chown 12345:0 "$KLOSURE_DIR/r" && chmod 660 "$KLOSURE_DIR/r" && gives "r: ok" verify r
}

shows() {
	"$KLOSURE" stat r | grep -q "$1"
}

stat_names_a_stopped_holder_and_its_waiter() {
	start holder eval --name r '
		var book = [1, 2, 3];
		let orders: chan<int> = chan(8);
		orders.send(1);
		orders.send(2);
		publish("orders", orders);
		publish("size", || book.len());
		lock book { print("holding"); sleep_ms(1000000); }'
	holder=$pid
	# A signal takes effect only when its target next has a CPU.
	line holder.out 1 && kill -STOP "$holder" && eventually shows "^$holder  *stopped" || return
	start waiter eval --name r --interp 'let size: fn() -> int = lookup("size"); print(size());'
	eventually shows "waited for by task . (pid $pid)" && klo stat r &&
		contains "$out" "(pid $holder, stopped)" && contains "$out" '"size": fn() -> int' &&
		contains "$out" "interpreter, because it was asked for" &&
		shows '^ *2  *8  *2  *0  chan<int> "orders"$' && kill -KILL "$holder" && reap "$pid" 0 &&
		shows "^deaths  *1 tasks, 1 recovered" && shows "0 members"
}

stat_names_a_member_that_is_late_for_a_pause() {
	start spinner eval --name r 'var n = 0; publish("n", || n); print("spinning"); loop { n += 1; }'
	spinner=$pid
	line spinner.out 1 && eventually shows "host  *running" && kill -STOP "$spinner" || return
	start collector gc r
	eventually shows " $spinner .*stopped, late for a pause" && klo stat --json r &&
		contains "$out" '"late": true' && kill -CONT "$spinner" && gives "" gc r
}

stat_and_doctor_say_what_is_denied() {
	gives "" eval --name relies --backend futex "" || return
	printf '#!/bin/sh\nexec "%s" "%s" "$@"\n' "$denied" "$KLOSURE" >confined && chmod +x confined
	KLOSURE=$HERE/confined
	start main eval --name r --backend futex --workers 1 'print(await submit(|| 42)); sleep_ms(1000000);'
	same 42 "$(line main.out 1)" && klo stat r &&
		contains "$out" "interpreter, because executable memory is denied" &&
		contains "$out" "because membarrier was denied; io_uring denied" &&
		refuses 1 membarrier eval --name relies "" && klo doctor &&
		same "0 3" "$status $(echo "$out" | grep -Ec '^lacking +(io_uring|membarrier|executable)')"
}

names_stay_text() {
	escape=$(printf '\033')
	gives "" eval --name r 'publish("a\u{1b}[2J\n\"\\\0\u{7f}\u{202e}é", 1);' && klo stat r &&
		contains "$out" 'a\u{1b}[2J\u{a}"\\u{0}\u{7f}\u{202e}é' && klo stat --json r &&
		contains "$out" '"a\u001B[2J\n\"\\\u0000\u007F\u202E\u00E9"' &&
		! contains "$out" "$escape"
}

stat_survives_churn() {
	start churn eval --name r '
		print("started");
		var i = 0;
		while true {
			let c: chan<int> = chan(1 + i % 3);
			publish(f"name {i % 50}", c);
			unpublish(f"name {(i + 25) % 50}");
			i += 1;
		}'
	line churn.out 1 || return
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		klo stat r --json
		same 0 "$status" && ! echo "$out" | grep '"name": "' | grep -v '"name [0-9]*"' || return
	done
}

scene "values and code outlive their process" values_and_code_outlive_their_process
scene "runs are listed and removed" runs_are_listed_and_removed
scene "a joined run keeps its cap" a_joined_run_keeps_its_cap
scene "a name is no path" a_name_is_no_path
scene "foreign files are left alone" foreign_files_are_left_alone
scene "damaged runs are refused, and can be removed" damaged_runs_are_refused_and_can_be_removed
if [ "$(id -u)" = 0 ]; then
	scene "not even root joins a stranger's run" not_even_root_joins_a_strangers_run
else
	skip "not even root joins a stranger's run" "needs root"
fi
scene "stat names a stopped holder and its waiter" stat_names_a_stopped_holder_and_its_waiter
scene "stat names a member that is late for a pause" stat_names_a_member_that_is_late_for_a_pause
scene "stat and doctor say what is denied" stat_and_doctor_say_what_is_denied
scene "names stay text" names_stay_text
scene "stat reads names while they change" stat_survives_churn
finish
