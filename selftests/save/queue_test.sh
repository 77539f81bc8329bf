#!/bin/sh
# SPDX-License-Identifier: MIT
# Channels that copy their messages are saved whole, while blocks pass those round and undo some.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

QUEUES='struct Token { id: int, mark: char, laps: [int; 9] }
shared let left: chan<Token> = chan(4);
shared let right: chan<Token> = chan(4);'

each_token_is_saved_once() {
	cat >pass.klo <<END
$QUEUES
let pass = |from: chan<Token>, to: chan<Token>, fails: bool| lock {
    for _ in 0..2 {
        let token = from.try_recv()!;
        to.send(Token { laps: [token.laps[0] + 1; 9], ..token });
    }
    assert(!fails);
};
for id in 0..4 { left.send(Token { id, mark: 'é', laps: [0; 9] }); }
for round in 0..int::MAX {
    pass(left, right, false);
    try { pass(right, left, true); } catch _ {}
    pass(right, left, false);
    if round == 10 { print("passing"); }
}
END
	cat >count.klo <<END
$QUEUES
var ids: [int] = [];
while let token = left.try_recv() ?? right.try_recv() {
    assert(token.mark == 'é' && token.laps == [token.laps[0]; 9]);
    ids.push(token.id);
}
ids.sort();
print(ids);
END
	start passer run --name old pass.klo
	eventually grep -q passing passer.out || return
	for n in 1 2 3 4 5; do
		gives "" save old "file$n" && gives "" restore "file$n" "new$n" &&
			gives "[0, 1, 2, 3]" run --name "new$n" count.klo || return
	done
}

scene "each struct in a busy channel is saved once, and whole" each_token_is_saved_once
finish
