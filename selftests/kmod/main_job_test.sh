#!/bin/sh
# SPDX-License-Identifier: MIT
# The main job's scripts, on the module or not at all.
KLOSURE_BACKEND=kmod exec ../lib/script_prog main_job/
