#!/bin/sh
# SPDX-License-Identifier: MIT
# The demo's book goes through kills, a save, the loss of its run and a change of its types.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

DEMO=$SOURCE_DIR/scripts/demo.klo

# The program is stopped so that it cannot resume the dead worker's batch; its other workers go on.
goes_on() {
	sed 's/^struct Account { position: int,/struct Account { venue: str = "X", position: int,/' \
		"$DEMO" >new.klo && echo 'print(book.house.venue);' >>new.klo &&
		start demo run --name desk --workers 2 "$DEMO" --pause-for-kill && demo=$pid &&
		holder=$(line demo.out 2 | cut -d' ' -f2) && kill -STOP "$demo" &&
		start saver save desk file && kill -KILL "$holder" && reap "$pid" 0 &&
		kill -KILL "$demo" && reap "$demo" 137 && gives "" rm desk &&
		gives "" restore --types new.klo file desk &&
		refuses 1 "venue" run --name desk "$DEMO" &&
		klo run --name desk --workers 2 new.klo && same "0 X" "$status ${out##*[[:space:]]}" &&
		contains "$out" "the book balances" && contains "$out" "Time to decide"
}

scene "the book balances after a restore with a new field" goes_on
finish
