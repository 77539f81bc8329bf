# SPDX-License-Identifier: MIT
#
# The memory-model check: these files are compiled again with orderings/atomics.h, and come before
# the archive, which supplies whatever else they call.

CHECKED_SOURCES := $(wildcard user/sync/*.c user/sync/channel/*.c) $(addprefix user/heap/, \
	alloc/share.c collect/safepoint.c collect/pause.c) \
	selftests/model/orderings/scenarios.c
CHECKED_OBJECTS := $(CHECKED_SOURCES:%.c=$(BUILD)/obj/checked/%.o)

$(CHECKED_OBJECTS): private KLO_CPPFLAGS += -Iselftests -include model/orderings/atomics.h
$(CHECKED_OBJECTS): private CFLAGS := -O1
$(CHECKED_OBJECTS): $(BUILD)/obj/checked/%.o: %.c
	$(compile)

$(BUILD)/obj/checked/relacy.o: selftests/model/orderings/relacy.cpp \
		selftests/model/orderings/checker.h
	$(call step,CXX)
	$(Q)$(CXX) -O1 $(WARNINGS) -Iselftests -c $< -o $@

$(BUILD)/orderings: $(CHECKED_OBJECTS) $(BUILD)/obj/checked/relacy.o $(INTERNAL_ARCHIVE)
	$(call step,LD)
	$(Q)$(CXX) -pthread -Wl,--wrap=heap_alloc,--wrap=heap_free -o $@ $^
