#!/bin/sh
# SPDX-License-Identifier: MIT
# A file sees its own items, and those of the files that it imports however indirectly.
# shellcheck source=selftests/lib/tap.sh
. ../lib/tap.sh
cd "$SCRATCH" || exit
mkdir lib
echo 'import "lib/user.klo"; import "lib/base.klo"; fn mine() -> int { 1 } print(use());' >main.klo
echo 'struct Base { n: int }' >lib/base.klo
echo 'import "../lib/./base.klo";' >lib/middle.klo

# refuses SOURCE HELP: with that as lib/user.klo.
refuses() {
	echo "$1" >lib/user.klo
	contains "$("$KLOSURE" check main.klo 2>&1)" "$2"
}

# gives SOURCE OUTPUT
gives() {
	echo "$1" >lib/user.klo
	same "$2" "$("$KLOSURE" run main.klo 2>&1)"
}

# shellcheck disable=SC2016 # The backquotes are the messages'.
{
	check "not its importer's" refuses 'fn use() -> int { mine() }' 'add an `import` of main.klo'
	check "not its sibling's" refuses 'fn use() -> int { Base { n: 2 }.n }' 'add `import "base.klo";`'
}
check "through another file" gives 'import "middle.klo"; fn use() -> int { Base { n: 2 }.n }' 2
check "through a cycle" gives 'import "../main.klo"; fn use() -> int { mine() + Base { n: 2 }.n }' 3
finish
