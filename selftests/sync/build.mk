# SPDX-License-Identifier: MIT
$(addprefix $(BUILD)/selftests/sync/,broadcast_test channel_test): \
	private LDFLAGS += -Wl,--wrap=backend_wait
