#!/bin/bash
# SPDX-License-Identifier: MIT
# The demo's desk goes through kills, a save, the loss of its run and a change of its types.
# shellcheck disable=SC2317 # The functions are called through check.
. ../lib/tap.sh
PROGRAMS=$PWD/../../bench/desk
# shellcheck source=user/bench/desk/desk.sh
. "$SOURCE_DIR/user/bench/desk/desk.sh"

RESTING=20000

add_field() {
	cp -r "$DESK" "$SCRATCH/new" && DESK=$SCRATCH/new &&
		sed -i 's/^struct Book {/& venue: str = "X",/' "$DESK/book.klo" &&
		echo 'print(book.venue);' >>"$DESK/book.klo"
}

# The session is too long to end, so the save meets orders in every queue and block.
goes_on() (
	trap close_desk EXIT
	old=$DESK
	open_desk && fill_book && start_session 1000000000 0 || exit
	for stage in "${STAGES[@]}" "${STAGES[@]}"; do
		"$KLOSURE" save desk "$SCRATCH/file" &
		saver=$!
		restart_stage "$stage" && wait $saver || exit
	done
	stop_stages
	"$KLOSURE" rm desk && add_field &&
		"$KLOSURE" restore --types "$DESK/book.klo" "$SCRATCH/file" desk &&
		contains "$("$KLOSURE" run --name desk "$old/book.klo" --publish 2>&1 || true)" venue &&
		same X "$(desk_script book --publish)" && sent=$("$KLOSURE" get desk sent) &&
		start_session 20000 0 && end_session &&
		contains "$(desk_script audit)" "$sent orders took effect once each"
)

check "the book balances after a restore with a new field" goes_on
finish
