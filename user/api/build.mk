# SPDX-License-Identifier: MIT
$(BUILD)/obj/user/api/version.o: private KLO_CPPFLAGS += -DKLO_VERSION='"$(VERSION)"'
$(BUILD)/obj/user/api/version.o: Makefile
