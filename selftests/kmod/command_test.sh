#!/bin/sh
# SPDX-License-Identifier: MIT
# The command, with worker processes, on each backend while the module is loaded.
. ../lib/tap.sh

count='var n = 0;
var jobs: [task<()>] = [];
for w in 1..=8 { jobs.push(submit(|| { for i in 0..100000 { n += w; } })); }
for job in jobs { await job; }
print(n);'

sums_exactly() {
	same 3600000 "$("$KLOSURE" eval --workers 8 --backend "$1" "$count")"
}

takes_the_module_by_default() {
	"$KLOSURE" eval --name default 'publish("one", 1);' &&
		contains "$("$KLOSURE" stat default)" kmod
}

keeps_its_backend() {
	"$KLOSURE" eval --name kept --backend futex 'publish("one", 1);' &&
		contains "$("$KLOSURE" eval --name kept --backend kmod 'print(1);' 2>&1)" \
			"uses the futex backend"
}

check "eight workers update one cell on kmod" sums_exactly kmod
check "eight workers update one cell on futex" sums_exactly futex
check "a new run takes the module by default" takes_the_module_by_default
check "a run keeps its backend" keeps_its_backend
finish
