# SPDX-License-Identifier: MIT

CONTAINER_BENCHES := $(addprefix $(BUILD)/bench/containers/,book_bench cache_bench deque_bench \
	hash_bench scalar_bench)

$(CONTAINER_BENCHES): $(BUILD)/obj/user/bench/api/session.o
$(filter %/book_bench %/deque_bench,$(CONTAINER_BENCHES)): $(BUILD)/obj/user/bench/containers/interprocess.o
$(CONTAINER_BENCHES): private LDLIBS += $(call libs_of,lmdb) -lstdc++ -lm

# Debian's Boost may be older than concurrent_flat_map. scripts/bench sets this to a newer one.
$(BUILD)/obj/user/bench/containers/hash_maps.o: user/bench/containers/hash_maps.cc \
		$(wildcard $(NEW_BOOST)/conda-meta/history)
	$(call step,CXX)
	$(Q)$(CXX) $(if $(NEW_BOOST),-isystem $(NEW_BOOST)/include) $(KLO_CPPFLAGS) $(WARNINGS) \
		-std=gnu++20 -O2 -DNDEBUG -MMD -MP -c $< -o $@

$(BUILD)/bench/containers/hash_bench: $(BUILD)/obj/user/bench/containers/hash_maps.o
