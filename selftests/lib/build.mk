# SPDX-License-Identifier: MIT
# For time_limit.c and tickless.c. LDFLAGS is the user's, and would not take these from here.
$(call built_from,selftests/*/*_test.c): private KLO_LDLIBS += -Wl,--wrap=alarm
$(addprefix $(BUILD)/selftests/,api/channels_test sync/broadcast_test sync/channel_test sync/set_test): \
	private KLO_LDLIBS += -Wl,--wrap=backend_wait,--wrap=backend_poller_arm
