#!/bin/sh
# SPDX-License-Identifier: MIT
# gdb and perf name the functions and closures of a script that a user's own program runs.
. ../lib/tap.sh

cd "$SCRATCH" || exit

cat >host.c <<'END'
#include <klosure.h>

int main(int argc, char **argv)
{
	struct klo_script *script;
	struct klo_module *module;
	struct klo_task *task;

	return argc != 2 || klo_compile(argv[1], NULL, 0, &script) || klo_open(NULL, &task) ||
	       klo_load(task, script, &module) || klo_main(task, module);
}
END

# Each closure is a task's first function, so none is inlined away.
cat >desk.klo <<'END'
struct Desk { audit: fn() -> int }
fn open_desk(seed: int) -> Desk {
    Desk { audit: || { var x = seed; for i in 0..100_000_000 { x = x *% 31 +% i; } x } }
}
let report = || parse_int(to_str(pid()));
await spawn(report);
await spawn(|| parse_int(to_str(pid())));
await spawn(open_desk(pid()).audit);
END

# glibc's own frames have names only where its debugging symbols are installed.
gdb_names_closures() {
	gdb -q -nx -batch -ex 'set breakpoint pending on' -ex 'break report' -ex 'break open_desk::audit' \
		-ex 'break closure@7' -ex run -ex continue -ex continue -ex backtrace \
		--args ./host desk.klo >trace 2>&1
	cat trace
	same "report closure@7 open_desk::audit" \
		"$(sed -n 's/.*Breakpoint .* in \(.*\) ()$/\1/p' trace | xargs)" &&
		grep -q '^#.* closure_call' trace && ! grep -q '^#.* in ?? ()$' trace
}

perf_names_closures() {
	KLOSURE_DEBUG=perf perf record -q -N -e cpu-clock:u -o samples -- \
		sh -c 'echo $$ >pid; exec ./host desk.klo' &&
		perf report -i samples --stdio -q --sort symbol >profile
	rm -f "/tmp/perf-$(cat pid).map"
	contains "$(head -n 1 profile)" open_desk::audit
}

check "a host builds" cc -I"$SOURCE_DIR/user/include" -I"$SOURCE_DIR/uapi" host.c -o host \
	-L"$BUILD_DIR/lib" -Wl,-rpath,"$BUILD_DIR/lib" -lklosure
check "gdb breaks in closures by name" gdb_names_closures
if [ "$(id -u)" = 0 ] || [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ]; then
	check "perf names the closure that takes the time" perf_names_closures
else
	skip "perf names the closure that takes the time" "needs the right to use perf"
fi
finish
