# SPDX-License-Identifier: MIT
#
# user/bench/PART/NAME_bench.c becomes $(BUILD)/bench/PART/NAME_bench. The other C files of its
# folder, and those of user/bench itself, are helpers that it may call.

BENCH_PROGRAMS := $(patsubst user/%.c,$(BUILD)/%,$(wildcard user/bench/*/*_bench.c))

.PHONY: bench
bench: $(BENCH_PROGRAMS)

$(BUILD)/obj/user/%/helpers.a: $$(call objects,$$(call helper_sources,user/$$*))
	$(archive)

$(BUILD)/obj/user/bench/%.o: user/bench/%.cc
	$(call step,CXX)
	$(Q)$(CXX) $(KLO_CPPFLAGS) $(WARNINGS) -std=c++17 -O2 -DNDEBUG -MMD -MP -c $< -o $@

# Dynamic, as the peers that share these programs are shipped.
$(BENCH_PROGRAMS): private PROGRAM_LDFLAGS := -Wl,--as-needed
$(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/user/%.o $(BUILD)/obj/user/$$(*D)/helpers.a \
		$(BUILD)/obj/user/bench/helpers.a $(INTERNAL_ARCHIVE)
	$(link)
