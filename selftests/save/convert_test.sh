#!/bin/sh
# SPDX-License-Identifier: MIT
# Restoring with new types, and without some names.
# shellcheck disable=SC2317,SC2016 # Functions are called through scene, and messages have backquotes.
. ../lib/tap.sh
. ../lib/process.sh

OLD=$PWD/convert/old.klo FILL=$PWD/convert/fill.klo NEW=$PWD/convert/new.klo

CONVERTED='Order { last: Event::Fill(-3, null), side: Side::Sell, venue: "X", qty: -5, note: "é", sizes: [1, 200], limit: 255, rates: [100, 101], owner: null }
[Side::Sell, Side::Buy] [1, 200] true true
Receipt { count: 12 } Order { last: Event::Open, side: Side::Buy, venue: "X", qty: 7, note: "new", sizes: [], limit: null, rates: [100, 101], owner: null }'

save_old() {
	gives "" run --name old "$OLD" && gives "" run --name old "$FILL" &&
		gives "" save old file && gives "" rm old
}

# save_source SOURCE
save_source() {
	gives "" eval --name old "$1" && gives "" save old file && gives "" rm old
}

converts() {
	save_old && gives "" restore --types "$NEW" file new && gives "new: ok" verify new &&
		gives "$CONVERTED" run --name new "$NEW"
}

converts_again() {
	sed 's/owner: str?,/owner: str?, fee: int = FEE,/' "$NEW" >newer.klo && save_old &&
		gives "" restore --types "$NEW" file new && gives "" save new file &&
		gives "" restore file same && gives "$CONVERTED" run --name same "$NEW" &&
		gives "" restore --types newer.klo file newer &&
		gives "$(echo "$CONVERTED" | sed 's/owner: null/&, fee: 100/')" run --name newer newer.klo
}

dry_run() {
	save_old && gives "nothing changes" restore --dry-run file new &&
		klo restore --dry-run --types "$NEW" --drop raw file new && same '"raw" is dropped
Event has its variants in a new order
Event::Cancel is added
Event::Fill.0 changes from i32 to int
Event::Fill.1 is added, as null
Order has its fields in a new order
Order.limit changes from u8? to int??
Order.note changes from str to str?
Order.owner is added, as null
Order.qty changes from i32 to int
Order.rates is added, as [100, 101]
Order.sizes changes from [u8] to [i16?]
Order.venue is added, as "X"
Side has its variants in a new order
Side::Short is added' "$(echo "$out" | LC_ALL=C sort)" && gives "" ls
}

# is_refused TYPES TEXT
is_refused() {
	echo "$1" >new.klo && refuses 1 "$2" restore --types new.klo file new && gives "" ls
}

losses() {
	save_source 'enum E { A, B(int) } struct In { n: int, e: E, o: u8? }
		struct Out { all: map<str, [In]> } shared var out = Out { all: map() };' || return
	e='enum E { A, B(int) }' at='"out".all[..][..]'
	is_refused "$e struct In { n: i32, e: E, o: u8? }" "$at.n: int cannot become i32" &&
		is_refused "$e struct In { n: u64, e: E, o: u8? }" "$at.n: int cannot become u64" &&
		is_refused "$e struct In { n: float, e: E, o: u8? }" "$at.n: int cannot become float" &&
		is_refused "$e struct In { n: int, e: E, o: u8 }" "$at.o: u8? cannot become u8" &&
		is_refused "$e struct In { n: int, e: E, o: i8? }" "$at.o: u8 cannot become i8" &&
		is_refused "$e struct In { e: E, o: u8? }" "$at: In.n is gone" &&
		is_refused "$e struct In { n: int, e: E, o: u8?, x: int }" "$at: In.x is new" &&
		is_refused 'enum E { A }' "$at.e: E::B is gone" &&
		is_refused 'enum E { A, B }' "$at.e: E::B.0 is gone" &&
		is_refused 'struct E {}' "$at.e: " &&
		is_refused 'struct In { n: what }' "new.klo:1:16"
}

broken_closure() {
	save_source 'enum E { A } var n = 7; publish("n", || n);
		publish("f", |e: E| match e { E::A => n }); publish("data", E::A);' &&
		is_refused 'enum E { A, B }' '"f": the closure `closure@2` cannot be restored' &&
		gives "" restore --types new.klo --drop f --drop n file new &&
		gives '["data"]' eval --name new 'print(names());'
}

tuple_keys() {
	save_source 'shared var m: map<(i32, str), int> = map(); m[(1, "a")] = 2;
		shared var s: sorted_map<(str, (u8, bool)), (int, int)> = sorted_map();
		s[("b", (1, true))] = (3, 4); s[("b", (1, false))] = (5, 6);
		shared var c: cache<(u8, u8), int> = cache(100000); c[(7, 8)] = 9;' &&
		gives "" restore file new && gives '{"(\"b\", (1, false))": [5, 6], "(\"b\", (1, true))": [3, 4]}' get new s &&
		gives "2 9" eval --name new 'shared var m: map<(i32, str), int> = map();
			shared var c: cache<(u8, u8), int> = cache(1); print(m[(1, "a")], c.get((7, 8)));'
}

generic_types() {
	mkdir -p old new &&
		echo 'pub struct Pair<A, B> { a: A, b: B } pub type Qty = i32; struct Own { n: int }
			pub struct Order { qty: Qty }' >old/lib.klo &&
		echo 'import "lib.klo" as lib; struct Book { best: (lib::Order, u8) }
			shared let book = Book { best: (lib::Order { qty: 5 }, 1) };
			shared let pair = lib::Pair { a: (1, "x"), b: [lib::Order { qty: 6 }] };
			publish("make", |n: int| lib::Pair { a: n, b: lib::Order { qty: n as lib::Qty } });' >old/main.klo &&
		echo 'const FEE: int = 3; pub type Qty = int; struct Own { other: str }
			pub struct Pair<A, B> { b: B, a: A, spare: [A] = [] }
			pub struct Order { qty: Qty, fee: int = FEE }' >new/lib.klo &&
		echo 'import "lib.klo" as l; const FEE: int = 9; struct Book { best: (l::Order, int), fee: int = FEE }
			let book: Book = lookup("book");
			let pair: l::Pair<(int, str), [l::Order]> = lookup("pair");
			let make: fn(int) -> l::Pair<int, l::Order> = lookup("make");
			print(book); print(pair); print(make(1 << 40).b);' >new/main.klo &&
		gives "" run --name old old/main.klo && gives "" save old file &&
		gives "" restore --types new/main.klo file new && gives "" save new file &&
		gives "" restore --types new/main.klo file again &&
		gives 'Book { best: (Order { qty: 5, fee: 3 }, 1), fee: 9 }
Pair { b: [Order { qty: 6, fee: 3 }], a: (1, "x"), spare: [] }
Order { qty: 1099511627776, fee: 3 }' run --name again new/main.klo &&
		echo 'import "lib.klo" as l; struct Order { qty: int }' >new/main.klo &&
		refuses 1 'two modules declare `Order`' restore --types new/main.klo file other
}

plain_structs() {
	save_source 'struct Leg { size: i8, flags: [bool; 2] } align(32) struct Plan { legs: [Leg; 2], grid: [[u8; 2]; 1] }
		let legs = [Leg { size: -1, flags: [true, false] }, Leg { size: 2, flags: [false, true] }];
		let plan = Plan { legs: legs as [Leg; 2], grid: [[3, 200]] };
		shared var plans = [plan, plan]; shared let legs_alone = plan.legs;
		publish("size", |p: Plan| p.legs[0].size as int + plan.legs[1].size as int);' &&
		gives "" restore file same && gives "same: ok" verify same &&
		gives '[{"size": -1, "flags": [true, false]}, {"size": 2, "flags": [false, true]}]' get same legs_alone &&
		echo 'const N = 2; struct Leg { flags: [bool; N], size: int, code: [u8; 3] = [7; 3] }
			align(64) struct Plan { note: u8 = 1, grid: [[i16; 2]; 1], legs: [Leg; N] }
			shared var plans: [Plan] = []; let size: fn(Plan) -> int = lookup("size");
			print(plans[1].grid, plans[1].legs[0], size(plans[0]));' >wider.klo &&
		gives "" restore --types wider.klo file wider && gives "wider: ok" verify wider &&
		gives '[[3, 200]] Leg { flags: [true, false], size: -1, code: [7, 7, 7] } 1' run --name wider wider.klo &&
		gives "" rm same && gives "" rm wider &&
		is_refused 'struct Leg { size: i8, flags: [bool; 3] }' "flags: [bool; 2] cannot become [bool; 3]" &&
		echo 'struct Leg { size: i8, flags: [bool; 2], note: str? }' >new.klo &&
		refuses 2 "a fixed array must" restore --types new.klo file new && gives "" ls
}

one_channel_two_types() {
	save_source 'struct S { c: chan<i8> } shared let c: chan<i8> = chan(1); shared let s = S { c };' &&
		is_refused 'struct S { c: chan<int> }' "would have to become both"
}

dropped_name_shares() {
	save_source 'let xs = ["a"]; var n = 1; publish("a", xs); publish("b", xs);
		publish("add", || { n += 1; }); publish("get", || n);' &&
		refuses 1 'no name "c" to drop' restore --drop c file new &&
		gives "" restore --drop a --drop add file new && gives '["a"] 1' eval --name new \
		'let b: [str] = lookup("b"); let get: fn() -> int = lookup("get"); print(b, get());'
}

scene "fields and variants are added, reordered, widened and made nullable" converts
scene "a converted run is saved, restored and converted again" converts_again
scene "a dry run lists the changes, and creates nothing" dry_run
scene "what could lose data is refused with its path" losses
scene "a closure that no longer compiles is named, and can be dropped" broken_closure
scene "tuples are keys of each container" tuple_keys
scene "generic types, tuples, aliases and modules are converted" generic_types
scene "plain structs and fixed arrays are restored and converted" plain_structs
scene "one channel cannot take two types" one_channel_two_types
scene "what a dropped name shared with others stays" dropped_name_shares
finish
