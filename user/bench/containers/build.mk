# SPDX-License-Identifier: MIT

CONTAINER_BENCHES := $(addprefix $(BUILD)/bench/containers/,book_bench cache_bench deque_bench)

$(BUILD)/obj/user/bench/containers/interprocess.o: user/bench/containers/interprocess.cc
	$(call step,CXX)
	$(Q)$(CXX) $(KLO_CPPFLAGS) $(WARNINGS) -O2 -DNDEBUG -MMD -MP -c $< -o $@

$(CONTAINER_BENCHES): $(BUILD)/obj/user/bench/api/session.o
$(filter-out %/cache_bench,$(CONTAINER_BENCHES)): $(BUILD)/obj/user/bench/containers/interprocess.o
$(CONTAINER_BENCHES): private LDLIBS += $(call libs_of,lmdb) -lstdc++ -lm
