#!/bin/sh
# SPDX-License-Identifier: MIT
# The module as an administrator meets it: unloading, its parameter and its tracepoints.
. ../lib/tap.sh

tracing=/sys/kernel/tracing
parameter=/sys/module/klosure/parameters/track_cpu

refuses_to_unload_in_use() {
	! ./member_prog rmmod klosure && [ -c /dev/klosure ]
}

# Straight after a death, whose work is then still queued. Earlier tests' rings may linger a little.
unloads_and_loads_again() {
	for round in 1 2 3 4 5; do
		./member_prog || return
		tries=0
		until rmmod klosure; do
			[ $((tries += 1)) -lt 100 ] || return
			sleep 0.1
		done
		[ ! -e /dev/klosure ] || return
		insmod /klosure.ko && chmod 666 /dev/klosure || return
		echo "round $round"
	done
}

obeys_its_parameter() {
	before=$(cat $parameter)
	echo N >$parameter
	without=$(./member_prog)
	echo Y >$parameter
	with=$(./member_prog)
	echo "$before" >$parameter
	same "on-cpu not kept, on-cpu kept" "$without, $with"
}

traces() {
	echo 1 >$tracing/events/klosure/enable && ./member_prog
	echo 0 >$tracing/events/klosure/enable
	trace=$(sed 's/domain=[0-9]* //; s/addr=0x[0-9a-f]* //' $tracing/trace)
	contains "$trace" "klosure_wait: value=0x0 timeout_ns=1000000" &&
		contains "$trace" "klosure_wait_end: result=-110" &&
		contains "$trace" "klosure_wake: result=0" &&
		contains "$trace" "klosure_transition: from=0x0 to=0x1" &&
		contains "$trace" "klosure_death: slot=7 generation=1"
}

check "rmmod is refused while a run exists" refuses_to_unload_in_use
check "track_cpu decides what a new run publishes" obeys_its_parameter
check "waits, wakes, transitions and deaths are traced" traces
if [ -e /klosure.ko ]; then
	check "the module unloads and loads again" unloads_and_loads_again
else
	skip "the module unloads and loads again" "only a test guest's module is unloaded"
fi
finish
