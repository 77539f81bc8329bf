#!/bin/sh
# SPDX-License-Identifier: MIT
# Both engines call the same built-ins, so only something outside them can check those.
unset LD_PRELOAD
exec python3 -B reference/run.py "${KLOSURE:-../../bin/klosure}" \
	"$(cat ../source-dir)/user/value/builtin_list.h" "$@"
