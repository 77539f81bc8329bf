#!/bin/sh
# SPDX-License-Identifier: MIT
# Programs that lean on inference and desugaring, each with its output.
exec ../lib/script_prog accepted
