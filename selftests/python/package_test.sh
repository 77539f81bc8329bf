#!/bin/sh
# SPDX-License-Identifier: MIT
# package_test.sh [MODULE[.CLASS[.TEST]]...]: the Python package, as `make python` leaves it.
. ../lib/tap.sh >/dev/null

[ $# -gt 0 ] || set -- values buffers threads processes loops
PYTHONMALLOC=debug PYTHONPATH=$BUILD_DIR/python "${PYTHON:-/usr/bin/python3}" -B -X faulthandler \
	-W error::RuntimeWarning common.py "$@"
