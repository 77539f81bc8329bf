#!/bin/bash
# SPDX-License-Identifier: MIT
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../../scripts/lib.sh"
need_packages python3-dev python3-numpy
build python
PYTHONPATH=$ROOT/build/python exec /usr/bin/python3 -B "$(dirname "$0")/package.py"
