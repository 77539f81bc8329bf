# SPDX-License-Identifier: MIT
# These also run in a guest, which has no libraries.
$(filter $(BUILD)/bench/module/%,$(BENCH_PROGRAMS)): private PROGRAM_LDFLAGS := -static
