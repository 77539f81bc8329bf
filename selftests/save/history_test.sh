#!/bin/sh
# SPDX-License-Identifier: MIT
# A broadcast's history is saved, also while it is being sent to.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

FEEDS='shared let feed: broadcast<(int, str)> = lossy_broadcast(8, 3);
shared let empty: broadcast<int> = lossy_broadcast(2, 2);
shared let nobody: [subscription<Departure>] = [];
shared var sent = 0;'

history_is_restored() {
	cat >send.klo <<END
$FEEDS
while true { feed.send((sent, to_str(sent))); sent += 1; if sent == 10 { print("sending"); } }
END
	cat >read.klo <<END
$FEEDS
let inbox = feed.subscribe();
let first = inbox.try_recv()!.0;
for i in 1..3 { assert(inbox.try_recv() == (first + i, to_str(first + i))); }
assert(first + 3 - sent == 0 || first + 3 - sent == 1);
print(inbox.try_recv(), inbox.missed(), empty.subscribe().try_recv(), nobody.len());
END
	start sender run --name old send.klo
	eventually grep -q sending sender.out && gives "" save old file &&
		gives "" restore file new && gives "null 0 null 0" run --name new read.klo
}

scene "a restored broadcast has its history" history_is_restored
finish
