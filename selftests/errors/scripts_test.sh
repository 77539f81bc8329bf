#!/bin/sh
# SPDX-License-Identifier: MIT
# Programs that must not compile, each with its errors beside the lines at fault.
exec ../lib/script_prog ./*/
