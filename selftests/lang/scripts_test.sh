#!/bin/sh
# SPDX-License-Identifier: MIT
# Every script of this folder; lib/script_prog.c says what their comments mean.
exec ../lib/script_prog ./*/
