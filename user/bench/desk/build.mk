# SPDX-License-Identifier: MIT
#
#   make desk            the C programs of the order desk, for scripts/demo

DESK := $(BUILD)/bench/desk
DESK_OBJECTS := $(call objects,user/bench/desk/flow.c user/bench/desk/tape.c user/bench/measure.c)

.PHONY: desk
desk: $(COMMAND) $(DESK)/gateway $(DESK)/feed
selftests: desk
bench: desk $(DESK)/by_hand

$(DESK)/gateway $(DESK)/feed: $(DESK)/%: $(BUILD)/obj/user/bench/desk/%.o $(DESK_OBJECTS) \
		$(BUILD)/lib/libklosure.a
	$(link)

$(DESK)/by_hand: private PROGRAM_LDFLAGS :=
$(DESK)/by_hand: private LDLIBS += $(call libs_of,luajit) -lstdc++
$(DESK)/by_hand: $(call objects,user/bench/desk/by_hand/stages.c user/bench/desk/by_hand/book.cc) \
		$(DESK_OBJECTS)
	$(link)
