#!/bin/sh
# SPDX-License-Identifier: MIT
# What pip installs, used outside the checkout and with no network.
. ../lib/tap.sh

data=$PWD
cd "$SCRATCH" || exit
unset MAKEFLAGS MAKELEVEL LD_LIBRARY_PATH PYTHONPATH
export PYTHONDONTWRITEBYTECODE=1 PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 PIP_NO_CACHE_DIR=1
export PKG_CONFIG_PATH="$SCRATCH/prefix/lib/pkgconfig"
python=$SCRATCH/env/bin/python

# installs ENVIRONMENT PIP_ARGUMENT...
installs() {
	/usr/bin/python3 -m venv --without-pip --system-site-packages "$1" &&
		"$1/bin/python" -m pip install --quiet --no-compile "$2" ${3:+"$3"} &&
		same "42 $SCRATCH/$1" "$("$1/bin/python" -c 'import klosure
run = klosure.open()
run.eval("publish(\"f\", |n: int| n + 1);")
library, = {line.split()[-1] for line in open("/proc/self/maps") if "libklosure" in line}
print(run.lookup("f")(41), library.partition("/lib/python")[0])')"
}

from_the_folder() {
	KLOSURE_BUILD=$BUILD_DIR installs env "$SOURCE_DIR/user/python"
}

# The full test builds the library from nothing. The short one has this build's objects, dated after
# the clone that pip will make.
from_a_git_url() {
	if [ -z "${KLOSURE_TEST_FULL:-}" ]; then
		export KLOSURE_BUILD="$SCRATCH/build"
		mkdir -p build/obj && cp -r "$BUILD_DIR/obj/user" build/obj &&
			find build -name '*.o' -exec touch -d tomorrow {} + || return
	fi
	git init -q --bare repository &&
		git --git-dir=repository --work-tree="$SOURCE_DIR" add -A &&
		git --git-dir=repository --work-tree="$SOURCE_DIR" -c user.name=test \
			-c user.email=test@localhost commit -qm all &&
		installs cloned --no-build-isolation "git+file://$SCRATCH/repository$1"
}

stubs_match_the_module() {
	"$python" -m mypy.stubtest --concise klosure._core
}

# Each example of the page is a program, and says what it prints.
example_runs() {
	mkdir "runs-$1" &&
		same "$(sed -n 's/.*# expect: //p' "$1")" "$(KLOSURE_DIR=runs-$1 "$python" -W error "$1")"
}

# plugs_in PLUG_IN ORDER: a library of the same process opens the run too.
plugs_in() {
	"$python" -c 'import ctypes, sys
if sys.argv[2] == "first": ctypes.CDLL(sys.argv[1])
import klosure
count = klosure.open("both").shared("count", "int")
count.value = 1
ctypes.CDLL(sys.argv[1]).add_one()
print(count.value)' "$PWD/$1" "$2" 2>&1
}

# shellcheck disable=SC2046 # The flags are words.
shares_a_process() {
	cc -shared -fPIC "$data/programs/plug_in.c" -o shared.so $(pkg-config --cflags --libs klosure) &&
		same 2 "$(plugs_in shared.so first)" && same 2 "$(plugs_in shared.so last)" &&
		cc -shared -fPIC "$data/programs/plug_in.c" -o static.so -Wl,--exclude-libs,ALL \
			$(pkg-config --static --cflags --libs klosure | sed 's/-lklosure/-l:libklosure.a/') &&
		contains "$(plugs_in static.so last)" "a second copy of the library"
}

# shellcheck disable=SC2046 # The flags are words.
relays_a_struct() {
	cp -r "$data/programs/relay" . && cd relay || return
	klosure=$SCRATCH/prefix/bin/klosure
	"$klosure" header quote.klo >quote.h &&
		cc first.c -o first $(pkg-config --cflags --libs klosure) &&
		c++ -std=c++17 second.cc -o second $(pkg-config --cflags --libs klosure) &&
		"$klosure" run --name relay last.klo && ./first && ./second && "$python" third.py &&
		same "Quote { hops: 3, name: [67, 43, 80, 0, 0], sides: [Side { size: 10, open: false }, \
Side { size: 21, open: true }], price: 3.0, at: -1000 }" "$("$klosure" run --name relay last.klo print)"
}

check "pip installs from the folder" from_the_folder
check "pip installs from a git URL, with no isolation" from_a_git_url ""
[ -z "${KLOSURE_TEST_FULL:-}" ] || { rm -rf repository cloned &&
	check "pip installs from a git URL's folder" from_a_git_url "#subdirectory=user/python"; }
check "the stubs match the module" stubs_match_the_module

awk '/^```$/ { file = "" } file { print >file } /^```python$/ { file = "line_" FNR ".py" }' \
	"$SOURCE_DIR/docs/python.md"
for example in line_*.py; do
	check "the manual's example at ${example%.py}" example_runs "$example"
done

check "make install" make -s -C "$SOURCE_DIR" install PREFIX="$SCRATCH/prefix"
check "a C library of the same process joins the same run" shares_a_process
check "one struct passes from C to C++ to Python to a script" relays_a_struct
finish
