# SPDX-License-Identifier: MIT

PEER_CPPFLAGS := $(addprefix -isystem ,$(wildcard /usr/include/iceoryx/v*))
$(BUILD)/obj/user/bench/api/%.o: private KLO_CPPFLAGS += $(PEER_CPPFLAGS)

$(BUILD)/bench/api/round_trip_bench: $(BUILD)/obj/user/bench/api/boost_queue.o
$(BUILD)/bench/api/round_trip_bench: private LDLIBS += -liceoryx_binding_c -lstdc++
$(BUILD)/bench/api/wrapper_bench: $(BUILD)/obj/user/bench/api/wrapped.o
$(BUILD)/bench/api/wrapper_bench: private LDLIBS += -lstdc++
$(BUILD)/bench/api/map_bench: private LDLIBS += $(call libs_of,lmdb)
$(BUILD)/bench/api/call_bench: private LDLIBS += $(call libs_of,luajit)
