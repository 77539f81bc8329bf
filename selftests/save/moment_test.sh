#!/bin/sh
# SPDX-License-Identifier: MIT
# A save beside writers that run, are killed, or keep their locks.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

LEDGER=$PWD/ledger.klo
ROUNDS=${KLOSURE_TEST_FULL:+300}

start_trader() {
	start "$1" run --name bank "$LEDGER" trade && same trading "$(line "$1.out" 1)"
}

balanced() {
	gives "" run --name bank "$LEDGER" open && start_trader steady || return
	steady=$pid
	for _ in $(seq "${ROUNDS:-8}"); do
		start_trader victim && victim=$pid && start saver save bank file &&
			kill -KILL "$victim" && reap "$pid" 0 && reap "$victim" 137 &&
			gives "" restore file copy && gives 5000 run --name copy "$LEDGER" audit &&
			gives "" rm copy || return
	done
	# A trader that the save had cost a deadlock would have ended with that error.
	kill -KILL "$steady" && reap "$steady" 137 && gives "bank: ok" verify bank
}

# Tokens go round a ring of channels, and each of two movers may have one in its hand.
moving() {
	rings='let rings: [chan<[int]>] = lookup("rings");'
	gives "" eval --name ring 'let rings = [0; 3].map(|_| -> chan<[int]> { chan(100) });
		for i in 0..90 { rings[i % 3].send([i]); } publish("rings", rings);' || return
	for mover in one two; do
		start $mover eval --name ring "$rings print(); for i in 0..int::MAX {
			assert(rings[(i + 1) % 3].try_send(rings[i % 3].recv()!)); }" &&
			line $mover.out 1 || return
	done
	for _ in $(seq "${ROUNDS:-8}"); do
		gives "" save ring file && gives "" restore file copy &&
			gives true eval --name copy "$rings var seen: map<int, bool> = map();
			for ring in rings { while let token = ring.try_recv() {
				assert(!seen.has(token[0])); seen[token[0]] = true; } }
			print(seen.len() >= 88);" && gives "" rm copy || return
	done
	same "" "$(cat one.err two.err)"
}

# The same in blocks, where none may be missing. Some also count themselves, and tell a broadcast.
moving_in_blocks() {
	state='shared let rings = [0; 3].map(|_| -> chan<[int]> { chan(30) }); shared var moves = 0;
		shared let news: broadcast<int> = lossy_broadcast(4, 1);'
	gives "" eval --name ring "$state news.send(0); for i in 0..30 { rings[i % 3].send([i]); }" || return
	for mover in one two; do
		start $mover eval --name ring "$state print(); for i in 0..int::MAX { try { lock {
			rings[(i + 1) % 3].send(rings[i % 3].recv()!);
			if i % 5 == 0 { moves += 1; news.send(moves); }
			assert(i % 7 > 0); } } catch {} }" && line $mover.out 1 || return
	done
	for _ in $(seq "${ROUNDS:-8}"); do
		gives "" save ring file && gives "" restore file copy &&
			gives "true true" eval --name copy "$state var seen: [int] = [];
			for ring in rings { while let token = ring.try_recv() { seen += token; } }
			seen.sort(); var all: [int] = []; for i in 0..30 { all.push(i); }
			print(seen == all, news.subscribe().recv()! == moves);" && gives "" rm copy || return
	done
	same "" "$(cat one.err two.err)"
}

# Its output has come back, is past the capacity, and is past the ring.
beside_open_block() {
	state='shared let input: chan<str> = chan(2); shared let output: chan<int> = chan(1);'
	start filler eval --name run "$state"' input.send("a"); input.send("b");
		spawn(|| lock { for i in 0..20 { output.send(i); } }); while output.len() < 20 { sleep_ms(1); }
		try { lock { output.recv(); fail("no"); } } catch {}
		lock { input.recv(); output.send(99); print(); while true { sleep_ms(1000); } }' &&
		line filler.out 1 && kill -STOP "$pid" && gives "" save run file &&
		gives "" restore file copy && gives "a b 20 true" eval --name copy "$state"'
			let length = output.len(); var in_order = true;
			for i in 0..length { in_order = in_order && output.recv()! == i; }
			print(input.recv()!, input.recv()!, length, in_order);'
}

behind_holder() {
	gives "" run --name bank "$LEDGER" open && echo earlier >file &&
		start holder run --name bank "$LEDGER" hold && line holder.out 1 &&
		kill -STOP "$pid" && refuses 1 "process $pid " save bank file &&
		same earlier "$(cat file)" && kill -KILL "$pid" && reap "$pid" 137 &&
		gives "" save bank file
}

scene "the total is right in each file" balanced
scene "no message is lost or doubled, and no channel seems full" moving
scene "blocks that move messages lose none" moving_in_blocks
scene "an open block's receives are queued, and its sends absent" beside_open_block
scene "a save behind a stopped holder names it, and keeps the earlier file" behind_holder
finish
