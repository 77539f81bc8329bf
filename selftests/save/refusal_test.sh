#!/bin/sh
# SPDX-License-Identifier: MIT
# Files that cannot be restored or written: the cause is named, and nothing is left or lost.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

SAVED=$PWD/format-1.saved

# is_refused TEXT ARGUMENT...
is_refused() {
	text=$1
	shift
	refuses 1 "$text" restore "$@" run && gives "" ls
}

# altered OFFSET OCTAL TEXT
altered() {
	cp "$SAVED" file && printf '%b' "\\0$2" | dd of=file bs=1 seek="$1" conv=notrunc &&
		is_refused "$3" file
}

truncated() {
	for size in 5 22 30 9000 $(($(wc -c <"$SAVED") - 1)); do
		head -c "$size" "$SAVED" >file && is_refused "is truncated" file || return
	done
}

foreign() {
	: >empty && is_refused "is empty" empty && is_refused "not a saved run" "$KLOSURE" &&
		is_refused "not a saved run" /dev/zero && is_refused "Is a directory" . &&
		is_refused "No such file" missing
}

name_taken() {
	gives "" eval --name run 'publish("n", 1);' && refuses 1 "already exists" restore "$SAVED" run &&
		gives 1 eval --name run 'let n: int = lookup("n"); print(n);'
}

small_heap() {
	gives "" eval --name big 'publish("xs", [1; 500000]);' && gives "" save big file &&
		gives "" rm big && is_refused "heap" --heap 1M file
}

from_pipe() {
	# shellcheck disable=SC2002 # A pipe has no size.
	cat "$SAVED" | "$KLOSURE" restore /dev/stdin run && gives "run: ok" verify run
}

bad_targets() {
	gives "" eval --name run "" && mkfifo pipe && refuses 1 "not a regular file" save run pipe &&
		refuses 1 "not a regular file" save run . &&
		refuses 1 "No such file" save run missing/file &&
		refuses 1 "a run's own file" save run "$KLOSURE_DIR/run" &&
		refuses 1 "no run named" save missing file && gives "run: ok" verify run
}

no_room() {
	mkdir backups && gives "" eval --name run --heap 8M 'publish("xs", [1; 100000]);' &&
		echo earlier >backups/file &&
		(ulimit -f 100 && refuses 1 "File too large" save run backups/file) &&
		same "file earlier" "$(ls -A backups) $(cat backups/file)"
}

modes() {
	gives "" eval --name own "" && gives "" eval --name ours --group "$(id -g)" "" &&
		: >target && ln -s target link && gives "" save own link && gives "" save ours ours &&
		[ -L link ] && [ -s target ] && same "600 660" "$(stat -c %a target ours | xargs)"
}

scene "a truncated file" truncated
scene "an altered file" altered 5000 377 "has been altered"
scene "a file from a newer release" altered 22 027 "has format 23, from a newer Klosure"
scene "what is no saved run" foreign
scene "a name that is taken" name_taken
scene "a heap that is too small" small_heap
scene "a pipe can be restored from" from_pipe
scene "a save replaces only a regular file" bad_targets
scene "a save that runs out of room keeps the earlier file" no_room
scene "the file has the run's mode, also through a link" modes
finish
