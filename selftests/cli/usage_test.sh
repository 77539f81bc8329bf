#!/bin/sh
# SPDX-License-Identifier: MIT
# The command line, statuses, error reports, and a program's streams.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

commands="run eval check header dump worker ls rm gc verify stat top doctor completion"

help_and_version() {
	klo --help
	help=$out
	for command in $commands; do
		contains "$help" "  $command " && klo "$command" --help &&
			contains "$status $out" "Usage: klosure $command" || return
	done
	klo --version
	echo "$out" | grep -Eqx 'klosure [0-9]+\.[0-9]+\.[0-9]+'
}

usage_errors() {
	refuses 2 "Usage: klosure" &&
		refuses 2 "unknown command 'launch'" launch &&
		refuses 2 "did you mean 'klosure run a.klo'" a.klo &&
		refuses 2 "run needs a FILE" run &&
		refuses 2 "run has no option '--fast'" run --fast a.klo &&
		refuses 2 "--workers needs a value" run --workers &&
		refuses 2 "--interp takes no value" eval --interp=1 "" &&
		refuses 2 "unexpected argument 'b'" rm a b &&
		refuses 2 "one of --ir and --asm" dump a.klo &&
		refuses 2 "auto, kmod or futex" eval --backend fast "" &&
		refuses 2 "at most 480 workers" eval --workers 100000 "" &&
		refuses 2 "only a named run" eval --group 0 "" &&
		refuses 2 "nothing calls" eval 'fn main() { print(1); }' &&
		refuses 2 "missing.klo" run missing.klo &&
		KLOSURE_BACKEND=fast refuses 2 "KLOSURE_BACKEND" eval "" || return
	for bad in 0 -1 2x "" 99999999999999999999; do
		refuses 2 "--workers takes a number" eval --workers "$bad" "" &&
			refuses 2 "--heap takes a size" eval --heap "$bad" "" || return
	done
}

arguments_are_the_programs() {
	echo 'print(args(), await submit(|| args()));' >a.klo
	gives '["--help", "", "é"] ["--help", "", "é"]' run --workers=1 --heap 64M a.klo --help "" é
}

a_script_can_be_a_command() {
	printf '#!/usr/bin/env klosure\nprint(args());' >tool && chmod +x tool &&
		ln -s "$KLOSURE" klosure && same '["--help", "b"]' "$(PATH=$HERE:$PATH ./tool --help b)"
}

a_compile_error_runs_and_creates_nothing() {
	echo 'print(1); let x: int = "a";' >a.klo
	refuses 2 "a.klo:1:24" check a.klo && refuses 2 "a.klo:1:24" run --name r a.klo &&
		same "" "$out" && gives "" ls && echo 'print(1);' >a.klo && gives "" check a.klo
}

an_error_has_a_code_a_message_and_a_trace() {
	cat >a.klo <<-'END'
		fn pick(xs: [int], i: int) -> int { xs[i] }
		let job = submit(|| pick([1, 2], 5));
		print(await job);
	END
	for engine in --workers=1 --interp; do
		refuses 1 "error[out_of_range]: " run $engine a.klo &&
			contains "$err" "in pick at a.klo:1:" && contains "$err" "{ xs[i] }" &&
			contains "$err" "a.klo:3:" && contains "$err" "print(await job);" || return
	done
}

a_deep_trace_is_short() {
	refuses 1 "error[stack_overflow]" eval 'fn down(n: int) -> int { down(n + 1) + 1 } down(0);' &&
		contains "$err" "more calls" && [ "$(echo "$err" | wc -l)" -lt 20 ]
}

messages_are_safe_on_a_terminal() {
	escape=$(printf '\033')
	refuses 1 "[2J" eval 'fail("\u{1b}[2J");' && ! contains "$err" "$escape" &&
		refuses 2 "[2J" rm "${escape}[2J" && ! contains "$err" "$escape"
}

lines_are_read_as_people_write_them() {
	printf '\357\273\277a\r\n\nbc\nlast' >input
	gives '["a", "", "bc", "last"]' eval '
		var lines: [str] = [];
		while let line = read_line() { lines.push(line); }
		print(lines);' <input || return
	head -c 300000 /dev/zero | tr '\0' x >input
	gives "300000 null" eval 'print(read_line()!.len(), read_line());' <input
}

a_wait_for_input_can_be_cancelled() {
	mkfifo input
	# shellcheck disable=SC2094 # Holding it open for writing keeps it from ending.
	gives cancelled eval '
		let reader = spawn(|| read_line());
		sleep_ms(20);
		reader.cancel();
		try { await reader; } catch e { print(e.code); }' 3<>input <input
}

a_closed_pipe_ends_the_program_quietly() {
	for start in "say()" "await submit(say)"; do
		{
			"$KLOSURE" eval --workers 2 "
				submit(|| sleep_ms(100000));
				let say = || { while true { print(pid()); } };
				$start;" 2>err
			echo $? >status
		} | head -n 1 >first
		same "141 " "$(cat status) $(cat err)" && eventually is_gone "$(cat first)" || return
	done
}

a_workers_closed_pipe_is_only_the_jobs_error() {
	mkfifo worker.out
	head -n 1 <worker.out >/dev/null &
	"$KLOSURE" worker r >worker.out &
	started=$!
	refuses 1 "Broken pipe" eval --name r 'await submit(|| { while true { print(1); } });'
}

a_full_disk_is_an_error() {
	for arguments in "eval print(1);" --help; do
		# shellcheck disable=SC2086 # It holds several.
		"$KLOSURE" $arguments >/dev/full 2>err
		same 1 $? && contains "$(cat err)" "No space left on device" || return
	done
}

a_closed_stream_is_not_reused() {
	"$KLOSURE" eval --name r 'print("text");' >&- 2>err
	same 1 $? && contains "$(cat err)" "cannot write to standard output" && gives "r: ok" verify r
}

the_manual_has_every_command_and_option() {
	klo --help
	for word in $commands $(echo "$out" | grep -o -- '--[a-z]*'); do
		for page in user/cli/klosure.1 docs/cli.md; do
			sed 's/\\-/-/g; s/\\f[BIR]//g' "$SOURCE_DIR/$page" | grep -qw -- "$word" ||
				{ echo "$page lacks $word" && return 1; }
		done
	done
}

doctor_names_each_lack_and_its_fix() {
	klo doctor
	for topic in module io_uring membarrier "executable memory" tmpfs "address range" \
		"huge pages" "locked memory"; do
		echo "$out" | grep -Eq "^(ok|lacking) +$topic " || { echo "$out" && return 1; }
	done
	same "0 $(echo "$out" | grep -c ^lacking)" "$status $(echo "$out" | grep -c ' fix: ')" &&
		! contains "$out" "cannot hold" && KLOSURE_DIR=$HERE/no/runs klo doctor &&
		contains "$out" "no/runs cannot hold named runs"
}

scene "help and version" help_and_version
scene "usage errors name their cause" usage_errors
scene "what follows the file is the program's" arguments_are_the_programs
scene "a script can be a command" a_script_can_be_a_command
scene "a compile error runs and creates nothing" a_compile_error_runs_and_creates_nothing
scene "an error has a code, a message and a trace" an_error_has_a_code_a_message_and_a_trace
scene "a deep trace is short" a_deep_trace_is_short
scene "messages are safe on a terminal" messages_are_safe_on_a_terminal
scene "lines are read as people write them" lines_are_read_as_people_write_them
scene "a wait for input can be cancelled" a_wait_for_input_can_be_cancelled
scene "a closed pipe ends the program quietly" a_closed_pipe_ends_the_program_quietly
scene "a worker's closed pipe is only its job's error" a_workers_closed_pipe_is_only_the_jobs_error
scene "a full disk is an error" a_full_disk_is_an_error
scene "a closed stream's number is not reused" a_closed_stream_is_not_reused
scene "doctor names each lack and its fix" doctor_names_each_lack_and_its_fix
scene "the manual has every command and option" the_manual_has_every_command_and_option
finish
