#!/bin/sh
# SPDX-License-Identifier: MIT
# What stat says of channels and broadcasts.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

# shows PATTERN [OPTION]: a line of stat matches.
shows() {
	"$KLOSURE" stat r ${2:+"$2"} | grep -E "$1"
}

a_slow_subscriber_is_named() {
	feed='shared let feed: broadcast<str> = broadcast(4);'
	start slow eval --name r "$feed"'
		let inbox = feed.subscribe();
		print("subscribed");
		inbox.recv();
		sleep_ms(1000000);
		inbox.recv();'
	slow=$pid
	line slow.out 1 && start quick eval --name r "$feed"'
		let inbox = feed.subscribe();
		print("subscribed");
		for m in inbox {}' && line quick.out 1 &&
		start sender eval --name r "$feed"' while true { feed.send("tick"); }' &&
		eventually shows '^ +4 +4 +5 +0  broadcast<str> "feed", 1 waiting to send, 1 waiting to rec' &&
		shows "pid $slow, in a timed wait. has a lag of 4, and holds up senders" &&
		shows "receiving. has a lag of 0$" && shows '"holds_up_senders": true' --json &&
		shows '^klosure_channel_lag_max.*name="feed".* 4$' --prometheus && kill -KILL "$slow" &&
		eventually shows ' [1-9][0-9]*  broadcast<str>' && ! shows "pid $slow.* lag"
}

a_channel_needs_no_name() {
	start main eval --name r '
		let busy: chan<int> = chan(8);
		let done: chan<u8> = chan(3);
		done.send(1);
		done.close();
		while true { busy.send(1); busy.recv(); sleep_ms(1); assert(done.len() == 1); }'
	eventually shows '^ +[01] +8 +[0-9]+ +[1-9][0-9]{0,2}  chan<int>$' &&
		shows '^ +1 +3 +1 +0  chan<u8>, closed$'
}

scene "a slow subscriber is named, with its lag" a_slow_subscriber_is_named
scene "a channel is shown with its rate, though it has no name" a_channel_needs_no_name
finish
