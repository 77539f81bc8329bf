# SPDX-License-Identifier: MIT
$(BUILD)/selftests/kill/storm_without_undo_test: private LDFLAGS += -Wl,--wrap=log_recover
