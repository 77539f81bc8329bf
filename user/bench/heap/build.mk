# SPDX-License-Identifier: MIT

$(BUILD)/bench/heap/alloc_bench: private LDLIBS += -lmimalloc
